// The decoders of frames, message headers, block files and checkpoints. Each gets its checksum put
// right, since no fuzzer would guess one.
#include <iskra/detail/record/key.h>

#include "core/net/message_header.h"
#include "executor/block_file.h"
#include "storage/formats/checkpoint_file.h"
#include "tests/fuzz/fuzzing.h"

namespace {

using namespace iskra::detail;  // NOLINT(google-build-using-namespace)
using iskra::test::file_of;
using iskra::test::require;

std::string with_checksum(std::string_view bytes) {
  return encoded(static_cast<std::uint32_t>(hash_bytes(bytes))).append(bytes);
}

void drain(const StreamPtr& frames) {
  while (frames->next().size != 0) {
  }
}

void frame(std::string_view bytes) {
  Buffer<char> scratch;
  (void)try_decode_frame(bytes, scratch);
  (void)try_decode_frame(with_checksum(bytes), scratch);
  if (bytes.empty()) return;
  Buffer<char> stored;
  FrameEncoder(true).encode(bytes, stored);
  require(try_decode_frame({stored.data(), stored.size()}, scratch) == bytes);
}

void message(std::string_view bytes) { require(message_size(bytes, 1000) <= 1000); }

void read_blocks(std::string_view bytes) {
  const auto file = std::make_shared<File>(File::open(file_of(bytes)));
  const auto index = std::make_shared<BlockIndex>(BlockIndex::read_from(*file));
  for (std::size_t block = 0; block < index->blocks(); ++block) {
    drain(decode_stored_frames(read_stored_frames(file, index, block), "it"));
  }
}

void block_file_with_checksum(std::string_view bytes) {
  iskra::Reader in(bytes);
  const std::uint32_t blocks = in.read<std::uint8_t>() % 4;
  const std::uint32_t frames = in.read<std::uint8_t>() % 4;
  const std::string_view body = in.rest();
  const std::size_t start_bytes = (blocks + 1) * sizeof(std::uint32_t);
  const std::size_t extent_bytes = frames * sizeof(Extent);
  if (body.size() < start_bytes + extent_bytes) return;
  const std::string_view index = body.substr(body.size() - start_bytes - extent_bytes);
  read_blocks(
      std::string(body) + encoded(blocks) + encoded(frames) +
      encoded(hash_bytes(index.substr(0, extent_bytes)) ^ hash_bytes(index.substr(extent_bytes))));
}

void checkpoint(std::string_view bytes) { drain(read_checkpoint_file(file_of(bytes))); }

void checkpoint_with_checksum(std::string_view bytes) {
  const std::string stored = with_checksum(bytes);
  checkpoint("ISKRACKP" + encoded(std::uint32_t{1}) +
             encoded(static_cast<std::uint32_t>(stored.size())) + stored +
             encoded(std::uint32_t{0}));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return iskra::test::fuzz(data, size,
                           {frame, message, read_blocks, block_file_with_checksum, checkpoint,
                            checkpoint_with_checksum});
}

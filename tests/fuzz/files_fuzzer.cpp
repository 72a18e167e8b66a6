// The decoders of frames, message headers, block files and checkpoints. Each gets its checksum put
// right, since no fuzzer would guess one.
#include <iskra/detail/record/key.h>

#include "core/net/message_header.h"
#include "engine/word_packing.h"
#include "executor/blocks/block_file.h"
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
  for (const bool packs : {false, true}) {
    Buffer<char> stored;
    FrameEncoder(true, packs).encode(bytes, stored);
    require(try_decode_frame({stored.data(), stored.size()}, scratch) == bytes);
  }
  // The first byte chooses the frame's size, and every buffer is exactly as large as it may be.
  std::vector<char> unpacked(std::size_t{7} * static_cast<unsigned char>(bytes[0]));
  (void)unpack_words(bytes.substr(1), unpacked);
}

void message(std::string_view bytes) { require(message_size(bytes, 1000) <= 1000); }

void read_blocks(std::string_view bytes) {
  SpillableFile::Reader file(SpillableFile::existing(file_of(bytes)));
  const BlockIndex index = BlockIndex::read_from(file);
  for (std::uint32_t block = 0; block < 4; ++block) {
    drain(decode_stored_frames(read_stored_frames(file, index.find(file, block, block + 1)), "it"));
  }
}

// The input gives the places of the frames, and then their bytes.
void block_file_with_checksum(std::string_view bytes) {
  iskra::Reader in(bytes);
  BlockIndex index{.blocks = 4, .frames = in.read<std::uint8_t>()};
  std::string entries;
  for (std::uint64_t position = 0; position < index.frames; ++position) {
    const std::uint32_t block = in.read<std::uint8_t>();
    const std::uint32_t size = in.read<std::uint8_t>();
    const auto offset = static_cast<std::uint64_t>(in.read<std::int16_t>());
    const std::uint64_t check =
        hash_bytes(encoded(std::tuple(std::uint64_t{block} << 32 | size, offset, position)));
    entries += encoded(std::tuple(block, size, offset, static_cast<std::uint32_t>(check)));
  }
  index.frame_bytes = in.rest().size();
  const std::string_view footer(reinterpret_cast<const char*>(&index), sizeof index);
  index.check = hash_bytes(footer);
  read_blocks(std::string(in.rest()).append(entries).append(footer));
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

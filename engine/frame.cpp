// Encodes and decodes stored frames, whose format engine/frame.h describes.
#include "engine/frame.h"

#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>
#include <lz4.h>

#include "core/record/xxhash.h"
#include "engine/word_packing.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kSmallestToCompress = 1024;
constexpr int kFramesToSkip = 31;
constexpr std::uint32_t kPacked = std::uint32_t{1} << 31;

std::uint32_t checksum_of(std::string_view stored) {
  const std::string_view covered = stored.substr(sizeof(std::uint32_t));
  return static_cast<std::uint32_t>(XXH3_64bits(covered.data(), covered.size()));
}

class DecodedFrames final : public Stream {
 public:
  DecodedFrames(StreamPtr stored, std::string source)
      : stored_(std::move(stored)), source_(std::move(source)) {}

  RawBatch next() override {
    const RawBatch frame = stored_->next();
    if (frame.size == 0) return {};
    if (const auto content = try_decode_frame(as_text(frame), scratch_)) return as_frame(*content);
    throw_damaged(source_);
  }

 private:
  StreamPtr stored_;
  std::string source_;
  Buffer<char> scratch_;
};

}  // namespace

std::uint32_t FrameEncoder::encode(std::string_view frame, Buffer<char>& out) {
  if (frame.size() > kMaxFrameBytes) {
    throw UsageError(fmt::format("a record takes {} bytes, and the limit is 1 GiB", frame.size()));
  }
  char* const start = out.room_for(kFrameHeaderBytes + frame.size());
  char* const payload = start + kFrameHeaderBytes;
  const auto size = static_cast<int>(frame.size());
  int compressed = packs_ ? static_cast<int>(pack_words(frame, payload)) : 0;
  const std::uint32_t method = compressed != 0 ? kPacked : 0;
  if (compressed == 0 && compress_ && frame.size() >= kSmallestToCompress && skip_-- == 0) {
    // The output is limited to three quarters of the input, so LZ4 fails if it would save less.
    compressed = LZ4_compress_default(frame.data(), payload, size, size - size / 4);
    skip_ = compressed == 0 ? kFramesToSkip : 0;
  }
  if (compressed == 0) copy_bytes(payload, frame.data(), frame.size());
  const std::uint32_t raw_size = compressed == 0 ? 0 : method | size;
  char* const end = payload + (compressed == 0 ? size : compressed);
  std::memcpy(start + sizeof(std::uint32_t), &raw_size, sizeof raw_size);
  const std::uint32_t checksum = checksum_of({start, end});
  std::memcpy(start, &checksum, sizeof checksum);
  out.extend_to(end);
  return checksum;
}

void FrameEncoder::encode_with_size(std::string_view frame, Buffer<char>& out) {
  const std::size_t start = out.size() + sizeof(std::uint32_t);
  out.extend_to(out.room_for(sizeof(std::uint32_t)) + sizeof(std::uint32_t));
  encode(frame, out);
  const auto size = static_cast<std::uint32_t>(out.size() - start);
  std::memcpy(out.data() + start - sizeof size, &size, sizeof size);
}

std::optional<std::string_view> try_decode_frame(std::string_view stored, Buffer<char>& scratch) {
  if (stored.size() <= kFrameHeaderBytes || decoded<std::uint32_t>(stored) != checksum_of(stored))
    return std::nullopt;
  return try_decode_intact_frame(stored, scratch);
}

std::optional<std::string_view> try_decode_intact_frame(std::string_view stored,
                                                        Buffer<char>& scratch) {
  const auto size_field = decoded<std::uint32_t>(stored.substr(sizeof(std::uint32_t)));
  const std::uint32_t raw_size = size_field & ~kPacked;
  const std::string_view payload = stored.substr(kFrameHeaderBytes);
  if (size_field == 0) return payload;
  if (raw_size > kMaxFrameBytes) return std::nullopt;
  scratch.clear();
  char* const raw = scratch.room_for(raw_size);
  const auto wanted = static_cast<int>(raw_size);
  const bool is_whole =
      (size_field & kPacked) != 0
          ? unpack_words(payload, {raw, raw_size})
          : LZ4_decompress_safe(payload.data(), raw, static_cast<int>(payload.size()), wanted) ==
                wanted;
  return is_whole ? std::optional(std::string_view(raw, raw_size)) : std::nullopt;
}

StreamPtr decode_stored_frames(StreamPtr stored, std::string source) {
  return std::make_unique<DecodedFrames>(std::move(stored), std::move(source));
}

}  // namespace iskra::detail

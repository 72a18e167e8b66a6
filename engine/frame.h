// Frames at rest and in flight. A sealed frame is a header and a payload:
//
//   u32 checksum      of the rest of the frame
//   u32 raw size      zero if the payload is not compressed, else its size before LZ4
//
// In a checkpoint, each follows its own size as a u32.
#pragma once

#include <iskra/codec.h>
#include <iskra/detail/engine/task.h>
#include <iskra/error.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace iskra::detail {

inline constexpr std::size_t kFrameHeaderBytes = 8;

// A frame holds whole records, so this also limits one record.
inline constexpr std::size_t kMaxFrameBytes = std::size_t{1} << 30;

// Seals the frames of one file. After a frame that barely shrinks, it leaves the next ones alone.
class FrameEncoder {
 public:
  explicit FrameEncoder(bool compress) : compress_(compress) {}

  // Appends the sealed frame to `out`, and returns its checksum.
  std::uint32_t encode(std::string_view frame, Buffer<char>& out);
  void encode_with_size(std::string_view frame, Buffer<char>& out);

 private:
  bool compress_;
  int skip_ = 0;
};

// The content of a sealed frame, which lies in `sealed` or in `scratch`; nothing if it is damaged.
std::optional<std::string_view> try_decode_frame(std::string_view sealed, Buffer<char>& scratch);

// The frames of a stream of sealed frames. A damaged one is an IoError that names `source`.
StreamPtr decode_stored_frames(StreamPtr sealed, std::string source);

}  // namespace iskra::detail

// The form that frames have on disk and on the network. A frame is a run of whole encoded records.
// A stored frame is this header, followed by the frame as its payload:
//
//   u32 checksum      of all that follows it in the stored frame
//   u32 raw size      zero if the payload is not compressed, else its size before LZ4, or with
//                     the top bit set, before pack_words (engine/word_packing.h)
//
// In a checkpoint file, each stored frame is preceded by its size as a u32. No file that outlives
// its application has packed words.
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

// Makes the stored frames of one file. After a frame that barely shrinks, it does not try to
// compress the next few. The file's writer owns it, and one thread at a time may use it.
class FrameEncoder {
 public:
  // With `packs`, it tries pack_words before LZ4, even if `compress` is false.
  explicit FrameEncoder(bool compress, bool packs = false) : compress_(compress), packs_(packs) {}

  // Appends the stored frame to `out`, and returns its checksum. Throws UsageError if the frame is
  // larger than kMaxFrameBytes.
  std::uint32_t encode(std::string_view frame, Buffer<char>& out);
  // Appends the stored frame's size as a u32, and then the stored frame.
  void encode_with_size(std::string_view frame, Buffer<char>& out);

 private:
  bool compress_;
  bool packs_;
  int skip_ = 0;
};

// Returns the frame inside a stored frame, or nothing if it is damaged. The result points into
// `stored`, or into `scratch` if it had to be decompressed.
std::optional<std::string_view> try_decode_frame(std::string_view stored, Buffer<char>& scratch);

// The same for a stored frame that has never left this process's memory, and so needs no check.
std::optional<std::string_view> try_decode_intact_frame(std::string_view stored,
                                                        Buffer<char>& scratch);

// Turns a stream of stored frames into a stream of frames. Pulling a damaged one throws an IoError
// that names `source`.
StreamPtr decode_stored_frames(StreamPtr stored, std::string source);

}  // namespace iskra::detail

// The answer to a request for bulk data: shuffle blocks, a cached block, a map output or a
// broadcast.
//
// An answer is a series of pieces, each a PieceHeader and then `size` bytes, that ends with a kEnd
// or a kFailed. The asker reads a piece only when it needs it, so TCP's window both prefetches and
// caps the bytes in flight.
#pragma once

#include <iskra/detail/record/buffer.h>

#include <cstdint>
#include <string_view>

namespace iskra::detail {

enum class PieceKind : std::uint32_t {
  kData,
  // The map output that the header names cannot be read; the bytes say why. The answer goes on,
  // because the asker may not want that output.
  kUnreadable,
  // The attempts of all map outputs that the server holds, as i64. It comes first, and only if they
  // are not those that the request expected.
  kHeldOutputs,
  kEnd,
  kFailed,  // The bytes say why.
};

struct PieceHeader {
  PieceKind kind = PieceKind::kEnd;
  std::uint32_t size = 0;
  // Which map output a piece of a shuffle block comes from.
  std::int64_t map = 0;
  std::int64_t attempt = 0;
};

// An answer, as its server makes it or as its asker reads it. One thread at a time may use it, and
// each call throws IoError if the answer has failed.
class Pieces {
 public:
  virtual ~Pieces() = default;

  // The next piece, which is never a kFailed. Call either `take` or `skip` before the next call.
  virtual PieceHeader next() = 0;
  // That piece's bytes, which live until the next call, and may lie in `room`.
  virtual std::string_view take(Buffer<char>& room) = 0;
  // Whether that piece's bytes have never left this process's memory.
  [[nodiscard]] virtual bool is_intact() const { return false; }
  virtual void skip(Buffer<char>& room) { take(room); }
};

}  // namespace iskra::detail

// The error that Reader throws for bytes that it cannot decode.
#include <iskra/codec.h>
#include <iskra/error.h>

namespace iskra::detail {

void throw_malformed() {
  throw ParseError(
      "the bytes are not a record of the expected type; check that a Codec's decode reads exactly "
      "what its encode writes");
}

}  // namespace iskra::detail

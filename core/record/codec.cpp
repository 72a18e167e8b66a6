// The parts of Reader that are too rare to inline: its error, and counts of several bytes.
#include <iskra/codec.h>
#include <iskra/error.h>

namespace iskra::detail {

void throw_malformed() {
  throw ParseError(
      "the bytes are not a record of the expected type; check that a Codec's decode reads exactly "
      "what its encode writes");
}

}  // namespace iskra::detail

std::pair<std::uint64_t, const char*> iskra::Reader::read_long_size(const char* at,
                                                                    const char* end) {
  std::uint64_t size = 0;
  for (int shift = 0; shift < 64 && at != end; shift += 7) {
    const auto byte = static_cast<unsigned char>(*at++);
    size |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return {size, at};
  }
  detail::throw_malformed();
}

// The parts of iskra/text.h that are not inlined: the errors of parsing.
#include <fmt/format.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include "core/base/quote.h"

namespace iskra::detail {

void throw_not_a_number(std::string_view text, bool integer, bool out_of_range) {
  const char* const kind = integer ? "an integer" : "a number";
  throw ParseError(out_of_range ? fmt::format("{} is out of range for its type", quote(text))
                                : fmt::format("{} is not {}", quote(text), kind));
}

void throw_too_few_fields(std::string_view text, char separator, std::size_t wanted) {
  throw ParseError(fmt::format("expected {} fields separated by {}, but found {} in {}", wanted,
                               quote({&separator, 1}), split(text, separator).size(), quote(text)));
}

}  // namespace iskra::detail

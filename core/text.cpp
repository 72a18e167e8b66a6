#include <fmt/format.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <nlohmann/json.hpp>

#include "core/byte_scan.h"
#include "core/quote.h"

namespace iskra::detail {

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  // fmt 9 reads past the end of broken UTF-8 when it escapes it, so that is replaced first.
  using Json = nlohmann::json;
  const std::string valid = Json::parse(
      Json(text.substr(0, kLongest)).dump(-1, ' ', false, Json::error_handler_t::replace));
  return fmt::format("{:?}{}", valid, text.size() > kLongest ? "..." : "");
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  // Not std::tolower, which follows the program's locale.
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::uint64_t word_bits(const char* text, std::size_t size) {
  static const ByteScan kScan = fastest_scans().words;
  return kScan(text, size);
}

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

// Quotes users' text for error messages.
#include "core/base/quote.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace iskra::detail {

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  // fmt 9 reads past the end of broken UTF-8 when it escapes it, so that is replaced first.
  using Json = nlohmann::json;
  const std::string valid = Json::parse(
      Json(text.substr(0, kLongest)).dump(-1, ' ', false, Json::error_handler_t::replace));
  return fmt::format("{:?}{}", valid, text.size() > kLongest ? "..." : "");
}

}  // namespace iskra::detail

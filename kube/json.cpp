// Instantiates the JSON parser and printer once, for all users of kube/json.h.
#include "kube/json.h"

namespace iskra::detail::kube {

std::map<std::string, std::string> texts_in(const Json& object) {
  std::map<std::string, std::string> texts;
  for (const auto& entry : object.items()) texts[entry.key()] = text_at(entry.value(), {});
  return texts;
}

Json parse_json(std::string_view text) { return Json::parse(text.begin(), text.end()); }

Json parse_or_discard(std::string_view text) {
  return Json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
}

std::string to_text(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace iskra::detail::kube

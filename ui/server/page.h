// The UI's one HTML page, with the files of ui/page/ embedded in it.
#pragma once

#include <string>
#include <string_view>

namespace iskra::detail::ui {

// Returns the page. If `json` is the text "null", the page asks the API for its data. Otherwise
// `json` holds the API's answers by path, and the page needs no server.
std::string page_with(std::string_view json);

// The contents of ui/page/. The build defines them, from assets.cpp.in.
extern const std::string_view kScript;
extern const std::string_view kStyle;

}  // namespace iskra::detail::ui

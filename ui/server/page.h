// The UI's one HTML page, with the files of assets/ in it.
#pragma once

#include <string>
#include <string_view>

namespace iskra::detail::ui {

// The page shows `json` if that is not null, and asks the API otherwise.
std::string page_with(std::string_view json);

// Made by the build.
extern const std::string_view kScript;
extern const std::string_view kStyle;

}  // namespace iskra::detail::ui

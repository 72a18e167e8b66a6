#pragma once

#include <string>
#include <string_view>

namespace iskra::detail {

// Users' text for a message: in quotes, with control characters escaped, and cut if it is long.
std::string quote(std::string_view text);

}  // namespace iskra::detail

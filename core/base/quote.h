// Makes text from users or from files safe to show in a message. Any thread may call it.
#pragma once

#include <string>
#include <string_view>

namespace iskra::detail {

// Returns the text in quotes, with control characters escaped, and cut after 200 bytes.
std::string quote(std::string_view text);

}  // namespace iskra::detail

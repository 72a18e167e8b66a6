// Recognises secrets by their names, and by the forms in which texts hold them. These functions are
// pure, so any thread may call them.
#pragma once

#include <string_view>
#include <vector>

namespace iskra::detail::ui {

// Whether a setting, a variable or a parameter of this name and value is a secret. Most names
// decide it alone: `dbPass` is one, and `partitionKey` is not. For a name such as `stripeKey`, a
// value of plain words is taken for data, and any other for a secret.
bool is_secret(std::string_view name, std::string_view value);

// The parts of `text` that are secrets, in order and without overlap: the value in `password = x`,
// `"token": "x"` or `--api-key x`, and the password in a URL or a connection string.
std::vector<std::string_view> secrets_inside(std::string_view text);

// Whether `c` is a letter, a digit or an underscore.
bool is_word_character(char c);

}  // namespace iskra::detail::ui

// Abseil's functions on text, for a std::string_view. Debian 12 builds Abseil with a string_view of
// its own, which the standard one does not convert to.
#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <optional>
#include <string>
#include <string_view>

namespace iskra::detail {

// Changes only ASCII letters, whatever the program's locale.
inline std::string lower_case(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

inline std::string to_base64(std::string_view bytes) {
  return absl::Base64Escape({bytes.data(), bytes.size()});
}

// Returns nothing if the text is not base64. The text may hold white space, and need not be padded.
inline std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) return std::nullopt;
  return bytes;
}

}  // namespace iskra::detail

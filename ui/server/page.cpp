// Assembles the UI's HTML page from its script, its style sheet and, for a report, its data.
#include "ui/server/page.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>

#include "core/base/strings.h"

namespace iskra::detail::ui {
namespace {

// The Content-Security-Policy lets the browser run only this page's own script, and reach no other
// server.
constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Iskra</title>
<link rel="icon" href="data:,">
<style>{}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script id="report" type="application/json">{}</script>
<script>{}</script>
</html>
)";

std::string digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
  return to_base64({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

std::string page_with(std::string_view json) {
  std::string data;
  for (const char c : json) {
    // A "<" could end the script element. In JSON it can occur only inside a string, where this
    // escape means the same.
    if (c == '<') {
      data += "\\u003c";
    } else {
      data += c;
    }
  }
  return fmt::format(kPage, digest(kScript), digest(kStyle), kStyle, data, kScript);
}

}  // namespace iskra::detail::ui

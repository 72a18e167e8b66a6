// Escapes control characters, and prints errors and tables.
#include "cli/kube/terminal.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <atomic>
#include <cstdio>

namespace iskra::detail {
namespace {

std::atomic<bool> printed{false};

}  // namespace

bool has_printed() { return printed; }

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {  // U+0080 to U+009F are controls too.
      shown += fmt::format("\\u{:04x}", next);
      ++i;
    } else if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += text[i];
    }
  }
  return shown;
}

void print_out(std::string_view text) {
  if (!text.empty()) printed = true;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw_errno("cannot write to the standard output");
  }
}

void print_error(std::string_view message) {
  (void)std::fprintf(stderr, "iskra: error: %s\n", printable(message).c_str());
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  constexpr std::size_t kGap = 3;
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += printable(row[i]);
      text += i + 1 < row.size() ? std::string(widths[i] + kGap - row[i].size(), ' ') : "\n";
    }
  }
  print_out(text);
}

}  // namespace iskra::detail

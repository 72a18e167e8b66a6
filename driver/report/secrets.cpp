// Collects the secrets that this process was given, and replaces them wherever a text repeats them.
#include "driver/report/secrets.h"

#include <iskra/text.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "core/base/strings.h"
#include "driver/report/secret_patterns.h"

namespace iskra::detail::ui {
namespace {

constexpr std::string_view kMark = "***";
// A secret shorter than this would match inside ordinary words, so it is hidden only where it
// stands alone.
constexpr std::size_t kShortestInsideWords = 6;
// A secret shorter than this is not searched for at all, since hiding it would garble every text.
// The values of switches, such as USE_AUTH=true, are left alone for the same reason.
constexpr std::size_t kShortestSought = 3;
constexpr std::array<std::string_view, 6> kSwitchValues{"false", "none", "null",
                                                        "off",   "true", "yes"};
// How many of the secrets that a text gives away are searched for in the rest of that text. The
// limit bounds the work for a text that is full of them. Each is still hidden where it was found.
constexpr std::size_t kMostSoughtAgain = 64;

bool is_worth_seeking(const std::string& secret) {
  return secret.size() >= kShortestSought &&
         std::ranges::count(kSwitchValues, lower_case(secret)) == 0;
}

void hide_all(std::string& text, std::string_view secret) {
  const auto is_in_word = [&](std::size_t at) {
    return at < text.size() && is_word_character(text[at]);
  };
  for (std::size_t at = 0; (at = text.find(secret, at)) != std::string::npos;) {
    const bool stands_alone = (at == 0 || !is_in_word(at - 1)) && !is_in_word(at + secret.size());
    if (stands_alone || secret.size() >= kShortestInsideWords) {
      text.replace(at, secret.size(), kMark);
      at += kMark.size();
    } else {
      ++at;
    }
  }
}

// The text with a backslash before each of the `special` characters.
std::string escaped(std::string_view text, std::string_view special) {
  std::string quoted;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) quoted += '\\';
    quoted += c;
  }
  return quoted;
}

// The forms that a secret has in a message, where Python or JSON may have quoted it. A log has each
// line of a key by itself.
std::set<std::string> forms_of(std::string_view secret) {
  std::vector<std::string_view> pieces{secret};
  for (const std::string_view line : split(secret, '\n')) {
    if (line.size() >= kShortestInsideWords) pieces.push_back(line.substr(0, line.find('\r')));
  }
  std::set<std::string> forms;
  for (const std::string_view piece : pieces)
    forms.insert({std::string(piece), escaped(piece, "\\"), escaped(piece, "\\\"")});
  return forms;
}

}  // namespace

Secrets::Secrets(const Settings& settings) {
  for (const auto& [name, value] : settings.conf.get_all()) {
    const bool holds_secret = learn(name, value);
    const bool is_private = name.starts_with("app.") && !settings.show_app_settings;
    settings_[name] = holds_secret || is_private ? kMark : value;
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::size_t end = variable.find('=');
    learn(variable.substr(0, end), variable.substr(end + 1));
  }
  // The arguments are never recorded, but an error or an executor's last words may quote them.
  std::ifstream arguments("/proc/self/cmdline");
  std::string option;
  for (std::string argument; std::getline(arguments, argument, '\0');) {
    const bool is_option = argument.starts_with('-');
    learn(is_option ? "" : option, argument);
    option = is_option && argument.find('=') == std::string::npos ? argument : "";
  }
  std::ranges::sort(values_, std::greater{}, &std::string::size);
  for (auto& [name, value] : settings_) value = hidden_in(value);
}

bool Secrets::learn(std::string_view name, std::string_view value) {
  std::vector<std::string_view> found = secrets_inside(value);
  if (is_secret(name, value)) found.push_back(value);
  for (const std::string_view secret : found) {
    for (const std::string& form : forms_of(secret)) {
      if (is_worth_seeking(form)) values_.push_back(form);
    }
  }
  return !found.empty();
}

std::string Secrets::hidden_in(std::string text) const {
  for (const std::string& secret : values_) hide_all(text, secret);
  std::string hidden;
  std::set<std::string_view> found;
  std::size_t copied = 0;
  for (const std::string_view secret : secrets_inside(text)) {
    const auto start = static_cast<std::size_t>(secret.data() - text.data());
    hidden.append(text, copied, start - copied).append(kMark);
    copied = start + secret.size();
    if (secret.size() >= kShortestInsideWords && found.size() < kMostSoughtAgain)
      found.insert(secret);
  }
  hidden.append(text, copied);
  // The text may repeat a secret in a place where no name gives it away.
  for (const std::string_view secret : found) hide_all(hidden, secret);
  return hidden;
}

}  // namespace iskra::detail::ui

#include "driver/ui/secrets.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/quote.h"

namespace iskra::detail::ui {
namespace {

constexpr std::string_view kMark = "***";
// A shorter value would be found in many a text that does not hold it.
constexpr std::size_t kShortestSought = 6;

constexpr std::array<std::string_view, 9> kSecretWords{"auth",       "credential", "key",
                                                       "passphrase", "passwd",     "password",
                                                       "secret",     "signature",  "token"};
// These also end other words, such as the shell's PWD, so they count only inside a value.
constexpr std::array<std::string_view, 2> kSecretParameters{"pwd", "sig"};
constexpr std::array<std::string_view, 4> kSecretEndings{".pass", "_pass", ".pwd", "_pwd"};
constexpr std::array<std::string_view, 3> kSecretPrefixes{"bearer ", "--password ", "--token "};

bool is_secret_name(std::string_view name) {
  std::string lower = lower_case(name);
  const std::size_t author = lower.find("author");
  if (author != std::string::npos && lower.find("authori") != author) lower[author] = ' ';
  return std::ranges::any_of(kSecretWords,
                             [&](auto word) { return lower.find(word) != std::string::npos; }) ||
         std::ranges::any_of(kSecretEndings, [&](auto ending) { return lower.ends_with(ending); });
}

// The value at the start of a text: in quotes, or up to a separator.
std::string_view value_at(std::string_view text) {
  if (text.starts_with('"') || text.starts_with('\''))
    return text.substr(1, text.find(text.front(), 1) - 1);
  return text.substr(0, text.find_first_of("&; \n\"'"));
}

// What a text holds as the password of a URL, or as the value of a parameter such as token=.
std::vector<std::string> secrets_inside(std::string_view text) {
  const std::string lower = lower_case(text);
  std::vector<std::string> found;
  const auto add_after = [&](std::string_view word, std::initializer_list<std::string_view> joins) {
    for (std::size_t at = 0; (at = lower.find(word, at)) != std::string::npos;) {
      const std::string_view rest = text.substr(at += word.size());
      for (const std::string_view join : joins) {
        if (rest.starts_with(join)) found.emplace_back(value_at(rest.substr(join.size())));
      }
    }
  };
  for (const std::string_view word : kSecretWords) add_after(word, {"=", "\":", "\": ", "': "});
  for (const std::string_view word : kSecretParameters) add_after(word, {"="});
  for (const std::string_view prefix : kSecretPrefixes) add_after(prefix, {""});
  for (std::size_t at = 0; (at = text.find("://", at)) != std::string::npos;) {
    at += 3;
    const std::string_view url = text.substr(at, text.find_first_of(" \n", at) - at);
    const std::size_t colon = url.find(':');
    const std::size_t end = url.rfind('@');
    if (end != std::string::npos && colon < end)
      found.emplace_back(url.substr(colon + 1, end - colon - 1));
  }
  std::erase(found, "");
  return found;
}

void replace_all(std::string& text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size())
    text.replace(at, old.size(), fresh);
}

}  // namespace

Secrets::Secrets(const Conf& conf) {
  const auto note = [this](std::string_view name, std::string_view value) {
    std::vector<std::string> found = secrets_inside(value);
    if (is_secret_name(name)) found.emplace_back(value);
    for (std::string& secret : found) {
      values_.push_back(secret);
      replace_all(secret, "\\", "\\\\");  // As Python and JSON quote it.
      if (secret != values_.back()) values_.push_back(secret);
    }
    return !found.empty();
  };
  for (const auto& [name, value] : conf.get_all())
    settings_[name] = note(name, value) ? kMark : value;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::size_t end = variable.find('=');
    note(variable.substr(0, end), variable.substr(end + 1));
  }
  std::erase_if(values_, [](const std::string& value) { return value.size() < kShortestSought; });
  std::ranges::sort(values_, std::greater{}, &std::string::size);
  for (auto& [name, value] : settings_) value = hidden_in(value);
}

std::string Secrets::hidden_in(std::string text) const {
  for (const std::string& value : values_) replace_all(text, value, kMark);
  for (const std::string& value : secrets_inside(text)) {
    if (value.size() >= kShortestSought) replace_all(text, value, kMark);
  }
  return text;
}

}  // namespace iskra::detail::ui

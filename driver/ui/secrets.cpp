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

bool is_secret_name(std::string_view name) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(kSecretWords,
                             [&](auto word) { return lower.find(word) != std::string::npos; });
}

// What a text holds as the password of a URL, or as the value of a parameter such as token=.
std::vector<std::string> secrets_inside(std::string_view text) {
  const std::string lower = lower_case(text);
  std::vector<std::string> found;
  const auto add_after = [&](std::string_view word) {
    for (std::size_t at = 0; (at = lower.find(word, at)) != std::string::npos;) {
      at += word.size();
      if (!text.substr(at).starts_with('=')) continue;
      const std::size_t end = std::min(text.find_first_of("&; \n\"'", ++at), text.size());
      found.emplace_back(text.substr(at, end - at));
    }
  };
  for (const std::string_view word : kSecretWords) add_after(word);
  for (const std::string_view word : kSecretParameters) add_after(word);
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

}  // namespace

Secrets::Secrets(const Conf& conf) {
  const auto note = [this](std::string_view name, std::string_view value) {
    std::vector<std::string> found = secrets_inside(value);
    if (is_secret_name(name)) found.emplace_back(value);
    values_.insert(values_.end(), found.begin(), found.end());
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
  for (const std::string& value : values_) {
    for (std::size_t at = 0; (at = text.find(value, at)) != std::string::npos; at += kMark.size())
      text.replace(at, value.size(), kMark);
  }
  return text;
}

}  // namespace iskra::detail::ui

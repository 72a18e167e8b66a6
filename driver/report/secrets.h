// Keeps secrets out of the UI and the event log. secret_patterns.h says what counts as one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/settings.h"

namespace iskra::detail::ui {

// The Monitor owns it. It does not change after construction, so any thread may call it.
class Secrets {
 public:
  // Collects the secrets in the settings, and in this process's environment and arguments.
  explicit Secrets(const Settings& settings);

  // Every setting, with *** for a value that holds a secret. No rule can know all the names that a
  // program gives to its secrets, so the program's own settings (app.*) are all hidden, unless the
  // user asks to see them.
  [[nodiscard]] const std::map<std::string, std::string>& visible_settings() const {
    return settings_;
  }

  // Returns the text with *** for each collected secret, and for each that the text itself gives
  // away, as in "password=x".
  [[nodiscard]] std::string hidden_in(std::string text) const;

 private:
  // Remembers the secrets in a named value. Returns whether the value is a secret, or holds one.
  bool learn(std::string_view name, std::string_view value);

  std::map<std::string, std::string> settings_;
  std::vector<std::string> values_;  // The longest first, since one may hold another.
};

}  // namespace iskra::detail::ui

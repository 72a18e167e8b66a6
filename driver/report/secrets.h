// Keeps secrets out of the UI and the event log. secret_patterns.h says what counts as one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/settings.h"

namespace iskra::detail::ui {

// It is constant, so any thread may call it.
class Secrets {
 public:
  // Learns those of the settings, and of this process's environment and arguments.
  explicit Secrets(const Settings& settings);

  // Every setting, with *** for a value that holds a secret. No rule can know all the names that a
  // program gives to its secrets, so its own settings are hidden too, unless the user asks for
  // them.
  [[nodiscard]] const std::map<std::string, std::string>& visible_settings() const {
    return settings_;
  }

  // The text, with *** for each secret that it has learnt or that the text's form gives away.
  [[nodiscard]] std::string hidden_in(std::string text) const;

 private:
  // Returns whether the value is a secret, or holds one.
  bool learn(std::string_view name, std::string_view value);

  std::map<std::string, std::string> settings_;
  std::vector<std::string> values_;  // The longest first, since one may hold another.
};

}  // namespace iskra::detail::ui

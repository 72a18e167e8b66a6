// Keeps secrets out of the UI and the event log. It knows them by their names.
#pragma once

#include <iskra/conf.h>

#include <map>
#include <string>
#include <vector>

namespace iskra::detail::ui {

class Secrets {
 public:
  // Takes those of the settings and of this process's environment.
  explicit Secrets(const Conf& conf);

  [[nodiscard]] const std::map<std::string, std::string>& visible_settings() const {
    return settings_;
  }
  [[nodiscard]] std::string hidden_in(std::string text) const;

 private:
  std::map<std::string, std::string> settings_;
  std::vector<std::string> values_;  // The longest first, since one may hold another.
};

}  // namespace iskra::detail::ui

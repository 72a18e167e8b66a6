// Conf, the settings that a program gives its Context. It is an ordinary value: several threads may
// read one, but none while another changes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

namespace iskra {

// Settings by name, as `iskra submit --conf` takes them. Pass one to iskra::run or to a Context,
// which copies it and throws ConfigError if a setting is not valid. docs/settings.md lists them.
class Conf {
 public:
  // Sets `key` to `value` in place of any earlier value, and returns this Conf so that calls can be
  // chained. Nothing is checked until a Context starts.
  Conf& set(const std::string& key, std::string value) {
    values_[key] = std::move(value);
    return *this;
  }

  // Sets `iskra.master`, which says where executors run, such as "local[4]". Returns this Conf.
  Conf& set_master(std::string master) { return set("iskra.master", std::move(master)); }

  // Sets `iskra.app.name`, the name that the web UI and the event log show. Returns this Conf.
  Conf& set_app_name(std::string name) { return set("iskra.app.name", std::move(name)); }

  // Returns the value that was set for `key`, or std::nullopt. Defaults are not filled in.
  [[nodiscard]] std::optional<std::string> get(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

  // Returns every setting that was set, by name.
  [[nodiscard]] const std::map<std::string, std::string>& get_all() const { return values_; }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace iskra

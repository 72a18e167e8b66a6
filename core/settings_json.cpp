// Settings as JSON, the form in which they reach a program through its environment.
#include <iskra/error.h>

#include <nlohmann/json.hpp>

#include "core/os/environment.h"
#include "core/settings.h"

namespace iskra::detail {

Conf conf_from_environment() {
  Conf conf;
  const std::string json = environment_variable(kConfVariable);
  if (json.empty()) return conf;
  try {
    for (const auto& [key, value] :
         nlohmann::json::parse(json).get<std::map<std::string, std::string>>()) {
      conf.set(key, value);
    }
  } catch (const nlohmann::json::exception& error) {
    throw ConfigError(
        fmt::format("{} must be a JSON object of strings: {}", kConfVariable, error.what()));
  }
  return conf;
}

std::string conf_to_json(const Conf& conf) {
  try {
    return nlohmann::json(conf.get_all()).dump();
  } catch (const nlohmann::json::exception& error) {
    throw ConfigError(fmt::format("settings must be UTF-8: {}", error.what()));
  }
}

}  // namespace iskra::detail

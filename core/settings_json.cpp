// Settings as JSON, the form in which they reach a program through its environment.
#include <iskra/error.h>

#include <nlohmann/json.hpp>

#include "core/os/environment.h"
#include "core/settings.h"

namespace iskra::detail {
namespace {

void read_variable(const char* name, Conf& conf) {
  const std::string json = environment_variable(name);
  if (json.empty()) return;
  try {
    for (const auto& [key, value] :
         nlohmann::json::parse(json).get<std::map<std::string, std::string>>()) {
      conf.set(key, value);
    }
  } catch (const nlohmann::json::exception& error) {
    throw ConfigError(fmt::format("{} must be a JSON object of strings: {}", name, error.what()));
  }
}

}  // namespace

Conf conf_from_environment() {
  Conf conf;
  for (const char* name : {kDefaultConfVariable, kConfVariable}) read_variable(name, conf);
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

// The environment variables that hold a store's credentials. Their values are redacted from the
// stores' error messages.
#pragma once

#include <array>
#include <string>

#include "core/os/environment.h"

namespace iskra::detail {

inline constexpr std::array kSecretVariables{
    "AWS_ACCESS_KEY_ID",       "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",       "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AZURE_CLIENT_SECRET",     "AZURE_STORAGE_KEY",
    "AZURE_STORAGE_SAS_TOKEN", "ISKRA_WEBHDFS_TOKEN"};

// The variable's value without trailing white space, such as the line end that a Kubernetes Secret
// keeps when it is made from a file.
inline std::string credential_in(const char* variable) {
  const std::string value = environment_variable(variable);
  return value.substr(0, value.find_last_not_of(" \t\r\n") + 1);
}

}  // namespace iskra::detail

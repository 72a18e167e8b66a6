// Finds the file of certificate authorities, for both the engine and the connector.
#include "storage/fs/remote/authorities.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <unistd.h>

#include "core/base/system_authorities.h"
#include "core/os/environment.h"

namespace iskra::detail {

std::string authorities_file(const std::string& scheme) {
  const bool has_own = scheme.starts_with("s3") && !environment_variable("AWS_CA_BUNDLE").empty();
  const char* const variable = has_own ? "AWS_CA_BUNDLE" : "SSL_CERT_FILE";
  if (std::string named = environment_variable(variable); !named.empty()) {
    if (access(named.c_str(), R_OK) == 0) return named;
    throw_errno(fmt::format("{} names {}, which cannot be read", variable, named));
  }
  return system_authorities_file();
}

}  // namespace iskra::detail

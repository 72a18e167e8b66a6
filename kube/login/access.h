// How a user reaches and logs in to a cluster: a kubeconfig's context with all its references
// resolved. `iskra submit` passes it as JSON to a driver in client mode, so that users' programs
// need no YAML library.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kube/api_client.h"

namespace iskra::detail::kube {

// A kubeconfig's credential plugin: a command that prints an ExecCredential.
struct ExecPlugin {
  std::vector<std::string> command;  // It is empty if the user has no plugin.
  std::map<std::string, std::string> environment;
  std::string api_version;
  std::string interactive_mode;
  std::string install_hint;
  // What the plugin is told about the cluster. It is null without provideClusterInfo.
  Json cluster;
};

struct ClusterAccess {
  std::string url;
  std::string name_space;
  HttpOptions options;
  // The token comes from the first of `token_file`, `token` and `plugin` that is set.
  std::string token_file;
  std::string token;
  ExecPlugin plugin;
};

// The environment variable that gives a driver in client mode the path of its ClientFile.
inline constexpr const char* kClientFileVariable = "ISKRA_CLIENT_FILE";

// What `iskra submit` gives a driver in client mode, in place of the job file, Secret and service
// account that a driver pod has mounted. It holds secrets, so it is never on disk: the driver
// inherits it as a memfd.
struct ClientFile {
  std::string job_file;  // The text of the JobFile, as the operator wrote it.
  std::string host;      // The address at which executors reach the driver.
  std::string secret;
  std::string manifest;  // The program's manifest if the program is uploaded, or empty.
  ClusterAccess access;

  // Throws ConfigError if `text` is not what to_text() writes.
  static ClientFile parse(std::string_view text);
  [[nodiscard]] std::string to_text() const;
};

// The TLS options, with any client certificate, and the tokens that authenticate a user.
struct Login {
  HttpOptions options;
  std::shared_ptr<TokenSource> tokens;
};

// Chooses the user's credentials. A credential plugin is run now, and again whenever its token
// expires or is refused. Throws ConfigError if the plugin fails.
Login log_in(const ClusterAccess& access);

// Calls log_in, and returns a client that uses the resulting credentials.
ApiClient connect(const ClusterAccess& access);

}  // namespace iskra::detail::kube

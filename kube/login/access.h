// How a user reaches a cluster: a kubeconfig's context, resolved. It travels as JSON from `iskra`
// to a driver in client mode, so that users' programs need no YAML library.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kube/api_client.h"

namespace iskra::detail::kube {

// A command that prints an ExecCredential.
struct ExecPlugin {
  std::vector<std::string> command;  // Empty if there is no plugin.
  std::map<std::string, std::string> environment;
  std::string api_version;
  std::string interactive_mode;
  std::string install_hint;
  Json cluster;  // What the plugin is told about the cluster, if it asks.
};

struct ClusterAccess {
  std::string url;
  std::string name_space;
  HttpOptions options;
  std::string token_file;  // Of these three, the first that is set gives the token.
  std::string token;
  ExecPlugin plugin;
};

inline constexpr const char* kClientFileVariable = "ISKRA_CLIENT_FILE";

// What `iskra submit` gives a driver in client mode, in place of all that a driver pod has. It
// holds secrets, so it is a file in memory, which the driver inherits.
struct ClientFile {
  std::string job_file;  // As the operator wrote it.
  std::string host;      // The address at which executors reach the driver.
  std::string secret;
  std::string manifest;  // Empty unless the program is sent along.
  ClusterAccess access;

  // Throws ConfigError.
  static ClientFile parse(std::string_view text);
  [[nodiscard]] std::string to_text() const;
};

struct Login {
  HttpOptions options;
  std::shared_ptr<TokenSource> tokens;
};

// Runs the plugin now, if there is one, and again when its token expires or is refused. Throws
// ConfigError if it fails.
Login log_in(const ClusterAccess& access);

// A client that has logged in so.
ApiClient connect(const ClusterAccess& access);

}  // namespace iskra::detail::kube

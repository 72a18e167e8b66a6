// Token files, and the in-cluster configuration that Kubernetes gives to every pod.
#include "kube/credentials.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "iskra/error.h"

namespace iskra::detail::kube {

std::string checked_token(std::string token, const std::string& source) {
  if (std::ranges::any_of(token, [](char c) { return c <= ' ' || c > '~'; })) {
    throw ConfigError("the token from " + source +
                      " has a space, a line break or another character that no token has");
  }
  return token;
}

TokenFile::TokenFile(std::string path, std::chrono::seconds max_age)
    : path_(std::move(path)), max_age_(max_age) {}

std::string TokenFile::token() {
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (token_.empty() || now - read_at_ >= max_age_) {
    token_ = checked_token(read_mounted_file(path_), path_);
    read_at_ = now;
  }
  return token_;
}

void TokenFile::invalidate() {
  const std::lock_guard lock(mutex_);
  token_.clear();
}

Credentials in_cluster_credentials() {
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
  const std::string host = environment_variable("KUBERNETES_SERVICE_HOST");
  const std::string port = environment_variable("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) {
    throw ConfigError(
        "not in a Kubernetes pod: KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set");
  }
  const bool is_ipv6 = host.find(':') != std::string::npos;
  try {
    return {.url = "https://" + (is_ipv6 ? "[" + host + "]" : host) + ":" + port,
            .ca_file = folder + "ca.crt",
            .own_namespace = read_mounted_file(folder + "namespace"),
            .tokens = std::make_shared<TokenFile>(folder + "token")};
  } catch (const IoError& error) {
    throw ConfigError(std::string("this pod has no service account token: ") + error.what());
  }
}

std::string read_mounted_file(const std::string& path) {
  const std::ifstream file(path);
  if (!file) throw_errno("cannot read " + path);
  std::ostringstream content;
  content << file.rdbuf();
  std::string text = std::move(content).str();
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text;
}

}  // namespace iskra::detail::kube

// Where the API server is, and the bearer tokens with which a client authenticates to it.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "core/os/environment.h"

namespace iskra::detail::kube {

// Supplies the bearer token for each request. The copies of an ApiClient share one source, and any
// thread may call it.
class TokenSource {
 public:
  virtual ~TokenSource() = default;

  // Returns the current token, after renewing it if that is due. Throws an Error if it cannot.
  virtual std::string token() = 0;

  // Reports that the server has refused the last token, so that token() gets a new one if it can.
  virtual void invalidate() = 0;
};

// Returns `token` if it can go into an HTTP header unescaped. Otherwise throws a ConfigError that
// names `source`, the place that the token came from.
std::string checked_token(std::string token, const std::string& source);

// A token that is never renewed. If it is empty, requests carry no Authorization header.
class FixedToken final : public TokenSource {
 public:
  explicit FixedToken(std::string token) : token_(std::move(token)) {}

  std::string token() override { return token_; }
  void invalidate() override {}

 private:
  const std::string token_;
};

// A token in a file that another process renews, as the kubelet does for a service account. The
// file is read again after `max_age`, or when the server refuses the token.
class TokenFile final : public TokenSource {
 public:
  explicit TokenFile(std::string path, std::chrono::seconds max_age = std::chrono::minutes(1));

  std::string token() override;
  void invalidate() override;

 private:
  const std::string path_;
  const std::chrono::seconds max_age_;
  std::mutex mutex_;
  std::string token_;
  std::chrono::steady_clock::time_point read_at_;
};

struct Credentials {
  std::string url;
  std::string ca_file;
  std::string own_namespace;
  std::shared_ptr<TokenSource> tokens;
};

// The credentials of the service account of the pod that this process runs in. Throws ConfigError
// outside a pod, or in a pod that has no service account mounted.
Credentials in_cluster_credentials();

// Returns the text of a small file, such as a mounted Secret, without trailing white space. Throws
// IoError.
std::string read_mounted_file(const std::string& path);

}  // namespace iskra::detail::kube

// Where the API server is, and how to prove who is calling.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "core/os/environment.h"

namespace iskra::detail::kube {

// Gives bearer tokens, to any thread.
class TokenSource {
 public:
  virtual ~TokenSource() = default;

  virtual std::string token() = 0;

  // The server has refused the last token.
  virtual void invalidate() = 0;
};

// A token goes into a header as it is. Throws ConfigError, naming `source`, if this one cannot.
std::string checked_token(std::string token, const std::string& source);

// A token that is never renewed. With an empty one, requests carry none.
class FixedToken final : public TokenSource {
 public:
  explicit FixedToken(std::string token) : token_(std::move(token)) {}

  std::string token() override { return token_; }
  void invalidate() override {}

 private:
  const std::string token_;
};

// A token in a file that someone else renews, as the kubelet does for a service account.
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

// Those of the pod's service account. Throws ConfigError outside a pod, or in one without a token.
Credentials in_cluster_credentials();

// The text of a small file, without white space at its end. Throws IoError.
std::string read_mounted_file(const std::string& path);

}  // namespace iskra::detail::kube

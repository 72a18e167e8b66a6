// The namespace that a command works in, and its jobs. Any thread may call it.
#pragma once

#include <string>

#include "cli/options.h"
#include "kube/login/access.h"

namespace iskra::detail {

class Remote {
 public:
  // Reads the kubeconfig. Throws ConfigError.
  explicit Remote(const ClusterOptions& options);

  [[nodiscard]] const kube::ClusterAccess& access() const { return access_; }
  [[nodiscard]] const std::string& name_space() const { return access_.name_space; }
  [[nodiscard]] const kube::ApiClient& api() const { return api_; }

  // These give the job as the server has it, and throw an Error if they cannot.
  [[nodiscard]] kube::Json create_job(kube::Json job) const;
  [[nodiscard]] kube::Json get_job(const std::string& name) const;

  // Leaves alone a later job of the same name.
  void delete_job(const kube::Json& job) const;

  // The same, for a job that can never start. Never throws.
  void withdraw_job(const kube::Json& job) const;

  // Throws the message for a cluster without Iskra if `error` shows that, and else nothing.
  void explain_not_found(const kube::ApiError& error) const;

 private:
  kube::ClusterAccess access_;
  kube::ApiClient api_;
};

}  // namespace iskra::detail

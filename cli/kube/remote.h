// A command's connection to the cluster: an API client, the namespace to work in, and the
// operations on that namespace's jobs. cli/kube/main.cpp owns it, and any thread may call it.
#pragma once

#include <string>

#include "cli/options.h"
#include "kube/login/access.h"

namespace iskra::detail {

class Remote {
 public:
  // Reads the kubeconfig and logs in. Throws ConfigError.
  explicit Remote(const ClusterOptions& options);

  [[nodiscard]] const kube::ClusterAccess& access() const { return access_; }
  [[nodiscard]] const std::string& name_space() const { return access_.name_space; }
  [[nodiscard]] const kube::ApiClient& api() const { return api_; }

  // Creates the job, and returns it as the server has it. Throws an Error if that fails, or if
  // another job has its name.
  [[nodiscard]] kube::Json create_job(kube::Json job) const;
  // Returns the job with this name. Throws UsageError if there is none.
  [[nodiscard]] kube::Json get_job(const std::string& name) const;

  // Deletes the job, with its uid as a precondition, so that a later job of the same name is safe.
  void delete_job(const kube::Json& job) const;

  // Deletes a job whose program this command will not be able to start, and tells the user. A
  // failure to delete it is only logged.
  void withdraw_job(const kube::Json& job) const;

  // Throws a ConfigError that says how to install Iskra if `error` means that the cluster lacks the
  // IskraJob resource. Otherwise it returns, and the caller rethrows `error`.
  void explain_not_found(const kube::ApiError& error) const;

 private:
  kube::ClusterAccess access_;
  kube::ApiClient api_;
};

}  // namespace iskra::detail

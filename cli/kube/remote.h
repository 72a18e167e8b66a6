// A command's connection to the cluster: an API client, the namespace to work in, and the
// operations on that namespace's jobs. cli/kube/main.cpp owns it, and any thread may call it.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "cli/options.h"
#include "kube/login/access.h"

namespace iskra::detail {

class Remote {
 public:
  // Reads the kubeconfig and logs in. Throws ConfigError.
  explicit Remote(const ClusterOptions& options);

  [[nodiscard]] const kube::ClusterAccess& access() const { return access_; }
  [[nodiscard]] const std::string& name_space() const { return access_.name_space; }
  [[nodiscard]] const kube::Login& login() const { return login_; }
  // It repeats a request that meets a passing failure; see retrying_client.h.
  [[nodiscard]] const kube::ApiClient& api() const { return api_; }
  // For a caller that has its own rules for retrying.
  [[nodiscard]] kube::ApiClient api_without_retries() const { return {http_, login_.tokens}; }

  // Creates the job, and returns it as the server has it. Throws an Error if that fails, or if
  // another job has its name.
  [[nodiscard]] kube::Json create_job(kube::Json job) const;
  // Creates the job unless one has its name. Returns the job of that name as the server has it, and
  // whether this call has created it.
  [[nodiscard]] std::pair<kube::Json, bool> create_or_get_job(kube::Json job) const;
  // Throws the UsageError for a name that is taken. `which` is a clause about the job that has it.
  [[noreturn]] void refuse_name(const std::string& name, const std::string& which) const;

  // Returns the job with this name. Throws UsageError if there is none.
  [[nodiscard]] kube::Json get_job(const std::string& name) const;
  // Returns the IskraCronJob with this name. Throws UsageError if there is none.
  [[nodiscard]] kube::Json get_cron_job(const std::string& name) const;
  // Calls `visit` with each of `jobs`, which is a collection of IskraJobs.
  void for_each_job(const kube::Collection& jobs, const kube::ApiClient::Visitor& visit) const;

  // Deletes the job, with its uid as a precondition, so that a later job of the same name is safe.
  void delete_job(const kube::Json& job) const;

  // Deletes a job whose program this command will not be able to start, and tells the user. A
  // failure to delete it is only logged.
  void withdraw_job(const kube::Json& job) const;

 private:
  // Throws a ConfigError that says how to install Iskra if `error` means that the cluster lacks the
  // IskraJob resource. Otherwise it returns, and the caller rethrows `error`.
  void explain_not_found(const kube::ApiError& error) const;

  kube::ClusterAccess access_;
  kube::Login login_;
  std::shared_ptr<HttpClient> http_;
  kube::ApiClient api_;
};

}  // namespace iskra::detail

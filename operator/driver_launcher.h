// Creates what an attempt needs, and says why if it cannot. Any thread may call it.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "kube/api_client.h"
#include "operator/objects/pod_builder.h"
#include "operator/reconcile/reconciler.h"

namespace iskra::detail::kube {

// What the job's status should show, and the error that decides when to try again.
class LaunchError : public ApiError {
 public:
  LaunchError(const ApiError& error, Refusal::Kind kind) : ApiError(error), kind_(kind) {}

  [[nodiscard]] Refusal refusal() const { return {what(), kind_}; }

 private:
  Refusal::Kind kind_;
};

class DriverLauncher {
 public:
  DriverLauncher(ApiClient api, JobDefaults defaults);

  // Returns when the job's own driver pod or Lease exists. Throws LaunchError if it was refused,
  // and a plain IoError if there was no answer.
  void launch(const IskraJob& job, int attempt);

 private:
  void require_role(const IskraJob& job, const std::string& account);
  void create_owned(const IskraJob& job, const Collection& collection, const Json& object) const;

  const ApiClient api_;
  const JobDefaults defaults_;
  std::mutex mutex_;
  // Until when each user, a service account, is believed to have the driver's role.
  std::map<std::string, std::chrono::steady_clock::time_point> authorized_;
};

}  // namespace iskra::detail::kube

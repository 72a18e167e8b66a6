// Creates the objects that start an attempt: the job's Secret and the driver's pod, or in client
// mode the Lease. The Controller owns the launcher, and any thread may call it.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "kube/api_client.h"
#include "operator/objects/pod_builder.h"
#include "operator/reconcile/reconciler.h"

namespace iskra::detail::kube {

// A refused launch. refusal() is what the job's status should show, and the ApiError that it
// derives from decides how long to back off.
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

  // Returns once the attempt's driver pod or Lease exists and is owned by the job, so it is safe to
  // repeat. Throws LaunchError if the launch was refused, and a plain IoError if the API server did
  // not answer.
  void launch(const IskraJob& job, int attempt);

 private:
  void require_role(const IskraJob& job, const std::string& account);
  void create_owned(const IskraJob& job, const Collection& collection, const Json& object) const;

  const ApiClient api_;
  const JobDefaults defaults_;
  std::mutex mutex_;
  // Caches successful access reviews: for each service account's user name, the time until which it
  // is assumed to have the driver's role.
  std::map<std::string, std::chrono::steady_clock::time_point> authorized_;
};

}  // namespace iskra::detail::kube

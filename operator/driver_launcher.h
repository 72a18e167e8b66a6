// Creates the objects that start an attempt: the job's Secret and the driver's pod, or in client
// mode the Lease. It also creates the Workload with which a job first asks Kueue for room. The
// Controller owns the launcher, and any thread may call it.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

#include "kube/api_client.h"
#include "operator/kueue/kueue_client.h"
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
  //
  // With `is_queued`, the pods go where Kueue has admitted them, and nothing is created if the job
  // has lost its admission meanwhile.
  void launch(const IskraJob& job, int attempt, bool is_queued);

  // Returns once the job's Workload exists, and throws what launch() throws.
  void enqueue(const IskraJob& job);

 private:
  void create_driver(const IskraJob& job, int attempt, PodAdditions additions);
  void require_role(const IskraJob& job, const std::string& account);
  void create_owned(const IskraJob& job, const Collection& collection, const Json& object) const;

  const ApiClient api_;
  const JobDefaults defaults_;
  const KueueClient kueue_{api_};
  std::mutex mutex_;
  // Caches successful access reviews: for each service account's user name, the time until which it
  // is assumed to have the driver's role.
  std::map<std::string, std::chrono::steady_clock::time_point> authorized_;
};

}  // namespace iskra::detail::kube

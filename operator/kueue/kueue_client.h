// The operator's requests to Kueue's API. The DriverLauncher and the Controller each have one, and
// any thread may call it. Every method throws IoError.
#pragma once

#include <optional>

#include "kube/api_client.h"
#include "operator/kueue/workload.h"

namespace iskra::detail::kube {

class KueueClient {
 public:
  explicit KueueClient(ApiClient api) : api_(std::move(api)) {}

  // Whether the cluster has Kueue's definitions.
  [[nodiscard]] bool is_installed() const;

  // The job's Workload as the server has it, or nothing if it has none.
  [[nodiscard]] std::optional<Workload> workload_of(const IskraJob& job) const;

  // The job's Workload as it is to be created, with the priority of its class.
  [[nodiscard]] Json request_for(const IskraJob& job, const JobDefaults& defaults) const;

  // Returns PodAdditions::placement, or nothing if the job is not admitted after all. A Workload
  // that asks for other room than the job's pods now need is deleted, so that a new one is made.
  [[nodiscard]] std::optional<Json> placement_for(const IskraJob& job,
                                                  const JobDefaults& defaults) const;

  void report(const IskraJob& job, WorkloadReport report, Time now) const;
  void remove(const IskraJob& job) const;

 private:
  [[nodiscard]] Json read(const IskraJob& job) const;
  [[nodiscard]] Json require(const char* group, const char* plural, const std::string& name) const;

  ApiClient api_;
};

}  // namespace iskra::detail::kube

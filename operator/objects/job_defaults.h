// What the installation adds to jobs, and how a job's own fields are laid over it. A stored job
// never has the defaults: the operator applies them to its copy each time that it looks at the job.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kube/job.h"

namespace iskra::detail::kube {

// The chart's jobs.defaults: partial jobs that lie under the jobs of all namespaces, or of one.
class DefaultLayers {
 public:
  DefaultLayers() = default;
  // `given` has the fields of a job's spec, `labels`, and `namespaces`, which has the same again
  // for single namespaces.
  explicit DefaultLayers(const Json& given);

  // Returns the job with every field that it leaves out taken from its namespace's defaults, or
  // else from the installation's.
  [[nodiscard]] IskraJob under(IskraJob job) const;

 private:
  std::map<std::string, IskraJob> layers_;  // By namespace. The installation's has the empty name.
};

struct JobDefaults {
  std::string image;
  std::string image_pull_policy;  // If it is empty, Kubernetes chooses the policy.
  std::vector<std::string> image_pull_secrets;
  std::string driver_service_account;
  Json pod_security_context = Json::object();
  std::uint16_t driver_metrics_port = 0;  // If it is zero, a job's own setting alone opens one.
  DefaultLayers layers{};
};

}  // namespace iskra::detail::kube

// The operator's one-off commands, which the Helm chart runs as hooks. Each polls until it has
// succeeded, and throws an Error if it fails or its timeout passes.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "kube/api_client.h"

namespace iskra::detail::kube {

struct Uninstall {
  std::vector<std::string> namespaces;  // An empty name stands for all.
  std::string deployment;               // The API path of the operator's Deployment.
  bool deletes_running = false;
};

// For `helm uninstall`: throws if a job is pending or running, or with `deletes_running` deletes
// such jobs. It stops the operator, so that no schedule or queue starts another job meanwhile. It
// then removes what nothing would remove later: drivers' finalizers, and the Workloads of waiting
// jobs, which would be admitted and hold quota.
void prepare_uninstall(const ApiClient& api, const Uninstall& uninstall,
                       std::chrono::seconds timeout);

// For `helm test`: waits until the job is Complete.
void await_job(const ApiClient& api, const std::string& name_space, const std::string& name,
               std::chrono::seconds timeout);

}  // namespace iskra::detail::kube

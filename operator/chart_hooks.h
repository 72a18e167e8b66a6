// The operator's one-off commands, which the Helm chart runs as hooks. Each polls until it has
// succeeded, and throws an Error if it fails or its timeout passes.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "kube/api_client.h"

namespace iskra::detail::kube {

// For `helm uninstall`: deletes every job in the namespaces, and waits until the jobs are gone and
// none of their pods has the outcome finalizer. It removes the finalizers itself, so it works
// without a running operator. An empty name stands for all namespaces.
void delete_all_jobs(const ApiClient& api, const std::vector<std::string>& namespaces,
                     std::chrono::seconds timeout);

// For `helm test`: waits until the job is Complete.
void await_job(const ApiClient& api, const std::string& name_space, const std::string& name,
               std::chrono::seconds timeout);

}  // namespace iskra::detail::kube

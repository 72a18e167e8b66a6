// Runs executors as Kubernetes pods, for the driver of an IskraJob: in a pod that the operator
// made, or under `iskra submit` in client mode. docs/contract.md lists what it is given.
#pragma once

#include <memory>
#include <string_view>

#include "driver/cluster/executor_backend.h"

namespace iskra::detail {

struct PodSetup;

// The backend of the master `k8s`. Throws ConfigError if this process is no job's driver.
// `observer` must outlive the result.
std::unique_ptr<ExecutorBackend> make_pod_backend(BackendObserver& observer);

// The same, with nothing read from the environment.
std::unique_ptr<ExecutorBackend> make_pod_backend(BackendObserver& observer, PodSetup setup);

// Leaves `error` where the operator finds it, to show as the cause in the job's Failed condition.
// Does nothing outside a job's driver, and never throws.
void write_termination_message(std::string_view error);

}  // namespace iskra::detail

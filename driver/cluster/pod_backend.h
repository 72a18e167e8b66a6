// Runs executors as Kubernetes pods, for the driver of an IskraJob: in a pod that the operator
// made, or under `iskra submit` in client mode. docs/contract.md lists what it is given.
#pragma once

#include <memory>
#include <string_view>

#include "driver/cluster/executor_backend.h"

namespace iskra::detail {

struct PodSetup;

// Makes the backend of the master `k8s`. The caller owns it, and `observer` must outlive it. The
// backend calls `observer` from a thread of its own. Throws ConfigError if this process is not the
// driver of an IskraJob.
std::unique_ptr<ExecutorBackend> make_pod_backend(BackendObserver& observer);

// Makes the backend from `setup`, and reads nothing from the environment.
std::unique_ptr<ExecutorBackend> make_pod_backend(BackendObserver& observer, PodSetup setup);

// Leaves `error` where the operator finds it, to show as the cause in the job's Failed condition.
// Does nothing outside a job's driver, and never throws.
void write_termination_message(std::string_view error);

}  // namespace iskra::detail

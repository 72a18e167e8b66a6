// The objects that the operator makes for a job. These are pure functions, and names are fixed by
// the job's uid and the attempt's number, so making an object twice is harmless. Those that need a
// pod throw Json::exception for a malformed template.
#pragma once

#include <string>

#include "kube/job.h"
#include "operator/objects/pod_builder.h"

namespace iskra::detail::kube {

std::string driver_pod_name(const IskraJob& job, int attempt = 1);

// Holds `secret`, by which the driver and its executors know each other.
Json job_secret(const IskraJob& job, const std::string& secret);

JobFile job_file(const IskraJob& job, const JobDefaults& defaults, int attempt = 1);
Json driver_pod(const IskraJob& job, const JobDefaults& defaults, int attempt = 1);

// In client mode, what the operator makes in place of a driver pod.
Json client_lease(const IskraJob& job, const JobDefaults& defaults);

}  // namespace iskra::detail::kube

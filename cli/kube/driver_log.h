// Follows the log of a job's driver on stdout, from one attempt to the next.
#pragma once

#include <optional>
#include <string>

#include "cli/kube/job_watch.h"

namespace iskra::detail {

// The pod of the current attempt, or between two, that of the one that failed. Empty if none.
std::string latest_driver(const kube::JobStatus& status);

// Copies the log of each attempt's driver until the job ends, and gives the job's exit code.
int follow_job(const Remote& remote, JobWatch& watch, std::optional<int> tail = {});

}  // namespace iskra::detail

// Follows the log of a job's driver on stdout, from one attempt to the next.
#pragma once

#include <optional>
#include <string>

#include "cli/kube/job_watch.h"

namespace iskra::detail {

// The name of the current attempt's driver pod. Between two attempts it is that of the attempt that
// failed, and before the first it is empty.
std::string latest_driver(const kube::JobStatus& status);

// Copies the log of each attempt's driver to stdout until the job ends, and returns the job's exit
// code. With `tail`, the first log starts that many lines before its end.
int follow_job(const Remote& remote, JobWatch& watch, std::optional<int> tail = {});

}  // namespace iskra::detail

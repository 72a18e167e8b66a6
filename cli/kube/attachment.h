// Decides whether `iskra submit` in cluster mode starts a job, or attaches to one that exists.
// docs/workflows.md gives the rules.
#pragma once

#include "cli/kube/job_request.h"
#include "cli/kube/remote.h"

namespace iskra::detail {

// The job that a submission has led to.
struct SubmittedJob {
  kube::Json job;         // As the server has it.
  bool is_new = false;    // This command has created it, and not attached to it.
  bool has_heir = false;  // If this command's pod ends, the pod that replaces it will attach.
};

// Creates the request's job, or finds the job that is the same run. Throws a UsageError if the name
// that the user has chosen belongs to a job that has ended or has another spec.
SubmittedJob create_or_attach(const Remote& remote, const JobRequest& request);

}  // namespace iskra::detail

// Sends a job's program and files to the launcher in its driver's pod. docs/submitting.md describes
// the exchange.
#pragma once

#include "cli/kube/job_watch.h"
#include "launcher/source.h"

namespace iskra::detail {

// Returns once the launcher needs no more, or the job has ended. The launcher says which piece it
// wants, so this may continue what another command has begun, or run at the same time as one.
// `may_have_arrived` says that the job is another command's, which has probably sent it all. Throws
// an Error if the pod cannot be reached.
void upload_bundle(const Remote& remote, const BundleSource& bundle, JobWatch& watch,
                   bool may_have_arrived);

}  // namespace iskra::detail

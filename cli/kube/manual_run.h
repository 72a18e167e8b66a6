// The run of an IskraCronJob that `iskra trigger` asks for.
#pragma once

#include <string>

#include "cli/kube/remote.h"

namespace iskra::detail {

// Returns the IskraJob to create. Throws UsageError if there is no such IskraCronJob, if the time
// is not RFC 3339, or if the concurrency policy allows no run now.
kube::Json manual_run_of(const Remote& remote, const std::string& name,
                         const TriggerOptions& options);

}  // namespace iskra::detail

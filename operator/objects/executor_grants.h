// Tells the admission policy (charts/iskra/templates/admission-policy.yaml) what a job's executors
// may have. The policy sees the calling driver's pod, but its language cannot parse the JSON of the
// job file there. So the driver's pod also has the executor's pod as lines of PATH=VALUE:
//
//   labels.team=search
//   serviceAccountName=default
//   volumes.data.persistentVolumeClaim.claimName=lake
//   containers.executor.resources.limits.memory=1Gi
//   containers.executor.securityContext.capabilities.drop=ALL
//   mounts.data=ro:books
//
// A volume or a container stands under its name, and the elements of any other list share a path.
// Init containers count as containers. A mount has its mode and its subPath.
#pragma once

#include <string>

#include "kube/json.h"

namespace iskra::detail::kube {

// Returns those lines for a whole Pod.
std::string grants_for(const Json& executor_pod);

}  // namespace iskra::detail::kube

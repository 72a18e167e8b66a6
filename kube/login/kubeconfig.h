// Finds the cluster and the user by kubectl's rules, which docs/submitting.md lists.
#pragma once

#include <string>

#include "kube/login/access.h"

namespace iskra::detail::kube {

// `file` and `context` are those of the command line, or empty. Reads KUBECONFIG and HOME, and
// falls back on the pod's service account. Throws ConfigError or IoError.
ClusterAccess load_kubeconfig(const std::string& file, const std::string& context);

}  // namespace iskra::detail::kube

// Finds the cluster and the user by kubectl's rules, which docs/submitting.md lists.
#pragma once

#include <string>

#include "kube/login/access.h"

namespace iskra::detail::kube {

// Resolves a context of the user's kubeconfig. `file` and `context` are the values of --kubeconfig
// and --context, or empty. Without `file` it reads the files in KUBECONFIG, or else ~/.kube/config.
// If those hold nothing and neither option was given, a process in a pod uses the pod's service
// account. Throws ConfigError or IoError.
ClusterAccess load_kubeconfig(const std::string& file, const std::string& context);

}  // namespace iskra::detail::kube

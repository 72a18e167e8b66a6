// Finds the cluster and the user by kubectl's rules, which docs/submitting.md lists.
#pragma once

#include <string>

#include "kube/login/access.h"

namespace iskra::detail::kube {

// Resolves a context of the user's kubeconfig. `file` and `context` are the values of --kubeconfig
// and --context, or empty. Without `file` it reads the files in KUBECONFIG, or else ~/.kube/config.
// If those hold nothing and neither option was given, a process in a pod uses the pod's service
// account. Throws ConfigError or IoError.
//
// `server` is the URL of --master k8s://URL, or empty. It only chooses among the contexts, and is
// never contacted itself, so no credential can go to a server that the kubeconfig does not name.
ClusterAccess load_kubeconfig(const std::string& file, const std::string& context,
                              const std::string& server = "");

}  // namespace iskra::detail::kube

// Reaches the servers that listen only on their pod's loopback: a driver's UI, and the chart's
// history server. kubectl forwards the port.
#pragma once

#include "cli/kube/remote.h"
#include "kube/job.h"

namespace iskra::detail {

// A running pod of the namespace's history server, or an empty string.
std::string history_pod(const Remote& remote);

// The id under which a history server shows the job's last application.
std::string application_id_in(const kube::JobStatus& status);

// Replaces this process with kubectl, which listens on the port that `call` names.
[[noreturn]] void become_port_forward(const Remote& remote, const Invocation& call,
                                      const std::string& pod, std::uint16_t port);

// Makes one GET request of the pod. Throws IoError if there is no answer.
HttpResponse get_from_pod(const Remote& remote, const Invocation& call, const std::string& pod,
                          std::uint16_t port, const std::string& target);

}  // namespace iskra::detail

#include "cli/kube/port_forward.h"

#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include <csignal>

#include "core/base/log.h"
#include "core/os/process.h"

namespace iskra::detail {
namespace {

std::vector<std::string> kubectl_command(const Remote& remote, const ClusterOptions& cluster,
                                         const std::string& pod, std::uint16_t local_port,
                                         std::uint16_t port) {
  std::vector<std::string> command{"kubectl", "port-forward", "--namespace=" + remote.name_space()};
  if (!cluster.context.empty()) command.push_back("--context=" + cluster.context);
  if (!cluster.kubeconfig.empty()) command.push_back("--kubeconfig=" + cluster.kubeconfig);
  command.push_back("pod/" + pod);
  command.push_back(fmt::format("{}:{}", local_port, port));
  return command;
}

// kubectl starts with a line such as "Forwarding from 127.0.0.1:43210 -> 18080".
std::string forwarded_address(const Descriptor& output) {
  constexpr std::string_view kStart = "Forwarding from ";
  std::string line;
  for (char c = 0; read(output.get(), &c, 1) == 1 && c != '\n';) line += c;
  if (!line.starts_with(kStart)) throw IoError("kubectl could not forward a port");
  line.erase(0, kStart.size());
  return line.substr(0, line.find(' '));
}

}  // namespace

std::string history_pod(const Remote& remote) {
  std::string name;
  const auto take_if_running = [&](const kube::Json& pod) {
    if (kube::text_at(pod, {"status", "phase"}) == "Running" &&
        kube::text_at(pod, {"metadata", "deletionTimestamp"}).empty())
      name = kube::text_at(pod, {"metadata", "name"});
  };
  (void)remote.api().list(
      kube::pods_in(remote.name_space(), "app.kubernetes.io/name=iskra-history"), take_if_running,
      {});
  return name;
}

std::string application_id_in(const kube::JobStatus& status) {
  return status.event_log.substr(status.event_log.rfind('/') + 1);
}

void become_port_forward(const Remote& remote, const Invocation& call, const std::string& pod,
                         std::uint16_t port) {
  log(LogLevel::kInfo, "open the address below in a browser; Ctrl-C ends this and leaves the job");
  execute("kubectl", kubectl_command(remote, call.cluster, pod, call.view.port, port));
  throw_errno("cannot run kubectl, which forwards the port");
}

HttpResponse get_from_pod(const Remote& remote, const Invocation& call, const std::string& pod,
                          std::uint16_t port, const std::string& target) {
  Pipe output = make_pipe();
  const pid_t kubectl = spawn({.program = "kubectl",
                               .arguments = kubectl_command(remote, call.cluster, pod, 0, port),
                               .descriptors = {{STDOUT_FILENO, output.writing.get()}},
                               .attached = true});
  const absl::Cleanup end = [kubectl] {
    kill(kubectl, SIGKILL);
    (void)reap(kubectl);
  };
  output.writing = {};
  return make_http_client("http://" + forwarded_address(output.reading), "")
      ->send({.method = "GET", .target = target, .timeout = std::chrono::minutes(5)});
}

}  // namespace iskra::detail

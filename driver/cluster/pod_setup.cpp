// The driver's side of docs/contract.md: reads the job file, completes the executors' pods, and
// writes the termination message.
#include "driver/cluster/pod_setup.h"

#include <fmt/core.h>

#include <fstream>

#include "driver/cluster/pod_backend.h"
#include "driver/cluster/program_start.h"
#include "kube/login/access.h"
#include "kube/objects.h"
#include "launcher/source.h"

namespace iskra::detail {
namespace {

using kube::Json;

PodSetup setup_of_client(const std::string& path) {
  const auto client = kube::ClientFile::parse(kube::read_mounted_file(path));
  return {.api = kube::connect(client.access),
          .job = kube::JobFile::parse(client.job_file),
          .host = client.host,
          .secret = client.secret,
          .bundle =
              client.manifest.empty() ? nullptr : std::make_shared<BundleSource>(client.manifest)};
}

PodSetup setup_of_pod(const std::string& job_file, const std::string& host) {
  PodSetup setup{.api = kube::ApiClient(kube::in_cluster_credentials()),
                 .job = kube::JobFile::parse(kube::read_mounted_file(job_file)),
                 .host = host};
  setup.secret = kube::read_mounted_file(setup.job.secret_file);
  if (!setup.job.upload_sha256.empty()) {
    setup.bundle = std::make_shared<BundleSource>(
        BundleSource::left_in(environment_variable(kBundleVariable)));
  }
  return setup;
}

bool is_main(const Json& container) {
  return kube::text_at(container, {"name"}) == kube::kExecutorRole;
}

Json arguments_of(const Json& pod) {
  for (const Json& container : kube::field(pod, {"spec", "containers"})) {
    if (is_main(container)) return kube::field(container, {"args"});
  }
  return nullptr;
}

}  // namespace

PodSetup PodSetup::from_environment() {
  const std::string client_file = environment_variable(kube::kClientFileVariable);
  if (!client_file.empty()) return setup_of_client(client_file);
  const std::string job_file = environment_variable(kube::kJobFileVariable);
  const std::string host = environment_variable(kube::kPodIpVariable);
  if (job_file.empty() || host.empty()) {
    throw ConfigError(
        "the master k8s needs an IskraJob; start this program with `iskra submit --master k8s`, or "
        "name it in a job that you create with kubectl apply");
  }
  return setup_of_pod(job_file, host);
}

std::string PodSetup::pod_name(ExecutorId id) const {
  return job.executor_prefix + std::to_string(raw(id));
}

Json PodSetup::pod(ExecutorId id, std::uint16_t driver_port, std::uint16_t bundle_port) const {
  const std::string number = std::to_string(raw(id));
  const std::string secret_file = kube::escape_variables(job.secret_file);
  Json pod = job.executor_pod;
  pod["metadata"]["name"] = pod_name(id);
  pod["metadata"]["labels"][kube::kExecutorIdLabel] = number;
  for (Json& container : pod["spec"]["containers"]) {
    if (!is_main(container)) continue;
    // clang-format off
    container["args"] = std::vector<std::string>{
        kExecutorFlag,
        "--driver-host", host,
        "--driver-port", std::to_string(driver_port),
        "--id", number,
        "--host", fmt::format("$({})", kube::kPodIpVariable),
        "--node", fmt::format("$({})", kube::kNodeNameVariable),
        "--slots", std::to_string(job.slots),
        "--scratch", kube::escape_variables(job.scratch_folder),
        "--secret-file", secret_file};
    // clang-format on
    Json& variables = container["env"];
    if (arguments_port != 0) {
      variables.push_back(
          {{"name", kArgumentsPortVariable}, {"value", std::to_string(arguments_port)}});
    }
    if (!bundle) continue;
    variables.push_back({{"name", kSourceHostVariable}, {"value", host}});
    variables.push_back({{"name", kSourcePortVariable}, {"value", std::to_string(bundle_port)}});
    variables.push_back({{"name", kSecretFileVariable}, {"value", secret_file}});
  }
  return pod;
}

bool is_same_executor(const Json& found, const Json& wanted) {
  return kube::controller_of(found) == kube::controller_of(wanted) &&
         arguments_of(found) == arguments_of(wanted);
}

void write_termination_message(std::string_view error) {
  const std::string path = environment_variable(kube::kTerminationFileVariable);
  // If this fails, the kubelet takes the end of the log instead.
  if (!path.empty()) std::ofstream(path) << kube::bounded_message(error);
}

}  // namespace iskra::detail

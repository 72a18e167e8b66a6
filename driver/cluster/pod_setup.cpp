// The driver's side of docs/contract.md: reads the job file, completes the executors' pods, and
// writes the termination message.
#include "driver/cluster/pod_setup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "core/base/log.h"
#include "core/os/file.h"
#include "core/settings.h"
#include "driver/cluster/pod_backend.h"
#include "driver/cluster/program_start.h"
#include "driver/exit_hooks.h"
#include "kube/http_status.h"
#include "kube/login/access.h"
#include "kube/objects.h"
#include "launcher/kept_upload.h"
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

// How many programs have been drivers in this pod before this one. Each leaves a file that says so.
int count_earlier_programs(const std::string& folder) {
  for (int count = 0;; ++count) {
    const std::string path = fmt::format("{}/iskra-driver-{}", folder, count);
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR));
    if (file.get() >= 0) return count;
    if (errno != EEXIST) throw_errno("cannot create " + path);
  }
}

// The job needs its program until the driver has exited with success, which may be long after a
// Context has ended.
void remove_kept_upload(bool is_success) try {
  const std::string folder = environment_variable(kube::kUploadFolderVariable);
  if (is_success && !folder.empty()) KeptUpload(folder).remove();
} catch (const Error& error) {
  log(LogLevel::kWarn, "the copy of the program is left behind: {}", error.what());
}

JobAttempt attempt_of(const kube::JobFile& job, std::string secret, const std::string& program) {
  return {job.job_uid, std::move(secret), kube::Pod::from(job.executor_pod).attempt,
          sha256(job.job_uid + ' ' + program)};
}

std::optional<JobAttempt> find_job_attempt() {
  if (const std::string path = environment_variable(kube::kClientFileVariable); !path.empty()) {
    const auto client = kube::ClientFile::parse(kube::read_mounted_file(path));
    return attempt_of(kube::JobFile::parse(client.job_file), client.secret, random_token(8));
  }
  const std::string path = environment_variable(kube::kJobFileVariable);
  if (path.empty()) return std::nullopt;
  const auto job = kube::JobFile::parse(kube::read_mounted_file(path));
  std::string secret = kube::read_mounted_file(job.secret_file);
  if (job.driver_folder.empty()) return attempt_of(job, std::move(secret), random_token(8));
  const int earlier = count_earlier_programs(job.driver_folder);
  if (earlier == 0) at_exit(&remove_kept_upload);
  // Each program knows only its own saves, and so not whether another has overwritten its input.
  if (earlier > 0) {
    PodSetup{.api = kube::ApiClient(kube::in_cluster_credentials()), .job = job}
        .announce_side_effects();
  }
  return attempt_of(job, std::move(secret), std::to_string(earlier));
}

}  // namespace

bool is_in_driver_pod() { return !environment_variable(kube::kJobFileVariable).empty(); }

std::optional<JobAttempt> job_attempt(const Settings& settings) {
  // A program in the driver's pod saves for the job under any master. In client mode, a program
  // that has inherited the job's variable may have nothing to do with it.
  if (!is_in_driver_pod() && settings.master.kind != Master::Kind::kKubernetes) return std::nullopt;
  static const std::optional<JobAttempt> attempt = find_job_attempt();
  return attempt;
}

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

// The operator decides on a restart from one version of the pod. If that version shows the pod's
// end and not the annotation, the annotation came later, and the check after it sees that end too.
void PodSetup::announce_side_effects() const {
  constexpr int kMostTries = 32;       // That outlasts five minutes without an API server.
  if (job.driver_pod.empty()) return;  // Nobody starts a client again.
  const std::string path = kube::pods_in(job.name_space).path_of(job.driver_pod);
  Json changes;
  changes["metadata"]["annotations"][kube::kSideEffectsAnnotation] = "true";
  Json pod;
  for (int tries = 1;; ++tries) {
    try {
      api.patch(path, changes);
      pod = api.get(path);
      break;
    } catch (const IoError& error) {
      if (tries == kMostTries || kube::is_status(error, kube::kForbidden)) {
        throw IoError(
            fmt::format("cannot tell Kubernetes that this job has side effects: {}", error.what()));
      }
      std::this_thread::sleep_for(kube::retry_delay(tries, error));
    }
  }
  if (pod.is_null() || kube::Pod::from(pod).ending())
    throw IoError("the driver's pod is being ended, so it starts no work that has side effects");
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

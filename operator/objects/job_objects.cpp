// What sets the driver's pod and the executors' pods apart. PodBuilder adds what they share.
#include "operator/objects/job_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/os/environment.h"
#include "kube/quantity.h"

namespace iskra::detail::kube {
namespace {

constexpr const char* kJobFolder = "/var/run/iskra/job";
constexpr const char* kJobFileName = "job.json";
constexpr const char* kShuffleFolder = "/var/run/iskra/shuffle";
constexpr const char* kResumeFolder = "/var/run/iskra/shuffle/iskra-resume";

bool shares_shuffle(const JobSpec& spec) { return spec.shuffle_volume.contains("sharedClaim"); }

// Returns the limit of the resource `name` if there is one, else its request, else null.
const Json& amount(const Json& resources, const char* name) {
  const Json& limit = field(resources, {"limits", name});
  return limit.is_null() ? field(resources, {"requests", name}) : limit;
}

// Merges the job's executor resources over those of its pod template, and fills in defaults. An
// executor sizes its memory budget from its container's limit, so it always gets a memory limit.
Json executor_resources(const JobSpec& spec, Json resources) {
  if (!spec.executor_resources.empty()) resources.merge_patch(spec.executor_resources);
  Json memory = amount(resources, "memory");
  if (memory.is_null()) {
    const auto budget = spec.conf.find("iskra.executor.memory");
    memory = quantity_of_size(budget == spec.conf.end() ? "" : budget->second).value_or("1Gi");
  }
  resources["limits"]["memory"] = memory;
  if (amount(resources, "cpu").is_null()) resources["requests"]["cpu"] = "1";
  return resources;
}

// An executor has one task slot for each CPU, rounded up.
int slots_for(const Json& resources) {
  constexpr double kMostSlots = 1024;
  const Json& cpu = amount(resources, "cpu");
  const double cpus = value_of_quantity(cpu.is_string() ? cpu.get<std::string>() : cpu.dump());
  return cpus > 1 ? static_cast<int>(std::min(std::ceil(cpus), kMostSlots)) : 1;
}

// Describes a generic ephemeral volume. Its claim is owned by the pod, so it is deleted with the
// executor.
Json claim_per_executor(const Json& claim) {
  Json spec = {{"accessModes", Json::array({"ReadWriteOnce"})}};
  spec["resources"]["requests"]["storage"] = field(claim, {"size"});
  if (claim.contains("storageClassName")) spec["storageClassName"] = claim["storageClassName"];
  return {{"volumeClaimTemplate", {{"spec", spec}}}};
}

void add_shuffle_volume(PodBuilder& builder, const Json& given) {
  Json volume = {{"name", "iskra-shuffle"}, {"mountPath", kShuffleFolder}};
  if (given.contains("sharedClaim")) {
    volume["persistentVolumeClaim"] = given["sharedClaim"];
  } else if (given.contains("claimPerExecutor")) {
    volume["ephemeral"] = claim_per_executor(given["claimPerExecutor"]);
    // A new disk belongs to root, and only an fsGroup lets anyone else write to it.
    Json& security = builder.pod()["spec"]["securityContext"];
    if (security.contains("runAsGroup") && !security.contains("fsGroup")) {
      security["fsGroup"] = Json(security["runAsGroup"]);
      security["fsGroupChangePolicy"] = "OnRootMismatch";
    }
  } else {
    volume.update(given);
  }
  builder.add_volume(volume);
}

PodBuilder executor_pod(const IskraJob& job, const JobDefaults& defaults, int attempt) {
  const Json peers = {{kJobUidLabel, job.uid}, {kRoleLabel, kExecutorRole}};
  const Json spread = {{"maxSkew", 1},
                       {"topologyKey", "kubernetes.io/hostname"},
                       {"whenUnsatisfiable", "ScheduleAnyway"},
                       {"labelSelector", {{"matchLabels", peers}}}};
  PodBuilder builder(job, defaults, kExecutorRole, attempt,
                     {{"automountServiceAccountToken", false},
                      {"topologySpreadConstraints", Json::array({spread})}});
  Json& resources = builder.main_container()["resources"];
  resources = executor_resources(job.spec, resources);
  if (!job.spec.shuffle_volume.empty()) add_shuffle_volume(builder, job.spec.shuffle_volume);
  return builder;
}

std::map<std::string, std::string> settings(const IskraJob& job) {
  std::map<std::string, std::string> conf = job.spec.conf;
  conf.emplace("iskra.app.name", job.name);
  if (shares_shuffle(job.spec)) conf.emplace("iskra.shuffle.sharedDir", kShuffleFolder);
  conf["iskra.master"] = "k8s";
  return conf;
}

// Passes the job file as an annotation that the downward API mounts as a file. Unlike a ConfigMap,
// that needs no second object to be created and deleted with the pod.
void add_job_file(PodBuilder& builder, const JobFile& file) {
  builder.pod()["metadata"]["annotations"][kJobFileAnnotation] = to_text(file.to_json());
  const Json item = {
      {"path", kJobFileName},
      {"fieldRef", {{"fieldPath", fmt::format("metadata.annotations['{}']", kJobFileAnnotation)}}}};
  builder.add_volume({{"name", "iskra-job"},
                      {"mountPath", kJobFolder},
                      {"downwardAPI", {{"items", Json::array({item})}}}});
  builder.set_variable(kJobFileVariable, fmt::format("{}/{}", kJobFolder, kJobFileName));
}

// Zero stands for none. A value that is no port is left for the driver to refuse.
int metrics_port(const JobSpec& spec, const JobDefaults& defaults) {
  const auto own = spec.conf.find("iskra.metrics.port");
  if (own == spec.conf.end()) return defaults.driver_metrics_port;
  std::uint16_t port = 0;
  std::from_chars(own->second.data(), own->second.data() + own->second.size(), port);
  return port;
}

std::string attempt_suffix(int attempt) { return attempt == 1 ? "" : fmt::format("-{}", attempt); }

}  // namespace

std::string driver_pod_name(const IskraJob& job, int attempt) {
  return base_name(job) + "-driver" + attempt_suffix(attempt);
}

std::string upload_folder(const IskraJob& job) {
  if (job.spec.upload_sha256.empty() || job.spec.client_mode) return "";
  std::string folder = job.spec.resume_dir().value_or("");
  if (folder.empty() && shares_shuffle(job.spec)) folder = kResumeFolder;
  if (folder.ends_with('/')) folder.pop_back();
  return folder.empty() ? "" : fmt::format("{}/program-{}", folder, job.uid);
}

Json job_secret(const IskraJob& job, const std::string& secret) {
  Json object = {{"apiVersion", "v1"},
                 {"kind", "Secret"},
                 {"metadata", owned_metadata(job)},
                 {"immutable", true},
                 {"stringData", {{kSecretKey, secret}}}};
  object["metadata"]["name"] = base_name(job);
  return object;
}

JobFile job_file(const IskraJob& job, const JobDefaults& defaults, int attempt) {
  const JobSpec& spec = job.spec;
  PodBuilder executor = executor_pod(job, defaults, attempt);
  const bool own_volume = !spec.shuffle_volume.empty() && !shares_shuffle(spec);
  return {.name_space = job.name_space,
          .job_uid = job.uid,
          .driver_pod = spec.client_mode ? "" : driver_pod_name(job, attempt),
          .secret_file = fmt::format("{}/{}", kSecretFolder, kSecretKey),
          .scratch_folder = own_volume ? kShuffleFolder : kScratchFolder,
          .min_executors = spec.min_executors,
          .max_executors = spec.max_executors,
          .slots = slots_for(executor.main_container()["resources"]),
          .executor_prefix = base_name(job) + "-exec" + attempt_suffix(attempt) + "-",
          .executor_selector = fmt::format("{}={},{}={},{}={}", kJobUidLabel, job.uid, kRoleLabel,
                                           kExecutorRole, kAttemptLabel, attempt),
          .executor_pod = executor.pod(),
          .lease = spec.client_mode ? base_name(job) : "",
          .upload_sha256 = spec.upload_sha256,
          .start_deadline_seconds =
              spec.start_deadline ? static_cast<int>(spec.start_deadline->count()) : 0,
          .conf = settings(job),
          .driver_folder = spec.client_mode ? "" : kScratchFolder};
}

Json driver_pod(const IskraJob& job, const JobDefaults& defaults, int attempt) {
  PodBuilder builder(job, defaults, kDriverRole, attempt,
                     {{"serviceAccountName", defaults.driver_service_account}});
  builder.pod()["metadata"]["name"] = driver_pod_name(job, attempt);
  builder.pod()["metadata"]["finalizers"].push_back(kOutcomeFinalizer);
  add_job_file(builder, job_file(job, defaults, attempt));
  if (shares_shuffle(job.spec)) {
    add_shuffle_volume(builder, job.spec.shuffle_volume);
    builder.set_variable(kResumeDirVariable, kResumeFolder);
  }
  if (const std::string folder = upload_folder(job); !folder.empty())
    builder.set_variable(kUploadFolderVariable, folder);
  auto conf = settings(job);
  conf.emplace("iskra.local.dir", kScratchFolder);
  builder.set_variable(kConfVariable, to_text(conf));
  builder.set_variable(kTerminationFileVariable, kTerminationFile);
  if (!job.spec.script.empty()) builder.set_variable(kScriptVariable, job.spec.script);

  Json& driver = builder.main_container();
  for (const std::string& arg : job.spec.args) driver["args"].push_back(escape_variables(arg));
  if (!job.spec.upload_sha256.empty()) {
    driver["ports"].push_back({{"name", kUploadPortName}, {"containerPort", kUploadPort}});
  }
  if (const int port = metrics_port(job.spec, defaults); port != 0) {
    builder.set_variable(kMetricsPortVariable, std::to_string(port));
    driver["ports"].push_back({{"name", kMetricsPortName}, {"containerPort", port}});
  }
  if (!job.spec.driver_resources.empty())
    driver["resources"].merge_patch(job.spec.driver_resources);
  if (driver["resources"].empty()) {
    driver["resources"]["requests"] = {{"cpu", "100m"}, {"memory", "128Mi"}};
  }
  return builder.pod();
}

Json client_lease(const IskraJob& job, const JobDefaults& defaults) {
  Json lease = {{"apiVersion", "coordination.k8s.io/v1"},
                {"kind", "Lease"},
                {"metadata", owned_metadata(job)},
                {"spec", {{"leaseDurationSeconds", kClientLeaseSeconds}}}};
  lease["metadata"]["name"] = base_name(job);
  lease["metadata"]["annotations"][kJobFileAnnotation] = to_text(job_file(job, defaults).to_json());
  return lease;
}

}  // namespace iskra::detail::kube

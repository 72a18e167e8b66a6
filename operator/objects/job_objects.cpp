// What sets the driver's pod and the executors' pods apart. PodBuilder adds what they share.
#include "operator/objects/job_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/os/environment.h"
#include "kube/quantity.h"
#include "operator/objects/executor_grants.h"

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
    memory = quantity_of_size(spec.setting("iskra.executor.memory").value_or("")).value_or("1Gi");
  }
  resources["limits"]["memory"] = memory;
  if (amount(resources, "cpu").is_null()) resources["requests"]["cpu"] = "1";
  return resources;
}

// A driver has no limits unless a quota demands them, because its needs vary more than anything
// that Iskra could guess. Its requests stay as they were, and with them its place in a queue.
Json driver_resources(const JobSpec& spec, const PodAdditions& additions, Json resources) {
  struct Usual {
    const char* name;
    const char* request;
    const char* least_limit;
  };
  if (!spec.driver_resources.empty()) resources.merge_patch(spec.driver_resources);
  for (const Usual& usual : {Usual{"cpu", "100m", "1"}, Usual{"memory", "128Mi", "512Mi"}}) {
    if (!field(resources, {"limits", usual.name}).is_null()) continue;
    Json request = field(resources, {"requests", usual.name});
    if (request.is_null()) request = resources["requests"][usual.name] = usual.request;
    if (!additions.required_limits.contains(usual.name)) continue;
    const bool is_small = amount_of(request) < value_of_quantity(usual.least_limit);
    resources["limits"][usual.name] = is_small ? Json(usual.least_limit) : request;
  }
  return resources;
}

// An executor has one task slot for each CPU, rounded up.
int slots_for(const Json& resources) {
  constexpr double kMostSlots = 1024;
  const double cpus = amount_of(amount(resources, "cpu"));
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

PodBuilder executor_pod(const IskraJob& job, const JobDefaults& defaults, int attempt,
                        const PodAdditions& additions) {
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
  if (additions.required_limits.contains("cpu")) {
    const Json cpu = amount(resources, "cpu");
    resources["limits"]["cpu"] = cpu;
  }
  builder.place(additions.placement);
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
  const std::optional<std::string> own = spec.setting("iskra.metrics.port");
  if (!own) return defaults.driver_metrics_port;
  std::uint16_t port = 0;
  std::from_chars(own->data(), own->data() + own->size(), port);
  return port;
}

// An empty string stands for none.
std::string resume_folder(const JobSpec& spec) {
  return spec.setting("iskra.resume.dir").value_or(shares_shuffle(spec) ? kResumeFolder : "");
}

std::map<std::string, std::string> default_settings(const JobSpec& spec,
                                                    const JobDefaults& defaults) {
  std::map<std::string, std::string> conf = spec.default_conf;
  if (shares_shuffle(spec)) conf.emplace("iskra.resume.dir", kResumeFolder);
  if (defaults.driver_metrics_port != 0)
    conf.emplace("iskra.metrics.port", std::to_string(defaults.driver_metrics_port));
  return conf;
}

std::string attempt_suffix(int attempt) { return attempt == 1 ? "" : fmt::format("-{}", attempt); }

}  // namespace

std::string driver_pod_name(const IskraJob& job, int attempt) {
  return base_name(job) + "-driver" + attempt_suffix(attempt);
}

std::string upload_folder(const IskraJob& job) {
  if (job.spec.upload_sha256.empty() || job.spec.client_mode) return "";
  std::string folder = resume_folder(job.spec);
  if (folder.empty() && shares_shuffle(job.spec)) folder = kResumeFolder;
  if (folder.ends_with('/')) folder.pop_back();
  return folder.empty() ? "" : fmt::format("{}/program-{}", folder, job.uid);
}

bool can_start_again(const IskraJob& job) {
  return !job.spec.client_mode && (job.spec.upload_sha256.empty() || !upload_folder(job).empty());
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

JobFile job_file(const IskraJob& job, const JobDefaults& defaults, int attempt,
                 const PodAdditions& additions) {
  const JobSpec& spec = job.spec;
  PodBuilder executor = executor_pod(job, defaults, attempt, additions);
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

Json driver_pod(const IskraJob& job, const JobDefaults& defaults, int attempt,
                const PodAdditions& additions) {
  PodBuilder builder(job, defaults, kDriverRole, attempt,
                     {{"serviceAccountName", defaults.driver_service_account}});
  builder.pod()["metadata"]["name"] = driver_pod_name(job, attempt);
  builder.pod()["metadata"]["finalizers"].push_back(kOutcomeFinalizer);
  builder.place(additions.placement);
  const JobFile file = job_file(job, defaults, attempt, additions);
  add_job_file(builder, file);
  builder.pod()["metadata"]["annotations"][kGrantsAnnotation] = grants_for(file.executor_pod);
  if (shares_shuffle(job.spec)) add_shuffle_volume(builder, job.spec.shuffle_volume);
  if (const std::string folder = upload_folder(job); !folder.empty())
    builder.set_variable(kUploadFolderVariable, folder);
  auto conf = settings(job);
  if (!job.spec.setting("iskra.local.dir")) conf.emplace("iskra.local.dir", kScratchFolder);
  builder.set_variable(kConfVariable, to_text(conf));
  if (const auto lower = default_settings(job.spec, defaults); !lower.empty())
    builder.set_variable(kDefaultConfVariable, to_text(lower));
  builder.set_variable(kTerminationFileVariable, kTerminationFile);
  if (!job.spec.script.empty()) builder.set_variable(kScriptVariable, job.spec.script);

  Json& driver = builder.main_container();
  for (const std::string& arg : job.spec.args) driver["args"].push_back(escape_variables(arg));
  if (!job.spec.upload_sha256.empty()) {
    driver["ports"].push_back({{"name", kUploadPortName}, {"containerPort", kUploadPort}});
  }
  if (const int port = metrics_port(job.spec, defaults); port != 0) {
    driver["ports"].push_back({{"name", kMetricsPortName}, {"containerPort", port}});
  }
  driver["resources"] = driver_resources(job.spec, additions, driver["resources"]);
  return builder.pod();
}

Json client_lease(const IskraJob& job, const JobDefaults& defaults, const PodAdditions& additions) {
  Json lease = {{"apiVersion", "coordination.k8s.io/v1"},
                {"kind", "Lease"},
                {"metadata", owned_metadata(job)},
                {"spec", {{"leaseDurationSeconds", kClientLeaseSeconds}}}};
  lease["metadata"]["name"] = base_name(job);
  lease["metadata"]["annotations"][kJobFileAnnotation] =
      to_text(job_file(job, defaults, 1, additions).to_json());
  return lease;
}

}  // namespace iskra::detail::kube

// What the pods of both roles share: labels, owner, security defaults, command and volumes.
#include "operator/objects/pod_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "iskra/error.h"
#include "operator/schedule/timetable.h"

namespace iskra::detail::kube {
namespace {

// A pod's name must fit a host name of 63 characters. These lengths leave room for "-exec-" and an
// executor's id after the base name.
constexpr std::size_t kStemLength = 38;
constexpr std::size_t kUidDigits = 8;

// Applies `upper` to `lower` as a JSON merge patch: objects merge, and a list or a plain value
// replaces what `lower` has. A null `upper` changes nothing.
Json overlay(Json lower, const Json& upper) {
  if (!upper.is_null()) lower.merge_patch(upper);
  return lower;
}

Json variable_from_pod(const char* name, const char* path) {
  return {{"name", name}, {"valueFrom", {{"fieldRef", {{"fieldPath", path}}}}}};
}

// Some labels of a job would mean something else on a pod: Kueue would queue the pod by itself, and
// kubectl would prune it.
bool reaches_pods(const std::string& label) {
  return !label.starts_with("kueue.x-k8s.io/") && !label.starts_with("applyset.kubernetes.io/") &&
         label != kExecutorIdLabel;
}

// The labels and annotations that a template may override.
Json usual_metadata(const IskraJob& job, std::string_view role, const Json& given) {
  Json metadata;
  for (const auto& [name, value] : job.labels) {
    if (reaches_pods(name)) metadata["labels"][name] = value;
  }
  Json& annotations = metadata["annotations"];
  annotations["kubectl.kubernetes.io/default-container"] = role;
  // A mesh's proxy would only encrypt again what is encrypted, and cost time and memory.
  constexpr const char* kIstio = "sidecar.istio.io/inject";
  if (!job.labels.contains(kIstio) && field(given, {"metadata", "annotations", kIstio}).is_null())
    metadata["labels"][kIstio] = "false";
  annotations["linkerd.io/inject"] = "disabled";
  // An executor hands over its output and leaves, but a driver would have to start again.
  if (role == kDriverRole) {
    annotations["karpenter.sh/do-not-disrupt"] = "true";
    annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "false";
  }
  return metadata;
}

}  // namespace

// The uid distinguishes jobs whose long names start alike, and a job from a deleted one that had
// the same name.
std::string base_name(const IskraJob& job) {
  std::string stem = job.name.substr(0, kStemLength);
  std::ranges::replace(stem, '.', '-');
  return stem + "-" + job.uid.substr(0, kUidDigits);
}

Json owned_metadata(const IskraJob& job) {
  const Json owner = {{"apiVersion", kJobApiVersion},
                      {"kind", kJobKind},
                      {"name", job.name},
                      {"uid", job.uid},
                      {"controller", true}};
  return {{"labels", {{kJobNameLabel, job.name}, {kJobUidLabel, job.uid}}},
          {"ownerReferences", Json::array({owner})}};
}

PodBuilder::PodBuilder(const IskraJob& job, const JobDefaults& installation, const char* role,
                       int attempt, const Json& defaults)
    : role_(role), pod_({{"apiVersion", "v1"}, {"kind", "Pod"}}) {
  const Json& given =
      std::string_view(role) == kDriverRole ? job.spec.driver_template : job.spec.executor_template;
  Json& metadata = pod_["metadata"] = usual_metadata(job, role, given);
  for (const char* key : {"labels", "annotations"}) {
    metadata[key] = overlay(metadata[key], field(given, {"metadata", key}));
  }
  metadata.merge_patch(owned_metadata(job));
  metadata["labels"][kRoleLabel] = role;
  metadata["labels"][kShardLabel] = job.uid.substr(0, 1);
  metadata["labels"][kAttemptLabel] = std::to_string(attempt);

  const Json common = {{"enableServiceLinks", false},
                       // With this the program is not process 1, which ignores a SIGTERM or SIGABRT
                       // that it has no handler for.
                       {"shareProcessNamespace", true},
                       {"securityContext", installation.pod_security_context}};
  Json& spec = pod_["spec"] = overlay(overlay(common, defaults), field(given, {"spec"}));
  spec["restartPolicy"] = "Never";
  if (!job.spec.service_account.empty()) spec["serviceAccountName"] = job.spec.service_account;
  for (const std::string& name : installation.image_pull_secrets) {
    spec["imagePullSecrets"].push_back({{"name", name}});
  }
  const std::string usual = installation.image + (job.spec.is_python() ? kPythonImageSuffix : "");
  complete_containers(job.spec.image.empty() ? usual : job.spec.image, installation);
  add_variables(job);
  set_command(job);
  add_volume({{"name", "iskra-secret"},
              {"mountPath", kSecretFolder},
              {"secret", {{"secretName", base_name(job)}}}});
  add_volume(
      {{"name", "iskra-scratch"}, {"mountPath", kScratchFolder}, {"emptyDir", Json::object()}});
  for (const Json& volume : job.spec.volumes) add_volume(volume);
}

Json& PodBuilder::main_container() {
  auto& containers = pod_["spec"]["containers"];
  for (Json& container : containers) {
    if (text_at(container, {"name"}) == role_) return container;
  }
  if (containers.is_null()) containers = Json::array();
  return *containers.insert(containers.begin(), Json{{"name", role_}});
}

void PodBuilder::set_variable(const char* name, const std::string& value) {
  main_container()["env"].push_back({{"name", name}, {"value", escape_variables(value)}});
}

void PodBuilder::add_volume(Json volume) {
  Json mount = {{"name", volume["name"]}};
  for (const char* key : {"mountPath", "subPath", "readOnly"}) {
    if (volume.contains(key)) mount[key] = volume[key];
    volume.erase(key);
  }
  // A kubelet never starts a pod that has one claim as two volumes, so those share a volume.
  Json& volumes = pod_["spec"]["volumes"];
  const Json& claim = field(volume, {"persistentVolumeClaim", "claimName"});
  const auto same = std::ranges::find_if(volumes, [&](const Json& other) {
    return claim.is_string() && field(other, {"persistentVolumeClaim", "claimName"}) == claim;
  });
  if (field(volume, {"persistentVolumeClaim", "readOnly"}) == true) mount["readOnly"] = true;
  if (same == volumes.end()) {
    volumes.push_back(volume);
  } else {
    mount["name"] = (*same)["name"];
    if (field(mount, {"readOnly"}) != true) (*same)["persistentVolumeClaim"].erase("readOnly");
  }
  main_container()["volumeMounts"].push_back(mount);
}

void PodBuilder::place(const Json& placement) {
  const Json& added = field(placement, {role_});
  if (added.is_null()) return;
  Json& spec = pod_["spec"];
  for (const auto& [label, value] : texts_in(field(added, {"spec", "nodeSelector"}))) {
    if (const Json& own = field(spec, {"nodeSelector", label.c_str()});
        own.is_null() || own == value) {
      spec["nodeSelector"][label] = value;
      continue;
    }
    throw ConfigError(fmt::format(
        "Kueue has admitted the {} to nodes with {}={}, and its nodeSelector asks for others",
        role_, label, value));
  }
  for (const char* list : {"tolerations", "schedulingGates"}) {
    for (const Json& each : field(added, {"spec", list})) {
      if (std::ranges::count(spec[list], each) == 0) spec[list].push_back(each);
    }
  }
  pod_["metadata"] = overlay(pod_["metadata"], field(added, {"metadata"}));
}

// Gives every container a default image, pull policy and security context. Sidecars get them too,
// so that adding one does not violate the restricted Pod Security Standard.
void PodBuilder::complete_containers(const std::string& image, const JobDefaults& installation) {
  Json defaults = {
      {"image", image},
      {"securityContext",
       {{"allowPrivilegeEscalation", false}, {"capabilities", {{"drop", Json::array({"ALL"})}}}}}};
  if (!installation.image_pull_policy.empty()) {
    defaults["imagePullPolicy"] = installation.image_pull_policy;
  }
  main_container()["terminationMessagePath"] = kTerminationFile;
  main_container()["terminationMessagePolicy"] = "FallbackToLogsOnError";
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod_["spec"].contains(list)) continue;
    for (Json& container : pod_["spec"][list]) container = overlay(defaults, container);
  }
}

void PodBuilder::set_command(const IskraJob& job) {
  const JobSpec& spec = job.spec;
  // A Python job's own program is only an argument, which iskra-python downloads if it is a URL.
  const std::string program = spec.is_python() ? kPythonProgram : spec.program;
  const bool sent_along = !spec.upload_sha256.empty();
  const bool needs_launcher = sent_along || is_url(program);
  Json command = Json::array({needs_launcher ? kLauncherProgram : escape_variables(program)});
  if (spec.program.ends_with(".py")) command.push_back(escape_variables(spec.program));
  main_container()["command"] = command;
  if (!needs_launcher) return;
  if (sent_along) set_variable(kUploadSha256Variable, spec.upload_sha256);
  set_variable(kProgramVariable, program);
  set_variable(kScratchVariable, kScratchFolder);
}

// Of two variables with the same name the later one wins, so Iskra's own come last.
void PodBuilder::add_variables(const IskraJob& job) {
  const JobSpec& spec = job.spec;
  Json& container = main_container();
  for (const Json& source : spec.env_from) container["envFrom"].push_back(source);
  for (const Json& variable : spec.env) container["env"].push_back(variable);
  container["env"].push_back(variable_from_pod(kPodIpVariable, "status.podIP"));
  container["env"].push_back(variable_from_pod(kNodeNameVariable, "spec.nodeName"));
  if (job.scheduled_time)
    set_variable(kScheduledTimeVariable, format_in_zone(*job.scheduled_time, job.time_zone));
}

}  // namespace iskra::detail::kube

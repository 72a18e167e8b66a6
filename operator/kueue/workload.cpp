// Reads and writes Workloads of kueue.x-k8s.io/v1beta2, as Kueue's own job controllers do.
#include "operator/kueue/workload.h"

#include <algorithm>
#include <utility>

#include "operator/objects/job_objects.h"

namespace iskra::detail::kube {
namespace {

// Has the pod sets as they were asked for. The server's copy of them has its defaults too.
constexpr const char* kRequestAnnotation = "iskra.dev/pod-sets";

const Json& condition_of(const Json& workload, const char* type) {
  return element(field(workload, {"status", "conditions"}), "type", type);
}

bool holds(const Json& workload, const char* type) {
  return text_at(condition_of(workload, type), {"status"}) == "True";
}

void set_condition(Json& workload, const char* type, bool value, const Cause& cause, Time now) {
  Json condition = {{"type", type},
                    {"status", value ? "True" : "False"},
                    {"reason", cause.reason},
                    {"message", cause.message},
                    {"observedGeneration", field(workload, {"metadata", "generation"})},
                    {"lastTransitionTime", format_time(now)}};
  Json& conditions = workload["status"]["conditions"];
  for (Json& old : conditions) {
    if (old["type"] != type) continue;
    if (old["status"] == condition["status"])
      condition["lastTransitionTime"] = old["lastTransitionTime"];
    old = std::move(condition);
    return;
  }
  conditions.push_back(std::move(condition));
}

// After a preemption the Workload queues again at once. After any other eviction, such as that of
// a stopped queue, Kueue itself sets Requeued when the time has come.
void release_quota(Json& workload, const Cause& eviction, Time now) {
  if (holds(workload, "Admitted")) {
    const Time since =
        parse_time(text_at(condition_of(workload, "Admitted"), {"lastTransitionTime"}));
    constexpr const char* kPast = "accumulatedPastExecutionTimeSeconds";
    workload["status"][kPast] = integer_at(workload, {"status", kPast}) + (now - since).count();
    set_condition(workload, "Admitted", false, {"NoReservation", "the job has stopped"}, now);
  }
  const bool requeues = eviction.reason == "Preempted" || eviction.reason == "NodeFailures";
  set_condition(workload, "Requeued", requeues, eviction, now);
  set_condition(workload, "QuotaReserved", false, {"Pending", eviction.message}, now);
  set_condition(workload, "PodsReady", false, {"WaitForStart", "the job has stopped"}, now);
  workload["status"].erase("admission");
}

Json only(const Json& object, JsonPath keys) {
  Json kept = Json::object();
  for (const char* key : keys) {
    if (const Json& value = field(object, {key}); !value.empty()) kept[key] = value;
  }
  return kept;
}

// A pod takes 0.5 as a quantity, but a custom resource takes only integers and strings.
void quote_fractions(Json& value) {
  if (value.is_number_float()) value = to_text(value);
  if (!value.is_structured()) return;
  for (Json& each : value) quote_fractions(each);
}

// A pod set has only what decides on room and on nodes. So it shows no variable to whoever may read
// Workloads, and does not depend on the attempt or on the image.
Json pod_set(const char* role, int count, const Json& pod) {
  Json spec = only(pod["spec"], {"affinity", "nodeSelector", "priorityClassName", "resourceClaims",
                                 "resources", "restartPolicy", "runtimeClassName", "tolerations"});
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : field(pod, {"spec", list})) {
      spec[list].push_back(only(container, {"name", "resources", "restartPolicy"}));
    }
  }
  quote_fractions(spec);
  return {{"name", role}, {"count", count}, {"template", {{"spec", spec}}}};
}

// `source` is a ResourceFlavor's spec, or an admission check's update of a pod set.
void add_to_placement(Json& pod, const Json& source) {
  for (const char* key : {"nodeLabels", "nodeSelector"}) {
    for (const auto& [name, value] : texts_in(field(source, {key})))
      pod["spec"]["nodeSelector"][name] = value;
  }
  for (const char* key : {"labels", "annotations"}) {
    for (const auto& [name, value] : texts_in(field(source, {key})))
      pod["metadata"][key][name] = value;
  }
  for (const Json& each : field(source, {"tolerations"}))
    pod["spec"]["tolerations"].push_back(each);
}

}  // namespace

std::string queue_of(const IskraJob& job) {
  const auto label = job.labels.find(kQueueLabel);
  return label == job.labels.end() ? "" : label->second;
}

Workload Workload::from(const Json& object) {
  Workload workload{.name = text_at(object, {"metadata", "name"}),
                    .name_space = text_at(object, {"metadata", "namespace"}),
                    .owner = controller_of(object),
                    .queue = text_at(object, {"spec", "queueName"}),
                    .deleting = !text_at(object, {"metadata", "deletionTimestamp"}).empty(),
                    .is_reserved = holds(object, "QuotaReserved"),
                    .are_pods_ready = holds(object, "PodsReady"),
                    .is_finished = holds(object, "Finished")};
  if (holds(object, "Evicted")) {
    const Json& evicted = condition_of(object, "Evicted");
    workload.eviction = {text_at(evicted, {"reason"}), text_at(evicted, {"message"})};
  }
  workload.is_admitted = holds(object, "Admitted") && !workload.eviction && !workload.deleting &&
                         !workload.is_finished;
  workload.why_waiting =
      workload.is_reserved
          ? "its quota is reserved, and its admission checks have yet to pass"
          : bounded_message(text_at(condition_of(object, "QuotaReserved"), {"message"}));
  return workload;
}

Json workload_for(const IskraJob& job, const JobDefaults& defaults) {
  Json sets = Json::array();
  if (!job.spec.client_mode) sets.push_back(pod_set(kDriverRole, 1, driver_pod(job, defaults)));
  sets.push_back(
      pod_set(kExecutorRole, job.spec.max_executors, job_file(job, defaults).executor_pod));
  Json metadata = owned_metadata(job);
  metadata["name"] = base_name(job);
  metadata["labels"]["kueue.x-k8s.io/job-uid"] = job.uid;
  metadata["annotations"][kRequestAnnotation] = to_text(sets);
  return {{"apiVersion", "kueue.x-k8s.io/v1beta2"},
          {"kind", "Workload"},
          {"metadata", metadata},
          {"spec", {{"queueName", queue_of(job)}, {"podSets", sets}}}};
}

bool asks_for_the_same(const Json& stored, const Json& wanted) {
  const auto request = [](const Json& workload) {
    return text_at(workload, {"metadata", "annotations", kRequestAnnotation});
  };
  return request(stored) == request(wanted);
}

Json with_report(Json workload, WorkloadReport report, Time now) {
  const Workload state = Workload::from(workload);
  if (state.is_finished) return nullptr;
  switch (report) {
    case WorkloadReport::kPodsReady:
      if (!state.is_admitted || state.are_pods_ready) return nullptr;
      set_condition(workload, "PodsReady", true, {"Started", "the job is running"}, now);
      break;
    case WorkloadReport::kStopped:
      if (!state.eviction || !state.is_reserved) return nullptr;
      release_quota(workload, *state.eviction, now);
      break;
    case WorkloadReport::kSucceeded:
      set_condition(workload, "Finished", true, {"Succeeded", "the job is Complete"}, now);
      break;
    case WorkloadReport::kFailed:
      set_condition(workload, "Finished", true, {"Failed", "the job has Failed"}, now);
      break;
  }
  return workload;
}

Json placement_of(const Json& workload, const Json& flavors) {
  Json placement = Json::object();
  for (const Json& assigned : field(workload, {"status", "admission", "podSetAssignments"})) {
    const std::string role = text_at(assigned, {"name"});
    Json& pod = placement[role];
    for (const Json& flavor : field(assigned, {"flavors"})) {
      add_to_placement(pod, field(flavors, {text_at(flavor, {}).c_str()}));
    }
    for (const Json& check : field(workload, {"status", "admissionChecks"})) {
      add_to_placement(pod, element(field(check, {"podSetUpdates"}), "name", role));
    }
    // In a flavor with a topology, Kueue picks each pod's node and then lifts this gate.
    if (!assigned.contains("topologyAssignment")) continue;
    pod["spec"]["schedulingGates"].push_back({{"name", "kueue.x-k8s.io/topology"}});
    pod["metadata"]["labels"]["kueue.x-k8s.io/podset"] = role;
    Json& annotations = pod["metadata"]["annotations"];
    annotations["kueue.x-k8s.io/workload"] = field(workload, {"metadata", "name"});
    annotations["kueue.x-k8s.io/podset-unconstrained-topology"] = "true";
  }
  return placement;
}

}  // namespace iskra::detail::kube

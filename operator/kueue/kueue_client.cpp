// Reads and writes a job's Workload, and looks up the classes and flavors that it names.
#include "operator/kueue/kueue_client.h"

#include <fmt/core.h>

#include "kube/http_status.h"
#include "operator/objects/pod_builder.h"

namespace iskra::detail::kube {
namespace {

constexpr const char* kKueueApi = "kueue.x-k8s.io/v1beta2";

std::string path_of(const IskraJob& job) {
  return workloads_in(job.name_space).path_of(base_name(job));
}

}  // namespace

// Any version counts. With one that is too old, a job then waits and says so, where it would
// otherwise pass its queue by.
bool KueueClient::is_installed() const { return !api_.get("/apis/kueue.x-k8s.io").is_null(); }

Json KueueClient::read(const IskraJob& job) const {
  Json workload = api_.get(path_of(job));
  return controller_of(workload) == job.uid ? workload : Json();
}

std::optional<Workload> KueueClient::workload_of(const IskraJob& job) const {
  const Json object = read(job);
  return object.is_null() ? std::nullopt : std::optional(Workload::from(object));
}

Json KueueClient::require(const char* group, const char* plural, const std::string& name) const {
  Json object = api_.get(fmt::format("/apis/{}/{}/{}", group, plural, url_encode(name)));
  if (object.is_null())
    throw ApiError(kNotFound, fmt::format("there is no {} among the cluster's {}", name, plural));
  return object;
}

// As in Kueue's own controllers, the job's label comes first, and then the first pod set that names
// a PriorityClass.
Json KueueClient::request_for(const IskraJob& job, const JobDefaults& defaults) const {
  if (api_.get(fmt::format("/apis/{}", kKueueApi)).is_null()) {
    throw ApiError(kNotFound, fmt::format("the cluster's Kueue lacks {}, which it has from its "
                                          "release 0.15 on",
                                          kKueueApi));
  }
  Json workload = workload_for(job, defaults);
  Json& spec = workload["spec"];
  const auto set_class = [&](const char* group, const char* kind, const Json& found) {
    spec["priority"] = integer_at(found, {"value"});
    spec["priorityClassRef"] = {
        {"group", group}, {"kind", kind}, {"name", field(found, {"metadata", "name"})}};
  };
  const auto label = job.labels.find(kPriorityClassLabel);
  if (label != job.labels.end() && !label->second.empty()) {
    set_class("kueue.x-k8s.io", "WorkloadPriorityClass",
              require(kKueueApi, "workloadpriorityclasses", label->second));
    return workload;
  }
  for (const Json& set : spec["podSets"]) {
    const std::string name = text_at(set, {"template", "spec", "priorityClassName"});
    if (name.empty()) continue;
    set_class("scheduling.k8s.io", "PriorityClass",
              require("scheduling.k8s.io/v1", "priorityclasses", name));
    return workload;
  }
  spec["priority"] = 0;
  const auto take_default = [&](const Json& each) {
    if (field(each, {"globalDefault"}) == true)
      set_class("scheduling.k8s.io", "PriorityClass", each);
  };
  (void)api_.list({"/apis/scheduling.k8s.io/v1/priorityclasses"}, take_default, {});
  return workload;
}

std::optional<Json> KueueClient::placement_for(const IskraJob& job,
                                               const JobDefaults& defaults) const {
  const Json workload = read(job);
  if (!Workload::from(workload).is_admitted) return std::nullopt;
  if (!asks_for_the_same(workload, workload_for(job, defaults))) {
    remove(job);
    return std::nullopt;
  }
  Json flavors = Json::object();
  for (const Json& assigned : field(workload, {"status", "admission", "podSetAssignments"})) {
    for (const auto& [resource, name] : texts_in(field(assigned, {"flavors"}))) {
      if (!flavors.contains(name))
        flavors[name] = field(require(kKueueApi, "resourceflavors", name), {"spec"});
    }
  }
  return placement_of(workload, flavors);
}

// The update carries the resourceVersion that was read, so it cannot undo a change of Kueue's.
void KueueClient::report(const IskraJob& job, WorkloadReport report, Time now) const {
  const Json workload = read(job);
  if (workload.is_null()) return;
  if (const Json changed = with_report(workload, report, now); !changed.is_null())
    api_.replace(path_of(job) + "/status", changed);
}

void KueueClient::remove(const IskraJob& job) const { api_.remove(path_of(job)); }

}  // namespace iskra::detail::kube

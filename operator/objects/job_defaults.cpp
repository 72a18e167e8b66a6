// Merges a job with a layer of defaults, field by field.
#include "operator/objects/job_defaults.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include "kube/quantity.h"

namespace iskra::detail::kube {
namespace {

// The field that tells the elements of a list apart, or null if the list has no such field.
const char* key_of_list(std::string_view name) {
  if (name == "volumeMounts") return "mountPath";
  const bool is_named = name == "containers" || name == "initContainers" || name == "env" ||
                        name == "volumes" || name == "imagePullSecrets";
  return is_named ? "name" : nullptr;
}

Json merged(std::string_view name, Json lower, const Json& upper);

// Containers of the same name merge. Any other element replaces the one with its key whole, since
// a variable or a volume with two sources is invalid. It takes that one's place, because the order
// of init containers and of variables matters. Only a variable that refers to others goes last.
Json merged_lists(std::string_view name, Json lower, const Json& upper) {
  const char* const key = key_of_list(name);
  if (key == nullptr && name != "tolerations" && name != "envFrom") return upper;
  for (const Json& each : upper) {
    const auto same = std::ranges::find_if(lower, [&](const Json& other) {
      return key == nullptr ? other == each : field(other, {key}) == field(each, {key});
    });
    const bool refers = name == "env" && text_at(each, {"value"}).find("$(") != std::string::npos;
    if (same != lower.end() && !refers) {
      *same = name.ends_with("ontainers") ? merged("", *same, each) : each;
      continue;
    }
    if (same != lower.end()) lower.erase(same);
    lower.push_back(each);
  }
  return lower;
}

// A request cannot be above its limit, so a default gives way to what the upper layer asks for.
void keep_requests_within_limits(Json& resources, const Json& upper) {
  const Json requests = field(resources, {"requests"});
  for (const auto& request : requests.items()) {
    const char* const name = request.key().c_str();
    const Json limit = field(resources, {"limits", name});
    if (limit.is_null() || amount_of(request.value()) <= amount_of(limit)) continue;
    if (field(upper, {"limits", name}).is_null()) {
      resources["limits"][name] = request.value();
    } else if (field(upper, {"requests", name}).is_null()) {
      resources["requests"][name] = limit;
    }
  }
}

// Lays `upper` over `lower`, which are both the values of a field called `name`.
Json merged(std::string_view name, Json lower, const Json& upper) {
  if (upper.is_null()) return lower;
  if (lower.is_array() && upper.is_array()) return merged_lists(name, std::move(lower), upper);
  if (!lower.is_object() || !upper.is_object()) return upper;
  for (const auto& entry : upper.items()) {
    lower[entry.key()] = merged(entry.key(), std::move(lower[entry.key()]), entry.value());
  }
  if (name == "resources") keep_requests_within_limits(lower, upper);
  return lower;
}

const Json& main_of(const Json& pod_template, const char* role) {
  return element(field(pod_template, {"spec", "containers"}), "name", role);
}

// A role's resources can stand in its template too. What a job says there beats any default.
Json own_resources(const Json& pod_template, const char* role, const Json& resources) {
  return merged("", field(main_of(pod_template, role), {"resources"}), resources);
}

void gather_resources(JobSpec& spec) {
  spec.driver_resources = own_resources(spec.driver_template, kDriverRole, spec.driver_resources);
  Json& executors = spec.executor_resources =
      own_resources(spec.executor_template, kExecutorRole, spec.executor_resources);
  if (!field(executors, {"limits", "memory"}).is_null() ||
      !field(executors, {"requests", "memory"}).is_null()) {
    return;
  }
  if (const auto size = quantity_of_size(spec.setting("iskra.executor.memory").value_or(""))) {
    const Json memory = {{"limits", {{"memory", *size}}}};
    executors = merged("", memory, executors);
  }
}

// A client's driver runs on the user's machine, where the installation's folders and credentials
// are missing, so it gets no settings.
void lay_settings_under(JobSpec& spec, const JobSpec& lower) {
  if (spec.client_mode) return;
  for (const auto& [name, value] : lower.conf) {
    const std::string in_spark = "spark" + name.substr(std::min(name.find('.'), name.size()));
    const bool is_given =
        spec.conf.contains(name) || (name.starts_with("iskra.") && spec.conf.contains(in_spark));
    if (!is_given) spec.default_conf.emplace(name, value);
  }
}

bool has(const Json& list, const char* key, const Json& object) {
  return !element(list, key, text_at(object, {key})).is_null();
}

void erase_where(Json& list, const std::function<bool(const Json&)>& is_unwanted) {
  if (list.is_array()) std::erase_if(list.get_ref<Json::array_t&>(), is_unwanted);
}

// Much can be said in two places: in a field for both roles, and in one role's template. Returns
// the default template without what the job says in its fields.
Json template_under(const IskraJob& job, Json lower, const char* role) {
  if (lower.is_null()) return lower;
  const Json& volumes = job.spec.volumes;
  if (field(lower, {"metadata", "labels"}).is_object()) {
    for (const auto& [name, value] : job.labels) lower["metadata"]["labels"].erase(name);
  }
  if (!field(lower, {"spec", "volumes"}).is_null())
    erase_where(lower["spec"]["volumes"], [&](const Json& v) { return has(volumes, "name", v); });
  if (main_of(lower, role).is_null()) return lower;
  for (Json& container : lower["spec"]["containers"]) {
    if (container["name"] != role) continue;
    if (!job.spec.image.empty()) container.erase("image");
    if (!container.contains("volumeMounts")) continue;
    erase_where(container["volumeMounts"],
                [&](const Json& mount) { return has(volumes, "mountPath", mount); });
  }
  return lower;
}

// The other way round: returns the default fields without what the job says in its templates. A
// default account or variable then moves into the templates, where only the other role keeps it.
JobSpec fields_under(const IskraJob& job, JobSpec lower) {
  const JobSpec& own = job.spec;
  const auto in_a_template = [&](const char* list, const char* key, const Json& each) {
    return has(field(main_of(own.driver_template, kDriverRole), {list}), key, each) ||
           has(field(main_of(own.executor_template, kExecutorRole), {list}), key, each);
  };
  erase_where(lower.volumes, [&](const Json& volume) {
    return has(own.volumes, "mountPath", volume) ||
           in_a_template("volumeMounts", "mountPath", volume) ||
           has(field(own.driver_template, {"spec", "volumes"}), "name", volume) ||
           has(field(own.executor_template, {"spec", "volumes"}), "name", volume);
  });
  Json moved;
  erase_where(lower.env, [&](const Json& variable) {
    if (!in_a_template("env", "name", variable)) return false;
    moved.push_back(variable);
    return true;
  });
  const auto move_into = [&](Json& pod_template, const char* role) {
    Json more;
    if (!moved.is_null()) more["spec"]["containers"].push_back({{"name", role}, {"env", moved}});
    if (!lower.service_account.empty()) more["spec"]["serviceAccountName"] = lower.service_account;
    pod_template = template_under(job, merged("", pod_template, more), role);
  };
  move_into(lower.driver_template, kDriverRole);
  move_into(lower.executor_template, kExecutorRole);
  return lower;
}

void lay_under(IskraJob& job, const IskraJob& layer) {
  JobSpec& spec = job.spec;
  const JobSpec lower = fields_under(job, layer.spec);
  job.labels.insert(layer.labels.begin(), layer.labels.end());
  gather_resources(spec);
  lay_settings_under(spec, lower);
  const auto merge = [&](const char* name, Json JobSpec::* member) {
    spec.*member = merged(name, lower.*member, spec.*member);
  };
  merge("resources", &JobSpec::driver_resources);
  merge("resources", &JobSpec::executor_resources);
  merge("template", &JobSpec::driver_template);
  merge("template", &JobSpec::executor_template);
  merge("env", &JobSpec::env);
  merge("envFrom", &JobSpec::env_from);
  merge("volumes", &JobSpec::volumes);
  if (spec.image.empty() && !spec.is_python()) spec.image = lower.image;
  if (spec.shuffle_volume.empty()) spec.shuffle_volume = lower.shuffle_volume;
  if (!spec.active_deadline) spec.active_deadline = lower.active_deadline;
  if (!spec.time_to_live) spec.time_to_live = lower.time_to_live;
}

IskraJob layer_of(const Json& given) {
  IskraJob layer =
      IskraJob::from({{"metadata", {{"labels", field(given, {"labels"})}}}, {"spec", given}});
  gather_resources(layer.spec);
  return layer;
}

}  // namespace

DefaultLayers::DefaultLayers(const Json& given) {
  if (given.empty()) return;
  layers_[""] = layer_of(given);
  for (const auto& entry : field(given, {"namespaces"}).items()) {
    layers_[entry.key()] = layer_of(entry.value());
  }
}

IskraJob DefaultLayers::under(IskraJob job) const {
  for (const std::string& name : {job.name_space, std::string()}) {
    if (const auto layer = layers_.find(name); layer != layers_.end())
      lay_under(job, layer->second);
  }
  return job;
}

}  // namespace iskra::detail::kube

// Flattens the parts of a pod that the admission policy checks.
#include "operator/objects/executor_grants.h"

#include <fmt/format.h>

#include <set>

namespace iskra::detail::kube {
namespace {

using Lines = std::set<std::string>;

// Kubernetes drops an empty string, so that is no grant, except as a label's value.
void add(Lines& lines, const std::string& path, const Json& value) {
  if (value.is_object()) {
    for (const auto& entry : value.items()) add(lines, path + "." + entry.key(), entry.value());
  } else if (value.is_array()) {
    for (const Json& each : value) add(lines, path, each);
  } else if (!value.is_null() && value != "") {
    lines.insert(path + "=" + (value.is_string() ? value.get<std::string>() : to_text(value)));
  }
}

void add_container(Lines& lines, const Json& container) {
  const std::string path = "containers." + text_at(container, {"name"}) + ".";
  for (const char* key : {"name", "resources", "securityContext", "ports"}) {
    add(lines, path + key, field(container, {key}));
  }
  add(lines, "envFrom", field(container, {"envFrom"}));
  for (const Json& variable : field(container, {"env"})) {
    for (const char* source : {"secretKeyRef", "configMapKeyRef"}) {
      const Json& reference = field(variable, {"valueFrom", source});
      if (reference.is_null()) continue;
      add(lines, fmt::format("env.{}.{}", source, text_at(reference, {"name"})),
          field(reference, {"key"}));
    }
  }
  for (const Json& mount : field(container, {"volumeMounts"})) {
    add(lines, "mounts." + text_at(mount, {"name"}),
        fmt::format("{}:{}{}", field(mount, {"readOnly"}) == true ? "ro" : "rw",
                    text_at(mount, {"subPath"}), text_at(mount, {"subPathExpr"})));
  }
}

}  // namespace

std::string grants_for(const Json& executor_pod) {
  Lines lines;
  const Json& spec = field(executor_pod, {"spec"});
  const auto add_labels = [&](const char* path, const Json& labels) {
    for (const auto& [name, value] : texts_in(labels))
      lines.insert(fmt::format("{}.{}={}", path, name, value));
  };
  add_labels("labels", field(executor_pod, {"metadata", "labels"}));
  add_labels("nodeSelector", field(spec, {"nodeSelector"}));
  std::string account = text_at(spec, {"serviceAccountName"});
  if (account.empty()) account = text_at(spec, {"serviceAccount"});
  add(lines, "serviceAccountName", account.empty() ? "default" : account);
  for (const char* key : {"automountServiceAccountToken", "hostIPC", "hostNetwork", "hostPID",
                          "nodeName", "priorityClassName", "resourceClaims", "resources",
                          "runtimeClassName", "securityContext", "terminationGracePeriodSeconds"}) {
    add(lines, key, field(spec, {key}));
  }
  for (const Json& toleration : field(spec, {"tolerations"})) {
    lines.insert(fmt::format("tolerations={}:{}:{}{}", text_at(toleration, {"key"}),
                             text_at(toleration, {"value"}), text_at(toleration, {"effect"}),
                             text_at(toleration, {"operator"}) == "Exists" ? ":any" : ""));
  }
  add(lines, "affinity.nodeAffinity", field(spec, {"affinity", "nodeAffinity"}));
  // The API server copies such an annotation into a securityContext.
  for (const auto& entry : field(executor_pod, {"metadata", "annotations"}).items()) {
    if (entry.key().starts_with("container.apparmor.")) lines.insert("appArmorAnnotation=true");
  }
  for (const Json& volume : field(spec, {"volumes"})) {
    add(lines, "volumes." + text_at(volume, {"name"}), volume);
  }
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : field(spec, {list})) add_container(lines, container);
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace iskra::detail::kube

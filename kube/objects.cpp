// Interprets the status of a pod: whether it runs, what holds it up, and why it has ended.
#include "kube/objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <csignal>

#include "core/os/signals.h"
#include "kube/programs.h"
#include "kube/quantity.h"

namespace iskra::detail::kube {
namespace {

Cause cause_in(const Json& object) {
  std::string message = bounded_message(text_at(object, {"message"}));
  message.erase(message.find_last_not_of(" \r\n") + 1);
  return {text_at(object, {"reason"}), message};
}

std::string with_details(const std::string& text, const std::string& details) {
  return details.empty() ? text : text + ": " + details;
}

Json annotation(const Json& metadata, const char* name) {
  return parse_or_discard(text_at(metadata, {"annotations", name}));
}

// Finds what keeps a pod from starting: it cannot be scheduled, or a container waits for a reason
// that is not part of a normal start.
std::optional<Cause> find_obstacle(const Json& status) {
  const Json& scheduled = element(field(status, {"conditions"}), "type", "PodScheduled");
  if (text_at(scheduled, {"status"}) == "False") return cause_in(scheduled);
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& container : field(status, {list})) {
      Cause waiting = cause_in(field(container, {"state", "waiting"}));
      const bool normal = waiting.reason.empty() || waiting.reason == "ContainerCreating" ||
                          waiting.reason == "PodInitializing";
      if (!normal) return waiting;
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_failed_init(const Json& status) {
  for (const Json& container : field(status, {"initContainerStatuses"})) {
    const Json& terminated = field(container, {"state", "terminated"});
    const int code = integer_at(terminated, {"exitCode"});
    if (code == 0) continue;
    return with_details(fmt::format("its init container {} exited with code {}",
                                    text_at(container, {"name"}), code),
                        cause_in(terminated).message);
  }
  return std::nullopt;
}

std::optional<Cause> find_disruption(const Json& status, bool deleting) {
  const bool failed = text_at(status, {"phase"}) == "Failed";
  const Json& target = element(field(status, {"conditions"}), "type", "DisruptionTarget");
  // DisruptionTarget alone only announces a disruption, which Kubernetes may still abandon. It
  // counts once the pod has failed or is being deleted.
  if (text_at(target, {"status"}) == "True" && (failed || deleting)) return cause_in(target);
  if (failed && !text_at(status, {"reason"}).empty()) return cause_in(status);
  return std::nullopt;
}

Cause describe_exit(int code, const Cause& exit, const std::string& memory_limit) {
  if (exit.reason == "OOMKilled" && code != 0) {
    return {exit.reason,
            fmt::format("passed its memory limit{} and was killed (OOMKilled){}",
                        memory_limit.empty() ? "" : " of " + memory_limit,
                        exit.message.empty() ? "" : "\nIts log ends with:\n" + exit.message)};
  }
  if (exit.reason == "StartError" || exit.reason == "ContainerCannotRun") {
    return {"StartError", with_details("could not start", exit.message)};
  }
  return {code == 0 ? "Completed" : "Error",
          with_details(fmt::format("exited with code {}", code), exit.message)};
}

void read_metadata(const Json& metadata, Pod& pod) {
  pod.name = text_at(metadata, {"name"});
  pod.name_space = text_at(metadata, {"namespace"});
  pod.uid = text_at(metadata, {"uid"});
  pod.job = text_at(metadata, {"labels", kJobUidLabel});
  pod.role = text_at(metadata, {"labels", kRoleLabel});
  const std::string attempt = text_at(metadata, {"labels", kAttemptLabel});
  std::from_chars(attempt.data(), attempt.data() + attempt.size(), pod.attempt);
  pod.created = parse_time(text_at(metadata, {"creationTimestamp"}));
  const std::string deletion = text_at(metadata, {"deletionTimestamp"});
  pod.deleting = !deletion.empty();
  if (integer_at(metadata, {"deletionGracePeriodSeconds"}) > 0)
    pod.grace_ends = parse_time(deletion);
  pod.has_finalizer = std::ranges::any_of(
      field(metadata, {"finalizers"}), [](const Json& name) { return name == kOutcomeFinalizer; });
  pod.progress = JobProgress::from(annotation(metadata, kProgressAnnotation));
  pod.is_restartable = text_at(metadata, {"annotations", kRestartableAnnotation}) == "true";
  pod.has_side_effects = text_at(metadata, {"annotations", kSideEffectsAnnotation}) == "true";
}

std::map<std::string, double> quota_use_of(const Json& spec) {
  std::map<std::string, double> use;
  for (const Json& container : field(spec, {"containers"})) {
    for (const char* kind : {"requests", "limits"}) {
      for (const auto& entry : field(container, {"resources", kind}).items())
        use[fmt::format("{}.{}", kind, entry.key())] += amount_of(entry.value());
    }
  }
  return use;
}

void read_status(const Json& status, Pod& pod) {
  const Json& containers = field(status, {"containerStatuses"});
  const Json& state = field(element(containers, "name", pod.role), {"state"});
  pod.running = field(state, {"running"}).is_object();
  if (const Json& terminated = field(state, {"terminated"}); terminated.is_object()) {
    pod.exit_code = integer_at(terminated, {"exitCode"});
    pod.exit = cause_in(terminated);
  }
  const std::string phase = text_at(status, {"phase"});
  pod.terminal = phase == "Succeeded" || phase == "Failed";
  pod.has_live_containers =
      !pod.terminal && std::ranges::any_of(containers, [&](const Json& container) {
        return field(container, {"state", "running"}).is_object() ||
               (pod.exit_code && field(container, {"state", "waiting"}).is_object());
      });
  pod.disruption = find_disruption(status, pod.deleting);
  if (phase == "Failed" && !pod.exit_code) {
    pod.exit = {"StartError", find_failed_init(status).value_or("its pod failed (PodFailed)")};
  }
  if (pod.running || pod.exit_code || pod.terminal) return;
  pod.obstacle = find_obstacle(status);
  const Json& scheduled = element(field(status, {"conditions"}), "type", "PodScheduled");
  if (!pod.obstacle && text_at(scheduled, {"status"}) == "True") {
    pod.preparing_since = parse_time(text_at(scheduled, {"lastTransitionTime"}));
  }
}

}  // namespace

std::string controller_of(const Json& object) {
  for (const Json& owner : field(object, {"metadata", "ownerReferences"})) {
    if (field(owner, {"controller"}) == true) return text_at(owner, {"uid"});
  }
  return "";
}

Pod Pod::from(const Json& object) {
  Pod pod{.owner = controller_of(object)};
  read_metadata(field(object, {"metadata"}), pod);
  read_status(field(object, {"status"}), pod);
  pod.stopping = integer_at(object, {"spec", "activeDeadlineSeconds"}) == 1;
  pod.priority = integer_at(object, {"spec", "priority"});
  if (pod.role == kDriverRole && !pod.terminal)
    pod.quota_use = quota_use_of(field(object, {"spec"}));
  const Json& main = element(field(object, {"spec", "containers"}), "name", pod.role);
  pod.memory_limit = text_at(main, {"resources", "limits", "memory"});
  return pod;
}

std::optional<Cause> Pod::ending() const {
  // A disruption or a deletion is the cause only if it may be what stopped the program: there is no
  // exit code yet, or it is that of SIGTERM or SIGKILL. A program that ended by itself, or ran out
  // of memory, keeps that outcome whatever became of its pod later.
  const bool stopped = !exit_code || was_signalled();
  if (stopped && disruption) {
    return Cause{"Disrupted", with_details("was ended by Kubernetes (" + disruption->reason + ")",
                                           disruption->message)};
  }
  if (stopped && deleting) return Cause{"Deleted", "was deleted"};
  if (exit_code || !exit.reason.empty()) {
    return describe_exit(exit_code.value_or(1), exit, memory_limit);
  }
  return std::nullopt;
}

// Such a pod has the reason "Evicted". An eviction that the cluster causes sets the condition
// DisruptionTarget, and `disruption` then has that condition's reason instead. The exception is a
// node under pressure that refuses to start a pod, which is recognised by its message.
bool Pod::has_passed_storage_limit() const {
  return disruption && disruption->reason == "Evicted" &&
         disruption->message.find("The node ") == std::string::npos;
}

bool Pod::was_signalled() const {
  return (exit_code == exit_code_for_signal(SIGTERM) ||
          exit_code == exit_code_for_signal(SIGKILL)) &&
         exit.reason != "OOMKilled";
}

ClientLease ClientLease::from(const Json& object) {
  const Json& metadata = field(object, {"metadata"});
  return {.name = text_at(metadata, {"name"}),
          .name_space = text_at(metadata, {"namespace"}),
          .job = text_at(metadata, {"labels", kJobUidLabel}),
          .owner = controller_of(object),
          .renewal = text_at(object, {"spec", "renewTime"}),
          .progress = JobProgress::from(annotation(metadata, kProgressAnnotation)),
          .outcome = JobOutcome::from(annotation(metadata, kOutcomeAnnotation))};
}

}  // namespace iskra::detail::kube

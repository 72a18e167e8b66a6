// The polling loops behind `iskra-operator prepare-uninstall` and `iskra-operator await-job`.
#include "operator/chart_hooks.h"

#include <fmt/core.h>

#include <functional>
#include <ranges>
#include <thread>

#include "core/base/log.h"
#include "kube/http_status.h"
#include "kube/objects.h"
#include "operator/controller.h"

namespace iskra::detail::kube {
namespace {

constexpr int kCleanPasses = 3;

// Calls `remaining` until it returns an empty string. Any other string describes what has yet to
// happen; it is logged when it changes, and ends up in the timeout's error.
void poll(std::chrono::seconds timeout, const std::function<std::string()>& remaining) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (std::string last;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
    std::string state;
    try {
      state = remaining();
    } catch (const IoError& error) {
      state = error.what();
    }
    if (state.empty()) return;
    if (state != last) log(LogLevel::kInfo, "{}", last = state);
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(fmt::format("gave up after {} s: {}", timeout.count(), state));
    }
  }
}

// Returns what `T::from` reads of each object. A list that ends in 404 or 403 counts as empty,
// because the namespace, its role or the CustomResourceDefinition may be gone already.
template <class T>
std::vector<T> all_in(const ApiClient& api, const Collection& collection) {
  std::vector<T> found;
  try {
    (void)api.list(collection, [&](const Json& object) { found.push_back(T::from(object)); }, {});
  } catch (const ApiError& error) {
    if (error.status() != kNotFound && error.status() != kForbidden) throw;
    if (error.status() == kForbidden)
      log(LogLevel::kWarn, "skipping {}: {}", collection.path, error.what());
  }
  return found;
}

// A suspended job has no pods, and goes on under the next operator.
std::vector<IskraJob> running_jobs(const ApiClient& api,
                                   const std::vector<std::string>& namespaces) {
  std::vector<IskraJob> running;
  for (const std::string& name_space : namespaces) {
    for (IskraJob& job : all_in<IskraJob>(api, jobs_in(name_space))) {
      if (!job.deleting && !job.status.finished() && job.status.phase != JobPhase::kSuspended)
        running.push_back(std::move(job));
    }
  }
  return running;
}

[[noreturn]] void refuse_uninstall(const std::vector<IskraJob>& running) {
  constexpr std::size_t kMostNamed = 10;
  std::string names;
  for (const IskraJob& job : running | std::views::take(kMostNamed))
    names += fmt::format("{}{}/{}", names.empty() ? "" : ", ", job.name_space, job.name);
  throw Error(fmt::format(
      "nothing was uninstalled, because {} jobs have not ended: {}{}. Wait for them, or suspend or "
      "delete them, and uninstall again",
      running.size(), names, running.size() > kMostNamed ? " and others" : ""));
}

// Returns how many objects there were to let go.
int let_go(const ApiClient& api, const std::string& name_space) {
  int count = 0;
  for (const Pod& pod : all_in<Pod>(api, pods_in(name_space, kJobUidLabel))) {
    if (!pod.has_finalizer) continue;
    remove_outcome_finalizer(api, pod.name_space, pod.name);
    ++count;
  }
  for (const Workload& each : all_in<Workload>(api, workloads_in(name_space, kJobUidLabel))) {
    if (each.is_finished || each.deleting) continue;
    api.remove(workloads_in(each.name_space).path_of(each.name));
    ++count;
  }
  return count;
}

}  // namespace

void prepare_uninstall(const ApiClient& api, const Uninstall& uninstall,
                       std::chrono::seconds timeout) {
  const std::string scale = uninstall.deployment + "/scale";
  const auto set_replicas = [&](int count) { api.patch(scale, {{"spec", {{"replicas", count}}}}); };
  int replicas = 0;  // How many the operator had before it was stopped.
  // An operator that has been told to stop may still finish a request, so one pass is not enough.
  int clean_passes = 0;
  poll(timeout, [&]() -> std::string {
    const std::vector<IskraJob> running = running_jobs(api, uninstall.namespaces);
    if (!running.empty() && !uninstall.deletes_running) {
      if (replicas > 0) set_replicas(replicas);
      refuse_uninstall(running);
    }
    const Json now = api.get(scale);
    if (const int wanted = integer_at(now, {"spec", "replicas"}); wanted > 0) {
      replicas = wanted;
      set_replicas(0);
    }
    if (integer_at(now, {"status", "replicas"}) > 0) return "the operator is stopping";
    for (const IskraJob& job : running) api.remove(jobs_in(job.name_space).path_of(job.name));
    std::size_t left = running.size();
    for (const std::string& name_space : uninstall.namespaces) left += let_go(api, name_space);
    clean_passes = left == 0 ? clean_passes + 1 : 0;
    return clean_passes >= kCleanPasses ? "" : fmt::format("{} objects are left", left);
  });
}

void await_job(const ApiClient& api, const std::string& name_space, const std::string& name,
               std::chrono::seconds timeout) {
  poll(timeout, [&]() -> std::string {
    const Json object = api.get(jobs_in(name_space).path_of(name));
    if (object.is_null()) return "there is no job " + name;
    const JobStatus status = IskraJob::from(object).status;
    if (status.phase == JobPhase::kFailed) throw Error("the job failed: " + status.message);
    if (status.phase == JobPhase::kNew) return "no operator has taken the job up";
    return status.phase == JobPhase::kComplete ? "" : status.reason + ": " + status.message;
  });
  log(LogLevel::kInfo, "the job {} is Complete", name);
}

}  // namespace iskra::detail::kube

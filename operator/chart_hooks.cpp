// The polling loops behind `iskra-operator delete-jobs` and `iskra-operator await-job`.
#include "operator/chart_hooks.h"

#include <fmt/core.h>

#include <functional>
#include <thread>

#include "core/base/log.h"
#include "kube/http_status.h"
#include "kube/objects.h"
#include "operator/controller.h"

namespace iskra::detail::kube {
namespace {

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

// Calls `visit` with the metadata of each object. A list that ends in 404 or 403 counts as empty,
// because the namespace, its role or the CustomResourceDefinition may be gone already.
void for_each_in(const ApiClient& api, const Collection& collection,
                 const ApiClient::Visitor& visit) {
  std::vector<Json> found;
  try {
    (void)api.list(collection,
                   [&](const Json& object) { found.push_back({{"metadata", object["metadata"]}}); },
                   {});
  } catch (const ApiError& error) {
    if (error.status() != kNotFound && error.status() != kForbidden) throw;
    log(LogLevel::kWarn, "skipping {}: {}", collection.path, error.what());
  }
  for (const Json& object : found) visit(object);
}

// Makes one pass over a namespace, and returns how many jobs and pods must still be waited for.
//
// The garbage collector cannot follow an ownerReference whose kind no longer exists, so it must
// delete a job's pods before Helm deletes the CustomResourceDefinition. Hence the foreground
// deletion, which keeps the job until the collector has dealt with its dependents.
int delete_some(const ApiClient& api, const std::string& name_space) {
  int left = 0;
  for_each_in(api, jobs_in(name_space), [&](const Json& object) {
    const IskraJob job = IskraJob::from(object);
    ++left;
    if (job.deleting) return;
    api.remove(jobs_in(job.name_space).path_of(job.name), {{"propagationPolicy", "Foreground"}});
  });
  for_each_in(api, pods_in(name_space, kJobUidLabel), [&](const Json& object) {
    const Pod pod = Pod::from(object);
    if (pod.has_finalizer) remove_outcome_finalizer(api, pod.name_space, pod.name);
    if (pod.has_finalizer || (!pod.deleting && !pod.owner.empty())) ++left;
  });
  return left;
}

}  // namespace

void delete_all_jobs(const ApiClient& api, const std::vector<std::string>& namespaces,
                     std::chrono::seconds timeout) {
  poll(timeout, [&] {
    int left = 0;
    for (const std::string& name_space : namespaces) left += delete_some(api, name_space);
    return left == 0 ? "" : fmt::format("{} jobs and pods are left", left);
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

// A job that the tests of the pure reconciler take through its life, by a clock that they set.
#pragma once

#include <gmock/gmock.h>

#include "operator/objects/job_objects.h"
#include "operator/reconcile/reconciler.h"
#include "operator/reconcile/status.h"
#include "tests/kube/support.h"

namespace iskra::detail::kube {

using namespace std::chrono_literals;
using Operation = ChangePod::Operation;

inline constexpr const char* kDriver = "wordcount-3f2a9c1e-driver";
inline constexpr Time kStart{1'800'000'000s};

inline Action change(Operation operation, const std::string& pod) {
  return ChangePod{operation, pod, ""};
}

struct ReconcilerTest : testing::Test {
  Pod& add_driver(int attempt = 1) {
    return seen.pods.emplace_back(Pod{.name = driver_pod_name(job, attempt),
                                      .role = kDriverRole,
                                      .has_finalizer = true,
                                      .owner = kSampleUid,
                                      .attempt = attempt,
                                      .created = seen.now});
  }

  Pod& add_running_driver() {
    Pod& driver = add_driver();
    driver.running = driver.has_live_containers = true;
    return driver;
  }

  Pod& add_executor(const std::string& name) {
    return seen.pods.emplace_back(Pod{.name = name, .role = kExecutorRole});
  }

  static void finish(Pod& pod, int code) {
    pod.exit_code = code;
    pod.running = pod.has_live_containers = false;
    pod.terminal = true;
  }

  // Adds the driver of the next attempt, which says that it is safe to retry.
  Pod& add_restartable_driver() {
    seen.pods.clear();
    Pod& driver = add_driver(current_attempt(job));
    driver.running = driver.is_restartable = true;
    return driver;
  }

  static void evict(Pod& pod) {
    pod.deleting = true;
    pod.disruption = Cause{"EvictionByEvictionAPI", "drained"};
  }

  // The status that the end of this driver leads to in a new job, whose spec is as it stands.
  JobStatus after(const std::function<void(Pod&)>& end) {
    job.status = {};
    end(add_restartable_driver());
    return written();
  }

  // One action must be a status, which the job then has.
  JobStatus written() {
    for (const Action& action : reconcile(seen)) {
      if (const auto* write = std::get_if<WriteStatus>(&action)) return job.status = write->status;
    }
    throw Error("no status was written");
  }

  // The same, for a verdict that a cache is not proof enough of.
  JobStatus written_once_confirmed() {
    EXPECT_EQ(reconcile(seen), Actions{Confirm{}});
    seen.confirmed = true;
    written();
    seen.confirmed = false;
    return job.status;
  }

  Observed seen{.job = IskraJob{.name = "wordcount", .uid = kSampleUid, .generation = 1},
                .now = kStart};
  IskraJob& job = *seen.job;
};

}  // namespace iskra::detail::kube

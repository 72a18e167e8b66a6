// A small controller for the executors' pods: it creates and deletes them to match what the driver
// wants, reports those that end, and publishes the job's progress.
#include "driver/cluster/pod_backend.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "core/base/log.h"
#include "driver/cluster/pod_setup.h"
#include "driver/cluster/program_start.h"
#include "kube/http_status.h"
#include "kube/objects.h"
#include "kube/watch_cache.h"
#include "launcher/source.h"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using kube::Json;

// A pod can be created and deleted while the watch is broken, and then no event ever mentions it.
// So a pod that is missing from the cache for this long is fetched by name.
constexpr auto kCacheMissTimeout = 5s;

// A pod that still counts as running this long after its grace period is taken to be on a lost
// node.
constexpr auto kLostNodeTimeout = 30s;

// The kubelet says that it has evicted a pod only after the pod's containers have ended. The pod of
// an executor that got SIGTERM is kept for at most this long, so that the driver can read that.
constexpr auto kEvictionStatusTimeout = 30s;

// Whether retrying a refused pod cannot help. A quota may have room later, but an invalid pod, an
// admission policy or a missing permission would be refused again.
bool is_final(const kube::ApiError& error) {
  return error.invalid() ||
         (error.status() == kube::kForbidden && !kube::blames_quota(error.what()));
}

// Whether an executor whose pod is ending may still be handing its map output to its peers, so that
// it must not be reported as lost yet. A pod in its grace period counts even if it is not shown as
// running, because an executor can have output before its kubelet has reported its start.
bool is_handing_off(const kube::Pod& pod) {
  const bool overdue =
      pod.grace_ends && std::chrono::system_clock::now() > *pod.grace_ends + kLostNodeTimeout;
  return (pod.running || (pod.grace_ends && !pod.exit_code)) && !pod.terminal && !overdue;
}

// A pod that was deleted or disrupted is not the application's fault, unless it ran out of memory.
ExitCause exit_cause_of(const kube::Pod& pod, const kube::Cause& ending) {
  const bool taken_away = pod.deleting || pod.disruption;
  return taken_away && ending.reason != "OOMKilled" ? ExitCause::kCluster : ExitCause::kApplication;
}

PodSetup with_arguments_port(PodSetup setup, const Server* arguments_server) {
  if (arguments_server != nullptr) setup.arguments_port = arguments_server->port();
  return setup;
}

// The driver calls this backend under its own lock, so those calls only record the desired state.
// The backend's thread reconciles that state with the pods in a watch cache. Only that thread
// changes pods and calls the observer.
class PodBackend final : public ExecutorBackend {
 public:
  PodBackend(BackendObserver& observer, PodSetup setup)
      : observer_(observer),
        arguments_server_(serve_program_arguments(setup.host, setup.secret)),
        setup_(with_arguments_port(std::move(setup), arguments_server_.get())),
        pods_(kube::pods_in(setup_.job.name_space, setup_.job.executor_selector)),
        bundle_server_(setup_.bundle ? serve_bundle(setup_.bundle, setup_.host, setup_.secret)
                                     : nullptr),
        cache_(setup_.api, pods_, [this](const std::string& /*job*/) { update_and_wake([] {}); }),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}
  PodBackend(const PodBackend&) = delete;
  PodBackend& operator=(const PodBackend&) = delete;
  ~PodBackend() override { stop(); }

  [[nodiscard]] ClusterShape shape() const override {
    return {.executors = setup_.job.min_executors,
            .slots = setup_.job.slots,
            .host = setup_.host,
            .secret = setup_.secret,
            .most_executors = setup_.job.max_executors};
  }

  void launch(ExecutorId id, std::uint16_t driver_port) override {
    update_and_wake([&] { desired_.executors[id] = driver_port; });
  }

  void remove(ExecutorId id) override {
    update_and_wake([&] { desired_.executors.erase(id); });
  }

  void release(ExecutorId id) override {
    update_and_wake([&] {
      if (desired_.executors.erase(id) != 0)
        desired_.released[id] = Clock::now() + kEvictionStatusTimeout;
    });
  }

  void report(const Progress& now) override {
    update_and_wake([&] {
      kube::JobProgress& progress = desired_.progress;
      progress.stages_done = now.stages_done;
      progress.stages = now.stages;
      progress.tasks_done = now.tasks_done;
      progress.tasks = now.tasks;
      progress.executors = now.executors;
      progress.resumed = now.resumed;
      progress.event_log = now.event_log;
    });
  }

  void report_loss(ExecutorId id, const std::string& reason) override {
    update_and_wake([&] { desired_.progress.add_loss(raw(id), reason); });
  }

  void announce_side_effects() override {
    const std::lock_guard lock(announcing_);
    if (has_announced_) return;
    setup_.announce_side_effects();
    has_announced_ = true;
  }

  void stop() override {
    std::call_once(stopped_, [this] {
      thread_.request_stop();
      thread_.join();
    });
  }

 private:
  // What the driver has asked for. `mutex_` guards it.
  struct DesiredState {
    // The executors that should run, each with the driver's port that it is to connect to.
    std::map<ExecutorId, std::uint16_t> executors;
    // The executors that are ending after a SIGTERM, each with the time at which its pod is deleted
    // even if the kubelet has not said why.
    std::map<ExecutorId, Clock::time_point> released;
    kube::JobProgress progress;
  };

  // An executor for whose pod a create request has been sent, so that the pod may exist.
  struct Launched {
    bool created = false;        // The pod is known to have been created.
    Clock::time_point fetch_at;  // When to ask for the pod by name, if the watch does not show it.
    std::optional<kube::Cause> obstacle;
  };

  // The backoff of an operation that keeps failing.
  struct Backoff {
    int failures = 0;
    Clock::time_point at;

    void fail(const std::exception& error) {
      at = Clock::now() + kube::retry_delay(++failures, error);
    }
  };

  // Runs `change` under the lock, and wakes the backend's thread.
  template <class Change>
  void update_and_wake(const Change& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_ = true;
    wake_.notify_one();
  }

  DesiredState desired() {
    const std::lock_guard lock(mutex_);
    changed_ = false;
    return desired_;
  }

  void run(const std::stop_token& stop) {
    for (Backoff retry; !stop.stop_requested(); kube::pause_until(retry.at, stop)) {
      try {
        reconcile(desired(), stop);
        retry = {};
      } catch (const std::exception& error) {
        log(LogLevel::kWarn, "will ask Kubernetes again: {}", error.what());
        retry.fail(error);
        continue;
      }
      const auto later = Clock::now() + kCacheMissTimeout;
      std::unique_lock lock(mutex_);
      wake_.wait_until(lock, stop, refusal_.empty() ? later : std::min(later, creation_.at),
                       [&] { return changed_; });
    }
    finish();
  }

  // Makes one pass: checks the pods of the executors that are wanted, deletes those of the others,
  // creates the missing ones, and publishes the progress.
  void reconcile(DesiredState desired, const std::stop_token& stop) {
    std::map<std::string, kube::Pod> pods;
    for (kube::Pod& pod : cache_.of_job(setup_.job.job_uid)) pods[pod.name] = std::move(pod);
    for (auto at = launched_.begin(); at != launched_.end() && !stop.stop_requested();) {
      const auto& [id, launched] = *at;
      const auto found = pods.find(setup_.pod_name(id));
      const kube::Pod* const pod = found == pods.end() ? nullptr : &found->second;
      if (pod != nullptr) fail_if_over_storage_limit(*pod);
      if (desired.executors.contains(id)) {
        if (launched.created) inspect(id, pod);
        ++at;
      } else if (awaits_eviction_status(desired, id, pod)) {
        ++at;
      } else {
        setup_.api.remove(path_of(id));
        forget_release(id);
        at = launched_.erase(at);
      }
    }
    create_missing(desired.executors, stop);
    desired.progress.waiting = waiting_for();
    publish(desired.progress);
  }

  // Fails the backend at the first such eviction. A replacement would get the same limit and the
  // same files, and would be evicted too.
  void fail_if_over_storage_limit(const kube::Pod& pod) {
    if (!pod.has_passed_storage_limit() || std::exchange(has_reported_limit_, true)) return;
    observer_.backend_failed(fmt::format(
        "Kubernetes evicted the executor's pod {} for passing a limit on its storage: {} Raise "
        "that limit (the sizeLimit of executors.shuffleVolume.emptyDir, or ephemeral-storage in "
        "executors.resources), or spread the shuffle over more executors",
        pod.name, pod.disruption->message));
  }

  static bool awaits_eviction_status(const DesiredState& desired, ExecutorId id,
                                     const kube::Pod* pod) {
    const auto released = desired.released.find(id);
    return released != desired.released.end() && Clock::now() < released->second &&
           pod != nullptr && !pod->terminal && !pod->deleting;
  }

  void forget_release(ExecutorId id) {
    const std::lock_guard lock(mutex_);
    desired_.released.erase(id);
  }

  // Creates the pods that are wanted and do not exist yet. Creation has a backoff of its own, so
  // that a full quota does not delay deletions or the detection of lost executors.
  void create_missing(const std::map<ExecutorId, std::uint16_t>& executors,
                      const std::stop_token& stop) {
    try {
      for (const auto& [id, driver_port] : executors) {
        if (launched_.contains(id) && launched_[id].created) continue;
        if (stop.stop_requested() || Clock::now() < creation_.at) return;
        create(id, driver_port);
        creation_ = {};
      }
      refusal_.clear();
    } catch (const Error& error) {
      if (creation_.failures == 0) {
        log(LogLevel::kWarn, "will ask for an executor's pod again: {}", error.what());
      }
      creation_.fail(error);
      refusal_ = error.what();
    }
  }

  void create(ExecutorId id, std::uint16_t driver_port) {
    const Json pod = setup_.pod(id, driver_port, bundle_server_ ? bundle_server_->port() : 0);
    // If an earlier request may have succeeded, look for the pod first. It may have filled a quota
    // itself, and a second create would then be refused for the quota.
    const bool asked_before = !launched_.try_emplace(id).second;
    Json found = asked_before ? setup_.api.get(path_of(id)) : Json();
    try {
      if (found.is_null())
        found = setup_.api.create(pods_, pod) ? pod : setup_.api.get(path_of(id));
    } catch (const kube::ApiError& error) {
      if (!is_final(error)) throw;
      give_up(id);
      return observer_.backend_failed(
          fmt::format("Kubernetes refused an executor's pod: {}", error.what()));
    }
    if (is_same_executor(found, pod)) {
      launched_[id] = {.created = true, .fetch_at = Clock::now() + kCacheMissTimeout};
    } else {
      give_up(id);
      report_exit(id, "could not start, because another pod has its name", ExitCause::kCluster);
    }
  }

  // Forgets an executor whose pod was never created. Nothing is deleted, because a pod with its
  // name would belong to someone else.
  void give_up(ExecutorId id) {
    launched_.erase(id);
    remove(id);
  }

  // Checks on a wanted executor whose pod has been created. `pod` is null if the cache lacks it.
  void inspect(ExecutorId id, const kube::Pod* pod) {
    Launched& launched = launched_.at(id);
    if (pod == nullptr) {
      if (Clock::now() < launched.fetch_at) return;
      if (setup_.api.get(path_of(id)).is_null())
        report_exit(id, "was deleted", ExitCause::kCluster);
      launched.fetch_at = Clock::now() + kCacheMissTimeout;
      return;
    }
    launched.fetch_at = {};
    if (const auto ending = pod->ending(); ending && !is_handing_off(*pod)) {
      return report_exit(id, ending->message, exit_cause_of(*pod, *ending));
    }
    const auto before = std::exchange(launched.obstacle, pod->obstacle);
    if (pod->obstacle && (!before || before->reason != pod->obstacle->reason)) {
      log(LogLevel::kWarn, "executor {} is waiting ({}): {}", raw(id), pod->obstacle->reason,
          pod->obstacle->message);
    }
  }

  void report_exit(ExecutorId id, const std::string& reason, ExitCause cause) {
    remove(id);
    observer_.executor_exited(id, fmt::format("(pod {}) {}", setup_.pod_name(id), reason), cause);
  }

  // Why executors cannot start, for the job's status. It is empty if nothing holds them up.
  [[nodiscard]] std::string waiting_for() const {
    if (!refusal_.empty()) return kube::bounded_message(refusal_);
    for (const auto& [id, launched] : launched_) {
      if (launched.obstacle) return launched.obstacle->reason + ": " + launched.obstacle->message;
    }
    return "";
  }

  // Writes the progress into an annotation of the driver's pod, or of the Lease in client mode, and
  // with it that the driver can be started again. A failure here must not hold up executors, so it
  // is ignored, and the next pass tries again.
  void publish(const kube::JobProgress& progress) {
    if (progress == published_ && !must_report_restartable_) return;
    const kube::JobFile& job = setup_.job;
    Json changes;
    changes["metadata"]["annotations"][kube::kProgressAnnotation] =
        kube::to_text(progress.to_json());
    if (must_report_restartable_)
      changes["metadata"]["annotations"][kube::kRestartableAnnotation] = "true";
    try {
      setup_.api.patch(job.lease.empty() ? pods_.path_of(job.driver_pod)
                                         : kube::leases_in(job.name_space).path_of(job.lease),
                       changes);
      published_ = progress;
      must_report_restartable_ = false;
    } catch (const Error& error) {
      log(LogLevel::kDebug, "cannot publish the progress: {}", error.what());
    }
  }

  void finish() {
    publish(desired().progress);
    try {
      setup_.api.remove_all(pods_);
    } catch (const Error& error) {
      log(LogLevel::kWarn, "leaving the executors' pods to the operator: {}", error.what());
    }
  }

  [[nodiscard]] std::string path_of(ExecutorId id) const {
    return pods_.path_of(setup_.pod_name(id));
  }

  BackendObserver& observer_;
  const std::unique_ptr<Server> arguments_server_;
  const PodSetup setup_;
  const kube::Collection pods_;
  const std::unique_ptr<Server> bundle_server_;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  DesiredState desired_;
  bool changed_ = false;

  std::mutex announcing_;
  bool has_announced_ = false;

  // Only the backend's thread touches the members of this group, so they need no lock.
  std::map<ExecutorId, Launched> launched_;
  Backoff creation_;
  std::string refusal_;  // Why a pod that is wanted has not been created.
  kube::JobProgress published_;
  // Without the driver's folder, the saves of one attempt cannot be told from those of the next.
  bool must_report_restartable_ = !setup_.job.driver_folder.empty();
  bool has_reported_limit_ = false;

  std::once_flag stopped_;
  kube::WatchCache<kube::Pod> cache_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<ExecutorBackend> make_pod_backend(BackendObserver& observer) {
  return make_pod_backend(observer, PodSetup::from_environment());
}

std::unique_ptr<ExecutorBackend> make_pod_backend(BackendObserver& observer, PodSetup setup) {
  return std::make_unique<PodBackend>(observer, std::move(setup));
}

}  // namespace iskra::detail

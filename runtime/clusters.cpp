// Connects a driver to its executors. The local cluster is defined here because it needs both
// driver/ and executor/, which may not include each other.
#include "runtime/clusters.h"

#include <iskra/error.h>

#include "core/os/resources.h"
#include "driver/cluster/pod_backend.h"
#include "driver/cluster/process_backend.h"
#include "driver/cluster/remote_cluster.h"
#include "driver/driver.h"
#include "executor/crash_reporter.h"
#include "executor/executor.h"

namespace iskra::detail {
namespace {

std::vector<std::string>& leading_arguments() {
  static auto* const kArguments = new std::vector<std::string>;
  return *kArguments;
}

// One executor in the driver's process. It exchanges the same messages with the driver as a remote
// executor does, by direct calls.
class LocalCluster final : public Cluster {
 public:
  LocalCluster(const std::shared_ptr<Driver>& driver, const Settings& settings)
      : slots_(settings.master.slots),
        executor_({0, slots_, settings.executor_memory.value_or(available_memory() / 2),
                   settings.local_dir, host_name()},
                  settings,
                  [driver](wire::ToDriver message) { driver->receive(ExecutorId{0}, message); }) {
    print_crashes(&write_termination_message);
    driver->executor_joined(executor_.hello(), {[this](wire::ToExecutor message) {
                              executor_.receive(std::move(message));
                            }});
  }

  [[nodiscard]] int executors() const override { return 1; }
  [[nodiscard]] int slots() const override { return slots_; }
  void stop(const Progress& /*progress*/) override { executor_.stop(); }

 private:
  int slots_;
  Executor executor_;
};

}  // namespace

void allow_executor_processes(std::vector<std::string> leading) {
  leading_arguments() = std::move(leading);
}

std::unique_ptr<Cluster> make_cluster(const std::shared_ptr<Driver>& driver,
                                      const Settings& settings) {
  if (settings.master.kind == Master::Kind::kLocal)
    return std::make_unique<LocalCluster>(driver, settings);
  if (leading_arguments().empty()) {
    throw ConfigError(
        "this master starts the program again as its executors, so main must call iskra::run or "
        "iskra::serve_if_executor before it makes a Context");
  }
  return make_remote_cluster(*driver, settings, [&](BackendObserver& observer) {
    return settings.master.kind == Master::Kind::kLocalCluster
               ? make_process_backend(observer, settings, leading_arguments())
               : make_pod_backend(observer);
  });
}

}  // namespace iskra::detail

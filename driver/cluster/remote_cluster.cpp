#include "driver/cluster/remote_cluster.h"

#include "core/os/file.h"
#include "driver/cluster/block_service.h"
#include "driver/cluster/executor_manager.h"
#include "driver/cluster/executor_server.h"
#include "driver/driver.h"

namespace iskra::detail {
namespace {

constexpr auto kTicksBetweenReports = std::chrono::seconds(1) / kTickPeriod;
constexpr std::chrono::milliseconds kLeastStartTimeout = std::chrono::seconds(10);

wire::Welcome welcome_with(const Settings& settings) {
  wire::Welcome welcome;
  for (const auto& [key, value] : settings.conf.get_all()) {
    welcome.add_keys(key);
    welcome.add_values(value);
  }
  if (!settings.shared_dir.empty()) {
    welcome.set_shared_folder(settings.shared_dir + "/iskra-" + random_token(8));
  }
  return welcome;
}

ExecutorManager::Limits manager_limits(const Settings& settings, const ClusterShape& shape) {
  ExecutorManager::Limits limits{.allocation = {shape.executors, shape.most_executors, shape.slots,
                                                settings.backlog_timeout, settings.idle_timeout},
                                 .network_timeout = settings.network_timeout};
  // A pod can wait long for its node, and the pods' backend has a deadline of its own for that.
  if (settings.master.kind != Master::Kind::kKubernetes) {
    limits.start_timeout = std::max(settings.network_timeout, kLeastStartTimeout);
  }
  if (settings.executor_failures) limits.failed_starts = *settings.executor_failures;
  return limits;
}

class RemoteCluster final : public Cluster, BackendObserver, ExecutorObserver {
 public:
  RemoteCluster(Driver& driver, const Settings& settings, const MakeBackend& make_backend)
      : driver_(driver), welcome_(welcome_with(settings)) {
    const std::lock_guard lock(mutex_);  // The backend's threads may report at once.
    backend_ = make_backend(*this);
    shape_ = backend_->shape();
    shape_.most_executors = std::max(shape_.most_executors, shape_.executors);
    manager_ = ExecutorManager(manager_limits(settings, shape_));
    block_server_ = serve_blocks(shape_.host, shape_.secret, driver_responder(driver_));
    // Of two values of a setting, the later counts.
    welcome_.add_keys("iskra.log.executorRate");
    welcome_.add_values(fmt::format("{}b", settings.log_rate_among(shape_.most_executors)));
    welcome_.set_block_port(block_server_->port());
    server_ = serve_executors(shape_.host, shape_.secret, welcome_, *this);
    step(ExecutorManager::Rescale{});
  }

  [[nodiscard]] int executors() const override { return shape_.executors; }
  [[nodiscard]] int slots() const override { return shape_.most_executors * shape_.slots; }

  void tick(const Progress& progress) override {
    const std::lock_guard lock(mutex_);
    for (Driver::Request& request : driver_.take_requests()) {
      std::visit([this](auto& held) { step(std::move(held)); }, request);
    }
    step(Tick{});
    ExecutorManager::Rescale rescale;
    if (manager_.is_dynamic()) rescale.load = driver_.inspect(std::mem_fn(&Scheduler::load));
    step(std::move(rescale));
    if (++ticks_ % kTicksBetweenReports == 0) report(progress);
  }

  void announce_side_effects() override { backend_->announce_side_effects(); }

  void stop(const Progress& progress) override {
    {
      const std::lock_guard lock(mutex_);
      report(progress);
      wire::ToExecutor farewell;
      farewell.set_farewell(true);
      for (const auto& [id, channel] : std::exchange(channels_, {})) {
        channel->send(farewell.SerializeAsString());
      }
      step(ExecutorManager::Shutdown{});
    }
    // Both of these wait for threads that take the lock.
    server_.reset();  // Executors exit when their connections close.
    block_server_.reset();
    backend_->stop();
    if (!welcome_.shared_folder().empty()) remove_tree(welcome_.shared_folder());
  }

 private:
  // ---- From the server's thread

  bool admit(const wire::Hello& hello, const std::shared_ptr<Channel>& channel) override {
    const std::lock_guard lock(mutex_);
    const ExecutorId id{hello.peer().id()};
    if (!manager_.expects(id)) return false;
    channels_[id] = channel;
    step(ExecutorManager::Registered{id});
    driver_.executor_joined(hello, link_over(channel));
    return true;
  }

  void receive(ExecutorId id, wire::ToDriver& message) override {
    if (message.has_output()) return log_executor_output(raw(id), message.output());
    const std::lock_guard lock(mutex_);
    if (!channels_.contains(id)) return;  // The executor has been given up.
    if (message.has_crash()) {
      ExecutorManager::Crashed crash{id, message.crash().report()};
      // The wire has a negative attempt for a crash outside any task.
      if (message.crash().attempt() >= 0) crash.attempt = AttemptId{message.crash().attempt()};
      step(std::move(crash));
    } else if (message.has_leaving()) {
      step(ExecutorManager::GotSigterm{id});
    } else {
      step(ExecutorManager::Heartbeat{id});
      driver_.receive(id, message);
    }
  }

  void closed(ExecutorId id) override {
    const std::lock_guard lock(mutex_);
    channels_.erase(id);
    step(ExecutorManager::Disconnected{id});
  }

  // ---- From the backend's threads

  void executor_exited(ExecutorId id, const std::string& reason, ExitCause cause) override {
    const std::lock_guard lock(mutex_);
    step(ExecutorManager::Exited{id, reason, cause});
  }

  void backend_failed(const std::string& reason) override { driver_.refuse_jobs(reason, false); }

  // ---- Under the lock

  void step(ExecutorManager::Event event) {
    for (ExecutorManager::Command& command : manager_.step(driver_.now(), std::move(event))) {
      std::visit([this](auto& held) { carry_out(held); }, command);
    }
  }

  void carry_out(ExecutorManager::Launch& launch) {
    backend_->launch(launch.executor, server_->port());
  }

  void carry_out(ExecutorManager::Stop& stop) {
    if (const auto channel = channels_.extract(stop.executor)) channel.mapped()->close();
    if (stop.got_sigterm) {
      backend_->release(stop.executor);
    } else {
      backend_->remove(stop.executor);
    }
  }

  void carry_out(ExecutorManager::RefuseJobs& refusal) { backend_failed(refusal.reason); }
  void carry_out(ExecutorUnreachable& event) { driver_.handle(event); }
  void carry_out(ExecutorLeaving& event) { driver_.handle(std::move(event)); }
  void carry_out(ExecutorLost& event) {
    if (event.cause != ExecutorLost::Cause::kLeft)
      backend_->report_loss(event.executor, event.reason);
    driver_.executor_lost(std::move(event));
  }

  void report(const Progress& progress) {
    if (std::exchange(reported_, progress) != progress) backend_->report(progress);
  }

  Driver& driver_;
  wire::Welcome welcome_;
  ClusterShape shape_;

  std::mutex mutex_;  // Guards the four members below, and is taken before the driver's lock.
  ExecutorManager manager_{{}};
  std::map<ExecutorId, std::shared_ptr<Channel>> channels_;  // Those that are admitted and open.
  std::int64_t ticks_ = 0;
  Progress reported_;

  // These come last, so that their threads end before the members that they use.
  std::unique_ptr<ExecutorBackend> backend_;
  std::unique_ptr<Server> block_server_;
  std::unique_ptr<Server> server_;
};

}  // namespace

std::unique_ptr<Cluster> make_remote_cluster(Driver& driver, const Settings& settings,
                                             const MakeBackend& make_backend) {
  return std::make_unique<RemoteCluster>(driver, settings, make_backend);
}

}  // namespace iskra::detail

#include "driver/cluster/remote_cluster.h"

#include "core/os/file.h"
#include "driver/cluster/executor_server.h"
#include "driver/driver.h"

namespace iskra::detail {
namespace {

using Cause = ExecutorLost::Cause;

// An executor's end shows in two ways: its connection closes, after its last words, and the backend
// says how it ended. Each waits this long for the other.
constexpr auto kCauseGrace = std::chrono::seconds(3) / kTickPeriod;
constexpr auto kLastWordsGrace = std::chrono::milliseconds(500) / kTickPeriod;
constexpr auto kReportPeriod = std::chrono::seconds(1) / kTickPeriod;
constexpr std::chrono::milliseconds kLeastStartLimit = std::chrono::seconds(10);
constexpr int kMostFailedStarts = 8;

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

class RemoteCluster final : public Cluster, BackendObserver, ExecutorObserver {
 public:
  RemoteCluster(Driver& driver, const Settings& settings, const MakeBackend& make_backend)
      : driver_(driver), settings_(settings), welcome_(welcome_with(settings)) {
    const std::lock_guard lock(mutex_);  // The backend may report at once.
    backend_ = make_backend(*this);
    shape_ = backend_->shape();
    shape_.most_executors = std::max(shape_.most_executors, shape_.executors);
    allocator_ = Allocator({shape_.executors, shape_.most_executors, shape_.slots,
                            settings.backlog_timeout, settings.idle_timeout});
    server_ = serve_executors(shape_.host, shape_.secret, welcome_, *this);
    meet_target();
  }

  [[nodiscard]] int executors() const override { return shape_.executors; }
  [[nodiscard]] int slots() const override { return shape_.most_executors * shape_.slots; }

  void tick(const Progress& progress) override {
    const std::lock_guard lock(mutex_);
    for (Driver::Request& request : driver_.take_requests()) {
      std::visit([this](auto& held) { carry_out(held); }, request);
    }
    std::vector<ExecutorLost> lost;
    for (auto& [id, member] : members_) {
      if (auto loss = count_silence(id, member)) lost.push_back(std::move(*loss));
    }
    for (ExecutorLost& loss : lost) lose(std::move(loss));
    if (shape_.most_executors > shape_.executors) scale();
    meet_target();
    if (++ticks_ % kReportPeriod == 0) report(progress);
  }

  void stop(const Progress& progress) override {
    {
      const std::lock_guard lock(mutex_);
      report(progress);
      stopping_ = true;
      wire::ToExecutor farewell;
      farewell.set_farewell(true);
      for (const auto& [id, member] : std::exchange(members_, {})) {
        if (member.channel) member.channel->send(farewell.SerializeAsString());
        if (!member.joined) backend_->remove(id);  // Before it can complain of a closed port.
      }
    }
    server_.reset();  // Executors exit when their connections close.
    backend_->stop();
    if (!welcome_.shared_folder().empty()) remove_tree(welcome_.shared_folder());
  }

 private:
  struct Member {
    bool joined = false;
    bool leaving = false;
    bool got_sigterm = false;
    std::int64_t silent_ticks = 0;
    std::shared_ptr<Channel> channel;  // Null before it joins, and once that has closed.
    std::optional<ExecutorLost> exit;  // As the backend tells it.
    std::optional<wire::Crash> crash;
  };

  // Time is counted in ticks, so that a driver which was itself frozen blames no executor.
  std::optional<ExecutorLost> count_silence(ExecutorId id, Member& member) const {
    const std::int64_t silent = ++member.silent_ticks;
    if (member.exit) return silent > kLastWordsGrace ? member.exit : std::nullopt;
    if (member.joined && !member.channel && silent > kCauseGrace) {
      return ExecutorLost{id, "closed its connection"};
    }
    // A pod can wait long for its node, and its backend has a deadline for that.
    if (!member.joined && settings_.master.kind == Master::Kind::kKubernetes) return std::nullopt;
    const auto limit = member.joined ? settings_.network_timeout
                                     : std::max(settings_.network_timeout, kLeastStartLimit);
    if (silent <= limit / kTickPeriod) return std::nullopt;
    return ExecutorLost{id,
                        fmt::format("was silent for {} ms (iskra.network.timeout)", limit.count())};
  }

  void carry_out(const ReplaceExecutor& request) {
    const auto member = members_.find(request.executor);
    if (member != members_.end()) member->second.leaving = true;
  }

  void carry_out(RemoveExecutor& request) {
    if (members_.contains(request.loss.executor)) lose(std::move(request.loss));
  }

  void scale() {
    const Load load = driver_.inspect([](const Scheduler& scheduler) { return scheduler.load(); });
    for (const ExecutorId id : allocator_.step(driver_.now(), load)) {
      members_.at(id).leaving = true;
      driver_.handle(ExecutorLeaving{id, "was idle"});
    }
  }

  void meet_target() {
    auto count = std::ranges::count_if(members_, [](auto& entry) { return !entry.second.leaving; });
    for (; count < allocator_.target() && !stopping_ && !has_given_up(); ++count) {
      const ExecutorId id = take_next(next_id_);
      members_[id];
      backend_->launch(id, server_->port());
    }
    for (auto at = members_.end(); count > allocator_.target() && at != members_.begin();) {
      if ((--at)->second.joined) continue;
      backend_->remove(at->first);
      at = members_.erase(at);
      --count;
    }
  }

  bool admit(const wire::Hello& hello, const std::shared_ptr<Channel>& channel) override {
    const std::lock_guard lock(mutex_);
    const auto member = members_.find(ExecutorId{hello.peer().id()});
    if (member == members_.end() || member->second.joined) return false;
    member->second = {.joined = true, .channel = channel};
    if (!has_given_up()) failed_starts_ = 0;
    driver_.executor_joined(hello, link_over(channel));
    return true;
  }

  void receive(ExecutorId id, wire::ToDriver& message) override {
    const std::lock_guard lock(mutex_);
    const auto found = members_.find(id);
    if (found == members_.end()) return;
    Member& member = found->second;
    member.silent_ticks = 0;
    if (message.has_crash()) {
      member.crash = message.crash();
      driver_.handle(ExecutorUnreachable{id});
    } else if (message.has_leaving()) {
      member.leaving = member.got_sigterm = true;
      driver_.handle(ExecutorLeaving{id, "got SIGTERM"});
      meet_target();
    } else {
      driver_.receive(id, message);
    }
  }

  void closed(ExecutorId id) override {
    const std::lock_guard lock(mutex_);
    const auto found = members_.find(id);
    if (found == members_.end()) return;
    found->second.channel = nullptr;
    see_end(id, found->second);
  }

  void executor_exited(ExecutorId id, const std::string& reason, Blame blame) override {
    const std::lock_guard lock(mutex_);
    const auto found = members_.find(id);
    if (found == members_.end()) return;
    found->second.exit = {id, reason,
                          blame == Blame::kCluster ? Cause::kTakenAway : Cause::kFailed};
    see_end(id, found->second);
  }

  void see_end(ExecutorId id, Member& member) {
    member.silent_ticks = 0;
    if (member.channel || !member.exit) return driver_.handle(ExecutorUnreachable{id});
    lose(*member.exit);
    meet_target();
  }

  void backend_failed(const std::string& reason) override { driver_.refuse_jobs(reason, false); }

  void lose(ExecutorLost loss) {
    const Member member = members_.extract(loss.executor).mapped();
    if (member.channel) member.channel->close();
    if (member.got_sigterm) {
      backend_->release(loss.executor);
    } else {
      backend_->remove(loss.executor);
    }
    if (member.crash) {
      const std::size_t first_line = std::min(loss.reason.find('\n'), loss.reason.size());
      loss.reason.insert(first_line, "\n" + member.crash->report());
      loss.cause = Cause::kFailed;
      if (member.crash->attempt() >= 0) loss.crashed_attempt = AttemptId{member.crash->attempt()};
    } else if (member.leaving && loss.cause == Cause::kFailed) {
      loss.cause = Cause::kTakenAway;
    }
    if (!member.joined && loss.cause == Cause::kFailed) ++failed_starts_;
    if (has_given_up()) {
      driver_.refuse_jobs(fmt::format("{} executors in a row failed to start; the last {}",
                                      failed_starts_, loss.reason),
                          false);
    }
    driver_.executor_lost(std::move(loss));
  }

  [[nodiscard]] bool has_given_up() const {
    return failed_starts_ >= settings_.executor_failures.value_or(kMostFailedStarts);
  }

  void report(const Progress& progress) {
    if (std::exchange(reported_, progress) != progress) backend_->report(progress);
  }

  Driver& driver_;
  const Settings& settings_;
  const wire::Welcome welcome_;
  ClusterShape shape_;

  std::mutex mutex_;  // Taken before the driver's.
  Allocator allocator_{{}};
  std::map<ExecutorId, Member> members_;
  ExecutorId next_id_{1};
  int failed_starts_ = 0;
  std::int64_t ticks_ = 0;
  Progress reported_;
  bool stopping_ = false;

  std::unique_ptr<ExecutorBackend> backend_;
  std::unique_ptr<Server> server_;
};

}  // namespace

std::unique_ptr<Cluster> make_remote_cluster(Driver& driver, const Settings& settings,
                                             const MakeBackend& make_backend) {
  return std::make_unique<RemoteCluster>(driver, settings, make_backend);
}

}  // namespace iskra::detail

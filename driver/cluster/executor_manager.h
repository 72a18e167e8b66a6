// Decides when executors in other processes are launched, replaced and given up: the work of
// Spark's HeartbeatReceiver, ExecutorAllocationManager and CoarseGrainedSchedulerBackend. Like the
// scheduler, it is a pure state machine with no socket, thread or clock, and the simulation runs
// the two together. The RemoteCluster owns it, and calls it from one thread at a time.
//
// An executor is launched, registers, may start to leave, and is lost. Its end shows in two ways,
// in either order: its connection closes, after any crash report, and the backend says how it
// exited. The manager waits a short time for both, so that the scheduler gets the whole cause.
//
// Silence is counted in ticks and not by the clock. A driver that was itself frozen has missed its
// ticks along with the heartbeats, and so gives up on no executor.
#pragma once

#include <map>

#include "driver/cluster/allocator.h"
#include "driver/cluster/cluster.h"

namespace iskra::detail {

class ExecutorManager {
 public:
  struct Limits {
    Allocator::Limits allocation;
    std::chrono::milliseconds network_timeout{0};  // The longest silence after registering.
    // The longest time from launch to registering. There is none if the backend has its own.
    std::optional<std::chrono::milliseconds> start_timeout;
    // No more executors are launched after so many in a row have failed to start.
    int failed_starts = 8;
  };

  // ---- Events. Those of an executor that has been lost or was never launched change nothing.

  // Only for an executor that the manager expects().
  struct Registered {
    ExecutorId executor;
  };
  // Any message from the executor, other than the two below.
  struct Heartbeat {
    ExecutorId executor;
  };
  struct GotSigterm {
    ExecutorId executor;
  };
  // The executor's last message, from its signal handler.
  struct Crashed {
    ExecutorId executor;
    std::string report;
    std::optional<AttemptId> attempt;  // The attempt whose thread crashed.
  };
  struct Disconnected {
    ExecutorId executor;
  };
  // The backend's word that the executor is gone, or could not start.
  struct Exited {
    ExecutorId executor;
    std::string reason;
    ExitCause cause;
  };
  // Launches or cancels executors to suit the load. It comes at the start, and after each Tick once
  // the scheduler has heard of that tick's losses. Only a manager that is_dynamic() reads `load`.
  struct Rescale {
    Load load;
  };
  // The application is ending. No executor is launched or reported as lost after this.
  struct Shutdown {};

  // ReplaceExecutor and RemoveExecutor are the scheduler's commands. Tick comes every kTickPeriod.
  using Event = std::variant<Registered, Heartbeat, GotSigterm, Crashed, Disconnected, Exited,
                             ReplaceExecutor, RemoveExecutor, Tick, Rescale, Shutdown>;

  // ---- Commands, which must be carried out in order.

  struct Launch {
    ExecutorId executor;
  };
  // Close the executor's connection, and have the backend end it.
  struct Stop {
    ExecutorId executor;
    bool got_sigterm = false;  // It is ending by itself, so the backend releases it.
  };
  // No executor can be had any more, so every job must fail, later ones too.
  struct RefuseJobs {
    std::string reason;
  };

  // The last three are events to give to the scheduler.
  using Command =
      std::variant<Launch, Stop, RefuseJobs, ExecutorUnreachable, ExecutorLeaving, ExecutorLost>;

  explicit ExecutorManager(const Limits& limits) : limits_(limits), allocator_(limits.allocation) {}

  // Handles one event. `now` is the scheduler's time, which only Rescale uses.
  std::vector<Command> step(Time now, Event event);

  // Whether the executor has been launched, is still wanted, and has not registered yet.
  [[nodiscard]] bool expects(ExecutorId executor) const;

  // Whether the number of executors follows the load.
  [[nodiscard]] bool is_dynamic() const {
    return limits_.allocation.most > limits_.allocation.least;
  }

 private:
  struct Executor {
    enum class State : std::uint8_t { kStarting, kConnected, kDisconnected };

    State state = State::kStarting;
    bool is_leaving = false;  // It does not count towards the target, so its replacement starts.
    bool got_sigterm = false;
    std::int64_t silent_ticks = 0;     // Since the launch, or since the last news of it.
    std::optional<ExecutorLost> exit;  // As the backend tells it.
    std::optional<Crashed> crash;
  };

  void on(Registered& event);
  void on(Heartbeat& event);
  void on(GotSigterm& event);
  void on(Crashed& event);
  void on(Disconnected& event);
  void on(Exited& event);
  void on(ReplaceExecutor& event);
  void on(RemoveExecutor& event);
  void on(Tick& event);
  void on(Rescale& event);
  void on(Shutdown& event);

  // Restarts the count of the executor's silence. Returns null for an executor that is unknown.
  Executor* hear_from(ExecutorId id);
  [[nodiscard]] std::optional<ExecutorLost> loss_by_silence(ExecutorId id,
                                                            const Executor& executor) const;
  void on_sign_of_end(ExecutorId id, const Executor& executor);
  void lose(ExecutorLost loss);
  void meet_target();
  [[nodiscard]] bool has_given_up() const { return failed_starts_ >= limits_.failed_starts; }

  Limits limits_;
  Allocator allocator_;
  std::map<ExecutorId, Executor> executors_;
  ExecutorId next_id_{1};
  int failed_starts_ = 0;  // Since an executor last registered.
  bool is_shut_down_ = false;

  // These last for one step.
  Time now_{0};
  std::vector<Command> commands_;
};

}  // namespace iskra::detail

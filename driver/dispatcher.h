// Turns the scheduler's commands into messages for executors, and their reports into events. It
// remembers what each executor has been sent, so that a plan or a shuffle's locations travel once.
// It has no socket of its own. The Driver owns it, and calls it from one thread at a time.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/protocol.pb.h"
#include "driver/scheduler/outputs/output_tracker.h"

namespace iskra::detail {

// Hands a message to an executor. It must neither block nor call the driver.
using ExecutorLink = std::function<void(wire::ToExecutor)>;

// These translate an executor's reports. The first moves the result out of `report`.
TaskEnded to_event(wire::TaskEnd& report);
OutputMoved to_event(const wire::Move& report, ExecutorId sender);

class Dispatcher {
 public:
  // An executor is added before the scheduler hears that it has joined, and is removed just before
  // the scheduler hears of its loss.
  void add(const wire::Peer& peer, ExecutorLink link);
  void remove(ExecutorId executor) { executors_.erase(executor); }
  void remove_all() { executors_.clear(); }

  // Sends the task, after its plan and the locations of its input if the executor lacks those.
  void launch(const LaunchTask& task, const OutputTracker& outputs);

  // Each of these three goes to one executor, and does nothing if that executor has been removed.
  void kill(const KillTask& task);
  void move(const Move& move);
  void send_broadcast(ExecutorId executor, BroadcastId id, std::string bytes);

  // These go to every executor that may hold the thing.
  void drop_rdd(RddId rdd);
  void drop_plan(JobId job);
  void drop_broadcast(BroadcastId id);

 private:
  struct ExecutorState {
    wire::Peer peer;
    ExecutorLink link;
    std::set<JobId> plans;                 // The plans that it has been sent.
    std::map<ShuffleId, Epoch> locations;  // The version of each shuffle's locations that it has.
  };

  void send(ExecutorId executor, wire::ToExecutor message);
  void send_locations(ExecutorState& executor, ShuffleId id, const ShuffleState& shuffle);
  [[nodiscard]] wire::Locations locations_of(ShuffleId id, const ShuffleState& shuffle) const;

  std::map<ExecutorId, ExecutorState> executors_;
  // Each shuffle's locations, serialized once for all executors, with the epoch that they show.
  std::map<ShuffleId, std::pair<std::optional<Epoch>, std::string>> locations_;
};

}  // namespace iskra::detail

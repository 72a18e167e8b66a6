// Turns the scheduler's commands into messages for executors, and their reports into events. It
// remembers what each executor has, so that a plan or a shuffle's locations travel once. Its owner
// calls it from one thread at a time.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/protocol.pb.h"
#include "driver/scheduler/output_tracker.h"

namespace iskra::detail {

// Hands a message to an executor. It must neither block nor call the driver.
using ExecutorLink = std::function<void(wire::ToExecutor)>;

TaskEnded to_event(wire::TaskEnd& report);
OutputMoved to_event(const wire::Move& report, ExecutorId sender);

class Dispatcher {
 public:
  void add(const wire::Peer& peer, ExecutorLink link);
  void remove(ExecutorId executor) { executors_.erase(executor); }
  void remove_all() { executors_.clear(); }

  void launch(const LaunchTask& task, const OutputTracker& outputs);
  void kill(const KillTask& task);
  void move(const Move& move);
  void drop_rdd(RddId rdd);
  void drop_plan(JobId job);
  void send_broadcast(ExecutorId executor, BroadcastId id, std::string bytes);
  void drop_broadcast(BroadcastId id);

 private:
  struct Remote {
    wire::Peer peer;
    ExecutorLink link;
    std::set<JobId> plans;
    std::map<ShuffleId, Epoch> locations;
  };

  void send(ExecutorId executor, wire::ToExecutor message);
  void send_locations(Remote& remote, ShuffleId id, const ShuffleState& shuffle);
  [[nodiscard]] wire::Locations locations_of(ShuffleId id, const ShuffleState& shuffle) const;

  std::map<ExecutorId, Remote> executors_;
  std::map<ShuffleId, std::pair<std::optional<Epoch>, std::string>> locations_;  // Serialized.
};

}  // namespace iskra::detail

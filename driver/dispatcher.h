// Turns the scheduler's commands into messages for executors, and their reports into events. It
// remembers what each executor has been sent, so that a plan or a shuffle's locations travel once.
// It has no socket of its own. The Driver owns it, and calls it from one thread at a time.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/protocol.pb.h"
#include "driver/scheduler/outputs/broadcast_sources.h"
#include "driver/scheduler/outputs/location_log.h"

namespace iskra::detail {

// Hands messages to an executor. It must neither block nor call the driver.
struct ExecutorLink {
  std::function<void(wire::ToExecutor)> send;
  // Queues a message that many executors get, without a copy. If this is empty, the message is
  // parsed and given to `send`.
  std::function<void(EncodedMessage)> send_encoded{};
};

// These translate an executor's reports. The first moves the result out of `report`.
TaskEnded to_event(wire::TaskEnd& report);
OutputMoved to_event(const wire::Move& report, ExecutorId sender);

class Dispatcher {
 public:
  // An executor is added before the scheduler hears that it has joined, and is removed just before
  // the scheduler hears of its loss. `remove` returns whether it had been added.
  void add(const wire::Peer& peer, ExecutorLink link);
  bool remove(ExecutorId executor);
  void remove_all() { *this = {}; }

  // Has every later map task leave a copy of its output in this folder. The copies of a journal
  // that `is_authenticated` get a digest that cannot be forged.
  void keep_copies(std::string folder, bool is_authenticated);

  // Sends the task, after its plan and the locations of its input if the executor lacks those.
  void launch(const LaunchTask& task, const OutputTracker& outputs);

  // Each of these two goes to one executor, and does nothing if that executor has been removed.
  void kill(const KillTask& task);
  void move(const Move& move);

  // Answers an executor that wants a broadcast. `answer` lacks only a source. If it has a size and
  // no data, it is sent once a source is free.
  void offer_broadcast(ExecutorId executor, wire::BroadcastSource answer);
  void broadcast_fetched(ExecutorId executor, const wire::BroadcastFetched& report);

  // These go to every executor that may hold the thing.
  void drop_rdd(RddId rdd);
  void drop_plan(JobId job);
  void drop_broadcast(BroadcastId id);

 private:
  struct ExecutorState {
    wire::Peer peer;
    ExecutorLink link;
    std::set<JobId> plans;  // The plans that it has been sent.
    std::map<ShuffleId, std::optional<LocationLog::Version>> locations;
  };

  void send(ExecutorId executor, wire::ToExecutor message);
  static void send_encoded(const ExecutorState& executor, const EncodedMessage& message);
  void send_plan(const ExecutorState& executor, const Plan& plan);
  // Returns the shuffles that the task may read.
  std::set<ShuffleId> describe_input(const LaunchTask& task, const OutputTracker& outputs,
                                     wire::Launch& launch) const;
  void start_fetches(const std::vector<BroadcastSources::Fetch>& fetches);

  std::string copy_folder_;
  bool authenticates_copies_ = false;
  std::map<ExecutorId, ExecutorState> executors_;
  std::map<JobId, EncodedMessage> plans_;
  std::map<ShuffleId, LocationLog> locations_;
  BroadcastSources broadcast_sources_;
  std::map<std::pair<BroadcastId, ExecutorId>, wire::BroadcastSource> unsent_answers_;
};

}  // namespace iskra::detail

// Decides from where each executor fetches a large broadcast. The driver serves the first few, and
// each executor that has it then serves others, so it spreads as a tree and the driver does not
// send it to every executor. It is pure. The Dispatcher owns it, and calls it from one thread at a
// time.
#pragma once

#include <iskra/broadcast.h>

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "core/base/ids.h"

namespace iskra::detail {

class BroadcastSources {
 public:
  // Tells `executor` where to fetch. Each call below returns the fetches that can start now.
  struct Fetch {
    BroadcastId id;
    ExecutorId executor;
    std::optional<ExecutorId> source;  // Nothing stands for the driver.
  };
  enum class Outcome : std::uint8_t { kAbandoned, kStored, kSourceFailed };

  // An executor that already waits keeps its place.
  std::vector<Fetch> want(BroadcastId id, ExecutorId executor);
  std::vector<Fetch> finish(BroadcastId id, ExecutorId executor, Outcome outcome);
  std::vector<Fetch> remove(ExecutorId executor);

  // The executors have been told to drop their copies.
  std::vector<Fetch> forget_copies(BroadcastId id);

  [[nodiscard]] bool empty() const { return broadcasts_.empty(); }

 private:
  struct Broadcast {
    std::deque<ExecutorId> waiting;
    std::map<ExecutorId, std::optional<ExecutorId>> fetching;  // With each one's source.
    std::map<ExecutorId, int> holders;                         // With how many each is serving.
    int served_by_driver = 0;                                  // At present.
  };

  static void end_fetch(Broadcast& broadcast, ExecutorId executor, Outcome outcome);
  void assign(BroadcastId id, std::vector<Fetch>& fetches);

  std::map<BroadcastId, Broadcast> broadcasts_;
};

}  // namespace iskra::detail

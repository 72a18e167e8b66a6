// The cached blocks that one task attempt reads and builds, and what it tells the driver of them.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/plan/plan.h"
#include "executor/services.h"

namespace iskra::detail {

class TaskAttempt;  // NOLINT(cppcoreguidelines-virtual-class-destructor): its definition is final.

// Only the task's thread may use it.
class TaskBlocks {
 public:
  // `end` is the last node of the task's stage.
  TaskBlocks(TaskAttempt& task, const wire::Launch& launch, RddId end);

  // The frames of the version that the driver knows, or else of a block built now from `compute`.
  StreamPtr open(const PlanNode& node, int partition, const std::function<StreamPtr()>& compute);

  // The block cannot be read, so the driver must stop counting on it.
  void give_up(BlockId block);

  // Puts the new blocks in the cache. Only a task that succeeds does, under Services::publishing.
  void publish(wire::Success& success);
  void list_gone(wire::TaskEnd& end) const;

 private:
  using Place = std::pair<RddId, int>;

  struct Use {
    wire::BlockUse report;
    std::set<RddId> readers;
    BlockPtr fresh;
  };

  StreamPtr open_listed(Place place);
  StreamPtr build(const PlanNode& node, Place place, const std::function<StreamPtr()>& compute);
  Use& note(BlockId block);

  TaskAttempt& task_;
  RddId reader_;  // The block that is being built, or else the stage's end.
  std::map<Place, const wire::CachedBlock*> listed_;
  std::map<Place, Use> uses_;
  std::vector<std::pair<BlockId, int>> gone_;  // With the holder.
};

}  // namespace iskra::detail

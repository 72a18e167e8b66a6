// One attempt of one task on an executor: it opens the stage's pipeline and runs it to the end.
//
// A task may have several small partitions, which it computes in turn. To the user's functions each
// is a task of its own, with its own TaskContext, listeners and accumulator updates. But they share
// one map output, and the attempt succeeds or fails as a whole.
#pragma once

#include <iskra/detail/engine/task.h>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/plan/plan.h"
#include "engine/failure_trace.h"
#include "engine/running_task.h"
#include "executor/cache/task_blocks.h"
#include "executor/shuffle/map_locations.h"

namespace iskra::detail {

using TaskAccumulators = std::vector<std::pair<AccumulatorId, std::unique_ptr<AccumulatorCell>>>;
google::protobuf::RepeatedPtrField<wire::AccumulatorUpdate> encode_updates(
    const TaskAccumulators& accumulators);

// Only the thread that calls run() may use it, cancel() aside.
class TaskAttempt final : public RunningTask {
 public:
  using Locations = std::map<ShuffleId, std::shared_ptr<const MapLocations>>;

  TaskAttempt(Services& services, std::shared_ptr<const Plan> plan, wire::Launch launch,
              Locations locations);

  [[nodiscard]] AttemptId id() const { return AttemptId{launch_.attempt()}; }
  [[nodiscard]] int depth() const { return end().depth; }
  void cancel();
  wire::TaskEnd run() noexcept;

  // For the readers of cached blocks.
  [[nodiscard]] Services& services() const { return services_; }
  [[nodiscard]] Client::OnWait on_wait() const;

  // What a cached block adds is kept apart, since the next task to need it may build it or not.
  TaskAccumulators exchange_accumulators(TaskAccumulators others) {
    return std::exchange(accumulators_, std::move(others));
  }

  // These throw. The task then ends as they say, even if a user's function catches that.
  [[noreturn]] void fail_fetch(wire::FetchFailure failure);
  [[noreturn]] void fail_block(BlockId block, const std::string& message);

  [[nodiscard]] const PlanNode& parent(const PlanNode& node, int dependency) const override;
  StreamPtr open(const PlanNode& node, int partition) override;
  StreamPtr open_shuffle(const PlanNode& writer, int reduce_partition) override;
  [[nodiscard]] std::string_view split(const PlanNode& node, int partition) const override;
  [[nodiscard]] std::size_t table_bytes(int held) const override {
    return services_.budget.table_bytes(held);
  }
  [[nodiscard]] std::string scratch_folder() const override { return services_.scratch.path(); }
  [[nodiscard]] std::size_t slot_bytes() const override { return services_.budget.slot_bytes(); }
  [[nodiscard]] bool join_holds_left(const PlanNode& join, int partition) const override;
  [[nodiscard]] int piece_start() const override { return launch_.piece().first(); }
  std::shared_ptr<BlockWriter> new_spill_file(int blocks) override;
  BlockWriter& map_output() override;
  Writer& result() override { return result_; }
  void check_result() override;
  void discard_accumulator_updates() override { discards_updates_ = true; }
  FailureTrace* failure_trace() override { return &failure_trace_; }

  [[nodiscard]] int stage_id() const override { return launch_.stage(); }
  [[nodiscard]] int partition_id() const override { return launch_.partitions(position_); }
  [[nodiscard]] int num_partitions() const override { return end().definition->partitions; }
  [[nodiscard]] int attempt_number() const override { return launch_.attempt_number(); }
  [[nodiscard]] std::int64_t task_attempt_id() const override {
    return launch_.attempt() + position_;
  }
  [[nodiscard]] int executor_id() const override { return services_.self.id(); }
  void add_task_completion_listener(std::function<void()> listener) override;

  const void* broadcast(BroadcastId id, BroadcastDecoder decode) override;
  AccumulatorCell& accumulator(AccumulatorId id, MakeCell make) override;
  void* executor_object(const std::type_info& maker, std::string_view key,
                        const MadeOnce::Make& make) override;

  // Keeps the broadcasts that the task has read so far in memory until they are dropped, because
  // something that outlives the task may point into them.
  void pin_broadcasts();

 private:
  struct KnownObject {
    const std::type_info* maker;
    std::string key;
    void* object;
  };

  [[nodiscard]] const PlanNode& end() const { return plan_->nodes.at(launch_.node()); }
  StreamPtr compute(const PlanNode& node, int partition);
  // Calls `work`, and makes what it throws the outcome, unless there is one already.
  void catching(const std::function<void()>& work);
  void run_partitions();
  void run_partition();
  void succeed();
  void keep_copy();
  void restore();
  [[nodiscard]] bool has_outcome() const {
    return outcome_.outcome_case() != wire::TaskEnd::OUTCOME_NOT_SET;
  }
  wire::Metrics& metrics() { return *outcome_.mutable_metrics(); }

  Services& services_;
  std::shared_ptr<const Plan> plan_;
  wire::Launch launch_;
  Locations locations_;
  std::map<std::pair<RddId, int>, std::string_view> splits_;
  std::set<std::pair<RddId, int>> held_left_;
  FailureTrace failure_trace_;
  TaskBlocks blocks_;

  int position_ = 0;  // Of the current partition, in the launch.
  wire::TaskEnd outcome_;
  wire::Success finished_;  // What the partitions so far have given.
  std::uint64_t finished_bytes_ = 0;
  Writer result_;
  std::optional<BlockFileWriter> map_output_;
  std::uint64_t written_bytes_ = 0;
  std::uint64_t spilled_bytes_ = 0;
  int spill_files_ = 0;
  TaskAccumulators accumulators_;
  bool discards_updates_ = false;
  std::vector<std::pair<BroadcastId, std::shared_ptr<void>>> broadcasts_;
  // While the `make` of a per_executor object runs, this gathers the values that it reads.
  std::set<std::shared_ptr<void>>* read_by_make_ = nullptr;
  std::vector<KnownObject> objects_;
  std::vector<std::function<void()>> listeners_;
};

}  // namespace iskra::detail

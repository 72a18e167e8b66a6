#include "driver/scheduler/jobs/shuffle_input.h"

#include <algorithm>
#include <numeric>

#include "driver/scheduler/planner.h"

namespace iskra::detail::scheduling {
namespace {

using Counts = std::vector<std::uint64_t>;  // By partition.

constexpr std::uint64_t kSkewFactor = 5;
// Chance alone makes partitions uneven that are smaller than these.
constexpr std::uint64_t kLeastRows = 1000;
constexpr std::uint64_t kLeastBytes = std::uint64_t{256} << 10;

// The median of the counts that are not zero, without that of one partition.
std::uint64_t usual(Counts counts, int left_out) {
  counts[left_out] = 0;
  std::erase(counts, 0);
  if (counts.empty()) return 0;
  const auto middle = counts.begin() + (std::ssize(counts) - 1) / 2;
  std::ranges::nth_element(counts, middle);
  return *middle;
}

std::optional<int> outlier(const Counts& counts, std::uint64_t least) {
  if (counts.size() < 2) return std::nullopt;
  const auto largest = static_cast<int>(std::ranges::max_element(counts) - counts.begin());
  if (counts[largest] < least || counts[largest] / kSkewFactor < usual(counts, largest)) {
    return std::nullopt;
  }
  return largest;
}

// What each task of one node reads from all of the node's shuffles together.
struct NodeInput {
  NodeInput(const Stage& stage, const PlanNode& node, const OutputTracker& outputs) {
    bool has_rows = true;
    for_each_shuffle(stage.plan(), node, [&](const PlanNode& each) {
      const ShuffleState& shuffle = outputs.shuffle(each.shuffle());
      writer = each.definition.get();
      is_complete &= shuffle.missing == 0;
      has_rows &= !shuffle.partition_rows.empty();
      add(bytes, shuffle.partition_bytes);
      add(rows, shuffle.partition_rows);
    });
    if (!has_rows) rows.assign(bytes.size(), 0);
    if (stage.pieces && writer != nullptr) divide_among(*stage.pieces);
  }

  static void add(Counts& totals, const Counts& counts) {
    totals.resize(std::max(totals.size(), counts.size()));
    std::ranges::transform(counts, totals, totals.begin(), std::plus());
  }

  void divide_among(const std::vector<Piece>& pieces) {
    std::map<int, std::uint64_t> counts;
    for (const Piece& piece : pieces) {
      if (piece.maps) ++counts[piece.partition];
    }
    for (const auto& [partition, count] : counts) {
      bytes.at(partition) /= count;
      rows.at(partition) /= count;
    }
  }

  const NodeDefinition* writer = nullptr;  // Of one of the shuffles.
  bool is_complete = true;
  Counts bytes;
  Counts rows;
};

// The partition of one of the tasks that computes this partition of the node, if there is one.
std::optional<int> reader_of(PartitionOf wanted, const Stage& stage,
                             const std::vector<TaskId>& tasks, const OutputTracker& outputs) {
  bool is_found = false;
  const auto visit = [&](const PlanNode& node, int partition) {
    if (node.is_cached() && outputs.blocks().find({node.id, partition})) return false;
    is_found |= PartitionOf{node.id, partition} == wanted;
    return true;
  };
  for (const TaskId id : tasks) {
    const TaskSpec& task = stage.tasks[raw(id)];
    for (int i = 0; i < task.count; ++i) {
      const int partition = stage.partition_number(PartitionIndex{raw(task.first) + i});
      walk_task(stage.plan(), stage.end(), partition, std::cref(visit));
      if (is_found) return partition;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<SkewFound> find_skew(const Stage& stage, const std::vector<TaskId>& tasks,
                                   const OutputTracker& outputs) {
  if (stage.shuffle && outputs.can_restore(*stage.shuffle)) return std::nullopt;
  const auto is_cached = [&](const PlanNode& node) {
    return outputs.blocks().is_fully_cached(node);
  };
  std::optional<SkewFound> worst;
  for (const int index : stage_nodes(stage.plan(), stage.end(), is_cached)) {
    const PlanNode& node = stage.plan().nodes[index];
    if (is_cached(node)) continue;
    const NodeInput input(stage, node, outputs);
    if (input.writer == nullptr || !input.is_complete) continue;
    for (const auto hot : {outlier(input.rows, kLeastRows), outlier(input.bytes, kLeastBytes)}) {
      if (!hot || (worst && worst->bytes >= input.bytes[*hot])) continue;
      const std::optional<int> partition = reader_of({node.id, *hot}, stage, tasks, outputs);
      if (!partition) continue;
      worst = SkewFound{.stage = stage.id,
                        .partition = *partition,
                        .operation = input.writer->operation,
                        .site = input.writer->site,
                        .bytes = input.bytes[*hot],
                        .rows = input.rows[*hot],
                        .usual_bytes = usual(input.bytes, *hot),
                        .usual_rows = usual(input.rows, *hot)};
    }
  }
  return worst;
}

void count_shuffled_rows(const Attempt& attempt, const TaskSuccess& success,
                         const OutputTracker& outputs, TaskMetrics& metrics) {
  metrics.shuffle_written_rows =
      std::reduce(success.partition_rows.begin(), success.partition_rows.end());
  const Stage& stage = *attempt.stage;
  const bool has_read = metrics.local_bytes + metrics.remote_bytes != 0 || stage.pieces;
  if (!has_read || attempt.restores || !stage.starts_partition(attempt.partition)) return;
  std::set<PartitionOf> from_cache;
  for (const BlockUse& use : success.blocks) {
    if (!use.built) from_cache.insert(use.block);
  }
  const auto visit = [&](const PlanNode& node, int partition) {
    if (from_cache.contains({node.id, partition})) return false;
    for_each_shuffle(stage.plan(), node, [&](const PlanNode& writer) {
      const Counts& rows = outputs.shuffle(writer.shuffle()).partition_rows;
      if (partition < std::ssize(rows)) metrics.shuffle_read_rows += rows[partition];
    });
    return true;
  };
  for (int i = 0; i < std::min<int>(attempt.count, static_cast<int>(success.results.size())); ++i) {
    const int partition = stage.partition_number(PartitionIndex{raw(attempt.partition) + i});
    walk_task(stage.plan(), stage.end(), partition, std::cref(visit));
  }
}

}  // namespace iskra::detail::scheduling

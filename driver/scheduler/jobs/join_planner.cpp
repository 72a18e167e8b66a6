#include "driver/scheduler/jobs/join_planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "driver/scheduler/planner.h"

namespace iskra::detail::scheduling {
namespace {

// Below this, a side costs nothing to hold, and the join stays as it was written.
constexpr std::uint64_t kSmallSideBytes = std::uint64_t{256} << 10;
// A partition is skewed if it has this many times the median, and enough for that to matter.
constexpr std::uint64_t kSkewFactor = 5;
constexpr std::uint64_t kLeastSkewedBytes = std::uint64_t{1} << 20;
constexpr int kMostGroups = 64;

bool joins_shuffles(const PlanNode& node) {
  return node.definition->join && node.is_shuffle(0) && node.is_shuffle(1);
}

struct Side {
  Side(const Plan& plan, const PlanNode& join, int edge, const OutputTracker& outputs)
      : id(plan.nodes[join.parents[edge]].shuffle()), shuffle(&outputs.shuffle(id)) {}

  [[nodiscard]] std::uint64_t bytes(int partition) const {
    return shuffle->partition_bytes.at(partition);
  }

  ShuffleId id;
  const ShuffleState* shuffle;
};

std::uint64_t median_bytes(const Side& left, const Side& right, int partitions) {
  std::vector<std::uint64_t> sizes(partitions);
  for (int partition = 0; partition < partitions; ++partition) {
    sizes[partition] = left.bytes(partition) + right.bytes(partition);
  }
  const auto middle = sizes.begin() + (partitions - 1) / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

// Adds `wanted` pieces, or one for each group if there are fewer groups.
void add_pieces(std::vector<Piece>& pieces, int partition, const Side& streamed,
                std::uint64_t wanted) {
  const auto maps = static_cast<int>(streamed.shuffle->outputs.size());
  const int group = map_group_size(maps);
  const int groups = (maps + group - 1) / group;
  const auto count = static_cast<int>(std::min<std::uint64_t>(wanted, groups));
  if (count < 2) {
    pieces.push_back({partition, std::nullopt});
    return;
  }
  for (int i = 0; i < count; ++i) {
    // The last piece has no end, because the side may itself be split after a rollback, and then
    // has more outputs than now.
    const int end =
        i + 1 < count ? (i + 1) * groups / count * group : std::numeric_limits<int>::max();
    pieces.push_back({partition, MapRange{streamed.id, i * groups / count * group, end}});
  }
}

}  // namespace

bool holds_left(const Plan& plan, const PlanNode& node, int partition,
                const OutputTracker& outputs) {
  if (!joins_shuffles(node) || !node.definition->join->can_hold_left) return false;
  const std::uint64_t right = Side(plan, node, 1, outputs).bytes(partition);
  return right > kSmallSideBytes && right > Side(plan, node, 0, outputs).bytes(partition) / 4 * 5;
}

const PlanNode* splittable_join(const Stage& stage) {
  const PlanNode* node = &stage.last_node();
  if (!stage.shuffle && !node->definition->concatenates_results) return nullptr;
  // Python runs a join and what follows it as one node, which may be the stage's last.
  while (!joins_shuffles(*node)) {
    const NodeDefinition& definition = *node->definition;
    const bool is_passable =
        node == &stage.last_node()
            ? definition.edges.size() == 1 && definition.edges[0].kind == DependencyKind::kOneToOne
            : definition.maps_records();
    if (!is_passable) return nullptr;
    node = &stage.plan().nodes[node->parents[0]];
    if (node->is_cached()) return nullptr;
  }
  return node->definition->join->allows_pieces ? node : nullptr;
}

PieceList plan_pieces(const Stage& stage, const OutputTracker& outputs) {
  const PlanNode* const join = splittable_join(stage);
  if (join == nullptr || stage.partitions == 0) return nullptr;
  const Side left(stage.plan(), *join, 0, outputs);
  const Side right(stage.plan(), *join, 1, outputs);
  const std::uint64_t median = median_bytes(left, right, join->definition->partitions);
  const JoinShape& shape = *join->definition->join;

  std::vector<Piece> pieces;
  for (int index = 0; index < stage.partitions; ++index) {
    const int partition = stage.partition_number(PartitionIndex{index});
    const bool is_swapped = holds_left(stage.plan(), *join, partition, outputs);
    const Side& streamed = is_swapped ? right : left;
    const std::uint64_t bytes = streamed.bytes(partition);
    const std::uint64_t held_bytes = (is_swapped ? left : right).bytes(partition);
    // No piece could tell that a held row has no match in any other piece.
    const bool keeps_held = is_swapped ? shape.keeps_unmatched_left : shape.keeps_unmatched_right;
    const bool is_skewed = bytes >= kLeastSkewedBytes && bytes + held_bytes >= kSkewFactor * median;
    // Each piece reads the held side again, so it should have at least as much of its own.
    const std::uint64_t piece_bytes = std::max({median / 2, held_bytes, kSmallSideBytes});
    add_pieces(pieces, partition, streamed, is_skewed && !keeps_held ? bytes / piece_bytes : 1);
  }
  if (std::ssize(pieces) == stage.partitions) return nullptr;
  return std::make_shared<const std::vector<Piece>>(std::move(pieces));
}

int map_group_size(int map_partitions) {
  return std::max((map_partitions + kMostGroups - 1) / kMostGroups, 1);
}

bool feeds_join(const Stage& stage) {
  return std::ranges::any_of(stage.plan().nodes, [&](const PlanNode& node) {
    return node.definition->join && std::ranges::count(node.parents, stage.end()) != 0;
  });
}

std::vector<std::string> describe_joins(const Stage& stage, const OutputTracker& outputs) {
  std::vector<std::string> choices;
  const Plan& plan = stage.plan();
  const auto is_cached = [&](const PlanNode& node) {
    return outputs.blocks().is_fully_cached(node);
  };
  for (const int index : stage_nodes(plan, stage.end(), is_cached)) {
    const PlanNode& node = plan.nodes[index];
    if (!joins_shuffles(node) || is_cached(node)) continue;
    int swapped = 0;
    for (int partition = 0; partition < node.definition->partitions; ++partition) {
      if (holds_left(plan, node, partition, outputs)) ++swapped;
    }
    if (swapped == 0) continue;
    choices.push_back(fmt::format("{} holds its left side, the smaller, in {} of {} partitions",
                                  describe(*node.definition), swapped,
                                  node.definition->partitions));
  }
  if (!stage.pieces) return choices;

  constexpr std::size_t kMostNamed = 3;
  std::map<int, int> counts;
  for (const Piece& piece : *stage.pieces) {
    if (piece.maps) ++counts[piece.partition];
  }
  auto at = counts.begin();
  for (std::size_t named = 0; named < kMostNamed && at != counts.end(); ++named, ++at) {
    choices.push_back(
        fmt::format("skewed partition {} is split over {} tasks", at->first, at->second));
  }
  if (at != counts.end()) {
    choices.push_back(fmt::format("{} more are split", counts.size() - kMostNamed));
  }
  return choices;
}

}  // namespace iskra::detail::scheduling

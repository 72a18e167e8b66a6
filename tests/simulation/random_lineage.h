// Random lineage graphs, and the plans of jobs on them.
#pragma once

#include <iskra/detail/record/random.h>

#include <map>
#include <set>
#include <vector>

#include "core/plan/plan.h"

namespace iskra::test {

// Stands for the rows of a partition. It is a number modulo a prime, which adds up as rows do.
using Weight = std::int64_t;
inline constexpr Weight kWeightModulus = (Weight{1} << 31) - 1;

class RandomLineage {
 public:
  explicit RandomLineage(detail::Random& random);

  // Does what a program may do between two jobs: it caches a join, stops caching it, or checkpoints
  // it if `is_idle`. The keys of a shuffle may also become skewed, or even again.
  void change(bool is_idle);

  // Makes every function deterministic.
  void make_stable() { unstable_.clear(); }

  // Returns the weight of a partition that reads these weights, one through each edge. A join
  // multiplies its sides. So the pieces of a partition add up to the whole exactly where real rows
  // would: if all that follows the join is linear, and no unmatched rows of the other side are
  // kept.
  [[nodiscard]] Weight weigh(int rdd, int partition, const std::vector<Weight>& inputs) const;

  // Returns the weight that a partition has if it is computed straight from the lineage.
  [[nodiscard]] Weight expected_weight(int rdd, int partition) const;

  [[nodiscard]] bool has_joins() const { return !joins_.empty(); }
  // Whether the writer gives far more bytes to reduce partition 0 than to the others.
  [[nodiscard]] bool is_skewed(int writer) const { return skewed_.contains(writer); }

  // Returns the plan of an action on one of the RDDs, or now and then of one shuffle's map stage.
  detail::Plan plan_job(detail::JobId id);

  [[nodiscard]] const std::vector<detail::PlanNode>& nodes() const { return nodes_; }
  // Whether the RDD comes out differently each time that it is computed.
  [[nodiscard]] bool is_unstable(detail::RddId rdd) const { return unstable_.contains(rdd); }

 private:
  int below(std::size_t count) { return static_cast<int>(random_.below(count)); }
  int any_rdd() { return rdds_[below(rdds_.size())]; }
  int add(detail::NodeDefinition definition, std::vector<int> parents);
  int add_end(int parent, int reduce_partitions);
  int add_writer(int parent, int reduce_partitions);
  void add_rdd();
  void add_join();
  [[nodiscard]] bool derives_from_unstable(int rdd) const;
  [[nodiscard]] detail::PlanNode planned(int rdd) const;

  detail::Random& random_;
  std::vector<detail::PlanNode> nodes_;  // An index is also the node's id.
  std::vector<int> rdds_;
  std::vector<int> writers_;
  std::set<detail::RddId> unstable_;
  std::vector<int> joins_;
  std::set<int> skewed_;
  std::set<int> checkpointed_;
  mutable std::map<std::pair<int, int>, Weight> expected_weights_;
};

}  // namespace iskra::test

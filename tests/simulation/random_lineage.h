// Random lineage graphs, and the plans of jobs on them.
#pragma once

#include <iskra/detail/record/random.h>

#include <set>
#include <vector>

#include "core/plan/plan.h"

namespace iskra::test {

class RandomLineage {
 public:
  explicit RandomLineage(detail::Random& random);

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
  void add_rdd();

  detail::Random& random_;
  std::vector<detail::PlanNode> nodes_;  // An index is also the node's id.
  std::vector<int> rdds_;
  std::vector<int> writers_;
  std::set<detail::RddId> unstable_;
};

}  // namespace iskra::test

// Executors that speak the real protocol, but compute only where each partition came from.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "core/protocol.pb.h"
#include "tests/simulation/random_lineage.h"
#include "tests/simulation/simulation.h"

namespace iskra::test {

// For each map output and cached block, by its RDD and partition: the versions that were used.
using Rows = std::set<std::tuple<int, int, int>>;
using MapOutputs = std::map<std::pair<int, std::int64_t>, Rows>;  // By writer and attempt.

struct ModelExecutor {
  using Blocks = std::map<std::tuple<int, int, std::uint64_t>, Rows>;  // With the checksum.

  struct Task {
    detail::wire::Launch launch;
    std::shared_ptr<const detail::Plan> plan;
    std::map<int, detail::wire::Locations> locations;
    bool cancelled = false;
    std::optional<Rows> rows;  // Once it has read its input.
    std::map<std::pair<int, int>, std::pair<detail::wire::BlockUse, Rows>> blocks;
    detail::wire::TaskEnd end;
  };

  void receive_next();

  std::deque<detail::wire::ToExecutor> inbox;
  std::vector<Task> tasks;
  std::deque<detail::wire::Move> moves;
  std::map<int, std::shared_ptr<const detail::Plan>> plans;
  std::map<int, detail::wire::Locations> locations;
  MapOutputs map_outputs;
  Blocks cached;
};

class ModelExecutors {
 public:
  ModelExecutors(const RandomLineage& lineage, bool shared_volume, Tally& tally)
      : lineage_(lineage), shared_volume_(shared_volume), tally_(tally) {}

  // A task takes two steps: it reads its input, and later it publishes its output and ends.
  std::optional<detail::wire::TaskEnd> advance(int executor, std::size_t index, bool fails);

  // Carries out the executor's oldest move.
  detail::wire::Move move(int executor);

  std::map<int, ModelExecutor> alive;

 private:
  struct Run;

  [[nodiscard]] const Rows* find_output(int holder, int writer, std::int64_t attempt) const;

  const RandomLineage& lineage_;
  bool shared_volume_;
  Tally& tally_;
  MapOutputs shared_;
  std::map<std::pair<int, int>, int> runs_;
};

}  // namespace iskra::test

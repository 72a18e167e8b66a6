// Executors that speak the real protocol, but compute only where each partition came from.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>

#include "core/protocol.pb.h"
#include "tests/simulation/random_lineage.h"
#include "tests/simulation/simulation.h"

namespace iskra::test {

struct Rows {
  void add(const Rows& other);

  // The encodings of the pieces of a partition, one after another, decode as their sum.
  [[nodiscard]] std::string encode() const;
  static Rows decode(std::string_view bytes);

  // For each unstable map output and cached block that was used: its RDD, partition and version.
  std::set<std::array<int, 3>> versions;
  Weight weight = 0;
};

// What one computation adds to an accumulator: its RDD, its partition and the first map output of
// its piece, and then its weight.
using Count = std::pair<std::tuple<int, int, int>, Weight>;

using MapOutputs = std::map<std::pair<int, std::int64_t>, Rows>;  // By writer and attempt.

using Copies = std::map<std::int64_t, Rows>;  // The resume folder's map outputs, by attempt.

struct ModelExecutor {
  using Blocks = std::map<std::tuple<int, int, std::uint64_t>, Rows>;  // With the checksum.

  using Locations = std::map<int, std::pair<int, std::int64_t>>;  // Holder and attempt, by map.

  struct Task {
    detail::wire::Launch launch;
    std::shared_ptr<const detail::Plan> plan;
    std::map<int, Locations> locations;
    bool cancelled = false;
    std::vector<Rows> rows;  // Of each partition that it has begun, once it has read its input.
    std::map<std::pair<int, int>, std::pair<detail::wire::BlockUse, Rows>> blocks;
    detail::wire::TaskEnd end;
  };

  void receive_next(Tally& tally);
  void locate(const detail::wire::Locations& message);

  std::deque<detail::wire::ToExecutor> inbox;
  std::vector<Task> tasks;
  std::deque<detail::wire::Move> moves;
  std::map<int, std::shared_ptr<const detail::Plan>> plans;
  std::map<int, Locations> locations;
  MapOutputs map_outputs;
  Blocks cached;
};

class ModelExecutors {
 public:
  ModelExecutors(detail::Random& random, const RandomLineage& lineage, bool shared_volume,
                 Tally& tally)
      : random_(random), lineage_(lineage), shared_volume_(shared_volume), tally_(tally) {}

  // A task takes two steps: it reads its input, and later it publishes its output and ends.
  std::optional<detail::wire::TaskEnd> advance(int executor, std::size_t index, bool fails);

  // Carries out the executor's oldest move.
  detail::wire::Move move(int executor);

  // Ends every executor, as the death of their driver does. Only the copies are left.
  void lose_all() {
    alive.clear();
    shared_.clear();
  }

  std::map<int, ModelExecutor> alive;
  Copies copies;
  bool copying_can_fail = false;

 private:
  struct Run;

  [[nodiscard]] const Rows* find_output(int holder, int writer, std::int64_t attempt) const;

  detail::Random& random_;
  const RandomLineage& lineage_;
  bool shared_volume_;
  Tally& tally_;
  MapOutputs shared_;
  std::map<std::pair<int, int>, int> runs_;
};

}  // namespace iskra::test

// The filter behind each part of random_split, and the check that the parts do not overlap.
//
// The parts choose records by position, so they would overlap if a partition came in another order
// for each. Their tasks therefore report a digest of each partition to an accumulator, which throws
// UsageError on the driver when two digests of one partition disagree.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/detail/engine/map_operators.h>
#include <iskra/detail/record/random.h>

namespace iskra::detail {

// A summary of what a partition held when one part of a random_split read it. `of_set` is a hash of
// the records that ignores their order, and `of_order` is one that depends on it.
struct PartitionDigest {
  void add(std::uint64_t hash) {
    ++records;
    of_set += hash;
    of_order = mix(of_order ^ hash, 0x9E3779B97F4A7C15) + records;
  }

  std::uint64_t records = 0;
  std::uint64_t of_set = 0;
  std::uint64_t of_order = 0;
};

// Makes the driver's cell of the accumulator that compares digests. Its errors start with
// `operation`.
std::unique_ptr<AccumulatorCell> new_split_check(std::string operation);
// Adds a partition's digest to the accumulator `watch`. Only a task may call it.
void report_digest(AccumulatorId watch, int partition, const PartitionDigest& digest);

// Keeps a record if its random draw falls in [low, high). The parts of one split share a seed and
// so draw the same numbers, which makes ranges that do not overlap keep different records.
struct KeepDrawn : StartsWithPartition, EndsWithPartition {
  void start(const Compute& compute) {
    partition = compute.partition();
    random = Random(seed, partition);
  }
  template <class T>
  bool operator()([[maybe_unused]] const T& record) {
    if constexpr (kSerializable<T> && !contains<UnorderedTest, T>()) {
      thread_local Writer scratch;
      digest.add(hash_bytes(canonical_encoding(record, scratch)));
    } else {
      digest.add(0);
    }
    const double draw = random.fraction();
    return draw >= low && draw < high;
  }
  void finish() const { report_digest(watch, partition, digest); }

  double low;
  double high;
  std::uint64_t seed;
  AccumulatorId watch;
  Random random{};
  int partition = 0;
  PartitionDigest digest{};
};

}  // namespace iskra::detail

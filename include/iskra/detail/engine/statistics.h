// What tasks compute for sum, histogram and count_approx_distinct.
#pragma once

#include <iskra/detail/engine/key_audit.h>
#include <iskra/error.h>
#include <iskra/record.h>

#include <bit>
#include <vector>

namespace iskra::detail {

// The reducer of `sum`. It throws UsageError if a sum of integers overflows.
struct CheckedSum {
  template <class Total, class Value>
  Total operator()(Total total, Value value) const {
    if constexpr (std::is_floating_point_v<Total>) {
      return total + value;
    } else {
      if (__builtin_add_overflow(total, value, &total)) {
        throw UsageError("the sum does not fit in 64 bits; map the numbers to double first");
      }
      return total;
    }
  }
};

// Returns the index of the histogram's bucket that holds the value, or a negative number if none
// does. If the edges are `even`, that is evenly spaced, it divides instead of searching.
int bucket_of(const std::vector<double>& edges, bool even, double value);

// Estimates how many distinct keys it has seen, in fixed memory (HyperLogLog).
struct DistinctCounter {
  // A key's own std::hash may have far fewer values than there are keys, so such a key is hashed by
  // its encoding instead. Equal keys of that kind can have different encodings, so the caller must
  // remove duplicates first.
  template <class K>
  void add(const K& key) {
    check_hashable<K>();
    Writer scratch;
    std::uint64_t hash = 0;
    if constexpr (kUsesOwnHash<K>) {
      hash = hash_bytes(canonical_encoding(key, scratch));
    } else {
      hash = hash_key(key, scratch);
    }
    hash = mix(hash, 0x9E3779B97F4A7C15);
    const int bits = std::countr_zero(ranks.size());
    std::uint8_t& rank = ranks[hash >> (64 - bits)];
    rank = std::max(
        rank, static_cast<std::uint8_t>(std::min(std::countl_zero(hash << bits), 64 - bits) + 1));
  }
  void merge(const DistinctCounter& other);
  [[nodiscard]] std::int64_t estimate() const;

  std::vector<std::uint8_t> ranks;
};
ISKRA_RECORD(DistinctCounter, ranks)

struct CountDistinct {
  template <class K>
  void operator()(DistinctCounter& counter, const K& key) {
    if (!std::exchange(has_audited, true)) KeyAudit().see(key);
    counter.add(key);
  }

  bool has_audited = false;
};
struct MergeCounters {
  void operator()(DistinctCounter& counter, const DistinctCounter& other) const {
    counter.merge(other);
  }
};

}  // namespace iskra::detail

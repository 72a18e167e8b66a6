// The functions of the built-in operations that depend on a whole partition, or on a record's
// position in it. They run inside the streams of map_operators.h.
#pragma once

#include <iskra/detail/engine/map_operators.h>
#include <iskra/error.h>
#include <iskra/generator.h>
#include <iskra/record.h>

namespace iskra::detail {

// ---- zip_with_index and zip_with_unique_id

struct NumberingSplit {
  std::int64_t first;                 // The number of the partition's first record.
  std::optional<std::int64_t> count;  // The expected records, if later partitions depend on it.
};
ISKRA_RECORD(NumberingSplit, first, count)

// Pairs each record with a number, `stride` apart.
struct Numbering : StartsWithPartition {
  void start(const Compute& compute) { next = unshipped<NumberingSplit>(compute.split()).first; }
  template <class T>
  std::pair<T, std::int64_t> operator()(T& record) {
    return {std::move(record), std::exchange(next, next + stride)};
  }

  std::int64_t stride;
  std::int64_t next;
};

// Passes the records on, and throws UsageError if their count is not the one in the NumberingSplit.
StreamPtr with_checked_count(const Compute& compute, StreamPtr numbered);

template <class T>
StreamPtr open_numbered(const Compute& compute) {
  return with_checked_count(compute, open_stream<MapStream<T, Numbering>>(compute));
}

// ---- glom

[[noreturn]] void throw_glom_too_large(std::size_t most);

// Gathers a partition into one vector. The optional serves as a range of exactly one record.
template <class T>
std::optional<std::vector<T>> gather_partition(const Compute& compute, Records<T>& records) {
  std::optional<std::vector<T>> all(std::in_place);
  const std::size_t most = compute.task().slot_bytes() / 4 * 3;
  std::size_t bytes = 0;
  for (T& record : records) {
    bytes += 2 * sizeof record + payload_bytes(record);  // The vector moves as it grows.
    if (bytes > most) throw_glom_too_large(most);
    all->push_back(std::move(record));
  }
  return all;
}

// ---- zip and cartesian

template <class A, class B>
Generator<std::pair<A, B>> zip_records(const Compute& /*compute*/, Records<A>& left,
                                       Records<B>& right) {
  auto other = right.begin();
  for (A& record : left) {
    if (right.empty()) break;
    std::pair<A, B> both(std::move(record), std::move(*other));
    ++other;
    co_yield std::move(both);
  }
  if (left.empty() && right.empty()) co_return;
  throw UsageError("can only zip RDDs with the same number of elements in each partition");
}

// Pairs each left record with each right record. If the right partition fits in the node's share of
// memory it is kept, and otherwise all of it is computed again for each left record.
template <class A, class Right, class B = Owned<Right>>
Generator<std::pair<A, B>> cross_records(const Compute& compute, Records<A>& left,
                                         Records<B>& right) {
  std::vector<B> kept;
  std::size_t bytes = 0;
  for (auto at = right.begin(); !right.empty() && bytes < compute.table_bytes(); ++at) {
    bytes += 2 * sizeof(B) + payload_bytes(*at);
    kept.push_back(std::move(*at));
  }
  if (!right.empty()) kept = std::vector<B>();
  for (const A& a : left) {
    if (right.empty()) {
      for (auto&& b : kept) co_yield std::pair<A, B>(a, b);
    } else {
      Records<B> again = open_owned<Right>(compute, 1);
      for (B& b : again) co_yield std::pair<A, B>(a, std::move(b));
    }
  }
}

// ---- Salted keys

// Pairs each key with a number below `salts`, in rotation, which spreads a hot key over several
// reducers. Unsalting removes the number again.
struct Salting : StartsWithPartition {
  void start(const Compute& compute) { next = compute.partition() % salts; }
  template <class K, class V>
  std::pair<std::pair<K, int>, V> operator()(std::pair<K, V>& pair) {
    return {{std::move(pair.first), std::exchange(next, (next + 1) % salts)},
            std::move(pair.second)};
  }

  int salts;
  int next;
};

struct Unsalting {
  template <class K, class V>
  std::pair<K, V> operator()(std::pair<std::pair<K, int>, V>& pair) const {
    return {std::move(pair.first.first), std::move(pair.second)};
  }
};

}  // namespace iskra::detail

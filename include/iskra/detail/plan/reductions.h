// The actions that fold an RDD into one value, and `take`. Partial results are merged in the order
// of their partitions, so even a floating-point result is the same in every run.
#pragma once

#include <iskra/detail/plan/builders.h>

namespace iskra::detail {

[[noreturn]] void throw_empty(const UserCall& call);

// The number of partitions at each level of tree_aggregate's tree, from the widest to the
// narrowest.
std::vector<int> tree_levels(const UserCall& call, int partitions, int depth);

// How many more partitions `take` should try, having found `found` of the `wanted` records in the
// first `scanned` partitions.
int partitions_to_try(int scanned, std::size_t found, std::size_t wanted);

// A literal zero such as "" or 0 as a value that can be kept.
template <class Zero>
using KeptZero = std::conditional_t<std::is_same_v<Zero, const char*>, std::string, Owned<Zero>>;

// Each partition starts from `zero`, and with Results::kConcatenated so may each piece of one.
template <class T, class C, class Add, class Merge>
C aggregate_all(const Rdd<T>& rdd, const UserCall& call, C zero, const Add& add, Merge merge,
                Results results = Results::kWhole) {
  const auto fold_partition = [](C& start, Add& f, const Compute&, Input<T>& input) {
    C total = std::move(start);
    input.for_each([&](T& record) { fold_into(f, total, own(std::move(record))); });
    return total;
  };
  check_serializable<C>();
  for (auto&& part : summaries(rdd, call, iskra::bind(fold_partition, zero, add), results)) {
    fold_into(merge, zero, C(std::move(part)));
  }
  return zero;
}

// Makes a reduction a fold over optionals, whose zero is "nothing yet".
template <class V, class F>
auto on_optionals(const F& f) {
  const auto add = []<class Value>(F& g, std::optional<V>& total, Value&& value) {
    if constexpr (std::is_same_v<Plain<Value>, V>) {
      if (total) {
        fold_into(g, *total, std::forward<Value>(value));
      } else {
        total.emplace(std::forward<Value>(value));
      }
    } else if (value) {
      if (total) {
        fold_into(g, *total, std::move(*value));
      } else {
        total = std::forward<Value>(value);
      }
    }
  };
  return iskra::bind(add, f);
}

template <class V>
V value_or_throw(std::optional<V> total, const UserCall& call) {
  if (!total) throw_empty(call);
  return std::move(*total);
}

template <class T, class F>
Owned<T> reduce_all(const Rdd<T>& rdd, const UserCall& call, const F& f) {
  const auto add = on_optionals<Owned<T>>(f);
  return value_or_throw(
      aggregate_all(rdd, call, std::optional<Owned<T>>(), add, add, Results::kConcatenated), call);
}

// Sends key i to partition i, so that each level of a tree is even.
struct OwnPartition {
  [[nodiscard]] int partitions() const { return count; }
  int operator()(int key) const { return key; }
  bool operator==(const OwnPartition&) const = default;

  int count;
};

template <class T, class C, class Add, class Merge>
C aggregate_in_tree(const Rdd<T>& rdd, const UserCall& call, const C& zero, const Add& add,
                    const Merge& merge, int depth) {
  const std::vector<int> levels = tree_levels(call, rdd.partitions(), depth);
  const auto fold_partition = [](C& start, Add& f, const Compute&, Records<Owned<T>>& records) {
    std::optional<C> total(std::in_place, std::move(start));
    for (Owned<T>& record : records) fold_into(f, *total, std::move(record));
    return total;
  };
  Rdd<C> partial =
      partitions_mapped(call, iskra::bind(fold_partition, zero, add), kDropsPartitioner, rdd);
  for (const int count : levels) {
    const auto assign = [count](const Compute& compute, Records<C>& totals) {
      std::vector<std::pair<int, C>> keyed;
      for (C& total : totals) keyed.emplace_back(compute.partition() % count, std::move(total));
      return keyed;
    };
    const auto merged =
        aggregated(partitions_mapped(call, assign, kDropsPartitioner, partial), call, zero, merge,
                   merge, Access::erased(Partitioning<int>(OwnPartition{count})));
    partial = mapped(merged, call, TakeValue{}, kDropsPartitioner);
  }
  return aggregate_all(partial, call, zero, merge, merge);
}

// The `count` first records in the order of `before`.
template <class T, class Before>
std::vector<Owned<T>> smallest(const Rdd<T>& rdd, const UserCall& call, std::int64_t count,
                               Before before) {
  using Heap = std::vector<Owned<T>>;
  if (count <= 0) return {};
  const auto offer = [count](Before& order, Heap& heap, Owned<T>&& record) {
    const auto less = on_values<Owned<T>>(order);
    if (std::ssize(heap) == count) {
      if (!less(record, heap.front())) return;
      std::pop_heap(heap.begin(), heap.end(), less);
      heap.pop_back();
    }
    heap.push_back(std::move(record));
    std::push_heap(heap.begin(), heap.end(), less);
  };
  const auto merge = [&](Heap& heap, Heap&& other) {
    for (auto&& record : other) offer(before, heap, Owned<T>(std::move(record)));
  };
  Heap heap = aggregate_all(rdd, call, Heap{}, iskra::bind(offer, before), merge);
  std::sort_heap(heap.begin(), heap.end(), on_values<Owned<T>>(before));
  return heap;
}

// Collects the first `wanted` records, in jobs that each try more partitions than the last.
template <class T>
std::vector<Owned<T>> scan_for(const Rdd<T>& rdd, const UserCall& call, std::size_t wanted) {
  const Collector collector(rdd, call, wanted);
  std::vector<Owned<T>> records;
  for (int scanned = 0; records.size() < wanted && scanned < rdd.partitions();) {
    std::vector<int> next;
    for (int left = partitions_to_try(scanned, records.size(), wanted);
         left > 0 && scanned < rdd.partitions(); --left) {
      next.push_back(scanned++);
    }
    collector.append(records, next);
  }
  return records;
}

template <class T>
std::vector<Owned<T>> taken(const Rdd<T>& rdd, const UserCall& call, std::int64_t count) {
  const auto wanted = static_cast<std::size_t>(std::max<std::int64_t>(count, 0));
  return retry_if_input_changed([&] { return scan_for(rdd, call, wanted); });
}

}  // namespace iskra::detail

// The transformations of every Rdd<T> that shuffle, which means that they move records between
// partitions through the executors' disks. The records must therefore be serializable. Any thread
// of the driver may call them, and a task may not.
//
// iskra/rdd.h has the rules that all operations share, and explains Owned<T>.
#pragma once

#include <iskra/detail/plan/sorts.h>
#include <iskra/rdd/narrow.h>

namespace iskra::detail {

// The combining function for keys that carry no value. It does nothing, so that combining by key
// only drops the repeats of each key.
struct KeepFirst {
  void operator()(std::monostate& /*kept*/, std::monostate /*dropped*/) const {}
};

// The base class that gives every Rdd<T> its transformations with a shuffle. Programs call them on
// an Rdd, and never name this class.
template <class T>
class ShuffleOperations : public NarrowOperations<T> {
 public:
  // Returns the same records in exactly `partitions` partitions of about equal size. It always
  // shuffles, and the result has no partitioner. To get fewer partitions without a shuffle, use
  // coalesce. Throws UsageError if `partitions` is not positive.
  Rdd<Owned<T>> repartition(int partitions, CallSite site = CallSite::current()) const {
    return redistributed(this->self(), {"repartition", site},
                         Registered<&write_round_robin<T>>::kId, partitions);
  }

  // Returns each different record once, in no particular order. Records are compared as keys are.
  // The result has `partitions` partitions, or by default as many as this RDD.
  //
  // It shuffles, unless this RDD has a partitioner, the number of partitions stays the same, and T
  // does not use an == and a std::hash of its own. Only then does the result keep the partitioner.
  // Throws UsageError if `partitions` is not positive.
  Rdd<Owned<T>> distinct(std::optional<int> partitions = {},
                         CallSite site = CallSite::current()) const {
    const UserCall call{"distinct", site};
    const int count = partitions.value_or(this->partitions());
    // Under any partitioner, records with equal encodings already share a partition.
    const bool in_place = !kUsesOwnHash<T> && this->partitioner() && count == this->partitions();
    const auto unique =
        combined(mapped(this->self(), call, AsKey{}, in_place), call, Identity{}, KeepFirst{},
                 KeepFirst{}, in_place ? nullptr : hash_partitioner<Owned<T>>(count));
    return mapped(unique, call, TakeKey{}, in_place);
  }

  // Groups the records by the key `f(record)`, and returns an Rdd<std::pair<K,
  // std::vector<Owned<T>>>> with one record for each key. It always shuffles. `partitioning` is a
  // number of partitions, a partitioner, or {} for the default.
  //
  // `f` takes a const T&. It is copied to the executors, so it may capture only plain data by
  // value; pass anything else with iskra::bind. The job fails if one group does not fit in a task's
  // memory.
  template <class F, class K = KeyOf<F, T>>
  auto group_by(F f, const std::type_identity_t<Partitioning<K>>& partitioning = {},
                CallSite site = CallSite::current()) const {
    const UserCall call{"group_by", site};
    // The default follows from this RDD's partitioner, which the keyed one no longer has.
    const AnyPartitioner chosen = Access::partitioner(choose(partitioning, {this->node_}));
    return grouped(call, Partitioning<K>(chosen),
                   keyed_by(this->self(), call, record_function<Returns::kKey, const T&>(f)));
  }

  // Returns the records sorted across all partitions by the key `f(record)`, in the order of
  // iskra::Less, or in the reverse order if `ascending` is false. It shuffles into `partitions`
  // partitions, by default as many as this RDD has, and into fewer if there are few different keys
  // or the keys are huge; see sort_by_key.
  //
  // To choose the ranges of several partitions, this call runs jobs that sample the keys. `f` takes
  // a const T& and may be called again for the sort, so it must give the same key each time. For
  // several columns, return a std::tuple, and wrap any of them in iskra::descending. `f` is copied
  // to the executors, so it may capture only plain data by value; pass anything else with
  // iskra::bind. Throws UsageError if `partitions` is not positive, and JobError if the sampling
  // fails.
  template <class F>
  Rdd<Owned<T>> sort_by(F f, std::same_as<bool> auto ascending, std::optional<int> partitions = {},
                        CallSite site = CallSite::current()) const {
    const UserCall call{"sort_by", site};
    const auto& key = record_function<Returns::kSortKey, const T&>(f);
    return mapped(
        sorted(keyed_by(this->self(), call, key), this->node_, call, Less{}, ascending, partitions),
        call, TakeValue{}, kDropsPartitioner);
  }

  // Works like sort_by(f, true, partitions), in the order of a comparator; see sort_by_key(less).
  template <class F, MayBeComparator Before>
  Rdd<Owned<T>> sort_by(F f, Before less, std::optional<int> partitions = {},
                        CallSite site = CallSite::current()) const {
    const UserCall call{"sort_by", site};
    const auto& key = record_function<Returns::kSortKey, const T&>(f);
    return mapped(sorted_by_comparator(keyed_by(this->self(), call, key), this->node_, call, less,
                                       partitions),
                  call, TakeValue{}, kDropsPartitioner);
  }

  // Returns the records in ascending order of the key `f(record)`, in at most as many partitions as
  // this RDD has. It shuffles, and with several partitions this call runs jobs that sample
  // the keys. The overload with `ascending` has the details.
  template <class F>
  Rdd<Owned<T>> sort_by(F f, CallSite site = CallSite::current()) const {
    return sort_by(f, true, {}, site);
  }

  // Returns the records that are in both RDDs, each once and in no particular order. Records are
  // compared as keys are. It shuffles both RDDs, and the result has no partitioner. `partitioning`
  // is a number of partitions, a partitioner of whole records, or {} for the default.
  template <class U>
  Rdd<Owned<T>> intersection(const Rdd<U>& other, const Partitioning<Owned<T>>& partitioning = {},
                             CallSite site = CallSite::current()) const {
    const UserCall call{"intersection", site};
    const auto left = as_keys(this->self(), call);
    const auto right = as_keys(other, call);
    const PartitionerPtr chosen = choose(partitioning, {Access::node(left), Access::node(right)});
    const auto once = [&](const auto& keys) {
      return combined(keys, call, Identity{}, KeepFirst{}, KeepFirst{}, chosen);
    };
    const auto both = joined<JoinKind::kInner>(
        call, Partitioning<Owned<T>>(Access::partitioner(chosen)), once(left), once(right));
    return mapped(both, call, TakeKey{}, kDropsPartitioner);
  }

  // Returns the records of this RDD that are not in `other`, each as often as it occurs here.
  // Records are compared as keys are. It shuffles both RDDs, and the result has no partitioner.
  // `partitioning` is a number of partitions, a partitioner of whole records, or {} for as many
  // partitions as this RDD has.
  template <class U>
  Rdd<Owned<T>> subtract(const Rdd<U>& other, Partitioning<Owned<T>> partitioning = {},
                         CallSite site = CallSite::current()) const {
    const UserCall call{"subtract", site};
    if (!Access::erased(partitioning)) partitioning = std::max(this->partitions(), 1);
    const auto rest = joined<JoinKind::kLeftOnly>(call, partitioning, as_keys(this->self(), call),
                                                  as_keys(other, call));
    return mapped(rest, call, TakeKey{}, kDropsPartitioner);
  }

 protected:
  using NarrowOperations<T>::NarrowOperations;

 private:
  // Returns an Rdd<std::pair<U, std::monostate>> in which each record is a key without a value, so
  // that operations by key can compare whole records.
  template <class U>
  static auto as_keys(const Rdd<U>& rdd, const UserCall& call) {
    check_hashable<U>();
    return mapped(rdd, call, AsKey{}, kDropsPartitioner);
  }
};

}  // namespace iskra::detail

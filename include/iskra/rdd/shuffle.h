// The operations of every Rdd<T> that shuffle. docs/api.md describes each.
#pragma once

#include <iskra/rdd/narrow.h>

namespace iskra::detail {

struct KeepFirst {
  void operator()(std::monostate& /*kept*/, std::monostate /*dropped*/) const {}
};

template <class T>
class ShuffleOperations : public NarrowOperations<T> {
 public:
  Rdd<Owned<T>> repartition(int partitions, CallSite site = CallSite::current()) const {
    return redistributed(this->self(), {"repartition", site},
                         Registered<&write_round_robin<T>>::kId, partitions);
  }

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

  template <class F, class K = Owned<Plain<std::invoke_result_t<F&, const T&>>>>
  auto group_by(F f, const std::type_identity_t<Partitioning<K>>& partitioning = {},
                CallSite site = CallSite::current()) const {
    const UserCall call{"group_by", site};
    // The default follows from this RDD's partitioner, which the keyed one no longer has.
    const AnyPartitioner chosen = Access::partitioner(choose(partitioning, {this->node_}));
    return grouped(call, Partitioning<K>(chosen), keyed_by(this->self(), call, f));
  }

  // Runs a job to sample the keys.
  template <class F>
  Rdd<Owned<T>> sort_by(F f, std::same_as<bool> auto ascending, std::optional<int> partitions = {},
                        CallSite site = CallSite::current()) const {
    const UserCall call{"sort_by", site};
    return mapped(sorted(keyed_by(this->self(), call, f), call, ascending, partitions), call,
                  TakeValue{}, kDropsPartitioner);
  }
  template <class F>
  Rdd<Owned<T>> sort_by(F f, CallSite site = CallSite::current()) const {
    return sort_by(f, true, {}, site);
  }

  // The records that are in both, each once.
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

  // The records that are not in `other`, repeats kept.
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
  template <class U>
  static auto as_keys(const Rdd<U>& rdd, const UserCall& call) {
    check_hashable<U>();
    return mapped(rdd, call, AsKey{}, kDropsPartitioner);
  }
};

}  // namespace iskra::detail

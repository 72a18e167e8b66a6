// The operations of every Rdd<T> that need no shuffle. docs/api.md describes each.
#pragma once

#include <iskra/detail/engine/partition_operators.h>
#include <iskra/detail/plan/builders.h>
#include <iskra/detail/plan/narrow_nodes.h>
#include <iskra/detail/plan/sampling.h>
#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>

#include <map>

namespace iskra::detail {

template <class T>
class NarrowOperations : public AnyRdd {
 public:
  template <class F>
  auto map(F f, CallSite site = CallSite::current()) const {
    static_assert(!std::is_void_v<CallResult<F, T>>,
                  "Iskra: map's function must return a record; use foreach for side effects.");
    check_shippable<F>();
    return mapped(self(), {"map", site}, f, kDropsPartitioner);
  }

  template <class F>
  auto flat_map(F f, CallSite site = CallSite::current()) const {
    check_range_function<F, T, typename FlatMapStream<T, F>::Range>();
    return flat_mapped(self(), {"flat_map", site}, f, kDropsPartitioner);
  }

  template <class F>
  Rdd<T> filter(F keep, CallSite site = CallSite::current()) const {
    return filtered(self(), {"filter", site}, keep);
  }

  template <class F>
  auto map_partitions(F f, Flag preserves_partitioning = false,
                      CallSite site = CallSite::current()) const {
    return partitions_mapped({"map_partitions", site}, on_records(f), preserves_partitioning,
                             self());
  }

  template <class F>
  auto map_partitions_with_index(F f, Flag preserves_partitioning = false,
                                 CallSite site = CallSite::current()) const {
    const auto with_index = [](F& g, const Compute& compute,
                               Records<Owned<T>>& records) -> decltype(auto) {
      return g(compute.partition(), records);
    };
    return partitions_mapped({"map_partitions_with_index", site}, iskra::bind(with_index, f),
                             preserves_partitioning, self());
  }

  auto glom(CallSite site = CallSite::current()) const {
    return partitions_mapped({"glom", site}, fn<&gather_partition<Owned<T>>>, kDropsPartitioner,
                             self());
  }

  template <class F>
  auto key_by(F f, CallSite site = CallSite::current()) const {
    return keyed_by(self(), {"key_by", site}, f);
  }

  template <class U>
  auto union_with(const Rdd<U>& other, CallSite site = CallSite::current()) const {
    static_assert(std::is_same_v<Owned<T>, Owned<U>>,
                  "Iskra: union_with needs two RDDs of the same record type.");
    if constexpr (std::is_same_v<T, U>) {
      return Access::rdd<T>(union_node({node_, Access::node(other)}, {"union_with", site}));
    } else {
      return owned(self(), site).union_with(owned(other, site), site);
    }
  }

  Rdd<Owned<T>> coalesce(int partitions, Flag shuffle = false,
                         CallSite site = CallSite::current()) const {
    const UserCall call{"coalesce", site};
    if constexpr (kSerializable<T>) {
      if (shuffle)
        return redistributed(self(), call, Registered<&write_round_robin<T>>::kId, partitions);
    } else if (shuffle) {
      throw_usage(call, "a shuffle needs records that can be serialized");
    }
    return owned(Access::rdd<T>(coalesced_node(node_, call, partitions)), site);
  }

  // `keep` runs on the driver, with each partition's index.
  template <class F>
  Rdd<T> prune_partitions(F keep, CallSite site = CallSite::current()) const {
    std::vector<int> kept = all_partitions(node_);
    std::erase_if(kept, [&](int partition) { return !keep(partition); });
    return Access::rdd<T>(pruned_node(node_, {"prune_partitions", site}, kept));
  }

  template <class U>
  auto cartesian(const Rdd<U>& other, CallSite site = CallSite::current()) const {
    using Cross = Named<&cross_records<Owned<T>, U>>;
    return Access::rdd<std::pair<Owned<T>, Owned<U>>>(
        cartesian_node(node_, Access::node(other), {"cartesian", site},
                       stream_id<PartitionsStream<Cross, T, U>>(), shipped(Cross{})));
  }

  template <class U>
  auto zip(const Rdd<U>& other, CallSite site = CallSite::current()) const {
    return partitions_mapped({"zip", site}, fn<&zip_records<Owned<T>, Owned<U>>>, kDropsPartitioner,
                             self(), other);
  }

  template <class B, class F>
  auto zip_partitions(const Rdd<B>& second, F f, CallSite site = CallSite::current()) const {
    return zip_partitions(second, false, f, site);
  }
  template <class B, class F>
  auto zip_partitions(const Rdd<B>& second, Flag preserves_partitioning, F f,
                      CallSite site = CallSite::current()) const {
    return partitions_mapped({"zip_partitions", site}, on_records(f), preserves_partitioning,
                             self(), second);
  }
  template <class B, class C, class F>
  auto zip_partitions(const Rdd<B>& second, const Rdd<C>& third, F f,
                      CallSite site = CallSite::current()) const {
    return partitions_mapped({"zip_partitions", site}, on_records(f), kDropsPartitioner, self(),
                             second, third);
  }
  template <class B, class C, class D, class F>
  auto zip_partitions(const Rdd<B>& second, const Rdd<C>& third, const Rdd<D>& fourth, F f,
                      CallSite site = CallSite::current()) const {
    return partitions_mapped({"zip_partitions", site}, on_records(f), kDropsPartitioner, self(),
                             second, third, fourth);
  }

  // Runs a job to count all partitions but the last.
  auto zip_with_index(CallSite site = CallSite::current()) const {
    const UserCall call{"zip_with_index", site};
    std::vector<int> counted = all_partitions(node_);
    std::vector<std::int64_t> firsts(counted.empty() ? 0 : 1);
    if (counted.size() > 1) {
      counted.pop_back();
      for (const std::int64_t count : counts(self(), call, counted))
        firsts.push_back(firsts.back() + count);
    }
    return numbered(call, firsts, 1, true);
  }

  auto zip_with_unique_id(CallSite site = CallSite::current()) const {
    const std::vector<int> indexes = all_partitions(node_);
    return numbered({"zip_with_unique_id", site}, {indexes.begin(), indexes.end()}, partitions(),
                    false);
  }

  Rdd<Owned<T>> sample(Flag with_replacement, double fraction,
                       std::optional<std::uint64_t> seed = {},
                       CallSite site = CallSite::current()) const {
    const UserCall call{"sample", site};
    check_fraction(call, with_replacement, fraction);
    return sampled(
        self(), call, with_replacement, [fraction](const Owned<T>&) { return fraction; },
        seed_or_next(node_, seed));
  }

  std::vector<Rdd<T>> random_split(const std::vector<double>& weights,
                                   std::optional<std::uint64_t> seed = {},
                                   CallSite site = CallSite::current()) const {
    const UserCall call{"random_split", site};
    const std::vector<double> shares = shares_of(call, weights);
    const std::uint64_t common = seed_or_next(node_, seed);
    const AccumulatorId watch = new_split_watch(node_, call);
    std::vector<Rdd<T>> parts;
    parts.reserve(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      parts.push_back(
          filtered(self(), call, KeepDrawn{{}, {}, shares[i], shares[i + 1], common, watch}));
    }
    return parts;
  }

  // A string is cut into words at spaces. No shell is involved.
  auto pipe(std::string_view command, const std::map<std::string, std::string>& environment = {},
            CallSite site = CallSite::current()) const {
    return pipe(command_words(command), environment, site);
  }
  auto pipe(std::initializer_list<std::string> command,
            const std::map<std::string, std::string>& environment = {},
            CallSite site = CallSite::current()) const {
    return pipe(std::vector(command), environment, site);
  }
  auto pipe(const std::vector<std::string>& command,
            const std::map<std::string, std::string>& environment = {},
            CallSite site = CallSite::current()) const {
    const UserCall call{"pipe", site};
    check_printable<T>();
    if (command.empty()) throw_usage(call, "the command is empty");
    return Access::rdd<Dependent<std::string, T>>(
        narrow_node(node_, call, NodeKind::kPerPartition, Registered<&pipe_text<T>>::kId,
                    shipped(PipeArguments{command, environment}), kDropsPartitioner));
  }

 protected:
  using AnyRdd::AnyRdd;

  [[nodiscard]] Rdd<T> self() const { return Access::rdd<T>(node_); }

 private:
  template <class F>
  static auto on_records(const F& f) {
    const auto drop_compute = [](F& g, const Compute&, auto&... records) -> decltype(auto) {
      return g(records...);
    };
    return iskra::bind(drop_compute, f);
  }

  auto numbered(const UserCall& call, const std::vector<std::int64_t>& firsts, std::int64_t apart,
                bool counted) const {
    return Access::rdd<std::pair<T, std::int64_t>>(
        numbered_node(node_, call, Registered<&open_numbered<T>>::kId,
                      shipped(Numbering{{}, apart, 0}), firsts, counted));
  }
};

}  // namespace iskra::detail

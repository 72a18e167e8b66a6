// The transformations of every Rdd<T> that need no shuffle: each partition of the result is
// computed from one partition of each input, or from a few. Any thread of the driver may call them,
// and a task may not.
//
// iskra/rdd.h has the rules that all operations share, and explains Owned<T>.
#pragma once

#include <iskra/detail/engine/partition_operators.h>
#include <iskra/detail/plan/builders.h>
#include <iskra/detail/plan/missing_operations.h>
#include <iskra/detail/plan/narrow_nodes.h>
#include <iskra/detail/plan/sampling.h>
#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>

#include <map>

namespace iskra::detail {

// The base class that gives every Rdd<T> its transformations without a shuffle. Programs call them
// on an Rdd, and never name this class.
template <class T>
class NarrowOperations : public MissingOperations<T> {
 public:
  // Returns an Rdd<U> with `f(record)` in place of each record, where U is the type that `f`
  // returns. Nothing runs until an action, and there is no shuffle. The result has no partitioner,
  // because `f` may change the keys; map_values keeps it.
  //
  // `f` must return a value. It is copied to the executors, so it may capture only plain data by
  // value; pass anything else with iskra::bind.
  template <class F>
  auto map(F f, CallSite site = CallSite::current()) const {
    return mapped(self(), {"map", site}, record_function<Returns::kRecord, T>(f),
                  kDropsPartitioner);
  }

  // Returns an Rdd<U> with all the elements of `f(record)` in place of each record. `f` returns a
  // range of U: a container, a view, a std::optional or a Generator. Nothing runs until an action,
  // and there is no shuffle. The result has no partitioner.
  //
  // If `f` returns a view into its record, it must take the record by reference. It is copied to
  // the executors, so it may capture only plain data by value; pass anything else with iskra::bind.
  template <class F>
  auto flat_map(F f, CallSite site = CallSite::current()) const {
    const auto& g = record_function<Returns::kRange, T>(f);
    using G = std::remove_cvref_t<decltype(g)>;
    check_range_function<G, T, typename FlatMapStream<T, G>::Range>();
    return flat_mapped(self(), {"flat_map", site}, g, kDropsPartitioner);
  }

  // Returns the records for which `keep(record)` is true, and keeps the partitioner. Nothing runs
  // until an action, and there is no shuffle.
  //
  // `keep` is copied to the executors, so it may capture only plain data by value; pass anything
  // else with iskra::bind.
  template <class F>
  Rdd<T> filter(F keep, CallSite site = CallSite::current()) const {
    return filtered(self(), {"filter", site}, record_function<Returns::kBool, const T&>(keep));
  }

  // Calls `f(records)` once for each partition, and returns an Rdd<U> of the elements that the
  // calls return. `f` takes a Records<Owned<T>>& and returns a range of U: a container, a view, a
  // std::optional or a Generator. Nothing runs until an action, and there is no shuffle.
  //
  // The result keeps this RDD's partitioner only if `preserves_partitioning` is true, which is your
  // promise that `f` changes no key. `f` is copied to the executors, so it may capture only plain
  // data by value; pass anything else with iskra::bind.
  template <class F>
  auto map_partitions(F f, Flag preserves_partitioning = false,
                      CallSite site = CallSite::current()) const {
    const auto& g = record_function<Returns::kRange, Records<Owned<T>>&>(f);
    return partitions_mapped({"map_partitions", site}, on_records(g), preserves_partitioning,
                             self());
  }

  // Works like map_partitions, but calls `f(index, records)`, where `index` is the partition's
  // number as an int. Returns an Rdd<U>, where U is the element type of the range that `f` returns.
  // Nothing runs until an action, and there is no shuffle.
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

  // Returns an Rdd<std::vector<Owned<T>>> in which each partition is one record: the vector of all
  // that the partition held. Nothing runs until an action, and there is no shuffle. The job fails
  // if a partition does not fit in three quarters of a task slot's memory.
  auto glom(CallSite site = CallSite::current()) const {
    return partitions_mapped({"glom", site}, fn<&gather_partition<Owned<T>>>, kDropsPartitioner,
                             self());
  }

  // Returns an Rdd<std::pair<K, T>> that pairs each record with the key `f(record)`. `f` takes a
  // const T& and returns the K. Nothing runs until an action, and there is no shuffle.
  //
  // `f` is copied to the executors, so it may capture only plain data by value; pass anything else
  // with iskra::bind.
  template <class F>
  auto key_by(F f, CallSite site = CallSite::current()) const {
    return keyed_by(self(), {"key_by", site}, record_function<Returns::kKey, const T&>(f));
  }

  // Returns an Rdd<T> with the records of both RDDs, repeats included. The record types must be the
  // same, except that one may hold views where the other holds strings; the result is then an
  // Rdd<Owned<T>>. Nothing runs until an action, and there is no shuffle.
  //
  // If both RDDs have equal partitioners, partitions with the same index are put together and the
  // partitioner is kept. Otherwise the partitions of `other` follow those of this RDD. Throws
  // UsageError if `other` belongs to another Context.
  template <class U>
  auto union_with(const Rdd<U>& other, CallSite site = CallSite::current()) const {
    static_assert(std::is_same_v<Owned<T>, Owned<U>>,
                  "Iskra: union_with needs two RDDs of the same record type.");
    if constexpr (std::is_same_v<T, U> || !std::is_same_v<Owned<T>, Owned<U>>) {
      return Access::rdd<T>(union_node({node_, Access::node(other)}, {"union_with", site}));
    } else {
      return owned(self(), site).union_with(owned(other, site), site);
    }
  }

  // Returns the same records in at most `partitions` partitions, each made of neighbouring
  // partitions of this RDD. That needs no shuffle, but the work before it then runs in that many
  // tasks too. With `shuffle`, it shuffles into exactly `partitions` partitions, as repartition
  // does. The result has no partitioner.
  //
  // Throws UsageError if `partitions` is not positive, or if `shuffle` is true and T is not
  // serializable.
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

  // Returns only the partitions for which `keep(index)` is true, so that a job never computes the
  // others. They are numbered from 0 again, and the result has no partitioner. It runs no job and
  // does not shuffle.
  //
  // `keep` takes an int. It runs on the driver, during this call, so it may capture anything.
  template <class F>
  Rdd<T> prune_partitions(F keep, CallSite site = CallSite::current()) const {
    std::vector<int> kept = all_partitions(node_);
    std::erase_if(kept, [&](int partition) { return !keep(partition); });
    return Access::rdd<T>(pruned_node(node_, {"prune_partitions", site}, kept));
  }

  // Returns an Rdd<std::pair<Owned<T>, Owned<U>>> that pairs every record of this RDD with every
  // record of `other`. Nothing runs until an action, and there is no shuffle.
  //
  // The result has a partition for each pair of input partitions, so each input is computed many
  // times unless it is cached. Throws UsageError if that makes more partitions than an RDD can
  // have.
  template <class U>
  auto cartesian(const Rdd<U>& other, CallSite site = CallSite::current()) const {
    using Cross = Named<&cross_records<Owned<T>, U>>;
    return Access::rdd<std::pair<Owned<T>, Owned<U>>>(
        cartesian_node(node_, Access::node(other), {"cartesian", site},
                       stream_id<PartitionsStream<Cross, T, U>>(), shipped(Cross{})));
  }

  // Returns an Rdd<std::pair<Owned<T>, Owned<U>>> that pairs the records of the two RDDs by
  // position. Nothing runs until an action, and there is no shuffle.
  //
  // Throws UsageError if the RDDs have different numbers of partitions. The job fails if two
  // partitions with the same index have different numbers of records.
  template <class U>
  auto zip(const Rdd<U>& other, CallSite site = CallSite::current()) const {
    return partitions_mapped({"zip", site}, fn<&zip_records<Owned<T>, Owned<U>>>, kDropsPartitioner,
                             self(), other);
  }

  // Calls `f(records, second_records)` once for each partition index, and returns an Rdd<U> of the
  // elements that the calls return. `f` takes a Records<Owned<T>>& and a Records<Owned<B>>&, and
  // returns a range of U. Nothing runs until an action, and there is no shuffle. The result has no
  // partitioner.
  //
  // `f` is copied to the executors, so it may capture only plain data by value; pass anything else
  // with iskra::bind. Throws UsageError if the RDDs have different numbers of partitions.
  template <class B, class F>
  auto zip_partitions(const Rdd<B>& second, F f, CallSite site = CallSite::current()) const {
    return zip_partitions(second, false, f, site);
  }

  // Works like zip_partitions(second, f), and returns an Rdd<U> too. If `preserves_partitioning` is
  // true, the result keeps this RDD's partitioner, which is your promise that its keys still lie
  // where that partitioner puts them.
  template <class B, class F>
  auto zip_partitions(const Rdd<B>& second, Flag preserves_partitioning, F f,
                      CallSite site = CallSite::current()) const {
    return partitions_mapped({"zip_partitions", site}, on_records(f), preserves_partitioning,
                             self(), second);
  }

  // Works like zip_partitions(second, f) for three RDDs: `f` takes a Records& for each. Returns an
  // Rdd<U>, where U is the element type of the range that `f` returns.
  template <class B, class C, class F>
  auto zip_partitions(const Rdd<B>& second, const Rdd<C>& third, F f,
                      CallSite site = CallSite::current()) const {
    return partitions_mapped({"zip_partitions", site}, on_records(f), kDropsPartitioner, self(),
                             second, third);
  }

  // Works like zip_partitions(second, f) for four RDDs: `f` takes a Records& for each. Returns an
  // Rdd<U>, where U is the element type of the range that `f` returns.
  template <class B, class C, class D, class F>
  auto zip_partitions(const Rdd<B>& second, const Rdd<C>& third, const Rdd<D>& fourth, F f,
                      CallSite site = CallSite::current()) const {
    return partitions_mapped({"zip_partitions", site}, on_records(f), kDropsPartitioner, self(),
                             second, third, fourth);
  }

  // Returns an Rdd<std::pair<T, std::int64_t>> that pairs each record with its position in the
  // whole RDD, counted from 0. It does not shuffle.
  //
  // If there are several partitions, this call runs a job to count all but the last, and throws
  // JobError if that job fails. A later job fails if a counted partition has another size by then.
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

  // Returns an Rdd<std::pair<T, std::int64_t>> that pairs each record with a number that no other
  // record has. With n partitions, partition k uses k, k + n, k + 2n and so on, so the numbers may
  // have gaps. Unlike zip_with_index it runs no job, and it does not shuffle.
  auto zip_with_unique_id(CallSite site = CallSite::current()) const {
    const std::vector<int> indexes = all_partitions(node_);
    return numbered({"zip_with_unique_id", site}, {indexes.begin(), indexes.end()},
                    this->partitions(), false);
  }

  // Returns a random sample, and keeps the partitioner. Without replacement, each record is kept
  // with the probability `fraction`. With replacement, each appears `fraction` times on average.
  // The size is therefore not exact; take_sample gives an exact one. Nothing runs until an action,
  // and there is no shuffle.
  //
  // Without a `seed`, the Context takes the next of a sequence that is the same in every run.
  // Throws UsageError unless `fraction` is from 0 to 1, or with replacement from 0 to a billion.
  Rdd<Owned<T>> sample(Flag with_replacement, double fraction,
                       std::optional<std::uint64_t> seed = {},
                       CallSite site = CallSite::current()) const {
    const UserCall call{"sample", site};
    check_fraction(call, with_replacement, fraction);
    return sampled(
        self(), call, with_replacement, [fraction](const Owned<T>&) { return fraction; },
        seed_or_next(node_, seed));
  }

  // Returns one RDD for each weight, and puts every record into exactly one of them, at random and
  // in proportion to the weights. Each part keeps the partitioner. Nothing runs until an action,
  // and there is no shuffle. Without a `seed`, the Context takes the next of a sequence that is the
  // same in every run.
  //
  // Records are chosen by their position, and each part computes this RDD again. So an action
  // throws UsageError if a partition comes in another order or size than it did for another part;
  // cache such an RDD first. This call throws UsageError if a weight is negative, or if the weights
  // do not have a positive, finite sum.
  std::vector<Rdd<T>> random_split(const std::vector<double>& weights,
                                   std::optional<std::uint64_t> seed = {},
                                   CallSite site = CallSite::current()) const {
    const UserCall call{"random_split", site};
    const std::vector<double> shares = shares_of(call, weights);
    const std::uint64_t common = seed_or_next(node_, seed);
    const AccumulatorId watch = add_split_check(node_, call);
    std::vector<Rdd<T>> parts;
    parts.reserve(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      parts.push_back(
          filtered(self(), call, KeepDrawn{{}, {}, shares[i], shares[i + 1], common, watch}));
    }
    return parts;
  }

  // Runs `command` once for each partition, and returns an Rdd<std::string> of the lines that it
  // prints. The command reads the partition's records on its standard input, as the lines that
  // save_as_text_file would write. `environment` adds to the executor's variables. Nothing runs
  // until an action, and there is no shuffle.
  //
  // `command` is cut into words at white space. No shell reads it, so quotes, `|` and `*` mean
  // nothing. Throws UsageError if it has no words. A task fails if the command cannot start or does
  // not exit with 0.
  auto pipe(std::string_view command, const std::map<std::string, std::string>& environment = {},
            CallSite site = CallSite::current()) const {
    return pipe(command_words(command), environment, site);
  }

  // Works like pipe with a string, but takes the program and its arguments in braces, so that an
  // argument may hold spaces: `rdd.pipe({"grep", "two words"})`. Returns an Rdd<std::string>.
  auto pipe(std::initializer_list<std::string> command,
            const std::map<std::string, std::string>& environment = {},
            CallSite site = CallSite::current()) const {
    return pipe(std::vector(command), environment, site);
  }

  // Works like pipe with a string, but takes the program and its arguments as a vector, so that an
  // argument may hold spaces. Returns an Rdd<std::string>.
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
  using MissingOperations<T>::MissingOperations;
  using AnyRdd::node_;

  // Returns this RDD as an Rdd<T>, which is the type that the plan's builders take.
  [[nodiscard]] Rdd<T> self() const { return Access::rdd<T>(node_); }

 private:
  // Adapts a user's `f(records...)` to the form that a PartitionsStream calls, which has the task's
  // Compute as its first argument.
  template <class F>
  static auto on_records(const F& f) {
    const auto drop_compute = [](F& g, const Compute&, auto&... records) -> decltype(auto) {
      return g(records...);
    };
    return iskra::bind(drop_compute, f);
  }

  // Returns an Rdd<std::pair<T, std::int64_t>> whose partition i is numbered from `firsts[i]`, in
  // steps of `apart`. `counted` says that `firsts` came from counting the records, in which case
  // each task checks that the count still holds.
  auto numbered(const UserCall& call, const std::vector<std::int64_t>& firsts, std::int64_t apart,
                bool counted) const {
    return Access::rdd<std::pair<T, std::int64_t>>(
        numbered_node(node_, call, Registered<&open_numbered<T>>::kId,
                      shipped(Numbering{{}, apart, 0}), firsts, counted));
  }
};

}  // namespace iskra::detail

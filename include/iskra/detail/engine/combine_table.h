// The aggregator's table for combine_by_key and the operations built on it, such as reduce_by_key.
// It holds one combiner for each key, and emits keys in the order in which they first appeared.
// aggregator.h explains who drives a table and how it spills.
#pragma once

#include <iskra/detail/engine/aggregator.h>
#include <iskra/detail/engine/shuffle_operators.h>
#include <iskra/detail/record/folding.h>

namespace iskra::detail {

// Tracks the heap bytes of combiners that grow as values are merged in. Measuring is linear in
// their size, so it is done at growing intervals, and in between the size is extrapolated.
class GrowthEstimate {
 public:
  void add(std::size_t records, std::size_t payload) {
    records_ += records;
    payload_ += payload;
  }

  template <class Measure>
  std::size_t bytes(Measure&& measure) {
    const std::size_t since = records_ - measured_at_;
    if (since > measured_at_ / 8 || payload_ > measured_ / 8 + 16 * kBatchBytes + records_) {
      measured_ = measure();
      measured_ += measured_ / 2;  // Containers keep spare room.
      measured_at_ = records_;
      payload_ = 0;
    }
    return measured_ + measured_ / 8;
  }

 private:
  std::size_t records_ = 0;
  std::size_t payload_ = 0;
  std::size_t measured_ = 0;
  std::size_t measured_at_ = 0;
};

// The `Create` function of a reduction, in which a key's first value is its combiner.
struct Identity {
  template <class T>
  T operator()(T& value) const {
    return std::move(value);
  }
};

// The input is either pairs T of a key and a value, or pairs of a key and a combiner C. Combiners
// come from a map side that has combined already, and from a spill.
template <class T, class C, class Create, class MergeValue, class MergeCombiners>
class CombineTable final : public Table {
 public:
  using K = Owned<typename T::first_type>;
  using Combined = std::pair<Borrowed<K>, C>;

  // The node's arguments. They hold functions, which ISKRA_RECORD cannot describe, so the struct
  // encodes itself.
  struct Arguments {
    [[nodiscard]] std::string encode() const {
      return shipped(create, merge_value, merge_combiners, input_is_combined);
    }
    static Arguments of(const Compute& compute) {
      Reader in(compute.argument_bytes());
      // The elements of a braced list are evaluated from left to right, which is the encoded order.
      return {unship<Create>(in), unship<MergeValue>(in), unship<MergeCombiners>(in),
              unship<bool>(in)};
    }

    Create create;
    MergeValue merge_value;
    MergeCombiners merge_combiners;
    bool input_is_combined;  // The map side has made combiners of the values already.
  };

  CombineTable(Task& task, Arguments&& arguments)
      : task_(task),
        create_(std::move(arguments.create)),
        merge_value_(std::move(arguments.merge_value)),
        merge_combiners_(std::move(arguments.merge_combiners)),
        values_(task, nullptr),
        combined_(task, nullptr),
        output_(task) {}

  // The operator of the reduce side.
  static StreamPtr open(const Compute& compute) {
    Arguments arguments = Arguments::of(compute);
    const bool input_is_combined = arguments.input_is_combined;
    auto owner = make_new<CombineTable, Table>(compute.task(), std::move(arguments));
    auto* const table = static_cast<CombineTable*>(owner.get());
    if (input_is_combined) {
      table->combined_ = decode_frames<Combined>(compute.task(), compute.open(0));
    } else {
      table->values_ = open_records<T>(compute);
    }
    return aggregate(compute, std::move(owner), 1);
  }

  // The operator of the map side. It never spills: a full table is written to the map output, and
  // the reducer merges the several combiners that a key then has.
  static StreamPtr write_combined(const Compute& compute) {
    ShufflePartitioner<K> partitioner(compute);
    CombineTable table(compute.task(), Arguments::of(compute));
    table.expect_usual_size(compute);
    table.values_ = open_narrow<T>(compute);
    BlockWriter& out = compute.task().map_output();
    const auto flush = [&] {
      table.drain([&](std::size_t number, auto&& write) {
        out.add(partitioner.partition_of(table.index_, number), write);
      });
    };
    if constexpr (std::is_same_v<Create, Identity>) {
      // If a first, small table finds few repeated keys, a large table costs more than it saves
      // unless the partition is very long. So the next values are written uncombined, which is
      // possible because here a value is its own combiner.
      if (!table.fill(std::min(compute.table_bytes(), kTrialBytes)) &&
          3 * table.keys() > 2 * table.taken_) {
        flush();
        write_some_pairs(table.values_, partitioner, out, kUncombinedRecords);
      }
    }
    for (bool ended = false; !ended; flush()) ended = table.fill(compute.table_bytes());
    return nullptr;
  }

  bool fill(std::size_t limit) override {
    return fill_from(
               values_, limit,
               [&](auto& value) {
                 auto owned = own(std::move(value));
                 return first_total<C>(create_, owned);
               },
               [&](C& total, auto& value) {
                 fold_into(merge_value_, total, own(std::move(value)));
               }) &&
           fill_from(
               combined_, limit, [](C& combiner) { return std::move(combiner); },
               [&](C& total, C& other) { fold_into(merge_combiners_, total, std::move(other)); });
  }

  void spill(Spill& spill) override {
    drain([&](std::size_t number, auto&& write) { spill.add(0, index_.hash(number), write); });
  }

  void restart(const Bucket& bucket) override {
    clear();
    combined_ = decode_frames<Combined>(task_, bucket.read(0));
  }

  RawBatch emit() override {
    auto out = output_.fill();
    for (; emitted_ < combiners_.size() && out.has_room(); ++emitted_) {
      out.add([&] {
        return std::pair<K, C>(unpack_key<K>(index_.key(emitted_)),
                               std::move(combiners_[emitted_]));
      });
    }
    return out.batch();
  }

  [[nodiscard]] bool combines_values() const override { return true; }

 private:
  static constexpr std::size_t kTrialBytes = std::size_t{3} << 20;
  static constexpr std::size_t kUncombinedRecords = std::size_t{2} << 20;

  // Whether the table adds numbers, so that a new key can start from zero like any other.
  static constexpr bool kSums = std::is_same_v<Create, Identity> && std::is_arithmetic_v<C> &&
                                std::is_same_v<MergeValue, std::plus<>> &&
                                std::is_same_v<MergeCombiners, std::plus<>>;

  template <class Pair, class First, class Merge>
  bool fill_from(Input<Pair>& input, std::size_t limit, First first, Merge merge) {
    for (std::span<Pair> pairs; !(pairs = chunks_.take(input, keys_)).empty();) {
      if constexpr (kHasPayload<C>) {
        for (const Pair& pair : pairs) growth_.add(1, payload_bytes(pair.second));
      }
      taken_ += pairs.size();
      index_.insert(keys_);
      [[maybe_unused]] C* const added = combiners_.room_for(pairs.size());
      if constexpr (kSums) {
        // Only the negative zero leaves every floating-point number as it is.
        combiners_.extend_to(std::fill_n(added, keys() - combiners_.size(), static_cast<C>(-0.0)));
      }
      C* const combiners = combiners_.data();
      std::size_t size = combiners_.size();
      const std::uint32_t* number = keys_.numbers();
      for (std::size_t i = 0; i < std::min(pairs.size(), KeyBatch::kLookAhead); ++i)
        __builtin_prefetch(combiners + number[i], 1);
      for (Pair& pair : pairs) {
        __builtin_prefetch(combiners + number[KeyBatch::kLookAhead], 1);
        try {
          if (const std::size_t at = *number++; kSums || at < size) {
            merge(combiners[at], pair.second);
          } else {
            combiners_.emplace_back(first(pair.second));
            ++size;
          }
        } catch (...) {
          input.blame(&pair);
          throw;
        }
      }
      if (chunks_.finish_chunk() && bytes() > limit) return false;
    }
    return true;
  }

  std::size_t bytes() {
    // An array that cannot grow in place is held twice while it moves.
    std::size_t total = index_.bytes() + combiners_.size() * sizeof(C) * (kMovesAsBytes<C> ? 1 : 2);
    if constexpr (kHasPayload<C>) {
      total += growth_.bytes([&] {
        std::size_t payload = 0;
        for (const C& combiner : combiners_) payload += payload_bytes(combiner);
        return payload;
      });
    }
    return total;
  }

  // Calls `add(number, write)` for each entry, and empties the table.
  template <class Add>
  void drain(Add add) {
    for (std::size_t number = 0; number < combiners_.size(); ++number) {
      add(number, [&](Writer& out) {
        write_packed_key<K>(out, index_.key(number));
        out.write(combiners_[number]);
      });
    }
    clear();
  }

  void clear() {
    index_.clear();
    combiners_.clear();
    growth_ = {};
    emitted_ = 0;
  }

  Task& task_;
  Create create_;
  MergeValue merge_value_;
  MergeCombiners merge_combiners_;
  Input<T> values_;
  Input<Combined> combined_;
  Buffer<C> combiners_;
  GrowthEstimate growth_;
  Output<std::pair<K, C>> output_;
  std::size_t taken_ = 0;
  std::size_t emitted_ = 0;
};

}  // namespace iskra::detail

// The aggregator's table for group_by_key and cogroup. It holds every value of each key from each
// side. Keys are emitted in the order in which they first appeared, and a group's values keep their
// order of arrival. aggregator.h explains who drives a table and how it spills.
#pragma once

#include <iskra/detail/engine/aggregator.h>

#include <tuple>
#include <vector>

namespace iskra::detail {

// Finds the values of each key in an array that holds values in their order of arrival. A value's
// position is its index in that array, and a key's number is the one that KeyIndex gave it.
class GroupLayout {
 public:
  // Records the key numbers of the next `count` values.
  void add(const std::uint32_t* numbers, std::size_t count);

  // Sorts the positions by key, keeping their order within each key. It must precede `positions`. A
  // loop that prefetches may read KeyBatch::kLookAhead entries past the end of any key's positions.
  void arrange(std::size_t keys);
  // Does the same, but calls `place(position, index)` instead of keeping the sorted positions.
  template <class Place>
  void arrange_with(std::size_t keys, Place place) {
    std::uint32_t* const next = find_starts(keys);
    std::uint32_t position = 0;
    for (const std::uint32_t number : std::span(numbers_.data(), numbers_.size()))
      place(position++, next[number]++);
  }
  // Once the positions are arranged, a key's are those from its start up to the next key's.
  [[nodiscard]] std::uint32_t start(std::size_t number) const { return starts_[number]; }
  [[nodiscard]] std::span<const std::uint32_t> positions(std::size_t number) const {
    return {order_.data() + starts_[number], order_.data() + starts_[number + 1]};
  }

  [[nodiscard]] std::uint32_t number_at(std::size_t position) const { return numbers_[position]; }
  [[nodiscard]] std::size_t bytes(std::size_t keys) const {
    return (2 * numbers_.size() + keys) * sizeof(std::uint32_t);
  }
  void clear() { numbers_.clear(); }

 private:
  std::uint32_t* find_starts(std::size_t keys);

  Buffer<std::uint32_t> numbers_;
  Buffer<std::uint32_t> starts_;
  Buffer<std::uint32_t> order_;
};

// The values of some pairs T, and the key of each. They lie in one array, so that a value or a new
// key needs no allocation of its own. The table owns the KeyIndex, which all its sides share.
//
// The index keeps one form of each key, although equal keys may differ, as 0.0 and -0.0 do. With
// `WholePairs`, each value is its whole pair, and so keeps its own form of the key.
template <class T, bool WholePairs = false>
class GroupValues {
 public:
  using K = Owned<typename T::first_type>;
  using V = Owned<std::conditional_t<WholePairs, T, typename T::second_type>>;

  // Inserts the keys of at most KeyBatch::kSize pairs in `index`, and moves their values here.
  void add(std::span<T> pairs, KeyIndex& index, KeyBatch& keys) {
    keys.pack(pairs);
    index.insert(keys);
    layout_.add(keys.numbers(), pairs.size());
    if constexpr (kHasPayload<V>) {
      for (T& pair : pairs)
        payload_ += payload_bytes(values_.emplace_back(own(std::move(value_of(pair)))));
    } else {
      V* value = values_.room_for(pairs.size());
      for (T& pair : pairs) std::construct_at(value++, std::move(value_of(pair)));
      values_.extend_to(value);
    }
  }

  // A value may be held twice: while the array moves, or while its group is handed out.
  [[nodiscard]] std::size_t bytes(std::size_t keys) const {
    return 2 * values_.size() * sizeof(V) + payload_ + layout_.bytes(keys);
  }

  void spill(const KeyIndex& index, Spill& spill, std::uint32_t side) {
    for (std::size_t position = 0; position < values_.size(); ++position) {
      const std::uint32_t number = layout_.number_at(position);
      spill.add(side, index.hash(number), [&](Writer& out) {
        if constexpr (!WholePairs) write_packed_key<K>(out, index.key(number));
        out.write(values_[position]);
      });
    }
    clear();
  }

  void clear() {
    values_.clear();
    layout_.clear();
    payload_ = 0;
  }

  // Whether each key of an index that serves only these values has exactly one. A key's number is
  // then the position of its value, and a join needs no arranged layout.
  [[nodiscard]] bool is_unique(const KeyIndex& index) const { return size() == index.size(); }
  // A join calls this after the last `add`.
  void arrange_for_probes(const KeyIndex& index) {
    if (!is_unique(index)) layout_.arrange(index.size());
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] const GroupLayout& layout() const { return layout_; }
  void prefetch(std::size_t position) const { __builtin_prefetch(values_.data() + position); }
  V& value_at(std::size_t position) { return values_[position]; }
  [[nodiscard]] const V& value_at(std::size_t position) const { return values_[position]; }

  // It must precede `take_group`, and may move the values.
  void arrange_groups(std::size_t keys) {
    if constexpr (kSortsValues) {
      Buffer<V> sorted;
      V* const to = sorted.room_for(size());
      layout_.arrange_with(
          keys, [to, from = values_.data()](std::uint32_t position, std::uint32_t index) {
            std::construct_at(to + index, from[position]);
          });
      sorted.extend_to(to + size());
      values_.swap(sorted);
    } else {
      layout_.arrange(keys);
    }
  }

  std::vector<V> take_group(std::size_t number) {
    if constexpr (kSortsValues) {
      return std::vector<V>(values_.data() + layout_.start(number),
                            values_.data() + layout_.start(number + 1));
    } else {
      const std::span<const std::uint32_t> positions = layout_.positions(number);
      std::vector<V> group;
      group.reserve(positions.size());
      for (const std::uint32_t& position : positions) {
        prefetch((&position)[KeyBatch::kLookAhead]);
        group.push_back(std::move(values_[position]));
      }
      return group;
    }
  }

 private:
  // A small value is as quick to move to its group as its position would be.
  static constexpr bool kSortsValues = kMovesAsBytes<V> && sizeof(V) <= 32;

  static auto& value_of(T& pair) {
    if constexpr (WholePairs) {
      return pair;
    } else {
      return pair.second;
    }
  }

  Buffer<V> values_;
  GroupLayout layout_;
  std::size_t payload_ = 0;
};

// One input of a Table, with the values that the table has taken in from it.
template <class T, bool WholePairs = false>
class GroupSide : public GroupValues<T, WholePairs> {
 public:
  explicit GroupSide(Input<T> input) : input_(std::move(input)) {}

  // Takes in the input until it ends, which returns true, or until `full()` holds at the end of a
  // chunk, which returns false.
  template <class Full>
  bool fill(KeyIndex& index, KeyBatch& keys, InputChunks& chunks, Full full) {
    for (auto pairs = chunks.take(input_); !pairs.empty(); pairs = chunks.take(input_)) {
      this->add(pairs, index, keys);
      if (chunks.finish_chunk() && full()) return false;
    }
    return true;
  }

  void restart(StreamPtr frames) {
    this->clear();
    input_ = decode_frames<T>(input_.task(), std::move(frames));
  }

 private:
  Input<T> input_;
};

// The type of a key's groups: a vector for one side, a pair of vectors for two, and a tuple for
// more.
template <class... V>
struct GroupsOf {
  using Type = std::tuple<std::vector<V>...>;
};
template <class V>
struct GroupsOf<V> {
  using Type = std::vector<V>;
};
template <class V, class W>
struct GroupsOf<V, W> {
  using Type = std::pair<std::vector<V>, std::vector<W>>;
};

template <class K, class... T>
class GroupTable final : public Table {
 public:
  using Groups = typename GroupsOf<typename GroupSide<T>::V...>::Type;
  using Out = std::pair<K, Groups>;

  template <std::size_t... Side>
  GroupTable(const Compute& compute, std::index_sequence<Side...> /*sides*/)
      : sides_{GroupSide<T>(open_records<T>(compute, Side))...}, output_(compute.task()) {}

  static StreamPtr open(const Compute& compute) {
    auto table = make_new<GroupTable, Table>(compute, std::index_sequence_for<T...>{});
    return aggregate(compute, std::move(table), sizeof...(T));
  }

  bool fill(std::size_t limit) override {
    return with_sides([&](auto&... side) {
      const auto full = [&] { return (index_.bytes() + ... + side.bytes(keys())) > limit; };
      return (side.fill(index_, keys_, chunks_, full) && ...);
    });
  }

  void spill(Spill& spill) override {
    std::uint32_t number = 0;
    with_sides([&](auto&... side) { (side.spill(index_, spill, number++), ...); });
    index_.clear();
  }

  void restart(const Bucket& bucket) override {
    std::uint32_t number = 0;
    with_sides([&](auto&... side) { (side.restart(bucket.read(number++)), ...); });
    index_.clear();
    emitted_ = 0;
  }

  RawBatch emit() override {
    auto out = output_.fill();
    with_sides([&](auto&... side) {
      if (emitted_ == 0) (side.arrange_groups(keys()), ...);
      for (; emitted_ < keys() && out.has_room(); ++emitted_) {
        out.add([&] {
          return Out(unpack_key<K>(index_.key(emitted_)), Groups(side.take_group(emitted_)...));
        });
      }
    });
    return out.batch();
  }

 private:
  template <class F>
  decltype(auto) with_sides(F&& f) {
    return std::apply(f, sides_);
  }

  std::tuple<GroupSide<T>...> sides_;
  Output<Out> output_;
  std::size_t emitted_ = 0;
};

}  // namespace iskra::detail

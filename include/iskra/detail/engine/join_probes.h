// What the shuffled joins and the broadcast joins share: the types of their rows, and the loop that
// streams one side past a table that holds the other. A record of the streamed side is a probe.
#pragma once

#include <iskra/detail/engine/group_table.h>

#include <optional>

namespace iskra::detail {

// kLeftOnly is an anti-join: it gives the left records whose key the right side lacks.
enum class JoinKind : std::uint8_t { kInner, kLeftOuter, kRightOuter, kFullOuter, kLeftOnly };

// Makes a string in its final place, by a copy that is faster than the string's own.
struct CopiedString {
  operator std::string() const { return copy_of(text); }

  std::string_view text;
};

// What a field of the type To is to be constructed from.
template <class To, class From>
decltype(auto) source_for(From&& value) {
  if constexpr (std::is_same_v<To, std::string> && std::is_same_v<From, const std::string&>) {
    return CopiedString{value};
  } else {
    return std::forward<From>(value);
  }
}

// The output of a join of pairs Left with pairs Right.
template <JoinKind Kind, class Left, class Right>
struct JoinRows {
  // Whether the unmatched records of each side are part of the output.
  static constexpr bool kKeepsLeft = Kind != JoinKind::kInner && Kind != JoinKind::kRightOuter;
  static constexpr bool kKeepsRight = Kind == JoinKind::kRightOuter || Kind == JoinKind::kFullOuter;

  using K = Owned<typename Left::first_type>;
  using V = Owned<typename Left::second_type>;
  using W = Owned<typename Right::second_type>;
  using LeftOut = std::conditional_t<kKeepsRight, std::optional<V>, V>;
  using RightOut = std::conditional_t<kKeepsLeft, std::optional<W>, W>;
  using Out =
      std::pair<K,
                std::conditional_t<Kind == JoinKind::kLeftOnly, V, std::pair<LeftOut, RightOut>>>;

  // The row for a key and the values of both sides, of which a missing one is std::nullopt. The
  // arguments hold no views.
  template <class Key, class First, class Second>
  static Out row(Key&& key, First&& left, Second&& right) {
    return Out(std::piecewise_construct, std::forward_as_tuple(std::forward<Key>(key)),
               std::forward_as_tuple(source_for<LeftOut>(std::forward<First>(left)),
                                     source_for<RightOut>(std::forward<Second>(right))));
  }

  // The row for a left record and a right value, which is std::nullopt if there is no match. The
  // row has the left record's key.
  template <class Pair, class Value>
  static Out row(Pair&& left, Value&& right) {
    // NOLINTBEGIN(bugprone-use-after-move): each takes another member.
    if constexpr (Kind == JoinKind::kLeftOnly) {
      return own(std::forward<Pair>(left));
    } else {
      return row(own(std::forward<Pair>(left).first), own(std::forward<Pair>(left).second),
                 std::forward<Value>(right));
    }
    // NOLINTEND(bugprone-use-after-move)
  }
};

// The streamed side of a join, as pairs T. It looks their keys up a batch at a time, and remembers
// its place between output batches, even in the middle of one probe's matches. It only reads the
// table, so the Probes of several tasks may share one. Only its own task's thread may use it.
template <class T>
class Probes {
 public:
  explicit Probes(Input<T> input) : input_(std::move(input)) {}

  // Adds rows to `out` until that is full or the input has ended. `index` and `held` are the table,
  // and every call must get the same `keys`. The two functions make the rows:
  //
  //   - `joined(probe, value)` returns the row for one match. A join that gives no matches passes
  //     nullptr.
  //   - `finish(probe, number)` is called once for each probe, after its matches, with its key's
  //     number in the index. If that is KeyIndex::kAbsent, it may add one row to `out`.
  //
  // It is always inlined, so that the cursor of `out` stays in registers.
  template <class Filler, class Held, class Joined, class Finish>
  [[gnu::always_inline]] void emit(Filler& out, const KeyIndex& index, KeyBatch& keys,
                                   const Held& held, Joined joined, Finish finish) {
    const bool is_unique = held.is_unique(index);
    while (out.has_room() && (next_ < probes_.size() || look_up_more(index, keys))) {
      const std::uint32_t* const numbers = keys.numbers();
      for (; next_ < probes_.size() && out.has_room(); ++next_) {
        T& probe = probes_[next_];
        const std::uint32_t number = numbers[next_];
        if (is_unique) held.prefetch(numbers[next_ + kValuesAhead]);
        if (number == KeyIndex::kAbsent) {
          finish(probe, KeyIndex::kAbsent);
          continue;
        }
        if constexpr (!std::is_null_pointer_v<Joined>) {
          std::uint32_t last = number;
          if (!is_unique) {
            // The probe is copied for all matches but the last, into which it is moved.
            const std::span<const std::uint32_t> positions = held.layout().positions(number);
            for (; match_ + 1 < positions.size() && out.has_room(); ++match_) {
              out.add(
                  [&] { return joined(std::as_const(probe), held.value_at(positions[match_])); });
            }
            if (!out.has_room()) return;
            match_ = 0;
            last = positions.back();
          }
          out.add([&] { return joined(std::move(probe), held.value_at(last)); });
        }
        finish(probe, number);
      }
    }
  }

 private:
  static constexpr std::size_t kValuesAhead = KeyBatch::kLookAhead / 4;

  // Takes the next probes, and looks up their keys. Returns false when the input has ended.
  bool look_up_more(const KeyIndex& index, KeyBatch& keys) {
    const std::span<T> batch = input_.peek();
    probes_ = batch.first(std::min(batch.size(), KeyBatch::kSize));
    input_.consume(probes_.size());
    next_ = 0;
    keys.pack(probes_);
    index.find(keys);
    return !probes_.empty();
  }

  Input<T> input_;
  std::span<T> probes_;    // The records whose key numbers are in the KeyBatch.
  std::size_t next_ = 0;   // The next of the probes to emit.
  std::size_t match_ = 0;  // The next of that probe's matches to emit.
};

}  // namespace iskra::detail

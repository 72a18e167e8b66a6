// The aggregator's table for the joins: a hash join that holds one side in memory and streams the
// other side past it. It holds the right side, unless Task::join_holds_left says otherwise. The
// choice changes only the order of the rows. aggregator.h explains who drives a table and how it
// spills.
//
// If the held side does not fit, both sides are spilled, and each bucket is joined by itself. A hot
// key on the streamed side costs no memory. A hot key on the held side cannot be split by hash, so
// a deep bucket that is still too large is joined in parts: the table holds as much of that side as
// fits, and reads the bucket's whole streamed side again for each such part.
//
// Within a part, the output follows the order of the streamed records, and the matches of one
// streamed record follow the order of the held records. The unmatched held records come last, in
// their order.
//
// Outer joins stay correct across parts as follows:
//
//   - A held record meets every streamed record while its part is held, so it is known to be
//     unmatched at the end of that part.
//   - A streamed record is unmatched only if no part matches it. `matched_earlier_` keeps a bit for
//     each streamed record, by position, and the unmatched ones are emitted during the last part.
//
// For example, take a full outer join that streams left = a:1 b:2 c:3 and holds right = a:x d:y a:z
// b:w, where a part holds two records:
//
//   part  right side  output                          left records matched so far
//   1     a:x d:y     a:(1,x)  d:(none,y)             a:1
//   2     a:z b:w     a:(1,z)  b:(2,w)  c:(3,none)    a:1 b:2
//
// b:2 has no match in part 1 but is not emitted there, because a later part may match it.
#pragma once

#include <iskra/detail/core/node_definition.h>
#include <iskra/detail/engine/join_probes.h>

namespace iskra::detail {

// The part of a join's table that does not depend on its types, and so is compiled once.
class JoinState : public Table {
 public:
  ~JoinState() override;

  [[nodiscard]] bool emits_in_parts() const final { return true; }

 protected:
  // The sides of a spill file.
  static constexpr std::uint32_t kStreamedSide = 0;
  static constexpr std::uint32_t kHeldSide = 1;

  explicit JoinState(const Compute& compute);

  // Forgets the last input, and makes `bucket` the source of the streamed side.
  void start_bucket(const Bucket& bucket);

  // Returns whether the next streamed record is to be emitted as unmatched: this is the last part,
  // and no part has matched it. `matched` says whether this part has. It must be called exactly
  // once for each streamed record in each part, since it counts positions.
  bool is_unmatched(bool matched) {
    // A side that is held whole needs no bits.
    if (is_last_part_ && matched_earlier_.empty()) return !matched;
    return is_unmatched_in_all_parts(matched);
  }

  Compute compute_;
  Bucket bucket_;           // Without a file, the streamed side is the operator's own input.
  StreamPtr opened_ahead_;  // The streamed side's own input, if it was opened before the fill.
  bool emitting_ = false;
  bool is_last_part_ = false;
  std::size_t streamed_seen_ = 0;  // The position of the next streamed record in its bucket.
  std::size_t held_seen_ = 0;      // The next held record to check for being unmatched.
  Buffer<bool> matched_held_;      // By key number, for this part.

 private:
  bool is_unmatched_in_all_parts(bool matched);

  std::vector<bool> matched_earlier_;  // By streamed position, over all the parts of a bucket.
};

template <JoinKind Kind, class Left, class Right, bool HoldsLeft>
class JoinTable final : public JoinState {
  using Rows = JoinRows<Kind, Left, Right>;
  using K = typename Rows::K;
  using Out = typename Rows::Out;
  using Held = std::conditional_t<HoldsLeft, Left, Right>;
  using Streamed = std::conditional_t<HoldsLeft, Right, Left>;
  static constexpr int kStreamedInput = HoldsLeft ? 1 : 0;
  static constexpr bool kKeepsHeld = HoldsLeft ? Rows::kKeepsLeft : Rows::kKeepsRight;
  static constexpr bool kKeepsStreamed = HoldsLeft ? Rows::kKeepsRight : Rows::kKeepsLeft;
  // A row has the key of its left record. An equal key can stand in for that only if it is the same
  // in every way, and otherwise a held left record must keep its own.
  static constexpr bool kHoldsPairs = HoldsLeft && kHasSeveralForms<K>;

 public:
  explicit JoinTable(const Compute& compute)
      : JoinState(compute),
        held_(open_records<Held>(compute, HoldsLeft ? 0 : 1)),
        streamed_({compute.task(), nullptr}),
        output_(compute.task()) {
    if (compute.frees_tables_on_open(kStreamedInput)) opened_ahead_ = compute.open(kStreamedInput);
  }

  bool fill(std::size_t limit) override {
    // If a part has just been emitted, it makes room for the next one.
    if (std::exchange(emitting_, false)) {
      held_.clear();
      index_.clear();
    }
    const auto full = [&] { return index_.bytes() + held_.bytes(keys()) > limit; };
    is_last_part_ = held_.fill(index_, keys_, chunks_, full);
    return is_last_part_;
  }

  void spill(Spill& spill) override {
    held_.spill(index_, spill, kHeldSide);
    index_.clear();
  }

  void spill_rest(Spill& spill) override {
    Writer scratch;
    open_streamed().for_each([&](const Streamed& pair) {
      spill.add(kStreamedSide, hash_key(pair.first, scratch),
                [&](Writer& out) { out.write(pair); });
    });
  }

  void restart(const Bucket& bucket) override {
    start_bucket(bucket);
    held_.restart(bucket.read(kHeldSide));
  }

  RawBatch emit() override {
    if (!emitting_) start_emitting();
    auto out = output_.fill();
    const auto finish = [&]([[maybe_unused]] Streamed& probe, std::uint32_t number) {
      [[maybe_unused]] const bool matched = number != KeyIndex::kAbsent;
      if constexpr (kKeepsHeld) {
        if (matched) matched_held_[number] = true;
      }
      if constexpr (kKeepsStreamed) {
        if (is_unmatched(matched)) out.add([&] { return streamed_alone(probe); });
      }
    };
    streamed_.emit(out, index_, keys_, held_, match_maker(), finish);
    if constexpr (kKeepsHeld) {
      for (; held_seen_ < held_.size() && out.has_room(); ++held_seen_) {
        const std::uint32_t number = held_.layout().number_at(held_seen_);
        if (!matched_held_[number]) out.add([&] { return held_alone(number, held_seen_); });
      }
    }
    return out.batch();
  }

 private:
  Input<Streamed> open_streamed() {
    if (opened_ahead_) return {compute_.task(), std::move(opened_ahead_)};
    return bucket_.file ? decode_frames<Streamed>(compute_.task(), bucket_.read(kStreamedSide))
                        : open_records<Streamed>(compute_, kStreamedInput);
  }

  void start_emitting() {
    emitting_ = true;
    held_.arrange_for_probes(index_);
    if constexpr (kKeepsHeld) matched_held_.assign_zeros(keys());
    streamed_ = Probes<Streamed>(open_streamed());
    streamed_seen_ = held_seen_ = 0;
  }

  // The function that makes the row for a match, or nullptr if the join gives no matches.
  static auto match_maker() {
    if constexpr (Kind == JoinKind::kLeftOnly) {
      return nullptr;
    } else {
      return []<class Pair>(Pair&& probe, const auto& held) {
        // NOLINTBEGIN(bugprone-use-after-move): each takes another member.
        if constexpr (!HoldsLeft) {
          return Rows::row(std::forward<Pair>(probe), held);
        } else if constexpr (kHoldsPairs) {
          return Rows::row(held, own(std::forward<Pair>(probe).second));
        } else {
          return Rows::row(own(std::forward<Pair>(probe).first), held,
                           own(std::forward<Pair>(probe).second));
        }
        // NOLINTEND(bugprone-use-after-move)
      };
    }
  }

  // The row for a streamed record without a match. An unmatched right record has its key in the
  // form that the index would keep, whichever side is held.
  static Out streamed_alone(Streamed& probe) {
    if constexpr (!HoldsLeft) {
      return Rows::row(std::move(probe), std::nullopt);
    } else if constexpr (kHasSeveralForms<K>) {
      Writer scratch;
      return Rows::row(decoded<K>(canonical_encoding(probe.first, scratch)), std::nullopt,
                       own(std::move(probe.second)));
    } else {
      return Rows::row(own(std::move(probe.first)), std::nullopt, own(std::move(probe.second)));
    }
  }

  // The row for the held record at `position`, which has the key `number` and no match.
  Out held_alone([[maybe_unused]] std::uint32_t number, std::size_t position) {
    auto& held = held_.value_at(position);
    if constexpr (kHoldsPairs) {
      return Rows::row(std::move(held), std::nullopt);
    } else if constexpr (HoldsLeft) {
      return Rows::row(unpack_key<K>(index_.key(number)), std::move(held), std::nullopt);
    } else {
      return Rows::row(unpack_key<K>(index_.key(number)), std::nullopt, std::move(held));
    }
  }

  GroupSide<Held, kHoldsPairs> held_;
  Probes<Streamed> streamed_;
  Output<Out> output_;
};

// Joins pairs Left, which are the node's first parent, with pairs Right.
template <JoinKind Kind, class Left, class Right>
struct JoinOperator {
  using Rows = JoinRows<Kind, Left, Right>;
  using Out = typename Rows::Out;

  // Unmatched right records whose keys are equal by their own == all get the first of those keys.
  // Only a table of the right side knows that key.
  static constexpr bool kCanHoldLeft =
      Kind != JoinKind::kLeftOnly && !(Rows::kKeepsRight && kUsesOwnHash<typename Rows::K>);
  static constexpr JoinShape kShape{Rows::kKeepsLeft, Rows::kKeepsRight, kCanHoldLeft};

  static StreamPtr open(const Compute& compute) {
    if constexpr (kCanHoldLeft) {
      if (compute.task().join_holds_left(compute.node(), compute.partition()))
        return open_holding<true>(compute);
    }
    return open_holding<false>(compute);
  }

 private:
  template <bool HoldsLeft>
  static StreamPtr open_holding(const Compute& compute) {
    return aggregate(compute, make_new<JoinTable<Kind, Left, Right, HoldsLeft>, Table>(compute), 2);
  }
};

}  // namespace iskra::detail

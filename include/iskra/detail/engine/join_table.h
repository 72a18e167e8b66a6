// The aggregator's table for the joins: a hash join that holds the right side in memory and streams
// the left side past it. aggregator.h explains who drives a table and how it spills.
//
// If the right side does not fit, both sides are spilled, and each bucket is joined by itself. A
// hot key on the left costs no memory. A hot key on the right cannot be split by hash, so a deep
// bucket that is still too large is joined in parts: the table holds as much of the right side as
// fits, and reads the bucket's whole left side again for each such part.
//
// Within a part, the output follows the order of the left records, and the matches of one left
// record follow the order of the right records. The unmatched right records come last, in their
// order.
//
// Outer joins stay correct across parts as follows:
//
//   - A right record meets every left record while its part is held, so it is known to be unmatched
//     at the end of that part.
//   - A left record is unmatched only if no part matches it. `matched_earlier_` keeps a bit for
//     each left record, by position, and the unmatched ones are emitted during the last part.
//
// For example, take a full outer join of left = a:1 b:2 c:3 with right = a:x d:y a:z b:w, where a
// part holds two records:
//
//   part  right side  output                          left records matched so far
//   1     a:x d:y     a:(1,x)  d:(none,y)             a:1
//   2     a:z b:w     a:(1,z)  b:(2,w)  c:(3,none)    a:1 b:2
//
// b:2 has no match in part 1 but is not emitted there, because a later part may match it.
#pragma once

#include <iskra/detail/engine/join_probes.h>

namespace iskra::detail {

template <JoinKind Kind, class Left, class Right>
class JoinTable final : public Table {
  using Rows = JoinRows<Kind, Left, Right>;
  using K = typename Rows::K;
  static constexpr bool kKeepsLeft = Rows::kKeepsLeft;
  static constexpr bool kKeepsRight = Rows::kKeepsRight;

 public:
  using Out = typename Rows::Out;

  explicit JoinTable(const Compute& compute)
      : compute_(compute),
        right_(open_records<Right>(compute, 1)),
        left_({compute.task(), nullptr}),
        output_(compute.task()) {}

  static StreamPtr open(const Compute& compute) {
    return aggregate(compute, std::make_unique<JoinTable>(compute), 2);
  }

  [[nodiscard]] bool emits_in_parts() const override { return true; }

  bool fill(std::size_t limit) override {
    // If a part has just been emitted, it makes room for the next one.
    if (std::exchange(emitting_, false)) {
      right_.clear();
      index_.clear();
    }
    const auto full = [&] { return index_.bytes() + right_.bytes(keys()) > limit; };
    is_last_part_ = right_.fill(index_, keys_, chunks_, full);
    return is_last_part_;
  }

  void spill(Spill& spill) override {
    right_.spill(index_, spill, 1);
    index_.clear();
  }

  void spill_rest(Spill& spill) override {
    Writer scratch;
    open_left().for_each([&](const Left& pair) {
      spill.add(0, hash_key(pair.first, scratch), [&](Writer& out) { out.write(pair); });
    });
  }

  void restart(const Bucket& bucket) override {
    bucket_ = bucket;
    right_.restart(bucket.read(1));
    index_.clear();
    matched_earlier_.clear();
    emitting_ = false;
  }

  RawBatch emit() override {
    if (!emitting_) start_emitting();
    auto out = output_.fill();
    const auto finish = [&]([[maybe_unused]] Left& left, std::uint32_t number) {
      [[maybe_unused]] const bool matched = number != KeyIndex::kAbsent;
      if constexpr (kKeepsRight) {
        if (matched) matched_right_[number] = true;
      }
      if constexpr (kKeepsLeft) {
        if (is_unmatched(matched))
          out.add([&] { return Rows::row(std::move(left), std::nullopt); });
      }
    };
    left_.emit(out, index_, keys_, right_, match_maker(), finish);
    if constexpr (kKeepsRight) emit_unmatched_right(out);
    return out.batch();
  }

 private:
  using Filler = typename Output<Out>::Filler;

  Input<Left> open_left() {
    return bucket_.file ? decode_frames<Left>(compute_.task(), bucket_.read(0))
                        : open_records<Left>(compute_, 0);
  }

  void start_emitting() {
    emitting_ = true;
    right_.arrange_for_probes(index_);
    if constexpr (kKeepsRight) matched_right_.assign_zeros(keys());
    left_ = Probes<Left>(open_left());
    left_seen_ = right_seen_ = 0;
  }

  // The function that makes the row for a match, or nullptr if the join gives no matches.
  static auto match_maker() {
    if constexpr (Kind == JoinKind::kLeftOnly) {
      return nullptr;
    } else {
      return []<class Pair>(Pair&& left, const typename Rows::W& right) {
        return Rows::row(std::forward<Pair>(left), right);
      };
    }
  }

  // Returns whether the next left record is to be emitted as unmatched: this is the last part, and
  // no part has matched it. `matched` says whether this part has. It must be called exactly once
  // for each left record in each part, since it counts positions.
  bool is_unmatched(bool matched) {
    // A right side that is held whole needs no bits.
    if (is_last_part_ && matched_earlier_.empty()) return !matched;
    if (left_seen_ == matched_earlier_.size()) matched_earlier_.push_back(false);
    if (matched) matched_earlier_[left_seen_] = true;
    return !matched_earlier_[left_seen_++] && is_last_part_;
  }

  void emit_unmatched_right(Filler& out) {
    for (; right_seen_ < right_.size() && out.has_room(); ++right_seen_) {
      const std::uint32_t number = right_.layout().number_at(right_seen_);
      if (matched_right_[number]) continue;
      out.add([&] {
        return Out(std::piecewise_construct, std::tuple(unpack_key<K>(index_.key(number))),
                   std::forward_as_tuple(std::nullopt, std::move(right_.value_at(right_seen_))));
      });
    }
  }

  Compute compute_;
  Bucket bucket_;  // Without a file, the left side is the operator's own input.
  GroupSide<Right> right_;
  Probes<Left> left_;
  Output<Out> output_;
  bool emitting_ = false;
  bool is_last_part_ = false;
  std::size_t left_seen_ = 0;          // The position of the next left record in its bucket.
  std::size_t right_seen_ = 0;         // The next right record to check for being unmatched.
  std::vector<bool> matched_earlier_;  // By left position, over all the parts of a bucket.
  Buffer<bool> matched_right_;         // By key number, for this part.
};

}  // namespace iskra::detail

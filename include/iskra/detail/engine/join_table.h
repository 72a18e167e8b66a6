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

#include <iskra/detail/engine/group_table.h>

#include <optional>

namespace iskra::detail {

// kLeftOnly is an anti-join: it gives the left records whose key the right side lacks.
enum class JoinKind : std::uint8_t { kInner, kLeftOuter, kRightOuter, kFullOuter, kLeftOnly };

template <JoinKind Kind, class Left, class Right>
class JoinTable final : public Table {
 public:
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

  explicit JoinTable(const Compute& compute)
      : compute_(compute),
        right_(open_records<Right>(compute, 1)),
        left_(compute.task(), nullptr),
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
    while (out.has_room() && (probe_ < probes_.size() || next_probes())) emit_probes(out);
    if constexpr (kKeepsRight) emit_unmatched_right(out);
    return out.batch();
  }

 private:
  static constexpr std::size_t kValuesAhead = KeyBatch::kLookAhead / 4;
  using Filler = typename Output<Out>::Filler;

  Input<Left> open_left() {
    return bucket_.file ? decode_frames<Left>(compute_.task(), bucket_.read(0))
                        : open_records<Left>(compute_, 0);
  }

  void start_emitting() {
    emitting_ = true;
    is_unique_ = right_.size() == keys();
    if (!is_unique_) right_.layout().arrange(keys());
    if constexpr (kKeepsRight) matched_right_.assign_zeros(keys());
    left_ = open_left();
    left_seen_ = right_seen_ = 0;
  }

  // Looks up the keys of the next left records, the probes. Returns false when the left side has
  // ended.
  bool next_probes() {
    const std::span<Left> batch = left_.peek();
    probes_ = batch.first(std::min(batch.size(), KeyBatch::kSize));
    left_.consume(probes_.size());
    probe_ = 0;
    keys_.pack(probes_);
    index_.find(keys_);
    return !probes_.empty();
  }

  void emit_probes(Filler& out) {
    const std::uint32_t* const numbers = keys_.numbers();
    for (; probe_ < probes_.size() && out.has_room(); ++probe_) {
      Left& left = probes_[probe_];
      const std::uint32_t number = numbers[probe_];
      if (is_unique_) right_.prefetch(numbers[probe_ + kValuesAhead]);
      if constexpr (Kind != JoinKind::kLeftOnly) {
        if (number != KeyIndex::kAbsent && !emit_matches(out, left, number)) return;
      }
      if constexpr (kKeepsLeft) {
        if (is_unmatched(number != KeyIndex::kAbsent)) out.add([&] { return alone(left); });
      }
    }
  }

  // Emits the left record with each right value of its key. Returns false if the batch filled up
  // first, in which case `match_` says where to resume. The left record is copied for all matches
  // but the last, into which it is moved.
  bool emit_matches(Filler& out, Left& left, std::uint32_t number) {
    if constexpr (kKeepsRight) matched_right_[number] = true;
    std::uint32_t last = number;
    if (!is_unique_) {
      const std::span<const std::uint32_t> positions = right_.layout().positions(number);
      for (; match_ + 1 < positions.size() && out.has_room(); ++match_) {
        out.add([&] { return joined(std::as_const(left), positions[match_]); });
      }
      if (!out.has_room()) return false;
      match_ = 0;
      last = positions.back();
    }
    out.add([&] { return joined(std::move(left), last); });
    return true;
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

  template <class Pair>
  Out joined(Pair&& left, std::size_t position) {
    // NOLINTBEGIN(bugprone-use-after-move): each takes another member.
    return Out(
        std::piecewise_construct, std::forward_as_tuple(own(std::forward<Pair>(left).first)),
        std::forward_as_tuple(own(std::forward<Pair>(left).second), right_.value_at(position)));
    // NOLINTEND(bugprone-use-after-move)
  }

  static Out alone(Left& left) {
    if constexpr (Kind == JoinKind::kLeftOnly) {
      return own(std::move(left));
    } else {
      return {own(std::move(left.first)), {own(std::move(left.second)), std::nullopt}};
    }
  }

  Compute compute_;
  Bucket bucket_;  // Without a file, the left side is the operator's own input.
  GroupSide<Right> right_;
  Input<Left> left_;
  Output<Out> output_;
  bool emitting_ = false;
  bool is_last_part_ = false;
  // Whether each key of this part has one value. A key's number is then the position of that value.
  bool is_unique_ = false;
  std::span<Left> probes_;             // The left records whose key numbers are in `keys_`.
  std::size_t probe_ = 0;              // The next of the probes to emit.
  std::size_t match_ = 0;              // The next of that probe's matches to emit.
  std::size_t left_seen_ = 0;          // The position of the next left record in its bucket.
  std::size_t right_seen_ = 0;         // The next right record to check for being unmatched.
  std::vector<bool> matched_earlier_;  // By left position, over all the parts of a bucket.
  Buffer<bool> matched_right_;         // By key number, for this part.
};

}  // namespace iskra::detail

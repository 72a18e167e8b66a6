// The state machine that fills, spills and drains a Table. The header explains the algorithm.
//
// Splitting by hash cannot help with a hot key, which is one key that alone outgrows the share. A
// table that can emit in parts does so from kDepthOfParts on. Any other table may grow to three
// quarters of the slot's memory while it holds a single key, and the task fails if even that is too
// little.
#include <fmt/core.h>
#include <iskra/detail/engine/aggregator.h>
#include <iskra/detail/engine/broadcast_join.h>
#include <iskra/detail/engine/group_table.h>
#include <iskra/detail/engine/join_table.h>
#include <iskra/error.h>

#include <optional>

namespace iskra::detail {
namespace {

// A bucket at this depth holds about 1/1024 of the keys. If it still does not fit, it probably has
// a hot key, so a join stops splitting it and takes it in parts.
constexpr int kDepthOfParts = 2;
// Keys that still share a bucket at this depth almost surely have the same hash, so no further
// split would separate them.
constexpr int kDeepest = 12;

class Aggregator final : public Stream {
 public:
  Aggregator(const Compute& compute, std::unique_ptr<Table> table, int sides)
      : task_(compute.task()),
        limit_(compute.table_bytes()),
        table_(std::move(table)),
        sides_(sides) {}

  RawBatch next() override {
    for (;;) {
      if (state_ == State::kFilling) fill();
      if (state_ != State::kSpilled) {
        if (const RawBatch batch = table_->emit(); batch.size != 0) return batch;
      }
      if (state_ != State::kEmittingPart) {
        if (waiting_.empty()) return {};
        depth_ = waiting_.back().depth;
        table_->restart(waiting_.back());
        waiting_.pop_back();
      }
      state_ = State::kFilling;
    }
  }

 private:
  enum class State : std::uint8_t {
    kFilling,       // The table is to take in its input next.
    kEmitting,      // The table holds all of its input, and gives the output for it.
    kEmittingPart,  // The table gives the output for a part of its input, and then fills again.
    kSpilled,       // The input went to buckets, so the table has nothing to give.
  };

  // Reads the current input, which is the operator's own or a bucket, and sets the next state.
  void fill() {
    std::optional<Spill> spill;
    while (!table_->fill(limit_)) {
      if (table_->emits_in_parts()) {
        if (depth_ >= kDepthOfParts) {
          state_ = State::kEmittingPart;
          return;
        }
      } else if (!spill && cannot_split()) {
        // Spilling would only move the hot key to a deeper bucket, so try to hold it whole. If
        // other keys arrive meanwhile and the table fills up, a split can help after all.
        if (table_->fill(whole_group_bytes())) break;
        if (cannot_split()) throw_too_large();
      }
      if (!spill) spill.emplace(task_, sides_, depth_);
      table_->spill(*spill);
    }
    state_ = spill ? State::kSpilled : State::kEmitting;
    if (spill) finish(*spill);
  }

  // Spills what remains, so that no key is partly in memory and partly on disk, and queues the
  // buckets that are not empty. They are pushed in reverse, so that bucket 0 is read first.
  void finish(Spill& spill) {
    table_->spill(spill);
    table_->spill_rest(spill);
    spill.file()->finish();
    for (std::uint32_t bucket = Spill::kBuckets; bucket-- > 0;) {
      for (int side = 0; side < sides_; ++side) {
        if (spill.file()->is_empty(side * Spill::kBuckets + bucket)) continue;
        waiting_.push_back({spill.file(), bucket, depth_ + 1});
        break;
      }
    }
  }

  [[nodiscard]] bool cannot_split() const { return table_->keys() <= 1 || depth_ >= kDeepest; }

  // The most that a table may hold for a hot key. KeyIndex can address 16 GiB of long keys.
  [[nodiscard]] std::size_t whole_group_bytes() const {
    constexpr std::size_t kMostAddressable = std::size_t{16} << 30;
    return std::clamp(task_.slot_bytes() / 4 * 3, limit_, kMostAddressable);
  }

  [[noreturn]] void throw_too_large() const {
    if (table_->combines_values()) {
      throw Error(fmt::format(
          "the combined value of one key has grown beyond the {} MiB that a task can give it, as "
          "happens if the function appends to a string or a container. Have the function keep "
          "less, "
          "such as a total or the best few, use a finer key, or give each executor more memory or "
          "fewer cores",
          whole_group_bytes() >> 20));
    }
    throw Error(fmt::format(
        "the values of one key need more than the {} MiB that a task can give them. Reduce them to "
        "something small instead of gathering them, as reduce_by_key can, or give each executor "
        "more memory or fewer cores",
        whole_group_bytes() >> 20));
  }

  Task& task_;
  std::size_t limit_;
  std::unique_ptr<Table> table_;
  int sides_;
  int depth_ = 0;
  State state_ = State::kFilling;
  // The buckets that are yet to be read, as a stack. Going depth first keeps at most one spill file
  // open for each depth.
  std::vector<Bucket> waiting_;
};

}  // namespace

Table::Table() = default;
Table::~Table() = default;

StreamPtr aggregate(const Compute& compute, std::unique_ptr<Table> table, int sides) {
  table->expect_usual_size(compute);
  return std::make_unique<Aggregator>(compute, std::move(table), sides);
}

JoinState::JoinState(const Compute& compute) : compute_(compute) {}

JoinState::~JoinState() = default;

bool JoinState::is_unmatched_in_all_parts(bool matched) {
  if (streamed_seen_ == matched_earlier_.size()) matched_earlier_.push_back(false);
  if (matched) matched_earlier_[streamed_seen_] = true;
  return !matched_earlier_[streamed_seen_++] && is_last_part_;
}

void JoinState::start_bucket(const Bucket& bucket) {
  bucket_ = bucket;
  index_.clear();
  matched_earlier_.clear();
  emitting_ = false;
}

void check_broadcast_table(std::string_view call, std::size_t bytes) {
  const Task& task = dynamic_cast<Task&>(TaskContext::get());
  task.check_cancelled();
  if (bytes <= task.slot_bytes()) return;
  throw Error(fmt::format(
      "{}: the small side needs a table of more than the {} MiB that a task slot has. Use join or "
      "left_outer_join, which can spill to disk, or give each executor more memory or fewer cores",
      call, task.slot_bytes() >> 20));
}

void GroupLayout::add(const std::uint32_t* numbers, std::size_t count) {
  numbers_.extend_to(std::copy_n(numbers, count, numbers_.room_for(count)));
}

// A counting sort. Key k is counted in starts[k + 2], so the running sum leaves its start in
// starts[k + 1]. Placing its values advances that entry to its end, which is the start of key k
// + 1.
std::uint32_t* GroupLayout::find_starts(std::size_t keys) {
  starts_.assign_zeros(keys + 2);
  std::uint32_t* const starts = starts_.data();
  for (const std::uint32_t number : numbers_) ++starts[number + 2];
  for (std::size_t i = 2; i < keys + 2; ++i) starts[i] += starts[i - 1];
  return starts + 1;
}

void GroupLayout::arrange(std::size_t keys) {
  std::uint32_t* const order = order_.room_for(numbers_.size() + KeyBatch::kLookAhead);
  std::fill_n(order + numbers_.size(), KeyBatch::kLookAhead, 0);
  arrange_with(keys,
               [order](std::uint32_t position, std::uint32_t index) { order[index] = position; });
}

}  // namespace iskra::detail

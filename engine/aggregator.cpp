#include <fmt/core.h>
#include <iskra/detail/engine/aggregator.h>
#include <iskra/detail/engine/group_table.h>
#include <iskra/error.h>

#include <optional>

namespace iskra::detail {
namespace {

// A bucket this deep holds a thousandth of the keys. If it still does not fit, it has a hot key.
constexpr int kDepthOfParts = 2;
// Keys that have met in a bucket this often have the same hash.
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
  enum class State : std::uint8_t { kFilling, kEmitting, kEmittingPart, kSpilled };

  void fill() {
    std::optional<Spill> spill;
    while (!table_->fill(limit_)) {
      if (table_->emits_in_parts()) {
        if (depth_ >= kDepthOfParts) {
          state_ = State::kEmittingPart;
          return;
        }
      } else if (!spill && cannot_split()) {
        if (table_->fill(whole_group_bytes())) break;
        if (cannot_split()) throw_too_large();
      }
      if (!spill) spill.emplace(task_, sides_, depth_);
      table_->spill(*spill);
    }
    state_ = spill ? State::kSpilled : State::kEmitting;
    if (spill) finish(*spill);
  }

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

  [[nodiscard]] std::size_t whole_group_bytes() const {
    constexpr std::size_t kMostAddressable = std::size_t{16} << 30;
    return std::clamp(task_.slot_bytes() / 4 * 3, limit_, kMostAddressable);
  }

  [[noreturn]] void throw_too_large() const {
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
  std::vector<Bucket> waiting_;  // The next is last.
};

}  // namespace

StreamPtr aggregate(const Compute& compute, std::unique_ptr<Table> table, int sides) {
  return std::make_unique<Aggregator>(compute, std::move(table), sides);
}

void GroupLayout::add(const std::uint32_t* numbers, std::size_t count) {
  numbers_.extend_to(std::copy_n(numbers, count, numbers_.room_for(count)));
}

void GroupLayout::arrange(std::size_t keys) {
  // A counting sort. Each key's start is first kept one place on, where placing advances it.
  starts_.assign_zeros(keys + 2);
  std::uint32_t* const starts = starts_.data();
  for (const std::uint32_t number : numbers_) ++starts[number + 2];
  for (std::size_t i = 2; i < keys + 2; ++i) starts[i] += starts[i - 1];
  std::uint32_t* const order = order_.room_for(numbers_.size() + KeyBatch::kLookAhead);
  std::fill_n(order + numbers_.size(), KeyBatch::kLookAhead, 0);
  std::uint32_t position = 0;
  for (const std::uint32_t number : numbers_) order[starts[number + 1]++] = position++;
}

}  // namespace iskra::detail

// Finds the origin of a sample, and takes the sample from a stream of records.
#include <iskra/detail/engine/thinning.h>
#include <iskra/detail/record/random.h>

#include "core/plan/plan.h"

namespace iskra::detail {
namespace {

// Gives kPiece consecutive records, from a random place, of each kThinning times as many.
class Thinned final : public Stream {
 public:
  Thinned(const Compute& compute, StreamPtr records, std::size_t record_bytes)
      : task_(compute.task()),
        records_(std::move(records)),
        record_bytes_(record_bytes),
        random_(kPiece, compute.partition()) {}

  RawBatch next() override {
    for (;;) {
      if (to_give_ == 0) choose_piece();
      if (rest_.size == 0) {
        task_.check_cancelled();
        rest_ = records_->next();
        rest_start_ = 0;
        if (rest_.size == 0) return {};
      }
      if (to_skip_ == 0) return take(to_give_);
      take(to_skip_);
    }
  }

  Stream* trace(Trace& trace) override {
    if (trace.first < 0) return nullptr;  // Records have been skipped between the batches.
    trace.shift(latest_start_);
    return records_.get();
  }

 private:
  static constexpr std::size_t kPiece = 32;

  void choose_piece() {
    const std::size_t before = random_.below(kThinning);
    to_skip_ = (std::exchange(pieces_after_, kThinning - 1 - before) + before) * kPiece;
    to_give_ = kPiece;
    ++task_.thinning.piece;
  }

  // Takes as many of the wanted records as the current batch has, and counts them off.
  RawBatch take(std::size_t& wanted) {
    const RawBatch taken{rest_.data, std::min(wanted, rest_.size)};
    wanted -= taken.size;
    latest_start_ = rest_start_;
    rest_start_ += static_cast<std::int64_t>(taken.size);
    rest_ = {static_cast<char*>(rest_.data) + taken.size * record_bytes_, rest_.size - taken.size};
    return taken;
  }

  Task& task_;
  StreamPtr records_;
  std::size_t record_bytes_;
  Random random_;
  RawBatch rest_;
  // The positions in the input's batch of the records that were taken last, and of `rest_`.
  std::int64_t latest_start_ = 0;
  std::int64_t rest_start_ = 0;
  std::size_t to_skip_ = 0;
  std::size_t to_give_ = 0;
  std::size_t pieces_after_ = 0;
};

}  // namespace

void thin_input(const Compute& compute, std::size_t file_ranges) {
  Task& task = compute.task();
  const PlanNode* origin = &task.parent(compute.node(), 0);
  while (!origin->is_cached() && origin->definition->maps_records())
    origin = &task.parent(*origin, 0);
  task.thinning = {origin, file_ranges};
}

StreamPtr open_thinned(const Compute& compute, int dependency, std::size_t record_bytes) {
  Task& task = compute.task();
  StreamPtr records = compute.open(dependency);
  if (task.thinning.origin != &task.parent(compute.node(), dependency)) return records;
  task.thinning.origin = nullptr;
  return std::make_unique<Thinned>(compute, std::move(records), record_bytes);
}

}  // namespace iskra::detail

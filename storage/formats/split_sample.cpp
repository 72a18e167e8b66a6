#include "storage/formats/split_sample.h"

#include <iskra/detail/engine/thinning.h>
#include <iskra/detail/record/random.h>

#include "core/plan/plan.h"
#include "storage/formats/compression.h"
#include "storage/table/listed_input.h"

namespace iskra::detail {
namespace {

// For less than this, opening the file again costs more than reading on.
constexpr std::int64_t kLeastRangeBytes = std::int64_t{16} << 10;

// Cuts a split into equal stretches, and reads one range from a random place in each.
class SampledRanges final : public Stream {
 public:
  SampledRanges(const Compute& compute, Operator read, ListedSplit whole, std::int64_t ranges)
      : compute_(compute),
        read_(read),
        range_(std::move(whole)),
        next_stretch_(range_.split.start),
        ranges_left_(ranges),
        random_(ranges, compute.partition()) {
    range_.split.length /= ranges * kThinning;
  }

  RawBatch next() override {
    for (;; --ranges_left_) {
      if (const RawBatch batch = current_ ? current_->next() : RawBatch{}; batch.size != 0)
        return batch;
      current_.reset();
      if (ranges_left_ == 0) return {};
      compute_.task().check_cancelled();
      ++compute_.task().thinning.piece;
      FileSplit& split = range_.split;
      split.start =
          next_stretch_ + static_cast<std::int64_t>(random_.below(kThinning)) * split.length;
      next_stretch_ += kThinning * split.length;
      encoded_range_ = encoded(range_);
      current_ = read_(compute_.with_split(encoded_range_));
    }
  }

  // A line of an earlier batch may belong to an earlier range.
  Stream* trace(Trace& trace) override { return trace.first < 0 ? nullptr : current_.get(); }

 private:
  Compute compute_;
  Operator read_;
  ListedSplit range_;
  std::string encoded_range_;
  std::int64_t next_stretch_;
  std::int64_t ranges_left_;
  Random random_;
  StreamPtr current_;
};

}  // namespace

StreamPtr read_split_or_sample(const Compute& compute, Operator read) {
  Task::Thinning& thinning = compute.task().thinning;
  // A cached partition must be computed whole.
  if (thinning.origin != &compute.node() || compute.node().is_cached()) return read(compute);
  auto whole = decoded<ListedSplit>(compute.split());
  const auto ranges = static_cast<std::int64_t>(thinning.file_ranges);
  if (whole.split.length / (ranges * kThinning) < kLeastRangeBytes ||
      compression_of(whole.split.path) != Compression::kNone) {
    return read(compute);
  }
  thinning.origin = nullptr;
  return std::make_unique<SampledRanges>(compute, read, std::move(whole), ranges);
}

}  // namespace iskra::detail

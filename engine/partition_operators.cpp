// The checks of zip_with_index and glom, which do not depend on the type of the records.
#include <fmt/core.h>
#include <iskra/detail/engine/partition_operators.h>

namespace iskra::detail {
namespace {

// Checks that a partition still has the `expected` records from which the driver computed the first
// numbers of later partitions. With another count, numbers would repeat or be skipped.
class CheckedCount final : public Stream {
 public:
  CheckedCount(StreamPtr records, std::int64_t expected, const Compute& compute)
      : records_(std::move(records)), expected_(expected), compute_(compute) {}

  RawBatch next() override {
    const RawBatch batch = records_->next();
    seen_ += static_cast<std::int64_t>(batch.size);
    if (seen_ == expected_ || (seen_ < expected_ && batch.size != 0)) return batch;
    throw UsageError(
        fmt::format("zip_with_index: partition {} had {} records when they were counted, and has "
                    "another count now; make its functions deterministic, or checkpoint() it and "
                    "run an action such as count() first",
                    compute_.partition(), expected_));
  }
  Stream* trace(Trace& /*trace*/) override { return records_.get(); }

 private:
  StreamPtr records_;
  std::int64_t expected_;
  std::int64_t seen_ = 0;
  Compute compute_;
};

}  // namespace

StreamPtr with_checked_count(const Compute& compute, StreamPtr numbered) {
  const std::optional<std::int64_t> count = unshipped<NumberingSplit>(compute.split()).count;
  if (!count) return numbered;
  return std::make_unique<CheckedCount>(std::move(numbered), *count, compute);
}

void throw_glom_too_large(std::size_t most) {
  throw Error(fmt::format(
      "glom: the partition needs more than the {} MiB that a task can hold. Use map_partitions or "
      "more partitions, or give each executor more memory or fewer cores",
      most >> 20));
}

}  // namespace iskra::detail

// The accumulator that checks that the parts of a random_split read the same partitions.
#include <fmt/core.h>
#include <iskra/detail/engine/random_split.h>
#include <iskra/error.h>

#include <map>

namespace iskra::detail {
namespace {

// Keeps the first digest of each partition of one random_split, and compares later ones with it.
class SplitOverlapCheck final : public AccumulatorCell {
 public:
  using Digest = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;
  using Digests = std::map<int, Digest>;

  explicit SplitOverlapCheck(std::string split) : split_(std::move(split)) {}
  static std::unique_ptr<AccumulatorCell> make() {
    return std::make_unique<SplitOverlapCheck>("random_split");
  }

  [[nodiscard]] std::string encode() const override { return encoded(digests_); }
  void clear() override { digests_.clear(); }

  // Two digests conflict if their counts differ, or if they have the same records in another order.
  // Different records in equal number are allowed: they may differ only in a time or a random
  // field, and their positions still assign each to one part.
  void merge(std::string_view digests) override {
    for (const auto& [partition, digest] : decoded<Digests>(digests)) {
      const auto [records, of_set, of_order] = digest;
      const auto [first_records, first_set, first_order] =
          digests_.try_emplace(partition, digest).first->second;
      if (records == first_records && (of_set != first_set || of_order == first_order)) continue;
      throw UsageError(fmt::format(
          "{}: partition {} of its input came in another order or size for another part, so the "
          "parts would overlap. Make the input deterministic, or cache() it",
          split_, partition));
    }
  }

 private:
  std::string split_;
  Digests digests_;
};

}  // namespace

std::unique_ptr<AccumulatorCell> new_split_check(std::string operation) {
  return std::make_unique<SplitOverlapCheck>(std::move(operation));
}

void report_digest(AccumulatorId watch, int partition, const PartitionDigest& digest) {
  const SplitOverlapCheck::Digests one{
      {partition, {digest.records, digest.of_set, digest.of_order}}};
  task_accumulator(watch, &SplitOverlapCheck::make)->merge(encoded(one));
}

}  // namespace iskra::detail

#include "ui/model/skew.h"

#include <fmt/core.h>

#include <array>

namespace iskra::detail::ui {
namespace {

std::string amount_text(std::uint64_t rows, std::uint64_t bytes) {
  if (rows == 0) return size_text(bytes);
  std::string digits = std::to_string(rows);
  for (auto end = std::ssize(digits) - 3; end > 0; end -= 3) digits.insert(end, ",");
  return fmt::format("{} row{} ({})", digits, rows == 1 ? "" : "s", size_text(bytes));
}

}  // namespace

bool is_large(const record::SkewFound& skew) {
  constexpr std::uint64_t kLargeBytes = std::uint64_t{1} << 20;
  constexpr std::uint64_t kManyRows = 100'000;
  // A few large rows, such as the totals of one key, are quick to read unless they are very large.
  constexpr std::uint64_t kFewRows = 100;
  constexpr std::uint64_t kVeryLargeBytes = std::uint64_t{16} << 20;
  const bool has_few_rows = skew.rows > 0 && skew.rows < kFewRows;
  return skew.bytes >= (has_few_rows ? kVeryLargeBytes : kLargeBytes) || skew.rows >= kManyRows;
}

std::string describe(const record::SkewFound& skew) {
  const std::string origin =
      skew.operation.empty() ? "" : fmt::format(" from {} at {}", skew.operation, skew.site);
  const std::string others =
      skew.usual_bytes == 0
          ? "the others get nothing"
          : "a typical one gets " + amount_text(skew.usual_rows, skew.usual_bytes);
  return fmt::format("gets {}{}, and {}", amount_text(skew.rows, skew.bytes), origin, others);
}

std::optional<record::SkewFound> skew_among(const std::vector<Task>& tasks) {
  constexpr std::uint64_t kFactor = 5;
  std::vector<std::pair<std::uint64_t, int>> inputs;
  for (const Task& task : tasks) {
    if (task.state == State::kComplete && task.shuffle_read_bytes > 0) {
      inputs.emplace_back(task.shuffle_read_bytes, task.partition);
    }
  }
  if (inputs.size() < 2) return std::nullopt;
  std::ranges::sort(inputs);
  const auto [bytes, partition] = inputs.back();
  const std::uint64_t usual = inputs[(inputs.size() - 2) / 2].first;
  if (bytes / kFactor < usual) return std::nullopt;
  return record::SkewFound{.partition = partition, .bytes = bytes, .usual_bytes = usual};
}

std::string size_text(std::uint64_t bytes) {
  static constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : 1, kUnits.at(unit));
}

}  // namespace iskra::detail::ui

#include "core/base/line_throttle.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace iskra::detail {
namespace {

// Secrets are hidden line by line, so a break must not cut one, or part it from the name that gives
// it away, as in "password: x", "--token x" and "Bearer x". So a line is broken after a comma or
// the like, or else between two words of which the first is no such name.
std::size_t place_to_break(std::string_view line) {
  const std::size_t earliest = line.size() / 2;
  const std::size_t comma = line.find_last_of(",;&");
  if (comma != std::string_view::npos && comma >= earliest) return comma + 1;
  for (std::size_t end = line.size() - 1; end >= earliest; --end) {
    if (line[end] != ' ' || line[end - 1] == ' ') continue;
    const std::size_t start = line.rfind(' ', end - 1) + 1;
    const std::string_view word = line.substr(start, end - start);
    const bool introduces_value = word.starts_with('-') || word.ends_with(':') ||
                                  word.ends_with('=') || word.ends_with("Bearer") ||
                                  word.ends_with("Basic") || line.substr(end).starts_with(" =");
    if (!introduces_value && end + 1 < line.size()) return end + 1;
  }
  return line.size();
}

}  // namespace

LineThrottle::LineThrottle(std::uint64_t rate)
    : rate_(static_cast<double>(rate)),
      most_allowance_(
          std::max<double>(rate_ * static_cast<double>(kBurst.count()), kLongestLine + kLineCost)),
      allowance_(most_allowance_) {}

void LineThrottle::add(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t length = std::min(bytes.find('\n'), bytes.size());
    const std::size_t taken = std::min(length, kLongestLine - 1 - partial_.size());
    partial_ += bytes.substr(0, taken);
    bytes.remove_prefix(taken);
    if (bytes.empty()) break;
    const bool is_whole = bytes.front() == '\n';
    if (is_whole) bytes.remove_prefix(1);
    const std::size_t end = is_whole ? partial_.size() : place_to_break(partial_);
    lines_.append(partial_, 0, end).push_back('\n');
    cost_ += end + 1 + kLineCost;
    partial_.erase(0, end);
  }
  // Trimming moves all that stays, so it is done seldom.
  const auto most = static_cast<std::size_t>(most_allowance_);
  if (cost_ > 2 * most) keep_newest(most);
}

std::string LineThrottle::take(Clock::time_point now) {
  refill(now);
  const bool fits = left_out_ == 0 && static_cast<double>(cost_) <= allowance_;
  // Waiting for a second's worth keeps the notes on what was left out from filling the log.
  if (!fits && allowance_ < std::max<double>(rate_, kLongestLine + kLineCost)) return {};
  return pass(static_cast<std::size_t>(allowance_));
}

std::string LineThrottle::take_rest(Clock::time_point now) {
  if (!partial_.empty()) add("\n");
  refill(now);
  return pass(std::max(static_cast<std::size_t>(allowance_), kLongestLine + kLineCost));
}

void LineThrottle::refill(Clock::time_point now) {
  const std::chrono::duration<double> elapsed = now - std::exchange(refilled_, now);
  allowance_ = std::min(most_allowance_, allowance_ + (elapsed.count() * rate_));
}

void LineThrottle::keep_newest(std::size_t cost) {
  std::size_t dropped = 0;
  for (; cost_ > cost; ++left_out_) {
    const std::size_t next = lines_.find('\n', dropped) + 1;
    cost_ -= next - std::exchange(dropped, next) + kLineCost;
  }
  lines_.erase(0, dropped);
}

std::string LineThrottle::pass(std::size_t cost) {
  keep_newest(cost);
  allowance_ = std::max(0.0, allowance_ - static_cast<double>(std::exchange(cost_, 0)));
  if (left_out_ == 0) return std::exchange(lines_, {});
  return fmt::format(
      "({} lines are left out here, since they came faster than "
      "iskra.log.executorRate allows)\n{}",
      std::exchange(left_out_, 0), std::exchange(lines_, {}));
}

}  // namespace iskra::detail

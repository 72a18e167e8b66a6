#include "ui/model/losses.h"

#include <fmt/core.h>

namespace iskra::detail::ui {

void Losses::lose(int partition, Micros time) {
  if (!lacking_.insert(partition).second) return;
  ever_.insert(partition);
  ++count_;
  latest_ = time;
}

void Losses::regain(int first, int count) {
  auto at = lacking_.lower_bound(first);
  while (at != lacking_.end() && std::int64_t{*at} - first < count) at = lacking_.erase(at);
}

std::string Losses::text() const {
  constexpr int kMostRuns = 20;
  std::string text;
  auto at = ever_.begin();
  for (int runs = 0; at != ever_.end() && runs < kMostRuns; ++runs) {
    const int first = *at;
    int last = first;
    for (++at; at != ever_.end() && *at - 1 == last; ++at) ++last;
    text += fmt::format("{}{}", runs == 0 ? "" : ", ", first);
    if (last != first) text += fmt::format("-{}", last);
  }
  return at == ever_.end() ? text : text + ", …";
}

}  // namespace iskra::detail::ui

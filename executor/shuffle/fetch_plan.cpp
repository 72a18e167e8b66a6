#include "executor/shuffle/fetch_plan.h"

#include <algorithm>

namespace iskra::detail {

FetchPlan plan_fetch(const MapLocations& locations, ExecutorId self, int first_map, int end_map,
                     std::size_t most_connections) {
  std::vector<std::pair<std::ptrdiff_t, ExecutorId>> peers;  // With how many outputs each has.
  for (const auto& [id, holder] : locations.holders()) {
    if (id == self || id == kSharedVolume) continue;
    const auto from = [&](int map) {
      return std::ranges::lower_bound(holder.outputs, map, {}, &MapLocations::Output::map);
    };
    if (const auto count = from(end_map) - from(first_map); count > 0)
      peers.emplace_back(count, id);
  }
  if (peers.size() > most_connections) std::ranges::sort(peers, std::greater<>{});
  FetchPlan plan;
  for (std::size_t i = 0; i < peers.size(); ++i) {
    if (i >= most_connections && i % most_connections == 0) plan.staged_waves.emplace_back();
    (i < most_connections ? plan.streamed : plan.staged_waves.back()).push_back(peers[i].second);
  }
  return plan;
}

}  // namespace iskra::detail

#include "driver/scheduler/outputs/broadcast_sources.h"

#include <algorithm>

namespace iskra::detail {
namespace {

// How many executors one source serves at once.
constexpr int kFanOut = 2;

}  // namespace

std::vector<BroadcastSources::Fetch> BroadcastSources::want(BroadcastId id, ExecutorId executor) {
  Broadcast& broadcast = broadcasts_[id];
  broadcast.holders.erase(executor);
  // An earlier answer may have reached no task, and the executor may ask again before it says so.
  end_fetch(broadcast, executor, Outcome::kAbandoned);
  if (std::ranges::count(broadcast.waiting, executor) == 0) broadcast.waiting.push_back(executor);
  std::vector<Fetch> fetches;
  assign(id, fetches);
  return fetches;
}

std::vector<BroadcastSources::Fetch> BroadcastSources::finish(BroadcastId id, ExecutorId executor,
                                                              Outcome outcome) {
  std::vector<Fetch> fetches;
  if (!broadcasts_.contains(id)) return fetches;
  end_fetch(broadcasts_.at(id), executor, outcome);
  assign(id, fetches);
  return fetches;
}

std::vector<BroadcastSources::Fetch> BroadcastSources::remove(ExecutorId executor) {
  std::vector<Fetch> fetches;
  for (auto next = broadcasts_.begin(); next != broadcasts_.end();) {
    auto& [id, broadcast] = *next++;  // `assign` may erase it.
    end_fetch(broadcast, executor, Outcome::kAbandoned);
    std::erase(broadcast.waiting, executor);
    broadcast.holders.erase(executor);
    assign(id, fetches);
  }
  return fetches;
}

std::vector<BroadcastSources::Fetch> BroadcastSources::forget_copies(BroadcastId id) {
  std::vector<Fetch> fetches;
  if (!broadcasts_.contains(id)) return fetches;
  broadcasts_.at(id).holders.clear();
  assign(id, fetches);
  return fetches;
}

void BroadcastSources::end_fetch(Broadcast& broadcast, ExecutorId executor, Outcome outcome) {
  const auto fetch = broadcast.fetching.extract(executor);
  if (!fetch) return;
  if (const std::optional<ExecutorId> source = fetch.mapped(); !source) {
    --broadcast.served_by_driver;
  } else if (outcome == Outcome::kSourceFailed) {
    broadcast.holders.erase(*source);
  } else if (const auto holder = broadcast.holders.find(*source);
             holder != broadcast.holders.end()) {
    holder->second = std::max(holder->second - 1, 0);
  }
  if (outcome == Outcome::kStored) broadcast.holders.try_emplace(executor, 0);
}

void BroadcastSources::assign(BroadcastId id, std::vector<Fetch>& fetches) {
  Broadcast& broadcast = broadcasts_.at(id);
  auto holder = broadcast.holders.begin();
  for (; !broadcast.waiting.empty(); broadcast.waiting.pop_front()) {
    while (holder != broadcast.holders.end() && holder->second >= kFanOut) ++holder;
    std::optional<ExecutorId> source;
    if (holder != broadcast.holders.end()) {
      source = holder->first;
      ++holder->second;
    } else if (broadcast.holders.empty() && broadcast.served_by_driver < kFanOut) {
      ++broadcast.served_by_driver;
    } else {
      break;
    }
    broadcast.fetching[broadcast.waiting.front()] = source;
    fetches.push_back({id, broadcast.waiting.front(), source});
  }
  if (broadcast.waiting.empty() && broadcast.fetching.empty() && broadcast.holders.empty()) {
    broadcasts_.erase(id);
  }
}

}  // namespace iskra::detail

#include "driver/scheduler/executors/executor_table.h"

#include <algorithm>

namespace iskra::detail::scheduling {

bool ExecutorTable::add(const ExecutorJoined& executor, Time now) {
  const ExecutorId id = executor.executor;
  if (!entries_.try_emplace(id, Entry{.slots = executor.slots, .idle_since = now}).second) {
    return false;
  }
  accepting_.insert(id);
  with_free_slots_.insert(id);
  by_host_.emplace(executor.node, id);
  by_host_.emplace(executor.host, id);
  most_at_once_ = std::max(most_at_once_, static_cast<int>(accepting_.size()));
  return true;
}

bool ExecutorTable::withdraw(ExecutorId id) {
  if (accepting_.erase(id) == 0) return false;
  with_free_slots_.erase(id);
  std::erase_if(by_host_, [&](const auto& entry) { return entry.second == id; });
  return true;
}

bool ExecutorTable::remove(ExecutorId id) {
  withdraw(id);
  return entries_.erase(id) != 0;
}

void ExecutorTable::take_slot(ExecutorId id) {
  Entry& entry = entries_.at(id);
  if (++entry.running == entry.slots) with_free_slots_.erase(id);
}

void ExecutorTable::free_slot(ExecutorId id, Time now) {
  Entry& entry = entries_.at(id);
  --entry.running;
  entry.idle_since = now;
  if (accepting_.contains(id)) with_free_slots_.insert(id);
}

void ExecutorTable::free_all_slots() {
  for (auto& [id, entry] : entries_) entry.running = 0;
  with_free_slots_ = accepting_;
}

}  // namespace iskra::detail::scheduling

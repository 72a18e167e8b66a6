// The executors that have joined: their slots, and how far each is trusted. Part of the scheduler's
// state, and as pure.
#pragma once

#include <map>
#include <set>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail {

class ExecutorTable {
 public:
  struct Entry {
    int slots = 0;
    int running = 0;
    Time idle_since{0};
    bool has_succeeded = false;
    int strikes = 0;  // Tasks that it has failed and another has not, since its last success.
  };

  // These return false if there was nothing to do.
  bool add(const ExecutorJoined& executor, Time now);
  bool withdraw(ExecutorId id);  // It gets no more tasks.
  bool remove(ExecutorId id);

  void take_slot(ExecutorId id);
  void free_slot(ExecutorId id, Time now);

  [[nodiscard]] bool contains(ExecutorId id) const { return entries_.contains(id); }
  Entry& at(ExecutorId id) { return entries_.at(id); }
  [[nodiscard]] const Entry& at(ExecutorId id) const { return entries_.at(id); }
  [[nodiscard]] int most_at_once() const { return most_at_once_; }

  // These three leave out those that are withdrawn.
  [[nodiscard]] const std::set<ExecutorId>& accepting() const { return accepting_; }
  [[nodiscard]] const std::set<ExecutorId>& with_free_slots() const { return with_free_slots_; }
  [[nodiscard]] const std::multimap<std::string, ExecutorId>& by_host() const { return by_host_; }

 private:
  std::map<ExecutorId, Entry> entries_;
  std::set<ExecutorId> accepting_;
  std::set<ExecutorId> with_free_slots_;
  std::multimap<std::string, ExecutorId> by_host_;
  int most_at_once_ = 0;
};

}  // namespace iskra::detail

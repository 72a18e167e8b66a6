// The executors that have joined, and their slots. The Scheduler owns it, and only the thread that
// steps the scheduler may call it.
#pragma once

#include <map>
#include <set>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail::scheduling {

class ExecutorTable {
 public:
  struct Entry {
    int slots = 0;
    int running = 0;     // How many of the slots are taken.
    Time idle_since{0};  // When it joined, or when its latest attempt ended.
  };

  // Each of these three returns false if it has been done already.
  bool add(const ExecutorJoined& executor, Time now);
  // The executor gets no more tasks, but keeps those that it has.
  bool withdraw(ExecutorId id);
  bool remove(ExecutorId id);

  void take_slot(ExecutorId id);
  void free_slot(ExecutorId id, Time now);
  // Marks every slot of every executor as free, so that the caller can count them anew.
  void free_all_slots();

  [[nodiscard]] bool contains(ExecutorId id) const { return entries_.contains(id); }
  [[nodiscard]] const Entry& at(ExecutorId id) const { return entries_.at(id); }

  // The largest number of executors that have accepted tasks at one time.
  [[nodiscard]] int most_at_once() const { return most_at_once_; }

  // These three leave out executors that are withdrawn. by_host lists each executor under both its
  // node's name and its address, since a split may name either.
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

}  // namespace iskra::detail::scheduling

// The tasks of one stage that wait for a slot, by where they would rather run. Pure.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "driver/scheduler/output_tracker.h"

namespace iskra::detail {

struct Locality {
  std::vector<ExecutorId> executors;
  bool worth_waiting = false;  // Else it takes any free slot at once.
};

// The holder of the task's nearest cached block, or the executors on its split's hosts, or the
// executor with most of its shuffle input.
Locality locality_of(const Plan& plan, int end, int partition, const OutputTracker& outputs,
                     const std::multimap<std::string, ExecutorId>& executors_by_host);

class TaskQueue {
 public:
  void push(int task, const Locality& locality);
  // A task that has failed goes before the others.
  void push_retry(int task);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] int size() const { return size_; }

  std::optional<int> take_retry(const std::function<bool(int task)>& suits);
  std::optional<int> take_local(ExecutorId executor);
  std::optional<int> take_impatient() { return take(impatient_); }
  std::optional<int> take_patient() { return take(patient_); }

 private:
  // A task is on several lists; taking it from one leaves stale entries on the others.
  std::optional<int> take(std::deque<int>& list);

  std::vector<bool> queued_;
  int size_ = 0;
  std::map<ExecutorId, std::deque<int>> local_;
  std::deque<int> retries_;  // These are on no other list.
  std::deque<int> impatient_;
  std::deque<int> patient_;
};

}  // namespace iskra::detail

// How the handles that functions capture (broadcasts, accumulators) find their values: through
// the thread's task if there is one, and else in the driver's process-wide table.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/broadcast.h>
#include <iskra/detail/engine/task.h>

#include <functional>
#include <memory>
#include <string>

namespace iskra::detail {

// A task that also gives the values of such handles.
class RunningTask : public Task {
 public:
  virtual const void* broadcast(BroadcastId id, BroadcastDecoder decode) = 0;
  virtual AccumulatorCell& accumulator(AccumulatorId id, MakeCell make) = 0;
  virtual void* executor_object(const std::type_info& maker, std::string_view key,
                                const std::function<std::shared_ptr<void>()>& make) = 0;

 protected:
  using Task::Task;
  ~RunningTask() = default;
};

void set_running_task(RunningTask* task);

// Throws UsageError if this thread runs a task. `what` is something that only a driver can do.
void check_on_driver(std::string_view what);

// The broadcasts and accumulators of one application, which go when this object does. Any thread
// may call it.
class SharedVariables {
 public:
  // `drop` frees the executors' copies of a broadcast.
  explicit SharedVariables(std::function<void(BroadcastId)> drop) : drop_(std::move(drop)) {}
  SharedVariables(const SharedVariables&) = delete;
  SharedVariables& operator=(const SharedVariables&) = delete;
  ~SharedVariables();

  BroadcastId add_broadcast(std::string bytes);
  AccumulatorId add_accumulator(std::unique_ptr<AccumulatorCell> cell, std::string initial);

 private:
  std::function<void(BroadcastId)> drop_;
};

// Empty if it was destroyed.
std::string broadcast_bytes(BroadcastId id);
[[noreturn]] void throw_broadcast_gone();

}  // namespace iskra::detail

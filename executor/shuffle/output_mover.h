// Takes over map output from executors that are leaving.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

#include "executor/services.h"

namespace iskra::detail {

// Copies one output at a time, on a thread that starts with the first. Any thread may call it.
class OutputMover {
 public:
  // `report` is called on that thread, with no lock held.
  OutputMover(Services& services, std::function<void(wire::Move)> report)
      : services_(services), report_(std::move(report)) {}

  void add(wire::Move move);

  // Abandons what is left, and waits for the thread.
  void stop();

 private:
  void run(const std::stop_token& stop);
  void copy(const wire::Move& move, const std::stop_token& stop);

  Services& services_;
  std::function<void(wire::Move)> report_;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<wire::Move> queue_;
  bool stopped_ = false;
  std::jthread thread_;
};

}  // namespace iskra::detail

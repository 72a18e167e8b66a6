#include "executor/shuffle/output_mover.h"

#include <iskra/error.h>
#include <unistd.h>

#include "core/base/log.h"

namespace iskra::detail {

void OutputMover::add(wire::Move move) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  queue_.push_back(std::move(move));
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  wake_.notify_one();
}

void OutputMover::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const std::jthread ending = std::move(thread_);
  lock.unlock();
}

void OutputMover::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
    wire::Move move = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    try {
      copy(move, stop);
      move.set_copied(true);
    } catch (const std::exception& error) {
      unlink(services_.shuffles.unpublished_path(AttemptId{move.attempt()}).c_str());
      log(LogLevel::kDebug, "cannot take over a map output of executor {}: {}", move.from().id(),
          error.what());
    }
    report_(std::move(move));
    lock.lock();
  }
}

// The file's own checksums find damage on the way, when a task reads it.
void OutputMover::copy(const wire::Move& move, const std::stop_token& stop) {
  const auto on_wait = [&, deadline = give_up_after(services_.network_timeout)](auto waited) {
    if (stop.stop_requested()) throw IoError("this executor is stopping");
    deadline(waited);
  };
  wire::Fetch fetch;
  fetch.set_rdd(move.shuffle());
  fetch.add_attempts(move.attempt());
  fetch.set_whole_file(true);
  BlockRequest request(services_.peers, move.from(), fetch, on_wait);
  const AttemptId attempt{move.attempt()};
  File file = File::create(services_.shuffles.unpublished_path(attempt));
  Buffer<char> received;
  for (std::string_view piece; !(piece = request.next_frame(received)).empty();) {
    file.write(piece);
    on_wait(std::chrono::milliseconds(0));
  }
  file.close();
  services_.shuffles.publish(ShuffleId{move.shuffle()}, attempt);
}

}  // namespace iskra::detail

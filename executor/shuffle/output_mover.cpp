#include "executor/shuffle/output_mover.h"

#include <absl/cleanup/cleanup.h>
#include <iskra/error.h>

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
  const ShuffleId shuffle{move.shuffle()};
  const AttemptId attempt{move.attempt()};
  if (services_.shuffles.find(shuffle, attempt)) return;  // An earlier move was not recorded.
  wire::Request request;
  request.mutable_map_output_file()->set_shuffle(move.shuffle());
  request.mutable_map_output_file()->set_attempt(move.attempt());
  const std::unique_ptr<Pieces> answer = services_.fetcher.ask(move.from(), request, on_wait);
  const std::shared_ptr<SpillableFile> file = services_.shuffles.create(shuffle, attempt);
  absl::Cleanup discard = [&] { file->remove(); };
  for (Buffer<char> received; answer->next().kind != PieceKind::kEnd;) {
    file->append(answer->take(received));
    on_wait(std::chrono::milliseconds(0));
  }
  file->finish();
  services_.shuffles.publish(shuffle, {move.map(), attempt, file, std::nullopt});
  std::move(discard).Cancel();
}

}  // namespace iskra::detail

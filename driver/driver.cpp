#include "driver/driver.h"

#include "core/base/log.h"
#include "engine/running_task.h"

namespace iskra::detail {

void Driver::add_listener(Listener listener) {
  const std::lock_guard lock(mutex_);
  listeners_.push_back(std::move(listener));
}

Time Driver::now() const {
  return std::chrono::duration_cast<Time>(std::chrono::steady_clock::now() - start_) -
         paused_.load();
}

void Driver::step(Event event) {
  if (shut_down_) return;
  // Ticks come far more often than this, so a longer gap means that the process was frozen. The
  // excess is left out of the scheduler's time, or every running task would seem to have timed out.
  constexpr Time kLongestStep = std::chrono::seconds(1);
  const Time clock = now();
  const Time time = last_step_ = std::min(clock, last_step_ + kLongestStep);
  paused_ = paused_.load() + (clock - time);
  Effects effects = scheduler_.step(time, std::move(event));
  for (const Notice& notice : effects.notices) {
    for (const Listener& listener : listeners_) listener(time, notice);
  }
  for (Command& command : effects.commands) {
    std::visit([this](auto& held) { carry_out(held); }, command);
  }
}

void Driver::carry_out(FinishJob& command) {
  dispatcher_.drop_plan(command.job);
  jobs_.at(command.job) = std::move(command);
  changed_.notify_all();
}

void Driver::carry_out(LogInternalError& command) { log(LogLevel::kError, "{}", command.message); }

JobId Driver::submit(Plan plan, std::vector<int> partitions) {
  const std::lock_guard lock(mutex_);
  const JobId job = plan.id = take_next(next_job_);
  std::optional<FinishJob>& outcome = jobs_[job];
  if (refusal_) {
    outcome = FinishJob{job, refusal_->reason, refusal_->cancelled};
  } else {
    step(JobSubmitted{std::make_shared<Plan>(std::move(plan)), std::move(partitions)});
  }
  return job;
}

FinishJob Driver::await(JobId job) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.at(job).has_value(); });
  return std::move(jobs_.extract(job).mapped()).value_or(FinishJob{});
}

void Driver::refuse_jobs(const std::string& reason, bool cancelled) {
  const std::lock_guard lock(mutex_);
  if (refusal_) return;
  refusal_ = JobAborted{{}, reason, cancelled};
  // The youngest job is aborted first, so that none starts tasks in the slots of an older one.
  for (auto job = jobs_.rbegin(); job != jobs_.rend(); ++job) {
    step(JobAborted{job->first, reason, cancelled});
  }
  changed_.notify_all();
}

void Driver::shut_down() {
  const std::lock_guard lock(mutex_);
  shut_down_ = true;
  dispatcher_.remove_all();
  listeners_.clear();
}

void Driver::handle(Event event) {
  const std::lock_guard lock(mutex_);
  step(std::move(event));
}

void Driver::executor_joined(const wire::Hello& hello, ExecutorLink link) {
  const std::lock_guard lock(mutex_);
  if (shut_down_) return;
  const wire::Peer& peer = hello.peer();
  dispatcher_.add(peer, std::move(link));
  step(ExecutorJoined{ExecutorId{peer.id()}, hello.slots(), peer.node(), peer.host(),
                      hello.process()});
  ++joined_;
  changed_.notify_all();
}

void Driver::executor_lost(ExecutorLost loss) {
  const std::lock_guard lock(mutex_);
  dispatcher_.remove(loss.executor);
  step(std::move(loss));
}

std::vector<Driver::Request> Driver::take_requests() {
  const std::lock_guard lock(mutex_);
  return std::exchange(requests_, {});
}

void Driver::receive(ExecutorId executor, wire::ToDriver& message) {
  if (message.has_task_end()) return handle(to_event(*message.mutable_task_end()));
  if (message.has_moved()) return handle(to_event(message.moved(), executor));
  if (!message.has_want_broadcast()) return;
  const BroadcastId id{message.want_broadcast()};
  std::string bytes = broadcast_bytes(id);
  const std::lock_guard lock(mutex_);
  dispatcher_.send_broadcast(executor, id, std::move(bytes));
}

void Driver::drop_broadcast(BroadcastId id) {
  const std::lock_guard lock(mutex_);
  dispatcher_.drop_broadcast(id);
}

void Driver::await_killed(std::chrono::milliseconds limit) {
  constexpr std::chrono::milliseconds kPause{5};
  std::unique_lock lock(mutex_);
  for (; limit.count() > 0 && !shut_down_ && scheduler_.has_killed_attempts(); limit -= kPause)
    changed_.wait_for(lock, kPause);
}

void Driver::await_executors(int count, std::chrono::milliseconds limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return joined_ >= count || refusal_; });
}

}  // namespace iskra::detail

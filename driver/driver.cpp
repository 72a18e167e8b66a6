#include "driver/driver.h"

#include "core/base/log.h"
#include "driver/job_scope.h"
#include "engine/running_task.h"

namespace iskra::detail {
namespace {

// A broadcast that is too small to hold up other messages goes along with the answer.
wire::BroadcastSource describe_broadcast(BroadcastId id) {
  constexpr std::uint64_t kLargestOnControl = std::uint64_t{64} << 10;
  wire::BroadcastSource answer;
  answer.set_id(raw(id));
  const EncodedBroadcast broadcast = find_broadcast(id);
  if (!broadcast.bytes) return answer;
  answer.set_size(broadcast.bytes->size());
  answer.set_footprint(broadcast.footprint);
  if (answer.size() <= kLargestOnControl) {
    answer.mutable_data()->resize(answer.size());
    broadcast.bytes->read(0, *answer.mutable_data());
  }
  return answer;
}

}  // namespace

void Driver::add_listener(Listener listener) {
  const std::lock_guard lock(mutex_);
  listeners_.push_back(std::move(listener));
}

void Driver::use_journal(std::function<void(RecordTask)> record, std::string folder,
                         bool is_authenticated) {
  const std::lock_guard lock(mutex_);
  record_ = std::move(record);
  dispatcher_.keep_copies(std::move(folder), is_authenticated);
}

void Driver::announce(const Notice& notice) {
  const std::lock_guard lock(mutex_);
  for (const Listener& listener : listeners_) listener(last_step_, notice);
}

void Driver::announce_totals(const std::vector<AccumulatorUpdate>& updates) {
  std::set<AccumulatorId> seen;
  for (const AccumulatorUpdate& update : updates) {
    if (!seen.insert(update.id).second) continue;
    if (const std::optional<AccumulatorSummary> total = summarize_accumulator(update.id)) {
      announce(AccumulatorChanged{update.id, total->site, total->value});
    }
  }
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
  if (const auto* const released = std::get_if<RddsReleased>(&event)) {
    for (const RddId rdd : released->rdds) choices_.erase(rdd);
  }
  Effects effects = scheduler_.step(time, std::move(event));
  for (const Notice& notice : effects.notices) {
    if (const auto* const planned = std::get_if<TasksPlanned>(&notice)) {
      choices_[planned->rdd] = planned->choices;
    }
    for (const Listener& listener : listeners_) listener(time, notice);
  }
  for (Command& command : effects.commands) {
    std::visit([this](auto& held) { carry_out(held); }, command);
  }
}

void Driver::carry_out(FinishJob& command) {
  dispatcher_.drop_plan(command.job);
  AwaitedJob& job = jobs_.at(command.job);
  job.outcome = std::move(command);
  job.ended.notify_one();
}

void Driver::carry_out(LogInternalError& command) { log(LogLevel::kError, "{}", command.message); }

JobId Driver::submit(Plan plan, std::vector<int> partitions, std::vector<FinishedTask> earlier) {
  const std::lock_guard lock(mutex_);
  const JobId job = plan.id = take_next(next_job_);
  std::optional<FinishJob>& outcome = jobs_[job].outcome;
  if (refusal_) {
    outcome = FinishJob{job, refusal_->reason, refusal_->cancelled};
    return job;
  }
  JobSubmitted submitted{std::make_shared<Plan>(std::move(plan)),
                         std::move(partitions),
                         {job_group(), job_description(), is_python_}};
  if (earlier.empty()) {
    step(std::move(submitted));
  } else {
    step(JobResumed{std::move(submitted), std::move(earlier)});
  }
  return job;
}

FinishJob Driver::await(JobId job) {
  std::unique_lock lock(mutex_);
  AwaitedJob& awaited = jobs_.at(job);
  awaited.ended.wait(lock, [&] { return awaited.outcome.has_value(); });
  return std::move(jobs_.extract(job).mapped().outcome).value_or(FinishJob{});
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
  // The scheduler reports the loss only of those executors that it knows.
  if (!dispatcher_.remove(loss.executor) && !shut_down_) {
    log(LogLevel::kWarn, "before it joined, executor {} {}", raw(loss.executor),
        loss.reason.substr(0, loss.reason.find('\n')));
  }
  step(std::move(loss));
}

std::vector<Driver::Request> Driver::take_requests() {
  const std::lock_guard lock(mutex_);
  return std::exchange(requests_, {});
}

void Driver::receive(ExecutorId executor, wire::ToDriver& message) {
  if (message.has_task_end()) return handle(to_event(*message.mutable_task_end()));
  if (message.has_moved()) return handle(to_event(message.moved(), executor));
  if (message.has_want_broadcast()) {
    wire::BroadcastSource answer = describe_broadcast(BroadcastId{message.want_broadcast()});
    const std::lock_guard lock(mutex_);
    dispatcher_.offer_broadcast(executor, std::move(answer));
  } else if (message.has_broadcast_fetched()) {
    const std::lock_guard lock(mutex_);
    dispatcher_.broadcast_fetched(executor, message.broadcast_fetched());
  }
}

std::string Driver::choices_for(RddId rdd) {
  const std::lock_guard lock(mutex_);
  const auto found = choices_.find(rdd);
  return found == choices_.end() ? "" : found->second;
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

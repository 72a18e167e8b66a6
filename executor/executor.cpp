#include "executor/executor.h"

#include <iskra/error.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <thread>

#include "core/globals/guard.h"
#include "core/record/new_and_delete.h"
#include "executor/blocks/block_service.h"
#include "executor/blocks/report_upload.h"
#include "executor/crash_reporter.h"
#include "executor/janitor.h"
#include "executor/shuffle/output_mover.h"
#include "executor/task_attempt.h"

namespace iskra::detail {
namespace {

using Clock = std::chrono::steady_clock;

// Looking at the folders takes longer than a short task. So that is done for a job's first task,
// after a failure, and otherwise this often.
constexpr std::chrono::milliseconds kFolderCheckPeriod{10};
constexpr std::chrono::milliseconds kStopGrace{1000};
// A slot that has waited this long gives its memory back.
constexpr std::chrono::milliseconds kIdleAfter{1000};

// Pulling a batch recurses once for each operator. Only the pages that are touched take memory.
constexpr std::size_t kBaseStackBytes = std::size_t{16} << 20;
constexpr std::size_t kStackBytesPerOperator = std::size_t{16} << 10;
constexpr int kDepthOfSlotStack = 256;

pthread_t start_thread(std::size_t stack_bytes, std::function<void()> work) {
  using Work = std::function<void()>;
  auto held = std::make_unique<Work>(std::move(work));
  const auto enter = [](void* argument) -> void* {
    const SignalStack stack;
    (*std::unique_ptr<Work>(static_cast<Work*>(argument)))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, enter, held.get());
  pthread_attr_destroy(&attributes);
  errno = error;
  if (error != 0) throw_errno("cannot start a thread for tasks");
  (void)held.release();  // NOLINT(bugprone-unused-return-value): the thread owns it now.
  return thread;
}

wire::TaskEnd failure_of(AttemptId attempt, const std::string& cause) {
  wire::TaskEnd end;
  end.set_attempt(raw(attempt));
  end.set_failure(cause);
  return end;
}

wire::TaskEnd run_on_deep_enough_stack(TaskAttempt& task) {
  if (task.depth() <= kDepthOfSlotStack) return task.run();
  wire::TaskEnd end;
  try {
    const std::size_t bytes = kBaseStackBytes + task.depth() * kStackBytesPerOperator;
    pthread_join(start_thread(bytes, [&] { end = task.run(); }), nullptr);
  } catch (const IoError& error) {
    return failure_of(task.id(), error.what());
  }
  return end;
}

// If a program brings its own malloc, the first malloc_trim sets up glibc's heap, and a second
// thread that calls it meanwhile crashes.
void trim_heap() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  malloc_trim(0);
}

}  // namespace

// The slots' threads share it, so that one which is left behind still has all that it uses.
class Executor::State {
 public:
  State(const ExecutorOptions& options, const Settings& settings, Send send)
      : slots_(options.slots),
        send_(std::move(send)),
        shared_folder_(options.shared_folder),
        driver_(options.driver),
        services_(options, settings, send_),
        mover_(services_, [this](wire::Move move) { report(std::move(move)); }) {
    remove_abandoned_scratch(options.scratch_parent);
    if (options.host.empty()) return;
    server_ = serve_blocks(options.host, options.secret, executor_responder(services_));
    services_.self.set_port(server_->port());
  }

  [[nodiscard]] wire::Hello hello() const {
    wire::Hello hello;
    *hello.mutable_peer() = services_.self;
    hello.set_slots(slots_);
    hello.set_process(getpid());
    return hello;
  }

  void receive(wire::ToExecutor& message) {
    if (message.has_broadcast()) {
      return services_.broadcasts.deliver(std::move(*message.mutable_broadcast()));
    }
    const std::lock_guard lock(mutex_);
    switch (message.kind_case()) {
      case wire::ToExecutor::kPlan:
        plans_[message.plan().id()] = std::make_shared<Plan>(decode_plan(message.plan()));
        folders_due_ = Clock::time_point();
        break;
      case wire::ToExecutor::kLocations:
        locate(message.locations());
        break;
      case wire::ToExecutor::kMove:
        mover_.add(std::move(*message.mutable_move()));
        break;
      case wire::ToExecutor::kLaunch:
        launch(*message.mutable_launch());
        break;
      case wire::ToExecutor::kKill:
        if (const auto task = tasks_.find(AttemptId{message.kill()}); task != tasks_.end()) {
          task->second->cancel();
        }
        break;
      case wire::ToExecutor::kDropPlan:
        plans_.erase(message.drop_plan());
        if (plans_.empty()) services_.shuffles.close_files();
        free_later(services_.broadcasts.end_job(JobId{message.drop_plan()}));
        break;
      case wire::ToExecutor::kDropRdd:
        locations_.erase(ShuffleId{message.drop_rdd()});
        if (auto remove = services_.shuffles.drop(ShuffleId{message.drop_rdd()})) {
          janitor_.add(std::move(remove));
        }
        free_later(services_.cache.drop(RddId{message.drop_rdd()}));
        break;
      case wire::ToExecutor::kDropBroadcast:
        free_later(services_.broadcasts.drop(BroadcastId{message.drop_broadcast()}));
        break;
      default:
        throw IoError("the driver sent a message that this executor does not know");
    }
  }

  void run_slot() {
    std::unique_lock lock(mutex_);
    for (;;) {
      const auto has_work = [&] { return stopping_ || !queue_.empty(); };
      if (!wake_.wait_for(lock, kIdleAfter, has_work)) {
        lock.unlock();
        (void)services_.broadcasts.release_unused();
        keep_freed_memory(0);
        keep_deleted_objects(false);
        trim_heap();
        lock.lock();
        wake_.wait(lock, has_work);
      }
      if (stopping_) break;
      TaskAttempt& task = *queue_.front();
      queue_.pop_front();
      lock.unlock();
      keep_freed_memory(services_.budget.reuse_bytes());
      keep_deleted_objects(true);
      wire::ToDriver report;
      *report.mutable_task_end() = run_task(task);
      lock.lock();
      auto ended = tasks_.extract(task.id());
      const bool counts = !stopping_;  // The executor's end is not the task's failure.
      ++returning_;
      lock.unlock();
      ended = {};
      if (counts) send_report(std::move(report));
      lock.lock();
      --returning_;
    }
    ++slots_ended_;
    wake_.notify_all();
    lock.unlock();
    keep_freed_memory(0);
    keep_deleted_objects(false);
  }

  // Returns whether every slot has ended.
  bool stop(int started_slots) {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    for (const auto& [id, task] : tasks_) task->cancel();
    wake_.notify_all();
    const bool ended =
        wake_.wait_for(lock, kStopGrace, [&] { return slots_ended_ == started_slots; });
    const std::unique_ptr<Server> server = std::move(server_);
    lock.unlock();
    mover_.stop();
    services_.scratch.remove();
    return ended;
  }

  std::vector<pthread_t> threads;

 private:
  wire::TaskEnd run_task(TaskAttempt& task) {
    try {
      restore_folders();
    } catch (const IoError& error) {
      return failure_of(task.id(), error.what());
    }
    // A retry would fail in the same way, so it is spared the effects of running the task again.
    if (has_changed_globals_) {
      if (const auto refusal = check_globals()) return failure_of(task.id(), *refusal);
    }
    const TaskInProgress in_progress;
    const std::uint64_t statics_before = changes_of_statics();
    wire::TaskEnd end = run_on_deep_enough_stack(task);
    const std::optional<std::string> refusal = check_globals_after_task();
    has_changed_globals_ = refusal.has_value();
    if (changes_of_statics() != statics_before) task.pin_broadcasts();
    if (refusal && end.has_success()) end.set_failure(*refusal);
    if (!end.has_success()) folders_due_ = Clock::time_point();
    return end;
  }

  // A cleaner of /tmp, or a person, may have removed them. The driver learns of the files that went
  // with them when a task fails to read one, and has those computed again.
  void restore_folders() {
    Clock::time_point due = folders_due_;
    const Clock::time_point now = Clock::now();
    if (now < due) return;
    services_.scratch.restore();
    std::error_code ignored;  // Writing the map output reports it.
    if (!shared_folder_.empty()) std::filesystem::create_directory(shared_folder_, ignored);
    folders_due_.compare_exchange_strong(due, now + kFolderCheckPeriod);
  }

  void locate(const std::string& bytes) {
    wire::Locations message;
    if (!message.ParseFromString(bytes)) throw_malformed();
    const ShuffleId shuffle{message.shuffle()};
    std::shared_ptr<const MapLocations>& known = locations_[shuffle];
    known = std::make_shared<MapLocations>(message, known.get());
    for (int i = 0; i < message.maps_size(); ++i) {
      if (ExecutorId{message.executors(i)} != kSharedVolume) continue;
      services_.shuffles.adopt(shuffle, message.maps(i), AttemptId{message.attempts(i)});
    }
  }

  template <class T>
  void free_later(std::vector<T> garbage) {
    if (!garbage.empty()) janitor_.add([garbage = std::move(garbage)] {});
  }

  // A large report would hold up the heartbeats behind it, so it goes over another connection.
  void send_report(wire::ToDriver report) {
    if (driver_ && is_too_large_for_control(report.task_end())) {
      const std::int64_t attempt = report.task_end().attempt();
      try {
        return upload_report(services_, *driver_, std::move(*report.mutable_task_end()));
      } catch (const IoError& error) {
        *report.mutable_task_end() =
            failure_of(AttemptId{attempt},
                       std::string("cannot send the result to the driver: ") + error.what());
      }
    }
    send_(std::move(report));
  }

  void report(wire::Move move) {
    wire::ToDriver message;
    *message.mutable_moved() = std::move(move);
    send_(std::move(message));
  }

  void launch(wire::Launch& message) {
    TaskAttempt::Locations locations;
    for (const int shuffle : message.shuffles()) {
      const auto known = locations_.find(ShuffleId{shuffle});
      if (known != locations_.end()) locations.insert(*known);
    }
    const std::shared_ptr<const Plan>& plan = plans_.at(message.plan());
    auto task =
        std::make_unique<TaskAttempt>(services_, plan, std::move(message), std::move(locations));
    queue_.push_back(task.get());
    tasks_[task->id()] = std::move(task);
    // A slot that is reporting looks at the queue next; waking another would only cost time.
    if (std::ssize(queue_) > returning_) wake_.notify_one();
  }

  int slots_;
  Send send_;
  std::string shared_folder_;
  std::optional<wire::Peer> driver_;
  Services services_;
  Janitor janitor_;
  OutputMover mover_;
  std::unique_ptr<Server> server_;
  std::atomic<Clock::time_point> folders_due_{};
  std::atomic<bool> has_changed_globals_{false};  // As the latest task to end found them.

  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<int, std::shared_ptr<const Plan>> plans_;
  TaskAttempt::Locations locations_;
  std::map<AttemptId, std::unique_ptr<TaskAttempt>> tasks_;
  std::deque<TaskAttempt*> queue_;
  int returning_ = 0;
  int slots_ended_ = 0;
  bool stopping_ = false;
};

Executor::Executor(const ExecutorOptions& options, const Settings& settings, Send send)
    : state_(std::make_shared<State>(options, settings, std::move(send))) {
  try {
    for (int slot = 0; slot < options.slots; ++slot) {
      state_->threads.push_back(
          start_thread(kBaseStackBytes, [state = state_] { state->run_slot(); }));
    }
  } catch (const IoError&) {
    stop();
    throw;
  }
}

Executor::~Executor() { stop(); }

wire::Hello Executor::hello() const { return state_->hello(); }

void Executor::receive(wire::ToExecutor message) { state_->receive(message); }

void Executor::stop() {
  std::call_once(stopped_, [&] {
    const bool ended = state_->stop(static_cast<int>(state_->threads.size()));
    for (const pthread_t thread : state_->threads) {
      if (ended) {
        pthread_join(thread, nullptr);
      } else {
        pthread_detach(thread);
      }
    }
  });
}

}  // namespace iskra::detail

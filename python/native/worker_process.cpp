// Starts a slot's Python worker and speaks to it. The header describes the protocol.
#include "python/native/worker_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iskra/broadcast.h>
#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <mutex>
#include <thread>

#include "core/os/message_socket.h"
#include "core/os/output_tap.h"
#include "core/os/process.h"
#include "core/os/resources.h"
#include "python/native/byte_groups.h"
#include "python/native/join_parts.h"
#include "python/native/tags.h"

namespace iskra::detail::python {
namespace {

constexpr int kWorkerDescriptor = 3;

// The numbers must match those in python/iskra/_runtime/_worker.py.
enum class WorkerMessage : std::uint8_t {
  kPull,
  kEnd,
  kData,
  kWant,
  kBroadcast,
  kAdd,
  kFailed,
  kRows
};

std::vector<std::string>& worker_command() {
  static auto* const kCommand = new std::vector<std::string>;
  return *kCommand;
}

// The cell of a Python accumulator. Only Python can add its values, so the cell just concatenates
// the encoded updates, and the Python driver folds them.
class AccumulatorUpdates final : public AccumulatorCell {
 public:
  [[nodiscard]] std::string encode() const override { return bytes_; }
  void merge(std::string_view updates) override { bytes_ += updates; }
  void clear() override { std::string().swap(bytes_); }

 private:
  std::string bytes_;
};

// The executor's end of one worker process. One task at a time uses it.
class Worker {
 public:
  // Returns the task's worker. The first call in a task takes an idle one or starts one, and
  // arranges for it to be told when that task ends.
  static Worker& for_task(Task& task, const WorkerArguments& arguments) {
    thread_local std::unique_ptr<Worker> worker;
    if (worker) return *worker;
    Idle& idle = *static_cast<Idle*>(
        executor_object(typeid(Idle), {}, [] { return std::make_shared<Idle>(); }));
    worker = idle.take();
    if (!worker || has_exited(worker->id_))
      worker = std::make_unique<Worker>(socket_pair(), arguments.environment);
    worker->task_ = &task;
    task.add_task_completion_listener([&idle] {
      // Take the worker out of the thread's variable first, so that it is killed if end_task
      // throws.
      std::unique_ptr<Worker> ending = std::move(worker);
      if (ending->end_task()) idle.give(std::move(ending));
    });
    return *worker;
  }

  Worker(std::pair<Descriptor, Descriptor> ends,
         const std::map<std::string, std::string>& environment)
      : socket_(std::move(ends.first), [this] { task_->check_cancelled(); }) {
    const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    const Spawn request{worker_command().front(),
                        worker_command(),
                        environment,
                        {{STDIN_FILENO, nothing.get()}, {kWorkerDescriptor, ends.second.get()}}};
    std::packaged_task<pid_t()> start([&] { return spawn(request); });
    std::future<pid_t> started = start.get_future();
    parent_ = std::jthread([start = std::move(start), ended = ended_.get_future()]() mutable {
      start();
      ended.wait();
    });
    id_ = started.get();
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { kill_and_reap(); }

  int next_stream() { return streams_++; }

  // Sends a request, and serves the worker's own requests until it answers. `input(index)` gives
  // the next frame of an input, and may call `exchange` again for another stream. The result is
  // valid until the next message is received. Throws Error if the worker fails or exits.
  std::string_view exchange(WorkerMessage request, std::string_view bytes,
                            const std::function<std::string_view(int)>& input) try {
    ++unanswered_;
    socket_.send(request, bytes);
    for (;;) {
      const auto [kind, content] = socket_.receive();
      if (kind == WorkerMessage::kData || kind == WorkerMessage::kFailed) --unanswered_;
      if (kind == WorkerMessage::kData) return content;
      if (kind == WorkerMessage::kFailed) {
        has_failed_ = true;
        throw Error(std::string(content));
      }
      Reader in(content);
      const auto number = in.read<std::int64_t>();
      if (kind == WorkerMessage::kAdd) {
        task_accumulator(AccumulatorId{number}, &make_accumulator_updates)->merge(in.rest());
      } else if (kind == WorkerMessage::kRows) {
        task_->input_rows += number;
        task_->saved_rows += in.read<std::int64_t>();
      } else {
        socket_.send(WorkerMessage::kData, kind == WorkerMessage::kWant
                                               ? input(static_cast<int>(number))
                                               : broadcast(number));
      }
    }
  } catch (const ByteMessageSocket::EndOfStream&) {
    throw Error(describe_end());
  }

 private:
  // The workers of one executor that have no task. They end with the executor.
  class Idle {
   public:
    std::unique_ptr<Worker> take() {
      const std::lock_guard lock(mutex_);
      if (workers_.empty()) return nullptr;
      std::unique_ptr<Worker> latest = std::move(workers_.back());
      workers_.pop_back();
      return latest;
    }
    void give(std::unique_ptr<Worker> worker) {
      const std::lock_guard lock(mutex_);
      workers_.push_back(std::move(worker));
    }

   private:
    std::mutex mutex_;
    std::vector<std::unique_ptr<Worker>> workers_;
  };

  static std::string_view broadcast(std::int64_t id) {
    const auto keep = [](std::string_view bytes) -> std::shared_ptr<void> {
      return std::make_shared<std::string>(bytes);
    };
    return *static_cast<const std::string*>(broadcast_value(BroadcastId{id}, keep));
  }

  // Ends the task, and returns whether the worker can serve another. It cannot if it has failed, if
  // an exception left one of its requests unanswered, or if it asks to be retired.
  bool end_task() {
    if (unanswered_ != 0) return false;
    const bool is_willing = exchange(WorkerMessage::kEnd, {}, {}).empty();
    task_ = nullptr;
    streams_ = 0;
    return is_willing && !has_failed_;
  }

  // For a worker that has closed its socket unasked.
  std::string describe_end() {
    std::string ending = kill_and_reap();
    if (ending.empty()) ending = "exited with code 0";
    if (ending.starts_with(fmt::format("was killed by signal {}", SIGKILL)) &&
        out_of_memory_kills() > earlier_kills_) {
      ending = fmt::format(
          "ran out of memory, and the kernel killed it. An executor and its Python processes "
          "together may use {} MiB here. Have the function hold less at a time, or give each task "
          "more memory, as --executor-memory does",
          available_memory() >> 20);
    }
    const std::string output = recent_output();
    return fmt::format("the Python process {}{}{}", ending,
                       output.empty() ? "" : "\nThe executor's log ends with:\n", output);
  }

  // Kills the worker's process group, which includes whatever it has started, and returns how it
  // ended.
  std::string kill_and_reap() {
    if (id_ == 0) return {};
    kill(-id_, SIGKILL);
    return reap(std::exchange(id_, 0));
  }

  MessageSocket<WorkerMessage> socket_;
  const std::uint64_t earlier_kills_ = out_of_memory_kills();
  pid_t id_ = 0;
  Task* task_ = nullptr;  // Null between tasks.
  int streams_ = 0;       // How many streams the current task has opened.
  int unanswered_ = 0;    // How many requests are open, which is the depth of their nesting.
  bool has_failed_ = false;
  // The kernel kills a worker when the thread that has started it ends, and a task with a deep
  // lineage has a thread of its own. So this thread starts it, and lasts until `ended_` is
  // destroyed.
  std::jthread parent_;
  std::promise<void> ended_;
};

// One partition of a Python node. Each pull is one kPull request to the slot's worker.
class WorkerStream final : public Stream {
 public:
  explicit WorkerStream(const Compute& compute)
      : compute_(compute),
        task_(compute.task()),
        arguments_(compute.arguments<WorkerArguments>()),
        worker_(Worker::for_task(task_, arguments_)),
        number_(worker_.next_stream()) {}

  RawBatch next() override {
    Writer request;
    write_tagged(request, number_);
    if (!std::exchange(started_, true)) describe(request);
    // The frame is copied, because another stream may use the socket while this one's is being
    // read.
    frame_ = worker_.exchange(WorkerMessage::kPull, request.bytes(),
                              [this](int index) { return input(index); });
    return as_frame(frame_);
  }

 private:
  // Appends what the first kPull tells the worker about this stream.
  void describe(Writer& out) const {
    for (const std::int64_t number : std::initializer_list<std::int64_t>{
             task_.stage_id(), task_.partition_id(), task_.attempt_number(),
             task_.task_attempt_id(), compute_.partition(), task_.piece_start(),
             static_cast<std::int64_t>(compute_.table_bytes())}) {
      write_tagged(out, number);
    }
    write_tagged(out, Tag::kString, task_.scratch_folder());
    write_tagged(out, Tag::kBytes, compute_.split());
    write_tagged(out, Tag::kBytes, arguments_.program);
  }

  // Returns the next frame of an input, or an empty one at its end. An input that is asked for
  // again after its end starts over, which lets a program read it several times.
  std::string_view input(int index) {
    auto [at, is_new] = inputs_.try_emplace(index, task_, nullptr);
    if (is_new) at->second = {task_, open(index)};
    const std::string_view frame = as_text(at->second.next());
    if (frame.empty()) inputs_.erase(at);
    return frame;
  }

  [[nodiscard]] StreamPtr open(int index) const {
    if (!arguments_.grouped) return compute_.open(index);
    if (const auto& keeps = arguments_.join) {
      if (StreamPtr parts = group_join_in_parts(compute_, keeps->first, keeps->second))
        return parts;
    }
    return group_by_hash(compute_, std::make_unique<AllDependencies>(compute_));
  }

  // The frames of all the node's dependencies, one dependency after another.
  class AllDependencies final : public Stream {
   public:
    explicit AllDependencies(const Compute& compute)
        : compute_(compute), frames_(compute.task(), nullptr) {}

    RawBatch next() override {
      while (frames_.peek().empty() && opened_ < compute_.dependencies()) {
        frames_ = {compute_.task(), compute_.open(opened_++)};
      }
      return as_frame(as_text(frames_.next()));
    }

   private:
    Compute compute_;
    Input<char> frames_;
    int opened_ = 0;
  };

  Compute compute_;
  Task& task_;
  WorkerArguments arguments_;
  Worker& worker_;
  int number_;
  bool started_ = false;
  std::map<int, Input<char>> inputs_;
  std::string frame_;
};

}  // namespace

void set_worker_command(std::vector<std::string> command) { worker_command() = std::move(command); }

StreamPtr run_in_worker(const Compute& compute) { return std::make_unique<WorkerStream>(compute); }

std::unique_ptr<AccumulatorCell> make_accumulator_updates() {
  return std::make_unique<AccumulatorUpdates>();
}

}  // namespace iskra::detail::python

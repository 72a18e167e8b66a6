// Spawns, supervises and reaps executor processes. Each child has a supervisor thread, which makes
// its scratch folder, logs its output, and reports its exit.
#include "driver/cluster/process_backend.h"

#include <iskra/error.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <list>
#include <mutex>
#include <thread>

#include "core/base/line_throttle.h"
#include "core/base/output_tail.h"
#include "core/os/file.h"
#include "core/os/process.h"
#include "core/os/scratch_space.h"
#include "driver/cluster/program_start.h"

namespace iskra::detail {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr int kSecretDescriptor = 3;
constexpr std::chrono::seconds kExitGrace{3};

// Returns the read end of a pipe that holds the secret. A child inherits it, so that the secret is
// in no file, argument or environment variable.
Descriptor pipe_with(const std::string& secret) {
  Pipe pipe = make_pipe();
  if (write(pipe.writing.get(), secret.data(), secret.size()) < 0)
    throw_errno("cannot write to a pipe");
  return std::move(pipe.reading);
}

// Logs what a child prints until it has exited, and returns the last 2 KiB of that.
std::string relay_output(const Descriptor& from, pid_t child, ExecutorId id, std::uint64_t rate) {
  constexpr int kPollMilliseconds = 100;
  LineThrottle throttle(rate);
  OutputTail tail;
  const auto relay = [&](const std::string& lines) {
    log_executor_output(raw(id), lines);
    tail.add(lines);
  };
  // One read can empty a pipe of the default capacity.
  std::array<char, std::size_t{64} << 10> chunk{};
  // Processes that the executor's tasks have started may keep the pipe open after the executor has
  // exited. So the loop polls for the exit, and does not wait for the end of the pipe.
  for (bool exited = false; !exited; relay(throttle.take(LineThrottle::Clock::now()))) {
    exited = has_exited(child);
    pollfd ready{from.get(), POLLIN, 0};
    if (poll(&ready, 1, exited ? 0 : kPollMilliseconds) <= 0) continue;
    const ssize_t count = read(from.get(), chunk.data(), chunk.size());
    if (count <= 0) break;
    throttle.add({chunk.data(), static_cast<std::size_t>(count)});
  }
  relay(throttle.take_rest(LineThrottle::Clock::now()));
  return tail.text();
}

class ProcessBackend final : public ExecutorBackend {
 public:
  ProcessBackend(BackendObserver& observer, const Settings& settings,
                 std::vector<std::string> leading)
      : observer_(observer),
        leading_(std::move(leading)),
        master_(settings.master),
        most_executors_(settings.most_executors),
        log_rate_(settings.log_rate_among(std::max(master_.executors, most_executors_))),
        local_dir_(settings.local_dir) {
    remove_abandoned_scratch(local_dir_);
    // Make a scratch folder once, so that a bad iskra.local.dir fails here and not in each
    // executor.
    const ScratchSpace check(local_dir_);
  }
  ~ProcessBackend() override { stop(); }

  [[nodiscard]] ClusterShape shape() const override {
    return {master_.executors, master_.slots, kLoopback, secret_, most_executors_};
  }

  void launch(ExecutorId id, std::uint16_t driver_port) override {
    const std::lock_guard lock(mutex_);
    children_.remove_if([](const Child& child) { return child.ended; });
    Child& child = children_.emplace_back(id);
    child.supervisor = std::jthread([this, &child, driver_port] { supervise(child, driver_port); });
  }

  void remove(ExecutorId id) override {
    const std::lock_guard lock(mutex_);
    for (Child& child : children_) {
      if (child.id == id) kill_child(child);
    }
  }

  void stop() override {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    for (const Child& child : children_) {
      if (child.process != 0) kill(child.process, SIGTERM);
    }
    changed_.wait_for(lock, kExitGrace,
                      [&] { return std::ranges::all_of(children_, &Child::ended); });
    for (Child& child : children_) kill_child(child);
    // The supervisors need the lock to finish, so they are joined, by the destruction of this list,
    // only after it is released.
    const std::list<Child> joined = std::move(children_);
    lock.unlock();
  }

 private:
  struct Child {
    explicit Child(ExecutorId executor) : id(executor) {}

    ExecutorId id;
    pid_t process = 0;      // It is zero before the child is spawned, and once it is reaped.
    bool unwanted = false;  // The child has been killed, or must not be spawned any more.
    bool ended = false;     // The supervisor has reported the exit, and can be joined.
    std::jthread supervisor;
  };

  static void kill_child(Child& child) {
    child.unwanted = true;
    if (child.process != 0) kill(child.process, SIGKILL);
  }

  void supervise(Child& child, std::uint16_t driver_port) {
    std::string reason;
    try {
      const ScratchSpace scratch(local_dir_);
      reason = run(child, driver_port, scratch.path());
    } catch (const Error& error) {
      reason = std::string("could not start: ") + error.what();
    }
    observer_.executor_exited(child.id, reason, ExitCause::kApplication);
    const std::lock_guard lock(mutex_);
    child.ended = true;
    changed_.notify_all();
  }

  [[nodiscard]] std::vector<std::string> command_for(ExecutorId id, std::uint16_t driver_port,
                                                     const std::string& scratch) const {
    // clang-format off
    std::vector<std::string> options{
        kExecutorFlag,
        "--driver-host", kLoopback,
        "--driver-port", std::to_string(driver_port),
        "--id", std::to_string(raw(id)),
        "--host", kLoopback,
        "--slots", std::to_string(master_.slots),
        "--memory", std::to_string(master_.memory),
        "--scratch", scratch,
        "--secret-file", fmt::format("/proc/self/fd/{}", kSecretDescriptor)};
    // clang-format on
    if (const std::optional<ProgramStart>& start = program_start()) {
      options.insert(options.end(), {kMainFolderOption, start->folder});
      return start->executor_command(options);
    }
    options.insert(options.begin(), leading_.begin(), leading_.end());
    return options;
  }

  // Spawns the executor and waits for it. Returns how it ended, as text that completes
  // "executor 3 ...".
  std::string run(Child& child, std::uint16_t driver_port, const std::string& scratch) {
    const Descriptor secret = pipe_with(secret_);
    Pipe output = make_pipe();
    const Spawn request{"/proc/self/exe",
                        command_for(child.id, driver_port, scratch),
                        {},
                        {{STDOUT_FILENO, output.writing.get()},
                         {STDERR_FILENO, output.writing.get()},
                         {kSecretDescriptor, secret.get()}}};
    std::unique_lock lock(mutex_);
    if (stopping_ || child.unwanted) return {};
    const pid_t process = child.process = spawn(request);
    lock.unlock();
    output.writing = {};
    const std::string tail = relay_output(output.reading, process, child.id, log_rate_);
    await_exit(process);
    // Kill the rest of the executor's process group: whatever its tasks have started. The executor
    // is not reaped yet, so its id cannot have been reused.
    kill(-process, SIGKILL);
    lock.lock();
    child.process = 0;
    const std::string reason = reap(process);
    return (reason.empty() ? "exited with code 0" : reason) +
           (tail.empty() ? "" : "\nIts log ends with:\n" + tail);
  }

  BackendObserver& observer_;
  std::vector<std::string> leading_;
  Master master_;
  int most_executors_;
  std::uint64_t log_rate_;
  std::string local_dir_;
  std::string secret_ = random_token(32);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Child> children_;
  bool stopping_ = false;
};

}  // namespace

std::unique_ptr<ExecutorBackend> make_process_backend(BackendObserver& observer,
                                                      const Settings& settings,
                                                      std::vector<std::string> leading) {
  return std::make_unique<ProcessBackend>(observer, settings, std::move(leading));
}

}  // namespace iskra::detail

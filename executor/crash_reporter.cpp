// The handler only notes addresses, and waits. Another thread names and sends them, which may need
// a lock that the crashed thread holds; so the wait has a limit.
#include "executor/crash_reporter.h"

#include <backtrace.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <iskra/task_context.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <boost/core/demangle.hpp>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#include "core/os/signals.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kSignalStackBytes = std::size_t{64} << 10;
constexpr int kReportSeconds = 10;
constexpr int kOwnFrames = 2;  // The handler, and the kernel's return to it.
constexpr std::size_t kLongestName = 160;

struct {
  std::atomic<bool> claimed{false};
  std::atomic<bool> sent{false};
  sem_t noted;
  pid_t process = 0;  // A forked child has the handler, but not the thread that reports.
  int signal = 0;
  std::array<void*, 24> addresses;
  int depth = 0;
  std::int64_t attempt = -1;
  int stage = 0;
  int partition = 0;
} crash;

thread_local std::int64_t attempt_of_thread = -1;

void handle(int signal) {
  if (getpid() != crash.process) {
    crash.sent = true;
  } else if (!crash.claimed.exchange(true)) {
    crash.signal = signal;
    crash.depth = backtrace(crash.addresses.data(), crash.addresses.size());
    if (TaskContext::is_active()) {
      const TaskContext& task = TaskContext::get();
      crash.attempt = attempt_of_thread;
      crash.stage = task.stage_id();
      crash.partition = task.partition_id();
    }
    sem_post(&crash.noted);
  }
  constexpr timespec kPause{0, 1'000'000};
  for (int waited = 0; waited < kReportSeconds * 1000 && !crash.sent; ++waited) {
    nanosleep(&kPause, nullptr);
  }
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
  // Process 1 of a container is not ended by a signal that it sends itself.
  _exit(exit_code_for_signal(signal));
}

std::string name_of(const char* symbol) {
  const std::string name = boost::core::demangle(symbol);
  return name.size() > kLongestName ? name.substr(0, kLongestName) + "..." : name;
}

// One line, or one for each function that was inlined there if the program has debug information.
std::string describe_address(backtrace_state* symbols, std::uintptr_t address) {
  const auto ignore = [](void*, const char*, int) {};
  const auto add_place = [](void* text, std::uintptr_t, const char* file, int line,
                            const char* symbol) {
    if (file == nullptr || symbol == nullptr) return 0;
    *static_cast<std::string*>(text) += fmt::format("\n  {} at {}:{}", name_of(symbol), file, line);
    return 0;
  };
  const auto add_symbol = [](void* text, std::uintptr_t at, const char* symbol, std::uintptr_t,
                             std::uintptr_t) {
    *static_cast<std::string*>(text) =
        "\n  " + (symbol ? name_of(symbol) : fmt::format("{:#x}", at));
  };
  std::string text;
  backtrace_pcinfo(symbols, address, add_place, ignore, &text);
  if (text.empty()) backtrace_syminfo(symbols, address, add_symbol, ignore, &text);
  return text;
}

wire::Crash describe_crash() {
  std::string report =
      crash.attempt < 0
          ? "It crashed outside any task, in:"
          : fmt::format("Stage {}, partition {} crashed in:", crash.stage, crash.partition);
  backtrace_state* const symbols =
      backtrace_create_state(nullptr, 0, [](void*, const char*, int) {}, nullptr);
  for (int frame = kOwnFrames; symbols != nullptr && frame < crash.depth; ++frame) {
    // All but the first are where a call returns to, which may belong to the next line.
    const std::string lines =
        describe_address(symbols, reinterpret_cast<std::uintptr_t>(crash.addresses.at(frame)) -
                                      (frame == kOwnFrames ? 0 : 1));
    if (frame > kOwnFrames && lines.find("detail::TaskAttempt::run") != std::string::npos) break;
    report += lines;
  }
  wire::Crash message;
  message.set_attempt(crash.attempt);
  message.set_report(report);
  return message;
}

}  // namespace

void report_crashes(std::function<void(wire::Crash)> send) {
  sem_init(&crash.noted, 0, 0);
  crash.process = getpid();
  backtrace(crash.addresses.data(), 1);  // Its first call loads a library.
  std::thread([send = std::move(send)] {
    while (sem_wait(&crash.noted) != 0) {
    }
    send(describe_crash());
    crash.sent = true;
  }).detach();
  struct sigaction action{};
  action.sa_handler = &handle;
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler == SIG_DFL) sigaction(signal, &action, nullptr);
  }
}

void print_crashes(void (*note)(std::string_view report)) {
  static std::once_flag once;
  std::call_once(once, report_crashes, [note](const wire::Crash& message) {
    std::string report = fmt::format("the program was killed by signal {} ({})\n{}", crash.signal,
                                     sigdescr_np(crash.signal), message.report());
    if (message.attempt() >= 0) {
      report +=
          "\nOn local[N] a task's crash ends the program. On local-cluster it fails only that "
          "task.";
    }
    // The crashed thread may hold the lock of stderr's stream.
    const std::string line = fmt::format("{}: error: {}\n", program_invocation_short_name, report);
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
    note(report);
  });
}

void note_attempt_of_thread(std::int64_t attempt) { attempt_of_thread = attempt; }

SignalStack::SignalStack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || stack.ss_flags != SS_DISABLE) return;
  memory_ = std::make_unique_for_overwrite<char[]>(kSignalStackBytes);
  stack = {memory_.get(), 0, kSignalStackBytes};
  sigaltstack(&stack, nullptr);
}

SignalStack::~SignalStack() {
  const stack_t none{nullptr, SS_DISABLE, 0};
  if (memory_) sigaltstack(&none, nullptr);
}

}  // namespace iskra::detail

#include "python/native/worker_failures.h"

#include <execinfo.h>
#include <iskra/error.h>
#include <iskra/text.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstring>

#include "core/plan/plan.h"
#include "engine/failure_trace.h"
#include "python/native/worker_process.h"

namespace iskra::detail::python {
namespace {

// ---- In the executor

constexpr char kFieldMark = '\x1F';

class BlamedWorkerStream final : public Stream {
 public:
  BlamedWorkerStream(const Compute& compute, FailureTrace& failures)
      : compute_(compute), failures_(failures), frames_(run_in_worker(compute)) {}

  RawBatch next() override try { return frames_->next(); } catch (const Error& error) {
    if (error.what()[0] == kFieldMark) throw_blamed(error.what() + 1);
    // The node has the name of its last operation, which is no likelier a cause than the others.
    failures_.blame_operation("");
    throw;
  }

 private:
  [[noreturn]] void throw_blamed(std::string_view text) const {
    const auto take_field = [&] {
      const std::string_view field = text.substr(0, text.find(kFieldMark));
      text.remove_prefix(std::min(field.size() + 1, text.size()));
      return field;
    };
    const std::string_view operation = take_field();
    const auto position = parse<std::int64_t>(take_field());
    const bool is_upper_bound = take_field() == "1";
    try {
      throw Error(std::string(text));
    } catch (const Error&) {
      if (position >= 0) blame_records(compute_.task(), input(), position, 1, is_upper_bound);
      failures_.blame_operation(std::string(operation));
      throw;
    }
  }

  // The stream whose frames the worker reads, or null if that is not a parent's own stream.
  [[nodiscard]] Stream* input() const {
    if (compute_.dependencies() != 1 || compute_.is_shuffle(0)) return nullptr;
    const PlanNode& parent = compute_.task().parent(compute_.node(), 0);
    return parent.is_cached() ? nullptr : failures_.only_stream_of(parent);
  }

  Compute compute_;
  FailureTrace& failures_;
  StreamPtr frames_;
};

// ---- In the worker. A thread would make `fork` unsafe there, so the handler does all the work.

struct {
  pid_t process = 0;
  int socket = -1;
  int dump = -1;  // A file in memory, to which faulthandler has written Python's stack.
  std::uint8_t failed = 0;
  std::array<char, std::size_t{12} << 10> message;
  std::array<char, std::size_t{64} << 10> signal_stack;
} crash;

// `return_to_kernel` is where signal handlers return to. It marks the frames of this handler, and
// of faulthandler's, which has called it. Those of the code that has crashed come after both.
void dump_native_stack(const void* return_to_kernel) {
  constexpr int kMostFrames = 16;
  constexpr std::string_view kTitle = "Native stack (most recent call first):\n";
  std::array<void*, 32> addresses{};
  const int depth = backtrace(addresses.data(), addresses.size());
  int first = 0;
  for (int frame = 0; frame < depth; ++frame) {
    if (addresses.at(frame) == return_to_kernel) first = frame + 1;
  }
  if (write(crash.dump, kTitle.data(), kTitle.size()) < 0) return;
  backtrace_symbols_fd(addresses.data() + first, std::min(depth - first, kMostFrames), crash.dump);
}

void send_report(int signal) {
  constexpr std::size_t kHeaderBytes = sizeof(std::uint32_t) + 1;
  char* const content = crash.message.data() + kHeaderBytes;
  char* const end = crash.message.data() + crash.message.size();
  char* at = stpcpy(content, "the Python process was killed by signal ");
  at = std::to_chars(at, end, signal).ptr;
  at = stpcpy(stpcpy(stpcpy(at, " ("), sigdescr_np(signal)), ")\n");
  at += std::max<ssize_t>(pread(crash.dump, at, end - at, 0), 0);
  if (at[-1] == '\n') --at;
  const auto size = static_cast<std::uint32_t>(at - content);
  std::memcpy(crash.message.data(), &size, sizeof size);
  content[-1] = static_cast<char>(crash.failed);
  send(crash.socket, crash.message.data(), kHeaderBytes + size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void handle_crash(int signal) {
  if (getpid() == crash.process) {
    dump_native_stack(__builtin_return_address(0));
    send_report(signal);
  }
  (void)std::raise(signal);  // SA_RESETHAND has restored the default action.
}

}  // namespace

StreamPtr run_in_worker_with_blame(const Compute& compute) {
  return std::make_unique<BlamedWorkerStream>(compute, *compute.task().failure_trace());
}

int report_worker_crashes(int socket, std::uint8_t failed) {
  crash.dump = memfd_create("iskra-crash", MFD_CLOEXEC);
  if (crash.dump < 0) throw_errno("cannot create a file for the report of a crash");
  crash.process = getpid();
  crash.socket = socket;
  crash.failed = failed;
  void* address = nullptr;
  backtrace(&address, 1);  // Its first call loads a library.
  struct sigaction action{};
  action.sa_handler = &handle_crash;
  action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    sigaction(signal, &action, nullptr);
  }
  return crash.dump;
}

void enlarge_signal_stack() {
  const stack_t stack{crash.signal_stack.data(), 0, crash.signal_stack.size()};
  sigaltstack(&stack, nullptr);
}

}  // namespace iskra::detail::python

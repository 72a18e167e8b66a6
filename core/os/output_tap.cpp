#include "core/os/output_tap.h"

#include <fcntl.h>
#include <iskra/error.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "core/os/process.h"

namespace iskra::detail {
namespace {

using Clock = LineThrottle::Clock;
using Chunk = std::array<char, std::size_t{64} << 10>;

constexpr std::chrono::milliseconds kPeriod{100};
constexpr std::size_t kRecentBytes = 2048;

struct Recent {
  static Recent& get() {
    static auto* const kInstance = new Recent;
    return *kInstance;
  }

  void add(std::string_view lines) {
    const std::lock_guard lock(mutex);
    text += lines;
    text.erase(0, text.size() - std::min(text.size(), kRecentBytes));
  }

  std::mutex mutex;
  std::string text;
};

// The forked process. It may only make system calls, since other threads may have held locks at the
// fork. Bytes reach `copy` before they leave `from`, on which catch_up() relies.
[[noreturn]] void copy_until_closed(int from, int old, int copy) {
  prctl(PR_SET_NAME, "iskra-tee");
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  dup2(from, STDIN_FILENO);
  dup2(old, STDOUT_FILENO);
  dup2(copy, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  for (Chunk chunk{};;) {
    const ssize_t copied = tee(STDIN_FILENO, STDERR_FILENO, chunk.size(), 0);
    const ssize_t count = read(STDIN_FILENO, chunk.data(), copied > 0 ? copied : chunk.size());
    if (count <= 0) _exit(0);
    for (ssize_t done = 0, written = 0; done < count && written >= 0; done += written)
      written = write(STDOUT_FILENO, chunk.data() + done, count - done);
  }
}

bool holds_bytes(int pipe) {
  int count = 0;
  return ioctl(pipe, FIONREAD, &count) == 0 && count > 0;
}

}  // namespace

OutputTap::OutputTap(std::uint64_t rate, Deliver deliver)
    : deliver_(std::move(deliver)), throttle_(rate) {
  (void)std::fflush(stdout);
  for (const int number : {STDOUT_FILENO, STDERR_FILENO}) streams_.push_back(tap(number));
  reader_ = std::jthread([this](const std::stop_token& stop) {
    std::array<pollfd, 2> ready{
        {{streams_[0].copy.get(), POLLIN, 0}, {streams_[1].copy.get(), POLLIN, 0}}};
    while (!stop.stop_requested()) {
      poll(ready.data(), ready.size(), kPeriod.count());
      // The program may close a stream. Its pipe would then be ready for ever.
      for (pollfd& each : ready) {
        if (each.revents == POLLHUP) each.fd = -1;
      }
      read_copies();
    }
  });
}

OutputTap::Stream OutputTap::tap(int number) {
  Descriptor old(fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (old.get() < 0) throw_errno("cannot copy this process's output");
  const Pipe front = make_pipe();
  Pipe back = make_pipe();
  // The copier is a grandchild, so that a program that waits for its children does not see it.
  const pid_t child = fork();
  if (child < 0) throw_errno("cannot start the process that copies this one's output");
  if (child == 0) {
    const pid_t copier = fork();
    if (copier == 0) copy_until_closed(front.reading.get(), old.get(), back.writing.get());
    _exit(copier < 0 ? 1 : 0);
  }
  if (!reap(child).empty()) throw IoError("cannot start the process that copies this one's output");
  dup2(front.writing.get(), number);
  fcntl(back.reading.get(), F_SETFL, O_NONBLOCK);
  return {number, std::move(old), std::move(back.reading), {}};
}

OutputTap::~OutputTap() {
  (void)std::fflush(stdout);
  catch_up();
  reader_.request_stop();
  for (const Stream& stream : streams_) dup2(stream.old.get(), stream.number);
  reader_.join();
  for (const Stream& stream : streams_) {
    if (!stream.partial.empty()) throttle_.add(stream.partial + '\n');
  }
  if (const std::string lines = throttle_.take_rest(Clock::now()); !lines.empty()) deliver_(lines);
}

void OutputTap::catch_up() {
  const Clock::time_point limit = Clock::now() + kPeriod;
  while ((holds_bytes(STDOUT_FILENO) || holds_bytes(STDERR_FILENO)) && Clock::now() < limit)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  read_copies();
}

void OutputTap::read_copies() {
  const std::lock_guard lock(mutex_);
  for (Stream& stream : streams_) {
    if (!holds_bytes(stream.copy.get())) continue;
    Chunk chunk{};  // One read can empty a pipe of the default capacity.
    const ssize_t count = read(stream.copy.get(), chunk.data(), chunk.size());
    stream.partial.append(chunk.data(), std::max<ssize_t>(count, 0));
    std::size_t whole = stream.partial.rfind('\n') + 1;
    if (stream.partial.size() - whole > LineThrottle::kLongestLine) whole = stream.partial.size();
    const std::string_view lines(stream.partial.data(), whole);
    Recent::get().add(lines);
    throttle_.add(lines);
    stream.partial.erase(0, whole);
  }
  if (const std::string lines = throttle_.take(Clock::now()); !lines.empty()) deliver_(lines);
}

std::string recent_output() {
  Recent& recent = Recent::get();
  const std::lock_guard lock(recent.mutex);
  return recent.text.substr(0, recent.text.find_last_not_of('\n') + 1);
}

void buffer_stdout_by_line() {
  (void)std::fflush(stdout);
  (void)std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
}

}  // namespace iskra::detail

#include "core/os/output_tap.h"

#include <fcntl.h>
#include <iskra/error.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "core/base/output_tail.h"
#include "core/os/process.h"

namespace iskra::detail {
namespace {

using Clock = LineThrottle::Clock;
using Chunk = std::array<char, std::size_t{64} << 10>;

constexpr std::chrono::milliseconds kPeriod{100};
constexpr std::chrono::seconds kLastWait{5};
// Smaller ones may hold the variables of the C library.
constexpr std::uintptr_t kSmallestRange = std::uintptr_t{1} << 20;

struct Recent {
  static Recent& get() {
    static auto* const kInstance = new Recent;
    return *kInstance;
  }

  void add(std::string_view lines) {
    const std::lock_guard lock(mutex);
    tail.add(lines);
  }

  std::mutex mutex;
  OutputTail tail;
};

struct Range {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
};
using Ranges = std::array<Range, 512>;

// This process's largest ranges of memory that no file backs, less what lies near the calling
// thread's stack and its errno.
Ranges heap_ranges() {
  std::vector<Range> found;
  std::array needed{reinterpret_cast<std::uintptr_t>(&found),
                    reinterpret_cast<std::uintptr_t>(&errno)};
  std::ranges::sort(needed);
  const auto add = [&](std::uintptr_t start, std::uintptr_t end) {
    if (start + kSmallestRange <= end) found.push_back({start, end});
  };
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (!line.ends_with(" 0 ") && !line.ends_with("[heap]")) continue;
    Range range;
    char dash = 0;
    std::istringstream(line) >> std::hex >> range.start >> dash >> range.end;
    for (const std::uintptr_t address : needed) {
      if (address < range.start || address >= range.end) continue;
      const std::uintptr_t rounded = address / kSmallestRange * kSmallestRange;
      add(range.start, rounded - kSmallestRange);
      range.start = rounded + (2 * kSmallestRange);
    }
    add(range.start, range.end);
  }
  std::ranges::sort(found, std::greater{}, [](Range range) { return range.end - range.start; });
  Ranges largest{};
  std::copy_n(found.begin(), std::min(found.size(), largest.size()), largest.begin());
  return largest;
}

// The forked process. It gives up its share of the heap, which would otherwise stay in use after
// the program has freed it. From then on it calls nothing but syscall(), since binding another
// function would need that heap. Bytes leave `from` only after they have reached both `copy` and
// `old`.
[[noreturn]] void copy_until_closed(int from, int old, int copy, const Ranges& heap) {
  prctl(PR_SET_NAME, "iskra-tee");
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  dup2(from, STDIN_FILENO);
  dup2(old, STDOUT_FILENO);
  dup2(copy, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  Chunk chunk{};
  for (const Range& range : heap)
    syscall(SYS_madvise, range.start, range.end - range.start, MADV_DONTNEED);
  while (true) {
    // If nobody reads the copy any more, this fails, and the bytes still go on.
    const long copied = syscall(SYS_tee, STDIN_FILENO, STDERR_FILENO, chunk.size(), 0);
    long left = copied > 0 ? copied : static_cast<long>(chunk.size());
    for (long moved = 0; copied > 0 && left > 0 && moved >= 0; left -= moved > 0 ? moved : 0)
      moved = syscall(SYS_splice, STDIN_FILENO, nullptr, STDOUT_FILENO, nullptr, left, 0);
    if (left == 0) continue;
    // Some files cannot be spliced to.
    const long count = syscall(SYS_read, STDIN_FILENO, chunk.data(), left);
    if (count <= 0) syscall(SYS_exit_group, 0);
    for (long done = 0, written = 0; done < count && written >= 0; done += written)
      written = syscall(SYS_write, STDOUT_FILENO, chunk.data() + done, count - done);
  }
}

bool is_same_file(int first, int second) {
  struct stat one{};
  struct stat other{};
  return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

bool holds_bytes(int pipe) {
  int count = 0;
  return ioctl(pipe, FIONREAD, &count) == 0 && count > 0;
}

}  // namespace

OutputTap::OutputTap(std::uint64_t rate, Deliver deliver)
    : deliver_(std::move(deliver)), throttle_(rate) {
  (void)std::fflush(stdout);
  // Two copiers of one file would mix up its lines, and could write over each other's.
  const bool is_one_file = is_same_file(STDOUT_FILENO, STDERR_FILENO);
  streams_.push_back(tap(STDOUT_FILENO));
  if (is_one_file) {
    dup2(STDOUT_FILENO, STDERR_FILENO);
  } else {
    streams_.push_back(tap(STDERR_FILENO));
  }
  reader_ = std::jthread([this](const std::stop_token& stop) {
    std::vector<pollfd> ready;
    ready.reserve(streams_.size());
    for (const Stream& stream : streams_) ready.push_back({stream.copy.get(), POLLIN, 0});
    while (!stop.stop_requested()) {
      poll(ready.data(), ready.size(), kPeriod.count());
      // If the copier is killed, its pipe is ready for ever.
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
  Pipe front = make_pipe();
  Pipe back = make_pipe();
  const Ranges heap = heap_ranges();
  // The copier is a grandchild, so that a program that waits for its children does not see it.
  const pid_t child = fork();
  if (child < 0) throw_errno("cannot start the process that copies this one's output");
  if (child == 0) {
    const pid_t copier = fork();
    if (copier == 0) copy_until_closed(front.reading.get(), old.get(), back.writing.get(), heap);
    _exit(copier < 0 ? 1 : 0);
  }
  if (!reap(child).empty()) throw IoError("cannot start the process that copies this one's output");
  dup2(front.writing.get(), number);
  fcntl(back.reading.get(), F_SETFL, O_NONBLOCK);
  return {std::move(old), std::move(front.writing), std::move(back.reading), {}};
}

OutputTap::~OutputTap() {
  (void)std::fflush(stdout);
  await_copier(kLastWait);
  reader_.request_stop();
  for (Stream& stream : streams_) {
    for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
      if (is_same_file(number, stream.pipe.get())) dup2(stream.old.get(), number);
    }
    stream.pipe = {};
  }
  reader_.join();
  read_copies();
  for (const Stream& stream : streams_) {
    if (!stream.partial.empty()) throttle_.add(stream.partial + '\n');
  }
  if (const std::string lines = throttle_.take_rest(Clock::now()); !lines.empty()) deliver_(lines);
}

void OutputTap::catch_up() {
  await_copier(kPeriod);
  read_copies();
}

void OutputTap::await_copier(Clock::duration patience) const {
  const auto is_behind = [](const Stream& stream) { return holds_bytes(stream.pipe.get()); };
  const Clock::time_point limit = Clock::now() + patience;
  while (std::ranges::any_of(streams_, is_behind) && Clock::now() < limit)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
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
  return recent.tail.text();
}

void buffer_stdout_by_line() {
  (void)std::fflush(stdout);
  (void)std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
}

}  // namespace iskra::detail

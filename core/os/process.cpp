// Starts child processes, with posix_spawn where that suffices, and waits for them.
#include "core/os/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iskra/error.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "core/os/signals.h"

namespace iskra::detail {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_of(const Spawn& request) {
  const std::map<std::string, std::string>& added = request.environment;
  std::vector<std::string> entries;
  for (char** entry = environ; request.inherits_environment && *entry != nullptr; ++entry) {
    if (!added.contains({*entry, std::strcspn(*entry, "=")})) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : added) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

// start_helper and start_attached return zero, or else the errno with which the child failed to
// start.

int start_helper(const Spawn& request, char* const* arguments, char* const* environment,
                 pid_t& child) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int first_closed = 3;
  for (const auto& [theirs, ours] : request.descriptors) {
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
    first_closed = std::max(first_closed, theirs + 1);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, first_closed);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error =
      posix_spawnp(&child, request.program.c_str(), &actions, &attributes, arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// posix_spawn cannot ask for a signal at the parent's death, so this forks.
int start_attached(const Spawn& request, char* const* arguments, char* const* environment,
                   pid_t& child) {
  Pipe failure = make_pipe();
  const pid_t parent = getpid();
  child = fork();
  if (child < 0) return errno;
  int error = 0;
  if (child == 0) {
    const auto pass = [](const std::pair<const int, int>& numbers) {
      return dup2(numbers.second, numbers.first) >= 0 && fcntl(numbers.first, F_SETFD, 0) >= 0;
    };
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
        std::ranges::all_of(request.descriptors, pass)) {
      environ = const_cast<char**>(environment);  // So that the child's own PATH is searched.
      execvp(request.program.c_str(), arguments);
    }
    error = errno;
    _exit(write(failure.writing.get(), &error, sizeof error) < 0 ? 1 : 0);
  }
  // The pipe closes without a byte when the exec succeeds.
  failure.writing = Descriptor();
  if (TEMP_FAILURE_RETRY(read(failure.reading.get(), &error, sizeof error)) > 0) reap(child);
  return error;
}

}  // namespace

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

pid_t spawn(const Spawn& request) {
  const std::vector<std::string> environment = environment_of(request);
  const auto start = request.attached ? &start_attached : &start_helper;
  pid_t child = 0;
  const int error =
      start(request, pointers_to(request.arguments).data(), pointers_to(environment).data(), child);
  errno = error;
  if (error != 0) throw_errno("cannot run " + request.program);
  return child;
}

void execute(const std::string& program, const std::vector<std::string>& arguments) {
  execvp(program.c_str(), pointers_to(arguments).data());
}

Captured capture(Spawn request) {
  constexpr std::size_t kMostCaptured = std::size_t{1} << 20;
  Pipe output = make_pipe();
  request.descriptors[STDOUT_FILENO] = output.writing.get();
  request.attached = true;
  const pid_t child = spawn(request);
  output.writing = Descriptor();
  std::string text(kMostCaptured, 0);
  std::size_t size = 0;
  for (ssize_t count = 1; count > 0; size += std::max<ssize_t>(count, 0)) {
    count = TEMP_FAILURE_RETRY(read(output.reading.get(), text.data() + size, text.size() - size));
  }
  output.reading = Descriptor();
  text.resize(size);
  return {exit_code_of(child), text};
}

void await_exit(pid_t child) {
  siginfo_t info{};
  while (waitid(P_PID, child, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
}

bool has_exited(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOWAIT | WNOHANG) != 0 || info.si_pid != 0;
}

std::string reap(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) {
    const char* const name = sigdescr_np(WTERMSIG(status));
    return fmt::format("was killed by signal {} ({})", WTERMSIG(status), name ? name : "unnamed");
  }
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with code {}", WEXITSTATUS(status));
}

int exit_code_of(pid_t child) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) throw_errno("cannot wait for a program");
  return WIFSIGNALED(status) ? exit_code_for_signal(WTERMSIG(status)) : WEXITSTATUS(status);
}

}  // namespace iskra::detail

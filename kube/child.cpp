#include "kube/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "iskra/error.h"
#include "kube/programs.h"

namespace iskra::detail::kube {
namespace {

constexpr std::size_t kMostCaptured = std::size_t{1} << 20;

// Returns only if it fails. glibc keeps malloc usable after a fork.
void become(Spawn request, pid_t parent) {
  if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent) return;
  for (const auto& [theirs, ours] : request.descriptors) {
    if (dup2(ours, theirs) < 0 || fcntl(theirs, F_SETFD, 0) < 0) return;
  }
  for (const auto& [name, value] : request.environment) {
    if (setenv(name.c_str(), value.c_str(), 1) != 0) return;
  }
  execute(request.program, std::move(request.arguments));
}

}  // namespace

void execute(const std::string& program, std::vector<std::string> arguments) {
  std::vector<char*> words(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();
  execvp(program.c_str(), words.data());
}

pid_t start_attached(const Spawn& request) {
  Pipe failure = make_pipe();
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw_errno("cannot run " + request.program);
  if (child == 0) {
    become(request, parent);
    const int error = errno;
    _exit(write(failure.writing.get(), &error, sizeof error) < 0 ? 1 : 0);
  }
  failure.writing = Descriptor();
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(failure.reading.get(), &error, sizeof error)) <= 0) return child;
  exit_code_of(child);
  errno = error;
  throw_errno("cannot run " + request.program);
}

int exit_code_of(pid_t child) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) throw_errno("cannot wait for a program");
  return WIFSIGNALED(status) ? kSignalExitBase + WTERMSIG(status) : WEXITSTATUS(status);
}

Captured capture(Spawn request) {
  Pipe output = make_pipe();
  request.descriptors[STDOUT_FILENO] = output.writing.get();
  const pid_t child = start_attached(request);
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

}  // namespace iskra::detail::kube

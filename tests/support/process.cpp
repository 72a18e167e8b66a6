#include "tests/support/process.h"

#include <fcntl.h>
#include <iskra/error.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "core/os/process.h"

namespace iskra::test {
namespace {

detail::Descriptor create(const std::string& path) {
  detail::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (file.get() < 0) detail::throw_errno("cannot create " + path);
  return file;
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(90);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

Process::Process(const std::vector<std::string>& command,
                 const std::map<std::string, std::string>& environment, int stderr_descriptor) {
  const detail::Descriptor out = create(folder_ / "out");
  const detail::Descriptor err = create(folder_ / "err");
  id_ =
      detail::spawn({command.at(0),
                     command,
                     environment,
                     {{1, out.get()}, {2, stderr_descriptor < 0 ? err.get() : stderr_descriptor}}});
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  detail::reap(id_);
}

void Process::signal(int number) const {
  if (id_ == 0 || kill(id_, number) != 0) throw Error("the process has already ended");
}

Outcome Process::wait() {
  int status = 0;
  if (waitpid(id_, &status, 0) != id_) detail::throw_errno("cannot wait for a process");
  id_ = 0;
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
          read_file(folder_ / "out"), read_file(folder_ / "err")};
}

std::vector<pid_t> processes_with(const std::string& text) {
  std::vector<pid_t> found;
  for (const std::string& name : names_in("/proc")) {
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    std::ostringstream arguments;  // Stays empty if the process has just ended.
    arguments << std::ifstream("/proc/" + name + "/cmdline").rdbuf();
    if (arguments.view().find(text) != std::string::npos) found.push_back(std::stoi(name));
  }
  return found;
}

}  // namespace iskra::test

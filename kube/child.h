// A child that stands in for this process at the terminal, unlike those of core/process.h.
#pragma once

#include "core/process.h"

namespace iskra::detail::kube {

// Replaces this process, as execvp does. Returns only if that fails, with errno set.
void execute(const std::string& program, std::vector<std::string> arguments);

// The child stays in this process group, so it may read the terminal and gets its Ctrl-C. It keeps
// the descriptors that this process inherited, and gets SIGTERM if the calling thread dies.
// Throws IoError.
pid_t start_attached(const Spawn& request);

// Reaps it, and gives its exit code as a shell does.
int exit_code_of(pid_t child);

struct Captured {
  int code = 0;
  std::string output;  // At most a mebibyte.
};

// Runs an attached child to its end, and keeps its standard output.
Captured capture(Spawn request);

}  // namespace iskra::detail::kube

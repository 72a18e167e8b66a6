// Starting child processes and waiting for them. Any thread may call these functions.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "core/os/file.h"

namespace iskra::detail {

struct Pipe {
  Descriptor reading;
  Descriptor writing;
};
Pipe make_pipe();

struct Spawn {
  std::string program;                             // Looked up on PATH if it has no slash.
  std::vector<std::string> arguments;              // From argv[0] on.
  std::map<std::string, std::string> environment;  // Added to this process's.
  // Maps the child's descriptors to this process's.
  std::map<int, int> descriptors;

  // By default a child is a helper. It gets a process group of its own, which a terminal's Ctrl-C
  // does not reach, default signal handling, and no other descriptors above 2.
  //
  // An attached child stands in for this process at the terminal. It stays in this process group,
  // so it may read the terminal and gets its Ctrl-C. It keeps the descriptors that this process
  // inherited, and gets SIGTERM if the calling thread dies.
  bool attached = false;

  // If this is false, `environment` is all that the child gets.
  bool inherits_environment = true;
};

// Starts a child, which the caller must reap. Throws IoError.
pid_t spawn(const Spawn& request);

// Replaces this process, as execvp does. Returns only if that fails, with errno set.
void execute(const std::string& program, const std::vector<std::string>& arguments);

struct Captured {
  int code = 0;
  std::string output;  // At most a mebibyte.
};

// Runs an attached child to its end, and keeps its standard output.
Captured capture(Spawn request);

// Blocks until the child has ended, but leaves it unreaped, so that its id is not reused yet.
void await_exit(pid_t child);
bool has_exited(pid_t child);

// Waits for the child and reaps it. Returns how it ended, such as "exited with code 3", or an empty
// string if it exited with code 0.
std::string reap(pid_t child);

// Reaps the child, and gives its exit code as a shell does.
int exit_code_of(pid_t child);

}  // namespace iskra::detail

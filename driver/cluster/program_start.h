// How an executor of a C++ program comes to run main with the driver's arguments.
//
// The executor's own options (see executor_backend.h) must not reach main, whose parser may refuse
// them. So they travel inside argv[0], as a *title* that `ps` shows:
//
//   argv[0] = "./myjob --iskra-executor --driver-host 127.0.0.1 ..."    argv[1] = "in"    ...
//
// Before any of the program's code runs, runtime/role.cpp takes the options out and leaves the
// name. A pod cannot be given an argv[0], and its spec would show the arguments to whoever may read
// pods. So there the program starts with the options as plain arguments, asks the driver for the
// user's, and starts itself again in the form above.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/net/connection.h"

namespace iskra::detail {

// The first of an executor's options.
inline constexpr const char* kExecutorFlag = "--iskra-executor";
// The option that names the working directory in which the driver's main began.
inline constexpr const char* kMainFolderOption = "--main-folder";
// In an executor's pod, the port on which the driver serves its arguments.
inline constexpr const char* kArgumentsPortVariable = "ISKRA_ARGUMENTS_PORT";

// How a process was started, before main could change any of it.
struct ProgramStart {
  std::vector<std::string>
      loader;        // If it runs as `ld.so OPTIONS PROGRAM`, the words before PROGRAM.
  std::string name;  // argv[0].
  std::vector<std::string> arguments;
  std::string folder;  // The working directory; empty if that has been removed.

  static ProgramStart of_this_process(int argc, char** argv);

  // The whole argv with which /proc/self/exe becomes an executor that has these options.
  [[nodiscard]] std::vector<std::string> executor_command(
      const std::vector<std::string>& options) const;
};

// The driver's start, which is set before main. It stays empty in an interpreter, whose executors
// run nothing of the user's program.
std::optional<ProgramStart>& program_start();

// The program's name and the executor's options in a title, or nothing for any other argv[0].
std::vector<std::string> words_of_title(const char* title);

// The same for the title with which this process was started, even if argv[0] has been replaced.
std::vector<std::string> words_of_own_title(int argc);

// Gives the arguments of program_start() to each peer that proves the secret. Returns null if there
// are none to give.
std::unique_ptr<Server> serve_program_arguments(const std::string& host, const std::string& secret);

// Asks that server. Throws IoError.
std::vector<std::string> fetch_program_arguments(const std::string& host, std::uint16_t port,
                                                 const std::string& secret);

}  // namespace iskra::detail

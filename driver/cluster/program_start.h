// How an executor of a C++ program comes to run main with the driver's arguments.
//
// The executor's own options (see executor_backend.h) must not reach main, whose parser may refuse
// them. So they travel inside argv[0], as a *title* that `ps` shows:
//
//   argv[0] = "./myjob --iskra-executor --driver-host 127.0.0.1 ..."    argv[1] = "in"    ...
//
// Before any of the program's code runs, runtime/role.cpp takes the options out of argv[0] and
// leaves the program's name.
//
// A pod needs a detour, because its spec cannot set argv[0], and would show the user's arguments to
// whoever may read pods. There the program starts with the executor's options as plain arguments,
// fetches the user's arguments from the driver, and executes itself again in the form above.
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
  // If the program runs as `ld.so OPTIONS PROGRAM`, these are the words before PROGRAM.
  std::vector<std::string> loader;
  std::string name;  // The original argv[0].
  std::vector<std::string> arguments;
  std::string folder;  // The working directory, or empty if that has been removed.

  // Records this process's start, from the arguments that main is about to get.
  static ProgramStart of_this_process(int argc, char** argv);

  // The whole argv with which /proc/self/exe becomes an executor that has these options.
  [[nodiscard]] std::vector<std::string> executor_command(
      const std::vector<std::string>& options) const;
};

// How the driver's process was started. runtime/role.cpp sets it before main, and after that any
// thread may read it. It stays empty in an interpreter, whose executors run nothing of the user's
// program.
std::optional<ProgramStart>& program_start();

// Splits a title into the program's name and the executor's options. Returns an empty list if
// `title` is an ordinary argv[0].
std::vector<std::string> words_of_title(const char* title);

// Like words_of_title, for the title with which this process was started. It reads
// /proc/self/cmdline, so it works even after argv[0] has been replaced.
std::vector<std::string> words_of_own_title(int argc);

// Starts a server that sends the arguments of program_start() to each peer that proves the secret.
// Returns null if the program has no arguments.
std::unique_ptr<Server> serve_program_arguments(const std::string& host, const std::string& secret);

// Fetches the user's arguments from the driver's serve_program_arguments. Throws IoError.
std::vector<std::string> fetch_program_arguments(const std::string& host, std::uint16_t port,
                                                 const std::string& secret);

}  // namespace iskra::detail

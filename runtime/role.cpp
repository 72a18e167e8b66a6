// Decides before main whether this process is the driver or an executor. An executor's options
// arrive packed into argv[0], which this file calls its title, so that main sees only the driver's
// arguments.
#include "runtime/role.h"

#include <iskra/error.h>
#include <iskra/globals.h>
#include <iskra/text.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/os/environment.h"
#include "driver/cluster/program_start.h"
#include "executor/executor_main.h"

namespace iskra::detail {
namespace {

using Words = std::vector<std::string>;

struct ExecutorStart {
  Words words;              // The program's name, and then the executor's options.
  std::string task_folder;  // The working directory of the driver's Context, if main has another.
  pid_t process = getpid();
  bool is_serving = false;
};

// Null in a driver. The object is never destroyed, because argv[0] points into it.
ExecutorStart* executor_start = nullptr;

std::string value_of(const Words& options, std::string_view name) {
  const auto found = std::ranges::find(options, name);
  return options.end() - found < 2 ? "" : *std::next(found);
}

std::vector<char*> argv_of(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

Words arguments_of_driver(const Words& options) {
  const std::string port = environment_variable(kArgumentsPortVariable);
  if (port.empty()) return {};
  const std::string host = value_of(options, "--driver-host");
  std::string secret;
  std::getline(std::ifstream(value_of(options, "--secret-file")), secret);
  try {
    return fetch_program_arguments(host, parse<std::uint16_t>(port), secret);
  } catch (const IoError& error) {
    throw IoError("cannot join the driver at " + host + " port " + port + ": " + error.what());
  }
}

// Fetches the driver's arguments, and executes this program again with them. Nothing else can
// change the argc that main will get.
[[noreturn]] void restart_with_arguments_of_driver(ProgramStart start) {
  try {
    const Words options = std::move(start.arguments);
    start.arguments = arguments_of_driver(options);
    Words command = start.executor_command(options);
    execv("/proc/self/exe", argv_of(command).data());
    throw_errno("cannot start the program again");
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s: executor: %s\n", program_invocation_short_name, error.what());
    _exit(1);
  }
}

// The driver shows the end of an executor's stderr when that executor fails to start.
void explain_early_exit() {
  if (executor_start->is_serving || executor_start->process != getpid()) return;
  (void)std::fputs(
      "This executor ended before it reached iskra::run. Executors run main with the driver's "
      "arguments; put what only the driver should do under `if (!iskra::is_executor())`.\n",
      stderr);
}

void become_executor(Words title, char** argv) {
  executor_start = new ExecutorStart{.words = std::move(title)};
  program_invocation_name = argv[0] = executor_start->words.front().data();
  char* const slash = std::strrchr(argv[0], '/');
  program_invocation_short_name = slash == nullptr ? argv[0] : slash + 1;

  // The driver's main may have changed its working directory since it began. The executor's main
  // starts in the directory where the driver's did, so that relative paths among the arguments mean
  // the same.
  std::error_code error;
  const std::string inherited = std::filesystem::current_path(error);
  const std::string main_folder = value_of(executor_start->words, kMainFolderOption);
  if (!main_folder.empty() && main_folder != inherited && chdir(main_folder.c_str()) == 0)
    executor_start->task_folder = inherited;
  (void)std::atexit(&explain_early_exit);
}

// glibc calls this with main's arguments. The priority is the earliest that a program may use.
[[gnu::constructor(101)]] void determine_role(int argc, char** argv, char** /*environment*/) {
  if (argc < 1) return;
  Words title = words_of_title(argv[0]);
  // A shared library of the program may hold a second copy of Iskra, which may already have taken
  // the title out of argv[0].
  if (title.empty()) title = words_of_own_title(argc);
  if (!title.empty()) return become_executor(std::move(title), argv);
  ProgramStart start = ProgramStart::of_this_process(argc, argv);
  if (argc > 1 && start.arguments.front() == kExecutorFlag)
    restart_with_arguments_of_driver(std::move(start));
  if (!program_start()) program_start() = std::move(start);
}

}  // namespace

void serve_as_executor() {
  executor_start->is_serving = true;
  std::error_code ignored;  // A task that needs the folder will name what it cannot open.
  if (!executor_start->task_folder.empty())
    std::filesystem::current_path(executor_start->task_folder, ignored);
  std::vector<char*> argv = argv_of(executor_start->words);
  executor_main(static_cast<int>(argv.size()) - 1, argv.data());
}

}  // namespace iskra::detail

bool iskra::is_executor() {
  // The title is still in place for an initialiser that runs even before determine_role.
  return detail::executor_start != nullptr ||
         !detail::words_of_title(program_invocation_name).empty();
}

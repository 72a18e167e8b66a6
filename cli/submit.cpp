// Finds a submission's program.
#include "cli/submit.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/text.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/quote.h"
#include "kube/programs.h"

namespace iskra::detail {

std::pair<std::string, std::string> split_assignment(const char* option, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw ConfigError(fmt::format("{} takes KEY=VALUE, not {}", option, quote(text)));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::vector<std::string> command_of(const Submission& job) {
  std::vector<std::string> command = job.command;
  if (!job.is_python()) return command;
  // iskra-python needs a fixed seed for its hashes. Setting one here saves it from executing itself
  // a second time.
  setenv("PYTHONHASHSEED", "0", 0);
  command.insert(
      command.begin(),
      std::filesystem::read_symlink("/proc/self/exe").replace_filename(kube::kPythonProgram));
  return command;
}

std::string find_program(const std::string& program) {
  const auto runs = [](const std::string& path) { return access(path.c_str(), X_OK) == 0; };
  if (program.find('/') != std::string::npos) {
    if (!runs(program)) throw_errno("cannot run " + program);
    return program;
  }
  const char* const folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders == nullptr ? "/bin:/usr/bin" : folders, ':')) {
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, program);
    if (runs(path) && std::filesystem::is_regular_file(path)) return path;
  }
  throw IoError(fmt::format("{0} is not on PATH; for a file in this folder, write ./{0}", program));
}

}  // namespace iskra::detail

// The `iskra` command. For a local master it executes the user's program. It hands Kubernetes
// commands to `iskra-kube`, and commands on stored files to `iskra-history`, so that a local run
// does not wait for the HTTP, TLS and YAML libraries to load.
#include <iskra/error.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "cli/submit.h"
#include "cli/submitted_settings.h"
#include "core/os/environment.h"
#include "core/os/process.h"
#include "core/settings.h"

namespace iskra::detail {
namespace {

// Replaces this process with `program`. With no process in between, the user's signals reach the
// program, and the user sees the program's own exit code.
[[noreturn]] void exec_or_throw(const std::string& program,
                                const std::vector<std::string>& command) {
  execute(program, command);
  throw_errno("cannot run " + program);
}

void run(Invocation call, const std::vector<std::string>& words) {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  if (const auto connector = folder / "iskra-connector"; std::filesystem::exists(connector)) {
    setenv("ISKRA_CONNECTOR", connector.c_str(), 0);
  }
  if (call.verb == Invocation::Verb::kSubmit) {
    const std::string& properties = call.submission.properties_file;
    if (!properties.empty()) export_properties(properties);
    const Conf conf = resolve_settings(call);
    if (conf.get("iskra.master") != "k8s") {
      setenv(kConfVariable, conf_to_json(conf).c_str(), 1);
      const std::vector<std::string> command = command_of(call.submission);
      exec_or_throw(find_program(command.front()), command);
    }
  }
  using enum Invocation::Verb;
  const bool needs_files =
      call.verb == kHistory || call.verb == kReport || call.verb == kFinishSave;
  exec_or_throw(folder / (needs_files ? "iskra-history" : "iskra-kube"), words);
}

}  // namespace
}  // namespace iskra::detail

int main(int argc, char** argv) try {
  if (const auto call = iskra::detail::parse_command_line(argc, argv)) {
    iskra::detail::run(*call, {argv, argv + argc});
  }
  return 0;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "iskra: error: %s\n", error.what());
  return iskra::detail::kCommandFailed;
}

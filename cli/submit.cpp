// Merges a submission's settings, and finds its program.
#include "cli/submit.h"

#include <iskra/error.h>
#include <iskra/text.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/quote.h"
#include "core/settings.h"
#include "kube/programs.h"

namespace iskra::detail {

Conf conf_of(const Submission& job) {
  Conf conf = conf_from_environment();
  for (const std::string& setting : job.settings) {
    auto [key, value] = split_assignment("--conf", setting);
    conf.set(key, std::move(value));
  }
  if (!job.py_files.empty()) conf.set("spark.submit.pyFiles", job.py_files);
  if (job.is_python()) conf = from_spark_names(conf);
  if (job.master) conf.set_master(*job.master);
  if (job.name) conf.set_app_name(*job.name);
  if (conf.get("iskra.master").value_or("").starts_with("k8s:")) {
    throw ConfigError("write --master k8s; the cluster's address comes from the kubeconfig");
  }
  if (Settings(conf).master.kind != Master::Kind::kKubernetes && !job.kubernetes_option.empty()) {
    throw ConfigError(job.kubernetes_option + " needs --master k8s");
  }
  return conf;
}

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

// Builds an IskraJob in layers: the --job-template first, and the command line's options over it.
#include "cli/kube/job_request.h"

#include <iskra/error.h>
#include <iskra/text.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "cli/kube/program_files.h"
#include "cli/submit.h"
#include "core/base/quote.h"
#include "core/base/strings.h"
#include "core/os/environment.h"
#include "core/settings.h"
#include "kube/contract.h"
#include "kube/job.h"
#include "kube/login/yaml.h"
#include "kube/quantity.h"
#include "launcher/executable.h"

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;
using kube::field;
using kube::Json;
using kube::text_at;

// The operator puts only the first 38 characters of a job's name into its pods' names. This length
// leaves room among them for a dash and the six digits of the random suffix.
constexpr std::size_t kStemLength = 31;

constexpr const char* kPythonVariable = "PYSPARK_PYTHON";

std::string name_stem_for(const std::string& application) {
  std::string stem;
  for (const char c : lower_case(application)) {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      stem += c;
    } else if (!stem.empty() && !stem.ends_with('-')) {
      stem += '-';
    }
  }
  stem.resize(std::min(stem.size(), kStemLength));
  if (stem.ends_with('-')) stem.pop_back();
  return stem.empty() ? "job" : stem;
}

void set_size(Json& spec, const char* pods, const std::string& option, const PodSize& size) {
  if (size.cores) {
    if (!(*size.cores >= 0.001 && *size.cores <= 1024)) {
      throw ConfigError(option + "-cores takes a number from 0.001 to 1024");
    }
    Json& resources = spec[pods]["resources"];
    const long milli = std::lround(*size.cores * 1000);
    const std::string cpu =
        milli % 1000 == 0 ? std::to_string(milli / 1000) : fmt::format("{}m", milli);
    resources["requests"]["cpu"] = cpu;
    if (!field(resources, {"limits", "cpu"}).is_null()) resources["limits"]["cpu"] = cpu;
  }
  if (!size.memory.empty()) {
    Json& resources = spec[pods]["resources"];
    const std::string memory = kube::quantity_of_size(size.memory).value_or(size.memory);
    resources["requests"]["memory"] = resources["limits"]["memory"] = memory;
  }
}

Json volume_for(const std::string& text, std::size_t number) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, ':')) parts.emplace_back(part);
  const bool read_only = parts.size() == 3 && parts[2] == "ro";
  if ((parts.size() != 2 && !read_only) || parts[0].empty() || parts[0].starts_with('.') ||
      !parts[1].starts_with('/')) {
    throw ConfigError(fmt::format(
        "--volume takes CLAIM:/PATH or /NODE/FOLDER:/PATH, and then perhaps :ro, not {}",
        quote(text)));
  }
  Json volume = {{"name", fmt::format("volume-{}", number)}, {"mountPath", parts[1]}};
  if (read_only) volume["readOnly"] = true;
  if (parts[0].starts_with('/')) {
    volume["hostPath"]["path"] = parts[0];
  } else {
    volume["persistentVolumeClaim"]["claimName"] = parts[0];
  }
  return volume;
}

void set_variable(Json& variables, const std::string& name, const std::string& value) {
  const Json variable = {{"name", name}, {"value", kube::escape_variables(value)}};
  for (Json& earlier : variables) {
    if (text_at(earlier, {"name"}) != name) continue;
    earlier = variable;
    return;
  }
  variables.push_back(variable);
}

// As spark-submit does, this passes on PYSPARK_PYTHON to a driver in a pod, unless the job has its
// own value. A driver in client mode inherits the variable.
void pass_on_interpreter(Json& spec) {
  const std::string python = environment_variable(kPythonVariable);
  const auto is_it = [](const Json& each) { return text_at(each, {"name"}) == kPythonVariable; };
  const Json& variables = field(spec, {"env"});
  if (python.empty() || std::any_of(variables.begin(), variables.end(), is_it)) return;
  set_variable(spec["env"], kPythonVariable, python);
}

void set_pods(JobRequest& request, const Submission& submission) {
  const JobOptions& options = submission.job;
  Json& spec = request.job["spec"];
  if (!options.image.empty()) spec["image"] = options.image;
  if (!options.service_account.empty()) spec["serviceAccountName"] = options.service_account;
  if (options.executors) spec["executors"]["min"] = *options.executors;
  if (options.most_executors) spec["executors"]["max"] = *options.most_executors;
  if (submission.is_in_cluster()) set_size(spec, "driver", "--driver", options.driver);
  set_size(spec, "executors", "--executor", options.executor);
  for (const std::string& volume : options.volumes) {
    Json& volumes = spec["volumes"];
    volumes.push_back(volume_for(volume, volumes.size() + 1));
  }
  for (const Json& variable : field(spec, {"env"})) {
    if (!variable.contains("value")) continue;
    request.variables[text_at(variable, {"name"})] = variable["value"].get<std::string>();
  }
  for (const std::string& assignment : options.variables) {
    const auto [name, value] = split_assignment("--env", assignment);
    set_variable(spec["env"], name, value);
    request.variables[name] = value;
  }
  if (submission.is_python() && submission.is_in_cluster()) pass_on_interpreter(spec);
}

// Returns the name by which the pods find the program themselves: in the image, on a volume or at a
// URL. Returns nothing if the program is a local file that must be uploaded.
std::optional<std::string> name_in_image(const std::string& program, bool cluster_mode) {
  if (kube::is_url(program) && !program.starts_with(kInImage) && !cluster_mode) {
    throw UsageError("a program at a URL needs --deploy-mode cluster");
  }
  if (auto name = name_in_place(program)) return name;
  if (!cluster_mode) return std::nullopt;
  std::error_code ignored;
  if (program.find('/') != std::string::npos) {
    if (fs::exists(program, ignored)) return std::nullopt;
    throw UsageError(fmt::format(
        "there is no file {0} to send; if it is in the image or on a volume, write local:{0}",
        program));
  }
  if (fs::is_regular_file(program, ignored)) {
    throw UsageError(fmt::format(
        "write ./{0} to send the file in this folder, or local:{0} for the image's", program));
  }
  return program;
}

// Keeps the pods of one role on the nodes of one architecture, unless their template chooses.
void select_architecture(Json& role, const std::string& machine) {
  constexpr const char* kLabel = "kubernetes.io/arch";
  const Json& pod = field(role, {"template", "spec"});
  for (const char* rule : {"nodeSelector", "affinity"}) {
    if (kube::to_text(field(pod, {rule})).find(kLabel) != std::string::npos) return;
  }
  role["template"]["spec"]["nodeSelector"][kLabel] = machine;
}

// The architecture of the file here that the job's pods must be able to run, or an empty string.
// In client mode that file may be a script, if the pods have their own copy of it.
std::string machine_of(const std::string& program) try {
  return program.empty() ? "" : read_executable(program).machine;
} catch (const UsageError&) {
  return "";
}

void set_native_program(JobRequest& request, const Submission& submission) {
  Json& spec = request.job["spec"];
  std::string& program = request.command.front();
  const auto in_image = name_in_image(program, submission.is_in_cluster());
  if (in_image) program = *in_image;
  if (!in_image || !submission.is_in_cluster()) request.program = find_program(program);
  spec["program"] = in_image ? program : fs::path(program).filename().string();
  if (!in_image) {
    request.bundle = std::make_shared<BundleSource>(describe_program(request.program).to_text());
  }
  // No node has a label for any other machine. There, the launcher says what is wrong.
  if (const std::string machine = machine_of(request.program);
      machine == "amd64" || machine == "arm64") {
    select_architecture(spec["executors"], machine);
    if (submission.is_in_cluster()) select_architecture(spec["driver"], machine);
  }
}

void set_program(JobRequest& request, const Submission& submission) {
  Json& spec = request.job["spec"];
  for (const char* key : {"program", "script", "upload", "args"}) spec.erase(key);
  request.command = command_of(submission);
  if (submission.is_python()) {
    set_python_program(request, submission);
  } else {
    set_native_program(request, submission);
  }
  if (request.bundle) spec["upload"]["sha256"] = request.bundle->id();
  // In client mode the arguments stay out of the IskraJob, because the driver is started locally.
  if (submission.is_in_cluster() && submission.command.size() > 1) {
    spec["args"] = std::vector(submission.command.begin() + 1, submission.command.end());
  }
}

void set_names_and_conf(JobRequest& request, const Submission& submission) {
  Json& spec = request.job["spec"];
  Conf given;
  for (const auto& setting : field(spec, {"conf"}).items()) {
    const Json& value = setting.value();
    given.set(setting.key(), value.is_string() ? value.get<std::string>() : value.dump());
  }
  if (submission.is_python()) given = from_spark_names(given);
  for (const auto& [key, value] : given.get_all()) {
    if (!request.conf.get(key)) request.conf.set(key, value);
  }
  set_log_level(Settings(request.conf).log_level);
  spec["conf"] = request.conf.get_all();
  spec["conf"].erase("iskra.master");
  if (spec["conf"].empty()) spec.erase("conf");

  Json& name = request.job["metadata"]["name"];
  if (!submission.job.job_name.empty()) name = submission.job.job_name;
  if (name.is_string()) return;
  const std::string program =
      fs::path(name_in_place(submission.command.front()).value_or(submission.command.front()))
          .filename();
  request.name_stem = name_stem_for(request.conf.get("iskra.app.name").value_or(program));
  name = request.name_stem + "-" + random_token(3);
}

void start_from_template(JobRequest& request, const std::string& path) {
  const Json given = kube::read_yaml(path, kube::Scalars::kTyped);
  if (text_at(given, {"kind"}) != kube::kJobKind || !field(given, {"spec"}).is_object()) {
    throw ConfigError(fmt::format("{} must hold `kind: {}` and a spec", path, kube::kJobKind));
  }
  request.job["spec"] = given["spec"];
  request.name_space = text_at(given, {"metadata", "namespace"});
  for (const char* key : {"name", "labels", "annotations"}) {
    const Json& value = field(given, {"metadata", key});
    if (!value.is_null()) request.job["metadata"][key] = value;
  }
}

void check_mode(const Submission& submission) {
  const JobOptions& options = submission.job;
  const auto refuse = [&](bool given, const char* option) {
    if (!given) return;
    throw UsageError(fmt::format("{} needs --deploy-mode {}", option,
                                 submission.is_in_cluster() ? "client" : "cluster"));
  };
  if (submission.is_in_cluster()) return refuse(!options.driver_host.empty(), "--driver-host");
  refuse(options.no_wait, "--no-wait");
}

}  // namespace

JobRequest make_job_request(const Submission& submission, Conf conf) {
  check_mode(submission);
  JobRequest request{.job = {{"apiVersion", kube::kJobApiVersion}, {"kind", kube::kJobKind}},
                     .conf = std::move(conf)};
  const std::string& job_template = submission.job.job_template;
  if (!job_template.empty()) start_from_template(request, job_template);
  try {
    request.job["spec"]["deployMode"] = submission.is_in_cluster() ? "cluster" : "client";
    set_program(request, submission);
    set_names_and_conf(request, submission);
    set_pods(request, submission);
  } catch (const Json::type_error& error) {
    throw ConfigError(
        fmt::format("{} has a field of the wrong type: {}", job_template, error.what()));
  }
  try {
    // Printing the job is the check that all its strings are UTF-8.
    (void)request.job.dump();
  } catch (const Json::type_error&) {
    throw ConfigError("Kubernetes takes only UTF-8 in arguments, settings and variables");
  }
  return request;
}

}  // namespace iskra::detail

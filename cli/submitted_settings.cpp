// Merges the layers of settings, and reconciles options with their twins.
#include "cli/submitted_settings.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <map>

#include "cli/properties.h"
#include "cli/submit.h"
#include "core/base/log.h"
#include "core/base/quote.h"
#include "core/base/strings.h"
#include "core/os/environment.h"
#include "core/settings.h"

namespace iskra::detail {
namespace {

// Settings under the names that the user has written.
using Values = std::map<std::string, std::string>;

constexpr std::string_view kClusterPrefix = "k8s://";
constexpr std::uint64_t kMiB = 1 << 20;
constexpr std::uint64_t kGiB = 1 << 30;

// spark.NAME and iskra.NAME are one setting, so a value replaces that of either spelling.
void put(Values& values, const std::string& key, std::string value) {
  if (key.starts_with("spark.") || key.starts_with("iskra.")) {
    for (const char* family : {"spark", "iskra"}) values.erase(family + key.substr(key.find('.')));
  }
  values[key] = std::move(value);
}

std::string remove(Values& values, const std::string& key) {
  const auto removed = values.extract(key);
  return removed.empty() ? "" : removed.mapped();
}

Conf conf_with(const Values& values) {
  Conf conf;
  for (const auto& [key, value] : values) conf.set(key, value);
  return conf;
}

// Reads an amount of memory as Spark does, to which a number without a unit means mebibytes.
std::uint64_t bytes_of(const std::string& name, const std::string& size) try {
  const Settings parsed(from_spark_names(Conf().set("spark.executor.memory", size)));
  return parsed.executor_memory.value_or(0);
} catch (const ConfigError&) {
  throw ConfigError(
      fmt::format("{} takes a whole size, such as 512m or 2g, not {}", name, quote(size)));
}

std::string size_of(std::uint64_t bytes) {
  if (bytes % kGiB == 0) return fmt::format("{}g", bytes / kGiB);
  return fmt::format("{}m", (bytes + kMiB - 1) / kMiB);
}

// Moves twins out of the settings and into the options. An option that was given wins.
class Twins {
 public:
  explicit Twins(Values& values) : values_(values) {}

  // Returns the setting's value, which is empty if it is not set.
  std::string take(const std::string& name) {
    std::string value = remove(values_, name);
    absl::StripAsciiWhitespace(&value);
    if (!value.empty()) in_force_[name] = value;
    return value;
  }

  void unite(const std::string& name, std::string& option) {
    if (std::string value = take(name); option.empty()) option = std::move(value);
    if (!option.empty()) in_force_[name] = option;
  }

  template <class Number>
  void unite(const std::string& name, std::optional<Number>& option) {
    const std::string value = take(name);
    try {
      if (!option && !value.empty()) option = parse<Number>(value);
    } catch (const ParseError&) {
      throw ConfigError(fmt::format("bad value {} for {}: expected a number", quote(value), name));
    }
    if (option) in_force_[name] = fmt::to_string(*option);
  }

  // Lets a Python program read the twins back, as it can in Spark. spark.submit.applied names them,
  // so that python/iskra/_runtime/_settings.py does not warn that they have no effect.
  void publish() const {
    std::vector<std::string> names;
    for (const auto& [name, value] : in_force_) {
      values_["app." + name] = value;
      names.push_back(name);
    }
    if (!names.empty()) values_["spark.submit.applied"] = fmt::to_string(fmt::join(names, ","));
  }

 private:
  Values& values_;
  Values in_force_;
};

Values given_values(const Submission& job) {
  Values values = conf_from_environment().get_all();
  for (const std::string& setting : job.settings) {
    auto [key, value] = split_assignment("--conf", setting);
    put(values, key, std::move(value));
  }
  if (!job.py_files.empty()) put(values, "spark.submit.pyFiles", job.py_files);
  if (!job.files.empty()) put(values, "spark.files", job.files);
  if (!job.archives.empty()) put(values, "spark.archives", job.archives);
  if (job.master) put(values, "iskra.master", *job.master);
  if (job.name) put(values, "iskra.app.name", *job.name);
  return values;
}

// Turns the master k8s://URL into k8s, and keeps the URL for choosing among the kubeconfig's
// clusters. Returns whether the master is k8s.
bool resolve_master(Values& values, ClusterOptions& cluster) {
  auto master = values.find("iskra.master");
  if (master == values.end()) master = values.find("spark.master");
  if (master == values.end()) return false;
  std::string& text = master->second;
  if (text.starts_with(kClusterPrefix) && text != kClusterPrefix) {
    cluster.server = std::exchange(text, "k8s").substr(kClusterPrefix.size());
  }
  return text == "k8s";
}

void resolve_deploy_mode(const std::string& setting, Submission& job) {
  if (job.deploy_mode.empty() && !job.is_shell) job.deploy_mode = setting;
  if (job.deploy_mode.empty() || job.deploy_mode == "client" || job.is_in_cluster()) return;
  throw ConfigError(fmt::format(
      "bad value {} for spark.submit.deployMode: expected client or cluster", quote(setting)));
}

void resolve_counts(Values& values, Twins& twins, JobOptions& job) {
  twins.unite("spark.executor.instances", job.executors);
  twins.unite("spark.executor.cores", job.executor.cores);
  twins.unite("spark.driver.cores", job.driver.cores);
  if (lower_case(twins.take("spark.dynamicAllocation.enabled")) != "true") return;
  std::optional<int> least;
  twins.unite("spark.dynamicAllocation.minExecutors", least);
  // A job always has an executor, where Spark may start with none.
  if (least) job.executors = std::max({*least, job.executors.value_or(0), 1});
  if (!job.most_executors) {
    const int most = Settings(from_spark_names(conf_with(values))).most_executors;
    if (most != 0) job.most_executors = most;
  }
}

// Returns the memory that Spark would add to a pod's, by those of these settings that are set.
std::uint64_t overhead_of(Twins& twins, std::initializer_list<const char*> names) {
  std::uint64_t bytes = 0;
  for (const char* name : names) {
    const std::string size = twins.take(name);
    const bool is_zero = size.find_first_of("123456789") == std::string::npos && size[0] == '0';
    if (!size.empty() && !is_zero) bytes += bytes_of(name, size);
  }
  return bytes;
}

void resolve_driver_memory(Twins& twins, std::string& option) {
  const char* const name = option.empty() ? "spark.driver.memory" : "--driver-memory";
  twins.unite("spark.driver.memory", option);
  const std::uint64_t overhead = overhead_of(twins, {"spark.driver.memoryOverhead"});
  if (!option.empty()) option = size_of(bytes_of(name, option) + overhead);
}

// An executor has two sizes: its budget, iskra.executor.memory, and on Kubernetes that of its pod,
// which is what `option` holds afterwards. Where only one is given, the other follows from it.
void resolve_executor_memory(Values& values, Twins& twins, std::string& option, bool has_pods) {
  const std::uint64_t overhead =
      overhead_of(twins, {"spark.executor.memoryOverhead", "spark.executor.pyspark.memory"});
  if (!option.empty()) option = size_of(bytes_of("--executor-memory", option));
  if (!has_pods) {
    if (!option.empty()) put(values, "iskra.executor.memory", option);
    return;
  }
  if (option.empty() && overhead == 0) return;
  twins.unite("spark.executor.memory", option);
  if (overhead == 0) return;
  const auto budget = values.find("iskra.executor.memory");
  if (option.empty()) option = budget == values.end() ? "1g" : budget->second;
  const std::uint64_t memory = bytes_of("spark.executor.memory", option);
  values.emplace("iskra.executor.memory", size_of(memory));
  option = size_of(memory + overhead);
}

void resolve_kubernetes(Values& values, Twins& twins, Invocation& call) {
  Submission& submission = call.submission;
  JobOptions& job = submission.job;
  twins.unite("spark.kubernetes.namespace", call.cluster.name_space);
  twins.unite("spark.kubernetes.context", call.cluster.context);
  twins.unite("spark.kubernetes.container.image", job.image);
  // This one is not published, since a SparkContext refuses it as a setting that it cannot meet.
  const std::string account =
      remove(values, "spark.kubernetes.authenticate.driver.serviceAccountName");
  if (job.service_account.empty()) job.service_account = account;
  const std::string waits = twins.take("spark.kubernetes.submission.waitAppCompletion");
  if (submission.is_in_cluster()) {
    job.no_wait |= lower_case(waits) == "false";
    twins.take("spark.driver.host");
  } else {
    twins.unite("spark.driver.host", job.driver_host);
  }
}

// Whoever may read an IskraJob sees its settings, so the credentials that Spark takes as settings
// must not get there.
void refuse_credentials(const Values& values) {
  for (const auto& [key, value] : values) {
    const auto has = [name = lower_case(key)](std::string_view part) {
      return name.find(part) != std::string::npos;
    };
    const bool is_for_cluster = has(".kubernetes.authenticate.") && key.ends_with("oauthToken");
    const bool is_for_store =
        has(".hadoop.fs.") &&
        (has(".secret") || has(".session.token") || has(".account.key") ||
         has(".sas.fixed.token") || has("fs.azure.sas.") || has(".private.key"));
    if (value.empty() || has(".provider") || !(is_for_cluster || is_for_store)) continue;
    throw ConfigError(
        fmt::format("{} is a credential, which the IskraJob would show to all who may read it; "
                    "remove it, and {}",
                    key,
                    is_for_cluster ? "put it into the kubeconfig"
                                   : "give it to the pods as a Secret (docs/storage.md)"));
  }
}

// A C++ program takes the settings that Iskra has under Spark's names too. Any other of Spark's is
// an error, because only the Python package knows which of those are safe to ignore.
void refuse_sparks_own(const Values& values, const Conf& translated) {
  for (const auto& [key, value] : values) {
    if (key.starts_with("spark.") && translated.get("app." + key)) {
      throw ConfigError(fmt::format(
          "unknown setting {}; a C++ program takes only those of docs/settings.md", quote(key)));
    }
  }
}

}  // namespace

void export_properties(const std::string& path) {
  Values values = conf_from_environment().get_all();
  for (auto& [key, value] : read_properties(path)) {
    if (key.starts_with("spark.") || key.starts_with("iskra.") || key.starts_with("app.")) {
      put(values, key, std::move(value));
    } else {
      log(LogLevel::kWarn, "{}: ignoring {}, which does not start with spark., iskra. or app.",
          path, quote(key));
    }
  }
  constexpr std::size_t kMostBytes = 100 << 10;  // Linux allows a variable 128 KiB.
  const std::string json = conf_to_json(conf_with(values));
  if (json.size() > kMostBytes) {
    throw ConfigError(fmt::format(
        "the settings of {} take more than 100 KiB; send large values with --files", path));
  }
  setenv(kConfVariable, json.c_str(), 1);
}

Conf resolve_settings(Invocation& call) {
  Submission& submission = call.submission;
  JobOptions& job = submission.job;
  Values values = given_values(submission);
  const bool has_pods = resolve_master(values, call.cluster);
  const std::string deploy_mode = remove(values, "spark.submit.deployMode");
  if (has_pods) resolve_deploy_mode(deploy_mode, submission);
  if (has_pods) refuse_credentials(values);

  // As in Spark, a local master accepts the twins, and the options for sizes, and needs few of
  // them.
  Twins twins(values);
  resolve_counts(values, twins, job);
  resolve_driver_memory(twins, job.driver.memory);
  resolve_executor_memory(values, twins, job.executor.memory, has_pods);
  resolve_kubernetes(values, twins, call);
  if (submission.is_python()) twins.publish();

  Conf conf = from_spark_names(conf_with(values));
  if (!submission.is_python()) refuse_sparks_own(values, conf);
  const Settings checked(conf);
  if (!has_pods && !submission.kubernetes_option.empty()) {
    throw ConfigError(submission.kubernetes_option + " needs --master k8s");
  }
  return conf;
}

}  // namespace iskra::detail

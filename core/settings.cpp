// Parses and checks settings. kSettings below has the name and the parser of each.
#include "core/settings.h"

#include <absl/strings/ascii.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "core/base/ids.h"
#include "core/base/log.h"
#include "core/base/quote.h"
#include "core/base/strings.h"
#include "core/os/environment.h"
#include "core/os/resources.h"

namespace iskra::detail {
namespace {

constexpr int kMostSlots = 4096;
constexpr std::uint64_t kMiB = 1 << 20;
constexpr std::uint64_t kLeastExecutorMiB = 32;

// Thrown by a parser, with what the value should have been.
struct Expected {
  std::string what;
};

template <class T>
T number_in(std::string_view text, T least, T most, std::string expected = {}) {
  if (expected.empty()) expected = fmt::format("a number from {} to {}", least, most);
  try {
    const T value = parse<T>(text);
    if (value >= least && value <= most) return value;
  } catch (const ParseError&) {
    throw Expected{expected};
  }
  throw Expected{expected};
}

using Unit = std::pair<std::string_view, std::uint64_t>;

std::uint64_t quantity(std::string_view text, std::span<const Unit> units, std::uint64_t least,
                       const std::string& expected) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto unit = std::ranges::find(units, lower_case(text.substr(digits)), &Unit::first);
  if (text == "0" && least == 0) return 0;
  if (unit == units.end()) throw Expected{expected};
  const std::uint64_t most = (std::uint64_t{1} << 60) / unit->second;
  const auto value = number_in<std::uint64_t>(text.substr(0, digits), 0, most, expected);
  if (value * unit->second < least) throw Expected{expected};
  return value * unit->second;
}

std::uint64_t size(std::string_view text, std::uint64_t least) {
  static constexpr std::array<Unit, 17> kUnits{{
      {"b", 1},
      {"k", 1 << 10},
      {"kb", 1 << 10},
      {"ki", 1 << 10},
      {"kib", 1 << 10},
      {"m", kMiB},
      {"mb", kMiB},
      {"mi", kMiB},
      {"mib", kMiB},
      {"g", kMiB << 10},
      {"gb", kMiB << 10},
      {"gi", kMiB << 10},
      {"gib", kMiB << 10},
      {"t", kMiB << 20},
      {"tb", kMiB << 20},
      {"ti", kMiB << 20},
      {"tib", kMiB << 20},
  }};
  const std::string floor = least > 1 ? fmt::format(", of at least {} bytes", least) : "";
  return quantity(text, kUnits, least, "a size with a unit, such as 512m or 2g" + floor);
}

std::chrono::milliseconds duration(std::string_view text, std::uint64_t least) {
  static constexpr std::array<Unit, 6> kUnits{{{"ms", 1},
                                               {"s", 1000},
                                               {"m", 60'000},
                                               {"min", 60'000},
                                               {"h", 3'600'000},
                                               {"d", 86'400'000}}};
  constexpr std::uint64_t kLongest = std::uint64_t{1000} * 3'600'000;
  const std::string floor = least > 0 ? fmt::format(", of at least {}ms", least) : "";
  const std::string expected = "a time with a unit, such as 500ms or 30s" + floor;
  return std::chrono::milliseconds(std::min(quantity(text, kUnits, least, expected), kLongest));
}

bool boolean(std::string_view text) {
  if (lower_case(text) != "true" && lower_case(text) != "false") throw Expected{"true or false"};
  return lower_case(text) == "true";
}

constexpr std::uint64_t kLeastLogRate = 1024;
constexpr std::uint64_t kMostLogRate = 16 * kMiB;

LogFormat log_format_in(std::string_view text) {
  const std::string name = lower_case(text);
  if (name != "text" && name != "json") throw Expected{"text or json"};
  return name == "json" ? LogFormat::kJson : LogFormat::kText;
}

LogLevel level(std::string_view text) {
  static constexpr std::array<std::string_view, 5> kNames{"debug", "info", "warn", "error", "off"};
  const auto* const name = std::ranges::find(kNames, lower_case(text));
  if (name == kNames.end()) throw Expected{"debug, info, warn, error or off"};
  return static_cast<LogLevel>(name - kNames.begin());
}

std::string folder(const std::string& text) {
  if (text.empty()) throw Expected{"a folder"};
  return text;
}

using Text = const std::string&;
struct Setting {
  std::string_view name;
  void (*set)(Settings&, Text);
};

constexpr std::array<Setting, 39> kSettings{{
    {"iskra.adaptive.enabled", [](Settings& s, Text v) { s.adaptive = boolean(v); }},
    {"iskra.app.name", [](Settings& s, Text v) { s.app_name = v; }},
    {"iskra.checkpoint.dir", [](Settings& s, Text v) { s.checkpoint_dir = folder(v); }},
    {"iskra.default.parallelism",
     [](Settings& s, Text v) { s.default_parallelism = number_in(v, 1, kMostPartitions); }},
    {"iskra.driver.maxResultSize", [](Settings& s, Text v) { s.max_result_size = size(v, 0); }},
    {"iskra.dynamicAllocation.executorIdleTimeout",
     [](Settings& s, Text v) { s.idle_timeout = duration(v, 1); }},
    {"iskra.dynamicAllocation.maxExecutors",
     [](Settings& s, Text v) { s.most_executors = number_in(v, 1, kMostSlots); }},
    {"iskra.dynamicAllocation.schedulerBacklogTimeout",
     [](Settings& s, Text v) { s.backlog_timeout = duration(v, 1); }},
    {"iskra.eventLog.dir", [](Settings& s, Text v) { s.event_log_dir = folder(v); }},
    {"iskra.eventLog.enabled", [](Settings& s, Text v) { s.event_log = boolean(v); }},
    {"iskra.executor.handOffTimeout",
     [](Settings& s, Text v) { s.hand_off_timeout = duration(v, 0); }},
    {"iskra.executor.maxNumFailures",
     [](Settings& s, Text v) { s.executor_failures = number_in(v, 1, 1'000'000); }},
    {"iskra.executor.memory", [](Settings& s, Text v) { s.executor_memory = size(v, kMiB); }},
    {"iskra.hadoop.fs.local.block.size",
     [](Settings& s, Text v) { s.local_block_size = size(v, 1); }},
    {"iskra.local.dir", [](Settings& s, Text v) { s.local_dir = folder(v); }},
    {"iskra.locality.wait", [](Settings& s, Text v) { s.locality_wait = duration(v, 0); }},
    {"iskra.log.executorRate",
     [](Settings& s, Text v) {
       s.executor_log_rate = std::min(size(v, kLeastLogRate), kMostLogRate);
     }},
    {"iskra.log.format", [](Settings& s, Text v) { s.log_format = log_format_in(v); }},
    {"iskra.log.level", [](Settings& s, Text v) { s.log_level = level(v); }},
    {"iskra.memory.storageFraction",
     [](Settings& s, Text v) { s.storage_fraction = number_in(v, 0.0, 0.9); }},
    {"iskra.metrics.port", [](Settings& s, Text v) { s.metrics_port = number_in(v, 0, 65'535); }},
    {"iskra.network.timeout", [](Settings& s, Text v) { s.network_timeout = duration(v, 1000); }},
    {"iskra.output.sync", [](Settings& s, Text v) { s.sync_output = boolean(v); }},
    {"iskra.resume.dir", [](Settings& s, Text v) { s.resume_dir = v; }},
    {"iskra.shuffle.compress", [](Settings& s, Text v) { s.compress = boolean(v); }},
    {"iskra.shuffle.sharedDir", [](Settings& s, Text v) { s.shared_dir = folder(v); }},
    {"iskra.speculation", [](Settings& s, Text v) { s.speculation = boolean(v); }},
    {"iskra.speculation.multiplier",
     [](Settings& s, Text v) { s.speculation_multiplier = number_in(v, 1.0, 1000.0); }},
    {"iskra.speculation.quantile",
     [](Settings& s, Text v) { s.speculation_quantile = number_in(v, 0.0, 1.0); }},
    {"iskra.stage.maxConsecutiveAttempts",
     [](Settings& s, Text v) { s.stage_attempts = number_in(v, 1, 1000); }},
    {"iskra.task.maxFailures",
     [](Settings& s, Text v) { s.task_attempts = number_in(v, 1, 1000); }},
    {"iskra.task.reaper.killTimeout", [](Settings& s, Text v) { s.kill_timeout = duration(v, 0); }},
    {"iskra.task.timeout", [](Settings& s, Text v) { s.task_timeout = duration(v, 0); }},
    {"iskra.task.trace", [](Settings& s, Text v) { s.trace_tasks = boolean(v); }},
    {"iskra.ui.enabled", [](Settings& s, Text v) { s.ui = boolean(v); }},
    {"iskra.ui.host", [](Settings& s, Text v) { s.ui_host = v; }},
    {"iskra.ui.port", [](Settings& s, Text v) { s.ui_port = number_in(v, 0, 65'535); }},
    {"iskra.ui.showAppSettings", [](Settings& s, Text v) { s.show_app_settings = boolean(v); }},
    {"iskra.ui.showConsoleProgress", [](Settings& s, Text v) { s.show_progress = boolean(v); }},
}};

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

[[noreturn]] void throw_unknown(const std::string& key) {
  constexpr std::size_t kNear = 7;
  const auto distance = [&](const Setting& setting) {
    return edit_distance(lower_case(key.substr(0, 100)), lower_case(setting.name));
  };
  const Setting& nearest = *std::ranges::min_element(kSettings, {}, distance);
  const std::string hint = distance(nearest) <= kNear
                               ? fmt::format("did you mean {}?", nearest.name)
                               : "see docs/settings.md; a program's own settings start with app.";
  throw ConfigError(fmt::format("unknown setting {}; {}", quote(key), hint));
}

// The comma-separated parts of "NAME[...]"; none if the text has another form.
std::vector<std::string_view> arguments_of(std::string_view text, std::string_view name) {
  std::vector<std::string_view> parts;
  if (!text.starts_with(std::string(name) + "[") || !text.ends_with(']')) return parts;
  for (std::string_view part :
       split(text.substr(name.size() + 1, text.size() - name.size() - 2), ',')) {
    while (part.starts_with(' ')) part.remove_prefix(1);
    while (part.ends_with(' ')) part.remove_suffix(1);
    parts.push_back(part);
  }
  return parts;
}

Master read_master(const std::string& text) {
  using Kind = Master::Kind;
  const auto count = [](std::string_view part, std::string_view what) {
    return number_in(part, 1, kMostSlots, fmt::format("from 1 to {} {}", kMostSlots, what));
  };
  if (text == "k8s") return {Kind::kKubernetes};
  if (text.starts_with("k8s:")) {
    throw Expected{"k8s; only iskra submit and iskra shell take k8s://URL"};
  }
  if (text == "local") return {};
  if (const auto parts = arguments_of(text, "local"); parts.size() == 1 || parts.size() == 2) {
    return {Kind::kLocal, 1, parts[0] == "*" ? available_cores() : count(parts[0], "threads"),
            parts.size() == 2 ? count(parts[1], "attempts") : 1};
  }
  if (const auto parts = arguments_of(text, "local-cluster"); parts.size() == 3) {
    const std::string memory = fmt::format("at least {} MiB for each executor", kLeastExecutorMiB);
    return {Kind::kLocalCluster, count(parts[0], "executors"), count(parts[1], "cores"), 1,
            number_in<std::uint64_t>(parts[2], kLeastExecutorMiB, 1 << 30, memory) * kMiB};
  }
  throw Expected{"local, local[N], local[*], local[N,attempts] or local-cluster[N,cores,MiB]"};
}

// Adds the unit that Spark assumes for a number without one, which depends on the setting.
std::string with_sparks_unit(std::string_view name, const std::string& value) {
  using Default = std::pair<std::string_view, const char*>;
  static constexpr std::array<Default, 8> kUnits{
      {{"iskra.driver.maxResultSize", "b"},
       {"iskra.dynamicAllocation.executorIdleTimeout", "s"},
       {"iskra.dynamicAllocation.schedulerBacklogTimeout", "s"},
       {"iskra.executor.memory", "m"},
       {"iskra.hadoop.fs.local.block.size", "b"},
       {"iskra.locality.wait", "ms"},
       {"iskra.network.timeout", "s"},
       {"iskra.task.reaper.killTimeout", "ms"}}};
  const auto* const unit = std::ranges::find(kUnits, name, &Default::first);
  const bool is_number =
      !value.empty() && value.find_first_not_of("0123456789") == std::string::npos;
  return unit != kUnits.end() && is_number && value != "0" ? value + unit->second : value;
}

// Returns the first folder of spark.local.dir. Spark accepts a list there, and Iskra uses one
// folder.
std::string first_folder(const std::string& folders) {
  const std::string first = folders.substr(0, folders.find(','));
  if (first != folders) {
    log(LogLevel::kWarn, "spark.local.dir lists several folders, and Iskra uses only {}", first);
  }
  return first;
}

// Translates a value of spark.NAME into one of the setting `name`, which is iskra.NAME.
std::string from_spark_value(std::string_view name, std::string value) {
  if (name == "iskra.app.name") return value;
  absl::StripAsciiWhitespace(&value);
  if (name == "iskra.local.dir") return first_folder(value);
  if (name == "iskra.task.reaper.killTimeout" && value == "-1") return "0";
  if (name == "iskra.log.level") {  // Log4j has three more levels.
    value = lower_case(value);
    if (value == "all" || value == "trace") return "debug";
    if (value == "fatal") return "error";
  }
  return with_sparks_unit(name, value);
}

}  // namespace

Master parse_master(const std::string& text) {
  try {
    return read_master(text);
  } catch (const Expected& expected) {
    throw ConfigError(fmt::format("bad master {}: expected {}", quote(text), expected.what));
  }
}

Conf from_spark_names(const Conf& conf) {
  Conf result;
  for (const auto& [key, value] : conf.get_all()) {
    const std::string own = "iskra" + key.substr(std::min(key.find('.'), key.size()));
    if (!key.starts_with("spark.")) {
      result.set(key, value);
    } else if (own == "iskra.master" || std::ranges::count(kSettings, own, &Setting::name) != 0) {
      if (conf.get(own)) continue;
      result.set(own, from_spark_value(own, value));
    } else {
      result.set("app." + key, value);
    }
  }
  return result;
}

Settings::Settings(Conf given)
    : conf(std::move(given)), master(parse_master(conf.get("iskra.master").value_or("local[*]"))) {
  local_dir = environment_variable("TMPDIR");
  if (local_dir.empty()) local_dir = "/tmp";
  if (master.kind == Master::Kind::kLocal) task_attempts = master.task_attempts;
  compress = master.kind == Master::Kind::kKubernetes;
  for (const auto& [key, value] : conf.get_all()) {
    if (key == "iskra.master" || key.starts_with("app.")) continue;
    const auto* const setting = std::ranges::find(kSettings, key, &Setting::name);
    if (setting == kSettings.end()) throw_unknown(key);
    try {
      setting->set(*this, value);
    } catch (const Expected& expected) {
      throw ConfigError(
          fmt::format("bad value {} for {}: expected {}", quote(value), key, expected.what));
    }
  }
  if (logs_events() && event_log_dir.empty())
    throw ConfigError("iskra.eventLog.enabled needs a folder in iskra.eventLog.dir");
}

std::uint64_t Settings::log_rate_among(int executors) const {
  return std::max(kLeastLogRate, executor_log_rate * kExecutorsAtFullLogRate /
                                     std::max(executors, kExecutorsAtFullLogRate));
}

}  // namespace iskra::detail

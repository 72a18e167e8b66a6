// An application's settings, checked and parsed. docs/settings.md describes each. They do not
// change once the application has started, so any thread may read them.
#pragma once

#include <iskra/conf.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "core/base/log.h"

namespace iskra::detail {

struct Master {
  enum class Kind : std::uint8_t { kLocal, kLocalCluster, kKubernetes };

  Kind kind = Kind::kLocal;
  int executors = 1;
  int slots = 1;
  int task_attempts = 1;
  std::uint64_t memory = 0;  // Of each executor; zero if the master does not say.
};

// Parses a master such as "local[4]". Throws ConfigError if the text is none.
Master parse_master(const std::string& text);

// Translates the settings of a Python program. Each spark.NAME becomes iskra.NAME if Iskra has that
// setting, and otherwise app.spark.NAME.
Conf from_spark_names(const Conf& conf);

struct Settings {
  // Throws ConfigError for an unknown name or a bad value.
  explicit Settings(Conf given);

  [[nodiscard]] bool logs_events() const { return event_log.value_or(!event_log_dir.empty()); }

  // How many executors have executor_log_rate each. If there are more, they share the rate of
  // these.
  static constexpr int kExecutorsAtFullLogRate = 16;
  // The rate at which each of so many executors passes its output on.
  [[nodiscard]] std::uint64_t log_rate_among(int executors) const;

  Conf conf;
  Master master;
  std::string app_name;
  std::string local_dir;
  std::string shared_dir;
  std::string checkpoint_dir;
  std::string resume_dir;  // It is empty if there is no journal.
  std::optional<int> default_parallelism;
  std::optional<std::uint64_t> executor_memory;
  double storage_fraction = 0.3;
  std::uint64_t max_result_size = std::uint64_t{1} << 30;
  std::uint64_t local_block_size = std::uint64_t{32} << 20;
  int task_attempts = 4;
  int stage_attempts = 4;
  std::optional<int> executor_failures;
  std::chrono::milliseconds task_timeout{0};
  std::chrono::milliseconds kill_timeout{60'000};
  std::chrono::milliseconds hand_off_timeout{25'000};  // Kubernetes gives a pod 30 s by default.
  bool speculation = false;
  double speculation_multiplier = 3;
  double speculation_quantile = 0.9;
  int most_executors = 0;
  std::chrono::milliseconds backlog_timeout{1000};
  std::chrono::milliseconds idle_timeout{60'000};
  std::chrono::milliseconds locality_wait{250};
  std::chrono::milliseconds network_timeout{60'000};
  bool adaptive = true;
  bool compress = false;
  bool sync_output = true;
  std::optional<bool> event_log;
  std::string event_log_dir;
  bool ui = true;
  std::string ui_host = "127.0.0.1";
  std::uint16_t ui_port = 4040;
  bool show_app_settings = false;
  bool show_progress = true;
  bool trace_tasks = false;
  int metrics_port = 0;  // Zero if metrics have no port of their own.
  LogLevel log_level = LogLevel::kInfo;
  LogFormat log_format = LogFormat::kText;
  std::uint64_t executor_log_rate = std::uint64_t{64} << 10;  // In bytes per second.
};

// Reads the settings in the environment variable kConfVariable. Throws ConfigError if it is
// malformed.
Conf conf_from_environment();
std::string conf_to_json(const Conf& conf);

}  // namespace iskra::detail

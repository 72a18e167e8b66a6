// `iskra list`, `status`, `kill` and `ui`.
#include <algorithm>

#include "cli/kube/commands.h"
#include "cli/kube/driver_log.h"
#include "cli/kube/port_forward.h"
#include "cli/kube/terminal.h"
#include "core/settings.h"
#include "kube/time.h"

namespace iskra::detail {
namespace {

using kube::field;
using kube::integer_at;
using kube::Json;
using kube::text_at;
using Row = std::vector<std::string>;

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

// Formats the job's age in the largest unit of which it has at least two, much as kubectl does.
std::string age_of(const Json& job) {
  const auto created = kube::parse_time(text_at(job, {"metadata", "creationTimestamp"}));
  const auto age = kube::current_time() - created;
  for (const auto& [seconds, unit] : {std::pair{86400, 'd'}, {3600, 'h'}, {60, 'm'}}) {
    if (age.count() >= 2 * seconds) return fmt::format("{}{}", age.count() / seconds, unit);
  }
  return fmt::format("{}s", std::max<std::int64_t>(age.count(), 0));
}

std::string done_of(const Json& job, const char* done, const char* all) {
  const Json& progress = field(job, {"status", "progress"});
  if (progress.is_null()) return "";
  return fmt::format("{}/{}", integer_at<std::int64_t>(progress, {done}),
                     integer_at<std::int64_t>(progress, {all}));
}

std::string number_at(const Json& job, kube::JsonPath path) {
  const Json& value = field(job, path);
  return value.is_number() ? value.dump() : "";
}

std::string executors_of(const Json& job) {
  if (text_at(job, {"status", "phase"}) != "Running") return "";
  return number_at(job, {"status", "progress", "executors"});
}

Settings ui_settings_of(const kube::JobSpec& spec) {
  Conf conf;
  for (const auto& [key, value] : spec.conf) {
    if (key.find(".ui.") != std::string::npos) conf.set(key, value);
  }
  return Settings(from_spark_names(conf));
}

}  // namespace

void list_jobs(const Remote& remote, bool all_namespaces) {
  std::multimap<std::string, Row> by_age;
  const auto add = [&](const Json& job) {
    by_age.emplace(
        text_at(job, {"metadata", "creationTimestamp"}),
        Row{text_at(job, {"metadata", "namespace"}), text_at(job, {"metadata", "name"}),
            or_dash(text_at(job, {"status", "phase"})), or_dash(text_at(job, {"status", "reason"})),
            or_dash(executors_of(job)), or_dash(done_of(job, "tasksDone", "tasks")), age_of(job)});
  };
  remote.for_each_job(kube::jobs_in(all_namespaces ? "" : remote.name_space()), add);
  if (by_age.empty()) {
    return log(LogLevel::kInfo, "no jobs in {}",
               all_namespaces ? "any namespace" : "the namespace " + remote.name_space());
  }
  std::vector<Row> rows{{"NAMESPACE", "NAME", "STATUS", "REASON", "EXECUTORS", "TASKS", "AGE"}};
  for (auto& [created, row] : by_age) rows.push_back(std::move(row));
  for (Row& row : rows) row.erase(row.begin(), row.begin() + (all_namespaces ? 0 : 1));
  print_table(rows);
}

void print_status(const Remote& remote, const std::string& name) {
  const Json job = remote.get_job(name);
  const std::string phase = text_at(job, {"status", "phase"});
  std::vector<Row> rows{
      {"Name:", name},
      {"Namespace:", remote.name_space()},
      {"Program:", text_at(job, {"spec", "program"})},
      {"Deploy mode:", text_at(job, {"spec", "deployMode"})},
      {"Status:", phase.empty() ? "no operator has taken it up yet" : phase},
      {"Reason:", text_at(job, {"status", "reason"})},
      {"Exit code:", number_at(job, {"status", "exitCode"})},
      {"Attempts:", number_at(job, {"status", "attempts"})},
      {"Driver pod:", text_at(job, {"status", "driverPod"})},
      {"Executors:", executors_of(job)},
      {"Stages:", done_of(job, "stagesDone", "stages")},
      {"Tasks:", done_of(job, "tasksDone", "tasks")},
      {"Resumed:", text_at(job, {"status", "progress", "resumed"})},
      {"Executors lost:", number_at(job, {"status", "progress", "executorsLost"})},
      {"Event log:", text_at(job, {"status", "eventLog"})},
      {"Last progress:", text_at(job, {"status", "lastProgressTime"})},
      {"Started:", text_at(job, {"status", "startTime"})},
      {"Ended:", text_at(job, {"status", "completionTime"})},
      {"Message:", text_at(job, {"status", "message"})}};
  for (const Json& loss : field(job, {"status", "progress", "losses"})) {
    rows.insert(rows.end() - 1, {fmt::format("Executor {}:", integer_at(loss, {"executor"})),
                                 text_at(loss, {"cause"})});
  }
  std::erase_if(rows, [](const Row& row) { return row.back().empty(); });
  print_table(rows);
}

int kill_jobs(const Remote& remote, const std::vector<std::string>& names) {
  int code = 0;
  for (const std::string& name : names) {
    try {
      remote.delete_job(remote.get_job(name));
      print_out(fmt::format("job {} deleted\n", name));
    } catch (const UsageError& error) {
      print_error(error.what());
      code = kCommandFailed;
    }
  }
  return code;
}

void forward_ui(const Remote& remote, const Invocation& call) {
  const std::string& name = call.jobs.at(0);
  const kube::IskraJob job = kube::IskraJob::from(remote.get_job(name));
  if (job.status.finished()) {
    const std::string server = job.status.event_log.empty() ? "" : history_pod(remote);
    if (server.empty()) {
      throw UsageError(
          fmt::format("job {} has ended, and its UI with it; iskra history shows one that had "
                      "iskra.eventLog.dir",
                      name));
    }
    log(LogLevel::kInfo, "job {} has ended; the history server has it as {}", name,
        printable(application_id_in(job.status)));
    become_port_forward(remote, call, server, kHistoryPort);
  }
  if (job.spec.client_mode)
    throw UsageError("in client mode the UI is on the machine that submitted the job");
  if (job.status.phase != kube::JobPhase::kRunning)
    throw UsageError(fmt::format("job {0} has no running driver; see iskra status {0}", name));
  const Settings settings = ui_settings_of(job.spec);
  if (!settings.ui || settings.ui_port == 0)
    throw UsageError(fmt::format("job {} has no UI, or none on a fixed iskra.ui.port", name));
  become_port_forward(remote, call, latest_driver(job.status), settings.ui_port);
}

}  // namespace iskra::detail

// `iskra logs`. A log comes from its pod while that exists, and afterwards from the first of these
// that can be reached: the job's event log, the history server, and for an executor the lines that
// the driver's pod has logged for it.
#include <iskra/text.h>

#include <deque>

#include "cli/kube/commands.h"
#include "cli/kube/driver_log.h"
#include "cli/kube/pod_log.h"
#include "cli/kube/port_forward.h"
#include "cli/kube/terminal.h"
#include "core/base/log.h"
#include "kube/http_status.h"
#include "ui/event_log/output.h"

namespace iskra::detail {
namespace {

std::optional<int> tail_of(const LogOptions& options) {
  return options.tail.value_or(-1) < 0 ? std::nullopt : options.tail;
}

std::string log_name(const LogOptions& options) {
  return options.executor ? std::to_string(*options.executor) : ui::kDriverLog;
}

std::string owner_of_log(const LogOptions& options) {
  return options.executor ? fmt::format("executor {}", *options.executor) : "the driver";
}

// Prints the lines that it is given, or only the last few.
class LinePrinter {
 public:
  explicit LinePrinter(const LogOptions& options) : tail_(tail_of(options)) {}

  void add(std::string_view line) {
    constexpr int kBatch = 1000;
    has_lines_ = true;
    lines_.emplace_back(line);
    if (std::ssize(lines_) <= tail_.value_or(kBatch)) return;
    if (tail_) return lines_.pop_front();
    print();
  }

  // Calls `take` with each line of a text that ends in a newline.
  static void for_each_line(std::string_view text,
                            const std::function<void(std::string_view)>& take) {
    if (text.ends_with('\n')) text.remove_suffix(1);
    if (text.empty()) return;
    for (const std::string_view line : split(text, '\n')) take(line);
  }

  // Returns whether there has been any line.
  bool finish() {
    print();
    return has_lines_;
  }

 private:
  void print() {
    std::string text;
    for (const std::string& line : std::exchange(lines_, {})) text.append(line).push_back('\n');
    print_out(text);
  }

  std::optional<int> tail_;
  std::deque<std::string> lines_;
  bool has_lines_ = false;
};

bool print_stored(const std::string& folder, const LogOptions& options) {
  LinePrinter printer(options);
  ui::StoredOutput(file_system_for(folder).resolve(folder))
      .read(log_name(options), [&](std::string_view line) { printer.add(line); });
  return printer.finish();
}

// `folder` is an application's, or an iskra.eventLog.dir with one application.
std::string application_in(const std::string& folder) {
  const FileSystem& files = file_system_for(folder);
  const std::optional<Entry> found = files.find(files.resolve(folder));
  if (!found || !found->is_folder) throw UsageError("there is no folder " + folder);
  std::vector<Entry> applications = files.list(found->path);
  std::erase_if(applications, [](const Entry& entry) {
    return !entry.is_folder || !name_of(entry).starts_with("app-");
  });
  if (applications.size() > 1) {
    throw UsageError(fmt::format("{} holds {} applications; name one, such as {}", folder,
                                 applications.size(), applications.back().path));
  }
  return applications.empty() ? folder : applications.front().path;
}

// A job's author chooses its folder. So this reads only where the user's own settings choose the
// server, and sends the user's credentials to no host that the folder names.
bool may_read_unasked(const std::string& folder) {
  return folder.starts_with('/') || folder.starts_with("s3://") || folder.starts_with("s3a://") ||
         folder.starts_with("gs://");
}

// The sources of one log. Each returns whether it has had that log, and printed it.
class JobLog {
 public:
  JobLog(const Remote& remote, const Invocation& call, kube::IskraJob job)
      : remote_(remote), call_(call), options_(call.logs), job_(std::move(job)) {}

  [[nodiscard]] bool print_from_pod() const {
    const std::string pod = options_.executor ? executor_pod() : latest_driver(job_.status);
    if (!exists(pod)) return false;
    PodLog log(remote_.api(), path_of(pod),
               options_.executor ? kube::kExecutorRole : kube::kDriverRole, tail_of(options_),
               print_out);
    if (options_.follow) {
      log.follow_to_end();
    } else {
      log.catch_up();
    }
    return true;
  }

  [[nodiscard]] bool print_from_event_log() const {
    return may_read_unasked(job_.status.event_log) && print_stored(job_.status.event_log, options_);
  }

  [[nodiscard]] bool print_from_history_server() const {
    const std::string server = job_.status.event_log.empty() ? "" : history_pod(remote_);
    if (server.empty()) return false;
    const HttpResponse answer =
        get_from_pod(remote_, call_, server, kHistoryPort,
                     fmt::format("/api/v1/applications/{}/logs/{}",
                                 url_encode(application_id_in(job_.status)), log_name(options_)));
    if (answer.status == kube::kNotFound) return false;
    if (answer.status / 100 != 2) throw IoError("the history server answers: " + answer.body);
    LinePrinter printer(options_);
    LinePrinter::for_each_line(answer.body, [&](std::string_view line) { printer.add(line); });
    return printer.finish();
  }

  [[nodiscard]] bool print_from_drivers_log() const {
    const std::string pod = latest_driver(job_.status);
    if (!options_.executor || !exists(pod)) return false;
    LinePrinter printer(options_);
    const auto take = [&, executor = *options_.executor](std::string_view line) {
      if (const auto output = executor_output_in(line, executor)) printer.add(*output);
    };
    PodLog(remote_.api(), path_of(pod), kube::kDriverRole, std::nullopt,
           [&](std::string_view lines) { LinePrinter::for_each_line(lines, take); })
        .catch_up();
    return printer.finish();
  }

  [[nodiscard]] bool exists(const std::string& pod) const {
    return !pod.empty() && !remote_.api().get(path_of(pod)).is_null();
  }

 private:
  [[nodiscard]] std::string path_of(const std::string& pod) const {
    return kube::pods_in(remote_.name_space()).path_of(pod);
  }

  [[nodiscard]] std::string executor_pod() const {
    const std::string selector = fmt::format("{}={},{}={}", kube::kJobUidLabel, job_.uid,
                                             kube::kExecutorIdLabel, log_name(options_));
    std::string name;
    (void)remote_.api().list(
        kube::pods_in(remote_.name_space(), selector),
        [&](const kube::Json& pod) { name = kube::text_at(pod, {"metadata", "name"}); }, {});
    return name;
  }

  const Remote& remote_;
  const Invocation& call_;
  const LogOptions& options_;
  const kube::IskraJob job_;
};

// A source that fails, as a pod on a lost node does, gives way to the next. Throws the first
// failure if none has the log.
bool print_from_any(const JobLog& job_log) {
  std::exception_ptr failure;
  for (const auto source : {&JobLog::print_from_pod, &JobLog::print_from_event_log,
                            &JobLog::print_from_history_server, &JobLog::print_from_drivers_log}) {
    try {
      if ((job_log.*source)()) return true;
    } catch (const IoError&) {
      if (has_printed()) throw;
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  return false;
}

std::string why_no_log(const kube::IskraJob& job, const LogOptions& options) {
  if (job.status.attempts == 0)
    return fmt::format("job {0} has no driver; see iskra status {0}", job.name);
  const std::string start =
      fmt::format("job {} has no pod for {} now, and ", job.name, owner_of_log(options));
  if (job.status.event_log.empty())
    return start + "no line of its log is left. Set iskra.eventLog.dir to keep the logs of a job";
  return start + fmt::format(
                     "no line of its log is found from here. The job's logs are in {0}; where "
                     "that folder can be read, run iskra logs {0}",
                     job.status.event_log);
}

}  // namespace

int print_logs(const Remote& remote, const Invocation& call) {
  const LogOptions& options = call.logs;
  const kube::Json object = remote.get_job(call.jobs.at(0));
  const kube::IskraJob job = kube::IskraJob::from(object);
  if (!options.executor && job.spec.client_mode)
    throw UsageError("in client mode the driver's log is on the terminal that submitted the job");
  const JobLog job_log(remote, call, job);
  if (!options.executor && options.follow) {
    if (job.status.finished() && !job_log.exists(latest_driver(job.status)))
      (void)print_from_any(job_log);
    JobWatch watch(remote, object);
    return follow_job(remote, watch, tail_of(options));
  }
  if (!print_from_any(job_log)) throw UsageError(why_no_log(job, options));
  return 0;
}

int print_logs_in(const std::string& folder, const LogOptions& options) {
  if (options.follow) throw UsageError("--follow needs the name of a job, and not a folder");
  const std::string application = application_in(folder);
  if (print_stored(application, options)) return 0;
  throw UsageError(fmt::format("{} holds no log of {}, which may have printed nothing", application,
                               owner_of_log(options)));
}

}  // namespace iskra::detail

// The monitor's queue of notices, and the "follower": the thread that empties that queue ten times
// a second into the UI's model and the event log.
#include "driver/report/monitor.h"

#include <iskra/error.h>
#include <iskra/version.h>

#include "core/os/environment.h"
#include "kube/contract.h"
#include "ui/server/metrics.h"

namespace iskra::detail::ui {
namespace {

constexpr std::chrono::milliseconds kPeriod{100};
constexpr std::size_t kLongQueue = 8192;
constexpr Micros kHeartbeat = 1'000'000;
constexpr int kSparePorts = 16;
constexpr std::size_t kLongestError = std::size_t{16} << 10;

// Runs `step` on the writer, if there is one. A failure ends that writer with a warning, because it
// should not fail the user's job.
template <class Writer, class Step>
void write_with(std::optional<Writer>& writer, const char* what, const Step& step) {
  try {
    if (writer) step(*writer);
  } catch (const Error& error) {
    log(LogLevel::kWarn, "going on without {}: {}", what, error.what());
    writer.reset();
  }
}

constexpr const char* kEventLog = "the event log";
constexpr const char* kKeptLogs = "keeping the logs";

}  // namespace

Monitor::Monitor(const Settings& settings, const std::string& id, bool is_in_pod)
    : id_(id), secrets_(settings) {
  const auto date = std::chrono::system_clock::now().time_since_epoch();
  const Record first{0, record::ApplicationStarted{
                            kLogVersion, id, secrets_.hidden_in(settings.app_name),
                            settings.conf.get("iskra.master").value_or(""), std::string(version()),
                            std::chrono::duration_cast<std::chrono::milliseconds>(date).count(),
                            secrets_.visible_settings()}};
  application_.apply(first);
  if (settings.logs_events()) {
    const std::string folder = settings.event_log_dir + "/" + id;
    try {
      log_.emplace(folder, kEventSeries, to_line(first));
      keeper_.emplace(folder, settings, secrets_, is_in_pod);
    } catch (const IoError& error) {
      throw IoError(fmt::format("cannot write to iskra.eventLog.dir: {}", error.what()));
    }
    log(LogLevel::kInfo, "the event log is {}", folder);
    log_folder_ = file_system_for(folder).resolve(folder);
    stored_output_ = StoredOutput(log_folder_);
  }
  if (settings.ui) listen(settings);
  if (settings.metrics_port != 0) serve_metrics(settings);
  keeps_model_ = server_ || metrics_server_;
  follower_ = std::thread([this] { follow(); });
}

Monitor::~Monitor() { stop_following(); }

void Monitor::listen(const Settings& settings) {
  const auto handle = [this](const HttpQuery& query) {
    return query.path == std::vector<std::string>{"metrics"} ? metrics() : answer(query, *this);
  };
  try {
    url_ = server_.emplace(settings.ui_host, settings.ui_port, handle, kSparePorts).url();
    if (settings.show_progress) log(LogLevel::kInfo, "the web UI is at {}", *url_);
  } catch (const IoError& error) {
    log(LogLevel::kWarn, "going on without the web UI: {}", error.what());
  }
}

// The UI has no login. This port shows only numbers, so a pod may open it to its network.
void Monitor::serve_metrics(const Settings& settings) try {
  const std::string pod = environment_variable(kube::kPodIpVariable);
  metrics_server_.emplace(pod.empty() ? settings.ui_host : pod, settings.metrics_port,
                          [this](const HttpQuery& query) {
                            if (query.path == std::vector<std::string>{"metrics"}) return metrics();
                            return HttpAnswer{404, "This port serves only /metrics.\n"};
                          });
} catch (const IoError& error) {
  log(LogLevel::kWarn, "going on without the port for metrics: {}", error.what());
}

HttpAnswer Monitor::metrics() {
  const std::lock_guard lock(application_mutex_);
  return {200, metrics_of(application_), kPrometheusType};
}

Micros Monitor::now() const {
  return std::chrono::duration_cast<Time>(std::chrono::steady_clock::now() - start_).count();
}

void Monitor::notice(const Notice& notice) {
  std::unique_lock lock(queue_mutex_);
  queue_.emplace_back(now(), notice);
  if (queue_.size() % kLongQueue != 0) return;
  // The queue is long, so wake the follower and wait for it. That slows the scheduler to the
  // follower's pace. The wait is bounded, so that a disk that hangs cannot stop the scheduler.
  changed_.notify_all();
  changed_.wait_for(lock, kPeriod, [&] { return queue_.size() < kLongQueue; });
}

void Monitor::follow() {
  std::unique_lock lock(queue_mutex_);
  while (true) {
    changed_.wait_for(lock, kPeriod, [&] { return is_stopping_ || queue_.size() >= kLongQueue; });
    if (is_stopping_) return;
    lock.unlock();
    catch_up();
    lock.lock();
  }
}

void Monitor::stop_following() {
  {
    const std::lock_guard lock(queue_mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  if (follower_.joinable()) follower_.join();
}

// Turns the queued notices into records, and gives those to the model and to the event log.
void Monitor::catch_up() {
  std::deque<std::pair<Micros, Notice>> notices;
  {
    const std::lock_guard lock(queue_mutex_);
    notices.swap(queue_);
  }
  changed_.notify_all();
  if (notices.empty()) return;
  const Micros last = notices.back().first;
  std::vector<Record> records;
  for (const auto& [time, notice] : notices) {
    if (auto event = translator_.translate(notice)) records.push_back({time, std::move(*event)});
  }
  // While jobs run and nothing happens, a heartbeat is recorded each second. The log of a driver
  // that is killed then shows how long its tasks had hung.
  if (records.empty() && translator_.has_jobs() && last - last_record_ >= kHeartbeat)
    records.push_back({last, record::Heartbeat{}});
  if (!records.empty()) last_record_ = last;
  if (keeps_model_) {
    const std::lock_guard lock(application_mutex_);
    for (const Record& record : records) application_.apply(record);
    application_.advance(last);
  }
  write_with(log_, kEventLog, [&](LogWriter& writer) {
    for (const Record& record : records) writer.add(to_line(record));
    writer.flush(last);
  });
  write_with(keeper_, kKeptLogs, [&](LogKeeper& keeper) { keeper.flush(last); });
}

void Monitor::stop(const std::string& error) {
  server_.reset();
  metrics_server_.reset();
  stop_following();
  if (!log_ && !keeper_) return;
  catch_up();
  // Secrets are hidden before the error is cut to its final length. A secret that the cut had split
  // would no longer be recognised.
  const std::string hidden = secrets_.hidden_in(error.substr(0, 2 * kLongestError));
  write_with(log_, kEventLog, [&](LogWriter& writer) {
    writer.add(to_line({now(), record::ApplicationEnded{hidden.substr(0, kLongestError)}}));
    writer.close();
  });
  write_with(keeper_, kKeptLogs,
             [&](LogKeeper& keeper) { keeper.close(hidden.substr(0, kLongestError)); });
}

StoredOutput* Monitor::output_of(const std::string& id) {
  return id == id_ ? &stored_output_ : nullptr;
}

void Monitor::visit_all(const Visitor& visitor) {
  const std::lock_guard lock(application_mutex_);
  visitor(application_);
}

void Monitor::visit(const std::string& id, const Visitor& visitor) {
  const std::lock_guard lock(application_mutex_);
  if (id == application_.started.id) visitor(application_);
}

}  // namespace iskra::detail::ui

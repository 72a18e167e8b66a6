#include "driver/ui/monitor.h"

#include <iskra/error.h>
#include <iskra/version.h>

#include "driver/ui/metrics.h"

namespace iskra::detail::ui {
namespace {

constexpr std::chrono::milliseconds kPeriod{100};
constexpr int kSparePorts = 16;
constexpr std::size_t kLongestError = std::size_t{16} << 10;

}  // namespace

Monitor::Monitor(const Settings& settings, const std::string& id) : secrets_(settings.conf) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const Record first{0, record::ApplicationStarted{
                            kLogVersion, id, secrets_.hidden_in(settings.app_name),
                            settings.conf.get("iskra.master").value_or(""), std::string(version()),
                            std::chrono::duration_cast<std::chrono::milliseconds>(now).count(),
                            secrets_.visible_settings()}};
  application_.apply(first);
  if (settings.logs_events()) {
    const std::string folder = settings.event_log_dir + "/" + id;
    try {
      log_.emplace(folder, first);
    } catch (const IoError& error) {
      throw IoError(fmt::format("cannot write to iskra.eventLog.dir: {}", error.what()));
    }
    log(LogLevel::kInfo, "the event log is {}", folder);
  }
  if (settings.ui) listen(settings);
  follower_ = std::thread([this] { follow(); });
}

Monitor::~Monitor() { stop_following(); }

void Monitor::listen(const Settings& settings) {
  const auto handle = [this](const HttpQuery& query) {
    if (query.path.size() != 1 || query.path.front() != "metrics") return answer(query, *this);
    const std::lock_guard lock(application_mutex_);
    return HttpAnswer{200, metrics_of(application_), kPrometheusType};
  };
  try {
    url_ = server_.emplace(settings.ui_host, settings.ui_port, handle, kSparePorts).url();
    if (settings.show_progress) log(LogLevel::kInfo, "the web UI is at {}", *url_);
  } catch (const IoError& error) {
    log(LogLevel::kWarn, "going on without the web UI: {}", error.what());
  }
}

void Monitor::notice(Time now, const Notice& notice) {
  const std::lock_guard lock(queue_mutex_);
  queue_.emplace_back(now, notice);
}

void Monitor::follow() {
  std::unique_lock lock(queue_mutex_);
  while (!stopping_.wait_for(lock, kPeriod, [&] { return is_stopping_; })) {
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
  stopping_.notify_all();
  if (follower_.joinable()) follower_.join();
}

void Monitor::catch_up() {
  std::deque<std::pair<Time, Notice>> notices;
  {
    const std::lock_guard lock(queue_mutex_);
    notices.swap(queue_);
  }
  if (notices.empty()) return;
  const Micros now = notices.back().first.count();
  std::vector<Record> records;
  for (const auto& [time, notice] : notices) {
    if (auto event = translator_.translate(notice))
      records.push_back({time.count(), std::move(*event)});
  }
  if (url_) {
    const std::lock_guard lock(application_mutex_);
    for (const Record& record : records) application_.apply(record);
    application_.advance(now);
  }
  write([&](LogWriter& writer) {
    for (const Record& record : records) writer.add(record);
    writer.flush(now);
  });
}

// A job is worth more than its log.
void Monitor::write(const std::function<void(LogWriter&)>& step) {
  try {
    if (log_) step(*log_);
  } catch (const Error& error) {
    log(LogLevel::kWarn, "going on without the event log: {}", error.what());
    log_.reset();
  }
}

void Monitor::stop(Time now, const std::string& error) {
  server_.reset();
  stop_following();
  if (!log_) return;
  catch_up();
  write([&](LogWriter& writer) {
    writer.add({now.count(),
                record::ApplicationEnded{secrets_.hidden_in(error).substr(0, kLongestError)}});
    writer.close();
  });
}

void Monitor::look_at_each(const Look& look) {
  const std::lock_guard lock(application_mutex_);
  look(application_);
}

void Monitor::look_at(const std::string& id, const Look& look) {
  const std::lock_guard lock(application_mutex_);
  if (id == application_.started.id) look(application_);
}

}  // namespace iskra::detail::ui

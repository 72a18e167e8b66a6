// Follows a running application for its web UI, its metrics and its event log. The scheduler's
// notices are only queued. The monitor's own thread turns them into records, and writes them.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/settings.h"
#include "driver/report/log_keeper.h"
#include "driver/report/translator.h"
#include "ui/event_log/writer.h"
#include "ui/server/site.h"

namespace iskra::detail::ui {

// The driver's Session makes one if any of those is wanted. Any thread may call it.
class Monitor final : private Applications {
 public:
  // Throws IoError if the log cannot be written. A port that is taken is only a warning.
  Monitor(const Settings& settings, const std::string& id, bool is_in_pod);
  ~Monitor() override;

  // Queues a notice. It is called under the driver's lock, and waits only if the queue is long, and
  // then for at most 100 ms.
  void notice(const Notice& notice);

  // Stops the UI, and ends the log with `error`, which is empty if the application succeeded. Call
  // it once.
  void stop(const std::string& error);

  // The address of the web UI, or nothing if there is no UI.
  [[nodiscard]] const std::optional<std::string>& url() const { return url_; }
  // The application's folder in iskra.eventLog.dir, or an empty string.
  [[nodiscard]] const std::string& log_folder() const { return log_folder_; }

 private:
  // The time since the application started. Unlike the scheduler's clock, it goes on while the
  // process is stopped.
  [[nodiscard]] Micros now() const;
  void listen(const Settings& settings);
  void serve_metrics(const Settings& settings);
  HttpAnswer metrics();
  void follow();
  void stop_following();
  void catch_up();

  void visit_all(const Visitor& visitor) override;
  void visit(const std::string& id, const Visitor& visitor) override;
  StoredOutput* output_of(const std::string& id) override;

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const std::string id_;
  const Secrets secrets_;
  std::string log_folder_;
  // Only the follower uses the next four members, until stop() has joined it.
  Translator translator_{secrets_};
  std::optional<LogWriter> log_;
  std::optional<LogKeeper> keeper_;
  Micros last_record_ = 0;

  std::mutex queue_mutex_;  // Guards is_stopping_ and queue_.
  std::condition_variable changed_;
  bool is_stopping_ = false;
  std::deque<std::pair<Micros, Notice>> queue_;

  std::mutex application_mutex_;  // Guards application_, which the HTTP server's thread reads.
  Application application_;

  std::optional<std::string> url_;
  StoredOutput stored_output_{""};  // Only the UI's server uses it.
  std::optional<HttpServer> server_;
  std::optional<HttpServer> metrics_server_;
  bool keeps_model_ = false;  // Whether there is a server to read `application_`.
  std::thread follower_;
};

}  // namespace iskra::detail::ui

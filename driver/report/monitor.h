// Follows a running application for its UI and its event log. The scheduler only queues notices;
// a thread of the monitor's does the rest. Any thread may call it.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/settings.h"
#include "driver/report/translator.h"
#include "ui/event_log/writer.h"
#include "ui/server/site.h"

namespace iskra::detail::ui {

class Monitor final : private Applications {
 public:
  // Throws IoError if the log cannot be written. A UI that cannot listen is only a warning.
  Monitor(const Settings& settings, const std::string& id);
  ~Monitor() override;

  void notice(const Notice& notice);

  // Ends the log and the UI. Call it once.
  void stop(const std::string& error);

  [[nodiscard]] const std::optional<std::string>& url() const { return url_; }

 private:
  // Unlike the scheduler's clock, this one goes on while the process is stopped.
  [[nodiscard]] Micros now() const;
  void listen(const Settings& settings);
  void follow();
  void stop_following();
  void catch_up();
  void write(const std::function<void(LogWriter&)>& step);

  void look_at_each(const Visitor& visitor) override;
  void look_at(const std::string& id, const Visitor& visitor) override;

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const Secrets secrets_;
  Translator translator_{secrets_};
  std::optional<LogWriter> log_;
  Micros last_record_ = 0;

  std::mutex queue_mutex_;
  std::condition_variable changed_;
  bool is_stopping_ = false;
  std::deque<std::pair<Micros, Notice>> queue_;

  std::mutex application_mutex_;
  Application application_;

  std::optional<std::string> url_;
  std::optional<HttpServer> server_;
  std::thread follower_;
};

}  // namespace iskra::detail::ui

// Keeps what the driver and its executors print beside the event log, where it outlasts their pods.
// The Monitor owns it, and calls it from one thread at a time.
#pragma once

#include <mutex>

#include "core/os/output_tap.h"
#include "driver/report/secrets.h"
#include "ui/event_log/writer.h"

namespace iskra::detail::ui {

class LogKeeper {
 public:
  // In a pod it keeps all that the driver's process prints. Elsewhere stdout is the program's data,
  // and it keeps only what Iskra logs. Every call may throw IoError.
  LogKeeper(const std::string& folder, const Settings& settings, const Secrets& secrets,
            bool is_in_pod);

  // Hands what has been printed since the last call to the LogWriter.
  void flush(Micros now);
  // Stores the rest. The driver's log ends with `error`, unless that is empty.
  void close(const std::string& error);

 private:
  // What has been printed and not yet written. Any thread may add to it, even one that has begun to
  // log just before the keeper ended.
  struct Waiting {
    void add(const std::string& name, std::string_view printed);

    std::mutex mutex;
    std::map<std::string, std::string> lines;  // By the name of their log.
  };

  void write_waiting();

  const Secrets& secrets_;
  LogWriter writer_;
  const std::shared_ptr<Waiting> waiting_ = std::make_shared<Waiting>();
  std::shared_ptr<const LogCopy> copy_;
  std::optional<OutputTap> tap_;
};

}  // namespace iskra::detail::ui

// Writes an event log. One thread at a time may call it, and every call may throw IoError.
#pragma once

#include <future>

#include "core/os/file.h"
#include "ui/model/records.h"

namespace iskra::detail::ui {

// "events-00007.jsonl"
std::string segment_name(int number);

class LogWriter {
 public:
  // The first record is stored when this returns.
  LogWriter(const std::string& folder, const Record& first);

  void add(const Record& record);
  // Stores what was added, or on a remote store begins to, if it is time.
  void flush(Micros now);
  void close();

 private:
  void store_segment();

  std::string folder_;
  std::string pending_;
  std::optional<File> local_;
  // A remote file cannot grow, and is not seen until it is closed. So there are many.
  int segments_ = 0;
  Micros last_segment_ = 0;
  std::future<void> storing_;
};

}  // namespace iskra::detail::ui

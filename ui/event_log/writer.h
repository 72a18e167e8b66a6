// Writes an application's event log, or the output of its processes. On a disk, such a log is one
// file that grows. A file on a store cannot grow, and is not seen until it is closed, so there the
// log is a series of files, which are called segments.
#pragma once

#include <future>

#include "core/os/file.h"
#include "ui/model/records.h"

namespace iskra::detail::ui {

// How the files of a log are named.
struct Series {
  // Such as "events-00007.jsonl".
  [[nodiscard]] std::string name(int number) const;

  std::string_view start;
  std::string_view ending;
};
inline constexpr Series kEventSeries{"events-", ".jsonl"};
inline constexpr Series kOutputSeries{"output-", ".log"};

// The driver's Monitor owns it. One thread at a time may call it, and every call may throw IoError.
class LogWriter {
 public:
  // The first line is stored when this returns.
  LogWriter(const std::string& folder, Series series, std::string first_line);

  // Buffers whole lines. Throws if 128 MiB are waiting because the store does not keep up.
  void add(std::string_view lines);
  // On a disk, writes the buffered lines. On a store, begins to upload them in the background, if
  // a segment is due and the previous one has been stored.
  void flush(Micros now);
  // Stores what is still buffered, and waits for that.
  void close();

 private:
  void store_segment();

  std::string folder_;
  Series series_;
  std::string pending_;
  std::optional<File> local_;  // The log's only file, if it is on a disk.
  // For a log on a store: how many segments were begun, when the last one was, and its upload.
  int segments_ = 0;
  Micros last_segment_ = 0;
  std::future<void> storing_;
};

}  // namespace iskra::detail::ui

// Writes an application's event log. On a disk, the log is one file that grows. A file on a store
// cannot grow, and is not seen until it is closed, so there the log is a series of files, which are
// called segments.
#pragma once

#include <future>

#include "core/os/file.h"
#include "ui/model/records.h"

namespace iskra::detail::ui {

// The name of a log's file, such as "events-00007.jsonl".
std::string segment_name(int number);

// The driver's Monitor owns it. One thread at a time may call it, and every call may throw IoError.
class LogWriter {
 public:
  // The first record is stored when this returns.
  LogWriter(const std::string& folder, const Record& first);

  // Buffers a record. Throws if 128 MiB are waiting because the store does not keep up.
  void add(const Record& record);
  // On a disk, writes the buffered records. On a store, begins to upload them in the background, if
  // a segment is due and the previous one has been stored.
  void flush(Micros now);
  // Stores what is still buffered, and waits for that.
  void close();

 private:
  void store_segment();

  std::string folder_;
  std::string pending_;
  std::optional<File> local_;  // The log's only file, if it is on a disk.
  // For a log on a store: how many segments were begun, when the last one was, and its upload.
  int segments_ = 0;
  Micros last_segment_ = 0;
  std::future<void> storing_;
};

}  // namespace iskra::detail::ui

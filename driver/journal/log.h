// Reads the segments of earlier runs, and writes those of this one.
#pragma once

#include "driver/journal/earlier_tasks.h"
#include "driver/journal/folder.h"
#include "driver/journal/segment.h"

namespace iskra::detail {

struct EarlierRuns {
  std::optional<JournalHeader> header;  // Nothing if there is no run to continue.
  EarlierTasks tasks;
  std::map<Fingerprint, std::string> notes;
  std::vector<std::string> losses;  // What could not be used, and why, in words for the user.
};

// Reads what earlier runs of `program` have left. It removes the segments of another program, and
// the copies that no task names. A task loses its copy if that file is gone. Throws IoError.
EarlierRuns read_log(const JournalFolder& folder, const JournalKey& key,
                     const Fingerprint& program);

// The name of a copy's file.
inline std::string name_of(const OutputCopy& copy) { return std::to_string(raw(copy.attempt)); }

// A store cannot append, so each write makes a segment. Small ones are merged now and then, so that
// a long run leaves few. One thread at a time may call it.
class SegmentWriter {
 public:
  // `folder` must outlive the writer.
  SegmentWriter(const JournalFolder& folder, JournalKey key, JournalHeader header, int run)
      : folder_(folder), key_(std::move(key)), header_(std::move(header)), run_(run) {}

  // `entries` are encoded. Throws IoError.
  void write(std::string_view entries);

 private:
  const JournalFolder& folder_;
  const JournalKey key_;
  const JournalHeader header_;
  const int run_;
  std::int64_t next_number_ = 0;
  std::vector<std::string> small_names_;  // The segments since the last merge.
  std::string small_entries_;             // Their entries.
};

}  // namespace iskra::detail

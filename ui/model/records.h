// The events of an application, as the event log stores them and the UI's model reads them. A
// Record here is one such event with its time, and not a record of an RDD. The names and meanings
// of the fields are a released format: see docs/formats.md. An empty `error` means that there was
// none.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace iskra::detail::ui {

inline constexpr int kLogVersion = 1;

// Microseconds. As a point in time, they count from the start of the application.
using Micros = std::int64_t;

namespace record {

struct ApplicationStarted {
  int version = 0;
  std::string id;
  std::string name;
  std::string master;
  std::string iskra_version;
  std::int64_t start_unix_ms = 0;
  std::map<std::string, std::string> settings;
};
struct ApplicationEnded {
  std::string error;
};

struct Rdd {
  int id = 0;
  std::string operation;
  std::string site;
  std::string name;
  int partitions = 0;
  std::string storage_level;  // Empty if it is not persisted.
  std::vector<int> parents;   // RDD ids. One that is not in this stage ends a parent stage.
};
struct Stage {
  int id = 0;
  std::string name;
  int tasks = 0;
  bool writes_shuffle = false;
  bool skipped = false;  // When the job started, nothing needed it to run.
  std::vector<int> parents;
  std::vector<Rdd> rdds;  // Parents first. The last is the shuffle's writer, or the action.
  int omitted_rdds = 0;
};
struct JobStarted {
  int job = 0;
  std::vector<Stage> stages;  // Parents first.
  int omitted_stages = 0;     // How many skipped stages are left out of `stages`.
};
struct JobEnded {
  int job = 0;
  std::string error;
  bool cancelled = false;
};

struct StageStarted {
  int stage = 0;
  std::string name;
  int tasks = 0;
};
struct TasksPlanned {
  int stage = 0;
  std::string choices;  // What adaptive planning has chosen, in words.
};
struct StageEnded {
  int stage = 0;
  bool complete = false;
};

struct TaskStarted {
  std::int64_t attempt = 0;
  int stage = 0;
  int partition = 0;
  int executor = 0;
  bool speculative = false;
};
struct TaskEnded {
  std::int64_t attempt = 0;
  std::string error;
  bool killed = false;
  std::uint64_t shuffle_read_bytes = 0;
  std::uint64_t shuffle_remote_bytes = 0;
  std::uint64_t shuffle_written_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  std::uint64_t peak_memory_bytes = 0;  // The peak of its executor's process so far.
  int partitions = 1;  // How many a success completes. Of a split partition's tasks, one has 1.
};

struct ExecutorJoined {
  int executor = 0;
  std::string node;
  std::string host;
  std::int64_t process = 0;
  int slots = 0;
};
struct ExecutorLeaving {
  int executor = 0;
  std::string reason;
};
struct ExecutorEnded {
  int executor = 0;
  std::string reason;
  bool lost = false;
};

struct BlockCached {
  int rdd = 0;
  int partition = 0;
  int executor = 0;
  std::uint64_t bytes = 0;
};
struct BlockDropped {
  int rdd = 0;
  int partition = 0;
  int executor = 0;
};
struct RddDropped {
  int rdd = 0;
};
struct RolledBack {
  std::string name;
  int partition = 0;
};
// What has been taken up from earlier runs, or why something has not.
struct Resumed {
  std::string text;
  int tasks = 0;
  bool lost = false;  // It tells of finished work that must be done again.
};
// A job still runs, though nothing else has happened.
struct Heartbeat {};

}  // namespace record

struct Record {
  using Event =
      std::variant<record::ApplicationStarted, record::ApplicationEnded, record::JobStarted,
                   record::JobEnded, record::StageStarted, record::StageEnded, record::TaskStarted,
                   record::TaskEnded, record::ExecutorJoined, record::ExecutorLeaving,
                   record::ExecutorEnded, record::BlockCached, record::BlockDropped,
                   record::RddDropped, record::RolledBack, record::Heartbeat, record::TasksPlanned,
                   record::Resumed>;

  Micros time = 0;
  Event event;
};

// The record as one line of JSON, with its newline.
std::string to_line(const Record& record);

// Parses a line of an event log. Returns nothing for a kind of event that this release does not
// know, and throws ParseError for a line that is no valid event.
std::optional<Record> from_line(std::string_view line);

}  // namespace iskra::detail::ui

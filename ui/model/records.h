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

// The languages of programs.
inline constexpr std::string_view kCpp = "c++";
inline constexpr std::string_view kPython = "python";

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

// One of the user's operations that Python has fused into an RDD of the engine.
struct Step {
  std::int64_t id = 0;  // It stands for the operation's own RDD. Those of `Rdd` are counted apart.
  std::string operation;
  std::string site;
};
struct Rdd {
  int id = 0;
  std::string operation;
  std::string site;
  std::string name;
  int partitions = 0;
  std::string storage_level;  // Empty if it is not persisted.
  std::vector<int> parents;   // RDD ids. One that is not in this stage ends a parent stage.
  std::vector<Step> steps{};  // In the order in which they run.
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
  std::string group{};
  std::string description{};
  std::string language{};  // kCpp or kPython. It is empty in a log that has no SkewFound.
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
// By the map side's counts, a partition reads far more of a shuffle than the others.
struct SkewFound {
  int stage = 0;
  int partition = 0;
  std::string operation;  // The user's call that made the shuffle, and where that is.
  std::string site;
  std::uint64_t bytes = 0;
  std::uint64_t rows = 0;         // Zero if they are not known.
  std::uint64_t usual_bytes = 0;  // The median of the other partitions that are not empty.
  std::uint64_t usual_rows = 0;
};
// Partitions of a stage that had been computed are gone, and are needed again.
struct OutputLost {
  int stage = 0;
  std::vector<int> partitions;
  int missing = 0;  // How many partitions the stage now lacks in all.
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
  int partitions = 1;  // How many it is to compute.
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
  std::uint64_t rows_read = 0;
  std::uint64_t rows_written = 0;
  bool restored =
      false;  // It has fetched a map output from the resume folder, and computed nothing.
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
  std::optional<int> stage{};
};
// A job has added to an accumulator.
struct AccumulatorChanged {
  std::int64_t id = 0;
  std::string site;
  std::string value;  // Empty if it cannot be shown.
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
                   record::Resumed, record::SkewFound, record::OutputLost,
                   record::AccumulatorChanged>;

  Micros time = 0;
  Event event;
};

// The record as one line of JSON, with its newline.
std::string to_line(const Record& record);

// Parses a line of an event log. Returns nothing for a kind of event that this release does not
// know, and throws ParseError for a line that is no valid event.
std::optional<Record> from_line(std::string_view line);

}  // namespace iskra::detail::ui

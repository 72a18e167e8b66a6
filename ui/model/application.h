// The model of one application, built from its records, which the UI's API reads. It does no I/O
// and has no clock, so a running driver and a stored log show the same. It takes records in any
// order without harm, since a log is a user's file. A Monitor or a History owns it, and one thread
// at a time may use it.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "ui/model/losses.h"
#include "ui/model/records.h"

namespace iskra::detail::ui {

enum class State : std::uint8_t {
  kPending,
  kRunning,
  kComplete,
  kFailed,
  kCancelled,
  kSkipped,
  kUnfinished,  // The log ends while it is still running.
  kUnreadable   // Only for an application: its log cannot be read.
};
const char* name_of(State state);

// One attempt of a task.
struct Task {
  std::int64_t attempt = 0;
  int stage = 0;
  int partition = 0;
  int executor = 0;
  State state = State::kRunning;
  bool speculative = false;
  Micros start = 0;
  Micros duration = 0;
  std::uint64_t shuffle_read_bytes = 0;
  std::uint64_t shuffle_written_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  int partitions = 1;  // How many it is to compute, or has completed, from `partition` on.
  std::uint64_t rows_read = 0;
  std::uint64_t rows_written = 0;
  bool is_repeat = false;  // It makes up for output that was lost.
  bool restored = false;   // It has fetched its output from the resume folder.
};

// Counts and sums over the task attempts of a stage, an executor or the application.
struct Totals {
  std::int64_t running = 0;
  std::int64_t complete = 0;
  std::int64_t failed = 0;
  std::int64_t cancelled = 0;
  double task_seconds = 0;
  std::uint64_t shuffle_read_bytes = 0;
  std::uint64_t shuffle_remote_bytes = 0;
  std::uint64_t shuffle_written_bytes = 0;
  std::uint64_t spilled_bytes = 0;
};

struct Span {
  std::optional<Micros> start;
  std::optional<Micros> end;
};

// A likely reason why a stage is slow, and what to do about it. See findings.h.
struct Finding {
  const char* kind;
  int stage;
  std::string text;
  std::string remedy;
  std::optional<int> partition;
};

struct Stage {
  record::Stage outline;
  State state = State::kPending;
  Span span;
  int runs = 0;           // More than one if its output was lost.
  std::int64_t done = 0;  // How many of its partitions are complete.
  std::string choices;    // What adaptive planning has chosen.
  Totals totals;
  std::set<int> jobs;
  std::set<int> from_cache;  // The RDDs that were wholly cached when its job started.
  std::deque<Task> tasks;    // The attempts that have ended, as far as they are kept.
  std::vector<Finding> findings;
  std::optional<record::SkewFound> skew;
  Losses losses;
  std::int64_t resumed_tasks = 0;

  // These count each partition once, however often it has been computed.
  std::uint64_t rows_read = 0;
  std::uint64_t rows_written = 0;
  std::set<int> counted_and_lost;  // The lost partitions whose rows are in those two.
};

struct Job {
  std::string name;
  State state = State::kRunning;
  Span span;
  std::string error;
  std::vector<int> stages;
  int omitted_stages = 0;
  std::string group;
  std::string description;
};

struct Executor {
  record::ExecutorJoined joined;
  const char* state = "active";  // Or "leaving", "left", "lost", "ended" or "unfinished".
  std::string reason;
  Span span;
  Totals totals;
  std::uint64_t peak_memory_bytes = 0;
  std::uint64_t cached_bytes = 0;
};

struct CachedRdd {
  record::Rdd outline;
  std::map<int, record::BlockCached> blocks;  // By partition.
  std::uint64_t bytes = 0;
  std::size_t most_blocks = 0;
  std::uint64_t most_bytes = 0;
  Losses losses;     // Of blocks that have gone with their executors.
  Losses evictions;  // Of those that have left a cache for any other reason.
};

struct Accumulator {
  record::AccumulatorChanged latest;
  Micros time = 0;
};

struct Failure {
  Micros time = 0;
  const char* kind;  // "task", "executor", "rollback", "job" or "application".
  std::string message;
  std::optional<int> job;
  std::optional<int> stage;
  std::optional<int> partition;
  std::optional<int> executor;
};

// Limits on what the model keeps, which bound its memory. Past a limit, the oldest entry that has
// ended is forgotten, though the totals still count it.
struct Retention {
  std::size_t jobs = 1000;
  std::size_t stages = 10'000;
  std::size_t tasks = 250'000;
  std::size_t others = 1000;  // Each other kind of entry, such as failures and cached RDDs.
};

// The stage that last computed all of an RDD, and of each of Python's steps.
struct ComputedIn {
  std::map<int, int> rdds;
  std::map<std::int64_t, int> steps;
};

class Application {
 public:
  explicit Application(Retention retention = {}) : retention_(retention) {}

  void apply(const Record& record);
  // Moves the model's time forward, so that whatever still runs shows a longer duration.
  void advance(Micros time) { now = std::max(now, time); }
  // Declares that no more records will come. Whatever still runs becomes kUnfinished.
  void close();

  // The kept attempts of one stage, or of all stages, including the attempts that still run.
  [[nodiscard]] std::vector<Task> tasks_of(std::optional<int> stage) const;
  // The slots of all the executors that have not ended.
  [[nodiscard]] std::int64_t slots() const;

  record::ApplicationStarted started;
  State state = State::kRunning;
  std::string error;
  Micros now = 0;
  Totals totals;
  std::map<State, std::int64_t> ended_jobs;
  std::int64_t lost_executors = 0;
  std::map<int, Job> jobs;
  std::map<int, Stage> stages;
  std::map<int, Executor> executors;
  std::map<int, CachedRdd> cache;
  std::deque<Failure> failures;
  std::int64_t resumed_tasks = 0;
  std::deque<record::Resumed> resumed;
  std::map<std::int64_t, Accumulator> accumulators;
  std::string language;  // As in record::JobStarted.

 private:
  void on(const record::ApplicationStarted& event) { started = event; }
  void on(const record::ApplicationEnded& event);
  void on(const record::JobStarted& event);
  void on(const record::JobEnded& event);
  void on(const record::StageStarted& event);
  void on(const record::TasksPlanned& event);
  void on(const record::SkewFound& event);
  void on(const record::OutputLost& event);
  void on(const record::StageEnded& event);
  void on(const record::TaskStarted& event);
  void on(const record::TaskEnded& event);
  void on(const record::ExecutorJoined& event);
  void on(const record::ExecutorLeaving& event);
  void on(const record::ExecutorEnded& event);
  void on(const record::BlockCached& event);
  void on(const record::BlockDropped& event);
  void on(const record::RddDropped& event);
  void on(const record::RolledBack& event);
  void on(const record::Resumed& event);
  void on(const record::AccumulatorChanged& event);
  void on(const record::Heartbeat& /*event*/) {}

  Stage* stage_that_runs(int id);
  void note_persisted(Stage& stage);
  std::vector<Totals*> totals_of(const Task& task);
  template <class Chosen>
  void drop_blocks(CachedRdd& rdd, Chosen chosen);
  void drop_block(CachedRdd& rdd, int partition);
  void add_failure(Failure failure);
  void keep(Stage& stage, const Task& task);
  void forget_old_jobs();

  Retention retention_;
  std::unordered_map<std::int64_t, Task> running_;
  ComputedIn computed_in_;
  std::deque<int> ended_with_tasks_;  // Ended stages whose attempts are still kept, oldest first.
  std::deque<int> gone_executors_;
  std::size_t kept_tasks_ = 0;
};

}  // namespace iskra::detail::ui

// The attempts that hold a slot, and which task each belongs to. The Scheduler owns it, and only
// the thread that steps the scheduler may call it.
//
// An attempt is live while its outcome can count. A killed attempt is no longer live, but it stays
// here and keeps its slot until its executor reports its end, because nothing can stop a C++
// function from outside.
#pragma once

#include <unordered_map>

#include "driver/scheduler/jobs/stage.h"

namespace iskra::detail::scheduling {

// A task, and the executor that has a slot for it.
struct Assignment {
  Stage* stage;
  TaskId task;
  ExecutorId executor;
};

struct Attempt {
  [[nodiscard]] bool is_live() const { return stage != nullptr; }
  // Only for a live attempt.
  [[nodiscard]] int partition_number() const { return stage->partition_number(partition); }

  AttemptId id;
  ExecutorId executor;
  // Null once the attempt is killed. A stage's attempts are killed before the stage is freed.
  Stage* stage;
  TaskId task;
  PartitionIndex partition;  // The first of its task.
  int count;                 // Of its task's partitions, when it was launched.
  int number;                // How many attempts have started on the first of them before.
  bool is_speculative;       // It was launched beside another attempt of its task.
  bool is_whole;             // Its piece cannot be computed as one; see MapRecord::is_whole.
  bool restores;             // It restores a map output from its copy.
  Time since;                // When it started, or when it was killed.
};

class AttemptTracker {
 public:
  explicit AttemptTracker(AttemptId first) : next_id_(first) {}

  // Records a new live attempt, with an id above all earlier ones. It takes an id for each of its
  // partitions, because users see those as tasks of their own.
  const Attempt& launch(const Assignment& assignment, bool is_whole, bool restores, Time now);

  // Counts an attempt for this many of its partitions. That of the first is counted at the launch.
  void note_started(const Attempt& attempt, int partitions);

  // Marks a live attempt as killed.
  void kill(AttemptId id, Time now);

  // Forgets an attempt that has ended, and returns it. Returns nothing for an id that is unknown,
  // as that of a late or repeated report is.
  std::optional<Attempt> remove(AttemptId id);

  // Frees what is kept for a stage, which must have no live attempt.
  void forget(StageId stage) { stages_.erase(stage); }

  // Every attempt that holds a slot, oldest first.
  [[nodiscard]] const std::map<AttemptId, Attempt>& all() const { return attempts_; }
  [[nodiscard]] const Attempt& at(AttemptId id) const { return attempts_.at(id); }

  // These return copies, so the caller may kill or remove the attempts in a loop.
  [[nodiscard]] std::vector<AttemptId> live(const Stage& stage, TaskId task) const;
  [[nodiscard]] std::vector<AttemptId> live(const Stage& stage) const;
  [[nodiscard]] std::vector<AttemptId> on_executor(ExecutorId executor) const;

  [[nodiscard]] bool is_running(const Stage& stage, TaskId task) const;
  [[nodiscard]] bool has_killed() const;

  [[nodiscard]] AttemptId next_id() const { return next_id_; }
  // Returns the lowest id that holds a slot, or next_id() if none does.
  [[nodiscard]] AttemptId oldest() const {
    return attempts_.empty() ? next_id_ : attempts_.begin()->first;
  }

  [[nodiscard]] bool empty() const { return attempts_.empty() && stages_.empty(); }

 private:
  struct StageAttempts {
    std::vector<std::vector<AttemptId>> live;  // By TaskId. A task has two while it is speculated.
    std::vector<int> started;                  // By PartitionIndex.
  };

  // Returns null if the task has never been launched.
  [[nodiscard]] const std::vector<AttemptId>* find_live(const Stage& stage, TaskId task) const;
  void unlink(const Attempt& attempt);

  std::map<AttemptId, Attempt> attempts_;
  std::unordered_map<StageId, StageAttempts> stages_;
  AttemptId next_id_;
};

}  // namespace iskra::detail::scheduling

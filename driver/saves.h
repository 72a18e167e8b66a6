// The saves of one application: those that are under way, and the folders of those that have
// committed. Any thread may call it.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "storage/commit/save_history.h"
#include "storage/commit/staged_parts.h"
#include "storage/commit/table_update.h"

namespace iskra::detail {

// The program's thread for which this thread works. That is this thread itself, unless someone who
// hands a call to another thread has set it.
std::thread::id& calling_thread();

class Saves {
 public:
  using Owner = SaveOwner;

  struct Destination {
    std::string path;
    SaveMode mode = SaveMode::kErrorIfExists;
    std::string ending{};          // Of the parts' names.
    FindReplaced find_replaced{};  // Only an update needs it.
    // The mode that the program has named, if the save has to take another.
    std::optional<SaveMode> asked_mode{};
    std::string call = "a checkpoint";  // As in "save_as_text_file at main.cpp:12".
    // The fingerprint of the save's job, by which a later attempt can tell that its input has
    // changed. It may be empty.
    std::string content{};
    // Whether the job has work to do besides the parts and the accumulators, such as filling a
    // cache.
    bool needs_job = true;
  };

  // Runs a job whose tasks pass `staging` to create_task_part, and returns their results.
  using WriteParts = std::function<std::vector<std::string>(const Staging& staging)>;

  // `await_killed` waits, for a bounded time, until the tasks of failed jobs have ended.
  Saves(Sync sync, std::function<void()> await_killed)
      : sync_(sync), await_killed_(std::move(await_killed)) {}
  ~Saves();

  // Makes the saves safe to retry, as storage/commit/save_history.h describes. Call it at most
  // once, before any save and before any input is listed. With `keeps_staged`, a save has the same
  // Staging in every attempt, and keeps its parts if it is cancelled or abandoned.
  void set_owner(const Owner& owner);

  // Stages an output, has `write` fill it, and commits the parts. Nothing is left if the job fails,
  // or if the save is abandoned meanwhile. If an earlier attempt has committed this save, nothing
  // is committed, and `write` is called only if the program needs its job. Returns whether it was.
  bool save(const Destination& destination, const WriteParts& write);

  // Call this when a job has added to an accumulator. A retry must then run the jobs of the saves
  // that are under way.
  void note_accumulation();

  // Whether an earlier attempt has committed the next save into this folder.
  [[nodiscard]] bool is_next_committed(const std::string& path);

  // Whether a save that is under way can use the result that a task had in an earlier attempt: its
  // parts are still staged at their sizes, or that attempt has committed them. It makes no request.
  [[nodiscard]] bool is_intact(std::string_view task_result);

  // Whether the last save into this folder has made all of it.
  [[nodiscard]] bool has_saved(const std::string& path);

  // Waits for the commits that have begun, and removes what all other saves have staged.
  void abandon_all();

  // Returns a function that removes what only a retry would have needed. Call that after
  // abandon_all(), for an application that has succeeded. It never throws, and may outlive this.
  [[nodiscard]] std::function<void()> conclusion() const;

 private:
  struct Running {
    std::unique_ptr<StagedOutput> output;  // It is null once the save is abandoned.
    bool is_committed = false;             // An earlier attempt's commit of it stands.
    bool has_accumulated = false;
    StagedParts kept;  // What earlier attempts have staged for it.
  };

  [[nodiscard]] bool keeps_staged() const { return history_ && history_->keeps_staged(); }
  void note_saved(const Destination& destination);
  // `owned` is null without an owner. Returns whether it has committed.
  bool stage_and_commit(const Destination& destination, const SaveHistory::Save* owned,
                        const WriteParts& write);

  const Sync sync_;
  const std::function<void()> await_killed_;
  std::shared_ptr<SaveHistory> history_;  // It is null without an owner.

  // A save holds this shared while it touches its output, and abandon_all holds it alone. It is
  // taken before `mutex_`.
  std::shared_mutex committing_;
  std::mutex mutex_;  // Guards the two containers.
  std::list<Running> running_;
  std::set<std::string> saved_;  // Canonical paths.
};

}  // namespace iskra::detail

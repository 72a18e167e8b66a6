// The saves of one application: those that are under way, and the folders of those that have
// committed. Any thread may call it.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "storage/commit/table_update.h"

namespace iskra::detail {

class Saves {
 public:
  struct Destination {
    std::string path;
    SaveMode mode = SaveMode::kErrorIfExists;
    std::string ending{};          // Of the parts' names.
    FindReplaced find_replaced{};  // Only an update needs it.
  };

  // Runs a job whose tasks pass `staging` to create_task_part, and returns their results.
  using WriteParts = std::function<std::vector<std::string>(const Staging& staging)>;

  // `await_killed` waits, for a bounded time, until the tasks of failed jobs have ended.
  Saves(Sync sync, std::function<void()> await_killed)
      : sync_(sync), await_killed_(std::move(await_killed)) {}

  // Stages an output, has `write` fill it, and commits the parts. Nothing is left if the job fails,
  // or if the save is abandoned meanwhile.
  void save(const Destination& destination, const WriteParts& write);

  // Whether the last save into this folder has made all of it.
  [[nodiscard]] bool has_saved(const std::string& path);

  // Waits for the commits that have begun, and removes what all other saves have staged.
  void abandon_all();

 private:
  const Sync sync_;
  const std::function<void()> await_killed_;

  // A save holds this shared while it touches its output, and abandon_all holds it alone. It is
  // taken before `mutex_`.
  std::shared_mutex committing_;
  std::mutex mutex_;                                  // Guards the two containers.
  std::list<std::unique_ptr<StagedOutput>> outputs_;  // An abandoned one is null.
  std::set<std::string> saved_;                       // Canonical paths.
};

}  // namespace iskra::detail

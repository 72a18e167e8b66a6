// Commits a save on a store, which cannot rename a folder atomically. Tasks put their parts where
// no reader sees them. The driver then writes a commit record, which says which parts count, locks
// the folder, removes _SUCCESS, makes the parts appear, and writes _SUCCESS last.
//
// No old file is touched before the record and all the new bytes are stored, and those stay until
// _SUCCESS is written. So wherever a commit is cut off, either the old output is whole, or
// finish_save() can make the new one whole, by committing the same record again.
#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <iskra/error.h>

#include <map>
#include <ranges>
#include <set>

#include "core/base/log.h"
#include "core/os/file.h"
#include "storage/commit/commit_lock.h"
#include "storage/commit/commit_record.h"
#include "storage/commit/leftovers.h"
#include "storage/commit/receipts.h"
#include "storage/fs/address.h"
#include "storage/fs/parallel.h"
#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {
namespace {

// The mark in the folder of a save whose request may have landed in another job's output.
constexpr const char* kOvertaken = "/_overtaken";

// One save into a folder of a store. The driver's thread that runs the save owns it, and the commit
// spreads its requests over more threads.
class RemoteOutput final : public StagedOutput {
 public:
  RemoteOutput(const RemoteFileSystem& files, std::string folder, SaveMode mode,
               const SaveIdentity& identity)
      : files_(files),
        folder_(std::move(folder)),
        temporary_(inside(kTemporaryName)),
        token_(identity.token),

        staging_(child_path(temporary_, token_)),
        mode_(mode),
        is_owned_(identity.is_owned) {
    if (Address(folder_).path.empty()) {
      throw IoError(fmt::format("cannot save as all of {}; name a folder in it", folder_));
    }
    const std::optional<Entry> found = files_.find(folder_);
    if (found && !found->is_folder) {
      throw IoError(folder_ + " is a file, and a save overwrites only a folder");
    }
    existed_ = found.has_value();
    // This throws if there are files and the save is no overwrite.
    if (existed_ && !identity.is_replay) old_entries();
    // If the ticket's request were abandoned, it could still land after the cleanup, and stay.
    const auto shield = shield_from_cancellation();
    lock_.emplace(files_, folder_, staging_);
  }

  ~RemoteOutput() override {
    const auto shield = shield_from_cancellation();
    try {
      const bool keeps = keeps_staged_ && source_.empty();
      if ((state_ == State::kStaged && !keeps) || state_ == State::kCommitted) discard();
      if (state_ == State::kReplacing || state_ == State::kOvertaken) lock_->release();
    } catch (const std::exception& error) {
      log(LogLevel::kWarn, "{} may be left behind: {}", staging_, error.what());
    }
  }

  [[nodiscard]] std::string staging_folder() const override { return staging_; }

  void commit(const std::vector<StagedPart>& parts) override {
    const auto shield = shield_from_cancellation();
    // This check comes before the lock. If another job has saved here, "already exists" is a
    // clearer error than a lost ticket.
    const bool has_old = !old_entries().empty();
    const CommitRecord record{.token = token_, .mode = mode_, .parts = parts, .receipt = receipt_};
    if (const std::vector<StagedPart> gone = unstaged(record); !gone.empty()) {
      throw IoError(fmt::format("{}/{} is gone; has another job saved into this folder?", staging_,
                                gone.front().staged_name));
    }
    lock_and_publish(record, has_old);
  }

  // Commits the parts that another save has staged and recorded. This RemoteOutput must have been
  // made with SaveMode::kOverwrite.
  void finish(const CommitRecord& record) {
    const std::set<std::string_view> names = final_names(record);
    const std::set<std::string> partitions = folders_of(record.parts);
    for (const Entry& entry : old_entries()) {
      const std::string name(name_of(entry));
      if (record.mode == SaveMode::kOverwrite || names.contains(name) ||
          partitions.contains(name)) {
        continue;
      }
      throw IoError(
          fmt::format("the save was no overwrite, and {} is not one of its files", entry.path));
    }
    lock_and_publish(record, true);
  }

  // Makes the destructor clean up as after a save that has made the folder, and has failed.
  void take_over_cleanup() { is_cleaning_up_ = true; }

 private:
  // The state tells the destructor what it may clean up. A save becomes kReplacing at the first of
  // three points: when it revokes the tickets in a folder that has old files (acquire_lock), when
  // it is about to touch old files that have come since (make_room), or, in an empty folder, when
  // all its parts are in place (publish).
  enum class State : std::uint8_t {
    kStaged,     // The save can still be undone.
    kReplacing,  // Undoing it would lose data. _temporary stays, so readers refuse the folder.
    kOvertaken,  // Another job took the lock in the middle of a step. _temporary stays too.
    kCommitted
  };

  [[nodiscard]] std::string inside(std::string_view name) const {
    return child_path(folder_, name);
  }

  // Whether the entry is where saves stage their parts or leave their receipts, and so no part of
  // any output.
  [[nodiscard]] bool is_staging(const Entry& entry) const {
    return entry.path == temporary_ || entry.path == inside(kUpdatesName) ||
           entry.path == inside(kReceiptsName);
  }

  static std::set<std::string_view> final_names(const CommitRecord& record) {
    std::set<std::string_view> names{kSuccessName};
    for (const StagedPart& part : record.parts) names.insert(part.final_name);
    return names;
  }

  // The old files may be those of a commit that was cut off. Once its ticket is revoked, that
  // commit cannot be finished, and only this save can make the folder whole. So this save must
  // then keep its staged files, even if acquire() goes on to fail.
  void acquire_lock(bool has_old) {
    const absl::Cleanup update_state = [&] {
      if (has_old && lock_->has_revoked_tickets()) state_ = State::kReplacing;
    };
    lock_->acquire(mode_);
  }

  void lock_and_publish(const CommitRecord& record, bool has_old) {
    source_ = child_path(temporary_, record.token);
    // Taking the lock revokes the other saves' tickets, after which their records cannot be
    // finished. So this save's record must be stored first.
    files_.write_small(child_path(staging_, CommitRecord::kName), record.text());
    try {
      acquire_lock(has_old);
      publish(record);
    } catch (const Error& error) {
      // Steps run in parallel, so `error` may come from another step than the one that found the
      // lock lost. The state tells reliably.
      if (state_ == State::kOvertaken) {
        throw IoError(fmt::format(
            "this job stalled while it committed into {}, and another job took over; the folder "
            "may hold files of both, so overwrite it again",
            folder_));
      }
      if (state_ != State::kReplacing || is_source_gone_) throw;
      throw IoError(
          fmt::format("{}. The new output is stored, and `iskra finish-save` on {} "
                      "completes this save",
                      error.what(), folder_));
    }
  }

  // The steps of a commit, under the lock. Each can be repeated, which finish() relies on.
  void publish(const CommitRecord& record) {
    make_room(record);
    place_parts(record);
    check_source_is_intact();
    const std::vector<Entry> surplus = check_placed(record);
    state_ = State::kReplacing;
    remove_all(surplus);
    // Uploads that are still pending belong to attempts that lost or died, or to other saves, which
    // can no longer commit.
    abort_uploads(true, [&] { return lock_->is_held(); });
    std::vector<Entry> others = lock_->other_saves();
    std::erase_if(others, [&](const Entry& save) { return save.path == source_; });
    remove_all(others);
    if (!others.empty()) files_.remove_if_empty(inside(kUpdatesName));
    if (record.mode == SaveMode::kOverwrite)
      while_locked([&] { outdate_receipts(files_, folder_, record.receipt); });
    if (!record.receipt.empty()) {
      while_locked([&] { write_receipt(files_, folder_, record.receipt, Sync::kOn); });
      prune_receipts(files_, folder_, &Receipt::has_expired);
    }
    while_locked([&] { files_.write_small(inside(kSuccessName), {}); });
    state_ = State::kCommitted;
  }

  // Runs a step that changes the folder. A store cannot refuse the request of a job that has lost
  // the lock. So if that happened during the step, the request may have landed in the output of
  // the job that took over, and that output must no longer pass for whole.
  void while_locked(const std::function<void()>& step) {
    if (!lock_->is_held()) throw_saved_meanwhile(folder_);
    std::exception_ptr failure;
    try {
      step();
    } catch (const IoError&) {
      failure = std::current_exception();
    }
    if (lock_->is_held()) {
      if (failure) std::rethrow_exception(failure);
      return;
    }
    state_ = State::kOvertaken;
    files_.write_small(staging_ + kOvertaken, {});
    lock_->remove_other_tickets();
    files_.remove({inside(kSuccessName)});
    throw_saved_meanwhile(folder_);
  }

  // What the folder holds apart from the staging folders, where leftovers of a killed save do no
  // harm. Throws if it holds anything and the save is no overwrite.
  std::vector<Entry> old_entries() const {  // NOLINT(modernize-use-nodiscard): it also checks.
    std::vector<Entry> old = files_.children(folder_);
    std::erase_if(old, [&](const Entry& entry) { return is_staging(entry); });
    if (mode_ == SaveMode::kErrorIfExists && !old.empty()) {
      throw IoError(
          fmt::format("output folder {} already exists; remove it or choose another", folder_));
    }
    return old;
  }

  // The parts that had a staged file, and no longer have it.
  [[nodiscard]] std::vector<StagedPart> unstaged(const CommitRecord& record) const {
    std::set<std::string, std::less<>> staged;
    for (const Entry& entry : files_.children(child_path(temporary_, record.token))) {
      staged.emplace(name_of(entry));
    }
    std::vector<StagedPart> gone;
    std::ranges::copy_if(record.parts, std::back_inserter(gone), [&](const StagedPart& part) {
      return part.size > 0 && part.upload.empty() && !staged.contains(part.staged_name);
    });
    return gone;
  }

  // Removes _SUCCESS, and any old folder that has the name of a new part. An old file of such a
  // name is replaced later, and never removed first: on S3, a deletion can win over an upload that
  // began before it and is completed after it.
  void make_room(const CommitRecord& record) {
    std::vector<Entry> old = old_entries();
    if (old.empty()) return;
    state_ = State::kReplacing;
    while_locked([&] { files_.remove({inside(kSuccessName)}); });
    const std::set<std::string_view> names = final_names(record);
    std::erase_if(old, [&](const Entry& entry) {
      return !entry.is_folder || !names.contains(name_of(entry));
    });
    remove_all(old);
  }

  void place_parts(const CommitRecord& record) {
    // A commit that was cut off has moved some of the files already.
    std::set<std::string> moved;
    if (record.token != token_) {
      for (const StagedPart& part : unstaged(record)) moved.insert(part.final_name);
    }
    for (const StagedPart& part : record.parts) placed_.push_back({inside(part.final_name)});
    placed_partitions_ = folders_of(record.parts);
    in_parallel(record.parts.size(), [&](std::size_t i) {
      const StagedPart& part = record.parts[i];
      if (moved.contains(part.final_name)) return;
      while_locked([&] {
        if (part.size == 0) return files_.write_small(placed_[i].path, {});
        files_.place(source_, part, placed_[i].path);
      });
    });
  }

  // place_parts() takes a missing staged file for one that has been placed already. That is wrong
  // if the whole staging folder was removed, and an old file of the same size would then pass
  // check_placed(). The record lies in that folder, so its presence rules this out.
  void check_source_is_intact() {
    is_source_gone_ = !files_.version(child_path(source_, CommitRecord::kName));
    if (!is_source_gone_) return;
    throw IoError(fmt::format(
        "{} was removed, by another job or by hand, before its files were committed", source_));
  }

  // Throws unless the folder shows each part at its size. Returns what else it holds.
  [[nodiscard]] std::vector<Entry> check_placed(const CommitRecord& record) const {
    std::map<std::string, std::int64_t> missing;
    for (const StagedPart& part : record.parts) missing[inside(part.final_name)] = part.size;
    std::set<std::string> folders{folder_};
    for (const std::string& partition : folders_of(record.parts)) folders.insert(inside(partition));
    const std::vector<std::string> listed(folders.begin(), folders.end());
    std::vector<std::vector<Entry>> listings(listed.size());
    in_parallel_if_remote(files_, listed.size(),
                          [&](std::size_t i) { listings[i] = files_.children(listed[i]); });
    std::vector<Entry> surplus;
    for (Entry& entry : std::views::join(listings)) {
      const auto part = missing.find(entry.path);
      const bool is_partition = entry.is_folder && folders.contains(entry.path);
      if (part != missing.end() && part->second == entry.size && !entry.is_folder) {
        missing.erase(part);
      } else if (!is_partition && !is_staging(entry) && mode_ == SaveMode::kOverwrite) {
        surplus.push_back(std::move(entry));
      }
    }
    if (missing.empty()) return surplus;
    throw IoError(fmt::format("the store does not show the {} bytes that were saved as {}",
                              missing.begin()->second, missing.begin()->first));
  }

  void remove_all(const std::vector<Entry>& entries) {
    in_parallel(entries.size(),
                [&](std::size_t i) { while_locked([&] { files_.remove(entries[i]); }); });
  }

  // Aborts the folder's pending uploads, if `are_dead` returns true after they have been listed.
  // They are in no reader's way and only cost money, so a failure is a warning. Those in
  // partitions may belong to a save into a partition's own folder, so they are aborted only if this
  // save `owns_partitions`. A retry must remove all that the job has left, so a save that is part
  // of one looks whether there is such a save.
  void abort_uploads(bool owns_partitions, const std::function<bool()>& are_dead) const {
    try {
      std::vector<StagedPart> uploads = files_.pending_uploads(folder_);
      for (const std::string& partition : folders_of(uploads)) {
        if (owns_partitions ||
            (is_owned_ && CommitLock::saves_into(files_, inside(partition)).empty()))
          continue;
        std::erase_if(uploads, [&](const StagedPart& upload) {
          return lies_below(upload.final_name, partition);
        });
      }
      if (uploads.empty() || !are_dead()) return;
      in_parallel(uploads.size(), [&](std::size_t i) { files_.abort_upload(folder_, uploads[i]); });
    } catch (const IoError& error) {
      log(LogLevel::kWarn, "unfinished uploads may be left behind: {}", error.what());
    }
  }

  // Cleans up after a save that has committed, or that can still be undone. Another job may be
  // saving here too, so the folders that they share are removed only if they are empty.
  void discard() {
    if (state_ == State::kStaged && !placed_.empty() && lock_->is_held()) {
      files_.remove({child_path(staging_, CommitRecord::kName)});
      remove_all(placed_);
      for (const std::string& partition : std::views::reverse(placed_partitions_)) {
        files_.remove_if_empty(inside(partition));
      }
    }
    lock_.reset();
    files_.remove({staging_, 0, true});
    if (state_ == State::kCommitted && source_ != staging_) files_.remove({source_, 0, true});
    if (!files_.children(temporary_).empty()) return;
    // A save writes its ticket before it uploads anything. So if none has a folder here, every
    // pending upload belongs to a save that is dead.
    const auto is_last = [&] { return CommitLock::saves_into(files_, folder_).empty(); };
    if (state_ == State::kStaged) abort_uploads(!existed_, is_last);
    files_.remove_if_empty(temporary_);
    if ((!existed_ || is_cleaning_up_) && state_ == State::kStaged) files_.remove_if_empty(folder_);
  }

  const RemoteFileSystem& files_;
  std::string folder_;
  std::string temporary_;
  std::string token_;
  std::string staging_;
  std::string source_;  // Where the staged files are: staging_, or another save's in finish().
  SaveMode mode_;
  bool is_owned_;
  bool existed_ = false;
  bool is_source_gone_ = false;
  bool is_cleaning_up_ = false;
  std::optional<CommitLock> lock_;
  std::atomic<State> state_ = State::kStaged;
  std::vector<Entry> placed_;  // The parts' final paths, from when the commit begins to place them.
  std::set<std::string> placed_partitions_;
};

// Finds a commit record that may be finished: that of a save which still has its ticket, so that no
// other save has touched the folder since. Of several, an overwrite's is preferred, because it
// replaces whatever the others have placed.
std::optional<CommitRecord> valid_record(const RemoteFileSystem& files,
                                         const std::vector<Entry>& saves) {
  std::optional<CommitRecord> found;
  for (const Entry& save : saves) {
    const std::string path = child_path(save.path, CommitRecord::kName);
    if (!save.is_folder || !CommitLock::has_ticket(files, save.path) || !files.version(path))
      continue;
    if (found && found->mode == SaveMode::kOverwrite) break;
    // HDFS shows a file before its bytes, so an empty record is of a commit that has done nothing.
    if (const std::string text = read_whole_file(path); !text.empty())
      found = CommitRecord::parse(text, path);
  }
  return found;
}

}  // namespace

std::unique_ptr<StagedOutput> RemoteFileSystem::stage_output(const std::string& path, SaveMode mode,
                                                             Sync /*sync*/,
                                                             const SaveIdentity& identity) const {
  return std::make_unique<RemoteOutput>(*this, path, mode, identity);
}

bool clear_remote_outputs(const RemoteFileSystem& files, const Leftovers& leftovers) {
  const std::string& folder = leftovers.destination;
  const auto own_saves = [&] {
    std::vector<Entry> saves = files.children(child_path(folder, kTemporaryName));
    std::erase_if(saves, [&](const Entry& save) { return !leftovers.includes(name_of(save)); });
    return saves;
  };
  std::vector<Entry> saves = own_saves();
  if (saves.empty()) return false;
  const SaveIdentity clearer(leftovers.new_token());
  if (const std::optional<CommitRecord> record = valid_record(files, saves)) {
    const bool is_whole =
        files.version(child_path(child_path(folder, kReceiptsName), record->receipt)) &&
        files.version(child_path(folder, kSuccessName));
    if (!is_whole) {
      log(LogLevel::kInfo, "finishing the commit into {} that an earlier attempt had begun",
          folder);
      RemoteOutput(files, folder, SaveMode::kOverwrite, clearer).finish(*record);
      saves = own_saves();
    }
  }
  std::erase_if(saves, [&](const Entry& save) {
    return files.version(save.path + kOvertaken) ||
           (leftovers.keeps_staged && !files.version(child_path(save.path, CommitRecord::kName)));
  });
  if (saves.empty()) return true;
  // Its destructor aborts the uploads that these saves leave, and removes the folders left empty.
  RemoteOutput cleanup(files, folder, SaveMode::kOverwrite, clearer);
  cleanup.take_over_cleanup();
  for (const Entry& save : saves) {
    CommitLock::revoke_ticket(files, save.path);
    files.remove(save);
  }
  return true;
}

std::optional<Resolution> finish_save(const std::string& path) {
  const FileSystem& files = file_system_for(path);
  const std::string folder = files.resolve(path);
  if (!files.find(folder)) throw IoError(folder + " does not exist");
  const auto* const store = dynamic_cast<const RemoteFileSystem*>(&files);
  const std::string temporary = child_path(folder, kTemporaryName);
  if (const auto record =
          store != nullptr ? valid_record(*store, files.children(temporary)) : std::nullopt) {
    RemoteOutput(*store, folder, SaveMode::kOverwrite, {}).finish(*record);
    return Resolution::kFinished;
  }
  if (const std::optional<Resolution> resolution = resolve_updates(files, folder))
    return resolution;
  if (files.version(child_path(folder, kSuccessName))) return std::nullopt;
  throw IoError(fmt::format(
      "{} has no save that had stored all its parts; run the job again, as an overwrite", folder));
}

}  // namespace iskra::detail

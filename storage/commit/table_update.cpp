// The steps of an update, which are the same on a disk and on a store. table_update.h explains
// them.
#include "storage/commit/table_update.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <ranges>

#include "core/base/log.h"
#include "core/os/file.h"
#include "storage/commit/commit_record.h"
#include "storage/commit/leftovers.h"
#include "storage/commit/receipts.h"
#include "storage/fs/parallel.h"
#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {
namespace {

// The paths of the records of those saves that have begun to commit. `staging` is the name of the
// folder that has their own folders.
std::vector<std::string> records_in(const FileSystem& files, const std::string& table,
                                    std::string_view staging = kUpdatesName) {
  std::vector<std::string> paths;
  for (const Entry& save : files.children(child_path(table, staging))) {
    std::string path = child_path(save.path, CommitRecord::kName);
    if (save.is_folder && files.version(path)) paths.push_back(std::move(path));
  }
  return paths;
}

std::vector<std::string> new_files_of(const CommitRecord& record) {
  std::vector<std::string> names(record.parts.size());
  std::ranges::transform(record.parts, names.begin(), &StagedPart::final_name);
  return names;
}

// One update. The driver's thread that runs the save owns it.
class TableUpdate final : public StagedOutput {
 public:
  TableUpdate(const FileSystem& files, std::string table, Sync sync, FindReplaced find_replaced,
              const SaveIdentity& identity)
      : files_(files),
        table_(std::move(table)),
        token_(identity.token),
        sync_(sync),
        own_folder_(child_path(inside(kUpdatesName), token_)),
        find_replaced_(std::move(find_replaced)) {
    const std::optional<Entry> found = files_.find(table_);
    if (found && !found->is_folder) throw IoError(table_ + " is a file, and a save needs a folder");
    existed_ = found.has_value();
    check_no_whole_save_is_unfinished();
    const auto shield = shield_from_cancellation();
    const auto* const store = dynamic_cast<const RemoteFileSystem*>(&files_);
    storage_ = store != nullptr ? remote_update_storage(*store, own_folder_)
                                : local_update_storage(own_folder_, sync);
  }

  ~TableUpdate() override {
    const auto shield = shield_from_cancellation();
    try {
      if (!has_record_ && !keeps_staged_) discard();
    } catch (const std::exception& error) {
      log(LogLevel::kWarn, "{} may be left behind: {}", own_folder_, error.what());
    }
  }

  [[nodiscard]] std::string staging_folder() const override { return storage_->staging_folder(); }
  [[nodiscard]] std::string name_suffix() const override { return "-" + token_; }

  void commit(const std::vector<StagedPart>& parts) override {
    lock_and_resolve_others();
    const auto shield = shield_from_cancellation();
    const CommitRecord record{
        token_, SaveMode::kAppend, parts, find_replaced_(parts), has_success_mark(), receipt_};
    try {
      has_record_ = true;
      while_locked([&] { write_record(record); });
      while_locked([&] { storage_->remove({inside(kSuccessName)}); });
      each_while_locked(
          parts, [&](const StagedPart& part) { storage_->place(part, inside(part.final_name)); });
      if (count_present(new_files_of(record)) != parts.size())
        throw IoError(table_ + " does not show all the files of this save");
      finish(record);
      has_record_ = false;
    } catch (const IoError& error) {
      recover(record, error.what());
    }
  }

  std::optional<Resolution> lock_and_resolve_others() {
    storage_->lock();
    check_no_whole_save_is_unfinished();
    const auto shield = shield_from_cancellation();
    std::optional<Resolution> resolution;
    for (const std::string& path : records_in(files_, table_)) {
      // HDFS shows a file before its bytes, so an empty record is of a commit that has done
      // nothing.
      const std::string text = read_whole_file(path);
      resolution = Resolution::kUndone;
      if (!text.empty()) resolution = resolve(CommitRecord::parse(text, path));
      storage_->remove({parent_path(path), 0, true});
      log(LogLevel::kWarn, "an earlier save into {} was cut off while it committed, and is now {}",
          table_, resolution == Resolution::kFinished ? "finished" : "undone");
    }
    return resolution;
  }

  // Removes the folders and the uploads of other updates that have no record. It needs the lock.
  void remove_saves(const std::vector<Entry>& saves) const {
    for (const Entry& save : saves) {
      storage_->abort_uploads(std::string(name_of(save)));
      storage_->remove(save);
    }
  }

 private:
  [[nodiscard]] std::string inside(std::string_view name) const { return child_path(table_, name); }

  [[nodiscard]] std::string folder_of(const CommitRecord& record) const {
    return child_path(inside(kUpdatesName), record.token);
  }

  [[nodiscard]] bool has_success_mark() const {
    return files_.version(inside(kSuccessName)).has_value();
  }

  // The _SUCCESS of an update would make the mixture that such a save may have left pass for whole.
  // An update that was cut off has removed that mark itself, and its record says so.
  void check_no_whole_save_is_unfinished() const {
    if (!files_.find(inside(kTemporaryName)) || has_success_mark()) return;
    if (!records_in(files_, table_).empty() && records_in(files_, table_, kTemporaryName).empty()) {
      return;
    }
    throw IoError(fmt::format(
        "cannot add to {0}: it holds _temporary and no _SUCCESS, so another save into it has not "
        "finished; finish that one, or remove {0}/_temporary",
        table_));
  }

  // Runs a step that changes the table.
  void while_locked(const std::function<void()>& step) const {
    if (!storage_->holds_lock()) throw_saved_meanwhile(table_);
    step();
    if (!storage_->holds_lock()) throw_saved_meanwhile(table_);
  }

  template <class Item, class Step>
  void each_while_locked(const std::vector<Item>& items, const Step& step) const {
    in_parallel_if_remote(files_, items.size(),
                          [&](std::size_t i) { while_locked([&] { step(items[i]); }); });
  }

  void write_record(const CommitRecord& record) const {
    storage_->write_small(child_path(own_folder_, CommitRecord::kName), record.text());
    for (const std::string& folder : {own_folder_, inside(kUpdatesName), table_})
      storage_->sync(folder);
  }

  [[nodiscard]] std::size_t count_present(const std::vector<std::string>& names) const {
    std::atomic<std::size_t> count = 0;
    in_parallel_if_remote(files_, names.size(), [&](std::size_t i) {
      count += files_.version(inside(names[i])) ? 1 : 0;
    });
    return count;
  }

  void sync_folders(const std::set<std::string>& folders) const {
    for (const std::string& folder : folders) storage_->sync(inside(folder));
    storage_->sync(table_);
  }

  // Removes these files, and the folders that have had no others.
  void remove_files(const std::vector<std::string>& names,
                    const std::set<std::string>& kept) const {
    each_while_locked(names, [&](const std::string& name) { storage_->remove({inside(name)}); });
    const std::set<std::string> folders = folders_of(names);
    sync_folders(folders);
    for (const std::string& folder : std::views::reverse(folders)) {
      if (!kept.contains(folder)) storage_->remove_if_empty(inside(folder));
    }
  }

  void close_record(const CommitRecord& record, bool marks_success) const {
    if (marks_success) while_locked([&] { storage_->write_small(inside(kSuccessName), {}); });
    storage_->sync(table_);
    while_locked([&] { storage_->remove({child_path(folder_of(record), CommitRecord::kName)}); });
    storage_->sync(folder_of(record));
  }

  void finish(const CommitRecord& record) const {
    const std::set<std::string> written = folders_of(record.parts);
    sync_folders(written);
    while_locked([&] { storage_->fail_whole_saves(); });
    if (!record.receipt.empty()) {
      while_locked([&] { write_receipt(files_, table_, record.receipt, sync_); });
      prune_receipts(files_, table_, &Receipt::has_expired);
    }
    remove_files(record.replaced, written);
    // pyarrow and Dask may have left this list of the table's files, which would hide the new ones.
    while_locked([&] { storage_->remove({inside("_metadata")}); });
    close_record(record, true);
  }

  Resolution resolve(const CommitRecord& record) const {  // NOLINT(modernize-use-nodiscard)
    const std::vector<std::string> names = new_files_of(record);
    if (const std::size_t old = count_present(record.replaced); old != record.replaced.size()) {
      // A new file may be gone too, if a later save has replaced it or someone has removed it.
      if (old != 0 && count_present(names) != names.size()) {
        throw IoError(
            fmt::format("a save into {} was cut off while it committed, and both old and new files "
                        "of it have been "
                        "removed since, so it can be neither finished nor undone. {} lists them; "
                        "put the table right by "
                        "hand, and remove that folder",
                        table_, child_path(folder_of(record), CommitRecord::kName)));
      }
      finish(record);
      return Resolution::kFinished;
    }
    // A request to place a part may still be on its way, and must find nothing to place.
    storage_->abort_uploads(record.token);
    each_while_locked(record.parts, [&](const StagedPart& part) {
      storage_->remove({child_path(folder_of(record), part.staged_name)});
    });
    if (!record.receipt.empty()) {
      while_locked([&] { remove_receipt(files_, table_, record.receipt, sync_); });
      storage_->remove_if_empty(inside(kReceiptsName));
    }
    remove_files(names, {});
    close_record(record, record.had_success_mark);
    return Resolution::kUndone;
  }

  // Resolves this save's own commit after a step has failed, and throws unless that finishes it.
  //
  // The record is written again if it is gone. The failed step may have removed it. Or this job has
  // stalled, another has resolved the commit, and a request of this one has landed after that. The
  // record then makes readers refuse the table until it is resolved once more.
  void recover(const CommitRecord& record, const std::string& cause) {
    try {
      if (!files_.version(child_path(own_folder_, CommitRecord::kName))) write_record(record);
      if (resolve(record) == Resolution::kFinished) {
        has_record_ = false;
        return;
      }
    } catch (const IoError&) {
      throw IoError(fmt::format(
          "{}. The commit was cut off, so readers refuse {} until the next save into it, or `iskra "
          "finish-save`, has finished or undone it",
          cause, table_));
    }
    has_record_ = false;
    throw IoError(fmt::format("{}. The save is undone, and {} is as it was", cause, table_));
  }

  void discard() {
    storage_->abort_uploads(token_);
    storage_->remove({own_folder_, 0, true});
    storage_->remove_if_empty(inside(kUpdatesName));
    if (!existed_) storage_->remove_if_empty(table_);
  }

  const FileSystem& files_;
  std::string table_;
  std::string token_;
  Sync sync_;
  std::string own_folder_;
  FindReplaced find_replaced_;
  bool existed_ = false;
  std::unique_ptr<UpdateStorage> storage_;
  bool has_record_ = false;  // While it may have one, the save's own folder must stay.
};

}  // namespace

std::unique_ptr<StagedOutput> stage_update(const FileSystem& files, const std::string& table,
                                           Sync sync, FindReplaced find_replaced,
                                           const SaveIdentity& identity) {
  return std::make_unique<TableUpdate>(files, table, sync, std::move(find_replaced), identity);
}

bool clear_updates(const FileSystem& files, const Leftovers& leftovers, bool has_committed) {
  const std::string updates = child_path(leftovers.destination, kUpdatesName);
  std::vector<Entry> saves = files.children(updates);
  const bool is_unused =
      has_committed && std::ranges::none_of(saves, &Entry::is_folder) && files.find(updates);
  std::erase_if(saves, [&](const Entry& save) { return !leftovers.includes(name_of(save)); });
  const auto* const store = dynamic_cast<const RemoteFileSystem*>(&files);
  const bool has_traces = !saves.empty() || is_unused;
  // A task may have begun an upload after its save, as it was stopped, had removed its folder.
  const auto abort_strays = [&] {
    if (store != nullptr && !leftovers.keeps_staged)
      abort_uploads_with(*store, leftovers.destination, leftovers.key);
  };
  if (!has_traces) {
    abort_strays();
    return false;
  }
  // Taking the lock also waits for an earlier driver that is still committing.
  TableUpdate clearer(files, leftovers.destination, leftovers.sync, {},
                      SaveIdentity(leftovers.new_token()));
  clearer.lock_and_resolve_others();
  if (!leftovers.keeps_staged) clearer.remove_saves(saves);
  abort_strays();
  return true;
}

void check_no_update_is_committing(const FileSystem& files, const std::string& table) {
  if (records_in(files, table).empty()) return;
  throw IoError(fmt::format(
      "a save into {} has begun to commit and has not finished, so the table may hold a mixture of "
      "files; if that job has ended, save into the table again, or give it to `iskra finish-save`",
      table));
}

std::optional<Resolution> resolve_updates(const FileSystem& files, const std::string& table) {
  if (records_in(files, table).empty()) return std::nullopt;
  return TableUpdate(files, table, Sync::kOn, {}, {}).lock_and_resolve_others();
}

}  // namespace iskra::detail

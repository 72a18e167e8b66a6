// Saves that change a table in place: SaveMode::kAppend and SaveMode::kOverwritePartitions.
//
// An update stages its parts in _iskra_updates/TOKEN, and has that token in their names, so that it
// never writes over a file. Until it commits, the table is as it was. Updates commit one at a time,
// under a lock, in these steps:
//
//   1. Resolve any commit that was cut off, as below.
//   2. Write a CommitRecord, which names the new files and the old ones that they replace.
//   3. Remove _SUCCESS, and place the new files.
//   4. Write the receipt, if the save has one. Remove the old files, and write _SUCCESS.
//   5. Remove the record.
//
// While a record exists, readers refuse the table. Whoever next holds the lock resolves it from the
// table alone. If all the replaced files are still there, the new ones are removed. So an append
// that was cut off has never happened, and running it again adds its rows once. If a replaced file
// is gone, step 4 has begun, and the commit is finished. The receipt goes or stays with the new
// files.
#pragma once

#include "storage/fs/file_system.h"

namespace iskra::detail {

class RemoteFileSystem;

// The operations that one update needs of a disk or a store. Creating it makes the save's own
// folder, and destroying it releases the lock. Several threads may call the const methods and
// holds_lock() at once.
class UpdateStorage {
 public:
  virtual ~UpdateStorage() = default;

  // Where tasks write their parts. It is the save's own folder, or lies in it.
  [[nodiscard]] virtual std::string staging_folder() const = 0;

  // Waits until no other save commits into the table. Throws if the table has been overwritten
  // since this save began.
  virtual void lock() = 0;
  virtual bool holds_lock() = 0;
  // Makes the saves of the whole folder fail that have begun so far, since they would remove this
  // update's files without having seen them. The table's new _SUCCESS does that on a disk.
  virtual void fail_whole_saves() const = 0;

  // Creates or replaces a small file, which appears whole.
  virtual void write_small(const std::string& path, std::string_view bytes) const = 0;
  // Makes a staged part appear at `to`, and any folders on the way there.
  virtual void place(const StagedPart& part, const std::string& to) const = 0;
  // What is gone already is no error for these two.
  virtual void remove(const Entry& entry) const = 0;
  virtual void remove_if_empty(const std::string& folder) const = 0;
  // Makes what has been done directly in a folder survive a power cut.
  virtual void sync(const std::string& folder) const = 0;
  // Drops what the save with this token has staged outside of its own folder.
  virtual void abort_uploads(const std::string& token) const = 0;
};

// `own_folder` is _iskra_updates/TOKEN in the table.
std::unique_ptr<UpdateStorage> local_update_storage(const std::string& own_folder, Sync sync);
std::unique_ptr<UpdateStorage> remote_update_storage(const RemoteFileSystem& files,
                                                     const std::string& own_folder);

// Gives the old files that these parts replace, as paths from the table. It is called under the
// lock, and may throw to call the commit off.
using FindReplaced = std::function<std::vector<std::string>(const std::vector<StagedPart>& parts)>;

// Begins an update of the folder `table`, which need not exist yet.
std::unique_ptr<StagedOutput> stage_update(const FileSystem& files, const std::string& table,
                                           Sync sync, FindReplaced find_replaced,
                                           const SaveIdentity& identity);

// Throws IoError if an update of the table has begun to commit, and has not ended.
void check_no_update_is_committing(const FileSystem& files, const std::string& table);

// For `iskra finish-save`: resolves the updates of a table that were cut off. Returns what became
// of them, or nothing if there were none.
enum class Resolution : std::uint8_t { kFinished, kUndone };
std::optional<Resolution> resolve_updates(const FileSystem& files, const std::string& table);

}  // namespace iskra::detail

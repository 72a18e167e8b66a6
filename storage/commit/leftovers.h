// What the earlier attempts of a job have left of their saves into one destination: staging
// folders, unfinished uploads, and commits that were cut off. Each kind of save clears its own, and
// is implemented beside that save.
//
// These functions finish or undo each commit, so that the receipts can be trusted afterwards, and
// then remove the rest. An earlier driver that is in fact still running fails at its commit, since
// its staged files or its ticket are gone. They may be cut off themselves, and called again. Each
// returns whether it has found anything, and throws IoError.
#pragma once

#include "core/os/file.h"
#include "storage/fs/file_system.h"

namespace iskra::detail {

class RemoteFileSystem;

struct Leftovers {
  // Whether the save with this token is one of the job's.
  [[nodiscard]] bool includes(std::string_view token) const { return token.starts_with(key); }
  // A token for the work of clearing, so that the next attempt clears what that leaves in turn.
  [[nodiscard]] std::string new_token() const { return key + random_token(8); }

  std::string destination;
  std::string key;  // Every token of the job's saves into the destination starts with this.
  // Whether the parts of a save that had not begun to commit stay, for this attempt to take up.
  bool keeps_staged = false;
  Sync sync = Sync::kOn;
};

bool clear_local_outputs(const Leftovers& leftovers);
bool clear_remote_outputs(const RemoteFileSystem& files, const Leftovers& leftovers);

// `has_committed` says that the job has a receipt in the table. It may then have been killed when
// nothing but the folder of updates, or the file of its lock, remained to be removed.
bool clear_updates(const FileSystem& files, const Leftovers& leftovers, bool has_committed);

// Aborts a table's pending uploads that have `token` in their names. They are in no reader's way
// and only cost money, so a failure is a warning.
void abort_uploads_with(const RemoteFileSystem& files, const std::string& table,
                        const std::string& token);

}  // namespace iskra::detail

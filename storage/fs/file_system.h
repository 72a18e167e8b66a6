// The interface through which input is read and output is saved, like Hadoop's FileSystem. A path's
// scheme chooses the implementation. A "store" is any remote one: S3, Google Cloud Storage, Azure
// or HDFS.
//
// There is one FileSystem object of each kind, which lives as long as the process, and any thread
// may call it. The files and outputs that it returns belong to the caller. Every failure is an
// IoError that names the path.
//
// A save has three steps. The driver calls stage_output(). Each task attempt writes a part with
// create_task_part(). The driver then gives StagedOutput::commit() one attempt's part for each
// partition.
#pragma once

#include <iskra/detail/storage/operators.h>
#include <iskra/plan_types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "storage/fs/file_version.h"

namespace iskra::detail {

// A file or a folder, like Hadoop's FileStatus.
struct Entry {
  std::string path;
  std::int64_t size = 0;  // From children(), it may be kUnknownSize.
  bool is_folder = false;
};
inline constexpr std::int64_t kUnknownSize = -1;

inline constexpr std::string_view kTemporaryName = "_temporary";
// Where the saves that change a table in place are staged; see storage/commit/table_update.h.
inline constexpr std::string_view kUpdatesName = "_iskra_updates";
inline constexpr std::string_view kSuccessName = "_SUCCESS";

// The last component of the entry's path.
inline std::string_view name_of(const Entry& entry) {
  return std::string_view(entry.path).substr(entry.path.rfind('/') + 1);
}

// Whether a save to a disk calls fsync before it publishes its output. A store ignores this, since
// what it has accepted is durable.
enum class Sync : bool { kOff, kOn };

// Whether a save of this mode changes a table in place, and does not make a whole folder.
inline bool is_update(SaveMode mode) {
  return mode == SaveMode::kAppend || mode == SaveMode::kOverwritePartitions;
}

// A file that is open for reading at any offset.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  [[nodiscard]] virtual std::int64_t size() const = 0;
  // Fills `into` from `offset` on, and returns the count of bytes, which is less only at the end of
  // the file.
  virtual std::size_t read_at(std::int64_t offset, std::span<char> into) const = 0;
  // A hint for reading ahead: little past this offset will be read.
  virtual void expect_end(std::int64_t /*offset*/) {}
  // Returns the version that was opened. From now on, a read throws rather than give a byte of
  // another one.
  virtual FileVersion pin_version() { return {size()}; }
};

// An HDFS block: a range of a file's bytes, and the hosts that store it.
struct HdfsBlock {
  std::int64_t start = 0;
  std::int64_t length = 0;
  std::vector<std::string> hosts;
};

// What the driver tells the tasks of a save: where to write their parts, and how to name them.
struct Staging {
  std::string folder;  // StagedOutput::staging_folder()
  std::string ending;  // The ending of each part's name, such as ".csv.gz".
  bool skips_empty_parts = false;
};
ISKRA_RECORD(Staging, folder, ending, skips_empty_parts)

// A file that one attempt of a task has written. The task's result is all of those, in a row.
struct StagedPart {
  std::string staged_name;  // Its file in the staging folder. No other attempt uses this name.
  std::string final_name;   // Its path in the committed output, such as "day=1/part-00000".
  std::int64_t size = 0;    // A store stages no file for an empty part.
  // If this is not empty, there is no staged file. The store has the bytes as a pending multipart
  // upload to the final name, and this text is what it takes to complete that upload.
  std::string upload{};
};
ISKRA_RECORD(StagedPart, staged_name, final_name, size, upload)

// Which save an output belongs to. save_history.h says how a job that can be retried chooses this.
struct SaveIdentity {
  // That of a save which no other attempt needs to know.
  SaveIdentity();
  explicit SaveIdentity(std::string own_token, bool replays = false)
      : token(std::move(own_token)), is_owned(true), is_replay(replays) {}

  std::string token;      // Hexadecimal digits, which name the staging folder.
  bool is_owned = false;  // Whether the save belongs to a job that can be retried.
  // Whether an earlier attempt has committed it. What the destination holds is then no obstacle.
  bool is_replay = false;
};

// An output while it is written, like Hadoop's OutputCommitter. The driver's thread that runs the
// save owns it. Until commit(), the files at the destination are untouched. Destroying it removes
// whatever is still staged, unless a commit on a store has failed and needs that to be finished.
class StagedOutput {
 public:
  virtual ~StagedOutput() = default;

  // Where every attempt writes a file of its own.
  [[nodiscard]] virtual std::string staging_folder() const = 0;

  // What must follow "part-00000" in the parts' names, to keep them apart from older files.
  [[nodiscard]] virtual std::string name_suffix() const { return {}; }

  // Makes these parts, and _SUCCESS, appear at the destination.
  virtual void commit(const std::vector<StagedPart>& parts) = 0;

  // Makes the destructor leave the parts of a save that has not begun to commit, for a later
  // attempt to take up.
  void keep_staged() { keeps_staged_ = true; }

  // Makes the commit leave the receipt with this name (storage/commit/receipts.h).
  void set_receipt(std::string name) { receipt_ = std::move(name); }

 protected:
  bool keeps_staged_ = false;
  std::string receipt_;
};

class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Turns a user's path into a form that means the same in every process, such as an absolute path.
  [[nodiscard]] virtual std::string resolve(const std::string& path) const = 0;
  // The form that users see as a file's name, with its scheme.
  [[nodiscard]] virtual std::string uri(const std::string& resolved) const = 0;

  // Whether this is a store, where each call costs a request to a server.
  [[nodiscard]] virtual bool is_remote() const = 0;

  // All of the following take resolved paths.

  // One spelling for all the paths that lead to one place, for comparing them.
  [[nodiscard]] virtual std::string canonical(const std::string& path) const = 0;
  // The file or the folder at `path`, or nothing if there is none.
  [[nodiscard]] virtual std::optional<Entry> find(const std::string& path) const = 0;
  // The file's current version, or nothing if there is no such file.
  [[nodiscard]] virtual std::optional<FileVersion> version(const std::string& path) const = 0;
  // All that lies directly in a folder, in any order; nothing if there is no such folder.
  [[nodiscard]] virtual std::vector<Entry> children(const std::string& folder) const = 0;
  // The children that are not hidden, in order of name, each with its size.
  [[nodiscard]] virtual std::vector<Entry> list(const std::string& folder) const = 0;
  [[nodiscard]] virtual std::unique_ptr<ReadableFile> open(const std::string& path) const = 0;
  // Creates a file. On a store, it replaces any file that is there.
  [[nodiscard]] virtual std::unique_ptr<PartFile> create(const std::string& path) const = 0;
  // Creates the file in which a task attempt stages the part with these names. By the time that the
  // file has been closed, `report` has been called with the StagedPart that the commit needs.
  [[nodiscard]] virtual std::unique_ptr<PartFile> create_part(
      const std::string& staging_folder, StagedPart part,
      std::function<void(const StagedPart&)> report) const = 0;
  // Begins a save that makes all of the folder `path`. Throws if `mode` forbids what is there
  // already.
  [[nodiscard]] virtual std::unique_ptr<StagedOutput> stage_output(
      const std::string& path, SaveMode mode, Sync sync, const SaveIdentity& identity) const = 0;

  // Only HDFS knows which hosts store a file. The scheduler prefers those hosts for its tasks.
  [[nodiscard]] virtual bool has_hdfs_blocks() const { return false; }
  [[nodiscard]] virtual std::vector<HdfsBlock> hdfs_blocks(const std::string& /*path*/) const {
    return {};
  }
};

// The file system for a path's scheme. Throws IoError for an unknown scheme.
const FileSystem& file_system_for(const std::string& path);
const FileSystem& local_file_system();
const FileSystem& object_store();
const FileSystem& web_hdfs();

// Opens a path that need not be resolved, on whichever file system it belongs to.
std::unique_ptr<ReadableFile> open_file(const std::string& path);

// All the bytes of a small file.
std::string read_whole_file(const std::string& path);

// Creates a file in which this attempt stages a part of a save. Closing the file adds its
// StagedPart to the task's result. In a partitioned save, `folder` is the part's partition, such as
// "year=2026/day=1", and `number` differs for each of the attempt's parts.
std::unique_ptr<PartFile> create_task_part(Task& task, const Staging& staging,
                                           const std::string& folder = {}, std::size_t number = 0);

// The folders that these relative paths pass through, each after those above it.
std::set<std::string> folders_of(const std::vector<std::string>& paths);
std::set<std::string> folders_of(const std::vector<StagedPart>& parts);

// Whether the name starts with "." or "_". Such files are never input. As in Spark, a folder such
// as _day=1 is a partition, and not hidden.
bool is_hidden(const Entry& entry);

// Whether one of `children`, which must be sorted by name, has this name.
bool holds(const std::vector<Entry>& children, std::string_view name);

// Leaves out hidden entries and repeated ones, and sorts the rest by path. On a store, a file and a
// folder can have one path, and both stay.
std::vector<Entry> visible_in_order(std::vector<Entry> entries);

// These three work on the text of paths alone, and follow no link. The root is its own parent, and
// no folder lies below itself.
std::string child_path(const std::string& folder, std::string_view name);
std::string parent_path(const std::string& path);
bool lies_below(std::string_view path, std::string_view folder);

// Throws the IoError of a save which finds that another job has committed into its folder since it
// began.
[[noreturn]] void throw_saved_meanwhile(const std::string& folder);

// The name of a partition's file, without an ending, such as "part-00007".
std::string part_name(int partition);

}  // namespace iskra::detail

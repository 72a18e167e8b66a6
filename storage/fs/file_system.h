// Where input is read and output is saved. A path's scheme chooses the file system. Any thread
// may call these, and every failure is an IoError that names the path.
#pragma once

#include <iskra/detail/storage/operators.h>
#include <iskra/plan_types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/fs/file_version.h"

namespace iskra::detail {

struct Entry {
  std::string path;
  std::int64_t size = 0;  // From children(), it may be kUnknownSize.
  bool is_folder = false;
};
inline constexpr std::int64_t kUnknownSize = -1;

inline constexpr std::string_view kTemporaryName = "_temporary";
inline constexpr std::string_view kSuccessName = "_SUCCESS";

inline std::string_view name_of(const Entry& entry) {
  return std::string_view(entry.path).substr(entry.path.rfind('/') + 1);
}

// Whether a save to a disk is on that disk before it is published. A store's always is.
enum class Sync : bool { kOff, kOn };

class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  [[nodiscard]] virtual std::int64_t size() const = 0;
  virtual std::size_t read_at(std::int64_t offset, std::span<char> into) const = 0;
  // A hint for reading ahead: little past this offset will be read.
  virtual void expect_end(std::int64_t /*offset*/) {}
  // Returns the version that was opened. From now on, a read throws rather than give a byte of
  // another one.
  virtual FileVersion pin_version() { return {size()}; }
};

// A run of a file's bytes, and the hosts that hold it.
struct HdfsBlock {
  std::int64_t start = 0;
  std::int64_t length = 0;
  std::vector<std::string> hosts;
};

// What the tasks of a save are told.
struct Staging {
  std::string folder;  // StagedOutput::staging_folder()
  std::string ending;  // Of each part's name, such as ".csv.gz".
};
ISKRA_RECORD(Staging, folder, ending)

// What one attempt of a task has written. It is the task's result.
struct StagedPart {
  std::string staged_name;  // Of its file in the staging folder, and of no other attempt's.
  std::string final_name;   // In the output.
  std::int64_t size = 0;    // Only stores give it. They stage no file for an empty part.
  // If it is set, there is no staged file either. The store holds the bytes as an unfinished
  // upload to the final name, and this is what it needs to finish that.
  std::string upload{};
};
ISKRA_RECORD(StagedPart, staged_name, final_name, size, upload)

// An output while it is written. Until commit, its destination is untouched. Destroying it
// removes whatever is still staged.
class StagedOutput {
 public:
  virtual ~StagedOutput() = default;

  // Where every attempt writes a file of its own.
  [[nodiscard]] virtual std::string staging_folder() const = 0;

  // Makes exactly these parts, and _SUCCESS, appear at the destination.
  virtual void commit(const std::vector<StagedPart>& parts) = 0;
};

class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // The form of a user's path that means the same in every process.
  [[nodiscard]] virtual std::string resolve(const std::string& path) const = 0;
  // The form that users see as a file's name, with its scheme.
  [[nodiscard]] virtual std::string uri(const std::string& resolved) const = 0;

  // Whether each look at a file is a request to a server.
  [[nodiscard]] virtual bool is_remote() const = 0;

  // All of the following take resolved paths.

  // One spelling for all the paths that lead to one place, for comparing them.
  [[nodiscard]] virtual std::string canonical(const std::string& path) const = 0;
  [[nodiscard]] virtual std::optional<Entry> find(const std::string& path) const = 0;
  // Nothing if there is no such file.
  [[nodiscard]] virtual std::optional<FileVersion> version(const std::string& path) const = 0;
  // All that lies directly in a folder, in any order; nothing if there is no such folder.
  [[nodiscard]] virtual std::vector<Entry> children(const std::string& folder) const = 0;
  // The children that are not hidden, in order of name, each with its size.
  [[nodiscard]] virtual std::vector<Entry> list(const std::string& folder) const = 0;
  [[nodiscard]] virtual std::unique_ptr<ReadableFile> open(const std::string& path) const = 0;
  [[nodiscard]] virtual std::unique_ptr<PartFile> create(const std::string& path) const = 0;
  // Where an attempt writes the part with these names. By the time that the file has been closed,
  // `report` has got what the commit needs.
  [[nodiscard]] virtual std::unique_ptr<PartFile> create_part(
      const std::string& staging_folder, StagedPart part,
      std::function<void(const StagedPart&)> report) const = 0;
  [[nodiscard]] virtual std::unique_ptr<StagedOutput> stage_output(const std::string& path,
                                                                   SaveMode mode,
                                                                   Sync sync) const = 0;

  [[nodiscard]] virtual bool has_hdfs_blocks() const { return false; }
  [[nodiscard]] virtual std::vector<HdfsBlock> hdfs_blocks(const std::string& /*path*/) const {
    return {};
  }
};

const FileSystem& file_system_for(const std::string& path);
const FileSystem& local_file_system();
const FileSystem& object_store();
const FileSystem& web_hdfs();

std::unique_ptr<ReadableFile> open_file(const std::string& path);

// Creates the file in which this attempt stages its part of a save. Closing the file makes its
// StagedPart the task's result.
std::unique_ptr<PartFile> create_task_part(Task& task, const Staging& staging);

// Whether the name starts with "." or "_". Such files are never input.
bool is_hidden(const std::string& path);

// Leaves out hidden entries and repeated ones, and sorts the rest by path. On a store, a file and a
// folder can have one path, and both stay.
std::vector<Entry> visible_in_order(std::vector<Entry> entries);

// These go by spelling alone, and follow no link. The root is its own parent.
std::string child_path(const std::string& folder, std::string_view name);
std::string parent_path(const std::string& path);
bool lies_below(std::string_view path, std::string_view folder);

// For a save that finds that another has committed into its folder since it began.
[[noreturn]] void throw_saved_meanwhile(const std::string& folder);

// "part-00007"
std::string part_name(int partition);

}  // namespace iskra::detail

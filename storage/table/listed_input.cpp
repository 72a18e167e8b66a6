// Checks, in tasks, that each input file is still the version that the driver listed.
#include "storage/table/listed_input.h"

#include <iskra/detail/storage/operators.h>
#include <iskra/task_context.h>

#include <map>
#include <mutex>

#include "core/plan/plan.h"
#include "engine/failure_trace.h"
#include "storage/formats/open_split.h"

namespace iskra::detail {
namespace {

constexpr const char* kDefined = "its RDD was defined";

// Returns the version in which this process first saw the file for this RDD, which is `now` the
// first time. An executor that sees a file through another mount than the driver can compare only
// its size with the listing, so it compares the tag with this version instead.
FileVersion first_seen_version(RddId rdd, const std::string& path, const FileVersion& now) {
  constexpr std::size_t kMostRemembered = 20'000;
  // These statics are never destroyed, since tasks may still run after main has returned.
  static auto* const kMutex = new std::mutex;
  static auto* const kFirstSeen = new std::map<std::pair<RddId, std::string>, FileVersion>;
  const std::lock_guard lock(*kMutex);
  FileVersion first = kFirstSeen->try_emplace({rdd, path}, now).first->second;
  if (kFirstSeen->size() > kMostRemembered)
    // The first entry belongs to the oldest RDD.
    kFirstSeen->erase(kFirstSeen->begin());
  return first;
}

// The file of a split that this thread's task has given to a user's format.
struct FormatInput {
  FileVersion version;
  // Whether open_for_format() has opened the file, so that its reads are checked.
  bool was_opened = false;
};
thread_local std::map<std::string, FormatInput> format_inputs;

// A user's format may read its file with a library of its own, whose reads nothing checks, so the
// version is compared once more when the task ends. A file that is gone is no error, since the
// format may move it away when it is done.
void check_at_task_end(const std::string& path) {
  const auto entry = format_inputs.extract(path);
  if (entry.empty() || entry.mapped().was_opened) return;
  if (const std::optional<FileVersion> now = file_system_for(path).version(path)) {
    check_same_version(path, entry.mapped().version, *now, kDefined);
  }
}

}  // namespace

std::unique_ptr<ReadableFile> open_listed(const Compute& compute, const std::string& path,
                                          const std::optional<FileVersion>& listed) {
  if (FailureTrace* const failures = compute.task().failure_trace()) failures->note_file(path);
  std::unique_ptr<ReadableFile> file = open_file(path);
  const FileVersion now = file->pin_version();
  if (!listed) return file;
  check_same_version(path, *listed, now, kDefined);
  if (now.mount != listed->mount && now.size != 0) {
    check_same_version(path, first_seen_version(compute.node().id, path, now), now, kDefined);
  }
  return file;
}

std::unique_ptr<ReadableFile> open_for_format(const std::string& path) {
  std::unique_ptr<ReadableFile> file = open_file(path);
  const FileVersion now = file->pin_version();
  if (const auto found = format_inputs.find(path); found != format_inputs.end()) {
    check_same_version(path, found->second.version, now, kDefined);
    found->second.was_opened = true;
  }
  return file;
}

OpenSplit open_split(const Compute& compute) {
  const auto [split, listed, given] = decoded<ListedSplit>(compute.split());
  return {split, open_listed(compute, split.path, listed)};
}

FileSplit checked_split(const Compute& compute) {
  auto [split, listed, given] = decoded<ListedSplit>(compute.split());
  if (listed) {
    format_inputs[split.path] = {open_listed(compute, split.path, listed)->pin_version()};
    TaskContext::get().add_task_completion_listener(
        [path = split.path] { check_at_task_end(path); });
  }
  return std::move(split);
}

}  // namespace iskra::detail

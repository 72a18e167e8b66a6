#include "driver/journal/log.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <set>

#include "storage/fs/parallel.h"

namespace iskra::detail {
namespace {

constexpr std::string_view kLog = JournalFolder::kLog;
constexpr std::size_t kMostSmallSegments = 64;
constexpr std::size_t kLargestMerge = std::size_t{4} << 20;

void match_copies(const JournalFolder& folder, EarlierTasks& tasks) {
  const std::vector<std::string> names = folder.names_in(JournalFolder::kMaps);
  std::set<std::string> unused(names.begin(), names.end());
  tasks.for_each([&](FinishedTask& task) {
    if (task.copy && unused.erase(name_of(*task.copy)) == 0) task.copy.reset();
  });
  folder.remove(JournalFolder::kMaps, {unused.begin(), unused.end()});
}

}  // namespace

EarlierRuns read_log(const JournalFolder& folder, const JournalKey& key,
                     const Fingerprint& program) {
  std::vector<std::string> names = folder.names_in(kLog);
  std::erase_if(names, [](const std::string& name) { return !run_in(name); });
  std::vector<Segment> segments(names.size());
  std::vector<std::string> problems(names.size());
  in_parallel_if_remote(folder.files(), names.size(), [&](std::size_t index) {
    const std::string bytes = read_whole_file(folder.path_of(kLog, names[index]));
    try {
      segments[index] = decode_segment(key, bytes);
    } catch (const ParseError& error) {
      problems[index] = fmt::format("{}/{} {}", kLog, names[index], error.what());
    }
  });

  EarlierRuns earlier;
  std::vector<std::string> outdated;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (!problems[index].empty()) continue;
    if (segments[index].header.program != program) {
      outdated.push_back(names[index]);
      continue;
    }
    earlier.header = segments[index].header;
    for (JournalEntry& entry : segments[index].entries) {
      if (auto* const task = std::get_if<FinishedTask>(&entry)) earlier.tasks.add(std::move(*task));
      if (auto* const note = std::get_if<JournalNote>(&entry)) {
        earlier.notes[note->first] = std::move(note->second);
      }
    }
  }
  std::erase(problems, "");
  if (!problems.empty()) {
    earlier.losses.push_back(
        fmt::format("{} of the journal's {} files cannot be used; the first, {}", problems.size(),
                    names.size(), problems.front()));
  }
  if (!outdated.empty()) {
    earlier.losses.emplace_back(
        "the program, or one of its libraries or modules, has changed since the last run, so "
        "nothing of that run is resumed");
  }
  folder.remove(kLog, outdated);
  match_copies(folder, earlier.tasks);
  return earlier;
}

void SegmentWriter::write(std::string_view entries) {
  const std::string name = fmt::format("{}{:010}", run_prefix(run_), next_number_++);
  if (small_entries_.size() + entries.size() > kLargestMerge) {
    small_names_.clear();
    small_entries_.clear();
    return folder_.write(kLog, name, encode_segment(key_, header_, entries));
  }
  small_entries_ += entries;
  if (small_names_.size() < kMostSmallSegments) {
    small_names_.push_back(name);
    return folder_.write(kLog, name, encode_segment(key_, header_, entries));
  }
  // If this is cut off, some entries are there twice, and the later takes the other's place.
  const std::vector<std::string> merged = std::exchange(small_names_, {});
  folder_.write(kLog, name, encode_segment(key_, header_, std::exchange(small_entries_, {})));
  folder_.remove(kLog, merged);
}

}  // namespace iskra::detail

#include "storage/table/bad_rows.h"

#include <iskra/detail/record/key.h>
#include <iskra/error.h>
#include <iskra/text.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <ranges>

#include "core/base/log.h"
#include "core/os/file.h"
#include "storage/fs/remote/remote_file_system.h"
#include "storage/table/listed_input.h"

namespace iskra::detail {
namespace {

// The rows in each file, by its path.
using Reports = std::map<std::string, std::int64_t>;

struct MergeReports {
  Reports operator()(Reports all, Reports more) const {
    all.merge(more);
    return all;
  }
};

std::string file_name_for(const Compute& compute, const Column& record) {
  const auto [split, version, given] = decoded<ListedSplit>(compute.split());
  const std::string input =
      encoded(std::tuple(split.path, version.value_or(FileVersion{}).tag, record));
  return fmt::format("rows-{:016x}-{}-{}.json", hash_bytes(input), split.start,
                     split.start + split.length);
}

// What the name of a file of bad rows says.
struct Coverage {
  static std::optional<Coverage> of(const Entry& file) try {
    const std::string_view name = name_of(file);
    const auto [word, input, start, end] = split<4>(name.substr(0, name.rfind('.')), '-');
    if (word != "rows" || !name.ends_with(".json")) return std::nullopt;
    return Coverage{std::string(input), parse<std::int64_t>(start), parse<std::int64_t>(end)};
  } catch (const ParseError&) {
    return std::nullopt;
  }

  std::string input;
  std::int64_t start;
  std::int64_t end;
};

// Removes the files in a folder that overlap one of the `fresh`, and returns their paths.
std::vector<std::string> remove_overlapping(const std::string& folder, const Reports& fresh) {
  std::map<std::pair<std::string, std::int64_t>, std::int64_t> starts;  // By input and end.
  for (const std::string& path : std::views::keys(fresh)) {
    if (const auto covered = Coverage::of({path}))
      starts[{covered->input, covered->end}] = covered->start;
  }
  const FileSystem& files = file_system_for(folder);
  std::vector<std::string> removed;
  for (const Entry& file : files.children(folder)) {
    const std::optional<Coverage> old = Coverage::of(file);
    if (!old || file.is_folder || fresh.contains(file.path)) continue;
    const auto next = starts.upper_bound({old->input, old->start});
    if (next == starts.end() || next->first.first != old->input || next->second >= old->end)
      continue;
    if (const auto* const store = dynamic_cast<const RemoteFileSystem*>(&files)) {
      store->remove(file);
    } else {
      unlink(file.path.c_str());
    }
    removed.push_back(file.path);
  }
  return removed;
}

}  // namespace

std::string prepare_bad_rows_folder(const std::string& path) {
  const FileSystem& files = file_system_for(path);
  std::string folder = files.resolve(path);
  if (const auto* const store = dynamic_cast<const RemoteFileSystem*>(&files)) {
    store->write_small(child_path(folder, "_bad_rows"), {});
    return folder;
  }
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw IoError(fmt::format("cannot make {} for bad_rows: {}", folder, error.message()));
  return folder;
}

BadRowFile::BadRowFile(const Compute& compute, const std::string& folder, const OpenSplit& split,
                       const Column& record)
    : input_(file_system_for(split.path).uri(split.path)),
      path_(child_path(folder, file_name_for(compute, record))) {
  const FileSystem& files = file_system_for(folder);
  unfinished_path_ = files.is_remote() ? path_ : child_path(folder, "." + random_token(8));
  if (split.start <= LineCounter::kFarthestOffset) lines_.emplace(split.path);
  file_ = files.create(unfinished_path_);
}

BadRowFile::~BadRowFile() {
  if (unfinished_path_ != path_) unlink(unfinished_path_.c_str());
}

void BadRowFile::add(std::int64_t offset, std::string_view text, std::string_view cause) {
  nlohmann::ordered_json row{{"file", input_}};
  if (lines_) row["line"] = lines_->line_at(offset);
  row["offset"] = offset;
  row["cause"] = cause;
  row["text"] = text;
  unwritten_ += row.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
  if (unwritten_.size() >= kBatchBytes) file_->write(std::exchange(unwritten_, {}));
  ++rows_;
}

void BadRowFile::finish() {
  file_->write(unwritten_);
  file_->close();
  if (unfinished_path_ != path_ && std::rename(unfinished_path_.c_str(), path_.c_str()) != 0) {
    throw_errno("cannot write " + path_);
  }
  task_accumulator(kBadRowReports, &TypedCell<Reports, MergeReports>::make)
      ->merge(encoded(Reports{{path_, rows_}}));
}

void BadRowCounts::add(const std::vector<std::string_view>& reports) {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Reports> fresh;  // By folder.
  for (const std::string_view report : reports) {
    for (const auto& [path, rows] : decoded<Reports>(report)) {
      if (rows_[parent_path(path)].emplace(path, rows).second)
        fresh[parent_path(path)][path] = rows;
    }
  }
  for (const auto& [folder, files] : fresh) {
    Reports& all = rows_[folder];
    for (const std::string& path : remove_overlapping(folder, files)) all.erase(path);
    std::int64_t rows = 0;
    for (const std::int64_t count : std::views::values(all)) rows += count;
    log(LogLevel::kWarn, "{} bad row{} set aside in {}", rows, rows == 1 ? " is" : "s are", folder);
  }
}

}  // namespace iskra::detail

#include "storage/table/bad_rows.h"

#include <iskra/detail/record/key.h>
#include <iskra/error.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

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

std::string file_name_for(const Compute& compute) {
  const auto [split, version, given] = decoded<ListedSplit>(compute.split());
  const std::string identity =
      encoded(std::tuple(split.path, split.start, split.length, version.value_or(FileVersion{}).tag,
                         compute.argument_bytes()));
  return fmt::format("rows-{:016x}.json", hash_bytes(identity));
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

BadRowFile::BadRowFile(const Compute& compute, const std::string& folder, const OpenSplit& split)
    : input_(file_system_for(split.path).uri(split.path)),
      path_(child_path(folder, file_name_for(compute))) {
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
  std::set<std::string> grown;
  for (const std::string_view report : reports) {
    for (const auto& [path, rows] : decoded<Reports>(report)) {
      if (!files_.insert(path).second) continue;
      rows_by_folder_[*grown.insert(parent_path(path)).first] += rows;
    }
  }
  for (const std::string& folder : grown) {
    const std::int64_t rows = rows_by_folder_[folder];
    log(LogLevel::kWarn, "{} bad row{} set aside in {}", rows, rows == 1 ? " is" : "s are", folder);
  }
}

}  // namespace iskra::detail

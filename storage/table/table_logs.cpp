#include "storage/table/table_logs.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <filesystem>

#include "storage/fs/parallel.h"
#include "storage/fs/remote/store_error.h"

namespace iskra::detail {
namespace {

struct TableLog {
  std::string_view name;
  std::string_view table;   // What messages call a table with this log.
  std::string_view remedy;  // For those who want to read it.
};

constexpr std::string_view kNoReader =
    "Iskra does not read that log; export the table to plain files, or name each file to read";
constexpr std::array<TableLog, 3> kTableLogs{{
    {kDeltaLogName, "a Delta table", "Read it with delta_table"},
    {"_spark_metadata", "the output of a Spark streaming query", kNoReader},
    {".hoodie", "a Hudi table", kNoReader},
}};

using Refusal = std::function<void(const std::string& folder, const TableLog& log)>;

[[noreturn]] void refuse_input(const std::string& folder, const TableLog& log) {
  throw IoError(
      fmt::format("input {} holds {}, so it is {}, and only its log tells its data from replaced "
                  "or abandoned files. {}",
                  folder, log.name, log.table, log.remedy));
}

// The folders that may be the root of a table around `folder`. Tables keep files in folders of any
// name, such as Hudi's 2020/01 and Delta's random prefixes, but in no hidden one.
std::vector<std::string> folders_above(const FileSystem& files, std::string folder) {
  if (!files.is_remote()) {
    // A save's destination need not exist yet, and may still lie behind a link.
    std::error_code error;
    std::string real = std::filesystem::weakly_canonical(folder, error);
    if (!error) folder = std::move(real);
  }
  std::vector<std::string> above;
  while (parent_path(folder) != folder && !is_hidden({folder, 0, true})) {
    folder = above.emplace_back(parent_path(folder));
  }
  return above;
}

// These folders may be large, so each log is looked up by name.
void look_for_logs(const FileSystem& files, const std::vector<std::string>& folders,
                   const Refusal& refuse) {
  in_parallel_if_remote(files, folders.size() * kTableLogs.size(), [&](std::size_t index) {
    const std::string& folder = folders[index / kTableLogs.size()];
    const TableLog& log = kTableLogs.at(index % kTableLogs.size());
    bool is_there = false;
    if_allowed(files, [&] { is_there = files.find(child_path(folder, log.name)).has_value(); });
    if (is_there) refuse(folder, log);
  });
}

}  // namespace

void check_is_no_logged_table(const std::string& folder, const std::vector<Entry>& children) {
  for (const TableLog& log : kTableLogs) {
    if (holds(children, log.name)) refuse_input(folder, log);
  }
}

void check_no_logged_table_is_above(const FileSystem& files, const std::string& folder,
                                    std::set<std::string>& probed) {
  std::vector<std::string> above = folders_above(files, folder);
  std::erase_if(above, [&](const std::string& outer) { return !probed.insert(outer).second; });
  look_for_logs(files, above, &refuse_input);
}

void check_save_is_outside_logged_tables(const FileSystem& files, const std::string& destination) {
  // If the store cannot be reached, the error should name the user's own path.
  (void)files.find(destination);
  std::vector<std::string> folders = folders_above(files, destination);
  folders.insert(folders.begin(), destination);
  // A log is hidden, and still a part of its table.
  const Entry top{folders.back()};
  if (std::ranges::count(kTableLogs, name_of(top), &TableLog::name) != 0) {
    folders.push_back(parent_path(top.path));
  }
  look_for_logs(files, folders, [&](const std::string& folder, const TableLog& log) {
    throw IoError(fmt::format(
        "cannot save into {}: {} holds {}, so it is {}, and Iskra does not write that log. Save "
        "into another folder",
        destination, folder, log.name, log.table));
  });
}

bool if_allowed(const FileSystem& files, const std::function<void()>& request) {
  try {
    request();
    return true;
  } catch (const StoreError& error) {
    if (error.cause() != StoreError::Cause::kRefused) throw;
  } catch (const IoError&) {
    if (files.is_remote()) throw;
  }
  return false;
}

}  // namespace iskra::detail

// Lists an input on the driver. Besides finding the files, it refuses folders whose files would
// give a wrong answer if they were all read: unfinished saves, and tables that have a transaction
// log.
#include "storage/table/listing.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <set>

#include "storage/fs/parallel.h"
#include "storage/fs/remote/store_error.h"
#include "storage/table/patterns.h"

namespace iskra::detail {
namespace {

// For each kind of table with a transaction log: the log's folder, and what messages call the
// table. Only the log tells which of such a table's files are current.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kTableLogs{{
    {"_delta_log", "a Delta table"},
    {"_spark_metadata", "the output of a Spark streaming query"},
    {".hoodie", "a Hudi table"},
}};

// Splits a list of paths at its commas. A comma between braces belongs to a glob, and one after a
// backslash is part of a name.
std::vector<std::string> split_list(const std::string& paths) {
  std::vector<std::string> parts(1);
  int braces = 0;
  for (const char c : paths) {
    braces += static_cast<int>(c == '{') - static_cast<int>(c == '}');
    if (c == ',' && braces <= 0 && !parts.back().ends_with('\\')) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

// Whether one of `children`, which must be sorted by name, has this name.
bool holds(const std::vector<Entry>& children, std::string_view name) {
  return std::ranges::binary_search(children, name, {}, &name_of);
}

[[noreturn]] void throw_table(const std::string& folder, std::string_view log,
                              std::string_view kind) {
  throw IoError(fmt::format(
      "input {} holds {}, so it is {}, and only its log tells its data from replaced or "
      "abandoned files. Iskra does not read that log; export the table to plain files, or name "
      "each file to read",
      folder, log, kind));
}

// Runs `request`, and returns false if a store refuses it, or if it fails in any way on a disk. A
// user may have the right to read a partition, and not to look at the table around it.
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

// Throws if the folder is a table with a log, or the destination of a save that has not finished.
void check_files_are_its_data(const std::string& folder, const std::vector<Entry>& children) {
  for (const auto& [log, kind] : kTableLogs) {
    if (holds(children, log)) throw_table(folder, log, kind);
  }
  if (holds(children, kTemporaryName) && !holds(children, kSuccessName)) {
    throw IoError(fmt::format(
        "input {0} holds _temporary and no _SUCCESS, so a save into it has not finished; {1}run "
        "that save again, or to read what is there, remove {0}/_temporary",
        folder,
        file_system_for(folder).is_remote()
            ? "if it was cut off while it committed, give the folder to `iskra finish-save`; else "
            : ""));
  }
}

// Lists one of the user's paths.
class PathLister {
 public:
  // `probed` is shared by all the paths of one input. It has the folders that have been checked for
  // a table's log already.
  PathLister(const FileSystem& files, const std::string& given, std::set<std::string>& probed)
      : files_(files),
        folders_(files),
        given_(given),
        path_(files.resolve(given)),
        probed_(probed) {}

  // Adds the path's files to `listing`. If a save has committed into one of their folders
  // meanwhile, it adds nothing and returns false, and the caller tries again.
  bool add_to(Listing& listing) {
    const std::optional<Entry> named = files_.find(path_);
    std::vector<Entry> found;
    if (named && !named->is_folder) {
      if (is_hidden(path_)) throw_hidden();
      root_ = parent_path(path_);
      found = {*named};
    } else {
      root_ = named ? path_ : pattern_root(files_, given_);
      found = files_of(named ? std::vector{*named} : matches());
      const auto is_parquet = [](const Entry& file) { return file.path.ends_with(".parquet"); };
      if (std::ranges::any_of(found, is_parquet)) check_no_table_is_above();
    }
    std::vector<FileVersion> versions(found.size());
    in_parallel_if_remote(files_, found.size(),
                          [&](std::size_t i) { versions[i] = version_of(found[i]); });
    if (has_a_save_committed()) return false;

    listing.roots.push_back({root_, named && named->is_folder});
    for (std::size_t i = 0; i < found.size(); ++i) {
      listing.files.push_back({std::move(found[i].path), versions[i].size});
      listing.versions.push_back(std::move(versions[i]));
    }
    return true;
  }

 private:
  [[noreturn]] void throw_hidden() const {
    throw IoError(fmt::format(
        "input path {} is skipped, like every file whose name starts with _ or .; rename it",
        path_));
  }

  std::vector<Entry> matches() {
    if (given_.find_first_of(kPatternMarks) == std::string::npos) {
      throw IoError("input path does not exist: " + path_);
    }
    std::vector<Entry> found = match_pattern(folders_, given_);
    if (!found.empty()) return found;
    check_folder(root_);
    throw IoError(fmt::format("input pattern {} matches no file", path_));
  }

  // Replaces each folder among `matches` with the files directly in it. A subfolder is an error
  // unless it is a match too, since its files would be left out silently.
  std::vector<Entry> files_of(const std::vector<Entry>& matches) {
    folders_.load(matches);
    std::set<std::string> matched;
    std::vector<Entry> parents;
    for (const Entry& match : matches) {
      if (match.is_folder) {
        matched.insert(files_.canonical(match.path));
      } else {
        parents.push_back({parent_path(match.path), 0, true});
      }
    }
    load_if_allowed(parents);
    std::vector<Entry> found;
    for (const Entry& match : matches) {
      check_folder(match.is_folder ? match.path : parent_path(match.path));
      if (!match.is_folder) {
        found.push_back(match);
        continue;
      }
      for (const Entry& child : folders_.children(match.path)) {
        if (is_hidden(child.path)) continue;
        if (!child.is_folder) {
          found.push_back(child);
        } else if (!matched.contains(files_.canonical(child.path))) {
          throw IoError(fmt::format(
              "input {0} holds the folder {1}; name its files with a pattern, such as {0}/* or "
              "{0}/**",
              match.path, child.path));
        }
      }
    }
    return given_.find("**") == std::string::npos ? found : each_once(std::move(found));
  }

  // A pattern with ** can reach a file by itself, through its folder, and through links. The file
  // keeps the shortest of those paths.
  [[nodiscard]] std::vector<Entry> each_once(std::vector<Entry> found) const {
    std::ranges::stable_sort(found, {}, [](const Entry& file) { return file.path.size(); });
    std::set<std::string> seen;
    std::erase_if(
        found, [&](const Entry& file) { return !seen.insert(files_.canonical(file.path)).second; });
    return visible_in_order(std::move(found));
  }

  // Applies check_files_are_its_data() to a folder that has input files, and to the folders above
  // it that could be the root of its table. Those are all that the pattern passes through, and the
  // parent of each partition folder, such as day=1.
  void check_folder(std::string folder) {
    while (checked_.insert(folder).second) {
      if (load_if_allowed({{folder, 0, true}})) {
        const std::vector<Entry>& children = folders_.children(folder);
        check_files_are_its_data(folder, children);
        if (holds(children, kSuccessName)) outputs_.push_back({folder, 0, true});
      }
      if (!lies_below(folder, root_)) {
        folder = files_.is_remote() ? folder : files_.canonical(folder);
        if (folder.find('=', folder.rfind('/')) == std::string::npos) return;
      }
      folder = parent_path(folder);
    }
  }

  // The names were listed before the versions were taken. If a save came between the two, the old
  // names would pick from the new files, and no later check of a version would notice.
  bool has_a_save_committed() {
    FolderCache again(files_);
    again.load(outputs_);
    return std::ranges::any_of(outputs_, [&](const Entry& output) {
      const std::vector<Entry>& now = again.children(output.path);
      return !holds(now, kSuccessName) ||
             !std::ranges::equal(visible_in_order(now),
                                 visible_in_order(folders_.children(output.path)), {}, &Entry::path,
                                 &Entry::path);
    });
  }

  bool load_if_allowed(const std::vector<Entry>& folders) {
    return if_allowed(files_, [&] { folders_.load(folders); });
  }

  // Throws if any folder above the input has a table's log. Tables keep Parquet files in folders of
  // any name, such as Hudi's 2020/01 and Delta's random prefixes, which check_folder() does not
  // recognise. The folders that far up may be large, so each log is looked up by name.
  void check_no_table_is_above() {
    std::vector<std::string> above;
    for (std::string folder = files_.is_remote() ? root_ : files_.canonical(root_);
         parent_path(folder) != folder && !is_hidden(folder);) {
      folder = parent_path(folder);
      if (!checked_.contains(folder) && probed_.insert(folder).second) above.push_back(folder);
    }
    in_parallel_if_remote(files_, above.size() * kTableLogs.size(), [&](std::size_t index) {
      const std::string& folder = above[index / kTableLogs.size()];
      const auto& [log, kind] = kTableLogs.at(index % kTableLogs.size());
      const std::string path = child_path(folder, log);
      bool is_there = false;
      if_allowed(files_, [&] { is_there = files_.find(path).has_value(); });
      if (is_there) throw_table(folder, log, kind);
    });
  }

  [[nodiscard]] FileVersion version_of(const Entry& file) const {
    if (file.size == 0) return {};
    std::optional<FileVersion> version = files_.version(file.path);
    if (!version) throw IoError(file.path + " is a broken link, or has just been removed");
    return std::move(*version);
  }

  const FileSystem& files_;
  FolderCache folders_;
  const std::string& given_;
  std::string path_;
  std::set<std::string>& probed_;
  std::string root_;
  std::set<std::string> checked_;
  std::vector<Entry> outputs_;  // The checked folders that have _SUCCESS.
};

}  // namespace

Listing list_input(const std::string& paths) {
  constexpr int kMostTries = 5;
  Listing listing;
  std::set<std::string> probed;
  for (const std::string& given : split_list(paths)) {
    const FileSystem& files = file_system_for(given);
    for (int tries = 1; !PathLister(files, given, probed).add_to(listing); ++tries) {
      if (tries < kMostTries) continue;
      throw IoError(
          fmt::format("input {} has changed each time that it was listed; is a job saving into it?",
                      files.resolve(given)));
    }
  }
  return listing;
}

}  // namespace iskra::detail

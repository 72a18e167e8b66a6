// Lists an input on the driver. Besides finding the files, it refuses folders whose files would
// give a wrong answer if they were all read: unfinished saves, and tables that have a transaction
// log.
#include "storage/table/listing.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "storage/commit/save_history.h"
#include "storage/commit/table_update.h"
#include "storage/fs/parallel.h"
#include "storage/table/partition_names.h"
#include "storage/table/patterns.h"
#include "storage/table/table_logs.h"

namespace iskra::detail {
namespace {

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

bool is_partition(const Entry& entry) {
  return entry.is_folder && parse_partition_name(name_of(entry));
}

// Throws if the folder is a table with a log, or the destination of a save that has not finished.
void check_files_are_its_data(const std::string& folder, const std::vector<Entry>& children) {
  check_is_no_logged_table(folder, children);
  if (holds(children, kUpdatesName)) check_no_update_is_committing(file_system_for(folder), folder);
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

// The entries by which a folder shows that saves have been at work in it.
constexpr std::array kTracesOfSaves{kReceiptsName, kTemporaryName, kUpdatesName};

// Ends a listing that has met the leftovers of an earlier attempt. They are gone when it starts
// anew.
struct LeftoversCleared : std::exception {};

// Lists one of the user's paths.
class PathLister {
 public:
  // `query` is null unless the input is a table. `probed` is shared by all the paths of one input.
  // It has the folders that have been checked for a table's log already.
  PathLister(const FileSystem& files, const std::string& user_path, const TableQuery* query,
             std::set<std::string>& probed)
      : files_(files),
        folders_(files,
                 [query](std::string_view name) {
                   return query == nullptr || query->may_have_rows(name);
                 }),
        user_path_(user_path),
        path_(files.resolve(user_path)),
        query_(query),
        probed_(probed) {}

  // Adds the path's files to `listing`. If a save has committed into one of their folders
  // meanwhile, it adds nothing and returns false, and the caller tries again.
  // Throws LeftoversCleared, before it has added anything.
  bool add_to(Listing& listing) {
    const std::optional<Entry> named = files_.find(path_);
    // An overwrite on a disk may have been cut off with the old folder moved aside.
    if (is_retry_ && !named && !files_.is_remote()) check_earlier_attempts(path_);
    std::vector<Found> found;
    if (named && !named->is_folder) {
      if (is_hidden(*named)) throw_hidden();
      root_ = parent_path(path_);
      if (is_retry_ && has_traces_of_saves(root_)) check_earlier_attempts(root_);
      found = {{*named, path_.size()}};
    } else {
      root_ = named ? path_ : pattern_root(files_, user_path_);
      found = files_of(named ? std::vector{*named} : matches());
      std::erase_if(found, [&](const Found& file) { return is_of_later_save(file); });
      const auto is_parquet = [](const Found& file) { return file.path.ends_with(".parquet"); };
      if (std::ranges::any_of(found, is_parquet)) {
        probed_.insert(checked_.begin(), checked_.end());
        check_no_logged_table_is_above(files_, root_, probed_);
      }
    }
    std::vector<FileVersion> versions(found.size());
    in_parallel_if_remote(files_, found.size(),
                          [&](std::size_t i) { versions[i] = version_of(found[i]); });
    if (has_a_save_committed()) return false;

    listing.has_skipped_folders |= folders_.has_removed_any();
    listing.roots.push_back({root_, named && named->is_folder && !folders_.has_removed_any()});
    for (std::size_t i = 0; i < found.size(); ++i) {
      const std::string_view path = found[i].path;
      if (query_ != nullptr) {
        listing.given.push_back(
            query_->values_in_path(path, root_, path.substr(0, found[i].named_length)));
        listing.named_lengths.push_back(found[i].named_length);
      }
      listing.files.push_back({std::move(found[i].path), versions[i].size});
      listing.versions.push_back(std::move(versions[i]));
    }
    return true;
  }

 private:
  // A file of the input.
  struct Found : Entry {
    std::size_t named_length;  // How much of its path the user's path or pattern has named.
  };

  [[noreturn]] void throw_hidden() const {
    throw IoError(fmt::format(
        "input path {} is skipped, like every file whose name starts with _ or .; rename it",
        path_));
  }

  std::vector<Entry> matches() {
    if (user_path_.find_first_of(kPatternMarks) == std::string::npos) {
      throw IoError("input path does not exist: " + path_);
    }
    std::vector<Entry> found = match_pattern(folders_, user_path_);
    if (!found.empty()) return found;
    check_folder(root_);
    if (folders_.has_removed_any()) return {};
    throw IoError(fmt::format("input pattern {} matches no file", path_));
  }

  // Replaces each folder among `matches` with its files.
  std::vector<Found> files_of(const std::vector<Entry>& matches) {
    folders_.load(matches);
    std::vector<Entry> parents;
    for (const Entry& match : matches) {
      if (match.is_folder) {
        matched_.insert(files_.canonical(match.path));
      } else {
        parents.push_back({parent_path(match.path), 0, true});
      }
    }
    load_if_allowed(parents);
    for (std::vector<Entry> level = matches; query_ != nullptr && !level.empty();) {
      level = partitions_in(level);
      folders_.load(level);
    }
    std::vector<Found> found;
    for (const Entry& match : matches) {
      if (match.is_folder) {
        add_files(match, match.path.size(), found);
      } else {
        check_folder(parent_path(match.path));
        found.push_back({match, match.path.size()});
      }
    }
    return user_path_.find("**") == std::string::npos ? found : each_once(std::move(found));
  }

  // The partition folders directly in these entries that a table's reader goes into.
  std::vector<Entry> partitions_in(const std::vector<Entry>& entries) {
    std::vector<Entry> partitions;
    for (const Entry& entry : entries) {
      if (!entry.is_folder) continue;
      std::ranges::copy_if(
          folders_.children(entry.path), std::back_inserter(partitions),
          [&](const Entry& child) { return is_partition(child) && !is_hidden(child); });
    }
    folders_.remove_unwanted(partitions);
    std::erase_if(partitions, [&](const Entry& partition) { return is_matched(partition); });
    return partitions;
  }

  // Whether the user's path names this folder too, by which its files are read anyway.
  [[nodiscard]] bool is_matched(const Entry& folder) const {
    return matched_.contains(files_.canonical(folder.path));
  }

  // Adds the files in a folder, and for a table those in its partitions. Any other subfolder is an
  // error, since its files would be left out silently.
  void add_files(const Entry& folder, std::size_t named_length, std::vector<Found>& found) {
    check_folder(folder.path);
    for (const Entry& child : folders_.children(folder.path)) {
      if (is_hidden(child)) continue;
      if (!child.is_folder) {
        found.push_back({child, named_length});
      } else if ((query_ == nullptr || !is_partition(child)) && !is_matched(child)) {
        throw IoError(fmt::format(
            "input {0} holds the folder {1}; name its files with a pattern, such as {0}/* or "
            "{0}/**",
            folder.path, child.path));
      }
    }
    if (query_ == nullptr) return;
    for (const Entry& partition : partitions_in({folder}))
      add_files(partition, named_length, found);
  }

  // A pattern with ** can reach a file by itself, through its folder, and through links. The file
  // keeps the shortest of those paths.
  [[nodiscard]] std::vector<Found> each_once(std::vector<Found> found) const {
    std::ranges::stable_sort(found, {}, [](const Found& file) { return file.path.size(); });
    std::set<std::string> seen;
    std::erase_if(
        found, [&](const Found& file) { return !seen.insert(files_.canonical(file.path)).second; });
    std::ranges::sort(found, {}, &Found::path);
    return found;
  }

  // Applies check_files_are_its_data() to a folder that has input files, and to the folders above
  // it that could be the root of its table. Those are all that the pattern passes through, and the
  // parent of each partition folder, such as day=1.
  void check_folder(std::string folder) {
    while (checked_.insert(folder).second) {
      if (load_if_allowed({{folder, 0, true}})) {
        const std::vector<Entry>& children = folders_.children(folder);
        const auto is_here = [&](std::string_view name) { return holds(children, name); };
        if (is_retry_ && std::ranges::any_of(kTracesOfSaves, is_here))
          check_earlier_attempts(folder);
        check_files_are_its_data(folder, children);
        const Entry entry{folder, 0, true};
        if (holds(children, kSuccessName) || folder == root_ || !is_partition(entry)) {
          destinations_.push_back(entry);
        }
      }
      if (!lies_below(folder, root_)) {
        folder = files_.is_remote() ? folder : files_.canonical(folder);
        if (folder.find('=', folder.rfind('/')) == std::string::npos) return;
      }
      folder = parent_path(folder);
    }
  }

  // For a folder that is not listed, because the user has named one of its files.
  bool has_traces_of_saves(const std::string& folder) {
    if (!probed_.insert(child_path(folder, kReceiptsName)).second) return false;
    bool has_any = false;
    if_allowed(files_, [&] {
      has_any = std::ranges::any_of(kTracesOfSaves, [&](std::string_view name) {
        return files_.find(child_path(folder, name)).has_value();
      });
    });
    return has_any;
  }

  // Notes what earlier attempts of this job have saved into a folder ahead of this attempt. A
  // program that names a folder which it makes later has looked whether it is there, and may read
  // it.
  void check_earlier_attempts(const std::string& folder) {
    const SaveHistory::Reading reading = SaveHistory::prepare_to_read(folder);
    if (reading.has_changed) throw LeftoversCleared();
    if (reading.is_created && lies_below(folder, root_)) later_folders_.push_back(folder);
    std::ranges::copy(reading.appended_tokens, std::back_inserter(later_tokens_));
  }

  [[nodiscard]] bool is_of_later_save(const Entry& file) const {
    const auto holds_it = [&](const std::string& folder) { return lies_below(file.path, folder); };
    const auto names_it = [&](const std::string& token) {
      return name_of(file).find(token) != std::string_view::npos;
    };
    return std::ranges::any_of(later_folders_, holds_it) ||
           std::ranges::any_of(later_tokens_, names_it);
  }

  // The names were listed before the versions were taken, and one folder after another. If a save
  // came in between, the listing would mix old and new files, and no later check of a version would
  // notice. So this makes sure that no save is committing now, and then lists all folders again. If
  // they are the same before and after that moment, they are as they were in it.
  //
  // A folder that shows no save may be one into which files keep coming, so it is not compared.
  bool has_a_save_committed() {
    FolderCache again(files_);
    again.load(destinations_);
    std::set<std::string> saved;
    for (const Entry& folder : destinations_) {
      const std::vector<Entry>& now = again.children(folder.path);
      if (holds(now, kUpdatesName)) check_no_update_is_committing(files_, folder.path);
      if (holds(folders_.children(folder.path), kSuccessName) && !holds(now, kSuccessName))
        return true;
      if (holds(now, kSuccessName) || holds(now, kUpdatesName)) saved.insert(folder.path);
    }
    std::vector<Entry> compared;
    for (const std::string& folder : std::views::keys(folders_.known())) {
      Entry outer{folder, 0, true};
      while (!saved.contains(outer.path) && is_partition(outer))
        outer.path = parent_path(outer.path);
      if (saved.contains(outer.path)) compared.push_back({folder, 0, true});
    }
    again.load(compared);
    return !std::ranges::all_of(compared, [&](const Entry& folder) {
      return std::ranges::equal(visible_in_order(again.children(folder.path)),
                                visible_in_order(folders_.children(folder.path)), {}, &Entry::path,
                                &Entry::path);
    });
  }

  bool load_if_allowed(const std::vector<Entry>& folders) {
    return if_allowed(files_, [&] { folders_.load(folders); });
  }

  [[nodiscard]] FileVersion version_of(const Entry& file) const {
    if (file.size == 0) return {};
    std::optional<FileVersion> version = files_.version(file.path);
    if (!version) throw IoError(file.path + " is a broken link, or has just been removed");
    return std::move(*version);
  }

  const FileSystem& files_;
  FolderCache folders_;
  const std::string& user_path_;
  std::string path_;
  const TableQuery* query_;
  std::set<std::string>& probed_;
  std::string root_;
  std::set<std::string> matched_;  // The canonical paths of the folders that the user's path names.
  std::set<std::string> checked_;
  std::vector<Entry> destinations_;  // The checked folders that a save may commit into.
  const bool is_retry_ = SaveHistory::may_have_earlier_attempts();
  std::vector<std::string> later_folders_;
  std::vector<std::string> later_tokens_;
};

Listing list_paths(const std::string& paths, const TableQuery* query) {
  constexpr int kMostTries = 5;
  Listing listing;
  std::set<std::string> probed;
  for (const std::string& user_path : split_list(paths)) {
    const FileSystem& files = file_system_for(user_path);
    for (int tries = 0;;) {
      try {
        if (PathLister(files, user_path, query, probed).add_to(listing)) break;
      } catch (const LeftoversCleared&) {
        probed.clear();
        continue;
      }
      if (++tries < kMostTries) continue;
      throw IoError(
          fmt::format("input {} has changed each time that it was listed; is a job saving into it?",
                      files.resolve(user_path)));
    }
  }
  return listing;
}

}  // namespace

Listing list_input(const std::string& paths) { return list_paths(paths, nullptr); }

Listing list_table(const std::string& paths, const TableQuery& query) {
  return list_paths(paths, &query);
}

bool is_taken(const std::string& path) {
  const FileSystem& files = file_system_for(path);
  const std::string resolved = files.resolve(path);
  if (SaveHistory::may_have_earlier_attempts() && SaveHistory::is_vacant(resolved)) return false;
  return files.find(resolved).has_value();
}

}  // namespace iskra::detail

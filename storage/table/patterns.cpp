// Expands a glob pattern: first its braces, and then one name of the path at a time, with a listing
// only where the name has a wildcard.
#include "storage/table/patterns.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <algorithm>
#include <set>

#include "storage/fs/parallel.h"

namespace iskra::detail {
namespace {

constexpr std::string_view kAnyDepth = "**";

// Expands the braces of a pattern, so that "a{b,c}" gives "ab" and "ac", in any order.
std::vector<std::string> alternatives(const std::string& pattern) {
  constexpr std::size_t kMost = 10'000;
  std::vector<std::string> done;
  std::vector<std::string> open{pattern};
  while (!open.empty()) {
    const std::string text = std::move(open.back());
    open.pop_back();
    // Find the pair of braces that closes first, which has no others inside it. `marks` gets the
    // positions of its opening brace and its commas.
    std::vector<std::size_t> marks;
    std::size_t at = 0;
    for (; at < text.size() && (text[at] != '}' || marks.empty()); ++at) {
      if (text[at] == '{') marks = {at};
      if (text[at] == ',' && !marks.empty()) marks.push_back(at);
      if (text[at] == '\\') ++at;
    }
    if (at >= text.size()) {
      done.push_back(text);
      continue;
    }
    marks.push_back(at);
    for (std::size_t i = 1; i < marks.size(); ++i) {
      open.push_back(text.substr(0, marks.front()) +
                     text.substr(marks[i - 1] + 1, marks[i] - marks[i - 1] - 1) +
                     text.substr(at + 1));
    }
    if (done.size() + open.size() > kMost) {
      throw IoError(fmt::format("the braces of {} stand for more than {} paths", pattern, kMost));
    }
  }
  return done;
}

// The length of the pattern's fixed start, up to the name that has its first wildcard.
std::size_t root_length(const std::string& pattern) {
  constexpr std::string_view kLocalScheme = "file:";
  const std::size_t slash = pattern.rfind('/', pattern.find_first_of(kPatternMarks));
  if (slash != std::string::npos) return slash + 1;
  return pattern.starts_with(kLocalScheme) ? kLocalScheme.size() : 0;
}

// The files and folders directly in `parents` whose names match `pattern`, which is a single name.
std::vector<Entry> matches_in(FolderCache& folders, const std::vector<Entry>& parents,
                              const std::string& pattern) {
  std::vector<Entry> found;
  folders.load(parents);
  for (const Entry& parent : parents) {
    for (const Entry& child : folders.children(parent.path)) {
      const std::string name(name_of(child));
      if ((name == kTemporaryName || name == kUpdatesName) && pattern != name) continue;
      if (fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0) found.push_back(child);
    }
  }
  return found;
}

// Like matches_in(), for a name without wildcards. That needs no listing, which may be long or
// forbidden. Only the last name of a path is looked up; any other is assumed to be a folder.
std::vector<Entry> named_in(const FileSystem& files, const std::vector<Entry>& parents,
                            const std::string& name, bool is_last) {
  std::vector<std::optional<Entry>> entries(parents.size());
  in_parallel_if_remote(files, parents.size(), [&](std::size_t index) {
    const std::string path = child_path(parents[index].path, name);
    entries[index] = is_last ? files.find(path) : Entry{path, 0, true};
  });
  std::vector<Entry> found;
  for (std::optional<Entry>& entry : entries) {
    if (entry) found.push_back(std::move(*entry));
  }
  return found;
}

std::vector<Entry> match_without_braces(FolderCache& folders, const std::string& pattern) {
  const std::string rest = pattern.substr(root_length(pattern));
  std::vector<std::string> names;
  for (const std::string_view name : split(rest, '/')) {
    if (!name.empty() && name != ".") names.emplace_back(name);
  }
  const bool ends_at_any_depth = !names.empty() && names.back() == kAnyDepth;
  if (ends_at_any_depth) names.emplace_back("*");
  std::vector<Entry> found{{pattern_root(folders.files(), pattern), 0, true}};
  if (names.empty() && !folders.files().find(found.front().path)) return {};
  const auto is_file = [](const Entry& entry) { return !entry.is_folder; };
  for (const std::string& name : names) {
    std::erase_if(found, is_file);
    if (name == kAnyDepth) {
      found = folders_at_any_depth(folders, std::move(found));
    } else if (name.find_first_of(kPatternMarks) != std::string::npos) {
      found = matches_in(folders, found, name);
    } else {
      found = named_in(folders.files(), found, name, &name == &names.back());
    }
    if (name != kAnyDepth) folders.remove_unwanted(found);
  }
  // On a disk, as in the shell, a slash at the end asks for folders.
  if (pattern.ends_with('/') && !ends_at_any_depth && !folders.files().is_remote())
    std::erase_if(found, is_file);
  return found;
}

}  // namespace

void FolderCache::load(const std::vector<Entry>& folders) {
  std::set<std::string> unknown;
  for (const Entry& folder : folders) {
    if (folder.is_folder && !known_.contains(folder.path)) unknown.insert(folder.path);
  }
  std::vector<std::string> paths(unknown.begin(), unknown.end());
  std::vector<std::vector<Entry>> listings(paths.size());
  in_parallel_if_remote(files_, paths.size(), [&](std::size_t index) {
    listings[index] = files_.children(paths[index]);
    std::ranges::sort(listings[index], {}, &Entry::path);
  });
  for (std::size_t index = 0; index < paths.size(); ++index) {
    known_.emplace(std::move(paths[index]), std::move(listings[index]));
  }
}

const std::vector<Entry>& FolderCache::children(const std::string& folder) {
  load({{folder, 0, true}});
  return known_.at(folder);
}

void FolderCache::remove_unwanted(std::vector<Entry>& entries) {
  if (!filter_) return;
  const auto is_unwanted = [&](const Entry& entry) {
    return entry.is_folder && !filter_(name_of(entry));
  };
  has_removed_any_ |= std::erase_if(entries, is_unwanted) != 0;
}

std::vector<Entry> folders_at_any_depth(FolderCache& folders, std::vector<Entry> level) {
  std::vector<Entry> all;
  std::set<std::string> entered;
  while (!level.empty()) {
    std::erase_if(level, [&](const Entry& entry) {
      return !entry.is_folder || !entered.insert(folders.files().canonical(entry.path)).second;
    });
    folders.load(level);
    std::vector<Entry> below;
    for (Entry& folder : level) {
      for (const Entry& child : folders.children(folder.path)) {
        if (child.is_folder && !is_hidden(child)) below.push_back(child);
      }
      all.push_back(std::move(folder));
    }
    folders.remove_unwanted(below);
    level = std::move(below);
  }
  return all;
}

std::vector<Entry> match_pattern(FolderCache& folders, const std::string& pattern) {
  std::vector<Entry> all;
  for (const std::string& alternative : alternatives(pattern)) {
    std::ranges::move(match_without_braces(folders, alternative), std::back_inserter(all));
  }
  return visible_in_order(std::move(all));
}

// Only the fixed start is resolved, and it is never matched as a pattern, since the name of the
// working folder may hold wildcards too.
std::string pattern_root(const FileSystem& files, const std::string& pattern) {
  return files.resolve(pattern.substr(0, root_length(pattern)) + ".");
}

}  // namespace iskra::detail

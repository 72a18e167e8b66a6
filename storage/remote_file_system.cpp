#include "storage/remote_file_system.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <iskra/error.h>
#include <iskra/task_context.h>
#include <iskra/text.h>

#include <algorithm>

#include "storage/address.h"
#include "storage/parallel.h"

namespace iskra::detail {
namespace {

// The patterns without braces that a pattern stands for.
std::vector<std::string> alternatives(const std::string& pattern) {
  constexpr std::size_t kMost = 10'000;
  std::vector<std::string> done;
  std::vector<std::string> open{pattern};
  while (!open.empty()) {
    const std::string text = std::move(open.back());
    open.pop_back();
    // The braces that close first hold no others.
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

// What lies directly in these folders under a name that matches.
std::vector<Entry> matches_in(const RemoteFileSystem& files, const std::vector<Entry>& folders,
                              const std::string& pattern, bool is_last) {
  const bool is_literal = pattern.find_first_of("*?[\\") == std::string::npos;
  std::vector<std::vector<Entry>> found(folders.size());
  in_parallel(folders.size(), [&](std::size_t index) {
    if (!folders[index].is_folder) return;
    const std::string path = folders[index].path + "/" + pattern;
    if (!is_literal) {
      found[index] = files.children(folders[index].path);
      std::erase_if(found[index], [&](const Entry& child) {
        return fnmatch(pattern.c_str(), std::string(name_of(child)).c_str(), FNM_PERIOD) != 0 ||
               name_of(child) == kTemporaryName;
      });
    } else if (auto entry = is_last ? files.find(path) : Entry{path, 0, true}) {
      found[index] = {*entry};
    }
  });
  std::vector<Entry> all;
  for (const std::vector<Entry>& some : found) all.insert(all.end(), some.begin(), some.end());
  return all;
}

std::vector<Entry> visible_in_order(std::vector<Entry> entries) {
  std::erase_if(entries, [](const Entry& entry) { return is_hidden(entry.path); });
  std::ranges::sort(entries, {}, &Entry::path);
  entries.erase(std::ranges::unique(entries, {}, &Entry::path).begin(), entries.end());
  return entries;
}

}  // namespace

std::string RemoteFileSystem::resolve(const std::string& path) const { return Address(path).url(); }

std::vector<Entry> RemoteFileSystem::glob(const std::string& pattern) const {
  std::vector<Entry> all;
  for (const std::string& alternative : alternatives(resolve(pattern))) {
    const Address address(alternative);
    std::vector<Entry> found{{address.root(), 0, true}};
    for (std::size_t at = 0, end = 0; at < address.path.size(); at = end) {
      end = address.path.find('/', at + 1);
      found = matches_in(*this, found, address.path.substr(at + 1, end - at - 1),
                         end == std::string::npos);
    }
    all.insert(all.end(), found.begin(), found.end());
  }
  return visible_in_order(std::move(all));
}

std::vector<Entry> RemoteFileSystem::list(const std::string& folder) const {
  std::vector<Entry> entries = children(folder);
  const auto holds = [&](std::string_view name) {
    return std::ranges::find(entries, name, &name_of) != entries.end();
  };
  if (holds(kTemporaryName) && !holds(kSuccessName)) {
    throw IoError(
        fmt::format("input {0} holds _temporary and no _SUCCESS, so a save into it has "
                    "not finished; to read what is there, write {0}/*",
                    folder));
  }
  return visible_in_order(std::move(entries));
}

std::unique_ptr<ReadableFile> RemoteFileSystem::open(const std::string& path) const {
  const std::optional<Entry> entry = find(path);
  if (!entry || entry->is_folder) throw IoError("cannot open " + path + ": there is no such file");
  return open_found(*entry);
}

void throw_if_interrupted() {
  if (TaskContext::is_active() && TaskContext::get().is_interrupted()) {
    throw JobCancelled("the task was cancelled");
  }
}

}  // namespace iskra::detail

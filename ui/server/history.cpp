// Finds event logs, and caches the applications that it has read from them.
#include "ui/server/history.h"

#include <iskra/error.h>

#include <algorithm>

namespace iskra::detail::ui {
namespace {

constexpr std::size_t kMostLoaded = 4;
// A log that still grows is read again, but only after this many times as long as its last reading
// took. So reading takes about a tenth of the server's time at most.
constexpr int kReadingShare = 10;

std::string last_name(const Entry& entry) { return entry.path.substr(entry.path.rfind('/') + 1); }

}  // namespace

History::History(const std::string& path, bool may_be_missing)
    : path_(file_system_for(path).resolve(path)), may_be_missing_(may_be_missing) {
  list();
}

// Refreshes logs_ from the file system.
void History::list() {
  const std::optional<Entry> place = file_system_for(path_).find(path_);
  if (!place && !may_be_missing_) throw IoError("there is no file or folder " + path_);
  logs_.clear();
  if (!place) return;
  if (!log_files(*place).empty()) {
    const std::string name = last_name(*place);
    logs_[name == ".." ? "log" : name] = *place;  // A browser would not send the id "..".
    return;
  }
  for (const Entry& entry : file_system_for(path_).list(path_)) {
    if (entry.is_folder || entry.path.ends_with(".jsonl")) logs_[last_name(entry)] = entry;
  }
}

std::vector<std::string> History::ids() {
  std::vector<std::string> all;
  visit_all([&](const Application& application) { all.push_back(application.started.id); });
  return all;
}

void History::visit_all(const Visitor& visitor) {
  list();
  std::erase_if(ended_, [&](const auto& entry) { return !logs_.contains(entry.first); });
  for (const auto& [id, entry] : logs_) {
    if (const auto known = ended_.find(id); known != ended_.end()) {
      visitor(known->second);
      continue;
    }
    Application application;
    try {
      const LogFiles files = log_files(entry);
      if (files.empty()) continue;
      application = read_log_summary(files);
    } catch (const IoError& error) {  // One bad log must not hide the others.
      application.error = error.what();
      application.state = State::kUnreadable;
    }
    application.started.id = id;
    visitor(application);
    if (application.state == State::kComplete || application.state == State::kFailed)
      ended_.emplace(id, std::move(application));
  }
}

StoredOutput* History::output_of(const std::string& id) {
  if (!logs_.contains(id)) list();
  const auto log = logs_.find(id);
  if (log == logs_.end()) return nullptr;
  if (!output_ || output_->folder() != log->second.path) output_.emplace(log->second.path);
  return &*output_;
}

void History::visit(const std::string& id, const Visitor& visitor) {
  auto held = std::ranges::find_if(
      loaded_, [&](const Loaded& each) { return each.application.started.id == id; });
  const auto start = std::chrono::steady_clock::now();
  if (held == loaded_.end() ||
      (held->application.state == State::kUnfinished && start >= held->next_read)) {
    list();
    const LogFiles files = logs_.contains(id) ? log_files(logs_.at(id)) : LogFiles();
    if (files.empty()) return;
    std::int64_t bytes = 0;
    for (const Entry& file : files) bytes += file.size;
    if (held == loaded_.end() || held->bytes != bytes) {
      if (held != loaded_.end()) loaded_.erase(held);
      held = loaded_.insert(loaded_.begin(), {bytes, read_log(files)});
      held->application.started.id = id;
      held->next_read = start + kReadingShare * (std::chrono::steady_clock::now() - start);
    }
  }
  loaded_.splice(loaded_.begin(), loaded_, held);
  if (loaded_.size() > kMostLoaded) loaded_.pop_back();
  visitor(loaded_.front().application);
}

}  // namespace iskra::detail::ui

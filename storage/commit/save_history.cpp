#include "storage/commit/save_history.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <iskra/detail/record/key.h>
#include <iskra/error.h>

#include <ranges>
#include <set>

#include "core/base/log.h"
#include "core/os/file.h"
#include "storage/commit/leftovers.h"
#include "storage/commit/local_output.h"
#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {
namespace {

// The histories that listings consult. It is never destroyed, since threads may outlive main.
struct OpenHistories {
  static OpenHistories& get() {
    static auto* const kInstance = new OpenHistories;
    return *kInstance;
  }

  std::vector<std::shared_ptr<SaveHistory>> copy() {
    const std::lock_guard lock(mutex);
    return all;
  }

  std::mutex mutex;
  std::vector<std::shared_ptr<SaveHistory>> all;
};

std::string hash_of(std::string_view text) { return fmt::format("{:016x}", hash_bytes(text)); }

bool may_be_of(const Receipt& receipt, const std::string& content) {
  return content.empty() || receipt.content == Receipt::kUnknown ||
         receipt.content == hash_of(content);
}

// One spelling for a destination, which does not change when the folder comes into being.
std::string place_of(const std::string& path) {
  const FileSystem& files = file_system_for(path);
  return files.is_remote() ? files.canonical(path) : local_place_of(path);
}

// How the token of a save starts. An update has its token in the names of its files.
std::string token_of(const std::string& key, int ordinal) {
  return fmt::format("{}{:08x}", key, ordinal);
}

// Whether every file at any depth of a folder is hidden, or comes from an update with this key.
bool holds_only_appended(const FileSystem& files, const std::string& folder,
                         const std::string& key) {
  return std::ranges::all_of(files.children(folder), [&](const Entry& child) {
    if (is_hidden(child)) return true;
    return child.is_folder ? holds_only_appended(files, child.path, key)
                           : name_of(child).find(key) != std::string_view::npos;
  });
}

using FileSizes = std::map<std::string, std::int64_t>;  // By their paths from the destination.

// The visible files at any depth of some folders of a destination.
FileSizes files_in(const std::string& destination, std::vector<std::string> folders) {
  const FileSystem& files = file_system_for(destination);
  FileSizes sizes;
  while (!folders.empty()) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    if (!files.find(folder)) continue;
    for (const Entry& child : files.list(folder)) {
      if (child.is_folder) {
        folders.push_back(child.path);
      } else {
        sizes[child.path.substr(destination.size() + 1)] = child.size;
      }
    }
  }
  return sizes;
}

// Whether a folder holds the files of the save with this receipt, and no others.
bool is_all_that_is_in(const std::string& destination, const Receipt& receipt) {
  return hash_of(encoded(files_in(destination, {destination}))) == receipt.files;
}

// Whether the files of the save with this receipt are among `sizes`, with none missing or changed.
bool has_files_of(FileSizes sizes, const Receipt& receipt) {
  const std::string token = token_of(receipt.key, receipt.ordinal);
  std::erase_if(sizes, [&](const auto& file) {
    const std::string name = file.first.substr(file.first.rfind('/') + 1);
    if (name.find(token) != std::string::npos) return false;
    return is_update(receipt.mode) || !name.starts_with("part-") ||
           name.find(receipt.key) != std::string::npos;
  });
  return hash_of(encoded(sizes)) == receipt.files;
}

// Whether an earlier save's files are as it has left them. For an update it first looks only where
// the last `listing` had them, so that a loop of appends does not list the whole table for each.
bool is_unchanged(const std::string& destination, const Receipt& receipt, FileSizes& listing) {
  const std::string token = token_of(receipt.key, receipt.ordinal);
  std::set<std::string> folders;
  for (const std::string& path : std::views::keys(listing)) {
    if (path.find(token) != std::string::npos)
      folders.insert(parent_path(child_path(destination, path)));
  }
  if (has_files_of(files_in(destination, {folders.begin(), folders.end()}), receipt)) return true;
  listing = files_in(destination, {destination});
  return has_files_of(listing, receipt);
}

[[noreturn]] void throw_refused(const SaveHistory::Request& request, std::string_view reason) {
  throw IoError(fmt::format(
      "{} cannot save into {}: an earlier attempt of this job has saved there, and {}. Going on "
      "could lose rows or double them, so check the folder, and run the job as a new one: as "
      "another IskraJob, or without its folder in iskra.resume.dir",
      request.call, request.destination, reason));
}

}  // namespace

std::shared_ptr<SaveHistory> SaveHistory::open(const SaveOwner& owner, Sync sync) {
  OpenHistories& histories = OpenHistories::get();
  const std::lock_guard lock(histories.mutex);
  for (const std::shared_ptr<SaveHistory>& history : histories.all) {
    if (owner.is_job && history->owner_.token == owner.token) return history;
  }
  return histories.all.emplace_back(std::make_shared<SaveHistory>(owner, sync));
}

void SaveHistory::close() {
  if (owner_.is_job) return;
  OpenHistories& histories = OpenHistories::get();
  const std::lock_guard lock(histories.mutex);
  std::erase_if(histories.all, [&](const auto& history) { return history.get() == this; });
}

bool SaveHistory::is_next_committed(const std::string& destination) {
  const std::lock_guard lock(mutex_);
  Destination& state = destination_at(destination);
  forget_removed_receipts(state);
  return state.earlier.contains(state.next);
}

SaveHistory::Save SaveHistory::begin(const Request& request) {
  const std::lock_guard lock(mutex_);
  Destination& destination = destination_at(request.destination);
  forget_removed_receipts(destination);
  if (!destination.thread) destination.thread = request.thread;
  if (destination.under_way > 0 || destination.thread != request.thread)
    destination.is_ordered = false;
  check_order(destination, request);

  const int ordinal = destination.next++;
  const bool is_replay = destination.earlier.contains(ordinal);
  const bool is_passed = destination.earlier.upper_bound(ordinal) != destination.earlier.end();
  // Failing again leads the program down the path that it took then. A save that needs a new folder
  // fails by itself, with the error that it had then.
  if (!is_replay && is_passed && request.mode != SaveMode::kErrorIfExists) {
    throw IoError(fmt::format(
        "{} failed in an earlier attempt of this job, which then went on to save into {} again, so "
        "it fails in this attempt too",
        request.call, request.destination));
  }
  Receipt receipt{destination.key,        ordinal,         request.mode, hash_of(request.call),
                  destination.is_ordered, Receipt::today()};
  if (!request.content.empty()) receipt.content = hash_of(request.content);
  // With a journal the token must be the same in every attempt, and the journal keeps two drivers
  // from running at once. Without one, a folder of its own keeps an earlier driver out of this
  // one's.
  const std::string token =
      token_of(destination.key, ordinal) + (owner_.keeps_staged ? "" : random_token(4));
  const bool is_emptied = is_replay && !is_passed && !is_update(request.mode) &&
                          destination.earlier.at(ordinal).files != hash_of(encoded(FileSizes())) &&
                          files_in(destination.path, {destination.path}).empty();
  Save save{request, SaveIdentity(token, is_replay), receipt, is_emptied};
  if (is_replay) {
    // A save that is refused here is refused before its tasks have had any effect.
    absl::Cleanup note_failure = [&] { destination.has_failed_replay = true; };
    save.stands = stands(destination, save);
    save.has_accumulated = destination.earlier.at(ordinal).has_accumulated;
    if (!save.stands) check_is_replaceable(destination, save);
    std::move(note_failure).Cancel();
  }
  ++destination.under_way;
  return save;
}

// The program may have read the destination, and then removed it with its receipts.
void SaveHistory::forget_removed_receipts(Destination& destination) {
  if (destination.earlier.lower_bound(destination.next) == destination.earlier.end()) return;
  std::set<int> present;
  for (const Receipt& receipt : receipts_in(file_system_for(destination.path), destination.path)) {
    if (receipt.key == destination.key) present.insert(receipt.ordinal);
  }
  std::erase_if(destination.earlier,
                [&](const auto& entry) { return !present.contains(entry.first); });
}

bool SaveHistory::stands(Destination& destination, const Save& save) {
  const auto earlier = destination.earlier.find(save.receipt.ordinal);
  const auto comes_later = [&](SaveMode mode) {
    return std::any_of(std::next(earlier), destination.earlier.end(),
                       [mode](const auto& later) { return later.second.mode == mode; });
  };
  if (comes_later(SaveMode::kOverwrite)) return true;
  return may_be_of(earlier->second, save.request.content) && !save.is_emptied &&
         (comes_later(SaveMode::kOverwritePartitions) ||
          is_unchanged(destination.path, earlier->second, destination.listing));
}

void SaveHistory::check_is_replaceable(const Destination& destination, const Save& save) {
  const auto earlier = destination.earlier.find(save.receipt.ordinal);
  const Receipt& old = earlier->second;
  const bool is_last_whole_save = !is_update(old.mode) && !destination.was_read_early &&
                                  std::next(earlier) == destination.earlier.end();
  if (save.is_emptied || (is_last_whole_save && is_all_that_is_in(destination.path, old))) return;
  throw_refused(save.request,
                may_be_of(old, save.request.content)
                    ? "the files there have been changed or removed since"
                    : "the program, the input or the captures of that save have changed since, and "
                      "it cannot be taken back");
}

std::optional<std::string> SaveHistory::receipt_for(const Save& save,
                                                    const std::vector<StagedPart>& parts,
                                                    bool has_accumulated) {
  if (save.stands) return std::nullopt;
  Receipt receipt = save.receipt;
  receipt.has_accumulated = has_accumulated;
  FileSizes sizes;
  for (const StagedPart& part : parts) sizes[part.final_name] = part.size;
  receipt.files = hash_of(encoded(sizes));

  const std::lock_guard lock(mutex_);
  const Destination& destination = destination_of(save);
  receipt.is_ordered = destination.is_ordered;
  if (!save.identity.is_replay) return receipt.name();
  check_is_replaceable(destination, save);  // Another job may have saved there meanwhile.
  log(LogLevel::kInfo, "{} replaces what an earlier attempt has saved into {}, since {}",
      save.request.call, destination.path,
      save.is_emptied ? "that has been removed" : "its input or its captures have changed");
  receipt.revision = destination.earlier.at(receipt.ordinal).revision + 1;
  return receipt.name();
}

void SaveHistory::check_order(const Destination& destination, const Request& request) const {
  if (destination.earlier.empty()) return;
  const auto receipts = std::views::values(destination.earlier);
  if (!destination.is_ordered || !std::ranges::all_of(receipts, &Receipt::is_ordered)) {
    throw_refused(request,
                  "several threads save into that folder, so it is not known which of their saves "
                  "those were");
  }
  if (destination.has_failed_replay)
    throw_refused(request, "one of the saves that succeeded then has failed now");
  const auto found = destination.earlier.find(destination.next);
  if (found == destination.earlier.end()) return;
  if (found->second.mode != request.mode ||
      (is_update(request.mode) && found->second.call != hash_of(request.call)))
    throw_refused(request, "did so from another place in the program, or in another mode");
  if (request.mode != SaveMode::kOverwrite) return;
  // An overwrite removes the folders in its destination with their receipts.
  const std::string place = place_of(request.destination);
  for (const auto& [other, state] : destinations_) {
    if (!state.has_committed || !lies_below(other, place)) continue;
    throw_refused(request,
                  fmt::format("had replaced {}, which this attempt has saved again", other));
  }
}

void SaveHistory::end(const Save& save, Outcome outcome) {
  const std::lock_guard lock(mutex_);
  Destination& destination = destination_of(save);
  --destination.under_way;
  if (outcome == Outcome::kSkipped) {
    log(LogLevel::kInfo, "an earlier attempt has committed {} into {}, so it is not applied again",
        save.request.call, destination.path);
  }
  destination.has_staged |= outcome == Outcome::kInterrupted;
  destination.has_committed |= outcome == Outcome::kCommitted;
  const bool has_failed = outcome == Outcome::kFailed || outcome == Outcome::kInterrupted;
  destination.has_failed_replay |= has_failed && save.identity.is_replay;
}

SaveHistory::Destination& SaveHistory::destination_of(const Save& save) {
  const auto is_its = [&](const auto& entry) { return entry.second.key == save.receipt.key; };
  return std::ranges::find_if(destinations_, is_its)->second;
}

void SaveHistory::conclude() {
  const std::lock_guard lock(mutex_);
  for (Destination& destination : std::views::values(destinations_)) {
    try {
      if (std::exchange(destination.has_staged, false)) clear(destination, false);
    } catch (const Error& error) {
      log(LogLevel::kWarn, "staged files may be left behind at {}: {}", destination.path,
          error.what());
    }
    if (owner_.is_job || (destination.next == 0 && destination.earlier.empty())) continue;
    prune_receipts(file_system_for(destination.path), destination.path,
                   [&](const Receipt& receipt) { return receipt.key == destination.key; });
  }
}

SaveHistory::Reading SaveHistory::prepare_to_read(const std::string& folder) {
  Reading reading;
  for (const std::shared_ptr<SaveHistory>& history : OpenHistories::get().copy()) {
    const std::lock_guard lock(history->mutex_);
    history->add_to(reading, folder);
  }
  return reading;
}

bool SaveHistory::is_vacant(const std::string& folder) {
  return std::ranges::any_of(OpenHistories::get().copy(), [&](const auto& history) {
    const std::lock_guard lock(history->mutex_);
    const Destination& destination = history->destination_at(folder);
    if (destination.next != 0) return false;
    const auto first = destination.earlier.find(0);
    if (first == destination.earlier.end() && !destination.had_leftovers) return false;
    if (first != destination.earlier.end() && first->second.mode != SaveMode::kAppend)
      return first->second.mode == SaveMode::kErrorIfExists;
    return holds_only_appended(file_system_for(folder), folder, destination.key);
  });
}

bool SaveHistory::may_have_earlier_attempts() {
  return std::ranges::any_of(OpenHistories::get().copy(),
                             [](const auto& history) { return !history->owner_.is_first; });
}

void SaveHistory::add_to(Reading& reading, const std::string& folder) {
  Destination& destination = destination_at(folder, &reading.has_changed);
  // On a store, kept parts would make a folder without _SUCCESS look like an unfinished save.
  const FileSystem& files = file_system_for(folder);
  if (destination.has_staged && destination.under_way == 0 && files.is_remote() &&
      files.find(child_path(folder, kTemporaryName)) &&
      !files.version(child_path(folder, kSuccessName))) {
    reading.has_changed |= clear(destination, false);
    destination.has_staged = false;
  }
  for (const auto& [ordinal, receipt] : destination.earlier) {
    if (ordinal < destination.next) continue;
    if (receipt.mode == SaveMode::kErrorIfExists) {
      reading.is_created = destination.was_read_early = true;
    } else if (receipt.mode == SaveMode::kAppend) {
      reading.appended_tokens.push_back(token_of(destination.key, ordinal));
    } else {
      throw IoError(fmt::format(
          "cannot read {}: an earlier attempt of this job has overwritten it, with a save that "
          "comes later in the program, so the input that the program had here is gone. That save "
          "is whole; run what follows it as a new job. A program that saves into other folders "
          "than it reads can always be retried",
          folder));
    }
  }
}

SaveHistory::Destination& SaveHistory::destination_at(const std::string& path, bool* has_changed) {
  const std::string place = place_of(path);
  if (const auto found = destinations_.find(place); found != destinations_.end())
    return found->second;
  Destination destination{.path = path, .key = hash_of(owner_.token + ' ' + place)};
  if (!owner_.is_first) {
    destination.had_leftovers = clear(destination, owner_.keeps_staged);
    if (has_changed != nullptr) *has_changed |= destination.had_leftovers;
    destination.has_staged = destination.had_leftovers && owner_.keeps_staged;
    for (Receipt& receipt : receipts_in(file_system_for(path), path)) {
      if (receipt.key != destination.key) continue;
      Receipt& latest = destination.earlier.try_emplace(receipt.ordinal, receipt).first->second;
      if (receipt.revision > latest.revision) latest = std::move(receipt);
    }
  }
  return destinations_[place] = std::move(destination);
}

bool SaveHistory::clear(const Destination& destination, bool keeps_staged) const {
  const FileSystem& files = file_system_for(destination.path);
  const Leftovers leftovers{destination.path, destination.key, keeps_staged, sync_};
  const auto* const store = dynamic_cast<const RemoteFileSystem*>(&files);
  const bool had_output =
      store != nullptr ? clear_remote_outputs(*store, leftovers) : clear_local_outputs(leftovers);
  const bool has_committed =
      std::ranges::count(receipts_in(files, destination.path), destination.key, &Receipt::key) != 0;
  return clear_updates(files, leftovers, has_committed) || had_output;
}

}  // namespace iskra::detail

#include "driver/saves.h"

#include <absl/cleanup/cleanup.h>
#include <iskra/error.h>

#include "core/base/log.h"

namespace iskra::detail {
namespace {

std::string resolved_path(const std::string& path) { return file_system_for(path).resolve(path); }

std::string canonical_path(const std::string& path) {
  return file_system_for(path).canonical(resolved_path(path));
}

void add_parts(std::string_view task_result, std::vector<StagedPart>& parts) {
  for (Reader in(task_result); !in.empty();) parts.push_back(in.read<StagedPart>());
}

}  // namespace

std::thread::id& calling_thread() {
  thread_local std::thread::id id = std::this_thread::get_id();
  return id;
}

Saves::~Saves() {
  if (history_) history_->close();
}

void Saves::set_owner(const Owner& owner) { history_ = SaveHistory::open(owner, sync_); }

bool Saves::save(const Destination& destination, const WriteParts& write) {
  if (!history_) {
    stage_and_commit(destination, nullptr, write);
    return true;
  }
  const SaveHistory::Save owned = history_->begin(
      {resolved_path(destination.path), destination.asked_mode.value_or(destination.mode),
       destination.call, calling_thread(), destination.content});
  auto outcome = SaveHistory::Outcome::kFailed;
  const absl::Cleanup end = [&] { history_->end(owned, outcome); };
  // Tasks that run again for nothing cost time, and if they consume a queue, rows. With a journal
  // the job is resumed, and its tasks do not run.
  if (owned.stands && !owned.has_accumulated && !destination.needs_job && !keeps_staged()) {
    note_saved(destination);
    outcome = SaveHistory::Outcome::kSkipped;
    return false;
  }
  try {
    const bool has_committed = stage_and_commit(destination, &owned, write);
    outcome = has_committed ? SaveHistory::Outcome::kCommitted : SaveHistory::Outcome::kSkipped;
  } catch (const JobCancelled&) {
    if (keeps_staged()) outcome = SaveHistory::Outcome::kInterrupted;
    throw;
  }
  return true;
}

void Saves::note_saved(const Destination& destination) {
  const std::string place = canonical_path(destination.path);
  const std::lock_guard lock(mutex_);
  if (is_update(destination.mode)) {
    saved_.erase(place);
  } else {
    saved_.insert(place);
  }
}

bool Saves::stage_and_commit(const Destination& destination, const SaveHistory::Save* owned,
                             const WriteParts& write) {
  const FileSystem& files = file_system_for(destination.path);
  const std::string folder = files.resolve(destination.path);
  const bool updates = is_update(destination.mode);
  const SaveIdentity identity = owned != nullptr ? owned->identity : SaveIdentity();
  // If a replay is committed after all, it replaces the save's own earlier output.
  const SaveMode mode = identity.is_replay ? SaveMode::kOverwrite : destination.mode;
  Running staged{updates ? stage_update(files, folder, sync_, destination.find_replaced, identity)
                         : files.stage_output(folder, mode, sync_, identity),
                 owned != nullptr && owned->stands};
  const Staging staging{staged.output->staging_folder(),
                        staged.output->name_suffix() + destination.ending, updates};
  if (keeps_staged()) staged.kept = {files, folder, staging.folder};
  std::shared_lock committing(committing_);
  const auto running = [&] {
    const std::lock_guard lock(mutex_);
    return running_.insert(running_.end(), std::move(staged));
  }();
  committing.unlock();
  const absl::Cleanup forget = [&] {
    if (!committing) committing.lock();
    running->output.reset();
    const std::lock_guard lock(mutex_);
    running_.erase(running);
  };
  try {
    std::vector<StagedPart> parts;
    for (const std::string& result : write(staging)) add_parts(result, parts);
    committing.lock();
    if (!running->output) throw JobCancelled("the save was cancelled: the Context has ended");
    std::unique_lock lock(mutex_);
    const bool has_accumulated = running->has_accumulated;
    lock.unlock();
    const std::optional<std::string> receipt =
        owned != nullptr ? history_->receipt_for(*owned, parts, has_accumulated) : std::string();
    if (receipt) {
      running->output->set_receipt(*receipt);
      running->output->commit(parts);
    }
    note_saved(destination);
    return receipt.has_value();
  } catch (const JobCancelled&) {
    if (!keeps_staged() && files.is_remote()) await_killed_();
    if (!committing) committing.lock();
    if (keeps_staged() && running->output) running->output->keep_staged();
    throw;
  } catch (...) {
    // On a store, nothing keeps a task from finishing its file after the folder has gone.
    if (files.is_remote()) await_killed_();
    throw;
  }
}

void Saves::note_accumulation() {
  const std::lock_guard lock(mutex_);
  for (Running& save : running_) save.has_accumulated = true;
}

bool Saves::is_next_committed(const std::string& path) {
  return history_ && history_->is_next_committed(resolved_path(path));
}

bool Saves::is_intact(std::string_view task_result) {
  std::vector<StagedPart> parts;
  add_parts(task_result, parts);
  const std::lock_guard lock(mutex_);
  if (running_.empty()) return false;
  // A result does not say which save it belongs to, but no two parts have one staged name.
  return std::ranges::all_of(running_, &Running::is_committed) ||
         std::ranges::any_of(running_, [&](const Running& save) {
           return std::ranges::all_of(
               parts, [&](const StagedPart& part) { return save.kept.holds(part); });
         });
}

bool Saves::has_saved(const std::string& path) {
  const std::string place = canonical_path(path);
  const std::lock_guard lock(mutex_);
  return saved_.contains(place);
}

void Saves::abandon_all() {
  const std::lock_guard lock(committing_);
  for (Running& save : running_) {
    if (save.output && keeps_staged()) save.output->keep_staged();
    save.output.reset();
  }
  if (history_) history_->close();
}

std::function<void()> Saves::conclusion() const {
  return [history = history_] {
    try {
      if (history) history->conclude();
    } catch (const Error& error) {
      log(LogLevel::kWarn, "files that only a retry needs may be left behind: {}", error.what());
    }
  };
}

}  // namespace iskra::detail

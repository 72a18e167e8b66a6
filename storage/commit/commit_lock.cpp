// The lease that guards a commit on a store. commit_lock.h explains the protocol, and why the order
// of its requests matters.
#include "storage/commit/commit_lock.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <random>

#include "core/base/log.h"
#include "storage/fs/remote/retries.h"
#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {
namespace {

constexpr const char* kTicket = "/_ticket";
constexpr const char* kCommitting = "/_committing";
// Google Cloud Storage takes at most one write to an object each second.
constexpr std::chrono::seconds kRenewalPeriod{1};
constexpr std::chrono::milliseconds kWatchPeriod{250};
constexpr unsigned kMostRandomPeriods = 8;

}  // namespace

CommitLock::CommitLock(const RemoteFileSystem& files, std::string folder, std::string staging)
    : files_(files),
      folder_(std::move(folder)),
      staging_(std::move(staging)),
      lease_(commit_lease()) {
  files_.write_small(staging_ + kTicket, {});
}

void CommitLock::start_heartbeat() {
  renewed_ = Clock::time_point();
  renew();
  renewer_ = std::jthread([this](const std::stop_token& stop) { renew_until_stopped(stop); });
  if (is_lost_) throw_saved_meanwhile(folder_);
}

void CommitLock::acquire(SaveMode mode) {
  start_heartbeat();
  std::vector<std::pair<Entry, std::string>> expired;
  for (const Entry& other : other_saves()) {
    if (mode != SaveMode::kOverwrite) {
      if (heartbeat_of(other)) throw_busy();
    } else if (std::optional<std::string> heartbeat = await_lease_expiry(other)) {
      expired.emplace_back(other, std::move(*heartbeat));
    }
  }
  // A rival that has finished meanwhile has removed this save's ticket.
  if (!has_ticket(files_, staging_)) throw_saved_meanwhile(folder_);
  has_revoked_tickets_ = true;
  remove_other_tickets();
  // A save that was only frozen may have woken before its ticket was removed. Its heartbeat has
  // then changed, and it still believes that it holds the lock.
  for (const auto& [other, heartbeat] : expired) {
    if (heartbeat_of(other) != heartbeat) throw_busy();
  }
}

// A save has no heartbeat while it waits, or two that wait would each take the other for the
// holder.
void CommitLock::acquire_in_turn() {
  StoreWait wait("lock " + folder_ + ", into which another job commits");
  for (;;) {
    for (const Entry& other : other_saves()) await_end_of_commit(other);
    start_heartbeat();
    const auto is_committing = [&](const Entry& other) { return heartbeat_of(other).has_value(); };
    if (std::ranges::none_of(other_saves(), is_committing)) break;
    // Both saves may have seen the other. Pauses of random lengths let one of them go first.
    release();
    wait.pause(kRenewalPeriod + std::random_device()() % kMostRandomPeriods * kWatchPeriod);
  }
  if (!has_ticket(files_, staging_)) throw_saved_meanwhile(folder_);
}

// Returns once another save has no heartbeat. One that stays unchanged for a lease is removed.
void CommitLock::await_end_of_commit(const Entry& save) const {
  StoreWait wait("lock " + folder_ + ", into which another job commits");
  Clock::time_point seen = Clock::now();
  for (std::optional<std::string> heartbeat = heartbeat_of(save); heartbeat;) {
    wait.pause(kWatchPeriod);
    const bool has_expired = Clock::now() - seen >= lease_;
    if (has_expired) {
      // Without its ticket, `iskra finish-save` could not finish a save of the whole folder.
      const bool is_whole_save = name_of({parent_path(save.path)}) == kTemporaryName;
      if (is_whole_save && !files_.version(child_path(folder_, kSuccessName))) throw_busy();
      revoke_ticket(files_, save.path);
    }
    const std::optional<std::string> earlier = std::exchange(heartbeat, heartbeat_of(save));
    if (heartbeat != earlier) {
      seen = Clock::now();
    } else if (has_expired) {
      return files_.remove({save.path + kCommitting});
    }
  }
}

bool CommitLock::is_held() {
  if (is_lost_) return false;
  return Clock::now() - renewed_.load() < lease_ / 2 || renew();
}

void CommitLock::release() {
  if (!renewer_.joinable()) return;
  renewer_ = {};
  files_.remove({staging_ + kCommitting});
}

void CommitLock::remove_other_tickets() const {
  for (const Entry& other : other_saves()) revoke_ticket(files_, other.path);
}

void CommitLock::revoke_ticket(const RemoteFileSystem& files, const std::string& staging) {
  files.remove({staging + kTicket});
}

bool CommitLock::has_ticket(const RemoteFileSystem& files, const std::string& staging) {
  return files.version(staging + kTicket).has_value();
}

std::vector<Entry> CommitLock::other_saves() const {
  std::vector<Entry> saves = saves_into(files_, folder_);
  std::erase_if(saves, [&](const Entry& save) { return save.path == staging_; });
  return saves;
}

std::vector<Entry> CommitLock::saves_into(const RemoteFileSystem& files,
                                          const std::string& folder) {
  std::vector<Entry> saves;
  for (const std::string_view name : {kTemporaryName, kUpdatesName}) {
    std::ranges::copy_if(files.children(child_path(folder, name)), std::back_inserter(saves),
                         &Entry::is_folder);
  }
  return saves;
}

// Rewrites this save's heartbeat, and then checks that its ticket is still there. Returns false if
// the lock is lost.
bool CommitLock::renew() {
  // The thread that holds the mutex may be waiting for the store. This thread polls instead of
  // blocking, so that its own wait can be cancelled.
  const Clock::time_point asked = Clock::now();
  StoreWait wait("renew the lock on " + folder_);
  std::unique_lock lock(renewing_, std::try_to_lock);
  for (; !lock; (void)lock.try_lock()) wait.pause(std::chrono::milliseconds(5));
  if (is_lost_) return false;
  const Clock::time_point start = Clock::now();
  if (start - renewed_.load() < kRenewalPeriod / 2)
    return true;  // Another thread has just renewed the lease.
  if (failure_ && failed_ > asked) std::rethrow_exception(failure_);
  // Rivals watch the file's ETag, which may depend on the content alone, so each heartbeat has new
  // content.
  try {
    files_.write_small(staging_ + kCommitting, std::to_string(++renewals_));
    is_lost_ = !has_ticket(files_, staging_);
  } catch (const IoError&) {
    failure_ = std::current_exception();
    failed_ = Clock::now();
    throw;
  }
  if (!is_lost_) renewed_ = start;
  return !is_lost_;
}

void CommitLock::renew_until_stopped(const std::stop_token& stop) {
  // The thread is shielded, so that a stop does not abandon a heartbeat that is on its way.
  Cancellation::current() = {stop, true};
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, kRenewalPeriod, [&] { return stop.stop_requested(); })) {
    try {
      if (!renew()) return;
    } catch (const std::exception&) {
      // If the store stays unreachable, is_held() tries to renew too, and throws that failure.
    }
  }
}

std::optional<std::string> CommitLock::heartbeat_of(const Entry& save) const {
  const std::optional<FileVersion> version = files_.version(save.path + kCommitting);
  return version ? std::optional(version->tag) : std::nullopt;
}

// Watches another save's heartbeat. Returns it once it has not changed for a whole lease, or
// nothing once it is gone. Throws if the heartbeat goes on, since that save is then alive.
std::optional<std::string> CommitLock::await_lease_expiry(const Entry& save) const {
  // If two saves watch each other, the one with the greater token gives up first, so that the other
  // can go on.
  int changes_left = staging_ < save.path ? 4 : 1;
  std::optional<std::string> heartbeat = heartbeat_of(save);
  if (heartbeat) {
    log(LogLevel::kInfo, "another job has begun to commit into {}; waiting to see if it still runs",
        folder_);
  }
  for (Clock::time_point seen = Clock::now(); heartbeat && Clock::now() - seen < lease_;) {
    std::this_thread::sleep_for(kWatchPeriod);
    const std::optional<std::string> earlier = std::exchange(heartbeat, heartbeat_of(save));
    if (!heartbeat || heartbeat == earlier) continue;
    if (--changes_left == 0) throw_busy();
    seen = Clock::now();
  }
  return heartbeat;
}

void CommitLock::throw_busy() const {
  throw IoError(
      fmt::format("another job has begun to commit into {}; let it finish, or if it was killed, "
                  "remove the folder or overwrite it",
                  folder_));
}

}  // namespace iskra::detail

// The lease that guards a commit on a store. commit_lock.h explains the protocol, and why the order
// of its requests matters.
#include "storage/commit/commit_lock.h"

#include <fmt/core.h>
#include <iskra/error.h>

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

}  // namespace

CommitLock::CommitLock(const RemoteFileSystem& files, std::string folder, std::string staging)
    : files_(files),
      folder_(std::move(folder)),
      staging_(std::move(staging)),
      lease_(commit_lease()) {
  files_.write_small(staging_ + kTicket, {});
}

void CommitLock::acquire(SaveMode mode) {
  renew();
  renewer_ = std::jthread([this](const std::stop_token& stop) { renew_until_stopped(stop); });
  if (is_lost_) throw_saved_meanwhile(folder_);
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
  for (const Entry& other : other_saves()) files_.remove({other.path + kTicket});
}

bool CommitLock::has_ticket(const RemoteFileSystem& files, const std::string& staging) {
  return files.version(staging + kTicket).has_value();
}

std::vector<Entry> CommitLock::other_saves() const {
  std::vector<Entry> saves = files_.children(parent_path(staging_));
  std::erase_if(saves, [&](const Entry& save) { return save.path == staging_ || !save.is_folder; });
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

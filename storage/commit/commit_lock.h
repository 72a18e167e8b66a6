// Lets one job at a time commit into a folder of a store, using only what every store has: after a
// write, every reader and every listing sees it.
//
// Each save has a folder _temporary/TOKEN, with two marks:
//
//   _ticket       is written when the save begins. A job that commits removes the tickets of all
//                 others, so of saves that overlap in time, at most one succeeds.
//   _committing   is written before the save looks for other such marks, so of two saves that
//                 commit at once, at least one sees the other. It is rewritten every second.
//
// A _committing that stays unchanged for a lease is taken for that of a job that was killed. That
// job may only have been frozen, so the order matters. The holder rewrites its mark, and then looks
// for its ticket. A job that takes over removes that ticket, and then looks at the mark once more.
// So either the holder learns that it has lost the lock, or its rival learns that it lives.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {

// Its calls throw IoError. Several threads may call is_held() at once.
class CommitLock {
 public:
  // Writes the ticket into `staging`, which is _temporary/TOKEN in `folder`.
  CommitLock(const RemoteFileSystem& files, std::string folder, std::string staging);

  // Only an overwrite waits for another job's mark to expire; any other save fails at once.
  void acquire(SaveMode mode);

  // Whether acquire(), even if it then failed, may have removed the ticket of another save.
  [[nodiscard]] bool has_revoked_tickets() const { return has_revoked_tickets_; }

  // Whether no other job can have taken over yet. It asks the store only after a long silence.
  [[nodiscard]] bool is_held();

  // Lets the next job in without a wait.
  void release();

  // Makes every other save that is under way fail.
  void remove_other_tickets() const;

  // Whether no other save has taken the lock since the one with this staging folder began.
  static bool has_ticket(const RemoteFileSystem& files, const std::string& staging);

  // The folders of other saves, running or killed.
  [[nodiscard]] std::vector<Entry> other_saves() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool renew();
  void renew_until_stopped(const std::stop_token& stop);
  [[nodiscard]] std::optional<std::string> heartbeat_of(const Entry& save) const;
  [[nodiscard]] std::optional<std::string> await_lease_expiry(const Entry& save) const;
  [[noreturn]] void throw_busy() const;

  const RemoteFileSystem& files_;
  std::string folder_;
  std::string staging_;
  Clock::duration lease_;
  bool has_revoked_tickets_ = false;

  std::mutex renewing_;
  int renewals_ = 0;
  // The last renewal that failed. The threads that waited for it share its failure, since each
  // would else wait out the request's limit in turn.
  std::exception_ptr failure_;
  Clock::time_point failed_;
  std::atomic<Clock::time_point> renewed_{};  // When the last renewal that succeeded began.
  std::atomic<bool> is_lost_ = false;
  std::jthread renewer_;
};

}  // namespace iskra::detail

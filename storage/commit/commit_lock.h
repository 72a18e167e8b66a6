// A lease that lets one job at a time commit into a folder of a store. It relies only on what every
// store offers: after a write, every reader and every listing sees it.
//
// Each save has a folder _temporary/TOKEN, with two marker files:
//
//   _ticket       is written when the save begins. A job that commits revokes (removes) the
//                 tickets of all others, so of saves that overlap in time, at most one succeeds.
//   _committing   is the heartbeat. A save writes it before it looks for those of others, so of
//                 two saves that commit at once, at least one sees the other. It is rewritten
//                 every second.
//
// A heartbeat that stays unchanged for a whole lease is taken for that of a job that was killed.
// That job may only have been frozen, so the order matters. The holder rewrites its heartbeat, and
// then looks for its ticket. A job that takes over removes that ticket, and then looks at the
// heartbeat once more. So either the holder learns that it has lost the lock, or its rival learns
// that the holder is alive.
//
// An update (see table_update.h) has its folder in _iskra_updates instead. It waits for its turn,
// and revokes no ticket of another update that is alive, so updates that overlap in time all
// succeed.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {

// One save's claim on a folder. The save's RemoteOutput owns it, on the driver. Several threads may
// call is_held() and the const methods at once; the rest is for the thread that runs the save.
// Calls throw IoError.
class CommitLock {
 public:
  // Writes the ticket into `staging`, which is the save's own folder in `folder`.
  CommitLock(const RemoteFileSystem& files, std::string folder, std::string staging);

  // Takes the lock, starts a thread that renews it, and revokes the tickets of all other saves.
  // Throws if another save holds the lock, or has committed since this one began. Only an overwrite
  // waits for another job's lease to expire; any other save fails at once.
  void acquire(SaveMode mode);

  // Takes the lock for an update, once every other save has ended its commit or let its lease
  // expire. Throws if a save of the whole folder has committed since this one began, or was cut
  // off.
  void acquire_in_turn();

  // Whether acquire(), even if it then failed, may have removed the ticket of another save.
  [[nodiscard]] bool has_revoked_tickets() const { return has_revoked_tickets_; }

  // Whether it is certain that no other job has taken over. It asks the store only if the last
  // renewal is more than half a lease old.
  [[nodiscard]] bool is_held();

  // Stops renewing and removes the heartbeat, so that the next job need not wait out the lease.
  void release();

  // Makes every other save that is under way fail.
  void remove_other_tickets() const;

  // Whether no other save has taken the lock since the one with this staging folder began.
  static bool has_ticket(const RemoteFileSystem& files, const std::string& staging);

  // Makes the save with this staging folder fail, and keeps `iskra finish-save` from finishing it.
  static void revoke_ticket(const RemoteFileSystem& files, const std::string& staging);

  // The staging folders of the other saves into this folder, whether they run or were killed.
  [[nodiscard]] std::vector<Entry> other_saves() const;
  static std::vector<Entry> saves_into(const RemoteFileSystem& files, const std::string& folder);

 private:
  using Clock = std::chrono::steady_clock;

  void start_heartbeat();
  void await_end_of_commit(const Entry& save) const;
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

  std::mutex renewing_;  // Held during a renewal. It guards the next three members.
  int renewals_ = 0;
  // The last renewal that failed, and when. The threads that waited for that renewal share its
  // failure. Otherwise each of them would wait out the request's time limit in turn.
  std::exception_ptr failure_;
  Clock::time_point failed_;
  std::atomic<Clock::time_point> renewed_{};  // When the last renewal that succeeded began.
  std::atomic<bool> is_lost_ = false;
  std::jthread renewer_;
};

}  // namespace iskra::detail

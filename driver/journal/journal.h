// An application's journal: what its earlier runs have finished, and a thread that writes down what
// this run finishes. docs/resuming.md describes it for users. The Session owns it, and any thread
// may call it.
//
// No entry has to reach the folder, and none has to be synced. One that is missing costs its task
// again, and a copy is checked when it is restored. So once the journal is open, its failures are
// only warnings.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "driver/journal/claim.h"
#include "driver/journal/identity.h"
#include "driver/journal/log.h"

namespace iskra::detail {

class Journal {
 public:
  // Claims the application's folder in iskra.resume.dir, and reads it. Throws IoError.
  Journal(const Settings& settings, const std::optional<Script>& script,
          const std::optional<JobAttempt>& job);

  // These are called with no lock held.
  struct Observer {
    std::function<void(Resumed)> announce;
    // It is called when a later run has claimed the journal, so that this run must stop its jobs.
    std::function<void(const std::string& reason)> taken_over;
  };
  // Starts to write. Call it once, before any job. Throws IoError.
  void begin(int default_parallelism, Observer observer);

  // Writes what is left, or removes the journal if the application has succeeded. It never throws.
  // Call it once, when the executors have ended.
  void end(bool has_succeeded);

  // These two are the first run's. Outside an IskraJob, the token outlasts a change of the program
  // and a damaged log, so that the earlier saves are still known.
  [[nodiscard]] const std::string& token() const { return header_.token; }
  [[nodiscard]] int default_parallelism() const { return header_.default_parallelism; }

  [[nodiscard]] AttemptId first_attempt() const;
  [[nodiscard]] std::string copy_folder() const;
  [[nodiscard]] bool is_authenticated() const { return !identity_.key.secret.empty(); }
  [[nodiscard]] const Fingerprint& program() const { return identity_.program; }

  // Hands out the earlier runs' tasks for a job. Each is handed out once.
  std::vector<FinishedTask> take_tasks(const Plan& plan);

  // These two only queue, and may be called under the driver's lock.
  void record(RecordTask command);
  void drop(RddId rdd);

  // Lets the copies of the RDDs go that have been dropped so far. They wait for a job's success,
  // because a program that is failing also drops its RDDs, as its stack unwinds.
  void job_succeeded();

  [[nodiscard]] std::optional<std::string> note(const Fingerprint& key);
  // Writes the note before it returns.
  void set_note(const Fingerprint& key, const std::string& value);

  // Writes all that has been queued.
  void flush();

  void announce_loss(std::string text) const { observer_.announce({std::move(text), 0, true}); }

 private:
  void keep_writing(const std::stop_token& stop);
  void renew_claim();
  void warn_of_failure(const std::function<void()>& step);

  const JournalIdentity identity_;
  const JournalFolder folder_;
  JournalHeader header_;
  Observer observer_;

  std::mutex writing_;  // Guards the next three members. It is taken before `mutex_`.
  Claim claim_;
  std::optional<SegmentWriter> log_;  // Empty before begin(), and once the claim is lost.
  bool has_warned_ = false;

  std::mutex mutex_;  // Guards the members below.
  EarlierRuns earlier_;
  int unknown_jobs_ = 0;
  std::uint64_t result_bytes_ = 0;  // Of the results in the journal.
  std::vector<JournalEntry> queue_;
  // The names of the copies: by their shuffle's writer, then once that is dropped, and then once
  // they may be removed.
  std::map<RddId, std::vector<std::string>> copies_;
  std::vector<std::string> dropped_copies_;
  std::vector<std::string> unwanted_copies_;

  std::jthread writer_;
};

}  // namespace iskra::detail

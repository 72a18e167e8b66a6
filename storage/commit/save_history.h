// Lets an attempt of a job know the saves of the attempts before it, so that none is applied twice.
//
// A retry runs the program again from its start. So a save is known by its destination and by its
// ordinal, which counts the job's saves into that destination. Each commit leaves a receipt with
// that ordinal (receipts.h). When an attempt first touches a destination, to save or to read, it
// clears what earlier attempts have left there (leftovers.h), and reads their receipts. A save that
// has a receipt is then a *replay*: its commit is skipped, and so is its job unless the program
// needs that to run, as it does for the sake of accumulators.
//
// That is right only if the program makes the same saves in the same order. Where the history shows
// that it may not have, the save is refused, since a guess could lose rows or double them:
//
//   - The receipt is of another mode, or is that of an update at another place in the program.
//   - The save's files are no longer as it has left them.
//   - Several threads have saved into the destination, so their order may differ.
//   - A save failed in one attempt and not in the other, and the program went on.
//
// The receipt also has a fingerprint of the save's job. If that differs, because an input or a
// capture has changed, a save of a whole folder replaces its own earlier output, and an update is
// refused.
//
// Any thread may call it.
#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "storage/commit/receipts.h"

namespace iskra::detail {

// The job to which an application's saves belong.
struct SaveOwner {
  std::string token;  // It is the same in every attempt of the job, and in no other job.
  // Whether there is a journal, with which a later attempt can take up staged parts.
  bool keeps_staged = false;
  // Whether the job is an IskraJob. All the Contexts of the process then have one token, and the
  // job can be retried even after they have succeeded, so its receipts stay.
  bool is_job = false;
  bool is_first = false;  // Whether it is certain that there was no earlier attempt.
};

class SaveHistory {
 public:
  // A save as the program has asked for it.
  struct Request {
    std::string destination;  // Resolved.
    SaveMode mode = SaveMode::kErrorIfExists;
    std::string call;  // As in "save_as_text_file at main.cpp:12".
    std::thread::id thread;
    std::string content;  // The fingerprint of its job, or empty.
  };

  // A save that has begun.
  struct Save {
    Request request;
    SaveIdentity identity;
    Receipt receipt;
    bool is_emptied = false;       // It is a replay of a whole folder, which now holds nothing.
    bool stands = false;           // It is a replay, whose earlier commit is to stay as it is.
    bool has_accumulated = false;  // The job of that earlier commit has added to an accumulator.
  };

  enum class Outcome : std::uint8_t {
    kCommitted,
    kSkipped,
    kFailed,
    kInterrupted  // It has not committed, and its staged parts were kept.
  };

  // Returns the owner's history. Listings consult it until it is closed.
  static std::shared_ptr<SaveHistory> open(const SaveOwner& owner, Sync sync);
  // Does nothing for an IskraJob, whose history lasts as long as the process.
  void close();

  SaveHistory(SaveOwner owner, Sync sync) : owner_(std::move(owner)), sync_(sync) {}

  [[nodiscard]] bool keeps_staged() const { return owner_.keeps_staged; }

  // Whether the next save into this resolved destination will be a replay.
  [[nodiscard]] bool is_next_committed(const std::string& destination);

  // Gives a save its identity, or throws IoError if it is refused. end() must follow.
  Save begin(const Request& request);
  // For a save whose parts are all staged: returns the name of the receipt to commit it with, or
  // nothing if the earlier commit stands. Throws IoError if the earlier commit is out of date, and
  // can no longer be replaced.
  std::optional<std::string> receipt_for(const Save& save, const std::vector<StagedPart>& parts,
                                         bool has_accumulated);
  void end(const Save& save, Outcome outcome);

  // For an application that has succeeded: removes the staged parts that it has kept, and unless it
  // is an IskraJob, its receipts. A failure is a warning.
  void conclude();

  // What earlier attempts have done to a folder, of which a reader must know.
  struct Reading {
    bool has_changed = false;  // Leftovers have just been cleared, so a listing is out of date.
    // These two are about the saves that this attempt has yet to reach.
    bool is_created = false;                   // One of them has made the folder.
    std::vector<std::string> appended_tokens;  // Their files have these in their names.
  };

  // Asks every open history about a resolved folder that is about to be read. Throws IoError if an
  // earlier attempt has replaced data there, with a save that this attempt has yet to reach.
  static Reading prepare_to_read(const std::string& folder);

  // Whether this resolved folder was absent at this point of an earlier attempt, and has come into
  // being since through the job's own save.
  static bool is_vacant(const std::string& folder);

  // Whether prepare_to_read() can have anything to say. If not, a reader need not look for traces.
  static bool may_have_earlier_attempts();

 private:
  struct Destination {
    std::string path;
    std::string key;
    std::map<int, Receipt> earlier;  // The receipts of earlier attempts, by ordinal.
    int next = 0;                    // The ordinal of the next save.
    int under_way = 0;
    std::optional<std::thread::id> thread;  // The thread that began the first save there.
    bool is_ordered = true;
    bool had_leftovers = false;
    bool has_staged = false;      // Whether staged parts may have been kept there.
    bool was_read_early = false;  // Whether it was read ahead of the save that made it.
    bool has_failed_replay = false;
    bool has_committed = false;  // Whether this attempt has committed a save there.
    // The last listing of the whole folder, which shows where to look for an update's files.
    std::map<std::string, std::int64_t> listing;
  };

  // These need `mutex_`.
  Destination& destination_of(const Save& save);
  Destination& destination_at(const std::string& path, bool* has_changed = nullptr);
  static void forget_removed_receipts(Destination& destination);
  bool clear(const Destination& destination, bool keeps_staged) const;
  void check_order(const Destination& destination, const Request& request) const;
  static bool stands(Destination& destination, const Save& save);
  static void check_is_replaceable(const Destination& destination, const Save& save);
  void add_to(Reading& reading, const std::string& folder);

  const SaveOwner owner_;
  const Sync sync_;
  std::mutex mutex_;                                 // It is held while leftovers are cleared.
  std::map<std::string, Destination> destinations_;  // By canonical path.
};

}  // namespace iskra::detail

// The broadcasts on one executor. Any thread may call it.
//
// The first task to read a broadcast asks the driver where to get it, and fetches it from the
// driver or from a peer. The encoding then stays in a BlobStore, from which peers fetch it in turn.
// The decoded value is in memory only while it is in use. So that the rounds of an iterative job
// need not decode it again, it stays after its job until another job has done without it, another
// broadcast is loaded, or the executor is idle.
#pragma once

#include <iskra/broadcast.h>

#include <map>
#include <optional>
#include <set>

#include "core/base/ids.h"
#include "core/os/blob_store.h"
#include "executor/blocks/fetcher.h"
#include "executor/shared/made_once.h"

namespace iskra::detail {

class BroadcastCache {
 public:
  using Send = std::function<void(wire::ToDriver)>;
  // Values that have left the cache. Freeing them may take long, so the caller chooses the thread.
  using Released = std::vector<std::shared_ptr<const void>>;

  // Without a `driver` to fetch from, the executor is in the driver's process, and reads its table.
  BroadcastCache(std::string folder, std::optional<wire::Peer> driver, Fetcher& fetcher, Send send)
      : blobs_(std::move(folder)),
        driver_(std::move(driver)),
        fetcher_(fetcher),
        send_(std::move(send)) {}

  // The value, for a task of `job`. Throws UsageError if the broadcast was destroyed, and Error if
  // it cannot fit in this process's container.
  std::shared_ptr<void> get(BroadcastId id, BroadcastDecoder decode, JobId job, const Task& task,
                            const Client::OnWait& on_wait);

  // Keeps the value in memory until the broadcast is dropped.
  void pin(BroadcastId id);

  // Takes the driver's answer. If no task waits for it any longer, the driver is told so.
  void deliver(wire::BroadcastSource source);

  // The encoding, for a peer, or null.
  std::shared_ptr<const Blob> stored(BroadcastId id);

  [[nodiscard]] Released drop(BroadcastId id);
  [[nodiscard]] Released end_job(JobId job);
  // Releases the values that no running job has used.
  [[nodiscard]] Released release_unused();

 private:
  struct Entry {
    MadeOnce value;
    std::shared_ptr<const Blob> bytes;
    std::uint64_t footprint = 0;
    bool is_pinned = false;
    int getters = 0;                              // How many tasks are in `get` for it.
    bool is_dropped = false;                      // The last of those removes the entry.
    std::optional<wire::BroadcastSource> source;  // The answer, until the asking task takes it.
  };

  std::shared_ptr<const Blob> load(BroadcastId id, Entry& entry, const Task& task,
                                   const Client::OnWait& on_wait);
  wire::BroadcastSource ask_driver(BroadcastId id, Entry& entry, const Task& task);
  // Returns false if a peer could not give it, so that another source is worth a try.
  bool fetch(const wire::BroadcastSource& source, Blob& into, const Client::OnWait& on_wait);
  void report(BroadcastId id, wire::BroadcastFetched::Outcome outcome);
  Released release_unused_except(const std::set<BroadcastId>& spared);

  BlobStore blobs_;
  const std::optional<wire::Peer> driver_;
  Fetcher& fetcher_;
  const Send send_;

  std::mutex mutex_;
  std::condition_variable answered_;
  std::map<BroadcastId, std::shared_ptr<Entry>> entries_;
  std::map<BroadcastId, Entry*> asking_;         // Those whose task waits for the driver.
  std::set<BroadcastId> decoded_;                // Those that may have a value.
  std::map<JobId, std::set<BroadcastId>> uses_;  // By the jobs that are running.
};

}  // namespace iskra::detail

// How the handles that users' functions capture, such as broadcasts and accumulators, find their
// values. A handle holds only an id. On a thread that runs a task it asks that task, and on any
// other thread it looks in the driver's process-wide table.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/broadcast.h>
#include <iskra/detail/engine/task.h>

#include <functional>
#include <memory>
#include <string>

#include "core/os/blob_store.h"
#include "core/plan/fingerprint.h"

namespace iskra::detail {

// A Task that also resolves the ids of broadcasts and accumulators, and keeps the objects of
// per_executor. Only the task's thread may call it.
class RunningTask : public Task {
 public:
  virtual const void* broadcast(BroadcastId id, BroadcastDecoder decode) = 0;
  virtual AccumulatorCell& accumulator(AccumulatorId id, MakeCell make) = 0;
  virtual void* executor_object(const std::type_info& maker, std::string_view key,
                                const std::function<std::shared_ptr<void>()>& make) = 0;

 protected:
  using Task::Task;
  ~RunningTask() = default;
};

// Makes `task` the current task of this thread, or none if it is null. The caller keeps ownership.
void set_running_task(RunningTask* task);

// Throws UsageError if this thread runs a task. `what` starts the message, and says what was
// attempted, as in "an RDD was used".
void check_on_driver(std::string_view what);

// Owns the broadcasts and accumulators of one application, and removes them from the process-wide
// table when it is destroyed. The Session owns it, and any thread may call it.
class SharedVariables {
 public:
  // Large broadcasts wait on disk, in `folder`. `drop` frees the executors' copies of a broadcast.
  SharedVariables(std::string folder, std::function<void(BroadcastId)> drop)
      : blobs_(std::move(folder)), drop_(std::move(drop)) {}
  SharedVariables(const SharedVariables&) = delete;
  SharedVariables& operator=(const SharedVariables&) = delete;
  ~SharedVariables();

  // `footprint` is about how much memory the decoded value takes. Throws IoError.
  BroadcastId add_broadcast(std::string_view bytes, std::uint64_t footprint);
  // `site` is the user's call that has made it. The engine's own accumulators have none.
  AccumulatorId add_accumulator(std::unique_ptr<AccumulatorCell> cell, std::string initial,
                                std::string site = {});

 private:
  BlobStore blobs_;
  std::function<void(BroadcastId)> drop_;
};

// Stands for the values of all broadcasts that this process has made so far. A function's captures
// show only a broadcast's id, and not even that it is one.
Fingerprint fingerprint_of_broadcasts();

// Returns an accumulator's encoded value on the driver and clears it, both at once.
std::string take_accumulator_value(AccumulatorId id);

struct AccumulatorSummary {
  std::string site;
  std::string value;  // See AccumulatorCell::summary.
};
// Returns what the UI shows of an accumulator, or nothing unless it was made with a site.
std::optional<AccumulatorSummary> summarize_accumulator(AccumulatorId id);

struct EncodedBroadcast {
  std::shared_ptr<const Blob> bytes;  // Null if the broadcast was destroyed.
  std::uint64_t footprint = 0;
};
// Looks a broadcast up in the driver's table.
EncodedBroadcast find_broadcast(BroadcastId id);
std::shared_ptr<void> decode_broadcast(const Blob& bytes, BroadcastDecoder decode);
[[noreturn]] void throw_broadcast_gone();

}  // namespace iskra::detail

#include "executor/shuffle/block_readers.h"

#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>

#include <algorithm>

namespace iskra::detail {
namespace {

// The most peers that a task has asked at a time; each holds a window of bytes in flight.
constexpr std::size_t kMostPeersAtOnce = 8;
constexpr std::size_t kSmallFrameBytes = std::size_t{8} << 10;

class ShuffleBlocks final : public Stream {
 public:
  ShuffleBlocks(TaskAttempt& task, ShuffleId shuffle, const wire::Locations& locations, int block)
      : task_(task),
        shuffle_(shuffle),
        locations_(locations),
        block_(block),
        local_(task.services().shuffles, shuffle, block, as_span(locations.attempts())) {}

  // Small frames are joined, so that operators get batches that are worth their cost.
  RawBatch next() override {
    joined_.clear();
    try {
      while (map_ < locations_.attempts_size() && joined_.size() < kSmallFrameBytes) {
        if (map_ == asked_until_) ask_ahead();
        const std::string_view stored = is_local(map_) ? next_local() : next_remote();
        if (stored.empty()) {
          ++map_;
          continue;
        }
        const std::string_view frame = decode_block(stored);
        if (joined_.size() == 0 && frame.size() >= kSmallFrameBytes) return as_frame(frame);
        joined_.write_bytes(frame);
      }
    } catch (const IoError& error) {
      fail(map_, error);
    }
    return as_frame(joined_.bytes());
  }

 private:
  struct Asked {
    BlockRequest request;
    bool other_node;
  };

  [[nodiscard]] bool is_local(int map) const {
    const int holder = locations_.executors(map);
    return holder == task_.executor_id() || ExecutorId{holder} == kSharedVolume;
  }

  std::string_view decode_block(std::string_view stored) {
    if (const auto frame = try_decode_frame(stored, scratch_)) return *frame;
    throw_damaged(
        fmt::format("block {} of shuffle-{}-{}", block_, raw(shuffle_), locations_.attempts(map_)));
  }

  std::string_view next_local() {
    if (!local_.in_block()) local_.start(map_);
    const std::string_view frame = local_.next_frame();
    task_.metrics().set_local_bytes(task_.metrics().local_bytes() + frame.size());
    return frame;
  }

  std::string_view next_remote() {
    Asked& asked = asked_.at(locations_.executors(map_));
    const std::string_view frame = asked.request.next_frame(received_);
    wire::Metrics& metrics = task_.metrics();
    metrics.set_remote_bytes(metrics.remote_bytes() + frame.size());
    if (asked.other_node) metrics.set_other_node_bytes(metrics.other_node_bytes() + frame.size());
    return frame;
  }

  // Sends one request to each peer that holds one of the next blocks.
  void ask_ahead() {
    std::map<int, std::pair<int, wire::Fetch>> requests;
    const int most = std::min(locations_.attempts_size(), map_ + kMostBlocksPerRequest);
    for (; asked_until_ < most; ++asked_until_) {
      if (is_local(asked_until_)) continue;
      const int holder = locations_.executors(asked_until_);
      if (requests.size() == kMostPeersAtOnce && !requests.contains(holder)) break;
      auto& [first_map, request] =
          requests.try_emplace(holder, asked_until_, wire::Fetch{}).first->second;
      request.add_attempts(locations_.attempts(asked_until_));
    }
    asked_.clear();
    for (auto& [holder, entry] : requests) ask(holder, entry.first, entry.second);
  }

  void ask(int holder, int first_map, wire::Fetch& request) {
    request.set_rdd(raw(shuffle_));
    request.set_partition(block_);
    Services& services = task_.services();
    const auto peer = std::ranges::find(locations_.peers(), holder, &wire::Peer::id);
    if (peer == locations_.peers().end()) throw_malformed();
    try {
      asked_.emplace(holder, Asked{BlockRequest(services.peers, *peer, request, task_.on_wait()),
                                   peer->node() != services.self.node()});
    } catch (const IoError& error) {
      fail(first_map, error);
    }
  }

  [[noreturn]] void fail(int map, const IoError& error) {
    wire::FetchFailure failure;
    failure.set_shuffle(raw(shuffle_));
    failure.set_map(map);
    failure.set_attempt(locations_.attempts(map));
    failure.set_holder(locations_.executors(map));
    const std::string holder = ExecutorId{failure.holder()} == kSharedVolume
                                   ? "the shared volume (iskra.shuffle.sharedDir)"
                                   : fmt::format("executor {}", failure.holder());
    failure.set_message(
        fmt::format("cannot fetch map output {} from {}: {}", map, holder, error.what()));
    task_.fail_fetch(std::move(failure));
  }

  TaskAttempt& task_;
  ShuffleId shuffle_;
  const wire::Locations& locations_;
  int block_;
  int map_ = 0;
  int asked_until_ = 0;
  std::map<int, Asked> asked_;
  MapOutputReader local_;
  Buffer<char> received_;
  Buffer<char> scratch_;
  Writer joined_;
};

class RemoteFrames final : public Stream {
 public:
  RemoteFrames(TaskAttempt& task, const wire::Peer& peer, const wire::Fetch& request)
      : request_(task.services().peers, peer, request, task.on_wait()),
        first_(request_.next_frame(received_)) {}

  RawBatch next() override {
    const std::optional<std::string_view> first = std::exchange(first_, std::nullopt);
    return as_frame(first ? *first : request_.next_frame(received_));
  }

 private:
  BlockRequest request_;
  Buffer<char> received_;
  std::optional<std::string_view> first_;  // Read early, to learn whether the block is there.
};

class CachedFrames final : public Stream {
 public:
  CachedFrames(TaskAttempt& task, BlockId id, StreamPtr stored)
      : task_(task), id_(id), frames_(decode_stored_frames(std::move(stored), "it")) {}

  RawBatch next() override {
    try {
      return frames_->next();
    } catch (const IoError& error) {
      fail(task_, id_, error);
    }
  }

  [[noreturn]] static void fail(TaskAttempt& task, BlockId id, const IoError& error) {
    task.fail_block(id, fmt::format("cannot read cached partition {} of RDD {}: {}", id.partition,
                                    raw(id.rdd), error.what()));
  }

 private:
  TaskAttempt& task_;
  BlockId id_;
  StreamPtr frames_;
};

}  // namespace

StreamPtr read_shuffle_blocks(TaskAttempt& task, const PlanNode& writer, int block) {
  const wire::Locations* const locations = task.locations(writer.shuffle());
  if (locations == nullptr || locations->attempts_size() != writer.definition->partitions) {
    // The driver counted on a cached block that has gone since, and skipped this shuffle.
    wire::FetchFailure failure;
    failure.set_map(-1);
    failure.set_message("a cached block is gone, and so is the map output that it came from");
    task.fail_fetch(std::move(failure));
  }
  return std::make_unique<ShuffleBlocks>(task, writer.shuffle(), *locations, block);
}

StreamPtr read_cached(TaskAttempt& task, BlockId id, const BlockPtr& block) {
  try {
    return std::make_unique<CachedFrames>(task, id, read_stored_frames(block));
  } catch (const IoError& error) {
    CachedFrames::fail(task, id, error);
  }
}

StreamPtr fetch_cached(TaskAttempt& task, BlockId id, const wire::Peer& peer) {
  wire::Fetch request;
  request.set_rdd(raw(id.rdd));
  request.set_partition(id.partition);
  request.set_checksum(id.checksum);
  try {
    return std::make_unique<CachedFrames>(task, id,
                                          std::make_unique<RemoteFrames>(task, peer, request));
  } catch (const IoError&) {
    return nullptr;
  }
}

}  // namespace iskra::detail

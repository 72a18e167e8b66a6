#include "executor/cache/cached_readers.h"

#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>

namespace iskra::detail {
namespace {

class RemoteFrames final : public Stream {
 public:
  // It reads the first header at once, to learn whether the block is there.
  explicit RemoteFrames(std::unique_ptr<Pieces> answer)
      : answer_(std::move(answer)), first_(answer_->next()) {}

  RawBatch next() override {
    const PieceHeader piece = first_ ? *std::exchange(first_, std::nullopt) : answer_->next();
    return piece.kind == PieceKind::kEnd ? RawBatch{} : as_frame(answer_->take(received_));
  }

 private:
  std::unique_ptr<Pieces> answer_;
  std::optional<PieceHeader> first_;
  Buffer<char> received_;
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

StreamPtr read_cached(TaskAttempt& task, BlockId id, const BlockPtr& block) {
  if (StreamPtr frames = read_frames_in_memory(block)) return frames;
  try {
    return std::make_unique<CachedFrames>(task, id, read_stored_frames(block));
  } catch (const IoError& error) {
    CachedFrames::fail(task, id, error);
  }
}

StreamPtr fetch_cached(TaskAttempt& task, BlockId id, const wire::Peer& peer) {
  wire::Request request;
  describe_block(id, *request.mutable_cached_block());
  try {
    return std::make_unique<CachedFrames>(
        task, id,
        std::make_unique<RemoteFrames>(task.services().fetcher.ask(peer, request, task.on_wait())));
  } catch (const IoError&) {
    return nullptr;
  }
}

}  // namespace iskra::detail

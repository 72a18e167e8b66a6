#include "executor/blocks/block_service.h"

#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>

namespace iskra::detail {
namespace {

class CachedPieces final : public Pieces {
 public:
  explicit CachedPieces(BlockPtr block) : block_(std::move(block)) {}

  PieceHeader next() override {
    if (!frames_) frames_ = read_stored_frames(block_);
    frame_ = as_text(frames_->next());
    return {frame_.empty() ? PieceKind::kEnd : PieceKind::kData};
  }
  std::string_view take(Buffer<char>& /*room*/) override { return frame_; }

 private:
  BlockPtr block_;
  StreamPtr frames_;
  std::string_view frame_;
};

std::unique_ptr<Pieces> map_output_file(ShuffleStore& shuffles,
                                        const wire::Request::MapOutputFile& asked) {
  auto file = shuffles.find(ShuffleId{asked.shuffle()}, AttemptId{asked.attempt()});
  if (!file) throw IoError(fmt::format("shuffle-{}-{} is gone", asked.shuffle(), asked.attempt()));
  const auto reader = std::make_shared<SpillableFile::Reader>(std::move(file));
  return pieces_of_bytes([reader] { return reader->size(); },
                         [reader](auto offset, auto into) { reader->read(offset, into); });
}

}  // namespace

Responder executor_responder(Services& services) {
  return [&services](const wire::Request& request) -> std::unique_ptr<Pieces> {
    switch (request.kind_case()) {
      case wire::Request::kShuffleBlocks: {
        const wire::Request::ShuffleBlocks& asked = request.shuffle_blocks();
        return services.shuffles.read(
            ShuffleId{asked.shuffle()},
            {asked.partition(), asked.first_map(), asked.end_map(), asked.expected_digest()});
      }
      case wire::Request::kMapOutputFile:
        return map_output_file(services.shuffles, request.map_output_file());
      case wire::Request::kCachedBlock:
        if (BlockPtr block = services.cache.find(id_of(request.cached_block()))) {
          return std::make_unique<CachedPieces>(std::move(block));
        }
        throw IoError("the block is no longer cached");
      case wire::Request::kBroadcast:
        return pieces_of(services.broadcasts.stored(BroadcastId{request.broadcast()}));
      default:
        throw IoError("an executor does not serve such a request");
    }
  };
}

}  // namespace iskra::detail

#include "executor/shuffle/shuffle_reader.h"

#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>

#include <algorithm>
#include <set>

#include "executor/shuffle/fetch_plan.h"

namespace iskra::detail {
namespace {

using Output = MapLocations::Output;

// An answer that was fetched ahead, and lies in a file from `offset` on.
class StagedAnswer final : public PieceReader {
 public:
  StagedAnswer(std::shared_ptr<SpillableFile> file, std::uint64_t offset)
      : file_(std::move(file)), offset_(offset) {}

 private:
  void read(std::span<char> into) override {
    file_.read(offset_, into);
    offset_ += into.size();
  }

  SpillableFile::Reader file_;
  std::uint64_t offset_;
};

class ShuffleReader final : public Stream {
 public:
  ShuffleReader(Services& services, const MapLocations& locations, ShuffleRead read,
                wire::Metrics& metrics)
      : services_(services), locations_(locations), read_(std::move(read)), metrics_(metrics) {}

  // Small frames are joined, so that operators get batches that are worth their cost.
  RawBatch next() override {
    if (!std::exchange(has_asked_, true)) ask_all();
    joined_.clear();
    while (joined_.size() < kSmallFrameBytes) {
      // A source is advanced only now, since that may overwrite the frame that it gave last.
      if (current_ != nullptr) advance(*std::exchange(current_, nullptr));
      if (waiting_.empty()) break;
      std::ranges::pop_heap(waiting_, comes_later);
      current_ = waiting_.back();
      waiting_.pop_back();
      const std::string_view frame = take_frame(*current_);
      if (joined_.size() == 0 && frame.size() >= kSmallFrameBytes) return as_frame(frame);
      joined_.write_bytes(frame);
    }
    return as_frame(joined_.bytes());
  }

 private:
  // One answer: this executor's own, or a peer's.
  struct Source {
    std::vector<const MapLocations::Holder*> holders;  // Whose outputs it must give.
    bool is_local = false;
    std::unique_ptr<Pieces> pieces{};
    const Output* output = nullptr;  // Of the frame that it has next, or had last.
  };

  static bool comes_later(const Source* a, const Source* b) {
    return a->output->map > b->output->map;
  }

  void ask_all() {
    const ExecutorId self{services_.self.id()};
    const FetchPlan plan = plan_fetch(locations_, self, read_.first_map, read_.end_map,
                                      services_.connections_per_fetch);
    for (const std::vector<ExecutorId>& wave : plan.staged_waves) {
      for (std::size_t i = ask(wave); i < sources_.size(); ++i) stage(sources_[i]);
    }
    ask(plan.streamed);

    Source local{{}, true};
    std::uint64_t digest = 0;
    for (const ExecutorId id : {self, kSharedVolume}) {
      const auto holder = locations_.holders().find(id);
      if (holder == locations_.holders().end()) continue;
      local.holders.push_back(&holder->second);
      digest += holder->second.digest;
    }
    if (!local.holders.empty()) {
      local.pieces = services_.shuffles.read(
          read_.shuffle, {read_.partition, read_.first_map, read_.end_map, digest});
      sources_.push_back(std::move(local));
    }
    for (Source& source : sources_) advance(source);
  }

  // Adds a source for each of these peers, and returns the index of the first.
  std::size_t ask(const std::vector<ExecutorId>& peers) {
    const std::size_t first = sources_.size();
    if (peers.empty()) return first;
    std::vector<Fetcher::Question> questions;
    for (const ExecutorId id : peers) {
      const MapLocations::Holder& holder = locations_.holders().at(id);
      sources_.push_back({{&holder}});
      auto& blocks = *questions.emplace_back(Fetcher::Question{&holder.peer, {}})
                          .request.mutable_shuffle_blocks();
      blocks.set_shuffle(raw(read_.shuffle));
      blocks.set_partition(read_.partition);
      blocks.set_first_map(read_.first_map);
      blocks.set_end_map(read_.end_map);
      blocks.set_expected_digest(holder.digest);
    }
    std::size_t next = first;
    for (std::unique_ptr<Pieces>& answer : services_.fetcher.ask(questions, read_.on_wait)) {
      sources_[next++].pieces = std::move(answer);
    }
    return first;
  }

  // Reads a whole answer into the staging file, which frees its connection. A failure of that file
  // is the task's own, and not the peer's.
  void stage(Source& source) {
    if (!staging_) staging_ = services_.new_staging_file();
    const std::uint64_t start = SpillableFile::Reader(staging_).size();
    for (bool ended = false; !ended;) {
      PieceHeader header;
      std::string_view bytes;
      try {
        header = source.pieces->next();
        ended = header.kind == PieceKind::kEnd;
        if (!ended) bytes = source.pieces->take(room_);
      } catch (const IoError& error) {
        fail(first_output_of(source), error.what());
      }
      staging_->append({reinterpret_cast<const char*>(&header), sizeof header});
      staging_->append(bytes);
    }
    source.pieces = std::make_unique<StagedAnswer>(staging_, start);
  }

  // Finds the source's next frame that counts, and queues the source for it.
  void advance(Source& source) {
    const Output* failed = nullptr;
    std::string reason;
    try {
      for (PieceHeader piece; failed == nullptr;) {
        piece = source.pieces->next();
        if (piece.kind == PieceKind::kEnd) return;
        const Output* const output = counted_output(source, piece);
        if (piece.kind == PieceKind::kHeldOutputs) {
          failed = first_missing(source, source.pieces->take(room_));
          reason = "it is gone";
        } else if (output == nullptr) {
          source.pieces->skip(room_);
        } else if (piece.kind == PieceKind::kUnreadable) {
          reason = source.pieces->take(room_);
          failed = output;
          has_found_damage_ = true;
        } else {
          if (source.output != nullptr && output->map < source.output->map) {
            throw IoError("the blocks came out of order");
          }
          source.output = output;
          waiting_.push_back(&source);
          std::ranges::push_heap(waiting_, comes_later);
          return;
        }
      }
    } catch (const IoError& error) {
      failed = source.output != nullptr ? source.output : &first_output_of(source);
      reason = error.what();
    }
    fail(*failed, reason);
  }

  // A holder also keeps the outputs of attempts that lost, and those that have moved away from it.
  // This is null for a piece of such an output.
  [[nodiscard]] const Output* counted_output(const Source& source, const PieceHeader& piece) const {
    const Output* const output = locations_.find(piece.map);
    if (output == nullptr || raw(output->attempt) != piece.attempt || !is_read(*output)) {
      return nullptr;
    }
    const auto is_its_holder = [&](const MapLocations::Holder* holder) {
      return holder->outputs.front().holder == output->holder;
    };
    return std::ranges::any_of(source.holders, is_its_holder) ? output : nullptr;
  }

  [[nodiscard]] bool is_read(const Output& output) const {
    return output.map >= read_.first_map && output.map < read_.end_map;
  }

  // An empty block sends nothing, so a missing output would pass for an empty one without this.
  [[nodiscard]] const Output* first_missing(const Source& source, std::string_view list) const {
    if (list.size() % sizeof(AttemptId) != 0) throw IoError("the list of outputs is malformed");
    std::vector<AttemptId> held(list.size() / sizeof(AttemptId));
    list.copy(reinterpret_cast<char*>(held.data()), list.size());
    std::ranges::sort(held);
    for (const MapLocations::Holder* holder : source.holders) {
      for (const Output& output : holder->outputs) {
        if (is_read(output) && !std::ranges::binary_search(held, output.attempt)) return &output;
      }
    }
    return nullptr;
  }

  std::string_view take_frame(Source& source) try {
    const std::string_view stored = source.pieces->take(room_);
    if (source.is_local) {
      metrics_.set_local_bytes(metrics_.local_bytes() + stored.size());
    } else {
      metrics_.set_remote_bytes(metrics_.remote_bytes() + stored.size());
      if (source.holders.front()->peer.node() != services_.self.node()) {
        metrics_.set_other_node_bytes(metrics_.other_node_bytes() + stored.size());
      }
    }
    const auto decode = source.pieces->is_intact() ? &try_decode_intact_frame : &try_decode_frame;
    if (const auto frame = decode(stored, scratch_)) return *frame;
    has_found_damage_ = true;
    throw_damaged(fmt::format("block {} of shuffle-{}-{}", read_.partition, raw(read_.shuffle),
                              raw(source.output->attempt)));
  } catch (const IoError& error) {
    fail(*source.output, error.what());
  }

  static const Output& first_output_of(const Source& source) {
    return source.holders.front()->outputs.front();
  }

  [[noreturn]] void fail(const Output& output, std::string_view reason) const {
    wire::FetchFailure failure;
    failure.set_shuffle(raw(read_.shuffle));
    failure.set_map(output.map);
    failure.set_attempt(raw(output.attempt));
    failure.set_holder(raw(output.holder));
    failure.set_is_damaged(has_found_damage_);
    const std::string holder = output.holder == kSharedVolume
                                   ? "the shared volume (iskra.shuffle.sharedDir)"
                                   : fmt::format("executor {}", raw(output.holder));
    const std::string message =
        fmt::format("cannot fetch map output {} from {}: {}", output.map, holder, reason);
    failure.set_message(message);
    read_.fail(std::move(failure));
    throw IoError(message);
  }

  Services& services_;
  const MapLocations& locations_;
  ShuffleRead read_;
  wire::Metrics& metrics_;
  bool has_asked_ = false;
  bool has_found_damage_ = false;
  std::vector<Source> sources_;
  std::vector<Source*> waiting_;  // Those that have a frame next, as a heap by its map.
  Source* current_ = nullptr;     // The one whose frame was taken last.
  std::shared_ptr<SpillableFile> staging_;
  Buffer<char> room_;
  Buffer<char> scratch_;
  Writer joined_;
};

}  // namespace

StreamPtr read_shuffle_blocks(Services& services, const MapLocations& locations, ShuffleRead read,
                              wire::Metrics& metrics) {
  return std::make_unique<ShuffleReader>(services, locations, std::move(read), metrics);
}

}  // namespace iskra::detail

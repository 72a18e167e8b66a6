#include "python/native/join_parts.h"

#include <iskra/detail/engine/batch.h>

#include "python/native/byte_groups.h"
#include "python/native/tags.h"

namespace iskra::detail::python {
namespace {

// Returns the start of a frame of HashedRecords that uses up `room` bytes of a table, or all of it.
// It takes those bytes from `room`.
std::string_view fitting_start(std::string_view frame, std::size_t& room) {
  constexpr std::size_t kEntryBytes = 64;  // For a record's place, and for its hash if that is new.
  Reader in(frame);
  while (!in.empty() && room > 0)
    room -= std::min(room, 2 * in.read<HashedRecord>().second.size() + kEntryBytes);
  return frame.substr(0, frame.size() - in.rest().size());
}

class JoinInParts final : public Stream {
 public:
  JoinInParts(const Compute& compute, bool holds_left, std::vector<std::string> held)
      : compute_(compute),
        holds_left_(holds_left),
        held_(std::move(held)),
        streamed_(compute.task(), compute.open(holds_left ? 1 : 0)) {}

  RawBatch next() override {
    for (;;) {
      if (groups_) {
        if (const RawBatch frame = groups_->next(); frame.size != 0) return frame;
        groups_ = nullptr;
      }
      if (streamed_.peek().empty()) return {};
      groups_ = group_by_hash(compute_, std::make_unique<Part>(*this));
    }
  }

 private:
  // The frames of the held side and of the next part of the other. The left side comes first, as it
  // does when both are grouped whole.
  class Part final : public Stream {
   public:
    explicit Part(JoinInParts& join) : join_(join), room_(join.compute_.table_bytes() / 8 * 5) {}

    RawBatch next() override {
      std::string_view frame = join_.holds_left_ ? next_held() : next_streamed();
      if (frame.empty()) frame = join_.holds_left_ ? next_streamed() : next_held();
      return as_frame(frame);
    }

   private:
    std::string_view next_held() {
      return given_ < join_.held_.size() ? join_.held_[given_++] : std::string_view();
    }

    std::string_view next_streamed() {
      const std::string_view frame = fitting_start(as_text(join_.streamed_.peek()), room_);
      join_.streamed_.consume(frame.size());
      return frame;
    }

    JoinInParts& join_;
    std::size_t room_;       // What the streamed side may still take of the table.
    std::size_t given_ = 0;  // Of the held frames.
  };

  Compute compute_;
  bool holds_left_;
  std::vector<std::string> held_;
  Input<char> streamed_;
  StreamPtr groups_;  // Those of the current part.
};

}  // namespace

StreamPtr group_join_in_parts(const Compute& compute, bool keeps_left, bool keeps_right) {
  const bool holds_left = compute.task().join_holds_left(compute.node(), compute.partition());
  const int side = holds_left ? 0 : 1;
  // A side that turns out large is read again, which only a shuffle allows at no further cost.
  if ((holds_left ? keeps_left : keeps_right) || !compute.is_shuffle(side)) return nullptr;
  std::vector<std::string> held;
  std::size_t room = compute.table_bytes() / 4;
  for (Input<char> frames(compute.task(), compute.open(side)); !frames.peek().empty();) {
    held.emplace_back(fitting_start(as_text(frames.next()), room));
    if (room == 0) return nullptr;
  }
  return std::make_unique<JoinInParts>(compute, holds_left, std::move(held));
}

}  // namespace iskra::detail::python

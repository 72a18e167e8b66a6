// The aggregator's Table for Python records. It never decodes a record, so it needs no Python.
#include "python/native/byte_groups.h"

#include <iskra/detail/engine/group_table.h>

#include "python/native/tags.h"

namespace iskra::detail::python {
namespace {

class ByteGroups final : public Table {
 public:
  ByteGroups(Task& task, StreamPtr frames)
      : input_(decode_frames<HashedRecord>(task, std::move(frames))) {}

  bool fill(std::size_t limit) override {
    for (auto pairs = chunks_.take(input_); !pairs.empty(); pairs = chunks_.take(input_)) {
      keys_.pack(pairs);
      index_.insert(keys_);
      layout_.add(keys_.numbers(), pairs.size());
      for (const HashedRecord& pair : pairs) {
        starts_.emplace_back(records_.size());
        records_.write(pair.second);
      }
      if (chunks_.finish_chunk() && bytes() > limit) return false;
    }
    return true;
  }

  void spill(Spill& spill) override {
    for (std::size_t position = 0; position < starts_.size(); ++position) {
      const std::uint32_t number = layout_.number_at(position);
      spill.add(0, index_.hash(number), [&](Writer& out) {
        write_packed_key<std::uint64_t>(out, index_.key(number));
        out.write(record(position));
      });
    }
    clear();
  }

  void restart(const Bucket& bucket) override {
    clear();
    input_ = decode_frames<HashedRecord>(input_.task(), bucket.read(0));
  }

  RawBatch emit() override {
    if (emitted_ == 0) layout_.arrange(keys());
    frame_.clear();
    for (; emitted_ < keys() && frame_.size() < kBatchBytes; ++emitted_) {
      const std::span<const std::uint32_t> positions = layout_.positions(emitted_);
      write_packed_key<std::uint64_t>(frame_, index_.key(emitted_));
      frame_.write_size(positions.size());
      for (const std::uint32_t& position : positions) {
        __builtin_prefetch(starts_.data() + (&position)[KeyBatch::kLookAhead]);
        __builtin_prefetch(records_.bytes().data() +
                           starts_[(&position)[KeyBatch::kLookAhead / 2]]);
        frame_.write(record(position));
      }
    }
    return as_frame(frame_.bytes());
  }

 private:
  [[nodiscard]] std::string_view record(std::size_t position) const {
    return decoded<std::string_view>(records_.bytes().substr(starts_[position]));
  }

  // Records count twice, because a group is copied into a frame when it is handed out. A group that
  // fills the table alone must also fit in the worker as Python objects, so those count too.
  [[nodiscard]] std::size_t bytes() const {
    constexpr std::size_t kBytesOfObjects = 128;
    const std::size_t in_worker =
        keys() > 1 ? 0 : 2 * records_.size() + starts_.size() * kBytesOfObjects;
    return index_.bytes() + layout_.bytes(keys()) + starts_.size() * sizeof(std::size_t) +
           2 * records_.size() + in_worker;
  }

  void clear() {
    index_.clear();
    layout_.clear();
    starts_.clear();
    records_.clear();
    emitted_ = 0;
  }

  Input<HashedRecord> input_;
  GroupLayout layout_;
  Buffer<std::size_t> starts_;
  Writer records_;
  Writer frame_;
  std::size_t emitted_ = 0;
};

}  // namespace

StreamPtr group_by_hash(const Compute& compute, StreamPtr frames) {
  return aggregate(compute, std::make_unique<ByteGroups>(compute.task(), std::move(frames)), 1);
}

}  // namespace iskra::detail::python

// The aggregator's Table for Python records. It never decodes a record, so it needs no Python.
//
// The aggregator splits its input until a hot hash is alone in the table. If that hash then
// outgrows the slot, its records go to a file of their own, from which they are given out a frame
// at a time.
#include "python/native/byte_groups.h"

#include <iskra/detail/engine/group_table.h>

#include <map>

#include "python/native/tags.h"

namespace iskra::detail::python {
namespace {

class ByteGroups final : public Table {
 public:
  ByteGroups(Task& task, StreamPtr frames)
      : input_(decode_frames<HashedRecord>(task, std::move(frames))) {}

  bool fill(std::size_t limit) override {
    const std::size_t whole_group_bytes = std::max(input_.task().slot_bytes() / 4 * 3, limit);
    for (auto pairs = chunks_.take(input_); !pairs.empty(); pairs = chunks_.take(input_)) {
      add(hot_.empty() ? pairs : without_hot(pairs));
      if (!chunks_.finish_chunk() || bytes() <= limit) continue;
      // After a spill, the buckets may have earlier records of this hash.
      if (keys() > 1 || has_spilled_) return false;
      if (bytes() > whole_group_bytes) set_aside_only_hash();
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
    has_spilled_ = true;
  }

  void restart(const Bucket& bucket) override {
    clear();
    has_spilled_ = false;
    input_ = decode_frames<HashedRecord>(input_.task(), bucket.read(0));
  }

  RawBatch emit() override {
    frame_.clear();
    if (!hot_.empty()) return emit_hot();
    if (emitted_ == 0) layout_.arrange(keys());
    for (; emitted_ < keys() && frame_.size() < kBatchBytes; ++emitted_) {
      const std::span<const std::uint32_t> positions = layout_.positions(emitted_);
      frame_.write(GroupHead(hash_of(emitted_), false));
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
  struct HotGroup {
    std::shared_ptr<BlockWriter> file;
    StreamPtr frames{};  // It is set once the group is being given out.
  };

  void add(std::span<HashedRecord> pairs) {
    if (pairs.empty()) return;
    keys_.pack(pairs);
    index_.insert(keys_);
    layout_.add(keys_.numbers(), pairs.size());
    for (const HashedRecord& pair : pairs) {
      starts_.emplace_back(records_.size());
      records_.write(pair.second);
    }
  }

  // Moves the records of hot hashes to their files, and returns the others.
  std::span<HashedRecord> without_hot(std::span<HashedRecord> pairs) {
    std::size_t kept = 0;
    for (const HashedRecord& pair : pairs) {
      if (const auto hot = hot_.find(pair.first); hot != hot_.end()) {
        hot->second.file->add(0, [&](Writer& out) { out.write(pair.second); });
      } else {
        pairs[kept++] = pair;
      }
    }
    return pairs.first(kept);
  }

  void set_aside_only_hash() {
    BlockWriter& file = *(hot_[hash_of(0)].file = input_.task().new_spill_file(1));
    for (std::size_t position = 0; position < starts_.size(); ++position)
      file.add(0, [&](Writer& out) { out.write(record(position)); });
    clear();
  }

  // A hot group ends with a head that has no records.
  RawBatch emit_hot() {
    auto& [hash, group] = *hot_.begin();
    if (!group.frames) {
      group.file->finish();
      group.frames = group.file->read(0);
    }
    const std::string_view records = as_text(group.frames->next());
    std::size_t count = 0;
    for (Reader in(records); !in.empty(); in.read<std::string_view>()) ++count;
    frame_.write(GroupHead(hash, count != 0));
    frame_.write_size(count);
    frame_.write_bytes(records);
    if (count == 0) hot_.erase(hot_.begin());
    return as_frame(frame_.bytes());
  }

  [[nodiscard]] std::uint64_t hash_of(std::size_t number) const {
    return unpack_key<std::uint64_t>(index_.key(number));
  }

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
  bool has_spilled_ = false;  // Since the current input began.
  std::map<std::uint64_t, HotGroup> hot_;
};

}  // namespace

StreamPtr group_by_hash(const Compute& compute, StreamPtr frames) {
  return aggregate(compute, std::make_unique<ByteGroups>(compute.task(), std::move(frames)), 1);
}

}  // namespace iskra::detail::python

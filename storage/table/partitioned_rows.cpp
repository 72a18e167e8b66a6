#include "storage/table/partitioned_rows.h"

#include <fmt/core.h>
#include <iskra/detail/engine/block_writer.h>
#include <iskra/error.h>

#include <deque>
#include <unordered_map>

#include "storage/table/partition_names.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kMostFolders = 100'000;

// Takes an encoded row apart, into the values that name its folder and the rest.
class RowCutter {
 public:
  explicit RowCutter(const Partitioning& partitioning)
      : partitioning_(partitioning), cells_(partitioning.row.children.size()) {
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const Column& column = partitioning.row.children[i];
      const bool is_key = std::ranges::count(partitioning.columns, i) != 0;
      const std::size_t width = is_key || column.nullable ? 0 : encoded_width(column.kind);
      if (width != 0 && !steps_.empty() && steps_.back().width != 0) {
        steps_.back().width += width;
      } else {
        steps_.push_back({i, width, is_key});
      }
    }
  }

  // Reads the next row. The other methods describe that row, as long as its frame lives.
  void read(Reader& in) {
    key_.clear();
    rest_.clear();
    const char* start = in.rest().data();
    for (const Step& step : steps_) {
      if (step.width != 0) {
        in.read_bytes(step.width);
        continue;
      }
      const char* const before = in.rest().data();
      const Cell cell = read_cell(partitioning_.row.children[step.column], in);
      if (!step.is_key) continue;
      cells_[step.column] = cell;
      rest_.emplace_back(start, before);
      start = in.rest().data();
      key_.append(before, start);
    }
    rest_.emplace_back(start, in.rest().data());
  }

  // Rows with equal keys have one folder.
  [[nodiscard]] const std::string& key() const { return key_; }

  [[nodiscard]] std::string folder() const {
    std::string path;
    for (const std::size_t index : partitioning_.columns) {
      if (!path.empty()) path += '/';
      path += partition_name(partitioning_.row.children[index], cells_[index]);
    }
    return path;
  }

  void write_rest(Writer& out) const {
    for (const std::string_view piece : rest_) out.write_bytes(piece);
  }

 private:
  // One column, or a run of columns that have `width` bytes together.
  struct Step {
    std::size_t column;
    std::size_t width;
    bool is_key;
  };

  const Partitioning& partitioning_;
  std::vector<Step> steps_;
  std::vector<Cell> cells_;
  std::string key_;
  std::vector<std::string_view> rest_;
};

// The partitions that a task has met, and the rows that wait for their turn.
class Partitions {
 public:
  Partitions(const Partitioning& partitioning, Input<char>& input)
      : cutter_(partitioning), input_(input), most_held_(input.task().slot_bytes() / 4) {}

  [[nodiscard]] std::size_t size() const { return all_.size(); }
  [[nodiscard]] const std::string& folder(std::size_t index) const { return all_[index].folder; }

  // Reads one frame of the input, and returns false at its end. The frame's rows of the first
  // partition are added to `first`.
  bool read_frame(Writer& first) {
    Reader in(as_text(input_.next()));
    if (in.empty()) return false;
    while (!in.empty()) {
      cutter_.read(in);
      if (const std::size_t index = index_of_row(); index == 0) {
        cutter_.write_rest(first);
      } else {
        hold_row(all_[index]);
      }
    }
    if (frames_.size() + open_bytes_ > most_held_) spill();
    return true;
  }

  // Ends the input. After it, frames_of may be called once for each partition but the first.
  void finish() {
    if (spilled_) spilled_->finish();
  }

  StreamPtr frames_of(std::size_t index) {
    Partition& partition = all_[index];
    std::vector<std::string_view> held;
    held.reserve(partition.closed.size() + 1);
    for (const auto& [start, size] : partition.closed)
      held.push_back(frames_.bytes().substr(start, size));
    if (partition.open.size() != 0) held.push_back(partition.open.bytes());
    return std::make_unique<Frames>(
        spilled_ ? spilled_->read(static_cast<std::uint32_t>(index)) : nullptr, std::move(held));
  }

 private:
  struct Partition {
    std::string folder;
    Writer open{};                                              // Its latest rows.
    std::vector<std::pair<std::size_t, std::size_t>> closed{};  // Ranges of `frames_`.
  };

  // A partition's frames on disk, and then its later ones in memory.
  class Frames final : public Stream {
   public:
    Frames(StreamPtr spilled, std::vector<std::string_view> held)
        : spilled_(std::move(spilled)), held_(std::move(held)) {}

    RawBatch next() override {
      if (spilled_) {
        if (const RawBatch frame = spilled_->next(); frame.size != 0) return frame;
        spilled_.reset();
      }
      return next_ < held_.size() ? as_frame(held_[next_++]) : RawBatch{};
    }

   private:
    StreamPtr spilled_;
    std::vector<std::string_view> held_;
    std::size_t next_ = 0;
  };

  // Several keys may have one folder, as a null and an empty string do.
  std::size_t index_of_row() {
    if (const auto known = by_key_.find(cutter_.key()); known != by_key_.end())
      return known->second;
    if (by_key_.size() == kMostFolders) {
      throw UsageError(fmt::format(
          "one task has met more than {} values of partition_by; choose columns with fewer values",
          kMostFolders));
    }
    const auto [named, is_new] = by_folder_.try_emplace(cutter_.folder(), all_.size());
    if (is_new) all_.push_back({named->first});
    return by_key_[cutter_.key()] = named->second;
  }

  void hold_row(Partition& partition) {
    // A frame ends short of a power of two, so that its buffer does not double for the last row.
    constexpr std::size_t kFrameBytes = kBatchBytes - kBatchBytes / 16;
    constexpr std::size_t kSmallestBuffer = 256;
    Writer& open = partition.open;
    const std::size_t before = open.size();
    cutter_.write_rest(open);
    // Until its first frame is full, a partition's buffer grows, and may be half empty.
    if (partition.closed.empty())
      open_bytes_ += 2 * (open.size() - before) + (before == 0 ? kSmallestBuffer : 0);
    if (open.size() < kFrameBytes) return;
    partition.closed.emplace_back(frames_.size(), open.size());
    frames_.write_bytes(open.bytes());
    open.clear();
  }

  void spill() {
    if (!spilled_) spilled_ = input_.task().new_spill_file(kMostFolders);
    for (std::uint32_t index = 0; index < all_.size(); ++index) {
      for (const auto& [start, size] : std::exchange(all_[index].closed, {})) {
        spilled_->add_frame(index, frames_.bytes().substr(start, size));
      }
      const Writer open = std::exchange(all_[index].open, {});
      if (open.size() != 0) spilled_->add_frame(index, open.bytes());
    }
    frames_.clear();
    open_bytes_ = 0;
  }

  RowCutter cutter_;
  Input<char>& input_;
  std::size_t most_held_;
  std::deque<Partition> all_;  // In the order of their first rows.
  std::unordered_map<std::string, std::size_t> by_key_;
  std::unordered_map<std::string, std::size_t> by_folder_;
  Writer frames_;  // The closed frames of all partitions. One large buffer serves task after task.
  std::size_t open_bytes_ = 0;
  std::shared_ptr<BlockWriter> spilled_;  // It has a section for each partition.
};

// The frames of the first partition. Pulling them reads all of the input.
class FirstPartition final : public Stream {
 public:
  explicit FirstPartition(Partitions& partitions) : partitions_(partitions) {
    partitions_.read_frame(frame_);
  }

  RawBatch next() override {
    if (std::exchange(has_given_frame_, true)) frame_.clear();
    while (frame_.size() < kBatchBytes && partitions_.read_frame(frame_)) {
    }
    return as_frame(frame_.bytes());
  }

 private:
  Partitions& partitions_;
  Writer frame_;
  bool has_given_frame_ = false;
};

}  // namespace

void for_each_partition(const Partitioning& partitioning, Input<char>& frames,
                        const SavePartition& save) {
  if (frames.peek().empty()) return;
  Partitions partitions(partitioning, frames);
  Input<char> first(frames.task(), std::make_unique<FirstPartition>(partitions));
  save(partitions.folder(0), first);
  partitions.finish();
  for (std::size_t index = 1; index < partitions.size(); ++index) {
    Input<char> rows(frames.task(), partitions.frames_of(index));
    save(partitions.folder(index), rows);
  }
}

}  // namespace iskra::detail

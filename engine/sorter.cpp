// The external merge sort. Sorter gathers frames in a MemoryRun until the node's share of memory is
// full, sorts that run, and hands it to SpilledRuns. At the end, Merge combines the runs. An input
// that fits in one run never touches the disk.
//
// The sort is stable because each of three parts is: a run is sorted stably, only runs that are
// neighbours in time are merged, and a merge gives ties to the older run.
#include <iskra/detail/engine/block_writer.h>
#include <iskra/detail/engine/sorter.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <vector>

namespace iskra::detail {
namespace {

constexpr std::size_t kInsertionSortBelow = 24;
constexpr int kMostRadixBits = 11;
constexpr std::size_t kPrefetchDistance = 12;
// Each run that is being merged holds a stored frame, the decoded frame, and that frame's entries.
constexpr std::size_t kBytesPerMergedRun = 4 * kBatchBytes;
constexpr std::size_t kMostMergedRuns = 128;

// Compares records in the direction that was asked for. For a descending sort it inverts the
// prefixes, so that the rest of the sorter always puts smaller prefixes first.
class Comparison {
 public:
  explicit Comparison(SortOrder order) : order_(order) {}

  // Adds the frame's entries, with offsets from `base`.
  void index(std::string_view frame, std::size_t base, Buffer<SortEntry>& entries) const {
    const std::size_t first = entries.size();
    order_.index(frame, entries);
    for (SortEntry& entry : std::span(entries.begin() + first, entries.end())) {
      if (!order_.ascending) entry.prefix = ~entry.prefix;
      entry.offset += static_cast<std::uint32_t>(base);
    }
  }

  [[nodiscard]] bool prefixes_decide() const { return order_.compare == nullptr; }

  bool before(const SortEntry& a, const char* a_bytes, const SortEntry& b,
              const char* b_bytes) const {
    if (a.prefix != b.prefix || prefixes_decide()) return a.prefix < b.prefix;
    const int result = order_.compare({a_bytes + a.offset, a.size}, {b_bytes + b.offset, b.size});
    return order_.ascending ? result < 0 : result > 0;
  }

 private:
  SortOrder order_;
};

// One run: the records that fit in memory. Sorting moves only their entries, and afterwards the
// stream gives the records as frames, in the order of the entries.
class MemoryRun final : public Stream {
 public:
  explicit MemoryRun(Comparison comparison) : comparison_(comparison) {}

  void add(std::string_view frame) {
    comparison_.index(frame, records_.size(), entries_);
    records_.write_bytes(frame);
  }

  // Entries count twice, because the radix sort needs a second array of them.
  [[nodiscard]] std::size_t bytes() const {
    return records_.size() + 2 * entries_.size() * sizeof(SortEntry);
  }

  void sort() { sort({entries_.data(), entries_.size()}, spare_.room_for(entries_.size())); }

  void clear() {
    records_.clear();
    entries_.clear();
    given_ = 0;
  }

  RawBatch next() override {
    frame_.clear();
    const char* const records = records_.bytes().data();
    for (; given_ < entries_.size() && frame_.size() < kBatchBytes; ++given_) {
      if (given_ + kPrefetchDistance < entries_.size()) {
        const SortEntry& later = entries_[given_ + kPrefetchDistance];
        __builtin_prefetch(records + later.offset);
        __builtin_prefetch(records + later.offset + later.size / 2);
        __builtin_prefetch(records + later.offset + later.size - 1);
      }
      frame_.write_bytes({records + entries_[given_].offset, entries_[given_].size});
    }
    return as_frame(frame_.bytes());
  }

 private:
  [[nodiscard]] bool before(const SortEntry& a, const SortEntry& b) const {
    return comparison_.before(a, records_.bytes().data(), b, records_.bytes().data());
  }

  void insertion_sort(std::span<SortEntry> entries) const {
    for (std::size_t i = 1; i < entries.size(); ++i) {
      const SortEntry entry = entries[i];
      std::size_t at = i;
      for (; at > 0 && before(entry, entries[at - 1]); --at) entries[at] = entries[at - 1];
      entries[at] = entry;
    }
  }

  // A stable radix sort on the prefixes, most significant digit first. Digits are taken from the
  // range that the prefixes really span, so leading bits that all share cost no pass. Entries whose
  // prefixes tie are sorted by comparing their keys.
  void sort(std::span<SortEntry> entries, SortEntry* spare) const {  // NOLINT(misc-no-recursion)
    if (entries.size() < kInsertionSortBelow) return insertion_sort(entries);
    std::uint64_t least = entries[0].prefix;
    std::uint64_t most = least;
    for (const SortEntry& entry : entries) {
      least = std::min(least, entry.prefix);
      most = std::max(most, entry.prefix);
    }
    if (least == most) {
      if (comparison_.prefixes_decide()) return;
      std::ranges::stable_sort(entries, [&](auto& a, auto& b) { return before(a, b); });
      return;
    }
    const int bits = std::min(kMostRadixBits, static_cast<int>(std::bit_width(entries.size())) + 1);
    const int shift = std::max(0, static_cast<int>(std::bit_width(most - least)) - bits);
    const std::size_t digits = ((most - least) >> shift) + 1;
    std::array<std::uint32_t, (1 << kMostRadixBits) + 1> ends;
    std::fill_n(ends.begin(), digits + 1, 0);
    for (const SortEntry& entry : entries) ++ends[((entry.prefix - least) >> shift) + 1];
    std::uint32_t largest = 0;
    for (std::size_t digit = 1; digit <= digits; ++digit) {
      largest = std::max(largest, ends[digit]);
      ends[digit] += ends[digit - 1];
    }
    for (const SortEntry& entry : entries) spare[ends[(entry.prefix - least) >> shift]++] = entry;
    std::copy_n(spare, entries.size(), entries.begin());
    if (largest < kInsertionSortBelow) return insertion_sort(entries);
    for (std::size_t digit = 0, start = 0; digit < digits; start = ends[digit++]) {
      if (ends[digit] - start > 1) sort(entries.subspan(start, ends[digit] - start), spare);
    }
  }

  Comparison comparison_;
  Writer records_;
  Buffer<SortEntry> entries_;
  Buffer<SortEntry> spare_;
  Writer frame_;
  std::size_t given_ = 0;
};

// Merges sorted runs, which are given oldest first, with a binary heap. Among records with equal
// keys, those of the older run come first.
class Merge final : public Stream {
 public:
  Merge(Comparison comparison, std::vector<StreamPtr> runs) : comparison_(comparison) {
    for (StreamPtr& frames : runs) {
      Run& run = runs_.emplace_back(std::move(frames), runs_.size());
      if (load(run)) heap_.push_back(&run);
    }
    for (std::size_t at = heap_.size(); at-- > 0;) sink(at);
  }

  RawBatch next() override {
    frame_.clear();
    while (!heap_.empty() && frame_.size() < kBatchBytes) {
      Run& run = *heap_.front();
      frame_.write_bytes({run.frame + run.entry->offset, run.entry->size});
      if (++run.entry == run.entries.end() && !load(run)) {
        heap_.front() = heap_.back();
        heap_.pop_back();
      }
      sink(0);
    }
    return as_frame(frame_.bytes());
  }

 private:
  struct Run {
    Run(StreamPtr stream, std::size_t position) : frames(std::move(stream)), rank(position) {}

    StreamPtr frames;
    std::size_t rank;
    const char* frame = nullptr;
    Buffer<SortEntry> entries;
    const SortEntry* entry = nullptr;
  };

  bool load(Run& run) {
    const std::string_view frame = as_text(run.frames->next());
    if (frame.empty()) return false;
    run.frame = frame.data();
    run.entries.clear();
    comparison_.index(frame, 0, run.entries);
    run.entry = run.entries.data();
    return true;
  }

  [[nodiscard]] bool before(const Run& a, const Run& b) const {
    if (a.entry->prefix != b.entry->prefix) return a.entry->prefix < b.entry->prefix;
    return a.rank < b.rank ? !comparison_.before(*b.entry, b.frame, *a.entry, a.frame)
                           : comparison_.before(*a.entry, a.frame, *b.entry, b.frame);
  }

  void sink(std::size_t at) {
    for (std::size_t child = 2 * at + 1; child < heap_.size(); at = child, child = 2 * at + 1) {
      if (child + 1 < heap_.size()) child += before(*heap_[child + 1], *heap_[child]) ? 1 : 0;
      if (!before(*heap_[child], *heap_[at])) return;
      std::swap(heap_[at], heap_[child]);
    }
  }

  Comparison comparison_;
  std::deque<Run> runs_;
  std::vector<Run*> heap_;
  Writer frame_;
};

// The sorted runs on disk, oldest first. A run's level counts the merges that made it, and `width_`
// is how many runs one merge has memory for. Whenever the newest `width_` runs have the same level,
// they are merged into one run of the next level. So few files are open at once, and a record is
// rewritten only a logarithmic number of times.
class SpilledRuns {
 public:
  SpilledRuns(Task& task, Comparison comparison, std::size_t memory)
      : task_(task), comparison_(comparison), memory_(memory), width_(width_for(0)) {}

  [[nodiscard]] bool empty() const { return runs_.empty(); }

  void add(Stream& sorted) {
    write(sorted, 0);
    while (runs_.size() >= width_ && runs_[runs_.size() - width_].level == runs_.back().level) {
      merge_newest();
    }
  }

  StreamPtr merge_all() {
    while (runs_.size() > width_) merge_newest();
    return take_newest(runs_.size());
  }

 private:
  struct Run {
    std::shared_ptr<BlockWriter> file;
    int level;
  };

  // How many runs can be merged at once. A merge holds a frame of each run, perhaps both stored and
  // decompressed, and a frame is at least as large as its largest record.
  [[nodiscard]] std::size_t width_for(std::size_t frame) const {
    return std::clamp<std::size_t>(memory_ / std::max(kBytesPerMergedRun, 2 * frame), 2,
                                   kMostMergedRuns);
  }

  void write(Stream& sorted, int level) {
    const std::shared_ptr<BlockWriter> file = task_.new_spill_file(1);
    for (RawBatch frame = sorted.next(); frame.size != 0; frame = sorted.next()) {
      task_.check_cancelled();
      file->add_frame(0, as_text(frame));
      width_ = std::min(width_, width_for(frame.size));
    }
    file->finish();
    runs_.push_back({file, level});
  }

  void merge_newest() {
    const int level = runs_.back().level + 1;
    write(*take_newest(width_), level);
  }

  StreamPtr take_newest(std::size_t count) {
    std::vector<StreamPtr> frames;
    for (const Run& run : std::span(runs_).last(count)) frames.push_back(run.file->read(0));
    runs_.resize(runs_.size() - count);
    return std::make_unique<Merge>(comparison_, std::move(frames));
  }

  Task& task_;
  Comparison comparison_;
  std::size_t memory_;
  std::size_t width_;
  std::vector<Run> runs_;
};

class Sorter final : public Stream {
 public:
  Sorter(const Compute& compute, StreamPtr frames, SortOrder order)
      : input_(compute.task(), std::move(frames)),
        limit_(compute.table_bytes()),
        comparison_(order) {}

  RawBatch next() override {
    if (!sorted_) sorted_ = sort_all();
    return sorted_->next();
  }

 private:
  StreamPtr sort_all() {
    auto run = std::make_unique<MemoryRun>(comparison_);
    SpilledRuns spilled(input_.task(), comparison_, limit_);
    for (auto frame = input_.next(); !frame.empty(); frame = input_.next()) {
      if (run->bytes() != 0 && run->bytes() + frame.size() > limit_) {
        run->sort();
        spilled.add(*run);
        run->clear();
      }
      run->add(as_text(frame));
    }
    run->sort();
    if (spilled.empty()) return run;
    spilled.add(*run);
    run.reset();
    return spilled.merge_all();
  }

  Input<char> input_;
  std::size_t limit_;
  Comparison comparison_;
  StreamPtr sorted_;
};

}  // namespace

StreamPtr sort_frames(const Compute& compute, StreamPtr frames, SortOrder order) {
  return std::make_unique<Sorter>(compute, std::move(frames), order);
}

}  // namespace iskra::detail

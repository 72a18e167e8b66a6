// The external merge sort. Sorter gathers frames in a SortRun until the node's share of memory is
// full, sorts that run, and hands it to SpilledRuns. At the end, Merge combines the runs. An input
// that fits in one run never touches the disk.
//
// The sort is stable because each of three parts is: a run is sorted stably, only runs that are
// neighbours in time are merged, and a merge gives ties to the older run.
#include "engine/sorter.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "engine/sort_run.h"

namespace iskra::detail {
namespace {

// Each run that is being merged holds a stored frame, the decoded frame, and that frame's records
// again with their keys and entries.
constexpr std::size_t kCopiesPerMergedFrame = 4;
constexpr std::size_t kBytesPerMergedRun = 6 * kBatchBytes;
constexpr std::size_t kMostMergedRuns = 128;

std::unique_ptr<SortRun> new_run(const SortSetting& setting) {
  return std::make_unique<SortRun>(setting.make_records(), setting.ascending);
}

// Merges sorted runs, which are given oldest first, with a binary heap. Among records with equal
// keys, those of the older run come first.
class Merge final : public Stream {
 public:
  Merge(const SortSetting& setting, std::vector<StreamPtr> runs) {
    for (StreamPtr& frames : runs) {
      Run& run = runs_.emplace_back(Run{std::move(frames), runs_.size(), new_run(setting)});
      if (load(run)) heap_.push_back(&run);
    }
    for (std::size_t at = heap_.size(); at-- > 0;) sink(at);
  }

  RawBatch next() override {
    frame_.clear();
    while (!heap_.empty() && frame_.size() < kBatchBytes) {
      Run& run = *heap_.front();
      frame_.write_bytes(run.frame->record(*run.entry));
      if (run.entry++ == &run.frame->entries().back() && !load(run)) {
        heap_.front() = heap_.back();
        heap_.pop_back();
      }
      sink(0);
    }
    return as_frame(frame_.bytes());
  }

 private:
  struct Run {
    StreamPtr frames;
    std::size_t rank;
    std::unique_ptr<SortRun> frame;  // The records of the frame that was read last.
    const SortEntry* entry = nullptr;
  };

  static bool load(Run& run) {
    const std::string_view frame = as_text(run.frames->next());
    if (frame.empty()) return false;
    run.frame->clear();
    run.frame->add(frame);
    run.entry = run.frame->entries().data();
    return true;
  }

  static bool before(const Run& a, const Run& b) {
    if (a.entry->prefix != b.entry->prefix) return a.entry->prefix < b.entry->prefix;
    return a.rank < b.rank ? !b.frame->before(*b.entry, *a.frame, *a.entry)
                           : a.frame->before(*a.entry, *b.frame, *b.entry);
  }

  void sink(std::size_t at) {
    for (std::size_t child = 2 * at + 1; child < heap_.size(); at = child, child = 2 * at + 1) {
      if (child + 1 < heap_.size()) child += before(*heap_[child + 1], *heap_[child]) ? 1 : 0;
      if (!before(*heap_[child], *heap_[at])) return;
      std::swap(heap_[at], heap_[child]);
    }
  }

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
  explicit SpilledRuns(const SortSetting& setting) : setting_(setting), width_(width_for(0)) {}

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

  // How many runs can be merged at once. A merge holds a frame of each run, several times over, and
  // a frame is at least as large as its largest record.
  [[nodiscard]] std::size_t width_for(std::size_t frame) const {
    return std::clamp<std::size_t>(
        setting_.memory / std::max(kBytesPerMergedRun, kCopiesPerMergedFrame * frame), 2,
        kMostMergedRuns);
  }

  void write(Stream& sorted, int level) {
    const std::shared_ptr<BlockWriter> file = setting_.new_spill_file();
    for (RawBatch frame = sorted.next(); frame.size != 0; frame = sorted.next()) {
      setting_.check_cancelled();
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
    return std::make_unique<Merge>(setting_, std::move(frames));
  }

  const SortSetting& setting_;
  std::size_t width_;
  std::vector<Run> runs_;
};

class Sorter final : public Stream {
 public:
  Sorter(SortSetting setting, StreamPtr frames)
      : setting_(std::move(setting)), input_(std::move(frames)) {}

  RawBatch next() override {
    if (!sorted_) sorted_ = sort_all();
    return sorted_->next();
  }

 private:
  StreamPtr sort_all() {
    std::unique_ptr<SortRun> run = new_run(setting_);
    SpilledRuns spilled(setting_);
    for (std::string_view frame; input_ && !(frame = as_text(input_->next())).empty();) {
      setting_.check_cancelled();
      if (run->bytes() != 0 && run->bytes() + 2 * frame.size() > setting_.memory) {
        run->sort();
        spilled.add(*run);
        run->clear();
      }
      run->add(frame);
    }
    input_.reset();
    run->sort();
    if (spilled.empty()) return run;
    spilled.add(*run);
    run.reset();
    return spilled.merge_all();
  }

  SortSetting setting_;
  StreamPtr input_;
  StreamPtr sorted_;
};

}  // namespace

StreamPtr sort_frames(SortSetting setting, StreamPtr frames) {
  return std::make_unique<Sorter>(std::move(setting), std::move(frames));
}

StreamPtr sort_frames(const Compute& compute, StreamPtr frames, MakeSortRecords make,
                      bool ascending) {
  Task& task = compute.task();
  return sort_frames({.ascending = ascending,
                      .memory = compute.table_bytes(),
                      .make_records = [compute, make] { return make(compute); },
                      .new_spill_file = [&task] { return task.new_spill_file(1); },
                      .check_cancelled = [&task] { task.check_cancelled(); }},
                     std::move(frames));
}

}  // namespace iskra::detail

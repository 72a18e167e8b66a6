#include "executor/shuffle/shuffle_index.h"

#include <iskra/codec.h>
#include <iskra/detail/record/key.h>
#include <iskra/error.h>

#include <algorithm>

namespace iskra::detail {
namespace {

// How a section describes one frame.
struct SectionEntry {
  static constexpr std::uint64_t kCopied = ~std::uint64_t{0};

  std::uint32_t output;
  std::uint32_t size;
  std::uint64_t offset;  // In the output, or kCopied if the frame follows.
};

}  // namespace

std::uint64_t digest_of(AttemptId attempt) { return hash_bytes(encoded(raw(attempt))); }

// Gathers the frames of a range of partitions from one output after another.
class ShuffleIndex::PageBuilder {
 public:
  // It copies small frames until the copies take `most_copied`.
  PageBuilder(std::uint32_t first, std::uint32_t end, std::size_t most_copied)
      : first_(first), end_(end), most_copied_(most_copied) {}

  void add(std::uint32_t number, StoredOutput& output) {
    const std::size_t before = frames_.size();
    try {
      SpillableFile::Reader file(output.file);
      if (!output.index) output.index = BlockIndex::read_from(file);
      add(number, file, output.index->find(file, first_, end_));
    } catch (const IoError& error) {
      frames_.resize(before);
      page_.unreadable.push_back({number, error.what()});
    }
  }

  Page write_to(SpillableFile& file) && {
    constexpr std::size_t kWriteBytes = std::size_t{256} << 10;
    std::ranges::stable_sort(frames_, {}, &Frame::partition);
    Writer out;
    std::uint64_t written = 0;
    auto frame = frames_.begin();
    for (std::uint32_t partition = first_; partition < end_; ++partition) {
      const std::size_t start = out.size();
      page_.starts.push_back(written + start);
      for (; frame != frames_.end() && frame->partition == partition; ++frame) {
        out.write_bytes({reinterpret_cast<const char*>(&frame->entry), sizeof frame->entry});
        if (frame->entry.offset != SectionEntry::kCopied) continue;
        out.write_bytes({copies_.data() + frame->copy, frame->entry.size});
      }
      if (out.size() != start) out.write(hash_bytes(out.bytes().substr(start)));
      if (out.size() < kWriteBytes && partition + 1 < end_) continue;
      file.append(out.bytes());
      written += out.size();
      out.clear();
    }
    page_.starts.push_back(written);
    return std::move(page_);
  }

 private:
  struct Frame {
    std::uint32_t partition;
    std::uint32_t copy;  // Where it lies in `copies_`, if it is copied.
    SectionEntry entry;
  };

  // A map task writes its last frames in the order of their partitions, and in a wide shuffle those
  // are most of them. So neighbours are copied by one read.
  void add(std::uint32_t number, SpillableFile::Reader& file,
           const std::vector<FramePlace>& places) {
    std::uint64_t run_offset = 0;
    std::size_t run_size = 0;
    const auto copy_run = [&] {
      if (run_size == 0) return;
      char* const into = copies_.room_for(run_size);
      file.read(run_offset, {into, run_size});
      copies_.extend_to(into + std::exchange(run_size, 0));
    };
    for (const FramePlace& place : places) {
      Frame& frame =
          frames_.emplace_back(Frame{place.block, 0, {number, place.size, place.offset}});
      if (place.size > kSmallFrameBytes || copies_.size() + run_size >= most_copied_) continue;
      if (place.offset != run_offset + run_size) copy_run();
      if (run_size == 0) run_offset = place.offset;
      frame.copy = static_cast<std::uint32_t>(copies_.size() + run_size);
      frame.entry.offset = SectionEntry::kCopied;
      run_size += place.size;
    }
    copy_run();
  }

  std::uint32_t first_;
  std::uint32_t end_;
  std::size_t most_copied_;
  std::vector<Frame> frames_;
  Buffer<char> copies_;
  Page page_;
};

class ShuffleIndex::Blocks final : public Pieces {
 public:
  Blocks(std::shared_ptr<ShuffleIndex> index, const BlockQuery& query)
      : index_(std::move(index)), query_(query) {}

  PieceHeader next() override {
    is_intact_ = false;
    if (std::exchange(lists_outputs_, false)) return list_outputs();
    if (page_ == nullptr) {
      if (index_->outputs_.empty()) return {};
      page_ = &index_->read_section(query_.partition, section_);
      rest_ = Reader({section_.data(), section_.size()});
    }
    for (const std::vector<Unreadable>& unreadable = page_->unreadable;
         reported_ < unreadable.size();) {
      const auto& [output, reason] = unreadable[reported_++];
      if (is_wanted(output)) return piece(PieceKind::kUnreadable, output, reason);
    }
    while (!rest_.empty()) {
      SectionEntry entry;
      rest_.read_bytes(sizeof entry).copy(reinterpret_cast<char*>(&entry), sizeof entry);
      const bool is_copied = entry.offset == SectionEntry::kCopied;
      const std::string_view copy = is_copied ? rest_.read_bytes(entry.size) : "";
      if (!is_wanted(entry.output)) continue;
      return is_copied ? piece(PieceKind::kData, entry.output, copy) : read_frame(entry);
    }
    return {};
  }

  std::string_view take(Buffer<char>& /*room*/) override { return bytes_; }
  [[nodiscard]] bool is_intact() const override { return is_intact_; }

 private:
  [[nodiscard]] bool is_wanted(std::uint32_t output) const {
    const int map = index_->outputs_.at(output).map;
    return map >= query_.first_map && map < query_.end_map;
  }

  PieceHeader piece(PieceKind kind, std::uint32_t number, std::string_view bytes) {
    const StoredOutput& output = index_->outputs_[number];
    bytes_ = bytes;
    return {kind, static_cast<std::uint32_t>(bytes.size()), output.map, raw(output.attempt)};
  }

  PieceHeader list_outputs() {
    for (const StoredOutput& output : index_->outputs_) text_ += encoded(raw(output.attempt));
    bytes_ = text_;
    return {PieceKind::kHeldOutputs, static_cast<std::uint32_t>(text_.size())};
  }

  PieceHeader read_frame(const SectionEntry& entry) try {
    if (!file_ || open_output_ != entry.output) file_.emplace(index_->outputs_[entry.output].file);
    open_output_ = entry.output;
    if (const auto held = file_->view(entry.offset, entry.size)) {
      is_intact_ = true;
      return piece(PieceKind::kData, entry.output, *held);
    }
    char* const frame = frame_.room_for(entry.size);
    file_->read(entry.offset, {frame, entry.size});
    return piece(PieceKind::kData, entry.output, {frame, entry.size});
  } catch (const IoError& error) {
    return piece(PieceKind::kUnreadable, entry.output, text_ = error.what());
  }

  std::shared_ptr<ShuffleIndex> index_;
  BlockQuery query_;
  bool lists_outputs_ = query_.expected_digest != index_->digest_;
  const Page* page_ = nullptr;
  std::size_t reported_ = 0;  // Of the page's unreadable outputs.
  Buffer<char> section_;
  Reader rest_{{}};
  std::optional<SpillableFile::Reader> file_;
  std::uint32_t open_output_ = 0;
  Buffer<char> frame_;
  std::string text_;
  std::string_view bytes_;  // Of the current piece.
  bool is_intact_ = false;
};

ShuffleIndex::ShuffleIndex(std::vector<StoredOutput> outputs, std::string path, MemoryPool& memory,
                           std::size_t page_bytes)
    : outputs_(std::move(outputs)),
      path_(std::move(path)),
      memory_(memory),
      page_bytes_(page_bytes) {
  std::ranges::sort(outputs_, {}, &StoredOutput::map);
  for (const StoredOutput& output : outputs_) digest_ += digest_of(output.attempt);
}

std::unique_ptr<Pieces> ShuffleIndex::read(const BlockQuery& query) {
  return std::make_unique<Blocks>(shared_from_this(), query);
}

void ShuffleIndex::lay_out_pages() {
  std::uint64_t frames = 0;
  std::uint64_t small_bytes = 0;
  std::size_t on_disk = 0;
  for (StoredOutput& output : outputs_) {
    if (!output.file->is_in_memory()) ++on_disk;
    try {
      SpillableFile::Reader file(output.file);
      if (!output.index) output.index = BlockIndex::read_from(file);
    } catch (const IoError&) {
      continue;  // Each page tries again, and tells its readers.
    }
    partitions_ = std::max(partitions_, output.index->blocks);
    frames += output.index->frames;
    small_bytes += output.index->small_frame_bytes;
  }
  // If no output could be read, the number of partitions is not known.
  if (partitions_ == 0 || partitions_ > kMostPartitions) partitions_ = kMostPartitions;
  copies_small_frames_ = on_disk > SpillableFile::most_kept_open() / 2;
  const std::uint64_t bytes = frames * 2 * sizeof(SectionEntry) +
                              partitions_ * sizeof(std::uint64_t) +
                              (copies_small_frames_ ? small_bytes : 0);
  page_width_ = std::max<std::uint64_t>(partitions_ / (bytes / page_bytes_ + 1), 1);
  pages_.resize((partitions_ + page_width_ - 1) / page_width_);
}

const ShuffleIndex::Page& ShuffleIndex::read_section(int partition, Buffer<char>& into) {
  std::unique_lock lock(mutex_);
  if (page_width_ == 0) lay_out_pages();
  if (!std::cmp_less(static_cast<unsigned>(partition), partitions_)) {
    throw IoError("the shuffle has no such block");
  }
  const std::uint64_t first = partition / page_width_ * page_width_;
  std::optional<Page>& page = pages_[first / page_width_];
  if (!page) {
    if (!file_) file_ = SpillableFile::create(path_, SpillableFile::Naming::kAnonymous, &memory_);
    PageBuilder builder(static_cast<std::uint32_t>(first),
                        static_cast<std::uint32_t>(std::min(first + page_width_, partitions_)),
                        copies_small_frames_ ? 2 * page_bytes_ : 0);
    for (std::uint32_t number = 0; number < outputs_.size(); ++number) {
      builder.add(number, outputs_[number]);
    }
    const std::uint64_t offset = SpillableFile::Reader(file_).size();
    page = std::move(builder).write_to(*file_);
    page->offset = offset;
  }
  SpillableFile::Reader file(file_);
  lock.unlock();

  const std::uint64_t start = page->starts[partition - first];
  const std::size_t size = page->starts[partition - first + 1] - start;
  if (size == 0) return *page;
  char* const section = into.room_for(size);
  file.read(page->offset + start, {section, size});
  const std::string_view entries(section, size - sizeof(std::uint64_t));
  if (decoded<std::uint64_t>({entries.end(), section + size}) != hash_bytes(entries)) {
    throw_damaged(path_);
  }
  into.extend_to(section + entries.size());
  return *page;
}

}  // namespace iskra::detail

// One run of the sorter: records that fit in memory, and the sorting of them. Only the task's
// thread may use it.
#pragma once

#include <iskra/detail/engine/sorter.h>

#include <vector>

namespace iskra::detail {

// Sorting moves only the records' entries. Afterwards the stream gives the records as frames, in
// the order of the entries. For a descending sort the prefixes are inverted, so smaller prefixes
// always come first.
class SortRun final : public Stream {
 public:
  SortRun(std::unique_ptr<SortRecords> records, bool ascending)
      : records_(std::move(records)), ascending_(ascending) {}

  void add(std::string_view frame);
  // It overwrites the prefixes.
  void sort();
  void clear();
  RawBatch next() override;

  // The memory that sorting the run takes.
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::span<const SortEntry> entries() const {
    return {records_->entries.data(), records_->entries.size()};
  }
  [[nodiscard]] std::string_view record(const SortEntry& entry) const {
    return {records_->bytes.data() + entry.offset, entry.size};
  }
  // Whether one of this run's records must come before one of `other`. Neither run may have been
  // sorted.
  [[nodiscard]] bool before(const SortEntry& entry, const SortRun& other,
                            const SortEntry& other_entry) const;

 private:
  // Entries that are yet to be put in order. Their keys agree in the first `depth` sort bytes, and
  // their prefixes hold the next eight.
  struct Part {
    std::span<SortEntry> entries;
    std::size_t depth;
  };

  [[nodiscard]] std::uint32_t mark_of(const SortEntry& entry) const;
  [[nodiscard]] std::string_view key_of(const SortEntry& entry) const;
  void load_prefixes(Part part) const;
  void split(Part part);
  void finish_small(Part part);
  void break_tie(Part part);

  std::unique_ptr<SortRecords> records_;
  bool ascending_;
  Buffer<SortEntry> spare_;
  std::vector<Part> waiting_;
  Writer frame_;
  std::size_t given_ = 0;
};

}  // namespace iskra::detail

// A stable radix sort on the prefixes, most significant digit first. Where prefixes tie, they are
// replaced by the next eight of the keys' sort bytes, and those entries are sorted in the same way.
#include "engine/sort_run.h"

#include <iskra/error.h>

#include <algorithm>
#include <bit>

namespace iskra::detail {
namespace {

// A stable sort. Unlike the library's, it stays within the entries even if a user's order
// contradicts itself.
template <typename Less>
void merge_sort(std::span<SortEntry> entries, std::vector<SortEntry>& spare, const Less& less) {
  if (entries.size() < 2) return;
  std::size_t right = entries.size() / 2;
  const std::span<SortEntry> first_half = entries.first(right);
  merge_sort(first_half, spare, less);
  merge_sort(entries.subspan(right), spare, less);
  spare.assign(first_half.begin(), first_half.end());
  for (std::size_t left = 0, to = 0; left < spare.size(); ++to) {
    const bool takes_right = right < entries.size() && less(entries[right], spare[left]);
    entries[to] = takes_right ? entries[right++] : spare[left++];
  }
}

using Ties = SortRecords::Ties;

constexpr std::size_t kInsertionSortBelow = 24;
constexpr int kMostRadixBits = 11;
constexpr std::size_t kPrefetchDistance = 16;
constexpr std::size_t kPrefixBytes = sizeof(SortEntry::prefix);

void insertion_sort(std::span<SortEntry> entries) {
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const SortEntry entry = entries[i];
    std::size_t at = i;
    for (; at > 0 && entry.prefix < entries[at - 1].prefix; --at) entries[at] = entries[at - 1];
    entries[at] = entry;
  }
}

}  // namespace

void throw_not_strict() {
  throw UsageError(
      "the sort's comparator puts a key before itself. It must return false for equal keys, as < "
      "does and <= does not");
}

SortRecords::SortRecords(Ties how) : ties(how) {}
SortRecords::~SortRecords() = default;

bool SortRecords::less(std::uint32_t /*number*/, const SortRecords& /*other*/,
                       std::uint32_t /*other_number*/) {
  return false;
}
std::size_t SortRecords::decoded_bytes() const { return 0; }
void SortRecords::clear_decoded() {}

void SortRecords::add_record(const Reader& before, const Reader& after, std::size_t mark,
                             std::uint64_t prefix) {
  const std::string_view record(before.rest().data(), after.rest().data());
  const auto word = static_cast<std::uint32_t>(mark);
  char* const to = bytes.room_for(sizeof word + record.size() + kCopySlack) + sizeof word;
  std::memcpy(to - sizeof word, &word, sizeof word);
  copy_with_slack(to, record);
  bytes.extend_to(to + record.size());
  SortEntry* const entry = entries.room_for(1);
  entry->prefix = prefix;
  entry->offset = static_cast<std::uint32_t>(to - bytes.data());
  entry->size = static_cast<std::uint32_t>(record.size());
  entries.extend_to(entry + 1);
}

std::uint32_t SortRun::mark_of(const SortEntry& entry) const {
  std::uint32_t mark = 0;
  std::memcpy(&mark, record(entry).data() - sizeof mark, sizeof mark);
  return mark;
}

std::string_view SortRun::key_of(const SortEntry& entry) const {
  const std::uint32_t size = mark_of(entry);
  return {record(entry).data() - sizeof size - size, size};
}

// No key may end before the depth. One that ends within the prefix is filled up with zeros.
void SortRun::load_prefixes(Part part) const {
  const std::uint64_t inverted = ascending_ ? 0 : ~std::uint64_t{0};
  const SortEntry* later =
      part.entries.data() + std::min(kPrefetchDistance, part.entries.size() - 1);
  for (SortEntry& entry : part.entries) {
    __builtin_prefetch(record(*later).data() - sizeof(std::uint32_t));
    __builtin_prefetch(record(*later).data() - 4 * kPrefixBytes);
    later += later != &part.entries.back() ? 1 : 0;
    const std::string_view key = key_of(entry);
    std::uint64_t word = 0;
    std::memcpy(&word, key.data() + part.depth, sizeof word);
    const std::size_t kept_half_bits = 4 * std::min(key.size() - part.depth, kPrefixBytes);
    const std::uint64_t beyond = ~std::uint64_t{0} >> kept_half_bits >> kept_half_bits;
    entry.prefix = (__builtin_bswap64(word) & ~beyond) ^ inverted;
  }
}

void SortRun::add(std::string_view frame) {
  const std::size_t first = records_->entries.size();
  records_->add(frame);
  const std::span added(records_->entries.begin() + first, records_->entries.end());
  if (records_->ties == Ties::kByBytes) {
    load_prefixes({added, 0});
  } else if (!ascending_) {
    for (SortEntry& entry : added) entry.prefix = ~entry.prefix;
  }
}

// Entries count twice, because the radix sort needs a second array of them.
std::size_t SortRun::bytes() const {
  return records_->bytes.size() + 2 * entries().size_bytes() + records_->decoded_bytes();
}

void SortRun::clear() {
  records_->bytes.clear();
  records_->entries.clear();
  records_->clear_decoded();
  given_ = 0;
}

bool SortRun::before(const SortEntry& entry, const SortRun& other,
                     const SortEntry& other_entry) const {
  if (entry.prefix != other_entry.prefix || records_->ties == Ties::kAreEqual)
    return entry.prefix < other_entry.prefix;
  if (records_->ties == Ties::kByBytes) {
    const int order = key_of(entry).compare(other.key_of(other_entry));
    return ascending_ ? order < 0 : order > 0;
  }
  return ascending_ ? records_->less(mark_of(entry), *other.records_, other.mark_of(other_entry))
                    : other.records_->less(other.mark_of(other_entry), *records_, mark_of(entry));
}

// The parts wait on a stack of their own, since long keys could make a recursion very deep.
void SortRun::sort() {
  spare_.room_for(entries().size());
  waiting_.push_back({{records_->entries.data(), entries().size()}, 0});
  while (!waiting_.empty()) {
    const Part part = waiting_.back();
    waiting_.pop_back();
    if (part.entries.size() < kInsertionSortBelow) {
      finish_small(part);
    } else {
      split(part);
    }
  }
}

// Orders the entries by one digit. The digit is taken from the range that the prefixes really span,
// so leading bits that all share cost no pass.
void SortRun::split(Part part) {
  const std::span<SortEntry> entries = part.entries;
  std::uint64_t least = entries[0].prefix;
  std::uint64_t most = least;
  for (const SortEntry& entry : entries) {
    least = std::min(least, entry.prefix);
    most = std::max(most, entry.prefix);
  }
  if (least == most) return break_tie(part);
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
  SortEntry* const spare = spare_.data();
  for (const SortEntry& entry : entries) spare[ends[(entry.prefix - least) >> shift]++] = entry;
  std::copy_n(spare, entries.size(), entries.begin());
  if (largest < kInsertionSortBelow) return finish_small(part);
  for (std::size_t digit = 0, start = 0; digit < digits; start = ends[digit++]) {
    if (ends[digit] - start > 1)
      waiting_.push_back({entries.subspan(start, ends[digit] - start), part.depth});
  }
}

// For a part in which no entry is far from its place.
void SortRun::finish_small(Part part) {
  insertion_sort(part.entries);
  if (records_->ties == Ties::kAreEqual) return;
  const auto end = part.entries.end();
  for (auto tie = part.entries.begin();
       (tie = std::ranges::adjacent_find(tie, end, {}, &SortEntry::prefix)) != end;) {
    const auto after = std::find_if(tie, end, [prefix = tie->prefix](const SortEntry& entry) {
      return entry.prefix != prefix;
    });
    break_tie({{std::exchange(tie, after), after}, part.depth});
  }
}

// For a part whose prefixes are all the same.
void SortRun::break_tie(Part part) {
  if (records_->ties == Ties::kByBytes) {
    // No key is the start of another. So if one of them ends here, all do, and they are equal.
    part.depth += kPrefixBytes;
    if (key_of(part.entries[0]).size() <= part.depth) return;
    load_prefixes(part);
    waiting_.push_back(part);
  } else if (records_->ties == Ties::kByDecoded) {
    for (SortEntry& entry : part.entries) entry.prefix = mark_of(entry);
    std::vector<SortEntry> spare;
    merge_sort(part.entries, spare, [&](const SortEntry& a, const SortEntry& b) {
      return records_->less(static_cast<std::uint32_t>((ascending_ ? a : b).prefix), *records_,
                            static_cast<std::uint32_t>((ascending_ ? b : a).prefix));
    });
  }
}

RawBatch SortRun::next() {
  frame_.clear();
  const std::span<const SortEntry> all = entries();
  for (; given_ < all.size() && frame_.size() < kBatchBytes; ++given_) {
    if (given_ + kPrefetchDistance < all.size()) {
      const std::string_view later = record(all[given_ + kPrefetchDistance]);
      __builtin_prefetch(later.data());
      __builtin_prefetch(later.data() + later.size() / 2);
      __builtin_prefetch(later.data() + later.size() - 1);
    }
    frame_.write_bytes(record(all[given_]));
  }
  return as_frame(frame_.bytes());
}

}  // namespace iskra::detail

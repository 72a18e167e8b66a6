// Lookup and insertion in the engine's hash table. The header has a sketch of its layout.
#include <iskra/detail/engine/key_index.h>

#include <bit>

namespace iskra::detail {
namespace {

// Entries of long keys are aligned to this size and addressed in units of it, so that a 32-bit
// index reaches 16 GiB.
constexpr std::size_t kKeyUnit = sizeof(std::uint32_t);
constexpr std::size_t kLookAhead = KeyBatch::kLookAhead;

// At most half of the slots are used, since each further probe is a mispredicted branch.
std::size_t slots_for(std::size_t keys) { return std::bit_ceil(2 * keys + 2); }

// The slots that this thread's last index needed. The tasks of a stage fill tables of similar size,
// so a growing index goes straight to that size and skips the rehashes in between. It does so only
// if the size is near, and the thread has kept enough freed memory for it.
thread_local std::size_t last_slots = 0;

std::size_t likely_slots(std::size_t needed) {
  constexpr std::size_t kMostGrowth = 32;
  const bool likely = needed < last_slots && last_slots <= kMostGrowth * needed;
  return likely && has_kept_memory(last_slots * sizeof(KeyCell)) ? last_slots : needed;
}

std::uint32_t append_long_key(Writer& keys, std::uint32_t number, std::string_view bytes) {
  const auto index = static_cast<std::uint32_t>(keys.size() / kKeyUnit);
  keys.write(number);
  keys.write(bytes);
  // The padding's content does not matter, so it is taken from the key in one write. Only a key
  // with its own == can be too short for that, and the loop then adds the rest.
  keys.write_bytes(bytes.substr(0, -keys.size() % kKeyUnit));
  while (keys.size() % kKeyUnit != 0) keys.write('\0');
  return index;
}

const char* entry_at(const Writer& keys, std::uint32_t index) {
  return keys.bytes().data() + std::size_t{index} * kKeyUnit;
}

std::uint32_t number_at(const Writer& keys, std::uint32_t index) {
  return decoded<std::uint32_t>({entry_at(keys, index), kKeyUnit});
}

bool same_cell(const KeyCell& a, const KeyCell& b) {
  return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
}

}  // namespace

void KeyBatch::pack_encoded() {
  const char* const keys = scratch_.bytes().data();
  std::uint64_t start = 0;
  for (KeyCell& cell : cells_) {
    const std::string_view bytes(keys + start, cell.low - start);
    start = cell.low;
    if (!pack_short(bytes, cell)) cell = pack_other(bytes);
  }
}

KeyCell KeyBatch::pack_other(std::string_view bytes) {
  const KeyCell cell = pack_bytes(bytes);
  return cell.high == KeyCell::kLong ? with_bytes(cell, bytes) : cell;
}

KeyCell KeyBatch::with_bytes(KeyCell cell, std::string_view bytes) {
  cell.index = append_long_key(long_keys_, 0, bytes);
  return cell;
}

std::string_view KeyIndex::long_key(const Writer& keys, std::uint32_t index) {
  return decoded<std::string_view>(keys.bytes().substr((index + 1) * kKeyUnit));
}

// Most keys are short, already known, and in their home slot, which is the first one that is
// probed. This resolves those keys with no branch that depends on the data, so that many cache
// misses overlap. It returns the positions of the other keys, which need `probe`.
std::span<const std::uint16_t> KeyIndex::try_home_slots(KeyBatch& batch) const {
  const std::size_t count = batch.cells_.size();
  const KeyCell* const cells = batch.cells_.data();
  const KeyCell* const slots = slots_.data();
  const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
  std::uint32_t* const numbers = batch.numbers_.room_for(count + kLookAhead);
  std::uint16_t* const others = batch.others_.room_for(count + 1);

  // Until a key is resolved, its entry in `numbers` holds its home slot.
  const auto look_ahead = [&](std::size_t i) {
    const std::uint32_t home = hash_cell(cells[i]) & mask;
    numbers[i] = home;
    __builtin_prefetch(slots + home);
  };
  std::size_t listed = 0;
  const auto resolve = [&](std::size_t i) {
    const KeyCell& slot = slots[numbers[i]];
    // The slot's top bit is cleared so that a long key never matches here, since equal hashes do
    // not prove that long keys are equal.
    const std::uint64_t difference =
        (slot.low ^ cells[i].low) | ((slot.high << 1 >> 1) ^ cells[i].high);
    numbers[i] = slot.index;
    others[listed] = static_cast<std::uint16_t>(i);
    listed += difference != 0 ? 1 : 0;
  };
  const std::size_t lead = std::min(count, kLookAhead);
  for (std::size_t i = 0; i < lead; ++i) look_ahead(i);
  for (std::size_t i = 0; i + lead < count; ++i) {
    look_ahead(i + kLookAhead);
    resolve(i);
  }
  for (std::size_t i = count - lead; i < count; ++i) resolve(i);
  std::fill_n(numbers + count, kLookAhead, 0);
  for (const std::uint16_t i : std::span(others, listed)) {
    const bool is_long = cells[i].high == KeyCell::kLong;
    const void* const neighbours = slots + ((hash_cell(cells[i]) + 2) & mask);
    __builtin_prefetch(is_long ? entry_at(long_keys_, numbers[i]) : neighbours);
  }
  return {others, listed};
}

// Returns the key's slot, or the free slot where the key belongs.
[[gnu::always_inline]] inline KeyCell& KeyIndex::probe(const KeyCell& cell,
                                                       const KeyBatch& batch) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t at = hash_cell(cell) & mask;; at = (at + 1) & mask) {
    KeyCell& slot = slots_[at];
    if (slot.high == 0) return slot;
    if (!same_cell(slot, cell)) continue;
    if (cell.high != KeyCell::kLong) return slot;
    const std::string_view known = long_key(long_keys_, slot.index);
    const std::string_view wanted = long_key(batch.long_keys_, cell.index);
    if (known == wanted || (batch.are_equal_ != nullptr && batch.are_equal_(known, wanted)))
      return slot;
  }
}

std::uint32_t KeyIndex::number_in(const KeyCell& slot) const {
  return slot.high == KeyCell::kLong ? number_at(long_keys_, slot.index) : slot.index;
}

void KeyIndex::insert(KeyBatch& batch) {
  const std::size_t needed = slots_for(size() + batch.cells_.size());
  if (needed > slots_.size()) rehash(likely_slots(needed));
  for (const std::uint16_t i : try_home_slots(batch)) {
    const KeyCell cell = batch.cells_[i];
    KeyCell& slot = probe(cell, batch);
    if (slot.high != 0) {
      batch.numbers_[i] = number_in(slot);
      continue;
    }
    const auto number = static_cast<std::uint32_t>(size());
    const std::uint32_t index =
        cell.high != KeyCell::kLong
            ? number
            : append_long_key(long_keys_, number, long_key(batch.long_keys_, cell.index));
    // The slot and the new entry are both written from registers. Copying one from the other would
    // read a cell that was just written in parts, which stalls the processor.
    const CellBits bits{cell.low, std::uint64_t{index} << 32 | cell.high};
    std::memcpy(&slot, &bits, sizeof bits);
    KeyCell* const added = keys_.room_for(1);
    std::memcpy(added, &bits, sizeof bits);
    keys_.extend_to(added + 1);
    batch.numbers_[i] = number;
  }
}

void KeyIndex::find(KeyBatch& batch) const {
  for (const std::uint16_t i : try_home_slots(batch)) {
    const KeyCell& slot = probe(batch.cells_[i], batch);
    batch.numbers_[i] = slot.high == 0 ? kAbsent : number_in(slot);
  }
}

void KeyIndex::rehash(std::size_t slots) {
  slots_.assign_zeros(slots);
  const std::size_t mask = slots - 1;
  for (std::size_t number = 0; number < size(); ++number) {
    if (number + kLookAhead < size())
      __builtin_prefetch(&slots_[hash(number + kLookAhead) & mask], 1);
    std::size_t at = hash(number) & mask;
    while (slots_[at].high != 0) at = (at + 1) & mask;
    slots_[at] = keys_[number];
  }
}

std::size_t KeyIndex::bytes() const {
  return (slots_for(size() + KeyBatch::kSize) + size()) * sizeof(KeyCell) + long_keys_.size();
}

KeyIndex::~KeyIndex() { last_slots = slots_for(size() + KeyBatch::kSize); }

void KeyIndex::clear() {
  // The next content is likely to be as large as this one was.
  slots_.assign_zeros(slots_for(size()));
  keys_.clear();
  long_keys_.clear();
}

}  // namespace iskra::detail

// Lookup and insertion in the engine's hash table. The header has a sketch of its layout.
#include <iskra/detail/engine/key_index.h>
#include <iskra/error.h>

#include <bit>

#include "core/plan/plan.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kLookAhead = KeyBatch::kLookAhead;
constexpr std::size_t kInsertsAhead = 32;
constexpr std::size_t kBucketBytes = 64;
constexpr std::size_t kBucketWords = kBucketBytes / sizeof(std::uint32_t);

using Lanes = std::uint32_t __attribute__((vector_size(16)));

// A bit for each of four lanes, which is set if a comparison was true for it.
std::uint32_t slot_bits(auto matches) {
#ifdef __SSE2__
  using Floats = float __attribute__((vector_size(16)));
  return static_cast<std::uint32_t>(__builtin_ia32_movmskps(reinterpret_cast<Floats>(matches)));
#else
  const Lanes bits = reinterpret_cast<Lanes>(matches) & Lanes{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

// At most five of eight slots are used, since each full bucket costs a mispredicted branch.
std::size_t buckets_for(std::size_t keys) { return std::bit_ceil(keys * 2 / 5 + 1); }

// Compares two texts, and up to 32 bytes does so with no branch on their size.
bool same_bytes(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  if (a.size() - 1 >= kCopySlack || !is_within_page(a.data(), kCopySlack) ||
      !is_within_page(b.data(), kCopySlack)) {
    return a == b;
  }
  const auto equal_at = [&](std::size_t at) -> std::uint64_t {
    return lane_bits(load_past_end<ByteLanes>(a.data() + at) ==
                     load_past_end<ByteLanes>(b.data() + at));
  };
  return ~(equal_at(0) | equal_at(sizeof(ByteLanes)) << 16) << (64 - a.size()) == 0;
}

// How many keys this thread's last index had, for each of a few operators.
struct UsualSize {
  FunctionId of = FunctionId::kNone;
  std::size_t keys = 0;
};
UsualSize& usual_size(FunctionId of) {
  thread_local std::array<UsualSize, 61> sizes;
  return sizes[static_cast<std::size_t>(of) % sizes.size()];
}

}  // namespace

KeyBatch::KeyBatch() = default;
KeyBatch::~KeyBatch() = default;

KeyCell* KeyBatch::start(std::size_t count, bool are_integers) {
  are_integers_ = are_integers;
  long_keys_.clear();
  long_key_bytes_ = 0;
  cells_.clear();
  KeyCell* const cells = cells_.room_for(count + kLookAhead);
  cells_.extend_to(cells + count);
  if (are_integers) std::memset(cells + count, 0, std::min(count, kLookAhead) * sizeof(KeyCell));
  std::memset(numbers_.room_for(count + kLookAhead) + count, 0, kLookAhead * sizeof(std::uint32_t));
  homes_.room_for(count);
  return cells;
}

void KeyBatch::pack_encoded() {
  const char* const keys = encoded_.bytes().data();
  std::uint64_t start = 0;
  for (KeyCell& cell : cells_) {
    const std::string_view bytes(keys + start, cell.low - start);
    start = cell.low;
    if (!pack_short(bytes, cell)) pack_other(bytes, cell);
  }
}

void KeyBatch::pack_hashed() {
  // The offsets have lost their high bits, but no key is long enough for that to matter.
  const char* key = encoded_.bytes().data();
  std::uint32_t start = 0;
  for (KeyCell& cell : cells_) {
    const std::uint32_t size = cell.index - std::exchange(start, cell.index);
    cell.index = static_cast<std::uint32_t>(long_keys_.size());
    long_keys_.emplace_back(LongKey{{std::exchange(key, key + size), size}, cell.index});
  }
}

void KeyBatch::pack_other(std::string_view bytes, KeyCell& cell) {
  if (bytes.empty()) {
    cell = pack_bytes(bytes);
    return;
  }
  cell = {hash_bytes(bytes), KeyCell::kLong, static_cast<std::uint32_t>(long_keys_.size())};
  long_keys_.emplace_back(LongKey{bytes, static_cast<std::size_t>(&cell - cells_.data())});
  long_key_bytes_ += bytes.size();
}

std::span<const std::uint16_t> KeyBatch::list_unresolved() {
  constexpr std::size_t kGroup = 64;
  static_assert(kGroup <= kLookAhead);
  std::uint16_t* const first = unresolved_.room_for(cells_.size() + kLookAhead);
  std::uint16_t* next = first;
  for (std::size_t start = 0; start < cells_.size(); start += kGroup) {
    std::uint64_t bits = 0;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kGroup; i += 4) {
      Lanes numbers;
      std::memcpy(&numbers, &numbers_[start + i], sizeof numbers);
      bits |= std::uint64_t{slot_bits(numbers == KeyIndex::kAbsent)} << i;
    }
    for (; bits != 0; bits &= bits - 1)
      *next++ = static_cast<std::uint16_t>(start + std::countr_zero(bits));
  }
  std::memset(next, 0, kLookAhead * sizeof *next);
  return {first, next};
}

// A cell's first three words lie in `first`, `second` and `tags`. Slots fill in order, and a free
// one has the tag 0.
struct KeyIndex::Bucket {
  [[nodiscard]] auto holds(const KeyCell& cell) const {
    const auto words = std::bit_cast<Lanes>(cell);
    return (first == words[0]) & (second == words[1]) & (tags == words[2]);
  }
  // The slots at which a search for this cell may end.
  [[nodiscard]] std::uint32_t candidates(const KeyCell& cell) const {
    return slot_bits(holds(cell) | (tags == 0));
  }

  Lanes first;
  Lanes second;
  Lanes tags;
  Lanes values;
};

struct KeyIndex::Slot {
  // The first of the slots in `bits`, which must not be zero.
  Slot(Bucket& bucket, std::uint32_t bits)
      : words(reinterpret_cast<std::uint32_t*>(&bucket) +
              static_cast<unsigned>(std::countr_zero(bits))) {}

  // The slot of a short key, or the free slot where it belongs.
  [[gnu::always_inline]] static Slot of(const KeyCell& cell, Bucket* table, std::size_t at,
                                        std::size_t mask) {
    for (;; at = (at + 1) & mask) {
      if (const std::uint32_t bits = table[at].candidates(cell); bits != 0) [[likely]]
        return {table[at], bits};
    }
  }

  [[nodiscard]] bool is_free() const { return words[8] == 0; }
  [[nodiscard]] std::uint32_t value() const { return words[12]; }
  void set(const KeyCell cell, std::uint32_t value) const {
    words[0] = static_cast<std::uint32_t>(cell.low);
    words[4] = static_cast<std::uint32_t>(cell.low >> 32);
    words[8] = cell.high;
    words[12] = value;
  }

  std::uint32_t* words;
};

KeyIndex::KeyIndex() { lay_out_buckets(1); }

KeyIndex::~KeyIndex() { note_size(); }

void KeyIndex::expect_usual_size(const Compute& compute) {
  operator_ = compute.node().definition->function;
  if (const UsualSize& usual = usual_size(operator_); usual.of == operator_) {
    expected_keys_ = usual.keys;
  }
}

void KeyIndex::note_size() {
  if (size() == 0) return;
  expected_keys_ = size();
  if (operator_ != FunctionId::kNone) usual_size(operator_) = {operator_, size()};
}

void KeyIndex::clear() {
  note_size();
  keys_.clear();
  long_keys_.clear();
  lay_out_buckets(1);
}

std::size_t KeyIndex::bytes() const {
  return buckets_for(size() + KeyBatch::kSize) * kBucketBytes + size() * sizeof(KeyCell) +
         long_keys_.size() * sizeof(std::uint32_t);
}

KeyIndex::Bucket* KeyIndex::buckets() const {
  const std::size_t padding = -reinterpret_cast<std::uintptr_t>(table_.data()) % kBucketBytes;
  return reinterpret_cast<Bucket*>(table_.data() + padding / sizeof(std::uint32_t));
}

std::uint32_t KeyIndex::add_long_key(std::uint32_t number, std::string_view bytes) {
  if (bytes.size() > std::numeric_limits<std::uint32_t>::max()) [[unlikely]]
    throw UsageError("a key takes more than 4 GiB");
  constexpr std::size_t kWord = sizeof(std::uint32_t);
  const auto index = static_cast<std::uint32_t>(long_keys_.size());
  const std::size_t words = 2 + (bytes.size() + kWord - 1) / kWord;
  std::uint32_t* const entry = long_keys_.room_for(words + kCopySlack / kWord);
  entry[0] = number;
  entry[1] = static_cast<std::uint32_t>(bytes.size());
  copy_with_slack(reinterpret_cast<char*>(entry + 2), bytes);
  long_keys_.extend_to(entry + words);
  return index;
}

// Most keys are already known, and in their home bucket. This gives those their numbers with no
// branch that depends on the data, so that many cache misses overlap. The others get kAbsent.
void KeyIndex::try_home_buckets(KeyBatch& batch) const {
  const std::size_t count = batch.cells_.size();
  const KeyCell* const cells = batch.cells_.data();
  Bucket* const table = buckets();
  const auto mask = static_cast<std::uint32_t>(bucket_count_ - 1);
  std::uint32_t* const numbers = batch.numbers_.data();
  std::uint32_t* const homes = batch.homes_.data();

  const auto look_ahead = [&](std::size_t i) {
    homes[i] = hash_cell(cells[i]) & mask;
    __builtin_prefetch(table + homes[i]);
  };
  const auto resolve = [&](std::size_t i) {
    Bucket& bucket = table[homes[i]];
    const std::uint32_t matches = slot_bits(bucket.holds(cells[i]));
    numbers[i] = Slot(bucket, matches | 8).value() | -std::uint32_t{matches == 0};
  };
  const std::size_t lead = std::min(count, kLookAhead);
  for (std::size_t i = 0; i < lead; ++i) look_ahead(i);
  for (std::size_t i = 0; i + lead < count; ++i) {
    look_ahead(i + kLookAhead);
    resolve(i);
  }
  for (std::size_t i = count - lead; i < count; ++i) resolve(i);
  check_long_keys(batch);
}

// So far a long key has only the entry of one with the same hash, which need not be the same key.
void KeyIndex::check_long_keys(KeyBatch& batch) const {
  std::uint32_t* const numbers = batch.numbers_.data();
  const std::span keys(batch.long_keys_.data(), batch.long_keys_.size());
  for (const KeyBatch::LongKey& key : keys) {
    const std::uint32_t entry = numbers[key.position];
    __builtin_prefetch(long_keys_.data() + (entry != kAbsent ? entry : 0));
  }
  for (const KeyBatch::LongKey& key : keys) {
    std::uint32_t& number = numbers[key.position];
    if (number != kAbsent)
      number = same_bytes(long_key(number), key.bytes) ? long_keys_[number] : kAbsent;
  }
}

// Returns a long key's slot, or the free slot where it belongs.
KeyIndex::Slot KeyIndex::probe_long(const KeyBatch& batch, std::size_t position) const {
  const KeyCell& cell = batch.cells_[position];
  for (std::size_t at = batch.homes_[position];; at = (at + 1) & (bucket_count_ - 1)) {
    Bucket& bucket = buckets()[at];
    for (std::uint32_t bits = bucket.candidates(cell); bits != 0; bits &= bits - 1) {
      const Slot slot(bucket, bits);
      if (slot.is_free()) return slot;
      const std::string_view known = long_key(slot.value());
      const std::string_view wanted = batch.long_keys_[cell.index].bytes;
      if (known == wanted || (batch.are_equal_ != nullptr && batch.are_equal_(known, wanted)))
        return slot;
    }
  }
}

// Takes the number of keys so far, and returns how many there are with this one.
[[gnu::noinline]] std::uint32_t KeyIndex::insert_long(KeyBatch& batch, std::size_t position,
                                                      std::uint32_t size) {
  const Slot slot = probe_long(batch, position);
  if (!slot.is_free()) {
    batch.numbers_[position] = long_keys_[slot.value()];
    return size;
  }
  const KeyCell cell = batch.cells_[position];
  const std::uint32_t entry = add_long_key(size, batch.long_keys_[cell.index].bytes);
  keys_[size] = {cell.low, cell.high, entry};
  slot.set(cell, entry);
  batch.numbers_[position] = size;
  return size + 1;
}

void KeyIndex::insert_hashed(KeyBatch& batch) {
  const KeyCell* const cells = batch.cells_.data();
  std::uint32_t* const numbers = batch.numbers_.data();
  std::uint32_t* const homes = batch.homes_.data();
  Bucket* const table = buckets();
  const std::size_t mask = bucket_count_ - 1;
  const std::size_t count = batch.cells_.size();
  keys_.room_for(count);
  KeyCell* const keys = keys_.data();
  auto size = static_cast<std::uint32_t>(keys_.size());
  const auto insert_one = [&](std::size_t i) __attribute__((always_inline)) {
    if (cells[i].high == KeyCell::kLong) {
      size = insert_long(batch, i, size);
      return;
    }
    // Whether the key is new cannot be predicted, so everything is written either way.
    const Slot slot = Slot::of(cells[i], table, homes[i], mask);
    const std::uint32_t is_new = slot.is_free() ? 1 : 0;
    const std::uint32_t number = slot.value() | (size & -is_new);
    slot.set(cells[i], number);
    numbers[i] = number;
    keys[size] = cells[i];
    size += is_new;
  };
  if (was_mostly_new_) {
    const auto look_ahead = [&](std::size_t i) {
      homes[i] = static_cast<std::uint32_t>(hash_cell(cells[i]) & mask);
      __builtin_prefetch(table + homes[i], 1);
    };
    for (std::size_t i = 0; i < std::min(count, kInsertsAhead); ++i) look_ahead(i);
    for (std::size_t i = 0; i < count; ++i) {
      if (i + kInsertsAhead < count) look_ahead(i + kInsertsAhead);
      insert_one(i);
    }
  } else {
    try_home_buckets(batch);
    for (const std::uint16_t& i : batch.list_unresolved()) {
      __builtin_prefetch(table + homes[(&i)[kInsertsAhead / 2]], 1);
      insert_one(i);
    }
  }
  was_mostly_new_ = 2 * (size - keys_.size()) > count;
  keys_.extend_to(keys + size);
}

// Returns false at the first key that lies outside the range. The keys before it stay inserted.
bool KeyIndex::insert_in_range(KeyBatch& batch) {
  const std::size_t count = batch.cells_.size();
  const std::size_t ahead = std::min(count, kLookAhead);
  const KeyCell* const cells = batch.cells_.data();
  std::uint32_t* const numbers = batch.numbers_.data();
  const std::span<std::uint32_t> range(table_.data(), table_.size());
  const std::uint64_t first = first_key_;
  keys_.room_for(count);
  KeyCell* const keys = keys_.data();
  auto size = static_cast<std::uint32_t>(keys_.size());
  std::size_t i = 0;
  for (; i < count && cells[i].low - first < range.size(); ++i) {
    __builtin_prefetch(range.data() + std::min(cells[i + ahead].low - first, range.size()), 1);
    std::uint32_t& entry = range[cells[i].low - first];
    const std::uint32_t is_new = entry == 0 ? 1 : 0;
    keys[size] = cells[i];
    size += is_new;
    entry |= size & -is_new;
    numbers[i] = entry - 1;
  }
  keys_.extend_to(keys + size);
  return i == count;
}

void KeyIndex::insert(KeyBatch& batch) {
  if (bucket_count_ != 0 && buckets_for(size() + batch.cells_.size()) > bucket_count_) grow(batch);
  while (bucket_count_ == 0) {
    if (insert_in_range(batch)) return;
    grow(batch);
  }
  insert_hashed(batch);
}

void KeyIndex::find(KeyBatch& batch) const {
  std::uint32_t* number = batch.numbers_.data();
  if (bucket_count_ == 0) {
    // A zero follows the range, and stands for all the keys outside it.
    const std::uint32_t* const range = table_.data();
    const std::size_t outside = table_.size();
    const std::uint64_t first = first_key_;
    for (const KeyCell& cell : batch.cells_)
      *number++ = range[std::min(cell.low - first, outside)] - 1;
    return;
  }
  try_home_buckets(batch);
  Bucket* const table = buckets();
  for (const std::uint16_t i : batch.list_unresolved()) {
    const KeyCell& cell = batch.cells_[i];
    if (cell.high != KeyCell::kLong) {
      const Slot slot = Slot::of(cell, table, batch.homes_[i], bucket_count_ - 1);
      number[i] = slot.value() | -std::uint32_t{slot.is_free()};
    } else if (const Slot slot = probe_long(batch, i); !slot.is_free()) {
      number[i] = long_keys_[slot.value()];
    }
  }
}

// Lays the table out anew, so that it can take the batch. It goes straight to the expected size if
// that is near, and if there is memory for it that is in use already.
void KeyIndex::grow(const KeyBatch& batch) {
  constexpr std::size_t kMostGrowth = 64;
  std::size_t count = buckets_for(size() + batch.cells_.size());
  const std::size_t expected = buckets_for(expected_keys_ + KeyBatch::kSize);
  const bool has_memory = (expected + 1) * kBucketWords <= table_.capacity() ||
                          has_kept_memory((expected + 1) * kBucketBytes);
  if (count < expected && expected <= kMostGrowth * count && has_memory) count = expected;
  if (!batch.are_integers_ || !lay_out_range(batch, count * kBucketWords)) lay_out_buckets(count);
}

// Makes the table an array over the keys so far and those of the batch, unless that takes more than
// `most_words`. It leaves a margin on each side, so that a range that keeps growing is laid out
// only a logarithmic number of times.
bool KeyIndex::lay_out_range(const KeyBatch& batch, std::size_t most_words) {
  std::uint64_t least = ~std::uint64_t{0};
  std::uint64_t most = 0;
  for (const Buffer<KeyCell>* cells : {&batch.cells_, &std::as_const(keys_)}) {
    for (const KeyCell& cell : *cells) {
      least = std::min(least, cell.low);
      most = std::max(most, cell.low);
    }
    if (most - least >= most_words / 2) return false;
  }
  const std::size_t margin = (most - least + 1) / 2;
  const std::size_t words = most - least + 1 + 2 * margin;
  bucket_count_ = 0;
  first_key_ = least - margin;
  table_.assign_zeros(words + 1);
  table_.extend_to(table_.data() + words);
  std::uint32_t number = 0;
  for (const KeyCell& cell : keys_) table_[cell.low - first_key_] = ++number;
  return true;
}

void KeyIndex::lay_out_buckets(std::size_t count) {
  bucket_count_ = count;
  table_.assign_zeros((count + 1) * kBucketWords);
  Bucket* const table = buckets();
  const std::size_t mask = count - 1;
  for (std::size_t number = 0; number < size(); ++number) {
    if (number + kLookAhead < size())
      __builtin_prefetch(table + (hash(number + kLookAhead) & mask), 1);
    const KeyCell& cell = keys_[number];
    std::size_t at = hash_cell(cell) & mask;
    while (table[at].tags[3] != 0) at = (at + 1) & mask;
    Slot(table[at], slot_bits(table[at].tags == 0))
        .set(cell, cell.high == KeyCell::kLong ? cell.index : static_cast<std::uint32_t>(number));
  }
}

}  // namespace iskra::detail

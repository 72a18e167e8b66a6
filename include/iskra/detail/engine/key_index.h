// The engine's one hash table. It numbers keys 0, 1, 2... as they first appear, a batch at a
// time, so that it can prefetch. Operators keep their values in arrays by that number.
#pragma once

#include <iskra/detail/engine/key_audit.h>
#include <iskra/detail/record/buffer.h>
#include <iskra/detail/record/key.h>

#include <span>

namespace iskra::detail {

// The keys of some consecutive pairs, and after a lookup, their numbers.
class KeyBatch {
 public:
  static constexpr std::size_t kSize = 1024;
  // How many keys ahead a loop prefetches. That many numbers past the last can be read.
  static constexpr std::size_t kLookAhead = 64;

  template <class Pair>
  void pack(std::span<Pair> pairs) {
    long_keys_.clear();
    cells_.clear();
    KeyCell* cell = cells_.room_for(pairs.size());
    using K = typename Pair::first_type;
    if constexpr (KeyAudit::kApplies<K>) {
      for (auto pair = pairs.begin(); pair != pairs.end() && !audit_.is_done(); ++pair)
        audit_.see(pair->first);
    }
    for (const Pair& pair : pairs) {
      if constexpr (kUsesOwnHash<K>) {
        are_equal_ = &are_equal<Owned<K>>;
        const KeyCell hashed = pack_key(pair.first, scratch_);
        *cell++ = with_bytes(hashed, key_bytes(pair.first, scratch_));
      } else if constexpr (IsWordKey<K>) {
        *cell++ = pack_key(pair.first, scratch_);
      } else {
        const std::string_view bytes = key_bytes(pair.first, scratch_);
        if (!pack_short(bytes, *cell)) *cell = pack_other(bytes);
        ++cell;
      }
    }
    cells_.extend_to(cell);
  }

  [[nodiscard]] const std::uint32_t* numbers() const { return numbers_.data(); }

 private:
  friend class KeyIndex;

  template <class K>
  static bool are_equal(std::string_view a, std::string_view b) {
    return same_key(decoded<K>(a), decoded<K>(b));
  }

  KeyCell pack_other(std::string_view bytes);
  KeyCell with_bytes(KeyCell cell, std::string_view bytes);

  // For keys with their own ==: whether two with different encodings are equal.
  bool (*are_equal_)(std::string_view, std::string_view) = nullptr;
  KeyAudit audit_;
  Buffer<KeyCell> cells_;
  Buffer<std::uint32_t> numbers_;
  Buffer<std::uint16_t> others_;
  Writer long_keys_;
  Writer scratch_;
};

class KeyIndex {
 public:
  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};

  KeyIndex() { clear(); }
  ~KeyIndex();

  // Sets the batch's numbers. `insert` gives a new key the next one; `find` gives it kAbsent.
  void insert(KeyBatch& batch);
  void find(KeyBatch& batch) const;

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  [[nodiscard]] std::uint64_t hash(std::size_t number) const { return hash_cell(keys_[number]); }
  [[nodiscard]] std::string_view key(std::size_t number) const {
    const KeyCell& cell = keys_[number];
    if (cell.high == KeyCell::kLong) return long_key(long_keys_, cell.index);
    return {reinterpret_cast<const char*>(&cell), (cell.high >> 24) - 1};
  }

  // What the index takes once one more batch is in. It follows from the keys alone.
  [[nodiscard]] std::size_t bytes() const;

  void clear();

 private:
  static std::string_view long_key(const Writer& keys, std::uint32_t index);

  std::span<const std::uint16_t> try_home_slots(KeyBatch& batch) const;
  [[nodiscard]] KeyCell& probe(const KeyCell& cell, const KeyBatch& batch) const;
  [[nodiscard]] std::uint32_t number_in(const KeyCell& slot) const;
  void rehash(std::size_t slots);

  // In both, `index` is a short key's number, or finds a long key's number and bytes.
  Buffer<KeyCell> slots_;  // Open addressing; zeros are free.
  Buffer<KeyCell> keys_;   // By number.
  Writer long_keys_;
};

}  // namespace iskra::detail

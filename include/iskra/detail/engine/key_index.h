// The engine's one hash table. It numbers keys 0, 1, 2... in the order in which they first appear,
// and operators keep their values in arrays indexed by that number. It works on a batch of keys at
// a time, so that it can prefetch.
//
// A Table owns one KeyIndex and one KeyBatch, and only the task's thread may use them.
#pragma once

#include <iskra/detail/engine/key_audit.h>
#include <iskra/detail/record/buffer.h>
#include <iskra/detail/record/key.h>

#include <span>

namespace iskra::detail {

// The keys of some consecutive pairs, packed into cells, and after a lookup their numbers.
class KeyBatch {
 public:
  static constexpr std::size_t kSize = 1024;
  // How many keys ahead a loop prefetches. That many entries past the end of `numbers()` can be
  // read.
  static constexpr std::size_t kLookAhead = 64;

  // Replaces the batch with the keys of `pairs`, of which there are at most kSize.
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
    if constexpr (!kUsesOwnHash<K> && !IsWordKey<K> && !IsText<K>) {
      // All keys are encoded before any is packed. Reading a word that has just been written in
      // pieces would stall the processor.
      KeyEncoding::start(scratch_, true);
      for (const Pair& pair : pairs) {
        scratch_.write(pair.first);
        cell++->low = scratch_.size();
      }
      cells_.extend_to(cell);
      return pack_encoded();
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

  // Packs the keys in `scratch_`, where each ends at the offset that its cell holds.
  void pack_encoded();
  KeyCell pack_other(std::string_view bytes);
  KeyCell with_bytes(KeyCell cell, std::string_view bytes);

  // Compares two encoded keys by their type's own ==. It is null if equal keys have equal bytes.
  bool (*are_equal_)(std::string_view, std::string_view) = nullptr;
  KeyAudit audit_;
  Buffer<KeyCell> cells_;
  Buffer<std::uint32_t> numbers_;
  // The positions of the keys that KeyIndex::try_home_slots could not resolve.
  Buffer<std::uint16_t> others_;
  Writer long_keys_;
  Writer scratch_;
};

// The layout, after inserting "ox", "hippopotamus" and "cat". Each entry is a 16-byte KeyCell
// (detail/record/key.h), which holds a key of up to 11 bytes itself, and only the hash of a longer
// one.
//
//   slots_, by hash                 keys_, by number                long_keys_
//    low    high    index            low    high    index           number size bytes
//   +------+-------+---+            +------+-------+---+           +---+----+--------------+---+
//   | free         |   |          0 | "ox"         | 0 |      .--> | 1 | 12 | hippopotamus |pad|
//   | "cat"        | 2 |          1 | hash | kLong | 0 | -----'    +---+----+--------------+---+
//   | hash | kLong | 0 |          2 | "cat"        | 2 |
//   | free         |   |            +------+-------+---+
//   | "ox"         | 0 |
//   | ...          |   |
//   +------+-------+---+
//
// For a short key, `index` is the key's number, so a lookup touches one slot and nothing else. For
// a long key, `index` is the offset of its entry in `long_keys_`, in units of 4 bytes.
//
// `slots_` uses open addressing with linear probing. Its size is a power of two, at most half of it
// is used, and a slot whose `high` is zero is free. Keys are never removed one by one. Numbers
// follow the order of arrival, so the size of `slots_` has no effect on any output.
class KeyIndex {
 public:
  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};

  KeyIndex() { clear(); }
  ~KeyIndex();

  // Both set the batch's numbers. For a key that the index lacks, `insert` adds it with the next
  // number, and `find` gives kAbsent.
  void insert(KeyBatch& batch);
  void find(KeyBatch& batch) const;

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  [[nodiscard]] std::uint64_t hash(std::size_t number) const { return hash_cell(keys_[number]); }
  [[nodiscard]] std::string_view key(std::size_t number) const {
    const KeyCell& cell = keys_[number];
    if (cell.high == KeyCell::kLong) return long_key(long_keys_, cell.index);
    return {reinterpret_cast<const char*>(&cell), (cell.high >> 24) - 1};
  }

  // The bytes that the index needs once one more batch is inserted. The figure follows from the
  // keys alone and not from what is allocated, so that every attempt spills at the same record.
  [[nodiscard]] std::size_t bytes() const;

  void clear();

 private:
  static std::string_view long_key(const Writer& keys, std::uint32_t index);

  std::span<const std::uint16_t> try_home_slots(KeyBatch& batch) const;
  [[nodiscard]] KeyCell& probe(const KeyCell& cell, const KeyBatch& batch) const;
  [[nodiscard]] std::uint32_t number_in(const KeyCell& slot) const;
  void rehash(std::size_t slots);

  Buffer<KeyCell> slots_;
  Buffer<KeyCell> keys_;
  Writer long_keys_;
};

}  // namespace iskra::detail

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
  static constexpr std::size_t kLookAhead = 128;

  KeyBatch();
  ~KeyBatch();

  // Replaces the batch with the keys of `pairs`, of which there are at most kSize. The keys must
  // stay as they are until the batch has been looked up.
  template <class Pair>
  void pack(std::span<Pair> pairs) {
    using K = typename Pair::first_type;
    KeyCell* cell = start(pairs.size(), IsWordKey<K> && !std::is_floating_point_v<K>);
    if constexpr (KeyAudit::kApplies<K>) {
      for (auto pair = pairs.begin(); pair != pairs.end() && !audit_.is_done(); ++pair)
        audit_.see(pair->first);
    }
    if constexpr (kUsesOwnHash<K>) {
      are_equal_ = &are_equal<Owned<K>>;
      KeyEncoding::start(encoded_, false);
      for (const Pair& pair : pairs) {
        encoded_.write(pair.first);
        *cell++ = {hash_with_own(pair.first, scratch_), KeyCell::kLong,
                   static_cast<std::uint32_t>(encoded_.size())};
      }
      pack_hashed();
    } else if constexpr (IsWordKey<K>) {
      for (const Pair& pair : pairs) *cell++ = pack_key(pair.first, scratch_);
    } else if constexpr (IsText<K>) {
      for (const Pair& pair : pairs) {
        if (!pack_short(pair.first, *cell)) pack_other(pair.first, *cell);
        ++cell;
      }
    } else {
      // All keys are encoded before any is packed. Reading a word that has just been written in
      // pieces would stall the processor.
      KeyEncoding::start(encoded_, true);
      for (const Pair& pair : pairs) {
        encoded_.write(pair.first);
        cell++->low = encoded_.size();
      }
      pack_encoded();
    }
  }

  [[nodiscard]] std::uint64_t hash(std::size_t position) const {
    return hash_cell(cells_[position]);
  }
  // The total size of the keys that do not fit in a cell, unless their type has its own hash.
  [[nodiscard]] std::size_t long_key_bytes() const { return long_key_bytes_; }
  [[nodiscard]] const std::uint32_t* numbers() const { return numbers_.data(); }

 private:
  friend class KeyIndex;

  struct LongKey {
    std::string_view bytes;
    std::size_t position;
  };

  template <class K>
  static bool are_equal(std::string_view a, std::string_view b) {
    return same_key(decoded<K>(a), decoded<K>(b));
  }

  // Makes the batch one of `count` keys, and returns their cells.
  KeyCell* start(std::size_t count, bool are_integers);
  // Both finish the cells of the keys in `encoded_`. Each key ends at the offset that its cell has
  // in `low`, or in `index` if `low` is already its hash.
  void pack_encoded();
  void pack_hashed();
  void pack_other(std::string_view bytes, KeyCell& cell);
  // Lists the positions whose numbers are KeyIndex::kAbsent. The list can be read past its end.
  std::span<const std::uint16_t> list_unresolved();

  // Compares two encoded keys by their type's own ==. It is null if equal keys have equal bytes.
  bool (*are_equal_)(std::string_view, std::string_view) = nullptr;
  bool are_integers_ = false;
  KeyAudit audit_;
  Buffer<KeyCell> cells_;
  Buffer<LongKey> long_keys_;  // The `index` of a long key's cell is its place here.
  std::size_t long_key_bytes_ = 0;
  Buffer<std::uint32_t> numbers_;
  Buffer<std::uint32_t> homes_;  // The bucket at which each key's search starts.
  Buffer<std::uint16_t> unresolved_;
  Writer encoded_;
  Writer scratch_;
};

// The layout, after inserting "ox", "hippopotamus" and "cat". A KeyCell (detail/record/key.h) holds
// a key of up to 11 bytes itself, and only the hash of a longer one.
//
//   table_, by hash                    keys_, by number            long_keys_
//   +------+---------+------+------+     +------+-------+---+      number size bytes
//   | "ox" | hash    | free | free |   0 | "ox"         |   |      +---+----+--------------+
//   |  0   | entry 0 |      |      |   1 | hash | kLong | 0 | ---> | 1 | 12 | hippopotamus |
//   +------+---------+------+------+   2 | "cat"        |   |      +---+----+--------------+
//   | "cat"| free    | free | free |     +------+-------+---+
//   |  2   |         |      |      |
//   +------+---------+------+------+
//
// A bucket is one cache line with four keys, which are compared at once. Beside a short key is its
// number, so a lookup touches nothing else. Beside a long key's hash is the place of its entry in
// `long_keys_`. A key whose home bucket is full goes to the next one that has room. The number of
// buckets is a power of two, and keys are never removed one by one.
//
// Integers that lie close together, as many ids do, need no hashing. While an array over their
// range is no larger than the buckets would be, `table_` is that array, and holds each key's number
// plus one.
//
// Numbers follow the order of arrival, so the form and the size of `table_` affect no output.
class KeyIndex {
 public:
  static constexpr std::uint32_t kAbsent = ~std::uint32_t{0};

  KeyIndex();
  ~KeyIndex();

  // Says that the index will probably get as many keys as the last one did that this thread filled
  // for the same operator, so that it can skip the steps of growing.
  void expect_usual_size(const Compute& compute);

  // Both set the batch's numbers. For a key that the index lacks, `insert` adds it with the next
  // number, and `find` gives kAbsent.
  void insert(KeyBatch& batch);
  void find(KeyBatch& batch) const;

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  [[nodiscard]] std::uint64_t hash(std::size_t number) const { return hash_cell(keys_[number]); }
  [[nodiscard]] std::string_view key(std::size_t number) const {
    const KeyCell& cell = keys_[number];
    if (cell.high == KeyCell::kLong) return long_key(cell.index);
    return {reinterpret_cast<const char*>(&cell), (cell.high >> 24) - 1};
  }

  // The bytes that the index needs once one more batch is inserted. The figure follows from the
  // keys alone and not from what is allocated, so that every attempt spills at the same record.
  [[nodiscard]] std::size_t bytes() const;

  void clear();

 private:
  struct Bucket;
  struct Slot;

  // An entry of `long_keys_` is the key's number, its size, and its bytes up to a whole word. So a
  // 32-bit index reaches 16 GiB.
  [[nodiscard]] std::string_view long_key(std::uint32_t index) const {
    return {reinterpret_cast<const char*>(&long_keys_[index] + 2), (&long_keys_[index])[1]};
  }
  std::uint32_t add_long_key(std::uint32_t number, std::string_view bytes);

  [[nodiscard]] Bucket* buckets() const;
  void try_home_buckets(KeyBatch& batch) const;
  void check_long_keys(KeyBatch& batch) const;
  [[nodiscard]] Slot probe_long(const KeyBatch& batch, std::size_t position) const;
  std::uint32_t insert_long(KeyBatch& batch, std::size_t position, std::uint32_t size);
  void insert_hashed(KeyBatch& batch);
  bool insert_in_range(KeyBatch& batch);
  void grow(const KeyBatch& batch);
  bool lay_out_range(const KeyBatch& batch, std::size_t most_words);
  void lay_out_buckets(std::size_t count);
  void note_size();

  Buffer<std::uint32_t> table_;
  std::size_t bucket_count_ = 0;  // It is zero while `table_` is an array over a range,
  std::uint64_t first_key_ = 0;   // which starts at this key.
  Buffer<KeyCell> keys_;
  bool was_mostly_new_ = true;  // Whether most keys of the last batch were.
  Buffer<std::uint32_t> long_keys_;
  FunctionId operator_ = FunctionId::kNone;
  std::size_t expected_keys_ = 0;
};

}  // namespace iskra::detail

// Keys as bytes. Every key type packs into one 16-byte cell, so that hashing, partitioning and
// the hash table are compiled once, and behave the same on every machine.
#pragma once

#include <iskra/codec.h>
#include <iskra/detail/record/key_equality.h>
#include <iskra/detail/record/short_text.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <limits>

namespace iskra::detail {

// A key of up to 11 bytes lies in `low` and `high`, and the top byte of `high` is its size plus
// one. A longer key has its hash in `low` and kLong in `high`, and `index` locates its bytes (see
// KeyIndex). A key that is compared by its own == counts as long whatever its size, and its hash
// comes from its own std::hash instead of its bytes.
struct KeyCell {
  static constexpr std::size_t kInlineBytes = 11;
  static constexpr std::uint32_t kLong = 0xFF000000;

  std::uint64_t low;
  std::uint32_t high;
  std::uint32_t index;
};

std::uint64_t hash_bytes(std::string_view bytes);

// Folds a 128-bit product, so that every input bit reaches every output bit.
inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  // Two products, because g++ 12 moves the halves of one through the stack.
  return (a * b) ^
         static_cast<std::uint64_t>(__extension__ static_cast<unsigned __int128>(a) * b >> 64);
}

inline std::uint64_t hash_cell(const KeyCell& cell) {
  return mix(cell.low ^ 0x2D358DCCAA6C78A5, (std::uint64_t{cell.high} << 1) ^ 0x8BB84B93962EACC9);
}

// Maps a hash evenly to [0, count). Each `salt` gives an independent mapping.
inline std::uint32_t spread(std::uint64_t hash, std::uint32_t count, std::uint64_t salt = 0) {
  const std::uint64_t mixed = mix(hash + salt * 0xD6E8FEB86659FD93, 0x9E3779B97F4A7C15);
  return static_cast<std::uint32_t>(((mixed >> 32) * count) >> 32);
}

using CellBits = std::uint64_t __attribute__((vector_size(sizeof(KeyCell))));

// For each size of a short key: the bits that are its bytes, and the byte that holds its size.
struct KeyShape {
  CellBits mask;
  CellBits tag;
};
extern const std::array<KeyShape, KeyCell::kInlineBytes + 1> kKeyShapes;

// Packs a key of 1 to 11 bytes into `cell`. Returns false, and does nothing, if the key is longer
// or empty.
inline bool pack_short(std::string_view bytes, KeyCell& cell) {
  if (bytes.size() - 1 >= KeyCell::kInlineBytes) [[unlikely]]
    return false;
  const KeyShape& shape = kKeyShapes[bytes.size()];
  const CellBits bits = (load_word<CellBits>(bytes) & shape.mask) | shape.tag;
  std::memcpy(&cell, &bits, sizeof cell);
  return true;
}

inline KeyCell pack_bytes(std::string_view bytes) {
  KeyCell cell{0, 1 << 24, 0};
  if (pack_short(bytes, cell) || bytes.empty()) return cell;
  return {hash_bytes(bytes), KeyCell::kLong, 0};
}

template <class K>
concept IsWordKey = IsNumber<K> && sizeof(K) <= 8 && HasStandardCodec<K>;

// The bytes of a key that is not a number: a string's own, or else its encoding in `scratch`.
template <class K>
std::string_view key_bytes(const K& key, Writer& scratch) {
  if constexpr (IsText<K>) {
    return key;
  } else {
    KeyEncoding::start(scratch, !kUsesOwnHash<K>);
    scratch.write(key);
    return scratch.bytes();
  }
}

// Hashes a key that holds a type with its own std::hash, so that equal keys get equal hashes.
template <class K>
std::uint64_t hash_with_own(const K& key, Writer& scratch) {
  using Bare = Plain<K>;
  if constexpr (HasOwnHash<Bare>) {
    // Keys that hold a NaN are equal by their encodings alone.
    constexpr bool kMayHoldNan = !IsRecord<Bare> || contains<FloatTest, Bare>();
    if (!kMayHoldNan || equal_by_own_operator(key, key)) return std::hash<Bare>{}(key);
  }
  if constexpr (HasOwnHash<Bare> || !kUsesOwnHash<Bare>) {
    return hash_bytes(canonical_encoding(key, scratch));
  } else {
    std::uint64_t hash = 0;
    for_each_part(key, [&](const auto& part) {
      hash = mix((hash + 0x2D358DCCAA6C78A5) ^ hash_with_own(part, scratch), 0x9E3779B97F4A7C15);
    });
    return hash;
  }
}

template <class K>
KeyCell pack_key(const K& key, Writer& scratch) {
  if constexpr (kUsesOwnHash<K>) {
    return {hash_with_own(key, scratch), KeyCell::kLong, 0};
  } else if constexpr (IsWordKey<K>) {
    K number = key;
    if constexpr (std::is_floating_point_v<K>) number = canonical(key);
    std::uint64_t low = 0;
    std::memcpy(&low, &number, sizeof number);
    return {low, static_cast<std::uint32_t>(sizeof(K) + 1) << 24, 0};
  } else {
    return pack_bytes(key_bytes(key, scratch));
  }
}

template <class K>
std::uint64_t hash_key(const K& key, Writer& scratch) {
  return hash_cell(pack_key(key, scratch));
}

template <class K>
K unpack_key(std::string_view bytes) {
  if constexpr (IsText<K>) {
    return copy_of<K>(bytes);
  } else {
    return decoded<K>(bytes);
  }
}

// Writes the key with these bytes as Codec<K> would.
template <class K>
void write_packed_key(Writer& out, std::string_view bytes) {
  if constexpr (IsText<K>) {
    out.write(bytes);
  } else {
    out.write_bytes(IsWordKey<K> ? std::string_view(bytes.data(), sizeof(K)) : bytes);
  }
}

}  // namespace iskra::detail

// Map, the sorted map that actions such as count_by_key return. It tells keys apart exactly as a
// shuffle does. As with a std::map, several threads may read one, but none while another changes
// it.
#pragma once

#include <iskra/detail/engine/key_audit.h>
#include <iskra/detail/record/order.h>
#include <iskra/error.h>

#include <map>
#include <memory>
#include <unordered_set>
#include <vector>

namespace iskra {
namespace detail {

// An order under which two keys tie only if a shuffle treats them as the same key. A type's own <
// does not promise that: it may look at only one field, or separate keys that its == calls equal.
template <class K>
class KeyOrder {
 public:
  KeyOrder() = default;

  // Copies the order. Declaring this leaves the class without a move, which matters because a map
  // that is moved goes on using its original order.
  KeyOrder(const KeyOrder&) = default;
  KeyOrder& operator=(const KeyOrder&) = default;

  // Makes the order for a map that will hold `pairs`. Keys with their own == may be equal and yet
  // sort differently, so the first such key in `pairs` decides the place of all that equal it.
  template <class Pairs>
  explicit KeyOrder([[maybe_unused]] const Pairs& pairs) {
    if constexpr (kUsesOwnHash<K>) {
      auto known = std::make_shared<Known>();
      for (const auto& pair : pairs) known->insert(pair.first);
      known_ = std::move(known);
    }
  }

  // Returns whether `a` comes before `b`.
  bool operator()(const K& a, const K& b) const {
    if constexpr (kUsesOwnHash<K>) {
      return !same_key(a, b) && is_before(representative(a), representative(b));
    } else {
      return is_before(a, b);
    }
  }

 private:
  // Hashes a key as a shuffle does.
  struct Hash {
    std::size_t operator()(const K& key) const {
      Writer scratch;
      return hash_key(key, scratch);
    }
  };

  // Compares two keys as a shuffle does.
  struct Same {
    bool operator()(const K& a, const K& b) const { return same_key(a, b); }
  };
  using Known = std::unordered_set<K, Hash, Same>;

  // Returns the key that decides where `key` sorts: the first equal one that the constructor saw,
  // or else `key` itself.
  [[nodiscard]] const K& representative(const K& key) const {
    // NOLINTBEGIN(bugprone-return-const-ref-from-parameter): it is used within one comparison.
    if (!known_) return key;
    const auto found = known_->find(key);
    return found == known_->end() ? key : *found;
    // NOLINTEND(bugprone-return-const-ref-from-parameter)
  }

  // Orders two keys as Less does, and breaks a tie by their encodings.
  static bool is_before(const K& a, const K& b) {
    if (const int order = detail::compare(a, b)) return order < 0;
    Writer first;
    Writer second;
    return canonical_encoding(a, first) < canonical_encoding(b, second);
  }

  // One representative for each set of equal keys, or null if there are none. Copies share it.
  std::shared_ptr<const Known> known_;
};

// The type of Map<K, V> for a key that has a < or a hash of its own: a std::map ordered by
// KeyOrder, which converts to and from other std::maps. The allocator is a parameter so that
// Iskra's traits see it as a standard container.
template <class K, class V, class Allocator = std::allocator<std::pair<const K, V>>>
class KeyMap : public std::map<K, V, KeyOrder<K>, Allocator> {
  using Base = std::map<K, V, KeyOrder<K>, Allocator>;

 public:
  using Base::Base;

  // Makes an empty map.
  KeyMap() = default;

  // Makes a map of `pairs`. Of several with the same key, one is kept.
  KeyMap(std::initializer_list<typename Base::value_type> pairs)
      : Base(pairs, KeyOrder<K>(pairs)) {}

  // Copies the entries of a std::map that has any order.
  template <class Order>
  KeyMap(const std::map<K, V, Order>& other)
      : Base(other.begin(), other.end(), KeyOrder<K>(other)) {}

  // Copies the entries into a plain std::map. Throws UsageError if that map's order calls different
  // keys equivalent, and so would lose some.
  template <class Order>
  operator std::map<K, V, Order>() const {
    std::map<K, V, Order> other(this->begin(), this->end());
    if (other.size() == this->size()) return other;
    throw UsageError(
        "this std::map would lose keys, because their operator< calls different keys equivalent. "
        "Keep the result as auto, or as iskra::Map");
  }

  // Returns whether `other` has equal entries in the same order.
  template <class Order>
  bool operator==(const std::map<K, V, Order>& other) const {
    return std::ranges::equal(*this, other);
  }
};

// The test with which `contains` searches a key for a part that has a hash or a < of its own.
template <class T>
using OwnOperatorsTest = std::bool_constant<HasOwnHash<T> || (IsUsersType<T> && HasOwnLess<T>)>;

// The test with which `contains` searches a key for a part that std::less cannot order: floating
// point, which may be NaN, or a type without <.
template <class T>
using UnsoundLessTest = std::bool_constant<std::is_floating_point_v<T> || !HasLess<T>>;

}  // namespace detail

// The sorted map that actions return by key. For most keys it is exactly std::map<K, V>. If the key
// holds floating point or a type without <, it is a std::map ordered by iskra::Less.
//
// If the key has a < or a hash of its own, it is a class derived from std::map that keeps different
// keys apart even where < ties. That class converts to a plain std::map, and throws UsageError if a
// key would be lost.
template <class K, class V>
using Map =
    std::conditional_t<detail::contains<detail::OwnOperatorsTest, K>(), detail::KeyMap<K, V>,
                       std::map<K, V,
                                std::conditional_t<detail::contains<detail::UnsoundLessTest, K>(),
                                                   Less, std::less<K>>>>;

namespace detail {

// Returns `pairs` as a Map. A key's first value is stored, and `merge(stored, value)` is called
// with each later one, in order. It also checks that a key's own == and hash agree, and throws if
// they do not.
template <class K, class V, class Merge>
Map<K, V> to_map(std::vector<std::pair<K, V>> pairs, Merge merge) {
  check_ordered<K>();
  Map<K, V> map = [&] {
    if constexpr (kIsInstance<Map<K, V>, KeyMap>)
      return Map<K, V>(KeyOrder<K>(pairs));
    else
      return Map<K, V>();
  }();
  KeyAudit audit;
  for (auto& [key, value] : pairs) {
    audit.see(key);
    const auto [entry, is_new] = map.try_emplace(std::move(key), std::move(value));
    if (!is_new) merge(entry->second, std::move(value));  // NOLINT(bugprone-use-after-move)
  }
  return map;
}

// The `merge` for to_map with which a key's last value replaces the earlier ones.
struct KeepLast {
  template <class V>
  void operator()(V& kept, V&& value) const {
    kept = std::forward<V>(value);
  }
};

}  // namespace detail

// Encodes a KeyMap as any other map. Decoding reads all pairs first, because the order is built
// from their keys.
template <class K, class V, class Allocator>
struct Codec<detail::KeyMap<K, V, Allocator>> {
  using Map = detail::KeyMap<K, V, Allocator>;

  static void encode(Writer& out, const Map& map) {
    out.write<std::map<K, V, detail::KeyOrder<K>, Allocator>>(map);
  }
  static Map decode(Reader& in) {
    auto pairs = in.read<std::vector<std::pair<K, V>>>();
    return Map(std::make_move_iterator(pairs.begin()), std::make_move_iterator(pairs.end()),
               detail::KeyOrder<K>(pairs));
  }
};

}  // namespace iskra

// The maps that actions return. They tell keys apart exactly as a shuffle does.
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

// An order under which two keys tie only if they are the same key. A type's own < does not promise
// that: it may look at one field, or part keys that its == calls equal.
template <class K>
class KeyOrder {
 public:
  KeyOrder() = default;
  // A map copies its order even when it is moved, and goes on using the original.
  KeyOrder(const KeyOrder&) = default;
  KeyOrder& operator=(const KeyOrder&) = default;

  // Of equal keys with different encodings, the first that is named here takes the place of all.
  template <class Pairs>
  explicit KeyOrder([[maybe_unused]] const Pairs& pairs) {
    if constexpr (kUsesOwnHash<K>) {
      auto known = std::make_shared<Known>();
      for (const auto& pair : pairs) known->insert(pair.first);
      known_ = std::move(known);
    }
  }

  bool operator()(const K& a, const K& b) const {
    if constexpr (kUsesOwnHash<K>) {
      return !same_key(a, b) && is_before(representative(a), representative(b));
    } else {
      return is_before(a, b);
    }
  }

 private:
  struct Hash {
    std::size_t operator()(const K& key) const {
      Writer scratch;
      return hash_key(key, scratch);
    }
  };
  struct Same {
    bool operator()(const K& a, const K& b) const { return same_key(a, b); }
  };
  using Known = std::unordered_set<K, Hash, Same>;

  [[nodiscard]] const K& representative(const K& key) const {
    // NOLINTBEGIN(bugprone-return-const-ref-from-parameter): it is used within one comparison.
    if (!known_) return key;
    const auto found = known_->find(key);
    return found == known_->end() ? key : *found;
    // NOLINTEND(bugprone-return-const-ref-from-parameter)
  }

  static bool is_before(const K& a, const K& b) {
    if (const int order = detail::compare(a, b)) return order < 0;
    Writer first;
    Writer second;
    return canonical_encoding(a, first) < canonical_encoding(b, second);
  }

  std::shared_ptr<const Known> known_;
};

// The Map of a key with operators of its own. It converts to and from other std::maps. The
// allocator is a parameter so that the type counts as a standard container.
template <class K, class V, class Allocator = std::allocator<std::pair<const K, V>>>
class KeyMap : public std::map<K, V, KeyOrder<K>, Allocator> {
  using Base = std::map<K, V, KeyOrder<K>, Allocator>;

 public:
  using Base::Base;
  KeyMap() = default;
  KeyMap(std::initializer_list<typename Base::value_type> pairs)
      : Base(pairs, KeyOrder<K>(pairs)) {}
  template <class Order>
  KeyMap(const std::map<K, V, Order>& other)
      : Base(other.begin(), other.end(), KeyOrder<K>(other)) {}

  // Throws UsageError if that map's order would merge keys.
  template <class Order>
  operator std::map<K, V, Order>() const {
    std::map<K, V, Order> other(this->begin(), this->end());
    if (other.size() == this->size()) return other;
    throw UsageError(
        "this std::map would lose keys, because their operator< calls different keys equivalent. "
        "Keep the result as auto, or as iskra::Map");
  }

  template <class Order>
  bool operator==(const std::map<K, V, Order>& other) const {
    return std::ranges::equal(*this, other);
  }
};

template <class T>
using OwnOperatorsTest = std::bool_constant<HasOwnHash<T> || (IsUsersType<T> && HasOwnLess<T>)>;
template <class T>
using UnsoundLessTest = std::bool_constant<std::is_floating_point_v<T> || !HasLess<T>>;

}  // namespace detail

// What an action returns by key. It is std::map<K, V> for every key that std::less orders soundly,
// a std::map in the order of Less for a key that can hold a NaN, and a class derived from std::map
// for a key with a < or a hash of its own.
template <class K, class V>
using Map =
    std::conditional_t<detail::contains<detail::OwnOperatorsTest, K>(), detail::KeyMap<K, V>,
                       std::map<K, V,
                                std::conditional_t<detail::contains<detail::UnsoundLessTest, K>(),
                                                   Less, std::less<K>>>>;

namespace detail {

// The pairs as a Map. `merge(kept, value)` takes each further value of a key.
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

struct KeepLast {
  template <class V>
  void operator()(V& kept, V&& value) const {
    kept = std::forward<V>(value);
  }
};

}  // namespace detail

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

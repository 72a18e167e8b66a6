// Examines the first keys that a task meets, and refuses a key type that breaks the rule of
// detail/record/key_equality.h. Equal keys of such a type would silently end up in different
// groups. The audit finds:
//
//   - an == that calls two keys equal, though they hash differently: among the keys that it sees,
//     and among slightly changed copies of each;
//   - a key that is no longer the same after it has been encoded and decoded; and
//   - a std::hash that gives another value in the driver's process.
//
// The audit does nothing for a key type without an == of its own.
#pragma once

#include <iskra/detail/engine/task.h>
#include <iskra/detail/record/key.h>

#include <cmath>
#include <memory>
#include <vector>

namespace iskra::detail {

enum class KeyFault : std::uint8_t {
  kEqualWithoutHash,
  kEqualWithOtherHash,
  kChangedByEncoding,
  kUnstableHash,
  kRangesWithoutOrder,
};
// Throws a UsageError that names the key type, the fault and the remedy.
[[noreturn]] void refuse_key(const std::type_info& key, KeyFault fault);

// For each pair of fields that have the same type: swaps them, calls `check()`, and swaps them
// back.
template <class T, class Check>
void for_each_exchange(T& value, Check& check) {
  const auto exchange = [&]<class A, class B>(A& a, B& b) {
    if constexpr (std::is_same_v<A, B> && std::is_swappable_v<A>) {
      if (std::addressof(a) >= std::addressof(b)) return;
      if constexpr (std::is_integral_v<A>) {
        if (a == 0 || b == 0) return;  // The other field may be a divisor.
      }
      std::ranges::swap(a, b);
      check();
      std::ranges::swap(a, b);
    }
  };
  for_each_part(value, [&](auto& a) { for_each_part(value, [&](auto& b) { exchange(a, b); }); });
}

// Whether T may keep a precomputed hash in one field, which its std::hash reads instead of the
// other fields. Changing one field alone would then make a value that the program never has.
template <class T>
constexpr bool may_cache_hash() {
  if constexpr (IsRecord<T> && HasOwnHash<T>) {
    return std::tuple_size_v<Members<T>> > 1;
  } else {
    return false;
  }
}

// Calls `check()` once with each of a few small changes to the value, and undoes them.
template <class T, class Check>
void for_each_change(T& value, Check& check) {
  [[maybe_unused]] const auto check_with = [&](auto changed) {
    std::swap(value, changed);
    check();
    std::swap(value, changed);
  };
  if constexpr (std::is_same_v<T, bool>) {
    check_with(!value);
  } else if constexpr (std::is_const_v<T> || may_cache_hash<T>()) {
    return;
  } else if constexpr (std::is_integral_v<T>) {
    // The number may be an index or a divisor, so it moves towards zero and never reaches it.
    check_with(static_cast<T>(value > 1 ? value - 1 : value == T(-1) ? -2 : value + 1));
  } else if constexpr (std::is_floating_point_v<T>) {
    check_with(std::nextafter(value, T{0}));
  } else if constexpr (std::is_same_v<T, std::string>) {
    std::string other_case = value;
    for (char& c : other_case) {
      if ((c | ' ') >= 'a' && (c | ' ') <= 'z') c ^= ' ';
    }
    check_with(std::move(other_case));
    check_with(value + ' ');
  } else {
    for_each_part(value, [&](auto& part) { for_each_change(part, check); });
    if constexpr (HasFields<T>) for_each_exchange(value, check);
  }
}

// Each table and each shuffle writer owns one audit, and shows it keys of one type, with or without
// views. `see` throws UsageError for a faulty type, and costs one comparison once the audit is
// done.
class KeyAudit {
 public:
  template <class K>
  static constexpr bool kApplies = contains<OwnEqualityTest, Plain<K>>();

  [[nodiscard]] bool is_done() const { return looks_left_ == 0; }

  template <class K>
  void see([[maybe_unused]] const K& key) {
    if constexpr (kApplies<K>) {
      if (is_done()) [[likely]]
        return;
      if constexpr (kHasView<K>) {
        examine(own(key));
      } else {
        examine(key);
      }
    }
  }

 private:
  static constexpr std::size_t kMostLooks = 256;
  static constexpr std::size_t kMostKeys = 64;
  static constexpr std::size_t kMostBytes = std::size_t{64} << 10;
  // Only this many keys are tried with small changes, and sent to the driver to be hashed there.
  static constexpr std::size_t kMostProbed = 8;
  static constexpr std::size_t kMostChanges = 64;

  template <class K>
  struct Sample {
    K key;
    std::uint64_t hash;
  };

  template <class K>
  [[gnu::noinline]] void examine(const K& key) {
    if (!samples_) samples_ = std::make_shared<std::vector<Sample<K>>>();
    auto& samples = *static_cast<std::vector<Sample<K>>*>(samples_.get());
    Writer scratch;
    const std::uint64_t hash = hash_key(key, scratch);
    --looks_left_;
    if (std::ranges::find(samples, hash, &Sample<K>::hash) != samples.end()) return;

    const std::string bytes = encoded(key);
    K copy = decoded<K>(bytes);
    if (equal_by_operators(key, key) && !equal_by_operators(key, copy))
      refuse_key(typeid(K), KeyFault::kChangedByEncoding);
    if (hash_key(copy, scratch) != hash) refuse_key(typeid(K), KeyFault::kUnstableHash);
    for (const Sample<K>& sample : samples) {
      if (equal_by_operators(key, sample.key)) refuse_equal<K>();
    }
    if (samples.size() < kMostProbed) {
      probe(key, hash, copy);
      if constexpr (kUsesOwnHash<K>)
        check_on_driver_later(Registered<&check_hash<K>>::kId, encoded(hash) + bytes);
    }
    samples.push_back({std::move(copy), hash});
    bytes_ += bytes.size();
    if (samples.size() == kMostKeys || bytes_ > kMostBytes) looks_left_ = 0;
  }

  template <class K>
  static void probe(const K& key, std::uint64_t hash, K& copy) {
    Writer scratch;
    auto check = [&, changes = std::size_t{0}]() mutable {
      if (++changes > kMostChanges) return;
      bool disagrees = false;
      try {
        disagrees = equal_by_operators(key, copy) && hash_key(copy, scratch) != hash;
      } catch (const std::exception&) {
        // The change made a value that the type does not allow, which shows nothing.
      }
      if (disagrees) refuse_equal<K>();
    };
    if (encoded(key).size() <= kMostBytes) for_each_change(copy, check);
  }

  template <class K>
  static bool equal_by_operators(const K& a, const K& b) {
    return equal_by<OwnEqualityTest, false>(a, b);
  }

  template <class T>
  using NoHashTest = std::bool_constant<HasOwnEquality<T> && !HasOwnHash<T>>;

  template <class K>
  [[noreturn]] static void refuse_equal() {
    constexpr bool kHasHash = HasOwnHash<K> || !contains<NoHashTest, K>();
    refuse_key(typeid(K), kHasHash ? KeyFault::kEqualWithOtherHash : KeyFault::kEqualWithoutHash);
  }

  template <class K>
  static void check_hash(std::string_view evidence) {
    Reader in(evidence);
    Writer scratch;
    const auto hash = in.read<std::uint64_t>();
    if (hash_key(in.read<K>(), scratch) != hash) refuse_key(typeid(K), KeyFault::kUnstableHash);
  }

  std::size_t looks_left_ = kMostLooks;
  std::size_t bytes_ = 0;
  std::shared_ptr<void> samples_;
};

}  // namespace iskra::detail

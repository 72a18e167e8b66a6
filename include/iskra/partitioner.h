// Partitioners, which say in which partition each key lies. A partitioner is any value with
//
//   int partitions() const;
//   int operator()(const Key& key) const;   // from 0 to partitions() - 1
//   bool operator==(const Self&) const;
//
// that is plain data or serializable, because it is copied to the executors. It must give a key the
// same partition in every process. RDDs whose partitioners are equal are joined and aggregated
// without a shuffle.
//
// The partitioners here do not change once they are made, so any thread may use them.
#pragma once

#include <iskra/detail/core/registry.h>
#include <iskra/detail/record/key.h>
#include <iskra/detail/record/order.h>
#include <iskra/function.h>

#include <algorithm>
#include <concepts>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

namespace iskra {
namespace detail {

// Throws the UsageError for a partitioner that returned `partition`, though it has only
// `partitions` partitions.
[[noreturn]] void throw_bad_partition(int partition, std::uint32_t partitions);

// Throws the UsageError for a HashPartitioner that was given a negative number of partitions.
[[noreturn]] void throw_negative_partitions(int partitions);

}  // namespace detail

// Whether P can partition keys of type K: it has `partitions()`, a call from a key to an index
// below that number, and ==. A task fails if the call returns an index outside that range.
template <class P, class K>
concept PartitionerOf = std::equality_comparable<P> && requires(const P& p, const K& key) {
  { p.partitions() } -> std::convertible_to<int>;
  { p(key) } -> std::convertible_to<int>;
};

// Spreads keys over partitions by their hash. Iskra's own hash is the same on every machine and in
// every run; a key with an == and a std::hash of its own uses that. An operation that is given a
// number of partitions uses this partitioner.
class HashPartitioner {
 public:
  // Makes a partitioner with `partitions` partitions. Throws UsageError if that is negative. An
  // operation accepts 0 only for an RDD that has no partitions.
  explicit constexpr HashPartitioner(int partitions) : partitions_(partitions) {
    if (partitions < 0) detail::throw_negative_partitions(partitions);
  }

  // Returns the number of partitions.
  [[nodiscard]] int partitions() const { return partitions_; }

  // Returns the partition of `key`, which must be serializable and hold no unordered container.
  // Pass the RDD's own key type, since an int and a std::int64_t may hash differently. A C string
  // counts as a std::string.
  template <class K>
  int operator()(const K& key) const {
    if constexpr (std::is_convertible_v<K, const char*>) {
      return (*this)(std::string_view(key));
    } else {
      detail::check_hashable<K>();
      Writer scratch;
      const auto count = static_cast<std::uint32_t>(partitions_);
      return static_cast<int>(detail::spread(detail::hash_key(key, scratch), count));
    }
  }

  // Returns whether both have the same number of partitions, and so place all keys alike.
  bool operator==(const HashPartitioner&) const = default;

 private:
  int partitions_;
};

// Sends records to partitions at random, whatever their keys, to even out partitions of very
// different sizes. Equal keys do not meet, so only partition_by takes it, and its result has no
// partitioner.
class RandomPartitioner {
 public:
  // Makes a partitioner with `partitions` partitions, which partition_by requires to be positive.
  // The same `seed` places the same input in the same way.
  explicit constexpr RandomPartitioner(int partitions, std::uint64_t seed = 0)
      : partitions_(partitions), seed_(seed) {}

  // Returns the number of partitions.
  [[nodiscard]] int partitions() const { return partitions_; }

  // Returns the seed of the random choices.
  [[nodiscard]] std::uint64_t seed() const { return seed_; }

 private:
  int partitions_;
  std::uint64_t seed_;
};

// Gives each partition a range of keys, in the order of iskra::Less. sort_by_key uses one, and
// Rdd::range_partitioner makes one with even ranges from a sample.
template <class K>
class RangePartitioner {
 public:
  // Makes a partitioner with one more partition than there are `bounds`, which may come in any
  // order. Each bound is the largest key of its range, and the last range takes all larger keys. If
  // `ascending` is false, partition 0 has the largest keys.
  explicit RangePartitioner(std::vector<K> bounds, bool ascending = true)
      : bounds_(std::move(bounds)), ascending_(ascending) {
    std::sort(bounds_.begin(), bounds_.end(), detail::on_values<K>(kLess));
    for (const auto& bound : bounds_) prefixes_.push_back(detail::sort_prefix<K>(bound));
  }

  // Returns the number of partitions, which is one more than the number of bounds.
  [[nodiscard]] int partitions() const { return static_cast<int>(bounds_.size()) + 1; }

  // Returns the bounds from the smallest to the largest, even if the partitions descend.
  [[nodiscard]] const std::vector<K>& bounds() const { return bounds_; }

  // Returns whether partition 0 has the smallest keys.
  [[nodiscard]] bool ascending() const { return ascending_; }

  // Returns the partition whose range holds `key`.
  int operator()(const K& key) const {
    if (bounds_.empty()) return 0;
    // A binary search without branches, whose outcome the processor could not predict.
    const std::uint64_t prefix = detail::sort_prefix(key);
    std::size_t below = 0;
    for (std::size_t left = prefixes_.size(); left > 1; left -= left / 2) {
      below += prefixes_[below + left / 2 - 1] < prefix ? left / 2 : 0;
    }
    below += prefixes_[below] < prefix ? 1 : 0;
    if (below < bounds_.size() && prefixes_[below] == prefix) {
      const auto first = bounds_.begin();
      below = std::lower_bound(first + below, bounds_.end(), key, Less{}) - first;
    }
    return static_cast<int>(ascending_ ? below : bounds_.size() - below);
  }

  // Returns whether both have the same bounds and the same direction.
  bool operator==(const RangePartitioner& other) const {
    return ascending_ == other.ascending_ && detail::compare(bounds_, other.bounds_) == 0;
  }

 private:
  static constexpr Less kLess{};

  std::vector<K> bounds_;

  // The sort prefix of each bound: 64 bits that order as the bound does, though they may tie. Most
  // keys are placed by comparing these alone.
  std::vector<std::uint64_t> prefixes_;
  bool ascending_;
};

// Encodes a RangePartitioner as its direction and its bounds, so that it can travel to executors.
template <class K>
struct Codec<RangePartitioner<K>> {
  static void encode(Writer& out, const RangePartitioner<K>& partitioner) {
    out.write(partitioner.ascending());
    out.write(partitioner.bounds());
  }
  static RangePartitioner<K> decode(Reader& in) {
    const bool ascending = in.read<bool>();
    return RangePartitioner<K>(in.read<std::vector<K>>(), ascending);
  }
};

namespace detail {

// Returns the name of a type without its namespace or template arguments.
std::string type_name(const std::type_info& type);

// Throws the UsageError for an AnyPartitioner that was used with another key type than its RDD's.
[[noreturn]] void throw_wrong_key_type(const std::type_info& partitioner,
                                       const std::type_info& key);

// A partitioner as the lineage holds it, with both its own type and its key type hidden.
class ErasedPartitioner {
 public:
  virtual ~ErasedPartitioner() = default;

  // Returns the number of partitions.
  [[nodiscard]] virtual int partitions() const = 0;

  // Returns the type of the partitioner inside, such as HashPartitioner.
  [[nodiscard]] virtual const std::type_info& type() const = 0;

  // Returns the address of the partitioner inside, which has the type that type() gives.
  [[nodiscard]] virtual const void* address() const = 0;

  // Returns whether `other` holds an equal partitioner of the same type, for the same key type.
  [[nodiscard]] virtual bool equals(const ErasedPartitioner& other) const = 0;

  // Writes the partitioner for an executor: the id of a PartitionerLoader, and then the bytes from
  // which that function makes a copy.
  virtual void ship(Writer& out) const = 0;
};

// A shared partitioner that never changes. Null means that there is none.
using PartitionerPtr = std::shared_ptr<const ErasedPartitioner>;

// A function that makes a partitioner from the bytes that ErasedPartitioner::ship wrote after the
// function's id.
using PartitionerLoader = PartitionerPtr (*)(Reader&);

// A partitioner whose key type K is known, so that it can be called, while its own type is hidden.
template <class K>
class KeyPartitioner : public ErasedPartitioner {
 public:
  // Returns the partition of `key`. The caller must check that it is in range.
  [[nodiscard]] virtual int partition_of(const K& key) const = 0;
};

// Holds a partitioner of type P, a user's or a built-in one, behind the interface for keys K.
template <class K, class P>
class HeldPartitioner final : public KeyPartitioner<K> {
 public:
  explicit HeldPartitioner(P partitioner) : held_(std::move(partitioner)) {}

  // Makes a copy from the bytes that `ship` wrote. Its address is this type's PartitionerLoader.
  static PartitionerPtr load(Reader& in) {
    return PartitionerPtr(new HeldPartitioner(unship<P>(in)));
  }

  [[nodiscard]] int partitions() const override { return static_cast<int>(held_.partitions()); }
  [[nodiscard]] int partition_of(const K& key) const override {
    return static_cast<int>(held_(key));
  }
  [[nodiscard]] const std::type_info& type() const override { return typeid(P); }
  [[nodiscard]] const void* address() const override { return &held_; }
  [[nodiscard]] bool equals(const ErasedPartitioner& other) const override {
    const auto* same = dynamic_cast<const HeldPartitioner*>(&other);
    return same != nullptr && held_ == same->held_;
  }
  void ship(Writer& out) const override {
    out.write(Registered<&load>::kId);
    detail::ship(out, held_);
  }

 private:
  P held_;
};

// Returns `partitioner` as one that can be called with a K, or null if it is null or was made for
// another key type.
template <class K>
const KeyPartitioner<K>* for_key(const PartitionerPtr& partitioner) {
  return dynamic_cast<const KeyPartitioner<K>*>(partitioner.get());
}

struct Access;

}  // namespace detail

// The partitioner of an RDD, whatever its type, as Rdd::partitioner returns it. Pass it to an
// operation on another RDD with the same key type to place both alike.
class AnyPartitioner {
 public:
  // Returns the number of partitions.
  [[nodiscard]] int partitions() const { return erased_->partitions(); }

  // Returns the partition of `key`. Throws UsageError unless K is the key type of the RDD; any kind
  // of string counts as std::string.
  template <class K>
  int operator()(const K& key) const {
    using Key = std::conditional_t<std::is_convertible_v<K, std::string_view>, std::string, K>;
    const auto* typed = detail::for_key<Key>(erased_);
    if (typed == nullptr) detail::throw_wrong_key_type(erased_->type(), typeid(Key));
    return typed->partition_of(Key(key));
  }

  // Returns whether both hold equal partitioners of the same type, for the same key type.
  bool operator==(const AnyPartitioner& other) const { return erased_->equals(*other.erased_); }

  // Returns the name of the partitioner's type without its namespace or template arguments, such as
  // "HashPartitioner".
  [[nodiscard]] std::string name() const { return detail::type_name(erased_->type()); }

  // Returns the partitioner itself if its type is exactly P, and otherwise null. The pointer is
  // valid for as long as this object or its RDD lives.
  template <class P>
  [[nodiscard]] const P* as() const {
    return erased_->type() == typeid(P) ? static_cast<const P*>(erased_->address()) : nullptr;
  }

 private:
  friend struct detail::Access;
  template <class K>
  friend class Partitioning;

  explicit AnyPartitioner(detail::PartitionerPtr erased) : erased_(std::move(erased)) {}

  detail::PartitionerPtr erased_;
};

// The argument, usually named `by`, that tells an operation how to partition keys of type K.
// Programs do not name this type: they pass a number of partitions, a partitioner, or {} for the
// default.
template <class K>
class Partitioning {
 public:
  // Asks for the default. That is the input partitioner with the most partitions, unless it has at
  // most a tenth of the largest input's partitions and also fewer than the default count. Otherwise
  // keys are hashed into the default count, which is `iskra.default.parallelism` if that is set, or
  // else the largest input's number of partitions.
  Partitioning() = default;

  // Asks for a HashPartitioner with `partitions` partitions. Throws UsageError if that is negative.
  Partitioning(int partitions) : Partitioning(HashPartitioner(partitions)) {}

  // Asks for `partitioner`, which must be plain data or serializable. Throws UsageError if it is an
  // AnyPartitioner from an RDD whose key type is not K.
  template <PartitionerOf<K> P>
  Partitioning(P partitioner) {
    if constexpr (std::is_same_v<P, AnyPartitioner>) {
      erased_ = std::move(partitioner.erased_);
      if (detail::for_key<K>(erased_) == nullptr) {
        detail::throw_wrong_key_type(erased_->type(), typeid(K));
      }
    } else {
      erased_ = detail::PartitionerPtr(new detail::HeldPartitioner<K, P>(std::move(partitioner)));
    }
  }

 private:
  friend struct detail::Access;

  // The partitioner that was asked for, or null for the default.
  detail::PartitionerPtr erased_;
};

}  // namespace iskra

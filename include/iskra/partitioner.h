// A partitioner says in which partition each key lies. It is any value with
//
//   int partitions() const;
//   int operator()(const Key& key) const;   // from 0 to partitions() - 1
//   bool operator==(const Self&) const;
//
// that can travel: plain data, or a type with ISKRA_RECORD or a Codec. RDDs whose partitioners are
// equal are joined and aggregated without a shuffle.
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

// Throws UsageError, for a partitioner that returned `partition` and has only `partitions`.
[[noreturn]] void throw_bad_partition(int partition, std::uint32_t partitions);
[[noreturn]] void throw_negative_partitions(int partitions);

}  // namespace detail

template <class P, class K>
concept PartitionerOf = std::equality_comparable<P> && requires(const P& p, const K& key) {
  { p.partitions() } -> std::convertible_to<int>;
  { p(key) } -> std::convertible_to<int>;
};

// Spreads keys by Iskra's own hash, which is the same on every machine and in every run.
class HashPartitioner {
 public:
  explicit constexpr HashPartitioner(int partitions) : partitions_(partitions) {
    if (partitions < 0) detail::throw_negative_partitions(partitions);
  }

  [[nodiscard]] int partitions() const { return partitions_; }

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

  bool operator==(const HashPartitioner&) const = default;

 private:
  int partitions_;
};

// Deals records to partitions at random, whatever their keys, to break up skew. Equal keys do not
// meet, so only partition_by takes it, and its result has no partitioner.
class RandomPartitioner {
 public:
  explicit constexpr RandomPartitioner(int partitions, std::uint64_t seed = 0)
      : partitions_(partitions), seed_(seed) {}

  [[nodiscard]] int partitions() const { return partitions_; }
  [[nodiscard]] std::uint64_t seed() const { return seed_; }

 private:
  int partitions_;
  std::uint64_t seed_;
};

// Gives each partition a range of keys. Rdd::range_partitioner makes one from a sample.
template <class K>
class RangePartitioner {
 public:
  // Each bound is the largest key of its range; the last range has none. The bounds are sorted.
  explicit RangePartitioner(std::vector<K> bounds, bool ascending = true)
      : bounds_(std::move(bounds)), ascending_(ascending) {
    std::sort(bounds_.begin(), bounds_.end(), detail::on_values<K>(kLess));
    for (const auto& bound : bounds_) prefixes_.push_back(detail::sort_prefix<K>(bound));
  }

  [[nodiscard]] int partitions() const { return static_cast<int>(bounds_.size()) + 1; }
  [[nodiscard]] const std::vector<K>& bounds() const { return bounds_; }
  [[nodiscard]] bool ascending() const { return ascending_; }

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

  bool operator==(const RangePartitioner& other) const {
    return ascending_ == other.ascending_ && detail::compare(bounds_, other.bounds_) == 0;
  }

 private:
  static constexpr Less kLess{};

  std::vector<K> bounds_;
  std::vector<std::uint64_t> prefixes_;
  bool ascending_;
};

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

std::string type_name(const std::type_info& type);
[[noreturn]] void throw_wrong_key_type(const std::type_info& partitioner,
                                       const std::type_info& key);

class ErasedPartitioner {
 public:
  virtual ~ErasedPartitioner() = default;

  [[nodiscard]] virtual int partitions() const = 0;
  [[nodiscard]] virtual const std::type_info& type() const = 0;
  [[nodiscard]] virtual const void* address() const = 0;
  [[nodiscard]] virtual bool equals(const ErasedPartitioner& other) const = 0;

  // Writes the id of a PartitionerLoader, and then what that reads.
  virtual void ship(Writer& out) const = 0;
};
using PartitionerPtr = std::shared_ptr<const ErasedPartitioner>;
using PartitionerLoader = PartitionerPtr (*)(Reader&);

template <class K>
class KeyPartitioner : public ErasedPartitioner {
 public:
  [[nodiscard]] virtual int partition_of(const K& key) const = 0;
};

template <class K, class P>
class HeldPartitioner final : public KeyPartitioner<K> {
 public:
  explicit HeldPartitioner(P partitioner) : held_(std::move(partitioner)) {}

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

template <class K>
const KeyPartitioner<K>* for_key(const PartitionerPtr& partitioner) {
  return dynamic_cast<const KeyPartitioner<K>*>(partitioner.get());
}

struct Access;

}  // namespace detail

// The partitioner of an RDD, whatever its type. It can be passed wherever a partitioner can.
class AnyPartitioner {
 public:
  [[nodiscard]] int partitions() const { return erased_->partitions(); }

  // Throws UsageError unless K is the key type of the RDD.
  template <class K>
  int operator()(const K& key) const {
    using Key = std::conditional_t<std::is_convertible_v<K, std::string_view>, std::string, K>;
    const auto* typed = detail::for_key<Key>(erased_);
    if (typed == nullptr) detail::throw_wrong_key_type(erased_->type(), typeid(Key));
    return typed->partition_of(Key(key));
  }

  bool operator==(const AnyPartitioner& other) const { return erased_->equals(*other.erased_); }

  // The type's name without its namespace or arguments, such as "HashPartitioner".
  [[nodiscard]] std::string name() const { return detail::type_name(erased_->type()); }

  // The partitioner itself if it is a P, or else null.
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

// The argument by which an operation is told how to partition keys K: a count, which means
// hashing; a partitioner; or nothing, for Spark's default.
template <class K>
class Partitioning {
 public:
  Partitioning() = default;
  Partitioning(int partitions) : Partitioning(HashPartitioner(partitions)) {}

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

  detail::PartitionerPtr erased_;
};

}  // namespace iskra

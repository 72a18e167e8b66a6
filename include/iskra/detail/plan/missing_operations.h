// Gives advice to a program that calls an operation of pairs, or of numbers, on other records. The
// compiler would only say that the RDD has no such member.
#pragma once

#include <iskra/any_rdd.h>
#include <iskra/function.h>

namespace iskra::detail {

template <class Record>
constexpr void refuse_as_no_pair() {
  static_assert(kRefused<Record>,
                "Iskra: this operation needs an RDD of std::pair, with the key first. Make the "
                "pairs with key_by(f), or with a map that returns std::pair(key, value).");
}

template <class Record>
constexpr void refuse_as_no_number() {
  static_assert(kRefused<Record>,
                "Iskra: this operation needs an RDD of numbers. Get them with map, or with "
                "values() from pairs; iskra::parse<double>(text) reads one from text.");
}

// A base of every Rdd<T>. PairOperations and NumberOperations hide these with the real operations.
// Each returns what lets the rest of the user's expression compile, as far as that can be guessed.
template <class T>
class MissingOperations : public AnyRdd {
 public:
  template <class... A>
  Rdd<T> reduce_by_key(const A&... /*arguments*/) const {
    return no_pairs();
  }
  template <class... A>
  Rdd<T> aggregate_by_key(const A&... /*arguments*/) const {
    return no_pairs();
  }
  template <class... A>
  Rdd<T> group_by_key(const A&... /*arguments*/) const {
    return no_pairs();
  }
  template <class... A>
  Rdd<T> sort_by_key(const A&... /*arguments*/) const {
    return no_pairs();
  }
  template <class... A>
  Rdd<T> map_values(const A&... /*arguments*/) const {
    return no_pairs();
  }
  template <class... A>
  Rdd<T> join(const A&... /*arguments*/) const {
    return no_pairs();
  }
  template <class... A>
  Rdd<T> keys(const A&... /*arguments*/) const {
    return no_pairs();
  }
  template <class... A>
  Rdd<T> values(const A&... /*arguments*/) const {
    return no_pairs();
  }
  template <class... A>
  [[nodiscard]] double sum(const A&... /*arguments*/) const {
    refuse_as_no_number<T>();
    return 0;
  }
  template <class... A>
  [[nodiscard]] double mean(const A&... /*arguments*/) const {
    refuse_as_no_number<T>();
    return 0;
  }

 protected:
  using AnyRdd::AnyRdd;

 private:
  [[nodiscard]] Rdd<T> no_pairs() const {
    refuse_as_no_pair<T>();
    return Access::rdd<T>(node_);
  }
};

}  // namespace iskra::detail

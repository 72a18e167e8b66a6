// Values that tasks add to and the driver reads. A job's additions arrive when it ends, in
// partition order, and each partition counts once however often it was attempted. The handles
// are plain data, so a lambda can capture them by value.
#pragma once

#include <iskra/detail/record/folding.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace iskra {

class Context;

namespace detail {

enum class AccumulatorId : std::int64_t {};

// A total: the driver's, or what one task has added.
class AccumulatorCell {
 public:
  virtual ~AccumulatorCell() = default;
  [[nodiscard]] virtual std::string encode() const = 0;
  virtual void merge(std::string_view encoded_total) = 0;
  virtual void clear() = 0;
};
using MakeCell = std::unique_ptr<AccumulatorCell> (*)();

// The running task's cell, or null on the driver.
AccumulatorCell* task_accumulator(AccumulatorId id, MakeCell make);
void add_on_driver(AccumulatorId id, std::string_view encoded_value);
std::string accumulator_value(AccumulatorId id);
void reset_accumulator(AccumulatorId id);

template <class T, class Add>
class TypedCell final : public AccumulatorCell {
 public:
  static std::unique_ptr<AccumulatorCell> make() { return std::make_unique<TypedCell>(); }

  void add(T value) {
    Add f{};
    if (total_) {
      fold_into(f, *total_, std::move(value));
    } else {
      total_.emplace(std::move(value));
    }
  }
  [[nodiscard]] std::string encode() const override { return total_ ? encoded(*total_) : ""; }
  void merge(std::string_view encoded_total) override { add(decoded<T>(encoded_total)); }
  void clear() override { total_.reset(); }

 private:
  std::optional<T> total_;
};

struct AddFields {
  template <class A, class B>
  void operator()(std::pair<A, B>& total, const std::pair<A, B>& more) const {
    std::plus<> add;
    fold_into(add, total.first, more.first);
    fold_into(add, total.second, more.second);
  }
};

struct Append {
  template <class T>
  void operator()(std::vector<T>& all, std::vector<T> more) const {
    all.insert(all.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
  }
};

}  // namespace detail

// Add is an associative function without state. Adding floating point to a total of integers does
// not compile, and an integer that does not fit, or a signed sum that overflows, throws UsageError.
template <class T, class Add = std::plus<>>
class Accumulator {
 public:
  template <std::convertible_to<T> V = T>
  void add(V given) const {
    T value = detail::converted<T>(std::move(given));
    if (auto* cell = detail::task_accumulator(id_, &Cell::make)) {
      static_cast<Cell*>(cell)->add(std::move(value));
    } else {
      detail::add_on_driver(id_, detail::encoded(value));
    }
  }
  template <std::convertible_to<T> V = T>
  void operator+=(V value) const {
    add(std::move(value));
  }
  void add(detail::BracedFields<T> fields) const { add(std::move(fields.value)); }
  void operator+=(detail::BracedFields<T> fields) const { add(std::move(fields.value)); }

  // On the driver only.
  [[nodiscard]] T value() const { return detail::decoded<T>(detail::accumulator_value(id_)); }
  void reset() const { detail::reset_accumulator(id_); }

 private:
  friend class Context;
  using Cell = detail::TypedCell<T, Add>;

  explicit constexpr Accumulator(detail::AccumulatorId id) : id_(id) {}

  detail::AccumulatorId id_;
};

// A sum of numbers, which also counts them.
template <class T>
class NumberAccumulator {
 public:
  template <std::convertible_to<T> V = T>
  void add(const V& value) const {
    total_.add(std::pair(detail::converted<T>(value), std::int64_t{1}));
  }
  template <std::convertible_to<T> V = T>
  void operator+=(const V& value) const {
    add(value);
  }

  [[nodiscard]] T value() const { return sum(); }
  [[nodiscard]] T sum() const { return total_.value().first; }
  [[nodiscard]] std::int64_t count() const { return total_.value().second; }
  [[nodiscard]] double avg() const {
    const auto [sum, count] = total_.value();
    return static_cast<double>(sum) / static_cast<double>(count);
  }
  void reset() const { total_.reset(); }

 private:
  friend class Context;
  using Total = Accumulator<std::pair<T, std::int64_t>, detail::AddFields>;

  explicit constexpr NumberAccumulator(Total total) : total_(total) {}

  Total total_;
};
using LongAccumulator = NumberAccumulator<std::int64_t>;
using DoubleAccumulator = NumberAccumulator<double>;

// A list of everything that was added.
template <class T>
class CollectionAccumulator {
 public:
  template <std::convertible_to<T> V = T>
  void add(V value) const {
    std::vector<T> one;
    one.push_back(detail::converted<T>(std::move(value)));
    all_.add(std::move(one));
  }
  void add(detail::BracedFields<T> fields) const { add(std::move(fields.value)); }
  [[nodiscard]] std::vector<T> value() const { return all_.value(); }
  void reset() const { all_.reset(); }

 private:
  friend class Context;
  using All = Accumulator<std::vector<T>, detail::Append>;

  explicit constexpr CollectionAccumulator(All all) : all_(all) {}

  All all_;
};

}  // namespace iskra

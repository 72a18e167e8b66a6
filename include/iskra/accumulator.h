// Accumulators: totals that tasks add to and the driver reads. A Context makes them and owns their
// values. The handles are plain data, so a lambda can capture them by value.
//
// A job's additions reach the driver when the job ends, in partition order. Each partition counts
// once however often it was attempted, but a later job that computes it again adds again.
//
// Any thread of the driver may add, read and reset. A task may only add, and only on the thread
// that runs its function.
#pragma once

#include <iskra/detail/record/folding.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace iskra {

class Context;

namespace detail {

// Names an accumulator. It is unique among all Contexts of the driver's process.
enum class AccumulatorId : std::int64_t {};

// One total of an accumulator, with its type hidden. The driver has a cell for the whole total, and
// each task has one for what it has added.
class AccumulatorCell {
 public:
  virtual ~AccumulatorCell() = default;

  // Returns the encoded total, or an empty string if nothing has been added.
  [[nodiscard]] virtual std::string encode() const = 0;

  // Adds a total that another cell has encoded. It must not be empty.
  virtual void merge(std::string_view encoded_total) = 0;

  // Forgets everything that was added.
  virtual void clear() = 0;

  // Returns the total as the UI shows it, or an empty string if it cannot be shown. That is only
  // ever numbers, because other values may hold the user's data.
  [[nodiscard]] virtual std::string summary() const { return {}; }
};

// Returns the shortest text that reads back as this number.
std::string shortest_text(double number);

// Returns what AccumulatorCell::summary does for a total of this type.
template <class T>
std::string summary_of(const T& total) {
  if constexpr (std::is_floating_point_v<T>) {
    return shortest_text(static_cast<double>(total));
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(std::int64_t)) {
    return std::to_string(total);
  } else if constexpr (requires { static_cast<std::size_t>(total.size()); }) {
    return "size " + std::to_string(static_cast<std::size_t>(total.size()));
  } else {
    return {};
  }
}

struct AddFields;

// A function that makes an empty cell of the right type for one accumulator.
using MakeCell = std::unique_ptr<AccumulatorCell> (*)();

// Returns the running task's cell for this accumulator, which `make` creates at its first use.
// Returns null if this thread runs no task.
AccumulatorCell* task_accumulator(AccumulatorId id, MakeCell make);

// Adds an encoded value to the driver's total. Throws UsageError if the Context no longer exists.
void add_on_driver(AccumulatorId id, std::string_view encoded_value);

// Returns the driver's total, encoded. Throws UsageError in a task, or if the Context no longer
// exists.
std::string accumulator_value(AccumulatorId id);

// Sets the driver's total back to its initial value. Throws UsageError in a task, or if the Context
// no longer exists.
void reset_accumulator(AccumulatorId id);

// The cell of an Accumulator<T, Add>. It starts without a value and takes the first addition as its
// total, so tasks need no zero and the initial value counts only once, on the driver.
template <class T, class Add>
class TypedCell final : public AccumulatorCell {
 public:
  // Returns an empty cell. Its address is this type's MakeCell.
  static std::unique_ptr<AccumulatorCell> make() { return std::make_unique<TypedCell>(); }

  // Combines `value` into the total with Add, or makes it the total if it is the first.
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
  [[nodiscard]] std::string summary() const override {
    if constexpr (std::is_same_v<Add, AddFields>) {
      return total_ ? summary_of(total_->first) : "";
    } else {
      return total_ ? summary_of(*total_) : "";
    }
  }

 private:
  std::optional<T> total_;
};

// Adds two pairs field by field. A NumberAccumulator keeps its sum and its count as such a pair.
struct AddFields {
  template <class A, class B>
  void operator()(std::pair<A, B>& total, const std::pair<A, B>& more) const {
    std::plus<> add;
    fold_into(add, total.first, more.first);
    fold_into(add, total.second, more.second);
  }
};

// Appends one vector to another, which is how a CollectionAccumulator adds.
struct Append {
  template <class T>
  void operator()(std::vector<T>& all, std::vector<T> more) const {
    all.insert(all.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
  }
};

}  // namespace detail

// A handle to a total of type T, which tasks add to and the driver reads. Context::accumulator
// makes one; capture it by value. Add is an associative function without state that combines two
// values.
//
// A job's additions arrive when the job ends. Each partition counts once however often it was
// attempted, but a later job that computes it again adds again.
template <class T, class Add = std::plus<>>
class Accumulator {
 public:
  // Adds a value, in a task or on the driver. Adding floating point to a total of integers does not
  // compile. Throws UsageError if an integer does not fit in T, or if a signed sum with std::plus
  // overflows.
  template <std::convertible_to<T> V = T>
  void add(V given) const {
    T value = detail::converted<T>(std::move(given));
    if (auto* cell = detail::task_accumulator(id_, &Cell::make)) {
      static_cast<Cell*>(cell)->add(std::move(value));
    } else {
      detail::add_on_driver(id_, detail::encoded(value));
    }
  }

  // Adds a value, in a task or on the driver, exactly as add does.
  template <std::convertible_to<T> V = T>
  void operator+=(V value) const {
    add(std::move(value));
  }

  // Adds a pair or a tuple whose fields are written in braces, as in `add({1, 2.5})`. Throws
  // UsageError if an integer does not fit in its field.
  void add(detail::BracedFields<T> fields) const { add(std::move(fields.value)); }

  // Adds a pair or a tuple whose fields are written in braces, exactly as add does.
  void operator+=(detail::BracedFields<T> fields) const { add(std::move(fields.value)); }

  // Returns the total so far, without the additions of jobs that are still running. Throws
  // UsageError in a task.
  [[nodiscard]] T value() const { return detail::decoded<T>(detail::accumulator_value(id_)); }

  // Sets the total back to its initial value. Throws UsageError in a task.
  void reset() const { detail::reset_accumulator(id_); }

 private:
  friend class Context;
  using Cell = detail::TypedCell<T, Add>;

  explicit constexpr Accumulator(detail::AccumulatorId id) : id_(id) {}

  detail::AccumulatorId id_;
};

// A handle to a sum of numbers, which also counts them. Tasks add to it, and the driver reads it.
// Context::long_accumulator and Context::double_accumulator make one; capture it by value.
//
// A job's additions arrive when the job ends. Each partition counts once however often it was
// attempted, but a later job that computes it again adds again.
template <class T>
class NumberAccumulator {
 public:
  // Adds a number to the sum and 1 to the count, in a task or on the driver. Adding floating point
  // to a sum of integers does not compile. Throws UsageError if an integer does not fit in T, or if
  // a sum of integers overflows.
  template <std::convertible_to<T> V = T>
  void add(const V& value) const {
    total_.add(std::pair(detail::converted<T>(value), std::int64_t{1}));
  }

  // Adds a number to the sum and 1 to the count, exactly as add does.
  template <std::convertible_to<T> V = T>
  void operator+=(const V& value) const {
    add(value);
  }

  // Returns the sum so far, as sum() does. Throws UsageError in a task.
  [[nodiscard]] T value() const { return sum(); }

  // Returns the sum so far, without the additions of jobs that are still running. Throws UsageError
  // in a task.
  [[nodiscard]] T sum() const { return total_.value().first; }

  // Returns how many numbers have been added so far. Throws UsageError in a task.
  [[nodiscard]] std::int64_t count() const { return total_.value().second; }

  // Returns the mean of the numbers added so far, or NaN if there are none. Throws UsageError in a
  // task.
  [[nodiscard]] double avg() const {
    const auto [sum, count] = total_.value();
    return static_cast<double>(sum) / static_cast<double>(count);
  }

  // Sets the sum and the count back to 0. Throws UsageError in a task.
  void reset() const { total_.reset(); }

 private:
  friend class Context;

  // The accumulator that holds the sum and the count, in that order.
  using Total = Accumulator<std::pair<T, std::int64_t>, detail::AddFields>;

  explicit constexpr NumberAccumulator(Total total) : total_(total) {}

  Total total_;
};

// A sum and a count of 64-bit integers, as Context::long_accumulator returns.
using LongAccumulator = NumberAccumulator<std::int64_t>;

// A sum and a count of doubles, as Context::double_accumulator returns.
using DoubleAccumulator = NumberAccumulator<double>;

// A handle to a list that tasks append to and the driver reads. All of it is held in the driver's
// memory. Context::collection_accumulator makes one; capture it by value.
//
// A job's additions arrive when the job ends, in partition order. Each partition counts once
// however often it was attempted, but a later job that computes it again adds again.
template <class T>
class CollectionAccumulator {
 public:
  // Appends a value, in a task or on the driver. Throws UsageError if an integer does not fit in T.
  template <std::convertible_to<T> V = T>
  void add(V value) const {
    std::vector<T> one;
    one.push_back(detail::converted<T>(std::move(value)));
    all_.add(std::move(one));
  }

  // Appends a pair or a tuple whose fields are written in braces, as in `add({1, 2.5})`. Throws
  // UsageError if an integer does not fit in its field.
  void add(detail::BracedFields<T> fields) const { add(std::move(fields.value)); }

  // Returns a copy of the list so far, without the additions of jobs that are still running. Throws
  // UsageError in a task.
  [[nodiscard]] std::vector<T> value() const { return all_.value(); }

  // Empties the list. Throws UsageError in a task.
  void reset() const { all_.reset(); }

 private:
  friend class Context;
  using All = Accumulator<std::vector<T>, detail::Append>;

  explicit constexpr CollectionAccumulator(All all) : all_(all) {}

  All all_;
};

}  // namespace iskra

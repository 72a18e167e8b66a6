// The conditions of the option `where`, with which a table's reader skips folders, row groups and
// rows:
//
//   ctx.parquet_file<Sale>("sales", {.where = {iskra::column("day") >= first,
//                                              iskra::column("shop").is_in({"a", "b"})}})
//
// They are ordinary values, which any thread may use.
#pragma once

#include <iskra/detail/storage/schema.h>

#include <initializer_list>
#include <ranges>

namespace iskra {

// A value that a column is compared with: a number, an enum, a bool, text, Bytes, a Date, a
// Timestamp, a TimeOfDay, a Decimal or a Uuid.
struct Literal {
  template <class T>
    requires(detail::scalar_kind<T>() != detail::ColumnKind::kNothing)
  Literal(const T& value) : type(detail::column_of<T>()), encoded(detail::encoded(value)) {}
  Literal(const char* text) : Literal(std::string_view(text)) {}
  Literal(std::chrono::year_month_day day) : Literal(Date(day)) {}
  Literal(std::same_as<char> auto letter) : Literal(std::string_view(&letter, 1)) {}
  // A time in any other unit, such as system_clock::now(), or a Date plus some hours.
  template <class Duration>
    requires(detail::scalar_kind<std::chrono::sys_time<Duration>>() == detail::ColumnKind::kNothing)
  Literal(std::chrono::sys_time<Duration> time)
      : Literal(std::chrono::floor<Timestamp::duration>(time)) {
    is_rounded_down = std::chrono::floor<Timestamp::duration>(time) != time;
  }

  detail::Column type;
  std::string encoded;
  bool is_rounded_down = false;  // The value lies between the encoded one and the next.
};

// A test of one column, as iskra::column makes it. As in SQL, a null passes no comparison, and not
// `!=` either. As in C++, a NaN passes only `!=`.
struct Condition {
  enum class Operator : std::uint8_t {
    kIn,  // Equal to one of the values.
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kIsNull,
    kIsNotNull
  };

  std::string column;
  Operator op = Operator::kIn;
  std::vector<Literal> values;
};

// A column's name, on its way to becoming a Condition.
class ColumnName {
 public:
  explicit ColumnName(std::string name) : name_(std::move(name)) {}

  Condition operator==(const Literal& value) const { return is_in({value}); }
  Condition operator!=(const Literal& value) const { return {name_, Op::kNotEqual, {value}}; }
  Condition operator<(const Literal& value) const { return {name_, Op::kLess, {value}}; }
  Condition operator<=(const Literal& value) const { return {name_, Op::kLessOrEqual, {value}}; }
  Condition operator>(const Literal& value) const { return {name_, Op::kGreater, {value}}; }
  Condition operator>=(const Literal& value) const { return {name_, Op::kGreaterOrEqual, {value}}; }

  // Passes a value that equals one of these. With no values, nothing passes.
  [[nodiscard]] Condition is_in(std::initializer_list<Literal> values) const {
    return {name_, Op::kIn, values};
  }
  template <std::ranges::input_range Values>
    requires(!std::is_convertible_v<const Values&, std::string_view>)
  [[nodiscard]] Condition is_in(const Values& values) const {
    Condition condition{name_, Op::kIn, {}};
    for (const std::ranges::range_value_t<Values>& value : values)
      condition.values.emplace_back(value);
    return condition;
  }

  [[nodiscard]] Condition is_null() const { return {name_, Op::kIsNull, {}}; }
  [[nodiscard]] Condition is_not_null() const { return {name_, Op::kIsNotNull, {}}; }

 private:
  using Op = Condition::Operator;

  std::string name_;
};

// Names a column for `where`: a field of the row, a partition folder's column, or, in Parquet and
// in CSV with a header, any other column of the files.
inline ColumnName column(std::string name) { return ColumnName(std::move(name)); }

}  // namespace iskra

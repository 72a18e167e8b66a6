// A condition of `where`, made ready for one column: it tests values, and tells from a row group's
// statistics whether any of its rows can pass. It is a plain value, which travels to the tasks.
#pragma once

#include <iskra/condition.h>

#include "storage/formats/cells.h"

namespace iskra::detail {

// What a file says of one column in a row group. The defaults say nothing.
struct Statistics {
  bool may_have_nulls = true;
  bool may_have_values = true;
  // Cells, between which all values lie. A string's may be cut short, and NaN is left out.
  std::optional<std::pair<std::string, std::string>> bounds;
};
ISKRA_RECORD(Statistics, may_have_nulls, may_have_values, bounds)

// A literal in the terms of its column. Which members count depends on the column's kind.
struct Operand {
  // For integers, decimals, bools and times: the literal in the column's own unit, rounded down,
  // and whether that has dropped anything. So `> 2.5` stays exact on a column of integers.
  Decimal<kMostDecimalDigits, 0> floor;
  bool has_fraction = false;
  double real = 0;  // For floating-point columns. For the kinds above, it is NaN if the literal is.
  std::string text;  // For strings, Bytes and UUIDs.
};
ISKRA_RECORD(Operand, floor, has_fraction, real, text)

struct Predicate {
  // Throws ParseError if the column cannot be compared with one of the condition's values.
  static Predicate of(const Condition& condition, const Column& column, std::size_t index);

  [[nodiscard]] bool passes(Cell cell) const;
  // Is false only if no row with these statistics passes.
  [[nodiscard]] bool may_pass(const Statistics& statistics) const;

  std::size_t column = 0;  // An index into TableQuery::row.
  ColumnKind kind = ColumnKind::kNothing;
  Condition::Operator op = Condition::Operator::kIn;
  std::vector<Operand> operands;  // In ascending order.
};
ISKRA_RECORD(Predicate, column, kind, op, operands)

// The type as which to read a column that only `where` names, given all the values that it is
// compared with.
Column column_for_literals(const std::vector<Literal>& literals);

}  // namespace iskra::detail

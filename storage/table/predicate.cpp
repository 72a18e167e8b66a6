#include "storage/table/predicate.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <charconv>
#include <cmath>

#include "storage/formats/text_values.h"

namespace iskra::detail {
namespace {

using Kind = ColumnKind;
using Op = Condition::Operator;
using Whole = Decimal<kMostDecimalDigits, 0>;

constexpr Int128 kMicrosPerDay = 86'400'000'000;

bool is_real(Kind kind) { return kind == Kind::kFloat || kind == Kind::kDouble; }
bool is_numeric(Kind kind) { return is_number(kind) || kind == Kind::kDecimal; }
bool is_instant(Kind kind) { return kind == Kind::kDate || kind == Kind::kTimestamp; }
bool compares_as_bytes(Kind kind) { return is_text(kind) || kind == Kind::kUuid; }

// The integer in a cell. It goes by the cell's size, since a date has 32 bits in a column and 64 in
// a record.
Int128 whole_in(Kind kind, std::string_view cell) {
  const bool is_unsigned = kind >= Kind::kUInt8 && kind <= Kind::kUInt64;
  const auto as = [&]<class T>(T) {
    const T value = decoded<T>(cell);
    return is_unsigned ? Int128{static_cast<std::make_unsigned_t<T>>(value)} : Int128{value};
  };
  switch (cell.size()) {
      // clang-format off
    case 1: return as(std::int8_t{});  // NOLINT(bugprone-branch-clone)
    case 2: return as(std::int16_t{});
    case 4: return as(std::int32_t{});
    case 8: return as(std::int64_t{});
    default: return decoded<Whole>(cell).unscaled();
      // clang-format on
  }
}

double real_in(Kind kind, std::string_view cell) {
  return kind == Kind::kFloat ? decoded<float>(cell) : decoded<double>(cell);
}

std::partial_ordering order(Kind kind, std::string_view cell, const Operand& operand) {
  if (is_real(kind)) return real_in(kind, cell) <=> operand.real;
  if (compares_as_bytes(kind)) return cell <=> operand.text;
  if (std::isnan(operand.real)) return std::partial_ordering::unordered;
  const std::strong_ordering result = whole_in(kind, cell) <=> operand.floor.unscaled();
  return std::is_eq(result) && operand.has_fraction ? std::strong_ordering::less : result;
}

// An operand beyond every value of a column, on the side of `sign`.
Operand beyond_all(Int128 sign) {
  constexpr Int128 kLimit = power_of_ten(kMostDecimalDigits);
  return {Whole::from_unscaled(sign < 0 ? -kLimit : kLimit)};
}

Operand quotient(Int128 value, Int128 divisor) {
  const Int128 rest = value % divisor;
  return {Whole::from_unscaled(value / divisor - (rest < 0 ? 1 : 0)), rest != 0};
}

// The operand for `value` times 10 to the power of `shift`.
Operand shifted(Int128 value, int shift) {
  if (shift < 0) return quotient(value, power_of_ten(std::min(-shift, kMostDecimalDigits)));
  Int128 product = 0;
  if (value != 0 && (shift > kMostDecimalDigits ||
                     __builtin_mul_overflow(value, power_of_ten(shift), &product))) {
    return beyond_all(value);
  }
  return {Whole::from_unscaled(product)};
}

// A floating-point literal for a column of integers or decimals. Against a decimal, it stands for
// its shortest text, so that 19.99 equals 19.99.
Operand exact_operand(Kind literal_kind, double literal, const Column& column) {
  constexpr double kBeyond = 1e38;
  if (std::isnan(literal)) return {.real = literal};
  if (std::abs(literal) >= kBeyond) return beyond_all(literal < 0 ? -1 : 1);
  if (column.kind != Kind::kDecimal) {
    const double floor = std::floor(literal);
    return {Whole::from_unscaled(static_cast<Int128>(floor)), floor != literal};
  }
  constexpr int kScale = std::numeric_limits<double>::max_digits10;
  std::array<char, 32> room{};
  const auto print = [&](auto value) {
    return std::to_chars(room.begin(), room.end(), value, std::chars_format::scientific).ptr;
  };
  const std::string text(room.data(), literal_kind == Kind::kFloat
                                          ? print(static_cast<float>(literal))
                                          : print(literal));
  const std::size_t mark = text.find('e');
  return shifted(parse_decimal(text.substr(0, mark), kScale),
                 std::stoi(text.substr(mark + 1)) - kScale + column.scale);
}

Operand operand_of(const Column& type, std::string_view cell, const Column& column) {
  const Kind kind = column.kind;
  if (compares_as_bytes(kind) && (type.kind == kind || (is_text(kind) && is_text(type.kind)))) {
    return {.text = std::string(cell)};
  }
  if (is_numeric(kind) && is_numeric(type.kind)) {
    if (is_real(type.kind)) {
      const double real = real_in(type.kind, cell);
      return is_real(kind) ? Operand{.real = real} : exact_operand(type.kind, real, column);
    }
    const Int128 whole = whole_in(type.kind, cell);
    if (is_real(kind)) return {.real = decimal_to_double(whole, type.scale)};
    return shifted(whole, column.scale - type.scale);
  }
  if (type.kind == kind) return {Whole::from_unscaled(whole_in(kind, cell))};
  if (is_instant(kind) && is_instant(type.kind)) {
    const Int128 count = whole_in(type.kind, cell);
    return kind == Kind::kDate ? quotient(count, kMicrosPerDay)
                               : Operand{Whole::from_unscaled(count * kMicrosPerDay)};
  }
  throw ParseError(fmt::format("it has the type {}, which cannot be compared with {}",
                               kind_name(kind), kind_name(type.kind)));
}

std::string_view cell_of(const Literal& literal) {
  const std::string_view bytes = literal.encoded;
  return is_text(literal.type.kind) ? decoded<std::string_view>(bytes) : bytes;
}

Operand operand_of(const Literal& literal, const Column& column) {
  if (literal.type.kind != Kind::kString || is_text(column.kind) || is_nested(column.kind)) {
    return operand_of(literal.type, cell_of(literal), column);
  }
  Writer value;
  parse_value(column, cell_of(literal), value);
  return operand_of(column, value.bytes(), column);
}

}  // namespace

Predicate Predicate::of(const Condition& condition, const Column& column, std::size_t index) {
  Predicate predicate{index, column.kind, condition.op};
  for (const Literal& literal : condition.values) {
    Operand operand = operand_of(literal, column);
    operand.has_fraction |= literal.is_rounded_down;
    const bool equals_nothing = operand.has_fraction || std::isnan(operand.real);
    if (condition.op != Op::kIn || !equals_nothing)
      predicate.operands.push_back(std::move(operand));
  }
  const bool compares = condition.op > Op::kIn && condition.op < Op::kIsNull;
  if (compares && predicate.operands.size() != 1) throw ParseError("a comparison takes one value");
  std::ranges::sort(predicate.operands, Less{});
  return predicate;
}

bool Predicate::passes(Cell cell) const {
  if (!cell) return op == Op::kIsNull;
  const auto to = [&](const Operand& operand) { return order(kind, *cell, operand); };
  switch (op) {
      // clang-format off
    case Op::kNotEqual: return std::is_neq(to(operands.front()));
    case Op::kLess: return std::is_lt(to(operands.front()));
    case Op::kLessOrEqual: return std::is_lteq(to(operands.front()));
    case Op::kGreater: return std::is_gt(to(operands.front()));
    case Op::kGreaterOrEqual: return std::is_gteq(to(operands.front()));
    case Op::kIsNull: return false;
    case Op::kIsNotNull: return true;
    case Op::kIn: break;
      // clang-format on
  }
  const auto found = std::ranges::partition_point(
      operands, [&](const Operand& operand) { return std::is_gt(to(operand)); });
  return found != operands.end() && std::is_eq(to(*found));
}

bool Predicate::may_pass(const Statistics& statistics) const {
  if (op == Op::kIsNull) return statistics.may_have_nulls;
  if (!statistics.may_have_values) return false;
  if (op == Op::kIsNotNull || !statistics.bounds) return true;
  const std::string_view least = statistics.bounds->first;
  const std::string_view most = statistics.bounds->second;
  if (is_real(kind) && (std::isnan(real_in(kind, least)) || std::isnan(real_in(kind, most)))) {
    return true;
  }
  // A writer may have cut the greatest string short, so any string that starts with it may occur.
  const auto may_extend_most = [&](const Operand& operand) {
    return is_text(kind) && operand.text.starts_with(most);
  };
  switch (op) {
    case Op::kNotEqual:
      return is_real(kind) || is_text(kind) || passes(least) || passes(most);
    case Op::kLess:
    case Op::kLessOrEqual:
      return passes(least);
    case Op::kGreater:
    case Op::kGreaterOrEqual:
      return passes(most) || may_extend_most(operands.front());
    default:
      const auto first = std::ranges::partition_point(operands, [&](const Operand& operand) {
        return std::is_gt(order(kind, least, operand));
      });
      return first != operands.end() &&
             (std::is_gteq(order(kind, most, *first)) || may_extend_most(*first));
  }
}

// A number is read as a double, since the column may hold fractions whatever it is compared with.
// That stays exact for a column of integers while the literals are below 2^53, because rounding
// then takes no value to a literal or across one.
Column column_for_literals(const std::vector<Literal>& literals) {
  constexpr Int128 kExactInDouble = Int128{1} << std::numeric_limits<double>::digits;
  Column column = literals.empty() ? Column{Kind::kString} : literals.front().type;
  if (column.kind == Kind::kDate) column.kind = Kind::kTimestamp;
  if (column.kind == Kind::kDecimal) {
    // The column may have more digits after the point than the literal.
    column.scale = std::max(column.scale, kMostDecimalDigits / 2 - 1);
    column.precision = kMostDecimalDigits;
  }
  if (is_number(column.kind)) {
    const bool needs_integers = std::ranges::any_of(literals, [](const Literal& literal) {
      if (literal.type.kind > Kind::kUInt64) return false;
      const Int128 value = whole_in(literal.type.kind, literal.encoded);
      return value >= kExactInDouble || value <= -kExactInDouble;
    });
    column = needs_integers ? Column{.kind = Kind::kDecimal, .precision = kMostDecimalDigits}
                            : Column{.kind = Kind::kDouble, .may_round = true};
  }
  column.nullable = true;
  return column;
}

}  // namespace iskra::detail

// The errors that reducers and accumulators throw when an integer overflows.
#include <fmt/core.h>
#include <iskra/detail/record/folding.h>
#include <iskra/error.h>

namespace iskra::detail {
namespace {

std::string name_of(IntegerKind kind) {
  if (kind.bits == 1) return "a bool";
  return fmt::format("{} integer of {} bits", kind.is_signed ? "a signed" : "an unsigned",
                     kind.bits);
}

}  // namespace

void throw_does_not_fit(std::uint64_t value, bool is_negative, IntegerKind kind) {
  throw UsageError(fmt::format(
      "overflow in a reducer or an accumulator: {}{} is out of range for {}, and converting it "
      "would "
      "lose its value. Give the function's parameters, its result and the total one type that is "
      "wide enough",
      is_negative ? "-" : "", is_negative ? -value : value, name_of(kind)));
}

void throw_sum_overflows(IntegerKind kind) {
  throw UsageError(fmt::format("overflow: the sum does not fit in {}; add the numbers as {}",
                               name_of(kind), kind.bits < 64 ? "std::int64_t" : "double"));
}

}  // namespace iskra::detail

// The number of copies that a sample takes of one record.
#include <iskra/detail/record/random.h>

#include <cmath>

namespace iskra::detail {

std::int64_t Random::copies(bool with_replacement, double mean) {
  if (!with_replacement) return fraction() < mean ? 1 : 0;
  // A Poisson draw: how many arrivals, exponentially far apart, fall before `mean`.
  std::int64_t arrivals = 0;
  for (double time = 0; (time -= std::log1p(-fraction())) < mean;) ++arrivals;
  return arrivals;
}

}  // namespace iskra::detail

// Amounts of memory and processors, as Kubernetes writes them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kube/json.h"

namespace iskra::detail::kube {

// The value of a Kubernetes quantity such as 250m, 2 or 1.5Gi. Returns zero if `text` does not
// start with a number, or has an unknown unit.
double value_of_quantity(std::string_view text);

// The same for a quantity in a manifest, which is a string or a number. Null is zero.
double amount_of(const Json& quantity);

// Converts a size in Spark's notation to a Kubernetes quantity, such as "512m" to "512Mi". Spark's
// "m" means mebibytes, where Kubernetes would read thousandths of a byte. Returns nothing unless
// the size is a positive whole number with a unit.
std::optional<std::string> quantity_of_size(std::string size);

}  // namespace iskra::detail::kube

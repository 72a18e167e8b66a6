// Parses Kubernetes quantities, and converts Spark's sizes to them.
#include "kube/quantity.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace iskra::detail::kube {

double value_of_quantity(std::string_view text) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const std::string_view unit(std::from_chars(text.data(), end, value).ptr, end);
  if (unit.empty()) return value;
  if (unit == "m") return value / 1000;
  const std::size_t power = std::string_view("KMGTPE").find(unit[0] == 'k' ? 'K' : unit[0]);
  if (power == std::string_view::npos) return 0;
  return value * std::pow(unit.ends_with('i') ? 1024 : 1000, power + 1);
}

double amount_of(const Json& quantity) {
  return quantity.is_number() ? quantity.get<double>() : value_of_quantity(text_at(quantity, {}));
}

std::optional<std::string> quantity_of_size(std::string size) {
  absl::AsciiStrToUpper(&size);
  const std::size_t digits = std::min(size.find_first_not_of("0123456789"), size.size());
  if (size.find_first_of("123456789") >= digits) return std::nullopt;
  for (const std::string letter : {"K", "M", "G", "T"}) {
    for (const char* ending : {"", "B", "I", "IB"}) {
      if (size.substr(digits) == letter + ending) return size.substr(0, digits) + letter + "i";
    }
  }
  return std::nullopt;
}

}  // namespace iskra::detail::kube

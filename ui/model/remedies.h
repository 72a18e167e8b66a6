// What the findings tell the user to do, in each language's own names. bench/remedies/ applies each
// of these to a job, and one that does not make its job faster, or pass, has no place here.
#pragma once

#include "ui/model/records.h"

namespace iskra::detail::ui {

struct Remedy {
  [[nodiscard]] std::string in(std::string_view language) const {
    return std::string(language == kPython && !python.empty() ? python : cpp);
  }

  std::string_view cpp;
  std::string_view python{};  // Empty if it is the same.
};

// `operation` is the user's call that has made the skewed shuffle.
Remedy remedy_for_skew(std::string_view operation);

extern const Remedy kSlowTaskRemedy;
extern const Remedy kSpillRemedy;
extern const Remedy kManyTasksRemedy;
extern const Remedy kFewTasksRemedy;
extern const Remedy kRepetitionRemedy;

}  // namespace iskra::detail::ui

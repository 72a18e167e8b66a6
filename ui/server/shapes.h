// Reduces any number of tasks to what a chart can show.
#pragma once

#include "ui/model/application.h"

namespace iskra::detail::ui {

struct Distribution {
  std::vector<double> quantiles;        // The least, three quartiles, and the greatest.
  std::vector<std::int64_t> histogram;  // Equal steps from zero to the greatest.
};

// Both are empty if there are no values.
Distribution distribution_of(std::vector<double> values);

// Tasks that ran one after another and are too short to be told apart, or just one.
struct Bar {
  Task first;
  Micros end = 0;
  std::int64_t tasks = 1;
};

struct Timeline {
  Micros start = 0;
  Micros end = 0;
  std::map<int, std::vector<std::vector<Bar>>> lanes;  // By executor; a lane is like a slot.
  int omitted_executors = 0;
};

Timeline timeline_of(std::vector<Task> tasks);

}  // namespace iskra::detail::ui

// Reduces any number of tasks to what a chart can show, so that the browser's work does not grow
// with them. These functions are pure.
#pragma once

#include "ui/model/application.h"

namespace iskra::detail::ui {

struct Distribution {
  std::vector<double> quantiles;        // The least, three quartiles, and the greatest.
  std::vector<std::int64_t> histogram;  // Equal steps from zero to the greatest.
};

// If there are no values, the quantiles and the histogram are both empty.
Distribution distribution_of(std::vector<double> values);

// One bar of a timeline: a single task, or several in a row that are too short to draw apart.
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

// Lays tasks out by executor, each in the first lane that is free when it starts.
Timeline timeline_of(std::vector<Task> tasks);

}  // namespace iskra::detail::ui

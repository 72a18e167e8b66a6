// The JSON that the API gives for an application, with one function for each route. docs/ui.md
// lists the routes. An id of a job or a stage must be one that the application has.
#pragma once

#include <nlohmann/json.hpp>

#include "ui/model/application.h"

namespace iskra::detail::ui {

using Json = nlohmann::json;

Json summary_view(const Application& application);
Json application_view(const Application& application);
Json jobs_view(const Application& application);
Json job_view(const Application& application, int id);
Json stages_view(const Application& application);
Json stage_view(const Application& application, int id);
Json executors_view(const Application& application);
Json cache_view(const Application& application);
Json failures_view(const Application& application);
Json findings_view(const Application& application);
Json resumed_view(const Application& application);
Json losses_view(const Application& application);
Json accumulators_view(const Application& application);
Json timeline_view(const Application& application, std::optional<int> stage);

// Which of a stage's attempts to give, and in which order.
struct TaskPage {
  std::string order = "duration";
  std::size_t offset = 0;
  std::size_t limit = 100;
  bool reverse = false;
  // Only the attempts that pass each of these filters, as far as it is set.
  std::string state;
  std::optional<std::size_t> executor;
  std::optional<std::size_t> partition;
};
// Throws UsageError for an unknown order or state.
Json tasks_view(const Application& application, int stage, const TaskPage& page);

}  // namespace iskra::detail::ui

// Maps the path of an HTTP request to the page, or to one of the JSON views of views.h.
#include "ui/server/site.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <charconv>
#include <span>

#include "ui/server/logs.h"
#include "ui/server/page.h"
#include "ui/server/views.h"

namespace iskra::detail::ui {
namespace {

constexpr std::size_t kLongestPage = 10'000;

using Path = std::span<const std::string>;
using Parameters = std::map<std::string, std::string>;

template <class Number>
std::optional<Number> number_in(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::size_t whole_number(const std::string& name, const std::string& value) {
  if (const auto number = number_in<std::size_t>(value)) return *number;
  throw UsageError(name + " must be a whole number");
}

bool truth_of(const std::string& name, const std::string& value) {
  if (value != "true" && value != "false") throw UsageError(name + " must be true or false");
  return value == "true";
}

TaskPage page_of(const Parameters& parameters) {
  TaskPage page;
  for (const auto& [name, value] : parameters) {
    if (name == "order") page.order = value;
    if (name == "state") page.state = value;
    if (name == "reverse") page.reverse = truth_of(name, value);
    if (name == "offset") page.offset = whole_number(name, value);
    if (name == "limit") page.limit = whole_number(name, value);
    if (name == "executor") page.executor = whole_number(name, value);
    if (name == "partition") page.partition = whole_number(name, value);
  }
  if (page.limit > kLongestPage) throw UsageError(fmt::format("limit is at most {}", kLongestPage));
  return page;
}

// The view for `path`, which is the part of the route after the application's id. It is null if
// there is no such route.
Json view_at(const Application& application, Path path, const Parameters& parameters) {
  if (path.empty()) return application_view(application);
  const std::string& name = path.front();
  if (path.size() == 1) {
    if (name == "jobs") return jobs_view(application);
    if (name == "stages") return stages_view(application);
    if (name == "executors") return executors_view(application);
    if (name == "timeline") return timeline_view(application, std::nullopt);
    if (name == "cache") return cache_view(application);
    if (name == "settings") return application.started.settings;
    if (name == "failures") return failures_view(application);
    if (name == "resumed") return resumed_view(application);
    if (name == "losses") return losses_view(application);
    if (name == "accumulators") return accumulators_view(application);
    if (name == "findings") return findings_view(application);
    return {};
  }
  const std::optional<int> id = number_in<int>(path[1]);
  if (!id || path.size() > 3) return {};
  if (name == "jobs" && path.size() == 2 && application.jobs.contains(*id))
    return job_view(application, *id);
  if (name != "stages" || !application.stages.contains(*id)) return {};
  if (path.size() == 2) return stage_view(application, *id);
  if (path[2] == "tasks") return tasks_view(application, *id, page_of(parameters));
  return path[2] == "timeline" ? timeline_view(application, id) : Json();
}

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

HttpAnswer json_answer(int status, const Json& json) {
  return {status, text_of(json) + "\n", "application/json"};
}

HttpAnswer refusal(int status, const std::string& message) {
  Json json;
  json["error"] = message;
  return json_answer(status, json);
}

}  // namespace

HttpAnswer answer(const HttpQuery& query, Applications& applications) try {
  const Path path = query.path;
  if (path.empty()) return {200, page_with("null"), "text/html; charset=utf-8"};
  Json view;
  if (path.size() >= 3 && path[0] == "api" && path[1] == "v1" && path[2] == "applications") {
    if (path.size() == 3) {
      view = Json::array();
      applications.visit_all([&](const Application& one) { view.push_back(summary_view(one)); });
    } else if (path.size() > 4 && path[4] == "logs") {
      StoredOutput* const output = applications.output_of(path[3]);
      if (auto logs = output != nullptr ? answer_for_logs(*output, path.subspan(5)) : std::nullopt)
        return std::move(*logs);
    } else {
      applications.visit(path[3], [&](const Application& one) {
        view = view_at(one, path.subspan(4), query.parameters);
      });
    }
  }
  if (view.is_null()) return refusal(404, "there is no such thing here, or it is no longer kept");
  return json_answer(200, view);
} catch (const UsageError& error) {
  return refusal(400, error.what());
} catch (const Error& error) {
  return refusal(500, error.what());
}

std::string report_of(const Application& application) {
  Json views;
  const auto add = [&](const std::vector<std::string>& path) {
    std::string key;
    for (const std::string& name : path) key += "/" + name;
    views[key] = view_at(application, path, {});
  };
  add({});
  for (const char* name : {"jobs", "stages", "executors", "timeline", "cache", "settings",
                           "failures", "findings", "resumed", "losses", "accumulators"}) {
    add({name});
  }
  for (const auto& [id, job] : application.jobs) add({"jobs", std::to_string(id)});
  for (const auto& [id, stage] : application.stages) {
    add({"stages", std::to_string(id)});
    for (const char* name : {"tasks", "timeline"}) add({"stages", std::to_string(id), name});
  }
  return page_with(text_of(views));
}

}  // namespace iskra::detail::ui

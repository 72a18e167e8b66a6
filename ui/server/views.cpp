// Builds the API's JSON from the model. Times are in seconds here, and a value that is absent is
// null.
#include "ui/server/views.h"

#include <iskra/error.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "ui/model/findings.h"
#include "ui/model/skew.h"
#include "ui/server/shapes.h"

namespace iskra::detail::ui {
namespace {

double seconds(Micros time) { return static_cast<double>(time) / 1e6; }

Json or_null(const std::optional<int>& number) { return number ? Json(*number) : Json(); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

void add_span(Json& view, const Application& application, const Span& span) {
  view["start"] = span.start ? Json(seconds(*span.start)) : Json();
  view["duration"] =
      span.start ? Json(seconds(span.end.value_or(application.now) - *span.start)) : Json();
}

Json view_of(const Totals& totals) {
  Json view;
  view["running"] = totals.running;
  view["complete"] = totals.complete;
  view["failed"] = totals.failed;
  view["cancelled"] = totals.cancelled;
  view["task_seconds"] = totals.task_seconds;
  view["shuffle_read_bytes"] = totals.shuffle_read_bytes;
  view["shuffle_remote_bytes"] = totals.shuffle_remote_bytes;
  view["shuffle_written_bytes"] = totals.shuffle_written_bytes;
  view["spilled_bytes"] = totals.spilled_bytes;
  return view;
}

Json view_of(const record::Rdd& rdd) {
  Json view;
  view["id"] = rdd.id;
  view["operation"] = rdd.operation;
  view["site"] = rdd.site;
  view["name"] = or_null(rdd.name);
  view["partitions"] = rdd.partitions;
  view["storage_level"] = or_null(rdd.storage_level);
  view["parents"] = rdd.parents;
  Json& steps = view["steps"] = Json::array();
  for (const record::Step& step : rdd.steps) {
    steps.push_back({{"operation", step.operation}, {"site", step.site}});
  }
  return view;
}

Json view_of(const Task& task) {
  Json view;
  view["attempt"] = task.attempt;
  view["partition"] = task.partition;
  view["partitions"] = task.partitions;
  view["executor"] = task.executor;
  view["state"] = name_of(task.state);
  view["speculative"] = task.speculative;
  view["start"] = seconds(task.start);
  view["duration"] = seconds(task.duration);
  view["shuffle_read_bytes"] = task.shuffle_read_bytes;
  view["shuffle_written_bytes"] = task.shuffle_written_bytes;
  view["spilled_bytes"] = task.spilled_bytes;
  view["rows_read"] = task.rows_read;
  view["rows_written"] = task.rows_written;
  view["repeat"] = task.is_repeat;
  view["restored"] = task.restored;
  return view;
}

Json view_of(const Losses& losses) {
  Json view;
  view["lost"] = losses.count();
  view["regained"] = losses.regained();
  view["partitions"] = losses.text();
  view["time"] = seconds(losses.latest());
  return view;
}

Json view_of(const Bar& bar) {
  Json view;
  view["start"] = seconds(bar.first.start);
  view["duration"] = seconds(bar.end - bar.first.start);
  view["tasks"] = bar.tasks;
  view["state"] = name_of(bar.first.state);
  view["stage"] = bar.first.stage;
  view["partition"] = bar.first.partition;
  return view;
}

Json stage_row(const Application& application, const Stage& stage) {
  Json view;
  view["id"] = stage.outline.id;
  view["name"] = stage.outline.name;
  view["state"] = name_of(stage.state);
  view["tasks"] = stage.outline.tasks;
  view["done"] = stage.done;
  view["runs"] = stage.runs;
  view["jobs"] = stage.jobs;
  view["choices"] = stage.choices;
  view["rows_read"] = stage.rows_read;
  view["rows_written"] = stage.rows_written;
  view["lost"] = stage.losses.count();
  view["resumed_tasks"] = stage.resumed_tasks;
  view["totals"] = view_of(stage.totals);
  add_span(view, application, stage.span);
  return view;
}

Json stage_with_rdds(const Application& application, const Stage& stage) {
  Json view = stage_row(application, stage);
  view["parents"] = stage.outline.parents;
  view["writes_shuffle"] = stage.outline.writes_shuffle;
  view["omitted_rdds"] = stage.outline.omitted_rdds;
  Json& rdds = view["rdds"] = Json::array();
  for (const record::Rdd& rdd : stage.outline.rdds)
    rdds.emplace_back(view_of(rdd))["from_cache"] = stage.from_cache.contains(rdd.id);
  return view;
}

Json job_row(const Application& application, int id) {
  const Job& job = application.jobs.at(id);
  std::int64_t tasks = 0;
  std::int64_t done = 0;
  std::int64_t failed = 0;
  std::int64_t skipped = 0;
  std::int64_t lost = 0;
  for (const int each : job.stages) {
    const Stage& stage = application.stages.at(each);
    skipped += stage.state == State::kSkipped ? 1 : 0;
    tasks += stage.state == State::kSkipped ? 0 : stage.outline.tasks;
    done += stage.done;
    failed += stage.totals.failed;
    lost += stage.losses.count();
  }
  Json view;
  view["id"] = id;
  view["name"] = job.name;
  view["state"] = name_of(job.state);
  view["error"] = or_null(job.error);
  view["stage_count"] = std::ssize(job.stages) + job.omitted_stages;
  view["skipped_stages"] = skipped + job.omitted_stages;
  view["tasks"] = tasks;
  view["done"] = done;
  view["failed_attempts"] = failed;
  view["lost"] = lost;
  view["group"] = or_null(job.group);
  view["description"] = or_null(job.description);
  add_span(view, application, job.span);
  return view;
}

void add_findings(Json& list, const Application& application, const Stage& stage) {
  const bool is_live = stage.state == State::kRunning && stage.runs == 1;
  for (const Finding& finding : is_live ? examine(application, stage) : stage.findings) {
    Json& view = list.emplace_back();
    view["kind"] = finding.kind;
    view["stage"] = finding.stage;
    view["stage_name"] = stage.outline.name;
    view["partition"] = or_null(finding.partition);
    view["text"] = finding.text;
    view["remedy"] = finding.remedy;
  }
}

using Measure = double (*)(const Task&);
constexpr std::array<std::pair<std::string_view, Measure>, 6> kMeasures{{
    {"duration", [](const Task& task) { return seconds(task.duration); }},
    {"shuffle_read_bytes",
     [](const Task& task) { return static_cast<double>(task.shuffle_read_bytes); }},
    {"shuffle_written_bytes",
     [](const Task& task) { return static_cast<double>(task.shuffle_written_bytes); }},
    {"spilled_bytes", [](const Task& task) { return static_cast<double>(task.spilled_bytes); }},
    {"rows_read", [](const Task& task) { return static_cast<double>(task.rows_read); }},
    {"rows_written", [](const Task& task) { return static_cast<double>(task.rows_written); }},
}};

// The measure by which tasks are sorted, greatest first. Numbers and starts are negated, so that
// they come in rising order.
Measure order_named(std::string_view name) {
  if (name == "partition") return [](const Task& task) { return -1.0 * task.partition; };
  if (name == "executor") return [](const Task& task) { return -1.0 * task.executor; };
  if (name == "start") return [](const Task& task) { return -seconds(task.start); };
  for (const auto& [known, measure] : kMeasures) {
    if (known == name) return measure;
  }
  throw UsageError(
      "order must be partition, executor, start, duration, rows_read, rows_written, "
      "shuffle_read_bytes, shuffle_written_bytes or spilled_bytes");
}

void filter(std::vector<Task>& tasks, const TaskPage& page) {
  constexpr std::array<std::string_view, 7> kStates{"",          "running",    "complete", "failed",
                                                    "cancelled", "unfinished", "repeat"};
  if (std::ranges::count(kStates, page.state) == 0) {
    throw UsageError("state must be running, complete, failed, cancelled, unfinished or repeat");
  }
  const auto passes = [&](const Task& task) {
    if (page.executor && std::cmp_not_equal(*page.executor, task.executor)) return false;
    if (page.partition &&
        !(std::in_range<int>(*page.partition) && covers(task, static_cast<int>(*page.partition))))
      return false;
    return page.state.empty() || page.state == name_of(task.state) ||
           (page.state == "repeat" && task.is_repeat);
  };
  std::erase_if(tasks, std::not_fn(passes));
}

}  // namespace

Json summary_view(const Application& application) {
  Json view;
  view["id"] = application.started.id;
  view["name"] = application.started.name;
  view["master"] = application.started.master;
  view["start_unix_ms"] = application.started.start_unix_ms;
  view["state"] = name_of(application.state);
  view["error"] = or_null(application.error);
  view["duration"] = seconds(application.now);
  return view;
}

Json application_view(const Application& application) {
  Json view = summary_view(application);
  view["iskra_version"] = application.started.iskra_version;
  view["totals"] = view_of(application.totals);
  return view;
}

Json jobs_view(const Application& application) {
  Json list = Json::array();
  for (const auto& [id, job] : application.jobs) list.push_back(job_row(application, id));
  return list;
}

Json job_view(const Application& application, int id) {
  Json view = job_row(application, id);
  view["omitted_stages"] = application.jobs.at(id).omitted_stages;
  Json& stages = view["stages"] = Json::array();
  Json& findings = view["findings"] = Json::array();
  for (const int stage : application.jobs.at(id).stages) {
    stages.push_back(stage_with_rdds(application, application.stages.at(stage)));
    add_findings(findings, application, application.stages.at(stage));
  }
  return view;
}

Json stages_view(const Application& application) {
  Json list = Json::array();
  for (const auto& [id, stage] : application.stages) list.push_back(stage_row(application, stage));
  return list;
}

Json stage_view(const Application& application, int id) {
  const Stage& stage = application.stages.at(id);
  Json view = stage_with_rdds(application, stage);
  add_findings(view["findings"] = Json::array(), application, stage);
  for (const auto& [name, measure] : kMeasures) {
    std::vector<double> values;
    for (const Task& task : stage.tasks) {
      if (task.state == State::kComplete) values.push_back(measure(task));
    }
    const Distribution distribution = distribution_of(std::move(values));
    Json& entry = view["distributions"][std::string(name)];
    entry["quantiles"] = distribution.quantiles;
    entry["histogram"] = distribution.histogram;
  }
  return view;
}

Json tasks_view(const Application& application, int stage, const TaskPage& page) {
  const Measure measure = order_named(page.order);
  std::vector<Task> tasks = application.tasks_of(stage);
  const std::size_t kept = tasks.size();
  filter(tasks, page);
  const int sign = page.reverse ? -1 : 1;
  const std::size_t first = std::min(page.offset, tasks.size());
  const std::size_t end = std::min(first + page.limit, tasks.size());
  std::ranges::partial_sort(
      tasks, tasks.begin() + static_cast<std::ptrdiff_t>(end), {}, [&](const Task& task) {
        return std::pair(-sign * measure(task), sign * static_cast<double>(task.attempt));
      });
  Json view;
  view["count"] = tasks.size();
  view["kept"] = kept;
  Json& list = view["tasks"] = Json::array();
  for (std::size_t index = first; index < end; ++index) list.push_back(view_of(tasks[index]));
  return view;
}

Json timeline_view(const Application& application, std::optional<int> stage) {
  const Timeline timeline = timeline_of(application.tasks_of(stage));
  Json view;
  view["start"] = seconds(timeline.start);
  view["duration"] = seconds(timeline.end - timeline.start);
  view["omitted_executors"] = timeline.omitted_executors;
  Json& executors = view["executors"] = Json::array();
  for (const auto& [id, lanes] : timeline.lanes) {
    Json& executor = executors.emplace_back();
    executor["id"] = id;
    for (const std::vector<Bar>& lane : lanes) {
      Json& bars = executor["lanes"].emplace_back();
      for (const Bar& bar : lane) bars.push_back(view_of(bar));
    }
  }
  return view;
}

Json executors_view(const Application& application) {
  Json list = Json::array();
  for (const auto& [id, executor] : application.executors) {
    Json& view = list.emplace_back();
    view["id"] = id;
    view["node"] = executor.joined.node;
    view["host"] = executor.joined.host;
    view["process"] = executor.joined.process;
    view["slots"] = executor.joined.slots;
    view["state"] = executor.state;
    view["reason"] = or_null(executor.reason);
    view["peak_memory_bytes"] = executor.peak_memory_bytes;
    view["cached_bytes"] = executor.cached_bytes;
    view["totals"] = view_of(executor.totals);
    add_span(view, application, executor.span);
  }
  return list;
}

Json cache_view(const Application& application) {
  Json list = Json::array();
  for (const auto& [id, rdd] : application.cache) {
    Json& view = list.emplace_back(view_of(rdd.outline));
    view["id"] = id;
    view["cached_partitions"] = rdd.blocks.size();
    view["bytes"] = rdd.bytes;
    view["most_cached_partitions"] = rdd.most_blocks;
    view["most_bytes"] = rdd.most_bytes;
    view["lost"] = rdd.losses.count();
    view["evicted"] = rdd.evictions.count();
    view["regained"] = rdd.losses.regained() + rdd.evictions.regained();
  }
  return list;
}

Json failures_view(const Application& application) {
  Json list = Json::array();
  for (const Failure& failure : application.failures) {
    Json& view = list.emplace_back();
    view["time"] = seconds(failure.time);
    view["kind"] = failure.kind;
    view["message"] = failure.message;
    view["job"] = or_null(failure.job);
    view["stage"] = or_null(failure.stage);
    view["partition"] = or_null(failure.partition);
    view["executor"] = or_null(failure.executor);
  }
  return list;
}

Json resumed_view(const Application& application) {
  Json view;
  view["tasks"] = application.resumed_tasks;
  Json& notes = view["notes"] = Json::array();
  for (const record::Resumed& note : application.resumed) {
    notes.push_back({{"text", note.text}, {"tasks", note.tasks}, {"lost", note.lost}});
  }
  return view;
}

Json losses_view(const Application& application) {
  Json list = Json::array();
  const auto add = [&](const Losses& losses, const char* kind, const char* of, int id,
                       const std::string& name) {
    if (losses.count() == 0) return;
    Json& view = list.emplace_back(view_of(losses));
    view["kind"] = kind;
    view[of] = id;
    view["name"] = name;
  };
  for (const auto& [id, stage] : application.stages)
    add(stage.losses, "output", "stage", id, stage.outline.name);
  for (const auto& [id, rdd] : application.cache) {
    const record::Rdd& made = rdd.outline;
    const std::string name = made.name.empty() ? made.operation + " at " + made.site : made.name;
    add(rdd.losses, "cached", "rdd", id, name);
    add(rdd.evictions, "evicted", "rdd", id, name);
  }
  return list;
}

Json accumulators_view(const Application& application) {
  Json list = Json::array();
  for (const auto& [id, accumulator] : application.accumulators) {
    Json& view = list.emplace_back();
    view["id"] = id;
    view["site"] = accumulator.latest.site;
    view["value"] = or_null(accumulator.latest.value);
    view["time"] = seconds(accumulator.time);
  }
  return list;
}

Json findings_view(const Application& application) {
  Json list = Json::array();
  for (const auto& [id, stage] : application.stages) add_findings(list, application, stage);
  return list;
}

}  // namespace iskra::detail::ui

// Converts records to and from the event log's lines of JSON.
#include "ui/model/records.h"

#include <fmt/compile.h>
#include <iskra/error.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace iskra::detail::ui {
namespace record {

// A line must have every field that is listed here. A field that is added after a release needs a
// default instead, so that older logs can still be read.
#define ISKRA_FIELDS NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE
ISKRA_FIELDS(ApplicationStarted, version, id, name, master, iskra_version, start_unix_ms, settings)
ISKRA_FIELDS(ApplicationEnded, error)
ISKRA_FIELDS(Step, id, operation, site)
ISKRA_FIELDS(JobEnded, job, error, cancelled)
ISKRA_FIELDS(StageStarted, stage, name, tasks)
ISKRA_FIELDS(StageEnded, stage, complete)
ISKRA_FIELDS(TasksPlanned, stage, choices)
ISKRA_FIELDS(ExecutorJoined, executor, node, host, process, slots)
ISKRA_FIELDS(ExecutorLeaving, executor, reason)
ISKRA_FIELDS(ExecutorEnded, executor, reason, lost)
ISKRA_FIELDS(BlockCached, rdd, partition, executor, bytes)
ISKRA_FIELDS(BlockDropped, rdd, partition, executor)
ISKRA_FIELDS(RddDropped, rdd)
ISKRA_FIELDS(RolledBack, name, partition)
ISKRA_FIELDS(SkewFound, stage, partition, operation, site, bytes, rows, usual_bytes, usual_rows)
ISKRA_FIELDS(OutputLost, stage, partitions, missing)
ISKRA_FIELDS(AccumulatorChanged, id, site, value)

// The rest have optional fields, which are written only if they differ from their defaults.

void to_json(nlohmann::json& fields, const Rdd& rdd) {
  fields = {
      {"id", rdd.id},          {"operation", rdd.operation},   {"site", rdd.site},
      {"name", rdd.name},      {"partitions", rdd.partitions}, {"storage_level", rdd.storage_level},
      {"parents", rdd.parents}};
  if (!rdd.steps.empty()) fields["steps"] = rdd.steps;
}
void from_json(const nlohmann::json& fields, Rdd& rdd) {
  rdd = {fields.at("id"),   fields.at("operation"),  fields.at("site"),
         fields.at("name"), fields.at("partitions"), fields.at("storage_level")};
  fields.at("parents").get_to(rdd.parents);
  rdd.steps = fields.value("steps", rdd.steps);
}

ISKRA_FIELDS(Stage, id, name, tasks, writes_shuffle, skipped, parents, rdds, omitted_rdds)
#undef ISKRA_FIELDS

void to_json(nlohmann::json& fields, const JobStarted& job) {
  fields = {{"job", job.job}, {"stages", job.stages}, {"omitted_stages", job.omitted_stages}};
  if (!job.group.empty()) fields["group"] = job.group;
  if (!job.description.empty()) fields["description"] = job.description;
  if (!job.language.empty()) fields["language"] = job.language;
}
void from_json(const nlohmann::json& fields, JobStarted& job) {
  job = {fields.at("job"),
         fields.at("stages").get<std::vector<Stage>>(),
         fields.at("omitted_stages"),
         fields.value("group", ""),
         fields.value("description", ""),
         fields.value("language", "")};
}

void to_json(nlohmann::json& fields, const Resumed& note) {
  fields = {{"text", note.text}, {"tasks", note.tasks}, {"lost", note.lost}};
  if (note.stage) fields["stage"] = *note.stage;
}
void from_json(const nlohmann::json& fields, Resumed& note) {
  note = {fields.at("text"), fields.at("tasks"), fields.at("lost")};
  if (fields.contains("stage")) note.stage = fields.at("stage").get<int>();
}

void from_json(const nlohmann::json& fields, TaskStarted& task) {
  task = {fields.at("attempt"),  fields.at("stage"),       fields.at("partition"),
          fields.at("executor"), fields.at("speculative"), fields.value("partitions", 1)};
}

void from_json(const nlohmann::json& fields, TaskEnded& task) {
  task = {fields.at("attempt"),
          fields.at("error"),
          fields.at("killed"),
          fields.at("shuffle_read_bytes"),
          fields.at("shuffle_remote_bytes"),
          fields.at("shuffle_written_bytes"),
          fields.at("spilled_bytes"),
          fields.at("peak_memory_bytes"),
          fields.value("partitions", 1),
          fields.value("rows_read", std::uint64_t{0}),
          fields.value("rows_written", std::uint64_t{0}),
          fields.value("restored", false)};
}

void from_json(const nlohmann::json& /*fields*/, Heartbeat& /*event*/) {}

}  // namespace record

namespace {

// In the order of Record::Event.
constexpr std::array<std::string_view, std::variant_size_v<Record::Event>> kEventNames{
    "application_started", "application_ended", "job_started",    "job_ended",
    "stage_started",       "stage_ended",       "task_started",   "task_ended",
    "executor_joined",     "executor_leaving",  "executor_ended", "block_cached",
    "block_dropped",       "rdd_dropped",       "rolled_back",    "heartbeat",
    "tasks_planned",       "resumed",           "skew_found",     "output_lost",
    "accumulator_changed"};

// The latest time that a record may have, about 35 years. Sums of times then stay far from
// overflowing.
constexpr Micros kLatest = Micros{1} << 50;

template <std::size_t kIndex = 0>
std::optional<Record::Event> event_named(std::string_view name, const nlohmann::json& fields) {
  if constexpr (kIndex == kEventNames.size()) {
    return std::nullopt;
  } else {
    if (name != kEventNames[kIndex]) return event_named<kIndex + 1>(name, fields);
    return fields.get<std::variant_alternative_t<kIndex, Record::Event>>();
  }
}

std::string dumped(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// The rest of an event's line after its time: a comma, its fields, and the closing brace.
template <class Event>
std::string rest_of(const Event& event) {
  return dumped(event).replace(0, 1, ",");
}
std::string rest_of(const record::Heartbeat& /*event*/) { return "}"; }

// A comma and an optional field, or nothing if the field has its default.
template <class Value>
std::string unless(Value usual, std::string_view name, Value value) {
  return value == usual ? "" : fmt::format(FMT_COMPILE(R"(,"{}":{})"), name, value);
}

// The events of tasks are formatted directly, because tasks can end faster than a JSON tree can be
// built for each.
std::string rest_of(const record::TaskStarted& task) {
  return fmt::format(
      FMT_COMPILE(R"(,"attempt":{},"executor":{},"partition":{},"speculative":{},"stage":{}{}}})"),
      task.attempt, task.executor, task.partition, task.speculative, task.stage,
      unless(1, "partitions", task.partitions));
}
std::string rest_of(const record::TaskEnded& task) {
  return fmt::format(FMT_COMPILE(R"(,"attempt":{},"error":{},"killed":{},"peak_memory_bytes":{},)"
                                 R"("shuffle_read_bytes":{},"shuffle_remote_bytes":{},)"
                                 R"("shuffle_written_bytes":{},"spilled_bytes":{}{}{}{}{}}})"),
                     task.attempt, task.error.empty() ? R"("")" : dumped(task.error), task.killed,
                     task.peak_memory_bytes, task.shuffle_read_bytes, task.shuffle_remote_bytes,
                     task.shuffle_written_bytes, task.spilled_bytes,
                     unless(1, "partitions", task.partitions),
                     unless<std::uint64_t>(0, "rows_read", task.rows_read),
                     unless<std::uint64_t>(0, "rows_written", task.rows_written),
                     unless(false, "restored", task.restored));
}

}  // namespace

std::string to_line(const Record& record) {
  return fmt::format(FMT_COMPILE("{{\"event\":\"{}\",\"time_us\":{}{}\n"),
                     kEventNames.at(record.event.index()), record.time,
                     std::visit([](const auto& event) { return rest_of(event); }, record.event));
}

std::optional<Record> from_line(std::string_view line) try {
  constexpr int kDeepest = 16;
  const nlohmann::json fields = nlohmann::json::parse(line, [](int depth, auto, auto&) {
    if (depth > kDeepest) throw ParseError("it is nested too deeply");
    return true;
  });
  if (fields.contains("Event")) throw ParseError("it is an event of Spark's, not of Iskra's");
  const auto& name = fields.at("event").get_ref<const std::string&>();
  if (name == kEventNames.front() && fields.at("version") != kLogVersion) {
    throw ParseError(fmt::format("the log has version {}, and this release reads version {}",
                                 fields.at("version").get<int>(), kLogVersion));
  }
  const Micros time = fields.at("time_us");
  if (time < 0 || time > kLatest) throw ParseError("its time is out of range");
  std::optional<Record::Event> event = event_named(name, fields);
  if (!event) return std::nullopt;
  return Record{time, std::move(*event)};
} catch (const nlohmann::json::parse_error&) {
  throw ParseError("it is not a line of JSON; if the log has been compressed, unpack it");
} catch (const nlohmann::json::exception& error) {
  throw ParseError(fmt::format("it is not an event of Iskra's: {}", error.what()));
}

}  // namespace iskra::detail::ui

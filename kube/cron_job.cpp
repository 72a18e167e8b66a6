// Converts an IskraCronJob from JSON, and its status and its runs to JSON.
#include "kube/cron_job.h"

namespace iskra::detail::kube {
namespace {

std::optional<Time> time_at(const Json& object, const char* name) {
  const std::string text = text_at(object, {name});
  return text.empty() ? std::nullopt : std::optional(parse_time(text));
}

CronStatus read_cron_status(const Json& status) {
  CronStatus result{
      .reason = text_at(status, {"reason"}),
      .message = text_at(status, {"message"}),
      .last_schedule_time = time_at(status, "lastScheduleTime"),
      .last_successful_time = time_at(status, "lastSuccessfulTime"),
      .next_schedule_time = time_at(status, "nextScheduleTime"),
      .observed_generation = integer_at<std::int64_t>(status, {"observedGeneration"})};
  for (const Json& run : field(status, {"active"})) {
    result.active.push_back({text_at(run, {"name"}), text_at(run, {"uid"})});
  }
  return result;
}

ConcurrencyPolicy read_concurrency(const std::string& name) {
  if (name == "Forbid") return ConcurrencyPolicy::kForbid;
  return name == "Replace" ? ConcurrencyPolicy::kReplace : ConcurrencyPolicy::kAllow;
}

}  // namespace

Json CronStatus::to_json() const {
  Json status = {
      {"reason", reason}, {"message", message}, {"observedGeneration", observed_generation}};
  const auto set = [&](const char* key, const std::optional<Time>& time) {
    if (time) status[key] = format_time(*time);
  };
  set("lastScheduleTime", last_schedule_time);
  set("lastSuccessfulTime", last_successful_time);
  set("nextScheduleTime", next_schedule_time);
  for (const RunReference& run : active) {
    status["active"].push_back({{"name", run.name}, {"uid", run.uid}});
  }
  return status;
}

IskraCronJob IskraCronJob::from(const Json& object) {
  const Json& metadata = field(object, {"metadata"});
  const Json& spec = field(object, {"spec"});
  return {.name = text_at(metadata, {"name"}),
          .name_space = text_at(metadata, {"namespace"}),
          .uid = text_at(metadata, {"uid"}),
          .resource_version = text_at(metadata, {"resourceVersion"}),
          .generation = integer_at<std::int64_t>(metadata, {"generation"}),
          .created = parse_time(text_at(metadata, {"creationTimestamp"})),
          .deleting = !text_at(metadata, {"deletionTimestamp"}).empty(),
          .schedule = text_at(spec, {"schedule"}),
          .time_zone = text_at(spec, {"timeZone"}),
          .concurrency = read_concurrency(text_at(spec, {"concurrencyPolicy"})),
          .starting_deadline = optional_at<std::chrono::seconds>(spec, "startingDeadlineSeconds"),
          .suspend = field(spec, {"suspend"}) == true,
          .successful_history = integer_at(spec, {"successfulJobsHistoryLimit"}),
          .failed_history = integer_at(spec, {"failedJobsHistoryLimit"}),
          .status = read_cron_status(field(object, {"status"}))};
}

Json run_of(const Json& cron_job, const std::string& name, Time scheduled) {
  const IskraCronJob owner = IskraCronJob::from(cron_job);
  const Json& given = field(cron_job, {"spec", "jobTemplate"});
  Json metadata = field(given, {"metadata"});
  metadata["name"] = name;
  metadata["labels"][kCronJobLabel] = owner.name;
  metadata["annotations"][kScheduledTimeAnnotation] = format_time(scheduled);
  if (!owner.time_zone.empty()) metadata["annotations"][kTimeZoneAnnotation] = owner.time_zone;
  metadata["ownerReferences"].push_back({{"apiVersion", kJobApiVersion},
                                         {"kind", kCronJobKind},
                                         {"name", owner.name},
                                         {"uid", owner.uid},
                                         {"controller", true}});
  return {{"apiVersion", kJobApiVersion},
          {"kind", kJobKind},
          {"metadata", metadata},
          {"spec", field(given, {"spec"})}};
}

}  // namespace iskra::detail::kube

// Converts an IskraJob from JSON, and its status back to JSON.
#include "kube/job.h"

#include <algorithm>
#include <array>

#include "kube/cron_job.h"
#include "kube/objects.h"

namespace iskra::detail::kube {
namespace {

// The names of the phases, indexed by JobPhase.
constexpr std::array<std::string_view, 6> kPhaseNames{"",         "Pending", "Running",
                                                      "Complete", "Failed",  "Suspended"};

JobSpec read_spec(const Json& spec) {
  using std::chrono::seconds;
  JobSpec result{.image = text_at(spec, {"image"}),
                 .program = text_at(spec, {"program"}),
                 .script = text_at(spec, {"script"}),
                 .volumes = field(spec, {"volumes"}),
                 .driver_resources = field(spec, {"driver", "resources"}),
                 .executor_resources = field(spec, {"executors", "resources"}),
                 .env = field(spec, {"env"}),
                 .env_from = field(spec, {"envFrom"}),
                 .driver_template = field(spec, {"driver", "template"}),
                 .executor_template = field(spec, {"executors", "template"}),
                 .shuffle_volume = field(spec, {"executors", "shuffleVolume"}),
                 .service_account = text_at(spec, {"serviceAccountName"}),
                 .upload_sha256 = text_at(spec, {"upload", "sha256"}),
                 .client_mode = text_at(spec, {"deployMode"}) == "client",
                 .suspend = field(spec, {"suspend"}) == true,
                 .backoff_limit = optional_at<int>(spec, "backoffLimit"),
                 .active_deadline = optional_at<seconds>(spec, "activeDeadlineSeconds"),
                 .start_deadline = optional_at<seconds>(spec, "startDeadlineSeconds"),
                 .time_to_live = optional_at<seconds>(spec, "ttlSecondsAfterFinished")};
  for (const Json& arg : field(spec, {"args"})) result.args.push_back(text_at(arg, {}));
  result.conf = texts_in(field(spec, {"conf"}));
  result.min_executors = std::max(1, integer_at(spec, {"executors", "min"}));
  result.max_executors = std::max(result.min_executors, integer_at(spec, {"executors", "max"}));
  return result;
}

JobCondition read_condition(const Json& condition) {
  return {.type = text_at(condition, {"type"}),
          .holds = text_at(condition, {"status"}) == "True",
          .reason = text_at(condition, {"reason"}),
          .message = text_at(condition, {"message"}),
          .since = parse_time(text_at(condition, {"lastTransitionTime"})),
          .observed_generation = integer_at<std::int64_t>(condition, {"observedGeneration"})};
}

Json write_condition(const JobCondition& condition) {
  return {{"type", condition.type},
          {"status", condition.holds ? "True" : "False"},
          {"reason", condition.reason},
          {"message", condition.message},
          {"observedGeneration", condition.observed_generation},
          {"lastTransitionTime", format_time(condition.since)}};
}

JobStatus read_status(const Json& status) {
  const auto* const phase = std::ranges::find(kPhaseNames, text_at(status, {"phase"}));
  JobStatus result{.phase = phase == kPhaseNames.end()
                                ? JobPhase::kNew
                                : static_cast<JobPhase>(phase - kPhaseNames.begin()),
                   .reason = text_at(status, {"reason"}),
                   .message = text_at(status, {"message"}),
                   .driver_pod = text_at(status, {"driverPod"}),
                   .start_time = text_at(status, {"startTime"}),
                   .completion_time = text_at(status, {"completionTime"}),
                   .progress = JobProgress::from(field(status, {"progress"})),
                   .observed_generation = integer_at<std::int64_t>(status, {"observedGeneration"}),
                   .waiting_for = text_at(status, {"waitingFor"}),
                   .attempts = integer_at(status, {"attempts"}),
                   .failures = integer_at(status, {"failures"}),
                   .exit_code = optional_at<int>(status, "exitCode"),
                   .restartable = field(status, {"restartable"}) == true,
                   .event_log = text_at(status, {"eventLog"}),
                   .last_progress_time = text_at(status, {"lastProgressTime"}),
                   .waiting_since = text_at(status, {"waitingSince"}),
                   .priority = integer_at(status, {"priority"})};
  if (const Json& counts = field(status, {"executors"}); counts.is_object()) {
    result.executors = {integer_at(counts, {"pending"}), integer_at(counts, {"running"})};
  }
  if (const Json& failure = field(status, {"lastFailure"}); failure.is_object()) {
    result.last_failure = {text_at(failure, {"reason"}), text_at(failure, {"message"}),
                           text_at(failure, {"driverPod"}), parse_time(text_at(failure, {"time"}))};
  }
  for (const Json& condition : field(status, {"conditions"})) {
    result.conditions.push_back(read_condition(condition));
  }
  return result;
}

}  // namespace

std::optional<std::string> JobSpec::setting(const std::string& name) const {
  for (const auto* settings : {&conf, &default_conf}) {
    if (const auto found = settings->find(name); found != settings->end()) return found->second;
  }
  return std::nullopt;
}

std::string_view name_of(JobPhase phase) { return kPhaseNames.at(static_cast<std::size_t>(phase)); }

const JobCondition* JobStatus::condition(std::string_view type) const {
  const auto found = std::ranges::find(conditions, type, &JobCondition::type);
  return found == conditions.end() ? nullptr : &*found;
}

bool JobStatus::holds(std::string_view type) const {
  const JobCondition* found = condition(type);
  return found != nullptr && found->holds;
}

Json JobStatus::to_json() const {
  Json status = {{"observedGeneration", observed_generation}};
  const auto set = [&](const char* key, std::string_view value) {
    if (!value.empty()) status[key] = value;
  };
  set("phase", name_of(phase));
  set("reason", reason);
  set("message", message);
  set("waitingFor", waiting_for);
  set("driverPod", driver_pod);
  set("startTime", start_time);
  set("completionTime", completion_time);
  set("eventLog", event_log);
  set("lastProgressTime", last_progress_time);
  set("waitingSince", waiting_since);
  if (attempts > 0) status["attempts"] = attempts;
  if (failures > 0) status["failures"] = failures;
  if (priority != 0) status["priority"] = priority;
  if (restartable) status["restartable"] = true;
  if (exit_code) status["exitCode"] = *exit_code;
  if (progress) status["progress"] = progress->to_json();
  if (executors) {
    status["executors"] = {{"pending", executors->pending}, {"running", executors->running}};
  }
  if (last_failure) {
    status["lastFailure"] = {{"reason", last_failure->reason},
                             {"message", last_failure->message},
                             {"driverPod", last_failure->driver_pod},
                             {"time", format_time(last_failure->time)}};
  }
  for (const JobCondition& each : conditions) status["conditions"].push_back(write_condition(each));
  return status;
}

IskraJob IskraJob::from(const Json& object) {
  const Json& metadata = field(object, {"metadata"});
  IskraJob job{.name = text_at(metadata, {"name"}),
               .name_space = text_at(metadata, {"namespace"}),
               .uid = text_at(metadata, {"uid"}),
               .resource_version = text_at(metadata, {"resourceVersion"}),
               .generation = integer_at<std::int64_t>(metadata, {"generation"}),
               .deleting = !text_at(metadata, {"deletionTimestamp"}).empty(),
               .spec = read_spec(field(object, {"spec"})),
               .status = read_status(field(object, {"status"})),
               .created = parse_time(text_at(metadata, {"creationTimestamp"})),
               .labels = texts_in(field(metadata, {"labels"})),
               .owner = controller_of(object),
               .time_zone = text_at(metadata, {"annotations", kTimeZoneAnnotation}),
               .is_manual = text_at(metadata, {"annotations", kManualAnnotation}) == "true"};
  const std::string scheduled = text_at(metadata, {"annotations", kScheduledTimeAnnotation});
  if (!scheduled.empty()) job.scheduled_time = parse_time(scheduled);
  return job;
}

}  // namespace iskra::detail::kube

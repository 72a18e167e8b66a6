// Reads and writes the JSON documents of the contract. Their field names are part of version 1.
#include "kube/contract.h"

#include <fmt/core.h>

#include "iskra/error.h"

namespace iskra::detail::kube {

constexpr std::size_t kMaxResumedBytes = 400;
constexpr std::size_t kMaxFolderBytes = 1024;
constexpr std::size_t kMaxCauseBytes = 300;
constexpr std::size_t kMostLosses = 5;

JobFile JobFile::parse(std::string_view text) {
  try {
    const Json file = parse_json(text);
    if (const int version = file.at("version"); version != kContractVersion) {
      throw ConfigError(fmt::format(
          "the operator wrote a job file of version {}, and this program reads version {}; build "
          "it with the operator's release of Iskra",
          version, kContractVersion));
    }
    const Json& executors = file.at("executors");
    return {.name_space = file.at("namespace"),
            .job_uid = file.at("jobUid"),
            .driver_pod = file.at("driverPod"),
            .secret_file = file.at("secretFile"),
            .scratch_folder = file.at("scratchFolder"),
            .min_executors = executors.at("min"),
            .max_executors = executors.at("max"),
            .slots = executors.at("slots"),
            .executor_prefix = executors.at("namePrefix"),
            .executor_selector = executors.at("selector"),
            .executor_pod = executors.at("pod"),
            .lease = text_at(file, {"lease"}),
            .upload_sha256 = text_at(file, {"upload", "sha256"}),
            .start_deadline_seconds = integer_at(file, {"startDeadlineSeconds"}),
            .conf = file.value("conf", std::map<std::string, std::string>()),
            .driver_folder = text_at(file, {"driverFolder"})};
  } catch (const Json::exception& error) {
    throw ConfigError(fmt::format("the operator's job file is damaged: {}", error.what()));
  }
}

Json JobFile::to_json() const {
  Json file = {{"version", kContractVersion},
               {"namespace", name_space},
               {"jobUid", job_uid},
               {"driverPod", driver_pod},
               {"secretFile", secret_file},
               {"scratchFolder", scratch_folder},
               {"executors",
                {{"min", min_executors},
                 {"max", max_executors},
                 {"slots", slots},
                 {"namePrefix", executor_prefix},
                 {"selector", executor_selector},
                 {"pod", executor_pod}}}};
  if (!lease.empty()) file["lease"] = lease;
  if (!upload_sha256.empty()) file["upload"]["sha256"] = upload_sha256;
  if (start_deadline_seconds > 0) file["startDeadlineSeconds"] = start_deadline_seconds;
  if (!conf.empty()) file["conf"] = conf;
  if (!driver_folder.empty()) file["driverFolder"] = driver_folder;
  return file;
}

std::optional<JobProgress> JobProgress::from(const Json& object) {
  if (!object.is_object()) return std::nullopt;
  JobProgress progress{
      .stages_done = integer_at(object, {"stagesDone"}),
      .stages = integer_at(object, {"stages"}),
      .tasks_done = integer_at<std::int64_t>(object, {"tasksDone"}),
      .tasks = integer_at<std::int64_t>(object, {"tasks"}),
      .executors = integer_at(object, {"executors"}),
      .waiting = bounded_message(text_at(object, {"waiting"})),
      .resumed = bounded_message(text_at(object, {"resumed"}), kMaxResumedBytes),
      .event_log = bounded_message(text_at(object, {"eventLog"}), kMaxFolderBytes)};
  for (const Json& loss : field(object, {"losses"}))
    progress.add_loss(integer_at(loss, {"executor"}), text_at(loss, {"cause"}));
  progress.executors_lost = integer_at(object, {"executorsLost"});
  return progress;
}

void JobProgress::add_loss(int executor, std::string_view cause) {
  ++executors_lost;
  if (losses.size() == kMostLosses) losses.erase(losses.begin());
  losses.push_back({executor, bounded_message(cause.substr(0, cause.find('\n')), kMaxCauseBytes)});
}

Json JobProgress::to_json() const {
  Json progress = {{"stagesDone", stages_done},
                   {"stages", stages},
                   {"tasksDone", tasks_done},
                   {"tasks", tasks},
                   {"executors", executors}};
  if (!waiting.empty()) progress["waiting"] = waiting;
  if (!resumed.empty()) progress["resumed"] = bounded_message(resumed, kMaxResumedBytes);
  if (!event_log.empty()) progress["eventLog"] = event_log;
  if (executors_lost > 0) progress["executorsLost"] = executors_lost;
  for (const ExecutorLoss& loss : losses)
    progress["losses"].push_back({{"executor", loss.executor}, {"cause", loss.cause}});
  return progress;
}

std::optional<JobOutcome> JobOutcome::from(const Json& object) {
  if (!field(object, {"exitCode"}).is_number_integer()) return std::nullopt;
  return JobOutcome{.exit_code = integer_at(object, {"exitCode"}),
                    .message = bounded_message(text_at(object, {"message"}))};
}

Json JobOutcome::to_json() const {
  return {{"exitCode", exit_code}, {"message", bounded_message(message)}};
}

std::string escape_variables(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '$' ? 2 : 1, c);
  return escaped;
}

std::string bounded_message(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  constexpr std::string_view kEllipsis = "...";
  const auto continues_character = [](unsigned char byte) { return (byte & 0xC0U) == 0x80U; };
  std::size_t size = limit - kEllipsis.size();
  while (size > 0 && continues_character(text[size])) --size;
  return std::string(text.substr(0, size)).append(kEllipsis);
}

}  // namespace iskra::detail::kube

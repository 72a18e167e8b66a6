#include "kube/objects.h"

#include <gmock/gmock.h>

#include "tests/kube/support.h"

namespace iskra::detail::kube {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(ContractTest, ReadsTheSampleResource) {
  const Json object = Json::parse(sample("iskrajob.json"));
  const IskraJob job = IskraJob::from(object);
  EXPECT_EQ(job.uid, kSampleUid);
  EXPECT_EQ(job.spec.program, "wordcount");
  EXPECT_THAT(job.spec.args, testing::ElementsAre("/data/books", "/data/counts"));
  EXPECT_EQ(job.spec.conf.at("iskra.task.maxFailures"), "2");
  EXPECT_EQ(job.spec.min_executors, 2);
  EXPECT_EQ(job.spec.max_executors, 8);
  EXPECT_EQ(job.status.phase, JobPhase::kComplete);
  EXPECT_EQ(job.status.to_json(), object["status"]);
}

TEST(ContractTest, ReadsTheSampleJobFileAndIgnoresNewFields) {
  const Json original = Json::parse(sample("job.json"));
  Json extended = original;
  extended["fromALaterOperator"] = true;
  const JobFile file = JobFile::parse(to_text(extended));
  EXPECT_EQ(file.slots, 2);
  EXPECT_EQ(file.executor_prefix, "wordcount-3f2a9c1e-exec-");
  EXPECT_EQ(file.to_json(), original);
}

TEST(ContractTest, RefusesAJobFileOfAnotherVersionOrADamagedOne) {
  EXPECT_THAT([] { JobFile::parse(R"({"version": 2})"); },
              ThrowsMessage<ConfigError>(HasSubstr("version 2")));
  for (const char* text : {"", "[]", R"({"version": 1})", R"({"version": "1"})"}) {
    EXPECT_THAT([&] { JobFile::parse(text); }, ThrowsMessage<ConfigError>(HasSubstr("damaged")));
  }
}

TEST(ContractTest, CutsALongMessageBetweenCharacters) {
  std::string text;
  while (text.size() < 1'000'000) text += "я";
  const std::string cut = bounded_message(text);
  EXPECT_LE(cut.size(), kMaxMessageBytes);
  EXPECT_TRUE(cut.ends_with("я..."));
  EXPECT_EQ(bounded_message("short"), "short");
}

// "Reason: message", after `changes` to a driver pod whose container has `state`.
std::string extension_of(const std::string& state, const std::string& changes = "{}") {
  Json pod = pod_object("a", kDriverRole, state);
  pod.merge_patch(Json::parse(changes));
  const auto ending = Pod::from(pod).ending();
  return ending ? ending->reason + ": " + ending->message : "none";
}

constexpr const char* kRunning = R"({"running": {}})";
constexpr const char* kDeleting = R"({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})";

TEST(PodTest, SaysHowItsProgramEnded) {
  EXPECT_EQ(extension_of(kRunning), "none");
  EXPECT_EQ(extension_of(R"({"terminated": {"exitCode": 3, "message": "no input\n"}})"),
            "Error: exited with code 3: no input");
  EXPECT_THAT(
      extension_of(R"({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})", kDeleting),
      HasSubstr("OOMKilled: passed its memory limit"));
  EXPECT_EQ(extension_of(R"({"terminated": {"exitCode": 128, "reason": "StartError"}})"),
            "StartError: could not start");
}

TEST(PodTest, BlamesADeletionOnlyIfThatEndedTheProgram) {
  EXPECT_EQ(extension_of(kRunning, kDeleting), "Deleted: was deleted");
  EXPECT_EQ(extension_of(R"({"terminated": {"exitCode": 143}})", kDeleting),
            "Deleted: was deleted");
  EXPECT_THAT(extension_of(R"({"terminated": {"exitCode": 0}})", kDeleting),
              HasSubstr("Completed"));
  EXPECT_THAT(extension_of(R"({"terminated": {"exitCode": 1}})", kDeleting), HasSubstr("code 1"));
}

TEST(PodTest, NamesAnEvictionOnceItHappens) {
  EXPECT_EQ(
      extension_of(R"({"terminated": {"exitCode": 137}})",
                   R"({"status": {"phase": "Failed", "reason": "Evicted", "message": "disk"}})"),
      "Disrupted: was ended by Kubernetes (Evicted): disk");
  EXPECT_EQ(extension_of(
                kRunning,
                R"({"status": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}})"),
            "none");
  EXPECT_THAT(extension_of("{}", R"({"status": {"phase": "Failed"}})"), HasSubstr("PodFailed"));
}

TEST(PodTest, NamesTheInitContainerThatFailed) {
  EXPECT_EQ(extension_of("{}", R"({"status": {"phase": "Failed", "initContainerStatuses": [
                {"name": "first", "state": {"terminated": {"exitCode": 0}}},
                {"name": "fetch", "state": {"terminated": {"exitCode": 7, "message": "404"}}}]}})"),
            "StartError: could not start: its init container fetch exited with code 7: 404");
}

TEST(TimeTest, ReadsAndWritesTheServersFormats) {
  const Time time = parse_time("2026-01-02T03:04:05.678900Z");
  EXPECT_EQ(format_time(time), "2026-01-02T03:04:05Z");
  EXPECT_EQ(micro_time(time + std::chrono::microseconds(70)), "2026-01-02T03:04:05.000070Z");
  EXPECT_EQ(parse_time("yesterday"), Time());
}

TEST(PodTest, LetsTheMainContainerDecide) {
  EXPECT_THAT(extension_of("{}", R"({"status": {"phase": "Running", "containerStatuses": [
                  {"name": "a-sidecar", "state": {"running": {}}},
                  {"name": "driver", "state": {"terminated": {"exitCode": 0}}}]}})"),
              HasSubstr("Completed"));
}

TEST(PodTest, IgnoresADamagedProgressAnnotation) {
  Json pod = pod_object("a", kDriverRole);
  pod["metadata"]["annotations"][kProgressAnnotation] = "{half";
  EXPECT_FALSE(Pod::from(pod).progress);
  pod["metadata"]["annotations"][kProgressAnnotation] = R"({"tasks": "many", "stages": 2})";
  EXPECT_EQ(Pod::from(pod).progress, JobProgress{.stages = 2});
}

}  // namespace
}  // namespace iskra::detail::kube

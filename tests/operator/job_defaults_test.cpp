#include "operator/objects/job_defaults.h"

#include <gmock/gmock.h>

#include "core/os/environment.h"
#include "operator/objects/job_objects.h"

namespace iskra::detail::kube {
namespace {

// The job with this spec in the namespace `north`, over these defaults.
IskraJob merged(const char* defaults, const char* spec) {
  const Json metadata = {{"name", "job"}, {"namespace", "north"}, {"labels", {{"own", "job"}}}};
  return DefaultLayers(Json::parse(defaults))
      .under(IskraJob::from({{"metadata", metadata}, {"spec", Json::parse(spec)}}));
}

Json executor_of(const IskraJob& job) { return job_file(job, {}).executor_pod["spec"]; }

TEST(JobDefaults, AJobLiesOverItsNamespaceWhichLiesOverTheInstallation) {
  const IskraJob job = merged(
      R"({"labels": {"a": "all", "b": "all", "own": "all"}, "ttlSecondsAfterFinished": 1,
          "activeDeadlineSeconds": 2, "conf": {"iskra.a": "all", "iskra.b": "all", "iskra.c": "all"},
          "executors": {"resources": {"limits": {"cpu": 1, "memory": "1Gi", "ephemeral-storage": "9Gi"}}},
          "namespaces": {
            "south": {"labels": {"a": "south"}},
            "north": {"labels": {"b": "north"}, "conf": {"iskra.b": "north"},
                      "ttlSecondsAfterFinished": 3,
                      "executors": {"resources": {"limits": {"cpu": 2}}}}}})",
      R"({"conf": {"spark.c": "job"}, "activeDeadlineSeconds": 4,
          "executors": {"resources": {"limits": {"memory": "4Gi"}}}})");
  EXPECT_EQ(Json(job.labels), Json::parse(R"({"a": "all", "b": "north", "own": "job"})"));
  EXPECT_EQ(Json(job.spec.default_conf), Json::parse(R"({"iskra.a": "all", "iskra.b": "north"})"));
  EXPECT_EQ(job.spec.time_to_live->count(), 3);
  EXPECT_EQ(job.spec.active_deadline->count(), 4);
  EXPECT_EQ(executor_of(job)["containers"][0]["resources"],
            Json::parse(R"({"limits": {"cpu": 2, "memory": "4Gi", "ephemeral-storage": "9Gi"}})"));
}

TEST(JobDefaults, ADefaultNeverPutsARequestAboveItsLimit) {
  const IskraJob job = merged(
      R"({"executors": {"resources": {"requests": {"cpu": 2}, "limits": {"memory": "1Gi"}}}})",
      R"({"executors": {"resources": {"requests": {"memory": "3Gi"}, "limits": {"cpu": "500m"}}}})");
  const Json both = {{"cpu", "500m"}, {"memory", "3Gi"}};
  EXPECT_EQ(job.spec.executor_resources, (Json{{"requests", both}, {"limits", both}}));
}

TEST(JobDefaults, WhatAJobSaysInAnyPlaceBeatsADefault) {
  const char* defaults = R"({"serviceAccountName": "usual",
                             "executors": {"resources": {"limits": {"memory": "1Gi"}}}})";
  for (const char* spec : {R"({"conf": {"iskra.executor.memory": "8g"}})",
                           R"({"executors": {"template": {"spec": {"containers": [
                               {"name": "executor", "resources": {"limits": {"memory": "8Gi"}}}]}}}})"}) {
    EXPECT_EQ(executor_of(merged(defaults, spec))["containers"][0]["resources"]["limits"]["memory"],
              "8Gi");
  }
  const IskraJob job =
      merged(defaults, R"({"executors": {"template": {"spec": {"serviceAccountName": "own"}}}})");
  EXPECT_EQ(executor_of(job)["serviceAccountName"], "own");
  EXPECT_EQ(driver_pod(job, {})["spec"]["serviceAccountName"], "usual");
}

TEST(JobDefaults, ADefaultInOnePlaceGivesWayToTheJobInTheOther) {
  const IskraJob job = merged(
      R"({"env": [{"name": "TZ", "value": "UTC"}],
          "volumes": [{"name": "cache", "mountPath": "/cache", "emptyDir": {}}],
          "executors": {"template": {"metadata": {"labels": {"own": "default"}},
                                     "spec": {"containers": [{"name": "executor", "image": "usual"}]}}}})",
      R"({"image": "mine", "executors": {"template": {"spec": {"containers": [{"name": "executor",
          "env": [{"name": "TZ", "value": "CET"}],
          "volumeMounts": [{"name": "iskra-scratch", "mountPath": "/cache"}]}]}}}})");
  Json pod = job_file(job, {}).executor_pod;
  Json& main = pod["spec"]["containers"][0];
  EXPECT_EQ(pod["metadata"]["labels"]["own"], "job");
  EXPECT_EQ(main["image"], "mine");
  EXPECT_THAT(to_text(main["env"]), testing::Not(testing::HasSubstr("UTC")));
  EXPECT_TRUE(element(main["volumeMounts"], "name", "cache").is_null());
  EXPECT_EQ(driver_pod(job, {})["spec"]["containers"][0]["env"][0]["value"], "UTC");
}

TEST(JobDefaults, TheImageIsNotForPython) {
  EXPECT_EQ(merged(R"({"image": "full"})", R"({"program": "job"})").spec.image, "full");
  EXPECT_EQ(merged(R"({"image": "full"})", R"({"program": "job.py"})").spec.image, "");
}

TEST(JobDefaults, ListsMergeByName) {
  const IskraJob job = merged(
      R"({"env": [{"name": "A", "valueFrom": {}}, {"name": "B", "value": "b"}],
          "volumes": [{"name": "lake", "mountPath": "/data", "nfs": {}},
                      {"name": "logs", "mountPath": "/logs", "nfs": {}}],
          "driver": {"template": {"spec": {"tolerations": [{"key": "a"}], "nodeSelector": {"a": "1"},
            "containers": [{"name": "driver", "workingDir": "/"}, {"name": "proxy"}]}}}})",
      R"({"env": [{"name": "A", "value": "a"}],
          "volumes": [{"name": "own", "mountPath": "/data", "emptyDir": {}}],
          "driver": {"template": {"spec": {"tolerations": [{"key": "b"}], "nodeSelector": {"b": "2"},
            "containers": [{"name": "driver", "tty": true}]}}}})");
  EXPECT_EQ(job.spec.env,
            Json::parse(R"([{"name": "A", "value": "a"}, {"name": "B", "value": "b"}])"));
  EXPECT_EQ(job.spec.volumes, Json::parse(R"([{"name": "logs", "mountPath": "/logs", "nfs": {}},
      {"name": "own", "mountPath": "/data", "emptyDir": {}}])"));
  EXPECT_EQ(job.spec.driver_template["spec"], Json::parse(R"({
      "tolerations": [{"key": "a"}, {"key": "b"}], "nodeSelector": {"a": "1", "b": "2"},
      "containers": [{"name": "driver", "workingDir": "/", "tty": true}, {"name": "proxy"}]})"));
}

TEST(JobDefaults, SettingsTravelWhereAnOlderDriverDoesNotLook) {
  const char* defaults = R"({"conf": {"iskra.resume.dir": "s3://lake/resume"}})";
  const IskraJob job = merged(defaults, R"({"upload": {"sha256": "0"}})");
  EXPECT_TRUE(can_start_again(job));
  const Json variables = driver_pod(job, {})["spec"]["containers"][0]["env"];
  const auto value = [&](const char* name) {
    return text_at(element(variables, "name", name), {"value"});
  };
  EXPECT_EQ(value(kDefaultConfVariable), R"({"iskra.resume.dir":"s3://lake/resume"})");
  EXPECT_THAT(value(kConfVariable), testing::Not(testing::HasSubstr("resume")));
  EXPECT_FALSE(can_start_again(
      merged(defaults, R"({"upload": {"sha256": "0"}, "conf": {"iskra.resume.dir": ""}})")));
}

}  // namespace
}  // namespace iskra::detail::kube

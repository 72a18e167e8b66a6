#include "operator/objects/job_objects.h"

#include <gmock/gmock.h>

#include "core/os/environment.h"
#include "kube/objects.h"
#include "tests/kube/support.h"

namespace iskra::detail::kube {
namespace {

struct JobObjectsTest : testing::Test {
  [[nodiscard]] Json driver() const { return driver_pod(job, defaults)["spec"]["containers"][0]; }

  [[nodiscard]] std::string driver_variable(const char* name) const {
    const Json variables = driver()["env"];
    for (const Json& variable : variables) {
      if (variable["name"] == name) return variable["value"];
    }
    return "";
  }

  JobFile with_resources(const char* resources) {
    job.spec.executor_resources = Json::parse(resources);
    return job_file(job, defaults);
  }

  IskraJob job = IskraJob::from(Json::parse(sample("iskrajob.json")));
  JobDefaults defaults{.image = "default:1", .driver_service_account = "iskra-driver"};
};

TEST_F(JobObjectsTest, StillWritesAllOfTheSampleJobFile) {
  const Json pod = driver_pod(job, defaults);
  const Json written = Json::parse(text_at(pod, {"metadata", "annotations", "iskra.dev/job-file"}));
  Json old = Json::parse(sample("job.json"));
  // Drivers pass the selector on as it is, so it may gain terms.
  old["executors"]["selector"] = text_at(old, {"executors", "selector"}) + ",iskra.dev/attempt=1";
  for (const Json& change : Json::diff(old, written)) {
    EXPECT_EQ(change["op"], "add") << "old drivers rely on this: " << change;
  }
  EXPECT_EQ(driver_variable(kJobFileVariable), "/var/run/iskra/job/job.json");
}

TEST_F(JobObjectsTest, ASharedClaimIsTheResumeFolderInAWayThatOlderDriversIgnore) {
  job.spec.upload_sha256 = std::string(64, '0');
  job.spec.shuffle_volume = nullptr;
  EXPECT_EQ(driver_variable(kDefaultConfVariable), "");
  EXPECT_EQ(driver_variable(kUploadFolderVariable), "");
  job.spec.shuffle_volume = {{"sharedClaim", {{"claimName", "shared"}}}};
  EXPECT_EQ(driver_variable(kDefaultConfVariable),
            R"({"iskra.resume.dir":"/var/run/iskra/shuffle/iskra-resume"})");
  EXPECT_EQ(driver_variable(kUploadFolderVariable),
            "/var/run/iskra/shuffle/iskra-resume/program-" + job.uid);
  EXPECT_FALSE(Json::parse(driver_variable(kConfVariable)).contains("iskra.resume.dir"));
  EXPECT_FALSE(job_file(job, defaults).conf.contains("iskra.resume.dir"));
  job.spec.conf["iskra.resume.dir"] = "s3://lake/resume/";
  EXPECT_EQ(driver_variable(kUploadFolderVariable), "s3://lake/resume/program-" + job.uid);
}

TEST_F(JobObjectsTest, GivesAClaimThatIsMountedTwiceOneVolume) {
  job.spec.volumes = Json::parse(
      R"([{"name": "data", "mountPath": "/data", 
           "persistentVolumeClaim": {"claimName": "lake", "readOnly": true}}])");
  job.spec.shuffle_volume = {{"sharedClaim", {{"claimName", "lake"}}}};
  const Json pod = driver_pod(job, defaults, 1);
  EXPECT_EQ(std::ranges::count_if(
                pod["spec"]["volumes"],
                [](const Json& volume) { return volume.contains("persistentVolumeClaim"); }),
            1);
  EXPECT_THAT(to_text(pod), testing::HasSubstr(R"("persistentVolumeClaim":{"claimName":"lake"})"));
  EXPECT_THAT(to_text(pod), testing::HasSubstr(R"("/data","name":"data","readOnly":true)"));
  EXPECT_EQ(driver()["volumeMounts"].back(),
            Json({{"name", "data"}, {"mountPath", "/var/run/iskra/shuffle"}}));
}

TEST_F(JobObjectsTest, OpensAPortForMetricsOnlyIfTheInstallationOrTheJobAsks) {
  EXPECT_FALSE(driver().contains("ports"));
  defaults.driver_metrics_port = 7080;
  EXPECT_EQ(driver()["ports"], Json::parse(R"([{"name": "metrics", "containerPort": 7080}])"));
  EXPECT_EQ(driver_variable(kDefaultConfVariable), R"({"iskra.metrics.port":"7080"})");
  EXPECT_FALSE(Json::parse(driver_variable(kConfVariable)).contains("iskra.metrics.port"));
  job.spec.conf["iskra.metrics.port"] = "0";
  EXPECT_FALSE(driver().contains("ports"));
}

TEST_F(JobObjectsTest, KeepsUsersTextFromExpansion) {
  job.spec.program = "$(PROGRAM)";
  job.spec.args = {"$(ISKRA_POD_IP)", "a$$b", ""};
  job.spec.conf = {{"iskra.app.name", "$(HOME)"}};
  EXPECT_EQ(driver()["command"][0], "$$(PROGRAM)");
  EXPECT_EQ(driver()["args"], Json::array({"$$(ISKRA_POD_IP)", "a$$$$b", ""}));
  EXPECT_EQ(Json::parse(driver_variable(kConfVariable)),
            (Json{{"iskra.app.name", "$$(HOME)"},
                  {"iskra.local.dir", "/var/run/iskra/scratch"},
                  {"iskra.master", "k8s"}}));
}

TEST_F(JobObjectsTest, MakesAHostNameOfAnyJobName) {
  for (const std::string& name : {std::string("a"), std::string("7.up"), std::string(63, 'x'),
                                  std::string(37, 'x') + ".cut-at-the-dot"}) {
    job.name = name;
    const auto host_name = testing::MatchesRegex("[a-z0-9][-a-z0-9]{0,61}[a-z0-9]");
    EXPECT_THAT(driver_pod_name(job), host_name);
    EXPECT_THAT(job_file(job, defaults).executor_prefix + "2147483647", host_name);
  }
  IskraJob namesake = job;
  namesake.uid = "00000000-0000-0000-0000-000000000000";
  EXPECT_NE(driver_pod_name(namesake), driver_pod_name(job));
}

TEST_F(JobObjectsTest, TakesSlotsFromTheLimitOrElseTheRequest) {
  EXPECT_EQ(with_resources("null").slots, 1);
  EXPECT_EQ(with_resources(R"({"limits": {"cpu": 4}, "requests": {"cpu": "1"}})").slots, 4);
  EXPECT_EQ(with_resources(R"({"requests": {"cpu": "2.5"}})").slots, 3);
  EXPECT_EQ(with_resources(R"({"limits": {"cpu": "2000m"}})").slots, 2);
  EXPECT_EQ(with_resources(R"({"limits": {"cpu": "100m"}})").slots, 1);
  EXPECT_EQ(with_resources(R"({"limits": {"cpu": 0}})").slots, 1);
}

TEST_F(JobObjectsTest, AlwaysLimitsAnExecutorsMemory) {
  const auto limit = "/spec/containers/0/resources/limits/memory"_json_pointer;
  EXPECT_EQ(with_resources("null").executor_pod[limit], "1Gi");
  EXPECT_EQ(with_resources(R"({"requests": {"memory": "3Gi"}})").executor_pod[limit], "3Gi");
  job.spec.conf["iskra.executor.memory"] = "4g";
  EXPECT_EQ(with_resources("null").executor_pod[limit], "4Gi");
  EXPECT_EQ(with_resources(R"({"limits": {"memory": "5Gi"}})").executor_pod[limit], "5Gi");
}

TEST_F(JobObjectsTest, MergesResourcesWithThoseOfATemplate) {
  job = IskraJob::from(Json::parse(R"({"spec": {
    "driver": {"resources": {"requests": {"cpu": "2"}}, "template": {"spec": {"containers": [
      {"name": "driver", "resources": {"limits": {"memory": "200Mi"}}}]}}},
    "executors": {"resources": {"requests": {"cpu": "2"}}, "template": {"spec": {"containers": [
      {"name": "executor", "resources": {"limits": {"memory": "200Mi"}}}]}}}}})"));
  const Json both = Json::parse(R"({"requests": {"cpu": "2"}, "limits": {"memory": "200Mi"}})");
  EXPECT_EQ(driver()["resources"], both);
  EXPECT_EQ(job_file(job, defaults).executor_pod["spec"]["containers"][0]["resources"], both);
}

TEST_F(JobObjectsTest, ADriverKeepsItsCpuRequestWhenOnlyItsMemoryIsGiven) {
  job.spec.driver_resources = Json::parse(R"({"limits": {"memory": "2Gi"}})");
  EXPECT_EQ(driver()["resources"],
            Json::parse(R"({"requests": {"cpu": "100m"}, "limits": {"memory": "2Gi"}})"));
}

TEST_F(JobObjectsTest, AddsOnlyTheLimitsThatAQuotaDemands) {
  job.spec.driver_resources = Json::parse(R"({"requests": {"cpu": "2"}})");
  job.spec.executor_resources = nullptr;
  const auto limits = "/spec/containers/0/resources/limits"_json_pointer;
  EXPECT_EQ(driver_pod(job, defaults, 1, {.required_limits = {"memory"}})[limits],
            Json::parse(R"({"memory": "512Mi"})"));
  const PodAdditions cpu{.required_limits = {"cpu"}};
  EXPECT_EQ(driver_pod(job, defaults, 1, cpu)[limits], Json::parse(R"({"cpu": "2"})"));
  EXPECT_EQ(job_file(job, defaults, 1, cpu).executor_pod[limits],
            Json::parse(R"({"cpu": "1", "memory": "1Gi"})"));
}

TEST_F(JobObjectsTest, AsksAutoscalersToSpareTheDriverAndMeshesToStayOut) {
  Json of_driver = driver_pod(job, defaults)["metadata"];
  Json of_executor = job_file(job, defaults).executor_pod["metadata"];
  EXPECT_EQ(of_driver["annotations"]["karpenter.sh/do-not-disrupt"], "true");
  EXPECT_EQ(of_driver["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"], "false");
  EXPECT_FALSE(of_executor["annotations"].contains("karpenter.sh/do-not-disrupt"));
  EXPECT_EQ(of_driver["labels"]["sidecar.istio.io/inject"], "false");
  EXPECT_EQ(of_executor["labels"]["sidecar.istio.io/inject"], "false");
  job.spec.driver_template["metadata"]["annotations"] = {{"sidecar.istio.io/inject", "true"},
                                                         {"karpenter.sh/do-not-disrupt", "false"}};
  of_driver = driver_pod(job, defaults)["metadata"];
  EXPECT_FALSE(of_driver["labels"].contains("sidecar.istio.io/inject"));
  EXPECT_EQ(of_driver["annotations"]["karpenter.sh/do-not-disrupt"], "false");
}

TEST_F(JobObjectsTest, AJobsLabelsReachItsPodsButNeitherKueuesNorIskrasOwn) {
  job.labels = {{"team", "search"}, {"kueue.x-k8s.io/queue-name", "q"}, {kRoleLabel, "boss"}};
  for (Json pod : {driver_pod(job, defaults), job_file(job, defaults).executor_pod}) {
    Json& labels = pod["metadata"]["labels"];
    EXPECT_EQ(labels["team"], "search");
    EXPECT_FALSE(labels.contains("kueue.x-k8s.io/queue-name"));
    EXPECT_NE(labels[kRoleLabel], "boss");
  }
}

TEST_F(JobObjectsTest, GivesARunItsTimeAsItsZoneReadsIt) {
  EXPECT_EQ(driver_variable(kScheduledTimeVariable), "");
  job.scheduled_time = parse_time("2027-01-04T23:30:00Z");
  job.time_zone = "Europe/Berlin";
  EXPECT_EQ(driver_variable(kScheduledTimeVariable), "2027-01-05T00:30:00+01:00");
  job.time_zone = "/etc/localtime";
  EXPECT_THROW((void)driver(), ConfigError);
}

TEST_F(JobObjectsTest, GivesBothRolesTheInstallationsDefaultsAndOnlyTheDriverAToken) {
  job.spec.image.clear();
  defaults.image_pull_secrets = {"login"};
  defaults.pod_security_context = {{"runAsUser", 7}};
  const Json of_driver = driver_pod(job, defaults)["spec"];
  const Json of_executor = job_file(job, defaults).executor_pod["spec"];
  for (const Json& spec : {of_driver, of_executor}) {
    EXPECT_EQ(spec["containers"][0]["image"], "default:1");
    EXPECT_EQ(spec["imagePullSecrets"][0]["name"], "login");
    EXPECT_EQ(spec["securityContext"]["runAsUser"], 7);
  }
  EXPECT_EQ(of_driver["serviceAccountName"], "iskra-driver");
  EXPECT_EQ(of_executor["automountServiceAccountToken"], false);
}

TEST_F(JobObjectsTest, KeepsAttemptsApart) {
  EXPECT_EQ(driver_pod(job, defaults, 2)["metadata"]["name"], "wordcount-3f2a9c1e-driver-2");
  const JobFile second = job_file(job, defaults, 2);
  EXPECT_EQ(second.executor_prefix, "wordcount-3f2a9c1e-exec-2-");
  EXPECT_THAT(second.executor_selector, testing::EndsWith("iskra.dev/attempt=2"));
  EXPECT_EQ(text_at(second.executor_pod, {"metadata", "labels", kAttemptLabel}), "2");
}

TEST_F(JobObjectsTest, LaysATemplateOverTheDefaultsAndUnderItsOwnNeeds) {
  defaults.pod_security_context = {{"runAsUser", 7}, {"runAsNonRoot", true}};
  job.spec.driver_template = Json::parse(R"({
    "metadata": {"namespace": "kube-system", "finalizers": ["mine"], "ownerReferences": [],
                 "labels": {"team": "a", "iskra.dev/job-uid": "another", "iskra.dev/role": "x"}},
    "spec": {"restartPolicy": "Always", "securityContext": {"runAsUser": 8},
             "containers": [{"name": "proxy"}, {"name": "driver", "workingDir": "/data"}]}})");
  const Json pod = driver_pod(job, defaults);
  const Pod read = Pod::from(pod);
  EXPECT_EQ(read.job, kSampleUid);
  EXPECT_EQ(read.owner, kSampleUid);
  EXPECT_EQ(read.role, kDriverRole);
  EXPECT_EQ(read.name_space, "");
  EXPECT_EQ(pod["metadata"]["finalizers"], Json::array({kOutcomeFinalizer}));
  EXPECT_EQ(pod["metadata"]["labels"]["team"], "a");
  const Json& spec = pod["spec"];
  EXPECT_EQ(spec["restartPolicy"], "Never");
  EXPECT_EQ(spec["enableServiceLinks"], false);
  EXPECT_EQ(spec["securityContext"], (Json{{"runAsUser", 8}, {"runAsNonRoot", true}}));
  EXPECT_EQ(spec["containers"][0]["securityContext"]["allowPrivilegeEscalation"], false);
  EXPECT_FALSE(spec["containers"][0].contains("volumeMounts"));
  EXPECT_EQ(spec["containers"][1]["workingDir"], "/data");
  EXPECT_EQ(spec["containers"][1]["command"][0], "wordcount");
}

TEST_F(JobObjectsTest, PutsShuffleFilesOnTheChosenVolume) {
  defaults.pod_security_context = {{"runAsGroup", 7}};
  job.spec.shuffle_volume = Json::parse(R"({"claimPerExecutor": {"size": "1Gi"}})");
  const JobFile own = job_file(job, defaults);
  EXPECT_EQ(own.scratch_folder, "/var/run/iskra/shuffle");
  EXPECT_TRUE(own.executor_pod["spec"]["volumes"].back().contains("ephemeral"));
  EXPECT_EQ(own.executor_pod["spec"]["securityContext"]["fsGroup"], 7);

  job.spec.shuffle_volume = Json::parse(R"({"sharedClaim": {"claimName": "big"}})");
  const JobFile shared = job_file(job, defaults);
  EXPECT_EQ(shared.scratch_folder, "/var/run/iskra/scratch");
  EXPECT_EQ(shared.conf.at("iskra.shuffle.sharedDir"), "/var/run/iskra/shuffle");
  EXPECT_EQ(shared.executor_pod["spec"]["volumes"].back()["persistentVolumeClaim"]["claimName"],
            "big");
}

TEST_F(JobObjectsTest, StartsPythonInItsImageForAScriptOrAPyFile) {
  job.spec.image.clear();
  job.spec.program = "s3://lake/job.py";
  EXPECT_EQ(driver()["command"], Json::array({kPythonProgram, job.spec.program}));
  job.spec.program.clear();
  job.spec.script = "print('$(HOME)')";
  EXPECT_EQ(driver()["command"], Json::array({kPythonProgram}));
  EXPECT_EQ(driver_variable(kScriptVariable), "print('$$(HOME)')");
  EXPECT_TRUE(text_at(driver(), {"image"}).ends_with("-python"));
}

TEST_F(JobObjectsTest, StartsTheLauncherBeforePythonIfFilesAreSentAlong) {
  job.spec.program = "s3://lake/job.py";
  job.spec.upload_sha256 = std::string(64, 'a');
  EXPECT_EQ(driver()["command"], Json::array({kLauncherProgram, job.spec.program}));
  EXPECT_EQ(driver_variable(kProgramVariable), kPythonProgram);
  EXPECT_EQ(driver_variable(kUploadSha256Variable), job.spec.upload_sha256);
}

TEST_F(JobObjectsTest, StartsTheLauncherForAProgramAtAUrl) {
  job.spec.program = "s3://lake/bin/job";
  EXPECT_EQ(driver()["command"], Json::array({kLauncherProgram}));
  EXPECT_EQ(driver_variable(kProgramVariable), job.spec.program);
}

TEST_F(JobObjectsTest, StartsTheLauncherForAProgramThatIsSentAlong) {
  job.spec.upload_sha256 = std::string(64, 'a');
  EXPECT_EQ(driver()["command"], Json::array({kLauncherProgram}));
  EXPECT_EQ(driver()["ports"][0]["containerPort"], kUploadPort);
  EXPECT_EQ(driver_variable(kUploadSha256Variable), job.spec.upload_sha256);
  EXPECT_EQ(driver_variable(kProgramVariable), "wordcount");
}

TEST_F(JobObjectsTest, GivesAClientItsJobFileOnALease) {
  job.spec.client_mode = true;
  const Json lease = client_lease(job, defaults);
  const auto file = JobFile::parse(text_at(lease, {"metadata", "annotations", kJobFileAnnotation}));
  EXPECT_EQ(file.lease, text_at(lease, {"metadata", "name"}));
  EXPECT_EQ(file.driver_pod, "");
  EXPECT_EQ(file.min_executors, 2);
  EXPECT_EQ(file.max_executors, 8);
  EXPECT_EQ(controller_of(lease), kSampleUid);
}

}  // namespace
}  // namespace iskra::detail::kube

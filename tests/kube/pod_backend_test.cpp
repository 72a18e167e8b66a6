#include "driver/cluster/pod_backend.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "driver/cluster/pod_setup.h"
#include "kube/time.h"
#include "tests/kube/support.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr const char* kFirstPod = "wordcount-3f2a9c1e-exec-1";
constexpr const char* kSecondPod = "wordcount-3f2a9c1e-exec-2";
constexpr const char* kDriverPod = "wordcount-3f2a9c1e-driver";
constexpr std::uint16_t kDriverPort = 4040;

class Recorder final : public BackendObserver {
 public:
  void executor_exited(ExecutorId id, const std::string& reason, ExitCause cause) override {
    add("executor " + std::to_string(raw(id)) + " " + reason +
        (cause == ExitCause::kCluster ? " [free]" : " [counts]"));
  }
  void backend_failed(const std::string& reason) override { add("failed: " + reason); }

  std::string heard() {
    const std::lock_guard lock(mutex_);
    return heard_;
  }

  std::string await() {
    eventually([&] { return !heard().empty(); });
    return heard();
  }

 private:
  void add(const std::string& line) {
    const std::lock_guard lock(mutex_);
    heard_ += line + "\n";
  }

  std::mutex mutex_;
  std::string heard_;
};

struct PodBackendTest : WithFakeServer {
  void SetUp() override { start(); }

  void start() {
    backend.reset();
    const std::size_t watches = server->requests("GET", "watch=true").size();
    backend = make_pod_backend(observer, setup);
    server->await("GET", "watch=true", watches + 1);
  }

  void launch_first() const { backend->launch(ExecutorId{1}, kDriverPort); }

  // Returns once the backend has seen the first pod, because it has passed on what holds it up.
  void launch_first_and_see_it() {
    launch_first();
    server->await("POST", pods.path);
    server->put(pods, first_pod(R"({"waiting": {"reason": "ErrImagePull", "message": "no"}})"));
    ASSERT_TRUE(publishes("ErrImagePull: no"));
  }

  static Json first_pod(const std::string& state) {
    return pod_object(kFirstPod, kExecutorRole, state);
  }

  // Whether its latest progress comes to hold this text.
  bool publishes(const std::string& text) {
    return eventually([&] {
      const auto patches = server->requests("PATCH");
      return !patches.empty() && patches.back().body.find(text) != std::string::npos;
    });
  }

  PodSetup setup{api, JobFile::parse(sample("job.json")), "10.0.0.7", "sesame"};
  Recorder observer;
  std::unique_ptr<ExecutorBackend> backend;
};

TEST_F(PodBackendTest, TakesItsShapeFromTheJobFile) {
  const ClusterShape shape = backend->shape();
  EXPECT_EQ(shape.executors, 2);
  EXPECT_EQ(shape.most_executors, 8);
  EXPECT_EQ(shape.slots, 2);
  EXPECT_EQ(shape.host, "10.0.0.7");
  EXPECT_EQ(shape.secret, "sesame");
}

TEST_F(PodBackendTest, ReportsThatItCanBeRestartedAndWhatWasResumed) {
  setup.job.driver_folder = "/scratch";
  start();
  EXPECT_TRUE(publishes(R"("iskra.dev/restartable":"true")"));
  backend->report({.resumed = "2 stages"});
  EXPECT_TRUE(publishes("2 stages"));
}

TEST_F(PodBackendTest, StartsNoSideEffectsInAPodThatIsBeingEnded) {
  Json driver = pod_object(kDriverPod, kDriverRole, R"({"running": {}})");
  server->put(pods, driver);
  backend->announce_side_effects();
  EXPECT_TRUE(std::ranges::any_of(server->requests("PATCH", kDriverPod), [](const auto& patch) {
    return patch.body.find(R"("iskra.dev/side-effects":"true")") != std::string::npos;
  }));

  start();
  driver["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z";
  server->put(pods, driver);
  EXPECT_THROW(backend->announce_side_effects(), IoError);
}

TEST_F(PodBackendTest, MakesAPodFromTheTemplateAndRemovesIt) {
  launch_first();
  const Json pod = server->await("POST", pods.path);
  EXPECT_EQ(pod["metadata"]["name"], kFirstPod);
  EXPECT_EQ(pod["metadata"]["labels"][kExecutorIdLabel], "1");
  EXPECT_EQ(pod["metadata"]["ownerReferences"][0]["uid"], kSampleUid);
  EXPECT_THAT(to_text(pod["spec"]["containers"][0]["args"]),
              HasSubstr(R"("--driver-host","10.0.0.7","--driver-port","4040","--id","1")"));
  EXPECT_THAT(to_text(pod), testing::Not(HasSubstr("sesame")));

  backend->remove(ExecutorId{1});
  server->await("DELETE", kFirstPod);
}

TEST_F(PodBackendTest, NamesThePodAndTheLimitOfAnExecutorThatWasKilledForMemory) {
  launch_first();
  Json dead = first_pod(R"({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})");
  dead["spec"] = server->await("POST", pods.path)["spec"];
  server->put(pods, dead);
  server->put(pods, dead);
  server->await("DELETE", kFirstPod);
  backend->stop();
  EXPECT_EQ(observer.heard(),
            "executor 1 (pod wordcount-3f2a9c1e-exec-1) passed its memory limit of 2Gi and was "
            "killed (OOMKilled) [counts]\n");
  EXPECT_EQ(server->requests("POST").size(), 1);
}

TEST_F(PodBackendTest, ACrashCountsAndEndsWithThePodsLastWords) {
  launch_first_and_see_it();
  server->put(pods, first_pod(R"({"terminated": {"exitCode": 139, "message": "no model\n"}})"));
  EXPECT_THAT(observer.await(), testing::EndsWith("exited with code 139: no model [counts]\n"));
}

constexpr const char* kOverSizeLimit =
    R"(Usage of EmptyDir volume "shuffle" exceeds the limit "1Gi". )";

Json evicted(const std::string& message) {
  Json pod = pod_object(kFirstPod, kExecutorRole, R"({"terminated": {"exitCode": 143}})");
  pod["status"].update({{"phase", "Failed"}, {"reason", "Evicted"}, {"message", message}});
  return pod;
}

TEST_F(PodBackendTest, AnEvictionForTheNodesSakeIsFree) {
  launch_first_and_see_it();
  Json pod = evicted("low disk");
  pod["status"]["conditions"].push_back({{"type", "DisruptionTarget"},
                                         {"status", "True"},
                                         {"reason", "TerminationByKubelet"},
                                         {"message", "low disk"}});
  server->put(pods, pod);
  server->await("DELETE", kFirstPod);
  EXPECT_EQ(observer.heard(),
            "executor 1 (pod wordcount-3f2a9c1e-exec-1) was ended by Kubernetes "
            "(TerminationByKubelet): low disk [free]\n");
}

TEST_F(PodBackendTest, APodThatANodeUnderPressureRejectsIsFree) {
  launch_first_and_see_it();
  server->put(pods, evicted("Pod was rejected: The node had condition: [DiskPressure]. "));
  server->await("DELETE", kFirstPod);
  EXPECT_THAT(observer.heard(),
              testing::AllOf(testing::StartsWith("executor 1"), testing::EndsWith("[free]\n")));
}

TEST_F(PodBackendTest, AnEvictionForThePodsOwnLimitFailsTheJob) {
  launch_first_and_see_it();
  server->put(pods, evicted("Pod ephemeral local storage usage exceeds the total limit of 2Gi. "));
  EXPECT_THAT(observer.await(), testing::ContainsRegex("^failed: .*exec-1.*limit of 2Gi"));
}

TEST_F(PodBackendTest, KeepsThePodOfAnExecutorThatGotSigtermUntilItSaysWhy) {
  launch_first_and_see_it();
  backend->release(ExecutorId{1});
  backend->report({.tasks = 77});
  ASSERT_TRUE(publishes("77"));
  EXPECT_THAT(server->requests("DELETE"), testing::IsEmpty());
  server->put(pods, evicted(kOverSizeLimit));
  EXPECT_THAT(observer.await(), testing::ContainsRegex("^failed: .*1Gi.*sizeLimit"));
  server->await("DELETE", kFirstPod);
}

Json being_deleted(Json pod, std::chrono::seconds grace_left) {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  pod["metadata"]["deletionTimestamp"] = format_time(now + grace_left);
  pod["metadata"]["deletionGracePeriodSeconds"] = 30;
  return pod;
}

TEST_F(PodBackendTest, LeavesADeletedPodTimeToHandItsOutputOver) {
  launch_first_and_see_it();
  server->put(pods, being_deleted(first_pod(R"({"running": {}})"), 1h));
  server->await("PATCH", kDriverPod, 2);  // It no longer waits, so it has seen the change.
  EXPECT_EQ(observer.heard(), "");
  server->put(pods, being_deleted(first_pod(R"({"terminated": {"exitCode": 143}})"), 1h));
  EXPECT_THAT(observer.await(), testing::EndsWith("was deleted [free]\n"));
}

TEST_F(PodBackendTest, LeavesThatTimeEvenIfThePodsStatusIsLate) {
  launch_first_and_see_it();
  server->put(pods,
              being_deleted(first_pod(R"({"waiting": {"reason": "ContainerCreating"}})"), 1h));
  server->await("PATCH", kDriverPod, 2);
  EXPECT_EQ(observer.heard(), "");
}

TEST_F(PodBackendTest, GivesUpAPodThatALostNodeNeverEnds) {
  launch_first_and_see_it();
  server->put(pods, being_deleted(first_pod(R"({"running": {}})"), -1h));
  EXPECT_THAT(observer.await(), testing::EndsWith("was deleted [free]\n"));
}

// Each breaks the watch in its own way.
struct BrokenWatchTest : PodBackendTest, testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(By, BrokenWatchTest, testing::Values("Status", "Event", "Silence"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(BrokenWatchTest, NoticesAnExecutorThatWasDeletedInTheGap) {
  launch_first_and_see_it();
  server->erase_unannounced(pods, kFirstPod);
  const std::string_view way = GetParam();
  if (way == "Status") {
    server->refuse_next("GET", 410, "too old resource version");
    server->feed_watch(pods, FakeServer::kEnd);
  } else if (way == "Event") {
    server->announce(pods, "ERROR", {{"code", 410}, {"message", "too old resource version"}});
  } else {
    server->feed_watch(pods, FakeServer::kSilence);
  }
  EXPECT_THAT(observer.await(), testing::EndsWith("was deleted [free]\n"));
  EXPECT_EQ(server->requests("GET", "limit=").size(), 2);
}

TEST_F(PodBackendTest, NoticesAPodThatCameAndWentUnannounced) {
  launch_first();
  EXPECT_THAT(observer.await(), HasSubstr("was deleted"));
}

TEST_F(PodBackendTest, DoesNotTakeALateWatchForALostPod) {
  server->put_unannounced(pods, pod_object(kFirstPod, kExecutorRole));
  launch_first();
  server->await("GET", kFirstPod);
  backend->stop();
  EXPECT_EQ(observer.heard(), "");
}

TEST_F(PodBackendTest, WaitsVisiblyThroughAQuotaAConflictAndThrottlingUnderOneName) {
  server->refuse_next("POST", 403, "pods is forbidden: exceeded quota: small");
  server->refuse_next("POST", 409, "Operation cannot be fulfilled on resourcequotas");
  server->refuse_next("POST", 429, "too many requests");
  server->refuse_next("POST", 0, "");
  launch_first();
  EXPECT_THAT(to_text(server->await("PATCH", kDriverPod)), HasSubstr("exceeded quota: small"));
  EXPECT_EQ(server->await("POST", pods.path, 5)["metadata"]["name"], kFirstPod);
  EXPECT_TRUE(publishes(R"(\"tasksDone\":0})"));  // With no "waiting" after it.
  backend->stop();
  EXPECT_EQ(observer.heard(), "");
}

TEST_F(PodBackendTest, AdoptsThePodThatARequestWithoutAnAnswerMade) {
  server->put_unannounced(pods, setup.pod(ExecutorId{1}, kDriverPort, 0));
  server->refuse_next("POST", 0, "");
  launch_first();
  backend->launch(ExecutorId{2}, kDriverPort);
  EXPECT_EQ(server->await("POST", pods.path, 2)["metadata"]["name"], kSecondPod);
  backend->stop();
  EXPECT_EQ(observer.heard(), "");
}

TEST_F(PodBackendTest, AdoptsAPodThatExistsOnlyIfItsJobOwnsIt) {
  Json foreign = setup.pod(ExecutorId{2}, kDriverPort, 0);
  foreign["metadata"]["ownerReferences"][0]["uid"] = "another";
  for (const Json& pod : {setup.pod(ExecutorId{1}, kDriverPort, 0), foreign}) {
    server->put_unannounced(pods, pod);
    server->refuse_next("POST", 409, "pods already exists");
  }
  launch_first();
  backend->launch(ExecutorId{2}, kDriverPort);
  EXPECT_EQ(observer.await(),
            "executor 2 (pod wordcount-3f2a9c1e-exec-2) could not start, because another pod has "
            "its name [free]\n");
  backend->stop();
  EXPECT_THAT(server->requests("DELETE", kSecondPod), testing::IsEmpty());
}

TEST_F(PodBackendTest, LaunchesWithATokenThatWasRotatedMeanwhile) {
  const TemporaryFile token("old\n");
  setup.api = ApiClient(server, std::make_shared<TokenFile>(token.path()));
  start();
  token.write("new\n");
  server->refuse_next("POST", 401, "Unauthorized");
  launch_first();
  server->await("POST", pods.path, 2);
  backend->stop();
  EXPECT_EQ(server->requests("POST").front().headers.at("Authorization"), "Bearer old");
  EXPECT_EQ(server->requests("POST").back().headers.at("Authorization"), "Bearer new");
  EXPECT_EQ(observer.heard(), "");
}

TEST_F(PodBackendTest, PublishesAClientsProgressOnItsLease) {
  setup.job.lease = "wordcount-3f2a9c1e";
  start();
  backend->report({.tasks = 7});
  const Json patch = server->await("PATCH", leases_in("analytics").path_of(setup.job.lease));
  EXPECT_THAT(text_at(patch, {"metadata", "annotations", kProgressAnnotation}),
              HasSubstr(R"("tasks":7)"));
}

TEST_F(PodBackendTest, FailsWhenAPolicyRefusesThePod) {
  server->refuse_next("POST", 403, "maximum memory usage per Container is 1Gi");
  launch_first();
  EXPECT_THAT(observer.await(), HasSubstr("failed: Kubernetes refused an executor's pod: maximum"));
}

TEST_F(PodBackendTest, PublishesTheLastProgressAndRemovesOnlyItsExecutors) {
  backend->report({.stages_done = 1, .stages = 2, .tasks_done = 3, .tasks = 4, .executors = 5});
  backend->stop();
  backend->stop();
  const Json patch = server->await("PATCH", kDriverPod);
  EXPECT_EQ(text_at(patch, {"metadata", "annotations", kProgressAnnotation}),
            R"({"executors":5,"stages":2,"stagesDone":1,"tasks":4,"tasksDone":3})");
  const auto removals = server->requests("DELETE");
  ASSERT_EQ(removals.size(), 1);
  EXPECT_THAT(removals[0].target,
              HasSubstr(std::string(kSampleUid) + "%2Ciskra.dev%2Frole%3Dexec"));
}

TEST(OutsideADriverPodTest, TheMasterIsRefused) {
  unsetenv(kJobFileVariable);
  Recorder observer;
  EXPECT_THAT([&] { make_pod_backend(observer); },
              testing::ThrowsMessage<ConfigError>(HasSubstr("iskra submit --master k8s")));
}

TEST(TerminationMessageTest, KeepsTheBeginningOfALongErrorOnlyInADriverPod) {
  const TemporaryFile file("");
  setenv(kTerminationFileVariable, file.path().c_str(), 1);
  write_termination_message("the cause" + std::string(1'000'000, 'x'));
  unsetenv(kTerminationFileVariable);
  write_termination_message("nowhere");
  const std::string written = read_mounted_file(file.path());
  EXPECT_EQ(written.size(), kMaxMessageBytes);
  EXPECT_TRUE(written.starts_with("the cause"));
}

}  // namespace
}  // namespace iskra::detail::kube

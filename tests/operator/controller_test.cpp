#include "operator/controller.h"

#include <gmock/gmock.h>

#include "tests/kube/support.h"

namespace iskra::detail::kube {
namespace {

using testing::HasSubstr;

constexpr const char* kDriver = "wordcount-3f2a9c1e-driver";

// A launch posts an access review, the Secret and the pod, in that order.
struct ControllerTest : WithFakeServer {
  void SetUp() override {
    job.erase("status");
    controller.emplace(api, std::vector<std::string>{"analytics"}, JobDefaults{}, metrics);
    server->await("GET", "watch=true", 5);
    server->answer_next("POST", 201, R"({"status": {"allowed": true}})");
    server->answer_next("POST", 201, "{}");
  }

  void apply_job() { server->put(jobs_in("analytics"), job); }

  static Json driver_owned_by(const char* uid) {
    Json pod = pod_object(kDriver, kDriverRole);
    pod["metadata"]["namespace"] = "analytics";
    pod["metadata"]["ownerReferences"].push_back({{"uid", uid}, {"controller", true}});
    return pod;
  }

  Json job = Json::parse(sample("iskrajob.json"));
  Metrics metrics;
  std::optional<Controller> controller;
};

TEST_F(ControllerTest, MakesASecretAndThenADriverThatDoesNotShowIt) {
  EXPECT_TRUE(controller->ready());
  apply_job();
  const std::string secret = text_at(server->await("POST", "", 2), {"stringData", "secret"});
  EXPECT_THAT(secret, testing::MatchesRegex("[0-9a-f]{64}"));
  const Json pod = server->await("POST", "", 3);
  EXPECT_EQ(pod["metadata"]["name"], kDriver);
  EXPECT_THAT(to_text(pod), testing::Not(HasSubstr(secret)));
}

TEST_F(ControllerTest, AsksForTheSameDriverAfterALostAnswer) {
  server->refuse_next("POST", 0, "");
  apply_job();
  EXPECT_EQ(server->await("POST", "/pods", 2), server->await("POST", "/pods", 1));
}

TEST_F(ControllerTest, ShowsARefusalAndTriesAgain) {
  server->refuse_next("POST", 403, "exceeded quota");
  apply_job();
  const Json update = server->await("PUT", "/iskrajobs/wordcount/status");
  EXPECT_EQ(update["metadata"]["resourceVersion"], "812");
  EXPECT_THAT(text_at(update, {"status", "message"}), HasSubstr("exceeded quota"));
  EXPECT_EQ(server->await("POST", "/events")["type"], "Warning");
  EXPECT_EQ(server->await("POST", "/pods", 2)["metadata"]["name"], kDriver);
  EXPECT_THAT(metrics.scrape(controller->gauge_values()),
              HasSubstr(R"(iskra_operator_reconcile_errors_total{code="403"} 1)"));
}

TEST_F(ControllerTest, AsksNothingOfKueueForAJobWithoutAQueue) {
  apply_job();
  server->await("POST", "/pods");
  EXPECT_TRUE(server->requests("GET", "kueue").empty());
}

TEST_F(ControllerTest, DoesNotAdoptAnotherOwnersPod) {
  server->put_unannounced(pods, driver_owned_by("another"));
  server->refuse_next("POST", 409, "pods already exists");
  apply_job();
  EXPECT_THAT(text_at(server->await("PUT", "/status"), {"status", "message"}),
              HasSubstr("does not belong to this job"));
}

TEST_F(ControllerTest, DoesNotTakeALateWatchForALostDriver) {
  server->put_unannounced(pods, driver_owned_by(kSampleUid));
  job["status"] = {{"phase", "Pending"}, {"driverPod", kDriver}};
  apply_job();
  EXPECT_EQ(server->await("PUT", "/status")["status"]["phase"], "Running");
  EXPECT_TRUE(server->requests("POST", "/pods").empty());
}

TEST_F(ControllerTest, AsksOnlyForPodsAndLeasesWithAJobsLabel) {
  for (const char* kind : {"/pods", "/leases"}) {
    const auto requests = server->requests("GET", kind);
    EXPECT_EQ(requests.size(), 2);
    for (const HttpRequest& request : requests) {
      EXPECT_THAT(request.target, HasSubstr("labelSelector=iskra.dev%2Fjob-uid&"));
    }
  }
}

}  // namespace
}  // namespace iskra::detail::kube

// What keeps the operator running: its queue, its election and its probes.
#include <gmock/gmock.h>

#include <atomic>

#include "operator/health.h"
#include "operator/leader_election.h"
#include "operator/work_queue.h"
#include "tests/kube/support.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(WorkQueueTest, GivesEachKeyOnceAtItsEarliestTime) {
  WorkQueue queue;
  queue.add("never", 1h);
  queue.add("a", 1h);
  queue.add("a");
  queue.add("a");
  queue.add("b", 20ms);
  EXPECT_EQ(queue.take({}), "a");
  EXPECT_EQ(queue.take({}), "b");
  const std::jthread waiter([&](const std::stop_token& stop) { EXPECT_FALSE(queue.take(stop)); });
}

TEST(WorkQueueTest, GivesAKeyToOneWorkerAtATime) {
  WorkQueue queue;
  queue.add("a");
  ASSERT_EQ(queue.take({}), "a");
  queue.add("a");
  queue.add("b");
  EXPECT_EQ(queue.take({}), "b");
  queue.done("a");
  EXPECT_EQ(queue.take({}), "a");
}

TEST(WorkQueueTest, SpacesRetriesAfterABurst) {
  WorkQueue queue(1min, 3);
  for (const char* key : {"a", "b", "c", "d", "e"}) queue.retry(key, 0ms);
  EXPECT_TRUE(eventually([&] { return queue.depth() == 3; }));
}

struct ElectionTest : WithFakeServer {
  void held_by(const char* holder, int seconds) {
    server->put_unannounced(
        leases_in("analytics"),
        {{"metadata", {{"name", "leader"}, {"resourceVersion", "7"}}},
         {"spec", {{"holderIdentity", holder}, {"leaseDurationSeconds", seconds}}}});
  }

  LeaderElection election{
      api, {.name_space = "analytics", .lease = "leader", .pod_name = "me", .period = 2ms}};
};

TEST_F(ElectionTest, StandsByWhileAnotherHoldsTheLeaseAndTakesItWhenItLapses) {
  held_by("another", 3600);
  const std::jthread candidate([&](const std::stop_token& stop) { election.acquire(stop); });
  server->await("GET", "/leader", 5);
  EXPECT_TRUE(election.api_reachable());
  EXPECT_TRUE(server->requests("PUT").empty());

  held_by("another", 1);
  const Json claim = server->await("PUT", "/leader");
  EXPECT_EQ(claim["spec"]["holderIdentity"], "me");
  EXPECT_EQ(claim["metadata"]["resourceVersion"], "7");
}

TEST_F(ElectionTest, DoesNotLeadAfterLosingARace) {
  held_by("", 15);
  server->refuse_next("PUT", 409, "the object has been modified");
  EXPECT_TRUE(election.acquire({}));
  EXPECT_EQ(server->requests("PUT").size(), 2);
}

TEST_F(ElectionTest, StopsLeadingWhenAnotherHasTakenOver) {
  ASSERT_TRUE(election.acquire({}));
  held_by("another", 3600);
  EXPECT_THAT([&] { election.hold({}); }, ThrowsMessage<IoError>(HasSubstr("lost the Lease")));
  election.release();
  EXPECT_TRUE(server->requests("PUT").empty());
}

TEST(HealthTest, IsAliveAtOnceAndReadyWhenTold) {
  std::atomic<bool> ready = false;
  const HttpServer health("127.0.0.1", 0,
                          health_routes([&] { return ready.load(); }, [] { return "up 1\n"; }));
  const auto client = make_http_client("http://127.0.0.1:" + std::to_string(health.port()), "");
  const auto get = [&](const char* path) {
    return client->send({.method = "GET", .target = path});
  };
  EXPECT_EQ(get("/healthz").status, 200);
  EXPECT_EQ(get("/readyz").status, 503);
  EXPECT_EQ(get("/other").status, 404);
  EXPECT_EQ(get("/metrics").body, "up 1\n");
  ready = true;
  EXPECT_EQ(get("/readyz").status, 200);
  EXPECT_THAT([&] { HttpServer("127.0.0.1", health.port(), {}); },
              ThrowsMessage<IoError>(HasSubstr("cannot listen")));
}

}  // namespace
}  // namespace iskra::detail::kube

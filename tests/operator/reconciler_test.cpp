#include "operator/reconcile/reconciler.h"

#include <gmock/gmock.h>

#include "operator/metrics.h"
#include "tests/operator/reconciler_fixture.h"

namespace iskra::detail::kube {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

TEST_F(ReconcilerTest, NotesWhenAJobLastMadeProgressAndCountsItAsStalledAfterAMinute) {
  JobProgress& progress = add_running_driver().progress.emplace();
  written();
  seen.now += 30s;
  progress.tasks_done = 1;
  EXPECT_EQ(written().last_progress_time, format_time(kStart + 30s));
  seen.now += 30s;
  progress.add_loss(1, "was deleted");
  EXPECT_EQ(written().last_progress_time, format_time(kStart + 30s));
  GaugeValues gauges;
  gauges.count(job, seen.now);
  EXPECT_TRUE(gauges.stalled.empty());
  gauges.count(job, seen.now + 1min);
  EXPECT_THAT(Metrics().scrape(gauges),
              HasSubstr(R"(iskrajob="wordcount",namespace="",phase="Running"} 90)"));
}

TEST_F(ReconcilerTest, KeepsTheFolderOfTheLogsWhenTheirDriverIsGone) {
  Pod& driver = add_restartable_driver();
  driver.progress = JobProgress{.event_log = "s3://lake/logs/app-1"};
  written();
  evict(driver);
  const JobStatus status = written();
  EXPECT_EQ(status.progress, std::nullopt);
  EXPECT_EQ(IskraJob::from({{"status", status.to_json()}}).status.event_log,
            "s3://lake/logs/app-1");
}

TEST_F(ReconcilerTest, TakesAJobFromNewToCompleteAndOnlyThenLetsTheDriverGo) {
  EXPECT_EQ(reconcile(seen), Actions{Launch{1}});
  Pod& driver = add_driver();
  EXPECT_EQ(written().phase, JobPhase::kPending);
  driver.running = true;
  driver.progress = JobProgress{.tasks = 4};
  EXPECT_TRUE(written().holds("Running"));
  seen.now += 5s;
  EXPECT_EQ(reconcile(seen), Actions{});

  finish(driver, 0);
  EXPECT_EQ(reconcile(seen).size(), 1);
  const JobStatus status = written();
  EXPECT_TRUE(status.holds("Complete"));
  EXPECT_FALSE(status.holds("Running"));
  EXPECT_EQ(status.start_time, format_time(kStart));
  EXPECT_EQ(status.completion_time, format_time(kStart + 5s));
  EXPECT_EQ(status.progress, JobProgress{.tasks = 4});
  EXPECT_EQ(status.attempts, 1);
  EXPECT_EQ(IskraJob::from({{"status", status.to_json()}}).status, status);
  EXPECT_EQ(reconcile(seen), Actions{change(Operation::kRemoveFinalizer, kDriver)});
  seen.pods.clear();
  EXPECT_EQ(reconcile(seen), Actions{});
}

TEST_F(ReconcilerTest, RecordsAnOutcomeThatCameWhileTheOperatorWasDown) {
  job.spec.active_deadline = 1s;
  job.status.start_time = format_time(kStart - 1h);
  Pod& driver = add_driver();
  finish(driver, 0);
  driver.deleting = true;
  EXPECT_EQ(written().phase, JobPhase::kComplete);
}

TEST_F(ReconcilerTest, TakesOverAJobOfAnEarlierOperator) {
  job.status = {.phase = JobPhase::kRunning, .driver_pod = kDriver};
  add_running_driver();
  EXPECT_EQ(reconcile(seen).size(), 1);
  EXPECT_EQ(written().attempts, 1);
}

TEST_F(ReconcilerTest, FailsWithTheDriversCauseAndSweepsItsExecutors) {
  Pod& driver = add_driver();
  finish(driver, 3);
  driver.exit.message = "no such input";
  add_executor("left");
  add_executor("leaving").deleting = true;
  const JobStatus status = written();
  EXPECT_EQ(status.exit_code, 3);
  EXPECT_EQ(status.condition("Failed")->reason, "DriverError");
  EXPECT_THAT(status.condition("Failed")->message, HasSubstr("code 3: no such input"));
  EXPECT_EQ(reconcile(seen), (Actions{change(Operation::kRemoveFinalizer, kDriver),
                                      change(Operation::kDelete, "left")}));
}

// The server writes each of these characters as six.
TEST_F(ReconcilerTest, KeepsTheStatusSmallThroughTenThousandExecutorsAndHugeErrors) {
  const std::string huge(1'000'000, '\x01');
  job.spec.backoff_limit = 1;
  std::size_t largest = 0;
  const auto measure = [&] { largest = std::max(largest, to_text(written().to_json()).size()); };
  add_running_driver();
  for (int id = 0; id < 10'000; ++id) {
    seen.pods.resize(1);
    add_executor("executor-" + std::to_string(id)).obstacle =
        Cause{"Unschedulable", id % 1000 == 0 ? huge : "no room"};
    measure();
  }
  for (const int attempt : {1, 2}) {
    seen.pods.clear();
    finish(add_driver(attempt), 1);
    seen.pods[0].exit.message = huge;
    measure();
  }
  EXPECT_TRUE(job.status.holds("Failed"));
  EXPECT_LT(largest, 16 * 1024);
}

TEST_F(ReconcilerTest, NeverRunsAnAttemptTwice) {
  add_driver();
  written();
  seen.pods.clear();
  EXPECT_EQ(written_once_confirmed().reason, "DriverLost");
  EXPECT_EQ(reconcile(seen), Actions{});
}

TEST_F(ReconcilerTest, DoesNotTakeAnotherOwnersPodForItsDriver) {
  Pod& stranger = add_driver();
  stranger.owner = "another";
  finish(stranger, 0);
  EXPECT_EQ(reconcile(seen), Actions{Launch{1}});
}

TEST_F(ReconcilerTest, RetriesWithDoublingPausesAndFailsOnlyAtTheLimit) {
  job.spec.backoff_limit = 2;
  for (const int attempt : {1, 2}) {
    finish(add_driver(attempt), 1);
    const JobStatus status = written();
    EXPECT_EQ(status.reason, "BackOff");
    EXPECT_EQ(status.condition("Failed"), nullptr);
    seen.pods.back().has_finalizer = false;
    const Time due = seen.now + attempt * 10s;
    EXPECT_EQ(reconcile(seen), Actions{RequeueAt{due}});
    seen.now = due;
    EXPECT_EQ(reconcile(seen), Actions{Launch{attempt + 1}});
  }
  finish(add_driver(3), 1);
  EXPECT_EQ(written().reason, "BackoffLimitExceeded");
  EXPECT_EQ(job.status.failures, 3);
}

TEST_F(ReconcilerTest, RestartsADisruptedDriverSixTimesByDefault) {
  for (int attempt = 1; attempt <= 6; ++attempt) {
    evict(add_restartable_driver());
    EXPECT_EQ(written().reason, "BackOff");
    seen.pods.clear();
    seen.now += 6min;
    EXPECT_EQ(reconcile(seen), Actions{Launch{attempt + 1}});
  }
  evict(add_restartable_driver());
  EXPECT_EQ(written().reason, "BackoffLimitExceeded");
  EXPECT_EQ(IskraJob::from({{"status", job.status.to_json()}}).status, job.status);
}

TEST_F(ReconcilerTest, DoesNotRestartADriverThatEndsForItsOwnReasons) {
  EXPECT_EQ(after([](Pod& pod) { finish(pod, 1); }).reason, "DriverError");
  EXPECT_EQ(after([](Pod& pod) { pod.deleting = true; }).reason, "DriverDeleted");
  const auto run_out_of_memory = [](Pod& pod) {
    evict(pod);
    finish(pod, 137);
    pod.exit.reason = "OOMKilled";
  };
  EXPECT_EQ(after(run_out_of_memory).reason, "DriverOOMKilled");
  const auto fill_its_volume = [](Pod& pod) {
    finish(pod, 137);
    pod.disruption = Cause{"Evicted", "Usage of EmptyDir volume exceeds the limit"};
  };
  EXPECT_EQ(after(fill_its_volume).phase, JobPhase::kFailed);
}

TEST_F(ReconcilerTest, SaysWhyADisruptedDriverIsNotRestarted) {
  const auto is_older = [](Pod& pod) {
    evict(pod);
    pod.is_restartable = false;
  };
  EXPECT_THAT(after(is_older).message, HasSubstr("had not reported"));
  const auto has_run_foreach = [](Pod& pod) {
    evict(pod);
    pod.has_side_effects = true;
  };
  EXPECT_THAT(after(has_run_foreach).message, HasSubstr("such as a foreach"));
  EXPECT_EQ(job.status.reason, "DriverDisrupted");
  job.spec.upload_sha256 = std::string(64, '0');
  EXPECT_THAT(after(evict).message, HasSubstr("no durable folder"));
  job.spec.conf["iskra.resume.dir"] = "s3://lake/resume";
  EXPECT_EQ(after(evict).reason, "BackOff");
}

TEST_F(ReconcilerTest, ABackoffLimitKeepsItsMeaning) {
  job.spec.backoff_limit = 0;
  EXPECT_EQ(after(evict).reason, "DriverDisrupted");
  job.spec.backoff_limit = 1;
  const auto fail_after_foreach = [](Pod& pod) {
    finish(pod, 1);
    pod.has_side_effects = true;
  };
  EXPECT_EQ(after(fail_after_foreach).reason, "BackOff");
}

TEST_F(ReconcilerTest, RestartsALaterDriverThatIsDisruptedBeforeItHasReported) {
  after(evict);
  seen.pods.clear();
  evict(add_driver(2));
  EXPECT_EQ(written().reason, "BackOff");
  EXPECT_EQ(job.status.failures, 2);
}

TEST_F(ReconcilerTest, WaitsForTheKubeletToSayWhyADriverGotASignal) {
  const auto get_sigterm = [](Pod& pod) {
    finish(pod, 143);
    pod.terminal = false;
  };
  EXPECT_EQ(after(get_sigterm).phase, JobPhase::kRunning);
  seen.pods[0].terminal = true;
  seen.pods[0].disruption = Cause{"TerminationByKubelet", "The node was low on resource: memory."};
  EXPECT_EQ(written().reason, "BackOff");
  EXPECT_EQ(after([](Pod& pod) { finish(pod, 143); }).reason, "DriverError");
}

TEST_F(ReconcilerTest, WaitsForADeletedDriverToStopOrForItsNodeToBeLost) {
  job.spec.backoff_limit = 1;
  Pod& driver = add_running_driver();
  driver.deleting = true;
  driver.grace_ends = kStart + 30s;
  EXPECT_EQ(written().last_failure->reason, "DriverDeleted");
  seen.now += 39s;
  EXPECT_EQ(written().reason, "DriverStopping");
  EXPECT_THAT(reconcile(seen), Not(Contains(change(Operation::kForceDelete, kDriver))));
  seen.now += 1s;
  EXPECT_THAT(reconcile(seen), Contains(change(Operation::kForceDelete, kDriver)));
  seen.pods.clear();
  EXPECT_EQ(reconcile(seen), Actions{Launch{2}});
}

TEST_F(ReconcilerTest, SuspendsWithoutAFailureAndResumesWithANewDeadline) {
  job.spec.active_deadline = 60s;
  add_running_driver();
  written();
  job.spec.suspend = true;
  EXPECT_TRUE(written_once_confirmed().holds("Suspended"));
  EXPECT_EQ(reconcile(seen), (Actions{change(Operation::kRemoveFinalizer, kDriver),
                                      change(Operation::kDelete, kDriver)}));
  seen.pods.clear();
  seen.now += 1h;
  job.spec.suspend = false;
  EXPECT_EQ(reconcile(seen), Actions{Launch{2}});
  add_driver(2);
  const JobStatus status = written();
  EXPECT_FALSE(status.holds("Suspended"));
  EXPECT_EQ(status.failures, 0);
  EXPECT_EQ(reconcile(seen), Actions{RequeueAt{seen.now + 60s}});
}

TEST_F(ReconcilerTest, StopsADriverAtTheActiveDeadlineAndKeepsItsLog) {
  job.spec.active_deadline = 60s;
  job.spec.backoff_limit = 5;
  add_running_driver();
  written();
  seen.now += 60s;
  EXPECT_EQ(written_once_confirmed().reason, "DeadlineExceeded");
  EXPECT_EQ(reconcile(seen), (Actions{change(Operation::kRemoveFinalizer, kDriver),
                                      change(Operation::kStop, kDriver)}));
}

TEST_F(ReconcilerTest, SaysWhatEitherRoleWaitsForUntilTheStartDeadline) {
  job.spec.start_deadline = 60s;
  add_driver().obstacle = Cause{"ErrImagePull", "no such image"};
  EXPECT_EQ(written().waiting_for, "driver: no such image");
  seen.pods[0].running = true;
  add_executor("big").obstacle = Cause{"Unschedulable", "Insufficient cpu"};
  EXPECT_EQ(written().message, "executor pod big is waiting: Insufficient cpu");
  EXPECT_EQ(job.status.executors, (ExecutorCounts{.pending = 1}));
  seen.now += 60s;
  EXPECT_EQ(written_once_confirmed().reason, "StartDeadlineExceeded");
  EXPECT_THAT(job.status.message, HasSubstr("Insufficient cpu"));
}

TEST_F(ReconcilerTest, ForgetsTheStartDeadlineOnceAnExecutorHasRun) {
  job.spec.start_deadline = 60s;
  add_running_driver();
  add_executor("first").running = true;
  written();
  seen.pods[1].running = false;
  seen.now += 1h;
  EXPECT_EQ(written().phase, JobPhase::kRunning);
}

TEST_F(ReconcilerTest, DeletesAJobAtTheEndOfItsTimeToLive) {
  job.spec.time_to_live = 5s;
  finish(add_driver(), 0);
  written();
  seen.pods.clear();
  EXPECT_EQ(reconcile(seen), Actions{RequeueAt{kStart + 5s}});
  seen.now += 5s;
  EXPECT_EQ(reconcile(seen), Actions{DeleteJob{}});
}

TEST_F(ReconcilerTest, WaitsForAQuotaOrARoleButFailsAnInvalidPod) {
  seen.refusal = {.message = "exceeded quota"};
  EXPECT_EQ(written().reason, "QuotaExceeded");
  seen.refusal = {.message = "no role", .kind = Refusal::Kind::kUnauthorized};
  EXPECT_FALSE(written().condition("DriverAuthorized")->holds);
  seen.refusal.reset();
  EXPECT_EQ(reconcile(seen), Actions{Launch{1}});
  seen.refusal = {.message = "must be unique", .kind = Refusal::Kind::kPermanent};
  EXPECT_EQ(written().phase, JobPhase::kFailed);
}

TEST_F(ReconcilerTest, YieldsToAnOlderStarvedJobWithoutAFailure) {
  add_running_driver().progress = JobProgress{.waiting = "exceeded quota: pods"};
  EXPECT_TRUE(is_starved({.status = written()}));
  const IskraJob older{.name = "a", .uid = "a", .status = job.status};
  const IskraJob younger{.name = "z", .uid = "z", .status = job.status};
  seen.now += 10s;
  for (const IskraJob& other : {older, younger}) seen.contention.consider(job, other, seen.now);
  EXPECT_EQ(reconcile(seen), Actions{RequeueAt{seen.now + 2s}}) << "the youngest goes first";

  seen.contention = {};
  seen.contention.consider(job, older, seen.now);
  EXPECT_EQ(written_once_confirmed().reason, "Yielded");
  EXPECT_EQ(job.status.failures, 0);
  seen.pods.clear();
  EXPECT_EQ(reconcile(seen), Actions{RequeueAt{seen.now + 2s}});
  seen.contention = {};
  EXPECT_EQ(reconcile(seen), Actions{Launch{2}});
}

TEST_F(ReconcilerTest, MakesNoRoomForAnExecutorThatNeverFitsTheQuotaBesideItsDriver) {
  Pod& driver = add_running_driver();
  driver.quota_use = {{"requests.cpu", 0.1}, {"limits.memory", 1e8}};
  for (const auto& [request, fits] : {std::pair{"cpu=3900m,limits.memory=900M", true},
                                      {"cpu=3500m,pods=1", true},
                                      {"cpu=4", false},
                                      {"pods=2", false},
                                      {"cpu=1,limits.memory=1000M", false}}) {
    driver.progress =
        JobProgress{.waiting = std::string("exceeded quota: q, requested: ") + request +
                               ", used: cpu=3, limited: cpu=4,limits.memory=1Gi,pods=2"};
    EXPECT_EQ(written().reason, fits ? "QuotaExceeded" : "QuotaTooSmall") << request;
    Contention contention;
    contention.consider(job, {.name = "a", .uid = "a", .status = job.status}, seen.now);
    EXPECT_EQ(contention.earlier_is_starved, fits) << request;
  }
}

TEST_F(ReconcilerTest, GivesAnAutoscalerTimeBeforeYieldingForLackOfNodes) {
  job.spec.start_deadline = 600s;
  add_running_driver();
  add_executor("big").obstacle = Cause{"Unschedulable", "1 Insufficient cpu"};
  seen.contention.consider(job, {.name = "a", .uid = "a", .status = written()}, seen.now);
  seen.now += 179s;
  EXPECT_THAT(reconcile(seen), Contains(Action(RequeueAt{seen.now + 2s})));
  seen.now += 1s;
  EXPECT_EQ(written_once_confirmed().reason, "Yielded");
}

constexpr const char* kFullQuota =
    "exceeded quota: q, requested: cpu=1, used: cpu=4, limited: cpu=4";
constexpr const char* kSmallQuota =
    "exceeded quota: q, requested: cpu=8, used: cpu=0, limited: cpu=4";

TEST_F(ReconcilerTest, ADriverThatIsRefusedForGoodMeetsTheStartDeadline) {
  job.spec.start_deadline = 60s;
  for (const Refusal& refusal : {Refusal{"denied by a webhook"}, Refusal{kSmallQuota},
                                 Refusal{"no role", Refusal::Kind::kUnauthorized}}) {
    job.status = {};
    seen.refusal = refusal;
    EXPECT_EQ(written().phase, JobPhase::kPending);
    seen.now += 59s;
    EXPECT_EQ(reconcile(seen), Actions{RequeueAt{seen.now + 1s}});
    seen.now += 1s;
    EXPECT_EQ(written().reason, "StartDeadlineExceeded");
    EXPECT_THAT(job.status.message, HasSubstr(refusal.message));
  }
}

TEST_F(ReconcilerTest, WaitingItsTurnForAQuotaHasNoDeadline) {
  job.spec.start_deadline = 60s;
  seen.refusal = {kFullQuota};
  written();
  seen.now += 24h;
  EXPECT_EQ(reconcile(seen), Actions{});

  seen.refusal.reset();
  const IskraJob other{.uid = "other",
                       .status = {.phase = JobPhase::kRunning, .driver_pod = "other-driver"}};
  seen.contention.consider(job, other, seen.now);
  add_running_driver().progress = JobProgress{.waiting = kFullQuota};
  written();
  seen.now += 24h;
  EXPECT_THAT(reconcile(seen), Not(Contains(Action(Confirm{}))));

  // The executor's turn has come, and it has the whole deadline to start in.
  seen.pods[0].progress->waiting.clear();
  add_executor("first").obstacle = Cause{"ErrImagePull", "no such image"};
  EXPECT_EQ(written().reason, "ErrImagePull");
  seen.now += 60s;
  EXPECT_EQ(written_once_confirmed().reason, "StartDeadlineExceeded");
}

TEST_F(ReconcilerTest, AQuotaThatNoOtherJobWillFreeHasTheDeadline) {
  job.spec.start_deadline = 60s;
  for (const char* refusal : {kFullQuota, kSmallQuota}) {
    job.status = {};
    seen.pods.clear();
    seen.contention.others_take_room = refusal == kSmallQuota;
    add_running_driver().progress = JobProgress{.waiting = refusal};
    written();
    seen.now += 2s;
    if (job.status.waiting_since.empty()) written();
    seen.now += 60s;
    EXPECT_EQ(written_once_confirmed().reason, "StartDeadlineExceeded") << refusal;
  }
}

TEST_F(ReconcilerTest, TimeBeforeTheFirstActionIsNotCountedAgainstTheExecutors) {
  job.spec.start_deadline = 60s;
  add_running_driver();
  written();
  seen.now += 1h;
  add_executor("first");
  EXPECT_EQ(written().phase, JobPhase::kRunning);
}

TEST_F(ReconcilerTest, PriorityComesBeforeAge) {
  Pod& driver = add_running_driver();
  driver.priority = 100;
  driver.progress = JobProgress{.waiting = kFullQuota};
  IskraJob older{.name = "a", .uid = "a", .status = written()};
  older.status.priority = 0;
  seen.now += 1min;
  seen.contention.consider(job, older, seen.now);
  EXPECT_FALSE(must_yield(job, seen.contention, seen.now));
  Contention of_older;
  of_older.consider(older, job, seen.now);
  EXPECT_TRUE(must_yield(older, of_older, seen.now));
}

TEST_F(ReconcilerTest, AJobWithAPriorityClassIsNotHeldBackBeforeItsPriorityIsKnown) {
  job.status = {.phase = JobPhase::kPending, .reason = kQuotaExceeded};
  seen.contention.earlier_is_starved = true;
  EXPECT_THAT(reconcile(seen), Not(Contains(Action(Launch{1}))));
  job.spec.driver_template["spec"]["priorityClassName"] = "urgent";
  EXPECT_EQ(reconcile(seen), Actions{Launch{1}});
}

TEST_F(ReconcilerTest, AnExecutorThatFitsNoNodeHoldsUpNoOtherJob) {
  for (const auto& [findings, fits] :
       {std::pair{"2 Preemption is not helpful for scheduling.", false},
        {"2 No preemption victims found for incoming pod.", true},
        {"1 No preemption victims found for incoming pod, 1 Preemption is not helpful for "
         "scheduling.",
         true}}) {
    const JobStatus status{
        .phase = JobPhase::kRunning,
        .reason = "Unschedulable",
        .message =
            std::string("0/2 nodes are available: 1 Insufficient cpu, 2 Insufficient memory. "
                        "preemption: 0/2 nodes are available: ") +
            findings};
    Contention contention;
    contention.consider(job, {.name = "a", .uid = "a", .status = status}, seen.now);
    EXPECT_EQ(contention.earlier_is_starved, fits) << findings;
  }
}

TEST_F(ReconcilerTest, AProgramThatCannotStartAgainYieldsOnlyInADeadlock) {
  job.spec.upload_sha256 = std::string(64, '0');
  add_running_driver().progress = JobProgress{.waiting = kFullQuota};
  written();
  seen.now += 1h;
  Contention contention{.earlier_is_starved = true, .others_are_working = true};
  EXPECT_FALSE(must_yield(job, contention, seen.now));
  contention.others_are_working = false;
  EXPECT_TRUE(must_yield(job, contention, seen.now));
}

TEST_F(ReconcilerTest, DeletesExecutorsBeyondTheJobsMaximum) {
  add_running_driver();
  add_executor("second").created = kStart + 1s;
  add_executor("first").created = kStart;
  add_executor("leaving").deleting = true;
  written();
  EXPECT_EQ(reconcile(seen), Actions{RequeueAt{kStart + 31s}});
  seen.now += 31s;
  EXPECT_EQ(reconcile(seen), Actions{change(Operation::kDelete, "second")});
}

TEST_F(ReconcilerTest, AScheduledRunWaitsUntilItsScheduleHasRecordedIt) {
  seen.awaits_its_schedule = true;
  EXPECT_EQ(reconcile(seen), Actions{});
}

TEST_F(ReconcilerTest, EndsAClientsJobWithItsOutcome) {
  job.spec.client_mode = true;
  EXPECT_EQ(reconcile(seen), Actions{Launch{1}});
  seen.lease = {.owner = kSampleUid};
  seen.lease_changed = seen.now;
  EXPECT_EQ(written().reason, "ClientStarting");
  seen.lease->outcome = {4, "no input"};
  EXPECT_EQ(written().message, "the driver exited with code 4: no input");
  EXPECT_EQ(job.status.exit_code, 4);
}

TEST_F(ReconcilerTest, EndsAClientsJobWhenItsLeaseLapses) {
  job.spec.client_mode = true;
  seen.lease = {.owner = kSampleUid, .renewal = "once"};
  seen.lease_changed = seen.now;
  add_executor("left").running = true;
  EXPECT_EQ(written().phase, JobPhase::kRunning);
  EXPECT_EQ(reconcile(seen), Actions{RequeueAt{kStart + 15s}});
  seen.now += 15s;
  EXPECT_EQ(written_once_confirmed().reason, "ClientLost");
  EXPECT_EQ(reconcile(seen), Actions{change(Operation::kDelete, "left")});
}

TEST_F(ReconcilerTest, LetsTheDriverOfADeletedJobGo) {
  job.deleting = true;
  EXPECT_EQ(reconcile(seen), Actions{});
  add_driver();
  add_executor("for the garbage collector");
  EXPECT_EQ(reconcile(seen), Actions{change(Operation::kRemoveFinalizer, kDriver)});
  seen.job.reset();
  EXPECT_EQ(reconcile(seen), Actions{change(Operation::kRemoveFinalizer, kDriver)});
}

}  // namespace
}  // namespace iskra::detail::kube

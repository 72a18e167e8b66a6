// Jobs with a queue. tests/cluster/queue_scenarios.py has the requests behind these decisions.
#include "tests/operator/reconciler_fixture.h"

namespace iskra::detail::kube {
namespace {

using testing::Contains;
using testing::HasSubstr;

Actions report(WorkloadReport what) { return {ReportToQueue{what}}; }

struct AdmissionTest : ReconcilerTest {
  AdmissionTest() {
    job.labels[kQueueLabel] = "team";
    seen.queue.is_installed = true;
  }

  void admit() {
    workload = {.owner = kSampleUid, .queue = "team", .is_reserved = true, .is_admitted = true};
  }

  void preempt() {
    workload->is_admitted = false;
    workload->eviction = {"Preempted", "to make room for another"};
  }

  Pod& start() {
    admit();
    Pod& driver = add_running_driver();
    written();
    workload->are_pods_ready = true;
    return driver;
  }

  Actions once_confirmed() {
    EXPECT_EQ(reconcile(seen), Actions{Confirm{}});
    Observed confirmed = seen;
    confirmed.confirmed = true;
    return reconcile(confirmed);
  }

  std::optional<Workload>& workload = seen.queue.workload;
};

TEST_F(AdmissionTest, WithoutKueueTheLabelChangesNothing) {
  seen.queue.is_installed = false;
  EXPECT_EQ(reconcile(seen), Actions{Launch{1}});
}

TEST_F(AdmissionTest, AJobHasNoPodAndNoDeadlineUntilItIsAdmitted) {
  job.spec.start_deadline = job.spec.active_deadline = 60s;
  EXPECT_EQ(reconcile(seen), Actions{Enqueue{}});
  workload = {.owner = kSampleUid, .queue = "team", .why_waiting = "insufficient quota for cpu"};
  EXPECT_EQ(written().reason, "AwaitingAdmission");
  EXPECT_THAT(job.status.message, HasSubstr("team: insufficient quota for cpu"));
  seen.now += 24h;
  EXPECT_EQ(reconcile(seen), Actions{});
  admit();
  EXPECT_EQ(reconcile(seen), (Actions{Launch{1, true}}));
  add_running_driver();
  EXPECT_THAT(reconcile(seen), Contains(Action(ReportToQueue{WorkloadReport::kPodsReady})));
  EXPECT_TRUE(written().holds("Admitted"));
}

TEST_F(AdmissionTest, PreemptionIsNoFailureAndFreesTheQuotaOnlyOnceThePodsHaveStopped) {
  Pod& driver = start();
  preempt();
  EXPECT_EQ(written_once_confirmed().reason, "Preempted");
  EXPECT_EQ(job.status.phase, JobPhase::kSuspended);
  driver.has_finalizer = false;
  EXPECT_EQ(reconcile(seen), Actions{change(Operation::kDelete, kDriver)});
  driver.deleting = true;
  EXPECT_EQ(reconcile(seen), Actions{});
  seen.pods.clear();
  EXPECT_EQ(once_confirmed(), report(WorkloadReport::kStopped));
  workload->is_reserved = false;
  EXPECT_EQ(reconcile(seen), Actions{});
  admit();
  EXPECT_EQ(reconcile(seen), (Actions{Launch{2, true}}));
  EXPECT_EQ(job.status.failures, 0);
}

TEST_F(AdmissionTest, PreemptionFailsAJobThatMustNotRunAgain) {
  start().has_side_effects = true;
  preempt();
  const JobStatus running = job.status;
  EXPECT_THAT(written_once_confirmed().message, HasSubstr("such as a foreach"));
  EXPECT_EQ(job.status.phase, JobPhase::kFailed);

  job.status = running;
  job.spec.backoff_limit = 1;
  EXPECT_EQ(written_once_confirmed().phase, JobPhase::kSuspended);

  job.status = running;
  job.spec.upload_sha256 = std::string(64, '0');
  EXPECT_EQ(written_once_confirmed().phase, JobPhase::kFailed);
}

TEST_F(AdmissionTest, SideEffectsThatStartJustAfterThePreemptionCountToo) {
  Pod& driver = start();
  preempt();
  written_once_confirmed();
  driver.has_side_effects = true;
  EXPECT_EQ(written().phase, JobPhase::kFailed);
}

TEST_F(AdmissionTest, ARunningJobCannotLeaveItsQueue) {
  start();
  job.labels.clear();
  workload.reset();
  EXPECT_EQ(written_once_confirmed().phase, JobPhase::kSuspended);
}

TEST_F(AdmissionTest, AnAttemptThatStartedWithoutAWorkloadIsLeftAlone) {
  add_running_driver();
  EXPECT_EQ(written().phase, JobPhase::kRunning);
  EXPECT_EQ(reconcile(seen), Actions{});
}

TEST_F(AdmissionTest, ASuspendedJobGivesUpItsQuota) {
  start();
  job.spec.suspend = true;
  written_once_confirmed();
  seen.pods.clear();
  EXPECT_EQ(once_confirmed(), Actions{Dequeue{}});
  workload.reset();
  EXPECT_EQ(reconcile(seen), Actions{});
  job.spec.suspend = false;
  EXPECT_EQ(reconcile(seen), Actions{Enqueue{}});
}

TEST_F(AdmissionTest, AWaitingJobMovesToTheQueueThatItsLabelNames) {
  workload = {.owner = kSampleUid, .queue = "mistyped"};
  written();
  EXPECT_EQ(once_confirmed(), Actions{Dequeue{}});
}

TEST_F(AdmissionTest, AWorkloadThatIsRefusedShowsAndMeetsTheStartDeadline) {
  job.spec.start_deadline = 60s;
  seen.refusal = {"there is no such class"};
  EXPECT_EQ(written().message, "the Workload cannot be created: there is no such class");
  seen.now += 60s;
  EXPECT_EQ(written().reason, "StartDeadlineExceeded");
}

TEST_F(AdmissionTest, TheWorkloadFinishesWithItsJob) {
  Pod& driver = start();
  finish(driver, 1);
  written();
  driver.has_finalizer = false;
  EXPECT_EQ(reconcile(seen), report(WorkloadReport::kFailed));
  workload->is_finished = true;
  EXPECT_EQ(reconcile(seen), Actions{});
}

TEST_F(AdmissionTest, PodsGetWhatFlavorsAndChecksAddAndRefuseAContradiction) {
  const Json admitted = Json::parse(R"({"metadata": {"name": "w"}, "status": {
      "admission": {"podSetAssignments": [
          {"name": "executor", "flavors": {"cpu": "spot", "memory": "spot"}, "topologyAssignment": {}}]},
      "admissionChecks": [{"podSetUpdates": [{"name": "executor", "annotations": {"a": "b"}}]}]}})");
  const Json flavors = Json::parse(
      R"({"spot": {"nodeLabels": {"pool": "spot"}, "tolerations": [{"key": "spot"}]}})");
  const PodAdditions additions{.placement = placement_of(admitted, flavors)};
  Json pod = job_file(job, {}, 1, additions).executor_pod;
  EXPECT_EQ(pod["spec"]["nodeSelector"], Json::parse(R"({"pool": "spot"})"));
  EXPECT_EQ(pod["spec"]["tolerations"], Json::parse(R"([{"key": "spot"}])"));
  EXPECT_EQ(pod["spec"]["schedulingGates"][0]["name"], "kueue.x-k8s.io/topology");
  EXPECT_EQ(pod["metadata"]["annotations"]["a"], "b");
  EXPECT_FALSE(driver_pod(job, {}, 1, additions)["spec"].contains("nodeSelector"));
  job.spec.executor_template["spec"]["nodeSelector"]["pool"] = "steady";
  EXPECT_THROW((void)job_file(job, {}, 1, additions), ConfigError);
}

}  // namespace
}  // namespace iskra::detail::kube

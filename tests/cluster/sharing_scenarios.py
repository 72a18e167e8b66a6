"""Many teams on one cluster: queues, quotas, priorities and the installation's defaults."""

import json

import api
import kueue
from api import Object
from job_scenarios import events_of, gated
from restart_scenarios import (
    CONF,
    TWO_SAVES,
    assert_has_saved_both,
    await_second_save,
    folder_for,
    runs_of,
)

from harness import (
    LAKE,
    NAMESPACE,
    UNSCHEDULABLE,
    VOLUMES,
    Job,
    StagedJob,
    at_the_end,
    get,
    job_object,
    kubectl,
    pods,
    quick,
    quota,
    running_pods,
    thorough,
    upgrade,
    wait_until,
)

QUEUE = {"kueue.x-k8s.io/queue-name": "team"}


def labelled_job(name: str, labels: dict[str, str], **spec: object) -> Job:
    whole = job_object(name, **spec)
    whole["metadata"]["labels"] = labels
    api.call("POST", api.jobs_of(NAMESPACE), whole)
    return Job(name)


def room_for(more_pods: int) -> str:
    wait_until("earlier jobs' pods are gone", lambda: not pods("iskra.dev/role"))
    return f"pods={running_pods() + more_pods}"


@quick
def a_job_with_a_queue_has_no_pod_until_kueue_admits_it() -> None:
    labelled_job("without-kueue", QUEUE, program="sh").wait_for("Complete")
    with kueue.installed():
        tolerations = [{"key": "spot", "operator": "Exists"}]
        flavor = {"nodeLabels": {"kubernetes.io/hostname": "node2"}, "tolerations": tolerations}
        kueue.create("ResourceFlavor", "second", spec=flavor)
        kueue.create("WorkloadPriorityClass", "nightly", value=7)
        labels = {**QUEUE, "kueue.x-k8s.io/priority-class": "nightly"}
        job = labelled_job("admitted", labels, program="startup", executors={"min": 2, "max": 5})
        workload = kueue.Workload(job)
        spec = workload.read()["spec"]
        counts = {each["name"]: each["count"] for each in spec["podSets"]}
        assert (spec["queueName"], spec["priority"]) == ("team", 7), spec
        assert counts == {"driver": 1, "executor": 5}, spec
        workload.keep_waiting("insufficient quota for cpu")
        job.wait_for_status("says why", lambda now: "insufficient" in now.get("message", ""))
        assert not job.pods()

        events = api.watch(api.pods_of(NAMESPACE), f"labelSelector={job.selector}")
        workload.admit("second")
        job.wait_for("Complete")
        placed: dict[str, Object] = {}
        while len(placed) < 3:
            pod = next(events)["object"]
            placed[pod["metadata"]["name"]] = pod["spec"]
        for each in placed.values():
            assert each["nodeSelector"] == flavor["nodeLabels"], each
            assert flavor["tolerations"][0] in each["tolerations"], each
        wait_until("its quota is free", lambda: workload.holds("Finished"))
        assert workload.condition("Finished")["reason"] == "Succeeded"


@thorough
def a_job_that_kueue_preempts_resumes_from_what_it_had_finished() -> None:
    folder = folder_for("preempted")
    conf = {**CONF, "iskra.resume.dir": "/data/preempted/resume"}
    spec = {"script": TWO_SAVES, "args": ["/data/preempted"], "volumes": VOLUMES, "conf": conf}
    with kueue.installed():
        kueue.create("ResourceFlavor", "any")
        job = labelled_job("preempted", QUEUE, **spec)
        workload = kueue.Workload(job)
        workload.admit("any")
        await_second_save(job, folder)
        wait_until("Kueue is told that it runs", lambda: workload.holds("PodsReady"))
        workload.preempt()
        wait_until("its quota is free", lambda: not workload.holds("QuotaReserved"))
        assert all(pod["status"]["phase"] in ("Failed", "Succeeded") for pod in job.pods())
        assert "admission" not in workload.read()["status"]
        assert workload.holds("Requeued") and not workload.holds("Admitted")
        assert (job.status()["phase"], job.status()["reason"]) == ("Suspended", "Preempted")

        (folder / "go").touch()
        workload.admit("any")
        job.wait_for("Complete")
    assert_has_saved_both(folder)
    assert (runs_of(folder, "map"), runs_of(folder, "first")) == (4, 3)
    assert job.status()["attempts"] == 2 and "failures" not in job.status()


@thorough
def a_queued_job_that_is_suspended_or_misnamed_holds_no_place() -> None:
    with kueue.installed():
        job = labelled_job("paused-in-queue", QUEUE, program="sh")
        workload = kueue.Workload(job)
        job.patch(suspend=True)
        wait_until("its Workload is gone", lambda: not workload.exists())
        job.patch(suspend=False)
        wait_until("it has a new one", workload.exists)
        labels = {**QUEUE, "kueue.x-k8s.io/priority-class": "absent"}
        odd = labelled_job("no-class", labels, program="sh", startDeadlineSeconds=2)
        assert "there is no absent" in odd.wait_for("Failed")["message"]


@quick
def the_examples_start_under_a_quota_that_needs_limits() -> None:
    with quota("limited", "limits.memory=8Gi,limits.cpu=8,requests.cpu=8"):
        kubectl("apply", "--filename=manifests/examples/startup.yaml")
        sized = {"resources": {"requests": {"memory": "200Mi"}, "limits": {"memory": "200Mi"}}}
        job = Job.apply("sized-driver", program="startup", driver=sized)
        Job("startup").wait_for("Complete")
        job.wait_for("Complete")
    resources = get("pod", job.status()["driverPod"])["spec"]["containers"][0]["resources"]
    assert resources["requests"] == {"cpu": "100m", "memory": "200Mi"}, resources


@thorough
def a_wait_that_cannot_end_has_the_deadline_and_a_wait_for_ones_turn_has_none() -> None:
    kubectl("create", "serviceaccount", "unbound")
    refused = Job.shell("no-role", "true", serviceAccountName="unbound", startDeadlineSeconds=2)
    assert refused.wait_for("Failed")["reason"] == "StartDeadlineExceeded"
    with quota("small", "requests.cpu=1"):
        Job.shell("bystander", "sleep infinity").wait_for_reason("DriverRunning")
        crowded_out = Job.apply("beside-its-driver", program="startup")
        crowded_out.wait_for_reason("QuotaTooSmall")
        crowded_out.patch(startDeadlineSeconds=1)
        assert crowded_out.wait_for("Failed")["reason"] == "StartDeadlineExceeded"
    kubectl("delete", "ij", "--all")
    with quota("three", room_for(3)):
        first = StagedJob.start("has-the-room", 1)
        first.wait_for_map_runs(1)
        second = Job.apply("waits-its-turn", program="startup")
        second.wait_for_status(
            "waits untimed",
            lambda now: now.get("reason") == "QuotaExceeded" and "waitingSince" not in now,
        )
        second.patch(startDeadlineSeconds=1)
        second.wait_for_status("is seen", lambda now: now["observedGeneration"] == 2)
        second.patch(startDeadlineSeconds=600)
        first.finish()
        second.wait_for("Complete")


@thorough
def an_older_job_yields_to_one_with_a_higher_priority() -> None:
    kubectl("create", "priorityclass", "urgent", "--value=1000")
    with quota("two", room_for(2)):
        older, urgent = (
            Job.apply(
                name,
                program="startup",
                volumes=VOLUMES,
                driver=gated("by-priority", {"template": {"spec": spec}}),
            )
            for name, spec in (("a-usual", {}), ("b-urgent", {"priorityClassName": "urgent"}))
        )
        wait_until("both have a driver", lambda: len(pods("iskra.dev/role=driver")) == 2)
        (LAKE / "by-priority").touch()
        urgent.wait_for("Complete")
        older.wait_for("Complete")
    assert "Yielded" in events_of(older) and urgent.status()["attempts"] == 1


@thorough
def an_executor_that_fits_no_node_holds_up_no_younger_job() -> None:
    with quota("four", room_for(4)):
        huge = Job.apply("a-huge", program="startup", executors=UNSCHEDULABLE)
        huge.wait_for_reason("Unschedulable")
        blocker = Job.shell("b-blocker", "sleep infinity")
        blocker.wait_for_reason("DriverRunning")
        small = Job.shell("c-small", "true")
        small.wait_for_reason("QuotaExceeded")
        blocker.delete()
        small.wait_for("Complete")
    assert huge.status()["phase"] == "Running" and "Queued" not in events_of(small)


@thorough
@at_the_end
def defaults_lie_under_every_job_and_merge_field_by_field() -> None:
    limits = {"memory": "300Mi", "ephemeral-storage": "1Gi"}
    defaults = {
        "labels": {"site": "here", "team": "none"},
        "ttlSecondsAfterFinished": 3600,
        "volumes": VOLUMES,
        "env": [{"name": "PRICE", "value": "$(POD_NAME) $5"}],
        "conf": {"iskra.eventLog.dir": "/data/nowhere/logs"},
        "executors": {"resources": {"requests": {"cpu": "200m"}, "limits": limits}},
        "namespaces": {
            NAMESPACE: {
                "conf": {"iskra.eventLog.dir": "/data/default-logs"},
                "executors": {
                    "template": {"spec": {"nodeSelector": {"kubernetes.io/os": "linux"}}}
                },
            }
        },
    }
    upgrade(f"jobs.defaults={json.dumps(defaults)}", option="--set-json")
    events = api.watch(api.pods_of(NAMESPACE), "labelSelector=iskra.dev/role=executor")
    own = {"resources": {"requests": {"memory": "400Mi"}}}
    job = labelled_job("defaulted", {"team": "sales"}, program="startup", executors=own)
    job.wait_for("Complete")
    executor = next(events)["object"]
    labels, main = executor["metadata"]["labels"], executor["spec"]["containers"][0]
    assert (labels["site"], labels["team"]) == ("here", "sales"), labels
    assert executor["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux"}
    assert main["resources"]["limits"] == {**limits, "memory": "400Mi"}, main
    assert main["resources"]["requests"]["cpu"] == "200m", main
    assert defaults["env"][0] in main["env"], main
    assert job.status()["eventLog"].startswith("/data/default-logs/")
    assert "volumes" not in get("ij", job.name)["spec"]

    upgrade("jobs.defaults.ttlSecondsAfterFinished=0")
    wait_until("its time to live is over", lambda: not kubectl("get", "ij", "--output=name"))
    upgrade("operator.replicas=1")

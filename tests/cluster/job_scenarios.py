"""An IskraJob behaves as someone who knows batch/v1 Jobs expects."""

import json

import api

from harness import (
    LAKE,
    NAMESPACE,
    NOWHERE,
    UNSCHEDULABLE,
    VOLUMES,
    Job,
    Object,
    StagedJob,
    conditions_in,
    get,
    held_job,
    kubectl,
    pods,
    quick,
    running_pods,
    thorough,
    wait_until,
)


def events_of(job: Job) -> dict[str, str]:
    uid = get("ij", job.name)["metadata"]["uid"]
    events = get("events", f"--field-selector=involvedObject.uid={uid}")["items"]
    return {event["reason"]: event["type"] for event in events}


@thorough
def failed_is_never_set_between_retries() -> None:
    changes = api.watch(api.jobs_of(NAMESPACE), "fieldSelector=metadata.name=hopeless")
    hopeless = Job.shell("hopeless", "echo no luck; exit 7", backoffLimit=1)
    lucky = Job.shell("lucky", "! mkdir /data/lucky", backoffLimit=1, volumes=VOLUMES)
    failed = hopeless.wait_for("Failed")
    assert failed["reason"] == "BackoffLimitExceeded" and "no luck" in failed["message"], failed
    seen = [next(changes)["object"].get("status", {})]
    while "Failed" not in conditions_in(seen[-1]):
        seen.append(next(changes)["object"].get("status", {}))
    assert any(status.get("reason") == "BackOff" for status in seen), seen
    assert (seen[-1]["attempts"], seen[-1]["failures"], seen[-1]["exitCode"]) == (2, 2, 7), seen
    assert kubectl("logs", seen[-1]["lastFailure"]["driverPod"]) == "no luck\n"

    lucky.wait_for("Complete")
    assert "Failed" not in conditions_in(lucky.status())
    expected = {"BackOff": "Warning", "DriverCompleted": "Normal"}
    wait_until("its Events tell", lambda: expected.items() <= events_of(lucky).items())


@quick
def a_suspended_job_has_no_pod_until_resumed_and_goes_after_its_time_to_live() -> None:
    job = Job.shell("paused", "exit 0", suspend=True)
    status = job.wait_for_reason("Suspended")
    assert conditions_in(status)["Suspended"]["status"] == "True" and not job.pods(), status
    job.patch(suspend=False)
    assert job.wait_for("Complete")["observedGeneration"] == 2
    job.patch(ttlSecondsAfterFinished=1)
    wait_until("it is deleted", lambda: not kubectl("get", "ij", job.name, "--ignore-not-found"))


@thorough
def suspending_a_running_job_removes_its_pods_and_is_no_failure() -> None:
    job = StagedJob.start("interrupted", 1)
    job.wait_for_map_runs(1)
    job.patch(suspend=True)
    wait_until("its pods are gone", lambda: not job.pods())
    job.patch(suspend=False)
    job.finish()
    assert job.status()["attempts"] == 2 and "failures" not in job.status(), job.status()


@thorough
def the_active_deadline_stops_a_job_and_keeps_its_log() -> None:
    job = StagedJob.start("slow", 1, backoffLimit=3)
    job.wait_for_map_runs(1)
    job.patch(activeDeadlineSeconds=1)
    assert job.wait_for("Failed")["reason"] == "DeadlineExceeded"
    wait_until("it stops", lambda: [pod["status"]["phase"] for pod in job.pods()] == ["Failed"])
    assert "joined" in job.log()


def obstacles(container: str) -> dict[str, tuple[Object, str]]:
    """Parts of a pod's spec that keep it from starting, with what the user should be told."""
    variable = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "no-keys", "key": "k"}}}
    mounting = [{"name": container, "volumeMounts": [{"name": "v", "mountPath": "/v"}]}]
    secret = [{"name": "v", "secret": {"secretName": "no-files"}}]
    claim = [{"name": "v", "persistentVolumeClaim": {"claimName": "no-disk"}}]
    return {
        "image": ({"containers": [{"name": container, "image": "localhost/absent:1"}]}, "absent:1"),
        "variable": ({"containers": [{"name": container, "env": [variable]}]}, '"no-keys" not'),
        "secret": ({"containers": mounting, "volumes": secret}, '"no-files" not found'),
        "claim": ({"containers": mounting, "volumes": claim}, '"no-disk" not found'),
        "node": (NOWHERE["template"]["spec"], "didn't match"),
    }


def check_obstacles(field: str, role: str) -> None:
    jobs = {
        Job.apply(f"{role}-{name}", program="startup", **{field: {"template": {"spec": spec}}}): why
        for name, (spec, why) in obstacles(role).items()
    }
    for job, why in jobs.items():
        status = job.wait_for_status(f"says {why}", lambda s, why=why: why in s.get("message", ""))
        assert status["message"].startswith(f"{role} pod"), status
        assert f"{role}: " in kubectl("get", "ij", job.name)
        job.patch(startDeadlineSeconds=1)
    for job, why in jobs.items():
        failed = job.wait_for("Failed")
        assert failed["reason"] == "StartDeadlineExceeded" and why in failed["message"], failed


@quick
def what_holds_up_a_driver_shows_until_the_start_deadline() -> None:
    check_obstacles("driver", "driver")


@thorough
def what_holds_up_an_executor_shows_until_the_start_deadline() -> None:
    check_obstacles("executors", "executor")


@thorough
def a_job_waits_visibly_for_quota() -> None:
    wait_until("earlier jobs' pods are gone", lambda: not pods("iskra.dev/role"))
    kubectl("create", "quota", "full", f"--hard=pods={running_pods()}")
    try:
        wait_until("the quota counts", lambda: get("quota", "full")["status"].get("used"))
        job = Job.shell("queued", "exit 0")
        assert "exceeded quota" in job.wait_for_reason("QuotaExceeded")["message"]
    finally:
        kubectl("delete", "quota", "full")
    job.wait_for("Complete")
    assert job.status()["attempts"] == 1


def gated(file: str, driver: Object) -> Object:
    """A driver that takes its room, but starts only once the lake has the file."""
    gate = {
        "name": "gate",
        "command": ["sh", "-c", f"until [ -e /data/{file} ]; do sleep 0.2; done"],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    driver["template"]["spec"]["initContainers"] = [gate]
    return driver


@thorough
def ten_jobs_finish_in_room_for_ten_pods() -> None:
    wait_until("earlier jobs' pods are gone", lambda: not pods("iskra.dev/role"))
    kubectl("create", "quota", "ten", f"--hard=pods={running_pods() + 10}")
    try:
        wait_until("the quota counts", lambda: get("quota", "ten")["status"].get("used"))
        driver = gated("all-ten", {"template": {"spec": {}}})
        jobs = [
            Job.apply(f"crowded-{number}", program="startup", volumes=VOLUMES, driver=driver)
            for number in range(10)
        ]
        wait_until("all have a driver", lambda: len(pods("iskra.dev/role=driver")) == 10)
        (LAKE / "all-ten").touch()
        for job in jobs:
            job.wait_for("Complete")
    finally:
        kubectl("delete", "quota", "ten")
    assert any("Yielded" in events_of(job) for job in jobs)
    assert not any("failures" in job.status() for job in jobs)


@thorough
def a_younger_driver_yields_its_node_to_an_older_jobs_executor() -> None:
    # The node has eight CPUs: room for both drivers, or for one and its executor.
    def takes(cpus: str) -> Object:
        on_node = {"template": {"spec": {"nodeSelector": {"kubernetes.io/hostname": "node1"}}}}
        return {"resources": {"requests": {"cpu": cpus}}, **on_node}

    wait_until("earlier jobs' pods are gone", lambda: not pods("iskra.dev/role"))
    older, younger = (
        Job.apply(
            name,
            program="startup",
            volumes=VOLUMES,
            driver=gated("both", takes("3")),
            executors=takes("3"),
            startDeadlineSeconds=deadline,
        )
        for name, deadline in (("a-older", 600), ("b-younger", 60))
    )
    for job in (older, younger):
        wait_until(
            "it has its node", lambda job=job: any(p["spec"].get("nodeName") for p in job.pods())
        )
    (LAKE / "both").touch()
    older.wait_for("Complete")
    younger.wait_for("Complete")
    assert (older.status()["attempts"], younger.status()["attempts"]) == (1, 2)
    assert "Yielded" in events_of(younger)


@thorough
def a_sidecar_that_never_exits_does_not_hold_the_job() -> None:
    sidecar = {"containers": [{"name": "a-sidecar", "command": ["sleep", "infinity"]}]}
    both = {"template": {"spec": sidecar}}
    good = Job.apply("beside", program="startup", driver=both, executors=both)
    bad = Job.shell("beside-bad", "exit 3", driver=both)
    absent = {"name": "a-sidecar", "image": "localhost/absent:1", "imagePullPolicy": "Never"}
    alone = Job.shell("alone", "exit 0", driver={"template": {"spec": {"containers": [absent]}}})
    good.wait_for("Complete")
    alone.wait_for("Complete")
    assert bad.wait_for("Failed")["reason"] == "DriverError" and bad.status()["exitCode"] == 3
    for job in (good, bad, alone):
        wait_until(
            "only the driver is left, ended and released",
            lambda job=job: (
                [(pod["status"]["phase"], "finalizers" in pod["metadata"]) for pod in job.pods()]
                == [("Failed", False)]
            ),
        )
    assert "joined" in good.log()


@thorough
def variables_an_account_and_templates_reach_both_roles() -> None:
    kubectl("create", "secret", "generic", "keys", "--from-literal=KEY=opens")
    kubectl("create", "serviceaccount", "etl")
    template = {"template": {"metadata": {"labels": {"team": "etl"}}}}
    job = StagedJob.start(
        "dressed",
        1,
        env=[{"name": "REGION", "value": "north"}],
        envFrom=[{"secretRef": {"name": "keys"}}],
        serviceAccountName="etl",
        driver=template,
        executors=template,
    )
    status = job.wait_for_reason("DriverRoleMissing")
    assert conditions_in(status)["DriverAuthorized"]["status"] == "False" and not job.pods()
    kubectl(
        "create", "rolebinding", "etl", "--role=iskra-driver", f"--serviceaccount={NAMESPACE}:etl"
    )
    job.wait_for_map_runs(1)
    assert len(pods("team=etl")) == 2
    for pod in job.pods():
        script = 'echo "$REGION $KEY"; ls /var/run/secrets 2>/dev/null || true'
        seen = kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", script)
        has_token = pod["metadata"]["labels"]["iskra.dev/role"] == "driver"
        assert seen == "north opens\n" + "kubernetes.io\n" * has_token, seen
        assert pod["spec"]["serviceAccountName"] == "etl"
        assert pod["spec"]["enableServiceLinks"] is False
    job.finish()
    assert conditions_in(job.status())["DriverAuthorized"]["status"] == "True"


@thorough
def a_pod_that_kubernetes_refuses_fails_its_job() -> None:
    misspelt = {**VOLUMES[0], "persistentVolumeClaim": {"claim": "lake"}}
    driver = Job.apply("bad-volume", program="startup", volumes=[misspelt])
    main = {"name": "executor", "resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}}
    upside_down = {"template": {"spec": {"containers": [main]}}}
    executor = Job.apply("bad-executor", program="startup", executors=upside_down)
    mistyped = Job.apply("bad-type", program="p", driver={"template": {"spec": {"volumes": 7}}})
    init = {"initContainers": [{"name": "fetch", "command": ["sh", "-c", "exit 6"]}]}
    unready = Job.apply("bad-init", program="p", driver={"template": {"spec": init}})
    assert "persistentVolumeClaim.claim" in driver.wait_for("Failed")["message"]
    assert "less than or equal to cpu limit" in executor.wait_for("Failed")["message"]
    assert "wrong type" in mistyped.wait_for("Failed")["message"]
    assert "fetch exited with code 6" in unready.wait_for("Failed")["message"]


@thorough
def a_driver_over_its_memory_limit_says_so() -> None:
    small = {"resources": {"limits": {"memory": "32Mi"}}}
    job = Job.shell("greedy", "x=x; while :; do x=$x$x; done", driver=small)
    failed = job.wait_for("Failed")
    assert failed["reason"] == "DriverOOMKilled" and "32Mi" in failed["message"], failed


@thorough
def an_error_of_a_megabyte_leaves_the_status_small() -> None:
    script = """x='<'; while [ ${#x} -lt 1000000 ]; do x=$x$x; done
                echo "$x" >"$ISKRA_TERMINATION_FILE"; exit 1"""
    job = Job.shell("wordy", script, backoffLimit=1)
    assert "<<<<" in job.wait_for("Failed")["message"]
    stored = kubectl("get", "ij", job.name, "--output=jsonpath={.status}")
    assert len(stored) < 16 * 1024, len(stored)


@quick
def a_dead_drivers_executors_are_swept() -> None:
    job = Job.apply("killed", program="startup", executors=UNSCHEDULABLE)
    assert "Insufficient cpu" in job.wait_for_reason("Unschedulable")["message"]
    # A pod that the driver knows nothing of, and so would not remove even with time to do so.
    stray = get(job.executors()[0])
    labels = stray["metadata"]["labels"]
    stray["metadata"] = {"name": "stray", "labels": labels}
    kubectl("delete", "pod", job.status()["driverPod"], "--force", "--wait=false")
    assert job.wait_for("Failed")["reason"] == "DriverDeleted"
    kubectl("create", "--filename=-", stdin=json.dumps(stray))
    wait_until("no pod of the job is left", lambda: not job.pods())


@thorough
def deleting_a_running_job_leaves_nothing() -> None:
    job = held_job("unwanted")
    assert job.pods()[0]["metadata"]["finalizers"] == ["iskra.dev/outcome"]
    job.delete()

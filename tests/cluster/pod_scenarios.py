"""Drivers and executors come and go in the middle of a shuffle."""

import json
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import api

from harness import (
    LAKE,
    NAMESPACE,
    CommandError,
    Job,
    Object,
    StagedJob,
    command,
    evict,
    get,
    kubectl,
    operator_pods,
    thorough,
    wait_until,
)

# A map task that is held does not end by itself, so no grace period would be long enough.
HASTY: Object = {"template": {"spec": {"terminationGracePeriodSeconds": 1}}}
SHUFFLE = "/var/run/iskra/shuffle"
# Inside its pod, and with no time to hand anything over.
KILL_THE_EXECUTOR = """cd /proc; for id in [0-9]*; do
                         [ "$(cat "$id/comm")" != staged_job ] || kill -KILL "$id"; done"""


def executor_container(**fields: object) -> Object:
    return {"template": {"spec": {"containers": [{"name": "executor", **fields}]}}}


@thorough
def a_driver_that_is_taken_away_mid_stage_is_retried_or_fails_and_leaves_nothing() -> None:
    ways: dict[str, tuple[Callable[[str], object], str]] = {
        "deleted": (lambda pod: kubectl("delete", "pod", pod, "--wait=false"), "DriverDeleted"),
        "forced": (lambda pod: kubectl("delete", "pod", pod, "--force"), "DriverDeleted"),
        "evicted": (evict, "DriverDisrupted"),
    }
    retried = []
    for name, (take_away, reason) in ways.items():
        once, twice = (
            StagedJob.start(f"{name}-{limit}", 1, backoffLimit=limit, executors=HASTY)
            for limit in (0, 1)
        )
        for job in (once, twice):
            job.wait_for_map_runs(1)
            take_away(job.wait_for_executors(1)["driverPod"])
        assert once.wait_for("Failed")["reason"] == reason, once.status()
        wait_until("no pod of the job is left", lambda job=once: not job.pods())
        retried.append((twice, reason))
    for job, reason in retried:
        job.wait_for_map_runs(2)
        job.finish()
        assert job.status()["lastFailure"]["reason"] == reason, job.status()
        wait_until("only the last driver is left", lambda job=job: len(job.pods()) == 1)


@thorough
def a_job_is_retried_when_its_drivers_node_stops() -> None:
    (operator,) = operator_pods()
    number = "2" if operator["spec"]["nodeName"] == "node1" else "1"
    term = {"key": "kubernetes.io/hostname", "operator": "In", "values": [f"node{number}"]}
    preference = [{"weight": 100, "preference": {"matchExpressions": [term]}}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preference}}
    there = {"template": {"spec": {"affinity": affinity, "terminationGracePeriodSeconds": 1}}}
    job = StagedJob.start("stranded", 1, backoffLimit=1, driver=there, executors=there)
    job.wait_for_map_runs(1)
    assert {pod["spec"]["nodeName"] for pod in job.pods()} == {f"node{number}"}
    command("tests/cluster/cluster", "stop-node", number)
    try:
        job.finish()
        assert job.status()["lastFailure"]["reason"] == "DriverDisrupted", job.status()
        job.delete()
    finally:
        command("tests/cluster/cluster", "start-node", number)


@thorough
def an_executor_over_its_memory_limit_is_named_with_limit_and_stage() -> None:
    small = {"resources": {"limits": {"memory": "64Mi"}}}
    job = StagedJob.start("hoarding", 1, executors=small, conf={"iskra.task.maxFailures": "2"})
    job.signal("greedy", "go")
    message = job.wait_for("Failed")["message"]
    assert "OOMKilled" in message and "64Mi" in message, message
    assert re.search(r"stage \d", message), message
    assert len(job.map_runs()) == 2 and any(pod in message for pod in job.map_runs()), message


@thorough
def evicting_executors_spends_no_budget() -> None:
    conf = {"iskra.task.maxFailures": "1", "iskra.executor.maxNumFailures": "1"}
    job = StagedJob.start("drained", 1, conf=conf, executors=HASTY)
    gone: set[str] = set()
    for runs in (1, 2, 3):
        job.wait_for_map_runs(runs)
        (pod,) = set(job.map_runs()) - gone
        evict(pod)
        gone.add(pod)
    job.finish()


@thorough
def a_crash_loop_of_executors_ends_at_the_budget() -> None:
    events = api.watch(api.pods_of(NAMESPACE), "labelSelector=iskra.dev/job-name=looping")
    dying = executor_container(env=[{"name": "DIE_SAYING", "value": "no licence"}])
    job = StagedJob.start(
        "looping", 1, executors=dying, conf={"iskra.executor.maxNumFailures": "3"}
    )
    message = job.wait_for("Failed")["message"]
    assert "code 9" in message and "no licence" in message, message
    names = set()
    for pod in (event["object"] for event in events):
        if pod["metadata"]["labels"]["iskra.dev/role"] == "executor":
            names.add(pod["metadata"]["name"])
        elif pod["status"]["phase"] == "Failed":
            break
    assert len(names) == 3, names


@thorough
def executors_are_still_launched_after_the_token_is_rotated() -> None:
    # The kubelet rotates only after eight minutes, so the test plays its part. Only a token that
    # is bound to no pod can be revoked, so this one is of an account that the policy leaves alone.
    verbs = "--verb=get,list,watch,create,patch,delete,deletecollection"
    kubectl("create", "serviceaccount", "rotated")
    kubectl("create", "role", "rotated", verbs, "--resource=pods")
    account = f"--serviceaccount={NAMESPACE}:rotated"
    kubectl("create", "rolebinding", "rotated", "--role=rotated", account)
    folder = LAKE / "account"
    folder.mkdir()
    shutil.copy(Path(os.environ["CLUSTER_DIR"], "pki/ca.crt"), folder)
    (folder / "namespace").write_text(NAMESPACE)

    def issue_token(name: str) -> str:
        kubectl("create", "secret", "generic", name)
        bound = ("--bound-object-kind=Secret", f"--bound-object-name={name}")
        token = kubectl("create", "token", "rotated", *bound).strip()
        (folder / "token").write_text(token)
        return token

    def is_valid(token: str) -> bool:
        review = {"kind": "TokenReview", "spec": {"token": token}}
        answer = api.call("POST", "/apis/authentication.k8s.io/v1/tokenreviews", review)
        return bool(answer["status"].get("authenticated"))

    old = issue_token("old-token")
    path = "/var/run/secrets/kubernetes.io/serviceaccount"
    mounts = [{"name": "data", "subPath": "account", "mountPath": path}]
    driver = {"template": {"spec": {"containers": [{"name": "driver", "volumeMounts": mounts}]}}}
    job = StagedJob.start("rotated", 1, driver=driver, executors=HASTY)
    job.wait_for_map_runs(1)
    assert kubectl("exec", job.status()["driverPod"], "--", "cat", f"{path}/token") == old
    issue_token("new-token")
    kubectl("delete", "secret", "old-token")
    wait_until("the old token is refused", lambda: not is_valid(old))
    kubectl("delete", *job.executors())
    job.wait_for_map_runs(2)
    job.finish()


@thorough
def executors_scale_with_the_backlog_and_leave_without_losing_map_output() -> None:
    conf = {"iskra.dynamicAllocation.executorIdleTimeout": "2s"}
    job = StagedJob.start("elastic", 6, conf=conf, executors={"min": 1, "max": 3})
    job.wait_for_map_runs(3)
    job.wait_for_executors(3)
    job.finish_maps()
    wait_until("two have left", lambda: len(job.executors()) == 1)
    job.wait_for_executors(1)
    job.finish()
    assert len(job.map_runs()) == 6 and len(set(job.map_runs())) == 3, job.map_runs()


def host_folder(name: str) -> Path:
    folder = LAKE.parent / name
    folder.mkdir()
    folder.chmod(0o777)
    return folder


def has_data(folder: Path) -> bool:
    return any(file.is_file() and file.stat().st_size > 0 for file in folder.rglob("*"))


def offer_volume(name: str, storage_class: str, mode: str) -> Path:
    folder = host_folder(name)
    spec = {
        "storageClassName": storage_class,
        "accessModes": [mode],
        "capacity": {"storage": "1Gi"},
        "hostPath": {"path": str(folder)},
    }
    api.call("POST", "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": spec})
    return folder


def map_onto(name: str, volume: Object) -> StagedJob:
    """Two executors, of which each has written one map output."""
    job = StagedJob.start(name, 2, executors={"min": 2, "shuffleVolume": volume})
    job.wait_for_map_runs(2)
    job.finish_maps()
    return job


@thorough
def shuffle_files_go_to_an_empty_dir_in_memory() -> None:
    job = map_onto("in-memory", {"emptyDir": {"medium": "Memory", "sizeLimit": "64Mi"}})
    for executor in job.executors():
        kind, size, used = kubectl(
            "exec", executor, "--", "df", "--output=fstype,size,used", SHUFFLE
        ).split()[3:]
        assert (kind, size) == ("tmpfs", "65536") and int(used) > 0, (kind, size, used)
    job.finish()


@thorough
def a_shuffle_that_outgrows_its_empty_dir_fails_the_job_and_names_the_limit() -> None:
    # The one executor holds its map output while the driver waits, so the kubelet has time to
    # measure it. The second action then finds the job failed.
    volume = {"emptyDir": {"sizeLimit": "6Ki"}}
    job = StagedJob.start("outgrown", 8, executors={"shuffleVolume": volume})
    job.finish_maps()
    (first,) = {f"pod/{pod}" for pod in job.map_runs()}
    wait_until("the executor is evicted", lambda: first not in job.executors())
    job.signal("again")
    message = job.wait_for("Failed")["message"]
    assert '"6Ki"' in message and "sizeLimit" in message, message
    assert len(job.map_runs()) == 8, job.map_runs()


@thorough
def shuffle_files_go_to_a_host_path_where_the_namespace_allows_one() -> None:
    folder = host_folder("node-disk")
    volume = {"hostPath": {"path": str(folder)}}
    refused = Job.apply("no-host", program="startup", executors={"shuffleVolume": volume})
    assert "violates PodSecurity" in refused.wait_for("Failed")["message"]
    enforce = ("label", "namespace", NAMESPACE, "--overwrite")
    kubectl(*enforce, "pod-security.kubernetes.io/enforce=privileged")
    try:
        job = map_onto("on-host", volume)
        assert has_data(folder)
        job.finish()
        wait_until("the node's disk is clean", lambda: not any(folder.iterdir()))
    finally:
        kubectl(*enforce, "pod-security.kubernetes.io/enforce=restricted")


@thorough
def shuffle_files_go_to_a_claim_for_each_executor() -> None:
    folders = [offer_volume(f"disk-{number}", "disks", "ReadWriteOnce") for number in (1, 2)]
    job = map_onto("on-claims", {"claimPerExecutor": {"size": "1Gi", "storageClassName": "disks"}})
    assert all(map(has_data, folders))
    job.finish()
    wait_until("the claims are gone", lambda: "on-claims" not in kubectl("get", "pvc"))


def shared_claim(name: str) -> Path:
    """Makes a ReadWriteMany claim, and returns its folder."""
    folder = offer_volume(f"{name}-disk", "shared", "ReadWriteMany")
    claim = get("pvc/lake")
    claim["metadata"] = {"name": name}
    claim["spec"] |= {"storageClassName": "shared", "volumeName": f"{name}-disk"}
    claim["spec"]["resources"]["requests"]["storage"] = "1Gi"
    kubectl("create", "--filename=-", stdin=json.dumps(claim))
    return folder


@thorough
def map_output_on_a_shared_claim_outlives_every_executor() -> None:
    folder = shared_claim("shuffle")
    job = map_onto("on-shared", {"sharedClaim": {"claimName": "shuffle"}})
    assert has_data(folder)
    for executor in job.executors():
        with suppress(CommandError):  # The container may take the command with it.
            kubectl("exec", executor, "--", "sh", "-c", KILL_THE_EXECUTOR)
    first = set(job.map_runs())
    wait_until("both are gone", lambda: not first & {pod[4:] for pod in job.executors()})
    job.finish()
    assert len(job.map_runs()) == 2, job.map_runs()
    wait_until("the claim is clean", lambda: not has_data(folder))

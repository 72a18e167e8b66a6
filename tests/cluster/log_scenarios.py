"""Finding out what went wrong, after the pods have gone."""

import json
from pathlib import Path

from python_scenarios import load_image
from storage_scenarios import AUTHORITY, FROM_SECRET, IN_CLUSTER, TRUST, full_image, lake
from submit_scenarios import Iskra, lake_folder

from harness import (
    PATIENCE,
    VOLUMES,
    Job,
    StagedJob,
    at_the_end,
    command,
    get,
    kubectl,
    quick,
    thorough,
    upgrade,
    wait_until,
)

GREEDY_SCRIPT = """
from iskra import SparkContext

def greedy(n):
    print("about to load everything")
    return len(b"x" * (1 << 30))

SparkContext().range(1).map(greedy).collect()
"""

KILLED_SCRIPT = """
import os, pathlib, time
from iskra import SparkContext

SparkContext().range(3, numSlices=1).foreach(lambda n: print("task saw", n))
print("the driver's first words")
while not pathlib.Path("/data/killed/go").exists():
    time.sleep(0.05)
print("the driver's last words")
os.kill(os.getpid(), 9)
"""


def logs(*args: str, variables: tuple[str, ...] = ()) -> str:
    return Iskra("logs", *args, variables=variables).ends().out


def events_of(job: Job, reason: str) -> list[str]:
    selector = f"--field-selector=involvedObject.name={job.name},reason={reason}"
    return [event["message"] for event in get("events", selector)["items"]]


@quick
def a_lost_executor_is_in_the_status_and_in_an_event() -> None:
    job = StagedJob.start("depleted", 2)
    job.wait_for_map_runs(1)
    kubectl("delete", job.executors()[0], "--grace-period=0", "--force")
    status = job.wait_for_status("has a loss", lambda now: now.get("progress", {}).get("losses"))
    (loss,) = status["progress"]["losses"]
    assert (loss["executor"], status["progress"]["executorsLost"]) == (1, 1), status
    wait_until("there is an Event", lambda: events_of(job, "ExecutorLost"))
    job.finish()
    assert events_of(job, "ExecutorLost") == [f"executor 1 {loss['cause']}"]
    assert loss["cause"] in Iskra("status", job.name).ends().out


@thorough
def a_python_task_over_its_memory_limit_says_so_with_the_end_of_its_log() -> None:
    load_image()
    job = Job.apply(
        "greedy",
        script=GREEDY_SCRIPT,
        conf={"iskra.task.maxFailures": "1"},
        executors={"resources": {"limits": {"memory": "200Mi"}}},
    )
    message = job.wait_for("Failed")["message"]
    assert "memory" in message and "200" in message, message
    assert "log ends with:\nabout to load everything" in message, message
    wait_until("the executors are gone", lambda: not job.executors())
    assert logs(job.name, "--executor=1") == "about to load everything\n"


@thorough
def a_job_that_starts_with_too_few_executors_says_so() -> None:
    # Each of the two nodes has room for one.
    job = StagedJob.start("short", 2, executors={"min": 4, "resources": {"limits": {"cpu": "6"}}})
    job.finish()
    assert "only 2 of 4 executors have joined" in job.log(), job.log()
    assert "Insufficient cpu" in job.log(), job.log()


def start_doomed_job(name: str, folder: str, **spec: object) -> tuple[Job, Path]:
    load_image()
    gate = lake_folder("killed")
    conf = {"iskra.eventLog.dir": folder}
    job = Job.apply(name, script=KILLED_SCRIPT, conf=conf, **({"volumes": VOLUMES} | spec))
    job.wait_for_status("has a log", lambda now: now.get("eventLog"))
    return job, gate


def kill_and_remove(job: Job, gate: Path) -> None:
    (gate / "go").touch()
    job.wait_for("Failed")
    assert "the driver's last words" in job.log(), job.log()
    kubectl("delete", "pods", f"--selector={job.selector}")
    (gate / "go").unlink()
    gate.rmdir()


def await_history_server() -> None:
    kubectl("rollout", "status", "deployment/iskra-history", f"--timeout={PATIENCE}s")


def from_history_server(path: str) -> str:
    return kubectl("exec", "deployment/iskra-history", "--", "iskra", "logs", path)


@thorough
@at_the_end
def logs_on_a_claim_come_from_the_history_server_after_their_pods() -> None:
    upgrade("history.enabled=true,history.claim=lake,history.dir=history")
    await_history_server()
    assert not kubectl("get", "service", "iskra-history", "--ignore-not-found")
    job, gate = start_doomed_job("claimed", "/data/history")
    stored = job.status()["eventLog"].replace("/data", "/claim")
    wait_until("the log is stored", lambda: "first words" in from_history_server(stored))
    kill_and_remove(job, gate)
    assert logs(job.name, "--executor=1") == "task saw 0\ntask saw 1\ntask saw 2\n"
    assert "the driver's first words" in logs(job.name)
    with Iskra("ui", job.name) as forward:
        wait_until("the port is forwarded", lambda: "-> 18080" in forward.out)
    upgrade("history.enabled=false")
    wait_until("the server is gone", lambda: "iskra-history" not in kubectl("get", "pods"))
    Iskra("logs", job.name).ends(2, saying="run iskra logs /data/history/app-")


@thorough
@at_the_end
def logs_on_a_store_are_read_directly_and_by_an_exposed_history_server() -> None:
    full_image()
    with lake() as s3:
        history = {"enabled": True, "dir": "s3://lake/logs", "expose": True, "envFrom": FROM_SECRET}
        history |= {"env": [TRUST], "volumes": [AUTHORITY]}
        upgrade(f"history={json.dumps(history)}", option="--set-json")
        await_history_server()
        access = {"env": [TRUST], "envFrom": FROM_SECRET, "volumes": [*VOLUMES, AUTHORITY]}
        job, gate = start_doomed_job("stored", "s3://lake/logs", **access)
        application = job.status()["eventLog"].rpartition("/")[2]
        service = get("service", "iskra-history")["spec"]["clusterIP"]
        url = f"http://{service}:18080/api/v1/applications/{application}/logs/driver"
        curl = (*IN_CLUSTER, "curl", "-s", "--noproxy", "*", url)
        wait_until("the log is stored", lambda: "first words" in command(*curl))
        kill_and_remove(job, gate)
        upgrade("history.enabled=false")
        own = (*s3.variables, f"SSL_CERT_FILE={s3.authority}", f"AWS_CA_BUNDLE={s3.authority}")
        assert logs(job.name, "--executor=1", "--tail=1", variables=own) == "task saw 2\n"

"""`make bench-cluster`. docs/performance.md gives the method of each figure."""

import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import api
from api import Object

from harness import NAMESPACE, NOWHERE, Job, job_object, kubectl, operator_memory, pods, wait_until

JOBS = api.jobs_of(NAMESPACE)
PODS = api.pods_of(NAMESPACE)
CROWD = 1000


def unscheduled_job(name: str) -> Object:
    return job_object(name, program="startup", driver=NOWHERE)


def await_new_pods(events: Iterator[Object], count: int) -> float:
    for event in events:
        count -= event["type"] == "ADDED"
        if count == 0:
            return time.monotonic()
    raise TimeoutError(f"the watch ended with {count} pods to come")


def seconds_to_complete() -> list[float]:
    times = []
    for _ in range(7):
        start = time.monotonic()
        kubectl("apply", "--filename=manifests/examples/startup.yaml")
        kubectl("wait", "--for=condition=Complete", "ij/startup", "--timeout=120s")
        times.append(time.monotonic() - start)
        job = Job("startup")
        assert job.log().count("joined") == 2, job.log()
        job.delete()
    return times


def milliseconds_to_driver() -> list[float]:
    times = []
    events = api.watch(PODS)
    with closing(api.connect()) as connection:
        for number in range(51):
            start = time.monotonic()
            api.exchange(connection, "POST", JOBS, unscheduled_job(f"single-{number}"))
            times.append(1000 * (await_new_pods(events, 1) - start))
            Job(f"single-{number}").wait_for_reason("Unschedulable")
    return times


def seconds_for_a_crowd() -> tuple[float, float, float]:
    """Until the server has all jobs, until all have a driver, and until all say why they wait."""
    pod_events, job_events = api.watch(PODS), api.watch(JOBS)

    def await_reasons() -> float:
        waiting = set()
        for event in job_events:
            if event["object"].get("status", {}).get("reason") == "Unschedulable":
                waiting.add(event["object"]["metadata"]["name"])
            if len(waiting) == CROWD:
                return time.monotonic()
        raise TimeoutError(f"the watch ended after {len(waiting)} jobs")

    with ThreadPoolExecutor() as pool:
        created = pool.submit(await_new_pods, pod_events, CROWD)
        explained = pool.submit(await_reasons)
        start = time.monotonic()
        api.create_all(JOBS, [unscheduled_job(f"crowd-{number}") for number in range(CROWD)])
        return time.monotonic() - start, created.result() - start, explained.result() - start


def seconds_for_schedules() -> float:
    """From the minute at which all schedules are due until each has a run with a driver."""
    api.call("DELETE", JOBS)
    wait_until("the crowd is gone", lambda: not pods("iskra.dev/role"))
    due = (int(time.time()) // 60 + 2) * 60
    spec = {
        "schedule": time.strftime("%M %H * * *", time.gmtime(due)),
        "jobTemplate": {"spec": unscheduled_job("")["spec"]},
    }
    kind = {"apiVersion": "iskra.dev/v1", "kind": "IskraCronJob", "spec": spec}
    schedules = [{**kind, "metadata": {"name": f"nightly-{number}"}} for number in range(CROWD)]
    events = api.watch(PODS)
    api.create_all(api.cron_jobs_of(NAMESPACE), schedules)
    assert time.time() < due, "the schedules were created too late"
    await_new_pods(events, CROWD)
    return time.time() - due


def image_megabytes(name: str) -> float:
    """Of the archive that the nodes loaded, whose layers are not compressed."""
    (archive,) = Path(os.environ["CLUSTER_DIR"], "images").glob(f"iskra-{name}+*.tar")
    return archive.stat().st_size / 1e6


def row(measure: str, value: float, target: int, unit: str, note: str = "") -> str:
    verdict = "met" if value < target else "MISSED"
    return f"| {measure} | {value:.1f} {unit} | under {target} {unit} | {verdict} | {note} |"


def median_row(measure: str, values: list[float], target: int, unit: str) -> str:
    spread = f"median of {len(values)}, from {min(values):.1f} to {max(values):.1f}"
    return row(measure, statistics.median(values), target, unit, spread)


def report() -> str:
    machine = f"{os.cpu_count()} cores for the whole cluster; load {os.getloadavg()[0]:.1f} before"
    complete = seconds_to_complete()
    driver = milliseconds_to_driver()
    applied, created, explained = seconds_for_a_crowd()
    phases = f"applying took {applied:.1f} s; all showed why they wait after {explained:.1f} s"
    lines = [
        machine,
        "",
        "| Measure | Result | Target | | Note |",
        "|---|---|---|---|---|",
        median_row("Apply to driver pod created", driver, 100, "ms"),
        median_row("Apply to Complete, two executors", complete, 6, "s"),
        row(f"{CROWD:,} jobs at once: all drivers created", created, 20, "s", phases),
        row(f"{CROWD:,} schedules at once: all drivers created", seconds_for_schedules(), 60, "s"),
        row("The operator's peak memory", operator_memory("VmHWM") / 2**20, 50, "MiB"),
        row("Executor image", image_megabytes("executor"), 120, "MB"),
        row("Operator image", image_megabytes("operator"), 50, "MB"),
    ]
    return "\n".join(lines) + "\n"

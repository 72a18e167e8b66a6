"""IskraCronJobs. A scenario makes a run due by moving the status back, and not by waiting."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import api
from api import Object
from proxy import Request, in_place_of_the_operator
from submit_scenarios import Iskra

from harness import (
    LAKE,
    NAMESPACE,
    VOLUMES,
    Job,
    get,
    kubectl,
    quick,
    quota,
    refusal_of,
    thorough,
    wait_until,
)

ZONE = "Asia/Kathmandu"  # It is 5:45 ahead of UTC, and has no summer time.


def shell_spec(script: str, **spec: object) -> Object:
    return {"program": "sh", "args": ["-c", script], "volumes": VOLUMES, **spec}


class Schedule:
    """A schedule whose last time was some minutes ago, and whose next is almost a day away."""

    def __init__(self, name: str, job: Object, **spec: object) -> None:
        self.name = name
        self.path = f"{api.cron_jobs_of(NAMESPACE)}/{name}"
        self.now = datetime.now(ZoneInfo(ZONE)).replace(second=0, microsecond=0)
        template = {"metadata": {"labels": {"team": "sales"}}, "spec": job}
        spec = {"schedule": self.at(0), "timeZone": ZONE, "jobTemplate": template, **spec}
        kind = {"apiVersion": "iskra.dev/v1", "kind": "IskraCronJob"}
        whole = {**kind, "metadata": {"name": name}, "spec": spec}
        kubectl("create", "--filename=-", stdin=json.dumps(whole))

    def time(self, minutes_ago: int) -> datetime:
        return self.now - timedelta(minutes=minutes_ago)

    def at(self, minutes_ago: int) -> str:
        return f"{self.time(minutes_ago):%M %H} * * *"

    def patch(self, **spec: object) -> None:
        kubectl("patch", "icj", self.name, "--type=merge", "-p", json.dumps({"spec": spec}))
        generation = api.call("GET", self.path)["metadata"]["generation"]
        wait_until("it is seen", lambda: self.status().get("observedGeneration") == generation)

    def status(self) -> Object:
        status: Object = api.call("GET", self.path).get("status", {})
        return status

    def wait_for_reason(self, reason: str) -> str:
        wait_until(f"{self.name} shows {reason}", lambda: self.status().get("reason") == reason)
        return str(self.status()["message"])

    def rewind(self, minutes_ago: int) -> None:
        """Sets the status to what it was just before that time."""
        due = self.time(minutes_ago).astimezone(UTC)
        last = (due - timedelta(seconds=30)).isoformat()
        status = {"status": {"nextScheduleTime": due.isoformat(), "lastScheduleTime": last}}
        patch = ("--subresource=status", "--type=merge", "-p", json.dumps(status))
        kubectl("patch", "icj", self.name, *patch)

    def make_due(self, minutes_ago: int) -> Job:
        self.patch(schedule=self.at(minutes_ago))
        self.rewind(minutes_ago)
        return Job(f"{self.name}-{int(self.time(minutes_ago).timestamp()) // 60}")

    def start_run(self, minutes_ago: int) -> Job:
        run = self.make_due(minutes_ago)
        wait_until("its run exists", lambda: run.name in self.runs())
        return run

    def runs(self) -> list[str]:
        found = get("ij", f"--selector=iskra.dev/cron-job={self.name}")["items"]
        return sorted(run["metadata"]["name"] for run in found)


@quick
def a_schedule_starts_runs_that_know_their_time_and_keeps_the_last() -> None:
    script = 'echo "for $ISKRA_SCHEDULED_TIME"'
    nightly = Schedule("nightly", shell_spec(script), successfulJobsHistoryLimit=1)
    for minutes_ago in (9, 8):
        run = nightly.start_run(minutes_ago)
        run.wait_for("Complete")
        assert run.log() == f"for {nightly.time(minutes_ago).isoformat()}\n", run.log()
    assert run.pods()[0]["metadata"]["labels"]["team"] == "sales"
    wait_until("only the last is kept", lambda: nightly.runs() == [run.name])
    wait_until("none is active", lambda: "active" not in nightly.status())
    status = nightly.status()
    assert status["lastSuccessfulTime"] == run.status()["completionTime"], status
    assert datetime.fromisoformat(status["nextScheduleTime"]) == nightly.time(8 - 24 * 60), status


@quick
def a_bad_schedule_is_refused_at_apply_or_else_shown() -> None:
    def refusal(job: Object | None = None, name: str = "bad", **spec: object) -> str:
        return refusal_of(lambda: Schedule(name, job or {"program": "p"}, **spec))

    for schedule in ("* * * *", "60 * * * *", "0 0 * * 7", "*/0 * * * *", "@every 1h"):
        assert "five fields" in refusal(schedule=schedule), schedule
    assert "in timeZone" in refusal(schedule="CRON_TZ=UTC 0 2 * * *")
    for zone in ("Europe/Berlim", "+01:00", "Local"):
        assert "name of a time zone" in refusal(timeZone=zone), zone
    assert "at most 52" in refusal(name="n" * 53)
    assert "either program or script" in refusal({"args": []})
    assert "nobody is there" in refusal({"program": "p", "deployMode": "client"})
    never = Schedule("never", {"program": "p"}, schedule=" 0,30/5  1-3 30 FEB ?")
    assert "never runs" in never.wait_for_reason("InvalidSchedule")


@thorough
def a_schedule_runs_by_the_clock_and_takes_its_runs_along_when_deleted() -> None:
    often = Schedule("often", shell_spec("true"), schedule="* * * * *")
    wait_until("a minute begins", often.runs)
    run = get("ij", often.runs()[0])["metadata"]
    created, scheduled = run["creationTimestamp"], run["annotations"]["iskra.dev/scheduled-time"]
    assert created >= scheduled and created[:16] == scheduled[:16], run
    Job(run["name"]).wait_for("Complete")
    wait_until("it has an Event", lambda: "RunStarted" in kubectl("events", "--for=icj/often"))
    kubectl("delete", "icj", "often")
    wait_until("its runs are gone", lambda: not often.runs())


@thorough
def runs_of_a_schedule_wait_replace_or_are_missed_as_it_says() -> None:
    # Each driver takes two seconds to stop, and notes when it starts and stops.
    script = """trap 'sleep 2; echo stop >>/data/turns; exit 1' TERM; echo start >>/data/turns
                while :; do sleep 0.1; done"""
    turns = Schedule("turns", shell_spec(script), concurrencyPolicy="Forbid")
    first = turns.start_run(9)
    wait_until("it runs", (LAKE / "turns").exists)
    second = turns.make_due(8)
    assert first.name in turns.wait_for_reason("RunActive")
    turns.patch(concurrencyPolicy="Replace")
    wait_until("it is replaced", lambda: turns.runs() == [second.name])
    wait_until("that runs", lambda: (LAKE / "turns").read_text().count("start") == 2)
    assert (LAKE / "turns").read_text().split() == ["start", "stop", "start"]

    turns.patch(startingDeadlineSeconds=60)
    turns.make_due(7)
    assert "within 60 s" in turns.wait_for_reason("Missed")
    assert turns.runs() == [second.name]


@thorough
def a_run_that_cannot_be_created_shows_and_starts_once_it_can() -> None:
    refused = Schedule("refused", shell_spec("true"))
    with quota("no-jobs", "count/iskrajobs.iskra.dev=0"):
        run = refused.make_due(1)
        assert "exceeded quota" in refused.wait_for_reason("RunNotCreated")
    wait_until("it is created", refused.runs)
    run.wait_for("Complete")


@thorough
def a_run_starts_once_though_the_operator_is_killed_after_each_write() -> None:
    once = Schedule("once", shell_spec("echo run >>/data/once", ttlSecondsAfterFinished=0))
    once.patch(schedule=once.at(1))
    has_lost_a_run = False
    with in_place_of_the_operator() as proxy:

        def kill(request: Request) -> bool:
            nonlocal has_lost_a_run
            proxy.kill_operator()
            if request.method == "POST" and "/iskrajobs?" in request.path and not has_lost_a_run:
                has_lost_a_run = True
                api.call("DELETE", api.jobs_of(NAMESPACE))
            return True

        def is_over() -> bool:
            proxy.start_operator()
            return (LAKE / "once").exists() and not once.runs() and "active" not in once.status()

        proxy.lose_answer = kill
        once.rewind(1)
        wait_until("the run has ended and is gone", is_over)
    once.patch(failedJobsHistoryLimit=2)
    assert has_lost_a_run and len(proxy.created_pods) == 1, proxy.created_pods
    assert not once.runs() and (LAKE / "once").read_text() == "run\n"


@thorough
def iskra_starts_a_run_of_a_schedule_now() -> None:
    script = 'echo "for $ISKRA_SCHEDULED_TIME"; exit 3'
    paused = Schedule("paused", shell_spec(script), suspend=True)
    with Iskra("trigger", "paused", "--time", "2026-03-01T00:00:00Z") as client:
        client.ends(3)
        assert "for 2026-03-01T05:45:00+05:45" in client.out, client.out
    paused.patch(failedJobsHistoryLimit=2)
    assert len(paused.runs()) == 1 and "lastScheduleTime" not in paused.status()

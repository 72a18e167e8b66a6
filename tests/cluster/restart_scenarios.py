"""Drivers that the cluster takes away, and that start again with no set-up."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pod_scenarios import shared_claim
from python_scenarios import load_image
from submit_scenarios import lake_folder, submit

from harness import (
    PATIENCE,
    VOLUMES,
    Job,
    await_operator,
    evict,
    get,
    kubectl,
    thorough,
    wait_until,
)

# Each task leaves a file in ran/ that names its stage. The last task of the second save waits.
TWO_SAVES = """
import pathlib, sys, time, uuid
from iskra import SparkContext

folder = sys.argv[1]

def noted(stage):
    def note(index, records):
        pathlib.Path(folder, "ran", f"{stage}-{index}-{uuid.uuid4()}").touch()
        while stage == "second" and index == 2 and not pathlib.Path(folder, "go").exists():
            time.sleep(0.05)
        return records
    return note

sc = SparkContext()
pairs = sc.range(0, 100_000, 1, 4).mapPartitionsWithIndex(noted("map")).map(lambda n: (n % 50, n))
sums = pairs.reduceByKey(lambda a, b: a + b, 3)
sums.mapPartitionsWithIndex(noted("first")).saveAsTextFile(folder + "/sums")
doubled = sums.mapValues(lambda total: 2 * total).mapPartitionsWithIndex(noted("second"))
doubled.saveAsTextFile(folder + "/doubled")
"""

FOREACH = """
import pathlib, sys, time
from iskra import SparkContext

def act(_, folder=sys.argv[1]):
    pathlib.Path(folder, "acted").touch()
    time.sleep(3600)

SparkContext().range(1, numSlices=1).foreach(act)
"""

# No task is packed with the one that waits, and executors that are deleted do not linger.
CONF = {"iskra.adaptive.enabled": "false", "iskra.executor.handOffTimeout": "1s"}


def folder_for(name: str) -> Path:
    load_image()
    folder = lake_folder(name)
    lake_folder(f"{name}/ran")
    return folder


def runs_of(folder: Path, stage: str) -> int:
    return len(list((folder / "ran").glob(f"{stage}-*")))


def await_second_save(job: Job, folder: Path) -> str:
    """Returns the driver's pod, once only the last task is left."""
    job.wait_for_status("is in its second save", lambda _: any(folder.glob("ran/second-2-*")))
    status = job.wait_for_status("can be restarted", lambda now: now.get("restartable"))
    return str(status["driverPod"])


@contextmanager
def drained(pod: str) -> Iterator[None]:
    node = get("pod", pod)["spec"]["nodeName"]
    try:
        kubectl("drain", node, "--delete-emptydir-data", "--force", f"--timeout={PATIENCE}s")
        yield
    finally:
        kubectl("uncordon", node)
        await_operator()


def assert_has_saved_both(folder: Path) -> None:
    for name, factor in (("sums", 1), ("doubled", 2)):
        lines = [line for part in folder.glob(f"{name}/part-*") for line in part.open()]
        expected = [f"({key}, {factor * sum(range(key, 100_000, 50))})\n" for key in range(50)]
        assert sorted(lines) == sorted(expected), lines
    assert not list(folder.glob(".iskra-staging-*"))


def survive_a_drain(name: str, **spec: object) -> tuple[Job, Path]:
    folder = folder_for(name)
    job = Job.apply(name, script=TWO_SAVES, args=[f"/data/{name}"], volumes=VOLUMES, **spec)
    driver = await_second_save(job, folder)
    first_save = (folder / "sums/_SUCCESS").stat().st_ino
    with drained(driver):
        (folder / "go").touch()
        job.wait_for("Complete")
    status = job.status()
    assert status["attempts"] == 2 and status["lastFailure"]["reason"] == "DriverDisrupted", status
    assert (folder / "sums/_SUCCESS").stat().st_ino == first_save
    assert_has_saved_both(folder)
    return job, folder


@thorough
def a_job_with_a_default_manifest_survives_a_drain_during_its_second_save() -> None:
    job, _ = survive_a_drain("drained-driver")
    assert "is not applied again" in job.log(), job.log()


@thorough
def a_job_with_a_shared_claim_repeats_no_finished_stage_after_a_drain() -> None:
    claim = shared_claim("journals")
    executors = {"shuffleVolume": {"sharedClaim": {"claimName": "journals"}}}
    job, folder = survive_a_drain("continued", executors=executors, conf=CONF)
    assert (runs_of(folder, "map"), runs_of(folder, "first")) == (4, 3), job.log()
    assert re.search(r"\d+ tasks", job.status()["progress"]["resumed"]), job.status()
    assert not list((claim / "iskra-resume").iterdir())


@thorough
def a_driver_that_has_started_a_foreach_is_not_restarted() -> None:
    folder = folder_for("acting")
    job = Job.apply("acting", script=FOREACH, args=["/data/acting"], volumes=VOLUMES, conf=CONF)
    job.wait_for_status("runs its foreach", lambda _: (folder / "acted").exists())
    evict(job.wait_for_executors(1)["driverPod"])
    failure = job.wait_for("Failed")
    assert failure["reason"] == "DriverDisrupted" and "foreach" in failure["message"], failure


@thorough
def files_that_were_sent_along_outlast_an_eviction_and_a_suspension() -> None:
    folder = folder_for("kept")
    options = [f"--conf={key}={value}" for key, value in CONF.items()]
    options += ["--conf=iskra.resume.dir=/data/kept/resume", "--volume=lake:/data", "--no-wait"]
    files = [f"--files={folder}/data", f"--py-files={folder}/lib.py"]
    (folder / "data").write_bytes(bytes(range(256)) * 10_000)
    (folder / "job.py").write_text(TWO_SAVES + "import lib\n")
    (folder / "lib.py").write_text("print('the module has arrived')\n")
    submit("cluster", "kept", *options, *files, f"{folder}/job.py", "/data/kept").ends()
    job = Job("kept")
    assert "upload" in get("ij", "kept")["spec"]
    evict(await_second_save(job, folder))
    job.wait_for_status(
        "is in its second attempt", lambda _: len([*folder.glob("ran/second-2-*")]) > 1
    )
    job.patch(suspend=True)
    wait_until("the job has no pod", lambda: not job.pods())
    (folder / "go").touch()
    job.patch(suspend=False)
    job.wait_for("Complete")
    assert job.status()["attempts"] == 3 and "the module has arrived" in job.log(), job.log()
    assert_has_saved_both(folder)
    assert (runs_of(folder, "map"), runs_of(folder, "first")) == (4, 3), job.log()
    assert not list((folder / "resume").iterdir())

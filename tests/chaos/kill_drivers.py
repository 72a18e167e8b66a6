"""Kills a job's driver at random times, runs it again, and compares its files with a calm run's.

usage: kill_drivers.py RUNS [FIRST_SEED]

Even seeds save to a disk, and odd ones to S3. A seed fixes the signals and their times, but not
where in the job each of them lands. It needs tests/storage on PYTHONPATH.
"""

import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from s3_server import SeaweedFs
from servers import enter_own_network
from store_case import BUILD, SHORT_LEASE, Folder, StoreCase, write_job_file

PROGRAM = BUILD / "tests/chaos/saving_job"
HANG_SECONDS = 120
OLD_FILES = {
    "log/group=0/old.json": b'{"key": 1, "total": 5}\n',
    "table/group=9/old.json": b'{"key": 2, "total": 7}\n',
}
# Whether the driver is an IskraJob's, and whether it has a resume folder.
KINDS = [(True, False), (True, True), (False, True)]
SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]
# What the log of a later attempt says, and what the tally calls it.
EVENTS = {
    "is not applied again": "attempts that skipped a committed save",
    "finishing the commit": "attempts that finished a commit",
    "was cut off while it committed": "attempts that resolved an update",
    " resumed": "attempts that resumed tasks",
}

Files = list[tuple[str, bytes]]


class Run(StoreCase):
    """All the attempts of one job."""

    def __init__(self, store: Folder | SeaweedFs, work: Path, is_job: bool, resumes: bool) -> None:
        self.store, self.work, self.is_job, self.resumes = store, work, is_job, resumes
        self.folder = work.name
        self.attempts = 0
        self.log = ""
        (work / "scratch").mkdir()
        self.put_all(f"{self.folder}/out", OLD_FILES)

    def executors(self) -> list[int]:
        """Every process with this run's own scratch folder in its arguments."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"--scratch {self.work}/" in (process / "cmdline").read_text("latin-1"):
                    found.append(int(process.name))
        return found

    def run_once(self, executors: int, seconds: float, number: int) -> subprocess.Popen[str]:
        """Runs an attempt, and sends it the signal if it lasts that long."""
        self.attempts += 1
        root = f"{self.store.root}/{self.folder}"
        conf = {
            "iskra.master": f"local-cluster[{executors},1,128]",
            "iskra.local.dir": str(self.work / "scratch"),
            "iskra.checkpoint.dir": f"{root}/checkpoints",
            "iskra.ui.enabled": "false",
        }
        if self.resumes:
            conf["iskra.resume.dir"] = f"{root}/resume"
        variables = dict(SHORT_LEASE)
        if self.is_job:
            variables["ISKRA_JOB_FILE"] = write_job_file(self.work, self.folder, self.attempts)
        with (
            (self.work / "log").open("w") as log,
            subprocess.Popen(
                [PROGRAM, f"{root}/out"],
                env=self.environment(conf, **variables),
                stdout=log,
                stderr=log,
                text=True,
            ) as driver,
        ):
            try:
                with suppress(subprocess.TimeoutExpired):
                    driver.wait(seconds)
                driver.send_signal(number)
                driver.wait(HANG_SECONDS)
            finally:
                driver.kill()
        self.await_executors()
        self.log += f"---- attempt {self.attempts}: {driver.returncode}\n{self.last_log()}"
        return driver

    def await_executors(self) -> None:
        deadline = time.monotonic() + HANG_SECONDS
        while left := self.executors():
            if time.monotonic() > deadline:
                for process in left:
                    os.kill(process, signal.SIGKILL)
                raise AssertionError("executors were left behind")
            time.sleep(0.02)

    def last_log(self) -> str:
        return (self.work / "log").read_text(errors="replace")

    def go(self, dice: random.Random, kills: int, seconds: float, tally: Counter[str]) -> Files:
        """Returns the output, without the tokens in its names."""
        has_exited = False
        for kills_left in range(kills, -1, -1):
            delay = dice.uniform(0, seconds) if kills_left else HANG_SECONDS
            number = dice.choice(SIGNALS)
            code = self.run_once(dice.randint(1, 3), delay, number).returncode
            log = self.last_log()
            tally.update(what for words, what in EVENTS.items() if words in log)
            if has_exited := code == 0:
                break
            assert kills_left, "the last attempt failed"
            assert code in (-number, 128 + number), "an attempt failed by itself"
            tally[f"drivers that got {number.name}"] += 1
            # Outside Kubernetes, the next run of a program that has succeeded is a new job.
            if "done" in log.splitlines() and not self.is_job:
                break
        files = self.store.files(f"{self.folder}/out")
        if self.is_job or not has_exited:
            files = {name: data for name, data in files.items() if "/.iskra-saves/" not in name}
        uploads = self.store.unfinished(self.folder)
        # Without a journal, each attempt has a folder of its own for checkpoints, and leaves it.
        uploads = [key for key in uploads if self.resumes or "/checkpoints/" not in key]
        assert not uploads, f"uploads were left behind: {uploads}"
        assert not has_exited or not self.store.files(f"{self.folder}/resume"), "the journal stays"
        return sorted((re.sub(r"-[\da-f]{16,}", "", name), data) for name, data in files.items())


def calm_run(store: Folder | SeaweedFs) -> tuple[Files, float]:
    """Returns the output of a plain run, and the seconds of an IskraJob with a resume folder."""
    outputs = []
    for protected in (False, True):
        with tempfile.TemporaryDirectory() as work:
            start = time.monotonic()
            run = Run(store, Path(work), is_job=protected, resumes=protected)
            try:
                outputs.append(run.go(random.Random(0), 0, 0, Counter()))
            except AssertionError as error:
                sys.exit(f"{run.log}\na calm run: {error}")
    assert outputs[0] == outputs[1], "the calm runs differ"
    assert sum(data.count(b"\n") for name, data in outputs[0] if name.startswith("new/")) == 20_011
    return outputs[0], time.monotonic() - start


def main(runs: str, first_seed: str = "0") -> None:
    tally: Counter[str] = Counter()
    with closing(Folder()) as disk, closing(SeaweedFs()) as s3:
        # No fault is injected into requests, so they need not pass the tests' slow proxy.
        s3.environment["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{s3.s3.port}"
        stores = [("a disk", disk, *calm_run(disk)), ("S3", s3, *calm_run(s3))]
        for seed in range(int(first_seed), int(first_seed) + int(runs)):
            name, store, expected, seconds = stores[seed % 2]
            dice = random.Random(seed)
            with tempfile.TemporaryDirectory() as work:
                run = Run(store, Path(work), *dice.choice(KINDS))
                try:
                    found = run.go(dice, dice.randint(1, 3), seconds, tally)
                    odd = {file[0] for file in set(found) ^ set(expected)}
                    assert found == expected, f"these files are wrong: {json.dumps(sorted(odd))}"
                except (AssertionError, subprocess.TimeoutExpired) as error:
                    sys.exit(f"{run.log}\nseed {seed}: {error}")
            tally[f"runs on {name} with the right bytes"] += 1
            print(f"seed {seed} is right", flush=True)
    print(*(f"{count:5} {what}" for what, count in sorted(tally.items())), sep="\n")


if __name__ == "__main__":
    enter_own_network()
    main(*sys.argv[1:])

"""Times one process."""

import resource
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass

from harness.kit import BenchError


@dataclass(frozen=True, order=True)
class Seconds:
    wall: float
    cpu: float


@dataclass(frozen=True)
class Measurement:
    process: Seconds  # Start-up and the first job; later jobs are deducted.
    rss_mb: int
    jobs: tuple[Seconds, ...]  # As the process reported them. Iskra reports none.

    @property
    def warm_job(self) -> Seconds:
        return min(self.jobs[1:])

    def __str__(self) -> str:
        row = f"wall {self.process.wall:7.3f}  cpu {self.process.cpu:6.2f}  rss_mb {self.rss_mb:5}"
        if self.jobs:
            row += f"  job {self.jobs[0].wall:6.2f}"
        if len(self.jobs) > 1:
            row += f"  warm_job {self.warm_job.wall:6.2f}  warm_cpu {self.warm_job.cpu:6.2f}"
        return row


def best_of(runs: list[Measurement]) -> Measurement:
    """The time of the fastest process, with the most memory of any."""
    return Measurement(min(run.process for run in runs), max(run.rss_mb for run in runs), ())


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str], jobs: int = 0) -> Measurement:
    """Runs a command that prints "job WALL CPU" for each of its `jobs`."""
    with tempfile.NamedTemporaryFile("r") as peak:
        # A child's peak memory starts from its parent's, so the parent must be small: GNU time.
        timed = ["time", "--format=%M", f"--output={peak.name}", *command]
        wall, cpu = time.perf_counter(), cpu_of_children()
        result = subprocess.run(timed, capture_output=True, text=True, errors="replace")
        wall, cpu = time.perf_counter() - wall, cpu_of_children() - cpu
        reports = [line.split() for line in result.stdout.splitlines() if line.startswith("job ")]
        if result.returncode != 0 or len(reports) != jobs:
            raise BenchError(f"this failed: {shlex.join(command)}\n{result.stderr[-4000:]}")
        rss_mb = int(peak.read()) // 1024
    times = tuple(Seconds(float(report[1]), float(report[2])) for report in reports)
    wall -= sum(job.wall for job in times[1:])
    cpu -= sum(job.cpu for job in times[1:])
    return Measurement(Seconds(wall, cpu), rss_mb, times)

"""The table of what a resume folder costs, and of what it saves when the driver is killed."""

import re
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.answers import compare
from harness.kit import INPUTS, BenchError
from harness.markdown import Table, seconds
from harness.paired import cost_of, summary
from harness.peers import ISKRA, Iskra
from harness.trials import Trials

KILLED_AT = 0.8
# A line of iskra.task.trace for a task that has computed its partition.
FINISHED_TASK = re.compile(r" (stage \d+ partition \d+), done in ")


@dataclass(frozen=True)
class Run:
    wall: float
    has_succeeded: bool
    tasks: dict[str, float]  # How long before the end of the run each has finished.


def run(command: list[str], kill_after: float | None = None) -> Run:
    limit = [] if kill_after is None else ["timeout", "--foreground", "-sKILL", str(kill_after)]
    start, log, finished = time.perf_counter(), "", {}
    with subprocess.Popen([*limit, *command], stderr=subprocess.PIPE, text=True) as driver:
        for line in driver.stderr or ():
            log += line
            if task := FINISHED_TASK.search(line):
                finished[task[1]] = time.perf_counter()
    end = time.perf_counter()
    if driver.returncode != 0 and kill_after is None:
        raise BenchError(f"this run failed:\n{log[-4000:]}")
    ages = {task: end - moment for task, moment in finished.items()}
    return Run(end - start, driver.returncode == 0, ages)


def killed_pagerank(data: Path, folder: Path, rounds: int) -> str:
    peer = Iskra("iskra-resumed", settings=(f"iskra.resume.dir={folder}", "iskra.task.trace=true"))
    command, output = peer.command("pagerank", data), peer.output("pagerank", data)
    ratios, repeated = [], []
    for _ in range(4 * rounds):
        shutil.rmtree(output, ignore_errors=True)
        calm = run(command)
        shutil.rmtree(output)
        killed = run(command, KILLED_AT * calm.wall)
        if killed.has_succeeded or (output / "_SUCCESS").exists():
            shutil.rmtree(folder, ignore_errors=True)
            continue  # The machine has been quicker this time, and the kill came too late.
        resumed = run(command)
        compare("pagerank", output, ISKRA.output("pagerank", data))
        ratios.append((killed.wall + resumed.wall) / calm.wall)
        repeated += [age for task, age in killed.tasks.items() if task in resumed.tasks]
        if len(ratios) == rounds:
            return (
                f"`pagerank` with its driver killed at {KILLED_AT:.0%}: both runs together take"
                f" {median(ratios):.3f} times one calm run with the folder, as the median of"
                f" {rounds}. In all of those, {len(repeated)} finished tasks ran again; the oldest"
                f" had ended {seconds(max(repeated, default=0))} s before the kill."
            )
    raise BenchError("pagerank kept ending before its driver was killed; use a larger --scale")


def resume(trials: Trials) -> Table:
    table = Table(
        "Iskra's seconds on two threads, without and with a resume folder on the local disk",
        ["Workload", "Without", "With", "Ratio"],
    )
    data, ratios = trials.dataset.under(trials.cache), []
    folder = data / "out" / "resume"
    shutil.rmtree(folder, ignore_errors=True)
    for workload in filter(INPUTS.get, trials.workloads):
        cost = cost_of(f"iskra.resume.dir={folder}", workload, data)
        ratios.append(cost.ratio)
        table.rows.append([workload, *cost.cells()])
    if ratios:
        table.notes.append(summary(ratios))
    if "pagerank" in trials.workloads:
        ISKRA.run("pagerank", data, 1)  # Its answer is the one to compare with.
        table.notes.append(killed_pagerank(data, folder, trials.rounds))
    return table

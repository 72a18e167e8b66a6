"""The table of jobs that have far less memory than data."""

import io
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness.answers import lines
from harness.interleaved import in_turns, ratio
from harness.kit import BenchError, parts
from harness.markdown import Table, seconds
from harness.measure import Measurement, measure
from harness.peers import ISKRA, ISKRA_CLUSTER, SPARK, Iskra
from harness.trials import Trials

TIGHT = Iskra("iskra-tight", "local-cluster[2,1,128]")
MODEST = Iskra("iskra-modest", "local-cluster[2,1,512]")
COPIES = 10


def check_copies(output: Path, once: Path) -> None:
    """Raises BenchError unless the output is each line of `once`, COPIES times, in order."""
    files = iter(parts(output))
    file: io.BufferedIOBase = io.BytesIO()
    for number, line in enumerate(lines(once), start=1):
        # Equal keys share a partition, so the copies of a line lie in one file.
        while not (found := file.read(len(line) * COPIES)) and (path := next(files, None)):
            file.close()
            file = path.open("rb")
        if found != line * COPIES:
            raise BenchError(f"the large sort is DIFFERENT at line {number} of {once}")
    with file:
        if file.read(1) or any(path.stat().st_size for path in files):
            raise BenchError("the large sort has too many lines")


def large_sort(trials: Trials) -> Measurement:
    """Sorts the records COPIES times over, so that Spark's answer for one copy checks it."""
    trials.check("sort", ISKRA)
    data = trials.dataset.under(trials.cache)
    folder = Path(tempfile.mkdtemp(dir=data / "out"))
    try:
        copies = ",".join([str(data / "records")] * COPIES)
        result = measure([*MODEST.submit("sort"), copies, str(folder / "sorted")])
        print(f"{'sort':<10} {MODEST.name:<14} {result}", file=sys.stderr)
        check_copies(folder / "sorted", SPARK.output("sort", data))
    finally:
        shutil.rmtree(folder)
    return result


def memory(trials: Trials) -> Table:
    table = Table(
        "Iskra in little memory",
        ["Job", "Master", "Seconds", "With 4096 MiB", "Ratio", "Largest process, MiB"],
    )
    data = trials.dataset.under(trials.cache)
    for workload in ("sort", "groupby", "join"):
        if workload in trials.workloads:
            mib = trials.time(workload, TIGHT).rss_mb
            tight, ample = in_turns(workload, [TIGHT, ISKRA_CLUSTER], data, trials.rounds).values()
            times = [seconds(median(tight)), seconds(median(ample)), f"{ratio(tight, ample):.2f}x"]
            table.rows.append([workload, TIGHT.master, *times, str(mib)])

    def add(job: str, result: Measurement) -> None:
        wall = seconds(result.process.wall)
        table.rows.append([job, MODEST.master, wall, "", "", str(result.rss_mb)])

    if "sort" in trials.workloads:
        add(f"sort, {COPIES * trials.dataset.scale:g} GB", large_sort(trials))
    if "startup" in trials.workloads:
        add("startup, all but idle", trials.time("startup", MODEST))
    return table

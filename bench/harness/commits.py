"""The table of what it costs to commit a save on S3."""

import re
import subprocess
import time
from statistics import median

from harness.data import load_into_page_cache
from harness.kit import BenchError, parts
from harness.markdown import Table, seconds
from harness.peers import Iskra
from harness.s3 import s3_server
from harness.trials import Trials

RUNS = 3
SMALL_BYTES = 2_000_000


def save(command: list[str]) -> tuple[int, float, float]:
    """The tasks and the seconds of the stage that writes, and the seconds from its end on."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        lines = [(line, time.perf_counter()) for line in job.stderr or ()]
    stages = [
        (int(found[1]), float(found[2]), time.perf_counter() - when)
        for line, when in lines
        if (found := re.search(r"finished: (\d+) tasks in ([\d.]+) s", line))
    ]
    if job.returncode != 0 or not stages:
        raise BenchError("a save on S3 failed:\n" + "".join(line for line, _ in lines[-20:]))
    return stages[-1]


def commits(trials: Trials) -> Table:
    table = Table(
        "Seconds of the last stage of sort when it saves on S3, and of its commit",
        ["MB", "Parts", "Writing", "Committing", "The commit's share"],
    )
    data = trials.dataset.under(trials.cache)
    load_into_page_cache("sort", data)
    records, small = parts(data / "records"), data / "out" / "few-records"
    small.parent.mkdir(exist_ok=True)
    with records[0].open("rb") as first:
        small.write_bytes(first.read(SMALL_BYTES))
    for sources, count in ((records, 8), (records, 2000), ([small], 2000)):
        size = sum(source.stat().st_size for source in sources)
        # A sort has as many partitions as its input.
        peer = Iskra("iskra", settings=(f"iskra.hadoop.fs.local.block.size={size // count}b",))
        arguments = [",".join(map(str, sources))]
        with s3_server() as (variables, _):
            command = ["env", *variables, *peer.submit("sort"), *arguments]
            runs = [save([*command, f"s3://lake/sorted-{run}"]) for run in range(RUNS)]
        tasks, writing, committing = (median(column) for column in zip(*runs, strict=True))
        share = f"{committing / (writing + committing):.0%}"
        row = [str(size // 10**6), f"{tasks:.0f}", seconds(writing), seconds(committing), share]
        table.rows.append(row)
    table.notes.append(f"Each is the median of {RUNS} runs. The S3 server shares the two cores.")
    return table

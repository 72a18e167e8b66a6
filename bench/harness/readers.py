"""The table of how fast each format is read."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.answers import compare
from harness.kit import parts
from harness.markdown import Table, seconds
from harness.measure import Measurement, measure
from harness.peers import ISKRA, THREADS
from harness.s3 import s3_server
from harness.spark import spark_jar, spark_submit
from harness.trials import ISKRA_PROCESSES, Trials

# The title of each format, and the rows that give it 250 MB or more at scale 1.
FORMATS = {
    "csv": ("CSV", 3_000_000),
    "json": ("JSON Lines", 1_700_000),
    "text": ("gzip text", 7_500_000),
    "parquet": ("Parquet", 6_000_000),
}


def spark(data: Path, *arguments: str | Path | int) -> list[str]:
    command = [*spark_submit(data, THREADS, ()), "--class", "SparkReaders", str(spark_jar(data))]
    return [*command, *map(str, arguments)]


def events(data: Path, name: str, scale: float) -> Path:
    """The folder that Spark has written, in the page cache."""
    rows = int(FORMATS[name][1] * scale)
    folder = data / f"events-{rows}-{name}"
    if not (folder / "_SUCCESS").exists():
        print(f"Generating {folder}", file=sys.stderr)
        measure(spark(data, "write", name, folder, rows))
    for part in parts(folder):
        part.read_bytes()
    return folder


@contextmanager
def on_s3(folder: Path) -> Iterator[list[str]]:
    """Serves the files as s3://lake/events, and gives the variables that lead there."""
    with s3_server() as (variables, bucket):
        for part in parts(folder):
            upload = ["curl", "-sfo", "/dev/null", "--noproxy", "*", "--upload-file", str(part)]
            subprocess.run([*upload, f"{bucket}/events/{part.name}"], check=True)
        yield variables


def iskra(variables: list[str], source: str | Path, output: Path, name: str) -> Measurement:
    runs = []
    for _ in range(ISKRA_PROCESSES):
        shutil.rmtree(output, ignore_errors=True)
        runs.append(
            measure(["env", *variables, *ISKRA.submit("events"), str(source), str(output), name])
        )
    return min(runs, key=lambda run: run.process)


def readers(trials: Trials) -> Table:
    table = Table(
        "Seconds to read every column on two threads: Iskra's whole process, and Spark's warm job",
        ["Format", "MB", "Iskra", "Spark", "Speed-up"],
    )
    data = trials.dataset.under(trials.cache)
    ours, theirs = data / "out" / "iskra" / "events", data / "out" / "spark" / "events"
    for name, (title, *_) in FORMATS.items():
        folder = events(data, name, trials.dataset.scale)
        megabytes = sum(part.stat().st_size for part in parts(folder)) // 10**6
        warm = measure(
            spark(data, "read", name, folder, theirs, trials.peer_jobs), trials.peer_jobs
        ).warm_job.wall
        runs = {title: iskra([], folder, ours, name)}
        compare(title, ours, theirs)
        if name == "parquet":
            with on_s3(folder) as variables:
                runs["Parquet on S3"] = iskra(variables, "s3://lake/events", ours, name)
            compare(title, ours, theirs)
        for row, run in runs.items():
            wall = run.process.wall
            print(f"{row:<25} {run}  spark {warm}", file=sys.stderr)
            table.rows.append(
                [row, str(megabytes), seconds(wall), seconds(warm), f"{warm / wall:.1f}x"]
            )
    table.notes.append("The sums agree.")
    table.notes.append(
        "The S3 server shares the two cores. Spark's distribution has no S3 client, so that row"
        " has Spark's time on the same files from the disk."
    )
    return table

"""The tables of how a job's cost grows, and of what adaptive tasks gain.

Their jobs are in shuffle_jobs.cpp, and each checks its own answer.
"""

import tempfile
from pathlib import Path

from harness.kit import KIT
from harness.markdown import Table, seconds
from harness.measure import Measurement, best_of, measure
from harness.peers import THREADS, iskra_build
from harness.trials import Trials

RUNS = 3
FIXED = "iskra.adaptive.enabled=false"


def fastest(job: list[str], master: str = THREADS, *settings: str) -> Measurement:
    command = [str(iskra_build() / "bin" / "iskra"), "submit", "--master", master]
    for setting in settings:
        command += ["--conf", setting]
    return best_of([measure([*command, *job]) for _ in range(RUNS)])


def shape(name: str, size: int) -> list[str]:
    return [str(iskra_build() / "bench" / "shuffle_jobs"), name, str(size)]


def tiny_files(count: int) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        for file in range(count):
            lines = (f"line {line} of file {file}\n" for line in range(10))
            Path(folder, f"{file}.txt").write_text("".join(lines))
        return fastest([*shape("files", count), folder], THREADS, "iskra.executor.memory=256m")


def growth(_trials: Trials) -> Table:
    table = Table(
        "Iskra's CPU seconds for a job, and for ten times as much",
        ["Job", "N", "For N", "For ten times N", "Ratio", "MiB"],
    )

    def add(job: str, size: int, small: Measurement, large: Measurement) -> None:
        before, after = small.process.cpu, large.process.cpu
        cells = [seconds(before), seconds(after), f"{after / before:.1f}x", str(large.rss_mb)]
        table.rows.append([job, str(size), *cells])

    for job, name, size in (
        ("N by N partitions", "width", 1000),
        ("A union of N RDDs", "union", 1000),
        ("N cached rounds", "rounds", 100),
        ("N threads that run jobs", "threads", 20),
    ):
        add(job, size, fastest(shape(name, size)), fastest(shape(name, 10 * size)))
    files = {count: tiny_files(count) for count in (1000, 10_000, 100_000)}
    for count in (1000, 10_000):
        add("N files of ten lines, on 256 MiB", count, files[count], files[10 * count])
    return table


def adaptive(_trials: Trials) -> Table:
    table = Table(
        "Iskra's seconds for a hard job and for its easy twin",
        ["Job", "Easy", "Hard", "Ratio", "Hard, not adaptive", "MiB"],
    )
    for job, name, easy, hard, master in (
        ("1 GB through 20,000 by 20,000", "gigabyte", 16, 20_000, "local-cluster[2,1,512]"),
        ("A join with half its rows on one key", "skew", 0, 50, "local[8]"),
        ("A join with its large side second", "sides", 0, 1, THREADS),
    ):
        twin, result = fastest(shape(name, easy), master), fastest(shape(name, hard), master)
        fixed = fastest(shape(name, hard), master, FIXED)
        walls = [twin.process.wall, result.process.wall]
        cells = [*map(seconds, walls), f"{walls[1] / walls[0]:.2f}x", seconds(fixed.process.wall)]
        table.rows.append([job, *cells, str(result.rss_mb)])
    return table


def broadcasts(_trials: Trials) -> Table:
    table = Table("Memory for broadcasts", ["Job", "Master", "Largest process, MiB"])
    for job, program, master in (
        ("One of 100 MiB", shape("broadcast", 100), "local-cluster[8,1,512]"),
        ("One of 100 MiB", shape("broadcast", 100), "local-cluster[16,1,512]"),
        ("50 of 10 MiB, each dropped", shape("broadcasts", 50), THREADS),
        ("The same in Python", [str(KIT / "python_broadcasts.py")], THREADS),
    ):
        table.rows.append([job, master, str(fastest(program, master).rss_mb)])
    return table

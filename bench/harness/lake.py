"""The tables of Parquet's cost: reading one folder of many, and memory with the connector."""

import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from harness.kit import KIT, BenchError, is_stale, python_of
from harness.markdown import Table, seconds
from harness.measure import measure
from harness.peers import Iskra, iskra_build
from harness.trials import Trials

PEER = KIT / "table_peer.py"
ROUNDS = 7
BUDGET_MIB = 256
# Each job's title, name and input, and what must hold of its output.
MEMORY_JOBS = (
    ("One task writes 1.2 GB", "large-file", "", "count() = 12000000"),
    ("One task writes 10,000 folders", "many-folders", "", "count(DISTINCT _1) = 10000"),
    ("Strings of 1 MiB are read", "text-lengths", "1mib.parquet", "_1 = 4000 * (1::BIGINT << 20)"),
    ("Strings of 200 KB are read", "text-lengths", "200kb.parquet", "_1 = 4000 * 200000"),
)


def peer(*arguments: str | Path) -> list[str]:
    return [python_of("LAKE"), str(PEER), *map(str, arguments)]


def generated(trials: Trials) -> Path:
    data = trials.cache / "lake"
    if is_stale(data / "complete", PEER):
        shutil.rmtree(data, ignore_errors=True)
        data.mkdir(parents=True)
        measure(peer("generate", data))
        (data / "complete").touch()
    return data


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def iskra(job: str, source: Path, output: Path, *settings: str) -> list[str]:
    submit = Iskra("iskra", settings=settings).submit(job)[:-1]
    return [*submit, str(iskra_build() / "bench/table_jobs"), job, str(source), str(fresh(output))]


def lake(trials: Trials) -> Table:
    table = Table(
        f"Processor seconds, the median of {ROUNDS} rounds: Iskra's processes, and DuckDB's query",
        ["Job", "Iskra", "DuckDB", "Ratio"],
    )
    data = generated(trials)
    ours, theirs = data / "out/iskra", data / "out/duckdb"
    medians = {}
    for job in ("day", "folder"):
        rounds = [
            (
                measure(iskra(job, data, ours)).process.cpu,
                measure(peer("day", data, fresh(theirs)), 1).jobs[0].cpu,
            )
            for _ in range(ROUNDS)
        ]
        measure(peer("compare", ours, theirs))
        medians[job], duckdb = (median(times) for times in zip(*rounds, strict=True))
        if job != "folder":
            ratio = f"{medians[job] / duckdb:.2f}"
            table.rows.append([job, seconds(medians[job]), seconds(duckdb), ratio])
    table.notes.append(
        f"The answers agree. `day` takes {medians['day'] / medians['folder']:.2f} times as long as"
        " a read of that day's folder alone."
    )
    return table


def process_tree(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(word) for file in lists for word in file.read_text().split()]
    return [pid, *(each for child in children for each in process_tree(child))]


def peak_mib(command: list[str]) -> int:
    """The sum of each process's own peak, which need not have come at the same moment."""
    peaks: dict[int, int] = {}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):  # A process has just ended.
                for pid in process_tree(process.pid):
                    status = Path(f"/proc/{pid}/status").read_text()
                    peaks[pid] = int(status.split("VmHWM:")[1].split()[0])
            time.sleep(0.005)
    if process.returncode != 0:
        raise BenchError(f"this failed: {' '.join(command)}")
    return sum(peaks.values()) // 1024


def lake_memory(trials: Trials) -> Table:
    table = Table(
        f"Peak memory of the driver and its connector, on a budget of {BUDGET_MIB} MiB",
        ["Job", "MiB"],
    )
    data = generated(trials)
    output = data / "out/iskra"
    for title, job, source, condition in MEMORY_JOBS:
        peak = peak_mib(iskra(job, data / source, output, f"iskra.executor.memory={BUDGET_MIB}m"))
        measure(peer("expect", output, condition))
        table.rows.append([title, str(peak)])
    fresh(output)
    return table

"""The tables of the jobs on structs: processor time beside DuckDB's and Polars', and compiling."""

import os
import shutil
import sys
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median

from harness.kit import KIT, is_stale, python_of
from harness.markdown import Table, seconds
from harness.measure import measure
from harness.peers import ISKRA, iskra_build
from harness.trials import Trials

JOBS = KIT / "records"
# Each job's input.
FOLDERS = {
    "q1": "tpch",
    "q3": "tpch",
    "wide": "tpch",
    "delays": "tpch",
    "sessions": "clicks",
    "visitors": "clicks",
    "components": "edges",
}


@dataclass(frozen=True)
class CpuSeconds:
    iskra: float
    duckdb: float
    polars: float


def data_tool(*arguments: object) -> None:
    measure([python_of("DUCKDB"), str(JOBS / "data.py"), *map(str, arguments)])


def generated(cache_folder: Path, scale: int) -> Path:
    data = cache_folder / f"records-{scale}"
    if is_stale(data / "complete", JOBS / "data.py"):
        shutil.rmtree(data, ignore_errors=True)
        data_tool("generate", data, scale)
        (data / "complete").touch()
    return data


@cache
def cpu_seconds(job: str, data: Path, rounds: int) -> CpuSeconds:
    """The medians of runs that take turns. Raises BenchError unless the three answers agree."""
    source, outputs = str(data / FOLDERS[job]), data / "out"
    program = str(iskra_build() / "bench/records" / job)
    times = []
    for _ in range(rounds):
        shutil.rmtree(outputs, ignore_errors=True)
        outputs.mkdir()
        ours = measure([*ISKRA.submit(job)[:-1], program, source, str(outputs / "iskra")])
        theirs = [
            measure(
                [python_of(peer.upper()), str(JOBS / "peers.py"), peer, job, source, str(output)], 1
            )
            for peer, output in ((name, outputs / name) for name in ("duckdb", "polars"))
        ]
        times.append((ours.process.cpu, *(run.jobs[0].cpu for run in theirs)))
    for engine in ("iskra", "polars"):
        data_tool("compare", job, outputs / engine, outputs / "duckdb")
    shutil.rmtree(outputs)
    medians = CpuSeconds(*(median(each) for each in zip(*times, strict=True)))
    print(f"{job:<10} {medians}", file=sys.stderr)
    return medians


def all_cpu_seconds(trials: Trials) -> dict[str, CpuSeconds]:
    return {job: cpu_seconds(job, generated(trials.cache, 1), trials.rounds) for job in FOLDERS}


def table_of(title: str, times: dict[str, CpuSeconds]) -> Table:
    table = Table(title, ["Job", "Iskra", "DuckDB", "Polars", "Over DuckDB", "Over Polars"])
    ratios = {job: (cpu.iskra / cpu.duckdb, cpu.iskra / cpu.polars) for job, cpu in times.items()}
    for job, cpu in times.items():
        table.rows.append([job, *map(seconds, astuple(cpu)), *(f"{x:.2f}" for x in ratios[job])])
    if times:
        means = map(geometric_mean, zip(*ratios.values(), strict=True))
        table.rows.append(["Geometric mean", "", "", "", *(f"{mean:.2f}" for mean in means)])
    table.notes.append("The three engines' answers agree.")
    return table


def records(trials: Trials) -> Table:
    title = "Processor seconds on structs: Iskra's processes, and the others' query"
    return table_of(title, all_cpu_seconds(trials))


def records_tenfold(trials: Trials) -> Table:
    short = [job for job, cpu in all_cpu_seconds(trials).items() if cpu.iskra < 1]
    times = {job: cpu_seconds(job, generated(trials.cache, 10), 3) for job in short}
    return table_of("Processor seconds of the jobs under a second, on ten times the input", times)


def compiling(_trials: Trials) -> Table:
    table = Table("Seconds to compile a job at -O2", ["Job", "Lines", "Seconds"])
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-O2", f"-I{KIT.parent / 'include'}"]
    for job in FOLDERS:
        source = JOBS / f"{job}.cpp"
        wall = measure([*compiler, "-c", str(source), "-o", os.devnull]).process.wall
        table.rows.append([job, str(len(source.read_text().splitlines())), f"{wall:.1f}"])
    return table

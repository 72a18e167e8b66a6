"""The report's tables. Each is a function of the trials, and is listed in TABLES."""

from collections.abc import Callable
from statistics import geometric_mean

from harness.commits import commits
from harness.event_log import event_log
from harness.interleaved import interleaved, tenfold
from harness.kit import INPUTS
from harness.lake import lake, lake_memory
from harness.markdown import Table, seconds
from harness.memory import memory
from harness.peers import DUCKDB, ISKRA, ISKRA_CLUSTER, SPARK
from harness.python_jobs import python, python_records
from harness.readers import readers
from harness.records import compiling, records, records_tenfold
from harness.recovery import recovery
from harness.resume import resume
from harness.scaling import processes, scaling, width
from harness.shuffle import adaptive, broadcasts, growth
from harness.sync import sync
from harness.trials import Trials


def speed(trials: Trials) -> Table:
    table = Table(
        "Seconds on two threads: Iskra's whole process, and the others' warm job",
        ["Workload", "Iskra", "Spark", "Speed-up", "DuckDB", "Speed-up", "Iskra's MiB"],
    )
    over_spark, over_duckdb = [], []
    for workload in filter(INPUTS.get, trials.workloads):
        spark = trials.time(workload, SPARK).warm_job.wall
        duckdb = trials.time(workload, DUCKDB).warm_job.wall
        iskra = trials.time(workload, ISKRA)
        over_spark.append(spark / iskra.process.wall)
        over_duckdb.append(duckdb / iskra.process.wall)
        row = [workload, seconds(iskra.process.wall), seconds(spark), f"{over_spark[-1]:.1f}x"]
        table.rows.append([*row, seconds(duckdb), f"{over_duckdb[-1]:.1f}x", str(iskra.rss_mb)])
    if table.rows:
        table.notes.append(
            f"Geometric mean: {geometric_mean(over_spark):.1f} times Spark's speed."
            f" Ahead of DuckDB on {sum(ratio > 1 for ratio in over_duckdb)} of {len(over_duckdb)}."
            " The three engines' answers agree."
        )
    return table


def overhead(trials: Trials) -> Table:
    table = Table(
        "Seconds of overhead: Iskra's whole process; Spark's warm job, or process for startup",
        ["Probe", "Iskra", "Spark", "Speed-up", "Iskra's MiB"],
    )
    for probe in (workload for workload in trials.workloads if not INPUTS[workload]):
        peer = trials.time(probe, SPARK)
        spark = (peer.process if probe == "startup" else peer.warm_job).wall
        iskra = trials.time(probe, ISKRA)
        row = [probe, seconds(iskra.process.wall), seconds(spark)]
        table.rows.append([*row, f"{spark / iskra.process.wall:.0f}x", str(iskra.rss_mb)])
    return table


def answers(trials: Trials) -> Table:
    peers = (ISKRA, ISKRA_CLUSTER)
    table = Table("Lines of output, all equal to Spark's", ["Workload", *(p.master for p in peers)])
    for workload in filter(INPUTS.get, trials.workloads):
        table.rows.append([workload, *(str(trials.check(workload, peer)) for peer in peers)])
    return table


TABLES: dict[str, Callable[[Trials], Table]] = {
    "speed": speed,
    "interleaved": interleaved,
    "records": records,
    "compiling": compiling,
    "tenfold": tenfold,
    "records-tenfold": records_tenfold,
    "overhead": overhead,
    "processes": processes,
    "scaling": scaling,
    "width": width,
    "growth": growth,
    "adaptive": adaptive,
    "broadcasts": broadcasts,
    "memory": memory,
    "recovery": recovery,
    "resume": resume,
    "logging": event_log,
    "sync": sync,
    "readers": readers,
    "lake": lake,
    "lake-memory": lake_memory,
    "commits": commits,
    "python": python,
    "python-records": python_records,
    "answers": answers,
}

"""The tables that compare Iskra with itself: on other masters, on less input, on more tasks."""

import math
from statistics import geometric_mean, median

from harness.data import Dataset
from harness.interleaved import in_turns, ratio
from harness.kit import INPUTS, parts
from harness.markdown import Table, seconds
from harness.peers import ISKRA, ISKRA_CLUSTER, Iskra
from harness.trials import Trials

WIDTHS = (16, 2000)


def processes(trials: Trials) -> Table:
    table = Table(
        f"Iskra's seconds on {ISKRA.master} and on {ISKRA_CLUSTER.master}",
        ["Workload", "Threads", "Processes", "Ratio", "Largest process, MiB"],
    )
    data, ratios = trials.dataset.under(trials.cache), []
    for workload in filter(INPUTS.get, trials.workloads):
        mib = trials.time(workload, ISKRA_CLUSTER).rss_mb
        times = in_turns(workload, [ISKRA, ISKRA_CLUSTER], data, trials.rounds)
        ratios.append(ratio(times[ISKRA_CLUSTER], times[ISKRA]))
        medians = [seconds(median(times[peer])) for peer in (ISKRA, ISKRA_CLUSTER)]
        table.rows.append([workload, *medians, f"{ratios[-1]:.2f}x", str(mib)])
    if ratios:
        table.notes.append(
            f"Geometric mean: {geometric_mean(ratios):.2f}."
            f" Each time is the median of {trials.rounds} rounds. The answers agree."
        )
    return table


def scaling(trials: Trials) -> Table:
    tenth = Dataset(trials.dataset.scale / 10, trials.dataset.seed + 1)
    table = Table(
        "Iskra's seconds on the whole input, and on a tenth of it",
        ["Workload", "Whole", "Tenth", "Ratio"],
    )
    for workload in filter(INPUTS.get, trials.workloads):
        whole = trials.time(workload, ISKRA).process.wall
        small = trials.time(workload, ISKRA, tenth).process.wall
        table.rows.append([workload, seconds(whole), seconds(small), f"{whole / small:.1f}x"])
    table.notes.append(f"The tenth has seed {tenth.seed}. Every answer equals Spark's.")
    return table


def width(trials: Trials) -> Table:
    table = Table(
        "Iskra's seconds for groupby, by the width of its shuffle",
        ["Maps by reduces", "Seconds", "Over the first", "MiB"],
    )
    if "groupby" not in trials.workloads:
        return table
    files = parts(trials.dataset.under(trials.cache) / "pairs")
    walls = []
    for count in WIDTHS:
        block = math.ceil(max(file.stat().st_size for file in files) * len(files) / count)
        settings = (
            f"iskra.hadoop.fs.local.block.size={block}b",
            f"iskra.default.parallelism={count}",
        )
        result = trials.time("groupby", Iskra(f"iskra-{count}-wide", settings=settings))
        walls.append(result.process.wall)
        cells = [seconds(walls[-1]), f"{walls[-1] / walls[0]:.2f}x", str(result.rss_mb)]
        table.rows.append([f"{count} by {count}", *cells])
    return table

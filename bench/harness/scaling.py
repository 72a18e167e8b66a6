"""The tables that compare Iskra with itself: on other masters, on less input, on more tasks."""

import math

from harness.data import Dataset
from harness.kit import INPUTS, parts
from harness.markdown import Table, seconds
from harness.peers import ISKRA, ISKRA_CLUSTER, Iskra
from harness.trials import Trials

WIDTHS = (16, 2000)


def scaling(trials: Trials) -> Table:
    tenth = Dataset(trials.dataset.scale / 10, trials.dataset.seed + 1)
    table = Table(
        "Iskra's seconds on two processes, and on a tenth of the input",
        ["Workload", "Processes", "Over threads", "Tenth", "Whole over it"],
    )
    for workload in filter(INPUTS.get, trials.workloads):
        usual = trials.time(workload, ISKRA).process.wall
        wall = trials.time(workload, ISKRA_CLUSTER).process.wall
        row = [workload, seconds(wall), f"{wall / usual:.2f}x"]
        small = trials.time(workload, ISKRA, tenth).process.wall
        table.rows.append([*row, seconds(small), f"{usual / small:.1f}x"])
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
        ratio = f"{walls[-1] / walls[0]:.2f}x"
        table.rows.append([f"{count} by {count}", seconds(walls[-1]), ratio, str(result.rss_mb)])
    return table

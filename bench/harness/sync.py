"""The table of what it costs to sync a save, which is the default and which no other table does."""

from harness.kit import INPUTS, parts
from harness.markdown import Table
from harness.paired import cost_of, summary
from harness.peers import ISKRA
from harness.trials import Trials


def sync(trials: Trials) -> Table:
    table = Table(
        "Iskra's seconds on two threads, without and with syncing the output",
        ["Workload", "Without", "With", "Ratio", "Output's MB"],
    )
    data, ratios = trials.dataset.under(trials.cache), []
    for workload in filter(INPUTS.get, trials.workloads):
        cost = cost_of("iskra.output.sync=true", workload, data)
        ratios.append(cost.ratio)
        size = sum(part.stat().st_size for part in parts(ISKRA.output(workload, data)))
        table.rows.append([workload, *cost.cells(), f"{size / 1e6:.1f}"])
    if ratios:
        table.notes.append(summary(ratios))
    return table

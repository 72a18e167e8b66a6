"""The table of what an event log costs."""

import shutil

from harness.kit import INPUTS
from harness.markdown import Table
from harness.paired import PAIRS, cost_of, summary
from harness.trials import Trials


def event_log(trials: Trials) -> Table:
    table = Table(
        "Iskra's seconds on two threads, without and with an event log",
        ["Workload", "Without", "With", "Ratio", "Log's KiB"],
    )
    data, ratios = trials.dataset.under(trials.cache), []
    logs = data / "out" / "event-logs"
    for workload in trials.workloads:
        shutil.rmtree(logs, ignore_errors=True)
        cost = cost_of(f"iskra.eventLog.dir={logs}", workload, data)
        if INPUTS[workload]:
            ratios.append(cost.ratio)
        kib = sum(file.stat().st_size for file in logs.glob("*/*")) / PAIRS / 1024
        table.rows.append([workload, *cost.cells(), f"{kib:.0f}"])
    if ratios:
        table.notes.append(summary(ratios))
    return table

"""The table of what an event log costs."""

import shutil
from statistics import geometric_mean, median

from harness.data import load_into_page_cache
from harness.kit import INPUTS
from harness.markdown import Table, seconds
from harness.measure import measure
from harness.peers import ISKRA, Iskra
from harness.trials import Trials

PAIRS = 9


def event_log(trials: Trials) -> Table:
    table = Table(
        "Iskra's seconds on two threads, without and with an event log",
        ["Workload", "Without", "With", "Ratio", "Log's KiB"],
    )
    data, ratios = trials.dataset.under(trials.cache), []
    logs = data / "out" / "event-logs"
    logging = Iskra(ISKRA.name, settings=(f"iskra.eventLog.dir={logs}",))
    for workload in trials.workloads:
        load_into_page_cache(workload, data)
        shutil.rmtree(logs, ignore_errors=True)
        times: dict[Iskra, list[float]] = {ISKRA: [], logging: []}
        # In turns, since the machine's speed drifts by more than the cost.
        for pair in range(PAIRS):
            for peer in list(times)[:: 1 if pair % 2 else -1]:
                shutil.rmtree(peer.output(workload, data), ignore_errors=True)
                times[peer].append(measure(peer.command(workload, data)).process.wall)
        ratio = median(on / off for off, on in zip(times[ISKRA], times[logging], strict=True))
        if INPUTS[workload]:
            ratios.append(ratio)
        kib = sum(file.stat().st_size for file in logs.glob("*/*")) / PAIRS / 1024
        medians = [seconds(median(each)) for each in times.values()]
        table.rows.append([workload, *medians, f"{ratio:.3f}x", f"{kib:.0f}"])
    if ratios:
        table.notes.append(
            f"Each is the median of {PAIRS} pairs of runs."
            f" Geometric mean of the workloads that have input: {geometric_mean(ratios):.3f}."
        )
    return table

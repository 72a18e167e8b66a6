"""Times Iskra with and without a setting whose cost is small."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from harness.data import load_into_page_cache
from harness.interleaved import ratio
from harness.markdown import seconds
from harness.measure import measure
from harness.peers import ISKRA, Iskra

PAIRS = 9


@dataclass(frozen=True)
class Cost:
    without: float
    including: float
    ratio: float

    def cells(self) -> list[str]:
        return [seconds(self.without), seconds(self.including), f"{self.ratio:.3f}x"]


def cost_of(setting: str, workload: str, data: Path) -> Cost:
    """The runs take turns, since the machine's speed drifts by more than the cost."""
    load_into_page_cache(workload, data)
    times: dict[Iskra, list[float]] = {ISKRA: [], Iskra(ISKRA.name, settings=(setting,)): []}
    for pair in range(PAIRS):
        for peer in list(times)[:: 1 if pair % 2 else -1]:
            shutil.rmtree(peer.output(workload, data), ignore_errors=True)
            times[peer].append(measure(peer.command(workload, data)).process.wall)
    without, including = times.values()
    return Cost(median(without), median(including), ratio(including, without))


def summary(ratios: list[float]) -> str:
    return (
        f"Each is the median of {PAIRS} pairs of runs."
        f" Geometric mean of the workloads that have input: {geometric_mean(ratios):.3f}."
    )

"""Hands the tables their measurements: each is taken once, and only with a checked answer."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from harness.answers import compare
from harness.data import Dataset
from harness.kit import INPUTS
from harness.measure import Measurement
from harness.peers import SPARK, Iskra, Peer

ISKRA_PROCESSES = 5


@dataclass(frozen=True)
class Trial:
    workload: str
    peer: Peer
    dataset: Dataset


@dataclass
class Trials:
    cache: Path
    workloads: list[str]
    dataset: Dataset  # The one that the user asked for.
    is_quick: bool = False
    _measured: dict[Trial, Measurement] = field(default_factory=dict)
    _answered: set[Trial] = field(default_factory=set)

    @property
    def peer_jobs(self) -> int:
        """How many jobs a peer runs in one process. The first is cold, and does not count."""
        return 2 if self.is_quick else 3

    @property
    def rounds(self) -> int:
        """How often each engine runs where they take turns."""
        return 3 if self.is_quick else 7

    def time(self, workload: str, peer: Peer, dataset: Dataset | None = None) -> Measurement:
        """Times a workload. Raises BenchError unless the answer is Spark's."""
        trial = Trial(workload, peer, dataset or self.dataset)
        if trial not in self._measured:
            repeat = ISKRA_PROCESSES if isinstance(peer, Iskra) else self.peer_jobs
            measurement = self._run(trial, repeat)
            if INPUTS[workload] and peer != SPARK:
                self.check(workload, peer, trial.dataset)
            self._measured[trial] = measurement
        return self._measured[trial]

    def check(self, workload: str, peer: Peer, dataset: Dataset | None = None) -> int:
        """Compares a peer's answer with Spark's, both from this run, and counts its lines."""
        dataset = dataset or self.dataset
        for trial in (Trial(workload, SPARK, dataset), Trial(workload, peer, dataset)):
            if trial not in self._answered:
                self._run(trial, repeat=1)
        data = dataset.under(self.cache)
        return compare(workload, peer.output(workload, data), SPARK.output(workload, data))

    def _run(self, trial: Trial, repeat: int) -> Measurement:
        measurement = trial.peer.run(trial.workload, trial.dataset.under(self.cache), repeat)
        print(f"{trial.workload:<10} {trial.peer.name:<14} {measurement}", file=sys.stderr)
        self._answered.add(trial)
        return measurement

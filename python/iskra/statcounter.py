import copy
import math
from collections.abc import Iterable


class StatCounter:
    """The count, mean, variance and range of some numbers, by Welford's and Chan's updates."""

    def __init__(self, values: Iterable[float] | None = None) -> None:
        self._count = 0
        self._mean = 0.0
        self._squares = 0.0  # Of the distances from the mean.
        self._min, self._max = math.inf, -math.inf
        for value in () if values is None else values:
            self.merge(value)

    def _add(
        self, count: int, mean: float, squares: float, least: float, most: float
    ) -> "StatCounter":
        if count:
            distance, share = mean - self._mean, count / (self._count + count)
            self._squares += squares + distance * distance * self._count * share
            self._mean += distance * share
            self._count += count
            self._min, self._max = min(self._min, least), max(self._max, most)
        return self

    def merge(self, value: float) -> "StatCounter":
        return self._add(1, value, 0, value, value)

    def mergeStats(self, other: "StatCounter") -> "StatCounter":
        return self._add(other._count, other._mean, other._squares, other._min, other._max)

    def copy(self) -> "StatCounter":
        return copy.copy(self)

    def count(self) -> int:
        return self._count

    def mean(self) -> float:
        return self._mean

    def sum(self) -> float:
        return self._count * self._mean

    def min(self) -> float:
        return self._min

    def max(self) -> float:
        return self._max

    def variance(self) -> float:
        return self._squares / self._count if self._count else math.nan

    def sampleVariance(self) -> float:
        return self._squares / (self._count - 1) if self._count > 1 else math.nan

    def stdev(self) -> float:
        return math.sqrt(self.variance())

    def sampleStdev(self) -> float:
        return math.sqrt(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, float]:
        # As in PySpark, where the flag works this way round.
        variance = self.variance() if sample else self.sampleVariance()
        totals = {"count": self._count, "mean": self._mean, "sum": self.sum()}
        return totals | {
            "min": self._min,
            "max": self._max,
            "stdev": math.sqrt(variance),
            "variance": variance,
        }

    def __repr__(self) -> str:
        return (
            f"(count: {self._count}, mean: {self._mean}, stdev: {self.stdev()},"
            f" max: {self._max}, min: {self._min})"
        )

import copy
import math
from collections.abc import Iterable


class StatCounter:
    """The count, mean, variance and range of some numbers, by Welford's and Chan's updates."""

    def __init__(self, values: Iterable[float] | None = None) -> None:
        self.n = 0
        self.mu = 0.0
        self.m2 = 0.0  # Of the distances from the mean.
        self.minValue, self.maxValue = math.inf, -math.inf
        for value in () if values is None else values:
            self.merge(value)

    def _add(
        self, count: int, mean: float, squares: float, least: float, most: float
    ) -> "StatCounter":
        if count:
            distance, share = mean - self.mu, count / (self.n + count)
            self.m2 += squares + distance * distance * self.n * share
            self.mu += distance * share
            self.n += count
            self.minValue, self.maxValue = min(self.minValue, least), max(self.maxValue, most)
        return self

    def merge(self, value: float) -> "StatCounter":
        return self._add(1, value, 0, value, value)

    def mergeStats(self, other: "StatCounter") -> "StatCounter":
        return self._add(other.n, other.mu, other.m2, other.minValue, other.maxValue)

    def copy(self) -> "StatCounter":
        return copy.copy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> float:
        return self.mu

    def sum(self) -> float:
        return self.n * self.mu

    def min(self) -> float:
        return self.minValue

    def max(self) -> float:
        return self.maxValue

    def variance(self) -> float:
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> float:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> float:
        return math.sqrt(self.variance())

    def sampleStdev(self) -> float:
        return math.sqrt(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, float]:
        # As in PySpark, where the flag works this way round.
        variance = self.variance() if sample else self.sampleVariance()
        totals = {"count": self.n, "mean": self.mu, "sum": self.sum()}
        return totals | {
            "min": self.minValue,
            "max": self.maxValue,
            "stdev": math.sqrt(variance),
            "variance": variance,
        }

    def __repr__(self) -> str:
        return (
            f"(count: {self.n}, mean: {self.mu}, stdev: {self.stdev()},"
            f" max: {self.maxValue}, min: {self.minValue})"
        )

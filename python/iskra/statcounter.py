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

    def merge(self, value: float) -> "StatCounter":
        distance = value - self.mu
        self.n += 1
        if math.isfinite(distance):
            self.mu += distance / self.n
        else:
            self.mu = self._weighted_mean(value, 1 / self.n)
        self.m2 += distance * (value - self.mu)
        self._widen(value, value)
        return self

    def mergeStats(self, other: "StatCounter") -> "StatCounter":
        if not self.n:
            vars(self).update(vars(other))
        elif other.n:
            count, distance = self.n + other.n, other.mu - self.mu
            self.m2 += other.m2 + distance * distance * self.n * other.n / count
            self.mu = self._merged_mean(other) if distance else self.mu
            self.n = count
            self._widen(other.minValue, other.maxValue)
        return self

    def _merged_mean(self, other: "StatCounter") -> float:
        """Rounds as Spark does, which moves the mean of a much larger side by a small step."""
        smaller, larger = sorted((self, other), key=StatCounter.count)
        count = self.n + other.n
        if smaller.n * 10 < larger.n:
            mean = larger.mu + (smaller.mu - larger.mu) * smaller.n / count
        else:
            mean = (self.mu * self.n + other.mu * other.n) / count
        return mean if math.isfinite(mean) else self._weighted_mean(other.mu, other.n / count)

    def _weighted_mean(self, value: float, share: float) -> float:
        """It is less exact than the usual forms, but cannot overflow, and keeps an infinity."""
        return self.mu * (1 - share) + value * share

    def _widen(self, least: float, most: float) -> None:
        """A NaN replaces both ends, and nothing replaces a NaN."""
        if least < self.minValue or least != least:
            self.minValue = least
        if most > self.maxValue or most != most:
            self.maxValue = most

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

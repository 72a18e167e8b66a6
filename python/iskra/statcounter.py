"""The StatCounter class, which is what `RDD.stats` returns."""

import copy
import math
import sys
from collections.abc import Iterable
from typing import Any


def _is_array(value: object) -> bool:
    return getattr(value, "ndim", 0) > 0


def _root(value: Any) -> Any:
    return value**0.5 if _is_array(value) else math.sqrt(value)


class StatCounter:
    """The count, mean, variance and range of some numbers, which it does not keep.

    It adds a number by Welford's update, and merges two counters by Chan's. Both stay accurate
    where a sum of squares would not. The numbers may be NumPy arrays of one shape, for which each
    result is an array.
    """

    def __init__(self, values: Iterable[float] | None = None) -> None:
        """Starts with the given numbers, or with none."""
        self.n = 0
        self.mu = 0.0  # The mean.
        self.m2 = 0.0  # The sum of the squared distances from the mean.
        self.minValue, self.maxValue = math.inf, -math.inf
        for value in () if values is None else values:
            self.merge(value)

    def merge(self, value: float) -> "StatCounter":
        """Adds one number, and returns this counter."""
        distance = value - self.mu
        self.n += 1
        if _is_array(distance) or math.isfinite(distance):
            self.mu = self.mu + distance / self.n
        else:
            self.mu = self._weighted_mean(value, 1 / self.n)
        self.m2 = self.m2 + distance * (value - self.mu)
        self._widen(value, value)
        return self

    def mergeStats(self, other: "StatCounter") -> "StatCounter":
        """Adds the numbers that another counter has seen, and returns this counter."""
        if not self.n:
            vars(self).update(vars(other))
        elif other.n:
            count, distance = self.n + other.n, other.mu - self.mu
            self.m2 = self.m2 + (other.m2 + distance * distance * self.n * other.n / count)
            self.mu = self._merged_mean(other) if _is_array(distance) or distance else self.mu
            self.n = count
            self._widen(other.minValue, other.maxValue)
        return self

    def _merged_mean(self, other: "StatCounter") -> float:
        """Returns the mean of both counters' numbers, rounded as Spark's formulas round it."""
        smaller, larger = sorted((self, other), key=StatCounter.count)
        count = self.n + other.n
        if smaller.n * 10 < larger.n:
            mean = larger.mu + (smaller.mu - larger.mu) * smaller.n / count
        else:
            mean = (self.mu * self.n + other.mu * other.n) / count
        is_usable = _is_array(mean) or math.isfinite(mean)
        return mean if is_usable else self._weighted_mean(other.mu, other.n / count)

    def _weighted_mean(self, value: float, share: float) -> float:
        """Returns the mean after `value` has been given this share of the weight.

        This form is less exact than the usual ones, but it cannot overflow, and it keeps an
        infinity.
        """
        return self.mu * (1 - share) + value * share

    def _widen(self, least: float, most: float) -> None:
        """Extends the range. A NaN replaces both of its ends, and nothing replaces a NaN."""
        if _is_array(least):
            numpy = sys.modules["numpy"]
            self.minValue = numpy.minimum(self.minValue, least)
            self.maxValue = numpy.maximum(self.maxValue, most)
            return
        if least < self.minValue or least != least:
            self.minValue = least
        if most > self.maxValue or most != most:
            self.maxValue = most

    def copy(self) -> "StatCounter":
        """Returns a counter with the same totals, which changes independently of this one."""
        return copy.copy(self)

    def count(self) -> int:
        """Returns how many numbers it has seen."""
        return self.n

    def mean(self) -> float:
        """Returns the arithmetic mean, or 0.0 if there are no numbers."""
        return self.mu

    def sum(self) -> float:
        """Returns the count times the mean, which may differ from the exact sum by rounding."""
        return self.n * self.mu

    def min(self) -> float:
        """Returns the smallest number: infinity if there is none, and NaN if any was NaN."""
        return self.minValue

    def max(self) -> float:
        """Returns the largest number: minus infinity if there is none, and NaN if any was NaN."""
        return self.maxValue

    def variance(self) -> float:
        """Returns the population variance, which divides by n. It is NaN if n is 0."""
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> float:
        """Returns the sample variance, which divides by n - 1. It is NaN if n is less than 2."""
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> float:
        """Returns the square root of `variance`."""
        deviation: float = _root(self.variance())
        return deviation

    def sampleStdev(self) -> float:
        """Returns the square root of `sampleVariance`."""
        deviation: float = _root(self.sampleVariance())
        return deviation

    def asDict(self, sample: bool = False) -> dict[str, float]:
        """Returns a dict of the count, mean, sum, min, max, stdev and variance.

        As in PySpark, the flag works the other way round than its name suggests: the last two
        entries are those of a sample by default, and those of the population if `sample` is true.
        """
        variance = self.variance() if sample else self.sampleVariance()
        totals = {"count": self.n, "mean": self.mu, "sum": self.sum()}
        return totals | {
            "min": self.minValue,
            "max": self.maxValue,
            "stdev": _root(variance),
            "variance": variance,
        }

    def __repr__(self) -> str:
        return (
            f"(count: {self.n}, mean: {self.mu}, stdev: {self.stdev()},"
            f" max: {self.maxValue}, min: {self.minValue})"
        )

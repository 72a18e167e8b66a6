"""The actions on numbers."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from iskra.statcounter import StatCounter

if TYPE_CHECKING:
    from iskra.rdd import RDD


class BoundedFloat(float):
    """What sumApprox and meanApprox give. It is exact."""

    confidence = 1.0

    @property
    def low(self) -> float:
        return float(self)

    high = low


def sum_(self: RDD[Any]) -> Any:
    return sum(total for (total,) in self._run(lambda numbers: [sum(numbers)]))


def stats(self: RDD[Any]) -> StatCounter:
    return self.aggregate(StatCounter(), StatCounter.merge, StatCounter.mergeStats)


def mean(self: RDD[Any]) -> float:
    return stats(self).mean()


def variance(self: RDD[Any]) -> float:
    return stats(self).variance()


def stdev(self: RDD[Any]) -> float:
    return stats(self).stdev()


def sampleVariance(self: RDD[Any]) -> float:
    return stats(self).sampleVariance()


def sampleStdev(self: RDD[Any]) -> float:
    return stats(self).sampleStdev()


def sumApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> BoundedFloat:
    return BoundedFloat(sum_(self))


def meanApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> BoundedFloat:
    return BoundedFloat(mean(self))


def _is_value(x: Any) -> bool:
    return x is not None and x == x


def _even_edges(values: RDD[Any], buckets: int) -> list[Any]:
    if buckets < 1:
        raise ValueError("there must be at least one bucket")
    low, high = values.map(lambda x: (x, x)).reduce(lambda a, b: (min(a[0], b[0]), max(a[1], b[1])))
    if low == high or buckets == 1:
        return [low, high]
    width = (high - low) / buckets
    if math.isinf(width):
        raise ValueError("an infinite value leaves no even buckets")
    if int(width) * buckets == high - low:
        width = int(width)
    return [*(low + i * width for i in range(buckets)), high]


def histogram(self: RDD[Any], buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
    values = self.filter(_is_value)
    if isinstance(buckets, int):
        edges: Sequence[Any] = _even_edges(values, buckets)
    elif not isinstance(buckets, list | tuple):
        raise TypeError("buckets must be a number, a list or a tuple")
    elif (
        len(buckets) < 2
        or not all(map(_is_value, buckets))
        or any(a >= b for a, b in pairwise(buckets))
    ):
        raise ValueError("buckets needs two or more edges that rise, without None or NaN")
    else:
        edges = buckets

    def counted(numbers: Iterator[Any]) -> list[int]:
        counts = [0] * (len(edges) - 1)
        for x in numbers:
            if edges[0] <= x <= edges[-1]:
                counts[min(bisect_right(edges, x), len(counts)) - 1] += 1
        return counts

    return edges, [
        sum(column) for column in zip(counted(iter(())), *values._run(counted), strict=True)
    ]

"""What the actions on numbers need: the buckets of a histogram, and the type of an estimate."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any


class BoundedFloat(float):  # Stored pickles name this class, so it must stay in this module.
    """The result of `sumApprox` or `meanApprox`. It is exact, so both bounds equal the value."""

    confidence = 1.0

    @property
    def low(self) -> float:
        """The lower bound of the estimate."""
        return float(self)

    @property
    def high(self) -> float:
        """The upper bound of the estimate."""
        return float(self)


def is_comparable(x: Any) -> bool:
    """Returns False for None and NaN, which belong in no bucket."""
    return x is not None and x == x


def even_edges(low: Any, high: Any, num_buckets: int) -> list[Any]:
    """Returns the edges of buckets of one width. They stay integers if that width is whole."""
    if low == high or num_buckets == 1:
        return [low, high]
    width = (high - low) / num_buckets
    if math.isinf(width):
        raise ValueError("an infinite value leaves no even buckets")
    if int(width) * num_buckets == high - low:
        width = int(width)
    return [*(low + i * width for i in range(num_buckets)), high]


def checked_edges(edges: Sequence[Any]) -> Sequence[Any]:
    """Returns the edges that the user has given, or raises an error if they make no buckets."""
    if not isinstance(edges, list | tuple):
        raise TypeError("buckets must be a number, a list or a tuple")
    if (
        len(edges) < 2
        or not all(map(is_comparable, edges))
        or any(a >= b for a, b in pairwise(edges))
    ):
        raise ValueError("buckets needs two or more edges that rise, without None or NaN")
    return edges


def count_in_buckets(edges: Sequence[Any], values: Iterable[Any]) -> list[int]:
    """Counts the values in each bucket. Only the last bucket includes its upper edge."""
    counts = [0] * (len(edges) - 1)
    for x in values:
        if edges[0] <= x <= edges[-1]:
            counts[min(bisect_right(edges, x), len(counts)) - 1] += 1
    return counts

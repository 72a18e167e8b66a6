"""The actions whose partitions' results are merged in more than one step, or as a sketch."""

import functools
import heapq
import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import chain, islice
from typing import Any

from iskra._keys import portable_hash
from iskra._operations._shuffle import plan_combine_by_key
from iskra._plan import Plan

_BITS = 64
_MASK = 2**_BITS - 1
# A sketch counts exactly up to its size. Beyond the largest, a shuffle is the cheaper way.
_SMALLEST_SKETCH = 4096
LARGEST_SKETCH = 1 << 18


def _plan_level(totals: Plan, merge: Callable[[Any, Any], Any], count: int) -> Plan:
    """Plans the merging of runs of neighbouring partitions, which keeps the totals' order."""
    before = totals.num_partitions
    keyed = totals.then(
        lambda inputs, each: ((inputs.partition * count // before, x) for x in each)
    )
    merged = plan_combine_by_key(keyed, None, merge, merge, count, portable_hash)
    return merged.then(lambda _, pairs: (total for _, total in pairs))


def merge_in_tree(totals: Plan, merge: Callable[[Any, Any], Any], depth: int) -> list[Any]:
    """Merges the partitions' totals on the executors, and returns the few that are left."""
    fan_in = max(math.ceil(totals.num_partitions ** (1 / depth)), 2)
    # A level is worth its shuffle only if it spares the driver more totals than a task gets.
    while totals.num_partitions > fan_in + totals.num_partitions / fan_in:
        totals = _plan_level(totals, merge, totals.num_partitions // fan_in)
    return list(chain.from_iterable(totals.run_job(iter)))


def sketch_size(relative_deviation: float) -> int:
    """Returns how many hashes a sketch must keep to be that accurate."""
    return max(math.ceil(relative_deviation**-2) + 2, _SMALLEST_SKETCH)


def _mixed(bits: int) -> int:
    bits &= _MASK
    bits = (bits ^ bits >> 31) * 0x9E3779B97F4A7C15 & _MASK
    bits = (bits ^ bits >> 29) * 0xD6E8FEB86659FD93 & _MASK
    return bits ^ bits >> 32


def _scattered(record: Any) -> int:
    """Returns a hash that is spread evenly over 64 bits.

    Python gives one hash to 0, "" and None, to -1 and -2, and to many tuples of small numbers.
    """
    if isinstance(record, tuple):
        bits: int = _MASK // 3
        for element in record:
            bits = _mixed(bits + _scattered(element))
        return bits
    bits = portable_hash(record)
    if record is None or isinstance(record, str | bytes):
        bits += _mixed(1 + isinstance(record, str) + 2 * isinstance(record, bytes))
    elif (
        isinstance(record, int | float | Fraction | Decimal) and record == record and bits != record
    ):
        bits = _mixed(bits) + (hash(float(record).hex()) if -1e308 < record < 1e308 else 0)
    return _mixed(bits)


def _least_hashes(size: int, records: Iterator[Any]) -> list[list[int]]:
    least: list[int] = []
    while batch := set(map(_scattered, islice(records, 4 * size))):
        least = heapq.nsmallest(size, batch.union(least))
    return [least]


def estimate_distinct(plan: Plan, size: int) -> int:
    """Estimates the number of distinct records from the `size` least of their hashes."""

    def merge(a: list[int], b: list[int]) -> list[int]:
        return sorted({*a, *b})[:size]

    sketches = plan.then(lambda _, records: _least_hashes(size, records))
    least = functools.reduce(merge, merge_in_tree(sketches, merge, 2), list[int]())
    return len(least) if len(least) < size else ((size - 1) << _BITS) // int(least[-1])

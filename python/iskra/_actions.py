"""The actions that bring results to the driver. Partitions' results are merged in their order."""

from __future__ import annotations

import functools
import heapq
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from iskra.rdd import RDD

T = TypeVar("T")
K = TypeVar("K")
V = TypeVar("V")
U = TypeVar("U")
Key = Callable[[Any], Any]


def _gathered(rdd: RDD[Any], f: Callable[[Iterator[Any]], Iterable[U]]) -> Iterator[U]:
    return chain.from_iterable(rdd._run(f))


def collect(self: RDD[T]) -> list[T]:
    return list(chain.from_iterable(self._run(None)))


def collectWithJobGroup(
    self: RDD[T], groupId: str, description: str, interruptOnCancel: bool = False
) -> list[T]:
    warnings.warn("use SparkContext.setJobGroup and collect", FutureWarning, stacklevel=2)
    self.ctx.setJobGroup(groupId, description, interruptOnCancel)
    return collect(self)


def collectAsMap(self: RDD[tuple[K, V]]) -> dict[K, V]:
    return dict(collect(self))


def toLocalIterator(self: RDD[T], prefetchPartitions: bool = False) -> Iterator[T]:
    run = self._action(None)
    return (x for partition in range(self._partitions) for x in run([partition])[0])


def foreachPartition(self: RDD[T], f: Callable[[Iterator[T]], object]) -> None:
    def run(records: Iterator[T]) -> tuple[()]:
        if isinstance(result := f(records), Iterable):  # It may be a generator.
            for _ in result:
                pass
        return ()

    self._run(run, has_effects=True)


def foreach(self: RDD[T], f: Callable[[T], object]) -> None:
    foreachPartition(self, lambda records: (f(x) for x in records))


def count(self: RDD[Any]) -> int:
    return sum(_gathered(self, lambda records: [sum(1 for _ in records)]))


def countApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> int:
    return count(self)


def countApproxDistinct(self: RDD[Any], relativeSD: float = 0.05) -> int:
    if relativeSD < 0.000017:
        raise ValueError("relativeSD must be at least 0.000017")
    return count(self.distinct())


def countByValue(self: RDD[K]) -> defaultdict[K, int]:
    counts: defaultdict[K, int] = defaultdict(int)
    for value, times in _gathered(self, lambda records: Counter(records).items()):
        counts[value] += times
    return counts


def countByKey(self: RDD[tuple[K, V]]) -> defaultdict[K, int]:
    return countByValue(self.keys())


def reduce(self: RDD[T], f: Callable[[T, T], T]) -> T:
    totals: list[Any] = list(
        _gathered(
            self, lambda records: [functools.reduce(f, records, x) for x in islice(records, 1)]
        )
    )
    if not totals:
        raise ValueError("cannot reduce an empty RDD")
    total: T = functools.reduce(f, totals)
    return total


def _check_depth(depth: int) -> None:
    if depth < 1:
        raise ValueError(f"the depth must be at least 1, not {depth}")


def treeReduce(self: RDD[T], f: Callable[[T, T], T], depth: int = 2) -> T:
    _check_depth(depth)
    return reduce(self, f)


def _totals(rdd: RDD[T], zero: U, add: Callable[[U, T], U]) -> Iterator[U]:
    return _gathered(rdd, lambda records: [functools.reduce(add, records, zero)])


def aggregate(
    self: RDD[T], zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]
) -> U:
    return functools.reduce(combOp, _totals(self, zeroValue, seqOp), zeroValue)


def fold(self: RDD[T], zeroValue: T, op: Callable[[T, T], T]) -> T:
    return aggregate(self, zeroValue, op, op)


def treeAggregate(
    self: RDD[T],
    zeroValue: U,
    seqOp: Callable[[U, T], U],
    combOp: Callable[[U, U], U],
    depth: int = 2,
) -> U:
    _check_depth(depth)
    return (
        functools.reduce(combOp, _totals(self, zeroValue, seqOp)) if self._partitions else zeroValue
    )


def reduceByKeyLocally(self: RDD[tuple[K, V]], func: Callable[[V, V], V]) -> dict[K, V]:
    def reduced(pairs: Iterable[tuple[K, V]]) -> dict[K, V]:
        totals: dict[K, V] = {}
        for key, value in pairs:
            totals[key] = func(totals[key], value) if key in totals else value
        return totals

    return reduced(_gathered(self, lambda pairs: reduced(pairs).items()))


def lookup(self: RDD[tuple[K, V]], key: K) -> list[V]:
    return list(_gathered(self, lambda pairs: (pair[1] for pair in pairs if pair[0] == key)))


def take(self: RDD[T], num: int) -> list[T]:
    run = self._action(lambda records: islice(records, num))
    taken: list[T] = []
    start = 0
    while len(taken) < num and start < self._partitions:
        end = min(max(4 * start, 1), self._partitions)
        for result in run(range(start, end)):
            taken += result
        start = end
    return taken[: max(num, 0)]


def first(self: RDD[T]) -> T:
    for record in take(self, 1):
        return record
    raise ValueError("the RDD is empty")


def isEmpty(self: RDD[Any]) -> bool:
    return not take(self, 1)


def _extremes(rdd: RDD[T], pick: Callable[..., list[T]], num: int, key: Key | None) -> list[T]:
    return pick(num, _gathered(rdd, lambda records: pick(num, records, key)), key)


def top(self: RDD[T], num: int, key: Key | None = None) -> list[T]:
    return _extremes(self, heapq.nlargest, num, key)


def takeOrdered(self: RDD[T], num: int, key: Key | None = None) -> list[T]:
    if num < 0:
        raise ValueError("the number of records cannot be negative")
    return _extremes(self, heapq.nsmallest, num, key)


def max_(self: RDD[Any], key: Key | None = None) -> Any:
    return reduce(self, functools.partial(max, key=key))


def min_(self: RDD[Any], key: Key | None = None) -> Any:
    return reduce(self, functools.partial(min, key=key))

"""Sorts. They run in the worker, not in the engine's sorter: only Python can order its keys."""

from __future__ import annotations

import heapq
import marshal
import random
import tempfile
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

from iskra import _pickling
from iskra._keys import portable_hash
from iskra._pairs import Choose, partition_count
from iskra._plan import Head, Inputs

if TYPE_CHECKING:
    from iskra.rdd import RDD

T = TypeVar("T")
K = TypeVar("K")
V = TypeVar("V")
Key = Callable[[Any], Any]

_MOST_RUNS = 32  # That are merged at once.
_OBJECT_BYTES_PER_BYTE = 8
_SAMPLES_PER_PARTITION = 60


def _same(key: Any) -> Any:
    return key


def _spilled(records: Iterable[Any], inputs: Inputs) -> Iterator[Any]:
    file = tempfile.TemporaryFile(dir=inputs.scratch)  # noqa: SIM115
    for frame in _pickling.frames_of(records):
        marshal.dump(frame, file)
    marshal.dump(b"", file)
    file.seek(0)

    def read() -> Iterator[Any]:
        with file:
            while frame := marshal.load(file):
                yield from inputs.scope.decode(frame)

    return read()


def _sorted_input(inputs: Inputs, key: Key, reverse: bool) -> Iterable[Any]:
    # Each level's runs are older than those of the one before, and as long as all of them.
    levels: list[list[Iterator[Any]]] = []
    held: list[Any] = []
    size = 0
    for frame in inputs.frames(0):
        held += inputs.scope.decode(frame)
        size += len(frame)
        if size * _OBJECT_BYTES_PER_BYTE <= inputs.memory:
            continue
        held.sort(key=key, reverse=reverse)
        run = _spilled(held, inputs)
        held, size = [], 0
        for runs in levels:
            runs.append(run)
            if len(runs) < _MOST_RUNS:
                break
            run = _spilled(heapq.merge(*runs, key=key, reverse=reverse), inputs)
            runs.clear()
        else:
            levels.append([run])
    held.sort(key=key, reverse=reverse)
    runs = [run for runs in reversed(levels) for run in runs]
    return heapq.merge(*runs, held, key=key, reverse=reverse) if runs else held


def _sorted_within(rdd: RDD[T], keyfunc: Key, ascending: bool) -> RDD[T]:
    source, steps = rdd._pipeline()
    is_stored = source.read is Inputs.records and not steps
    parents = source.parents if is_stored else [rdd._present_node()]
    head = Head(
        parents,
        rdd._partitions,
        lambda inputs: _sorted_input(inputs, lambda pair: keyfunc(pair[0]), not ascending),
    )
    return rdd._from(head, rdd.partitioner)


def repartitionAndSortWithinPartitions(
    self: RDD[tuple[K, V]],
    numPartitions: int | None = None,
    partitionFunc: Choose = portable_hash,
    ascending: bool = True,
    keyfunc: Key = _same,
) -> RDD[tuple[K, V]]:
    return _sorted_within(self.partitionBy(numPartitions, partitionFunc), keyfunc, ascending)


def _bounds(rdd: RDD[Any], keyfunc: Key, partitions: int) -> list[Any]:
    """Keys that cut the records into about equal ranges."""
    size = max(_SAMPLES_PER_PARTITION * partitions // rdd._partitions, _SAMPLES_PER_PARTITION // 3)

    def sample(pairs: Iterator[Any]) -> list[tuple[Any, float]]:
        chance, seen = random.Random(0).random, 0
        kept: list[Any] = []
        for seen, pair in enumerate(pairs, 1):
            if seen <= size:
                kept.append(pair[0])
            elif (place := int(chance() * seen)) < size:
                kept[place] = pair[0]
        return [(keyfunc(key), seen / len(kept)) for key in kept]

    samples = sorted((each for part in rdd._run(sample) for each in part), key=itemgetter(0))
    ends = list(accumulate(weight for _, weight in samples))
    cuts = (bisect_left(ends, ends[-1] * i / partitions) for i in range(1, partitions) if ends)
    return [samples[cut][0] for cut in cuts]


def sortByKey(
    self: RDD[tuple[K, V]],
    ascending: bool = True,
    numPartitions: int | None = None,
    keyfunc: Key = _same,
) -> RDD[tuple[K, V]]:
    count = partition_count([self], numPartitions)
    if self._partitions == 0:
        return self
    if count == 1:
        return _sorted_within(
            self if self._partitions == 1 else self.coalesce(1), keyfunc, ascending
        )
    bounds = _bounds(self, keyfunc, count)

    def choose(key: K) -> int:
        place = bisect_left(bounds, keyfunc(key))
        return place if ascending else count - 1 - place

    return _sorted_within(self.partitionBy(count, choose), keyfunc, ascending)


def sortBy(
    self: RDD[T],
    keyfunc: Callable[[T], Any],
    ascending: bool = True,
    numPartitions: int | None = None,
) -> RDD[T]:
    return sortByKey(self.keyBy(keyfunc), ascending, numPartitions).values()

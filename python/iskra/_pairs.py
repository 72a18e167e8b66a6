"""The transformations by key.

The engine groups records by their key's hash, and spills them. A worker then tells apart the keys
of one hash with Python's own equality.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from iskra import _engine, _plan
from iskra._keys import KeyHasher, portable_hash
from iskra._narrow import common_partitioner
from iskra._plan import Head, Inputs, Partitioner, Step
from iskra.resultiterable import ResultIterable

if TYPE_CHECKING:
    from iskra.rdd import RDD

T = TypeVar("T")
K = TypeVar("K")
V = TypeVar("V")
U = TypeVar("U")
Choose = Callable[[Any], int]


def keys(self: RDD[tuple[K, V]]) -> RDD[K]:
    return self._then(lambda _, pairs: (pair[0] for pair in pairs))


def values(self: RDD[tuple[K, V]]) -> RDD[V]:
    return self._then(lambda _, pairs: (pair[1] for pair in pairs))


def mapValues(self: RDD[tuple[K, V]], f: Callable[[V], U]) -> RDD[tuple[K, U]]:
    return self._then(lambda _, pairs: ((pair[0], f(pair[1])) for pair in pairs), True)


def flatMapValues(self: RDD[tuple[K, V]], f: Callable[[V], Iterable[U]]) -> RDD[tuple[K, U]]:
    return self._then(lambda _, pairs: ((pair[0], x) for pair in pairs for x in f(pair[1])), True)


def partition_count(rdds: Sequence[RDD[Any]], asked: int | None) -> int:
    """By default the setting, or else that of the RDDs' union."""
    if asked is not None:
        return _plan.checked_partitions(asked)
    together = rdds[:1] if common_partitioner(rdds) else rdds
    return rdds[0].ctx._application.chosen_parallelism() or sum(rdd._partitions for rdd in together)


def partitionBy(
    self: RDD[tuple[K, V]], numPartitions: int | None, partitionFunc: Choose = portable_hash
) -> RDD[tuple[K, V]]:
    count = partition_count([self], numPartitions)
    if self.partitioner == (wanted := Partitioner(count, partitionFunc)):
        return self
    return self._from(
        Head([self._shuffled(count, _plan.deal(count, partitionFunc))], count), wanted
    )


def _grouped(
    rdds: Sequence[RDD[Any]],
    asked: int | None,
    choose: Choose,
    read: Callable[[bytes, Callable[[bytes], Any], KeyHasher], list[Any]],
    *before: Step,
) -> RDD[Any]:
    """`read` makes the pairs of a frame of groups, as `merge_groups` and `list_groups` do."""
    if len(rdds) > 256:
        raise ValueError("at most 256 RDDs can be grouped together")
    count = partition_count(rdds, asked)
    wanted = Partitioner(count, choose)
    trims = len(rdds) > 1  # As in PySpark, a join takes the first two fields of longer rows.
    parents = [
        rdd._framed(*before, _plan.deal(0, None, side, trims=trims))
        if rdd.partitioner == wanted
        else rdd._shuffled(count, *before, _plan.deal(count, choose, side, trims=trims))
        for side, rdd in enumerate(rdds)
    ]

    def pairs(inputs: Inputs) -> Iterator[Any]:
        loads, hasher = inputs.scope.loads, KeyHasher(0)
        return chain.from_iterable(read(frame, loads, hasher) for frame in inputs.frames(0))

    return rdds[0]._from(Head(parents, count, pairs, grouped=True), wanted)


def _combined(
    rdd: RDD[Any],
    create: Callable[[Any], Any] | None,
    add: Callable[[Any, Any], Any],
    merge: Callable[[Any, Any], Any],
    asked: int | None,
    choose: Choose,
) -> RDD[Any]:
    def tables(inputs: Inputs, pairs: Iterator[Any]) -> Iterator[Any]:
        combiner = _engine.Combiner(create, add, inputs.memory)
        while table := combiner.fill(pairs):
            yield from table
            table.clear()

    def merged(frame: bytes, loads: Callable[[bytes], Any], hasher: KeyHasher) -> list[Any]:
        return _engine.merge_groups(frame, loads, hasher, merge)

    return _grouped([rdd], asked, choose, merged, tables)


def combineByKey(
    self: RDD[tuple[K, V]],
    createCombiner: Callable[[V], U],
    mergeValue: Callable[[U, V], U],
    mergeCombiners: Callable[[U, U], U],
    numPartitions: int | None = None,
    partitionFunc: Choose = portable_hash,
) -> RDD[tuple[K, U]]:
    return _combined(self, createCombiner, mergeValue, mergeCombiners, numPartitions, partitionFunc)


def reduceByKey(
    self: RDD[tuple[K, V]],
    func: Callable[[V, V], V],
    numPartitions: int | None = None,
    partitionFunc: Choose = portable_hash,
) -> RDD[tuple[K, V]]:
    return _combined(self, None, func, func, numPartitions, partitionFunc)


def aggregateByKey(
    self: RDD[tuple[K, V]],
    zeroValue: U,
    seqFunc: Callable[[U, V], U],
    combFunc: Callable[[U, U], U],
    numPartitions: int | None = None,
    partitionFunc: Choose = portable_hash,
) -> RDD[tuple[K, U]]:
    return _combined(
        self,
        lambda value: seqFunc(deepcopy(zeroValue), value),
        seqFunc,
        combFunc,
        numPartitions,
        partitionFunc,
    )


def foldByKey(
    self: RDD[tuple[K, V]],
    zeroValue: V,
    func: Callable[[V, V], V],
    numPartitions: int | None = None,
    partitionFunc: Choose = portable_hash,
) -> RDD[tuple[K, V]]:
    return aggregateByKey(self, zeroValue, func, func, numPartitions, partitionFunc)


def _listed(
    sides: int, frame: bytes, loads: Callable[[bytes], Any], hasher: KeyHasher
) -> list[Any]:
    return _engine.list_groups(frame, loads, hasher, sides)


def groupByKey(
    self: RDD[tuple[K, V]], numPartitions: int | None = None, partitionFunc: Choose = portable_hash
) -> RDD[tuple[K, ResultIterable[V]]]:
    return _grouped([self], numPartitions, partitionFunc, partial(_listed, 0))


def groupBy(
    self: RDD[T],
    f: Callable[[T], K],
    numPartitions: int | None = None,
    partitionFunc: Choose = portable_hash,
) -> RDD[tuple[K, ResultIterable[T]]]:
    return groupByKey(self.keyBy(f), numPartitions, partitionFunc)


def _cogrouped(rdds: Sequence[RDD[Any]], asked: int | None) -> RDD[Any]:
    return _grouped(rdds, asked, portable_hash, partial(_listed, len(rdds)))


def cogroup(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]:
    return _cogrouped([self, other], numPartitions)


def groupWith(
    self: RDD[tuple[K, Any]], other: RDD[tuple[K, Any]], *others: RDD[tuple[K, Any]]
) -> RDD[tuple[K, tuple[ResultIterable[Any], ...]]]:
    return _cogrouped([self, other, *others], None)


def _matches(
    no_left: tuple[None, ...], no_right: tuple[None, ...], _: Inputs, groups: Iterator[Any]
) -> Iterator[Any]:
    """The first two stand in for a side that has no value."""
    return (
        (key, (v, w))
        for key, (left, right) in groups
        for v in left or no_left
        for w in right or no_right
    )


def join(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V, U]]]:
    return cogroup(self, other, numPartitions)._then(partial(_matches, (), ()), True)


def leftOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V, U | None]]]:
    return cogroup(self, other, numPartitions)._then(partial(_matches, (), (None,)), True)


def rightOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V | None, U]]]:
    return cogroup(self, other, numPartitions)._then(partial(_matches, (None,), ()), True)


def fullOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V | None, U | None]]]:
    return cogroup(self, other, numPartitions)._then(partial(_matches, (None,), (None,)), True)


def subtractByKey(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, Any]], numPartitions: int | None = None
) -> RDD[tuple[K, V]]:
    return cogroup(self, other, numPartitions).flatMapValues(
        lambda sides: () if sides[1] else sides[0]
    )


def _as_keys(rdd: RDD[T]) -> RDD[tuple[T, None]]:
    return rdd._then(lambda _, records: ((x, None) for x in records))


def subtract(self: RDD[T], other: RDD[T], numPartitions: int | None = None) -> RDD[T]:
    return keys(subtractByKey(_as_keys(self), _as_keys(other), numPartitions))


def intersection(self: RDD[T], other: RDD[T]) -> RDD[T]:
    return keys(cogroup(_as_keys(self), _as_keys(other)).filter(lambda group: all(group[1])))


def distinct(self: RDD[T], numPartitions: int | None = None) -> RDD[T]:
    return keys(reduceByKey(_as_keys(self), lambda *_: None, numPartitions))

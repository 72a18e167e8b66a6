"""The RDD class, with PySpark's methods and parameter names.

Each method checks its arguments and hands the work to the RDD's `Plan`, or to a module that plans
an operation with more to it, such as `_shuffle`. A function that a method passes to a plan runs in
a task, so it must not refer to `self`; `_pipeline.Step` has the other rules for such functions.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import os
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar

from iskra import _narrow, _numbers, _sampling, _saves, _sorting
from iskra._keys import hash_seed, portable_hash
from iskra._numbers import BoundedFloat
from iskra._operations import _random_split, _shuffle, _summaries
from iskra._operations._checks import check_depth, check_fractions, checked_partitions, unsupported
from iskra._operations._pipe import plan_pipe
from iskra._plan import Partitioner, PartitionFunction, Plan
from iskra._runtime._pipeline import PerRecord, Step, step_of
from iskra._sorting import KeyFunction
from iskra.resultiterable import ResultIterable
from iskra.statcounter import StatCounter
from iskra.storagelevel import StorageLevel

if TYPE_CHECKING:
    from iskra.context import SparkContext
    from iskra.resource import ResourceProfile
    from iskra.sql.dataframe import DataFrame

__all__ = ["RDD", "Partitioner", "PipelinedRDD", "portable_hash"]

T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")


class RDD(Generic[T_co]):
    """An immutable collection of records in partitions, which is computed only when it is needed.

    A SparkContext makes the first RDD, as with `textFile` or `parallelize`. A *transformation*,
    such as `map`, returns a new RDD and computes nothing. An *action*, such as `collect`, runs a
    job, and raises `iskra.JobError` if a task keeps failing. Only the driver can use an RDD.

    The methods that work by key need records that are pairs of a hashable key and a value. Their
    `numPartitions` is by default the setting `spark.default.parallelism`, or else the number that
    their inputs' union has. A key's partition is `partitionFunc(key) % numPartitions`.

    Functions are pickled, with the values that they refer to, at the same moments as in PySpark. An
    RDD is *frozen* with those values the first time that it is needed as it stands, as by
    `collect`, `cache` or `union`. An operation that adds a step, as `map` and `count` do, pickles
    the earlier steps anew, back to the last cache, checkpoint or shuffle.
    """

    def __init__(self, ctx: SparkContext, plan: Plan) -> None:
        """Is for Iskra's own use. A program gets its RDDs from a SparkContext or another RDD."""
        self.ctx = ctx
        self._plan = plan
        self._name: str | None = None
        self._level = StorageLevel.NONE
        self._is_locally_checkpointed = False
        self.is_checkpointed = False  # Whether `checkpoint` was called.

    def _rdd_of(self, plan: Plan) -> RDD[Any]:
        """Returns the RDD of a plan, which is this RDD if an operation had nothing to do."""
        return self if plan is self._plan else RDD(self.ctx, plan)

    def _then(self, step: Step, keeps_partitioner: bool = False) -> RDD[Any]:
        return RDD(self.ctx, self._plan.then(step, keeps_partitioner))

    def _each(self, step: Step, f: object = None, keeps_partitioner: bool = False) -> RDD[Any]:
        """Is like `_then`, for a step that takes one record at a time, and may call `f` with it."""
        return self._then(PerRecord(step, f), keeps_partitioner)

    def _gather(self, f: Callable[[Iterator[Any]], Iterable[U]]) -> Iterator[U]:
        """Runs `f` on each partition in a job, and returns all its results in partition order."""
        return chain.from_iterable(self._plan.run_job(f))

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(
            "a task's function refers to an RDD; use a join, or collect and broadcast it"
        )

    def __repr__(self) -> str:
        with suppress(Exception):  # If the functions cannot be pickled, an action will say so.
            self._plan.freeze()
        method, location = self._plan.call_site
        kind = "EmptyRDD" if method == "emptyRDD" else "RDD"
        return f"{self._name or kind} of {method} at {location}"

    # About the RDD.

    @property
    def context(self) -> SparkContext:
        """The SparkContext that this RDD belongs to."""
        return self.ctx

    @property
    def partitioner(self) -> Partitioner | None:
        """What says which partition holds each key, or None if that is not known."""
        return self._plan.partitioner

    @partitioner.setter
    def partitioner(self, partitioner: Partitioner | None) -> None:
        self._plan.partitioner = partitioner

    def id(self) -> int:
        """Returns the RDD's number, which is unique in its SparkContext."""
        return self._plan.node().id()

    def name(self) -> str | None:
        """Returns the name that `setName` has given, or None."""
        self._plan.freeze()
        return self._name

    def setName(self, name: str) -> Self:
        """Names the RDD, for the web UI and `toDebugString`, and returns it."""
        self._name = name
        self._plan.node().rename(name)
        return self

    def getNumPartitions(self) -> int:
        """Returns how many partitions the RDD has. It runs no job."""
        return self._plan.num_partitions

    def toDebugString(self) -> bytes:
        """Returns a description of the RDD's lineage, as UTF-8."""
        return self._plan.node().debug_string().encode()

    # Caches and checkpoints.

    @property
    def is_cached(self) -> bool:
        """Whether the RDD is marked to be kept, though no job may have computed it yet."""
        return self._plan.is_cached

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        """Has each partition kept once a job has computed it, and returns this RDD.

        A partition that is evicted or lost is computed again. Raises UsageError if the RDD is
        already kept at another level.
        """
        if storageLevel.useMemory or storageLevel.useDisk:
            self._plan.persist(storageLevel.useMemory, storageLevel.useDisk)
            self._level = storageLevel
        return self

    def cache(self) -> Self:
        """Does what `persist(StorageLevel.MEMORY_ONLY)` does, and returns this RDD."""
        return self.persist()

    def unpersist(self, blocking: bool = False) -> Self:
        """Drops the partitions that were kept, and returns this RDD. `blocking` is ignored."""
        self._plan.unpersist()
        self._level = StorageLevel.NONE
        return self

    def getStorageLevel(self) -> StorageLevel:
        """Returns the level given to `persist`, or `StorageLevel.NONE` if the RDD is not kept."""
        self._plan.freeze()
        return self._level

    def checkpoint(self) -> None:
        """Has the RDD saved to files when a job next computes it, and its lineage dropped then.

        Raises UsageError unless `SparkContext.setCheckpointDir` has chosen a folder.
        """
        self._plan.checkpoint(is_local=False)
        self.is_checkpointed = True

    def localCheckpoint(self) -> None:
        """Is like `checkpoint`, but keeps the partitions on the executors and needs no folder.

        A partition that is lost with its executor cannot be computed again, so its readers fail.
        """
        self._plan.checkpoint(is_local=True)
        self._is_locally_checkpointed = True

    def isCheckpointed(self) -> bool:
        """Returns whether a job has written the RDD's checkpoint, of either kind."""
        return self._plan.is_checkpointed()

    def isLocallyCheckpointed(self) -> bool:
        """Returns whether `localCheckpoint` was called, even if no job has run since."""
        self._plan.freeze()
        return self._is_locally_checkpointed

    def getCheckpointFile(self) -> str | None:
        """Returns the checkpoint's folder, or None if there is none yet or it is a local one."""
        return self._plan.node().checkpoint_file() if self.isCheckpointed() else None

    # Transformations within each partition.

    def map(self: RDD[T], f: Callable[[T], U], preservesPartitioning: bool = False) -> RDD[U]:
        """Returns an RDD of `f(x)` for each record `x`.

        `preservesPartitioning` promises that `f` changes no key, which may save a later shuffle.
        """
        return self._each(lambda _, records: (f(x) for x in records), f, preservesPartitioning)

    def flatMap(
        self: RDD[T], f: Callable[[T], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """Returns an RDD of the items of the iterable `f(x)`, for each record `x` in turn.

        `preservesPartitioning` is as for `map`.
        """
        return self._each(
            lambda _, records: chain.from_iterable(f(x) for x in records), f, preservesPartitioning
        )

    def filter(self: RDD[T], f: Callable[[T], object]) -> RDD[T]:
        """Returns an RDD of the records for which `f` is true."""
        return self._each(
            lambda _, records: (x for x in records if f(x)), f, keeps_partitioner=True
        )

    def mapPartitions(
        self: RDD[T], f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """Returns an RDD whose partitions are what `f` makes of an iterator over each partition.

        It suits work that has a cost for each partition, such as opening a connection.
        `preservesPartitioning` is as for `map`.
        """
        return self._then(step_of(f), preservesPartitioning)

    def mapPartitionsWithIndex(
        self: RDD[T],
        f: Callable[[int, Iterator[T]], Iterable[U]],
        preservesPartitioning: bool = False,
    ) -> RDD[U]:
        """Is like `mapPartitions`, but passes the partition's index to `f` before the iterator."""
        return self._then(
            lambda inputs, records: f(inputs.partition, records), preservesPartitioning
        )

    mapPartitionsWithSplit = mapPartitionsWithIndex  # PySpark still has this older name.

    def glom(self: RDD[T]) -> RDD[list[T]]:
        """Returns an RDD with one record for each partition: the list of its records."""
        return self._then(lambda _, records: [list(records)])

    def keyBy(self: RDD[T], f: Callable[[T], U]) -> RDD[tuple[U, T]]:
        """Returns an RDD of `(f(x), x)` for each record `x`."""
        return self._each(lambda _, records: ((f(x), x) for x in records), f)

    def keys(self: RDD[tuple[K, V]]) -> RDD[K]:
        """Returns an RDD of each pair's key, with any repeats."""
        return self._each(lambda _, pairs: (pair[0] for pair in pairs))

    def values(self: RDD[tuple[K, V]]) -> RDD[V]:
        """Returns an RDD of each pair's value."""
        return self._each(lambda _, pairs: (pair[1] for pair in pairs))

    def mapValues(self: RDD[tuple[K, V]], f: Callable[[V], U]) -> RDD[tuple[K, U]]:
        """Returns an RDD of `(key, f(value))` for each pair. It keeps the partitioner."""
        return self._each(
            lambda _, pairs: ((pair[0], f(pair[1])) for pair in pairs), f, keeps_partitioner=True
        )

    def flatMapValues(self: RDD[tuple[K, V]], f: Callable[[V], Iterable[U]]) -> RDD[tuple[K, U]]:
        """Returns an RDD of `(key, x)` for each item `x` of `f(value)`.

        It keeps the partitioner.
        """
        return self._each(
            lambda _, pairs: ((pair[0], x) for pair in pairs for x in f(pair[1])),
            f,
            keeps_partitioner=True,
        )

    def zipWithIndex(self: RDD[T]) -> RDD[tuple[T, int]]:
        """Returns an RDD of `(x, index)`, which numbers the records from 0 in their order.

        It runs a job now, to count the partitions' records. A later job fails if one of those
        counts has changed.
        """
        return self._rdd_of(_narrow.plan_zip_with_index(self._plan))

    def zipWithUniqueId(self: RDD[T]) -> RDD[tuple[T, int]]:
        """Returns an RDD of `(x, number)`, whose numbers all differ but may have gaps.

        Of n partitions, partition p uses p, p + n, p + 2n and so on, so no job needs to count them.
        """
        stride = self.getNumPartitions()
        return self._then(
            lambda inputs, records: zip(
                records, itertools.count(inputs.partition, stride), strict=False
            )
        )

    def pipe(
        self, command: str, env: dict[str, str] | None = None, checkCode: bool = False
    ) -> RDD[str]:
        """Returns an RDD of the lines that a command prints, when it is run for each partition.

        The command reads `str(x)` of each record as a line. It is split into words as a shell
        would, but no shell runs it, and `env` is its whole environment. With `checkCode`, an exit
        code other than 0 fails the task.
        """
        return self._rdd_of(plan_pipe(self._plan, command, env or {}, checkCode))

    # Samples.

    def sample(
        self: RDD[T], withReplacement: bool, fraction: float, seed: int | None = None
    ) -> RDD[T]:
        """Returns an RDD in which each record appears `fraction` times on average.

        Without replacement, a record appears at most once. One seed always gives one sample, though
        not the one that PySpark gives. Raises ValueError if `fraction` is negative or not finite.
        """
        check_fractions(fraction)
        return self._rdd_of(
            _sampling.plan_sample(self._plan, withReplacement, lambda _: fraction, seed)
        )

    def sampleByKey(
        self: RDD[tuple[K, V]],
        withReplacement: bool,
        fractions: Mapping[K, float],
        seed: int | None = None,
    ) -> RDD[tuple[K, V]]:
        """Is like `sample`, with a fraction for each key. A key that has none fails the job."""
        check_fractions(*fractions.values())
        return self._rdd_of(
            _sampling.plan_sample(
                self._plan, withReplacement, lambda pair: fractions[pair[0]], seed
            )
        )

    def randomSplit(
        self: RDD[T], weights: Sequence[float], seed: int | None = None
    ) -> list[RDD[T]]:
        """Returns an RDD for each weight, and puts each record into exactly one of them at random.

        A split's expected share is its weight divided by the sum of the weights. Unless this RDD is
        cached, it is computed once and kept on the executors' disks. If a lost partition comes out
        differently, the action that reads it raises UsageError. Raises ValueError if a weight is
        negative, or if none is positive.
        """
        check_fractions(*weights)
        splits = _random_split.plan_random_split(self._plan, weights, seed)
        return [RDD(self.ctx, plan) for plan in splits]

    def takeSample(
        self: RDD[T], withReplacement: bool, num: int, seed: int | None = None
    ) -> list[T]:
        """Runs a job, and returns a list of `num` random records in random order.

        The list is shorter if the RDD is empty, or has too few records to sample without
        replacement. Raises ValueError if `num` is negative, or is more than any list holds.
        """
        if num < 0:
            raise ValueError("the size of a sample cannot be negative")
        if num >= sys.maxsize:
            raise ValueError(f"Sample size cannot be greater than {sys.maxsize - 1}.")
        return _sampling.take_sample(self._plan, withReplacement, num, seed)

    # Transformations of two RDDs, without keys.

    def union(self: RDD[T], other: RDD[U]) -> RDD[T | U]:
        """Returns an RDD of the records of both, with any repeats.

        It has this RDD's partitions and then the other's. But if both have the same partitioner,
        then so does the union, which joins their partitions of each index.
        """
        return self._rdd_of(_narrow.plan_union([self._plan, other._plan]))

    __add__ = union

    def cartesian(self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
        """Returns an RDD of `(x, y)` for each record `x` of this RDD and each `y` of the other.

        Each partition is computed many times, so cache an input that is costly.
        """
        return self._rdd_of(_narrow.plan_cartesian(self._plan, other._plan))

    def zip(self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
        """Returns an RDD that pairs the records which have the same position in both RDDs.

        Raises ValueError if their numbers of partitions differ. The job fails if two partitions of
        one index have different sizes.
        """
        return self._rdd_of(_narrow.plan_zip(self._plan, other._plan))

    # Repartitioning and sorting.

    def coalesce(self: RDD[T], numPartitions: int, shuffle: bool = False) -> RDD[T]:
        """Returns an RDD of the same records in at most `numPartitions` partitions.

        It joins neighbouring partitions, so the records keep their order. With `shuffle`, it does
        what `repartition` does.
        """
        checked_partitions(numPartitions)
        plan = _shuffle.plan_repartition if shuffle else _narrow.plan_coalesce
        return self._rdd_of(plan(self._plan, numPartitions))

    def repartition(self: RDD[T], numPartitions: int) -> RDD[T]:
        """Returns an RDD whose records a shuffle has spread evenly over that many partitions."""
        return self.coalesce(numPartitions, shuffle=True)

    def partitionBy(
        self: RDD[tuple[K, V]],
        numPartitions: int | None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, V]]:
        """Returns an RDD in which a shuffle has put each pair into the partition of its key.

        Later operations by key with the same partitioning need no shuffle. If this RDD is already
        partitioned in that way, it is returned itself.
        """
        return self._rdd_of(_shuffle.plan_partition_by(self._plan, numPartitions, partitionFunc))

    def repartitionAndSortWithinPartitions(
        self: RDD[tuple[K, V]],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
        ascending: bool = True,
        keyfunc: KeyFunction = _sorting.identity,
    ) -> RDD[tuple[K, V]]:
        """Is like `partitionBy`, and also sorts each partition by `keyfunc(key)`."""
        plan = _shuffle.plan_partition_by(self._plan, numPartitions, partitionFunc)
        return self._rdd_of(_sorting.plan_sort_within_partitions(plan, keyfunc, ascending))

    def sortByKey(
        self: RDD[tuple[K, V]],
        ascending: bool = True,
        numPartitions: int | None = None,
        keyfunc: KeyFunction = _sorting.identity,
    ) -> RDD[tuple[K, V]]:
        """Returns an RDD of the pairs in the order of `keyfunc(key)`, across all partitions.

        Pairs that tie keep their order. For more than one partition, it runs a job now to sample
        the keys, so an input that is not cached is computed twice.
        """
        return self._rdd_of(
            _sorting.plan_sort_by_key(self._plan, ascending, numPartitions, keyfunc)
        )

    def sortBy(
        self: RDD[T],
        keyfunc: Callable[[T], Any],
        ascending: bool = True,
        numPartitions: int | None = None,
    ) -> RDD[T]:
        """Returns an RDD of the records in the order of `keyfunc(x)`; `sortByKey` says more."""
        return self.keyBy(keyfunc).sortByKey(ascending, numPartitions).values()

    # Aggregations by key.

    def combineByKey(
        self: RDD[tuple[K, V]],
        createCombiner: Callable[[V], U],
        mergeValue: Callable[[U, V], U],
        mergeCombiners: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, U]]:
        """Returns an RDD with one pair for each key, whose value sums up all of the key's values.

        Before the shuffle, `createCombiner` turns a key's first value into a combiner, and
        `mergeValue` adds each further value to it. After the shuffle, `mergeCombiners` merges the
        key's combiners, of which one partition may have made several. Both merging functions may
        change their first argument and return it.
        """
        return self._rdd_of(
            _shuffle.plan_combine_by_key(
                self._plan, createCombiner, mergeValue, mergeCombiners, numPartitions, partitionFunc
            )
        )

    def reduceByKey(
        self: RDD[tuple[K, V]],
        func: Callable[[V, V], V],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, V]]:
        """Returns an RDD with one pair for each key, whose values `func` has merged two at a time.

        `func` must be associative. It runs before the shuffle too, so far less data moves than for
        `groupByKey`.
        """
        return self._rdd_of(
            _shuffle.plan_combine_by_key(self._plan, None, func, func, numPartitions, partitionFunc)
        )

    def aggregateByKey(
        self: RDD[tuple[K, V]],
        zeroValue: U,
        seqFunc: Callable[[U, V], U],
        combFunc: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, U]]:
        """Is like `combineByKey`, where each combiner starts as a deep copy of `zeroValue`.

        `seqFunc` adds a value to a combiner, and `combFunc` merges two combiners.
        """
        return self.combineByKey(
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
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, V]]:
        """Is like `aggregateByKey`, with `func` as both of its functions.

        `zeroValue` may be used several times for one key, so it should be neutral.
        """
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def groupByKey(
        self: RDD[tuple[K, V]],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, ResultIterable[V]]]:
        """Returns an RDD that pairs each key with a list of its values.

        A group that is too large for a task's memory is a sequence that is read from disk instead.
        """
        return self._rdd_of(_shuffle.plan_group_by_key(self._plan, numPartitions, partitionFunc))

    def groupBy(
        self: RDD[T],
        f: Callable[[T], K],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD[tuple[K, ResultIterable[T]]]:
        """Is like `groupByKey`, where each record `x` is a value and `f(x)` is its key."""
        return self.keyBy(f).groupByKey(numPartitions, partitionFunc)

    # Joins.

    def cogroup(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]:
        """Returns an RDD of `(key, (values here, values in other))` for each key of either RDD.

        An RDD that lacks the key gives an empty list.
        """
        return self._rdd_of(_shuffle.plan_cogroup([self._plan, other._plan], numPartitions))

    def groupWith(
        self: RDD[tuple[K, Any]], other: RDD[tuple[K, Any]], *others: RDD[tuple[K, Any]]
    ) -> RDD[tuple[K, tuple[ResultIterable[Any], ...]]]:
        """Is like `cogroup`, with a list for each RDD. Raises ValueError for more than 256 RDDs."""
        plans = [rdd._plan for rdd in (self, other, *others)]
        return self._rdd_of(_shuffle.plan_cogroup(plans, None))

    def join(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V, U]]]:
        """Returns an RDD of `(key, (v, w))` for each `(key, v)` here and `(key, w)` in `other`."""
        return self._rdd_of(_shuffle.plan_join(self._plan, other._plan, numPartitions))

    def leftOuterJoin(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V, U | None]]]:
        """Is like `join`, and also gives `(key, (v, None))` where `other` lacks the key."""
        return self._rdd_of(
            _shuffle.plan_join(self._plan, other._plan, numPartitions, keeps_left=True)
        )

    def rightOuterJoin(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V | None, U]]]:
        """Is like `join`, and also gives `(key, (None, w))` where this RDD lacks the key."""
        return self._rdd_of(
            _shuffle.plan_join(self._plan, other._plan, numPartitions, keeps_right=True)
        )

    def fullOuterJoin(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, U]], numPartitions: int | None = None
    ) -> RDD[tuple[K, tuple[V | None, U | None]]]:
        """Is like `join`, but a value whose key the other side lacks is paired with None."""
        return self._rdd_of(
            _shuffle.plan_join(
                self._plan, other._plan, numPartitions, keeps_left=True, keeps_right=True
            )
        )

    def subtractByKey(
        self: RDD[tuple[K, V]], other: RDD[tuple[K, Any]], numPartitions: int | None = None
    ) -> RDD[tuple[K, V]]:
        """Returns an RDD of the pairs whose key does not occur in `other`."""
        return self.cogroup(other, numPartitions).flatMapValues(
            lambda sides: () if sides[1] else sides[0]
        )

    # Set operations. They shuffle whole records as keys, so the records must be hashable.

    def _as_keys(self: RDD[T]) -> RDD[tuple[T, None]]:
        return self._each(lambda _, records: ((x, None) for x in records))

    def distinct(self: RDD[T], numPartitions: int | None = None) -> RDD[T]:
        """Returns an RDD with one of each set of equal records, which must be hashable."""
        return self._as_keys().reduceByKey(lambda *_: None, numPartitions).keys()

    def intersection(self: RDD[T], other: RDD[T]) -> RDD[T]:
        """Returns an RDD of the hashable records that occur in both RDDs, without repeats."""
        groups = self._as_keys().cogroup(other._as_keys())
        return groups.filter(lambda group: all(group[1])).keys()

    def subtract(self: RDD[T], other: RDD[T], numPartitions: int | None = None) -> RDD[T]:
        """Returns an RDD of the hashable records that do not occur in `other`, with any repeats."""
        return self._as_keys().subtractByKey(other._as_keys(), numPartitions).keys()

    # Actions that bring records to the driver.

    def collect(self: RDD[T]) -> list[T]:
        """Returns a list of all records, in order. They must fit in the driver's memory."""
        return list(chain.from_iterable(self._plan.run_job(None)))

    def collectWithJobGroup(
        self: RDD[T], groupId: str, description: str, interruptOnCancel: bool = False
    ) -> list[T]:
        """Calls `SparkContext.setJobGroup` and then `collect`. It warns that it is deprecated."""
        warnings.warn("use SparkContext.setJobGroup and collect", FutureWarning, stacklevel=2)
        self.ctx.setJobGroup(groupId, description, interruptOnCancel)
        return self.collect()

    def collectAsMap(self: RDD[tuple[K, V]]) -> dict[K, V]:
        """Returns a dict of all pairs. Where a key repeats, its last value stands."""
        return dict(self.collect())

    def toLocalIterator(self: RDD[T], prefetchPartitions: bool = False) -> Iterator[T]:
        """Returns an iterator over all records, which holds only one partition at a time.

        It runs a job for each partition as it gets there. `prefetchPartitions` is ignored.
        """
        run = self._plan.prepare_job(None)
        return (x for partition in range(self.getNumPartitions()) for x in run([partition])[0])

    def take(self: RDD[T], num: int) -> list[T]:
        """Returns a list of the first `num` records, or of all if there are fewer.

        It tries the first partition, and then four times as many in each job until it has enough.
        """
        run = self._plan.prepare_job(lambda records: islice(records, num))
        taken: list[T] = []
        start, num_partitions = 0, self.getNumPartitions()
        while len(taken) < num and start < num_partitions:
            end = min(max(4 * start, 1), num_partitions)
            for result in run(range(start, end)):
                taken += result
            start = end
        return taken[: max(num, 0)]

    def first(self: RDD[T]) -> T:
        """Returns the first record. Raises ValueError if the RDD is empty."""
        for record in self.take(1):
            return record
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        """Returns whether the RDD has no record. It stops at the first one that it finds."""
        return not self.take(1)

    def _extremes(
        self: RDD[T], pick: Callable[..., list[T]], num: int, key: KeyFunction | None
    ) -> list[T]:
        return pick(num, self._gather(lambda records: pick(num, records, key)), key)

    def top(self: RDD[T], num: int, key: KeyFunction | None = None) -> list[T]:
        """Returns the `num` largest records, largest first. `key` is as for `sorted`."""
        return self._extremes(heapq.nlargest, num, key)

    def takeOrdered(self: RDD[T], num: int, key: KeyFunction | None = None) -> list[T]:
        """Returns the `num` smallest records, smallest first. `key` is as for `sorted`.

        Raises ValueError if `num` is negative.
        """
        if num < 0:
            raise ValueError("the number of records cannot be negative")
        return self._extremes(heapq.nsmallest, num, key)

    def lookup(self: RDD[tuple[K, V]], key: K) -> list[V]:
        """Returns a list of the values whose key equals `key`.

        If the RDD has a partitioner, it reads only that key's partition.
        """
        # With a random seed, this process would hash a string otherwise than the tasks did.
        knows_place = self.partitioner and hash_seed() is not None and self.getNumPartitions()
        partitions = None
        if self.partitioner and knows_place:
            with suppress(TypeError):  # The key cannot be compared with a sort's bounds.
                partitions = [self.partitioner(key)]
        found = self._plan.run_job(lambda pairs: (p[1] for p in pairs if p[0] == key), partitions)
        return list(chain.from_iterable(found))

    # Actions that are run for their side effects.

    def foreach(self: RDD[T], f: Callable[[T], object]) -> None:
        """Calls `f` with each record, on the executors. A task that is retried calls it again."""
        self.foreachPartition(lambda records: (f(x) for x in records))

    def foreachPartition(self: RDD[T], f: Callable[[Iterator[T]], object]) -> None:
        """Is like `foreach`, but calls `f` with an iterator over each partition.

        If `f` is a generator function, then its generator is run to the end.
        """

        def run(records: Iterator[T]) -> tuple[()]:
            if isinstance(result := f(records), Iterable):
                for _ in result:
                    pass
            return ()

        self._plan.run_job(run, has_effects=True)

    # Actions that count.

    def count(self) -> int:
        """Returns the number of records."""
        return self._plan.count()

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        """Returns the exact count, however long that takes. It ignores its arguments."""
        return self.count()

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        """Estimates the number of distinct records, in memory that does not grow with it.

        `relativeSD` is the usual relative error. Up to 4,000 hashes are counted exactly. Raises
        ValueError if `relativeSD` is below PySpark's limit of 0.000017.
        """
        if relativeSD < 0.000017:
            raise ValueError("relativeSD must be at least 0.000017")
        if (size := _summaries.sketch_size(relativeSD)) > _summaries.LARGEST_SKETCH:
            return self.distinct().count()
        return _summaries.estimate_distinct(self._plan, size)

    def countByValue(self: RDD[K]) -> defaultdict[K, int]:
        """Returns a dict of how often each record occurs. It gives 0 for any other."""
        counts: defaultdict[K, int] = defaultdict(int)
        for value, times in self._gather(lambda records: Counter(records).items()):
            counts[value] += times
        return counts

    def countByKey(self: RDD[tuple[K, V]]) -> defaultdict[K, int]:
        """Returns a dict of how many pairs each key has. It gives 0 for any other key."""
        return self.keys().countByValue()

    # Actions that aggregate. The driver merges the partitions' results in their order.

    def reduce(self: RDD[T], f: Callable[[T, T], T]) -> T:
        """Merges all records, two at a time, with the associative function `f`.

        Raises ValueError if the RDD is empty.
        """
        return self.treeReduce(f, depth=1)

    def treeReduce(self: RDD[T], f: Callable[[T, T], T], depth: int = 2) -> T:
        """Is like `reduce`, but merges the partitions' results in up to `depth` rounds.

        Only the last round runs on the driver. Raises ValueError if `depth` is below 1.
        """
        check_depth(depth)

        def reduce_partition(_: object, records: Iterator[T]) -> list[T]:
            return [functools.reduce(f, records, first) for first in islice(records, 1)]

        totals: list[T] = _summaries.merge_in_tree(self._plan.then(reduce_partition), f, depth)
        if not totals:
            raise ValueError("Can not reduce() empty RDD")
        return functools.reduce(f, totals)

    def _fold_partitions(self: RDD[T], zero: U, add: Callable[[U, T], U]) -> RDD[U]:
        return self._then(lambda _, records: [functools.reduce(add, records, zero)])

    def aggregate(
        self: RDD[T], zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]
    ) -> U:
        """Returns a total of all records, which may be of another type than they are.

        In each partition, `seqOp` adds the records to a copy of `zeroValue`. On the driver,
        `combOp` adds those totals to `zeroValue` itself. Both may change their first argument.
        """
        return functools.reduce(
            combOp, self._fold_partitions(zeroValue, seqOp).collect(), zeroValue
        )

    def fold(self: RDD[T], zeroValue: T, op: Callable[[T, T], T]) -> T:
        """Is like `aggregate`, with `op` as both of its functions.

        `zeroValue` is used once for each partition and once more, so it should be neutral.
        """
        return self.aggregate(zeroValue, op, op)

    def treeAggregate(
        self: RDD[T],
        zeroValue: U,
        seqOp: Callable[[U, T], U],
        combOp: Callable[[U, U], U],
        depth: int = 2,
    ) -> U:
        """Is like `aggregate`, but merges the partitions' totals as `treeReduce` does.

        Those are not added to `zeroValue` again. Raises ValueError if `depth` is below 1.
        """
        check_depth(depth)
        if self.getNumPartitions() == 0:
            return zeroValue
        return self._fold_partitions(zeroValue, seqOp).treeReduce(combOp, depth)

    def reduceByKeyLocally(self: RDD[tuple[K, V]], func: Callable[[V, V], V]) -> dict[K, V]:
        """Is like `reduceByKey`, but returns a dict, which the driver merges without a shuffle."""

        def reduced(pairs: Iterable[tuple[K, V]]) -> dict[K, V]:
            totals: dict[K, V] = {}
            for key, value in pairs:
                totals[key] = func(totals[key], value) if key in totals else value
            return totals

        return reduced(self._gather(lambda pairs: reduced(pairs).items()))

    def max(self: RDD[Any], key: KeyFunction | None = None) -> Any:
        """Returns the largest record, by `key` if given. Raises ValueError if there is none."""
        return self.reduce(functools.partial(max, key=key))

    def min(self: RDD[Any], key: KeyFunction | None = None) -> Any:
        """Returns the smallest record, by `key` if given. Raises ValueError if there is none."""
        return self.reduce(functools.partial(min, key=key))

    # Actions on numbers.

    def sum(self) -> Any:
        """Returns the sum of the records, which is 0 if there are none."""
        return sum(self._gather(lambda numbers: [sum(numbers)]))

    def stats(self: RDD[Any]) -> StatCounter:
        """Returns the count, mean, variance, minimum and maximum of the numbers, from one job."""
        return self.aggregate(StatCounter(), StatCounter.merge, StatCounter.mergeStats)

    def mean(self) -> float:
        """Returns the arithmetic mean of the numbers, or 0.0 if there are none."""
        return self.stats().mean()

    def variance(self) -> float:
        """Returns the population variance, which divides by n. It is NaN for an empty RDD."""
        return self.stats().variance()

    def stdev(self) -> float:
        """Returns the population standard deviation, which is the square root of `variance`."""
        return self.stats().stdev()

    def sampleVariance(self) -> float:
        """Returns the sample variance, which divides by n - 1. It is NaN if n is less than 2."""
        return self.stats().sampleVariance()

    def sampleStdev(self) -> float:
        """Returns the sample standard deviation, which is the square root of `sampleVariance`."""
        return self.stats().sampleStdev()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        """Returns the exact sum, as a float with `low` and `high`. It ignores its arguments."""
        return BoundedFloat(self.sum())

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        """Returns the exact mean, as a float with `low` and `high`. It ignores its arguments."""
        return BoundedFloat(self.mean())

    def histogram(self: RDD[Any], buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """Returns the edges of some buckets, and the number of records in each bucket.

        `buckets` is a list or a tuple of rising edges: [0, 10, 50] counts 0 <= x < 10 and
        10 <= x <= 50. Or it is a number of buckets of one width between the smallest record and the
        largest, which takes one more job. None, NaN and records outside the edges are not counted.

        Raises ValueError for edges that make no bucket, and for a number of buckets if the RDD is
        empty or its range is infinite.
        """
        values = self.filter(_numbers.is_comparable)
        if not isinstance(buckets, int):
            edges = _numbers.checked_edges(buckets)
        elif buckets < 1:
            raise ValueError("there must be at least one bucket")
        else:
            low, high = values.map(lambda x: (x, x)).reduce(
                lambda a, b: (min(a[0], b[0]), max(a[1], b[1]))
            )
            edges = _numbers.even_edges(low, high, buckets)
        counts = values._plan.run_job(functools.partial(_numbers.count_in_buckets, edges))
        zeros = [0] * (len(edges) - 1)
        return edges, [sum(column) for column in zip(zeros, *counts, strict=True)]

    # Actions that save files.

    def saveAsTextFile(
        self,
        path: str | os.PathLike[str],
        compressionCodecClass: str | None = None,
        *,
        mode: str | None = None,
    ) -> None:
        """Writes a folder with a file for each partition, and in it a line for each record.

        A line is `str(x)` in UTF-8, or the record itself if it is `bytes`. `compressionCodecClass`
        names one of Hadoop's codecs, such as "org.apache.hadoop.io.compress.GzipCodec". Raises
        ValueError for a codec that Iskra lacks. If the folder holds files, it raises an
        `iskra.Error` unless `mode` is "overwrite" or "append"; PySpark has no such parameter.
        """
        folder = _saves.destination(path, mode, self.ctx._conf)
        _saves.save_text(self._plan, folder, compressionCodecClass, self.ctx._conf)

    def saveAsPickleFile(
        self, path: str | os.PathLike[str], batchSize: int = 10, *, mode: str | None = None
    ) -> None:
        """Writes a folder of pickled records, which `SparkContext.pickleFile` reads.

        The files are in Iskra's own format, which PySpark cannot read. `batchSize` is ignored, and
        `mode` is as for `saveAsTextFile`.
        """
        _saves.save_pickles(self._plan, _saves.destination(path, mode, self.ctx._conf))

    def saveAsSequenceFile(
        self: RDD[tuple[Any, Any]],
        path: str | os.PathLike[str],
        compressionCodecClass: str | None = None,
        *,
        mode: str | None = None,
    ) -> None:
        """Writes a folder of Hadoop SequenceFiles, with the codecs and modes of `saveAsTextFile`.

        The first pair, which takes a job of its own to find, sets the types of all keys and values.
        Raises TypeError unless each of those is int, float, bool, str, bytes or None.
        """
        folder = _saves.destination(path, mode, self.ctx._conf)
        first_pair = next(iter(self.take(1)), (None, None))
        _saves.save_sequence_file(
            self._plan, folder, first_pair, compressionCodecClass, self.ctx._conf
        )

    def toDF(self, schema: Any = None, sampleRatio: float | None = None) -> DataFrame:
        """Does what `SparkSession.createDataFrame` does. Raises RuntimeError without a session."""
        if self.ctx._session is None:
            raise RuntimeError(
                "toDF needs a session; call SparkSession.builder.getOrCreate() first"
            )
        return self.ctx._session.createDataFrame(self, schema, sampleRatio)

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Does nothing: Iskra removes a shuffle's files once no RDD refers to the shuffle."""

    # PySpark's methods that Iskra lacks.

    def saveAsHadoopFile(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Hadoop's output formats need a JVM."""
        raise unsupported("saveAsHadoopFile")

    def saveAsHadoopDataset(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Hadoop's output formats need a JVM."""
        raise unsupported("saveAsHadoopDataset")

    def saveAsNewAPIHadoopFile(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Hadoop's output formats need a JVM."""
        raise unsupported("saveAsNewAPIHadoopFile")

    def saveAsNewAPIHadoopDataset(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Hadoop's output formats need a JVM."""
        raise unsupported("saveAsNewAPIHadoopDataset")

    def barrier(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Iskra has no barrier stages."""
        raise unsupported("barrier")

    def withResources(self, profile: ResourceProfile) -> Self:
        """Returns this RDD, since a profile can ask only for the one core that each task has."""
        return self

    def getResourceProfile(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Iskra has no resource profiles."""
        raise unsupported("getResourceProfile")


PipelinedRDD = RDD  # Libraries test for this class, which most of PySpark's RDDs have.

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from iskra import _actions, _engine, _narrow, _numbers, _pairs, _plan, _sampling, _saves, _sorting
from iskra._keys import portable_hash
from iskra._plan import Head, LateHead, Partitioner, Program, Step, needs_jvm
from iskra._scope import DRIVER
from iskra.storagelevel import StorageLevel

if TYPE_CHECKING:
    from iskra.context import SparkContext

__all__ = ["RDD", "Partitioner", "portable_hash"]

T_co = TypeVar("T_co", covariant=True)


class RDD(Generic[T_co]):
    """An immutable, lazy collection in partitions, with PySpark's methods.

    Its functions are pickled at the same moments as in PySpark. The RDD itself is fixed the first
    time that it is needed as it stands, as by `collect`, `cache` or `union`. An operation that adds
    a step, as `map` and `count` do, takes over its steps and pickles them anew, unless it is cached
    or checkpointed.
    """

    def __init__(
        self,
        ctx: SparkContext,
        source: _engine.Node | Head | LateHead | tuple[RDD[Any], Step],
        partitioner: Partitioner | None = None,
    ) -> None:
        self.ctx = self.context = ctx
        self.partitioner = partitioner
        self.is_cached = False
        self._source = source
        self._fixed: Program | None = None
        self._own_node = source if isinstance(source, _engine.Node) else None
        self._origin = _plan.origin()
        self._name: str | None = None
        self._level = StorageLevel.NONE
        self._local_checkpoint = False
        if isinstance(source, tuple):
            self._partitions: int = source[0]._partitions
        else:
            self._partitions = (
                source.partitions() if isinstance(source, _engine.Node) else source.partitions
            )

    def _from(
        self, source: _engine.Node | Head | LateHead, partitioner: Partitioner | None = None
    ) -> RDD[Any]:
        return RDD(self.ctx, source, partitioner)

    def _then(self, step: Step, keeps_partitioner: bool = False) -> RDD[Any]:
        # What is made from a cached RDD keeps its records, even after unpersist.
        parent = self._from(self._node()) if self.is_cached else self
        return RDD(self.ctx, (parent, step), self.partitioner if keeps_partitioner else None)

    def _start(self) -> _engine.Node | Head | tuple[RDD[Any], Step]:
        if self.is_cached:
            return self._node()
        return self._source.get() if isinstance(self._source, LateHead) else self._source

    def _pipeline(self) -> tuple[Head, list[Step]]:
        """The nearest point where records are stored or shuffled, and the steps from there."""
        steps, source = [], self._start()
        while isinstance(source, tuple):
            steps.append(source[1])
            source = source[0]._start()
        return source if isinstance(source, Head) else Head([source], self._partitions), steps[::-1]

    def _program(self, *last: Step) -> Program:
        head, steps = self._pipeline()
        return Program(head, [*steps, *last], self.ctx._definitions)

    def _fixed_program(self) -> Program:
        if not self._fixed:
            self._fixed = self._program(_plan.encode)
        return self._fixed

    def _fix(self) -> None:
        """Fixes the RDD where PySpark does so only because it asks its JVM about the RDD."""
        if not self._own_node:
            self._fixed_program()

    def _map_node(self, origin: _plan.Origin, program: Program) -> _engine.Node:
        return program.writing(self.ctx._application.map_node(origin, self.ctx._ready(program)))

    def _node(self) -> _engine.Node:
        """The node of this RDD itself, which fixes it."""
        if not self._own_node:
            self._own_node = self._map_node(self._origin, self._fixed_program())
        return self._own_node

    def _present_node(self) -> _engine.Node:
        """A node of the records that its functions give now, which leaves the RDD unfixed."""
        start = self._start()
        return start if isinstance(start, _engine.Node) else self._framed(_plan.encode)

    def _framed(self, *steps: Step) -> _engine.Node:
        """A node of the frames that the last step gives."""
        return self._map_node(_plan.origin(), self._program(*steps))

    def _shuffled(self, partitions: int, *steps: Step) -> _engine.Node:
        """The writer of a shuffle. The last step deals."""
        if partitions or self._partitions:
            _plan.checked_partitions(partitions)
        program, ctx = self._program(*steps), self.ctx
        return program.writing(
            ctx._application.shuffle_node(_plan.origin(), ctx._ready(program), partitions)
        )

    def _action(
        self, f: Callable[[Any], Iterable[Any]] | None, has_effects: bool = False
    ) -> Callable[[Sequence[int]], list[list[Any]]]:
        """A function that runs a job, and returns what `f` gives for each partition that it names.

        Without `f`, it returns the records, and the RDD is fixed.
        """
        if f:
            program = self._program(_plan.over_records(f), _plan.encode)
        elif isinstance(self._start(), _engine.Node):
            program = self._program(_plan.encode)
        else:
            program = self._fixed_program()
        ctx = self.ctx
        node = ctx._application.action_node(_plan.origin(), ctx._ready(program), has_effects)

        def run(partitions: Sequence[int]) -> list[list[Any]]:
            results = node.run(partitions)
            ctx._check_job()
            return [DRIVER.decode(result) for result in results]

        return run

    def _run(
        self,
        f: Callable[[Any], Iterable[Any]] | None,
        partitions: Sequence[int] | None = None,
        has_effects: bool = False,
    ) -> list[list[Any]]:
        """What `f` gives for each partition."""
        chosen = range(self._partitions) if partitions is None else list(partitions)
        if not all(0 <= partition < self._partitions for partition in chosen):
            raise ValueError(f"the RDD has {self._partitions} partitions, so not all of {chosen}")
        return self._action(f, has_effects)(chosen)

    def __reduce__(self) -> Any:
        raise RuntimeError(
            "a task's function refers to an RDD; use a join, or collect and broadcast it"
        )

    def __repr__(self) -> str:
        with suppress(Exception):  # An action reports it, if the functions cannot be pickled.
            self._fix()
        return f"{self._name or 'RDD'} of {self._origin[0]} at {self._origin[1]}"

    def id(self) -> int:
        return self._node().id()

    def name(self) -> str | None:
        self._fix()
        return self._name

    def setName(self, name: str) -> Self:
        self._name = name
        self._node().rename(name)
        return self

    def getNumPartitions(self) -> int:
        return self._partitions

    def toDebugString(self) -> bytes:
        return self._node().debug_string().encode()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        if storageLevel.useMemory or storageLevel.useDisk:
            self._node().persist(storageLevel.useMemory, storageLevel.useDisk)
            self._level, self.is_cached = storageLevel, True
        return self

    def cache(self) -> Self:
        return self.persist()

    def unpersist(self, blocking: bool = False) -> Self:
        self._fix()
        if self.is_cached:
            self._node().unpersist()
        self._level, self.is_cached = StorageLevel.NONE, False
        return self

    def getStorageLevel(self) -> StorageLevel:
        self._fix()
        return self._level

    def checkpoint(self) -> None:
        self._checkpoint(False)

    def localCheckpoint(self) -> None:
        self._checkpoint(True)
        self._local_checkpoint = True

    def _checkpoint(self, is_local: bool) -> None:
        self._node().checkpoint(is_local)
        # Nothing here may keep the lineage that the checkpoint drops.
        self._source, self._fixed = self._node(), None

    def isCheckpointed(self) -> bool:
        self._fix()
        return self._own_node is not None and self._own_node.is_checkpointed()

    def isLocallyCheckpointed(self) -> bool:
        self._fix()
        return self._local_checkpoint

    def getCheckpointFile(self) -> str | None:
        return self._node().checkpoint_file() if self.isCheckpointed() else None

    map = _narrow.map_
    flatMap = _narrow.flatMap
    filter = _narrow.filter_
    mapPartitions = _narrow.mapPartitions
    mapPartitionsWithIndex = _narrow.mapPartitionsWithIndex
    mapPartitionsWithSplit = _narrow.mapPartitionsWithIndex
    glom = _narrow.glom
    keyBy = _narrow.keyBy
    union = _narrow.union
    __add__ = _narrow.union
    cartesian = _narrow.cartesian
    zip = _narrow.zip_
    zipWithIndex = _narrow.zipWithIndex
    zipWithUniqueId = _narrow.zipWithUniqueId
    coalesce = _narrow.coalesce
    repartition = _narrow.repartition
    pipe = _narrow.pipe

    keys = _pairs.keys
    values = _pairs.values
    mapValues = _pairs.mapValues
    flatMapValues = _pairs.flatMapValues
    partitionBy = _pairs.partitionBy
    combineByKey = _pairs.combineByKey
    reduceByKey = _pairs.reduceByKey
    foldByKey = _pairs.foldByKey
    aggregateByKey = _pairs.aggregateByKey
    groupByKey = _pairs.groupByKey
    groupBy = _pairs.groupBy
    cogroup = _pairs.cogroup
    groupWith = _pairs.groupWith
    join = _pairs.join
    leftOuterJoin = _pairs.leftOuterJoin
    rightOuterJoin = _pairs.rightOuterJoin
    fullOuterJoin = _pairs.fullOuterJoin
    subtractByKey = _pairs.subtractByKey
    subtract = _pairs.subtract
    intersection = _pairs.intersection
    distinct = _pairs.distinct

    sortByKey = _sorting.sortByKey
    sortBy = _sorting.sortBy
    repartitionAndSortWithinPartitions = _sorting.repartitionAndSortWithinPartitions

    sample = _sampling.sample
    sampleByKey = _sampling.sampleByKey
    randomSplit = _sampling.randomSplit
    takeSample = _sampling.takeSample

    collect = _actions.collect
    collectWithJobGroup = _actions.collectWithJobGroup
    collectAsMap = _actions.collectAsMap
    toLocalIterator = _actions.toLocalIterator
    foreach = _actions.foreach
    foreachPartition = _actions.foreachPartition
    count = _actions.count
    countByValue = _actions.countByValue
    countByKey = _actions.countByKey
    reduce = _actions.reduce
    treeReduce = _actions.treeReduce
    fold = _actions.fold
    aggregate = _actions.aggregate
    treeAggregate = _actions.treeAggregate
    reduceByKeyLocally = _actions.reduceByKeyLocally
    lookup = _actions.lookup
    take = _actions.take
    first = _actions.first
    isEmpty = _actions.isEmpty
    top = _actions.top
    takeOrdered = _actions.takeOrdered
    max = _actions.max_
    min = _actions.min_
    countApprox = _actions.countApprox
    countApproxDistinct = _actions.countApproxDistinct

    sum = _numbers.sum_
    stats = _numbers.stats
    mean = _numbers.mean
    variance = _numbers.variance
    stdev = _numbers.stdev
    sampleVariance = _numbers.sampleVariance
    sampleStdev = _numbers.sampleStdev
    histogram = _numbers.histogram
    sumApprox = _numbers.sumApprox
    meanApprox = _numbers.meanApprox

    saveAsTextFile = _saves.saveAsTextFile
    saveAsPickleFile = _saves.saveAsPickleFile
    saveAsSequenceFile = _saves.saveAsSequenceFile

    saveAsHadoopFile = needs_jvm("saveAsHadoopFile")
    saveAsHadoopDataset = needs_jvm("saveAsHadoopDataset")
    saveAsNewAPIHadoopFile = needs_jvm("saveAsNewAPIHadoopFile")
    saveAsNewAPIHadoopDataset = needs_jvm("saveAsNewAPIHadoopDataset")
    toDF = needs_jvm("toDF")
    barrier = needs_jvm("barrier")
    withResources = needs_jvm("withResources")
    getResourceProfile = needs_jvm("getResourceProfile")
    cleanShuffleDependencies = needs_jvm("cleanShuffleDependencies")

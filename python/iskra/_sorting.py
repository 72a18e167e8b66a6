"""Plans sorts. They run in the worker and not in the engine, since only Python can order its keys.

A sort of a whole RDD samples its keys, shuffles the records into ranges of keys, and then sorts
each partition. The sort of a partition is stable, and spills to disk what does not fit in memory.
"""

import heapq
import marshal
import random
import tempfile
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from operator import itemgetter
from typing import Any

from iskra import _pickling
from iskra._narrow import plan_coalesce
from iskra._pipeline import PartitionInput, Source
from iskra._plan import Plan
from iskra._shuffle import plan_partition_by, reducer_count

KeyFunction = Callable[[Any], Any]

# This many spilled runs of one level are merged into one, which bounds the number of open files.
_MERGE_WIDTH = 32
# An estimate of the memory that Python's objects take for each byte of their encoding.
_OBJECT_BYTES_PER_BYTE = 8
_SAMPLES_PER_PARTITION = 60


def identity(key: Any) -> Any:
    """Is the default `keyfunc` of a sort, and returns its argument."""
    return key


_same = identity  # A stored pickle of a sorted RDD's partitioner may use this name.


def _spill(records: Iterable[Any], inputs: PartitionInput) -> Iterator[Any]:
    """Writes the records to a temporary file now, and returns an iterator that reads them back."""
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


def _external_sort(inputs: PartitionInput, key: KeyFunction, reverse: bool) -> Iterable[Any]:
    """Sorts the first input. It reads frames and not records, so that it knows their size."""
    # A new run joins level 0, and a full level is merged into one run of the next. So the runs of a
    # higher level hold earlier records, and merging the highest level first keeps ties in order.
    levels: list[list[Iterator[Any]]] = []
    held: list[Any] = []
    size = 0
    for frame in inputs.frames(0):
        held += inputs.scope.decode(frame)
        size += len(frame)
        if size * _OBJECT_BYTES_PER_BYTE <= inputs.memory:
            continue
        held.sort(key=key, reverse=reverse)
        run = _spill(held, inputs)
        held, size = [], 0
        for runs in levels:
            runs.append(run)
            if len(runs) < _MERGE_WIDTH:
                break
            run = _spill(heapq.merge(*runs, key=key, reverse=reverse), inputs)
            runs.clear()
        else:
            levels.append([run])
    held.sort(key=key, reverse=reverse)
    runs = [run for runs in reversed(levels) for run in runs]
    return heapq.merge(*runs, held, key=key, reverse=reverse) if runs else held


def plan_sort_within_partitions(plan: Plan, keyfunc: KeyFunction, ascending: bool) -> Plan:
    """Plans a sort of each partition's pairs by `keyfunc` of their keys."""
    # The sort needs frames. Straight after a shuffle they exist, and otherwise a node makes them.
    source, steps = plan.pipeline()
    has_frames = source.read is PartitionInput.records and not steps
    parents = source.parents if has_frames else [plan.snapshot_node()]

    def read(inputs: PartitionInput) -> Iterable[Any]:
        return _external_sort(inputs, lambda pair: keyfunc(pair[0]), not ascending)

    return Plan(plan.planner, Source(parents, plan.num_partitions, read), plan.partitioner)


def _range_bounds(plan: Plan, keyfunc: KeyFunction, num_ranges: int) -> list[Any]:
    """Samples the keys in one job, and returns those that divide them into about equal ranges."""
    size = max(
        _SAMPLES_PER_PARTITION * num_ranges // plan.num_partitions, _SAMPLES_PER_PARTITION // 3
    )

    def reservoir_sample(pairs: Iterator[Any]) -> list[tuple[Any, float]]:
        """Returns up to `size` sort keys, each with the number of records that it stands for."""
        draw, seen = random.Random(0).random, 0
        kept: list[Any] = []
        for seen, pair in enumerate(pairs, 1):
            if seen <= size:
                kept.append(pair[0])
            elif (slot := int(draw() * seen)) < size:
                kept[slot] = pair[0]
        return [(keyfunc(key), seen / len(kept)) for key in kept]

    parts = plan.run_job(reservoir_sample)
    samples = sorted((sample for part in parts for sample in part), key=itemgetter(0))
    ranks = list(accumulate(weight for _, weight in samples))
    if not ranks:
        return []
    indexes = (bisect_left(ranks, ranks[-1] * i / num_ranges) for i in range(1, num_ranges))
    return [samples[index][0] for index in indexes]


def plan_sort_by_key(
    plan: Plan, ascending: bool, requested: int | None, keyfunc: KeyFunction
) -> Plan:
    """Plans a sort of all pairs. For more than one partition, it runs a job to sample the keys."""
    count = reducer_count([plan], requested)
    if plan.num_partitions == 0:
        return plan
    if count == 1:
        merged = plan if plan.num_partitions == 1 else plan_coalesce(plan, 1)
        return plan_sort_within_partitions(merged, keyfunc, ascending)
    bounds = _range_bounds(plan, keyfunc, count)

    def range_of(key: Any) -> int:
        index = bisect_left(bounds, keyfunc(key))
        return index if ascending else count - 1 - index

    return plan_sort_within_partitions(plan_partition_by(plan, count, range_of), keyfunc, ascending)

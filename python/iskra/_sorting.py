"""Plans sorts.

A sort of a whole RDD samples its keys, shuffles the records into ranges of keys, and then sorts
each partition. That is done by the engine's sorter, which runs in the worker because it may need
Python to order the keys; see python/native/sorting.cpp.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate
from operator import itemgetter
from typing import Any

from iskra._narrow import plan_coalesce
from iskra._operations._shuffle import new_keys_node, plan_partition_by, reducer_count
from iskra._plan import Plan
from iskra._runtime import _native
from iskra._runtime._pipeline import PartitionInput, encode
from iskra._scope import DRIVER

KeyFunction = Callable[[Any], Any]


def identity(key: Any) -> Any:
    """Is the default `keyfunc` of a sort, and returns its argument."""
    return key


_same = identity  # A stored pickle of a sorted RDD's partitioner may use this name.


def plan_sort_within_partitions(plan: Plan, keyfunc: KeyFunction, ascending: bool) -> Plan:
    """Plans a stable sort of each partition's pairs by `keyfunc` of their keys."""
    key_function = None if keyfunc is identity else keyfunc

    def sort(inputs: PartitionInput, pairs: Iterator[Any]) -> Iterator[Any]:
        ordered = _native.SortedPairs(
            pairs, key_function, bool(ascending), inputs.memory, inputs.scratch, inputs.scope
        )
        while batch := ordered.next():
            yield from batch

    return plan.then(sort, keeps_partitioner=True)


def _set_aside(plan: Plan) -> Plan:
    """Returns a plan that can be read twice, and runs the user's functions only once."""
    source, steps = plan.pipeline()
    if not (steps or source.is_grouped) and all(node.is_stored() for node in source.parents):
        return plan
    node = plan.new_node(encode)
    node.persist(in_memory=False, on_disk=True)
    return Plan(plan.planner, node)


def _range_bounds(plan: Plan, keyfunc: KeyFunction, num_ranges: int) -> list[Any]:
    """Has the engine sample the keys, and returns those that divide them into equal ranges."""
    encoded = plan.planner.application.sample_keys(new_keys_node(plan), num_ranges)
    samples = [(keyfunc(DRIVER.decode(key)[0]), weight) for key, weight in encoded]
    samples.sort(key=itemgetter(0))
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
    plan = _set_aside(plan)
    bounds = _range_bounds(plan, keyfunc, count)

    def range_of(key: Any) -> int:
        index = bisect_left(bounds, keyfunc(key))
        return index if ascending else count - 1 - index

    return plan_sort_within_partitions(plan_partition_by(plan, count, range_of), keyfunc, ascending)

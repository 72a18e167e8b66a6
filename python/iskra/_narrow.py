"""Plans the operations that combine or number partitions, and need no shuffle."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, count, product
from typing import Any

from iskra._native import UsageError
from iskra._pipeline import PartitionInput, Source
from iskra._plan import Plan, common_partitioner


def plan_union(plans: Sequence[Plan]) -> Plan:
    """Plans a union. If all plans have one partitioner, it joins their partitions of each index."""
    planner, nodes = plans[0].planner, [plan.node() for plan in plans]
    if not (partitioner := common_partitioner(plans)):
        return Plan(planner, planner.application.union_node(nodes))
    indexes = range(len(nodes))

    def read(inputs: PartitionInput) -> Iterator[Any]:
        return chain.from_iterable(map(inputs.records, indexes))

    return Plan(planner, Source(nodes, partitioner.numPartitions, read), partitioner)


def _read_all_pairs(inputs: PartitionInput) -> Iterator[tuple[Any, Any]]:
    """Holds one frame of each side at a time, and so reads the right side once per left frame."""
    for left in map(inputs.scope.decode, inputs.frames(0)):
        for right in map(inputs.scope.decode, inputs.frames(1)):
            yield from product(left, right)


def plan_cartesian(left: Plan, right: Plan) -> Plan:
    """Plans the pairs of each record of one side with each record of the other."""
    num_partitions = left.num_partitions * right.num_partitions
    nodes = [left.node(), right.node()]
    return Plan(left.planner, Source(nodes, num_partitions, _read_all_pairs, is_cartesian=True))


def _read_zipped(inputs: PartitionInput) -> Iterator[tuple[Any, Any]]:
    return zip(inputs.records(0), inputs.records(1), strict=True)


def plan_zip(left: Plan, right: Plan) -> Plan:
    """Plans the pairs of the records that have the same position on both sides."""
    if left.num_partitions != right.num_partitions:
        raise ValueError(
            f"cannot zip RDDs of {left.num_partitions} and {right.num_partitions} partitions"
        )
    nodes = [left.snapshot_node(), right.snapshot_node()]
    return Plan(left.planner, Source(nodes, left.num_partitions, _read_zipped))


def plan_zip_with_index(plan: Plan) -> Plan:
    """Counts all partitions but the last in a job, and plans the numbering of their records."""
    sizes = plan.run_job(lambda records: [sum(1 for _ in records)], range(plan.num_partitions - 1))
    starts = list(accumulate((size for (size,) in sizes), initial=0))

    def number(inputs: PartitionInput, records: Iterator[Any]) -> Iterator[tuple[Any, int]]:
        indexes = count(starts[inputs.partition])
        yield from zip(records, indexes, strict=False)
        # If the size has changed since it was counted, then indexes would repeat or be skipped.
        if inputs.partition + 1 < len(starts) and next(indexes) != starts[inputs.partition + 1]:
            raise UsageError(
                "zipWithIndex: this partition has another size than when it was counted; make its"
                " functions deterministic, or checkpoint() it and run count() first"
            )

    return plan.then(number)


def plan_coalesce(plan: Plan, num_partitions: int) -> Plan:
    """Plans the merging of partitions into at most that many."""
    return Plan(plan.planner, plan.node().coalesce(num_partitions))

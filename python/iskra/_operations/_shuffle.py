"""Plans the operations that move records between partitions: repartitions, groupings and joins.

A grouping, which `reduceByKey`, `groupByKey` and the joins all are, has three parts:

1. On the map side, a worker hashes each key (see `_keys`), and encodes the pair with that hash.
2. On the reduce side, the engine groups the encoded pairs by hash, and spills them if it must.
3. A worker decodes the pairs of one hash at a time, and tells their keys apart with `==`. A group
   that would not fit in memory goes to a `Spool`.

So the engine never compares keys, and keys such as 1 and 1.0 meet though their encodings differ.
A join's grouping may run in parts, and in pieces; see python/native/join_parts.h and `PerRecord`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from iskra._keys import KeyHasher, portable_hash
from iskra._operations._checks import checked_partitions
from iskra._operations._spool import Spool
from iskra._plan import Partitioner, PartitionFunction, Plan, common_partitioner
from iskra._runtime import _native
from iskra._runtime._driver import Node
from iskra._runtime._pipeline import PartitionInput, PerRecord, Source, Step
from iskra._serialization import _pickling

# A grouped record says in one byte which side of the grouping it comes from.
_MAX_SIDES = 256


def reducer_count(plans: Sequence[Plan], requested: int | None) -> int:
    """Returns the number of partitions for a shuffle of the plans.

    Unless one is requested, it is the configured parallelism, or else that of the plans' union.
    """
    if requested is not None:
        return checked_partitions(requested)
    counted = plans[:1] if common_partitioner(plans) else plans
    configured = plans[0].planner.application.configured_parallelism()
    return configured or sum(plan.num_partitions for plan in counted)


def _encode_pairs(
    num_reducers: int,
    partition_function: PartitionFunction | None,
    side: int | None = None,
    keeps_key: bool = True,
    allows_longer_rows: bool = False,
) -> Step:
    """Returns the last step before a shuffle or a grouping. `_engine.pyi` explains the options."""
    if partition_function is portable_hash:
        partition_function = None  # The encoder computes that hash without a call into Python.

    def step(inputs: PartitionInput, pairs: Iterator[Any]) -> Iterator[bytes]:
        # Each task of each side has its own seed. Otherwise their first NaNs would get one hash,
        # and the reader would take them for one key, since they have the same encoding.
        hasher = KeyHasher(inputs.piece << 40 | inputs.partition << 8 | (side or 0))
        encoder = _native.ShuffleEncoder(
            num_reducers, partition_function, hasher, side, keeps_key, allows_longer_rows
        )
        return _pickling.until_empty(encoder.next_frame, pairs)

    return PerRecord(step, partition_function)


def new_keys_node(plan: Plan) -> Node:
    """Returns a node of the pairs' keys, in the form that `Application.sample_keys` reads."""
    return plan.new_node(
        lambda _, pairs: ((0, pair[0]) for pair in pairs), _encode_pairs(1, None, keeps_key=False)
    )


def plan_repartition(plan: Plan, num_partitions: int) -> Plan:
    """Plans a round-robin shuffle, in which each map task starts at another reducer."""
    map_side = plan.new_shuffle_node(
        num_partitions,
        PerRecord(lambda inputs, records: enumerate(records, inputs.partition)),
        _encode_pairs(num_partitions, None, keeps_key=False),
    )
    return Plan(plan.planner, Source([map_side], num_partitions))


def plan_partition_by(
    plan: Plan, requested: int | None, partition_function: PartitionFunction
) -> Plan:
    """Plans a shuffle of pairs by key. Returns `plan` itself if it is already partitioned so."""
    count = reducer_count([plan], requested)
    if plan.partitioner == (partitioner := Partitioner(count, partition_function)):
        return plan
    map_side = plan.new_shuffle_node(count, _encode_pairs(count, partition_function))
    return Plan(plan.planner, Source([map_side], count), partitioner)


def _plan_grouping(
    sides: Sequence[Plan],
    requested: int | None,
    partition_function: PartitionFunction,
    merge: Callable[[Any, Any], Any] | None,
    *map_steps: Step,
    join: tuple[bool, bool] | None = None,
) -> Plan:
    """Plans a grouping, in which `merge` makes one of a key's values or else they are listed.

    `map_steps` run on each side before its pairs are encoded. `join` is as in `NodeSpec`.
    """
    if len(sides) > _MAX_SIDES:
        raise ValueError(f"at most {_MAX_SIDES} RDDs can be grouped together")
    count = reducer_count(sides, requested)
    partitioner = Partitioner(count, partition_function)
    # As in PySpark, a join takes the first two fields of a longer row.
    encode = partial(_encode_pairs, allows_longer_rows=len(sides) > 1)
    parents = []
    for side, plan in enumerate(sides):
        if plan.partitioner == partitioner:  # Its keys are in the right partitions already.
            parents.append(plan.new_node(*map_steps, encode(0, None, side)))
        else:
            last_step = encode(count, partition_function, side)
            parents.append(plan.new_shuffle_node(count, *map_steps, last_step))

    num_listed = len(sides) if len(sides) > 1 else 0

    def read(inputs: PartitionInput) -> Iterator[Any]:
        new_spool = partial(Spool, inputs)
        reader = _native.GroupReader(inputs.scope, KeyHasher(0), merge, num_listed, new_spool)
        return chain.from_iterable(reader.read(frame) for frame in inputs.frames(0))

    source = Source(parents, count, read, is_grouped=True, join=join)
    return Plan(sides[0].planner, source, partitioner)


def plan_combine_by_key(
    plan: Plan,
    create_combiner: Callable[[Any], Any] | None,
    merge_value: Callable[[Any, Any], Any],
    merge_combiners: Callable[[Any, Any], Any],
    requested: int | None,
    partition_function: PartitionFunction,
) -> Plan:
    """Plans `combineByKey`. Without `create_combiner`, a key's first value is its combiner."""

    def combine_on_map_side(inputs: PartitionInput, pairs: Iterator[Any]) -> Iterator[Any]:
        # A full table is sent on and not spilled, so a key may leave one task several times.
        combiner = _native.Combiner(create_combiner, merge_value, inputs.memory)
        while combined := combiner.next(pairs):
            yield from combined

    step = PerRecord(combine_on_map_side, create_combiner, merge_value, reads_ahead=True)
    return _plan_grouping([plan], requested, partition_function, merge_combiners, step)


def plan_group_by_key(
    plan: Plan, requested: int | None, partition_function: PartitionFunction
) -> Plan:
    """Plans the pairs of a key and a ResultIterable of its values."""
    return _plan_grouping([plan], requested, partition_function, None)


def plan_cogroup(sides: Sequence[Plan], requested: int | None) -> Plan:
    """Plans the pairs of a key and a tuple that has a ResultIterable for each side."""
    return _plan_grouping(sides, requested, portable_hash, None)


def _matching_pairs(
    missing_left: tuple[None, ...],
    missing_right: tuple[None, ...],
    _: PartitionInput,
    groups: Iterator[Any],
) -> Iterator[Any]:
    """Pairs each key's values. The first two arguments stand in for a side that has no value."""
    return (
        (key, (v, w))
        for key, (left, right) in groups
        for v in left or missing_left
        for w in right or missing_right
    )


def plan_join(
    left: Plan,
    right: Plan,
    requested: int | None,
    keeps_left: bool = False,
    keeps_right: bool = False,
) -> Plan:
    """Plans a join. A side that is kept has its unmatched values paired with None."""
    step = partial(_matching_pairs, (None,) if keeps_right else (), (None,) if keeps_left else ())
    groups = _plan_grouping(
        [left, right], requested, portable_hash, None, join=(keeps_left, keeps_right)
    )
    return groups.then(PerRecord(step), keeps_partitioner=True)

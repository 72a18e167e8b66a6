"""Plans and takes random samples.

A partition's random numbers follow from the seed and the partition's index alone, so a task that
is retried draws the same sample.
"""

import heapq
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from iskra._plan import Plan
from iskra._runtime import _draws
from iskra._runtime._native import Random, choose_positions
from iskra._runtime._pipeline import PartitionInput


def _engine_seed(seed: Any) -> int:
    """Returns the 64 bits that stand for a seed. Without a seed, it draws them."""
    if seed is None:
        return int.from_bytes(_draws.draw("seed", 8))
    return int(seed) % 2**64 if hasattr(seed, "__index__") else zlib.crc32(str(seed).encode())


def seeded_generators(seed: int | None) -> Callable[[PartitionInput], Random]:
    """Returns a function that makes a partition's generator. Without a seed, it draws one now."""
    chosen = _engine_seed(seed)
    return lambda inputs: Random(chosen, inputs.partition)


def plan_sample(
    plan: Plan, with_replacement: bool, fraction_of: Callable[[Any], float], seed: int | None
) -> Plan:
    """Plans a sample in which each record appears `fraction_of(record)` times on average."""
    generator_for = seeded_generators(seed)

    def step(inputs: PartitionInput, records: Iterator[Any]) -> Iterator[Any]:
        copies, replaces = generator_for(inputs).copies, bool(with_replacement)
        return chain.from_iterable(repeat(x, copies(replaces, fraction_of(x))) for x in records)

    return plan.then(step, keeps_partitioner=True)


def take_sample(plan: Plan, with_replacement: bool, size: int, seed: int | None) -> list[Any]:
    """Returns a sample of `size` records, in one job.

    Each record draws a random number. The records with the lowest numbers are a sample without
    replacement, in random order, so each partition needs to send only its own lowest.
    """
    generator_for = seeded_generators(seed)

    def lowest(inputs: PartitionInput, records: Iterator[Any]) -> list[Any]:
        draw, seen = generator_for(inputs).fraction, 0
        # The position breaks ties, so that records are never compared, and it counts them too.
        drawn = heapq.nsmallest(size, ((draw(), seen := i, x) for i, x in enumerate(records, 1)))
        return [(seen, [(number, x) for number, _, x in drawn])]

    parts = [part for (part,) in plan.then(lowest).run_job(None)]
    drawn = heapq.nsmallest(size, (each for _, part in parts for each in part), key=itemgetter(0))
    distinct = [x for _, x in drawn]
    total = sum(seen for seen, _ in parts)
    if not with_replacement and 0 < total <= size:
        plan.freeze()  # PySpark collects the RDD itself in this case, which freezes it.
    if not with_replacement or not distinct:
        return distinct
    # To sample with replacement, draw positions among all records. It does not matter which record
    # a position stands for, so each position that is new takes the next of the distinct sample.
    positions, unused = choose_positions(total, size, True, _engine_seed(seed)), iter(distinct)
    records = {position: next(unused) for position in dict.fromkeys(positions)}
    return [records[position] for position in positions]

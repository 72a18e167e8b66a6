"""Plans and takes random samples.

A partition's random numbers follow from the seed and the partition's index alone, so a task that
is retried draws the same sample.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from operator import itemgetter
from random import Random, SystemRandom
from typing import Any

from iskra._pipeline import PartitionInput
from iskra._plan import Plan


def seeded_generators(seed: int | None) -> Callable[[PartitionInput], Random]:
    """Returns a function that makes a partition's generator. Without a seed, it draws one now."""
    chosen = SystemRandom().getrandbits(64) if seed is None else seed
    return lambda inputs: Random(f"{chosen} {inputs.partition}")


def _times_drawn(random: Random, fraction: float, with_replacement: bool) -> int:
    """Returns how often a record appears in the sample, which is `fraction` on average."""
    if not with_replacement:
        return random.random() < fraction
    # This counts the arrivals of a Poisson process of rate 1 within a time of `fraction`.
    times = 0
    while (fraction := fraction - random.expovariate(1)) > 0:
        times += 1
    return times


def plan_sample(
    plan: Plan, with_replacement: bool, fraction_of: Callable[[Any], float], seed: int | None
) -> Plan:
    """Plans a sample in which each record appears `fraction_of(record)` times on average."""
    generator_for = seeded_generators(seed)

    def step(inputs: PartitionInput, records: Iterator[Any]) -> Iterator[Any]:
        random = generator_for(inputs)
        return chain.from_iterable(
            repeat(x, _times_drawn(random, fraction_of(x), with_replacement)) for x in records
        )

    return plan.then(step, keeps_partitioner=True)


def take_sample(plan: Plan, with_replacement: bool, size: int, seed: int | None) -> list[Any]:
    """Returns a sample of `size` records, in one job.

    Each record draws a random number. The records with the lowest numbers are a sample without
    replacement, in random order, so each partition needs to send only its own lowest.
    """
    generator_for = seeded_generators(seed)

    def lowest(inputs: PartitionInput, records: Iterator[Any]) -> list[Any]:
        draw, seen = generator_for(inputs).random, 0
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
    random, unused = Random(seed), iter(distinct)
    positions = [random.randrange(total) for _ in range(size)]
    records = {position: next(unused) for position in dict.fromkeys(positions)}
    return [records[position] for position in positions]

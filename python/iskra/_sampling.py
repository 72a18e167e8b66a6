"""Samples. A partition's random numbers follow from the seed and its index alone."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise, repeat
from operator import itemgetter
from random import Random, SystemRandom
from typing import TYPE_CHECKING, Any, TypeVar

from iskra._plan import Inputs

if TYPE_CHECKING:
    from iskra.rdd import RDD

T = TypeVar("T")
K = TypeVar("K")
V = TypeVar("V")


def _streams(seed: int | None) -> Callable[[Inputs], Random]:
    chosen = SystemRandom().getrandbits(64) if seed is None else seed
    return lambda inputs: Random(f"{chosen} {inputs.partition}")


def _copies(random: Random, fraction: float, replaces: bool) -> int:
    if not replaces:
        return random.random() < fraction
    # The arrivals of a Poisson process within that time.
    copies = 0
    while (fraction := fraction - random.expovariate(1)) > 0:
        copies += 1
    return copies


def _sampled(
    rdd: RDD[T], replaces: bool, fraction_of: Callable[[T], float], seed: int | None
) -> RDD[T]:
    stream = _streams(seed)

    def step(inputs: Inputs, records: Iterator[T]) -> Iterator[T]:
        random = stream(inputs)
        return chain.from_iterable(
            repeat(x, _copies(random, fraction_of(x), replaces)) for x in records
        )

    return rdd._then(step, True)


def _check_fractions(*fractions: float) -> None:
    if not all(0 <= fraction < float("inf") for fraction in fractions):
        raise ValueError(f"a fraction or a weight must be finite and not negative: {fractions}")


def sample(self: RDD[T], withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T]:
    _check_fractions(fraction)
    return _sampled(self, withReplacement, lambda _: fraction, seed)


def sampleByKey(
    self: RDD[tuple[K, V]],
    withReplacement: bool,
    fractions: Mapping[K, float],
    seed: int | None = None,
) -> RDD[tuple[K, V]]:
    _check_fractions(*fractions.values())
    return _sampled(self, withReplacement, lambda pair: fractions[pair[0]], seed)


def randomSplit(self: RDD[T], weights: Sequence[float], seed: int | None = None) -> list[RDD[T]]:
    _check_fractions(*weights)
    ends, stream = list(accumulate(weights, initial=0.0)), _streams(seed)
    if ends[-1] == 0:
        raise ValueError("some weight must be positive")

    def between(low: float, high: float) -> RDD[T]:
        def step(inputs: Inputs, records: Iterator[T]) -> Iterator[T]:
            chance = stream(inputs).random
            return (x for x in records if low <= chance() < high)

        return self._then(step, True)

    return [between(low / ends[-1], high / ends[-1]) for low, high in pairwise(ends)]


def takeSample(self: RDD[T], withReplacement: bool, num: int, seed: int | None = None) -> list[T]:
    if num < 0:
        raise ValueError("the size of a sample cannot be negative")
    stream = _streams(seed)

    # The records that draw the lowest numbers are a sample without replacement, in random order.
    def lowest(inputs: Inputs, records: Iterator[T]) -> list[Any]:
        chance, seen = stream(inputs).random, 0
        drawn = [
            *heapq.nsmallest(num, ((chance(), seen := i, x) for i, x in enumerate(records, 1)))
        ]
        return [(seen, [(number, x) for number, _, x in drawn])]

    parts = self._then(lowest).collect()
    drawn = heapq.nsmallest(num, (each for _, part in parts for each in part), key=itemgetter(0))
    distinct: list[T] = [x for _, x in drawn]
    if not withReplacement or not distinct:
        return distinct
    # Draws places among all records. Each place that is new gets the next of those.
    random, total, fresh = Random(seed), sum(seen for seen, _ in parts), iter(distinct)
    places = [random.randrange(total) for _ in range(num)]
    records = {place: next(fresh) for place in dict.fromkeys(places)}
    return [records[place] for place in places]

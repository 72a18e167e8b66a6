"""Samples. A partition's random numbers follow from the seed and its index alone."""

from __future__ import annotations

import heapq
import pickle
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise, repeat
from operator import itemgetter
from random import Random, SystemRandom
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from iskra import _engine, _pickling, _plan
from iskra._plan import Head, Inputs, LateHead
from iskra.accumulators import Accumulator, AddingAccumulatorParam

if TYPE_CHECKING:
    from iskra.rdd import RDD

T = TypeVar("T")
K = TypeVar("K")
V = TypeVar("V")

# Other data may hold these bytes too, which costs only time.
_PICKLE_START = pickle.PROTO + bytes([pickle.HIGHEST_PROTOCOL])
_NEW_SET = pickle.EMPTY_SET + pickle.MEMOIZE
_NEW_FROZENSET = pickle.FROZENSET + pickle.MEMOIZE
_DIGEST_DEPTH = 12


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


class _Readings:
    """The checksums of an RDD's partitions, as the tasks of its splits have read them."""

    def __init__(self, reports: Accumulator[list[tuple[int, int]]]) -> None:
        self._reports = reports
        self._first: dict[int, int] = {}
        self._site = _plan.origin()[1]

    def check(self) -> None:
        reports, self._reports.value = self._reports.value, []
        changed = [p for p, checksum in reports if self._first.setdefault(p, checksum) != checksum]
        if changed:
            raise _engine.UsageError(
                f"randomSplit at {self._site}: partition {changed[0]} of its input was computed"
                " again and came out differently, so the splits may overlap; make its functions"
                " deterministic, or checkpoint() it and run count() first"
            )


def _digest(thing: Any, depth: int, known: dict[tuple[int, int], tuple[Any, int]]) -> int:
    """A hash of an object's first `depth` levels, for which the order in a set does not count.

    `known` holds the parts that have been seen, since a graph reaches each in many ways.
    """
    if _engine.is_plain(thing):
        return hash(thing)
    if thing is None or depth == 0 or isinstance(thing, float):
        return 0
    if isinstance(thing, type | FunctionType | ModuleType):
        return hash(thing.__name__)
    if (id(thing), depth) not in known:
        parts = _parts_of(thing)
        digests = (
            map(hash, parts)
            if all(map(_engine.is_plain, parts))
            else (_digest(part, depth - 1, known) for part in parts)
        )
        is_unordered = isinstance(thing, set | frozenset | dict)
        known[id(thing), depth] = thing, hash(tuple(sorted(digests) if is_unordered else digests))
    return known[id(thing), depth][1]


def _parts_of(thing: Any) -> Collection[Any]:
    if isinstance(thing, dict):
        return thing.items()
    if isinstance(thing, tuple | list | set | frozenset | deque):
        return thing
    try:
        reduced: tuple[Any, ...] = thing.__reduce_ex__(2)[1:3]
    except Exception:  # Only cloudpickle knows how to take it apart.
        return ()
    return reduced


def _comparable(frame: bytes, loads: Callable[[bytes], Any]) -> bytes:
    """The frame with a checksum for each pickle, which is the same if it is computed again.

    A pickle lists a set in an order that may follow from its elements' addresses.
    """
    if _PICKLE_START not in frame:
        return frame

    def checksum(pickled: bytes) -> int:
        if _NEW_SET in pickled or _NEW_FROZENSET in pickled:
            return _digest(loads(pickled), _DIGEST_DEPTH, {})
        return zlib.crc32(pickled)

    return b"".join(_pickling.frames_of(_engine.decode(frame, checksum)))


def _same_each_time(rdd: RDD[T]) -> RDD[T]:
    """The RDD's records, in one order for every job that reads them.

    They are kept on disk, unless they are cached already. If a partition is lost all the same, and
    comes out differently, then the job that read it fails.
    """
    origin, cached = _plan.origin(), rdd._node() if rdd.is_cached else None
    reports: Accumulator[Any] = rdd.ctx.accumulator([], AddingAccumulatorParam([]))
    rdd.ctx._job_checks.append(_Readings(reports).check)

    def read(inputs: Inputs) -> Iterator[T]:
        checksum = 0
        for frame in inputs.frames(0):
            checksum = zlib.crc32(_comparable(frame, inputs.scope.loads), checksum)
            yield from inputs.scope.decode(frame)
        reports.add([(inputs.partition, checksum)])

    def head() -> Head:
        if cached or rdd.is_cached:
            node = cached or rdd._node()
        else:
            node = rdd._map_node(origin, rdd._program(_plan.encode))
            node.persist(False, True)
        return Head([node], rdd._partitions, read)

    return rdd._from(LateHead(rdd._partitions, head), rdd.partitioner)


def randomSplit(self: RDD[T], weights: Sequence[float], seed: int | None = None) -> list[RDD[T]]:
    _check_fractions(*weights)
    ends, stream = list(accumulate(weights, initial=0.0)), _streams(seed)
    if ends[-1] == 0:
        raise ValueError("some weight must be positive")
    # A record's place chooses its split, so all splits must see it in the same place.
    source = _same_each_time(self)

    def between(low: float, high: float) -> RDD[T]:
        def step(inputs: Inputs, records: Iterator[T]) -> Iterator[T]:
            chance = stream(inputs).random
            return (x for x in records if low <= chance() < high)

        return source._then(step, True)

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
    total = sum(seen for seen, _ in parts)
    if not withReplacement and 0 < total <= num:
        self._fix()  # PySpark collects the RDD itself in this case.
    if not withReplacement or not distinct:
        return distinct
    # Draws places among all records. Each place that is new gets the next of those.
    random, fresh = Random(seed), iter(distinct)
    places = [random.randrange(total) for _ in range(num)]
    records = {place: next(fresh) for place in dict.fromkeys(places)}
    return [records[place] for place in places]

"""Plans `randomSplit`, so that its splits never overlap.

Each split is computed by jobs of its own. All of them draw the same random numbers, and a record
belongs to the split whose interval holds the number at the record's position. That is right only if
every job sees the same records in the same order. So the input is computed once and kept on disk.
In case a partition is lost and comes out differently, each task also reports a checksum of what it
has read, and the driver fails a job whose checksum differs from an earlier one.
"""

import pickle
import zlib
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise
from types import FunctionType, ModuleType
from typing import Any

from iskra._plan import DeferredSource, Plan
from iskra._runtime import _native
from iskra._runtime._driver import call_site
from iskra._runtime._pipeline import PartitionInput, Source, encode
from iskra._sampling import seeded_generators
from iskra._scope import Scope
from iskra._serialization import _pickling
from iskra.accumulators import Accumulator, AddingAccumulatorParam

# These bytes show that a frame holds a pickle, and that a pickle holds a set. Other data may hold
# them by chance, which only makes its checksum slower to compute.
_PICKLE_START = pickle.PROTO + bytes([pickle.HIGHEST_PROTOCOL])
_NEW_SET = pickle.EMPTY_SET + pickle.MEMOIZE
_NEW_FROZENSET = pickle.FROZENSET + pickle.MEMOIZE
_DIGEST_DEPTH = 12


class _ChecksumLog:
    """The driver's record of the first checksum that a task has reported for each partition."""

    def __init__(self, reports: Accumulator[list[tuple[int, int]]]) -> None:
        self._reports = reports  # Tasks add pairs of a partition's index and its checksum.
        self._first: dict[int, int] = {}
        self._location = call_site()[1]

    def check(self) -> None:
        """Takes the new reports, and raises UsageError if one contradicts an earlier report."""
        reports, self._reports.value = self._reports.value, []
        changed = [p for p, checksum in reports if self._first.setdefault(p, checksum) != checksum]
        if changed:
            raise _native.UsageError(
                f"randomSplit at {self._location}: partition {changed[0]} of its input was computed"
                " again and came out differently, so the splits may overlap; make its functions"
                " deterministic, or checkpoint() it and run count() first"
            )


def _digest(thing: Any, depth: int, known: dict[tuple[int, int], tuple[Any, int]]) -> int:
    """Hashes the first `depth` levels of an object, ignoring the order in its sets and dicts.

    `known` remembers the parts that have been hashed, since a graph of objects may reach one part
    along very many paths. It keeps each part alive, so that the part's id is not used again.
    """
    if _native.is_plain(thing):
        return hash(thing)
    if thing is None or depth == 0 or isinstance(thing, float):
        return 0
    if isinstance(thing, type | FunctionType | ModuleType):
        return hash(thing.__name__)
    if (id(thing), depth) not in known:
        parts = _parts_of(thing)
        digests = (
            map(hash, parts)
            if all(map(_native.is_plain, parts))
            else (_digest(part, depth - 1, known) for part in parts)
        )
        is_unordered = isinstance(thing, set | frozenset | dict)
        known[id(thing), depth] = thing, hash(tuple(sorted(digests) if is_unordered else digests))
    return known[id(thing), depth][1]


def _parts_of(thing: Any) -> Collection[Any]:
    """Returns a container's elements, or the arguments and the state that a pickle would hold."""
    if isinstance(thing, dict):
        return thing.items()
    if isinstance(thing, tuple | list | set | frozenset | deque):
        return thing
    try:
        reduced: tuple[Any, ...] = thing.__reduce_ex__(2)[1:3]
    except Exception:  # Only cloudpickle can take this object apart, so its content is left out.
        return ()
    return reduced


def _canonical(frame: bytes, scope: Scope) -> bytes:
    """Returns a form of the frame that is the same whenever its records are computed again.

    A pickle lists a set in an order that may follow from its elements' addresses. So each pickle is
    replaced by a checksum, for which that order does not count.
    """
    if _PICKLE_START not in frame:
        return frame

    def checksum(pickled: bytes) -> int:
        if _NEW_SET in pickled or _NEW_FROZENSET in pickled:
            return _digest(scope.loads(pickled), _DIGEST_DEPTH, {})
        return zlib.crc32(pickled)

    return b"".join(_pickling.frames_of(_native.decode(frame, checksum, scope.named_class)))


def _plan_repeatable(plan: Plan) -> Plan:
    """Plans the same records, such that each job reads them in the same order or else fails."""
    application = plan.planner.application
    site, cached = call_site(), plan.node() if plan.is_cached else None
    reports: Accumulator[Any] = Accumulator(
        application.new_accumulator(), [], AddingAccumulatorParam([])
    )
    application.add_job_check(_ChecksumLog(reports).check)

    def read(inputs: PartitionInput) -> Iterator[Any]:
        checksum = 0
        for frame in inputs.frames(0):
            checksum = zlib.crc32(_canonical(frame, inputs.scope), checksum)
            yield from inputs.scope.decode(frame)
        reports.add([(inputs.partition, checksum)])

    def make_source() -> Source:
        if cached or plan.is_cached:
            node = cached or plan.node()
        else:
            node = plan.new_node(encode, site=site)
            node.persist(in_memory=False, on_disk=True)
        return Source([node], plan.num_partitions, read)

    # As in PySpark, the input's functions are not pickled until a split is used.
    return Plan(plan.planner, DeferredSource(plan.num_partitions, make_source), plan.partitioner)


def plan_random_split(plan: Plan, weights: Sequence[float], seed: int | None) -> list[Plan]:
    """Plans a split for each weight. Raises ValueError if no weight is positive."""
    ends, generator_for = list(accumulate(weights, initial=0.0)), seeded_generators(seed)
    if ends[-1] == 0:
        raise ValueError("some weight must be positive")
    repeatable = _plan_repeatable(plan)

    def between(low: float, high: float) -> Plan:
        def step(inputs: PartitionInput, records: Iterator[Any]) -> Iterator[Any]:
            draw = generator_for(inputs).fraction
            return (x for x in records if low <= draw() < high)

        return repeatable.then(step, keeps_partitioner=True)

    return [between(low / ends[-1], high / ends[-1]) for low, high in pairwise(ends)]

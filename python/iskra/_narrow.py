"""The transformations that need no keys.

Generator expressions call the user's function, so that a StopIteration from it is an error and not
the end of the partition.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, count, product
from typing import TYPE_CHECKING, Any, TypeVar

from iskra import _engine, _plan
from iskra._plan import Head, Inputs, Partitioner

if TYPE_CHECKING:
    from iskra.rdd import RDD

T = TypeVar("T")
U = TypeVar("U")


def map_(self: RDD[T], f: Callable[[T], U], preservesPartitioning: bool = False) -> RDD[U]:
    return self._then(lambda _, records: (f(x) for x in records), preservesPartitioning)


def flatMap(
    self: RDD[T], f: Callable[[T], Iterable[U]], preservesPartitioning: bool = False
) -> RDD[U]:
    return self._then(
        lambda _, records: chain.from_iterable(f(x) for x in records), preservesPartitioning
    )


def filter_(self: RDD[T], f: Callable[[T], object]) -> RDD[T]:
    return self._then(lambda _, records: (x for x in records if f(x)), True)


def mapPartitions(
    self: RDD[T], f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
) -> RDD[U]:
    return self._then(_plan.over_records(f), preservesPartitioning)


def mapPartitionsWithIndex(
    self: RDD[T], f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
) -> RDD[U]:
    return self._then(lambda inputs, records: f(inputs.partition, records), preservesPartitioning)


def glom(self: RDD[T]) -> RDD[list[T]]:
    return self._then(lambda _, records: [list(records)])


def keyBy(self: RDD[T], f: Callable[[T], U]) -> RDD[tuple[U, T]]:
    return self._then(lambda _, records: ((f(x), x) for x in records))


def common_partitioner(rdds: Sequence[RDD[Any]]) -> Partitioner | None:
    first = rdds[0].partitioner
    return first if all(rdd.partitioner == first for rdd in rdds) else None


def union_of(rdds: Sequence[RDD[T]]) -> RDD[T]:
    first, nodes = rdds[0], [rdd._node() for rdd in rdds]
    if not (common := common_partitioner(rdds)):
        union = first.ctx._application.union_node(_plan.origin(), nodes)
        return first._from(_plan.passing_on(union, nodes))
    parents = range(len(nodes))
    head = Head(
        nodes,
        common.numPartitions,
        lambda inputs: chain.from_iterable(map(inputs.records, parents)),
    )
    return first._from(head, common)


def union(self: RDD[T], other: RDD[U]) -> RDD[T | U]:
    return union_of([self, other])


def _each_with_each(inputs: Inputs) -> Iterator[tuple[Any, Any]]:
    for left in map(inputs.scope.decode, inputs.frames(0)):
        for right in map(inputs.scope.decode, inputs.frames(1)):
            yield from product(left, right)


def cartesian(self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
    partitions = self._partitions * other._partitions
    return self._from(
        Head([self._node(), other._node()], partitions, _each_with_each, crossed=True)
    )


def zip_(self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
    if self._partitions != other._partitions:
        raise ValueError(
            f"cannot zip RDDs of {self._partitions} and {other._partitions} partitions"
        )
    nodes = [self._present_node(), other._present_node()]
    return self._from(
        Head(
            nodes,
            self._partitions,
            lambda inputs: zip(inputs.records(0), inputs.records(1), strict=True),
        )
    )


def zipWithIndex(self: RDD[T]) -> RDD[tuple[T, int]]:
    counted = self._run(lambda records: [sum(1 for _ in records)], range(self._partitions - 1))
    starts = list(accumulate((size for (size,) in counted), initial=0))

    def numbered(inputs: Inputs, records: Iterator[T]) -> Iterator[tuple[T, int]]:
        numbers = count(starts[inputs.partition])
        yield from zip(records, numbers, strict=False)
        if inputs.partition + 1 < len(starts) and next(numbers) != starts[inputs.partition + 1]:
            raise _engine.UsageError(
                "zipWithIndex: this partition has another size than when it was counted; make its"
                " functions deterministic, or checkpoint() it and run count() first"
            )

    return self._then(numbered)


def zipWithUniqueId(self: RDD[T]) -> RDD[tuple[T, int]]:
    stride = self._partitions
    return self._then(
        lambda inputs, records: zip(records, count(inputs.partition, stride), strict=False)
    )


def coalesce(self: RDD[T], numPartitions: int, shuffle: bool = False) -> RDD[T]:
    _plan.checked_partitions(numPartitions)
    if not shuffle:
        coalesced = self._node().coalesced(_plan.origin(), numPartitions)
        return self._from(_plan.passing_on(coalesced, [self._node()]))
    writer = self._shuffled(
        numPartitions,
        lambda inputs, records: enumerate(records, inputs.partition),
        _plan.deal(numPartitions, None, keeps_key=False),
    )
    return self._from(Head([writer], numPartitions))


def repartition(self: RDD[T], numPartitions: int) -> RDD[T]:
    return coalesce(self, numPartitions, shuffle=True)


def _piped(
    command: str, env: dict[str, str], checks: bool, records: Iterator[Any]
) -> Iterator[str]:
    # Few programs need these, and every worker would wait for them.
    import shlex
    import subprocess
    from concurrent.futures import Future
    from contextlib import suppress
    from threading import Event, Thread

    child = subprocess.Popen(
        shlex.split(command), env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    fed: Future[None] = Future()
    ended = Event()

    def feed() -> None:
        assert child.stdin
        try:
            with suppress(BrokenPipeError), child.stdin:
                for record in records:
                    if ended.is_set():
                        break
                    child.stdin.write(str(record).rstrip("\n").encode() + b"\n")
            fed.set_result(None)
        except BaseException as error:
            fed.set_exception(error)

    feeder = Thread(target=feed, daemon=True)
    feeder.start()
    try:
        yield from (line.rstrip(b"\n").decode() for line in child.stdout or ())
        fed.result()
        if child.wait() != 0 and checks:
            raise RuntimeError(f"the command {command!r} exited with code {child.returncode}")
    finally:
        ended.set()
        child.kill()
        child.wait()
        feeder.join(1)  # Not for ever: if its task has failed, it waits for input in vain.


def pipe(
    self: RDD[Any], command: str, env: dict[str, str] | None = None, checkCode: bool = False
) -> RDD[str]:
    return self._then(lambda _, records: _piped(command, env or {}, checkCode, records))

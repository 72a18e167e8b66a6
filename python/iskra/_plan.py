"""How an RDD is computed. Its narrow operations are fused into the one node that reads them."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from types import FrameType
from typing import Any

from iskra import _engine, _pickling

PYTHON_VERSION = "{}.{}".format(*sys.version_info)

Origin = tuple[str, str]


def origin() -> Origin:
    """The method that the user's code has called, and where."""
    package, name = os.path.dirname(__file__), ""
    frame: FrameType = sys._getframe(1)
    while frame.f_code.co_filename.startswith(package) and frame.f_back:
        name, frame = frame.f_code.co_name.rstrip("_"), frame.f_back
    return name, f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


class Inputs:
    """What a node has on an executor. `memory` is the bytes that it may hold."""

    def __init__(
        self,
        partition: int,
        split: bytes,
        memory: int,
        scratch: str,
        frames: Callable[[int], Iterator[bytes]],
    ) -> None:
        self.partition = partition
        self.split = split
        self.memory = memory
        self.scratch = scratch
        self.frames = frames

    def records(self, parent: int = 0) -> Iterator[Any]:
        return chain.from_iterable(map(_engine.decode, self.frames(parent)))


Read = Callable[[Inputs], Any]  # It gives an iterable.
Step = Callable[[Inputs, Iterator[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Head:
    """The start of a node. If it is `grouped`, its one input is its parents' records by hash."""

    parents: Sequence[_engine.Node]
    partitions: int
    read: Read = Inputs.records
    splits: Sequence[bytes] = ()
    grouped: bool = False
    crossed: bool = False


def _run(read: Read, steps: list[Step], inputs: Inputs) -> Iterable[Any]:
    records: Iterable[Any] = read(inputs)
    for step in steps:
        records = step(inputs, iter(records))
    return records


def program(
    head: Head, steps: list[Step], surroundings: Callable[[], dict[str, Any]]
) -> _engine.Program:
    """The last step gives frames. Pickling it may add classes to the surroundings."""
    function = _pickling.dumps(partial(_run, head.read, steps))
    parts = [PYTHON_VERSION, surroundings(), function]
    code = b"".join(_pickling.frames_of(parts))
    return _engine.Program(
        head.parents, head.partitions, head.splits, head.grouped, head.crossed, code
    )


def encode(_: Inputs, records: Iterator[Any]) -> Iterator[bytes]:
    return _pickling.frames_of(records)


def deal(
    partitions: int,
    choose: Callable[[Any], int] | None,
    side: int | None = None,
    keeps_key: bool = True,
    trims: bool = False,
) -> Step:
    """The last step before a shuffle or a grouping; Dealer in python/native/keyed.cpp says more."""
    if choose is portable_hash:
        choose = None
    return lambda _, pairs: _pickling.until_empty(
        _engine.Dealer(partitions, choose, side, keeps_key, trims).next_frame, pairs
    )


def portable_hash(x: object) -> int:
    """The hash that chooses a key's partition. It is the same in every task."""
    return _engine.portable_hash(x)


@dataclass(frozen=True)
class Partitioner:
    numPartitions: int
    partitionFunc: Callable[[Any], int]

    def __call__(self, k: Any) -> int:
        return self.partitionFunc(k) % self.numPartitions


def checked_partitions(count: int) -> int:
    if not 0 < count <= 1 << 24:
        raise ValueError(f"the number of partitions must be from 1 to {1 << 24}, not {count}")
    return count


def needs_jvm(name: str) -> Callable[..., Any]:
    def refuse(*arguments: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{name} needs Spark's JVM or its DataFrames; see docs/python.md")

    return refuse

"""How an RDD is computed. Its narrow operations are fused into the one node that reads them."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from iskra import _engine, _keys, _pickling
from iskra._definitions import Definitions
from iskra._keys import KeyHasher, portable_hash
from iskra._scope import Scope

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
        scope: Scope,
    ) -> None:
        self.partition = partition
        self.split = split
        self.memory = memory
        self.scratch = scratch
        self.frames = frames
        self.scope = scope

    def records(self, parent: int = 0) -> Iterator[Any]:
        return chain.from_iterable(map(self.scope.decode, self.frames(parent)))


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
    classes: frozenset[str] = frozenset()  # Those that the records in its splits name.


class LateHead:
    """A head whose parents are made, and so fixed, only when the first program needs them."""

    def __init__(self, partitions: int, make: Callable[[], Head]) -> None:
        self.partitions = partitions
        self._make = make
        self._head: Head | None = None
        self._lock = threading.Lock()

    def get(self) -> Head:
        """Gives every thread the same head."""
        with self._lock:
            self._head = self._head or self._make()
            return self._head


def _run(read: Read, steps: list[Step], inputs: Inputs) -> Iterable[Any]:
    records: Iterable[Any] = read(inputs)
    for step in steps:
        records = step(inputs, iter(records))
    return records


# For each node, the classes of the main script that its records may name.
_classes_in: WeakKeyDictionary[_engine.Node, frozenset[str]] = WeakKeyDictionary()


def _classes_of(nodes: Iterable[_engine.Node]) -> frozenset[str]:
    return frozenset[str]().union(*(_classes_in.get(node, ()) for node in nodes))


def passing_on(node: _engine.Node, parents: Iterable[_engine.Node]) -> _engine.Node:
    """Returns the node, after noting that its records are those of its parents."""
    _classes_in[node] = _classes_of(parents)
    return node


class Program:
    """A head and its steps, with their functions, classes and globals as they are at this moment.

    The last step gives frames.
    """

    def __init__(self, head: Head, steps: list[Step], definitions: Definitions) -> None:
        self._head = head
        self._definitions = definitions
        self._pickled, needed = _pickling.dump_whole(partial(_run, head.read, steps))
        needed |= head.classes | _classes_of(head.parents)
        self._table = definitions.table(needed, self._pickled.classes)

    def for_engine(
        self, environment: dict[str, str], surroundings: dict[str, Any]
    ) -> _engine.Program:
        """A worker starts with the first, and takes over the second before it runs the program."""
        parts = [PYTHON_VERSION, surroundings, tuple(self._pickled), self._table]
        code, head = b"".join(_pickling.frames_of(parts)), self._head
        return _engine.Program(
            head.parents,
            head.partitions,
            head.splits,
            head.grouped,
            head.crossed,
            environment,
            code,
        )

    def writing(self, node: _engine.Node) -> _engine.Node:
        """Returns the node, after noting that other programs will read this one's records there."""
        self._definitions.refresh(self._pickled.classes)
        _classes_in[node] = frozenset([*self._pickled.classes, *self._table])
        return node


def over_records(f: Callable[[Iterator[Any]], Iterable[Any]]) -> Step:
    return lambda _, records: f(records)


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

    def step(inputs: Inputs, pairs: Iterator[Any]) -> Iterator[bytes]:
        # The sides of a join must not give their NaNs the same hashes.
        hasher = KeyHasher(inputs.partition << 8 | (side or 0))
        dealer = _engine.Dealer(partitions, choose, hasher, side, keeps_key, trims)
        return _pickling.until_empty(dealer.next_frame, pairs)

    return step


@dataclass(frozen=True)
class Partitioner:
    numPartitions: int
    partitionFunc: Callable[[Any], int]

    def __call__(self, k: Any) -> int:
        return _keys.partition_of(k, self.partitionFunc, self.numPartitions)


def checked_partitions(count: int) -> int:
    if not 0 < count <= 1 << 24:
        raise ValueError(f"the number of partitions must be from 1 to {1 << 24}, not {count}")
    return count


def needs_jvm(name: str) -> Callable[..., Any]:
    def refuse(*arguments: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{name} needs Spark's JVM or its DataFrames; see docs/python.md")

    return refuse

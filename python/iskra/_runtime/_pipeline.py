"""Pipelines: the code that a worker runs for one node.

A pipeline is a *source*, which turns the node's inputs into records, and a list of *steps*, each of
which turns an iterator of records into another. `rdd.map(f).filter(g).count()` is one pipeline, so
its records pass from `f` to `g` as Python objects. The last step gives frames for the engine.

The driver pickles a pipeline with `PickledPipeline`, and a worker reads that as a `NodeCode`.
"""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from iskra._runtime import _native
from iskra._runtime._blame import Trail
from iskra._runtime._driver import CallSite, Node, NodeSpec, classes_of
from iskra._runtime._environment import EnvironmentSnapshot, TaskEnvironment
from iskra._scope import Pickled, Scope
from iskra._serialization import _pickling
from iskra._serialization._definitions import ClassDefinitions, DefinitionTable
from iskra._serialization._functions import is_stateless

# Functions are pickled as bytecode, which differs between minor versions of Python.
PYTHON_VERSION = "{}.{}".format(*sys.version_info)


class PartitionInput:
    """What a worker gives to a pipeline's source and steps, to compute one partition.

    Attributes:
        partition: The index of the partition. After a union or a coalesce, it need not be the
            index that `TaskContext` gives.
        piece: A number that tells apart the tasks which share a skewed partition of a join.
        split: The partition's own entry of `Source.splits`, or empty.
        memory: The bytes that a table or a sort may hold.
        scratch: A folder for temporary files.
        frames: A function that returns an iterator over the frames of the input with that index.
            After an input has been read to its end, another call reads it again from the start.
        scope: What decodes the frames, with this pipeline's own classes.
        trail: What explains an exception of the pipeline.
    """

    def __init__(
        self,
        partition: int,
        piece: int,
        split: bytes,
        memory: int,
        scratch: str,
        frames: Callable[[int], Iterator[bytes]],
        scope: Scope,
    ) -> None:
        self.partition = partition
        self.piece = piece
        self.split = split
        self.memory = memory
        self.scratch = scratch
        self.frames = frames
        self.scope = scope
        self.trail = Trail()

    def records(self, index: int = 0) -> Iterator[Any]:
        """Returns an iterator over the records of the input with that index."""
        return self.trail.follow(map(self.scope.decode, self.frames(index)))


# A step is pickled with whatever it refers to, so it must not refer to an RDD, a Plan or a Node.
#
# A step calls the user's function from a generator, and never through the built-in `map` or
# `filter`. A generator turns a StopIteration from that function into an error, while the built-ins
# would pass it on, and the partition would end early without one.
Step = Callable[[PartitionInput, Iterator[Any]], Iterable[Any]]
Read = Callable[[PartitionInput], Any]  # It returns an iterable of records.


class Source(NamedTuple):
    """The start of a pipeline. `NodeSpec` explains the fields that the two have in common."""

    parents: Sequence[Node]
    num_partitions: int
    read: Read = PartitionInput.records
    splits: Sequence[bytes] = ()
    is_grouped: bool = False
    join: tuple[bool, bool] | None = None
    is_cartesian: bool = False
    # The classes of the main script that the records in `splits` may hold instances of.
    classes: frozenset[str] = frozenset()
    site: CallSite = ("", "")  # The call that an error of `read` is blamed on. Plans fill it in.


class PerRecord:
    """A step whose work on a partition may be shared by several tasks, each with a piece of it.

    That holds only while the user's `functions`, which the step calls, keep no state. Unless it
    `reads_ahead`, the step is done with each record before it reads the next, so an error can name
    the record's line.
    """

    def __init__(self, step: Step, *functions: object, reads_ahead: bool = False) -> None:
        self._step = step
        self.functions = functions
        self.reads_ahead = reads_ahead

    def __call__(self, inputs: PartitionInput, records: Iterator[Any]) -> Iterable[Any]:
        return self._step(inputs, records)


# A step, and the user's call that has added it.
PlacedStep = tuple[CallSite, Step]


def _allows_pieces(step: Step) -> bool:
    return isinstance(step, PerRecord) and all(map(is_stateless, step.functions))


def step_of(f: Callable[[Iterator[Any]], Iterable[Any]]) -> Step:
    """Makes a step of a function that needs only the records."""
    return lambda _, records: f(records)


def encode(_: PartitionInput, records: Iterator[Any]) -> Iterator[bytes]:
    """Is the usual last step of a pipeline, and turns its records into frames."""
    return _pickling.frames_of(records)


def encode_count(_: PartitionInput, records: Iterator[Any]) -> Iterator[bytes]:
    """Is a last step that gives a frame with the number of records."""
    return _pickling.frames_of([sum(1 for _ in records)])


def _run(
    site: CallSite, read: Read, steps: list[PlacedStep], inputs: PartitionInput
) -> Iterable[Any]:
    inputs.trail.add(" at ".join(site), read, None, reads_ahead=False)
    records: Iterable[Any] = read(inputs)
    for step_site, step in steps:
        records = iter(records)
        reads_ahead = not isinstance(step, PerRecord) or step.reads_ahead
        inputs.trail.add(" at ".join(step_site), step, records, reads_ahead)
        records = step(inputs, records)
    return records


class NodeCode(NamedTuple):
    """What the driver sends to a worker for a node."""

    python_version: str
    environment: EnvironmentSnapshot
    # It loads as a function that takes a PartitionInput, and returns the node's frames.
    pipeline: Pickled
    # Where to fetch the classes that the pipeline lacks, and that its input may need.
    definitions: DefinitionTable

    def encode(self) -> bytes:
        """Returns a frame of the fields, in which the pipeline is a plain tuple."""
        return b"".join(_pickling.frames_of([*self[:2], tuple(self.pipeline), self.definitions]))

    @classmethod
    def decode(cls, frame: bytes) -> "NodeCode":
        """Reverses `encode`. It loads none of the user's code, so any version of Python can."""
        version, environment, pipeline, definitions = _native.decode(frame, pickle.loads, None)
        return cls(version, environment, Pickled(*pipeline), definitions)


class PickledPipeline:
    """A pipeline with its functions, classes and globals as they were when this object was made."""

    def __init__(
        self, source: Source, steps: list[PlacedStep], definitions: ClassDefinitions
    ) -> None:
        """Raises PicklingError, or an object's own error, if a step cannot be pickled."""
        self._source = source
        self._allows_pieces = source.join is not None and all(
            _allows_pieces(step) for _, step in steps
        )
        self._pickled, needed = _pickling.dump_with_classes(
            partial(_run, source.site, source.read, steps)
        )
        needed |= source.classes | classes_of(source.parents)
        self._definitions = definitions.table(needed, self._pickled.classes)

    @property
    def own_classes(self) -> list[str]:
        """The names of the main script's classes that the pickle itself defines."""
        return self._pickled.classes

    def node_spec(self, environment: TaskEnvironment) -> NodeSpec:
        """Describes a node that runs the pipeline in the environment as it is now."""
        code = NodeCode(PYTHON_VERSION, environment.snapshot(), self._pickled, self._definitions)
        return NodeSpec(
            parents=self._source.parents,
            num_partitions=self._source.num_partitions,
            splits=self._source.splits,
            is_grouped=self._source.is_grouped,
            join=self._source.join,
            allows_pieces=self._allows_pieces,
            is_cartesian=self._source.is_cartesian,
            startup_variables=environment.startup_variables,
            code=code.encode(),
            # The output may hold an instance of any class that the worker can define.
            classes=frozenset([*self._pickled.classes, *self._definitions]),
        )

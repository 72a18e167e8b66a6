"""Plans the RDDs without a parent whose records a worker must decode.

Those are the driver's own collections, pickle files and SequenceFiles. The engine's readers of text
and of binary files give ordinary frames, so their nodes are plans as they are.
"""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

from iskra._plan import Plan, Planner
from iskra._runtime._native import FieldType
from iskra._runtime._pipeline import PartitionInput, Source
from iskra._runtime._row_counts import count_read
from iskra._serialization import _pickling, _writables

_MAX_BATCH = 1024


def plan_collection(planner: Planner, collection: Iterable[Any], num_slices: int) -> Plan:
    """Encodes a collection now, and plans an RDD with a slice of it in each partition."""
    items: Sequence[Any] = collection if isinstance(collection, range | list) else list(collection)
    # PySpark groups a list into batches first, and ends partitions only between batches. Programs
    # can see where a partition ends, so the arithmetic here is the same.
    size = 1 if isinstance(items, range) else min(max(len(items) // num_slices, 1), _MAX_BATCH)
    num_batches = -(-len(items) // size)
    ends = (i * num_batches // num_slices * size for i in range(num_slices + 1))
    slices = (items[start:end] for start, end in pairwise(ends))
    if isinstance(items, range):
        splits = [pickle.dumps(each) for each in slices]
        return Plan(planner, Source([], num_slices, _read_range, splits))
    with _pickling.collecting_classes() as classes:
        splits = [b"".join(_pickling.frames_of(_batches(each, size))) for each in slices]
    planner.definitions.refresh(classes)
    return Plan(planner, Source([], num_slices, _read_batches, splits, classes=frozenset(classes)))


def _batches(records: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    """Yields batches, each of which is encoded as one value.

    An object that the records of a batch share is therefore still shared in a task, as in PySpark.
    """
    return (records[start : start + size] for start in range(0, len(records), size))


def _read_range(inputs: PartitionInput) -> Any:
    return count_read(pickle.loads(inputs.split))


def _read_batches(inputs: PartitionInput) -> Iterator[Any]:
    return chain.from_iterable(map(count_read, inputs.scope.decode(inputs.split)))


def plan_empty(planner: Planner) -> Plan:
    """Plans an RDD without partitions."""
    return Plan(planner, Source([], 0))


def plan_pickle_file(planner: Planner, path: str, min_partitions: int) -> Plan:
    """Plans the records of the files that `saveAsPickleFile` has written."""
    node = planner.application.pickle_file(path, min_partitions)
    return Plan(planner, Source([node], node.num_partitions, _read_pickled_batches))


def _read_pickled_batches(inputs: PartitionInput) -> Iterator[Any]:
    batches = _writables.decode(inputs.frames(0), [FieldType.BYTES])
    return chain.from_iterable(inputs.scope.loads(batch) for (batch,) in batches)


def plan_sequence_file(planner: Planner, path: str, min_partitions: int, first_file: str) -> Plan:
    """Plans the pairs of SequenceFiles, whose types must be those of `first_file`."""
    key, value = _writables.types_in_header(first_file)
    node = planner.application.sequence_file(path, min_partitions, key, value)

    def read(inputs: PartitionInput) -> Iterator[Any]:
        return _writables.decode(inputs.frames(0), (key, value))

    return Plan(planner, Source([node], node.num_partitions, read))

"""Where a SparkContext's RDDs start."""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

from iskra import _engine, _pickling, _settings, _writables
from iskra._plan import Head, Inputs, checked_partitions, needs_jvm, origin
from iskra._saves import Path
from iskra.rdd import RDD

if TYPE_CHECKING:
    from iskra.context import SparkContext

T = TypeVar("T")


def parallelize(self: SparkContext, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
    slices = checked_partitions(self.defaultParallelism if numSlices is None else int(numSlices))
    items: Sequence[Any] = c if isinstance(c, range | list) else list(c)
    # PySpark cuts a list between batches, and programs can see where.
    batch = 1 if isinstance(items, range) else min(max(len(items) // slices, 1), 1024)
    batches = -(-len(items) // batch)
    parts = (
        items[a:b] for a, b in pairwise(i * batches // slices * batch for i in range(slices + 1))
    )
    if isinstance(items, range):
        splits = [pickle.dumps(part) for part in parts]
        return RDD(self, Head([], slices, lambda inputs: pickle.loads(inputs.split), splits))
    with _pickling.noting_classes() as classes:
        splits = [b"".join(_pickling.frames_of(_batches(part, batch))) for part in parts]
    self._definitions.refresh(classes)
    return RDD(self, Head([], slices, _records_of_split, splits, classes=frozenset(classes)))


def _batches(records: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """Each is encoded as one value, so that what its records share stays shared, as in PySpark."""
    return (records[start : start + size] for start in range(0, len(records), size))


def _records_of_split(inputs: Inputs) -> Iterator[Any]:
    return chain.from_iterable(inputs.scope.decode(inputs.split))


def range_(
    self: SparkContext,
    start: int,
    end: int | None = None,
    step: int = 1,
    numSlices: int | None = None,
) -> RDD[int]:
    return parallelize(
        self, range(0, start, step) if end is None else range(start, end, step), numSlices
    )


def emptyRDD(self: SparkContext) -> RDD[Any]:
    return RDD(self, Head([], 0))


def _where(ctx: SparkContext, path: Path, least: int | None) -> tuple[tuple[str, str], str, int]:
    return origin(), os.fspath(path), checked_partitions(least or ctx.defaultMinPartitions)


def textFile(
    self: SparkContext, name: Path, minPartitions: int | None = None, use_unicode: bool = True
) -> RDD[str]:
    where = _where(self, name, minPartitions)
    if delimiter := _settings.record_delimiter(self._conf):
        return RDD(self, self._application.delimited_file(*where, use_unicode, delimiter))
    return RDD(self, self._application.text_file(*where, use_unicode))


def wholeTextFiles(
    self: SparkContext, path: Path, minPartitions: int | None = None, use_unicode: bool = True
) -> RDD[tuple[str, str]]:
    node = self._application.whole_files(*_where(self, path, minPartitions), use_unicode, False)
    texts: RDD[Any] = RDD(self, node)
    return texts if use_unicode else texts.map(lambda pair: (pair[0].encode(), pair[1]))


def binaryFiles(
    self: SparkContext, path: Path, minPartitions: int | None = None
) -> RDD[tuple[str, bytes]]:
    return RDD(self, self._application.whole_files(*_where(self, path, minPartitions), False, True))


def binaryRecords(self: SparkContext, path: Path, recordLength: int) -> RDD[bytes]:
    if not 0 < recordLength <= 1 << 30:
        raise ValueError(f"a record has from 1 byte to 1 GiB, not {recordLength}")
    return RDD(self, self._application.binary_records(origin(), os.fspath(path), recordLength))


def pickleFile(self: SparkContext, name: Path, minPartitions: int | None = None) -> RDD[Any]:
    node = self._application.pickle_file(*_where(self, name, minPartitions))
    return RDD(self, Head([node], node.partitions(), _records_of_pickles))


def _records_of_pickles(inputs: Inputs) -> Iterator[Any]:
    runs = _writables.decode(inputs.frames(0), [_engine.Kind.BYTES])
    return chain.from_iterable(inputs.scope.loads(run) for (run,) in runs)


def sequenceFile(
    self: SparkContext,
    path: Path,
    keyClass: str | None = None,
    valueClass: str | None = None,
    keyConverter: str | None = None,
    valueConverter: str | None = None,
    minSplits: int | None = None,
    batchSize: int = 0,
) -> RDD[tuple[Any, Any]]:
    if keyConverter or valueConverter:
        needs_jvm("a converter")()
    filled = [name for name, size in _engine.list_files(os.fspath(path)) if size]
    if not filled:
        return emptyRDD(self)
    key, value = _writables.kinds_in(filled[0])
    node = self._application.sequence_file(*_where(self, path, minSplits), key, value)
    return RDD(
        self,
        Head(
            [node],
            node.partitions(),
            lambda inputs: _writables.decode(inputs.frames(0), (key, value)),
        ),
    )

"""The engine's part of DataFrames: the files of a table, and the nodes that work on rows.

A DataFrame's node gives frames of rows, which are encoded by their `Column` and not as Python
objects. The engine reads, sorts, shuffles and saves those without a worker. This module wraps
python/native/frames/table_bindings.cpp, as `_driver` does for RDDs.
"""

import struct
from collections.abc import Callable, Sequence

from iskra import _engine
from iskra._runtime._driver import Application, Compression, Node, SaveMode, call_site, warn
from iskra._runtime._native import Column

Options = dict[str, str]
# For each column of a key: its index, whether it is descending, and whether its nulls come first.
Key = Sequence[tuple[int, bool, bool]]
# A file's path, and the column and the text of each of its partition folders, outermost first.
ListedFile = tuple[str, list[tuple[str, str | None]]]


class MalformedRows:
    """Counts an application's rows that did not fit their schema, and warns after each job."""

    def __init__(self, application: Application) -> None:
        self.id = _engine.malformed_rows_accumulator(application._session)
        application.add_job_check(self._warn)

    def _warn(self) -> None:
        count, example = _engine.take_malformed_rows(self.id)
        if count:
            warn(
                f"{count} {'row' if count == 1 else 'rows'} did not fit the schema; one is in"
                f" {example}. Such a row gets nulls, or is dropped if the mode is DROPMALFORMED"
            )


class TableFiles:
    """The files that a reader's paths name, as they were when this object was made."""

    def __init__(self, application: Application, paths: str, base: str) -> None:
        """The partition folders are those below `base`, or else below what the paths name."""
        self._files = _engine.TableFiles(application._session, paths, base)
        self.listed: list[ListedFile] = self._files.files()

    def infer(self, is_csv: bool, options: Options) -> Column:
        """Runs jobs to find the columns; storage/formats/spark/formats.h describes the result."""
        _engine.check_read_options(options)
        return self._files.infer(call_site(), is_csv, options)

    def parquet_node(self, row: Column) -> Node:
        """Returns a node with a partition for each row group."""
        return Node(self._files.parquet_node(call_site(), row))

    def text_node(
        self, kind: str, row: Column, file_columns: int, options: Options, malformed: MalformedRows
    ) -> Node:
        """Returns a node of text, CSV or JSON. The files hold the row's first `file_columns`."""
        _engine.check_read_options(options)
        return Node(
            self._files.text_node(call_site(), kind, row, file_columns, options, malformed.id)
        )


class DeltaTable:
    """One version of a Delta table, by default the latest."""

    def __init__(self, path: str, version: int | None) -> None:
        self._table = _engine.DeltaTable(path, version)
        self.schema_json = self._table.schema()

    def node(self, application: Application, row: Column) -> Node:
        """Returns a node like that of `TableFiles.parquet_node`."""
        return Node(self._table.node(application._session, call_site(), row))


def parquet_schema(path: str) -> Column:
    """Returns a file's columns. One for which Spark has no type is of the kind NOTHING."""
    return _engine.parquet_schema(path)


def with_fewer_columns(parquet: Node, columns: Sequence[int]) -> Node:
    """Returns a node that reads the same Parquet files, but only the columns of these indexes."""
    return Node(_engine.with_fewer_columns(parquet._handle, columns))


class RowNodes:
    """Makes the nodes that read a node of rows. python/native/frames/row_nodes.h explains each."""

    def __init__(self, application: Application, node: Node, row: Column) -> None:
        application._check_process()
        self._application = application
        self._rows = _engine.Rows(node._handle, row, call_site())

    def selected(self, indexes: Sequence[int | None], result: Column) -> Node:
        return Node(self._rows.selected(indexes, result))

    def first(self, count: int) -> Node:
        return Node(self._rows.first(count))

    def repartitioned(self, key: Key, partitions: int) -> Node:
        return Node(self._rows.repartitioned(key, partitions))

    def deduplicated(self, key: Key, partitions: int) -> Node:
        return Node(self._rows.deduplicated(key, partitions))

    def sorted(self, key: Key, partitions: int) -> Node:
        return Node(self._application._run(self._rows.sorted, key, partitions))

    def sorted_partitions(self, key: Key) -> Node:
        return Node(self._rows.sorted_partitions(key))

    def grouped(self, key: Key, partitions: int) -> Node:
        return Node(self._rows.grouped(key, partitions))

    def count(self) -> int:
        """Runs a job, and returns the number of rows."""
        action = Node(self._rows.count_action())
        results = self._application.run_job(action, range(action.num_partitions))
        return sum(struct.unpack("<q", result)[0] for result in results)

    def collector(self) -> Callable[[Sequence[int]], list[bytes]]:
        """Returns a function that runs a job on some partitions, and returns the rows of each."""
        action = Node(self._rows.collect_action())
        return lambda partitions: self._application.run_job(action, partitions)

    def save(
        self,
        folder: str,
        mode: SaveMode,
        kind: str,
        compression: Compression,
        partition_by: Sequence[str],
        options: Options,
    ) -> None:
        """Runs a job that saves the rows as text, CSV, JSON or Parquet."""
        self._application._run(
            self._rows.save, folder, mode, kind, compression, partition_by, options
        )

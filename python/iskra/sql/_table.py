"""What stands behind a DataFrame: a node of encoded rows with a schema, and its operations.

The operations here take columns by their index. None of them makes a Python object of a row, apart
from `of_rows`, `rows_plan` and those that bring rows to the driver.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from iskra._missing import refusal
from iskra._plan import Plan, Planner
from iskra._runtime import _native, _tables
from iskra._runtime._driver import Node
from iskra._runtime._pipeline import PartitionInput, Source
from iskra._runtime._tables import Key, RowNodes
from iskra._serialization._pickling import until_empty
from iskra.errors import AnalysisException
from iskra.sql import _schemas
from iskra.sql import types as t

# Each of these holds the values of those before it, if only roughly.
_WIDTHS: list[t.DataType] = [
    t.ByteType(),
    t.ShortType(),
    t.IntegerType(),
    t.LongType(),
    t.FloatType(),
    t.DoubleType(),
]


def _frames_of(inputs: PartitionInput) -> Iterator[bytes]:
    return inputs.frames(0)


def _frames_in_split(inputs: PartitionInput) -> Any:
    return marshal.loads(inputs.split)


def _encoded(row: _native.Column, is_strict: bool, rows: Iterator[Any]) -> Iterator[bytes]:
    return until_empty(partial(_native.encode_rows, row, is_strict), rows)


def _common_type(name: str, a: t.DataType, b: t.DataType) -> t.DataType:
    if a == b or isinstance(b, t.NullType):
        return a
    if isinstance(a, t.NullType):
        return b
    if a.simpleString() == b.simpleString():  # They differ only in where they allow None.
        return _schemas.nullable(t.StructType().add(name, a)).fields[0].dataType
    if a in _WIDTHS and b in _WIDTHS:
        wider = max(a, b, key=_WIDTHS.index)
        return t.DoubleType() if wider == t.FloatType() else wider
    raise refusal(f"A union of {a.simpleString()} with {b.simpleString()}, in the column {name},")


class Table:
    """A node of rows. `is_parquet` says that the node reads such files, and is not kept."""

    def __init__(
        self, planner: Planner, node: Node, schema: t.StructType, is_parquet: bool = False
    ) -> None:
        self.planner = planner
        self.node = node
        self.schema = schema
        self.row = _schemas.row_of(schema)
        self.is_parquet = is_parquet

    @classmethod
    def of_plan(cls, rows: Plan, schema: t.StructType, is_strict: bool) -> Table:
        """Returns a table of an RDD's records. A task fails at one that does not fit."""
        row = _schemas.exact_row_of(schema)
        node = rows.new_node(lambda _, records: _encoded(row, is_strict, records))
        return cls(rows.planner, node, schema)

    @classmethod
    def of_rows(
        cls, planner: Planner, rows: list[Any], schema: t.StructType, is_strict: bool
    ) -> Table:
        """Encodes the driver's rows now. Raises TypeError or ValueError if one does not fit."""
        row, count = _schemas.exact_row_of(schema), planner.application.default_parallelism()
        ends = pairwise(i * len(rows) // count for i in range(count + 1))
        splits = [marshal.dumps(list(_encoded(row, is_strict, iter(rows[a:b])))) for a, b in ends]
        return cls(
            planner, Plan(planner, Source([], count, _frames_in_split, splits)).new_node(), schema
        )

    @property
    def nodes(self) -> RowNodes:
        """What makes the nodes that read this one."""
        return RowNodes(self.planner.application, self.node, self.row)

    def with_node(self, node: Node) -> Table:
        """Returns a table of the same schema."""
        return Table(self.planner, node, self.schema)

    def rows_plan(self) -> Plan:
        """Plans an RDD of the Rows."""
        row = self.row

        def read(inputs: PartitionInput) -> Iterator[t.Row]:
            return inputs.trail.follow(_native.decode_rows(each, row) for each in inputs.frames(0))

        return Plan(self.planner, Source([self.node], self.node.num_partitions, read))

    def through(
        self, f: Callable[[Iterator[bytes]], Iterator[bytes]], schema: t.StructType
    ) -> Table:
        """Returns a table of the frames that `f` makes of each partition's frames, in a worker."""
        plan = Plan(self.planner, Source([self.node], self.node.num_partitions, _frames_of))
        return Table(self.planner, plan.new_node(lambda _, frames: f(frames)), schema)

    def select(self, indexes: Sequence[int | None], schema: t.StructType) -> Table:
        """Gives each column of `schema` the values of the column with its index, or else None."""
        kinds = [field.dataType for field in schema]
        used = sorted({index for index in indexes if index is not None})
        if self.is_parquet and 0 < len(used) < len(self.schema):
            node = _tables.with_fewer_columns(self.node, used)
            fewer = Table(self.planner, node, t.StructType(self.schema[i] for i in used), True)
            return fewer.select([i if i is None else used.index(i) for i in indexes], schema)
        if list(indexes) == list(range(len(self.schema))) and kinds == [
            field.dataType for field in self.schema
        ]:
            return Table(self.planner, self.node, schema, self.is_parquet)
        return Table(self.planner, self.nodes.selected(indexes, _schemas.row_of(schema)), schema)

    def alias(self) -> Table:
        """Returns the same rows in a node of their own, which can be kept apart from this one."""
        return self.with_node(self.planner.application.union_node([self.node]))

    def union(self, other: Table) -> Table:
        """Joins the columns by position. Raises AnalysisException if their numbers differ."""
        if len(self.schema) != len(other.schema):
            raise AnalysisException(
                f"a union needs as many columns on each side, not {len(self.schema)} and"
                f" {len(other.schema)}"
            )
        schema = t.StructType(
            t.StructField(
                a.name, _common_type(a.name, a.dataType, b.dataType), a.nullable or b.nullable
            )
            for a, b in zip(self.schema, other.schema, strict=True)
        )
        nodes = [side.select(range(len(schema)), schema).node for side in (self, other)]
        return Table(self.planner, self.planner.application.union_node(nodes), schema)

    def checked(self, key: Key) -> Key:
        """Returns the key, or raises AnalysisException if a column of it cannot be compared."""
        for field in (self.schema.fields[index] for index, _, _ in key):
            if _schemas.holds(field.dataType, t.MapType):
                raise AnalysisException(f"the column {field.name} holds a map, which has no order")
        return key

    def limit(self, count: int) -> Table:
        """Returns the first rows, in one partition, which reads no more partitions than it must."""
        whole = self.with_node(self.node.coalesce(1)) if self.node.num_partitions > 1 else self
        return self.with_node(whole.nodes.first(count))

    def count(self) -> int:
        """Returns the number of rows."""
        if not self.is_parquet:
            return self.nodes.count()
        is_cheap = [isinstance(field.dataType, t.NumericType) for field in self.schema]
        index = is_cheap.index(max(is_cheap))
        return self.select([index], self.schema[index : index + 1]).nodes.count()

    def collector(self) -> Callable[[Sequence[int]], list[t.Row]]:
        """Returns a function that runs a job, and returns the rows of some partitions."""
        run = self.nodes.collector()
        return lambda partitions: [
            row for frame in run(partitions) for row in _native.decode_rows(frame, self.row)
        ]

    def collect(self) -> list[t.Row]:
        """Returns all rows."""
        return self.collector()(range(self.node.num_partitions))

    def take(self, count: int) -> list[t.Row]:
        """Returns the first rows. It tries four times as many partitions in each job."""
        run = self.with_node(self.nodes.first(count)).collector()
        taken: list[t.Row] = []
        start = 0
        while len(taken) < count and start < self.node.num_partitions:
            end = min(max(4 * start, 1), self.node.num_partitions)
            taken += run(range(start, end))
            start = end
        return taken[:count]

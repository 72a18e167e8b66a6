"""The DataFrame class, with PySpark's methods and parameter names.

Each method finds the columns that it is given, and hands the work to the DataFrame's `Table`.
"""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NoReturn, Self

from iskra._missing import missing, refusal
from iskra._operations._checks import checked_partitions
from iskra._runtime._tables import Key
from iskra.errors import AnalysisException, PySparkAttributeError
from iskra.rdd import RDD
from iskra.sql import _arrow, _pandas, _schemas, _show
from iskra.sql._table import Table
from iskra.sql._writer import DataFrameWriter
from iskra.sql.column import Column
from iskra.sql.types import Row, StructField, StructType
from iskra.storagelevel import StorageLevel

if TYPE_CHECKING:
    from iskra.sql.session import SparkSession

# PySpark's methods that need expressions, SQL or streaming.
_MISSING = """agg approxQuantile colRegex corr cov createGlobalTempView
    createOrReplaceGlobalTempView
    createOrReplaceTempView createTempView crossJoin crosstab cube describe dropna exceptAll explain
    fillna filter freqItems groupingSets inputFiles intersect intersectAll join melt na observe
    offset pandas_api randomSplit registerTempTable repartitionByRange replace rollup
    sampleBy selectExpr stat subtract summary to toJSON transpose unpivot where withColumn
    withColumns withMetadata withWatermark writeStream writeTo""".split()

_Columns = Any  # Names or Columns, or one list of them.


def _listed(columns: Sequence[_Columns]) -> list[Column]:
    if len(columns) == 1 and isinstance(columns[0], list | tuple):
        columns = columns[0]
    for column in columns:
        if isinstance(column, type):
            column()  # What stands for a missing feature names it.
        if not isinstance(column, str | Column):
            raise TypeError(f"a column is given by its name, and not as {column!r:.200}")
    return [Column(column) if isinstance(column, str) else column for column in columns]


def _bare(name: str) -> str:
    return name[1:-1].replace("``", "`") if len(name) > 1 and name[0] == name[-1] == "`" else name


class DataFrame:
    """An immutable collection of Rows with a schema, which is computed only when it is needed.

    A SparkSession makes one. Columns are found by name, in any letter case, and a name that does
    not exist raises AnalysisException. For anything that needs an expression, use `rdd`,
    `mapInPandas`, `mapInArrow` or `groupBy(...).applyInPandas`.

    Attributes:
        sparkSession: The session that the DataFrame belongs to.
    """

    def __init__(self, table: Table, session: SparkSession) -> None:
        """Is for Iskra's own use. A program gets its DataFrames from a SparkSession."""
        session.conf._refuse_unmet()
        self._table = table
        self._level = StorageLevel.NONE
        self.sparkSession = session

    def _of(self, table: Table) -> DataFrame:
        # Two DataFrames must not share a node, or keeping one would keep the other.
        return DataFrame(
            table.alias() if table.node is self._table.node else table, self.sparkSession
        )

    def _of_node(self, node: Any) -> DataFrame:
        return self._of(self._table.with_node(node))

    def _indexes(self, name: str) -> list[int]:
        return [i for i, own in enumerate(self.columns) if own.lower() == name.lower()]

    def _index(self, name: str) -> int:
        found = self._indexes(_bare(name))
        if len(found) > 1:
            raise AnalysisException(f"the name {name} is ambiguous among {self.columns}")
        if not found and "." in name and self._indexes(name.partition(".")[0]):
            raise refusal(f"Naming a field inside a column, as {name} does,")
        if not found:
            raise AnalysisException(f"there is no column {name}; the columns are {self.columns}")
        return found[0]

    def _key(self, columns: Iterable[Column]) -> Key:
        return self._table.checked([(self._index(each._name), *each._order) for each in columns])

    def _shuffle_partitions(self) -> int:
        configured = self.sparkSession.conf.get("spark.sql.shuffle.partitions", "")
        if configured.strip().isdigit():
            return checked_partitions(int(configured))
        parallelism = self.sparkSession.sparkContext.defaultParallelism
        return max(self._table.node.num_partitions, parallelism)

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def __reduce__(self) -> NoReturn:
        raise RuntimeError("a task's function refers to a DataFrame; collect and broadcast it")

    def __getattr__(self, name: str) -> Any:
        if name in _MISSING:
            return missing(f"DataFrame.{name}")
        if "_table" not in vars(self) or name not in self.columns:
            raise PySparkAttributeError(f"a DataFrame has no attribute or column {name!r}")
        return Column(name)

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, list | tuple):
            return self.select(*item)
        if isinstance(item, Column):
            raise refusal("DataFrame.filter")
        name = self.columns[item] if isinstance(item, int) else item
        if name != "*":
            self._index(name)
        return Column(name)

    # About the DataFrame.

    @cached_property
    def schema(self) -> StructType:
        """The columns' names and types."""
        return _schemas.parsed_struct(self._table.schema)

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return self._table.schema.names

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        """Each column's name, and its type as SQL spells it."""
        return [(field.name, field.dataType.simpleString()) for field in self._table.schema]

    @property
    def isStreaming(self) -> bool:
        """False, since Iskra has no streams."""
        return False

    def printSchema(self, level: int | None = None) -> None:
        """Prints the schema as a tree, down to `level` if that is given."""
        print(self.schema.treeString(level) if level else self.schema.treeString())

    @cached_property
    def rdd(self) -> RDD[Row]:
        """The rows as an RDD."""
        return RDD(self.sparkSession.sparkContext, self._table.rows_plan())

    @property
    def write(self) -> DataFrameWriter:
        """A new writer, which saves the rows as files."""
        return DataFrameWriter(self)

    # Caches and checkpoints.

    @property
    def is_cached(self) -> bool:
        """Whether the DataFrame is marked to be kept."""
        return self._level != StorageLevel.NONE

    @property
    def storageLevel(self) -> StorageLevel:
        """The level given to `persist`, or `StorageLevel.NONE`."""
        return self._level

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> Self:
        """Has each partition kept once a job has computed it, and returns this DataFrame."""
        if not self.is_cached and (storageLevel.useMemory or storageLevel.useDisk):
            self._table.node.persist(storageLevel.useMemory, storageLevel.useDisk)
            self._table.is_parquet = False
            self._level = storageLevel
        return self

    def cache(self) -> Self:
        """Does what `persist` does by default, which is to keep partitions in memory or on disk."""
        return self.persist()

    def unpersist(self, blocking: bool = False) -> Self:
        """Drops the partitions that were kept, and returns this DataFrame."""
        if self.is_cached:
            self._table.node.unpersist()
        self._level = StorageLevel.NONE
        return self

    def _checkpointed(self, is_local: bool, is_eager: bool) -> DataFrame:
        table = self._table.alias()
        table.node.checkpoint(is_local)
        if is_eager:
            table.count()
        return self._of(table)

    def checkpoint(self, eager: bool = True) -> DataFrame:
        """Returns the same rows without their lineage; see `RDD.checkpoint`."""
        return self._checkpointed(False, eager)

    def localCheckpoint(self, eager: bool = True) -> DataFrame:
        """Returns the same rows without their lineage; see `RDD.localCheckpoint`."""
        return self._checkpointed(True, eager)

    # Columns.

    def _selected(self, columns: Sequence[tuple[int, str]]) -> DataFrame:
        """Returns the columns of these indexes, under these names."""
        old = self._table.schema.fields
        fields = [
            StructField(n, old[i].dataType, old[i].nullable, old[i].metadata) for i, n in columns
        ]
        return self._of(self._table.select([i for i, _ in columns], StructType(fields)))

    def select(self, *cols: _Columns) -> DataFrame:
        """Returns these columns, in this order. "*" stands for all. Parquet reads only those."""
        chosen: list[tuple[int, str]] = []
        for column in _listed(cols):
            if column._name == "*":
                chosen += enumerate(self.columns)
            else:
                chosen.append((self._index(column._name), column._alias or _bare(column._name)))
        return self._selected(chosen)

    def drop(self, *cols: _Columns) -> DataFrame:
        """Returns all columns but these. A name that does not exist is no error."""
        dropped = {i for column in _listed(cols) for i in self._indexes(_bare(column._name))}
        return self._selected([each for each in enumerate(self.columns) if each[0] not in dropped])

    def toDF(self, *cols: str) -> DataFrame:
        """Returns the columns under these names. There must be one for each."""
        if len(cols) != len(self.columns):
            raise AnalysisException(
                f"there are {len(self.columns)} columns, and {len(cols)} new names"
            )
        return self._selected(list(enumerate(cols)))

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        """Returns the columns with one of them renamed. A name that does not exist is no error."""
        renamed = self._indexes(existing)
        return self.toDF(*(new if i in renamed else name for i, name in enumerate(self.columns)))

    def withColumnsRenamed(self, colsMap: dict[str, str]) -> DataFrame:
        """Does what `withColumnRenamed` does, for each entry in turn."""
        result = self
        for existing, new in colsMap.items():
            result = result.withColumnRenamed(existing, new)
        return result

    # Rows and partitions.

    def limit(self, num: int) -> DataFrame:
        """Returns the first `num` rows, in one partition."""
        if num < 0:
            raise AnalysisException(f"a limit cannot be negative, as {num} is")
        return self._of(self._table.limit(num))

    def union(self, other: DataFrame) -> DataFrame:
        """Returns the rows of both, with any repeats. Columns go by position, and numbers widen."""
        return self._of(self._table.union(other._table))

    unionAll = union

    def unionByName(self, other: DataFrame, allowMissingColumns: bool = False) -> DataFrame:
        """Is like `union`, but columns go by name. One that a side lacks may become None."""
        extra = [field for field in other._table.schema if not self._indexes(field.name)]
        if not allowMissingColumns and (extra or len(self.columns) != len(other.columns)):
            raise AnalysisException(f"the columns {self.columns} and {other.columns} differ")
        wanted = [*self._table.schema, *extra]

        def arranged(side: DataFrame) -> Table:
            indexes = [side._index(f.name) if side._indexes(f.name) else None for f in wanted]
            fields = (
                StructField(field.name, field.dataType) if i is None else side._table.schema[i]
                for i, field in zip(indexes, wanted, strict=True)
            )
            return side._table.select(indexes, StructType(fields))

        return self._of(arranged(self).union(arranged(other)))

    def coalesce(self, numPartitions: int) -> DataFrame:
        """Returns the same rows in at most that many partitions, without a shuffle."""
        return self._of_node(self._table.node.coalesce(checked_partitions(numPartitions)))

    def repartition(self, numPartitions: _Columns, *cols: _Columns) -> DataFrame:
        """Shuffles the rows evenly, or so that those with equal values in `cols` meet.

        The number may be left out before the columns.
        """
        if not hasattr(type(numPartitions), "__index__"):
            return self.repartition(self._shuffle_partitions(), numPartitions, *cols)
        count = checked_partitions(operator.index(numPartitions))
        return self._of_node(self._table.nodes.repartitioned(self._key(_listed(cols)), count))

    def sample(
        self, withReplacement: Any = None, fraction: Any = None, seed: int | None = None
    ) -> DataFrame:
        """Returns random rows, as `RDD.sample` does. The first argument may be left out."""
        if isinstance(withReplacement, float):
            seed = fraction if seed is None else seed
            withReplacement, fraction = False, withReplacement
        rows = self.rdd.sample(bool(withReplacement), fraction, seed)
        return self.sparkSession.createDataFrame(rows, self.schema)

    def distinct(self) -> DataFrame:
        """Returns one of each set of equal rows."""
        return self.dropDuplicates()

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> DataFrame:
        """Returns the first of each set of rows that are equal in these columns, or in all."""
        if isinstance(subset, str):
            raise TypeError("the columns must be a list of names")
        indexes = range(len(self.columns)) if subset is None else map(self._index, subset)
        key = self._table.checked([(index, False, True) for index in indexes])
        return self._of_node(self._table.nodes.deduplicated(key, self._shuffle_partitions()))

    drop_duplicates = dropDuplicates

    def _sort_key(self, cols: Sequence[_Columns], ascending: Any) -> Key:
        if not (columns := _listed(cols)):
            raise ValueError("a sort needs a column")
        if not isinstance(ascending, list | int):
            raise TypeError(f"ascending is a bool or a list of them, not {ascending!r}")
        if not isinstance(ascending, list):
            ascending = [ascending] * len(columns)
        pairs = zip(columns, ascending, strict=False)
        return self._key(column if rises else column.desc() for column, rises in pairs)

    def sort(self, *cols: _Columns, ascending: Any = True) -> DataFrame:
        """Returns the rows in the order of these columns. It runs a job now, to sample them.

        `ascending` is one bool, or a list with one for each column. None is the least value, and
        NaN the greatest. Rows that tie keep their order.
        """
        key = self._sort_key(cols, ascending)
        return self._of_node(self._table.nodes.sorted(key, self._shuffle_partitions()))

    orderBy = sort

    def sortWithinPartitions(self, *cols: _Columns, ascending: Any = True) -> DataFrame:
        """Is like `sort`, for each partition by itself."""
        return self._of_node(self._table.nodes.sorted_partitions(self._sort_key(cols, ascending)))

    def transform(self, func: Callable[..., DataFrame], *args: Any, **kwargs: Any) -> DataFrame:
        """Returns `func(self, *args, **kwargs)`, so that functions can be chained."""
        return func(self, *args, **kwargs)

    def alias(self, alias: str) -> DataFrame:
        """Returns this DataFrame, since only SQL would use the name."""
        return self

    def hint(self, name: str, *parameters: Any) -> DataFrame:
        """Returns this DataFrame, since there is no optimizer to take the hint."""
        return self

    # Functions on batches. They need pyarrow in the workers, and those on frames pandas too.

    def _job(
        self, f: Callable[..., Any], schema: StructType | str, is_pandas: bool
    ) -> _arrow.BatchJob:
        zone = self.sparkSession.conf._zone()
        return _arrow.BatchJob(
            f, self._table.schema, _schemas.parsed_struct(schema), zone, is_pandas
        )

    def _mapped(self, job: _arrow.BatchJob, barrier: bool) -> DataFrame:
        if barrier:
            raise refusal("A barrier stage", "It needs Spark's scheduler")
        most_rows = int(self.sparkSession.conf.get("spark.sql.execution.arrow.maxRecordsPerBatch"))
        run = partial(job.map, most_rows if most_rows > 0 else 2**62)
        return self._of(self._table.through(run, job.wanted))

    def mapInArrow(
        self, func: Callable[..., Any], schema: StructType | str, barrier: bool = False
    ) -> DataFrame:
        """Calls `func` for each partition, with an iterator of pyarrow's RecordBatches.

        It yields RecordBatches, whose columns are those of `schema` by position.
        """
        return self._mapped(self._job(func, schema, is_pandas=False), barrier)

    def mapInPandas(
        self, func: Callable[..., Any], schema: StructType | str, barrier: bool = False
    ) -> DataFrame:
        """Is like `mapInArrow`, with pandas frames. Their columns go by name if they have names."""
        return self._mapped(self._job(func, schema, is_pandas=True), barrier)

    def groupBy(self, *cols: _Columns) -> GroupedData:
        """Groups the rows by these columns, for `applyInPandas` or `applyInArrow`."""
        return GroupedData(self, self._key(_listed(cols)))

    groupby = groupBy

    # Actions.

    def count(self) -> int:
        """Returns the number of rows."""
        return self._table.count()

    def collect(self) -> list[Row]:
        """Returns a list of all rows. They must fit in the driver's memory."""
        return self._table.collect()

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        """Returns an iterator over all rows, which runs a job for each partition."""
        run = self._table.collector()
        return (row for index in range(self._table.node.num_partitions) for row in run([index]))

    def take(self, num: int) -> list[Row]:
        """Returns a list of the first `num` rows."""
        return self._table.take(max(num, 0))

    def tail(self, num: int) -> list[Row]:
        """Returns a list of the last `num` rows."""
        last: deque[Row] = deque(maxlen=num)
        for rows in self.rdd.mapPartitions(lambda rows: [deque(rows, num)]).toLocalIterator():
            last += rows
        return list(last)

    def head(self, n: int | None = None) -> Any:
        """Returns the first row or None, or with `n` what `take` does."""
        return next(iter(self.take(1)), None) if n is None else self.take(n)

    def first(self) -> Row | None:
        """Returns the first row, or None if there is none."""
        return next(iter(self.take(1)), None)

    def isEmpty(self) -> bool:
        """Returns whether there is no row."""
        return not self.take(1)

    def foreach(self, f: Callable[[Row], object]) -> None:
        """Calls `f` with each row, on the executors."""
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[[Iterator[Row]], object]) -> None:
        """Calls `f` with an iterator over each partition, on the executors."""
        self.rdd.foreachPartition(f)

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Prints the first `n` rows. `truncate` is the longest cell, and True stands for 20."""
        longest, count = 20 if truncate is True else int(truncate), max(n, 0)
        rows, zone = self.take(count + 1), self.sparkSession.conf._zone()
        print(_show.drawn(rows, self._table.schema, zone, count, longest, vertical))

    def toPandas(self) -> Any:
        """Returns all rows as a pandas frame, whose timestamps are in the session's zone."""
        return _pandas.frame_of(self.collect(), self._table.schema, self.sparkSession.conf._zone())

    def toArrow(self) -> Any:
        """Returns all rows as a pyarrow Table."""
        import pyarrow as pa

        batches = _arrow.Batches(self._table.schema, self.sparkSession.conf._zone())
        frames = self._table.nodes.collector()(range(self._table.node.num_partitions))
        return pa.Table.from_batches(
            batches.read(filter(None, frames), 2**62, None), batches.schema
        )


class GroupedData:
    """The rows of a DataFrame in groups, as `DataFrame.groupBy` gives them."""

    def __init__(self, frame: DataFrame, key: Key) -> None:
        self._frame = frame
        self._key = key

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return missing(f"GroupedData.{name}")

    def _applied(self, job: _arrow.BatchJob) -> DataFrame:
        table, count = self._frame._table, self._frame._shuffle_partitions()
        grouped = table.with_node(table.nodes.grouped(self._key, count))
        return self._frame._of(grouped.through(partial(job.apply, self._key), job.wanted))

    def applyInPandas(self, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
        """Calls `func(frame)` or `func(key, frame)` for each group, which must fit in memory.

        It returns a pandas frame with the columns of `schema`.
        """
        return self._applied(self._frame._job(func, schema, is_pandas=True))

    def applyInArrow(self, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
        """Is like `applyInPandas`, with pyarrow Tables."""
        return self._applied(self._frame._job(func, schema, is_pandas=False))

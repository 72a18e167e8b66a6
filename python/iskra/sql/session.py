"""The SparkSession class, with PySpark's methods and parameter names."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NoReturn, Self

from iskra._missing import JVM_WAY, missing, refusal
from iskra._runtime._tables import MalformedRows
from iskra.conf import SparkConf
from iskra.context import SparkContext
from iskra.errors import PySparkValueError
from iskra.rdd import RDD
from iskra.sql import _inference, _options, _pandas, _schemas
from iskra.sql._reader import DataFrameReader
from iskra.sql._table import Table
from iskra.sql._warehouse import SavedTable
from iskra.sql.conf import RuntimeConfig
from iskra.sql.dataframe import DataFrame
from iskra.sql.types import DataType, LongType, StructField, StructType

_MISSING = "catalog dataSource profile readStream sql streams tvf udf udtf".split()
_INFERRED_ROWS = 100
_Schema = DataType | str | list[str] | tuple[str, ...] | None


class Builder:
    """Gathers the settings of a session. `SparkSession.builder` gives a new one."""

    def __init__(self) -> None:
        self._options: dict[str, str] = {}

    def config(
        self,
        key: str | None = None,
        value: object = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, object] | None = None,
    ) -> Self:
        """Adds one setting, or all those of `conf` or of `map`."""
        pairs = [*(conf.getAll() if conf else ()), *(map or {}).items(), (key or "", value)]
        self._options |= {k: _options.text_of(v) for k, v in pairs if k and v is not None}
        return self

    def master(self, master: str) -> Self:
        """Chooses where tasks run, such as "local[4]"."""
        return self.config("spark.master", master)

    def appName(self, name: str) -> Self:
        """Sets the name under which the web UI and the history show the application."""
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Self:
        """Does nothing. A table is a folder under `spark.sql.warehouse.dir` either way."""
        return self

    def remote(self, url: str) -> NoReturn:
        """Raises NotImplementedError, since Iskra is no client of Spark Connect."""
        raise refusal("Spark Connect", JVM_WAY)

    def getOrCreate(self) -> SparkSession:
        """Returns the running session with these settings added, or else starts one."""
        with SparkContext._lock:
            context = SparkContext.getOrCreate(SparkConf().setAll(self._options.items()))
            session = context._session or SparkSession(context)
            for key, value in self._options.items():
                # The others cannot change once the context runs.
                if key.startswith("spark.sql.") or session.conf.get(key, None) is None:
                    session.conf.set(key, value)
            return session


class _NewBuilder:
    """A new Builder."""

    def __get__(self, instance: object, owner: object) -> Builder:
        return Builder()


def _wrapped(values: Iterable[Any]) -> Iterable[tuple[Any]]:
    return zip(values, strict=True)


def _renamed(schema: StructType, names: Iterable[str]) -> list[str]:
    given = list(names)
    if len(given) > len(schema):
        raise PySparkValueError(f"there are {len(given)} names for {len(schema)} columns")
    return [*given, *schema.names[len(given) :]]


class SparkSession:
    """A SparkContext together with what makes DataFrames.

        spark = SparkSession.builder.appName("totals").getOrCreate()

    Attributes:
        sparkContext: The context, for RDDs.
        conf: The settings.
        version: The version of Spark whose API this is.
    """

    Builder: ClassVar[type[Builder]] = Builder
    builder = _NewBuilder()

    def __init__(self, sparkContext: SparkContext) -> None:
        """Makes a session of a running context. It shares the settings of an earlier one."""
        self.sparkContext = self._sc = sparkContext
        self.version = sparkContext.version
        self._jvm, self._jsc = sparkContext._jvm, sparkContext._jsc
        if first := sparkContext._session:
            self.conf: RuntimeConfig = first.conf
            self._malformed_rows: MalformedRows = first._malformed_rows
            self._tables: dict[str, SavedTable] = first._tables
        else:
            self.conf = RuntimeConfig(sparkContext)
            self._malformed_rows = MalformedRows(sparkContext._application)
            self._tables = {}
            sparkContext._session = self

    def __getattr__(self, name: str) -> Any:
        if name not in _MISSING:
            raise AttributeError(f"a SparkSession has no attribute {name!r}")
        return missing(f"SparkSession.{name}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        self.stop()

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(
            "a task's function refers to the SparkSession, which only the driver has"
        )

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        """Returns the session of the running context, or None if there is none."""
        context = SparkContext._active_spark_context
        return context._session if context else None

    @classmethod
    def active(cls) -> SparkSession:
        """Is like `getActiveSession`, but raises RuntimeError if there is none."""
        if not (session := cls.getActiveSession()):
            raise RuntimeError("there is no session; call SparkSession.builder.getOrCreate()")
        return session

    def newSession(self) -> SparkSession:
        """Returns a session of the same context, with settings of its own."""
        session = SparkSession(self.sparkContext)
        session.conf = RuntimeConfig(self.sparkContext)
        return session

    def stop(self) -> None:
        """Stops the context."""
        self.sparkContext.stop()

    @property
    def read(self) -> DataFrameReader:
        """A new reader, which makes a DataFrame of files."""
        return DataFrameReader(self)

    def table(self, tableName: str) -> DataFrame:
        """Reads the table that `saveAsTable` has written."""
        return self.read.table(tableName)

    def range(
        self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None
    ) -> DataFrame:
        """Returns a DataFrame of the numbers of `SparkContext.range`, in the column `id`."""
        rows = self.sparkContext.range(start, end, step, numPartitions).mapPartitions(_wrapped)
        return self.createDataFrame(rows, StructType([StructField("id", LongType(), False)]))

    def createDataFrame(
        self,
        data: Any,
        schema: _Schema = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        """Returns a DataFrame of an RDD, a list, a NumPy array or a pandas frame.

        A row is a tuple, a list, a Row, a dict or an object. `schema` gives the columns, or only
        their names. Without types, those are inferred from all of a list, or from an RDD's first
        rows or a sample of `samplingRatio`. A value that does not fit raises TypeError or
        ValueError, or for an RDD fails its job.
        """
        if isinstance(data, DataFrame):
            raise TypeError("this is a DataFrame already")
        if "numpy" in sys.modules and isinstance(data, sys.modules["numpy"].ndarray):
            data = data.reshape(len(data), -1)
            schema = schema or (["value"] if data.shape[1] == 1 else None)
            data = data.tolist()
        if "pyarrow" in sys.modules and isinstance(data, sys.modules["pyarrow"].Table):
            raise refusal("createDataFrame of a pyarrow Table", "Pass its to_pandas(), or save it")
        if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
            is_as_arrow = self.conf._flag("spark.sql.execution.arrow.pyspark.enabled")
            schema = list(map(str, data.columns)) if schema is None else schema
            data, verifySchema = _pandas.rows_of(data, self.conf._zone(), is_as_arrow), False
        rows: Any = data if isinstance(data, RDD) else list(data)
        if schema is None or isinstance(schema, list | tuple):
            inferred = self._inferred(rows, samplingRatio)
            frame = self._frame_of(rows, inferred, is_strict=False)
            return frame.toDF(*_renamed(inferred, schema)) if schema else frame
        if not isinstance(kind := _schemas.parsed(schema), StructType):
            rows = rows.mapPartitions(_wrapped) if isinstance(rows, RDD) else list(_wrapped(rows))
            kind = StructType([StructField("value", kind)])
        return self._frame_of(rows, kind, verifySchema)

    @staticmethod
    def _inferred(rows: RDD[Any] | list[Any], ratio: float | None) -> StructType:
        if isinstance(rows, list):
            return _inference.schema_of_all(rows)
        if ratio is None:
            return _inference.schema_of_all(rows.take(_INFERRED_ROWS), stops_early=True)
        sample = rows.sample(False, ratio, seed=0) if ratio < 1 else rows
        kinds: RDD[Any] = sample.map(_inference.schema_of)
        return _schemas.parsed_struct(kinds.reduce(_inference.merged))

    def _frame_of(
        self, rows: RDD[Any] | list[Any], schema: StructType, is_strict: bool
    ) -> DataFrame:
        if isinstance(rows, RDD):
            return DataFrame(Table.of_plan(rows._plan, schema, is_strict), self)
        return DataFrame(Table.of_rows(self.sparkContext._planner, rows, schema, is_strict), self)

"""The DataFrameReader class."""

from __future__ import annotations

import json
import os
import re
from typing import TYPE_CHECKING, Any, Self

from iskra._missing import missing, refusal
from iskra._runtime._native import IoError
from iskra._runtime._tables import DeltaTable, Options, TableFiles
from iskra.errors import AnalysisException
from iskra.sql import _file_schemas, _options, _schemas
from iskra.sql import types as t
from iskra.sql._partitions import partition_columns
from iskra.sql._table import Table
from iskra.sql._warehouse import table_folder, table_key
from iskra.sql.conf import is_utc
from iskra.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from iskra.sql.session import SparkSession

_Paths = Any  # A path, or a list of them.


def _listed(paths: _Paths) -> list[str]:
    each = paths if isinstance(paths, list | tuple) else [paths]
    if not each or not all(isinstance(path, str | os.PathLike) for path in each):
        raise refusal(
            "Reading anything but paths", "Parse an RDD's strings with map, and call toDF"
        )
    return [os.fspath(path) for path in each]


def _joined(paths: list[str]) -> str:
    """Returns the engine's list of paths. A comma outside braces is part of a name here."""

    def escaped(found: re.Match[str]) -> str:
        return r"\," if found[0] == "," else found[0]

    return ",".join(re.sub(r"\{[^}]*\}|\\.|,", escaped, path) for path in paths)


class DataFrameReader(_options.Optioned):
    """Reads files as a DataFrame. `spark.read` gives a new one, whose setters return it again.

    A path is a file, a folder with any partition folders, or a pattern. The files are listed, and
    a schema is inferred, when the DataFrame is made. docs/dataframes.md lists the options.
    """

    def __init__(self, spark: SparkSession) -> None:
        super().__init__()
        self._spark = spark
        self._format = str(spark.conf.get("spark.sql.sources.default"))
        self._schema: t.StructType | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in ("jdbc", "orc", "xml"):
            raise AttributeError(name)
        return missing(f"DataFrameReader.{name}", "Iskra reads text, CSV, JSON, Parquet and Delta")

    def format(self, source: str) -> Self:
        """Chooses the format for `load`: text, csv, json, parquet or delta."""
        self._format = "csv" if source == "com.databricks.spark.csv" else source.lower()
        return self

    def schema(self, schema: t.StructType | str) -> Self:
        """Gives the columns, so that they need not be inferred."""
        self._schema = _schemas.nullable(_schemas.parsed_struct(schema))
        return self

    def load(
        self,
        path: _Paths = None,
        format: str | None = None,
        schema: t.StructType | str | None = None,
        **options: object,
    ) -> DataFrame:
        """Reads one path or a list of them. Raises AnalysisException if a path matches nothing."""
        if format is not None:
            self.format(format)
        if schema is not None:
            self.schema(schema)
        checked = _options.for_reading(self._format, self.options(**options)._options)
        paths = _listed(self._path if path is None else path)
        read = self._read_delta if self._format == "delta" else self._read_files
        try:
            return DataFrame(read(paths, checked), self._spark)
        except IoError as error:
            if re.search("does not exist|matches no file|no such folder", str(error)):
                raise AnalysisException(f"[PATH_NOT_FOUND] {error}") from None
            raise

    def text(
        self, paths: _Paths, wholetext: bool = False, lineSep: str | None = None, **options: object
    ) -> DataFrame:
        """Reads each line, or with `wholetext` each file, into the column `value`."""
        return self.options(wholetext=wholetext or None, lineSep=lineSep, **options).load(
            paths, "text"
        )

    def csv(
        self,
        path: _Paths,
        schema: t.StructType | str | None = None,
        sep: str | None = None,
        **options: object,
    ) -> DataFrame:
        """Reads CSV. Without a schema, the columns are strings unless `inferSchema` is set."""
        return self.options(sep=sep, **options).load(path, "csv", schema)

    def json(
        self, path: _Paths, schema: t.StructType | str | None = None, **options: object
    ) -> DataFrame:
        """Reads JSON Lines, or with `multiLine` one document in each file."""
        return self.options(**options).load(path, "json", schema)

    def parquet(self, *paths: str, **options: object) -> DataFrame:
        """Reads Parquet. The schema is that of the first file, unless `mergeSchema` is set."""
        return self.options(**options).load(paths, "parquet")

    def table(self, tableName: str) -> DataFrame:
        """Reads what `saveAsTable` has written. Another program's table is read as `load` would."""
        if not (saved := self._spark._tables.get(table_key(tableName))):
            return self.load(table_folder(tableName, self._spark.conf))
        return self.options(**saved.options).load(saved.folder, saved.format, saved.schema)

    def _read_delta(self, paths: list[str], options: Options) -> Table:
        if len(paths) != 1 or self._schema is not None:
            raise AnalysisException("a Delta table is read from one path, and has its own schema")
        planner = self._spark.sparkContext._planner
        table = DeltaTable(paths[0], int(options["versionasof"]) if options else None)
        schema = _schemas.nullable(t.StructType.fromJson(json.loads(table.schema_json)))
        node = table.node(planner.application, _schemas.row_of(schema))
        return Table(planner, node, schema, is_parquet=True)

    def _columns(
        self, files: TableFiles, options: Options
    ) -> tuple[list[t.StructField], list[t.StructField]]:
        """Returns the columns that the files hold, and those that only their folders give."""
        conf = self._spark.conf
        infers = conf._flag("spark.sql.sources.partitionColumnTypeInference.enabled")
        folders = {field.name.lower(): field for field in partition_columns(files.listed, infers)}
        if self._schema is not None:
            own = [field for field in self._schema if field.name.lower() not in folders]
            folders |= {f.name.lower(): f for f in self._schema if f.name.lower() in folders}
        else:
            own = _file_schemas.inferred_columns(self._format, files, options)
        for field in folders.values():
            if isinstance(field.dataType, t.TimestampType) and not is_utc(options["timezone"]):
                raise refusal(
                    f"A partition column of timestamps, as {field.name} is, outside UTC",
                    "Set spark.sql.session.timeZone to UTC, or give it another type in a schema",
                )
        return [folders.pop(field.name.lower(), field) for field in own], list(folders.values())

    def _read_files(self, paths: list[str], options: Options) -> Table:
        conf, planner = self._spark.conf, self._spark.sparkContext._planner
        options.setdefault("timezone", conf._zone_name())
        options.setdefault("mergeschema", conf.get("spark.sql.parquet.mergeSchema").lower())
        corrupt = options.setdefault(
            "columnnameofcorruptrecord", conf.get("spark.sql.columnNameOfCorruptRecord")
        )
        files = TableFiles(planner.application, _joined(paths), options.get("basepath", ""))
        own, folders = self._columns(files, options)
        if not own:
            raise AnalysisException(
                f"[UNABLE_TO_INFER_SCHEMA] {', '.join(paths)} shows no column; give a schema"
            )
        _file_schemas.check_types(self._format, own, is_reading=True)
        schema = t.StructType([*own, *folders])
        row = _schemas.row_of(schema)
        if self._format == "parquet":
            return Table(planner, files.parquet_node(row), schema, is_parquet=True)
        if self._format == "text" or (self._format == "csv" and self._schema is None):
            del options["columnnameofcorruptrecord"]
        elif corrupt in schema.names and schema[corrupt].dataType != t.StringType():
            raise AnalysisException(f"the column {corrupt}, for malformed rows, must be a string")
        node = files.text_node(self._format, row, len(own), options, self._spark._malformed_rows)
        return Table(planner, node, schema)

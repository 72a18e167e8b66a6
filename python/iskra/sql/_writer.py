"""The DataFrameWriter class."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from iskra._missing import missing, refusal
from iskra._runtime import _driver
from iskra._runtime._driver import Compression, SaveMode
from iskra._runtime._native import IoError
from iskra.errors import AnalysisException, IllegalArgumentException
from iskra.sql import _file_schemas, _options
from iskra.sql import types as t
from iskra.sql._warehouse import SavedTable, table_folder, table_key
from iskra.sql.conf import is_utc

if TYPE_CHECKING:
    from iskra.sql.dataframe import DataFrame

_MODES = {
    "error": SaveMode.ERROR,
    "errorifexists": SaveMode.ERROR,
    "default": SaveMode.ERROR,
    "ignore": SaveMode.ERROR,
    "append": SaveMode.APPEND,
    "overwrite": SaveMode.OVERWRITE,
}
_Path = str | os.PathLike[str]
_Names = str | list[str] | None


def _fitted(frame: DataFrame, schema: t.StructType, table: str) -> DataFrame:
    """Returns the rows with the order and the types of a table's columns, which go by name."""

    def kinds(columns: t.StructType) -> list[str]:
        return [field.dataType.simpleString() for field in columns]

    if sorted(map(str.lower, frame.columns)) == sorted(map(str.lower, schema.names)):
        fitted = frame.select(*schema.names).toDF(*schema.names)
        if kinds(fitted.schema) != kinds(schema):  # A union widens numbers.
            with suppress(NotImplementedError):
                fitted = frame.sparkSession.createDataFrame([], schema).union(fitted)
        if kinds(fitted.schema) == kinds(schema):
            return fitted
    raise AnalysisException(
        f"cannot append {frame.schema.simpleString()} to the table {table}, which has"
        f" {schema.simpleString()}"
    )


class DataFrameWriter(_options.Optioned):
    """Saves a DataFrame as a folder of files. `df.write` gives a new one, whose setters return it.

    A save appears whole or not at all. docs/dataframes.md lists the options.
    """

    def __init__(self, frame: DataFrame) -> None:
        super().__init__()
        self._frame = frame
        self._conf = frame.sparkSession.conf
        self._format = str(self._conf.get("spark.sql.sources.default"))
        self._mode = "error"
        self._partition_by: list[str] = []

    def __getattr__(self, name: str) -> Any:
        if name not in ("bucketBy", "clusterBy", "insertInto", "jdbc", "orc", "sortBy", "xml"):
            raise AttributeError(name)
        return missing(
            f"DataFrameWriter.{name}", "Iskra writes folders of text, CSV, JSON or Parquet"
        )

    def format(self, source: str) -> Self:
        """Chooses the format for `save` and `saveAsTable`: text, csv, json or parquet."""
        self._format = "csv" if source == "com.databricks.spark.csv" else source.lower()
        return self

    def mode(self, saveMode: str | None) -> Self:
        """Says what to do if the folder exists: "error", "append", "overwrite" or "ignore"."""
        if saveMode is not None and saveMode.lower() not in _MODES:
            raise AnalysisException(f"the mode is one of {list(_MODES)}, not {saveMode!r}")
        self._mode = (saveMode or self._mode).lower()
        return self

    def partitionBy(self, *cols: Any) -> Self:
        """Names the columns whose values become folders, as in day=2026-01-01, outermost first."""
        self._partition_by = list(cols[0] if cols and isinstance(cols[0], list | tuple) else cols)
        return self

    def _check_columns(self, zone: str) -> None:
        fields = {field.name.lower(): field for field in self._frame.schema}
        for name in self._partition_by:
            if name.lower() not in fields:
                raise AnalysisException(
                    f"there is no column {name} among {self._frame.schema.names}"
                )
            if fields[name.lower()].dataType == t.TimestampType() and not is_utc(zone):
                raise refusal(
                    f"Partitioning by timestamps, as {name} has, in another zone than UTC",
                    "Set spark.sql.session.timeZone to UTC",
                )
        folders = {name.lower() for name in self._partition_by}
        own = [field for field in self._frame.schema if field.name.lower() not in folders]
        _file_schemas.check_types(self._format, own, is_reading=False)

    def save(
        self,
        path: _Path | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: _Names = None,
        **options: object,
    ) -> None:
        """Runs a job that saves the rows. Raises AnalysisException if the mode forbids that."""
        self.format(format or self._format).mode(mode).options(**options)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        conf, given = self._conf, self._options
        if not (folder := os.fspath(path or self._path or "")):
            raise IllegalArgumentException("a save needs a path")
        defaults = {"partitionOverwriteMode": conf.get("spark.sql.sources.partitionOverwriteMode")}
        if self._format == "parquet":
            defaults["compression"] = conf.get("spark.sql.parquet.compression.codec")
        if self._format == "json":
            defaults["ignoreNullFields"] = conf.get("spark.sql.jsonGenerator.ignoreNullFields")
        checked = {"timezone": conf._zone_name()} | _options.for_writing(
            self._format, defaults | given
        )
        self._check_columns(checked["timezone"])
        if self._mode == "ignore" and _driver.exists(folder):
            return
        save_mode = _MODES[self._mode]
        is_dynamic = checked["partitionoverwritemode"] == "dynamic" and self._partition_by
        if save_mode == SaveMode.OVERWRITE and is_dynamic:
            save_mode = SaveMode.OVERWRITE_PARTITIONS
        codec = checked.get("compression", "none").replace("uncompressed", "none")
        compression: Compression = getattr(Compression, codec.upper())
        table = self._frame._table
        if not table.node.num_partitions:  # One empty file shows the columns.
            table = self._frame.sparkSession.createDataFrame([], table.schema).coalesce(1)._table
        try:
            table.nodes.save(
                folder, save_mode, self._format, compression, self._partition_by, checked
            )
        except IoError as error:
            if save_mode == SaveMode.ERROR and "already exists" in str(error):
                remedy = 'choose mode("overwrite") or mode("append")'
                raise AnalysisException(
                    f"[PATH_ALREADY_EXISTS] {folder} already exists; {remedy}"
                ) from None
            raise

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: _Names = None,
        **options: object,
    ) -> None:
        """Saves into the folder of that name under `spark.sql.warehouse.dir`, or into `path`.

        Raises AnalysisException if the folder would be on a pod's own disk, or if appended rows
        do not have the table's columns.
        """
        self.format(format or self._format).mode(mode).options(**options)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        tables, key = self._frame.sparkSession._tables, table_key(name)
        saved = tables.get(key)
        if saved and _MODES[self._mode] == SaveMode.ERROR:
            if self._mode == "ignore":
                return
            raise AnalysisException(f"[TABLE_OR_VIEW_ALREADY_EXISTS] the table {name} exists")
        if saved and self._mode == "append":
            self.format(saved.format).options(**saved.options)
            self._partition_by = self._partition_by or saved.partition_by
            self._frame = _fitted(self._frame, saved.schema, name)
            return self.save(saved.folder)
        folder = self._path or table_folder(name, self._conf)
        is_new = self._mode == "overwrite" or not _driver.exists(folder)
        if not is_new and self._mode == "append" and self._format == "parquet":
            found = self._frame.sparkSession.read.parquet(folder).schema
            # A folder's name does not show its column's type.
            folders = {column.lower() for column in self._partition_by}
            own = {f.name.lower(): f for f in self._frame.schema if f.name.lower() in folders}
            schema = t.StructType([own.get(field.name.lower(), field) for field in found])
            self._frame = _fitted(self._frame, schema, name)
        self.save(folder, partitionOverwriteMode="static")
        if is_new:
            shared = _options.shared_with_reader(self._format, self._options)
            schema = self._frame.schema
            tables[key] = SavedTable(folder, self._format, shared, schema, self._partition_by)

    def text(self, path: _Path, compression: str | None = None, lineSep: str | None = None) -> None:
        """Saves the only column, which is a string, as lines."""
        self.save(path, "text", compression=compression, lineSep=lineSep)

    def csv(
        self, path: _Path, mode: str | None = None, compression: str | None = None, **options: Any
    ) -> None:
        """Saves CSV, by default without a header."""
        self.save(path, "csv", mode, compression=compression, **options)

    def json(
        self, path: _Path, mode: str | None = None, compression: str | None = None, **options: Any
    ) -> None:
        """Saves JSON Lines."""
        self.save(path, "json", mode, compression=compression, **options)

    def parquet(
        self,
        path: _Path,
        mode: str | None = None,
        partitionBy: _Names = None,
        compression: str | None = None,
    ) -> None:
        """Saves Parquet, by default with Snappy."""
        self.save(path, "parquet", mode, partitionBy, compression=compression)

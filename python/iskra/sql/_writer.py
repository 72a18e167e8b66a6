"""The DataFrameWriter class."""

import os
from typing import Any, Self

from iskra._missing import missing, refusal
from iskra._runtime import _driver
from iskra._runtime._driver import Compression, SaveMode
from iskra._runtime._native import IoError
from iskra.errors import AnalysisException, IllegalArgumentException
from iskra.sql import _file_schemas, _options
from iskra.sql import types as t
from iskra.sql._table import Table
from iskra.sql._warehouse import table_folder
from iskra.sql.conf import RuntimeConfig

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


class DataFrameWriter:
    """Saves a DataFrame as a folder of files. `df.write` gives a new one, whose setters return it.

    A save appears whole or not at all. docs/dataframes.md lists the options.
    """

    def __init__(self, table: Table, conf: RuntimeConfig) -> None:
        self._table = table
        self._conf = conf
        self._format = str(conf.get("spark.sql.sources.default"))
        self._mode = "error"
        self._partition_by: list[str] = []
        self._options: dict[str, str] = {}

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

    def option(self, key: str, value: object) -> Self:
        """Sets an option, whose name may be in any letter case. None leaves it as it is."""
        if value is not None:
            self._options.pop(key, None)
            self._options[key] = _options.text_of(value)
        return self

    def options(self, **options: object) -> Self:
        """Calls `option` for each argument."""
        for key, value in options.items():
            self.option(key, value)
        return self

    def partitionBy(self, *cols: Any) -> Self:
        """Names the columns whose values become folders, such as day=2026-01-01, outermost first."""
        self._partition_by = list(cols[0] if cols and isinstance(cols[0], list | tuple) else cols)
        return self

    def _check_columns(self) -> None:
        fields = {field.name.lower(): field for field in self._table.schema}
        for name in self._partition_by:
            if name.lower() not in fields:
                raise AnalysisException(
                    f"there is no column {name} among {self._table.schema.names}"
                )
            if fields[name.lower()].dataType == t.TimestampType() and not self._conf._is_in_utc():
                raise refusal(
                    f"Partitioning by timestamps, as {name} has, in another zone than UTC",
                    "Set spark.sql.session.timeZone to UTC",
                )
        folders = {name.lower() for name in self._partition_by}
        own = [field for field in self._table.schema if field.name.lower() not in folders]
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
        conf, given = self._conf, dict(self._options)
        named = given.pop("path", None)
        if not (folder := os.fspath(path or named or "")):
            raise IllegalArgumentException("a save needs a path")
        defaults = {"partitionOverwriteMode": conf.get("spark.sql.sources.partitionOverwriteMode")}
        if self._format == "parquet":
            defaults["compression"] = conf.get("spark.sql.parquet.compression.codec")
        if self._format == "json":
            defaults["ignoreNullFields"] = conf.get("spark.sql.jsonGenerator.ignoreNullFields")
        checked = {"timezone": conf._zone_name()} | _options.for_writing(
            self._format, defaults | given
        )
        self._check_columns()
        if self._mode == "ignore" and _driver.exists(folder):
            return
        save_mode = _MODES[self._mode]
        is_dynamic = checked["partitionoverwritemode"] == "dynamic" and self._partition_by
        if save_mode == SaveMode.OVERWRITE and is_dynamic:
            save_mode = SaveMode.OVERWRITE_PARTITIONS
        codec = checked.get("compression", "none").replace("uncompressed", "none")
        compression: Compression = getattr(Compression, codec.upper())
        try:
            self._table.nodes.save(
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
        """Saves into the folder of that name under `spark.sql.warehouse.dir`. There is no catalog.

        Raises AnalysisException if that folder would be on a pod's own disk.
        """
        path = self.options(**options)._options.get("path") or table_folder(name, self._conf)
        self.save(path, format, mode, partitionBy)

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

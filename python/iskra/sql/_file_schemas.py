"""Infers the columns of CSV, JSON and Parquet files, as Spark does."""

import re
from collections import Counter

from iskra._missing import refusal
from iskra._runtime import _driver, _tables
from iskra._runtime._tables import Options, TableFiles
from iskra.errors import AnalysisException, PySparkException
from iskra.sql import _schemas
from iskra.sql import types as t


def _settled(kind: t.DataType) -> t.DataType | None:
    """Makes a string of what has shown only nulls. Returns None for a struct without fields."""
    if isinstance(kind, t.StructType):
        fields = [t.StructField(f.name, its) for f in kind if (its := _settled(f.dataType))]
        return t.StructType(fields) if fields else None
    if isinstance(kind, t.ArrayType):
        element = _settled(kind.elementType)
        return t.ArrayType(element) if element else None
    return t.StringType() if isinstance(kind, t.NullType) else kind


def _of_csv(files: TableFiles, options: Options) -> list[t.StructField]:
    # The first row decides how many columns there are. The engine has put a mark before its fields.
    columns = [column for column in files.infer(True, options).children if column.name]
    names = [column.name[1:] if options.get("header") == "true" else "" for column in columns]
    if len(columns) == 1 and (mark := re.search("[;\t|]", columns[0].name[1:])):
        _driver.warn(f"the CSV has one column; if {mark[0]!r} separates it, set the option sep")
    uses = Counter(name.lower() for name in names)
    return [
        t.StructField(
            f"{name}{i if uses[name.lower()] > 1 else ''}" if name else f"_c{i}",
            _settled(_schemas.type_of(column)) or t.StringType(),
        )
        for i, (name, column) in enumerate(zip(names, columns, strict=True))
    ]


def _of_json(files: TableFiles, options: Options) -> list[t.StructField]:
    schema = _settled(_schemas.type_of(files.infer(False, options)))
    return schema.fields if isinstance(schema, t.StructType) else []


def _merged(name: str, a: t.DataType, b: t.DataType) -> t.DataType:
    if isinstance(a, t.StructType) and isinstance(b, t.StructType):
        fields = {field.name.lower(): field for field in a}
        for field in b:
            known = fields.setdefault(field.name.lower(), field)
            kind = _merged(field.name, known.dataType, field.dataType)
            fields[field.name.lower()] = t.StructField(known.name, kind)
        return t.StructType(fields.values())
    if isinstance(a, t.ArrayType) and isinstance(b, t.ArrayType):
        return t.ArrayType(_merged(name, a.elementType, b.elementType))
    if a != b:
        raise PySparkException(
            f"cannot merge the schemas: {name} is {a.simpleString()} in one file, and"
            f" {b.simpleString()} in another"
        )
    return a


def _of_parquet(files: TableFiles, options: Options) -> list[t.StructField]:
    paths = sorted(path for path, _ in files.listed)
    schema: t.DataType = t.StructType()
    for path in paths if options["mergeschema"] == "true" else paths[:1]:
        schema = _merged("", schema, _schemas.type_of(_tables.parquet_schema(path)))
    assert isinstance(schema, t.StructType)
    for field in schema:
        if _schemas.holds(field.dataType, t.NullType):
            raise refusal(
                f"The type that the column {field.name} has in Parquet, such as a time of day or an"
                " interval,",
                "Give a schema that leaves it out",
            )
    return schema.fields


def inferred_columns(kind: str, files: TableFiles, options: Options) -> list[t.StructField]:
    """Returns the columns that the files themselves hold. For CSV and JSON it runs jobs."""
    if kind == "text":
        return [t.StructField("value", t.StringType())]
    return {"csv": _of_csv, "json": _of_json, "parquet": _of_parquet}[kind](files, options)


def check_types(kind: str, columns: list[t.StructField], is_reading: bool) -> None:
    """Raises AnalysisException unless files of the format can hold these columns."""
    if kind == "text" and [column.dataType for column in columns] != [t.StringType()]:
        raise AnalysisException("a text file has exactly one column, which is a string")
    uses = Counter(column.name.lower() for column in columns)
    for column in columns:
        if uses[column.name.lower()] > 1:
            raise AnalysisException(f"there are several columns named {column.name}")
        for part in _schemas.all_types(column.dataType):
            is_unfit = {
                "csv": not isinstance(part, t.AtomicType)
                or (isinstance(part, t.BinaryType) and not is_reading),
                "json": is_reading
                and isinstance(part, t.MapType)
                and part.keyType != t.StringType(),
                "parquet": isinstance(part, t.NullType),
            }
            if is_unfit.get(kind):
                raise AnalysisException(
                    f"{kind} cannot hold the column {column.name}, of the type"
                    f" {column.dataType.simpleString()}"
                )

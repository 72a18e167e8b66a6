"""Infers a schema from Python's values, by the rules of PySpark's `createDataFrame`."""

import datetime
import decimal
import functools
from collections.abc import Iterable
from typing import Any

from iskra.errors import PySparkTypeError, PySparkValueError
from iskra.sql import _schemas
from iskra.sql import types as t

_TYPES: dict[type, t.DataType] = {
    type(None): t.NullType(),
    bool: t.BooleanType(),
    int: t.LongType(),
    float: t.DoubleType(),
    str: t.StringType(),
    bytes: t.BinaryType(),
    bytearray: t.BinaryType(),
    decimal.Decimal: t.DecimalType(38, 18),
    datetime.date: t.DateType(),
    datetime.datetime: t.TimestampType(),
}


def _merged_all(kinds: Iterable[t.DataType]) -> t.DataType:
    nothing: t.DataType = t.NullType()
    return functools.reduce(merged, kinds, nothing)


def _type_of(value: Any) -> t.DataType:
    if known := _TYPES.get(type(value)):
        return known
    if isinstance(value, datetime.datetime):  # Such as the Timestamp of pandas.
        return t.TimestampType()
    if isinstance(value, dict):
        entries = [entry for entry in value.items() if None not in entry]
        keys = _merged_all(map(_type_of, value))
        return t.MapType(keys, _merged_all(_type_of(item) for _, item in entries))
    if isinstance(value, list):
        return t.ArrayType(_merged_all(map(_type_of, value)))
    return schema_of(value)


def schema_of(row: Any) -> t.StructType:
    """Returns the schema of one row. Raises PySparkTypeError if it is no row."""
    items: Iterable[tuple[str, Any]]
    if isinstance(row, tuple | list):
        names = getattr(row, "__fields__", None) or getattr(row, "_fields", None)
        items = zip(names or (f"_{i + 1}" for i in range(len(row))), row, strict=False)
    elif isinstance(row, dict) or hasattr(row, "__dict__"):
        items = sorted((row if isinstance(row, dict) else vars(row)).items())
    else:
        raise PySparkTypeError(
            f"cannot infer a type for the {type(row).__name__} {row!r:.100}; a row is a tuple, a"
            " Row, a dict or an object, whose values are of Python's own types"
        )
    return t.StructType(t.StructField(name, _type_of(value)) for name, value in items)


def merged(a: t.DataType, b: t.DataType) -> t.DataType:
    """Returns the type that holds the values of both. Raises PySparkTypeError if there is none."""
    if isinstance(a, t.NullType) or a == b:
        return b
    if isinstance(b, t.NullType):
        return a
    if isinstance(a, t.StructType) and isinstance(b, t.StructType):
        kinds = {field.name: field.dataType for field in a}
        for field in b:
            kinds[field.name] = merged(kinds.get(field.name, t.NullType()), field.dataType)
        return t.StructType(t.StructField(*item) for item in kinds.items())
    if isinstance(a, t.ArrayType) and isinstance(b, t.ArrayType):
        return t.ArrayType(merged(a.elementType, b.elementType))
    if isinstance(a, t.MapType) and isinstance(b, t.MapType):
        return t.MapType(merged(a.keyType, b.keyType), merged(a.valueType, b.valueType))
    if t.StringType() in (a, b) and isinstance(a, t.AtomicType) and isinstance(b, t.AtomicType):
        return t.StringType()
    raise PySparkTypeError(
        f"one column has values of the types {a.simpleString()} and {b.simpleString()}"
    )


def is_complete(schema: t.DataType) -> bool:
    """Returns whether each column has shown a value other than None."""
    return not _schemas.holds(schema, t.NullType)


def schema_of_all(rows: Iterable[Any], stops_early: bool = False) -> t.StructType:
    """Returns the schema of the rows, or with `stops_early` of as few as show all types.

    Raises PySparkValueError if there is no row, or if a column has only None.
    """
    schema: t.DataType = t.NullType()
    for row in rows:
        schema = merged(schema, schema_of(row))
        if stops_early and is_complete(schema):
            break
    if not isinstance(schema, t.StructType):
        raise PySparkValueError("cannot infer a schema without rows; give one")
    if not is_complete(schema):
        raise PySparkValueError(
            f"cannot infer the types that are void in {schema.simpleString()}; give a schema"
        )
    return schema

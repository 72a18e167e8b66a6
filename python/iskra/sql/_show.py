"""Draws rows as the table of text that `DataFrame.show` prints."""

import datetime
import unicodedata
from typing import Any

from iskra._runtime import _native
from iskra.sql import types as t

_NARROWEST = 3
_ESCAPES = str.maketrans(
    {c: f"\\{name}" for c, name in zip("\n\r\t\f\b\v\a", "nrtfbva", strict=True)}
)


def _text_of(value: Any, kind: t.DataType, zone: datetime.tzinfo) -> str:
    def each(values: Any, kinds: Any) -> list[str]:
        return [_text_of(part, its, zone) for part, its in zip(values, kinds, strict=False)]

    if value is None:
        return "NULL"
    if isinstance(kind, t.StructType):
        return "{" + ", ".join(each(value, (field.dataType for field in kind))) + "}"
    if isinstance(kind, t.ArrayType):
        return "[" + ", ".join(each(value, [kind.elementType] * len(value))) + "]"
    if isinstance(kind, t.MapType):
        entries = (each(entry, (kind.keyType, kind.valueType)) for entry in value.items())
        return "{" + ", ".join(map(" -> ".join, entries)) + "}"
    if isinstance(value, datetime.datetime):
        if isinstance(kind, t.TimestampType):
            value = value.astimezone(zone).replace(tzinfo=None)
        return str(value).rstrip("0") if value.microsecond else str(value)
    if isinstance(value, float):
        return _native.java_text(value, isinstance(kind, t.FloatType))
    if isinstance(value, bytes):
        return f"[{value.hex(' ').upper()}]"
    if isinstance(kind, t.DecimalType):
        return f"{value:f}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF" and c < "\U00010000") for c in text)


def _padded(text: str, width: int, is_right_aligned: bool = False) -> str:
    spaces = " " * (width - _width(text))
    return spaces + text if is_right_aligned else text + spaces


def _cut(text: str, longest: int) -> str:
    if longest <= 0 or len(text) <= longest:
        return text
    return text[:longest] if longest <= _NARROWEST else text[: longest - _NARROWEST] + "..."


def _grid(names: list[str], rows: list[list[str]], is_right_aligned: bool) -> list[str]:
    widths = [max(_NARROWEST, *map(_width, column)) for column in zip(names, *rows, strict=True)]
    rule = "".join("+" + "-" * width for width in widths) + "+"
    header, *lines = (
        "".join("|" + _padded(*cell, is_right_aligned) for cell in zip(row, widths, strict=True))
        + "|"
        for row in (names, *rows)
    )
    return [rule, header, rule, *lines, rule]


def _records(names: list[str], rows: list[list[str]]) -> list[str]:
    left = max(_NARROWEST, *map(_width, names))
    right = max([_NARROWEST, *(_width(cell) for row in rows for cell in row)])
    lines = []
    for number, row in enumerate(rows):
        lines.append(f"-RECORD {number}".ljust(left + right + len("  |  "), "-"))
        cells = zip(names, row, strict=True)
        lines += [f" {_padded(name, left)} | {_padded(cell, right)} " for name, cell in cells]
    return lines


def drawn(
    rows: list[t.Row],
    schema: t.StructType,
    zone: datetime.tzinfo,
    count: int,
    longest: int,
    is_vertical: bool,
) -> str:
    """Draws `count` of the rows, and says so if there are more. Cells are cut at `longest`."""
    names = [name.translate(_ESCAPES) for name in schema.names]
    cells = [
        [
            _cut(_text_of(value, field.dataType, zone).translate(_ESCAPES), longest)
            for value, field in zip(row, schema, strict=True)
        ]
        for row in rows[:count]
    ]
    lines = _records(names, cells) if is_vertical else _grid(names, cells, longest > 0)
    if is_vertical and not cells:
        return "(0 rows)"
    more = f"only showing top {count} {'row' if count == 1 else 'rows'}"
    return "\n".join([*lines, more if len(rows) > count else ""])

"""Encodes keys and values for the engine's readers and writers of SequenceFiles and object files.

Those take and give the encoding of C++ records, which docs/formats.md describes, and not that of
Python's frames. It has no tags, so both sides must know each field's type.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

from iskra import _driver
from iskra._native import FieldType

_NUMBERS = {
    FieldType.INT64: struct.Struct("<q"),
    FieldType.DOUBLE: struct.Struct("<d"),
    FieldType.BOOL: struct.Struct("?"),
}
_FIELD_TYPES = {
    bool: FieldType.BOOL,
    int: FieldType.INT64,
    float: FieldType.DOUBLE,
    str: FieldType.STRING,
    bytes: FieldType.BYTES,
    bytearray: FieldType.BYTES,
    type(None): FieldType.NOTHING,
}
_READ_AS = {
    "Text": FieldType.STRING,
    "BytesWritable": FieldType.BYTES,
    "BooleanWritable": FieldType.BOOL,
    "FloatWritable": FieldType.DOUBLE,
    "DoubleWritable": FieldType.DOUBLE,
    "NullWritable": FieldType.NOTHING,
}


def type_of(value: object) -> FieldType:
    """Returns the type of field that can hold the value, or raises TypeError."""
    if type(value) not in _FIELD_TYPES:
        raise TypeError(
            f"a SequenceFile cannot hold a {type(value).__name__}; use saveAsPickleFile"
        )
    return _FIELD_TYPES[type(value)]


def types_in_header(path: str) -> list[FieldType]:
    """Returns the types to read a SequenceFile's keys and values as.

    The header names the two Java classes. Any that is not known here is taken for an integer, so
    that it is the engine that reports a class which it cannot read, or a damaged file.
    """
    rest, field_types = _driver.read_file(path, 600)[4:], []
    for _ in range(2):
        size = rest[0] if rest else 0
        field_types.append(
            _READ_AS.get(rest[1 : size + 1].decode("latin-1").rpartition(".")[2], FieldType.INT64)
        )
        rest = rest[size + 1 :]
    return field_types


def with_length(content: bytes) -> bytes:
    """Returns the bytes after their length as a varint, which is how a string is encoded."""
    head, size = bytearray(), len(content)
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes((*head, size)) + content


def encode(field_type: FieldType, value: Any) -> bytes:
    """Encodes one field. Raises TypeError if the value is of another type."""
    if type_of(value) != field_type:
        raise TypeError(f"{value!r:.100} has another type than the first record has there")
    if field_type in _NUMBERS:
        return _NUMBERS[field_type].pack(value)
    return (
        b"\0"
        if value is None
        else with_length(value.encode() if field_type == FieldType.STRING else bytes(value))
    )


def _decode(frame: bytes, at: int, field_type: FieldType) -> tuple[Any, int]:
    """Returns the field that starts at an offset, and the offset after it."""
    if number := _NUMBERS.get(field_type):
        return number.unpack_from(frame, at)[0], at + number.size
    size = shift = 0
    while True:
        size, shift, at = size | (frame[at] & 0x7F) << shift, shift + 7, at + 1
        if frame[at - 1] < 0x80:
            break
    content = frame[at : at + size]
    if field_type == FieldType.STRING:
        return content.decode(errors="replace"), at + size
    return None if field_type == FieldType.NOTHING else content, at + size


def decode(frames: Iterator[bytes], field_types: Sequence[FieldType]) -> Iterator[tuple[Any, ...]]:
    """Yields the frames' records, each as a tuple of fields of these types."""
    for frame in frames:
        at = 0
        while at < len(frame):
            fields = []
            for field_type in field_types:
                value, at = _decode(frame, at, field_type)
                fields.append(value)
            yield tuple(fields)

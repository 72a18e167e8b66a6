"""Values as the engine's file formats take and give them; docs/formats.md has the encoding."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

from iskra import _engine
from iskra._engine import Kind

_NUMBERS = {
    Kind.INT64: struct.Struct("<q"),
    Kind.DOUBLE: struct.Struct("<d"),
    Kind.BOOL: struct.Struct("?"),
}
_KINDS = {
    bool: Kind.BOOL,
    int: Kind.INT64,
    float: Kind.DOUBLE,
    str: Kind.STRING,
    bytes: Kind.BYTES,
    bytearray: Kind.BYTES,
    type(None): Kind.NOTHING,
}
_READ_AS = {
    "Text": Kind.STRING,
    "BytesWritable": Kind.BYTES,
    "BooleanWritable": Kind.BOOL,
    "FloatWritable": Kind.DOUBLE,
    "DoubleWritable": Kind.DOUBLE,
    "NullWritable": Kind.NOTHING,
}


def kind_of(value: object) -> Kind:
    if type(value) not in _KINDS:
        raise TypeError(
            f"a SequenceFile cannot hold a {type(value).__name__}; use saveAsPickleFile"
        )
    return _KINDS[type(value)]


def kinds_in(path: str) -> list[Kind]:
    """Those of a SequenceFile's keys and values. The engine names what is wrong with the file."""
    rest, kinds = _engine.read_file(path, 600)[4:], []
    for _ in range(2):
        size = rest[0] if rest else 0
        kinds.append(
            _READ_AS.get(rest[1 : size + 1].decode("latin-1").rpartition(".")[2], Kind.INT64)
        )
        rest = rest[size + 1 :]
    return kinds


def sized(content: bytes) -> bytes:
    head, size = bytearray(), len(content)
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes((*head, size)) + content


def encode(kind: Kind, value: Any) -> bytes:
    if kind_of(value) != kind:
        raise TypeError(f"{value!r:.100} has another type than the first record has there")
    if kind in _NUMBERS:
        return _NUMBERS[kind].pack(value)
    return (
        b"\0" if value is None else sized(value.encode() if kind == Kind.STRING else bytes(value))
    )


def _decode(frame: bytes, at: int, kind: Kind) -> tuple[Any, int]:
    if number := _NUMBERS.get(kind):
        return number.unpack_from(frame, at)[0], at + number.size
    size = shift = 0
    while True:
        size, shift, at = size | (frame[at] & 0x7F) << shift, shift + 7, at + 1
        if frame[at - 1] < 0x80:
            break
    content = frame[at : at + size]
    if kind == Kind.STRING:
        return content.decode(errors="replace"), at + size
    return None if kind == Kind.NOTHING else content, at + size


def decode(frames: Iterator[bytes], kinds: Sequence[Kind]) -> Iterator[tuple[Any, ...]]:
    for frame in frames:
        at = 0
        while at < len(frame):
            fields = []
            for kind in kinds:
                value, at = _decode(frame, at, kind)
                fields.append(value)
            yield tuple(fields)

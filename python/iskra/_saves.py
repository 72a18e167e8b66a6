"""Saves a plan's records as files.

A worker turns the records into the bytes that the format's writer takes. The engine compresses and
writes those, and commits the folder.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from iskra._plan import Plan
from iskra._runtime import _settings
from iskra._runtime._driver import Compression, Destination, Node, SaveMode
from iskra._runtime._row_counts import count_saved
from iskra._serialization import _pickling, _writables
from iskra.conf import SparkConf

_CODECS = {
    "GzipCodec": Compression.GZIP,
    "BZip2Codec": Compression.BZIP2,
    "ZStandardCodec": Compression.ZSTD,
    "DefaultCodec": Compression.DEFLATE,
    "DeflateCodec": Compression.DEFLATE,
}
_MODES = {
    "error": SaveMode.ERROR,
    "errorifexists": SaveMode.ERROR,
    "overwrite": SaveMode.OVERWRITE,
    "append": SaveMode.APPEND,
}
_FRAME_BYTES = 1 << 16


def _compression(codec: str | None, conf: SparkConf) -> Compression:
    """Translates the name of a Hadoop codec's class. Without a name, the settings choose."""
    codec = codec or _settings.output_codec(conf)
    name = (codec or "").removeprefix("org.apache.hadoop.io.compress.")
    if codec and name not in _CODECS:
        raise ValueError(f"the codec {codec} needs Spark's JVM; use one of {', '.join(_CODECS)}")
    return _CODECS.get(name, Compression.NONE)


def destination(folder: str | os.PathLike[str], mode: str | None, conf: SparkConf) -> Destination:
    """Translates a save's `mode`. Without one, the settings choose. Raises ValueError."""
    if mode is None and not _settings.validates_output(conf):
        return Destination(os.fspath(folder), SaveMode.OVERWRITE, replaces_only_parts=True)
    if (mode := (mode or "error").lower()) not in _MODES:
        raise ValueError(f"the mode is one of {', '.join(_MODES)}, not {mode!r}")
    return Destination(os.fspath(folder), _MODES[mode], replaces_only_parts=False)


def _serialized(plan: Plan, serialize: Callable[[list[Any]], bytes], is_saved: bool = True) -> Node:
    """Returns a node whose frames are what `serialize` makes of batches of the plan's records."""

    def frames(_: object, records: Iterator[Any]) -> Iterator[bytes]:
        # Records may be of any size, so batches start small and grow until a frame is large enough.
        size = 1
        while batch := list(islice(records, size)):
            frame = serialize(count_saved(batch) if is_saved else batch)
            size = max(min(2 * size, size * _FRAME_BYTES // len(frame)), 1)
            yield frame

    return plan.new_node(frames)


def lines_node(lines: Plan, is_saved: bool = False) -> Node:
    """Returns a node whose frames are text, with a line for each record. Those are `bytes`."""
    return _serialized(lines, lambda batch: b"\n".join(batch) + b"\n", is_saved)


def save_text(plan: Plan, folder: Destination, codec: str | None, conf: SparkConf) -> None:
    """Saves a line for each record."""
    lines = plan.then(
        lambda _, records: (x if isinstance(x, bytes) else str(x).encode() for x in records)
    )
    plan.planner.application.save_text(
        lines_node(lines, is_saved=True), folder, _compression(codec, conf)
    )


def _pickled_batch(batch: list[Any]) -> bytes:
    return _writables.with_length(_pickling.dump_for_file(batch))


def save_pickles(plan: Plan, folder: Destination) -> None:
    """Saves an object file, each of whose records is a pickled list."""
    plan.planner.application.save_pickles(_serialized(plan, _pickled_batch), folder)


def save_sequence_file(
    plan: Plan, folder: Destination, first_pair: tuple[Any, Any], codec: str | None, conf: SparkConf
) -> None:
    """Saves pairs whose keys and values all have the types of those in `first_pair`."""
    key, value = map(_writables.type_of, first_pair)
    write_key, write_value = partial(_writables.encode, key), partial(_writables.encode, value)
    node = _serialized(
        plan, lambda batch: b"".join(write_key(k) + write_value(v) for k, v in batch)
    )
    plan.planner.application.save_sequence_file(node, folder, key, value, _compression(codec, conf))

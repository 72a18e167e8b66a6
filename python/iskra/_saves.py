"""The actions that write files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from iskra import _engine, _pickling, _settings, _writables
from iskra._engine import Compression

if TYPE_CHECKING:
    from iskra.rdd import RDD

Path = str | os.PathLike[str]

_CODECS = {
    "GzipCodec": Compression.GZIP,
    "BZip2Codec": Compression.BZIP2,
    "ZStandardCodec": Compression.ZSTD,
    "DefaultCodec": Compression.DEFLATE,
    "DeflateCodec": Compression.DEFLATE,
}
_FRAME_BYTES = 1 << 16


def _compression(rdd: RDD[Any], codec: str | None) -> Compression:
    codec = codec or _settings.output_codec(rdd.ctx._conf)
    name = (codec or "").removeprefix("org.apache.hadoop.io.compress.")
    if codec and name not in _CODECS:
        raise ValueError(f"the codec {codec} needs Spark's JVM; use one of {', '.join(_CODECS)}")
    return _CODECS.get(name, Compression.NONE)


def _written(rdd: RDD[Any], write: Callable[[list[Any]], bytes]) -> _engine.Node:
    """A node whose frames are what `write` makes of runs of records."""

    def frames(_: object, records: Iterator[Any]) -> Iterator[bytes]:
        size = 1
        while run := list(islice(records, size)):
            frame = write(run)
            size = max(min(2 * size, size * _FRAME_BYTES // len(frame)), 1)
            yield frame

    return rdd._framed(frames)


def saveAsTextFile(self: RDD[Any], path: Path, compressionCodecClass: str | None = None) -> None:
    lines = self._then(
        lambda _, records: (x if isinstance(x, bytes) else str(x).encode() for x in records)
    )
    _written(lines, lambda run: b"\n".join(run) + b"\n").save_text(
        os.fspath(path), _compression(self, compressionCodecClass)
    )
    self.ctx._check_job()


def saveAsPickleFile(self: RDD[Any], path: Path, batchSize: int = 10) -> None:
    _written(self, lambda run: _writables.sized(_pickling.dump_for_file(run))).save_pickles(
        os.fspath(path)
    )
    self.ctx._check_job()


def saveAsSequenceFile(
    self: RDD[tuple[Any, Any]], path: Path, compressionCodecClass: str | None = None
) -> None:
    key, value = map(_writables.kind_of, next(iter(self.take(1)), (None, None)))
    write_key, write_value = partial(_writables.encode, key), partial(_writables.encode, value)
    node = _written(self, lambda run: b"".join(write_key(k) + write_value(v) for k, v in run))
    node.save_sequence_file(os.fspath(path), key, value, _compression(self, compressionCodecClass))
    self.ctx._check_job()

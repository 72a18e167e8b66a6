"""Keeps the values of a key on disk, when they are too many for a task's memory."""

import operator
import os
import tempfile
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO, Any

from iskra._runtime._pipeline import PartitionInput
from iskra.resultiterable import ResultIterable

_MOST_HELD_BYTES = 1 << 20


class StoredGroup(Sequence[Any]):
    """The values of one key, which are read from disk each time that they are iterated."""

    def __init__(self, inputs: PartitionInput) -> None:
        self._decode = inputs.scope.decode
        self._file: IO[bytes] = tempfile.TemporaryFile(dir=inputs.scratch)  # noqa: SIM115
        # Where each frame starts, in the file and among the values, and where the last one ends.
        self._offsets = [0]
        self._firsts = [0]
        self._last_read: tuple[int, list[Any]] = -1, []

    def _append(self, frame: bytes, count: int) -> None:
        self._file.write(frame)
        self._file.flush()
        self._offsets.append(self._offsets[-1] + len(frame))
        self._firsts.append(self._firsts[-1] + count)

    def _frame(self, index: int) -> list[Any]:
        start, end = self._offsets[index : index + 2]
        return self._decode(os.pread(self._file.fileno(), end - start, start))

    def __del__(self) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._firsts[-1]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(map(self._frame, range(len(self._offsets) - 1)))

    def __getitem__(self, index: Any) -> Any:
        position = range(len(self))[index]
        if isinstance(position, range):
            return [self[each] for each in position]
        frame = bisect_right(self._firsts, position) - 1
        if self._last_read[0] != frame:
            self._last_read = frame, self._frame(frame)
        return self._last_read[1][position - self._firsts[frame]]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | StoredGroup):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (), None, iter(self)

    @property
    def data(self) -> list[Any]:
        """The values as a list, for which they must fit in memory."""
        return list(self)


class Spool:
    """Gathers the encoded values of one key from one side. The native GroupReader calls it."""

    def __init__(self, inputs: PartitionInput) -> None:
        self._inputs = inputs
        self._held = bytearray()
        self._count = 0
        self._stored: StoredGroup | None = None

    def add(self, frame: bytes, count: int) -> None:
        """Takes a frame of that many values."""
        if self._stored is not None:
            return self._stored._append(frame, count)
        self._held += frame
        self._count += count
        if len(self._held) > _MOST_HELD_BYTES:
            self._stored = StoredGroup(self._inputs)
            self._stored._append(bytes(self._held), self._count)

    def group(self) -> Sequence[Any]:
        """Returns the values. The other side of a join with a hot key often has few."""
        if self._stored is not None:
            return self._stored
        return ResultIterable(self._inputs.scope.decode(bytes(self._held)))

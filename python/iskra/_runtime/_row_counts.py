"""The rows that a worker's task has read and saved, for the UI, where the engine cannot count them.

The engine counts the lines and rows of files itself. What it sees of `parallelize` and of a save
is only bytes, so the worker counts those, a batch at a time, and reports them as its task ends.
"""

from collections.abc import Sized
from typing import TypeVar

Batch = TypeVar("Batch", bound=Sized)

_read = 0
_saved = 0


def count_read(batch: Batch) -> Batch:
    """Counts a batch of a source's records, and returns it."""
    global _read
    _read += len(batch)
    return batch


def count_saved(batch: Batch) -> Batch:
    """Counts a batch of records that go to a file, and returns it."""
    global _saved
    _saved += len(batch)
    return batch


def take() -> tuple[int, int]:
    """Returns the rows that were read and saved since the last call."""
    global _read, _saved
    counts, _read, _saved = (_read, _saved), 0, 0
    return counts

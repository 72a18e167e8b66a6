"""Pickles functions, and the records that the engine cannot encode by itself.

cloudpickle sends a class of the main script by value, which is far too much for each record. So
such a class travels as a broadcast, and a pickle names it by a number.
"""

import io
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import cloudpickle

from iskra import _engine
from iskra.resultiterable import ResultIterable

pickled_classes: dict[int, bytes] = {}
_classes: dict[int, type] = {}
_numbers: dict[type, int] = {}
_sources: dict[int, int] = {}  # In a worker, the broadcast that each pickle came from.
_lock = threading.RLock()
_local = threading.local()
_is_worker = False


def numbered_class(number: int) -> type:
    if number not in _classes:
        _classes[number] = pickle.loads(pickled_classes[number])
        _numbers[_classes[number]] = number
    return _classes[number]


def adopt_classes(sources: dict[int, int], fetch: Callable[[int], bytes], replaces: bool) -> None:
    """In a worker, takes the driver's. Unless it `replaces`, only those that are missing."""
    global _is_worker
    _is_worker = True
    for number, source in sources.items():
        if number not in _sources or (replaces and _sources[number] != source):
            pickled_classes[number], _sources[number] = fetch(source), source
            _classes.pop(number, None)
    for number in sources:
        with suppress(Exception):  # Then it fails where it is needed.
            numbered_class(number)


class _Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    def __init__(self, refreshes: bool) -> None:
        self.file = io.BytesIO()
        self.refreshes = refreshes
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type):
            is_users = thing.__module__ == "__main__" or "<locals>" in thing.__qualname__
            if is_users and not _is_worker and (self.refreshes or thing not in _numbers):
                content = cloudpickle.dumps(thing)
                with _lock:
                    number = _numbers.setdefault(thing, len(_numbers))
                    _classes[number], pickled_classes[number] = thing, content
            if thing in _numbers:
                return numbered_class, (_numbers[thing],)
        return NotImplemented if thing is numbered_class else super().reducer_override(thing)

    def dumps(self, thing: Any) -> bytes:
        try:
            self.dump(thing)
            return self.file.getvalue()
        finally:
            self.clear_memo()
            self.file.seek(0)
            self.file.truncate()


def dumps(thing: Any) -> bytes:
    """With the present state of each class that it refers to."""
    try:
        return _Pickler(refreshes=True).dumps(thing)
    except TypeError as error:
        raise pickle.PicklingError(f"this cannot be sent to the executors: {error}") from error


def _dump_record(record: Any) -> bytes:
    pickler: _Pickler = vars(_local).pop("pickler", None) or _Pickler(refreshes=False)
    content = pickler.dumps(record)
    _local.pickler = pickler
    return content


def until_empty(
    next_frame: Callable[[Iterator[Any]], bytes], records: Iterator[Any]
) -> Iterator[bytes]:
    """As a generator, it turns a StopIteration from the user's code into an error."""
    while frame := next_frame(records):
        yield frame


def frames_of(records: Iterable[Any]) -> Iterator[bytes]:
    return until_empty(_engine.next_frame, iter(records))


_engine.set_hooks(_dump_record, pickle.loads, ResultIterable)

import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

from iskra import _engine

T = TypeVar("T")

fetch: Callable[[int], bytes] | None = None  # Set in a worker.
_known: dict[int, "Broadcast[Any]"] = {}
_used: set[int] = set()


class Broadcast(Generic[T]):
    """A value that each worker fetches once."""

    def __init__(self, number: int, pickled: bytes) -> None:
        self._number = number
        self._pickled = pickled
        self._destroyed = False

    @cached_property
    def value(self) -> T:
        value: T = pickle.loads(vars(self).pop("_pickled"))
        return value

    def unpersist(self, blocking: bool = False) -> None:
        _engine.release_broadcast(self._number, False)

    def destroy(self, blocking: bool = False) -> None:
        self._destroyed = True
        _engine.release_broadcast(self._number, True)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._destroyed:
            raise _engine.UsageError("this broadcast was destroyed")
        return _numbered, (self._number,)


def register(broadcast: Broadcast[T]) -> Broadcast[T]:
    _known[broadcast._number] = broadcast
    return broadcast


def _numbered(number: int) -> Broadcast[Any]:
    if fetch and number not in _known:
        register(Broadcast(number, fetch(number)))
    _used.add(number)
    return _known[number]


def forget_unused() -> None:
    """Frees those that nothing has referred to since the last call."""
    for number in _known.keys() - _used:
        del _known[number]
    _used.clear()


def forget_all() -> None:
    _known.clear()

import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from iskra import _engine

T = TypeVar("T")

fetch: Callable[[int], bytes] | None = None  # Set in a worker.
_known: WeakValueDictionary[int, "Broadcast[Any]"] = WeakValueDictionary()
# A worker holds those of this task, and of the one before.
_held: list[set["Broadcast[Any]"]] = [set(), set()]


class Broadcast(Generic[T]):
    """A value that each worker fetches once, when it is first read."""

    def __init__(self, number: int, pickled: bytes | None = None) -> None:
        self._number = number
        self._pickled = pickled
        self._destroyed = False
        _known[number] = self

    @cached_property
    def value(self) -> T:
        pickled = fetch(self._number) if fetch else self._pickled
        if pickled is None:
            raise _engine.UsageError("this broadcast was destroyed")
        value: T = pickle.loads(pickled)
        self._pickled = None
        return value

    def unpersist(self, blocking: bool = False) -> None:
        _engine.release_broadcast(self._number, False)

    def destroy(self, blocking: bool = False) -> None:
        self._destroyed = True
        self._pickled = None
        _engine.release_broadcast(self._number, True)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._destroyed:
            raise _engine.UsageError("this broadcast was destroyed")
        return _numbered, (self._number,)


def _numbered(number: int) -> Broadcast[Any]:
    broadcast: Broadcast[Any] = _known.get(number) or Broadcast(number)
    if fetch:
        _held[-1].add(broadcast)
    return broadcast


def forget_unused() -> None:
    """Frees those that nothing has referred to since the last call."""
    _held[:] = [_held[-1], set()]

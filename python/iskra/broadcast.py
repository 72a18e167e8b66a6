from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Generic, Self, TypeVar
from weakref import WeakValueDictionary

from iskra import _driver, _pickling
from iskra._native import UsageError
from iskra._scope import DRIVER, Loader, Scope, takes_loader

T = TypeVar("T")

fetch: Callable[[int], bytes] | None = None  # Set in a worker.


class _Content:
    """A broadcast's value in this process. The driver starts with its pickle."""

    def __init__(self, number: int, scope: Scope, pickled: bytes | None = None) -> None:
        self.number = number
        self.scope = scope
        self.pickled = pickled
        self.is_destroyed = False

    @cached_property
    def value(self) -> Any:
        pickled = fetch(self.number) if fetch else self.pickled
        if pickled is None:
            raise UsageError("this broadcast was destroyed")
        value = self.scope.load_lasting(pickled)
        self.pickled = None
        return value


# A value that holds classes of the main script is loaded once for each scope, to have its classes.
_known: WeakValueDictionary[tuple[int, Scope], _Content] = WeakValueDictionary()
# A worker holds those of this task, and of the one before.
_held: list[set[_Content]] = [set(), set()]


class Broadcast(Generic[T]):
    """A value that each worker fetches once, when it is first read."""

    def __init__(self, content: _Content, classes: Iterable[str]) -> None:
        self._content = content
        self._classes = sorted(classes)

    @cached_property
    def value(self) -> T:
        # The value may be left from an earlier task, whose classes this one must replace.
        for name in self._classes:
            self._content.scope.named_class(name)
        value: T = self._content.value
        return value

    def unpersist(self, blocking: bool = False) -> None:
        _driver.release_broadcast(self._content.number, destroy=False)

    def destroy(self, blocking: bool = False) -> None:
        self._content.is_destroyed = True
        self._content.pickled = None
        _driver.release_broadcast(self._content.number, destroy=True)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self._content.is_destroyed:
            raise UsageError("this broadcast was destroyed")
        _pickling.note_classes(self._classes)
        return _numbered, (self._content.number, self._classes)


def create(value: T, send: Callable[[bytes], int]) -> Broadcast[T]:
    """Makes a broadcast on the driver. `send` gives its pickle to the engine, for a number."""
    pickled, classes = _pickling.dump_value(value)
    content = _Content(send(pickled), DRIVER, pickled)
    _known[content.number, DRIVER] = content
    return Broadcast(content, classes)


@takes_loader
def _numbered(
    number: int, classes: Iterable[str] = (), *, loader: Loader | None = None
) -> Broadcast[Any]:
    scope = loader.scope if loader and classes else DRIVER
    content = _known.setdefault((number, scope), _Content(number, scope))
    if fetch:
        _held[-1].add(content)
    return Broadcast(content, classes)


def forget_unused() -> None:
    """Frees those that nothing has referred to since the last call."""
    _held[:] = [_held[-1], set()]

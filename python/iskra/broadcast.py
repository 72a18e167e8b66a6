"""Broadcasts: read-only values that each worker fetches once, and shares between its tasks."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Generic, Self, TypeVar
from weakref import WeakValueDictionary

from iskra._runtime import _driver
from iskra._runtime._native import UsageError
from iskra._scope import DRIVER, Loader, Scope, takes_loader
from iskra._serialization import _pickling

T = TypeVar("T")

# A worker sets this to its function that fetches a broadcast by its id. On the driver it is None.
fetch: Callable[[int], bytes] | None = None


class _Content:
    """A broadcast's value in this process, which all handles of the broadcast share.

    The driver starts with the pickle, and a worker fetches it. Either loads it on first use.
    """

    def __init__(self, number: int, scope: Scope, pickled: bytes | None = None) -> None:
        self.number = number
        self.scope = scope
        self.pickled = pickled
        self.classes: Iterable[str] = ()  # In a worker, the names that the value needs.
        self.is_destroyed = False

    @cached_property
    def value(self) -> Any:
        pickled = self.pickled or (fetch(self.number) if fetch else None)
        if pickled is None:
            raise UsageError("this broadcast was destroyed")
        value = self.scope.load_broadcast(pickled)
        self.pickled = None
        return value


# A value that holds classes of the main script is loaded once for each scope, to have its classes.
_known: WeakValueDictionary[tuple[int, Scope], _Content] = WeakValueDictionary()
# A worker keeps alive the values that the previous task, and the present one, have referred to.
_held: list[set[_Content]] = [set(), set()]


class Broadcast(Generic[T]):
    """A handle of a read-only value. `SparkContext.broadcast` makes one.

    A task's function refers to the handle, which is small, and reads `value`. A worker keeps the
    value from one task to the next for as long as its tasks refer to it, so a task must not change
    the value.
    """

    def __init__(self, content: _Content, classes: Iterable[str]) -> None:
        self._content = content
        self._classes = sorted(classes)

    @cached_property
    def value(self) -> T:
        """The value as it was when it was broadcast. On the driver too, it is a copy.

        Raises UsageError if the broadcast was destroyed before this process had loaded it.
        """
        # The value may be left from an earlier task. Resolving its classes fills them again, so
        # that their methods use this task's globals.
        for name in self._classes:
            self._content.scope.named_class(name)
        value: T = self._content.value
        return value

    def unpersist(self, blocking: bool = False) -> None:
        """Drops the executors' copies, which they fetch again if needed. `blocking` is ignored."""
        _driver.release_broadcast(self._content.number, destroy=False)

    def destroy(self, blocking: bool = False) -> None:
        """Frees the broadcast for good. `blocking` is ignored.

        Sending a function that refers to it raises UsageError from then on.
        """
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
    """Is for SparkContext: makes a broadcast. `send` gives its pickle to the engine, for an id."""
    pickled, classes = _pickling.dump_value(value)
    content = _Content(send(pickled), DRIVER, pickled)
    _known[content.number, DRIVER] = content
    return Broadcast(content, classes)


@takes_loader
def _numbered(
    number: int, classes: Iterable[str] = (), *, loader: Loader | None = None
) -> Broadcast[Any]:
    """Makes the handle for a broadcast's id, when a pickle that refers to the broadcast is loaded.

    Stored pickles name this function, so it must keep its name and accept the id alone.
    """
    scope = loader.scope if loader and classes else DRIVER
    content = _known.setdefault((number, scope), _Content(number, scope))
    if fetch:
        _held[-1].add(content)
        content.classes = classes
    return Broadcast(content, classes)


def fetch_all() -> None:
    """Is for a worker that is about to fork: fetches what the task's child may come to read."""
    for content in list(_held[-1]):
        if fetch and "value" not in vars(content) and not content.pickled:
            content.pickled = fetch(content.number)
        for name in content.classes:
            content.scope.named_class(name)


def forget_unused() -> None:
    """Is for the worker: frees the values that the task which has just ended did not refer to."""
    _held[:] = [_held[-1], set()]

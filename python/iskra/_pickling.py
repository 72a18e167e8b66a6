"""Pickles programs, pickle files, and the records that the engine cannot encode by itself.

_scope.py is the reading side, and says how the main script's classes travel.
"""

import dataclasses
import enum
import functools
import io
import itertools
import pickle
import sys
import threading
import typing
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import cloudpickle

from iskra import _native, _scope, _stored_hashes
from iskra._functions import constants_of
from iskra._scope import DRIVER, Pickled, brief_classes, give_name, name_of
from iskra.resultiterable import ResultIterable

is_driver = True  # A worker clears it.

_serials = itertools.count()
_local = threading.local()
_BY_VALUE = 6  # The length of what cloudpickle reduces a class or a function to, if it is.
_HEAP_TYPE = 1 << 9
# Asking cloudpickle whether a reader can import a class takes longer than pickling a record. So
# the answer is kept for these packages, which no program reloads or registers to travel by value.
_FIXED_PACKAGES = {"cloudpickle", "iskra", "numpy", *sys.stdlib_module_names}
_imported: set[object] = set()
# The dataclasses module compares these by identity, so copies would leave a class without fields.
_DATACLASS_CONSTANTS = {
    id(getattr(dataclasses, name)): name
    for name in ("MISSING", "KW_ONLY", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")
}


@contextmanager
def collecting_classes() -> Iterator[set[str]]:
    """Collects the names of the classes that a reader needs for what this thread pickles."""
    outer, _local.needed = getattr(_local, "needed", None), set()
    try:
        yield _local.needed
    finally:
        _local.needed = outer


def note_classes(names: Iterable[str]) -> None:
    if (needed := getattr(_local, "needed", None)) is not None:
        needed.update(names)


class _FilePickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Writes cloudpickle's own format, and mends what some of its releases lose."""

    def __init__(self) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)

    def dumps(self, thing: Any) -> bytes:
        try:
            self.dump(thing)
            return self.file.getvalue()
        finally:
            self.clear_memo()
            self.file.seek(0)
            self.file.truncate()

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if kind is FunctionType or issubclass(kind, type):
            if thing in _imported:
                return NotImplemented
            reduced = (
                self.reduce_function(thing) if kind is FunctionType else self.reduce_class(thing)
            )
            if (
                reduced is NotImplemented
                and str(thing.__module__).partition(".")[0] in _FIXED_PACKAGES
            ):
                _imported.add(thing)
            return reduced
        if id(thing) in _DATACLASS_CONSTANTS:
            return getattr, (dataclasses, _DATACLASS_CONSTANTS[id(thing)])
        if kind is functools.cached_property:  # It holds a lock before Python 3.12.
            return kind, (thing.func,), {"attrname": thing.attrname}
        return self.reduce_instance(thing)

    def reduce_class(self, cls: type) -> Any:
        reduced = super().reducer_override(cls)
        if reduced is NotImplemented or len(reduced) != _BY_VALUE:
            return reduced
        make, (*description, tracking_id, extra), (attributes, extras), *rest = reduced
        name = give_name(cls, tracking_id[: _scope.NAME_LENGTH])
        if issubclass(cls, enum.Enum):
            description[3], extras = _enum_members(cls, attributes)
        else:
            description[2:] = _bases(cls, description[2]), description[3] | _layout(cls)
        if issubclass(cls, tuple) and hasattr(cls, "__parameters__"):
            attributes.pop("__class_getitem__", None)  # It holds a cache of the typing module.
        return make, (*description, name, extra), (attributes, extras), *rest

    def reduce_function(self, function: FunctionType) -> Any:
        return super().reducer_override(function)

    def reduce_instance(self, thing: object) -> Any:
        return NotImplemented


def _bases(cls: type, written: tuple[Any, ...]) -> tuple[Any, ...]:
    """NamedTuple and TypedDict are written as bases, but they make a class that has others."""
    if typing.is_typeddict(cls):
        return ()
    return tuple(tuple if base is typing.NamedTuple else base for base in written)


def _layout(cls: type) -> dict[str, Any]:
    """What must be in a class's body as it is made, for its instances to be the same everywhere."""
    return {name: vars(cls)[name] for name in ("__module__", "__slots__") if name in vars(cls)}


def _enum_members(cls: Any, attributes: dict[str, Any]) -> tuple[Any, Any]:
    """What to make each member from, aliases too, and the attributes that it had once it was made.

    The reader makes them without the class's `__new__` and `__init__`, which may have set those.
    """
    arguments, own = {}, {}
    built_in_arguments = getattr(cls._member_type_, "__getnewargs__", None)
    for name, member in cls.__members__.items():
        attributes.pop(name, None)
        own[name] = {k: v for k, v in vars(member).items() if _scope.is_own_attribute(k)}
        own[name]["_value_"] = arguments[name] = member.value
        if built_in_arguments and cls._member_type_ in (int, float, str, bytes):
            (arguments[name],) = built_in_arguments(member)
    return arguments, {"members": own}


class _NamingPickler(_FilePickler):
    """Names what is equal only to itself, so that its copies still meet as keys.

    For the same reason, it has the reader compute again a hash that an object has stored.
    """

    def __init__(self) -> None:
        super().__init__()
        # For each type that it has met, the function that reduces its instances, if they need one.
        self.reducers: dict[Any, Callable[[Any], Any] | None] = {}

    def reduce_class(self, cls: type) -> Any:
        reduced = super().reduce_class(cls)
        if is_driver and (name := name_of(cls)):
            DRIVER.adopt(cls, name)
            note_classes([name])
        return reduced

    def reduce_function(self, function: FunctionType) -> Any:
        reduced = super().reduce_function(function)
        is_own = str(function.__module__).startswith("iskra.")
        if reduced is NotImplemented or is_own or not (name := _name_for(function)):
            return reduced
        if is_driver:
            DRIVER.adopt(function, name)
        return self.reduce_named_function(function, name, reduced)

    def reduce_named_function(self, function: FunctionType, name: str, reduced: Any) -> Any:
        """`reduced` is what cloudpickle would write."""
        raise NotImplementedError

    def reduce_instance(self, thing: Any) -> Any:
        kind = type(thing)
        try:
            reducer = self.reducers[kind]
        except KeyError:
            reducer = self.reducers[kind] = self._reducer_for(kind)
        return reducer(thing) if reducer else NotImplemented

    def _reducer_for(self, kind: Any) -> Callable[[Any], Any] | None:
        if kind in self.dispatch_table or not _inherits(kind, "__reduce__", "__reduce_ex__"):
            return None
        allows_name = kind is object or (kind.__flags__ & _HEAP_TYPE and kind.__weakrefoffset__)
        if allows_name and _inherits(kind, "__eq__", "__hash__"):
            return _reduce_with_name
        finder = _stored_hashes.finder_for(kind)
        return functools.partial(_reduce_with_hash, finder) if finder else None


def _reduce_with_name(thing: Any) -> Any:
    if not (name := _name_for(thing)):
        return NotImplemented
    make, arguments, *rest = thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    return _scope.named_object, (name, make, arguments), *rest


def _reduce_with_hash(finder: _stored_hashes.Finder, thing: Any) -> Any:
    if not (stored := finder.find(thing)) or _native.is_plain(stored.source):
        return NotImplemented
    make, arguments, state, *rest = thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    return make, arguments, _stored_hashes.with_rehashing(state, stored), *rest


def _inherits(kind: type, *methods: str) -> bool:
    return all(getattr(kind, name) is getattr(object, name) for name in methods)


def _name_for(thing: object) -> str | None:
    """Only the driver gives names, since a task's would differ from one attempt to the next."""
    return name_of(thing) or (give_name(thing, str(next(_serials))) if is_driver else None)


class _ProgramPickler(_NamingPickler):
    def __init__(self) -> None:
        super().__init__()
        self.classes: list[str] = []

    def reduce_named_function(self, function: FunctionType, name: str, reduced: Any) -> Any:
        make, arguments, state, _, _, fill = reduced
        making = (name, id(function.__globals__), make, arguments)
        return _scope.make_function, making, (name, fill, state), None, None, _scope.fill_function

    def reduce_class(self, cls: type) -> Any:
        reduced = super().reduce_class(cls)
        if name := name_of(cls):
            self.classes.append(name)
        return reduced


class _RecordPickler(_NamingPickler):
    """Writes only the name of a class, unless a task made the class or read it from a file."""

    def reduce_class(self, cls: type) -> Any:
        if name := brief_classes.get(cls):
            if is_driver:
                note_classes([name])
            return _scope.named_class, (name,)
        reduced = super().reduce_class(cls)
        if is_driver and (name := name_of(cls)):
            brief_classes[cls] = name
            return _scope.named_class, (name,)
        return reduced

    def reduce_named_function(self, function: FunctionType, name: str, reduced: Any) -> Any:
        make, arguments, state, _, _, fill = reduced
        sharing = (name, constants_of(function), function in _scope.key_functions)
        making, filling = (*sharing, make, arguments), (*sharing, fill, state)
        return _scope.make_record_function, making, filling, None, None, _scope.fill_record_function


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise pickle.PicklingError(f"this cannot be sent to the executors: {error}") from error


def dump_with_classes(thing: Any) -> tuple[Pickled, set[str]]:
    """Pickles a program or a class as it is now, and names all classes that a reader may need."""
    pickler = _ProgramPickler()
    with collecting_classes() as needed, _explaining_failure():
        content = pickler.dumps(thing)
    hashed = [kind for kind in pickler.reducers if kind.__hash__ not in (None, object.__hash__)]
    hooked = filter(_runs_code_when_made, map(DRIVER.named_class, pickler.classes))
    rehearsed = [name for cls in (*hashed, *hooked) if (name := name_of(cls))]
    return Pickled(content, pickler.classes, rehearsed), needed


def _runs_code_when_made(cls: type) -> bool:
    hooked_bases = (base for base in cls.__mro__[1:] if "__init_subclass__" in vars(base))
    return any(map(name_of, (type(cls), *hooked_bases)))


def dump_value(value: Any) -> tuple[bytes, set[str]]:
    """Pickles a broadcast's value as a record, and names the classes that a reader needs."""
    with collecting_classes() as needed, _explaining_failure():
        return _RecordPickler().dumps(value), needed


def dump_for_file(records: list[Any]) -> bytes:
    return _FilePickler().dumps(records)


def _dump_record(record: Any) -> bytes:
    most_remembered_types = 1000
    # It is taken out while in use, since a record's `__reduce__` may come here again.
    pickler: _RecordPickler = vars(_local).pop("pickler", None) or _RecordPickler()
    content = pickler.dumps(record)
    if len(pickler.reducers) < most_remembered_types:
        _local.pickler = pickler
    return content


def forget_types() -> None:
    """Lets go of the classes whose instances this thread has written as records."""
    vars(_local).pop("pickler", None)


def until_empty(
    next_frame: Callable[[Iterator[Any]], bytes], records: Iterator[Any]
) -> Iterator[bytes]:
    """As a generator, it turns a StopIteration from the user's code into an error."""
    while frame := next_frame(records):
        yield frame


def frames_of(records: Iterable[Any]) -> Iterator[bytes]:
    return until_empty(_native.next_frame, iter(records))


_native.set_hooks(_dump_record, ResultIterable)

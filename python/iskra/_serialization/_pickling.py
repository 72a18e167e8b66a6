"""Pickles pipelines, pickle files, and the records that the engine cannot encode by itself.

`_scope` is the reading side, and says how the main script's classes travel. There is a pickler for
each lifetime of a pickle:

- `_FilePickler` writes pickle files, which another application must be able to read. It writes
  classes whole, and none of the calls into `_scope` that the other two write.
- `_PipelinePickler` writes a pipeline, or the definition of one class, with its classes whole.
- `_RecordPickler` writes a record or a broadcast's value, with only the names of its classes.

A pickle file may still hold one of Iskra's own objects, such as a `StatCounter`, and then names its
module. Such names must stay loadable, and tests/python/package_test.py holds them in place.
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
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import cloudpickle

from iskra import _scope, _stored_hashes
from iskra._runtime import _draws, _native
from iskra._scope import DRIVER, Pickled, classes_by_reference, give_name, name_of
from iskra._serialization import _layouts
from iskra._serialization._functions import constants_of
from iskra.resultiterable import ResultIterable

is_driver = True  # A worker sets this to False as it starts.

_serials = itertools.count()
# Numbers each dict of globals by its address, which a resumed run would not share with the first.
_namespaces: defaultdict[int, int] = defaultdict(itertools.count().__next__)
_local = threading.local()
# cloudpickle reduces a class that travels by value to a tuple of this length.
_BY_VALUE_LENGTH = 6
_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE, which every class written in Python has.
# Asking cloudpickle whether a reader can import a class takes longer than pickling a record. So
# the answer is kept for these packages, which no program reloads or registers to travel by value.
_FIXED_PACKAGES = {"cloudpickle", "iskra", "numpy", *sys.stdlib_module_names}
_importable: set[object] = set()
# The dataclasses module compares these by identity, so copies would leave a class without fields.
_DATACLASS_CONSTANTS = {
    id(getattr(dataclasses, name)): name
    for name in ("MISSING", "KW_ONLY", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")
}


@contextmanager
def collecting_classes() -> Iterator[set[str]]:
    """Gives a set that collects the names of the classes in whatever this thread pickles."""
    outer, _local.needed = getattr(_local, "needed", None), set()
    try:
        yield _local.needed
    finally:
        _local.needed = outer


def note_classes(names: Iterable[str]) -> None:
    """Adds names to the set of this thread's innermost `collecting_classes`, if there is one."""
    if (needed := getattr(_local, "needed", None)) is not None:
        needed.update(names)


class _FilePickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Writes cloudpickle's own format, and repairs what some of its releases lose."""

    def __init__(self) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)

    def dumps(self, thing: Any) -> bytes:
        """Returns a pickle of `thing`, and leaves the pickler ready for another."""
        try:
            self.dump(thing)
            return self.file.getvalue()
        finally:
            self.clear_memo()
            self.file.seek(0)
            self.file.truncate()

    def reducer_override(self, thing: Any) -> Any:
        """Is pickle's hook for each object other than a built-in value.

        Like the `reduce_` methods below, it returns what `__reduce__` would, or NotImplemented to
        leave the object to pickle itself.
        """
        kind = type(thing)
        if kind is FunctionType or issubclass(kind, type):
            if thing in _importable:
                return NotImplemented
            reduced = (
                self.reduce_function(thing) if kind is FunctionType else self.reduce_class(thing)
            )
            if (
                reduced is NotImplemented
                and str(thing.__module__).partition(".")[0] in _FIXED_PACKAGES
            ):
                _importable.add(thing)
            return reduced
        if id(thing) in _DATACLASS_CONSTANTS:
            return getattr, (dataclasses, _DATACLASS_CONSTANTS[id(thing)])
        if kind is functools.cached_property:  # Before Python 3.12, it holds an unpicklable lock.
            return kind, (thing.func,), {"attrname": thing.attrname}
        return self.reduce_instance(thing)

    def reduce_class(self, cls: type) -> Any:
        reduced = super().reducer_override(cls)
        if reduced is NotImplemented or len(reduced) != _BY_VALUE_LENGTH:
            return reduced
        make, (*description, _, extra), (attributes, extras), *rest = reduced
        name = name_of(cls) or give_name(cls, _draws.draw("class", _scope.NAME_LENGTH // 2).hex())
        if issubclass(cls, enum.Enum):
            description[3], extras = _enum_members(cls, attributes)
        else:
            description[2:] = _bases(cls, description[2]), description[3] | _layout(cls)
        if issubclass(cls, tuple) and hasattr(cls, "__parameters__"):
            # In a generic named tuple, this method holds an unpicklable cache of the typing module.
            attributes.pop("__class_getitem__", None)
        return make, (*description, name, extra), (attributes, extras), *rest

    def reduce_function(self, function: FunctionType) -> Any:
        return super().reducer_override(function)

    def reduce_instance(self, thing: object) -> Any:
        return NotImplemented


def _bases(cls: type, written: tuple[Any, ...]) -> tuple[Any, ...]:
    """Returns the bases to make a class from. NamedTuple and TypedDict are not real bases."""
    if typing.is_typeddict(cls):
        return ()
    return tuple(tuple if base is typing.NamedTuple else base for base in written)


def _layout(cls: type) -> dict[str, Any]:
    """Returns the attributes that take effect only if a class has them while it is being made."""
    return {name: vars(cls)[name] for name in ("__module__", "__slots__") if name in vars(cls)}


def _enum_members(cls: Any, attributes: dict[str, Any]) -> tuple[Any, Any]:
    """Returns the value to make each of an enum's members from, and each member's attributes.

    The reader makes the members without the class's `__new__` and `__init__`, so it needs the
    attributes that those have set. Aliases count as members. All are removed from `attributes`.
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
    """Adds what lets the copies of a key meet in a shuffle.

    A class, a function or an object without `__eq__` equals only itself, so it is given a name that
    its copies share. An object that has stored its hash is made to compute that again in its
    reader.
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
        """Reduces a function that travels by value. `reduced` is what cloudpickle would write."""
        raise NotImplementedError

    def reduce_instance(self, thing: Any) -> Any:
        kind = type(thing)
        try:
            reducer = self.reducers[kind]
        except KeyError:
            reducer = self.reducers[kind] = self._reducer_for(kind)
        return reducer(thing) if reducer else NotImplemented

    def _reducer_for(self, kind: Any) -> Callable[[Any], Any] | None:
        """Returns the function that reduces a type's instances, or None if pickle's way will do."""
        if kind in self.dispatch_table or not _inherits(kind, "__reduce__", "__reduce_ex__"):
            return None
        allows_name = kind is object or (kind.__flags__ & _HEAP_TYPE and kind.__weakrefoffset__)
        if allows_name and _inherits(kind, "__eq__", "__hash__"):
            return _reduce_with_name
        finder = _stored_hashes.source_finder_for(kind)
        return functools.partial(_reduce_with_hash, finder) if finder else None


def _reduce_with_name(thing: Any) -> Any:
    if not (name := _name_for(thing)):
        return NotImplemented
    make, arguments, *rest = thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    return _scope.named_object, (name, make, arguments), *rest


def _reduce_with_hash(finder: _stored_hashes.SourceFinder, thing: Any) -> Any:
    if not (stored := finder.find(thing)) or _native.is_plain(stored.source):
        return NotImplemented
    make, arguments, state, *rest = thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    return make, arguments, _stored_hashes.with_rehashing(state, stored), *rest


def _inherits(kind: type, *methods: str) -> bool:
    """Returns whether a type has all of these methods unchanged from `object`."""
    return all(getattr(kind, name) is getattr(object, name) for name in methods)


def _name_for(thing: object) -> str | None:
    """Returns an object's name, and on the driver gives it one if it has none.

    A task gives no names, since they would differ from one attempt to the next.
    """
    return name_of(thing) or (give_name(thing, str(next(_serials))) if is_driver else None)


class _PipelinePickler(_NamingPickler):
    """Writes classes whole and lists them, and has functions share their globals once loaded."""

    def __init__(self) -> None:
        super().__init__()
        self.classes: list[str] = []

    def reduce_named_function(self, function: FunctionType, name: str, reduced: Any) -> Any:
        make, arguments, state, _, _, fill = reduced
        namespace = _namespaces[id(function.__globals__)]
        making = (name, namespace, make, arguments)
        return _scope.make_function, making, (name, fill, state), None, None, _scope.fill_function

    def reduce_class(self, cls: type) -> Any:
        reduced = super().reduce_class(cls)
        if name := name_of(cls):
            self.classes.append(name)
        return reduced


class _RecordPickler(_NamingPickler):
    """Writes only the name of a class, unless a task made the class or read it from a file."""

    def reduce_class(self, cls: type) -> Any:
        if name := classes_by_reference.get(cls):
            if is_driver:
                note_classes([name])
            return _scope.named_class, (name,)
        reduced = super().reduce_class(cls)
        if is_driver and (name := name_of(cls)):
            classes_by_reference[cls] = name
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
    """Pickles a pipeline or a class as it is now.

    It also returns the names of all classes that a reader may need, which include those in the
    values of the broadcasts that the pickle refers to.
    """
    pickler = _PipelinePickler()
    with collecting_classes() as needed, _explaining_failure():
        content = pickler.dumps(thing)
    hashed = [kind for kind in pickler.reducers if kind.__hash__ not in (None, object.__hash__)]
    hooked = filter(_runs_code_when_made, map(DRIVER.named_class, pickler.classes))
    preloaded = [name for cls in (*hashed, *hooked) if (name := name_of(cls))]
    return Pickled(content, pickler.classes, preloaded), needed


def _runs_code_when_made(cls: type) -> bool:
    """Returns whether making the class calls a metaclass or a base's hook of the main script."""
    hooked_bases = (base for base in cls.__mro__[1:] if "__init_subclass__" in vars(base))
    return any(map(name_of, (type(cls), *hooked_bases)))


def dump_value(value: Any) -> tuple[bytes, set[str]]:
    """Pickles a broadcast's value as a record, and names the classes that a reader needs."""
    with collecting_classes() as needed, _explaining_failure():
        return _RecordPickler().dumps(value), needed


def dump_for_file(records: list[Any]) -> bytes:
    """Pickles a batch of records for a pickle file."""
    return _FilePickler().dumps(records)


def _dump_record(record: Any) -> bytes:
    """Pickles one record. The native encoder calls it for each record that it cannot encode."""
    most_remembered_types = 1000
    # Making a pickler is slow, so each thread keeps one. It is taken out of `_local` while in use,
    # since a record's `__reduce__` may call this function again.
    pickler: _RecordPickler = vars(_local).pop("pickler", None) or _RecordPickler()
    content = pickler.dumps(record)
    if len(pickler.reducers) < most_remembered_types:
        _local.pickler = pickler
    return content


def forget_types() -> None:
    """Drops this thread's record pickler, which keeps alive the classes that it has met."""
    vars(_local).pop("pickler", None)


def until_empty(
    next_frame: Callable[[Iterator[Any]], bytes], records: Iterator[Any]
) -> Iterator[bytes]:
    """Yields the frames that `next_frame` makes of the records, until one is empty.

    Being a generator, it turns a StopIteration from the user's code into an error.
    """
    while frame := next_frame(records):
        yield frame


def frames_of(records: Iterable[Any]) -> Iterator[bytes]:
    """Encodes records into frames, none of which is empty."""
    return until_empty(_native.next_frame, iter(records))


_native.set_hooks(
    _dump_record,
    ResultIterable,
    functools.partial(_layouts.describe_class, _dump_record),
    _layouts.find_class,
)

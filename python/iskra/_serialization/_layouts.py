"""Decides which classes have instances that travel as their fields, and not as a pickle.

Those are dataclasses, named tuples, enums and Rows, unless they take part in their own pickling.
The native encoder asks once for each class and frame, and python/native/objects.h calls the answer
a ClassLayout. An instance comes back as it would from a pickle: with its reader's class, and
without a call of `__init__`.
"""

import copyreg
import dataclasses
import enum
import importlib
import operator
from collections.abc import Callable
from types import MemberDescriptorType
from typing import Any, NamedTuple

from iskra._scope import classes_by_reference, name_of
from iskra._stored_hashes import source_finder_for

_PICKLING = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs_ex__")


class Shape(enum.IntEnum):
    PICKLED = 0
    DICT = 1  # The fields are the instance's attributes.
    SLOTS = 2
    TUPLE = 3
    ENUM = 4
    ROW = 5


class Layout(NamedTuple):
    shape: Shape
    cls: type
    # A name of `_scope`, or for a class that its reader imports, "module:qualified name".
    name: str = ""
    fields: tuple[str, ...] = ()


def _owner(cls: type, attribute: str) -> type:
    return next((base for base in cls.__mro__ if attribute in vars(base)), object)


def _is_standard(cls: type, method: str) -> bool:
    """Returns whether the method is missing, is `object`'s, or is made by `dataclass`."""
    module = getattr(getattr(cls, method, None), "__module__", None)
    return _owner(cls, method) is object or module == "dataclasses"


def _dataclass_layout(cls: Any) -> Layout:
    names = tuple(field.name for field in dataclasses.fields(cls))
    # An instance that equals only itself needs the name that a pickle gives it.
    if cls.__new__ is not object.__new__ or cls.__eq__ is object.__eq__:
        return Layout(Shape.PICKLED, cls)
    slots = {
        name
        for base in cls.__mro__
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType)
    }
    members = [vars(_owner(cls, name)).get(name) for name in names]
    if not cls.__dictoffset__:
        are_slots = all(isinstance(member, MemberDescriptorType) for member in members)
        shape = Shape.SLOTS if are_slots and slots == set(names) else Shape.PICKLED
    else:
        has_setters = any(hasattr(member, "__set__") for member in members)
        shape = Shape.PICKLED if slots or has_setters else Shape.DICT
    return Layout(shape, cls, fields=names)


def _unnamed_layout(cls: Any) -> Layout:
    if (cls.__module__, cls.__qualname__) == ("iskra.sql.types", "Row"):
        return Layout(Shape.ROW, cls)
    if issubclass(cls, enum.Enum):
        is_usual = _owner(cls, "__reduce_ex__") is enum.Enum and not issubclass(cls, enum.Flag)
        is_usual = is_usual and _owner(cls, "_missing_") is enum.Enum
        return Layout(Shape.ENUM if is_usual else Shape.PICKLED, cls)
    if cls in copyreg.dispatch_table or not all(_is_standard(cls, name) for name in _PICKLING):
        return Layout(Shape.PICKLED, cls)
    if issubclass(cls, tuple):
        maker = _owner(cls, "_fields")
        if maker is _owner(cls, "__new__") and maker is _owner(cls, "__getnewargs__"):
            return Layout(Shape.TUPLE, cls, fields=tuple(vars(maker)["_fields"]))
    elif dataclasses.is_dataclass(cls) and not source_finder_for(cls):
        return _dataclass_layout(cls)
    return Layout(Shape.PICKLED, cls)


def describe_class(dumps: Callable[[type], bytes], cls: type) -> Layout:
    """Returns the layout by which to write a class's instances. `dumps` pickles a record."""
    layout = _unnamed_layout(cls)
    if layout.shape in (Shape.PICKLED, Shape.ROW):
        return layout
    dumps(cls)  # This names a class of the main script, and notes that readers will need it.
    if name := classes_by_reference.get(cls):
        return layout._replace(name=name)
    if name_of(cls):  # A task has made the class, so it must travel whole with each record.
        return Layout(Shape.PICKLED, cls)
    return layout._replace(name=f"{cls.__module__}:{cls.__qualname__}")


def find_class(name: str, named_class: Callable[[str], type]) -> Layout:
    """Returns the layout by which to read the instances of the class with this name."""
    module, is_imported, path = name.partition(":")
    if is_imported:
        cls = operator.attrgetter(path)(importlib.import_module(module))
    else:
        cls = named_class(name)
    if issubclass(cls, enum.Enum):
        return Layout(Shape.ENUM, cls, name)
    if issubclass(cls, tuple):
        return Layout(Shape.TUPLE, cls, name, tuple(vars(_owner(cls, "_fields"))["_fields"]))
    return Layout(Shape.DICT, cls, name, tuple(field.name for field in dataclasses.fields(cls)))

"""Loads pickles, and gives them the classes, functions and globals of whoever reads them.

What the main script defines cannot be imported by a worker, so it travels by value. A program's
functions, classes and globals are one pickle, which a task loads anew. A record only names its
class. The reader's `Scope` resolves the name: to the class in its program, or else to a definition
that the driver made at the same moment, which is fetched on first use and joins the same globals.
A function in a record travels whole, with its own cells and globals; _functions.py says when the
reader uses one that it has already.

_pickling.py is the writing side.
"""

from __future__ import annotations

import dataclasses
import gc
import io
import pickle
import threading
from abc import ABCMeta
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from iskra import _native
from iskra._functions import Constants, constants_of

F = TypeVar("F", bound=Callable[..., Any])

# A class's name is the start of the random id that cloudpickle gives it.
NAME_LENGTH = 12

# The name that all copies of a class, a function or an object without `__eq__` have in common.
_names: WeakKeyDictionary[object, str] = WeakKeyDictionary()
_sentinel_names: dict[object, str] = {}  # An `object()` allows no weak reference.

# The classes that records may name, because whoever reads those records will have a definition.
brief_classes: dict[type, str] = {}

# The functions that a task has hashed as keys. Their copies must be equal, whatever they hold.
key_functions: WeakSet[FunctionType] = WeakSet()

_loader_hooks: set[Callable[..., Any]] = set()


def name_of(thing: object) -> str | None:
    if type(thing) is object:
        return _sentinel_names.get(thing)
    return _names.get(thing) if type(thing).__weakrefoffset__ else None


def give_name(thing: object, name: str) -> str:
    """Returns the name that it has now, which is the first that it was given."""
    return (_sentinel_names if type(thing) is object else _names).setdefault(thing, name)


def forget_sentinels() -> None:
    """Frees those of a task that has ended."""
    _sentinel_names.clear()


def takes_loader(function: F) -> F:
    """A pickle that calls such a function passes its `Loader` too, as the argument `loader`."""
    _loader_hooks.add(function)
    return function


class Pickled(NamedTuple):
    """A pickle that holds its classes whole."""

    content: bytes
    classes: list[str]
    # The classes that must exist before it is loaded in earnest, so that it is loaded twice the
    # first time. A method may read a global dict whose keys are instances of its own class, and the
    # first load hashes those before the class has its `__hash__`. Or making a class may add it to a
    # registry, which the pickle holds already.
    rehearsed_classes: list[str]


class Scope:
    """The script's classes as the driver, or one stream of a task, sees them.

    A worker uses a scope again for later streams. Its classes then stay the same objects, because
    a broadcast's value may hold instances of them, but they lose all that a task has done to them.
    """

    def __init__(self) -> None:
        self.classes: WeakValueDictionary[str, type] = WeakValueDictionary()
        # The attributes that each class had before a pickle filled it.
        self.skeletons: WeakKeyDictionary[type, frozenset[str]] = WeakKeyDictionary()
        self._named: dict[str, type] = {}
        self._lock = threading.RLock()
        self.reset()

    def reset(self) -> None:
        """Forgets the program, if there is one."""
        for cls in self._named.values():
            brief_classes.pop(cls, None)
            if cls in self.skeletons:
                _forget_registrations(cls)
        self._named = {}
        self._definitions: Mapping[str, Callable[[], Pickled]] = {}
        self._loader = Loader(self, WeakSet())
        self.loads = self._loader.loads

    def decode(self, frame: bytes) -> list[Any]:
        return _native.decode(frame, self.loads)

    def load_program(
        self, program: Pickled, definitions: Mapping[str, Callable[[], Pickled]]
    ) -> Any:
        """`definitions` fetches each class that the program lacks and its input may name."""
        self._definitions = definitions
        thing = self._load_whole(program)
        # A class lists the subclasses of earlier tasks until they are collected. That takes long
        # beside a large broadcast, so it is done only for a program that may ask.
        if b"__subclasses__" in program.content:
            gc.collect()
        return thing

    def load_lasting(self, content: bytes) -> Any:
        """Loads a value that outlives the task, and so must not hold the task's functions."""
        return Loader(self, self._loader.filled).loads(content)

    def named_class(self, name: str) -> type:
        if name not in self._named:
            with self._lock:
                if name not in self._definitions:
                    return self._class_being_loaded(name)
                if name not in self._named:
                    self._load_whole(self._definitions[name]())
        return self._named[name]

    def _class_being_loaded(self, name: str) -> type:
        """An object of the program may read a broadcast as it is loaded."""
        if (cls := self.classes.get(name)) is None:
            raise pickle.UnpicklingError(
                "a record or a broadcast holds a class of the main script that this task was not"
                " sent; mention the class, or the broadcast, in the task's function"
            )
        return cls

    def adopt(self, thing: type | FunctionType, name: str) -> None:
        """Makes the driver's own class or function what its name stands for when it comes back."""
        if isinstance(thing, type):
            self._loader.filled.add(thing)
            self.classes[name] = self._named[name] = thing
        else:
            self._loader.functions[name] = thing

    def _load_whole(self, pickled: Pickled) -> Any:
        rehearsal = None
        if not all(name in self.classes for name in pickled.rehearsed_classes):
            rehearsal = Loader(self, self._loader.filled.copy()).loads(pickled.content)
        thing = self._loader.loads(pickled.content)
        del rehearsal
        for name in pickled.classes:
            if (cls := self.classes.get(name)) is not None:
                self._named[name] = cls
                brief_classes[cls] = name
        return thing


def _forget_registrations(cls: Any) -> None:
    """Undoes `register` on an abstract class. The next pickle brings the driver's own again."""
    if isinstance(cls, ABCMeta):
        abstract: Any = cls
        abstract._abc_registry_clear()
        abstract._abc_caches_clear()


def is_own_attribute(name: str) -> bool:
    """Whether an attribute of an enum's member is the user's, and not the enum module's."""
    return name[0] != "_" or name[-1] != "_"


class Loader:
    """Loads pickles that share their functions and globals. The first to define a thing counts."""

    def __init__(self, scope: Scope, filled: WeakSet[type]) -> None:
        self.scope = scope
        self.filled = filled
        self.functions: MutableMapping[str, FunctionType] = WeakValueDictionary()
        # These came in records, and later records with the same name and constants share them.
        self.shared: MutableMapping[tuple[str, Constants | None], FunctionType]
        self.shared = WeakValueDictionary()
        self.unfilled: WeakSet[FunctionType] = WeakSet()
        self.namespaces: dict[int, dict[str, Any]] = {}
        self.hooks: dict[tuple[str, str], Any] = {}

    def loads(self, content: bytes) -> Any:
        unpickler = _Unpickler(io.BytesIO(content))
        unpickler.loader = self
        return unpickler.load()

    def make_class(self, make: Callable[..., type], *arguments: Any) -> type:
        """Stands in for cloudpickle's `make`, which keeps one class for each id in a process."""
        *description, tracking_id, extra = arguments
        name = tracking_id[:NAME_LENGTH]
        if (cls := self.scope.classes.get(name)) is None:
            cls = self.scope.classes.setdefault(name, make(*description, None, extra))
            self.scope.skeletons[cls] = frozenset(vars(cls))
            give_name(cls, name)
        return cls

    def fill_class(self, fill: Callable[..., Any], cls: Any, state: tuple[Any, Any]) -> None:
        """Stands in for cloudpickle's `fill`, which would overwrite a class that is in use."""
        if cls in self.filled:
            return
        attributes, extras = state
        for name in vars(cls).keys() - self.scope.skeletons[cls] - attributes.keys():
            type.__delattr__(cls, name)
        fill(cls, state)
        if "members" in extras:
            # The map also holds the combinations of a Flag, which are made on demand.
            for member in (*cls.__members__.values(), *cls._value2member_map_.values()):
                for name in list(filter(is_own_attribute, vars(member))):
                    del vars(member)[name]
        for name, member_attributes in extras.get("members", {}).items():
            vars(member := cls[name]).update(member_attributes)
            with suppress(TypeError):  # A value that has no hash is found by a search.
                cls._value2member_map_[member.value] = member
        # Pickle files that were saved with cloudpickle 2.2.0 hold copies of these constants.
        for field in attributes.get("__dataclass_fields__", {}).values():
            field._field_type = getattr(dataclasses, field._field_type.name)
        self.filled.add(cls)


# A pickle file may refer to a method such as `RDD.map` as `iskra._narrow.map_`, which is what
# earlier releases wrote. For each such module, this gives the class that has the methods.
_FORMER_METHOD_MODULES = {
    f"iskra._{module}": ("iskra.rdd", "RDD")
    for module in ("actions", "narrow", "numbers", "pairs", "sampling", "saves", "sorting")
} | {"iskra._sources": ("iskra.context", "SparkContext")}


class _Unpickler(pickle.Unpickler):
    __slots__ = ("loader",)
    loader: Loader

    def find_class(self, module: str, name: str) -> Any:
        if hook := self.loader.hooks.get((module, name)):
            return hook
        try:
            found = super().find_class(module, name)
        except (ImportError, AttributeError):
            if module not in _FORMER_METHOD_MODULES:
                raise
            home, owner = _FORMER_METHOD_MODULES[module]
            return super().find_class(home, f"{owner}.{name.rstrip('_')}")
        # Every release of cloudpickle keeps these names, since stored pickles call them.
        if module.startswith("cloudpickle.") and name.startswith("_make_skeleton_"):
            hook = partial(self.loader.make_class, found)
        elif module.startswith("cloudpickle.") and name == "_class_setstate":
            hook = partial(self.loader.fill_class, found)
        elif module.startswith("iskra.") and found in _loader_hooks:
            hook = partial(found, loader=self.loader)
        else:
            return found
        return self.loader.hooks.setdefault((module, name), hook)


@takes_loader
def named_class(name: str, *, loader: Loader) -> type:
    return loader.scope.named_class(name)


@takes_loader
def named_object(
    name: str, make: Callable[..., object], arguments: Iterable[Any], *, loader: Loader
) -> object:
    thing = make(*arguments)
    if loader.scope is not DRIVER:  # There, a copy is another object than its original.
        give_name(thing, name)
    return thing


@takes_loader
def make_function(
    name: str,
    namespace: int,
    make: Callable[..., FunctionType],
    arguments: tuple[Any, ...],
    *,
    loader: Loader,
) -> FunctionType:
    """Functions with the same `namespace` get the same globals, whichever pickle holds them."""
    if function := loader.functions.get(name):
        return function
    code, own_globals, *rest = arguments
    function = make(code, loader.namespaces.setdefault(namespace, own_globals), *rest)
    give_name(function, name)
    return function


@takes_loader
def fill_function(function: FunctionType, filling: tuple[Any, ...], *, loader: Loader) -> None:
    name, fill, (attributes, slots) = filling
    if loader.functions.get(name) is function:
        return
    # The task may have changed a global by now, and its value stands.
    for known in slots["__globals__"].keys() & function.__globals__.keys():
        del slots["__globals__"][known]
    fill(function, (attributes, slots))
    loader.functions[name] = function


@takes_loader
def make_record_function(
    name: str,
    constants: Constants | None,
    is_key: bool,
    make: Callable[..., FunctionType],
    arguments: tuple[Any, ...],
    *,
    loader: Loader,
) -> FunctionType:
    """Makes a copy, unless the function is a key or the reader has it with the same constants."""
    if is_key or constants is not None:
        if function := loader.shared.get((name, constants)):
            return function
        function = loader.functions.get(name)
        if function and (is_key or constants_of(function) == constants):
            return function
    function = make(*arguments)
    loader.unfilled.add(function)
    if loader.scope is not DRIVER:  # There, a program may hold both the copy and its original.
        give_name(function, name)
    return function


@takes_loader
def fill_record_function(
    function: FunctionType, filling: tuple[Any, ...], *, loader: Loader
) -> None:
    name, constants, is_key, fill, state = filling
    if function in loader.unfilled:
        loader.unfilled.remove(function)
        fill(function, state)
        if is_key or constants is not None:
            loader.shared[name, constants] = function


DRIVER = Scope()

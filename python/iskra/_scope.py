"""Loads pickles, and gives them the classes, functions and globals of whoever reads them.

A worker cannot import what the main script defines, so that travels by value. A pipeline's
functions, classes and globals are one pickle, which each task loads anew. A class is far too large
to travel with each record too, so a record holds only its class's *name*: a short id that all
copies of the class share. A `Scope` resolves those names for one reader, which is the driver or one
stream of a task. `_pickling` is the writing side.

These invariants hold:

1. In one scope, a name stands for one class. So `isinstance(record, Sale)` is true in a function
   that refers to `Sale`, whichever task wrote the record.
2. A record never changes its reader's class. The first pickle to define a class, a function or a
   global during a stream wins, and later ones leave it alone.
3. Each name that a record may hold can be resolved. If the reader's pipeline lacks the class, the
   driver has pickled a definition of it together with that pipeline (see `_definitions`). The
   definition is fetched on first use, and its methods share the pipeline's globals.
4. What a task does to its classes and globals ends with its stream. The class *objects* last, since
   a broadcast's value outlives the task and may hold instances of them. So the next stream in the
   scope gets the same objects, whose attributes are all replaced from its own pickle.

For example, the first task of `sc.parallelize(sales).map(lambda sale: sale.total())` loads a
pipeline that does not mention `Sale`. Its first record names the class, so the scope fetches the
definition, makes the class and fills it. The next task finds that class object, and fills it again.

A function in a record is different, because it is data: it travels whole, with its own cells and
globals. `_functions` says when the reader uses a function that it already has instead.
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

from iskra._runtime import _native
from iskra._serialization._functions import Constants, constants_of

F = TypeVar("F", bound=Callable[..., Any])

# A class's name is random, and takes the place of the longer id that cloudpickle gives it.
NAME_LENGTH = 12

# The name that all copies of a class, a function or an object without `__eq__` have in common.
_names: WeakKeyDictionary[object, str] = WeakKeyDictionary()
_sentinel_names: dict[object, str] = {}  # An `object()` allows no weak reference.

# The classes for which a record holds only the name, because its reader will have a definition. A
# class that a task has made, or has read from a pickle file, is not among them and travels whole.
classes_by_reference: dict[type, str] = {}

# The functions that a task has hashed as keys. A function equals only itself, so a reader must turn
# all copies of such a function into one object, even if the copies hold different values.
key_functions: WeakSet[FunctionType] = WeakSet()

_loader_hooks: set[Callable[..., Any]] = set()


def name_of(thing: object) -> str | None:
    """Returns the name that an object shares with its copies, or None if it has none."""
    if type(thing) is object:
        return _sentinel_names.get(thing)
    return _names.get(thing) if type(thing).__weakrefoffset__ else None


def give_name(thing: object, name: str) -> str:
    """Names an object unless it has a name already, and returns the name that it has now."""
    return (_sentinel_names if type(thing) is object else _names).setdefault(thing, name)


def forget_sentinels() -> None:
    """Frees the named `object()`s of a task that has ended."""
    _sentinel_names.clear()


def takes_loader(function: F) -> F:
    """Marks a function that pickles call, so that it also gets their `Loader`, as `loader`."""
    _loader_hooks.add(function)
    return function


class Pickled(NamedTuple):
    """A pickle that defines its classes, as that of a pipeline does, with those classes' names."""

    content: bytes
    classes: list[str]
    # The classes that must be complete before the pickle can be loaded rightly. If a scope lacks
    # one, it loads the pickle twice and keeps the second result. There are two reasons. A method
    # may read a global dict whose keys are instances of its own class, and the first load hashes
    # those before the class has its `__hash__`. Or making a class may add it to a registry, in
    # which the pickle has listed it already.
    preloaded_classes: list[str]


class Scope:
    """The main script's classes as one reader sees them: the driver, or one stream of a task.

    A worker resets a scope when its stream ends, and uses it again for a later stream. The user's
    threads may read records from one scope at the same time.
    """

    def __init__(self) -> None:
        # The class objects that this or an earlier stream has made, and that are still in use.
        self.classes: WeakValueDictionary[str, type] = WeakValueDictionary()
        # The attributes that each class had before any pickle filled it.
        self.skeleton_attributes: WeakKeyDictionary[type, frozenset[str]] = WeakKeyDictionary()
        # The classes that are filled for the present stream, and that its records may name.
        self._resolved: dict[str, type] = {}
        self._lock = threading.RLock()
        self.reset()

    def reset(self) -> None:
        """Forgets the pipeline, with its functions and globals, and keeps the class objects."""
        for cls in self._resolved.values():
            classes_by_reference.pop(cls, None)
            if cls in self.skeleton_attributes:
                _forget_registrations(cls)
        self._resolved = {}
        self._definitions: Mapping[str, Callable[[], Pickled]] = {}
        self._loader = Loader(self, WeakSet())
        self.loads = self._loader.loads

    def decode(self, frame: bytes) -> list[Any]:
        """Returns the records of a frame, with this scope's classes."""
        return _native.decode(frame, self.loads, self.named_class)

    def load_pipeline(
        self, pipeline: Pickled, definitions: Mapping[str, Callable[[], Pickled]]
    ) -> Any:
        """Loads the pipeline of the stream that now has this scope, and returns it.

        `definitions` has a function to fetch each class that the pipeline lacks and its input may
        name.
        """
        self._definitions = definitions
        thing = self._load_definitions(pipeline)
        # `__subclasses__()` lists the classes of earlier tasks until they are collected as garbage.
        # Beside a large broadcast a collection is slow, so it is run only if the pipeline may ask.
        if b"__subclasses__" in pipeline.content:
            gc.collect()
        return thing

    def load_broadcast(self, content: bytes) -> Any:
        """Loads a value that outlives the task, and so must not share the task's functions."""
        return Loader(self, self._loader.filled).loads(content)

    def named_class(self, name: str) -> type:
        """Returns the class that a name stands for, after loading its definition if need be.

        Raises UnpicklingError if the driver has sent no definition of it.
        """
        if name not in self._resolved:
            with self._lock:
                if name not in self._definitions:
                    return self._class_being_loaded(name)
                if name not in self._resolved:
                    self._load_definitions(self._definitions[name]())
        return self._resolved[name]

    def _class_being_loaded(self, name: str) -> type:
        """Returns a class of the pipeline's own pickle, while that is still being loaded.

        This is needed if an object in the pickle reads a broadcast, as in its `__setstate__`.
        """
        if (cls := self.classes.get(name)) is None:
            raise pickle.UnpicklingError(
                "a record or a broadcast holds a class of the main script that this task was not"
                " sent; mention the class, or the broadcast, in the task's function"
            )
        return cls

    def adopt(self, thing: type | FunctionType, name: str) -> None:
        """Makes a name stand for the driver's own class or function, when records bring it back."""
        if isinstance(thing, type):
            self._loader.filled.add(thing)
            self.classes[name] = self._resolved[name] = thing
        else:
            self._loader.functions[name] = thing

    def _load_definitions(self, pickled: Pickled) -> Any:
        """Loads a pickle that defines classes, and lets records name those from now on."""
        # The first result is held through the second load, to keep its classes alive.
        first_load = None
        if not all(name in self.classes for name in pickled.preloaded_classes):
            first_load = Loader(self, self._loader.filled.copy()).loads(pickled.content)
        thing = self._loader.loads(pickled.content)
        del first_load
        for name in pickled.classes:
            if (cls := self.classes.get(name)) is not None:
                self._resolved[name] = cls
                classes_by_reference[cls] = name
        return thing


def _forget_registrations(cls: Any) -> None:
    """Undoes `register` on an abstract class. The next pickle repeats the driver's calls."""
    if isinstance(cls, ABCMeta):
        abstract: Any = cls
        abstract._abc_registry_clear()
        abstract._abc_caches_clear()


def is_own_attribute(name: str) -> bool:
    """Returns whether an attribute of an enum's member is the user's, not the enum module's."""
    return name[0] != "_" or name[-1] != "_"


class Loader:
    """Loads pickles that share their functions and globals, where the first definition wins.

    cloudpickle loads a class or a function in two calls, so that they may refer to themselves: one
    makes an empty *skeleton*, and a later one *fills* it. A loader intercepts both calls.
    """

    def __init__(self, scope: Scope, filled: WeakSet[type]) -> None:
        self.scope = scope
        self.filled = filled  # The classes that later pickles must leave alone.
        # The pipeline's own functions, by name.
        self.functions: MutableMapping[str, FunctionType] = WeakValueDictionary()
        # The functions that came in records. Later ones with the same name and constants are these.
        self.shared: MutableMapping[tuple[str, Constants | None], FunctionType]
        self.shared = WeakValueDictionary()
        # The skeletons that `make_record_function` has made, until they are filled.
        self.unfilled: WeakSet[FunctionType] = WeakSet()
        # For the number of each dict of globals on the driver, the dict that stands for it here.
        self.namespaces: dict[int, dict[str, Any]] = {}
        # What `_Unpickler` has put in the place of a function, by its module and name.
        self.hooks: dict[tuple[str, str], Any] = {}

    def loads(self, content: bytes) -> Any:
        """Is like `pickle.loads`, with this loader's classes and functions."""
        unpickler = _Unpickler(io.BytesIO(content))
        unpickler.loader = self
        return unpickler.load()

    def make_class(self, make: Callable[..., type], *arguments: Any) -> type:
        """Stands in for cloudpickle's `make`, which keeps one class for each id in a process."""
        *description, tracking_id, extra = arguments
        name = tracking_id[:NAME_LENGTH]
        if (cls := self.scope.classes.get(name)) is None:
            cls = self.scope.classes.setdefault(name, make(*description, None, extra))
            self.scope.skeleton_attributes[cls] = frozenset(vars(cls))
            give_name(cls, name)
        return cls

    def fill_class(self, fill: Callable[..., Any], cls: Any, state: tuple[Any, Any]) -> None:
        """Stands in for cloudpickle's `fill`, which would overwrite a class that is in use."""
        if cls in self.filled:
            return
        attributes, extras = state
        # An earlier task may have added attributes to the class, and below to an enum's members.
        for name in vars(cls).keys() - self.scope.skeleton_attributes[cls] - attributes.keys():
            type.__delattr__(cls, name)
        fill(cls, state)
        if "members" in extras:
            # The map also holds the combinations of a Flag, which are made on demand.
            for member in (*cls.__members__.values(), *cls._value2member_map_.values()):
                for name in list(filter(is_own_attribute, vars(member))):
                    del vars(member)[name]
        for name, member_attributes in extras.get("members", {}).items():
            vars(member := cls[name]).update(member_attributes)
            with suppress(TypeError):  # The enum module finds an unhashable value by a search.
                cls._value2member_map_[member.value] = member
        # The dataclasses module compares a field's type by identity, and pickle files that were
        # saved with cloudpickle 2.2.0 hold copies of those constants.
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
    """Puts a loader's hooks in the place of the functions that make classes and functions."""

    __slots__ = ("loader",)
    loader: Loader

    def find_class(self, module: str, name: str) -> Any:
        if hook := self.loader.hooks.get((module, name)):
            return hook
        # The writer's Python may have another release of cloudpickle, which keeps these two in
        # another module. Every release finds them in this one.
        if module == "cloudpickle.cloudpickle" and name in (
            "_class_setstate",
            "_function_setstate",
        ):
            return self.find_class("cloudpickle.cloudpickle_fast", name)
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
    """Is what a record's pickle calls to get a class that it only names."""
    return loader.scope.named_class(name)


@takes_loader
def named_object(
    name: str, make: Callable[..., object], arguments: Iterable[Any], *, loader: Loader
) -> object:
    """Makes a copy of an object without `__eq__`, with the name by which it is hashed as a key."""
    thing = make(*arguments)
    # On the driver, a copy must not share a name with its original, which is a different object.
    if loader.scope is not DRIVER:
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
    """Makes the skeleton of a pipeline's function, unless the loader has that function already.

    Functions with the same `namespace` get the same globals, whichever pickle holds them.
    """
    if function := loader.functions.get(name):
        return function
    code, own_globals, *rest = arguments
    function = make(code, loader.namespaces.setdefault(namespace, own_globals), *rest)
    give_name(function, name)
    return function


@takes_loader
def fill_function(function: FunctionType, filling: tuple[Any, ...], *, loader: Loader) -> None:
    """Fills what `make_function` has returned, unless it was filled by an earlier pickle."""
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
    """Makes the skeleton of a function in a record, or returns a function that can stand in for it.

    One can stand in if it has the same name and the same `constants`, or if the function is a key.
    """
    if is_key or constants is not None:
        if function := loader.shared.get((name, constants)):
            return function
        function = loader.functions.get(name)
        if function and (is_key or constants_of(function) == constants):
            return function
    function = make(*arguments)
    loader.unfilled.add(function)
    # On the driver, a later pipeline may hold both the copy and its original, under two names.
    if loader.scope is not DRIVER:
        give_name(function, name)
    return function


@takes_loader
def fill_record_function(
    function: FunctionType, filling: tuple[Any, ...], *, loader: Loader
) -> None:
    """Fills what `make_record_function` has returned, if that was a new skeleton."""
    name, constants, is_key, fill, state = filling
    if function in loader.unfilled:
        loader.unfilled.remove(function)
        fill(function, state)
        if is_key or constants is not None:
            loader.shared[name, constants] = function


# The driver's scope, in which names stand for the main script's own classes. In a worker, it loads
# the broadcasts that hold no such class, so that all streams share their values.
DRIVER = Scope()

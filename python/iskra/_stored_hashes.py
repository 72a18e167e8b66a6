"""Finds what an object has hashed, if it keeps its hash in an attribute.

    def __init__(self, city): self.city, self._hash = city, hash((type(self), city))
    def __hash__(self): return self._hash

That number holds the address of a class, so it means nothing in another process. Its source here is
the tuple. _pickling.py has a reader hash the source again, and _keys.py chooses a partition by it.

The source is found by trying the object's class and attributes, alone and in tuples, until Python's
hash of one is the stored number. So attributes that the hash leaves out make no difference. A
source that holds a computed value, such as `city.lower()`, is not found.
"""

import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, combinations, islice, permutations
from types import CodeType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

_python_hash = hash
_default_state = vars(object)["__getstate__"]  # It gives the attributes, whatever a class defines.
_MOST_TRIES = 20_000
_MOST_SHAPES = 1000
# A smaller number is an id or the like. Neither a tuple's hash nor a random address is so small.
_LEAST_HASH = 1 << 32

# The name of the one part that was hashed, or the names of a tuple's parts.
_Recipe = str | tuple[str, ...]


class StoredHash(NamedTuple):
    value: int
    source: object


class Finder:
    """Finds the sources for the instances of one class. Any thread may call it."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names  # The attributes that may hold the hash.
        self._recipes: list[_Recipe] = []
        # A search takes milliseconds, so one that has failed is not repeated for similar objects.
        self._failed_shapes: set[tuple[object, ...]] = set()

    def find(self, thing: object) -> StoredHash | None:
        attributes: Any = _default_state(thing) or {}
        if type(attributes) is tuple:  # It has slots.
            attributes = (attributes[0] or {}) | attributes[1]
        for name in self._names:
            value = attributes.get(name)
            if type(value) is int and abs(value) >= _LEAST_HASH:
                kind = type(thing)
                parts = {"<class>": kind, **attributes, "<name>": kind.__name__, "<none>": None}
                del parts[name]
                if found := self._find_among(parts, value):
                    return found
        return None

    def _find_among(self, parts: dict[str, Any], value: int) -> StoredHash | None:
        for recipe in self._recipes:
            if found := _tried(recipe, parts, value):
                return found
        shape = (*parts, *(type(part).__name__ for part in parts.values()))
        if shape in self._failed_shapes or len(self._failed_shapes) >= _MOST_SHAPES:
            return None
        for recipe in islice(_recipes_from(parts), _MOST_TRIES):
            if found := _tried(recipe, parts, value):
                self._recipes.append(recipe)
                return found
        self._failed_shapes.add(shape)
        return None


def _recipes_from(parts: dict[str, Any]) -> Iterator[_Recipe]:
    """The likeliest come first: a run of attributes in their own order, after the class or not."""
    names = [name for name, part in parts.items() if type(part).__hash__ is not None]
    sizes = range(1, len(names) + 1)
    runs = [tuple(names[at : at + size]) for size in sizes for at in range(len(names) - size + 1)]
    return chain(
        names,
        runs,
        ((first, *run) for first in ("<class>", "<name>") for run in runs),
        *(permutations(names, size) for size in (2, 3)),
        *(combinations(names, size) for size in sizes[3:]),
        *(permutations(names, size) for size in sizes[3:]),
    )


def _tried(recipe: _Recipe, parts: dict[str, Any], value: int) -> StoredHash | None:
    with suppress(Exception):  # A part may be missing, or have no hash.
        source = parts[recipe] if isinstance(recipe, str) else tuple(map(parts.__getitem__, recipe))
        if _python_hash(source) == value:
            return StoredHash(value, source)
    return None


_finders: WeakKeyDictionary[type, Finder | None] = WeakKeyDictionary()


def finder_for(kind: type) -> Finder | None:
    """Returns None for a class whose code shows that it stores no hash, as most do not."""
    try:
        return _finders[kind]
    except KeyError:
        code = getattr(kind.__hash__, "__code__", None)
        is_standard = str(kind.__module__).partition(".")[0] in sys.stdlib_module_names
        if code and not is_standard and _may_use_stored_hash(code):
            names = (*code.co_names, *(each for each in code.co_consts if isinstance(each, str)))
            return _finders.setdefault(kind, Finder(names))
        return _finders.setdefault(kind, None)


def _may_use_stored_hash(code: CodeType) -> bool:
    """Whether a `__hash__` never calls `hash`, or sets an attribute as a lazy one does."""
    instructions = list(dis.get_instructions(code))
    return (
        not any(each.opname == "LOAD_GLOBAL" and each.argval == "hash" for each in instructions)
        or any(each.opname == "STORE_ATTR" for each in instructions)
        or not {"setattr", "__setattr__", "__dict__"}.isdisjoint(code.co_names)
    )


class Rehashed:
    """Stands for a stored hash in an object's pickled state, and is loaded as the reader's hash."""

    __slots__ = ("stored",)

    def __init__(self, stored: StoredHash) -> None:
        self.stored = stored

    def __reduce__(self) -> tuple[Any, ...]:
        return _hash_again, tuple(self.stored)


def _hash_again(value: int, source: object) -> int:
    try:
        return _python_hash(source)
    except Exception:  # In a cycle of objects, a part of the source is not yet loaded.
        return value


def with_rehashing(state: Any, stored: StoredHash) -> Any:
    """A copy of what `__getstate__` has given, in which `Rehashed` replaces the stored hash."""

    def replaced(part: Any, depth: int) -> Any:
        if type(part) is int and part == stored.value:
            return Rehashed(stored)
        if depth and type(part) is dict:
            return {name: replaced(value, 0) for name, value in part.items()}
        if depth and type(part) in (tuple, list):
            # A pair of dicts is the state of an object with slots.
            is_slotted = len(part) == 2 and all(type(x) in (dict, type(None)) for x in part)
            return type(part)(replaced(value, is_slotted) for value in part)
        return part

    return replaced(state, 1)

"""Finds what an object has hashed, if it keeps its hash in an attribute.

    def __init__(self, city): self.city, self._hash = city, hash((type(self), city))
    def __hash__(self): return self._hash

That number holds the address of a class, so it means nothing in another process. The *source* of a
stored hash is what was hashed, which here is the tuple. `_pickling` has a reader hash the source
again, and `_keys` chooses a partition by the source.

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
# This returns an object's attributes, even if its class has a `__getstate__` of its own.
_default_state = vars(object)["__getstate__"]
_MAX_TRIES = 20_000
_MAX_SHAPES = 1000
# A smaller number is an id or the like. Neither a tuple's hash nor a random address is so small.
_MIN_HASH = 1 << 32

# A guess at a source: the name of the one part that was hashed, or the names of a tuple's parts.
_Candidate = str | tuple[str, ...]


class StoredHash(NamedTuple):
    """A number that an object has stored, and the source of which it is the hash."""

    value: int
    source: object


class SourceFinder:
    """Finds the sources for the instances of one class. Any thread may call it."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names  # The attributes that may hold the hash.
        self._known_candidates: list[_Candidate] = []  # These were right for earlier instances.
        # A search takes milliseconds, so one that has failed is not repeated for an object of the
        # same *shape*, which is the names and the types of its attributes.
        self._failed_shapes: set[tuple[object, ...]] = set()

    def find(self, thing: object) -> StoredHash | None:
        """Returns the hash that the object has stored with its source, or None if none is found."""
        attributes: Any = _default_state(thing) or {}
        if type(attributes) is tuple:  # The object has slots, which come in a second dict.
            attributes = (attributes[0] or {}) | attributes[1]
        for name in self._names:
            value = attributes.get(name)
            if type(value) is int and abs(value) >= _MIN_HASH:
                kind = type(thing)
                parts = {"<class>": kind, **attributes, "<name>": kind.__name__, "<none>": None}
                del parts[name]
                if found := self._find_among(parts, value):
                    return found
        return None

    def _find_among(self, parts: dict[str, Any], value: int) -> StoredHash | None:
        for candidate in self._known_candidates:
            if found := _try_candidate(candidate, parts, value):
                return found
        shape = (*parts, *(type(part).__name__ for part in parts.values()))
        if shape in self._failed_shapes or len(self._failed_shapes) >= _MAX_SHAPES:
            return None
        for candidate in islice(_candidates_from(parts), _MAX_TRIES):
            if found := _try_candidate(candidate, parts, value):
                self._known_candidates.append(candidate)
                return found
        self._failed_shapes.add(shape)
        return None


def _candidates_from(parts: dict[str, Any]) -> Iterator[_Candidate]:
    """Returns all guesses at a source, with the likeliest first.

    Those are one attribute, and then a run of attributes in their own order, after the class or
    not.
    """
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


def _try_candidate(candidate: _Candidate, parts: dict[str, Any], value: int) -> StoredHash | None:
    with suppress(Exception):  # A part may be missing, or have no hash.
        source = (
            parts[candidate]
            if isinstance(candidate, str)
            else tuple(map(parts.__getitem__, candidate))
        )
        if _python_hash(source) == value:
            return StoredHash(value, source)
    return None


_finders: WeakKeyDictionary[type, SourceFinder | None] = WeakKeyDictionary()


def source_finder_for(kind: type) -> SourceFinder | None:
    """Returns the class's finder, or None if its code shows that it stores no hash."""
    try:
        return _finders[kind]
    except KeyError:
        code = getattr(kind.__hash__, "__code__", None)
        is_standard = str(kind.__module__).partition(".")[0] in sys.stdlib_module_names
        if code and not is_standard and _may_use_stored_hash(code):
            names = (*code.co_names, *(each for each in code.co_consts if isinstance(each, str)))
            return _finders.setdefault(kind, SourceFinder(names))
        return _finders.setdefault(kind, None)


def _may_use_stored_hash(code: CodeType) -> bool:
    """Returns whether a `__hash__` never calls `hash`, or sets an attribute as a lazy one does."""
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
    """Returns a copy of an object's pickled state, with `Rehashed` for the stored hash."""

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

"""Hashes keys in the same way in every process.

Python takes the hash of a class, a function, NaN and, before 3.12, None from its address. So the
hash of whatever holds one of them, such as a frozenset or a dataclass, differs between workers.
Here each has a hash that is the same everywhere, and all else keeps Python's own, so that a key
lands in the partition that it has in PySpark. python/native/keyed.cpp hashes strings, numbers and
tuples by itself, and calls `KeyHasher` for the rest.
"""

import builtins
import copy
import enum
import functools
import re
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

from iskra import _native, _pickling
from iskra._scope import key_functions, name_of
from iskra._stored_hashes import StoredHash, finder_for

_Hash = Callable[[object], int]

_python_hash = hash
_is_plain = _native.is_plain
_HASH_OF_NONE = 0xFCA86420  # Python's own, from 3.12 on.
# A Python that is not position-independent, such as Debian's, has None at one low address.
_NONE_MOVES = hash(None) != _HASH_OF_NONE and id(None) >= 1 << 32
_FEWEST_TO_PRUNE = 1024
# Their own hash holds an address, and their name tells most of them apart.
_HASHED_BY_NAME = (types.ModuleType, types.BuiltinFunctionType, types.MethodType)
_replacing_hash = threading.RLock()


class _Hashed:
    """Stands for a part of a tuple or a frozenset, so that Python combines the parts' hashes."""

    __slots__ = ("value",)

    def __init__(self, value: int) -> None:
        self.value = value

    def __hash__(self) -> int:
        return self.value


class KeyHasher:
    """Hashes the keys that one stream writes or reads.

    An object that equals only itself, such as a NaN, equals nothing once it has been copied. Each
    gets a hash of its own, from `seed` and the order in which they come, so that many of them
    neither crowd one partition nor are all compared with each other.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._count = 0
        self._unique: dict[int, tuple[object, int]] = {}
        self._prune_at = _FEWEST_TO_PRUNE
        self._last_hashed: object = None
        self._thread = 0
        self._storing_addresses: set[type] = set()  # Classes whose stored hashes have held one.
        # Whether `hash` gave the last partition function another answer than Python's own would.
        self.has_changed_hashes = False

    def hash_other(self, key: Any) -> int:
        """The hash of a key, or of a tuple's element, that the engine does not know."""
        self._last_hashed = None
        result = self._stable_hash(key)
        # An object that equals a tuple must get the tuple's hash, for which PySpark has a formula
        # of its own. Its `__hash__` has shown which tuple that would be.
        twin = tuple(key) if isinstance(key, tuple) else self._last_hashed
        if type(twin) is tuple and _is_equal(key, twin) and self._is_hash_of(twin, key, result):
            return _native.portable_hash(twin, self.hash_other)
        return result

    def _is_hash_of(self, twin: tuple[Any, ...], key: object, result: int) -> bool:
        return _python_hash(twin) == _python_hash(key) or self._stable_hash(twin) == result

    def choose(self, partition_function: Callable[[Any], int], key: Any) -> int:
        """Calls the user's function, which may use `hash`."""
        self.has_changed_hashes = False
        if partition_function is _python_hash:
            return self._stable_hash(key)
        return self._call(partition_function, key, self._hash_for_partition_function)

    def check(self, key: object, its_copy: object) -> None:
        """Is called for a key that arrived under another hash than it has here."""
        if key == its_copy:
            raise _differing_hash(key)

    def _stable_hash(self, thing: Any) -> int:
        if _is_plain(thing):
            return _python_hash(thing)
        if thing is None:
            return _HASH_OF_NONE
        kind: Any = type(thing)
        method = kind.__hash__
        if method is tuple.__hash__:
            parts: Any = [x if _is_plain(x) else _Hashed(self._stable_hash(x)) for x in thing]
            return _python_hash(tuple(parts))
        if method is frozenset.__hash__:
            return _python_hash(frozenset([_Hashed(self._stable_hash(part)) for part in thing]))
        own = _python_hash(thing)  # An object that remembers its hash must remember this one.
        if kind.__eq__ is object.__eq__ and not isinstance(thing, enum.Enum):
            return self._hash_of_identity(thing)
        if type(method) is not types.WrapperDescriptorType:
            result = self._call(_python_hash, thing, self._hash_for_hash_method)
            if result == own and (finder := finder_for(kind)):
                return self._hash_from_stored(thing, own, finder.find(thing))
            return result
        if (parts := _parts_of(thing)) is not None:
            return self._stable_hash(parts)
        return own if thing == thing else self._unique_hash(thing)

    def _hash_from_stored(self, thing: object, own: int, stored: StoredHash | None) -> int:
        """The hash of an object that may have stored `own`.

        It stays `own` unless that differs between processes, since the source may be found for one
        key and not for an equal one, as with `hash((name.lower(), None))`.
        """
        kind = type(thing)
        if stored and stored.value == own:
            result = self._stable_hash(stored.source) if _may_move(stored.source) else own
            if result != own:
                self._storing_addresses.add(kind)
            return result
        if kind in self._storing_addresses:
            raise _differing_hash(thing)
        return own

    def _hash_of_identity(self, thing: Any) -> int:
        if isinstance(thing, type | types.ModuleType):
            return _python_hash(thing.__name__)
        if name := name_of(thing):
            if isinstance(thing, types.FunctionType) and not _pickling.is_driver:
                key_functions.add(thing)
            return _python_hash(name)
        if isinstance(thing, types.FunctionType):
            is_importable = "<" not in thing.__qualname__
            return _python_hash(thing.__qualname__) if is_importable else self._unique_hash(thing)
        if id(thing) in self._unique or copy.copy(thing) is not thing:
            return self._unique_hash(thing)
        # It is a singleton, such as a time zone, which a pickle finds again by these arguments.
        reduced = thing.__reduce_ex__(2)
        arguments = (reduced,) if isinstance(reduced, str) else reduced[1]
        return _python_hash((type(thing).__name__, *filter(_is_plain, arguments)))

    def _unique_hash(self, thing: object) -> int:
        if id(thing) not in self._unique:
            if len(self._unique) >= self._prune_at:
                self._prune()
            self._count += 1
            self._unique[id(thing)] = thing, _python_hash((self._seed, self._count))
        return self._unique[id(thing)][1]

    def _prune(self) -> None:
        """Drops the objects that only the table refers to, since those cannot come again."""
        alone = (object(), 0)
        least = sys.getrefcount(alone[0])
        self._unique = {k: v for k, v in self._unique.items() if sys.getrefcount(v[0]) > least}
        self._prune_at = max(2 * len(self._unique), _FEWEST_TO_PRUNE)

    def _call(self, function: Callable[[Any], int], key: Any, replacement: _Hash) -> int:
        """Calls a function of the user's, while `replacement` stands in for the built-in `hash`.

        Only that function knows which parts of the key count, and it passes them to `hash`.
        """
        with _replacing_hash:
            outer, self._thread = builtins.hash, threading.get_ident()
            builtins.hash = replacement
            try:
                return function(key)
            finally:
                builtins.hash = outer

    def _hash_for_hash_method(self, thing: object, /) -> int:
        if threading.get_ident() != self._thread:
            return _python_hash(thing)
        if _is_plain(thing):
            result = _python_hash(thing)
        elif sys._getframe(2).f_code is not _CALL and _is_for_lookup(sys._getframe(1), False):
            return _python_hash(thing)
        else:
            result = self._stable_hash(thing)
        self._last_hashed = thing
        return result

    def _hash_for_partition_function(self, thing: object, /) -> int:
        own = _python_hash(thing)
        if threading.get_ident() != self._thread or _is_for_lookup(sys._getframe(1), True):
            return own
        result = self._stable_hash(thing)
        self.has_changed_hashes = self.has_changed_hashes or result != own
        return result


_CALL = KeyHasher._call.__code__


def _differing_hash(key: object) -> Exception:
    return _native.UsageError(
        f"the hash of the key {key!r:.200} differs between processes, so equal keys would not meet;"
        " make its __hash__ call hash() on a tuple of its fields each time, and not id()"
    )


def _is_for_lookup(frame: types.FrameType, is_in_partition_function: bool) -> bool:
    """Whether the frame calls `hash` for a dict or a set, which needs Python's own answer.

    The user's function may look a part of its key up. The dict then calls that part's `__hash__`,
    though no code on the way names that method, as `super().__hash__()` would.
    """
    while (caller := frame.f_back) is not None:
        if caller.f_code is _CALL:
            return False
        if caller.f_globals is globals():  # `KeyHasher` itself wants the object's own hash.
            return True
        if _is_hash_method(frame) and (
            is_in_partition_function or "__hash__" not in caller.f_code.co_names
        ):
            return True
        frame = caller
    return False


def _is_hash_method(frame: types.FrameType) -> bool:
    code = frame.f_code
    if code.co_name == "__hash__" or code.co_argcount != 1:
        return code.co_name == "__hash__"
    # It may be a function of another name, as in `__hash__ = lambda self: ...`. The class's own
    # helpers do not count, since they are not its `__hash__`.
    method = type(frame.f_locals.get(code.co_varnames[0])).__hash__
    return getattr(method, "__code__", None) is code


def _may_move(source: object) -> bool:
    """Whether Python's hash of it may differ between the workers."""
    if isinstance(source, tuple | frozenset):
        return any(map(_may_move, source))
    return _NONE_MOVES if source is None else not _is_plain(source)


def _is_equal(key: object, twin: tuple[Any, ...]) -> bool:
    try:
        return bool(key == twin)
    except Exception:  # Many an `__eq__` expects an instance of its own class.
        return False


def _parts_of(thing: Any) -> object:
    """What to hash in place of a built-in object whose own hash may come from an address."""
    if isinstance(thing, _HASHED_BY_NAME):
        return getattr(thing, "__name__", "")
    if isinstance(thing, range):
        size = len(thing)
        return size, thing.start if size else None, thing.step if size > 1 else None
    if isinstance(thing, types.GenericAlias):
        return thing.__origin__, thing.__args__
    if isinstance(thing, types.UnionType):
        return frozenset(thing.__args__)
    return None


class _ForgetfulHasher(KeyHasher):
    def _unique_hash(self, thing: object) -> int:
        return 0


_shared_hasher = _ForgetfulHasher(0)


def hash_seed() -> str | None:
    """The seed of this process's hashes of strings, unless it is random.

    Python reads it as it starts, so what the program has put into os.environ does not count.
    """
    with open("/proc/self/environ", "rb") as variables:
        found = re.search(rb"(?:^|\0)PYTHONHASHSEED=(\d+)\0", variables.read())
    return found[1].decode() if found else None


@functools.cache
def _has_random_seed() -> bool:
    return hash_seed() is None


def _is_of_numbers(key: object) -> bool:
    if isinstance(key, tuple):
        return all(map(_is_of_numbers, key))
    return key is None or isinstance(key, int | float)


def portable_hash(x: object) -> int:
    """The hash that chooses a key's partition. It is the same in every task."""
    if _pickling.is_driver and _has_random_seed() and not _is_of_numbers(x):
        raise _native.UsageError(
            "this process hashes strings with a random seed, unlike the tasks; run the program with"
            " iskra submit, or with PYTHONHASHSEED=0"
        )
    return _native.portable_hash(x, _shared_hasher.hash_other)


def partition_of(key: object, partition_function: Callable[[Any], int], partitions: int) -> int:
    return _shared_hasher.choose(partition_function, key) % partitions

"""Hashes keys in the same way in every process.

A shuffle is right only if keys that Python calls equal get one hash, whichever worker hashes them.
Python's own `hash` does not promise that. It takes the hash of a class, a function, a NaN and,
before 3.12, None from the object's address. So the hash of whatever holds one of them, such as a
frozenset or a dataclass, differs between workers. This module keeps these invariants:

1. Equal keys get one *stable hash* in every process. Each part whose own hash is an address gets a
   substitute: a constant for None, the hash of its name for a class, and so on.
2. All other parts keep Python's own hash, so that a key lands in the partition that it has in
   PySpark. For strings that relies on all workers having the same PYTHONHASHSEED.
3. No address reaches a hash, so a task that is retried sends each record to the same partition.
4. Dicts and sets never see a stable hash. They were filled with Python's own hashes, and a lookup
   with any other would miss.

Only a class's own `__hash__` knows which of its fields count. So that method is called while the
built-in `hash` is replaced by the stable one. For `hash((self.city, None))`, the replacement hashes
the tuple as Python would, but with the constant in the place of None's hash.

A `__hash__` that uses `id` breaks the first invariant all the same. The reader of a grouping
therefore hashes each pickled key again, and fails the job if the result differs from the writer's.
A hash that an object has stored needs more care, and `_stored_hashes` says what can be done for it.

python/native/keyed.cpp hashes *plain* keys by itself: strings, bytes, numbers other than NaN, and
tuples of them. It calls a `KeyHasher` for the rest.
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
from iskra._stored_hashes import StoredHash, source_finder_for

_Hash = Callable[[object], int]

_python_hash = hash
_is_plain = _native.is_plain
_HASH_OF_NONE = 0xFCA86420  # Python itself uses this constant from 3.12 on.
# A Python that is not position-independent, such as Debian's, has None at the same low address in
# every process.
_NONE_HASH_VARIES = hash(None) != _HASH_OF_NONE and id(None) >= 1 << 32
_MIN_SIZE_TO_PRUNE = 1024
# The hash of these types holds an address, and `__name__` tells most of their instances apart.
_HASHED_BY_NAME = (types.ModuleType, types.BuiltinFunctionType, types.MethodType)
_builtin_hash_lock = threading.RLock()


class _FixedHash:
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

    Native code uses `hash_other`, `choose`, `check` and `has_changed_hashes` by name.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._count = 0
        # By id, the objects that have a unique hash. Holding one keeps its id from being reused.
        self._unique: dict[int, tuple[object, int]] = {}
        self._prune_at = _MIN_SIZE_TO_PRUNE
        self._last_hashed: object = None  # What the key's `__hash__` last passed to `hash`.
        self._thread = 0  # The thread for which `hash` is replaced.
        # The classes of which some instance has stored a hash that holds an address.
        self._types_storing_addresses: set[type] = set()
        # Whether, in the last call of `choose`, `hash` gave an answer that Python's own would not.
        self.has_changed_hashes = False

    def hash_other(self, key: Any) -> int:
        """Returns the hash of a key, or of a tuple's element, that native code cannot hash."""
        self._last_hashed = None
        result = self._stable_hash(key)
        # An object that equals a tuple must get the tuple's hash, for which PySpark has a formula
        # of its own. The tuple to compare with is the one that the key's `__hash__` has hashed.
        as_tuple = tuple(key) if isinstance(key, tuple) else self._last_hashed
        if (
            type(as_tuple) is tuple
            and _is_equal(key, as_tuple)
            and self._is_hash_of(as_tuple, key, result)
        ):
            return _native.portable_hash(as_tuple, self.hash_other)
        return result

    def _is_hash_of(self, as_tuple: tuple[Any, ...], key: object, result: int) -> bool:
        """Returns whether the key hashes as the tuple does, by Python's hash or the stable one."""
        return _python_hash(as_tuple) == _python_hash(key) or self._stable_hash(as_tuple) == result

    def choose(self, partition_function: Callable[[Any], int], key: Any) -> int:
        """Returns what the user's partition function gives for a key, with `hash` made stable."""
        self.has_changed_hashes = False
        if partition_function is _python_hash:
            return self._stable_hash(key)
        return self._call(partition_function, key, self._hash_for_partition_function)

    def check(self, key: object, its_copy: object) -> None:
        """Is called for a key that has arrived under another hash than it has here.

        That is as it should be for a key that does not equal its own copy, such as a NaN. For any
        other, it raises UsageError.
        """
        if key == its_copy:
            raise _differing_hash(key)

    def _stable_hash(self, thing: Any) -> int:
        """Returns what `hash(thing)` would if no part of the object were hashed by its address."""
        if _is_plain(thing):
            return _python_hash(thing)
        if thing is None:
            return _HASH_OF_NONE
        kind: Any = type(thing)
        method = kind.__hash__
        if method is tuple.__hash__:
            parts: Any = [x if _is_plain(x) else _FixedHash(self._stable_hash(x)) for x in thing]
            return _python_hash(tuple(parts))
        if method is frozenset.__hash__:
            return _python_hash(frozenset([_FixedHash(self._stable_hash(part)) for part in thing]))
        # This call comes first, so that an object that caches its hash caches Python's own.
        own = _python_hash(thing)
        if kind.__eq__ is object.__eq__ and not isinstance(thing, enum.Enum):
            return self._hash_of_identity(thing)
        if type(method) is not types.WrapperDescriptorType:  # The method is written in Python.
            result = self._call(_python_hash, thing, self._hash_for_hash_method)
            if result == own and (finder := source_finder_for(kind)):
                return self._hash_from_stored(thing, own, finder.find(thing))
            return result
        if (parts := _parts_of(thing)) is not None:
            return self._stable_hash(parts)
        return own if thing == thing else self._unique_hash(thing)

    def _hash_from_stored(self, thing: object, own: int, stored: StoredHash | None) -> int:
        """Returns the stable hash of an object whose `__hash__` may return a stored number, `own`.

        The result stays `own` unless that differs between processes. The reason is that the source
        may be found for one key and not for an equal one, as with `hash((name.lower(), None))`.
        Raises UsageError if the source is not found, and other instances of the class have stored
        addresses.
        """
        kind = type(thing)
        if stored and stored.value == own:
            result = self._stable_hash(stored.source) if _hash_may_vary(stored.source) else own
            if result != own:
                self._types_storing_addresses.add(kind)
            return result
        if kind in self._types_storing_addresses:
            raise _differing_hash(thing)
        return own

    def _hash_of_identity(self, thing: Any) -> int:
        """Returns the stable hash of an object that equals only itself, from its name if any."""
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
        # The object is a singleton, such as a time zone, which a pickle finds by these arguments.
        reduced = thing.__reduce_ex__(2)
        arguments = (reduced,) if isinstance(reduced, str) else reduced[1]
        return _python_hash((type(thing).__name__, *filter(_is_plain, arguments)))

    def _unique_hash(self, thing: object) -> int:
        """Returns a hash that this very object keeps throughout the stream, and no copy shares."""
        if id(thing) not in self._unique:
            if len(self._unique) >= self._prune_at:
                self._prune()
            self._count += 1
            self._unique[id(thing)] = thing, _python_hash((self._seed, self._count))
        return self._unique[id(thing)][1]

    def _prune(self) -> None:
        """Drops the objects that only the table refers to, since those cannot come again."""
        alone = (object(), 0)  # This shows the count of references that such an object has.
        least = sys.getrefcount(alone[0])
        self._unique = {k: v for k, v in self._unique.items() if sys.getrefcount(v[0]) > least}
        self._prune_at = max(2 * len(self._unique), _MIN_SIZE_TO_PRUNE)

    def _call(self, function: Callable[[Any], int], key: Any, replacement: _Hash) -> int:
        """Calls a function of the user's, while `replacement` stands in for the built-in `hash`.

        Only that function knows which parts of the key count, and it passes them to `hash`.
        """
        with _builtin_hash_lock:
            outer, self._thread = builtins.hash, threading.get_ident()
            builtins.hash = replacement
            try:
                return function(key)
            finally:
                builtins.hash = outer

    def _hash_for_hash_method(self, thing: object, /) -> int:
        """Replaces the built-in `hash` while a key's `__hash__` runs.

        The replacement is seen by the whole process, so other threads must get Python's own answer.
        """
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
        """Replaces the built-in `hash` while the user's partition function runs."""
        own = _python_hash(thing)
        if threading.get_ident() != self._thread or _is_for_lookup(sys._getframe(1), True):
            return own
        result = self._stable_hash(thing)
        self.has_changed_hashes = self.has_changed_hashes or result != own
        return result


# A walk up the stack stops at this code, since the user's function was called from there.
_CALL = KeyHasher._call.__code__


def _differing_hash(key: object) -> Exception:
    return _native.UsageError(
        f"the hash of the key {key!r:.200} differs between processes, so equal keys would not meet;"
        " make its __hash__ call hash() on a tuple of its fields each time, and not id()"
    )


def _is_for_lookup(frame: types.FrameType, is_in_partition_function: bool) -> bool:
    """Returns whether the frame calls `hash` for a dict or a set, which needs Python's own answer.

    The user's function may look a part of its key up in a dict, which then calls that part's
    `__hash__`. Such a call shows on the stack as a `__hash__` whose caller does not mention that
    method, as a caller that says `super().__hash__()` would.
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
    """Returns whether the frame is running the `__hash__` of some object."""
    code = frame.f_code
    if code.co_name == "__hash__" or code.co_argcount != 1:
        return code.co_name == "__hash__"
    # A `__hash__` may have another name, as in `__hash__ = lambda self: ...`. So this compares the
    # frame's code with the `__hash__` of its only argument.
    method = type(frame.f_locals.get(code.co_varnames[0])).__hash__
    return getattr(method, "__code__", None) is code


def _hash_may_vary(source: object) -> bool:
    """Returns whether Python's own hash of the object may differ between workers."""
    if isinstance(source, tuple | frozenset):
        return any(map(_hash_may_vary, source))
    return _NONE_HASH_VARIES if source is None else not _is_plain(source)


def _is_equal(key: object, as_tuple: tuple[Any, ...]) -> bool:
    try:
        return bool(key == as_tuple)
    except Exception:  # Many an `__eq__` expects an instance of its own class.
        return False


def _parts_of(thing: Any) -> object:
    """Returns what to hash in place of a built-in object whose hash may come from an address.

    For any other object, it returns None.
    """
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


class _StatelessHasher(KeyHasher):
    """Serves the calls from outside a stream, and so gives all unique objects the same hash."""

    def _unique_hash(self, thing: object) -> int:
        return 0


_shared_hasher = _StatelessHasher(0)


def hash_seed() -> str | None:
    """Returns the seed with which this process hashes strings, or None if the seed is random.

    Python reads the seed as it starts, so what the program has put into `os.environ` does not
    count.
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
    """Returns the hash that chooses a key's partition by default. It is the same in every task.

    On a driver that was started without PYTHONHASHSEED, it raises UsageError for a key that holds
    anything but numbers and None, because the result could differ from that of the tasks.
    """
    if _pickling.is_driver and _has_random_seed() and not _is_of_numbers(x):
        raise _native.UsageError(
            "this process hashes strings with a random seed, unlike the tasks; run the program with"
            " iskra submit, or with PYTHONHASHSEED=0"
        )
    return _native.portable_hash(x, _shared_hasher.hash_other)


def partition_of(key: object, partition_function: Callable[[Any], int], partitions: int) -> int:
    """Returns the index of the partition to which a shuffle would send the key."""
    return _shared_hasher.choose(partition_function, key) % partitions

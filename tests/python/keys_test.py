"""Keys that Python calls equal meet, and no others, whichever processes have hashed them."""

import dataclasses
import datetime
import enum
import math
import os
import pathlib
import subprocess
import sys
import typing
import unittest
import uuid
import zoneinfo
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from operator import add

from support import Case

from iskra import JobError
from iskra.rdd import portable_hash

# Each task gets a new process, and so new addresses.
FRESH_WORKERS = {"spark.python.worker.reuse": False}


@dataclasses.dataclass(frozen=True)
class Pair:
    a: object
    b: object = None
    note: str = dataclasses.field(default="", compare=False)


class Named(typing.NamedTuple):
    a: object


class Caseless(typing.NamedTuple):
    word: str

    def __eq__(self, other):
        return isinstance(other, Caseless) and self.word.lower() == other.word.lower()

    def __hash__(self):
        return hash(self.word.lower())


def hash_of_fields(thing):
    return hash((type(thing), *vars(thing).values()))


class Custom:
    def __init__(self, a):
        self.a = a

    def __eq__(self, other):
        return type(other) is type(self) and self.a == other.a

    def __hash__(self):
        return hash_of_fields(self)


class Version:
    def __init__(self, *parts):
        self.parts = parts

    def __eq__(self, other):
        return self.parts == getattr(other, "parts", other)

    def __hash__(self):
        return hash(self.parts)


class Stored:
    def __init__(self, a, b):
        self.a, self.b, self.hash = a, b, hash((a, b))

    def __eq__(self, other):
        return hash(self) == hash(other) and (self.a, self.b) == (other.a, other.b)

    def __hash__(self):
        return self.hash


class StoredInSlots:
    __slots__ = ("a", "b", "hash")
    __eq__, __hash__ = Stored.__eq__, Stored.__hash__

    def __init__(self, a, b):
        self.a, self.b, self.hash = a, b, hash((b, StoredInSlots, a))


class StoredLazily:
    __eq__ = Stored.__eq__

    def __init__(self, a, b):
        self.a, self.b, self.known = a, b, None

    def __hash__(self):
        if self.known is None:
            self.known = hash((type(self), self.a, self.b))
        return self.known


@dataclasses.dataclass(frozen=True, slots=True)
class StoredInDataclass:
    a: object
    b: object
    known: int = dataclasses.field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "known", hash((self.a, self.b)))

    def __hash__(self):
        return self.known


class Color(enum.Enum):
    RED = None
    BLUE = 1


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Category:
    pass


def double(x):
    return 2 * x


UNKNOWN, ABSENT, FOOD, TOOLS = object(), object(), Category(), Category()
LAMBDAS = [lambda: 1, lambda: 1]


def atoms():
    noon = datetime.datetime(2024, 1, 1, 12, tzinfo=datetime.UTC)
    numbers = [1, 1.0, True, Decimal(1), Fraction(1), 1 + 0j, 0.5, Decimal("0.50"), Fraction(1, 2)]
    times = [noon, noon.astimezone(datetime.timezone(datetime.timedelta(hours=3))), noon.date()]
    classes = [int, Decimal, Pair, Color, type(None), list[int], int | None, typing.Optional[int]]  # noqa: UP045
    functions = [len, math.sin, str.lower, os.path.join, double, *LAMBDAS, math]
    members = [Color.RED, Color.BLUE, Access(0), Access.READ | Access.WRITE, ...]
    others = [uuid.UUID(int=1), pathlib.PurePath("a"), range(0), range(3, 3), range(1), "a", b"b"]
    own = [Caseless("a"), Caseless("A"), Version(1, None), (1, None), Named(None), (None,)]
    zones = [zoneinfo.ZoneInfo("UTC")] if "UTC" in zoneinfo.available_timezones() else []
    zeros = [None, 0.0, -0.0, 2**70, 2.0**70]
    return [*numbers, *times, *classes, *functions, *members, *others, *own, *zones, *zeros]


def keys():
    wrappers = (
        lambda x: x,
        lambda x: (x, None),
        lambda x: frozenset([x, None]),
        lambda x: Pair(x, note=str(os.getpid())),
        lambda x: Custom(Pair(frozenset([Named(x)]))),
    )
    return [wrap(atom) for wrap in wrappers for atom in atoms()]


class Keys(Case):
    def test_equal_keys_meet_whatever_is_inside_them(self):
        sc = self.context(**FRESH_WORKERS)
        first = {}
        for place, key in enumerate(keys()):
            first.setdefault(key, []).append(place)
        expected = sorted(sorted(places * 3) for places in first.values())
        made = sc.range(2, numSlices=2).flatMap(lambda _: [(k, i) for i, k in enumerate(keys())])
        pairs = made + sc.parallelize([(key, i) for i, key in enumerate(keys())], 1)
        for groups in (
            pairs.groupByKey(3),
            pairs.mapValues(lambda i: [i]).reduceByKey(add, 3),
            pairs.partitionBy(3).groupByKey(3),
            pairs.groupByKey(3, hash),
            pairs.groupByKey(3, lambda key: hash((key, None))),
            pairs.groupByKey(3, lambda key: portable_hash((0, key))),
        ):
            self.assertEqual(sorted(groups.values().map(sorted).collect()), expected)
        self.assertEqual(pairs.join(pairs, 2).count(), sum(len(each) ** 2 for each in expected))
        self.assertEqual(pairs.keys().distinct(2).countByValue(), Counter(first.keys()))

    def test_the_driver_knows_each_keys_partition(self):
        placed = self.context().parallelize([(key, 0) for key in keys()], 2).partitionBy(7)
        for partition, pairs in enumerate(placed.glom().collect()):
            self.assertEqual({placed.partitioner(key) for key, _ in pairs}, {partition})

    def test_a_partition_function_can_look_its_key_up(self):
        places = {Pair(int): 1, Pair(None): 2}
        pairs = self.context().parallelize([(key, 0) for key in places], 1)
        placed = pairs.partitionBy(3, lambda key: places.get(key, 0)).keys().glom().collect()
        self.assertEqual(placed, [[], [Pair(int)], [Pair(None)]])

    def test_an_object_of_the_driver_that_equals_only_itself_is_one_key(self):
        sc, things = self.context(**FRESH_WORKERS), [UNKNOWN, ABSENT, FOOD, TOOLS]
        table = sc.broadcast(things)
        pairs = sc.union(
            [
                sc.range(8, numSlices=2).map(lambda i: (things[i % 4], i % 4)).cache(),
                sc.range(4, numSlices=1).map(lambda i: (table.value[i], i)),
                sc.parallelize([(thing, i) for i, thing in enumerate(things)], 1),
            ]
        )
        groups = pairs.groupByKey(2).values().map(list)
        self.assertEqual(sorted(groups.collect()), [[i] * 4 for i in range(4)])

    def test_keys_that_equal_nothing_stay_apart_and_spread_out(self):
        sc = self.context("local[1]", **{"spark.executor.memory": "1m"})
        for make, count in (
            (lambda: float("nan"), 40_000),
            (lambda: (1, float("nan")), 4000),
            (lambda: Pair(float("nan")), 4000),
            (lambda: Decimal("nan"), 4000),
            (lambda: complex("nan"), 4000),
            (Category, 4000),
            (object, 4000),
        ):
            with self.subTest(make()):
                pairs = sc.range(count, numSlices=2).map(lambda i, make=make: (make(), i))
                sizes = pairs.reduceByKey(add, 4).glom().map(len).collect()
                self.assertEqual(sum(sizes), count)
                self.assertGreater(min(sizes), count / 5)
                self.assertEqual(pairs.groupByKey().count(), count)
                self.assertEqual(pairs.join(pairs).count(), 0)

    def test_one_nan_object_is_one_key_within_a_partition_as_in_a_dict(self):
        pairs = (
            self.context()
            .range(5000, numSlices=1)
            .map(lambda i: (i % 2 * math.inf if i % 4 else math.nan, 1))
        )
        for counts in (pairs.reduceByKey(add), pairs.groupByKey().mapValues(len)):
            self.assertEqual(Counter(counts.values().collect()), {2500: 1, 1250: 1, 1: 1250})

    def test_a_hash_that_differs_between_processes_is_refused(self):
        class Local(Custom):
            def __hash__(self):
                return os.getpid()

        pairs = self.context(**FRESH_WORKERS).range(2).map(lambda _: (Local(1), 1))
        with self.assertRaisesRegex(
            JobError, "hash of the key .*Local.* differs between processes"
        ):
            pairs.reduceByKey(add).collect()

    def test_equal_keys_with_a_stored_hash_meet_wherever_they_were_made(self):
        sc = self.context(**FRESH_WORKERS)
        for kind in (Stored, StoredInSlots, StoredLazily, StoredInDataclass):
            with self.subTest(kind.__name__):

                def make(i, kind=kind):
                    key = kind(("a", None, Pair, kind("b", None))[i % 4], None)
                    if i % 3 and hasattr(key, "__dict__"):
                        key.note = i
                    hash(key)
                    return key

                made = sc.range(12, numSlices=2).map(make)
                keys = (
                    made + made.map(lambda key: key).cache() + sc.parallelize(map(make, range(4)))
                )
                pairs = keys.coalesce(3).map(lambda key: (key, 1))
                self.assertEqual(pairs.groupByKey(3).values().map(len).collect(), [7] * 4)
                counts = pairs.reduceByKey(add, 3).collectAsMap()
                self.assertEqual(counts, {make(i): 7 for i in range(4)})

    def test_a_stored_hash_of_computed_values_needs_no_source(self):
        class Folded(Stored):
            def __init__(self, a):
                self.a, self.b, self.hash = a, 1, hash((a.lower(), 1))

            def __eq__(self, other):
                return self.a.lower() == other.a.lower()

            __hash__ = Stored.__hash__

        words = self.context(**FRESH_WORKERS).parallelize(["oslo", "Oslo", "OSLO", "rome"], 2)
        self.assertEqual(words.map(Folded).distinct(3).count(), 2)

    def test_a_stored_address_is_refused_if_its_source_is_found_for_only_some_keys(self):
        class Folded(Stored):
            def __init__(self, a):
                self.a, self.b, self.hash = a, 1, hash((Folded, a.lower()))

        words = self.context().parallelize(["oslo", "Oslo"], 1)
        with self.assertRaisesRegex(JobError, "differs between processes"):
            words.map(Folded).distinct().count()

    def test_a_hash_method_can_look_a_part_of_its_key_up(self):
        class ByLambda(Custom):
            __hash__ = lambda self: hash((self.a, None))  # noqa: E731

        class Inheriting(Custom):
            def __hash__(self):
                return super().__hash__()

        sc = self.context(**FRESH_WORKERS)
        for unit in (Pair, ByLambda, Inheriting):

            class Quantity:
                def __init__(self, name, unit=unit):
                    self.unit, self.aliases = unit(name), {unit("metre"): unit("m")}

                def usual(self):
                    return self.aliases.get(self.unit, self.unit)

                def __eq__(self, other):
                    return self.usual() == other.usual()

                def __hash__(self):
                    return hash(self.usual())

            with self.subTest(unit.__name__):
                quantities = sc.parallelize(["m", "metre"], 2).map(Quantity)
                self.assertEqual(quantities.distinct(3).count(), 1)

    def test_a_hash_by_id_is_fine_where_equality_is_identity(self):
        class Node:
            def __eq__(self, other):
                return self is other

            def __hash__(self):
                return id(self)

        self.assertEqual(self.context().range(50).map(lambda _: Node()).distinct().count(), 50)

    @unittest.skipUnless("NONE_HAS_AN_ADDRESS" in os.environ, "on-conda-python sets that")
    @unittest.skipIf(sys.version_info >= (3, 12), "from Python 3.12 on, None has a fixed hash")
    def test_this_python_hashes_none_differently_in_each_process(self):
        command = [sys.executable, "-c", "print(hash(None))"]
        self.assertGreater(len({subprocess.check_output(command) for _ in range(4)}), 1)


if __name__ == "__main__":
    if "PYTHONHASHSEED" not in os.environ:  # As under iskra submit.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    unittest.main()

"""Records as users have them, on the engine's own encoder, sorter and aggregator."""

import dataclasses
import enum
import functools
import gc
import math
import multiprocessing
import operator
import os
import pickle
import random
import typing
import unittest
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
from support import Case

import iskra
from iskra._runtime import _native
from iskra._scope import DRIVER
from iskra._serialization import _pickling
from iskra.sql import Row

Point = namedtuple("Point", "x y")


class Colour(enum.Enum):
    RED = 1


class AnyCase(enum.EnumMeta):
    def __getitem__(cls, name):
        return super().__getitem__(name.upper())


class Level(enum.Enum, metaclass=AnyCase):
    low = 1


class Typed(typing.NamedTuple):
    day: date


@dataclasses.dataclass
class Order:
    amount: Decimal
    colour: Colour = Colour.RED


@dataclasses.dataclass(frozen=True, slots=True)
class Slotted:
    x: int


@dataclasses.dataclass
class Restored:
    x: int

    def __setstate__(self, state):
        self.x = state["x"] + 1


class Doubled(Point):
    def __new__(cls, x, y):
        return super().__new__(cls, 2 * x, y)


def with_extra():
    order = Order(Decimal(1))
    order.note = "extra"
    return order


def described(value):
    extras = (
        (value.dtype.str, value.shape, np.isfortran(value)) if isinstance(value, np.ndarray) else ()
    )
    return type(value), repr(value), repr(getattr(value, "__dict__", None)), extras


NUMBERS = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64
    float16 float32 float64 complex64 complex128"""
WITHOUT_PICKLE = [
    date(1, 1, 1),
    datetime(9999, 12, 31, 23, 59, 59, 999999, fold=1),
    timedelta(-3, 5, 7),
    *map(Decimal, ("1.10", "-0", "1E+30", "NaN", "-Infinity")),
    Point(1, Typed(date(2026, 1, 1))),
    Order(Decimal("2.5")),
    Slotted(3),
    Level.low,
    Row(a=1, b=Row(c=[2])),
    *(np.dtype(name).type(1) for name in NUMBERS.split()),
    *(np.arange(6).astype(name).reshape(2, 3) for name in NUMBERS.split()),
    np.arange(10)[::3],
    np.array(1.5),
    np.empty((0, 4)),
]
AS_PICKLE = [
    datetime(2026, 1, 1, tzinfo=UTC),
    with_extra(),
    Restored(1),
    Doubled(1, 2),
    Row("a", "b"),
    np.asfortranarray(np.ones((2, 3))),
    np.arange(3, dtype=">i4"),
    np.array(["a"]),
    np.array([None]),
    np.array(["2026-01-01"], "datetime64[D]"),
    np.ma.masked_array([1, 2], [True, False]),
    np.datetime64("2026-01-01"),
]


class Encoding(Case):
    def test_a_value_comes_back_as_from_a_pickle_and_needs_none_if_it_is_usual(self):
        for needs_pickle, values in ((False, WITHOUT_PICKLE), (True, AS_PICKLE)):
            for value in values:
                with self.subTest(repr(value)):
                    (frame,), pickles = _pickling.frames_of([value]), []
                    _native.decode(frame, pickles.append, DRIVER.named_class)
                    self.assertEqual(bool(pickles), needs_pickle)
                    (copy,) = DRIVER.decode(frame)
                    self.assertEqual(
                        described(copy), described(pickle.loads(pickle.dumps(value, 5)))
                    )

    def test_they_cross_a_shuffle_between_processes(self):
        records = self.context("local-cluster[2,1,128]").parallelize(enumerate(WITHOUT_PICKLE), 3)
        back = records.groupByKey(2).sortByKey().values().flatMap(list).collect()
        self.assertEqual(list(map(described, back)), list(map(described, WITHOUT_PICKLE)))

    def test_a_record_that_holds_one_object_twice_still_does(self):
        for shared in (Order(Decimal(1)), np.zeros(2)):
            ((first, [second]),) = DRIVER.decode(*_pickling.frames_of([(shared, [shared])]))
            self.assertIs(first, second)

    def test_equal_keys_of_different_types_meet(self):
        keys = [1, 1.0, True, np.int32(1), np.float64(1), Fraction(1), np.uint8(1)]
        keys += [(key, None) for key in keys] + [Point(1, None), Row(a=1, b=None), -1, -2]
        keys += [Decimal("2.50"), 2.5]
        counts = self.context().parallelize(keys, 5).map(lambda k: (k, 1)).reduceByKey(operator.add)
        self.assertEqual(counts.collectAsMap(), {1: 7, (1, None): 9, -1: 1, -2: 1, 2.5: 2})


class Sorts(Case):
    def test_any_keys_come_out_as_sorted_gives_them_with_or_without_spills(self):
        draw = random.Random(1)

        def text():
            return "".join(draw.choices("a\0\1é\U0001f600\uffff", k=draw.randrange(4)))

        makers = [
            lambda _: draw.randrange(-5, 5) * 2**59,
            lambda _: draw.choice([0.0, -0.0, -1.5, math.inf, 1e-300]),
            lambda _: (text(), [text().encode()] * draw.randrange(3), draw.random() < 0.5),
            lambda _: datetime(2026, 1, 1) + timedelta(draw.uniform(-400, 400)),
            lambda _: Point(date(draw.randrange(1, 999), 1, 1), draw.randrange(3)),
            lambda i: draw.randrange(9) if i < 2500 else draw.choice([2**70, 4.5, Fraction(9, 2)]),
            lambda i: text() if i != 2000 else "\ud800",
            lambda _: Decimal(draw.randrange(99)) / 7,
        ]
        sc = self.context(**{"iskra.executor.memory": "16m"})
        for number, make in enumerate(makers):
            for padding, ascending in (("", True), ("x" * 2000, False)):
                pairs = [(make(i), i) for i in range(3000)]
                padded = sc.parallelize(pairs, 2).mapValues(lambda i, pad=padding: (i, pad))
                found = padded.sortByKey(ascending, 1 + number % 2).map(lambda p: p[1][0]).collect()
                expected = sorted(pairs, key=operator.itemgetter(0), reverse=not ascending)
                self.assertEqual(found, [i for _, i in expected], (number, ascending))

    def test_an_order_that_contradicts_itself_loses_no_record(self):
        def key_for(seed):
            choose = random.Random(seed).choice
            return lambda n: functools.cmp_to_key(lambda a, b: choose([-1, 1]))(n)

        pairs = self.context().range(100, numSlices=1).keyBy(abs)
        for seed in range(12):
            self.assertCountEqual(
                pairs.sortByKey(True, 1, key_for(seed)).keys().collect(), range(100)
            )

    def test_a_sorted_rdd_lacks_a_key_of_another_type(self):
        pairs = self.context().range(99).keyBy(abs).sortByKey(numPartitions=4)
        self.assertEqual((pairs.lookup(None), pairs.lookup(7)), ([], [7]))

    def test_keys_without_an_order_fail_and_a_key_need_not_be_picklable(self):
        sc = self.context()
        for keys in ([1, "a"], [(1, None), (1, 2)]):
            with self.assertRaisesRegex(iskra.JobError, "TypeError"):
                sc.parallelize(keys, 1).sortBy(lambda key: key).collect()
        pairs = sc.parallelize([(1, 0), (3, 0), (2, 0)], 1)
        backwards = pairs.sortByKey(keyfunc=lambda k: functools.cmp_to_key(lambda a, b: b - a)(k))
        self.assertEqual(backwards.keys().collect(), [3, 2, 1])


class HotKeys(Case):
    def test_a_group_that_exceeds_the_memory_is_read_from_disk(self):
        sc, count = self.context(**{"iskra.executor.memory": "16m"}), 150_000
        # -1 and -2 have one hash, and 7 is hot too.
        pairs = sc.range(count, numSlices=3).map(
            lambda i: ((-1, -2, 7, i + 9)[i % 4], (i, "x" * 200))
        )

        def summary(group):
            numbers = [i for i, _ in group]
            assert group == list(group) == group[:] == list(reversed(group))[::-1]
            return isinstance(group, list), len(group), numbers == sorted(numbers), group[-1][0]

        groups = pairs.groupByKey(1).mapValues(summary).collectAsMap()
        self.assertEqual(len(groups), 3 + count // 4)
        for place, key in enumerate((-1, -2, 7)):
            self.assertEqual(groups[key], (False, count // 4, True, count - 4 + place))
        joined = sc.parallelize([(-1, "a"), (-1, "b"), (7, "c"), (0, "d")]).fullOuterJoin(pairs, 2)
        self.assertEqual(
            joined.map(lambda row: row[1][0]).countByValue(),
            {"a": count // 4, "b": count // 4, "c": count // 4, "d": 1, None: count // 2},
        )

    def test_many_nan_keys_are_not_compared_with_each_other(self):
        compared = (sc := self.context()).accumulator(0)

        class Nan(float):
            __hash__ = float.__hash__

            def __eq__(self, other):
                compared.add(1)
                return False

        keys = sc.range(3000, numSlices=2).map(lambda _: (Nan("nan"), 1))
        self.assertEqual(keys.reduceByKey(operator.add).count(), 3000)
        self.assertLess(compared.value, 10 * 3000)


class Vectors(iskra.AccumulatorParam):
    merged_on_driver = 0

    def zero(self, value):
        return np.zeros_like(value)

    def addInPlace(self, value1, value2):
        Vectors.merged_on_driver += 1
        return value1 + value2


class Workers(Case):
    def test_records_that_leave_cycles_are_collected_soon(self):
        def leave_cycle(_):
            cycle = [[] for _ in range(20)]
            for part in cycle:
                part.append(cycle)
            return gc.get_count()[0]

        waiting = self.context().range(50_000, numSlices=1).map(leave_cycle)
        self.assertLess(waiting.max(), 2000)

    def test_a_deep_lineage_keeps_its_worker(self):
        deep = self.context("local[1]").range(4, numSlices=4)
        for _ in range(300):
            deep = deep.coalesce(4).union(deep.ctx.emptyRDD())
        pids = deep.map(lambda _: os.getpid())
        self.assertEqual(len({*pids.collect(), *pids.collect()}), 1)

    def test_a_tree_merges_on_the_executors_and_in_order(self):
        sc = self.context(**{"spark.driver.maxResultSize": "32m"})
        numbers = sc.range(25, numSlices=25)
        total = numbers.treeAggregate(np.zeros(250_000), operator.add, operator.add)
        self.assertEqual(set(total), {300})
        for depth in (1, 2, 5):
            self.assertEqual(
                numbers.map(lambda x: [x]).treeReduce(operator.add, depth), [*range(25)]
            )

    def test_an_accumulator_sends_one_term_for_each_task_which_is_merged_at_once(self):
        sc = self.context()
        total, Vectors.merged_on_driver = sc.accumulator(np.zeros(3), Vectors()), 0
        lines = sc.range(20_000, numSlices=2).map(lambda _: total.add(np.ones(3)) or "x" * 500)
        lines.repartition(2).count()
        self.assertEqual(Vectors.merged_on_driver, 2)
        self.assertEqual(list(total.value), [20_000] * 3)

    def test_what_a_stream_adds_counts_though_it_is_not_read_to_its_end(self):
        spark = iskra.sql.SparkSession(sc := self.context())
        started = sc.accumulator(0)
        rows = sc.range(100_000, numSlices=1).mapPartitions(lambda x: started.add(1) or zip(x))
        rows.coalesce(1).first()
        spark.createDataFrame(rows, "n long").first()
        self.assertEqual(started.value, 2)

    def test_a_forked_driver_is_refused_and_a_forked_task_reads_broadcasts(self):
        sc = self.context()
        numbers, table = sc.range(3), sc.broadcast([Order(Decimal(5))])

        def refused():
            self.assertRaisesRegex(iskra.UsageError, "forked child", numbers.count)

        child = multiprocessing.get_context("fork").Process(target=refused)
        child.start()
        child.join()
        self.assertEqual(child.exitcode, 0)

        def fork(_):
            if (pid := os.fork()) == 0:
                try:
                    os._exit(int(table.value[0].amount))
                finally:
                    os._exit(1)
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

        self.assertEqual(numbers.map(fork).collect(), [5, 5, 5])

    def test_statistics_of_arrays_and_the_threads_of_numpy(self):
        sc, table = self.context(), np.arange(20.0).reshape(10, 2) ** 2
        stats = sc.parallelize(table, 12).stats()
        for found, reduce in zip(
            (stats.mean(), stats.stdev(), stats.min(), stats.max()),
            (np.mean, np.std, np.min, np.max),
            strict=True,
        ):
            np.testing.assert_allclose(found, reduce(table, axis=0))
        threads = sc.range(1).map(lambda _: os.environ["OMP_NUM_THREADS"]).first()
        self.assertEqual(threads, os.environ.get("OMP_NUM_THREADS", "1"))

    def test_distinct_records_are_estimated_from_a_sketch(self):
        numbers = (sc := self.context()).range(300_000, numSlices=9)
        for records, exact in (
            (numbers, 300_000),
            (numbers.map(lambda i: (i % 300, str(i % 7))), 2100),
        ):
            self.assertAlmostEqual(records.countApproxDistinct() / exact, 1, delta=0.05)
        atoms = [
            *range(-9, 9),
            -1.0,
            -2.0,
            0.5,
            2**60,
            2**61 - 1,
            10**400,
            "",
            b"",
            "a",
            b"a",
            None,
            (),
        ]
        few = [*atoms, Decimal(-1), *((a, b) for a in atoms for b in atoms)]
        self.assertEqual(sc.parallelize(few).countApproxDistinct(), len(set(few)))
        self.assertEqual(sc.emptyRDD().countApproxDistinct(), 0)


if __name__ == "__main__":
    unittest.main()

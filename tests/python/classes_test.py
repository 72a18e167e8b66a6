"""The classes, functions and globals of the main script, which this file is when it runs."""

import abc
import collections
import dataclasses
import enum
import functools
import math
import os
import pickle
import subprocess
import sys
import threading
import typing
import unittest
from operator import add
from pathlib import Path

from support import Case

from iskra import TaskContext

RATES = {}
day = None


class Order:
    def __init__(self, amount):
        self.amount = amount

    def dollars(self):
        return self.amount * RATES.get("EUR", 1)

    def today(self):
        return day


def convert(orders):
    RATES.update(EUR=2)
    return (order.dollars() for order in orders)


@dataclasses.dataclass(frozen=True)
class Item:
    name: str

    def price(self):
        return PRICES.get(self)


PRICES = {Item("tea"): 3}


@dataclasses.dataclass
class Plain:
    shop: str
    tags: list = dataclasses.field(default_factory=list)
    _: dataclasses.KW_ONLY
    amount: int = 0
    currency: typing.ClassVar[str] = "EUR"


@dataclasses.dataclass(slots=True)
class Slotted:
    shop: str
    amount: int = 0


@dataclasses.dataclass(slots=True, frozen=True, order=True)
class Frozen:
    shop: str
    amount: int = 0


@dataclasses.dataclass(slots=True)
class Derived(Slotted):
    inner: Frozen = Frozen("x")


T = typing.TypeVar("T")


@dataclasses.dataclass
class Box(typing.Generic[T]):
    shop: T


class Typed(typing.NamedTuple):
    shop: str
    amount: int = 0

    def doubled(self):
        return 2 * self.amount


class GenericTyped(typing.NamedTuple, typing.Generic[T]):
    shop: T


class Mapped(typing.TypedDict):
    shop: str


Untyped = collections.namedtuple("Untyped", "shop amount", defaults=[0])


class Planet(enum.Enum):
    EARTH = (6, 1)
    MARS = (3, 2)
    HOME = EARTH

    def __init__(self, radius, moons):
        self.radius, self.moons = radius, moons


class Access(enum.Flag):
    READ = 1
    WRITE = 2
    BOTH = 3


class Axis(bytes, enum.Enum):
    X = (1, "across")

    def __new__(cls, number, label):
        member = bytes.__new__(cls, [number])
        member._value_, member.label = number, label
        return member


class Plugin:
    names: typing.ClassVar = []

    def __init_subclass__(cls):
        cls.names.append(cls.__name__)


class Zip(Plugin):
    pass


class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...


class Square(Shape):
    def area(self):
        return 4

    @functools.cached_property
    def twice(self):
        return 2 * self.area()


class Model:
    """Its function reaches the weight through a cell, a default, an attribute or a global."""

    def __init__(self, way):
        self.weights = weights = [0]

        def by_attribute(x):
            return by_attribute.weights[0] * x

        by_attribute.weights = weights
        names = {"__name__": "__main__", "weights": weights}
        self.predict = {
            "self": lambda x: self.weights[0] * x,
            "cell": lambda x: weights[0] * x,
            "default": lambda x, weights=weights: weights[0] * x,
            "attribute": by_attribute,
            "method": lambda x, get=weights.__getitem__: get(0) * x,
            "global": eval("lambda x: weights[0] * x", names),
        }[way]

    def fit(self, weight):
        self.weights[0] = weight
        return self


class FunctionsInRecords(Case):
    def test_each_record_keeps_the_state_of_its_function(self):
        sc = self.context()
        for way in ("self", "cell", "default", "attribute", "method", "global"):
            with self.subTest(way):
                model = Model(way)
                fitted = sc.parallelize([1, 2, 3], 3).map(model.fit)
                self.assertEqual([each.predict(10) for each in fitted.collect()], [10, 20, 30])
                given = sc.union([sc.parallelize([model.fit(w)], 1) for w in (1, 2, 3)])
                for rdd in (fitted.repartition(1), fitted.cache().coalesce(1), given.coalesce(1)):
                    found = rdd.map(lambda each, own=model: each.predict(10)).collect()
                    self.assertCountEqual(found, [10, 20, 30])

    def test_a_program_holds_a_function_and_the_copies_that_came_back(self):
        sc, models = self.context(), [Model("self")]
        for _ in range(3):
            step = sc.range(1).map(lambda _: models[-1].fit(models[-1].weights[0] + 1))
            models.append(step.first())
        found = sc.range(1).flatMap(lambda _: [each.predict(10) for each in models])
        self.assertEqual(found.collect(), [0, 10, 20, 30])

    def test_a_function_that_assigns_to_its_cell_is_copied(self):
        count = 0

        def counted():
            nonlocal count
            count += 1
            return count

        copies = self.context().range(2, numSlices=2).map(lambda _: counted).collect()
        self.assertEqual([each() for each in copies] + [count], [1, 1, 0])

    def test_a_function_is_the_readers_own_only_while_its_constants_are(self):
        sc, rate = self.context(), 1

        def scaled(x):
            return x * rate

        before = sc.parallelize([scaled], 1)
        self.assertIs(before.first(), scaled)
        rate = 2
        both = (before + sc.parallelize([scaled], 1)).coalesce(1)
        self.assertEqual(both.map(lambda f: (f(1), f is scaled)).collect(), [(1, False), (2, True)])

    def test_a_function_keeps_the_helper_that_it_had(self):
        def run(x):
            return helper(x)

        sc, parts = self.context(), []
        for helper in (lambda x: x + 1, lambda x: x + 2, abs, math.sqrt):  # noqa: B007
            parts.append(sc.parallelize([run], 1))
        found = sc.union(parts).coalesce(1).map(lambda f: f(4)).collect()
        self.assertEqual(found, [5, 6, 4, 2])

    def test_a_function_with_state_is_still_one_key(self):
        sc, functions = self.context(), [Model("cell").predict, Model("self").predict]
        made = sc.range(8, numSlices=2).map(lambda i: functions[i % 2])
        pairs = (made + sc.parallelize(functions, 2)).map(lambda function: (function, 1))
        self.assertEqual(pairs.reduceByKey(add).values().collect(), [5, 5])
        self.assertEqual(pairs.groupByKey().values().map(len).collect(), [5, 5])


class Classes(Case):
    def test_methods_and_functions_share_globals_wherever_the_instances_come_from(self):
        sc = self.context()
        made = sc.parallelize([10, 5], 1).map(Order)
        table = sc.broadcast([Order(10), Order(5)])
        for orders in (
            made,
            made.repartition(1),
            made.map(lambda order: order).cache(),
            sc.parallelize([Order(10), Order(5)], 1),
            sc.range(2, numSlices=1).map(lambda i: table.value[i]),
        ):
            self.assertEqual(orders.mapPartitions(convert).sum(), 30)
            self.assertEqual(orders.map(lambda order: order.dollars()).sum(), 15)
        self.assertEqual(RATES, {})

    def test_a_definition_that_comes_late_leaves_the_globals_that_the_task_has_set(self):
        def rebind(orders):
            global RATES
            RATES = {"EUR": 3}
            return (order.dollars() for order in orders)

        orders = self.context().parallelize([Order(1)], 1).repartition(1)
        self.assertEqual(orders.mapPartitions(rebind).sum(), 3)

    def test_what_a_task_does_to_a_class_ends_with_the_task(self):
        class Tally:
            seen: typing.ClassVar = []

            def note(self):
                type(self).seen.append(0)
                found = len(self.seen), hasattr(self, "added")
                type(self).added = True
                return found

        sc = self.context("local[1]")
        tally = sc.broadcast(Tally())
        for rdd in (
            sc.range(3, numSlices=3).map(lambda _: Tally().note()),
            sc.range(3, numSlices=3).map(lambda _: tally.value.note()),
            sc.parallelize([Tally()] * 3, 3).map(lambda each: each.note()),
        ):
            self.assertEqual(rdd.collect() + rdd.collect(), [(1, False)] * 6)

    def test_what_a_task_does_to_an_enums_members_ends_with_the_task(self):
        def visit(_):
            for member in (Planet.MARS, Access(0)):
                member.visits = getattr(member, "visits", 0) + 1
            Planet.MARS.moons += 1
            return Planet.MARS.visits, Access(0).visits, Planet.MARS.moons

        found = self.context("local[1]").range(3, numSlices=3).map(visit).collect()
        self.assertEqual(found, [(1, 1, 3)] * 3)

    def test_a_task_sees_the_drivers_virtual_subclasses_and_no_earlier_tasks(self):
        class Known:
            pass

        class Abstract(abc.ABC):  # noqa: B024
            pass

        def look(_):
            found = issubclass(Known, Abstract), issubclass(Order, Abstract)
            Abstract.register(Order)
            return *found, issubclass(Order, Abstract)

        Abstract.register(Known)
        found = self.context("local[1]").range(3, numSlices=3).map(look).collect()
        self.assertEqual(found, [(True, False, True)] * 3)

    def test_a_class_does_not_list_the_subclasses_of_earlier_tasks(self):
        numbers = self.context("local[1]").range(1)
        numbers.map(lambda _: (Square(), type("Made", (Shape,), {}).__name__)).collect()
        self.assertEqual(numbers.map(lambda _: len(Shape.__subclasses__())).collect(), [0])

    def test_collecting_instances_leaves_the_drivers_class_alone(self):
        sc, method = self.context(), Order.dollars
        (order,) = sc.range(1).map(lambda _: setattr(Order, "added", 1) or Order(1)).collect()
        self.assertIs(type(order), Order)
        self.assertIs(Order.dollars, method)
        self.assertFalse(hasattr(Order, "added"))

    def test_each_cached_rdd_in_a_task_has_its_own_state_of_a_class(self):
        class Scale:
            factor = 1

        sc = self.context()
        rdd = sc.range(50_000, numSlices=1).map(lambda _: ())
        for Scale.factor in (1, 2, 3):
            rdd = rdd.map(lambda seen: (*seen, Scale.factor)).cache()
        sc.setLocalProperty("p", "q")
        rdd = rdd.map(lambda seen: (*seen, TaskContext.get().getLocalProperty("p")))
        self.assertEqual(rdd.countByValue(), {(1, 2, 3, "q"): 50_000})

    def test_a_record_gets_the_class_of_the_task_that_reads_it(self):
        global day
        day = "mon"
        orders = self.context().range(1).map(Order).cache()
        self.assertEqual(orders.map(lambda order: order.today()).collect(), ["mon"])
        day = "tue"
        self.assertEqual(orders.map(lambda order: order.today()).collect(), ["tue"])
        self.assertTrue(orders.map(lambda order: type(order) is Order).first())

    def test_a_class_that_can_no_longer_be_pickled_keeps_its_last_definition(self):
        global day
        day = "mon"
        orders = self.context().range(1).map(Order).cache()
        day = threading.Lock()
        self.assertEqual(orders.map(lambda order: order.today()).collect(), ["mon"])
        with self.assertRaisesRegex(pickle.PicklingError, "lock"):
            orders.map(Order.today).collect()
        day = None

    def test_a_broadcast_is_loaded_once_and_has_the_class_of_each_task(self):
        sc = self.context("local[1]")
        items = sc.broadcast([Item("tea")])

        def look(_):
            items.value.append(Item("more"))
            return Item("tea") in set(items.value), len(items.value)

        found = sc.range(3, numSlices=3).map(look).collect()
        self.assertEqual(found, [(True, 2), (True, 3), (True, 4)])
        stacked = sc.range(1).map(lambda _: items.value[0] == Item("tea")).cache()
        self.assertTrue(stacked.map(lambda x: x and items.value[0] == Item("tea")).first())

    def test_a_method_finds_its_instance_in_a_global_dict(self):
        sc = self.context("local[1]")
        self.assertEqual(sc.parallelize([Item("tea")], 1).map(lambda i: i.price()).collect(), [3])
        sc.stop()
        prices = self.context("local[1]").parallelize(["tea"] * 2, 2).map(Item).map(Item.price)
        self.assertEqual(prices.collect(), [3, 3])

    def test_each_kind_of_record_class_is_whole_in_tasks_shuffles_and_files(self):
        def described(record):
            if not dataclasses.is_dataclass(record):
                return repr(record), record._asdict(), record._replace(shop="b")
            required = [
                f.name for f in dataclasses.fields(record) if f.default is dataclasses.MISSING
            ]
            changed = dataclasses.replace(record, shop="b")
            return dataclasses.asdict(record), required, changed, hasattr(record, "__dict__")

        sc = self.context()
        for kind in (Plain, Slotted, Frozen, Derived, Box, Typed, GenericTyped, Untyped):
            with self.subTest(kind.__name__):
                made = sc.parallelize("a", 1).map(kind)
                made.saveAsPickleFile(path := self.folder / kind.__name__)
                given = sc.parallelize([kind("a")], 1)
                for rdd in (made, given, made.repartition(2), sc.pickleFile(path)):
                    self.assertEqual(rdd.map(described).collect(), [described(kind("a"))])
                    self.assertTrue(rdd.map(lambda x, kind=kind: x == kind("a")).first())

    def test_enums_abstract_classes_and_typed_dicts_are_whole(self):
        def look(_):
            planets = Planet.MARS.moons, Planet["HOME"], len(Planet), Planet((3, 2))
            shapes = Square().twice, isinstance(Square(), Shape), Shape.__abstractmethods__
            return (
                planets,
                Access.BOTH,
                Access(0),
                shapes,
                Mapped(shop="a"),
                Typed("a", 2).doubled(),
            )

        found = self.context("local[1]").range(2, numSlices=2).map(look).collect()
        self.assertEqual(found, [look(0)] * 2)

    def test_an_enum_with_its_own_constructor_keeps_its_values(self):
        seen = self.context().range(1).map(lambda _: (Axis(1), bytes(Axis.X), Axis.X.label))
        self.assertEqual(seen.collect(), [(Axis.X, b"\1", "across")])

    def test_a_subclass_does_not_register_itself_again_in_a_task(self):
        names = self.context("local[1]").range(2, numSlices=2).map(lambda _: Zip.names)
        self.assertEqual(names.collect(), [["Zip"]] * 2)

    def test_a_class_that_a_task_makes_travels_with_its_records(self):
        def pairs(numbers):
            made = collections.namedtuple("Made", "n")
            return ((made(n % 2), 1) for n in numbers)

        counts = self.context().range(8, numSlices=2).mapPartitions(pairs).reduceByKey(add)
        self.assertEqual(
            sorted((key.n, count) for key, count in counts.collect()), [(0, 4), (1, 4)]
        )

    def test_another_program_reads_the_classes_in_a_pickle_file(self):
        self.context().parallelize([Frozen("a", 1)] * 4, 4).saveAsPickleFile(self.folder / "out")
        program = (
            "import dataclasses, sys, iskra; sc = iskra.SparkContext();"
            " print(sc.pickleFile(sys.argv[1]).distinct().map(dataclasses.asdict).collect())"
        )
        printed = subprocess.check_output(
            [sys.executable, "-c", program, self.folder / "out"],
            env=os.environ | {"ISKRA_CONF": '{"iskra.log.level": "off"}'},
            text=True,
        )
        self.assertEqual(printed, "[{'shop': 'a', 'amount': 1}]\n")

    @unittest.skipUnless(sys.version_info[:2] == (3, 11), "the file holds code of Python 3.11")
    def test_version_1_of_a_pickle_file_with_classes_still_opens(self):
        sales = self.context().pickleFile(Path(__file__).with_name("pickled-classes-v1"))
        found = sales.distinct().map(lambda sale: (dataclasses.asdict(sale), sale.doubled()))
        self.assertCountEqual(
            found.collect(), [({"shop": "a", "amount": n}, 2 * n) for n in (0, 1)]
        )

    def test_an_rdd_is_frozen_when_it_is_first_needed_as_it_stands(self):
        sc = self.context()
        for use in (
            lambda rdd: rdd.collect(),
            lambda rdd: rdd.toLocalIterator(),
            lambda rdd: rdd.cache(),
            lambda rdd: rdd.union(rdd),
            lambda rdd: rdd.coalesce(1),
            lambda rdd: rdd.getStorageLevel(),
            lambda rdd: rdd.isCheckpointed(),
            lambda rdd: rdd.unpersist(),
            lambda rdd: rdd.name(),
            lambda rdd: rdd.takeSample(False, 1),
            repr,
        ):
            value = ["first"]
            rdd = sc.range(1).map(lambda _, value=value: value[0])
            use(rdd)
            value[0] = "second"
            self.assertEqual(rdd.collect(), ["first"])

    def test_the_input_of_splits_is_frozen_when_the_first_of_them_is_used(self):
        factor = 1
        left, right = self.context().range(1, 9).map(lambda x: x * factor).randomSplit([1, 1])
        factor = 2
        first = left.collect()
        factor = 3
        self.assertCountEqual(first + right.collect(), range(2, 18, 2))

    def test_an_rdd_whose_function_cannot_be_pickled_has_a_repr(self):
        lock = threading.Lock()
        self.assertIn("RDD of map", repr(self.context().range(1).map(lambda _: lock)))

    def test_records_of_parallelize_that_share_an_object_still_share_it(self):
        sc, shared = self.context(), []
        orders = sc.parallelize([Order(1), Order(2)] * 20, 1)
        self.assertEqual(orders.mapPartitions(lambda xs: [len(set(xs))]).collect(), [2])
        rows = sc.parallelize([(i, shared) for i in range(3)], 1)
        self.assertEqual(rows.map(lambda row: row[1].append(0) or len(row[1])).collect(), [1, 2, 3])

    def test_a_frozen_rdd_gets_the_properties_of_each_job(self):
        sc = self.context()
        rdd = sc.range(1).map(lambda _: TaskContext.get().getLocalProperty("p"))
        for value in "ab":
            sc.setLocalProperty("p", value)
            self.assertEqual(rdd.collect(), [value])

    def test_parts_of_a_record_that_are_one_object_stay_one(self):
        def records(_):
            row, order = [0], Order([])
            inner = ([],)
            yield from ([row, row], {1: row, 2: row}, (inner, inner), (order, order))
            yield order.amount, order

        rows, table, tuples, orders, mixed = (
            self.context().range(1).flatMap(records).cache().collect()
        )
        self.assertIs(rows[0], rows[1])
        self.assertIs(table[1], table[2])
        self.assertIs(tuples[0][0], tuples[1][0])
        self.assertIs(orders[0], orders[1])
        self.assertIs(mixed[0], mixed[1].amount)


if __name__ == "__main__":
    unittest.main()

"""Python's joins and sorts adapt as those of C++ do, and give the same rows when they have."""

import random
import unittest
from collections import Counter, defaultdict
from itertools import groupby
from operator import add, itemgetter

from support import Case

from iskra import TaskContext

# Whether each join keeps unmatched left records, and right ones.
JOINS = {
    "join": (False, False),
    "leftOuterJoin": (True, False),
    "rightOuterJoin": (False, True),
    "fullOuterJoin": (True, True),
}


def expected_rows(left, right, name):
    keeps_left, keeps_right = JOINS[name]
    groups = defaultdict(lambda: ([], []))
    for side, pairs in enumerate((left, right)):
        for key, value in pairs:
            groups[key][side].append(value)
    return Counter(
        (key, (v, w))
        for key, (vs, ws) in groups.items()
        for v in vs or [None] * keeps_right
        for w in ws or [None] * keeps_left
    )


def attempt(_):
    return TaskContext.get().taskAttemptId()


class Joins(Case):
    def skewed(self, **settings):
        """Returns a large side, nine tenths of which has the key 0, and a small one."""
        sc = self.context(**settings)
        large = sc.range(40_000, numSlices=8).map(
            lambda i: (i % 10 == 0 and i // 10 % 64, "x" * 60)
        )
        return large, sc.range(64, numSlices=2).map(lambda key: (key, -key))

    def test_every_join_is_right_whichever_side_is_large_or_skewed(self):
        sc = self.context("local[2]", **{"spark.executor.memory": "4m"})
        chance = random.Random(1)
        # -1 and -2 have one hash, and 3 equals 3.0.
        keys = [-1, -2, 3, 3.0, None, "a", (1, "b"), *range(10, 300)]
        large = [(chance.choice(keys + [-1] * 900), f"{i:070}") for i in range(24_000)]
        small = [(key, i) for i, key in enumerate([-2, 3.0, 3, None, (1, "b"), *range(200, 400)])]
        matching = [*small, (-1, "hot")]
        for left, right in ((large, small), (small, large), (large, matching), (matching, large)):
            sides = sc.parallelize(left, 6), sc.parallelize(right, 5)
            for name in JOINS:
                with self.subTest(name, left=len(left), right=len(right)):
                    rows = getattr(sides[0], name)(sides[1], 4).collect()
                    self.assertTrue(Counter(rows) == expected_rows(left, right, name))

    def test_the_large_side_streams_past_the_small_one(self):
        sc = self.context("local[1]", **{"spark.executor.memory": "2m"})
        large = sc.range(40_000).map(lambda i: (i % 50, "x" * 60))
        small = sc.range(50).keyBy(int)

        def runs_of_keys(joined):
            return sum(1 for _ in groupby(joined.keys().collect()))

        self.assertGreater(runs_of_keys(large.join(small, 1)), 50)
        self.assertGreater(runs_of_keys(small.join(large, 1)), 50)
        self.assertEqual(runs_of_keys(large.fullOuterJoin(small, 1)), 50)

    def test_a_skewed_partition_is_shared_by_tasks(self):
        large, small = self.skewed()
        for joined in (large.join(small, 8), small.join(large, 8), large.leftOuterJoin(small, 8)):
            self.assertGreater(joined.map(attempt).distinct().count(), 8)
            self.assertEqual(joined.count(), 40_000)
            totals = joined.map(itemgetter(0)).keyBy(bool).mapValues(lambda _: 1).reduceByKey(add)
            self.assertEqual(totals.collectAsMap(), {False: 36_063, True: 3937})

    def test_the_setting_keeps_a_partition_whole(self):
        large, small = self.skewed(**{"iskra.adaptive.enabled": "false"})
        self.assertEqual(large.join(small, 8).map(attempt).distinct().count(), 8)

    def test_whatever_may_keep_state_sees_a_whole_partition(self):
        large, small = self.skewed()
        keys = large.join(small, 8).keys()
        seen, last = set(), None

        def by_assignment(key):
            nonlocal last
            is_new, last = key != last, key
            return is_new

        def by_default(key, known=set()):  # noqa: B006
            return key not in known and not known.add(key)

        def by_attribute(key):
            if not hasattr(by_attribute, "known"):
                by_attribute.known = set()
            return key not in by_attribute.known and not by_attribute.known.add(key)

        def by_globals(key):
            known = globals().setdefault("known", set())
            return key not in known and not known.add(key)

        class ByClass:
            known = set()  # noqa: RUF012

            def __call__(self, key):
                return key not in self.known and not self.known.add(key)

        for is_first in (
            lambda key: key not in seen and not seen.add(key),
            by_assignment,
            by_default,
            by_attribute,
            by_globals,
            lambda key: by_default(key),
            ByClass(),
            lambda key: ByClass()(key),
        ):
            self.assertEqual(keys.filter(is_first).count(), 64)
        self.assertEqual(keys.glom().count(), 8)
        self.assertEqual(keys.mapPartitions(set).count(), 64)
        self.assertEqual(keys.zipWithUniqueId().values().distinct().count(), 40_000)

    def test_a_later_node_of_the_stage_sees_a_whole_partition(self):
        large, small = self.skewed()
        large.context.setCheckpointDir(str(self.folder))
        ones = large.join(small, 8).mapValues(lambda _: 1)
        for by_key in (ones.reduceByKey(add, 8), ones.groupByKey(8), ones.cogroup(small, 8)):
            self.assertEqual(by_key.repartition(2).count(), 64)
        checkpointed, cached = large.join(small, 8), large.join(small, 8).cache()
        checkpointed.checkpoint()
        wholes = [joined.mapPartitions(lambda _: [0]) for joined in (checkpointed, cached)]
        cached.unpersist()
        for whole in wholes:
            self.assertEqual(whole.repartition(2).count(), 8)

    def test_all_actions_see_the_rows_of_a_skewed_join_in_one_order(self):
        large, small = self.skewed()
        joined = large.zipWithUniqueId().map(lambda x: (x[0][0], (x[0][1], x[1]))).join(small, 8)
        rows = joined.collect()
        self.assertTrue(joined.take(10_000) == rows[:10_000])
        self.assertTrue(joined.zipWithIndex().keys().collect() == rows)

    def test_nan_keys_of_two_pieces_stay_apart(self):
        large, small = self.skewed()
        nans = large.join(small, 8).map(lambda _: (float("nan"), 1))
        self.assertEqual(nans.groupByKey().count(), 40_000)


class Sorts(Case):
    def test_the_input_is_computed_once(self):
        sc = self.context()
        calls, log = sc.accumulator(0), self.folder / "calls"

        def noted(i):
            calls.add(1)
            with log.open("a") as file:
                file.write(".")
            return i * 37 % 1000

        def pairs():
            return sc.range(1000, numSlices=3).map(lambda i: (noted(i), None))

        crossed = pairs().keys().cartesian(sc.parallelize([0], 1))
        merged = pairs() + sc.emptyRDD(), pairs().coalesce(2)
        for unsorted in (pairs(), pairs().cache(), crossed, *merged):
            calls.value = 0
            log.write_text("")
            self.assertEqual(unsorted.sortByKey(True, 4).keys().collect(), list(range(1000)))
            self.assertEqual((calls.value, log.stat().st_size), (1000, 1000))

    def test_ranges_are_even_for_uneven_partitions_and_for_large_keys(self):
        sc = self.context("local[1]", **{"spark.executor.memory": "8m"})
        uneven = sc.range(20_000, numSlices=1) + sc.range(20, numSlices=19)
        long_keys = sc.range(2000, numSlices=4).map(lambda i: f"{i * 37 % 2000:020000}")
        for records in (uneven, long_keys):
            sizes = records.sortBy(lambda x: x, numPartitions=4).glom().map(len).collect()
            self.assertLess(max(sizes), 2 * min(sizes), sizes)


if __name__ == "__main__":
    unittest.main()

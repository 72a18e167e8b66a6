"""What Python gets from the engine: recovery, spilling, cancellation and named errors."""

import contextlib
import math
import os
import random
import signal
import subprocess
import sys
import threading
import time
import unittest
from collections import Counter, namedtuple
from operator import add
from pathlib import Path
from unittest import mock

from support import Case

import iskra
from iskra import JobError, TaskContext
from iskra._runtime import _pipeline

Point = namedtuple("Point", "x y")


def first_attempt():
    return TaskContext.get().attemptNumber() == 0


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


class Engine(Case):
    def test_an_exception_comes_with_its_traceback_and_the_context_goes_on(self):
        def halve(x):
            return 1 // x

        sc = self.context()
        with self.assertRaises(JobError) as caught:
            sc.range(4).map(halve).cache().map(str).collect()
        for words in ("collect at engine_test.py", "ZeroDivisionError", "in halve", "1 // x"):
            self.assertIn(words, str(caught.exception))
        self.assertEqual(sc.range(4).sum(), 6)

    def test_a_crash_is_a_failed_task(self):
        sc = self.context("local[2,2]")
        once = sc.range(9).map(
            lambda x: os.kill(os.getpid(), signal.SIGKILL) if first_attempt() else x
        )
        self.assertEqual(once.sum(), 36)
        with self.assertRaisesRegex(JobError, "Python process exited with code 7"):
            sc.range(9).foreach(lambda _: os._exit(7))

    def test_each_slot_has_one_process_of_its_own(self):
        sc, folder = self.context(), self.folder

        def meet(x):
            (folder / str(x)).touch()
            wait_for(folder / str(1 - x))
            return os.getpid()

        pids = sc.range(2).map(meet).cache().map(lambda pid: (pid, os.getpid())).collect()
        self.assertEqual([len(set(pair)) for pair in pids], [1, 1])
        self.assertEqual(len({os.getpid(), pids[0][0], pids[1][0]}), 3)

    def test_the_rows_and_totals_are_right_when_an_executor_is_killed(self):
        sc, mark = self.context("local-cluster[2,1,128]"), self.folder / "killed"
        seen = sc.accumulator(0)

        def kill_once(pair):
            if not mark.exists():
                mark.touch()
                os.kill(os.getppid(), signal.SIGKILL)
                time.sleep(60)
            return pair

        sums = (
            sc.range(0, 10_000, 1, 6).map(lambda x: seen.add(1) or (str(x % 7), x)).reduceByKey(add)
        )
        expected = {str(k): sum(range(k, 10_000, 7)) for k in range(7)}
        self.assertEqual(sums.map(kill_once).collectAsMap(), expected)
        self.assertEqual((mark.exists(), seen.value), (True, 10_000))

    def test_equal_keys_meet_whatever_the_hash_seed(self):
        self.enterContext(mock.patch.dict(os.environ, PYTHONHASHSEED="random"))
        sc = self.context("local-cluster[3,1,128]")
        keys = [1, 1.0, True, "a", ("a", None), ("a", 1), ("a", 1.0), Point("a", True), None] * 12
        counts = sc.parallelize(keys, 36).map(lambda key: (key, 1)).reduceByKey(add, 5)
        self.assertCountEqual(counts.collect(), Counter(keys).items())

    def test_a_driver_with_a_random_seed_does_not_guess_the_partition_of_a_string(self):
        program = "from iskra.rdd import portable_hash as h; print(h((1, None))); h('a')"
        variables = os.environ | {"PYTHONHASHSEED": "random"}
        done = subprocess.run(
            [sys.executable, "-c", program], env=variables, capture_output=True, text=True
        )
        self.assertRegex(done.stdout + done.stderr, r"(?s)^\d+\n.*UsageError.*PYTHONHASHSEED=0")

    def test_every_operation_spills_and_stays_right(self):
        sc = self.context("local[1]", **{"spark.executor.memory": "1m"})
        chance = random.Random(1)
        pairs = [(f"key {chance.randrange(9000)}", i) for i in range(60_000)]
        pairs += [(key, "x" * 2000) for key, _ in pairs[:1200]]
        groups = {}
        for key, value in pairs:
            groups.setdefault(key, []).append(value)
        rdd = sc.parallelize(pairs, 2)
        self.assertTrue(rdd.groupByKey(1).collectAsMap() == groups)
        self.assertTrue(
            rdd.aggregateByKey([], lambda a, v: [*a, v], add, 1).collectAsMap() == groups
        )
        self.assertEqual(rdd.join(rdd.keys().distinct().keyBy(str), 1).count(), len(pairs))
        for ascending, partitions in ((True, 1), (False, 1), (True, 3)):
            expected = sorted(pairs, key=lambda pair: pair[0], reverse=not ascending)
            self.assertTrue(rdd.sortByKey(ascending, partitions).collect() == expected)
        hot = sc.range(20_000).map(lambda _: (0, "x" * 1000))
        self.assertEqual(hot.groupByKey().mapValues(len).collect(), [(0, 20_000)])

    def test_a_worker_spills_its_sorts_and_empties_its_tables(self):
        sc = self.context("local[1]", **{"spark.executor.memory": "1m"})
        pairs = sc.range(60_000).map(lambda i: (i % 30_000, i))

        def open_files(rdd):
            return rdd.map(lambda _: len(os.listdir("/proc/self/fd"))).first()

        self.assertGreater(open_files(pairs.sortByKey(True, 1)), open_files(pairs) + 1)
        made = sc.accumulator(0)
        self.assertEqual(pairs.combineByKey(lambda v: made.add(1) or v, add, add).count(), 30_000)
        self.assertGreater(made.value, 30_000)

    def test_a_stop_iteration_in_any_function_fails_the_job(self):
        pairs = self.context().parallelize([(i, i) for i in range(5000)], 1)

        def stop(key):
            return next(iter([key] * (key not in (4000, (4000, 4000)))))

        for rdd in (
            lambda: pairs.sortByKey(True, 2, stop),
            lambda: pairs.sortByKey(True, 1, stop),
            lambda: pairs.partitionBy(2, stop),
            lambda: pairs.groupByKey(2, stop),
            lambda: pairs.reduceByKey(add, 2, stop),
            lambda: pairs.combineByKey(stop, add, add),
            lambda: pairs.map(stop),
            lambda: pairs.filter(stop),
            lambda: pairs.flatMap(stop),
            lambda: pairs.groupBy(stop),
        ):
            with self.assertRaisesRegex(JobError, "StopIteration"):
                rdd().count()

    def test_a_broadcast_is_needed_only_where_it_is_read(self):
        sc = self.context()
        three = sc.broadcast(3)

        class Triple:
            def of(self, x):
                return x * three.value

        outer = sc.broadcast([three])
        self.assertEqual(sc.range(2).cache().map(lambda x: outer.value[0].value).sum(), 6)
        self.assertEqual(sc.range(2).map(Triple().of).sum(), 3)
        three.destroy()
        with self.assertRaises(JobError):
            sc.range(2).foreach(lambda _: os._exit(1))
        self.assertEqual(sc.range(4).sum(), 6)

    def test_a_worker_that_failed_in_any_way_is_not_used_again(self):
        class Unpicklable:
            def __reduce__(self):
                raise KeyError

        class FullDisk:
            def flush(self):
                raise OSError

        sc = self.context("local[1]")
        one, total = sc.range(1, numSlices=1), sc.accumulator(0)
        for place, spoiled in enumerate(
            [
                one.map(lambda _: 1 / 0),
                one.map(lambda _: 1 / 0).cache().map(str),
                one.map(lambda _: sys.exit(0)),
                one.map(lambda _: Unpicklable()),
                one.map(lambda _: total.add("text")),
                one.map(lambda _: sys.stdout.close()),
                one.map(lambda _: setattr(sys, "stdout", None)),
                one.map(lambda _: setattr(sys, "stderr", FullDisk())),
                one.map(lambda _: os.close(3)),
            ]
        ):
            with self.subTest(place):
                before = one.map(lambda _: os.getpid()).first()
                with contextlib.suppress(JobError):
                    spoiled.collect()
                tasks = sc.range(3, numSlices=3)
                after = tasks.map(
                    lambda _: (TaskContext.get().partitionId(), os.getpid())
                ).collect()
                self.assertEqual(after, [(i, after[0][1]) for i in range(3)])
                self.assertNotEqual(after[0][1], before)

    def test_splits_do_not_overlap_though_their_input_changes_its_order(self):
        numbers = self.context().range(2000, numSlices=2)
        mixed = numbers.mapPartitions(lambda xs: sorted(xs, key=lambda _: random.random()))
        train, test = mixed.randomSplit([7, 3], 1)
        self.assertEqual(sorted(train.collect() + test.collect()), list(range(2000)))

    def test_splits_are_refused_only_if_a_lost_input_comes_out_differently(self):
        sc = self.context()
        for step, is_refused in ((lambda x: x, False), (lambda _: random.random(), True)):
            source = sc.range(100).map(step).cache()
            train, test = source.randomSplit([1, 1])
            count = train.count()
            source.unpersist()
            if is_refused:
                with self.assertRaisesRegex(iskra.UsageError, "randomSplit at engine_test.py"):
                    test.count()
            else:
                self.assertEqual(count + test.count(), 100)
        self.assertEqual(sc.range(4).sum(), 6)

    def test_the_order_inside_a_set_does_not_count_as_a_change_to_a_splits_input(self):
        def shuffled_set(x):
            # These collide in a small table, so the set keeps the order in which they come.
            return {"tags": set(random.sample([(x + i) << 20 for i in range(4)], 4))}

        sc = self.context()
        for step, is_refused in (
            (shuffled_set, False),
            (lambda x: frozenset(shuffled_set(x)["tags"]), False),
            (lambda _: {"tags": {random.random()}}, True),
        ):
            source = sc.range(100).map(step).cache()
            train, test = source.randomSplit([1, 1])
            count = train.count()
            source.unpersist()
            if is_refused:
                self.assertRaisesRegex(iskra.UsageError, "randomSplit", test.count)
            else:
                self.assertEqual(count + test.count(), 100)

    def test_statistics_hold_at_the_edges_in_any_partitions(self):
        sc = self.context()
        for slices in (1, 3, 7):
            for place in range(3):
                stats = sc.parallelize([1.0] * place + [math.nan, 2.0], slices).stats()
                self.assertTrue(all(map(math.isnan, (stats.min(), stats.max(), stats.mean()))))
            for value in (1e160, 1.7e308, 0.1):
                stats = sc.parallelize([value] * 7, slices).stats()
                self.assertEqual((stats.mean(), stats.variance()), (value, 0))
            self.assertEqual(sc.parallelize([1, math.inf, 2], slices).mean(), math.inf)
            self.assertEqual(sc.parallelize([1.7e308, -1.7e308], slices).mean(), 0)

    def test_a_crash_is_seen_while_a_fork_lives(self):
        with self.assertRaisesRegex(JobError, "exited with code 9"):
            self.context().range(1).foreach(lambda _: os._exit(9) if os.fork() else signal.pause())

    def test_ctrl_c_and_a_group_cancel_the_job_and_keep_the_context(self):
        sc = self.context()
        for error, cancel in (
            (KeyboardInterrupt, lambda: os.kill(os.getpid(), signal.SIGINT)),
            (iskra.JobCancelled, lambda: sc.cancelJobGroup("slow")),
        ):
            mark = self.folder / error.__name__
            threading.Thread(target=lambda m=mark, c=cancel: wait_for(m) or c()).start()
            sc.setJobGroup("slow", "")
            with self.assertRaises(error):
                sc.range(2).foreach(lambda _, m=mark: m.touch() or time.sleep(600))
            self.assertEqual(sc.range(4).sum(), 6)

    def test_another_version_of_python_is_named(self):
        sc, version = self.context(), _pipeline.PYTHON_VERSION
        with (
            mock.patch.object(_pipeline, "PYTHON_VERSION", "3.99"),
            self.assertRaisesRegex(JobError, f"Python 3.99 and this executor {version}"),
        ):
            sc.range(2).count()

    def test_odd_records_come_back(self):
        ring = []
        ring.append(ring)
        deep = 0
        for _ in range(100):
            deep = [deep]
        found = self.context().parallelize([1, ring, deep, Point(1, 2)], 1).repartition(1).collect()
        self.assertIs(found[1][0], found[1])
        self.assertEqual((found[0], found[2], type(found[3])), (1, deep, Point))

    def test_a_long_lineage_needs_no_checkpoint(self):
        sc = self.context()
        rdd = sc.range(2)
        for step in range(2000):
            rdd = rdd.map(lambda x: x + 1)
            rdd = rdd.cache() if step % 20 == 0 else rdd
        self.assertEqual(rdd.collect(), [2000, 2001])

    def test_a_pipe_streams_both_ways(self):
        lines = self.context().range(200_000).map(str).cache().pipe("/bin/cat")
        self.assertEqual((lines.take(2), lines.map(int).sum()), (["0", "1"], sum(range(200_000))))

    def test_a_pipe_has_only_its_own_environment_and_path(self):
        tool = self.folder / "tool"
        tool.write_text('#!/bin/sh\nprintf "[$HOME][$OWN]\\r\\n"; exit 3')
        tool.chmod(0o700)
        numbers, env = self.context().range(1, numSlices=1), {"PATH": str(self.folder), "OWN": "x"}
        self.assertEqual(numbers.pipe("tool", env).collect(), ["[][x]\r"])
        self.assertRaisesRegex(JobError, "code 3", numbers.pipe("tool", env, True).collect)
        self.assertRaisesRegex(JobError, "cannot run tool", numbers.pipe("tool").collect)

    def test_version_1_of_a_pickle_file_still_opens(self):
        found = self.context().pickleFile(Path(__file__).with_name("pickles-v1")).collect()
        self.assertEqual(found, [(i, {"name": "искра" * i}, i / 2) for i in range(20)])

    def test_settings_have_either_name_and_are_checked(self):
        sc = self.context(**{"spark.default.parallelism": 5, "spark.serializer": "Kryo"})
        self.assertEqual(
            (sc.defaultParallelism, sc.getConf().get("iskra.default.parallelism")), (5, "5")
        )
        sc.stop()
        with self.assertRaisesRegex(iskra.ConfigError, "task.maxFailures"):
            self.context(**{"spark.task.maxFailures": "many"})
        with self.assertRaisesRegex(iskra.JobCancelled, "stopped"):
            sc.range(2).count()


class DebugStrings(Case):
    def test_a_shuffle_straight_after_a_source_is_named(self):
        """The map side of such a shuffle may hold the source itself, and have no parent node."""
        sc = self.context()
        (self.folder / "lines").write_text("a\nb\na\n")
        sources = {
            "parallelize": lambda: sc.parallelize([1, 2, 1], 2),
            "range": lambda: sc.range(3, numSlices=2),
            "union": lambda: sc.range(3).union(sc.parallelize([1, 2])),
            "textFile": lambda: sc.textFile(self.folder / "lines", 2),
        }
        # Each case starts with the name of its last shuffle.
        shuffles = {
            "repartition": lambda rdd: rdd.repartition(3),
            "reduceByKey": lambda rdd: rdd.keyBy(str).reduceByKey(add),
            "join": lambda rdd: rdd.keyBy(str).join(rdd.keyBy(repr)),
            "sortBy": lambda rdd: rdd.sortBy(str, numPartitions=2),
            "distinct": lambda rdd: rdd.distinct(),
            "repartition after distinct": lambda rdd: rdd.distinct().repartition(3),
            "distinct after repartition": lambda rdd: rdd.repartition(3).distinct(),
        }
        for source, make_source in sources.items():
            for case, shuffle in shuffles.items():
                with self.subTest(source=source, shuffle=case):
                    text = shuffle(make_source()).toDebugString().decode()
                    self.assertRegex(text, rf"{case.split()[0]}\[\d+\] at engine_test\.py:")
                    self.assertIn(" +-(", text)  # This starts the stage before a shuffle.


if __name__ == "__main__":
    unittest.main()

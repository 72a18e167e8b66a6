"""What a task's error says about where it comes from: the operation, the file and the line."""

import ctypes
import gzip
import os
import resource
import sys
import unittest
from operator import add

from support import Case

from iskra import JobError
from iskra.sql import SparkSession

os.environ["ISKRA_CONNECTOR"] = os.environ["BUILD"] + "/bin/iskra-connector"

LINES = 30_000
# The first record, later batches and frames, and the last record.
BAD_LINES = (1, 4, 15_001, 29_998, LINES)


def call_of(operation, lines_before=1):
    """Returns the call that lies so many lines before this function's caller."""
    return f"{operation} at error_origin_test.py:{sys._getframe(1).f_lineno - lines_before}"


class ErrorOrigin(Case):
    def file(self, bad, bad_text="oops", good=str, end="\n", name="in"):
        path = self.folder / f"{bad}-{name}"
        text = "".join((bad_text if n == bad else good(n)) + end for n in range(1, LINES + 1))
        path.write_bytes((gzip.compress if name.endswith(".gz") else bytes)(text.encode()))
        return str(path)

    def error_of(self, action):
        with self.assertRaises(JobError) as caught:
            action()
        return str(caught.exception)

    def expect(self, action, words):
        self.assertIn(f": {words}: ", self.error_of(action))

    def test_it_is_the_one_of_several_maps_that_raised_under_each_master(self):
        path = self.file(15_001)
        for master in ("local[2]", "local-cluster[1,1,128]"):
            sc = self.context(master)
            stripped = sc.textFile(path).map(str.strip)
            parsed = stripped.map(int)
            expected = f"{call_of('map')}, on {path}, line 15001: ValueError"
            self.expect(parsed.map(abs).count, expected)
            sc.stop()

    def test_it_has_the_line_in_any_split_behind_a_filter_and_a_flat_map(self):
        sc = self.context()
        for bad, end, splits in zip(BAD_LINES, ["\n", "\r\n"] * 3, [1, 7, 7, 1, 3], strict=False):
            path = self.file(bad, "1 oops 2", lambda n: "#" if n % 5 == 0 else "1 " * (n % 4), end)
            words = sc.textFile(path, splits).filter(lambda x: x != "#").flatMap(str.split)
            parsed = words.map(int)
            self.expect(parsed.collect, f"{call_of('map')}, on {path}, line {bad}")

    def test_it_has_the_line_of_a_compressed_part_of_a_union(self):
        sc, path = self.context(), self.file(29_998, name="in.gz")
        both = sc.textFile(self.file(0)).union(sc.textFile(path))
        for lines in (both, both.coalesce(1)):
            self.assertIn(f", on {path}, line 29998: ", self.error_of(lines.map(int).count))

    def test_a_step_without_a_frame_of_its_own_is_told_from_its_reader(self):
        def parse(line):
            yield int(line)

        path = self.file(15_001)
        lines, place = self.context().textFile(path), f", on {path}, line 15001"
        generated = lines.flatMap(parse)
        self.expect(generated.collect, call_of("flatMap") + place)
        lazy = lines.flatMap(lambda line: map(int, [line]))
        self.expect(lazy.map(abs).collect, call_of("flatMap") + place)
        # Nothing shows whether the iterator has raised, or the function that it was read for.
        error = self.error_of(lambda: lazy.reduce(add))
        self.assertIn(f": {call_of('flatMap', 4)} or {call_of('reduce')}{place} or before", error)

    def test_stop_iteration_is_blamed_on_the_step_that_raised_it(self):
        path = self.file(4, "")
        firsts = self.context().textFile(path).map(lambda line: next(iter(line)))
        self.expect(firsts.map(str).collect, f"{call_of('map')}, on {path}, line 4")

    def test_a_step_that_may_hold_records_back_gives_an_upper_bound(self):
        def parse_all(lines):
            for line in lines:
                yield int(line)

        path = self.file(15_001)
        lines = self.context().textFile(path, 1)
        parsed = lines.mapPartitions(parse_all)
        self.expect(parsed.count, f"{call_of('mapPartitions')}, on {path}, line 15001 or before")
        late = lines.mapPartitions(sorted).map(int)
        self.expect(late.count, f"{call_of('map')}, in a task that read {path}")

    def test_it_is_the_shuffle_or_the_action_whose_function_raised(self):
        def keep(kept, line):
            int(line)
            return kept

        sc, path = self.context(), self.file(15_001)
        lines = sc.textFile(path, 1)
        self.expect(lambda: lines.foreach(int), f"{call_of('foreach', 0)}, on {path}, line 15001")
        reduced = lines.keyBy(lambda _: 0).reduceByKey(keep)
        pattern = call_of("reduceByKey") + r", on .*, line 150\d\d or before: ValueError"
        self.assertRegex(self.error_of(reduced.count), pattern)
        merged = sc.parallelize([(0, 1), (0, "a")], 2).reduceByKey(add)
        self.expect(merged.map(str).count, call_of("reduceByKey") + ": TypeError")
        self.assertRegex(self.error_of(merged.count), r"'str', while combining .* of the key 0$")

    def test_it_has_no_line_behind_a_cache_or_a_zip(self):
        sc, path = self.context(), self.file(15_001)
        cached = sc.textFile(path).cache().map(int)
        self.expect(cached.count, f"{call_of('map')}, in a task that read {path}")
        zipped = sc.textFile(path).zip(sc.textFile(path)).map(lambda pair: int(pair[0]))
        self.expect(zipped.count, f"{call_of('map')}, in a task that read {path}")

    def test_it_has_the_line_or_the_row_of_a_data_frame(self):
        def amounts(frame):
            return self.error_of(frame.rdd.map(lambda row: int(row.amount)).count)

        spark = SparkSession(self.context())
        csv = self.file(15_001, "1,oops", lambda n: "id,amount" if n == 1 else "1,2" * (n % 9 > 0))
        frame = spark.read.csv(csv, header=True)
        self.assertIn(f", on {csv}, line 15001: ", amounts(frame.select("amount")))
        json = self.file(29_998, '{"amount":"oops"}', lambda n: '{"amount":"1"}' * (n % 9 > 0))
        self.assertIn(f", on {json}, line 29998: ", amounts(spark.read.json(json)))
        text = spark.read.text(self.file(29_998, name="text")).toDF("amount")
        self.assertIn("text, line 29998: ", amounts(text))
        text.coalesce(1).write.parquet(str(self.folder / "out"))
        self.assertIn(", row 29998: ", amounts(spark.read.parquet(str(self.folder / "out"))))

    def test_rows_that_are_dropped_do_not_shift_the_line(self):
        spark = SparkSession(self.context())
        for kind, row in (("csv", "1,{}"), ("json", '{{"id":1,"amount":"{}"}}')):
            lines = lambda n, row=row: row.format(2) if n % 5 else "x,{"  # noqa: E731
            path = self.file(15_001, row.format("oops"), lines, name=kind)
            reader = spark.read.schema("id int, amount string").option("mode", "DROPMALFORMED")
            amounts = reader.format(kind).load(path).rdd.map(lambda row: int(row.amount))
            self.assertIn(f", on {path}, line 15001: ", self.error_of(amounts.count))

    def test_a_crash_is_reported_with_its_signal_and_both_stacks(self):
        def crash(how):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if how == "abort":
                os.abort()
            if how == "segfault":
                ctypes.string_at(0)
            # Iterating this recurses in C, where Python counts no depth.
            nested = iter([0])
            for _ in range(1_000_000):
                nested = map(abs, nested)
            next(nested)

        sc = self.context()
        for how, signal in (("abort", "6 (Aborted)"), ("segfault", "11 ("), ("overflow", "11 (")):
            error = self.error_of(sc.parallelize([how], 1).map(crash).count)
            for words in (f"killed by signal {signal}", "partition 0", "in crash", "Native stack"):
                self.assertIn(words, error)
        self.assertEqual(sc.range(4).sum(), 6)


if __name__ == "__main__":
    unittest.main()

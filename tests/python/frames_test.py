"""DataFrames: the results that frames_on_pyspark.py has recorded, and what only Iskra does."""

import csv
import datetime
import inspect
import json
import os
import re
import runpy
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import frame_programs
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from support import Case

import iskra
from iskra import sql
from iskra.errors import AnalysisException
from iskra.sql import _options
from iskra.sql import functions as F  # noqa: N812

os.environ["ISKRA_CONNECTOR"] = os.environ["BUILD"] + "/bin/iskra-connector"
HERE = Path(__file__).resolve().parent
RECORDED = json.loads((HERE / "pyspark_frames.json").read_text())
SOURCE = "\n".join([frame_programs.PRELUDE, *frame_programs.PROGRAMS])


class Differential(unittest.TestCase):
    maxDiff = None

    def test_each_program_gives_pysparks_result(self):
        self.assertEqual(list(RECORDED), frame_programs.PROGRAMS)
        with (
            mock.patch.dict(os.environ),
            mock.patch.object(_options, "_checked", wraps=_options._checked) as checked,
        ):
            results = frame_programs.results("iskra", master="local-cluster[2,1,256]")
        for program, result in results.items():
            with self.subTest(program):
                self.assertEqual(result, RECORDED[program])
        tried = {
            (action, _options._SYNONYMS.get(name.lower(), name.lower()))
            for (given, _, action), _ in checked.call_args_list
            for name in given
        }
        options = {
            (f"{verb} {kind}", name)
            for verb, formats in (("read", _options._READ), ("write", _options._WRITE))
            for kind, names in formats.items()
            for name in names
        }
        # PySpark has no Delta reader, so a test below holds that to deltalake.
        self.assertEqual(options - tried, {("read delta", "versionasof")})

    def test_each_method_is_tried(self):
        classes = sql.DataFrame, sql.GroupedData, sql.DataFrameReader, sql.DataFrameWriter
        methods = {name for cls in classes for name, _ in inspect.getmembers(cls) if name[0] != "_"}
        self.assertEqual(methods - set(re.findall(r"\.(\w+)", SOURCE)), set())


class Frames(Case):
    def session(self, master="local[2]", **settings):
        return sql.SparkSession(self.context(master, **settings))

    def test_what_is_missing_is_named_with_another_way(self):
        spark = self.session()
        df = spark.range(3)
        for name, use in {
            "SparkSession.sql": lambda: spark.sql("select 1"),
            "SparkSession.catalog.clearCache": lambda: spark.catalog.clearCache(),
            "DataFrame.filter": lambda: df.filter("id > 1"),
            "DataFrame.na.fill": lambda: df.na.fill(0),
            "expression on the column id": lambda: df.id + 1,
            "Column.cast": lambda: F.col("id").cast("int"),
            "functions.when": lambda: F.when(True, 1),
            "GroupedData.count": lambda: df.groupBy("id").count(),
            "Window.partitionBy": lambda: sql.Window.partitionBy("id"),
        }.items():
            with self.assertRaisesRegex(
                NotImplementedError, f"{name} is not supported.*mapInPandas"
            ):
                use()

    def test_an_option_or_a_setting_that_would_change_the_rows_is_refused(self):
        spark = self.session()
        (self.folder / "f").write_text("1\n")
        for name, value in (
            ("pathGlobFilter", "*.csv"),
            ("recursiveFileLookup", True),
            ("unescapedQuoteHandling", "SKIP_VALUE"),
            ("locale", "de-DE"),
            ("fs.s3a.endpoint", "x"),
            ("encoding", "UTF-16"),
            ("timestampFormat", "yyyy-DDD"),
            ("timeZone", "../../etc/passwd"),
        ):
            with self.subTest(name), self.assertRaises((NotImplementedError, iskra.Error)):
                spark.read.option(name, value).csv(self.folder, "a int")
        self.assertEqual(spark.read.csv(self.folder, recursiveFileLookup=False).count(), 1)
        spark.conf.set("spark.sql.caseSensitive", True)
        self.assertRaisesRegex(iskra.ConfigError, "caseSensitive", spark.range, 1)

    def test_a_batch_that_would_lose_values_is_refused(self):
        df = self.session().range(1, numPartitions=1)
        for value, kind in (({"x": 1}, "struct<a:long>"), ([{"A": 1}], "array<struct<a:long>>")):
            batches = [pa.record_batch({"s": [value]})]
            with self.assertRaisesRegex(iskra.JobError, "the column s is declared as"):
                df.mapInArrow(lambda _, batches=batches: batches, f"s {kind}").collect()
        frames = [pd.DataFrame({"n": [1, 1.7]}, dtype=object)]
        with self.assertRaisesRegex(iskra.JobError, "the column n is declared as"):
            df.mapInPandas(lambda _: frames, "n long").collect()
        exact = [pd.DataFrame({"n": [2**60 + 1, None, float("nan")]}, dtype=object)]
        got = df.mapInPandas(lambda _: exact, "n long").collect()
        self.assertEqual(got, [(2**60 + 1,), (None,), (None,)])

    def test_values_that_the_usual_dtypes_cannot_hold_pass_through_pandas(self):
        big, late = 2**62 + 1, datetime.datetime(9999, 12, 31)
        schema = "n long, a array<long>, s struct<n:long>, at timestamp_ntz"
        rows = [(big, [big, None], (big,), late), (None, [], (None,), None)]
        df = self.session().createDataFrame(rows, schema).coalesce(1)
        for names in (["n", "at"], ["a"], ["s"]):
            part = df.select(names)
            self.assertEqual(part.mapInPandas(iter, part.schema).collect(), part.collect())
        self.assertEqual(list(df.toPandas().loc[0, ["n", "at"]]), [big, late])
        zero = df.mapInPandas(lambda _: [pd.DataFrame({"d": [0]})], "d decimal(10,2)")
        self.assertEqual(str(zero.first().d), "0.00")

    def test_a_later_program_appends_only_rows_that_fit_a_table(self):
        warehouse = {"spark.sql.warehouse.dir": str(self.folder)}
        with self.session(**warehouse) as spark:
            spark.createDataFrame([(1, "7")], "n long, k string").write.saveAsTable(
                "t", None, None, "k"
            )
        spark = self.session(**warehouse)
        with self.assertRaisesRegex(AnalysisException, "cannot append struct<m:bigint"):
            spark.createDataFrame([(2, "8")], "m long, k string").write.saveAsTable(
                "t", None, "append", "k"
            )
        spark.createDataFrame([("8", 2)], "k string, n int").write.saveAsTable(
            "t", None, "append", "k"
        )
        self.assertCountEqual(spark.table("t").collect(), [(1, 7), (2, 8)])

    def test_a_setting_of_hadoop_reaches_the_running_context(self):
        spark = self.session()
        (self.folder / "f").write_text("a|b")
        spark.conf.set("spark.hadoop.textinputformat.record.delimiter", "|")
        self.assertEqual(spark.sparkContext.textFile(self.folder / "f").collect(), ["a", "b"])
        with self.assertRaisesRegex(NotImplementedError, "lineSep"):
            spark.read.csv(self.folder, lineSep="|", multiLine=True)

    def test_a_warning_counts_the_rows_that_got_nulls(self):
        (self.folder / "in.csv").write_text("1\nx\n2\ny\n" * 500)
        (self.folder / "other.csv").write_text("1;2\n")
        (self.folder / "in.json").write_text('{"n": 1}\n{"n": 2}\n')
        program = (
            "from iskra.sql import SparkSession;"
            "spark = SparkSession.builder.master('local-cluster[2,1,128]')"
            ".config('iskra.hadoop.fs.local.block.size', '1k').getOrCreate();"
            "print(spark.read.csv('in.csv', 'n int').count());"
            "spark.read.json('in.json', multiLine=True); spark.read.csv('other.csv')"
        )
        done = subprocess.run(
            [sys.executable, "-c", program], cwd=self.folder, capture_output=True, text=True
        )
        self.assertEqual(done.stdout, "2000\n", done.stderr)
        self.assertRegex(done.stderr, r'1000 rows did not fit .*in\.csv.*column n: "x" is no int')
        self.assertIn("in.json goes on after its first JSON value", done.stderr)
        self.assertIn("if ';' separates it, set the option sep", done.stderr)

    def test_a_csv_is_read_as_it_was_written_or_a_warning_names_the_option(self):
        texts = ["plain", "a,b", "a\nb, c", 'x"y', '"x"', 'x"', 'say "hi" now\nb, c', "C:\\a,b\\"]
        tables = [[[text, "n"], ["1", text], ["2", "x"]] for text in texts]
        tables += [[["id", "n"], *rows[1:]] for rows in tables]
        choices = [{"multiLine": m, "escape": e} for m in (False, True) for e in ("\\", '"')]
        reads = [(rows, options) for rows in tables for options in choices]
        for number, (rows, _) in enumerate(reads):
            with open(self.folder / f"{number}.csv", "w", newline="") as file:
                csv.writer(file).writerows(rows)
        (self.folder / "open.csv").write_text('1,x\n2,"y\n3,z\n')
        program = f"""
import json
from iskra.sql import SparkSession
spark = SparkSession.builder.master('local[2]').getOrCreate()
for number, options in enumerate({[options for _, options in reads]}):
    df = spark.read.csv(f'{{number}}.csv', 'a string, b string', header=True, **options)
    print(json.dumps(df.collect()))
spark.read.csv('open.csv', multiLine=True, escape='"').count()
"""
        done = subprocess.run(
            [sys.executable, "-c", program], cwd=self.folder, capture_output=True, text=True
        )
        self.assertRegex(done.stderr, r"byte 4 of .*open\.csv ends within quotes\n")
        results = map(json.loads, done.stdout.splitlines())
        for number, ((rows, options), result) in enumerate(zip(reads, results, strict=True)):
            warnings = re.findall(rf"the row at byte .*/{number}\.csv .*", done.stderr)
            with self.subTest(rows=rows, **options):
                self.assertEqual(len(warnings), result != rows[1:], result)
                for warning in warnings:
                    self.assertEqual("multiLine" in warning, not options["multiLine"])
                    self.assertEqual("escape" in warning, options["escape"] != '"')

    def test_only_a_row_that_a_quoted_line_break_has_cut_names_the_option(self):
        reader = self.session().read.schema("a string, b string").option("mode", "FAILFAST")
        cut = ['"x\ny",z', 'x,"y\nz"', 'x,"y\nmiddle\nz"', '"5\\" a\nb",z', '"a ""b""\nc",z']
        for number, text in enumerate([*cut, '"x"', '"5\\" nail"', '5" nail']):
            path = self.folder / f"{number}.csv"
            path.write_text(text + "\n")
            with self.assertRaisesRegex(Exception, "expected 2 fields") as caught:
                reader.csv(str(path)).collect()
            self.assertEqual("multiLine" in str(caught.exception), text in cut, text)

    def test_a_file_gives_the_same_rows_however_it_is_split(self):
        spark = self.session(**{"iskra.hadoop.fs.local.block.size": "64b"})
        expected = [(i, f"é,{i}") for i in range(200)]
        for kind, head, line in (
            ("csv", "\ufeffn,s\r\n", '{},"{}"\r\n'),
            ("json", "", '{{"n":{},"s":"{}"}}\n\n'),
        ):
            (self.folder / kind).write_text(head + "".join(line.format(*row) for row in expected))
            options = {"header": True, "inferSchema": True} if kind == "csv" else {}
            df = spark.read.load(self.folder / kind, kind, **options)
            self.assertGreater(df.rdd.getNumPartitions(), 20)
            self.assertEqual((df.columns, df.collect()), (["n", "s"], expected))

    def test_a_row_that_is_a_single_null_survives_csv(self):
        spark = self.session()
        spark.createDataFrame([(None,), (1,)], "a int").write.csv(self.folder / "out")
        self.assertEqual(spark.read.csv(self.folder / "out", "a int").collect(), [(None,), (1,)])

    def test_sorts_and_groups_spill_and_stay_right(self):
        spark, count = self.session(**{"iskra.executor.memory": "16m"}), 200_000
        rows = spark.sparkContext.range(count, numSlices=4).map(
            lambda i: (i * 7919 % 1000, "x" * 99, i)
        )
        df = rows.toDF("k int, pad string, v long").cache()
        ordered = df.sort(F.desc("k")).select("v").toArrow()["v"].to_pylist()
        self.assertEqual(ordered, sorted(range(count), key=lambda i: -(i * 7919 % 1000)))
        self.assertEqual(df.union(df).distinct().count(), count)
        sizes = df.groupBy("k").applyInArrow(lambda t: pa.table({"n": [len(t)]}), "n long")
        self.assertEqual(sizes.collect(), [(200,)] * 1000)

    def test_from_a_file_through_batches_to_a_file_no_row_becomes_an_object(self):
        spark = self.session()
        pq.write_table(pa.table({"k": [1, 2, 1], "v": ["a", "b", None]}), self.folder / "in")

        def without_rows(batches):
            native = sys.modules["iskra._runtime._native"]
            native.decode_rows = native.encode_rows = None
            return batches

        df = spark.read.parquet(self.folder / "in").mapInArrow(without_rows, "k long, v string")
        df = df.groupBy("k").applyInPandas(lambda frame: frame, df.schema)
        df.write.partitionBy("k").parquet(self.folder / "out")
        self.assertCountEqual(pq.read_table(self.folder / "out")["v"].to_pylist(), ["a", "b", None])

    def test_parquet_reads_only_the_selected_columns(self):
        pq.write_table(pa.table({"good": [1], "bad": [2**40]}), self.folder / "in")
        df = self.session().read.schema("good int, bad int").parquet(self.folder / "in")
        self.assertEqual(df.select("good").collect(), [(1,)])
        self.assertRaisesRegex(iskra.JobError, "bad", df.collect)

    def test_a_delta_table_has_the_rows_that_deltalake_wrote_at_each_version(self):
        peers = subprocess.check_output([HERE.parents[1] / "scripts/conda-tool", "lake"], text=True)
        program = """if True:
            import deltalake, pyarrow as pa
            for day, mode in ((1, "error"), (2, "append"), (3, "overwrite")):
                rows = pa.table({"day": [day, None], "tags": [["a"], None], "n": [day, 0]})
                deltalake.write_deltalake("table", rows, partition_by=["day"], mode=mode)
        """
        subprocess.run([f"{peers.strip()}/bin/python", "-c", program], cwd=self.folder, check=True)
        spark, path = self.session(), self.folder / "table"
        latest = spark.read.format("delta").load(path)
        self.assertEqual(
            latest.schema.simpleString(), "struct<day:bigint,tags:array<string>,n:bigint>"
        )
        self.assertCountEqual(latest.collect(), [(3, ["a"], 3), (None, None, 0)])
        earlier = spark.read.load(path, "delta", versionAsOf=1).select("day")
        self.assertCountEqual(earlier.collect(), [(1,), (2,), (None,), (None,)])
        self.assertRaisesRegex(iskra.IoError, "Delta", spark.read.parquet, path)

    def test_a_table_is_refused_on_a_pods_own_disk(self):
        spark = self.session(**{"spark.sql.warehouse.dir": "/warehouse"})
        with (
            mock.patch.dict(os.environ, ISKRA_JOB_FILE="job"),
            self.assertRaisesRegex(AnalysisException, "pod's own disk"),
        ):
            spark.range(1).write.saveAsTable("numbers")
        with self.assertRaisesRegex(AnalysisException, "no table's name"):
            spark.range(1).write.saveAsTable("../numbers")

    def test_the_example_runs_duckdbs_sql_on_each_partition(self):
        for part, amounts in enumerate(([1.0, 2.0, -5.0], [4.0, 8.0, 16.0])):
            sales = pa.table({"shop": ["a", "b", "a"], "amount": amounts})
            pq.write_table(sales, self.folder / f"{part}.parquet")
        example, out = HERE.parents[1] / "examples/duckdb_partitions.py", self.folder / "_out"
        with (
            mock.patch.object(sys, "argv", ["", str(self.folder), str(out)]),
            mock.patch.dict(sys.modules, {"pyspark": iskra, "pyspark.sql": sql}),
        ):
            runpy.run_path(str(example), run_name="__main__")
        totals = [row for part in out.glob("part-*") for row in pq.read_table(part).to_pylist()]
        self.assertCountEqual(totals, [{"shop": "a", "total": 21}, {"shop": "b", "total": 10}])


if __name__ == "__main__":
    unittest.main()

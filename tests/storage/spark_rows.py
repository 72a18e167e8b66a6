"""Real Spark reads what Iskra saves, and Iskra what Spark saves. `make test-spark` runs this.

Both sides make the records of rows.h by themselves, and compare what they read with those.
"""

import os
import subprocess
import sys
import tempfile
import unittest
from datetime import date, datetime, timedelta
from pathlib import Path

os.environ |= {"TZ": "UTC", "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}

from pyspark.sql import SparkSession

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD", "build")
JOB = BUILD / "tests/storage/storage_job"
os.environ["ISKRA_CONNECTOR"] = str(BUILD / "bin/iskra-connector")
COUNT = 12_000
NAMES = ["plain", "", "a,b;c", 'say "hi"', "two\nlines", " padded ", "искра 火花", "back\\slash"]
FLAT = (
    "id long, name string, score double, flag boolean, tiny byte, ratio float, day date,"
    " at timestamp, note string"
)
NESTED = (
    f"id long, blob binary, list array<int>, counts map<string, array<long>>, inner struct<{FLAT}>"
)
CODECS = "org.apache.hadoop.io.compress."
# Spark's own format for timestamps stops at milliseconds.
MICROSECONDS = {"timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"}


def flat_row(i):
    day = date(1970, 1, 1) + timedelta(days=i % 1000 * 37 - 3000)
    at = datetime(day.year, day.month, day.day) + timedelta(microseconds=i * 1_234_567)
    score, note = i / 7 - 2 if i % 3 else None, f"note {i}" if i % 5 else None
    return (i, NAMES[i % 8], score, i % 2 == 0, i % 256 - 128, i % 1000 / 8, day, at, note)


def nested_row(i):
    items = [None if k == 2 else -k for k in range(i % 5)]
    counts = {f"k{k}": [i] * k for k in range(i % 3)}
    return (i, bytes([i % 256]) * (i % 4), items, counts, None if i % 7 == 3 else flat_row(i))


def keyed_row(i):
    return (i, NAMES[i % 8])


def text_row(i):
    return f"{i} искра{'.' * (i % 100)}"


def rows(make):
    return [make(i) for i in range(COUNT)]


def start_spark():
    builder = SparkSession.builder.master("local[2]")
    builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false")
    builder.config("spark.driver.host", "127.0.0.1").config("spark.sql.session.timeZone", "UTC")
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


class SparkAndIskra(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.spark = start_spark()
        cls.addClassCleanup(cls.spark.stop)

    def fresh(self):
        return self.enterContext(tempfile.TemporaryDirectory()) + "/out"

    def iskra(self, *arguments):
        done = subprocess.run([JOB, *map(str, arguments)], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def saved_by_iskra(self, kind, compression):
        self.iskra("save", kind, path := self.fresh(), COUNT, 3, compression)
        return path

    def assert_rows(self, found, make):
        found = sorted(found, key=lambda row: int(row.split()[0]) if make is text_row else row[0])
        self.assertEqual(len(found), COUNT)
        for row, expected in zip(found, rows(make), strict=True):
            self.assertEqual(row, expected)

    def writer(self, make, schema):
        return self.spark.createDataFrame(rows(make), schema).write

    def test_text(self):
        for compression in ("none", "gzip", "bzip2", "deflate"):
            with self.subTest(compression):
                path = self.saved_by_iskra("text", compression)
                self.assert_rows(self.spark.sparkContext.textFile(path).collect(), text_row)
                lines = self.writer(lambda i: (text_row(i),), "line string")
                lines.text(path := self.fresh(), compression=compression)
                self.iskra("check", "text", path, COUNT)

    def test_csv(self):
        for compression in ("none", "gzip"):
            with self.subTest(compression):
                path = self.saved_by_iskra("csv", compression)
                # With its default nullValue, Spark reads even a quoted empty field as null.
                reader = self.spark.read.options(
                    header=True, escape='"', multiLine=True, nullValue="\0"
                )
                self.assert_rows(reader.csv(path, FLAT, mode="FAILFAST").collect(), flat_row)
                writer = self.writer(flat_row, FLAT).options(header=True, **MICROSECONDS)
                writer.options(ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False)
                writer.csv(path := self.fresh(), compression=compression)
                self.iskra("check", "spark-csv", path, COUNT)

    def test_json(self):
        for compression in ("none", "bzip2"):
            with self.subTest(compression):
                path = self.saved_by_iskra("json", compression)
                self.assert_rows(
                    self.spark.read.json(path, NESTED, mode="FAILFAST").collect(), nested_row
                )
                writer = self.writer(nested_row, NESTED).options(**MICROSECONDS)
                writer.json(path := self.fresh(), compression=compression)
                self.iskra("check", "json", path, COUNT)

    def test_parquet(self):
        for compression, time in (
            ("snappy", "INT96"),
            ("zstd", "TIMESTAMP_MICROS"),
            ("gzip", "INT96"),
        ):
            with self.subTest(compression):
                path = self.saved_by_iskra("parquet", compression)
                self.assert_rows(self.spark.read.parquet(path).collect(), nested_row)
                self.spark.conf.set("spark.sql.parquet.outputTimestampType", time)
                self.spark.conf.set("spark.sql.parquet.writeLegacyFormat", compression == "gzip")
                self.writer(nested_row, NESTED).parquet(
                    path := self.fresh(), compression=compression
                )
                self.iskra("check", "parquet", path, COUNT)

    def test_sequence_file(self):
        context = self.spark.sparkContext
        for compression in ("none", "record", "deflate", "bzip2"):
            with self.subTest(compression):
                path = self.saved_by_iskra("sequence", compression)
                self.assert_rows(context.sequenceFile(path, minSplits=7).collect(), keyed_row)
        for codec, kind in ((None, "NONE"), ("DefaultCodec", "RECORD"), ("BZip2Codec", "BLOCK")):
            with self.subTest(codec):
                context.parallelize(rows(keyed_row)).saveAsHadoopFile(
                    path := self.fresh(),
                    "org.apache.hadoop.mapred.SequenceFileOutputFormat",
                    conf={"mapreduce.output.fileoutputformat.compress.type": kind},
                    compressionCodecClass=codec and CODECS + codec,
                )
                self.iskra("check", "sequence", path, COUNT)


if __name__ == "__main__":
    unittest.main(warnings="ignore")

"""Iskra reads old and far times that real Spark saves as Spark does. `make test-spark` runs this.

`spark_times.py samples` writes the files of samples/ that parquet_test.cpp reads.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

import pyspark
from spark_rows import JOB, start_spark

DAY = 86_400_000_000
SEED = 13
TYPES = {"int96": "INT96", "micros": "TIMESTAMP_MICROS", "millis": "TIMESTAMP_MILLIS"}


def frame(spark, micros):
    values = ", ".join(f"({number}L, {value}L)" for number, value in enumerate(micros))
    return spark.sql(
        f"select id, date_from_unix_date(int(floor(m / {DAY}))) day, timestamp_micros(m) at,"
        f" array(null, timestamp_micros(m)) more from values {values} as t(id, m)"
    ).coalesce(1)


def save(rows, path, mode, kind, zone):
    conf = rows.sparkSession.conf
    conf.set("spark.sql.session.timeZone", zone)
    conf.set("spark.sql.parquet.outputTimestampType", TYPES[kind])
    for name in ("datetime", "int96"):
        conf.set(f"spark.sql.parquet.{name}RebaseModeInWrite", mode.upper())
    rows.write.parquet(str(path))


def write_samples():
    spark = start_spark()
    days = ("-5000-03-01", "0001-01-01", "1500-06-15", "1850-01-01", "2024-02-29")
    old = [spark.sql(f"select unix_micros(timestamp '{d} 12:00:00Z')").first()[0] for d in days]
    far = [-9_000_000_000_000_000_001, 1_900_000_000_000_000_000, 9_100_000_000_123_456_789]
    for name in ("legacy-int96", "legacy-micros", "legacy-millis", "corrected-int96", "far-int96"):
        mode, kind = name.replace("far", "corrected").split("-")
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "out")
            save(frame(spark, far if "far" in name else old), out, mode, kind, "Europe/Paris")
            sample = Path(__file__).parent / f"samples/spark-{name}.parquet"
            shutil.copyfile(next(out.glob("part-*")), sample)


class SparksTimes(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.spark = start_spark()
        cls.addClassCleanup(cls.spark.stop)

    def assert_read_alike(self, micros, mode, kind, zone):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "out")
        save(frame(self.spark, micros), path, mode, kind, zone)
        columns = ("id", "unix_date(day)", "unix_micros(at)", "unix_micros(more[1])")
        expected = list(
            map(tuple, self.spark.read.parquet(str(path)).selectExpr(*columns).collect())
        )
        done = subprocess.run([JOB, "times", path], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        lines = done.stdout.splitlines()
        self.assertEqual(len(lines), len(micros))
        for line, row in zip(lines, expected, strict=True):
            self.assertEqual(tuple(map(int, line.split())), row, f"seed {SEED}")

    def test_the_legacy_calendar(self):
        generator = random.Random(SEED)
        micros = [generator.randrange(-3_000_000 * DAY, 30_000 * DAY) for _ in range(200)]
        micros += [generator.randrange(-142_000 * DAY, -20_000 * DAY) for _ in range(200)]
        micros += [
            day * DAY + hour * DAY // 24 for day in range(-141_440, -141_425) for hour in (0, 23)
        ]
        for kind, zone in (
            ("int96", "UTC"),
            ("micros", "America/Los_Angeles"),
            ("millis", "Europe/Amsterdam"),
            ("int96", "Asia/Kolkata"),
            ("micros", "+05:30"),
            ("micros", "GMT+05:30"),
        ):
            with self.subTest(kind=kind, zone=zone):
                self.assert_read_alike(micros, "legacy", kind, zone)

    def test_the_whole_range_of_int96(self):
        generator = random.Random(SEED)
        micros = [generator.randrange(-(2**63) + DAY, 2**63) for _ in range(500)]
        self.assert_read_alike([*micros, 2**63 - 1, -3_000_000 * DAY], "corrected", "int96", "UTC")

    def test_every_zone_has_the_offsets_that_spark_assumes(self):
        jar = next(Path(pyspark.__file__).parent.glob("jars/spark-sql-api*"))
        table = json.loads(zipfile.ZipFile(jar).read("julian-gregorian-rebase-micros.json"))
        ours = {}
        source = Path(__file__).parents[2] / "storage/connector/parquet/zones_before_1900.inc"
        for line in source.read_text().splitlines()[1:]:
            names, numbers = line.strip('"\\n').split(":")
            ours |= dict.fromkeys(names.split(), tuple(map(int, numbers.split())))
        # Only Java has the zones of SystemV.
        for zone in (zone for zone in table if not zone["tz"].startswith("SystemV/")):
            standard, *history = ours[zone["tz"]]
            periods = list(zip(history[::2], [*history[1::2], 2**63], strict=True))
            for start, expected in zip(zone["switches"], zone["diffs"], strict=True):
                if -12_219_400_000 < start < -2_208_988_800:  # From October 1582 until 1900.
                    offset = next(offset for offset, end in periods if start + standard < end)
                    self.assertEqual(standard - offset, expected, zone["tz"])


if __name__ == "__main__":
    if sys.argv[1:] == ["samples"]:
        write_samples()
    else:
        unittest.main(warnings="ignore")

"""Partitioned tables go both ways between Iskra and real Spark. `make test-spark` runs this.

Spark's distribution has no S3 client, so its files are copied to and from the server by name.
"""

import os
import tempfile
import unittest
from datetime import datetime
from decimal import Decimal
from pathlib import Path

os.environ["LC_ALL"] = "C.UTF-8"  # The JVM encodes file names by the locale.

from s3_server import SeaweedFs
from sales import SALES, plain
from servers import enter_own_network
from spark_rows import start_spark
from store_case import Folder, StoreCase

SCHEMA = "id long, shop string, day date, amount double"


class Exchange(StoreCase):
    @classmethod
    def setUpClass(cls):
        cls.spark = start_spark()
        cls.addClassCleanup(cls.spark.stop)

    def fresh(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()), "table")

    def save_by_spark(self, frame, kind, *columns):
        path = self.fresh()
        frame.write.partitionBy(*columns).save(str(path), kind, header=True)
        files = (file for file in path.rglob("*") if file.is_file())
        self.put_all(
            f"{self.folder}/{kind}", {file.relative_to(path): file.read_bytes() for file in files}
        )

    def read_by_spark(self, kind, schema):
        path = self.fresh()
        for name, content in self.store.files(f"{self.folder}/{kind}").items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
        return [
            row.asDict()
            for row in self.spark.read.load(str(path), kind, schema, header=True).collect()
        ]

    def test_iskra_reads_and_updates_sparks_table_and_spark_reads_the_result(self):
        rows = [*SALES, SALES[1] | {"id": 100, "shop": "NULL"}]
        later = [row | {"amount": 0.5} for row in rows[10:]]
        added = [rows[0] | {"id": 200, "shop": "__HIVE_DEFAULT_PARTITION__"}]
        for kind in ("parquet", "csv", "json"):
            url = f"{self.url}/{kind}"
            self.save_by_spark(self.spark.createDataFrame(rows, SCHEMA), kind, "day", "shop")
            self.assertEqual(self.read_table(kind, url), plain(rows), self.err)
            self.assertEqual(
                self.save_table("replace", kind, url, later, "day", "shop"), 0, self.err
            )
            self.assertEqual(
                self.save_table("append", kind, url, added, "day", "shop"), 0, self.err
            )
            self.assertEqual(
                plain(self.read_by_spark(kind, SCHEMA)), plain(rows[:10] + later + added)
            )

    def test_folders_of_other_types_have_the_names_that_spark_gives_them(self):
        schema = "id long, time string, key string, number int, flag boolean, at timestamp,"
        schema += " price decimal(20, 2)"
        row = {
            "id": 1,
            "number": -5,
            "flag": True,
            "at": datetime(2026, 1, 2, 3, 4, 5, 250000),
            "price": Decimal("19.90"),
        }
        columns, url = ("number", "flag", "at", "price"), f"{self.url}/json"
        self.save_by_spark(self.spark.createDataFrame([row], schema), "json", *columns)
        before = {os.path.dirname(name) for name in self.store.files(f"{self.folder}/json")}
        self.assertEqual(
            self.read_table("json", url, row="Typed"),
            [row | {"at": "2026-01-02T03:04:05.250Z"}],
            self.err,
        )
        self.assertEqual(
            self.save_table("append", "json", url, [row], *columns, row="Typed"), 0, self.err
        )
        self.assertEqual(
            {os.path.dirname(name) for name in self.store.files(f"{self.folder}/json")}, before
        )
        self.assertEqual(
            self.read_by_spark("json", schema), 2 * [row | {"time": None, "key": None}]
        )


class Disk(Exchange, unittest.TestCase):
    kind = Folder


class S3(Exchange, unittest.TestCase):
    kind = SeaweedFs


if __name__ == "__main__":
    enter_own_network()
    unittest.main()

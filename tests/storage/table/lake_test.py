"""Tables go both ways between Iskra and DuckDB, pyarrow, pandas and deltalake.

    with-peers CLASS...

It runs in a network namespace of its own, in which the S3 server is all that a client can reach.
"""

import json
import os
import sys
import unittest
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

import deltalake
import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import fs
from s3_server import SeaweedFs
from sales import SALES, plain
from servers import enter_own_network
from store_case import Folder, StoreCase

SCHEMA = pa.schema(
    {"id": pa.int64(), "shop": pa.string(), "day": pa.date32(), "amount": pa.float64()}
)
KEY = "f23e4567-e89b-12d3-a456-426614174000"


def connect():
    """conda-forge builds DuckDB's S3 client, and cannot sign it."""
    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "allow_unsigned_extensions": True}
    )


def sales(rows=SALES):
    return pa.Table.from_pylist(rows, SCHEMA)


class Exchange(StoreCase):
    def setUp(self):
        super().setUp()
        self.folder = f"lake-{next(self.folders)}"
        self.url = f"{self.store.root}/{self.folder}"
        self.path = self.url.removeprefix("s3://")
        self.db = connect()
        self.db.execute("SET TimeZone = 'UTC'")
        self.arrow_files, self.delta_options = fs.LocalFileSystem(), None

    def assert_reads(self, expected, *arguments, **options):
        self.assertEqual(self.read_table(*arguments, **options), plain(expected), self.err)

    def by_pyarrow(self, name, kind):
        folders = ds.partitioning(
            pa.schema([SCHEMA.field("shop"), SCHEMA.field("day")]), flavor="hive"
        )
        table = ds.dataset(f"{self.path}/{name}", SCHEMA, kind, self.arrow_files, folders)
        return plain(table.to_table().to_pylist())

    def by_duckdb(self, name, kind):
        query = f"""SELECT id, shop, day, amount FROM read_{kind}('{self.url}/{name}/*/*/*.{kind}',
                    hive_partitioning = true, hive_types = {{shop: VARCHAR, day: DATE}})"""
        return plain(self.db.sql(query).to_arrow_table().to_pylist())

    def test_duckdb_and_pyarrow_read_what_iskra_saves(self):
        rows = [*SALES, SALES[1] | {"id": 100, "shop": "NULL"}]
        for kind in ("parquet", "csv", "json"):
            url = f"{self.url}/{kind}"
            self.assertEqual(
                self.save_table("create", kind, url, rows[:20], "shop", "day"), 0, self.err
            )
            self.assertEqual(
                self.save_table("append", kind, url, rows[20:], "shop", "day"), 0, self.err
            )
            self.assertEqual(self.by_pyarrow(kind, kind), plain(rows), kind)
            self.assertEqual(self.by_duckdb(kind, kind), plain(rows), kind)

    def test_iskra_reads_what_duckdb_and_pyarrow_save_and_replaces_their_partitions(self):
        self.db.register("sales", sales())

        for kind in ("parquet", "csv"):
            self.db.execute(
                f"COPY sales TO '{self.url}/duckdb-{kind}'"
                f" (FORMAT {kind}, PARTITION_BY (shop, day))"
            )
            ds.write_dataset(
                sales(),
                f"{self.path}/pyarrow-{kind}",
                format=kind,
                filesystem=self.arrow_files,
                partitioning=["shop", "day"],
                partitioning_flavor="hive",
            )
            for url in (f"{self.url}/duckdb-{kind}", f"{self.url}/pyarrow-{kind}"):
                self.assert_reads(SALES, kind, url)
                self.assert_reads(
                    [row for row in SALES if row["shop"] == "100%25"], kind, url, "shop=100%25"
                )
                later = [row | {"amount": 0.5} for row in SALES]
                self.assertEqual(
                    self.save_table("replace", kind, url, later, "shop", "day"), 0, self.err
                )
                self.assert_reads(later, kind, url)

    def test_folders_of_other_types_go_both_ways(self):
        query = """SELECT 1 AS id, -5 AS number, true AS flag,
                   TIMESTAMP '2026-01-02 03:04:05.25' AS at, 19.9::DECIMAL(20, 2) AS price"""
        row = {
            "id": 1,
            "number": -5,
            "flag": True,
            "at": "2026-01-02T03:04:05.250Z",
            "price": Decimal("19.90"),
        }
        query += f", TIME '13:05' AS time, '{KEY}'::UUID AS key"
        row |= {"time": "13:05:00.000", "key": KEY}
        columns = ["number", "flag", "at", "price"]

        self.db.execute(
            f"""COPY ({query}) TO '{self.url}/theirs'
                (FORMAT parquet, PARTITION_BY (number, flag, "at", price))"""
        )
        self.assert_reads([row], "parquet", f"{self.url}/theirs", row="Typed")
        self.assertEqual(
            self.save_table("create", "parquet", f"{self.url}/ours", [row], *columns, row="Typed"),
            0,
            self.err,
        )
        types = "{number: INT, flag: BOOL, 'at': TIMESTAMP, price: 'DECIMAL(20, 2)'}"
        ours = f"""SELECT id, number, flag, "at", price, time, key
                   FROM read_parquet('{self.url}/ours/**/*.parquet', hive_types = {types})"""
        self.assertEqual(self.db.sql(ours).fetchall(), self.db.sql(query).fetchall())

    def test_every_version_of_a_delta_table_gives_the_rows_that_deltalake_gives(self):
        def write(rows, **options):
            deltalake.write_deltalake(self.url, rows, storage_options=self.delta_options, **options)

        def table(version=None):
            return deltalake.DeltaTable(self.url, version, storage_options=self.delta_options)

        write(sales(SALES[:20]).drop_columns("amount"), partition_by=["shop", "day"])
        write(sales(SALES[20:]), mode="append", schema_mode="merge")
        table().delete("id % 5 = 0")
        table().create_checkpoint()
        write(sales([SALES[1] | {"id": 200}]), mode="overwrite", predicate="day = '2026-01-02'")
        table().update({"amount": "amount + 1"}, predicate="id > 30")
        table().optimize.compact()
        write(sales(SALES[:3]), mode="overwrite")
        table().create_checkpoint()
        write(sales(SALES[3:9]), mode="append")
        self.assertIsNone(self.read_table("delta", self.url, "version=0"))
        self.assertIn('no column "amount"', self.err)
        for version in range(1, table().version() + 1):
            rows = deltalake.QueryBuilder().register("t", table(version)).execute("SELECT * FROM t")
            rows = pa.table(rows.read_all()).to_pylist()
            self.assert_reads(rows, "delta", self.url, f"version={version}")
            self.assert_reads(
                [row for row in rows if row["shop"] == "%41"],
                "delta",
                self.url,
                f"version={version}",
                "shop=%41",
            )

        log = self.path + "/_delta_log/"
        for version in range(table().version()):
            self.arrow_files.delete_file(f"{log}{version:020}.json")
        self.assert_reads(SALES[:9], "delta", self.url)
        self.assertEqual(self.save_table("append", "parquet", self.url, SALES, "shop", "day"), 1)
        self.assertIn("_delta_log", self.err)


class Disk(Exchange, unittest.TestCase):
    kind = Folder

    def setUp(self):
        super().setUp()
        Path(self.path).mkdir()


class S3(Exchange, unittest.TestCase):
    kind = SeaweedFs

    def setUp(self):
        super().setUp()
        key, secret = (self.store.environment[name] for name in self.store.credential_variables)
        host = f"127.0.0.1:{self.store.s3.port}"
        self.arrow_files = fs.S3FileSystem(
            access_key=key,
            secret_key=secret,
            region="us-east-1",
            scheme="http",
            endpoint_override=host,
        )
        self.db.load_extension(
            str(next(Path(sys.prefix).glob("duckdb/**/httpfs.duckdb_extension")))
        )
        self.db.execute(
            f"""CREATE SECRET (TYPE s3, KEY_ID '{key}', SECRET '{secret}', ENDPOINT '{host}',
                URL_STYLE 'path', USE_SSL false, REGION 'us-east-1')"""
        )
        self.delta_options = {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_ENDPOINT_URL": f"http://{host}",
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }


class Files(StoreCase, unittest.TestCase):
    """The files of one table as they come about over the years."""

    kind = Folder

    def setUp(self):
        super().setUp()
        self.url = f"{self.store.root}/files-{next(self.folders)}"
        Path(self.url).mkdir()

    def write(self, name, columns, **options):
        pq.write_table(pa.table(columns), f"{self.url}/{name}.parquet", **options)

    def assert_reads(self, expected, *conditions, row="Sale", kind="parquet"):
        self.assertEqual(
            self.read_table(kind, self.url, *conditions, row=row), plain(expected), self.err
        )

    def test_columns_may_be_missing_narrower_unknown_or_typed_anyhow(self):
        first = date(2026, 1, 1)
        self.write(1, {"id": pa.array([1], pa.int8()), "amount": pa.array([0.5], pa.float32())})
        self.write(
            2,
            {
                "ID": [2.0],
                "shop": pa.array(["b"]).dictionary_encode(),
                "day": [first],
                "amount": [Decimal("19.99")],
            },
        )
        self.write(
            3,
            {"id": [3], "shop": pa.array([None], pa.float64()), "day": pa.nulls(1), "amount": [7]},
        )
        pd.DataFrame({"id": [], "shop": [], "day": []}).to_parquet(f"{self.url}/4.parquet")
        pd.DataFrame().to_parquet(f"{self.url}/5.parquet")
        odd = {
            "span": pd.to_timedelta([1]),
            "month": pd.period_range("2026-01", periods=1, freq="M"),
            "bin": pd.interval_range(0, 1),
        }
        pd.DataFrame({"id": [6], "shop": pd.Categorical(["f"])} | odd).to_parquet(
            f"{self.url}/6.parquet"
        )
        odd = f"""INTERVAL 1 DAY AS i, '{KEY}'::UUID AS u, [{{u: '{KEY}'::UUID}}] AS l,
                  '{{}}'::JSON AS j, 5::VARIANT AS v, 'POINT(1 2)'::GEOMETRY AS g,
                  TIMETZ '01:00:00+02' AS t"""
        connect().execute(f"COPY (SELECT 7 AS id, NULL AS shop, {odd}) TO '{self.url}/7.parquet'")
        second = {"id": 2, "shop": "b", "day": first, "amount": 19.99}
        self.assert_reads(
            [
                {"id": 1, "amount": 0.5},
                second,
                {"id": 3, "amount": 7.0},
                {"id": 6, "shop": "f"},
                {"id": 7},
            ]
        )
        self.assert_reads([second], "amount=19.99")

    def test_a_struct_may_gain_a_field_but_one_that_no_file_has_is_an_error(self):
        self.write(
            1,
            {
                "id": [1, 2],
                "place": [{"city": "a", "key": uuid.UUID(KEY).bytes}, None],
                "tags": [[], None],
            },
        )
        self.assertIsNone(self.read_table("parquet", self.url, row="Visit"))
        self.assertIn('no column "place.zip"', self.err)
        self.write(2, {"id": [3], "place": [{"zip": "1", "city": "b"}], "tags": [["x"]]})
        self.write(3, {"id": [4], "place": pa.nulls(1)})
        rows = [
            {"id": 1, "place": {"city": "a"}, "tags": []},
            {"id": 2},
            {"id": 3, "place": {"city": "b", "zip": "1"}, "tags": ["x"]},
            {"id": 4},
        ]
        self.assert_reads(rows, row="Visit")

    def test_decimals_times_and_uuids_are_read_exactly_and_as_text(self):
        price = "123456789012345678.91"
        columns = {"number": [None], "flag": [None], "at": [datetime(2026, 1, 1, tzinfo=UTC)]}
        self.write(
            1,
            {
                "id": [1],
                "price": pa.array([Decimal(price)], pa.decimal256(50, 2)),
                "time": pa.array([time(13, 5, 0, 250000)], pa.time32("ms")),
                "key": pa.array([uuid.UUID(KEY).bytes], pa.uuid()),
            }
            | columns,
        )
        connect().execute(
            f"COPY (SELECT 2 AS id, -0.5::DECIMAL(4, 1) AS price, TIME '23:59:59.999999' AS time,"
            f" '{KEY}'::UUID AS key) TO '{self.url}/2.parquet'"
        )
        first = {"id": 1, "price": Decimal(price), "time": "13:05:00.250", "key": KEY}
        second = {"id": 2, "price": Decimal("-0.5"), "time": "23:59:59.999999", "key": KEY}
        self.assert_reads([first | {"at": "2026-01-01T00:00:00.000Z"}, second], row="Typed")
        self.assert_reads([second], "price=-0.5", f"key={KEY}", "time=23:59:59.999999", row="Typed")
        self.assert_reads(
            [row | {"price": str(row["price"])} for row in (first, second)], row="Texts"
        )

    def test_no_writers_statistics_lose_a_row(self):
        long = "m" * 5000
        rows = [
            {
                "id": i,
                "shop": [long + "a", long + "b", "é", None][i // 2048],
                "amount": [1.5, float("nan"), -0.0][i % 3],
            }
            for i in range(8192)
        ]
        db = connect()
        db.register("rows", table := sales(rows))
        db.execute(f"COPY rows TO '{self.url}/duckdb.parquet' (ROW_GROUP_SIZE 2048)")
        self.write(
            "pyarrow", table, row_group_size=2048, data_page_version="2.0", use_dictionary=False
        )
        for name in ("duckdb", "pyarrow"):
            for column, value in (
                ("shop", long + "b"),
                ("shop", "é"),
                ("amount", 1.5),
                ("amount", 0),
            ):
                found = self.read_table(
                    "parquet", f"{self.url}/{name}.parquet", f"{column}={value}"
                )
                self.assertEqual(
                    [row["id"] for row in found],
                    [row["id"] for row in rows if row[column] == value],
                )

    def test_long_strings_and_nulls_come_through_every_encoding(self):
        rows = [
            {
                "id": i,
                "shop": None if i % 7 == 0 else str(i % 3) * (700_000 if i % 1000 == 1 else i % 40),
                "amount": None if i % 5 == 0 else i / 2,
            }
            for i in range(30_000)
        ]
        delta = {
            "id": "DELTA_BINARY_PACKED",
            "shop": "DELTA_BYTE_ARRAY",
            "amount": "BYTE_STREAM_SPLIT",
        }
        for options in (
            {},
            {"dictionary_pagesize_limit": 100},
            {"use_dictionary": False, "column_encoding": delta},
        ):
            self.write(1, sales(rows), data_page_size=5000, **options)
            self.assertTrue(
                self.read_table("parquet", self.url) == plain(rows), (options, self.err)
            )

    def test_a_date_may_be_a_midnight_as_in_pandas_and_a_duration_is_an_integer(self):
        frame = pd.DataFrame(
            {"id": pd.to_timedelta([5], "us").as_unit("us"), "shop": "a", "amount": 1.0}
        )
        frame["day"] = pd.to_datetime(["1969-12-31"])
        expected = [{"id": 5, "shop": "a", "day": "1969-12-31", "amount": 1.0}]
        frame.to_parquet(f"{self.url}/plain")
        frame.to_parquet(f"{self.url}/folders", partition_cols=["day"])
        for name in ("plain", "folders"):
            found = self.read_table("parquet", f"{self.url}/{name}", "day=1969-12-31")
            self.assertEqual(found, expected, self.err)
        frame.assign(day=frame["day"] + pd.Timedelta("1s")).to_parquet(f"{self.url}/plain")
        self.assertIsNone(self.read_table("parquet", f"{self.url}/plain"))
        self.assertIn("iskra::Timestamp", self.err)

    def test_an_update_leaves_no_stale_list_of_files(self):
        self.write(1, sales())
        pq.write_metadata(SCHEMA, f"{self.url}/_metadata")
        self.assertEqual(self.save_table("append", "parquet", self.url, SALES), 0, self.err)
        self.assertFalse(Path(self.url, "_metadata").exists())

    def test_a_delta_column_that_is_no_field_has_the_type_in_the_log(self):
        table = sales(SALES[:2]).append_column(
            "key", pa.array([uuid.UUID(KEY).bytes] * 2, pa.uuid())
        )
        table = table.append_column(
            "at", [[datetime(2026, 1, 1, hour, tzinfo=UTC) for hour in (5, 6)]]
        )
        table = table.append_column("price", [[Decimal("9.00"), Decimal("10.00")]])
        deltalake.write_deltalake(self.url, table, partition_by=["at"])
        self.assert_reads(SALES[:1], "at=2026-01-01T05:00:00Z", kind="delta")
        self.assert_reads(SALES[1:2], "price=10", kind="delta")

    def test_text_as_pandas_and_python_write_it(self):
        frame = pd.DataFrame(
            {"id": [1.0, 2.0], "shop": ["a", None], "day": None, "amount": [None, 2.5]}
        )
        expected = [{"id": 1, "shop": "a"}, {"id": 2, "amount": 2.5}]
        frame.to_csv(f"{self.url}/1")
        self.assert_reads(expected, kind="csv")
        frame.to_json(f"{self.url}/1", orient="records", lines=True)
        self.assert_reads(expected, kind="json")
        Path(self.url, "1").write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
        self.assert_reads([expected[0] | {"amount": "NaN"}, expected[1]], kind="json")

    def test_a_delta_table_with_a_feature_that_it_does_not_use_is_read(self):
        at = datetime(2026, 1, 2, 3, 4, 5, 250000)
        columns = {
            "id": [1],
            "number": [5],
            "flag": [True],
            "at": [at],
            "price": [Decimal("1.50")],
            "time": pa.array([None], pa.string()),
            "key": [KEY],
        }
        deltalake.write_deltalake(
            self.url,
            pa.table(columns),
            partition_by=["number", "flag", "at", "price"],
            configuration={"delta.enableDeletionVectors": "true"},
        )
        row = {
            "id": 1,
            "number": 5,
            "flag": True,
            "at": "2026-01-02T03:04:05.250Z",
            "price": Decimal("1.5"),
            "key": KEY,
        }
        self.assert_reads([row], kind="delta", row="Typed")


if __name__ == "__main__":
    enter_own_network()
    unittest.main()

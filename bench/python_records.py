"""Three PySpark jobs on records as users have them. Both engines run this file as it is.

    python_records.py JOB FOLDER REPEAT

Prints "job WALL_SECONDS 0" for each repeat, and its answer to FOLDER/answer. The job `batches`
reads FOLDER/sales, which the job `sales` writes.
"""

import itertools
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.sql import SparkSession


@dataclass
class Order:
    customer: int
    product: int
    day: date
    amount: Decimal


def ledger(spark: Any, folder: Path) -> object:
    """Dataclasses, dates and decimals through two joins."""

    def order(i: int) -> Order:
        day = date(2026, 1, 1) + timedelta(i % 90)
        return Order(i * 7919 % 20_000, i * 31 % 2000, day, Decimal(i % 50_000) / 100)

    sc = spark.sparkContext
    orders = sc.range(300_000, numSlices=4).map(order)
    countries = sc.range(20_000, numSlices=2).map(lambda i: (i, f"country {i % 40}"))
    kinds = sc.range(2000, numSlices=2).map(lambda i: (i, f"kind {i % 30}"))
    placed = orders.keyBy(lambda order: order.customer).join(countries, 4).values()
    known = placed.keyBy(lambda pair: pair[0].product).join(kinds, 4).values()
    amounts = known.map(lambda row: ((row[0][1], row[1], row[0][0].day), row[0][0].amount))
    totals = amounts.reduceByKey(lambda a, b: a + b, 4)
    return totals.count(), totals.values().sum()


def minhash(spark: Any, folder: Path) -> object:
    """NumPy arrays as values, and tuples of NumPy scalars as keys."""
    sc = spark.sparkContext
    table = sc.broadcast(np.random.default_rng(0).integers(0, 2**32, (100_000, 32), np.uint32))

    def sign(i: int) -> tuple[int, Any]:
        words = np.random.default_rng(i - (i % 10 == 9)).integers(0, 100_000, 150)
        words[0] = i
        return i, table.value[words].min(axis=0)

    signatures = sc.range(20_000, numSlices=4).map(sign)
    bands = signatures.flatMap(
        lambda s: [((band, tuple(s[1][4 * band : 4 * band + 4])), s[0]) for band in range(8)]
    )
    similar = bands.groupByKey(4).flatMap(lambda group: itertools.combinations(sorted(group[1]), 2))
    return similar.distinct(4).join(signatures, 4).count()


def sales(spark: Any, folder: Path) -> object:
    """Writes the input of `batches`: four files of a million rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows, draw = 1_000_000, np.random.default_rng(1)
    (folder / "sales").mkdir(exist_ok=True)
    for part in range(4):
        columns = {
            "id": np.arange(part * rows, (part + 1) * rows),
            "region": pa.array([f"region {i}" for i in range(8)]).take(draw.integers(0, 8, rows)),
            "shop": pa.array([f"shop {i}" for i in range(5000)]).take(draw.integers(0, 5000, rows)),
            "day": pa.array(draw.integers(20_000, 20_365, rows, np.int32)).cast(pa.date32()),
            "quantity": draw.integers(1, 20, rows, np.int32),
            "price": draw.integers(1, 10_000, rows) / 100,
        }
        pq.write_table(pa.table(columns), folder / f"sales/{part}.parquet")
    return rows


def batches(spark: Any, folder: Path) -> object:
    """Parquet through `mapInArrow` to partitioned Parquet."""

    def with_amounts(each: Iterator[Any]) -> Iterator[Any]:
        import pyarrow.compute as pc

        for batch in each:
            yield batch.append_column("amount", pc.multiply(batch["price"], batch["quantity"]))

    table = spark.read.parquet(str(folder / "sales"))
    schema = ", ".join(f"{name} {kind}" for name, kind in [*table.dtypes, ("amount", "double")])
    result = table.mapInArrow(with_amounts, schema)
    result.write.partitionBy("region").parquet(str(folder / "amounts"), mode="overwrite")
    return None


def saved_amounts(folder: Path) -> object:
    import pyarrow.parquet as pq

    table = pq.read_table(folder / "amounts").sort_by("id")
    return len(table), table.take(np.arange(0, len(table), 9973)).to_pylist()


def main(name: str, folder: Path, repeat: int) -> None:
    job = {each.__name__: each for each in (ledger, minhash, sales, batches)}[name]
    with SparkSession.builder.getOrCreate() as spark:
        for _ in range(repeat):
            start = time.perf_counter()
            answer = job(spark, folder)
            print(f"job {time.perf_counter() - start:.3f} 0")
    (folder / "answer").write_text(repr(answer or saved_amounts(folder)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))

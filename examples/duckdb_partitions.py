"""Adds up the sales of each shop, with DuckDB's SQL on each partition of a Parquet table.

    iskra submit duckdb_partitions.py SALES OUTPUT

SALES has the columns shop and amount. The Python that runs this needs duckdb, pandas and pyarrow.
"""

import sys
from collections.abc import Iterator

import duckdb
import pyarrow as pa
from pyspark.sql import SparkSession

TOTALS = "shop string, total double"


def partial_totals(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    # A task has one core, so DuckDB gets one thread.
    with duckdb.connect(config={"threads": 1}) as database:
        for batch in batches:
            database.register("sales", batch)
            query = "SELECT shop, sum(amount) FROM sales WHERE amount > 0 GROUP BY shop"
            yield from database.sql(query).to_arrow_table().to_batches()


if __name__ == "__main__":
    with SparkSession.builder.appName("totals").getOrCreate() as spark:
        sales = spark.read.parquet(sys.argv[1]).select("shop", "amount")
        partials = sales.mapInArrow(partial_totals, TOTALS)
        totals = partials.groupBy("shop").applyInPandas(
            lambda frame: frame.groupby("shop", as_index=False, dropna=False).sum(), TOTALS
        )
        totals.write.mode("overwrite").parquet(sys.argv[2])

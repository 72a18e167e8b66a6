"""sales.py TABLE: writes a Parquet table that is partitioned by day, and reads it back."""

import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
rows = [("ab"[number % 2], number, f"2026-01-0{number % 3 + 1}") for number in range(100)]
sales = spark.sparkContext.parallelize(rows, 4)
sales.toDF("shop string, amount long, day string").write.partitionBy("day").parquet(sys.argv[1])

stored = spark.read.parquet(sys.argv[1]).collect()
assert sorted((row.shop, row.amount, str(row.day)) for row in stored) == sorted(rows), stored

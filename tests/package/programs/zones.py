"""Reads a summer's and a winter's local time in a named zone, which needs the zone database."""

import datetime
import pathlib

from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.sql.session.timeZone", "Europe/Berlin").getOrCreate()
pathlib.Path("times.csv").write_text("2026-01-01 12:00:00\n2026-07-01 12:00:00\n")
times = spark.read.csv("times.csv", schema="time timestamp").rdd
hours = times.map(lambda row: row.time.astimezone(datetime.UTC).hour).collect()
assert hours == [11, 10], hours

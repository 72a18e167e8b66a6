"""PySpark's SparkSession, and a thin DataFrame: an RDD of rows with a schema.

    spark = SparkSession.builder.getOrCreate()
    sales = spark.read.parquet("sales").select("shop", "amount")
    totals = sales.rdd.map(tuple).reduceByKey(lambda a, b: a + b).toDF(["shop", "total"])
    totals.write.mode("overwrite").csv("totals", header=True)

A DataFrame has readers, writers and operations by column name. It has no SQL and no expressions,
which raise NotImplementedError. docs/dataframes.md says what to use instead.
"""

from iskra._missing import missing_attributes
from iskra.sql import functions, types
from iskra.sql.column import Column
from iskra.sql.context import HiveContext, SQLContext
from iskra.sql.dataframe import DataFrame, GroupedData
from iskra.sql.readwriter import DataFrameReader, DataFrameWriter
from iskra.sql.session import SparkSession
from iskra.sql.types import Row

__all__ = [
    "Column",
    "DataFrame",
    "DataFrameReader",
    "DataFrameWriter",
    "GroupedData",
    "HiveContext",
    "Row",
    "SQLContext",
    "SparkSession",
    "functions",
    "types",
]
__getattr__ = missing_attributes("pyspark.sql")

"""The reader and the writer of DataFrames, which `spark.read` and `df.write` give."""

from iskra.sql._reader import DataFrameReader
from iskra.sql._writer import DataFrameWriter

__all__ = ["DataFrameReader", "DataFrameWriter"]

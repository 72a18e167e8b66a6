"""PySpark's RDD API on Iskra's engine.

    from iskra import SparkContext

    with SparkContext("local[2]") as sc:
        print(sc.range(100).filter(lambda x: x % 7 == 0).collect())

Start with `help(iskra.SparkContext)` and `help(iskra.RDD)`. docs/python.md lists what differs from
PySpark.
"""

from iskra._native import (
    VERSION,
    ConfigError,
    Error,
    IoError,
    JobCancelled,
    JobError,
    UsageError,
)
from iskra.accumulators import Accumulator, AccumulatorParam
from iskra.broadcast import Broadcast
from iskra.conf import SparkConf
from iskra.context import SparkContext
from iskra.files import SparkFiles
from iskra.rdd import RDD
from iskra.storagelevel import StorageLevel
from iskra.taskcontext import TaskContext

__version__ = VERSION
__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "Broadcast",
    "ConfigError",
    "Error",
    "IoError",
    "JobCancelled",
    "JobError",
    "SparkConf",
    "SparkContext",
    "SparkFiles",
    "StorageLevel",
    "TaskContext",
    "UsageError",
]

"""PySpark's API on Iskra's engine.

    from iskra import SparkContext

    with SparkContext("local[2]") as sc:
        print(sc.range(100).filter(lambda x: x % 7 == 0).collect())

Start with `help(iskra.SparkContext)`, `help(iskra.RDD)` and `help(iskra.sql)`. docs/python.md lists
what differs from PySpark. Under `iskra submit`, this package is also what `import pyspark` gives.
"""

from iskra._runtime._native import (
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
from iskra.status import SparkJobInfo, SparkStageInfo, StatusTracker
from iskra.storagelevel import StorageLevel
from iskra.taskcontext import TaskContext
from iskra.util import InheritableThread, inheritable_thread_target

__version__ = VERSION
__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "Broadcast",
    "ConfigError",
    "Error",
    "InheritableThread",
    "IoError",
    "JobCancelled",
    "JobError",
    "SparkConf",
    "SparkContext",
    "SparkFiles",
    "SparkJobInfo",
    "SparkStageInfo",
    "StatusTracker",
    "StorageLevel",
    "TaskContext",
    "UsageError",
    "inheritable_thread_target",
]

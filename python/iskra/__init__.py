"""PySpark's RDD API on Iskra's engine. docs/python.md lists what differs."""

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

"""jobs.py FAULT [REMEDY]: the jobs of jobs.cpp in Python, but for `spill`, and some smaller."""

import sys
import time
from operator import add
from typing import Any

from iskra import RDD, SparkContext, StorageLevel, TaskContext

PARTITIONS, KEYS, SALTS = 8, 1000, 16


def slow_step(row: Any) -> Any:
    time.sleep(0.001)
    return row


def hot_rows(count: int, remedy: str) -> RDD[tuple[int, int]]:
    rows = sc.range(0, count, 1, PARTITIONS).map(lambda n: (0 if n % 10 else n // 10 % KEYS, n))
    return rows.filter(lambda row: row[0] != 0) if remedy == "filter" else rows


def each_key() -> RDD[tuple[int, int]]:
    return sc.range(0, KEYS, 1, 2).map(lambda n: (n, n))


def skewed_join(remedy: str) -> None:
    rows, other = hot_rows(4000, remedy), each_key()
    joined: RDD[Any]
    if remedy == "broadcast":
        table = sc.broadcast(other.collectAsMap())
        joined = rows.map(lambda row: (row[0], (row[1], table.value[row[0]])))
    elif remedy == "salt":
        salted = rows.mapPartitions(
            lambda part: (((k, n % SALTS), v) for n, (k, v) in enumerate(part))
        )
        copies = other.flatMap(lambda row: [((row[0], n), row[1]) for n in range(SALTS)])
        joined = salted.join(copies, PARTITIONS)
    else:
        joined = rows.join(other, PARTITIONS)
    joined.map(slow_step).count()


def skewed_groups(remedy: str) -> None:
    rows = hot_rows(3_000_000, remedy)
    if remedy == "reduce":
        rows.reduceByKey(add).collect()
    elif remedy == "aggregate":
        rows.aggregateByKey(0, add, add).collect()
    else:
        rows.groupByKey().mapValues(lambda values: sum(values)).collect()


def skewed_sort(remedy: str) -> None:
    rows = hot_rows(4000, remedy)
    rows.sortBy(lambda row: row if remedy == "pair" else row[0]).map(slow_step).count()


def skewed_partitions(remedy: str) -> None:
    rows = hot_rows(4000, remedy)
    moved = (
        rows.repartition(PARTITIONS) if remedy == "repartition" else rows.partitionBy(PARTITIONS)
    )
    moved.map(slow_step).count()


def skewed_cogroup(remedy: str) -> None:
    hot_rows(3_000_000, remedy).cogroup(each_key()).count()


def large_partition(remedy: str) -> None:
    rows = sc.range(0, 48_000, 1, PARTITIONS).filter(lambda n: n < 6000 or n % 100 == 0)
    (rows.repartition(PARTITIONS) if remedy == "repartition" else rows).map(slow_step).count()


def stalled_attempt(_: str) -> None:
    def wait(n: int) -> None:
        task = TaskContext.get()
        time.sleep(7 if task and n == task.attemptNumber() == 0 else 0.2)

    sc.range(0, PARTITIONS, 1, PARTITIONS).map(wait).count()


def many_tasks(remedy: str) -> None:
    rows = sc.range(0, 5000, 1, PARTITIONS if remedy == "partitions" else 5000)
    (rows.coalesce(PARTITIONS) if remedy == "coalesce" else rows).foreach(lambda _: None)


def few_tasks(remedy: str) -> None:
    rows = sc.range(0, 3000, 1, PARTITIONS if remedy == "partitions" else 1)
    (rows.repartition(PARTITIONS) if remedy == "repartition" else rows).map(slow_step).count()


def twice(remedy: str) -> None:
    rows = sc.range(0, 8000, 1, PARTITIONS).map(slow_step)
    if remedy == "cache":
        rows.cache()
    if remedy == "persist":
        rows.persist(StorageLevel.MEMORY_AND_DISK)
    rows.count()
    rows.collect()


with SparkContext() as sc:
    sc.range(0, PARTITIONS, 1, PARTITIONS).foreach(lambda _: time.sleep(0.3))  # Starts the workers.
    start = time.monotonic()
    globals()[sys.argv[1]]("".join(sys.argv[2:]))
    print(time.monotonic() - start)

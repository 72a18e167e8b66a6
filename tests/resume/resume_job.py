"""resume_job.cpp in Python. Its records have a class of this script, and it draws a sample."""

import os
import random
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from operator import add
from pathlib import Path
from typing import Any

from iskra import RDD, AccumulatorParam, SparkContext, SparkFiles

PARTITIONS = 4


@dataclass
class Total:
    amount: int

    def __add__(self, other: "Total") -> "Total":
        return Total(self.amount + other.amount)


class Texts(AccumulatorParam[str]):
    def zero(self, value: str) -> str:
        return ""

    def addInPlace(self, value1: str, value2: str) -> str:  # noqa: N802
        return value1 + value2


def visited(rdd: RDD[Any], label: str) -> RDD[Any]:
    def visit(partition: int, records: Iterator[Any]) -> list[Any]:
        if partition == PARTITIONS - 1 and label == os.environ.get("BLOCK"):
            Path(os.environ["TRACE"] + ".blocked").touch()
            time.sleep(3600)
        found = list(records)
        with open(os.environ["TRACE"], "a") as trace:
            trace.write(f"{label} {partition}\n")
        visits.add(f"<{label} {partition}>")
        return found

    return rdd.mapPartitionsWithIndex(visit)


def run_totals(source: str, output: str, checkpoints: str) -> None:
    sc.setCheckpointDir(checkpoints)
    sc.addFile(str(Path(__file__).with_name("offset.txt")))
    shift = int(os.environ.get("SHIFT", "0"))
    factor = sc.broadcast(int(os.environ.get("FACTOR", "1")))

    def pair_of(line: str) -> tuple[int, Total]:
        import pricing  # type: ignore[import-not-found]  # The test writes it, and only tasks import it.

        offset = int(Path(SparkFiles.get("offset.txt")).read_text())
        return int(line) % 20, Total(int(line) * factor.value + shift + offset + pricing.FEE)

    # This sample keeps every record, but draws a seed.
    pairs = sc.textFile(source, 1).sample(False, 1.0).map(pair_of)
    sums = visited(visited(pairs, "read").reduceByKey(add, PARTITIONS), "sum").cache()
    print("keys", visited(sums, "count").count())
    as_text = lambda pair: f"{pair[0]}\t{pair[1].amount}"  # noqa: E731
    visited(sums, "first").map(as_text).saveAsTextFile(output + "/first")

    kept = visited(sums, "keep")
    kept.checkpoint()
    kept.count()
    regrouped = visited(kept, "regroup").map(lambda pair: (pair[0] % 7, pair[1]))
    totals = regrouped.reduceByKey(add, PARTITIONS)
    visited(totals, "second").map(as_text).saveAsTextFile(output + "/second")


def run_deal() -> None:
    pairs = sc.range(4000, numSlices=PARTITIONS).map(lambda number: (random.randrange(64), number))
    numbers = visited(pairs.partitionBy(PARTITIONS), "dealt").values().collect()
    print("each number once" if sorted(numbers) == list(range(4000)) else "wrong numbers")


def run_number() -> None:
    pairs = sc.range(100, numSlices=PARTITIONS).map(lambda number: (number % 20, number))
    sums = visited(pairs, "read").reduceByKey(add, PARTITIONS)
    print("keys", visited(sums, "number").zipWithUniqueId().count())


with SparkContext() as sc:
    visits = sc.accumulator("", Texts())
    globals()["run_" + sys.argv[1]](*sys.argv[2:])
    if "FAIL" in os.environ:
        raise RuntimeError("it was told to fail")
    print("parallelism", sc.defaultParallelism)
    print("visits", visits.value)

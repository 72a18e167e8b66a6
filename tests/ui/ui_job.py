"""ui_job.py STEP...: what ui_job.cpp is, for the parts of the UI that differ in Python."""

import sys
import time

from iskra import SparkContext


def skewed():
    rows = sc.range(0, 150_000, 1, 4).map(lambda n: (5 if n % 10 else n // 10 % 64, 1))
    rows.groupByKey(4).mapValues(len).collect()


def totals():
    odd = sc.accumulator(0)
    sc.setJobGroup("nightly", "Totals by <shop>")
    lines = sc.parallelize([f"{n % 10},{n}" for n in range(1000)], 2)
    fields = lines.map(lambda line: line.split(","))
    kept = fields.filter(lambda row: int(row[1]) % 2 == 0 or odd.add(1))
    kept.reduceByKey(max).saveAsTextFile("out")
    sc.textFile("out").count()


def twice():
    slow = sc.range(0, 2, 1, 2).map(lambda _: time.sleep(0.3))
    slow.filter(bool).count()
    slow.collect()


with SparkContext() as sc:
    for step in sys.argv[1:]:
        globals()[step]()

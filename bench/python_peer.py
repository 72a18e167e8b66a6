"""Three workloads of README.md, from one source for PySpark and Iskra.

    python_peer.py pyspark|iskra WORKLOAD DATA OUTPUT REPEAT

Prints "job WALL_SECONDS 0" for each repeat.
"""

import importlib
import shutil
import sys
import time
from collections.abc import Iterator
from operator import add
from typing import Any

PARTITIONS = 8


def wordcount(sc: Any, data: str) -> Any:
    words = sc.textFile(f"{data}/text").flatMap(lambda line: line.split())
    return words.map(lambda word: (word, 1)).reduceByKey(add, PARTITIONS)


def join(sc: Any, data: str) -> Any:
    def rows(table: str) -> Any:
        return sc.textFile(f"{data}/{table}").map(lambda line: line.split("\t"))

    revenues = rows("orders").map(lambda row: (int(row[1]), int(row[2]) * int(row[3])))
    regions = rows("customers").map(lambda row: (int(row[0]), row[1]))
    matches = revenues.join(regions, PARTITIONS)
    return matches.map(lambda match: (match[1][1], match[1][0])).reduceByKey(add, 1)


def shares(targets: Any, rank: float) -> Iterator[tuple[int, float]]:
    share = rank / len(targets)
    for target in targets:
        yield target, share


def pagerank(sc: Any, data: str) -> Any:
    edges = sc.textFile(f"{data}/edges").map(lambda line: tuple(map(int, line.split("\t"))))
    links = edges.groupByKey(PARTITIONS).cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(10):
        received = links.join(ranks, PARTITIONS).flatMap(lambda page: shares(*page[1]))
        ranks = received.reduceByKey(add, PARTITIONS).mapValues(lambda total: 0.15 + 0.85 * total)
    return ranks.mapValues(lambda rank: f"{rank:.6f}")


def main(engine: str, workload: str, data: str, output: str, repeat: str) -> None:
    with importlib.import_module(engine).SparkContext() as sc:
        for _ in range(int(repeat)):
            shutil.rmtree(output, ignore_errors=True)
            start = time.perf_counter()
            pairs = {"wordcount": wordcount, "join": join, "pagerank": pagerank}[workload](sc, data)
            pairs.map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(output)
            print(f"job {time.perf_counter() - start:.3f} 0")


if __name__ == "__main__":
    main(*sys.argv[1:])

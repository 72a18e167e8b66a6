"""DuckDB's side of table_jobs.cpp, on two threads.

table_peer.py generate DATA
table_peer.py day DATA OUTPUT          prints "job WALL_SECONDS CPU_SECONDS"
table_peer.py compare OUTPUT OUTPUT    fails unless the two have the same sum
table_peer.py expect OUTPUT SQL        fails unless that condition holds over the output's rows
"""

import math
import sys
import time
from pathlib import Path

import duckdb

DB = duckdb.connect(config={"threads": 2, "autoinstall_known_extensions": False})

GENERATE = """
    COPY (SELECT DATE '1995-01-01' + (range // 1250)::INT AS shipdate, range AS item,
            900 + hash(range) % 10000000 / 100 AS price
          FROM range(365 * 1250)) TO '{data}/year' (FORMAT parquet, PARTITION_BY shipdate);
"""
DAY = "SELECT sum(price) FROM '{data}/year/*/*.parquet' WHERE shipdate = DATE '1995-07-01'"


def generate(data: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    DB.execute(GENERATE.format(data=data))
    for name, size in (("1mib", 1 << 20), ("200kb", 200_000)):
        texts = pa.DictionaryArray.from_arrays([0] * 4000, ["x" * size])
        table = pa.table({"id": range(4000), "text": texts})
        pq.write_table(table, f"{data}/{name}.parquet", store_schema=False)


def day(data: str, output: str) -> None:
    Path(output).mkdir(parents=True)
    wall, cpu = time.perf_counter(), time.process_time()
    DB.execute(f"COPY ({DAY.format(data=data)}) TO '{output}/part-0.parquet'")
    print("job", time.perf_counter() - wall, time.process_time() - cpu)


def compare(*outputs: str) -> None:
    [(one,)], [(other,)] = (DB.sql(f"FROM '{output}/*.parquet'").fetchall() for output in outputs)
    if not math.isclose(one, other):
        sys.exit(f"the outputs differ: {one} and {other}")


def expect(output: str, condition: str) -> None:
    if DB.sql(f"SELECT {condition} FROM '{output}/**/*.parquet'").fetchall() != [(True,)]:
        sys.exit(f"{output} fails {condition}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

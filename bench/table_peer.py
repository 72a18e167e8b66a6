"""DuckDB's side of table_jobs.cpp, on two threads.

table_peer.py generate DATA
table_peer.py run JOB DATA OUTPUT      prints "job WALL_SECONDS CPU_SECONDS"
table_peer.py compare OUTPUT OUTPUT    fails unless the two have the same rows
table_peer.py expect OUTPUT SQL        fails unless that condition holds over the output's rows
"""

import math
import sys
import time
from pathlib import Path

import duckdb

DB = duckdb.connect(config={"threads": 2, "autoinstall_known_extensions": False})

GENERATE = """
    CREATE MACRO pick(number, salt, choices) AS (hash(number * 97 + salt) % choices)::BIGINT;
    CREATE MACRO one_of(number, salt, words) AS words[1 + pick(number, salt, len(words))];
    COPY (SELECT range AS customer, 'Customer ' || range AS name,
            one_of(range, 1, ['AUTOMOBILE', 'BUILDING', 'FURNITURE', 'HOUSEHOLD', 'MACHINERY'])
              AS segment
          FROM range(75000)) TO '{data}/customers.parquet';
    CREATE TABLE orders AS
      SELECT range AS orderkey, pick(range, 2, 75000) AS customer, 0 AS priority,
        DATE '1992-01-01' + pick(range, 3, 2406)::INT AS orderdate
      FROM range(750000);
    COPY orders TO '{data}/orders.parquet';
    CREATE TABLE items AS
      SELECT orderkey, pick(n, 4, 100000) AS part, pick(n, 5, 5000) AS supplier, line::INT AS line,
        1 + pick(n, 6, 50)::DOUBLE AS quantity, 900 + pick(n, 7, 10000000) / 100 AS price,
        pick(n, 8, 11) / 100 AS discount, pick(n, 9, 9) / 100 AS tax,
        if(shipdate > DATE '1995-06-01', 'N', one_of(n, 10, ['A', 'R'])) AS returnflag,
        if(shipdate > DATE '1995-06-17', 'O', 'F') AS linestatus, shipdate,
        shipdate + pick(n, 11, 30)::INT AS commitdate,
        shipdate + pick(n, 12, 30)::INT AS receiptdate,
        one_of(n, 13, ['COLLECT COD', 'DELIVER IN PERSON', 'NONE', 'TAKE BACK RETURN'])
          AS instruction,
        one_of(n, 14, ['AIR', 'FOB', 'MAIL', 'RAIL', 'REG AIR', 'SHIP', 'TRUCK']) AS shipmode,
        'a remark of the packer, ' || pick(n, 15, 1000) AS comment
      FROM (SELECT orderkey, line, orderkey * 7 + line AS n,
              orderdate + 1 + pick(n, 16, 121)::INT AS shipdate
            FROM orders, range(7) AS lines(line) WHERE line <= pick(orderkey, 17, 7))
      ORDER BY orderkey, line;
    COPY items TO '{data}/items.parquet';
    COPY (FROM items WHERE year(shipdate) = 1995 ORDER BY shipdate) TO '{data}/year'
      (FORMAT parquet, PARTITION_BY shipdate);
"""

QUERIES = {
    "q1": """
        SELECT returnflag, linestatus, sum(quantity), sum(price), sum(price * (1 - discount)),
          sum(price * (1 - discount) * (1 + tax)), avg(quantity), avg(price), avg(discount), count()
        FROM '{data}/items.parquet' WHERE shipdate <= DATE '1998-09-02' GROUP BY ALL ORDER BY ALL
    """,
    "q3": """
        SELECT sum(price * (1 - discount)) AS revenue, orderkey, orderdate, priority
        FROM '{data}/customers.parquet' JOIN '{data}/orders.parquet' USING (customer)
          JOIN '{data}/items.parquet' USING (orderkey)
        WHERE segment = 'BUILDING' AND orderdate < DATE '1995-03-15'
          AND shipdate > DATE '1995-03-15'
        GROUP BY ALL ORDER BY revenue DESC LIMIT 10
    """,
    "wide": "FROM '{data}/items.parquet'",
    "day": "SELECT sum(price) FROM '{data}/year/*/*.parquet' WHERE shipdate = DATE '1995-07-01'",
}


def generate(data: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    DB.execute(GENERATE.format(data=data))
    for name, size in (("1mib", 1 << 20), ("200kb", 200_000)):
        texts = pa.DictionaryArray.from_arrays([0] * 4000, ["x" * size])
        table = pa.table({"id": range(4000), "text": texts})
        pq.write_table(table, f"{data}/{name}.parquet", store_schema=False)


def run(job: str, data: str, output: str) -> None:
    Path(output).mkdir(parents=True)
    target = f"'{output}/part-0.parquet'"
    if job == "wide":
        target = f"'{output}' (FORMAT parquet, PARTITION_BY shipmode)"
    wall, cpu = time.perf_counter(), time.process_time()
    DB.execute(f"COPY ({QUERIES[job].format(data=data)}) TO {target}")
    print("job", time.perf_counter() - wall, time.process_time() - cpu)


def compare(*outputs: str) -> None:
    """A large output is compared by its count and a hash, and a small one value by value."""

    def values(output: str) -> list[object]:
        rows = DB.sql(f"FROM '{output}/**/*.parquet' AS each_row")
        if len(rows) > 100:
            rows = DB.sql(f"SELECT count(), sum(hash(r)) FROM '{output}/**/*.parquet' AS r")
        return [value for row in rows.fetchall() for value in row]

    for one, other in zip(*map(values, outputs), strict=True):
        is_close = isinstance(one, float) and isinstance(other, float) and math.isclose(one, other)
        if one != other and not is_close:
            sys.exit(f"the outputs differ: {one} and {other}")


def expect(output: str, condition: str) -> None:
    if DB.sql(f"SELECT {condition} FROM '{output}/**/*.parquet'").fetchall() != [(True,)]:
        sys.exit(f"{output} fails {condition}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

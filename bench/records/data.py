"""Writes the input of this folder's jobs, and compares their answers. It needs DuckDB.

data.py generate FOLDER SCALE          about 150 MB at scale 1, and the same in every run
data.py compare JOB OUTPUT OUTPUT      fails unless the two have the same rows
"""

import math
import sys
from pathlib import Path

import duckdb

DB = duckdb.connect(config={"threads": 2, "autoinstall_known_extensions": False})
DB.execute("""
    CREATE MACRO pick(i, salt, choices) AS (hash(i * 64 + salt) % choices)::BIGINT;
    CREATE MACRO one_of(i, salt, words) AS words[1 + pick(i, salt, len(words))];
""")

# Like TPC-H at half its scale: 75,000 customers, 750,000 orders and 3 million line items.
TPCH = """
    COPY (SELECT i AS c_custkey, printf('Customer#%09d', i) AS c_name,
            pick(i, 1, 25)::INT AS c_nationkey,
            one_of(i, 2, ['AUTOMOBILE', 'BUILDING', 'FURNITURE', 'HOUSEHOLD', 'MACHINERY'])
              AS c_mktsegment
          FROM range(1, 75000 * {scale} + 1) t(i)) TO '{folder}/customer.parquet';
    CREATE TABLE orders AS
      SELECT i AS o_orderkey, 1 + pick(i, 3, 75000 * {scale}) AS o_custkey,
        pick(i, 4, 50000000) / 100 AS o_totalprice,
        DATE '1992-01-01' + pick(i, 5, 2406)::INT AS o_orderdate, 0 AS o_shippriority,
        one_of(i, 6, ['1-URGENT', '2-HIGH', '3-MEDIUM', '4-NOT SPECIFIED', '5-LOW'])
          AS o_orderpriority
      FROM range(1, 750000 * {scale} + 1) t(i);
    COPY orders TO '{folder}/orders.parquet';
    COPY (SELECT o_orderkey AS l_orderkey, pick(i, 9, 100000) AS l_partkey,
            pick(i, 10, 5000) AS l_suppkey, n::INT AS l_linenumber,
            1 + pick(i, 11, 50)::DOUBLE AS l_quantity,
            (90000 + pick(i, 12, 10000000)) / 100 AS l_extendedprice,
            pick(i, 13, 11) / 100 AS l_discount, pick(i, 14, 9) / 100 AS l_tax,
            if(ship > DATE '1995-06-01', 'N', one_of(i, 15, ['A', 'R'])) AS l_returnflag,
            if(ship > DATE '1995-06-17', 'O', 'F') AS l_linestatus, ship AS l_shipdate,
            ship + pick(i, 16, 30)::INT AS l_commitdate,
            ship + pick(i, 17, 30)::INT AS l_receiptdate,
            one_of(i, 18, ['DELIVER IN PERSON', 'COLLECT COD', 'NONE', 'TAKE BACK RETURN'])
              AS l_shipinstruct,
            one_of(i, 19, ['AIR', 'FOB', 'MAIL', 'RAIL', 'REG AIR', 'SHIP', 'TRUCK']) AS l_shipmode,
            'carefully final deposits ' || pick(i, 20, 1000) AS l_comment
          FROM (SELECT o_orderkey, n, o_orderkey * 8 + n AS i,
                  o_orderdate + 1 + pick(i, 7, 121)::INT AS ship
                FROM orders, range(1, 8) t(n) WHERE n <= 1 + pick(o_orderkey, 8, 7))
          ORDER BY l_orderkey, l_linenumber) TO '{folder}/lineitem.parquet';
"""

# 800,000 clicks over 30 days. One user has 40% of them.
CLICKS = """
    COPY (SELECT if(pick(i, 1, 10) < 4, 'crawler-0000000000',
                    printf('user-%013d', pick(i, 2, 20000 * {scale}))) AS user_id,
            1700000000000 + pick(hash(user_id) % 1000003, pick(i, 3, 6), 720) * 3600000
              + pick(i, 4, 5400) * 1000 AS ts,
            '/shop/item/' || pick(i, 5, 5000) AS url,
            one_of(i, 6, ['ios', 'android', 'web']) AS device
          FROM range(800000 * {scale}) t(i)) TO '{folder}/clicks.jsonl' (FORMAT json);
"""

# 200,000 vertices in chains of 40, with shuffled numbers. A label needs up to 40 rounds.
EDGES = """
    COPY (WITH shuffled AS (SELECT row_number() OVER (ORDER BY hash(i), i) - 1 AS place, i AS id
                            FROM range(200000 * {scale}) t(i))
          SELECT a.id AS src, b.id AS dst
          FROM shuffled a JOIN shuffled b ON b.place = a.place + 1 WHERE b.place % 40 != 0
          ORDER BY a.place) TO '{folder}/edges.parquet' (ROW_GROUP_SIZE 100000);
"""

SORTED = {"q1", "q3", "sessions", "delays"}


def quoted(path: Path) -> str:
    return str(path).replace("'", "''")


def generate(root: str, scale: str) -> None:
    for name, script in (("tpch", TPCH), ("clicks", CLICKS), ("edges", EDGES)):
        (Path(root) / name).mkdir(parents=True)
        DB.execute(script.format(folder=quoted(Path(root) / name), scale=int(scale)))


def values_of(job: str, output: Path) -> list[object]:
    """The rows' values if their order is part of the answer, and else their count and a hash."""
    rows = f"read_parquet('{quoted(output / '**/*.parquet' if output.is_dir() else output)}')"
    if job == "wide":  # A folder's column may or may not be in its files too.
        rows = f"(SELECT * EXCLUDE (l_shipmode), l_shipmode FROM {rows})"
    digest = f"SELECT count(), sum(hash(each_row)) FROM {rows} each_row"
    found = DB.sql(f"FROM {rows}" if job in SORTED else digest).fetchall()
    if not found or found[0] == (0, None):
        sys.exit(f"{output} has no rows")
    return [value for row in found for value in row]


def compare(job: str, *outputs: str) -> None:
    for one, other in zip(*(values_of(job, Path(output)) for output in outputs), strict=True):
        is_close = isinstance(one, float) and isinstance(other, float) and math.isclose(one, other)
        if one != other and not is_close:
            sys.exit(f"the outputs differ: {one} and {other}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

"""This folder's jobs in Polars. Each takes the input's folder and the output's path."""

from datetime import date

import polars as pl
from polars import col as c


def table(source: str, name: str) -> pl.LazyFrame:
    return pl.scan_parquet(f"{source}/{name}.parquet")


def clicks(source: str, *texts: str) -> pl.LazyFrame:
    schema = {"ts": pl.Int64} | dict.fromkeys(texts, pl.String)
    return pl.scan_ndjson(f"{source}/*.jsonl", schema=schema)


def save(rows: pl.LazyFrame, output: str) -> None:
    rows.sink_parquet(output, compression="snappy")


def q1(source: str, output: str) -> None:
    net = c.l_extendedprice * (1 - c.l_discount)
    shipped = table(source, "lineitem").filter(c.l_shipdate <= date(1998, 9, 2))
    totals = shipped.group_by(flag=c.l_returnflag, status=c.l_linestatus).agg(
        sum_qty=c.l_quantity.sum(),
        sum_price=c.l_extendedprice.sum(),
        sum_disc_price=net.sum(),
        sum_charge=(net * (1 + c.l_tax)).sum(),
        avg_qty=c.l_quantity.mean(),
        avg_price=c.l_extendedprice.mean(),
        avg_disc=c.l_discount.mean(),
        count=pl.len(),
    )
    save(totals.sort("flag", "status"), output)


def q3(source: str, output: str) -> None:
    day = date(1995, 3, 15)
    orders = table(source, "orders").filter(c.o_orderdate < day)
    items = table(source, "lineitem").filter(c.l_shipdate > day)
    best = (
        table(source, "customer")
        .filter(c.c_mktsegment == "BUILDING")
        .join(orders, left_on="c_custkey", right_on="o_custkey")
        .join(items, left_on="o_orderkey", right_on="l_orderkey")
        .group_by(orderkey=c.o_orderkey, orderdate=c.o_orderdate, shippriority=c.o_shippriority)
        .agg(revenue=(c.l_extendedprice * (1 - c.l_discount)).sum())
        .select("orderkey", "revenue", "orderdate", "shippriority")
        .sort("revenue", "orderdate", descending=[True, False])
    )
    save(best.head(10), output)


def wide(source: str, output: str) -> None:
    folders = pl.PartitionBy(output, key="l_shipmode")
    table(source, "lineitem").sink_parquet(folders, compression="snappy", mkdir=True)


def sessions(source: str, output: str) -> None:
    opens = ((c.ts.diff() > 1_800_000) | (c.user_id != c.user_id.shift())).fill_null(True)
    found = (
        clicks(source, "user_id", "url")
        .sort("user_id", "ts", "url")
        .group_by(session=opens.cum_sum())
        .agg(
            c.user_id.first(),
            start=c.ts.min(),
            stop=c.ts.max(),
            clicks=pl.len(),
            landing=c.url.first(),
        )
        .drop("session")
    )
    save(found.sort("clicks", "user_id", "start", descending=[True, False, False]), output)


def components(source: str, output: str) -> None:
    edges = pl.read_parquet(f"{source}/*.parquet")
    edges = pl.concat([edges, edges.select(src=c.dst, dst=c.src)])
    labels = edges.select(id=c.src, component=c.src).unique()
    has_changed = True
    while has_changed:
        offered = edges.join(labels, left_on="src", right_on="id")
        both = labels.join(offered.group_by(id=c.dst).agg(offer=c.component.min()), on="id")
        labels = both.select("id", component=pl.min_horizontal("component", "offer"))
        has_changed = (both["offer"] < both["component"]).any()
    labels.write_parquet(output, compression="snappy")


def visitors(source: str, output: str) -> None:
    pages = clicks(source, "user_id", "url", "device").group_by("url", "device")
    save(pages.agg(users=c.user_id.n_unique(), views=pl.len(), first_seen=c.ts.min()), output)


def delays(source: str, output: str) -> None:
    waits = (
        table(source, "lineitem")
        .join(table(source, "orders"), left_on="l_orderkey", right_on="o_orderkey")
        .with_columns(days=(c.l_receiptdate - c.o_orderdate).dt.total_days())
        .group_by(priority=c.o_orderpriority, mode=c.l_shipmode)
        .agg(items=pl.len(), median_days=c.days.quantile(0.5, "lower"), most_days=c.days.max())
    )
    save(waits.sort("median_days", "priority", "mode", descending=[True, False, False]), output)

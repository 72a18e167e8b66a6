COPY (SELECT o_orderpriority AS priority, l_shipmode AS mode, count(*) AS items,
        quantile_disc(l_receiptdate - o_orderdate, 0.5) AS median_days, max(l_receiptdate - o_orderdate) AS most_days
      FROM '$INPUT/lineitem.parquet' JOIN '$INPUT/orders.parquet' ON l_orderkey = o_orderkey
      GROUP BY 1, 2 ORDER BY median_days DESC, priority, mode)
TO '$OUTPUT' (FORMAT parquet);

COPY (SELECT url, device, count(DISTINCT user_id) AS users, count(*) AS views, min(ts) AS first_seen
      FROM read_json('$INPUT/*.jsonl', columns = {user_id: 'VARCHAR', ts: 'BIGINT', url: 'VARCHAR', device: 'VARCHAR'})
      GROUP BY url, device)
TO '$OUTPUT' (FORMAT parquet);

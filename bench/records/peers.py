"""Runs one of this folder's jobs in DuckDB or Polars, on two threads.

peers.py duckdb|polars JOB INPUT OUTPUT

It prints "job WALL_SECONDS CPU_SECONDS", which leave out starting Python and loading the engine.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path


def duckdb_job(job: str, source: str, output: str) -> Callable[[], None]:
    import duckdb

    database = duckdb.connect(config={"threads": 2, "autoinstall_known_extensions": False})
    text = (Path(__file__).parent / "sql" / f"{job}.sql").read_text()
    for name, path in (("$INPUT", source), ("$OUTPUT", output)):
        text = text.replace(name, path.replace("'", "''"))
    before, _, rest = text.partition("-- repeat while the result is not 0")
    loop, _, after = rest.partition("-- end")

    def run() -> None:
        database.execute(before)
        if loop:
            while database.execute(loop).fetchone()[0]:
                pass
            database.execute(after)

    return run


def polars_job(job: str, source: str, output: str) -> Callable[[], None]:
    os.environ["POLARS_MAX_THREADS"] = "2"
    import polars_jobs

    return partial(getattr(polars_jobs, job), source, output)


def main(engine: str, job: str, source: str, output: str) -> None:
    run = {"duckdb": duckdb_job, "polars": polars_job}[engine](job, source, output)
    wall, cpu = time.perf_counter(), time.process_time()
    run()
    print("job", time.perf_counter() - wall, time.process_time() - cpu)


if __name__ == "__main__":
    main(*sys.argv[1:])

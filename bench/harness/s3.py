"""An S3 server on loopback, for the tables that need one."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from harness.kit import KIT, BenchError


@contextmanager
def s3_server() -> Iterator[tuple[list[str], str]]:
    """Gives the variables that lead to s3://lake, and the URL that serves it over plain HTTP."""
    script = KIT.parent / "scripts" / "s3-server"
    with subprocess.Popen(
        [script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        variables = server.stdout.readline().split() if server.stdout else []
        if not variables:
            raise BenchError("the S3 server did not start")
        filer = variables.pop().removeprefix("FILER=")
        yield variables, f"{filer}/buckets/lake"

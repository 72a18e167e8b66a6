"""Runs a partition's records through an external command, for `RDD.pipe`."""

from collections.abc import Iterator
from typing import Any


def pipe_through(
    command: str, env: dict[str, str], checks_code: bool, records: Iterator[Any]
) -> Iterator[str]:
    """Writes each record to the command as a line, and yields the lines that the command prints.

    A second thread does the writing, since the command may not read on until its output is taken.
    That thread therefore runs the earlier steps of the pipeline, which `_worker` allows for.
    """
    # Few programs need these modules, and importing them at the top would slow each worker's start.
    import shlex
    import subprocess
    from concurrent.futures import Future
    from contextlib import suppress
    from threading import Event, Thread

    child = subprocess.Popen(
        shlex.split(command), env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    fed: Future[None] = Future()
    ended = Event()

    def feed() -> None:
        assert child.stdin
        try:
            with suppress(BrokenPipeError), child.stdin:
                for record in records:
                    if ended.is_set():
                        break
                    child.stdin.write(str(record).rstrip("\n").encode() + b"\n")
            fed.set_result(None)
        except BaseException as error:
            fed.set_exception(error)

    feeder = Thread(target=feed, daemon=True)
    feeder.start()
    try:
        yield from (line.rstrip(b"\n").decode() for line in child.stdout or ())
        fed.result()
        if child.wait() != 0 and checks_code:
            raise RuntimeError(f"the command {command!r} exited with code {child.returncode}")
    finally:
        ended.set()
        child.kill()
        child.wait()
        # The wait is limited because, once the task has failed, the feeder never gets more input.
        feeder.join(1)

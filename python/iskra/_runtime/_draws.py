"""The driver's random numbers, which go into pickles as classes' names and as samples' seeds.

A resumed run must write the same pickles as the first run, or it would recognise none of its
stages and saves. So in an application that can be retried, the numbers follow from its token.
"""

import itertools
import os
from collections import defaultdict

_token = ""
_counters: defaultdict[str, "itertools.count[int]"] = defaultdict(itertools.count)


def follow(token: str) -> None:
    """Has later numbers follow from an application's token, or from the system if that is empty."""
    global _token
    _token = token
    _counters.clear()


def draw(purpose: str, size: int) -> bytes:
    """Returns up to 32 random bytes. Each purpose has a sequence of its own."""
    if not _token:
        return os.urandom(size)
    import hashlib  # At the top, this import would slow the start of every worker.

    return hashlib.sha256(f"{_token} {purpose} {next(_counters[purpose])}".encode()).digest()[:size]

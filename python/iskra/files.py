"""The files of addFile and addPyFile. Each travels as a broadcast."""

import importlib
import os
import sys
from collections.abc import Iterable
from typing import ClassVar

from iskra import broadcast

ARCHIVES = (".zip", ".egg", ".whl")
_received: set[int] = set()


class SparkFiles:
    _root: ClassVar[str] = ""

    @classmethod
    def get(cls, filename: str) -> str:
        return os.path.join(cls.getRootDirectory(), filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        return cls._root


def place(name: str, content: bytes, is_code: bool) -> None:
    path = SparkFiles.get(name)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
    os.chmod(path, 0o700)
    importable = path if name.endswith(ARCHIVES) else SparkFiles.getRootDirectory()
    if is_code and importable not in sys.path:
        sys.path.insert(0, importable)
    importlib.invalidate_caches()


def receive(added: Iterable[tuple[str, int, bool]], scratch: str) -> None:
    """In a worker, places those that it lacks."""
    SparkFiles._root = f"{scratch}/files-{os.getpid()}"
    for name, number, is_code in added:
        if broadcast.fetch and number not in _received:
            place(name, broadcast.fetch(number)[1:], is_code)
            _received.add(number)

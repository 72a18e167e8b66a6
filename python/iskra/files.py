"""The files of `SparkContext.addFile` and `addPyFile`.

Each travels as a broadcast. The driver and each worker write it into a folder of their own.
"""

import importlib
import os
import sys
from collections.abc import Iterable
from typing import ClassVar

from iskra import broadcast

ARCHIVES = (".zip", ".egg", ".whl")
# A file may be empty and a broadcast may not, so this precedes a file's content in its broadcast.
PADDING = b" "

# A file's name, the id of its broadcast, and whether modules may be imported from it.
AddedFile = tuple[str, int, bool]

_installed: set[int] = set()  # In a worker, the broadcasts whose files it has written.


class SparkFiles:
    """Finds the local copies of added files, on the driver or in a task."""

    _root: ClassVar[str] = ""

    @classmethod
    def get(cls, filename: str) -> str:
        """Returns the path of the file added under this name, whether or not there is one."""
        return os.path.join(cls.getRootDirectory(), filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        """Returns the folder that holds this process's copies of the added files."""
        return cls._root


def install(name: str, content: bytes, is_code: bool) -> None:
    """Is for Iskra's own use: writes an added file, and makes it importable if it is code."""
    path = SparkFiles.get(name)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
    os.chmod(path, 0o700)
    importable = path if name.endswith(ARCHIVES) else SparkFiles.getRootDirectory()
    if is_code and importable not in sys.path:
        sys.path.insert(0, importable)
    importlib.invalidate_caches()


def install_missing(added: Iterable[AddedFile], scratch: str) -> None:
    """Is for the worker: fetches and installs the added files that it does not have yet."""
    SparkFiles._root = f"{scratch}/files-{os.getpid()}"
    for name, number, is_code in added:
        if broadcast.fetch and number not in _installed:
            install(name, broadcast.fetch(number).removeprefix(PADDING), is_code)
            _installed.add(number)

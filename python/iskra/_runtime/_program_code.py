"""Digests the code that tasks may import, so that a changed program is not taken for the old one.

A pickle holds the main script's functions, but only the names of a module's. Of an installed
library, the digest covers the installer's list of its files, which has their hashes. Of the
program's own modules and packages, it covers the content. Those are the ones that the driver has
imported, and any that an `import` statement in them names, as one inside a task's function does.

Only a driver with a journal imports this module.
"""

import ast
import hashlib
import importlib.util
import os
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from iskra._runtime import PACKAGE_FOLDER

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_CODE_ENDINGS = (".py", ".so")


def _is_library(path: str) -> bool:
    own = (PACKAGE_FOLDER, sysconfig.get_path("stdlib"))
    is_installed = not _LIBRARY_FOLDERS.isdisjoint(Path(path).parts)
    return is_installed or any(map(Path(path).is_relative_to, own))


def _own_files(name: str) -> Iterator[str]:
    """Yields the files of a top-level module or package, unless it is a library or is missing."""
    if name == "__main__":
        yield from filter(None, [getattr(sys.modules[name], "__file__", None)])
        return
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError, AttributeError):  # Some libraries make modules without a spec.
        return
    if spec is None:
        return
    if archive := getattr(spec.loader, "archive", None):
        yield archive
    elif spec.submodule_search_locations is not None:
        for root in spec.submodule_search_locations:
            for folder, _, files in () if _is_library(root) else sorted(os.walk(root)):
                names = sorted(file for file in files if file.endswith(_CODE_ENDINGS))
                yield from (os.path.join(folder, file) for file in names)
    elif spec.has_location and spec.origin and not _is_library(spec.origin):
        yield spec.origin


def _imported_by(source: bytes) -> Iterator[str]:
    """Yields the top-level names in a module's absolute imports."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _installed_in(folder: str) -> Iterator[bytes]:
    """Yields the name of each library in a folder of `sys.path`, and its list of files."""
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            if name.endswith((".dist-info", ".egg-info")):
                yield os.fsencode(name)
                with suppress(OSError):
                    yield Path(folder, name, "RECORD").read_bytes()


class ProgramCode:
    """The digest of the code that the driver has met so far. Any thread may call it."""

    def __init__(self) -> None:
        self._names: set[str] = set()  # The top-level names that have been looked for.
        self._found: set[str] = set()
        self._path: list[str] = []
        self._module_count = 0
        self._parts: set[bytes] = set()
        self._digest = ""
        self._lock = threading.Lock()

    def digest(self) -> str:
        """Returns the digest, after it has looked at any new modules and folders."""
        with self._lock:
            if (self._path, self._module_count) != (sys.path, len(sys.modules)):
                self._catch_up()
            return self._digest

    def _catch_up(self) -> None:
        self._module_count = len(sys.modules)
        waiting = {name.partition(".")[0] for name in list(sys.modules)} - self._names
        if self._path != sys.path:
            waiting |= self._names - self._found
        for folder in set(sys.path).difference(self._path):
            self._parts.update(hashlib.sha256(each).digest() for each in _installed_in(folder))
        self._path = list(sys.path)
        while waiting:
            self._names |= waiting
            waiting = {each for name in waiting for each in self._add(name)} - self._names
        self._digest = hashlib.sha256(b"".join(sorted(self._parts))).hexdigest()

    def _add(self, name: str) -> list[str]:
        """Adds a module or a package if it is the program's own, and returns what it imports."""
        digest, imported = hashlib.sha256(name.encode()), list[str]()
        for path in _own_files(name):
            with suppress(OSError):
                content = Path(path).read_bytes()
                digest.update(hashlib.sha256(content).digest())
                if path.endswith(".py") or name == "__main__":
                    imported += _imported_by(content)
                self._found.add(name)
        if name in self._found:
            self._parts.add(digest.digest())
        return imported

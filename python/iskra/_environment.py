"""What a task takes over from the driver besides its functions: variables, files and properties."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import TypedDict

from iskra import _driver, _settings, files
from iskra.conf import SparkConf


class EnvironmentSnapshot(TypedDict):
    """The environment at the moment when a node was made. It travels in the node's code."""

    variables: dict[str, str]
    path: list[str]  # The driver's `sys.path`.
    files: list[files.AddedFile]
    properties: dict[str, str]  # The local properties of the thread that made the node.
    reuses_worker: bool


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.properties: dict[str, str] = {}


class TaskEnvironment:
    """The driver's record of the environment that tasks run in. A SparkContext owns one.

    It owns the temporary folder in which `SparkFiles.get` finds the added files on the driver.
    """

    def __init__(
        self, conf: SparkConf, variables: dict[str, str], broadcast: Callable[[bytes], int]
    ) -> None:
        # The program may change `variables` later, and each task then sets them in `os.environ`.
        # A worker outlives its tasks, so the variables that it starts with must stay the same.
        self.variables = variables
        self.startup_variables = dict(variables)
        self._conf = conf
        self._broadcast = broadcast
        self._files: list[files.AddedFile] = []
        self._thread = _ThreadState()
        files.SparkFiles._root = self._folder = tempfile.mkdtemp(prefix="iskra-files-")

    @property
    def local_properties(self) -> dict[str, str]:
        """The calling thread's local properties, which the caller may change."""
        return self._thread.properties

    def add_file(self, path: str, name: str, is_code: bool = False) -> None:
        """Reads a file now, and makes it available under `name` here and in later tasks.

        Raises ValueError if a file with other content has been added under that name.
        """
        content = _driver.read_file(path)
        if any(name == known for known, _, _ in self._files):
            if _driver.read_file(files.SparkFiles.get(name)) != content:
                raise ValueError(f"another file has been added as {name}")
            if not is_code:
                return
        files.install(name, content, is_code)
        self._files.append((name, self._broadcast(files.PADDING + content), is_code))

    def snapshot(self) -> EnvironmentSnapshot:
        """Returns the present environment. It shares this object's lists, so encode it at once."""
        # A worker has its own folder of added files, and puts that on its path instead.
        path = [os.path.abspath(each) for each in sys.path if not each.startswith(self._folder)]
        return {
            "variables": self.variables,
            "path": path,
            "files": self._files,
            "properties": self._thread.properties,
            "reuses_worker": _settings.reuses_workers(self._conf),
        }

    def remove_files(self) -> None:
        """Removes the driver's copies of the added files."""
        shutil.rmtree(self._folder, ignore_errors=True)

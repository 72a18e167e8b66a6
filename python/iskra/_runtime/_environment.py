"""What a task takes over from the driver besides its functions: variables, files and properties."""

import os
import sys
import threading
from typing import TypedDict

from iskra._runtime import _interpreter, _settings
from iskra._runtime._added_files import AddedFile, AddedFiles
from iskra._runtime._driver import Application
from iskra.conf import SparkConf


class EnvironmentSnapshot(TypedDict):
    """The environment at the moment when a node was made. It travels in the node's code."""

    variables: dict[str, str]
    path: list[str]  # The driver's `sys.path`.
    files: list[AddedFile]
    python: str  # The Python that a worker must move into, or an empty string.
    properties: dict[str, str]  # The local properties of the thread that made the node.
    reuses_worker: bool
    # Digests of the modules and of the added files, if there is a journal. No worker reads them,
    # but they make the node's fingerprint change with those.
    digests: list[str]


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.properties: dict[str, str] = {}


class TaskEnvironment:
    """The driver's record of the environment that tasks run in. A SparkContext owns one."""

    def __init__(
        self, conf: SparkConf, variables: dict[str, str], application: Application
    ) -> None:
        # The program may change `variables` later, and each task then sets them in `os.environ`.
        # A worker outlives its tasks, so the variables that it starts with must stay the same.
        self.variables = variables
        self.startup_variables = dict(variables)
        self._conf = conf
        self._python = _interpreter.name_for_workers(conf)
        self._thread = _ThreadState()
        self._code_digest = application.code_digest
        self.files = AddedFiles(application, has_pods=conf.get("spark.master") == "k8s")

    @property
    def local_properties(self) -> dict[str, str]:
        """The calling thread's local properties, which the caller may change."""
        return self._thread.properties

    def snapshot(self) -> EnvironmentSnapshot:
        """Returns the present environment. It shares this object's lists, so encode it at once."""
        # A worker has its own folder of added files, and puts that on its path instead.
        path = [
            os.path.abspath(each) for each in sys.path if not each.startswith(self.files.folder)
        ]
        return {
            "variables": self.variables,
            "path": _interpreter.without_own_libraries(path) if self._python else path,
            "files": self.files.listed,
            "python": self._python,
            "properties": self._thread.properties,
            "reuses_worker": _settings.reuses_workers(self._conf),
            "digests": [self._code_digest(), *self.files.digests],
        }

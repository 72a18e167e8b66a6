"""Chooses the Python that runs the driver and the workers, and moves a process into it.

Every process starts in a Python that has Iskra: the build's, or in a pod the image's. If the user
has chosen another, the process first unpacks the archives, since that Python may be in one. It then
executes `_start.py` in that Python, which keeps its process id and its place as a child.
"""

import os
import shutil
import site
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

from iskra._runtime import _driver
from iskra._runtime._native import ConfigError
from iskra.conf import SparkConf

_NAME_VARIABLE, _STATE_VARIABLE = "ISKRA_PYTHON_NAME", "ISKRA_PYTHON_STATE"

# The name by which the user has chosen this process's Python, or an empty string. The variables are
# removed, so that no process which the program starts takes them for its own.
chosen_as = os.environ.pop(_NAME_VARIABLE, "")
# What this process left for itself when it moved here from another Python, or None if it has not.
handed_over = os.environ.pop(_STATE_VARIABLE, None)


def name_for_driver(conf: SparkConf) -> str:
    """Returns the Python that the user has named for the driver, or an empty string."""
    return (
        conf.get("spark.pyspark.driver.python")
        or conf.get("spark.pyspark.python")
        or os.environ.get("PYSPARK_DRIVER_PYTHON")
        or os.environ.get("PYSPARK_PYTHON")
        or ""
    )


def name_for_workers(conf: SparkConf) -> str:
    """Returns the Python that workers must move into, or an empty string for their executor's."""
    name = conf.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON") or ""
    # Many programs set PYSPARK_PYTHON to `sys.executable`, a path that a pod need not have.
    if name == sys.executable:
        name = chosen_as
    # Executors on this machine run the driver's Python already.
    return "" if name == chosen_as and conf.get("spark.master") != "k8s" else name


def active_environment() -> str:
    """Returns the Python of the active venv or conda environment, or an empty string."""
    prefixes = [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")]
    # A Dockerfile often activates a venv by PATH alone.
    first = os.path.dirname(os.path.dirname(shutil.which("python3") or ""))
    if first and os.path.exists(os.path.join(first, "pyvenv.cfg")):
        prefixes.append(first)
    pythons = (os.path.join(prefix, "bin/python") for prefix in prefixes if prefix)
    return next(filter(os.path.exists, pythons), "")


def find(name: str, archives: Mapping[str, str]) -> str:
    """Returns the path of a Python that the user has named. Raises ConfigError if there is none.

    `archives` has the folder of each unpacked archive, by its name. A relative path that starts
    with such a name leads into that archive.
    """
    first, _, rest = os.path.normpath(name).partition("/")
    if first in archives and rest:
        path = os.path.join(os.path.realpath(archives[first]), rest)
    else:
        path = os.path.abspath(name) if "/" in name else shutil.which(name) or ""
    if os.path.exists(path):
        return path
    here = "this pod" if "ISKRA_POD_IP" in os.environ else "this machine"
    if os.path.islink(path):
        raise ConfigError(
            f"the Python {name} is a link to {os.path.realpath(path)}, which {here} lacks. A packed"
            " venv holds no Python of its own: make it with one that is here, or use conda-pack"
        )
    raise ConfigError(
        f"{here} has no Python {name}, which PYSPARK_PYTHON or a setting like it names. For a"
        " packed environment, write PYSPARK_PYTHON=env/bin/python and --archives FILE#env"
    )


def check(python: str, name: str) -> None:
    """Raises ConfigError, with the remedy, unless Iskra can run in that Python."""
    import subprocess  # At the top, this import would slow the start of every worker.

    try:
        done = subprocess.run(
            _driver.command_for("--check", python),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise ConfigError(f"cannot run the Python {name}: {error.strerror}") from None
    if not done.stdout.endswith("ready\n"):
        problem = done.stderr.strip()[-2000:] or "it is not a Python interpreter"
        raise ConfigError(f"Iskra cannot run in {name}: {problem}")


def move(python: str, name: str, module: str, arguments: Sequence[str], state: str) -> NoReturn:
    """Starts this process again at the `main` of `module`, in a Python that has passed `check`.

    There, `chosen_as` is `name`, and `handed_over` is `state`.
    """
    variables = os.environ | {_NAME_VARIABLE: name, _STATE_VARIABLE: state}
    os.execve(python, [*_driver.command_for(module, python), *arguments], variables)


def other_active_environment() -> str:
    """Returns the Python of the active environment, unless this process runs in that already."""
    python = active_environment()
    folders = {os.path.realpath(os.path.dirname(each)) for each in (python, sys.executable)}
    return python if len(folders) == 2 else ""


def enter_active_environment(arguments: Sequence[str], state: str) -> None:
    """Moves a driver or an executor into the active environment, and returns if it stays here.

    An environment may be active for other work, so one that Iskra cannot run in is only a warning.
    """
    if python := other_active_environment():
        try:
            check(python, python)
        except ConfigError as error:
            return _driver.warn(f"{error}.\nUsing {sys.executable}, and not the active environment")
        move(python, "", "_main", arguments, state)


def without_own_libraries(path: list[str]) -> list[str]:
    """Returns the entries of a `sys.path` that are of use to another Python than this one."""
    own = (
        os.path.join(sys.base_prefix, sys.platlibdir, "python3"),
        *site.getsitepackages(),
        site.getusersitepackages(),
    )
    return [folder for folder in path if not folder.startswith(own)]

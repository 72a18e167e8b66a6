"""What a driver does before the user's program begins: it gets the files that were submitted with
the program, and enters the Python that the user has chosen.
"""

import atexit
import os
import shutil
import sys
import tempfile

from iskra._runtime import _added_files, _driver, _interpreter, _locations, _settings
from iskra._runtime._added_files import LocalCopy
from iskra.conf import SparkConf


def _copy_of(location: str, folder: str) -> LocalCopy:
    copies = _added_files.submitted
    if location not in copies:
        copies[location] = LocalCopy(location, os.path.join(folder, f"submitted-{len(copies)}"))
    return copies[location]


def _get_files(conf: SparkConf, folder: str) -> dict[str, str]:
    """Downloads and unpacks what the settings list. Returns each archive's folder, by its name."""
    for location, name in map(_locations.split_name, _settings.paths_in(conf, "spark.files")):
        _added_files.show_in_working_folder(name, _copy_of(location, folder).file())
    archives = {}
    for location, name in map(_locations.split_name, _settings.paths_in(conf, "spark.archives")):
        archives[name] = _copy_of(location, folder).unpacked(name)
        _added_files.show_in_working_folder(name, archives[name])
    return archives


def _new_folder(conf: SparkConf) -> str:
    parent = conf.get("spark.local.dir", "").partition(",")[0]
    return os.path.abspath(
        tempfile.mkdtemp(prefix="iskra-python-", dir=parent if os.path.isdir(parent) else None)
    )


def prepare(follows_active_environment: bool) -> str:
    """Prepares this driver, and returns a folder for its files, which is removed at its exit.

    If the driver must run in another Python, this starts the process again there. The second call
    then finds the work done, in the folder that the first has handed over.
    """
    conf = SparkConf()
    folder = _added_files.submission_folder = _interpreter.handed_over or _new_folder(conf)
    owner = os.getpid()

    @atexit.register
    def remove_folder() -> None:
        if os.getpid() == owner:  # A forked child would remove the driver's Python from under it.
            shutil.rmtree(folder, ignore_errors=True)

    archives = _get_files(conf, folder)
    if _interpreter.handed_over:
        return folder
    if name := _interpreter.name_for_driver(conf):
        if (python := _interpreter.find(name, archives)) != sys.executable:
            _interpreter.check(python, name)
            _interpreter.move(python, name, "_main", sys.argv[1:], folder)
        _interpreter.chosen_as = name
    elif follows_active_environment:
        _interpreter.enter_active_environment(sys.argv[1:], folder)
    elif active := _interpreter.other_active_environment():
        _driver.warn(
            f"using {sys.executable}, for which pip has installed Iskra, and not the active"
            f" environment. To use that, install Iskra there, or set PYSPARK_PYTHON={active}"
        )
    return folder

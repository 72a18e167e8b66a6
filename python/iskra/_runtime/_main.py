"""`iskra-python`: runs a program, the shell or an executor.

    iskra-python PROGRAM.py [ARGUMENT...]
    iskra-python --shell

In the driver of an IskraJob with a script, that is the program, and all arguments are its own.
"""

import binascii
import importlib
import io
import json
import os
import re
import sys
import traceback
from contextlib import suppress
from types import ModuleType

from iskra._keys import hash_seed
from iskra._runtime import (
    PACKAGE_FOLDER,
    PYSPARK_FOLDER,
    _driver,
    _interpreter,
    _locations,
    _settings,
    _submission,
)
from iskra._runtime._added_files import MODULE_ARCHIVES
from iskra.conf import SparkConf
from iskra.context import SparkContext, exit_cleanly_on_sigterm

_EXECUTOR = "--iskra-executor"
# `iskra submit` attaches each of --py-files to a script as a comment: its base64, and its name.
_ATTACHED = re.compile(r"^# iskra-py-file ([A-Za-z0-9+/=]*) ([^/\n]+)$", re.MULTILINE)


def _new_main() -> ModuleType:
    """Installs and returns an empty `__main__` module, for the user's program or the shell."""
    # The launcher's own module is still running, so it must stay alive under another name.
    sys.modules["__iskra_main__"] = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    return sys.modules["__main__"]


def _run(path: str, arguments: list[str], folder: str) -> None:
    """Runs the user's program as `__main__`. Remote and attached files are copied to `folder`."""

    def copied(name: str, content: bytes) -> str:
        with open(copy := os.path.join(folder, os.path.basename(name)), "wb") as file:
            file.write(content)
        return copy

    def local(entry: str) -> str:
        if entry.startswith("sent:"):
            location, name = _locations.split_name(entry)
            return copied(name, _driver.read_file(_locations.path_of(location)))
        path = _locations.path_of(entry)
        return copied(path, _driver.read_file(path)) if _locations.is_url(entry) else path

    conf = SparkConf()
    modules = list(map(local, _settings.paths_in(conf, "spark.submit.pyFiles")))
    if script := os.environ.pop("ISKRA_SCRIPT", None):
        path = copied(path, os.fsencode(script))
        modules += [
            copied(name, binascii.a2b_base64(text)) for text, name in _ATTACHED.findall(script)
        ]
    elif "://" in path:
        path = local(path)
    if modules:
        conf.set("spark.submit.pyFiles", ",".join(modules))
    os.environ["ISKRA_CONF"] = json.dumps(dict(conf.getAll()))
    # The program may import its --py-files before it has made a SparkContext.
    sys.path[:0] = [
        os.path.dirname(os.path.abspath(path)),
        *(each if each.endswith(MODULE_ARCHIVES) else os.path.dirname(each) for each in modules),
    ]
    sys.argv = [path, *arguments]
    module = _new_main()
    module.__file__ = os.path.abspath(path)
    exec(compile(_driver.read_file(path), module.__file__, "exec"), vars(module))


def _report(error: BaseException) -> None:
    """Prints a traceback without Iskra's frames, and in a pod leaves its end for Kubernetes."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if not frame.filename.startswith(PACKAGE_FOLDER)
    ]
    sys.stderr.writelines(report.format())
    with suppress(KeyError, OSError), open(os.environ["ISKRA_TERMINATION_FILE"], "wb") as file:
        file.write("".join(report.format_exception_only()).encode(errors="replace")[:4000])


def main(follows_active_environment: bool = False) -> None:
    """Runs what the command line asks for. If the program raises an exception, exits with 1.

    An installation's `iskra-python` follows the active environment. One that pip has put into an
    environment stays in that.
    """
    arguments = sys.argv[1:]
    if "ISKRA_SCRIPT" in os.environ:
        arguments.insert(0, "script.py")
    elif _EXECUTOR in arguments[:2]:  # In a pod, this flag comes after the job's program.
        if follows_active_environment:
            _interpreter.enter_active_environment(arguments, "")
        _driver.serve_as_executor(["iskra-python", *arguments[arguments.index(_EXECUTOR) :]])
    if not arguments or (arguments[0].startswith("-") and arguments != ["--shell"]):
        sys.exit(__doc__)
    if hash_seed() is None:
        # As under spark-submit, the driver's hash of a string must be that of the tasks. Python
        # reads its seed only as it starts, so the process starts again.
        command = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONHASHSEED": "0"})
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # A driver that is killed then loses no line.
    exit_cleanly_on_sigterm()  # What has been unpacked must go, even if no context runs.
    try:
        folder = _submission.prepare(follows_active_environment)
        # It is imported now, so that no later change of the path can bring in another PySpark.
        sys.path.insert(0, PYSPARK_FOLDER)
        importlib.import_module("pyspark")
        if arguments == ["--shell"]:
            # Importing readline changes how `input` behaves, so only the shell does it.
            from iskra._runtime._shell import interact

            return interact(vars(_new_main()))
        _run(arguments[0], arguments[1:], folder)
    except BaseException as error:
        if SparkContext._active_spark_context:
            SparkContext._active_spark_context._note_failure(error)
        if not isinstance(error, Exception):
            raise
        _report(error)
        sys.exit(1)

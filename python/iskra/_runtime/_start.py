"""Loads this copy of Iskra into whichever Python runs this file, and calls a module's `main`.

    python _start.py MODULE [ARGUMENT...]    MODULE is _main or _worker
    python _start.py --check                 prints "ready", or fails and says how to install

That Python's environment needs neither Iskra nor cloudpickle. This file uses no recent syntax, so
that a Python 3 which is too old gets a message and not a SyntaxError.
"""

import importlib.util
import io
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ENGINE = os.path.join(_PACKAGE, "_engine" + EXTENSION_SUFFIXES[0])
_IS_OF_WHEEL = os.path.isdir(os.path.join(_PACKAGE, "_bundled"))
_OLDEST, _NEWEST = (3, 11), (3, 13)


def _check_engine() -> None:
    """Exits with a message unless the package has an extension module for this Python."""
    if os.path.exists(_ENGINE):
        return
    version = "{}.{}".format(*sys.version_info)
    if not _OLDEST <= sys.version_info[:2] <= _NEWEST:
        sys.exit(
            "it is Python {}, and Iskra needs {}.{} to {}.{}".format(version, *_OLDEST, *_NEWEST)
        )
    if _IS_OF_WHEEL:
        sys.exit(
            f"it is Python {version}, and the Iskra in {_PACKAGE} is a wheel for another version."
            f" Install the wheel for {version} with that Python's pip, and use its iskra command"
        )
    sys.exit(
        f"it is Python {version}, and the Iskra in {_PACKAGE} was not built for that version. To"
        " add it, run this in Iskra's source folder, with the PREFIX that you installed into:\n"
        f"  make install CMAKE_FLAGS=-DISKRA_PYTHONS=/PATH/TO/python{version}\n"
        "For pods, run `make push` in the same way"
    )


def _check_libraries() -> None:
    """Exits with a message unless the module loads beside the libraries that this Python has."""
    spec = importlib.util.spec_from_file_location("_engine", _ENGINE)
    assert spec
    try:
        importlib.util.module_from_spec(spec)
    except ImportError as error:
        sys.exit(f"{error}. In a conda environment, run: conda install 'libstdcxx-ng>=12'")


def _load(name: str, folder: str) -> None:
    """Imports the package `name` from a folder that need not be on `sys.path`."""
    spec = PathFinder.find_spec(name, [folder])
    if spec and spec.loader:
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


def load_package() -> None:
    """Imports this copy of Iskra, even if the environment has another."""
    root = os.path.dirname(_PACKAGE)
    # The new entries come last, so that they hide nothing of the environment's.
    if _IS_OF_WHEEL:
        # `root` has every package of the wheel's environment. Those must not mix with this one's.
        sys.path.append(os.path.join(_PACKAGE, "_alone"))
        if "cloudpickle" not in sys.modules and not importlib.util.find_spec("cloudpickle"):
            _load("cloudpickle", root)
    else:
        sys.path += [root, os.path.join(root, "fallback")]  # `fallback` has cloudpickle.
    _load("iskra", root)


if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # This file's folder.
    _check_engine()
    if sys.argv[1] == "--check":
        _check_libraries()
        print("ready")
    else:
        load_package()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(
                line_buffering=True
            )  # A worker that is killed then loses no line.
        importlib.import_module("iskra._runtime." + sys.argv.pop(1)).main()

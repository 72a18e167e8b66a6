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
from importlib.machinery import EXTENSION_SUFFIXES

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ENGINE = os.path.join(_PACKAGE, "_engine" + EXTENSION_SUFFIXES[0])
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
    if os.path.isdir(os.path.join(_PACKAGE, "_bundled")):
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


def _load_package() -> None:
    """Imports this copy of Iskra, even if the environment has another."""
    # These come last, so that they hide nothing of the environment's. `fallback` has cloudpickle.
    root = os.path.dirname(_PACKAGE)
    sys.path += [root, os.path.join(root, "fallback")]
    spec = importlib.util.spec_from_file_location("iskra", os.path.join(_PACKAGE, "__init__.py"))
    assert spec and spec.loader
    sys.modules["iskra"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["iskra"])


if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # This file's folder.
    _check_engine()
    if sys.argv[1] == "--check":
        _check_libraries()
        print("ready")
    else:
        _load_package()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(
                line_buffering=True
            )  # A worker that is killed then loses no line.
        importlib.import_module("iskra._runtime." + sys.argv.pop(1)).main()

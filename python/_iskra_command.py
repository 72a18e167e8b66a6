"""The `iskra` command that pip installs. It executes the native command in the package.

This module is outside the package so that it starts without loading the engine.
"""

import os
import signal
import sys


def main() -> None:
    """Replaces this process with the native command."""
    command = os.path.join(os.path.dirname(__file__), "iskra/_bundled/bin/iskra")
    # Python ignores these signals, and the user's program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # The iskra-python beside the command reads this variable.
    os.execve(command, ["iskra", *sys.argv[1:]], os.environ | {"ISKRA_OWN_PYTHON": sys.executable})

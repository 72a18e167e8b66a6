"""`iskra shell`: Python with a SparkContext."""

import code
import os
import readline
import rlcompleter
import sys
from contextlib import suppress
from typing import Any

import iskra
from iskra.sql import SparkSession

_HISTORY_LINES = 1000


def interact(names: dict[str, Any]) -> None:
    """Starts a SparkContext as `sc` among the global `names`, and runs Python's prompt there."""
    history = os.path.expanduser("~/.iskra_history")
    readline.set_completer(rlcompleter.Completer(names).complete)
    readline.parse_and_bind("tab: complete")
    readline.set_history_length(_HISTORY_LINES)
    with suppress(OSError):
        readline.read_history_file(history)
    sys.path.insert(0, "")
    conf = (
        iskra.SparkConf()
        .setIfMissing("iskra.log.level", "warn")
        .setIfMissing("spark.app.name", "shell")
    )
    sc = iskra.SparkContext(conf=conf)
    names |= {name: getattr(iskra, name) for name in iskra.__all__} | {"sc": sc}
    names["spark"] = SparkSession(sc)
    banner = (
        f"Iskra {iskra.__version__} on {sc.master}. The SparkContext is sc, and its session spark."
    )
    if sc.uiWebUrl:
        banner += f"\nThe web UI is at {sc.uiWebUrl}"
    try:
        code.interact(banner, local=names, exitmsg="")
    finally:
        if readline.get_current_history_length():
            with suppress(OSError):
                readline.write_history_file(history)

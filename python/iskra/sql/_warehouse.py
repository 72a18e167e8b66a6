"""Finds the folder of a table that `saveAsTable` writes and `spark.table` reads."""

import os
import re

from iskra.errors import AnalysisException
from iskra.sql.conf import RuntimeConfig

_SETTING = "spark.sql.warehouse.dir"


def _is_on_lasting_volume(path: str) -> bool:
    """Returns whether a local path lies on a mount other than the root and a pod's emptyDir."""
    with open("/proc/self/mountinfo") as lines:
        # A line has the mount's own root and its place as the fourth and the fifth word.
        mounts = {words[4]: words for words in map(str.split, lines)}
    path = os.path.realpath(path)
    while path != "/" and path not in mounts:
        path = os.path.dirname(path)
    return path != "/" and "empty-dir" not in mounts[path][3] and "tmpfs" not in mounts[path]


def table_folder(name: str, conf: RuntimeConfig) -> str:
    """Returns the folder. Raises AnalysisException for a bad name, or if it would not last."""
    if not (parts := re.fullmatch(r"(?:`?(\w+)`?\.)?`?([^\W_]\w*)`?", name.lower())):
        raise AnalysisException(f"{name!r} is no table's name, which is like sales or shop.sales")
    warehouse = str(conf.get(_SETTING))
    is_local = "://" not in warehouse or warehouse.startswith("file:")
    is_in_pod = conf.get("spark.master", "").startswith("k8s") or "ISKRA_JOB_FILE" in os.environ
    if is_in_pod and is_local and not _is_on_lasting_volume(re.sub("^file:(//)?", "", warehouse)):
        raise AnalysisException(
            f"the table {name} would lie in {warehouse}, on a pod's own disk, and be lost with the"
            f" pod; set {_SETTING} to a URL of an object store, or to a folder on a shared volume"
        )
    database = "" if parts[1] in (None, "default") else f"{parts[1]}.db/"
    return f"{warehouse.rstrip('/')}/{database}{parts[2]}"

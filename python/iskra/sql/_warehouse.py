"""The tables that `saveAsTable` writes and `spark.table` reads."""

import os
import re
from typing import NamedTuple

from iskra.errors import AnalysisException
from iskra.sql.conf import RuntimeConfig
from iskra.sql.types import StructType

_SETTING = "spark.sql.warehouse.dir"


class SavedTable(NamedTuple):
    """What a program remembers of a table that it has saved, and the files alone do not show."""

    folder: str
    format: str
    options: dict[str, str]
    schema: StructType
    partition_by: list[str]


def _is_on_lasting_volume(path: str) -> bool:
    """Returns whether a local path lies on a mount other than the root and a pod's emptyDir."""
    with open("/proc/self/mountinfo") as lines:
        # A line has the mount's own root and its place as the fourth and the fifth word.
        mounts = {words[4]: words for words in map(str.split, lines)}
    path = os.path.realpath(path)
    while path != "/" and path not in mounts:
        path = os.path.dirname(path)
    return path != "/" and "empty-dir" not in mounts[path][3] and "tmpfs" not in mounts[path]


def table_key(name: str) -> str:
    """Returns the table's path within the warehouse. Raises AnalysisException for a bad name."""
    if not (parts := re.fullmatch(r"(?:`?(\w+)`?\.)?`?([^\W_]\w*)`?", name.lower())):
        raise AnalysisException(f"{name!r} is no table's name, which is like sales or shop.sales")
    return parts[2] if parts[1] in (None, "default") else f"{parts[1]}.db/{parts[2]}"


def table_folder(name: str, conf: RuntimeConfig) -> str:
    """Returns the folder. Raises AnalysisException for a bad name, or if it would not last."""
    warehouse = str(conf.get(_SETTING))
    is_local = "://" not in warehouse or warehouse.startswith("file:")
    is_in_pod = conf.get("spark.master", "").startswith("k8s") or "ISKRA_JOB_FILE" in os.environ
    if is_in_pod and is_local and not _is_on_lasting_volume(re.sub("^file:(//)?", "", warehouse)):
        raise AnalysisException(
            f"the table {name} would lie in {warehouse}, on a pod's own disk, and be lost with the"
            f" pod; set {_SETTING} to a URL of an object store, or to a folder on a shared volume"
        )
    return f"{warehouse.rstrip('/')}/{table_key(name)}"

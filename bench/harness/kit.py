"""What every part of the harness shares: the workloads, the kit's folder and its error."""

import os
import sys
from pathlib import Path

KIT = Path(__file__).resolve().parent.parent

# Each workload's input tables. The overhead probes read and write nothing.
INPUTS: dict[str, list[str]] = {
    "wordcount": ["text"],
    "sort": ["records"],
    "join": ["orders", "customers"],
    "pagerank": ["edges"],
    "taggen": ["reviews"],
    "groupby": ["pairs"],
    "tasks": [],
    "startup": [],
}
BLOCK_MIB = 128  # Spark and Iskra split their input alike.


class BenchError(Exception):
    """A run failed, or its answer is wrong."""


def parts(folder: Path) -> list[Path]:
    if found := sorted(folder.glob("part-*")):
        return found
    raise BenchError(f"no part files in {folder}")


def python_of(peer: str) -> str:
    """The interpreter that has a peer's package, which $DUCKDB_PYTHON or the like names."""
    return os.environ.get(f"{peer}_PYTHON", sys.executable)


def build_folder(data: Path) -> Path:
    (data / "build").mkdir(parents=True, exist_ok=True)
    return data / "build"


def is_stale(product: Path, source: Path) -> bool:
    return not product.exists() or product.stat().st_mtime < source.stat().st_mtime

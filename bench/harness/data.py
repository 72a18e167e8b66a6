"""Generates the input tables, and keeps them for later runs."""

import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness.kit import INPUTS, KIT, build_folder, parts

GENERATOR = KIT / "generate.cpp"


def generate(data: Path, scale: float, seed: int, tables: tuple[str, ...] = ()) -> None:
    program = build_folder(data) / "generate"
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-O2", "-pthread"]
    subprocess.run([*compiler, GENERATOR, "-o", program], check=True)
    subprocess.run([program, data, str(scale), str(seed), *tables], check=True)


@dataclass(frozen=True)
class Dataset:
    scale: float
    seed: int
    tables: tuple[str, ...] = ()  # All of them, if it is empty.

    def under(self, cache: Path) -> Path:
        """The folder of the tables, which are generated unless this generator already did."""
        data = cache / "-".join([f"scale-{self.scale:g}-seed-{self.seed}", *self.tables])
        stamp, version = data / "generator", hashlib.sha256(GENERATOR.read_bytes()).hexdigest()
        if not stamp.exists() or stamp.read_text() != version:
            print(f"Generating input in {data}", file=sys.stderr)
            stamp.unlink(missing_ok=True)
            generate(data, self.scale, self.seed, self.tables)
            stamp.write_text(version)
        return data


def load_into_page_cache(workload: str, data: Path) -> None:
    for table in INPUTS[workload]:
        for part in parts(data / table):
            with part.open("rb", buffering=0) as file:
                while file.read(1 << 20):
                    pass

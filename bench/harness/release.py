"""Builds the last release from the repository's history, to compare this tree's speed with it."""

import os
import subprocess
import sys
from pathlib import Path

from harness.kit import INPUTS, KIT

VERSION = "0.1.0"
COMMIT = "c746aa5"


def release_build(cache: Path) -> Path:
    """The folder of its build. $RELEASE_BUILD names one that exists already."""
    if given := os.environ.get("RELEASE_BUILD"):
        return Path(given).resolve()
    source = cache / f"iskra-{VERSION}"
    build = source / "build"
    if not (source / "complete").exists():
        print(f"Building Iskra {VERSION} in {source}", file=sys.stderr)
        source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", KIT.parent, "archive", COMMIT])
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        options = ["-GNinja", "-DISKRA_BUILD_TESTS=OFF", "-DISKRA_BUILD_PYTHON=OFF"]
        subprocess.run(
            ["cmake", "-S", source, "-B", build, *options], stdout=sys.stderr, check=True
        )
        targets = ["iskra_cli", *filter(INPUTS.get, INPUTS)]
        jobs = f"-j{os.environ.get('JOBS', len(os.sched_getaffinity(0)))}"
        subprocess.run(["ninja", "-C", build, jobs, *targets], stdout=sys.stderr, check=True)
        (source / "complete").touch()
    return build

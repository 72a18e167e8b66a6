"""Builds the Python package's engine and the `iskra` command with CMake.

$CMAKE_FLAGS adds options for CMake, such as -DISKRA_BUILD_CONNECTOR=ON. $ISKRA_BUILD names a build
folder to reuse.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
(VERSION,) = re.findall(r"version: &release (\S+)", (ROOT / "charts/iskra/Chart.yaml").read_text())


class BuildEngine(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        build = ROOT / os.environ.get("ISKRA_BUILD", self.build_temp)
        if "ISKRA_BUILD" not in os.environ:
            options = [f"-DPython_EXECUTABLE={sys.executable}", "-DISKRA_BUILD_TESTS=OFF"]
            options += shlex.split(os.environ.get("CMAKE_FLAGS", ""))
            subprocess.run(["cmake", "-S", ROOT, "-B", build, "-GNinja", *options], check=True)
        subprocess.run(["cmake", "--build", build, "--target", "iskra_wheel"], check=True)

        module = Path(self.get_ext_fullpath(extension.name))
        engine = build / "python/iskra" / f"_engine{sysconfig.get_config_var('EXT_SUFFIX')}"
        shutil.copy(engine, module)

        programs = module.parent / "_bundled/bin"
        programs.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "python/iskra-python-of-wheel", programs / "iskra-python")
        for name in ("iskra", "iskra-history", "iskra-kube"):
            shutil.copy(build / "bin" / name, programs)
        if (connector := build / "bin/iskra-connector").exists():
            shutil.copy(connector, programs)


setup(
    version=VERSION,
    packages=find_packages("python"),
    py_modules=["_iskra_command"],
    package_dir={"": "python"},
    package_data={
        "iskra": [
            "py.typed",
            "*.pyi",
            "_alone/*.py",
            "_as_pyspark/*/*.py",
            "_as_pyspark/*/METADATA",
        ]
    },
    ext_modules=[Extension("iskra._engine", [])],
    cmdclass={"build_ext": BuildEngine},
)

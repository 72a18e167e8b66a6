"""Builds the Python package's engine with CMake. $ISKRA_BUILD names a build folder to reuse."""

import os
import re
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
            subprocess.run(["cmake", "-S", ROOT, "-B", build, "-GNinja", *options], check=True)
        subprocess.run(["cmake", "--build", build, "--target", "iskra_python"], check=True)
        engine = build / "python/iskra" / f"_engine{sysconfig.get_config_var('EXT_SUFFIX')}"
        shutil.copy(engine, self.get_ext_fullpath(extension.name))


setup(
    version=VERSION,
    packages=find_packages("python"),
    package_dir={"": "python"},
    package_data={"iskra": ["py.typed", "*.pyi", "_as_pyspark/*/*.py", "_as_pyspark/*/METADATA"]},
    ext_modules=[Extension("iskra._engine", [])],
    cmdclass={"build_ext": BuildEngine},
)

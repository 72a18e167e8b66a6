"""Builds the wheel, installs it into a new environment, and runs programs there."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The ways to run a program. Each name starts with the package that the program imports.
RUNNERS = {
    "iskra": ["env/bin/python"],
    "pyspark": ["env/bin/iskra-python"],
    "pyspark-submitted": ["env/bin/iskra", "submit", "--master", "local-cluster[2,1,128]"],
}


class Wheel(unittest.TestCase):
    def test_it_runs_a_word_count_on_processes(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "ISKRA_BUILD": os.environ["BUILD"],
        }

        def run(*command, **variables):
            done = subprocess.run(
                command, cwd=folder, env=environment | variables, capture_output=True, text=True
            )
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

        # A copy, since pip leaves files in the tree that it builds.
        for name in ("charts", "python"):
            shutil.copytree(ROOT / name, folder / "source" / name)
        for name in ("setup.py", "pyproject.toml"):
            shutil.copy(ROOT / name, folder / "source")
        # Without an index, setuptools and cloudpickle are the system's.
        run(sys.executable, "-m", "venv", "--system-site-packages", "env")
        pip = ("env/bin/python", "-m", "pip", "--isolated", "--disable-pip-version-check")
        run(*pip, "wheel", "--no-index", "--no-build-isolation", "--no-deps", "./source")
        shutil.rmtree(folder / "source")
        run(*pip, "install", "--no-index", *folder.glob("iskra-*.whl"))
        self.assertTrue(list(folder.glob("env/lib/*/site-packages/iskra/py.typed")))

        (folder / "in").write_text("a b a\nc a\n")
        example = (ROOT / "examples/wordcount.py").read_text()
        for name, runner in RUNNERS.items():
            (folder / "job.py").write_text(example.replace("pyspark", name.split("-")[0]))
            run(
                *runner,
                "job.py",
                "in",
                name + ".out",
                ISKRA_CONF='{"spark.master": "local-cluster[2,1,128]"}',
            )
            lines = "".join(
                part.read_text() for part in folder.glob(name + ".out/part-*")
            ).splitlines()
            self.assertCountEqual(lines, ["a\t3", "b\t1", "c\t1"])

        # The package finds its own connector, which is not on PATH.
        (folder / "job.py").write_text(
            "from iskra.sql import SparkSession\n"
            "spark = SparkSession.builder.getOrCreate()\n"
            "spark.range(5).write.parquet('table')\n"
            "assert spark.read.parquet('table').count() == 5\n"
        )
        run("env/bin/python", "job.py")


if __name__ == "__main__":
    unittest.main()

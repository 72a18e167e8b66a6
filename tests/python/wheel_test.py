"""Builds the wheel, installs it into a new environment, and runs programs there."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import cloudpickle

ROOT = Path(__file__).resolve().parents[2]
# The ways to run a program. Each name starts with the package that the program imports.
RUNNERS = {
    "iskra": ["env/bin/python"],
    "pyspark": ["env/bin/iskra-python"],
    "pyspark-submitted": ["env/bin/iskra", "submit", "--master", "local-cluster[2,1,128]"],
}
# It prints which of two packages a spawned process and a task can import.
PROBE = """
import importlib.util, multiprocessing
from pyspark import SparkContext

def found(_):
    return [name for name in ("beside_wheel", "in_other") if importlib.util.find_spec(name)]

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply_async(found, [0]).get(120), SparkContext().range(1).map(found).first())
"""


class Wheel(unittest.TestCase):
    @classmethod
    def command(cls, *command, **variables):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(cls.folder),
            "ISKRA_BUILD": os.environ["BUILD"],
        }
        done = subprocess.run(
            command, cwd=cls.folder, env=environment | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        folder, run = cls.folder, cls.command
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

        # Another environment, which has no cloudpickle.
        run(sys.executable, "-m", "venv", "--without-pip", "other")
        (packages,) = folder.glob("env/lib/*/site-packages")
        shutil.copytree(Path(cloudpickle.__file__).parent, packages / "cloudpickle")
        (packages / "beside_wheel.py").touch()
        (next(folder.glob("other/lib/*/site-packages")) / "in_other.py").touch()
        (folder / "probe.py").write_text(PROBE)

    def test_another_python_gets_none_of_the_packages_beside_the_wheel(self):
        for master in ("local[1]", "local-cluster[1,1,128]"):
            submit = ("env/bin/iskra", "submit", "--master", master, "probe.py")
            done = self.command(*submit, PYSPARK_PYTHON="other/bin/python")
            self.assertEqual(done.stdout, "['in_other'] ['in_other']\n")

    def test_it_stays_in_its_environment_and_warns_of_another(self):
        for active, warns in (("env", False), ("other", True)):
            submit = ("env/bin/iskra", "submit", "probe.py")
            done = self.command(*submit, VIRTUAL_ENV=str(self.folder / active))
            self.assertEqual(done.stdout, "['beside_wheel'] ['beside_wheel']\n")
            self.assertEqual("not the active environment" in done.stderr, warns, done.stderr)

    def test_its_command_ignores_another_iskra_on_the_path(self):
        submit = ("env/bin/iskra", "submit", "probe.py")
        self.command(*submit, PYTHONPATH=os.environ["BUILD"] + "/python")

    def test_it_runs_a_word_count_on_processes(self):
        folder, run = self.folder, self.command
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

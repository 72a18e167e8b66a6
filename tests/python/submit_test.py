"""spark-submit's options and settings, and the choice of the Python that runs a program."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD"])
MASTERS = ("--master=local[2]", "--master=local-cluster[2,1,128]")
# It prints the environment's own module, if it has one, on the driver and in the tasks.
WHERE = """\
import importlib.util, iskra
def where(_):
    return importlib.util.find_spec("own") and __import__("own").NAME
print(where(0), *set(iskra.SparkContext().range(4, numSlices=4).map(where).collect()))
"""
needs_conda = unittest.skipUnless(shutil.which("micromamba"), "it needs conda-forge")


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options).strip()


def tool(name):
    return Path(output_of(ROOT / "scripts/conda-tool", name))


class Submitting(unittest.TestCase):
    """Each test also checks that it leaves no temporary file."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a #, ")))
        self.temporary = self.enterContext(tempfile.TemporaryDirectory())
        self.write("job.py", WHERE)

    def tearDown(self):
        self.assertEqual(os.listdir(self.temporary), [])

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def iskra(self, *words, stdin="", **variables):
        usual = {"PATH": "/usr/bin:/bin", "HOME": self.folder, "TMPDIR": self.temporary}
        return subprocess.run(
            [BUILD / "bin/iskra", *words],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=usual | variables,
        )

    def printed(self, *options, **variables):
        done = self.iskra("submit", *options, "job.py", **variables)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("no effect", done.stderr)
        return done.stdout.strip()

    def refusal(self, *options, **variables):
        done = self.iskra("submit", *options, "job.py", **variables)
        self.assertNotEqual(done.returncode, 0)
        return done.stderr

    def job(self, *options, mode="cluster", **variables):
        on_kubernetes = ("--master=k8s", f"--deploy-mode={mode}", "--dry-run")
        return json.loads(self.printed(*on_kubernetes, *options, **variables))["spec"]

    def new_venv(self, name):
        """Returns one with the module `own`, and with a package `iskra` that must not be used."""
        venv.create(self.folder / name, symlinks=True)
        (packages,) = (self.folder / name).glob("lib/*/site-packages")
        self.write(packages / "own.py", f"NAME = {name!r}")
        self.write(packages / "iskra/__init__.py", "raise ImportError('another Iskra')")
        return self.folder / name


class Options(Submitting):
    def test_local_masters_take_sparks_sizes_and_the_program_reads_them_back(self):
        names = "executor.memory executor.cores executor.instances driver.memory submit.deployMode"
        self.write(
            "job.py",
            "import iskra\nconf = iskra.SparkContext().getConf()\n"
            f"print(*(conf.get('spark.' + name) for name in {names.split()}))",
        )
        sizes = ("--executor-memory=512", "--executor-cores=2", "--num-executors=3")
        for master in MASTERS:
            found = self.printed(master, *sizes, "--driver-memory=4G", "-cspark.executor.cores=8")
            self.assertEqual(found, "512m 2 3 4G client")

    def test_files_and_archives_reach_the_driver_and_tasks_under_their_names(self):
        self.write("data/a b.txt", "file")
        self.write("data/util.py", "NAME = 'module'")
        shutil.make_archive(self.folder / "data", "zip", self.folder / "data")
        self.write(
            "job.py",
            "import iskra, os\nos.chdir('/')\nsc = iskra.SparkContext()\n"
            "def read(_):\n"
            "    names = 'a b.txt', 'other', 'data.zip/a b.txt', 'named/a b.txt'\n"
            "    texts = [open(iskra.SparkFiles.get(name)).read() for name in names]\n"
            "    return ' '.join([*texts, __import__('util').NAME])\n"
            "print(*{read(0), *sc.range(4).map(read).collect()})",
        )
        files = "--files=data/a b.txt, data/a b.txt#other,data/util.py"
        for master in MASTERS:
            found = self.printed(master, files, "--archives=data.zip,data.zip#named")
            self.assertEqual(found, "file file file file module")
        self.assertIn("absent.zip", self.refusal("--archives=absent.zip"))
        self.assertIn("absent.txt", self.refusal("--files=absent.txt"))
        os.mkfifo(self.folder / "pipe")
        self.assertIn("no regular file", self.refusal("--files=pipe"))

    def test_settings_as_people_write_them_are_taken_or_named(self):
        loose = ("-cspark.executor.memoryOverhead=0m", "-cspark.executor.cores= 2", "--verbose")
        self.assertEqual(self.printed(*loose), "None None")
        self.write("large.conf", "app.value " + "x" * 200_000)
        self.assertIn("more than 100 KiB", self.refusal("--properties-file=large.conf"))

    def test_no_credential_gets_into_an_iskrajob(self):
        for name in (
            "kubernetes.authenticate.submission.oauthToken",
            "hadoop.fs.s3a.secret.key",
            "hadoop.fs.s3a.bucket.lake.session.token",
            "hadoop.fs.azure.account.key.lake.dfs.core.windows.net",
        ):
            message = self.refusal("--master=k8s", "--dry-run", f"-cspark.{name}=hidden")
            self.assertIn(f"{name} is a credential", message)
            self.assertNotIn("hidden", message)

    def test_sigterm_before_a_context_leaves_nothing_unpacked(self):
        shutil.make_archive(self.folder / "data", "zip", self.folder, "job.py")
        self.write("job.py", "import os, time; os.kill(os.getpid(), 15); time.sleep(60)")
        self.refusal("--archives=data.zip")

    def test_the_shell_takes_them_too(self):
        self.write("a.txt", "file")
        done = self.iskra(
            *("shell", "--files=a.txt", "--driver-memory=1g"),
            stdin="import own; print(open(SparkFiles.get('a.txt')).read(), own.NAME)",
            VIRTUAL_ENV=self.new_venv("active"),
        )
        self.assertIn("file active", done.stdout, done.stderr)

    def test_on_kubernetes_only_this_machines_files_are_sent(self):
        for name in ("a/x.zip", "b/x.zip", "small.py"):
            self.write(name, name)
        self.write("large.py", "#" * 100_000)
        in_place = "s3://lake/x.zip#c,local:/opt/x.zip#d"
        self.assertNotIn("upload", self.job(f"--archives={in_place}", "--py-files=small.py"))
        options = (f"--archives=a/x.zip#a,{in_place}", "--files=b/x.zip")
        for mode in ("cluster", "client"):
            spec = self.job(*options, mode=mode)
            self.assertRegex(spec["upload"]["sha256"], "^[0-9a-f]{64}$")
            self.assertEqual(spec["conf"]["app.spark.files"], "sent:0-x.zip#x.zip")
            self.assertEqual(spec["conf"]["app.spark.archives"], f"sent:1-x.zip#a,{in_place}")
        modules = self.job("--py-files=small.py,large.py")["conf"]["app.spark.submit.pyFiles"]
        self.assertEqual(modules, "sent:0-large.py#large.py")
        self.assertIn("local:absent", self.refusal("--master=k8s", "--files=absent"))

    def test_pyspark_python_goes_to_a_driver_in_a_pod_unless_the_job_has_its_own(self):
        found = self.job(PYSPARK_PYTHON="env/bin/python", PYSPARK_DRIVER_PYTHON="python")
        self.assertEqual(found["env"], [{"name": "PYSPARK_PYTHON", "value": "env/bin/python"}])
        found = self.job("--env=PYSPARK_PYTHON=own", PYSPARK_PYTHON="env/bin/python")
        self.assertEqual(found["env"], [{"name": "PYSPARK_PYTHON", "value": "own"}])


class Interpreters(Submitting):
    def test_the_active_environment_runs_the_driver_and_the_workers(self):
        active, other = self.new_venv("active"), self.new_venv("other")
        self.assertEqual(self.printed(), "None None")
        for master in MASTERS:
            found = self.printed(master, VIRTUAL_ENV=active, CONDA_PREFIX=other)
            self.assertEqual(found, "active active")
        self.assertEqual(self.printed(CONDA_PREFIX=other), "other other")
        self.assertEqual(self.printed(PATH=f"{other}/bin:/usr/bin"), "other other")

    def test_settings_come_before_variables_and_the_drivers_own_before_the_common_one(self):
        a, b, c, d = (f"{self.new_venv(name).name}/bin/python" for name in "abcd")
        variables = {"PYSPARK_PYTHON": a, "VIRTUAL_ENV": self.new_venv("active")}
        self.assertEqual(self.printed(**variables), "a a")
        variables["PYSPARK_DRIVER_PYTHON"] = b
        self.assertEqual(self.printed(MASTERS[1], **variables), "b a")
        settings = [f"-cspark.pyspark.python={c}"]
        self.assertEqual(self.printed(*settings, **variables), "c c")
        settings.append(f"-cspark.pyspark.driver.python={d}")
        self.assertEqual(self.printed(*settings, **variables), "d c")

    def test_a_program_may_choose_its_workers_environment_as_pysparks_manual_shows(self):
        shutil.make_archive(self.folder / "packed", "gztar", self.new_venv("packed"))
        start = "import os\nos.environ['PYSPARK_PYTHON'] = './environment/bin/python'\n"
        conf = "conf=iskra.SparkConf().set('spark.archives', 'packed.tar.gz#environment')"
        self.write("job.py", start + WHERE.replace("SparkContext()", f"SparkContext({conf})"))
        self.assertEqual(self.printed("-cspark.python.worker.reuse=false"), "None packed")

    def test_an_active_environment_in_which_the_engine_does_not_load_is_left(self):
        active = self.new_venv("active")
        (packages,) = active.glob("lib/*/site-packages")
        failing = "import _imp; _imp.create_dynamic = lambda spec: "
        self.write(packages / "old.pth", failing + "__import__('absent')\n")
        done = self.iskra("submit", "job.py", VIRTUAL_ENV=active)
        self.assertEqual(done.stdout, "None None\n", done.stderr)
        self.assertIn("libstdcxx-ng", done.stderr)

    def test_a_python_that_cannot_be_used_is_named(self):
        self.write("env/bin/text", "")
        (self.folder / "env/bin/python").symlink_to("/absent/python3")
        for name, words in (
            ("absent", "has no Python absent"),
            ("env/bin/python", "a link to /absent/python3"),
            ("env/bin/text", "env/bin/text: Permission denied"),
            ("true", "not a Python interpreter"),
        ):
            self.assertIn(words, self.refusal(PYSPARK_PYTHON=name))
        in_task = self.refusal(PYSPARK_PYTHON="absent", PYSPARK_DRIVER_PYTHON=sys.executable)
        self.assertRegex(in_task, "JobError: .*has no Python absent")

    @needs_conda
    def test_another_version_runs_or_gets_a_message_that_says_how_to_install_for_it(self):
        prefix = tool("python-3.13")
        if list(BUILD.glob("python/iskra/_engine.cpython-313-*")):
            self.write("job.py", "import sys\nprint(sys.version_info[1])\n" + WHERE)
            self.assertEqual(self.printed(CONDA_PREFIX=prefix), "13\nNone None")
            return
        remedy = "make install CMAKE_FLAGS=-DISKRA_PYTHONS=/PATH/TO/python3.13"
        self.assertIn(remedy, self.refusal(PYSPARK_PYTHON=prefix / "bin/python"))
        done = self.iskra("submit", "job.py", CONDA_PREFIX=prefix)
        self.assertIn(remedy, done.stderr)
        self.assertEqual(done.stdout, "None None\n")

    @needs_conda
    def test_the_driver_and_the_workers_may_have_different_releases_of_cloudpickle(self):
        self.write(
            "job.py",
            "import cloudpickle, dataclasses, iskra\n"
            "@dataclasses.dataclass\nclass Found:\n    version: str\n    make: object\n"
            "def find(x):\n    return Found(cloudpickle.__version__, lambda: x + 1)\n"
            "found = iskra.SparkContext().range(1).map(find).first()\n"
            "print(found.version != cloudpickle.__version__, found.make())",
        )
        pythons = (tool("python") / "bin/python", self.new_venv("bare") / "bin/python")
        for driver, workers in (pythons, pythons[::-1]):
            found = self.printed(PYSPARK_DRIVER_PYTHON=driver, PYSPARK_PYTHON=workers)
            self.assertEqual(found, "True 1")


class PackedEnvironments(Submitting):
    @needs_conda
    def test_one_from_conda_pack_brings_numpy(self):
        self.write(
            "job.py",
            "import iskra, numpy, sys\nsc = iskra.SparkContext()\n"
            "print(sc.range(4).map(lambda n: int(numpy.arange(n).sum())).collect())\n"
            "print(sc.range(1).map(lambda _: sys.prefix).first() == sys.prefix)",
        )
        archives = f"--archives={output_of(ROOT / 'tests/python/packed-environment')}#env"
        found = self.printed(MASTERS[1], archives, PYSPARK_PYTHON="env/bin/python")
        self.assertEqual(found, "[0, 0, 1, 3]\nTrue")

    def test_a_venv_brings_its_modules(self):
        """Like venv-pack's, this archive has a link to the venv's Python."""
        shutil.make_archive(self.folder / "env", "gztar", packed := self.new_venv("packed"))
        shutil.rmtree(packed)
        found = self.printed("--archives=env.tar.gz#env", PYSPARK_PYTHON="./env/bin/python")
        self.assertEqual(found, "packed packed")


if __name__ == "__main__":
    unittest.main()

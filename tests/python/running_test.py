"""`iskra submit job.py` and `iskra shell`."""

import json
import os
import pty
import select
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
JOB = """\
import sys, lib, zipped
from iskra import SparkContext
sc = SparkContext()
numbers = sc.range(4).map(lib.double).map(zipped.negate)
print(numbers.collect(), sys.argv[1:], sc.getConf().get("spark.x"))
"""


class Running(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder / "tmp"),
        }
        for name in ("tmp", "deps"):
            (self.folder / name).mkdir()
        (self.folder / "job.py").write_text(JOB)
        (self.folder / "deps/lib.py").write_text("def double(x):\n    return 2 * x\n")
        with zipfile.ZipFile(self.folder / "deps/more.zip", "w") as archive:
            archive.writestr("zipped.py", "def negate(x):\n    return -x\n")
        self.options = ("--py-files", "deps/lib.py,deps/more.zip", "--conf", "spark.x=y")

    def run_program(self, *command, stdin="", **variables):
        return subprocess.run(
            [BUILD / "bin" / command[0], *command[1:]],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=self.environment | variables,
        )

    def test_a_program_runs_with_its_modules_and_leaves_nothing(self):
        for master in ("local[2]", "local-cluster[2,1,128]"):
            done = self.run_program(
                "iskra", "submit", "--master", master, *self.options, "job.py", "--flag"
            )
            self.assertEqual(done.stdout, "[0, -2, -4, -6] ['--flag'] y\n", done.stderr)
            self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_the_driver_and_its_tasks_agree_on_the_hash_of_a_string(self):
        (self.folder / "job.py").write_text(
            "import iskra, os\n"
            "os.environ['PYTHONHASHSEED'] = '99'\n"
            "print(iskra.SparkContext().parallelize('a').map(hash).first() == hash('a'))"
        )
        for command, variables in (
            (("iskra", "submit", "--master=local-cluster[1,1,128]"), {}),
            (("iskra", "submit"), {"PYTHONHASHSEED": "7"}),
            (("iskra", "submit"), {"PYTHONHASHSEED": "random"}),
            (("iskra-python",), {}),
        ):
            done = self.run_program(*command, "job.py", **variables)
            self.assertEqual(done.stdout, "True\n", done.stderr)

    def test_a_task_imports_the_module_that_the_driver_does(self):
        (self.folder / "colorsys.py").write_text("OWN = 1")
        (self.folder / "job.py").write_text(
            "import colorsys, iskra\n"
            "print(iskra.SparkContext().range(1).map(lambda _: colorsys.OWN).collect())"
        )
        done = self.run_program("iskra", "submit", "job.py")
        self.assertEqual(done.stdout, "[1]\n", done.stderr)

    def test_what_a_task_printed_before_it_failed_is_shown(self):
        (self.folder / "job.py").write_text(
            "import iskra\n"
            "iskra.SparkContext().range(1).map(lambda x: print('seen') or 1 / x).cache().count()"
        )
        self.assertEqual(self.run_program("iskra", "submit", "job.py").stdout, "seen\n")

    def test_the_event_log_says_how_the_program_ended(self):
        start = "import os, sys, time\nfrom iskra import SparkContext\nsc = SparkContext()\n"
        endings = {
            "sys.exit(0)": "^$",
            "1 / 0": "^ZeroDivisionError",
            "sys.exit(3)": "^SystemExit: 3",
            "raise KeyboardInterrupt": "^KeyboardInterrupt",
            "os.kill(os.getpid(), 15); time.sleep(100)": "SIGTERM",
        }
        for ending, error in endings.items():
            for form in ("{}", "with sc: {}", "try: {}\nfinally: sc.stop()"):
                (self.folder / "job.py").write_text(start + form.format(ending))
                self.run_program("iskra", "submit", "-c", "iskra.eventLog.dir=logs", "job.py")
                (log,) = self.folder.glob("logs/*/events-*")
                self.assertRegex(json.loads(log.read_text().splitlines()[-1])["error"], error, form)
                log.unlink()

    def test_in_cluster_mode_it_becomes_a_script_that_holds_its_modules(self):
        submit = ("iskra", "submit", "--master=k8s", "--deploy-mode=cluster", "--dry-run")
        spec = json.loads(self.run_program(*submit, *self.options, "job.py", "a").stdout)["spec"]
        (self.folder / "deps").rename(self.folder / "gone")
        done = self.run_program(
            "iskra-python",
            *spec["args"],
            ISKRA_SCRIPT=spec["script"],
            ISKRA_CONF=json.dumps(spec["conf"]),
        )
        self.assertEqual(done.stdout, "[0, -2, -4, -6] ['a'] y\n", done.stderr)
        (self.folder / "job.py").write_text("#" * 120_001)
        self.assertIn("local:PATH", self.run_program(*submit, "job.py").stderr)

    def test_a_failure_shows_the_users_lines_and_ends_with_code_1(self):
        (self.folder / "job.py").write_bytes(b"\xef\xbb\xbfx = 1\r\nraise KeyError(x)\r\n")
        for program, words in (("job.py", 'job.py", line 2'), ("absent.py", "absent.py")):
            done = self.run_program("iskra", "submit", program)
            self.assertEqual(done.returncode, 1)
            self.assertIn(words, done.stderr)
            self.assertNotIn("_main.py", done.stderr)

    def test_the_shell_refuses_cluster_mode(self):
        done = self.run_program("iskra", "shell", "--master=k8s", "--deploy-mode=cluster")
        self.assertIn("client mode only", done.stderr)

    def test_the_shell_completes_shows_progress_survives_ctrl_c_and_remembers(self):
        pid, terminal = pty.fork()
        if pid == 0:
            os.execve(BUILD / "bin/iskra", ["iskra", "shell"], self.environment | {"TERM": "xterm"})

        def type_and_see(keys, expected):
            os.write(terminal, keys)
            shown = b""
            while expected not in shown:
                self.assertTrue(select.select([terminal], [], [], 60)[0], shown)
                shown += os.read(terminal, 4096)

        type_and_see(b"", b">>> ")
        type_and_see(b"sc.paralleli\trange(100)).sum()\n", b"4950")
        type_and_see(b"import time; sc.range(2).foreach(lambda _: time.sleep(600))\n", b"(0 + ")
        type_and_see(b"\x03", b"KeyboardInterrupt")
        type_and_see(b"sc.range(50).sum()\n", b"1225")
        os.write(terminal, b"exit()\n")
        self.assertEqual(os.waitpid(pid, 0)[1], 0)
        self.assertIn(
            "sc.parallelize(range(100)).sum()", (self.folder / ".iskra_history").read_text()
        )


if __name__ == "__main__":
    unittest.main()

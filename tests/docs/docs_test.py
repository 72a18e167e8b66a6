"""Runs the manual's code and commands on an installation. tests/cluster runs those for pods."""

import gzip
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import tutorial
from manual import ROOT, blocks, commands, needs_cluster

BUILD = Path(os.environ["BUILD"])


class Docs(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = os.environ | {
            "HOME": str(self.home),
            "PATH": f"{self.home}/.local/bin:/usr/bin:{os.environ['PATH']}",
            "PYTHONPATH": f"{self.home}/.local/lib/iskra/python",
            "MAKEFLAGS": "",
            # Whatever a page says, no command gets to a cloud or uses the caller's account.
            "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
            "AWS_ACCESS_KEY_ID": "none",
            "AWS_SECRET_ACCESS_KEY": "none",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.succeeds(f"cmake --install '{BUILD}' --prefix .local")

    def write(self, name, content):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def start(self, command):
        return subprocess.Popen(
            ["bash", "-c", command],
            cwd=self.home,
            env=self.environment,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def succeeds(self, command):
        with self.start(command) as process:
            output = process.communicate()[0]
        self.assertEqual(process.returncode, 0, f"{command}\n{output}")
        return output

    def run_command(self, command):
        if command.startswith("make "):  # These are the targets that run this test, or take long.
            self.succeeds(f"make --dry-run -C '{ROOT}' {command[5:]}")
        elif command.startswith("iskra history"):
            with self.start(f"exec {command} --port 0") as server:
                self.assertIn("http://127.0.0.1", server.stdout.readline())
                server.kill()
        elif command.startswith("iskra submit --master k8s"):
            output = self.succeeds(command.replace("submit", "submit --dry-run", 1))
            self.assertIn('"IskraJob"', output)
        elif re.search(r"\b(s3a?|gs|abfss?|s?(web)?hdfs)://", command):  # No store may be asked.
            if command.startswith("iskra "):
                self.succeeds(" ".join(command.split()[:2]) + " --help")
        elif not needs_cluster(command) and not re.search(r"\[OPTIONS\]|^(sudo|pip) ", command):
            shutil.rmtree(self.home / "out", ignore_errors=True)
            self.succeeds(command)

    def test_every_command_runs_in_the_order_of_the_pages(self):
        (program,) = [block for block in blocks("cpp", "README.md") if "int main" in block]
        self.write("myjob.cpp", program)
        self.write("CMakeLists.txt", blocks("cmake", "README.md")[0])
        self.write("job.py", blocks("python", "python.md")[0])
        self.write("books/a.txt", "to be or not to be\n")
        self.write("lib.py", "")
        shutil.make_archive(self.home / "more", "zip", self.home, "lib.py")
        for name, target in (("in", "books"), ("myjob", "build/myjob")):
            (self.home / name).symlink_to(target)
        for command in commands():
            if (BUILD / "python").exists() or not re.search(r"\.py\b|shell", command):
                self.run_command(command)
        for folder in ("out1", "out2"):
            lines = "".join(part.read_text() for part in (self.home / folder).glob("part-*"))
            self.assertCountEqual(lines.splitlines(), ["be\t2", "to\t2"])

    def test_every_fragment_of_cpp_runs(self):
        self.write(
            "sales/a.csv.gz", gzip.compress(b"shop,day,amount\nA,2026-01-02,1.5\nA,2026-01-03,\n")
        )
        self.write("notes/a.md", "# Title\n")
        has_parquet = (BUILD / "bin/iskra-connector").exists()
        snippets = f"'{BUILD}/tests/docs/snippets' {'parquet' if has_parquet else 'plain'} tea"
        self.succeeds(f"iskra submit --master 'local-cluster[1,2,512]' {snippets}")
        if has_parquet:
            self.assertIn("A,1.5", self.succeeds("cat lake/totals/part-*"))

    @unittest.skipUnless((BUILD / "python").exists(), "the build has no Python")
    def test_the_program_on_dataframes_runs(self):
        self.write("job.py", blocks("python", "dataframes.md")[0])
        self.write("sales/a.csv", "shop,amount\nA,1.5\nA,\nB,2\n")
        self.assertRegex(self.succeeds("iskra submit job.py"), r"B\|  2.0\|\n\|   A\|  1.5")

    @unittest.skipUnless((BUILD / "python").exists(), "the build has no Python")
    def test_the_python_program_of_the_readme_runs(self):
        self.write("job.py", blocks("python", "README.md")[0])
        self.write("books/a.txt", "to be or to\n")
        self.assertIn("[('to', 2), ", self.succeeds("iskra submit job.py"))

    @unittest.skipUnless((BUILD / "python").exists(), "the build has no Python")
    @unittest.skipUnless((BUILD / "bin/iskra-connector").exists(), "the build has no connector")
    def test_the_tutorial_runs_up_to_the_cluster(self):
        tutorial.follow(tutorial.steps_on_a_laptop(), self.home, self.environment)
        self.assertEqual(len(list(self.home.glob("lake/totals/day=*"))), 3)


if __name__ == "__main__":
    unittest.main()

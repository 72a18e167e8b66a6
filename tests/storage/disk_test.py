"""Runs storage_job on local folders under strace, and in mount namespaces of its own."""

import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from store_case import JOB, TABLE_JOB, Folder, StoreCase
from update_checks import AFTER, NEW, OLD

MASTERS = ("local[2]", "local-cluster[2,1,128]")
OVERWRITE = {"app.overwrite": "true"}
UNSHARE = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]


class OnDisk(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def run_job(self, command, conf):
        environment = os.environ | {"ISKRA_CONF": json.dumps({"iskra.master": MASTERS[0]} | conf)}
        return subprocess.run(
            list(map(str, command)),
            env=environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )


class Sync(OnDisk):
    def trace(self, *arguments, conf, fault=()):
        """The calls that touch the folder, each with the tokens and attempts left out."""
        log = self.folder / "strace.log"
        calls = "/sync|rename|unlink|rmdir|^write$"
        strace = ["strace", "-f", "--seccomp-bpf", "-y", "-s0", "-e", f"trace={calls}", "-o", log]
        conf = conf | {"iskra.local.dir": self.enterContext(tempfile.TemporaryDirectory())}
        # LeakSanitizer cannot work under a tracer.
        strace += ["-E", "LSAN_OPTIONS=detect_leaks=0", *fault]
        self.done = self.run_job([*strace, JOB, *arguments], conf)
        lines = [line for line in log.read_text().splitlines() if str(self.folder) in line]
        return [line.split(None, 1)[1].replace(str(self.folder), "") for line in lines]

    def assert_in_order(self, calls, *patterns):
        """Every call that matches a pattern comes before all that match the next."""
        last = -1
        for pattern in patterns:
            places = [i for i, call in enumerate(calls) if re.match(pattern, call)]
            self.assertTrue(places and places[0] > last, f"{pattern} in\n" + "\n".join(calls[-40:]))
            last = places[-1]

    def assert_parts_precede(self, calls, *patterns):
        for part in ("part-00000", "part-00001"):
            steps = (rf"write\(.*/{part}-", rf"fsync\(.*/{part}-", rf"rename.*/whole/{part}")
            self.assert_in_order(calls, *steps, r"fsync\(.*/whole>", *patterns)

    def test_a_new_output_and_its_new_parents_are_synced_around_the_rename(self):
        for number, master in enumerate(MASTERS):
            out = f"{number}/deep/out"
            calls = self.trace("save", "text", out, 100, 2, conf={"iskra.master": master})
            self.assert_in_order(
                calls, r"fsync.*/_SUCCESS", r"rename.*/whole/_SUCCESS", r"fsync\(.*/whole>"
            )
            for parent in (f"/{number}/deep", f"/{number}", ""):
                self.assert_parts_precede(calls, rf'rename.*"/{out}"', rf"fsync\(\d+<{parent}>")

    def test_the_old_output_goes_only_once_the_new_is_on_the_disk(self):
        # The second time, the file system cannot exchange two folders, as NFS cannot.
        for fault in ((), ("-e", "inject=renameat2:error=EINVAL")):
            (self.folder / "out").mkdir(exist_ok=True)
            (self.folder / "out/precious").touch()
            calls = self.trace("save", "text", "out", 100, 2, conf=OVERWRITE, fault=fault)
            publish = r'rename.*/whole", .*"/out".* = 0'
            self.assert_parts_precede(calls, publish, r"fsync\(\d+<>", "unlink.*precious")

    def test_a_sync_that_fails_fails_the_save_and_keeps_the_old_output(self):
        # Each thread counts for itself. The driver's syncs _SUCCESS, its folder and the parent.
        for call in (1, 2, 3):
            (self.folder / "out").mkdir(exist_ok=True)
            (self.folder / "out/precious").touch()
            fault = ("-e", f"inject=fsync:error=EIO:when={call}")
            self.trace("save", "text", "out", 100, 1, conf=OVERWRITE, fault=fault)
            self.assertEqual(self.done.returncode, 1)
            self.assertIn("to its disk", self.done.stderr)
            self.assertEqual(len(list(self.folder.rglob("precious"))), 1)

    def test_write_back_starts_while_a_part_is_written(self):
        calls = self.trace("save", "text", "out", 200_000, 1, conf={})
        names = [call.partition("(")[0] for call in calls if "/part-00000-" in call]
        self.assertRegex(" ".join(names), r"^(write )+(sync_file_range (write )+){2,}fsync rename")

    def test_a_checkpoint_is_synced_like_a_save(self):
        calls = self.trace("checkpoint", "checkpoints", 100, conf={})
        self.assert_parts_precede(calls, r'rename.*/rdd-\d+"', r"fsync\(\d+</checkpoints>")

    def test_the_setting_turns_every_sync_off(self):
        for number, master in enumerate(MASTERS):
            conf = {"iskra.master": master, "iskra.output.sync": "false"}
            calls = self.trace("save", "text", number, 100_000, 1, conf=conf)
            self.assertEqual(
                {re.match("write|rename|unlink|rmdir|\\w+", c)[0] for c in calls}
                - {"unlink", "rmdir"},
                {"write", "rename"},
            )


class Mounts(OnDisk):
    def setUp(self):
        if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
            self.skipTest("this user cannot make a mount namespace")
        super().setUp()

    def in_namespace(self, script, conf):
        script = script.replace("JOB", shlex.quote(str(JOB)))
        return self.run_job([*UNSHARE, "sh", "-ec", script], conf)

    def test_a_mount_point_is_refused_before_any_work(self):
        for name in ("volume", "out/in ner"):
            (self.folder / name).mkdir(parents=True)
        (self.folder / "volume/precious").touch()
        for mount, words in (
            ("mount -t tmpfs none out", "it is a mount point"),
            ("mount --bind volume out", "it is a mount point"),
            ("mount --bind volume 'out/in ner'", "holds the mount point"),
        ):
            done = self.in_namespace(f"{mount}; JOB spoil out 10000", OVERWRITE)
            self.assertIn(words, done.stderr)
            self.assertNotIn("a bad row", done.stderr)
        self.assertTrue((self.folder / "volume/precious").exists())

    def copies(self):
        for name in ("driver", "node", "in"):
            (self.folder / name).mkdir()
            (self.folder / name / "data").write_text("a\nb\n")

    def read_between(self, *commands):
        """The driver lists in/data, and reads it after each command; tasks see their mounts."""
        self.copies()
        script = f"mount --bind driver in; JOB reread in/data {shlex.join(commands)}"
        return self.in_namespace(script, {"iskra.master": "local-cluster[1,1,128]"})

    def test_an_equal_copy_through_another_mount_is_the_same_input(self):
        done = self.read_between("mount --bind node in", "true")
        self.assertEqual(done.stdout.split(), ["a", "b"] * 2, done.stderr)

    def test_a_copy_of_another_size_is_not(self):
        done = self.read_between("mount --bind node in; echo c >>in/data")
        self.assertIn("had 4 bytes", done.stderr)

    def test_a_copy_that_changes_between_an_executors_looks_is_not(self):
        done = self.read_between("mount --bind node in", r"printf 'c\nd\n' >in/data")
        self.assertEqual(done.stdout.split(), ["a", "b"])
        self.assertIn("in/data has changed", done.stderr)

    def test_one_volume_that_is_mounted_twice_counts_as_one_mount(self):
        done = self.read_between(r"mount --bind driver in; printf 'c\nd\n' >in/data")
        self.assertIn("in/data has changed", done.stderr)


class Updates(StoreCase, unittest.TestCase):
    kind = Folder

    def save_under_strace(self, mode, url, *options):
        """Returns the calls that touch the table."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "rows").write_text("".join(json.dumps(row) + "\n" for row in NEW))
            strace = ["-y", "-s0", "-o", f"{folder}/log", "-E", "LSAN_OPTIONS=detect_leaks=0"]
            job = [TABLE_JOB, "Sale", mode, "json", url, f"{folder}/rows", "shop"]
            self.attempt(*strace, *options, *job, program=shutil.which("strace"))
            return Path(folder, "log").read_text().splitlines()

    def test_a_commit_that_is_killed_or_fails_at_any_call_is_whole_refused_or_undone(self):
        states = Counter()
        faults = ("signal=KILL", "error=EIO")
        calls = ("rename", "unlink", "fsync", "mkdir")
        for mode, fault, call in itertools.product(AFTER, faults, calls):
            for step in itertools.count(1):
                url = f"{self.url}/{mode} {fault} {call} {step}"
                self.assertEqual(self.save_table("create", "json", url, OLD, "shop"), 0, self.err)
                log = self.save_under_strace(mode, url, "-e", f"inject={call}:{fault}:when={step}")
                code, found = self.job.returncode, self.read_table("json", url)
                if found is None:
                    self.assertIn("finish-save", self.err)
                    states[mode, "refused"] += 1
                    self.assertEqual(self.finish_save(url), 0, self.err)
                    expected = OLD if "undone" in self.out else AFTER[mode]
                    self.assertEqual(found := self.read_table("json", url), expected, url)
                elif code >= 0:
                    self.assertEqual(found, AFTER[mode] if code == 0 else OLD, url)
                self.assertIn(found, (OLD, AFTER[mode]), url)
                states[mode, "old" if found == OLD else "new"] += 1
                if not any("INJECTED" in line or "killed by" in line for line in log):
                    break
        self.assertEqual(len(states), 6, states)

    def test_each_step_of_a_commit_is_on_the_disk_before_the_next(self):
        self.save_table("create", "json", self.url, OLD, "shop")
        calls = self.save_under_strace("replace", self.url, "-e", "trace=rename,unlink,fsync")
        steps = (
            r'rename.*_commit.json"',
            r"fsync.*/_iskra_updates/\w+>",
            r"rename.*/shop=a/part-",
            r"fsync.*/shop=a>",
            r"unlink.*/shop=a/part-00000.json",
            r"fsync.*/shop=a>",
            r'unlink.*_commit.json"',
            r"fsync.*/_iskra_updates/\w+>",
        )
        rest = iter(calls)
        for step in steps:
            self.assertTrue(any(re.match(step, call) for call in rest), (step, calls))


if __name__ == "__main__":
    unittest.main()

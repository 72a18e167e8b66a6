"""Kills real drivers, and runs their programs again: resume_test.py CLASS..."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from contextlib import suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "storage"))

from s3_server import SeaweedFs  # noqa: E402
from servers import enter_own_network  # noqa: E402
from store_case import BUILD, Folder, StoreCase, descendants, kill  # noqa: E402

CLUSTER = "local-cluster[2,1,256]"
STAGES = ("read", "sum", "count", "first", "keep", "keep", "regroup", "second")


def tasks(*labels, partitions=range(4)):
    return Counter(f"{label} {partition}" for label in labels for partition in partitions)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the test has hung"
        time.sleep(0.01)


class Resuming(StoreCase):
    """The journal and the outputs lie on the class's `kind` of store."""

    kind = Folder

    def setUp(self):
        super().setUp()
        self.local = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.trace = self.local / "trace"
        self.trace.touch()
        self.seen = Counter()  # The tasks of the runs so far.
        self.numbers = list(range(400))
        self.write_input()
        self.program = self.install()
        self.arguments = ["totals", self.local / "in", f"{self.url}/out", f"{self.url}/checkpoints"]

    def write_input(self):
        (self.local / "in").mkdir(exist_ok=True)
        for part in range(4):
            lines = "".join(f"{number:05}\n" for number in self.numbers[part::4])
            (self.local / "in" / str(part)).write_text(lines)

    def start(self, master="local[2]", **variables):
        conf = {"iskra.master": master, "iskra.resume.dir": f"{self.url}/resume"}
        conf |= {"iskra.ui.enabled": "false"} | variables.pop("conf", {})
        conf = {key: value for key, value in conf.items() if value is not None}
        variables |= {"TRACE": str(self.trace), "TMPDIR": str(self.local), "PATH": os.defpath}
        driver = subprocess.Popen(
            [*self.program, *self.arguments],
            env=self.environment(conf, **variables),
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.addCleanup(self.end, driver)
        return driver

    @staticmethod
    def end(driver, how=signal.SIGKILL):
        """The driver's executors must end by themselves, for its pipes to close."""
        if driver.returncode is None:
            driver.send_signal(how)
        return driver.communicate()[1] if not driver.stderr.closed else ""

    def traced(self):
        return Counter(self.trace.read_text().splitlines())

    def new_tasks(self):
        new, self.seen = self.traced() - self.seen, self.traced()
        return new

    def journal(self, part):
        with suppress(FileNotFoundError):  # A file was being renamed.
            files = self.store.files(f"{self.folder}/resume")
            return {name: data for name, data in files.items() if f"/{part}/0" in name}
        return {}

    def start_blocked(self, label, *arguments, **options):
        """Returns a driver that waits for one task, and has all the others in its journal."""
        blocked = Path(f"{self.trace}.blocked")
        driver = self.start(*arguments, BLOCK=label, **options)

        def has_settled():
            self.assertIsNone(driver.poll(), driver.poll() is not None and driver.communicate())
            traced, log = self.traced(), b"".join(self.journal("log").values())
            is_blocked = blocked.exists() and tasks(label, partitions=range(3)) <= traced
            # Each task adds its name to an accumulator, and so to its entry.
            return is_blocked and all(log.count(f"<{t}>".encode()) >= traced[t] for t in traced)

        eventually(has_settled)
        blocked.unlink()
        return driver

    def kill_in(self, label, *arguments, how=signal.SIGKILL, **options):
        self.end(self.start_blocked(label, *arguments, **options), how)
        return self.new_tasks()

    def finish(self, *arguments, code=0, **options):
        """Runs the program to its end, and returns the tasks that it has run."""
        driver = self.start(*arguments, **options)
        self.out, self.err = driver.communicate()
        self.assertEqual(driver.returncode, code, self.err)
        return self.new_tasks()

    def expect_calm_result(self, factor=1, shift=0):
        for name, key_of in (("first", lambda n: n % 20), ("second", lambda n: n % 20 % 7)):
            totals = Counter()
            for number in self.numbers:
                totals[key_of(number)] += number * factor + shift
            files = self.store.files(f"{self.folder}/out/{name}")
            self.assertEqual(sorted(files), ["_SUCCESS", *(f"part-0000{i}" for i in range(4))])
            lines = b"".join(files.values()).decode().splitlines()
            self.assertCountEqual(lines, [f"{key}\t{total}" for key, total in totals.items()])
        printed = dict(line.split(" ", 1) for line in self.out.splitlines())
        self.assertEqual(printed["keys"], "20")
        self.assertEqual(Counter(printed["visits"][1:-1].split("><")), tasks(*STAGES))
        self.assertEqual(self.store.files(f"{self.folder}/resume"), {})
        saved = {name.partition("/")[0] for name in self.store.files(f"{self.folder}/out")}
        self.assertEqual(saved, {"first", "second"})

    def paths(self, pattern):
        return sorted(Path(self.store.root, self.folder).glob(pattern))

    @staticmethod
    def flip_a_bit(path):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)


class InCpp:
    def install(self):
        return [shutil.copy(BUILD / "tests/resume/resume_job", self.local)]

    def change_program(self):
        program = Path(self.program[0])
        content = program.read_bytes()
        build_id = content.index(b"\x03\0\0\0GNU\0") + 8
        program.unlink()
        program.write_bytes(content[:build_id] + b"changed!" + content[build_id + 8 :])
        program.chmod(0o700)


class InPython:
    def install(self):
        (self.local / "pricing.py").write_text("FEE = 0\n")
        (self.local / "offset.txt").write_text("0")
        return [BUILD / "bin/iskra-python", shutil.copy(HERE / "resume_job.py", self.local)]

    def change_program(self):
        with open(self.program[1], "a") as script:
            script.write("# Changed.\n")


class OnAnyStore:
    def test_a_run_that_is_killed_twice_repeats_only_the_tasks_that_were_running(self):
        self.assertEqual(self.kill_in("read", CLUSTER), tasks("read", partitions=range(3)))
        second = self.kill_in("second", CLUSTER)
        self.assertEqual(
            second + tasks("second", partitions=[3]),
            tasks(*STAGES[1:]) + tasks("read", partitions=[3]),
        )
        self.assertEqual(self.finish("local-cluster[3,1,256]"), tasks("second", partitions=[3]))
        self.expect_calm_result()
        self.assertIn("parallelism 2\n", self.out)
        self.assertIn("resumed: 3 of 4 partitions", self.err)
        self.assertRegex(self.err, "stage [0-9]+ restored: the output of 4 tasks")


class Claims:
    def test_two_live_runs_do_not_share_a_journal(self):
        first = self.start_blocked("first")
        self.new_tasks()
        self.assertEqual(self.finish(code=1), Counter())
        self.assertIn("another run of this program, with the same arguments, is using", self.err)
        self.end(first, signal.SIGTERM)
        self.assertNotIn("read 0", self.finish())
        self.assertNotIn("waiting", self.err)
        self.expect_calm_result()


class OnDisk(OnAnyStore):
    def test_a_program_that_fails_keeps_all_that_it_has_finished(self):
        self.assertEqual(self.finish(code=1, FAIL="1"), tasks(*STAGES))
        self.assertEqual(self.finish(), Counter())
        self.expect_calm_result()

    def test_a_changed_capture_is_not_taken_for_the_old_one(self):
        self.kill_in("second")
        self.assertEqual(self.finish(SHIFT="5"), tasks(*STAGES))
        self.expect_calm_result(shift=5)
        self.assertIn("is not in the journal: its input, a captured value", self.err)

    def test_a_changed_broadcast_is_not_taken_for_the_old_one(self):
        self.kill_in("second")
        self.assertEqual(self.finish(FACTOR="3"), tasks(*STAGES))
        self.expect_calm_result(factor=3)

    def test_a_changed_program_starts_anew(self):
        self.kill_in("read")
        self.change_program()
        self.assertEqual(self.finish(), tasks(*STAGES))
        self.expect_calm_result()
        self.assertIn("has changed since the last run", self.err)

    def test_what_follows_the_order_of_a_table_is_resumed_only_with_the_same_memory(self):
        self.arguments = ["number"]
        self.kill_in("number", "local[2]")
        self.assertEqual(self.finish("local[3]"), tasks("number"))
        self.assertIn("keys 20\nparallelism 2\n", self.out)


class Cpp(InCpp, OnDisk, Claims, Resuming, unittest.TestCase):
    def test_a_changed_input_of_the_same_size_is_not_taken_for_the_old_one(self):
        self.kill_in("second")
        self.numbers[7] += 1000
        self.write_input()
        self.assertEqual(self.finish(), tasks(*STAGES))
        self.expect_calm_result()

    def test_a_damaged_and_a_missing_map_output_are_computed_again(self):
        self.kill_in("first", "local[1]")
        damaged, missing, *_ = self.paths("resume/*/maps/*")
        self.flip_a_bit(damaged)
        missing.unlink()
        self.assertEqual(self.finish("local[1]") & tasks("read"), tasks("read", partitions=[0, 1]))
        self.expect_calm_result()
        self.assertIn(f"{damaged} is damaged", self.err)
        self.assertIn("the output of 1 task is no longer kept", self.err)

    def test_a_cache_that_is_built_again_adds_to_no_accumulator(self):
        self.kill_in("first")
        again = tasks("first", partitions=[3]) + tasks("sum", *STAGES[4:])
        self.assertEqual(self.finish(), again)
        self.expect_calm_result()

    def test_rows_of_an_output_that_comes_out_differently_are_not_mixed_with_the_old(self):
        self.arguments = ["deal"]
        self.kill_in("dealt")
        self.flip_a_bit(self.paths("resume/*/maps/*")[0])
        self.assertEqual(self.finish(), tasks("dealt"))
        self.assertIn("each number once", self.out)
        self.assertIn("came out differently", self.err)

    def test_a_damaged_checkpoint_is_written_again(self):
        self.kill_in("regroup")
        self.flip_a_bit(self.paths("checkpoints/*/rdd-*/part-00003")[0])
        self.assertEqual(self.finish(), tasks("sum", "keep", "regroup", "second"))
        self.expect_calm_result()
        self.assertIn("is written again, since its files have been changed", self.err)

    def test_a_checkpoint_whose_tasks_have_run_again_is_written_again(self):
        self.kill_in("regroup")
        holding = [each for each in self.paths("resume/*/log/*") if b"<keep" in each.read_bytes()]
        holding[-1].unlink()
        self.finish()
        self.expect_calm_result()
        self.assertIn("is written again, since some of its tasks could not be resumed", self.err)

    def test_a_staged_part_that_is_gone_is_written_again(self):
        self.kill_in("second")
        self.paths("out/.iskra-staging-*/*/part-00001*")[0].unlink()
        self.assertEqual(self.finish(), tasks("second", partitions=[1, 3]))
        self.expect_calm_result()

    def test_a_damaged_journal_costs_only_work(self):
        self.kill_in("second")
        for segment in self.paths("resume/*/log/*"):
            if b"<read 0>" in segment.read_bytes():
                self.flip_a_bit(segment)
        self.assertIn("read 0", self.finish())
        self.expect_calm_result()
        self.assertRegex(self.err, "files cannot be used; the first, log/[-0-9]+ is damaged")

    def test_losing_every_executor_costs_only_the_running_task(self):
        self.arguments = ["deal"]
        driver = self.start_blocked("dealt", CLUSTER)
        kill(descendants(driver.pid))
        eventually(Path(f"{self.trace}.blocked").exists)
        log = self.end(driver)
        self.assertEqual(self.new_tasks(), tasks("dealt", partitions=range(3)))
        self.assertIn("stage 0 restored: the output of", log)
        self.assertEqual(log.count("stage 0 finished"), 1)

    def test_an_application_removes_only_its_own_folder(self):
        totals, self.arguments = self.arguments, ["deal"]
        self.kill_in("dealt")
        self.arguments = totals
        self.finish()
        self.arguments = ["deal"]
        self.assertEqual(self.finish(conf={"app.day": "2"}), tasks("dealt"))
        self.assertEqual(self.finish(), tasks("dealt", partitions=[3]))
        self.assertIn("each number once", self.out)
        self.assertEqual(self.paths("resume/*"), [])

    def test_the_event_log_says_what_was_resumed(self):
        self.arguments = ["deal"]
        self.kill_in("dealt")
        self.finish(conf={"iskra.eventLog.dir": str(self.local / "events")})
        (log,) = self.local.glob("events/*")
        report = self.local / "report.html"
        subprocess.run(
            [BUILD / "bin/iskra", "report", log, "-o", report], check=True, capture_output=True
        )
        self.assertIn("stage 1 resumed: 3 of 4 partitions", report.read_text())

    def test_a_folder_that_cannot_be_made_is_named(self):
        self.finish(code=1, conf={"iskra.resume.dir": str(self.trace / "below a file")})
        self.assertIn(f"cannot use iskra.resume.dir: cannot create {self.trace}/below", self.err)


class Python(InPython, OnDisk, Resuming, unittest.TestCase):
    def test_a_changed_module_that_only_tasks_import_is_not_taken_for_the_old_one(self):
        self.kill_in("read")
        (self.local / "pricing.py").write_text("FEE = 10\n")
        self.assertEqual(self.finish(), tasks(*STAGES))
        self.expect_calm_result(shift=10)

    def test_what_an_edited_program_has_saved_is_not_taken_for_its_own(self):
        self.kill_in("second")
        (self.local / "pricing.py").write_text("FEE = 10\n")
        self.finish()
        self.expect_calm_result(shift=10)

    def test_a_changed_added_file_is_not_taken_for_the_old_one(self):
        self.kill_in("read")
        (self.local / "offset.txt").write_text("4")
        self.assertEqual(self.finish(), tasks(*STAGES))
        self.expect_calm_result(shift=4)

    def test_a_script_that_is_copied_into_a_new_folder_for_each_run_is_resumed(self):
        script, self.arguments = Path(self.program.pop()).read_text(), ["number"]
        self.kill_in("number", ISKRA_SCRIPT=script)
        self.assertEqual(self.finish(ISKRA_SCRIPT=script), tasks("number", partitions=[3]))


class IskraJob(InCpp, Resuming, unittest.TestCase):
    """The driver has the files and variables of a pod, and runs its tasks on threads."""

    def setUp(self):
        super().setUp()
        self.arguments = ["deal"]

    def in_pod(self, uid="uid-1", secret="one"):
        job = json.loads((HERE.parent / "kube/v1/job.json").read_text())
        (self.local / "secret").write_text(secret)
        job |= {"jobUid": uid, "secretFile": str(self.local / "secret")}
        (self.local / "job.json").write_text(json.dumps(job))
        return {"ISKRA_JOB_FILE": str(self.local / "job.json")}

    def test_a_journal_belongs_to_one_uid(self):
        self.kill_in("dealt", **self.in_pod())
        self.assertEqual(self.finish(**self.in_pod(uid="uid-2")), tasks("dealt"))
        self.assertEqual(self.finish(**self.in_pod()), tasks("dealt", partitions=[3]))
        self.assertIn("each number once", self.out)

    def test_a_journal_that_was_written_with_another_secret_is_not_used(self):
        self.kill_in("dealt", **self.in_pod(secret="another"))
        self.assertEqual(self.finish(**self.in_pod()), tasks("dealt"))
        self.assertIn("was not written by this application", self.err)

    def test_a_map_output_that_is_swapped_for_another_is_not_used(self):
        self.kill_in("dealt", **self.in_pod())
        one, other, *_ = self.paths("resume/*/maps/*")
        one.write_bytes(other.read_bytes() * 2)
        self.finish(**self.in_pod())
        self.assertIn(f"{one} is damaged", self.err)
        self.assertIn("each number once", self.out)

    def test_a_later_attempt_takes_over_and_the_earlier_stops(self):
        earlier = self.start_blocked("dealt", **self.in_pod())
        later = self.start_blocked("dealt", **self.in_pod())
        self.assertIn("a later run of this application has taken over", earlier.communicate()[1])
        self.assertEqual(earlier.returncode, 1)
        self.end(later)
        self.new_tasks()
        self.assertEqual(self.finish(**self.in_pod()), tasks("dealt", partitions=[3]))

    def test_the_operators_default_applies_unless_the_setting_is_empty(self):
        default = {"ISKRA_DEFAULT_CONF": json.dumps({"iskra.resume.dir": f"{self.url}/default"})}
        self.finish(code=1, FAIL="1", conf={"iskra.resume.dir": ""}, **default)
        self.assertEqual(self.paths("default/*"), [])
        self.finish(code=1, FAIL="1", conf={"iskra.resume.dir": None}, **default)
        self.assertEqual(len(self.paths("default/*/log")), 1)


class S3(InCpp, OnAnyStore, Claims, Resuming, unittest.TestCase):
    kind = SeaweedFs


if __name__ == "__main__":
    if "S3" in sys.argv:
        enter_own_network()
    unittest.main()

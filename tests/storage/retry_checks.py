"""What holds on a disk and on every store for a job whose driver is killed, and started again."""

import itertools
import json
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from servers import Request, Response
from store_case import BUILD, SHORT_LEASE, StoreCase, descendants, kill, write_job_file

RETRIED_JOB = BUILD / "tests/storage/retried_job"
RECEIPTS = ".iskra-saves/"
# The rows of a table that the job "old" has made with the number 1, after a save with the number 2.
AFTER = {
    "create": [20, 21],
    "overwrite": [20, 21],
    "append": [10, 11, 20, 21],
    "replace": [11, 20, 21],
}
KILLED = -signal.SIGKILL


class RetryCase(StoreCase):
    """Runs retried_job as a driver's pod would, with a job file, but with its tasks on a thread."""

    has_journal = False
    is_job = True

    def setUp(self) -> None:
        super().setUp()
        self.pods = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="iskra-pods-")))
        self.attempts: dict[str, int] = {}
        self.table, self.name = f"{self.url}/t", "t"

    def next_table(self, name: str) -> None:
        self.table, self.name = f"{self.url}/{name}/t", f"{name}/t"
        self.attempts.clear()

    def run_job(self, *steps: str, job: str = "nightly", **variables: str) -> int:
        """Runs the job's next attempt. In a step, @ stands for the table."""
        self.attempts[job] = self.attempts.get(job, 0) + 1
        uid = f"{job}-{self.name.replace('/', '-')}"
        conf = {
            "iskra.master": "local[1]",
            "iskra.local.dir": str(self.pods),
            "iskra.ui.enabled": "false",
        }
        if self.has_journal:
            conf["iskra.resume.dir"] = str(self.pods / "resume")
        if self.is_job:
            variables["ISKRA_JOB_FILE"] = write_job_file(self.pods, uid, self.attempts[job])
        variables |= SHORT_LEASE
        variables["STEPS"] = "\n".join(steps).replace("@", self.table)
        code: int = self.attempt(program=RETRIED_JOB, conf=conf, **variables)
        return code

    def completes(self, *steps: str, job: str = "nightly", **variables: str) -> list[str]:
        self.assertEqual(self.run_job(*steps, job=job, **variables), 0, self.err)
        return [line.strip() for line in self.out.splitlines()]

    def dies_after(self, *steps: str) -> None:
        self.assertEqual(self.run_job(*steps, "die"), KILLED, self.err)

    def is_refused(self, words: str, *steps: str) -> None:
        self.assertEqual(self.run_job(*steps), 1, self.err)
        self.assertIn(words, self.err.splitlines()[-1])

    def files(self) -> dict[str, bytes]:
        found: dict[str, bytes] = self.store.files(f"{self.folder}/{self.name}")
        return found

    def ids(self) -> list[int]:
        parts = [data for name, data in self.files().items() if name.startswith("shop=")]
        return sorted(json.loads(line)["id"] for part in parts for line in part.splitlines())

    def assert_is_tidy(self) -> None:
        others = [name for name in self.files() if not name.startswith(("shop=", RECEIPTS))]
        self.assertEqual(others, ["_SUCCESS"])
        self.assertEqual(self.store.unfinished(self.folder), [])
        if self.store.root.startswith("/"):
            table = Path(self.table)
            self.assertEqual([*table.parent.glob(".iskra-staging-*"), *table.glob("_*/")], [])

    def killed_at(self, step: int, *steps: str, **variables: str) -> bool:
        """Runs an attempt that dies at the change with this number. Returns whether it did."""
        if self.store.root.startswith("/"):
            return self.run_job(*steps, KILL_AT=str(step), **variables) == KILLED
        return self.killed_at_request(step, lambda r: not r.names("/_committing"), *steps)

    def killed_at_request(self, step: int, counts: Callable[[Request], bool], *steps: str) -> bool:
        def kill_driver(request: Request, answer: Callable[[Request], Response]) -> Response:
            kill([*descendants(self.job.pid), self.job.pid])
            return answer(request)

        reached = self.at_request(step, lambda r: r.writes and counts(r), kill_driver)
        self.run_job(*steps)
        self.store.cut_off()
        self.store.heal()
        return bool(reached.is_set())


class RetryChecks(RetryCase):
    def test_a_retry_applies_no_save_again_whatever_its_mode(self) -> None:
        steps = ["create|@|1", "append|@|2", "overwrite|@|3", "append|@|4", "replace|@|5"]
        self.dies_after(*steps)
        before = self.files()
        self.completes(*steps)
        self.assertEqual(self.err.count("is not applied again"), len(steps))
        self.assertNotIn("computed", self.err)  # A task may consume what it reads.
        self.assertEqual(self.files(), before)
        self.assertEqual(self.completes(*steps, "append|@|6", "read|@"), ["31 41 50 51 60 61"])
        self.assertEqual(self.ids(), [31, 41, 50, 51, 60, 61])
        self.assert_is_tidy()

    def test_another_jobs_output_is_never_taken_for_the_jobs_own(self) -> None:
        self.dies_after()
        self.completes("create|@|1", job="other")
        self.is_refused("already exists", "create|@|1")
        self.completes("append|@|1")
        self.assertEqual(self.ids(), [10, 10, 11, 11])

    def test_a_retry_leaves_what_another_job_has_made_of_its_output(self) -> None:
        self.dies_after("overwrite|@|1", "append|@|2")
        self.completes("raise|@", job="other")
        self.is_refused("have been changed or removed", "overwrite|@|1", "append|@|2")
        self.assertEqual(self.ids(), [110, 111, 120, 121])

    def test_another_jobs_files_of_the_same_names_and_sizes_do_not_pass_for_the_jobs_own(
        self,
    ) -> None:
        self.dies_after("overwrite|@|1")
        self.completes("overwrite|@|1", job="other")
        self.is_refused("have been changed or removed", "overwrite|@|1")

    def test_another_append_is_not_taken_for_the_one_that_was_committed(self) -> None:
        self.dies_after("append|@|1")
        self.is_refused("have changed since", "append|@|2")
        self.assertNotIn("computed", self.err)
        self.assertEqual(self.ids(), [10, 11])

    def test_a_save_that_is_not_applied_again_still_adds_to_its_accumulator(self) -> None:
        self.dies_after("count|append|@|1")
        self.assertEqual(self.completes("count|append|@|1"), ["2"])
        self.assertEqual(self.ids(), [10, 11])

    def test_a_folder_whose_input_has_changed_is_replaced(self) -> None:
        for mode in ("create", "overwrite"):
            self.next_table(mode)
            for number in (1, 2, 1):
                self.dies_after(f"{mode}|@|{number}")
                self.assertEqual(self.ids(), [10 * number, 10 * number + 1], self.err)

    def test_a_retry_leaves_what_another_job_has_staged(self) -> None:
        theirs = f"_iskra_updates/{'0' * 32}/part-00000-1"
        self.store.put(f"{self.folder}/t/{theirs}", b"theirs")
        self.run_job("stop", "append|@|1")
        self.completes("append|@|1")
        self.assertEqual([name for name in self.files() if name.startswith("_i")], [theirs])

    def test_a_table_is_read_without_what_the_job_appends_later(self) -> None:
        self.completes("create|@|1", job="old")
        steps = ["read|@", "append|@|2", "read|@/shop=0", "append|@|3", "read|@/*/*.json"]
        self.dies_after(*steps)
        self.assertEqual(self.completes(*steps), ["10 11", "10 20", "10 11 20 21 30 31"])

    def test_a_pattern_is_read_without_a_folder_that_the_job_makes_later(self) -> None:
        self.completes("create|@/a|1", job="old")
        self.dies_after("read|@/*", "create|@/b|2")
        self.assertEqual(self.completes("read|@/*", "create|@/b|2", "read|@/b"), ["10 11", "20 21"])

    def test_a_folder_that_the_job_makes_later_is_not_taken_yet(self) -> None:
        for mode in ("create", "append"):
            self.next_table(mode)
            self.dies_after(f"{mode}|@|1")
            self.assertEqual(
                self.completes("taken|@", f"{mode}|@|1", "taken|@"), ["vacant", "taken"]
            )

    def test_an_input_that_an_earlier_attempt_has_overwritten_is_refused(self) -> None:
        self.completes("create|@|1", job="old")
        self.dies_after("raise|@")
        for step in ("raise|@", "read|@/shop=0", "read|@/*/*.json"):
            self.is_refused("an earlier attempt of this job has overwritten it", step)
        self.assertEqual(self.ids(), [110, 111])

    def test_a_save_that_differs_from_the_earlier_attempts_is_refused(self) -> None:
        self.dies_after("create|@|1")
        self.is_refused("in another mode", "append|@|2")
        self.assertEqual(self.ids(), [10, 11])

    def test_saves_from_several_threads_into_one_folder_are_not_guessed_at(self) -> None:
        self.dies_after("append|@|1", "thread|append|@|2")
        self.is_refused("several threads", "append|@|2")
        self.next_table("later")
        self.dies_after("append|@|1")
        self.is_refused("several threads", "thread|append|@|1", "append|@|2")
        self.assertEqual(self.ids(), [10, 11])

    def test_a_save_that_the_program_has_tried_again_is_applied_once(self) -> None:
        self.dies_after("spoil", "try|append|@|1", "append|@|1")
        self.assertEqual(self.completes("try|append|@|1", "append|@|1"), ["failed"])
        self.assertEqual(self.ids(), [10, 11])

    def test_an_overwrite_of_the_folder_around_an_earlier_save_is_not_passed_over(self) -> None:
        self.dies_after("create|@/inner|1", "overwrite|@|2")
        self.is_refused("has saved again", "create|@/inner|1", "overwrite|@|2")

    def test_receipts_of_other_jobs_expire(self) -> None:
        today = int(time.time() // 86400)
        start = f"{RECEIPTS}{'0' * 16}-0-append-{'0' * 16}-ordered"
        names = [f"{start}-{today - age}-none-{'0' * 16}-0-plain" for age in (28, 32)]
        for mode in ("append", "overwrite"):
            self.next_table(mode)
            self.put_all(f"{self.folder}/{self.name}", dict.fromkeys(names, b""))
            self.completes(f"{mode}|@|1")
            days = [name.split("-")[6] for name in self.files() if name.startswith(start)]
            self.assertEqual(days, [str(today - 28)])


class RetryWithoutJournalChecks(RetryChecks):
    def test_a_save_that_is_not_applied_again_still_fills_its_cache_and_its_shuffle(self) -> None:
        for verb in ("cache", "shuffle"):
            self.next_table(verb)
            self.dies_after(f"{verb}|append|@|1")
            self.completes(f"{verb}|append|@|1")
            self.assertIn("computed 10", self.err)
            self.assertEqual(self.ids(), [10, 11])

    def test_a_replay_that_fails_is_not_applied_by_the_programs_next_try(self) -> None:
        self.dies_after("count|append|@|1")
        self.is_refused("has failed now", "spoil", "try|count|append|@|1", "count|append|@|1")
        self.assertEqual(self.ids(), [10, 11])


class RetryWithJournalChecks(RetryCase):
    has_journal = True

    def test_a_save_that_was_stopped_keeps_its_finished_parts(self) -> None:
        for mode in ("create", "append"):
            self.next_table(mode)
            self.assertEqual(self.run_job("stop", f"{mode}|@|1"), -signal.SIGTERM, self.err)
            self.assertIn("computed 10", self.err)
            self.completes(f"{mode}|@|1")
            self.assertNotIn("computed 10", self.err)
            self.assertEqual(self.ids(), [10, 11])
            self.assert_is_tidy()

    def test_kept_parts_that_the_next_attempt_does_not_need_are_removed(self) -> None:
        self.completes("create|@|1", job="old")
        self.run_job("stop", "append|@|2")
        self.assertEqual(self.completes("read|@"), ["10 11"])
        self.assert_is_tidy()

    def test_a_folder_that_another_job_has_added_to_is_not_replaced(self) -> None:
        self.dies_after("create|@|1")
        self.completes("append|@|3", job="other")
        self.is_refused("have changed since", "create|@|2")
        self.assertEqual(self.ids(), [10, 11, 30, 31])

    def test_outside_kubernetes_a_changed_append_is_refused_and_a_success_leaves_no_receipt(
        self,
    ) -> None:
        self.is_job = False
        self.dies_after("append|@|1")
        self.is_refused("have changed since", "append|@|2")
        self.completes("append|@|1")
        self.assertEqual(self.ids(), [10, 11])
        self.assertFalse([name for name in self.files() if name.startswith(RECEIPTS)])


class RetryOnDiskChecks(RetryCase):
    """The program, or its user, removes files by means of its own."""

    def test_a_folder_that_the_program_has_read_and_removed_is_saved_again(self) -> None:
        self.completes("create|@|1", job="old")
        self.dies_after("read|@", "remove|@", "create|@|2")
        self.completes("read|@", "remove|@", "create|@|2")
        self.assertEqual(self.ids(), [20, 21])

    def test_a_folder_that_was_emptied_is_saved_again(self) -> None:
        for self.has_journal in (False, True):
            self.next_table(str(self.has_journal))
            steps = ["remove|@/shop=0", "remove|@/shop=1", "overwrite|@|1"]
            self.dies_after(*steps)
            self.completes(*steps)
            self.assertEqual(self.ids(), [10, 11])

    def test_a_save_whose_files_are_gone_in_part_is_not_passed_over(self) -> None:
        for mode in AFTER:
            self.next_table(mode)
            self.dies_after(f"{mode}|@|1")
            self.is_refused("have been changed or removed", "remove|@/shop=1", f"{mode}|@|1")

    def test_saves_are_known_after_a_damaged_log_and_after_a_failure_past_the_context(self) -> None:
        self.is_job, self.has_journal = False, True
        self.assertEqual(self.run_job("append|@|1", EXIT_CODE="3"), 3)
        self.dies_after("append|@|1")
        segments = list(self.pods.glob("resume/*/log/*"))
        self.assertTrue(segments)
        for segment in segments:
            segment.write_bytes(b"")
        self.completes("append|@|1")
        self.assertEqual(self.ids(), [10, 11])
        self.assertEqual(list(self.pods.glob("resume/*")), [])


class RetryStepChecks(RetryCase):
    def check_each_step(self, mode: str, **variables: str) -> None:
        """The second attempt is killed too, earlier, so that it dies while it clears up."""
        outcomes = set()
        for step in itertools.count(1):
            self.next_table(f"{mode}{step}")
            if mode != "create":
                self.completes("create|@|1", job="old")
            if not self.killed_at(step, f"{mode}|@|2", **variables):
                break
            if step % 2 == 0:
                self.killed_at(step // 2, f"{mode}|@|2", **variables)
            self.completes(f"{mode}|@|2", **variables)
            outcomes.add("is not applied again" in self.err)
            self.assertEqual(self.ids(), AFTER[mode], step)
            self.assert_is_tidy()
        self.assertEqual(outcomes, {False, True})

    def test_a_new_folder_that_is_cut_off_at_any_step_is_made_once(self) -> None:
        self.check_each_step("create")

    def test_an_overwrite_that_is_cut_off_at_any_step_is_applied_once(self) -> None:
        self.check_each_step("overwrite")

    def test_an_append_that_is_cut_off_at_any_step_is_applied_once(self) -> None:
        self.check_each_step("append")

    def test_replacing_partitions_that_is_cut_off_at_any_step_is_applied_once(self) -> None:
        self.check_each_step("replace")

    def test_an_overwrite_of_the_input_is_applied_once_wherever_it_is_cut_off(self) -> None:
        codes = set()
        for step in itertools.count(1):
            self.next_table(str(step))
            self.put_all(f"{self.folder}/{self.name}", {"shop=0/rows.json": b'{"id": 1}'})
            if not self.killed_at(step, "raise|@", NO_EXCHANGE="1"):
                break
            codes.add(code := self.run_job("raise|@", NO_EXCHANGE="1"))
            self.assertTrue(code == 0 or "has overwritten it" in self.err, self.err)
            self.assertEqual(self.ids(), [101], step)
            self.assertIn("_SUCCESS", self.files())
        self.assertEqual(codes, {0, 1})

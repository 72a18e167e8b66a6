"""What holds on every store whichever request of a read or a commit is interrupted."""

import copy
import itertools
import re
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from servers import Response
from store_case import (
    LARGE,
    ONE_THREAD,
    OVERWRITE,
    PROCESS,
    SHORT_LEASE,
    StoreCase,
    descendants,
    kill,
    text_output,
    visible,
)


class StepChecks(StoreCase):
    def rival_save(self, url, **options):
        """Another job, and a fault that runs its whole save before it answers the request."""
        rival = copy.copy(self)

        def run_rival(request, answer):
            self.store.heal()
            rival.attempt("save", "text", url, 30, 3, **options)
            return answer(request)

        return rival, run_rival

    def old_output(self, name):
        for file, content in text_output(40, 4).items():
            self.store.put(f"{self.folder}/{name}/{file}", content)
        return f"{self.url}/{name}"

    def test_an_object_that_is_replaced_at_any_step_is_never_mixed(self):
        old = b"old\n" * 300_000
        for name, new in (("same size", b"new\n" * 300_000), ("shorter", b"new\n")):
            outcomes = set()
            for step in itertools.count(1):
                path = f"{self.folder}/{name}/{step}"
                self.store.put(path, old)

                def replace_object(request, answer, path=path, new=new):
                    self.store.put(path, new)
                    return answer(request)

                reached = self.at_request(step, lambda _: True, replace_object)
                url = f"{self.store.root}/{path}"
                if self.attempt("lines", url, conf=ONE_THREAD) == 0:
                    self.assertTrue(self.out.encode() in (old, new), step)
                    outcomes.add(self.out[:3])
                else:
                    self.assertIn(f"{url} has changed", self.err)
                    outcomes.add("refused")
                if not reached.is_set():
                    break
            self.assertEqual(outcomes, {"new", "refused", "old"})

    def test_a_folder_that_is_overwritten_while_it_is_listed_is_never_read_in_part(self):
        old, new = {"part-0": b"a\n", "_SUCCESS": b""}, {"part-0": b"b\n", "part-1": b"c\n"}
        outcomes = set()
        for step in itertools.count(1):
            folder = f"{self.folder}/{step}"

            def put(files, folder=folder):
                for name, content in files.items():
                    self.store.put(f"{folder}/{name}", content)

            put(old)
            reached = self.at_request(step, lambda _: True, lambda r, answer: put(new) or answer(r))
            code = self.attempt("lines", f"{self.url}/{step}", conf=ONE_THREAD)
            outcomes.add(self.out if code == 0 else "has changed" in self.err)
            if not reached.is_set():
                break
        self.assertEqual(outcomes, {"b\nc\n", True, "a\n"})

    def test_an_executor_that_dies_at_any_step_leaves_one_whole_file(self):
        def by_task(request):
            return request.names("/part-00000") and not any(
                r.names("/_commit") for r in self.store.requests
            )

        def kill_executor(request, answer):
            response = answer(request)
            for pid in descendants(self.job.pid):
                with suppress(OSError):
                    if b"--iskra-executor" in Path(f"/proc/{pid}/cmdline").read_bytes():
                        kill([*descendants(pid), pid])
            return response

        for step in itertools.count(1):
            self.store.requests.clear()
            reached = self.at_request(step, by_task, kill_executor)
            self.succeeds("save", "text", f"{self.url}/{step}", LARGE, 1, conf=PROCESS)
            self.assert_holds(self.store.files(f"{self.folder}/{step}"), text_output(LARGE, 1))
            self.assertEqual(self.store.unfinished(self.folder), [])
            if not reached.is_set():
                break
            self.assertIn("killed by signal 9", self.err)
        self.assertGreater(step, 2)

    def test_a_frozen_task_that_wakes_after_its_retry_won_changes_nothing(self):
        wake, done = threading.Event(), threading.Event()

        def freeze(request, answer):
            wake.wait()
            answer(request)
            done.set()

        self.at_request(
            1, lambda request: request.body.startswith(b"0 ") or b"\n0 " in request.body, freeze
        )
        conf = {"iskra.master": "local-cluster[2,1,128]", "iskra.speculation": "true"}
        self.succeeds(
            "save", "text", self.url, 40, 4, conf=conf | {"iskra.speculation.quantile": "0.5"}
        )
        wake.set()
        self.assertTrue(done.wait(60))
        self.assert_holds(visible(self.store.files(self.folder)), text_output(40, 4))
        self.succeeds("check", "text", self.url, 40)

    def test_a_driver_that_dies_at_any_step_leaves_an_output_that_is_whole_or_can_be_finished(self):
        old, new = text_output(30, 3), text_output(8, 2)

        def kill_driver(request, answer):
            kill([*descendants(self.job.pid), self.job.pid])
            return answer(request)

        states = Counter()
        for step in itertools.count(1):
            folder, url = f"{self.folder}/{step}", f"{self.url}/{step}"
            self.put_all(folder, old)
            reached = self.at_request(step, lambda r: r.writes, kill_driver)
            self.attempt("save", "text", url, 8, 2, conf=OVERWRITE)
            self.store.cut_off()
            found = self.store.files(folder)
            self.store.heal()
            if "_SUCCESS" in found:
                self.assertIn(visible(found), (old, new), step)
                states["old" if visible(found) == old else "new"] += 1
            else:
                self.fails(["has not finished", "finish-save"], "lines", url)
                self.fails(["has not finished"], "lines", f"{url}/part-*")
                states["between"] += 1
                if states["between"] == 2:
                    self.succeeds("save", "text", url, 8, 2, conf=OVERWRITE, **SHORT_LEASE)
                else:
                    self.assertEqual(self.finish_save(url), 0, self.err)
                self.assert_holds(self.store.files(folder), new)
            if not reached.is_set():
                break
        self.assertEqual(set(states), {"old", "between", "new"})

    def test_finishing_a_save_may_itself_fail_and_be_repeated(self):
        url = self.old_output("out")

        def refuse(name):
            def fault(request, answer):
                is_refused = self.store.lands(request) and request.names(f"out/{name}")
                return self.store.refusal(400, "no") if is_refused else answer(request)

            self.store.fault = fault

        refuse("part-00001")
        self.fails(["part-00001", "finish-save"], "save", "text", url, 8, 2, conf=OVERWRITE)
        for name in ("part-00001", "_SUCCESS"):
            refuse(name)
            self.assertEqual(self.finish_save(url), 2, self.err)
            self.fails(["has not finished"], "lines", url)
        self.store.heal()
        for said in ("is complete", "whole already"):
            self.assertEqual(self.finish_save(url), 0, self.err)
            self.assertIn(said, self.out)
            self.assert_holds(self.store.files(f"{self.folder}/out"), text_output(8, 2))

    def test_a_save_can_be_finished_whichever_request_of_an_earlier_try_has_failed(self):
        def refuse_second_part(request, answer):
            is_refused = self.store.lands(request) and request.names("out/part-00001")
            return self.store.refusal(400, "no") if is_refused else answer(request)

        # The mark of the lock is also written by the clock, so it is no step.
        def is_step(request):
            return not (request.writes and request.names("/_committing"))

        for step in itertools.count(1):
            url = self.old_output(f"{step}/out")
            self.store.fault = refuse_second_part
            self.fails(["finish-save"], "save", "text", url, 8, 2, conf=OVERWRITE)
            reached = self.at_request(step, is_step, lambda *_: self.store.refusal(409, "no"))
            code = self.finish_save(url)
            self.store.heal()
            self.assertEqual(code and self.finish_save(url), 0, (step, self.err))
            found = visible(self.store.files(f"{self.folder}/{step}/out"))
            self.assert_holds(found, text_output(8, 2))
            if not reached.is_set():
                break

    def test_the_cleaning_up_of_a_failed_save_takes_nothing_from_a_later_one(self):
        def cleans_up(_request):
            return any(r.method == "DELETE" for r in self.store.requests)

        for step in itertools.count(1):
            url = f"{self.url}/{step}"
            rival, run_rival = self.rival_save(url)
            self.store.requests.clear()
            reached = self.at_request(step, cleans_up, run_rival)
            self.fails(["a bad row"], "spoil", url, 1, conf=ONE_THREAD)
            if not reached.is_set():
                break
            self.assertEqual(rival.job.returncode, 0, rival.err)
            self.assert_holds(
                visible(self.store.files(f"{self.folder}/{step}")), text_output(30, 3)
            )
        self.assertGreater(step, 3)

    def test_a_save_whose_tasks_had_not_ended_cannot_be_finished(self):
        self.at_request(1, lambda r: r.names("part-00001"), lambda *_: self.job.kill())
        self.attempt("save", "text", self.url, 8, 2, conf=ONE_THREAD)
        self.assertEqual(self.finish_save(self.url), 2)
        self.assertIn("run the job again", self.err)
        self.succeeds("save", "text", self.url, 30, 3)
        self.assert_holds(self.store.files(self.folder), text_output(30, 3))
        self.assertEqual(self.store.unfinished(self.folder), [])

    def test_an_old_file_that_will_not_go_keeps_the_output_unfinished(self):
        for index, refusal in enumerate((Response(400), self.store.not_removed)):
            self.store.heal()
            self.succeeds("save", "text", url := f"{self.url}/{index}", 30, 3)
            self.store.fault = lambda request, answer, refusal=refusal: (
                refusal
                if request.method == "DELETE" and request.path.endswith("part-00002")
                else answer(request)
            )
            self.fails(["part-00002"], "save", "text", url, 8, 2, conf=OVERWRITE)
            self.fails(["has not finished"], "lines", url)

    def test_of_two_saves_into_one_folder_at_most_one_succeeds_and_is_whole(self):
        for step in itertools.count(1):
            url = f"{self.url}/{step}"
            rival, run_rival = self.rival_save(url)
            reached = self.at_request(step, lambda r: r.writes, run_rival)
            code = self.attempt("save", "text", url, 8, 2)
            if not reached.is_set():
                break
            self.assertEqual(sorted((code, rival.job.returncode)), [0, 1], self.err + rival.err)
            found = visible(self.store.files(f"{self.folder}/{step}"))
            self.assert_holds(found, text_output(8, 2) if code == 0 else text_output(30, 3))
        self.assertGreater(step, 6)

    def test_of_two_overwrites_that_overlap_one_succeeds_and_is_whole(self):
        def is_step(request):
            """A write of the first job, after its ticket and up to its _SUCCESS."""
            began, ended = "ticket" in seen, "SUCCESS" in seen
            if request.writes and self.store.lands(request):
                seen.update(name for name in ("ticket", "SUCCESS") if request.names(f"/_{name}"))
            return request.writes and began and not ended

        winners = set()
        for step in itertools.count(1):
            url, seen = self.old_output(step), set()
            rival, run_rival = self.rival_save(url, conf=OVERWRITE)
            reached = self.at_request(step, is_step, run_rival)
            code = self.attempt("save", "text", url, 8, 2, conf=OVERWRITE)
            if not reached.is_set():
                break
            self.assertEqual(sorted((code, rival.job.returncode)), [0, 1], self.err + rival.err)
            self.assertIn("another job", self.err if code else rival.err)
            found = visible(self.store.files(f"{self.folder}/{step}"))
            self.assert_holds(found, text_output(30, 3) if code else text_output(8, 2))
            winners.add(code)
        self.assertEqual(winners, {0, 1})

    def test_overwrites_that_commit_at_the_same_moment_leave_one_whole_output(self):
        url, together, arrived = self.old_output("out"), threading.Barrier(2), set()

        def meet_before_committing(request, answer):
            mark = re.search(r"(\w+)/_committing", unquote(request.target))
            if mark and request.writes and self.store.lands(request) and mark[1] not in arrived:
                arrived.add(mark[1])
                response = answer(request)
                together.wait(60)
                return response
            return answer(request)

        self.store.fault = meet_before_committing
        shapes = ((30, 15), (18, 9))

        def save(shape):
            return copy.copy(self).attempt("save", "text", url, *shape, conf=OVERWRITE)

        with ThreadPoolExecutor(2) as pool:
            codes = list(pool.map(save, shapes))
        self.assertEqual(sorted(codes), [0, 1])
        found = visible(self.store.files(f"{self.folder}/out"))
        self.assert_holds(found, text_output(*shapes[codes.index(0)]))

    def test_a_request_that_lands_after_its_job_was_overtaken_unpublishes_the_output(self):
        url, rival = self.old_output("out"), copy.copy(self)

        def freeze_and_run_rival(request, answer):
            self.store.heal()
            self.job.send_signal(signal.SIGSTOP)
            rival.attempt("save", "text", url, 30, 3, conf=OVERWRITE, **SHORT_LEASE)
            response = answer(request)
            self.job.send_signal(signal.SIGCONT)
            return response

        def removes_third_part(request):
            return request.method == "DELETE" and request.path.endswith("out/part-00002")

        self.at_request(1, removes_third_part, freeze_and_run_rival)
        self.fails(["took over"], "save", "text", url, 8, 2, conf=OVERWRITE, **SHORT_LEASE)
        self.assertEqual(rival.job.returncode, 0, rival.err)
        self.fails(["has not finished"], "lines", url)

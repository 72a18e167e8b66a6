"""Runs storage_job against a real S3 server and a stand-in for WebHDFS, with faults between."""

import copy
import itertools
import json
import os
import signal
import subprocess
import tempfile
import threading
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from servers import ROOT, Response, SeaweedFs
from web_hdfs import WebHdfs

BUILD = ROOT / os.environ.get("BUILD", "build")
JOB = BUILD / "tests/storage/storage_job"
PROCESS = {"iskra.master": "local-cluster[1,1,256]"}
OVERWRITE = {"app.overwrite": "true"}
SHORT_LEASE = {"ISKRA_STORE_LEASE_SECONDS": "2"}
LARGE = 180_000  # Lines that take several requests to write.


def text_output(count, partitions):
    lines = [f"{i} искра{'.' * (i % 100)}\n".encode() for i in range(count)]
    ends = [count * i // partitions for i in range(partitions + 1)]
    parts = {f"part-{i:05}": b"".join(lines[ends[i] : ends[i + 1]]) for i in range(partitions)}
    return parts | {"_SUCCESS": b""}


def descendants(pid):
    found = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, file.read_text().split())
    return [each for child in found for each in (child, *descendants(child))]


def kill(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def visible(files):
    return {name: data for name, data in files.items() if not name.startswith("_temporary/")}


class EveryStore:
    folders = itertools.count()

    @classmethod
    def setUpClass(cls):
        cls.store = cls.make_store()
        cls.addClassCleanup(cls.store.close)

    def setUp(self):
        self.store.heal()
        self.folder = f"test {next(self.folders)}/искра+&%41"
        self.url = f"{self.store.root}/{self.folder}"

    def attempt(self, *arguments, conf=None, **variables):
        # Nothing of the caller's environment may lead to another store.
        environment = {
            name: os.environ[name] for name in os.environ if name.endswith("SAN_OPTIONS")
        }
        environment |= self.store.environment | variables
        environment["ISKRA_CONNECTOR"] = str(BUILD / "bin/iskra-connector")
        environment["ISKRA_CONF"] = json.dumps({"iskra.master": "local[2]"} | (conf or {}))
        command = [JOB, *map(str, arguments)]
        with subprocess.Popen(
            command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as self.job:
            self.out, self.err = self.job.communicate()
        return self.job.returncode

    def succeeds(self, *arguments, **options):
        self.assertEqual(self.attempt(*arguments, **options), 0, self.err)
        return self.out.splitlines()

    def fails(self, words, *arguments, **options):
        self.assertEqual(self.attempt(*arguments, **options), 1, self.err)
        for word in words:
            self.assertIn(word, self.err)

    def assert_holds(self, found, expected):
        self.assertEqual(sorted(found), sorted(expected))
        self.assertTrue(found == expected, "the files' bytes differ")

    def at_request(self, step, counts, act):
        """Has `act` answer the request with this number among those that count."""
        numbers, reached = itertools.count(1), threading.Event()

        def fault(request, answer):
            if not counts(request) or next(numbers) != step:
                return answer(request)
            reached.set()
            return act(request, answer)

        self.store.fault = fault
        return reached

    def test_each_format_comes_back(self):
        for name in self.formats:
            self.succeeds("save", name, f"{self.url}/{name}", 20_000, 3)
            self.succeeds("check", name, f"{self.url}/{name}", 20_000)
        self.assert_holds(self.store.files(f"{self.folder}/text"), text_output(20_000, 3))

    def test_a_checkpoint_comes_back(self):
        self.succeeds("checkpoint", self.url, 1000)
        self.assertEqual(len(self.store.files(self.folder)), 4)

    def test_an_event_log_comes_back(self):
        self.succeeds(
            "save",
            "text",
            f"{self.url}/out",
            10,
            3,
            conf={"iskra.eventLog.dir": self.url + "/logs"},
        )
        self.assertGreater(len(self.store.files(f"{self.folder}/logs")), 1)
        command = [BUILD / "bin/iskra", "report", f"{self.url}/logs", "-o", "/dev/stdout"]
        report = subprocess.check_output(command, env=self.store.environment, text=True)
        self.assertRegex(report, r'{"":{[^}]*"state":"complete","totals":{[^}]*"complete":3,')

    def test_patterns_and_lists_choose_files_as_on_a_disk(self):
        for name in ("a/1", "a/2", "a/_3", "b/1", "c/1", "c/d/1", ".e/1"):
            self.store.put(f"{self.folder}/{name}", name.encode())
        for pattern, expected in {
            "a": ["a/1", "a/2"],
            "*/1": ["a/1", "b/1", "c/1"],
            "{b,{a,c}/2}": ["a/2", "b/1"],
            "[b-c]/?": ["b/1", "c/1", "c/d/1"],
            "**/1": ["a/1", "b/1", "c/1", "c/d/1"],
            "c/**": ["c/1", "c/d/1"],
            f"b/1,{self.url}/a/2": ["b/1", "a/2"],
        }.items():
            self.assertEqual(self.succeeds("lines", f"{self.url}/{pattern}"), expected, pattern)
        self.fails([f"{self.url}/x", "does not exist"], "lines", f"{self.url}/x")
        self.fails(["matches no file"], "lines", f"{self.url}/x*")

    def test_a_table_with_a_log_is_refused(self):
        for name in ("_delta_log/0.json", "day=1/part-0"):
            self.store.put(f"{self.folder}/table/{name}", b"line")
        for path in ("table", "table/day=1", "table/*/part-*", "**"):
            self.fails(["_delta_log", "Delta table"], "lines", f"{self.url}/{path}")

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
                if self.attempt("lines", url, conf={"iskra.master": "local[1]"}) == 0:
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
            code = self.attempt("lines", f"{self.url}/{step}", conf={"iskra.master": "local[1]"})
            outcomes.add(self.out if code == 0 else "has changed" in self.err)
            if not reached.is_set():
                break
        self.assertEqual(outcomes, {"b\nc\n", True, "a\n"})

    def test_only_exactly_the_input_may_be_overwritten(self):
        files = {"raw/part-0": b"a\n", "other/part-0": b"b\n"}
        for name, content in files.items():
            self.store.put(f"{self.folder}/{name}", content)
        alias = self.url.replace("s3:", "s3a:").replace(":8020", ":9000")
        for path in (f"{self.url}/raw", f"{self.url}/r*/*", f"{alias}/raw/part-0"):
            self.fails(["delete this job's input"], "copy", path, self.url, conf=OVERWRITE)
        self.assertEqual(self.store.files(self.folder), files)
        self.succeeds("copy", f"{self.url}/raw", f"{self.url}/raw", conf=OVERWRITE)
        self.succeeds("copy", f"{self.url}/**", self.url, conf=OVERWRITE)
        self.assertEqual(self.succeeds("lines", self.url), ["b", "a"])

    def test_a_listing_has_many_pages(self):
        for number in range(1100):
            self.store.put(f"{self.folder}/{number:04}", b"line" if number % 100 == 99 else b"")
        self.assertEqual(self.succeeds("lines", self.url), ["line"] * 11)

    def test_old_data_is_replaced_only_when_asked(self):
        self.succeeds("save", "text", self.url, 30, 3)
        self.store.put(f"{self.folder}/deep/er", b"old")
        self.store.put(f"{self.folder}-beside", b"kept")
        self.fails([self.url, "already exists"], "save", "text", self.url, 8, 2)
        self.fails(["is a file"], "save", "text", f"{self.url}-beside", 8, 2, conf=OVERWRITE)
        self.fails(["name a folder"], "save", "text", self.store.root, 8, 2, conf=OVERWRITE)
        self.succeeds("save", "text", self.url, 8, 2, conf=OVERWRITE)
        self.assert_holds(self.store.files(self.folder), text_output(8, 2))
        self.assertEqual(self.succeeds("lines", f"{self.url}-beside"), ["kept"])

    def test_a_save_that_is_refused_at_any_file_leaves_nothing(self):
        for name in ("part-00001-", f"{self.folder}/part-00001"):

            def fault(request, answer, name=name):
                named = name in request.path + request.query.get("destination", "")
                return Response(400) if named and request.method == "PUT" else answer(request)

            self.store.fault = fault
            self.fails(
                ["part-00001"], "save", "text", self.url, 8, 2, conf={"iskra.master": "local[1]"}
            )
            self.assertEqual(self.store.files(self.folder), {})

    def test_a_save_that_fails_beside_other_tasks_leaves_nothing(self):
        for turn in range(8):
            self.fails(["a bad row"], "spoil", f"{self.url}/{turn}")
            self.assertNotIn("left behind", self.err)
        self.assertEqual(self.store.files(self.folder), {})

    def test_throttling_and_dropped_connections_fail_no_task(self):
        for index, spoil in enumerate(
            (
                lambda *_: self.store.busy,
                lambda *_: None,
                lambda request, answer: answer(request) and None,
                lambda request, answer: replace(answer(request), cut=True),
            )
        ):
            seen = Counter()

            def first_of_each_kind(request, answer, spoil=spoil, seen=seen):
                kind = (request.method, request.query.get("op"), *request.query)
                seen[kind] += 1
                return spoil(request, answer) if seen[kind] == 1 else answer(request)

            self.store.fault = first_of_each_kind
            with self.subTest(index):
                url = f"{self.url}/{index}"
                # A step that is lost after it took effect may not be possible twice.
                conf = {"iskra.task.maxFailures": "1" if index < 2 else "4"}
                self.succeeds("save", "text", url, LARGE, 1, conf=conf)
                self.succeeds("check", "text", url, LARGE)
                self.assert_holds(self.store.files(f"{self.folder}/{index}"), text_output(LARGE, 1))

    def test_a_store_that_stays_away_is_an_error(self):
        requests = []
        self.store.fault = lambda request, _: requests.append(request) or self.store.busy
        self.fails([self.url], "lines", self.url, ISKRA_STORE_ATTEMPTS="3")
        self.assertEqual(len(requests), 3)
        self.fails(["ISKRA_STORE_ATTEMPTS"], "lines", self.url, ISKRA_STORE_ATTEMPTS="many")

    # E6.
    def test_an_executor_that_dies_at_any_step_leaves_one_whole_file(self):
        def by_task(request):
            return "/part-00000-" in request.path and request.query.get("op") != "RENAME"

        def kill_executor(request, answer):
            response = answer(request)
            for pid in descendants(self.job.pid):
                with suppress(OSError):
                    if b"--iskra-executor" in Path(f"/proc/{pid}/cmdline").read_bytes():
                        kill([*descendants(pid), pid])
            return response

        for step in itertools.count(1):
            reached = self.at_request(step, by_task, kill_executor)
            self.succeeds("save", "text", f"{self.url}/{step}", LARGE, 1, conf=PROCESS)
            self.assert_holds(self.store.files(f"{self.folder}/{step}"), text_output(LARGE, 1))
            if not reached.is_set():
                break
            self.assertIn("killed by signal 9", self.err)
        self.assertGreater(step, 3)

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

    def test_a_driver_that_dies_at_any_step_loses_nothing_and_shows_no_partial_output(self):
        old, new = text_output(30, 3), text_output(8, 2)

        def kill_driver(request, answer):
            kill([*descendants(self.job.pid), self.job.pid])
            return answer(request)

        states = set()
        for step in itertools.count(1):
            folder, url = f"{self.folder}/{step}", f"{self.url}/{step}"
            for name, content in old.items():
                self.store.put(f"{folder}/{name}", content)
            reached = self.at_request(step, lambda r: r.method not in ("GET", "HEAD"), kill_driver)
            self.attempt("save", "text", url, 8, 2, conf=OVERWRITE)
            self.store.cut_off()
            found = self.store.files(folder)
            self.store.heal()
            if "_SUCCESS" in found:
                self.assertIn(visible(found), (old, new), step)
                states.add("old" if visible(found) == old else "new")
            elif visible(found) | {"_SUCCESS": b""} != new:
                has_new = all(found.get(name, b"") == new[name] for name in new)
                self.assertTrue(has_new or set(old.values()) <= {b"", *found.values()}, step)
                self.fails(["has not finished"], "lines", url)
                self.fails(["has not finished"], "lines", f"{url}/part-*")
                self.succeeds("save", "text", url, 8, 2, conf=OVERWRITE, **SHORT_LEASE)
                self.assert_holds(self.store.files(folder), new)
                states.add("between")
            if not reached.is_set():
                break
        self.assertEqual(states, {"old", "between", "new"})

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
            url, rival = f"{self.url}/{step}", copy.copy(self)

            def run_rival(request, answer, url=url, rival=rival):
                self.store.heal()
                rival.attempt("save", "text", url, 30, 3)
                return answer(request)

            reached = self.at_request(step, lambda r: r.method not in ("GET", "HEAD"), run_rival)
            code = self.attempt("save", "text", url, 8, 2)
            if not reached.is_set():
                break
            self.assertEqual(sorted((code, rival.job.returncode)), [0, 1], self.err + rival.err)
            found = visible(self.store.files(f"{self.folder}/{step}"))
            self.assert_holds(found, text_output(8, 2) if code == 0 else text_output(30, 3))
        self.assertGreater(step, 6)

    def old_output(self, name):
        for file, content in text_output(40, 4).items():
            self.store.put(f"{self.folder}/{name}/{file}", content)
        return f"{self.url}/{name}"

    def test_of_two_overwrites_that_overlap_one_succeeds_and_is_whole(self):
        def is_step(request):
            """A write of the first job, after its ticket and up to its _SUCCESS."""
            began, ended = "ticket" in seen, "success" in seen
            if request.method in ("GET", "HEAD"):
                return False
            is_redirected = "op" in request.query and "namenoderpcaddress" not in request.query
            if request.method == "PUT" and not is_redirected:
                seen.add(request.path.rpartition("/_")[2].lower())
            return began and not ended

        winners = set()
        for step in itertools.count(1):
            url, rival, seen = self.old_output(step), copy.copy(self), set()

            def run_rival(request, answer, url=url, rival=rival):
                self.store.heal()
                rival.attempt("save", "text", url, 30, 3, conf=OVERWRITE)
                return answer(request)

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
            if request.path.endswith("/_committing") and request.path not in arrived:
                arrived.add(request.path)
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

    def test_the_launcher_runs_a_program_from_a_url(self):
        self.store.put(f"{self.folder}/echo", Path("/bin/echo").read_bytes())

        def launch(url):
            with tempfile.TemporaryDirectory() as scratch:
                variables = self.store.environment | {
                    "ISKRA_PROGRAM": url,
                    "ISKRA_SCRATCH": scratch,
                }
                command = [BUILD / "bin/iskra-launcher", "it", "runs"]
                return subprocess.run(command, env=variables, capture_output=True, text=True)

        self.assertEqual(launch(f"{self.url}/echo").stdout, "it runs\n")
        self.assertIn(
            f"{self.url}/absent: there is no such file", launch(f"{self.url}/absent").stderr
        )
        self.assertNotIn("hush", launch(f"{self.url}/echo?signature=hush").stderr)


class S3(EveryStore, unittest.TestCase):
    make_store = SeaweedFs
    formats = ("text", "csv", "json", "parquet", "sequence", "object")

    def test_s3a_is_s3(self):
        self.store.put(f"{self.folder}/in", b"line")
        self.assertEqual(self.succeeds("lines", self.url.replace("s3:", "s3a:")), ["line"])

    def test_a_missing_bucket_is_named(self):
        words = ["s3://pond/x", "the bucket pond does not exist"]
        self.fails(words, "lines", "s3://pond/x")
        self.fails(words, "save", "text", "s3://pond/x", 1, 1)

    def test_refused_credentials_are_named_but_not_shown(self):
        for variable in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            self.fails([self.url, "credentials"], "lines", self.url, **{variable: "hush-hush"})
            self.assertNotIn("hush", self.err)
        key = self.store.environment["AWS_ACCESS_KEY_ID"]
        echo = Response(
            403, f"<Error><Code>Odd</Code><Message>not {key}</Message></Error>".encode()
        )
        self.store.fault = lambda request, answer: echo if request.body else answer(request)
        self.fails([self.url, "not ***"], "save", "text", self.url, 1, 1)
        self.assertNotIn(key, self.err)

    def test_an_object_that_is_too_large_for_the_server_to_copy_is_streamed(self):
        content = os.urandom(1000) * 25_000
        self.store.put(f"{self.folder}/from", content)
        copied = self.at_request(1, lambda r: "x-amz-copy-source" in r.headers, lambda *_: None)
        self.succeeds("stream", f"{self.url}/from", f"{self.url}/to")
        self.assert_holds(self.store.files(self.folder), {"from": content, "to": content})
        self.assertFalse(copied.is_set())


class Hdfs(EveryStore, unittest.TestCase):
    make_store = WebHdfs
    formats = ("text", "csv", "json", "sequence", "object") + ("parquet",) * (
        BUILD / "bin/iskra-connector"
    ).exists()

    def test_a_split_prefers_the_hosts_of_its_block(self):
        self.store.put(f"{self.folder}/in", b"123456789\n" * 300)
        url = f"webhdfs://127.0.0.1:{self.store.port}/{self.folder}"
        found = self.succeeds("hosts", url, ISKRA_WEBHDFS_PORT="")
        self.assertEqual(found, ["node0 spare ", "node1 spare ", "node2 spare "])

    def test_a_refused_token_is_named_but_not_shown(self):
        self.fails([self.url, "InvalidToken"], "lines", self.url, ISKRA_WEBHDFS_TOKEN="hush-hush")
        self.assertNotIn("hush", self.err)

    def test_a_server_of_another_kind_is_an_error(self):
        for response in (Response(200, b"<html>"), Response(200, b"{}"), Response(404, b"no")):
            self.store.fault = lambda *_, response=response: response
            self.fails([self.url, "failed"], "lines", self.url)


if __name__ == "__main__":
    unittest.main()

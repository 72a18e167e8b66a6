"""What holds on every store that is reached over a network, when that store misbehaves."""

import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from servers import certificates
from store_case import (
    BUILD,
    IMPATIENT,
    JOB,
    LARGE,
    ONE_THREAD,
    OVERWRITE,
    PROCESS,
    StoreCase,
    text_output,
)

SYSTEMS_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
MARK = "hush+Zq7/hush"  # No message may show a credential, in any spelling.


class ServerChecks(StoreCase):
    """A class also gives `marked_credentials`: each way to log in, with MARK in its secrets."""

    upload_failures = 1

    def test_a_bucket_is_not_overwritten_whole(self):
        self.fails(["name a folder"], "save", "text", self.store.root, 8, 2, conf=OVERWRITE)

    def test_an_unknown_authority_is_named(self):
        self.store.requests.clear()
        words = [self.url, "certificate is not trusted", "SSL_CERT_FILE"]
        self.fails(words, "lines", self.url, SSL_CERT_FILE=None)
        self.fails(words, "save", "text", self.url, 1, 1, SSL_CERT_FILE=SYSTEMS_AUTHORITIES)
        self.fails(["SSL_CERT_FILE", "/absent"], "lines", self.url, SSL_CERT_FILE="/absent")
        self.assertEqual(self.store.requests, [])

    def test_the_systems_authorities_count_without_any_variable(self):
        self.store.put(f"{self.folder}/in", b"line")
        script = f'mount --bind "$0" {SYSTEMS_AUTHORITIES} && exec "$@"'
        command = ["--mount", "sh", "-c", script, certificates() / "authority.pem", JOB]
        found = self.succeeds(
            *command,
            "lines",
            self.url,
            program="/usr/bin/unshare",
            SSL_CERT_FILE=None,
            PATH="/usr/bin:/bin",
        )
        self.assertEqual(found, ["line"])

    def test_an_unreachable_endpoint_is_named(self):
        variable = self.store.endpoint_variable
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            endpoint = self.store.environment[variable].replace(
                str(self.store.port), str(closed.getsockname()[1])
            )
            self.fails(
                [self.url, "does not answer", variable],
                "lines",
                self.url,
                **{variable: endpoint},
                **IMPATIENT,
            )

    def test_refused_credentials_are_named(self):
        for variables in self.wrong_credentials():
            words = [self.url, "credentials were refused", *variables]
            self.fails(words, "lines", self.url, **variables)
            self.fails(words, "save", "text", self.url, 1, 1, **variables)

    def test_a_credential_may_end_with_a_line_end(self):
        names = (name for name in self.store.credential_variables if "GOOGLE" not in name)
        variables = {name: self.store.environment[name] + "\r\n" for name in names}
        self.succeeds("save", "text", self.url, 1, 1, **variables)

    def test_no_message_shows_a_credential_whatever_the_store_repeats(self):
        self.store.put(f"{self.folder}/in", b"line")
        for kind, variables in self.marked_credentials().items():
            for status in (400, 403, 503, None):
                secrets = {"hush"}

                def echo(request, answer, status=status, secrets=secrets):
                    if self.gives_credentials(request) and status != 400:
                        return answer(request)
                    login = request.headers.get("authorization", "")
                    secrets.update([login[-20:]] * bool(login))
                    said = f"{request.target} {unquote(request.target)} {login}"
                    said += (
                        f" {request.headers.get('x-amz-security-token')} {request.body.decode()}"
                    )
                    return status and self.store.refusal(status, said.replace("&", "&amp;"))

                self.store.fault = echo
                with self.subTest(kind, status=status), tempfile.TemporaryDirectory() as kept:
                    self.fails(
                        [self.url],
                        "save",
                        "text",
                        self.url,
                        1,
                        1,
                        conf={"iskra.eventLog.dir": kept, "iskra.log.level": "debug"},
                        ISKRA_STORE_ATTEMPTS="1",
                        **variables,
                        **IMPATIENT,
                    )
                    [log] = Path(kept).rglob("*.jsonl")
                    self.assertIn("cannot reach", log.read_text())
                    for secret in secrets:
                        self.assertNotIn(secret, self.out + self.err + log.read_text())

    def gives_credentials(self, _request):
        return False

    def test_a_listing_that_fails_is_never_taken_for_an_empty_one(self):
        self.put_all(self.folder, {"_temporary/0/part": b"", "part-00000": b"half\n"})
        for step in range(1, 8):
            self.at_request(step, lambda _: True, lambda *_: self.store.refusal(400, "not now"))
            self.assertEqual(self.attempt("lines", self.url), 1, self.out)
            self.assertRegex(self.err, "has not finished|not now|HTTP 400")

    def test_a_save_that_is_refused_at_any_file_leaves_nothing(self):
        for refused in (lambda r: r.writes and r.method != "DELETE", self.store.lands):

            def fault(request, answer, refused=refused):
                is_refused = request.names("part-00001") and refused(request)
                return self.store.refusal(400, "no") if is_refused else answer(request)

            self.store.fault = fault
            self.fails(["part-00001"], "save", "text", self.url, 8, 2, conf=ONE_THREAD)
            self.assertEqual(self.store.files(self.folder), {})
            self.assertEqual(self.store.unfinished(self.folder), [])

    def test_a_file_that_is_slow_to_land_does_not_outlast_its_failed_save(self):
        is_landing, has_ended = threading.Event(), threading.Event()

        def fault(request, answer):
            if self.store.lands(request) and request.names("part-00000"):
                is_landing.set()
                has_ended.wait(1)  # A save that does not wait for this file ends meanwhile.
            elif self.store.lands(request) and request.names("part-00001"):
                is_landing.wait(60)
                return self.store.refusal(400, "no")
            return answer(request)

        self.store.fault = fault
        self.fails(["part-00001"], "save", "text", self.url, 8, 2)
        has_ended.set()
        self.store.cut_off()
        self.assertTrue(is_landing.is_set())
        self.assertEqual(self.store.files(self.folder), {})
        self.assertEqual(self.store.unfinished(self.folder), [])

    def test_an_upload_that_is_abandoned_never_appears(self):
        self.fails(["a bad row"], "spoil", self.url, LARGE)
        self.store.cut_off()
        self.assertEqual(self.store.files(self.folder), {})
        self.assertEqual(self.store.unfinished(self.folder), [])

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
                self.succeeds(
                    "save",
                    "text",
                    url,
                    LARGE,
                    1,
                    conf={"iskra.task.maxFailures": str(self.upload_failures)},
                )
                self.succeeds("check", "text", url, LARGE, conf={"iskra.task.maxFailures": "1"})
                self.assert_holds(self.store.files(f"{self.folder}/{index}"), text_output(LARGE, 1))

    def test_a_store_that_stays_busy_is_an_error(self):
        self.store.fault = lambda *_: self.store.busy
        self.fails([self.url, "stays busy"], "lines", self.url, **IMPATIENT)
        self.fails(["ISKRA_STORE_ATTEMPTS"], "lines", self.url, ISKRA_STORE_ATTEMPTS="many")

    def test_a_store_that_freezes_is_logged_and_then_an_error(self):
        self.store.put(f"{self.folder}/in", b"line\n" * 1000)
        for begins, command in (
            (lambda _: True, ("lines", self.url)),
            (self.downloads, ("lines", self.url)),
            (lambda r: r.names("part-00000"), ("save", "text", f"{self.url}/out", 8, 1)),
        ):
            with self.subTest(command), self.frozen(begins):
                self.fails([self.url, "does not answer"], *command, conf=ONE_THREAD, **IMPATIENT)
                self.assertRegex(self.err, r"still waiting, after \d+ s, to \w+ " + self.store.root)

    def downloads(self, request):
        return "range" in request.headers

    def test_a_request_that_stalls_is_tried_again(self):
        self.store.put(f"{self.folder}/in", b"line")
        done = threading.Event()
        self.addCleanup(done.set)
        self.at_request(1, lambda _: True, lambda *_: done.wait() and None)
        self.assertEqual(
            self.succeeds("lines", self.url, ISKRA_STORE_TIMEOUT_SECONDS="12"), ["line"]
        )

    def test_sigterm_ends_a_driver_that_waits_for_a_frozen_store(self):
        """The store never thaws, and the limit of a request is longer than that of this test."""
        log = {"iskra.eventLog.dir": f"{self.url}/log"}
        self.terminate_when_frozen(
            lambda r: r.names("part-00000"),
            "save",
            "text",
            f"{self.url}/out",
            8,
            2,
            conf=PROCESS | log,
        )

    def terminate_when_frozen(self, begins, *command, **options):
        signalled = []

        def terminate():
            signalled.append(time.monotonic())
            self.job.terminate()

        with self.frozen(begins, terminate):
            code = self.attempt(*command, ISKRA_STORE_TIMEOUT_SECONDS="3600", **options)
            self.assertIn(code, (-signal.SIGTERM, 128 + signal.SIGTERM), self.err)
            self.assertLess(time.monotonic() - signalled[0], 10)

    def test_the_launcher_runs_a_program_from_a_url(self):
        self.store.put(f"{self.folder}/echo", Path("/bin/echo").read_bytes())

        def launch(url):
            with tempfile.TemporaryDirectory() as scratch:
                variables = self.environment(ISKRA_PROGRAM=url, ISKRA_SCRATCH=scratch)
                command = [BUILD / "bin/iskra-launcher", "it", "runs"]
                return subprocess.run(command, env=variables, capture_output=True, text=True)

        self.assertEqual(launch(f"{self.url}/echo").stdout, "it runs\n")
        self.assertIn(
            f"{self.url}/absent: there is no such file", launch(f"{self.url}/absent").stderr
        )
        self.assertNotIn("hush", launch(f"{self.url}/echo?signature=hush").stderr)

"""The real `iskra` command against an API server that fails, and against one on IPv6."""

import json
import os
import re
import signal
import socket
import ssl
import subprocess
import tempfile
import threading
import time
import unittest
from datetime import UTC, datetime
from pathlib import Path

from api_server import (
    CRON_JOBS,
    JOBS,
    LOST_ANSWER,
    LOST_REQUEST,
    PODS,
    ApiServer,
    Fault,
    Object,
)

BUILD = Path(os.environ["BUILD"])
SUBMIT = ("submit", "--master=k8s", "--deploy-mode=cluster")
COMPLETE = {"phase": "Complete", "exitCode": 0, "driverPod": "driver", "attempts": 1}


def has_ipv6() -> bool:
    """Like the HTTP library's, this lookup fails on a machine whose only IPv6 address is ::1."""
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        return bool(socket.getaddrinfo("::1", 0, flags=socket.AI_ADDRCONFIG))
    except OSError:
        return False


class WithServer(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.serve(ApiServer())

    def serve(self, server: ApiServer, **cluster: str) -> None:
        self.server = self.enterContext(server)
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": server.url, **cluster}}],
        }
        (self.folder / "config").write_text(json.dumps(config))

    def spawn(self, command: list[str], **variables: str) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        variables |= {"KUBECONFIG": str(self.folder / "config"), "TMPDIR": str(self.folder)}
        variables |= {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        # A command may exit before the HTTP library has freed the watch that it has just stopped.
        variables["LSAN_OPTIONS"] = "detect_leaks=0"
        process = subprocess.Popen(command, env=variables, stdout=pipe, stderr=pipe, text=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def start(self, *args: str) -> subprocess.Popen[str]:
        return self.spawn([str(BUILD / "bin/iskra"), *args])

    def ends(self, process: subprocess.Popen[str], code: int = 0, saying: str = "") -> str:
        out, err = process.communicate(timeout=120)
        self.assertEqual(process.returncode, code, err)
        self.assertIn(saying, err)
        return out

    def put_job(self, name: str, **status: object) -> Object:
        job = {"metadata": {"name": name, "uid": name}, "spec": {}, "status": status}
        self.server.put(JOBS, job)
        return job

    def put_cron_job(self, name: str = "nightly", **spec: object) -> None:
        template = {"metadata": {"labels": {"team": "a"}}, "spec": {"program": "totals"}}
        metadata = {"name": name, "uid": "schedule"}
        self.server.put(
            CRON_JOBS, {"metadata": metadata, "spec": {"jobTemplate": template, **spec}}
        )


class Wait(WithServer):
    def test_it_gives_the_jobs_code_or_else_the_cause(self) -> None:
        self.put_job("good", **COMPLETE)
        self.put_job("seven", phase="Failed", reason="DriverError", exitCode=7)
        self.put_job("late", phase="Failed", reason="DeadlineExceeded", message="too slow")
        self.assertEqual(self.ends(self.start("wait", "good", "--timeout=0")), "")
        self.ends(self.start("wait", "seven"), 7, "DriverError")
        self.ends(self.start("wait", "late"), 1, "(DeadlineExceeded): too slow")
        self.ends(self.start("wait", "absent"), 2, "has no job absent")

    def test_it_outlasts_a_retry_a_suspension_and_an_outage(self) -> None:
        self.put_job("j", phase="Running")
        waiting = self.start("wait", "j")
        self.server.await_watch()
        self.put_job("j", phase="Pending", reason="BackOff", exitCode=3)
        self.put_job("j", phase="Suspended", reason="Suspended")
        faults: list[Fault] = [429, 503, LOST_REQUEST]
        self.server.fault_for = lambda _: faults.pop() if faults else None
        self.server.break_watches()
        self.server.await_watch(2)
        self.put_job("j", phase="Failed", exitCode=9)
        self.ends(waiting, 9)
        self.assertEqual(faults, [])

    def test_a_server_that_throttles_holds_up_neither_a_timeout_nor_a_signal(self) -> None:
        asked = threading.Event()
        self.server.retry_after = 60
        self.server.fault_for = lambda _: asked.set() or 429
        submitting = self.start(*SUBMIT, "program")
        self.assertTrue(asked.wait(120))
        submitting.terminate()
        self.ends(submitting, -signal.SIGTERM)
        self.ends(self.start("wait", "j", "--timeout=1s"), 124)

    def test_a_later_job_of_the_same_name_is_not_the_one(self) -> None:
        job = self.put_job("j", phase="Running")
        waiting = self.start("wait", "j")
        self.server.await_watch()
        self.server.put(JOBS, job, "DELETED")
        self.server.put(JOBS, {"metadata": {"name": "j"}, "status": COMPLETE})
        self.ends(waiting, 1, "job j was deleted")

    def test_a_timeout_leaves_the_job(self) -> None:
        self.put_job("j", phase="Running")
        self.ends(self.start("wait", "--timeout=50ms", "j"), 124, "has not ended after 50ms")
        self.assertIn(f"{JOBS}/j", self.server.objects)
        for bad in ("soon", "-1s", "5 m"):
            self.ends(self.start("wait", f"--timeout={bad}", "j"), 2, "--timeout takes")


class Trigger(WithServer):
    def test_it_starts_a_run_of_a_suspended_schedule_and_follows_it(self) -> None:
        self.put_cron_job("n" * 52, suspend=True)
        status = COMPLETE | {"phase": "Failed", "exitCode": 5}
        self.server.on_create = lambda job: job.update(status=status)
        before = datetime.now(UTC).replace(microsecond=0)
        out = self.ends(self.start("trigger", "n" * 52), 5)
        (run,) = self.server.created
        metadata = run["metadata"]
        self.assertRegex(metadata["name"], r"^n{52}-m[0-9a-f]{6}$")
        self.assertEqual(out, f"{metadata['name']}\nthe driver's line\n")
        self.assertEqual(run["spec"], {"program": "totals"})
        self.assertEqual(metadata["labels"], {"team": "a", "iskra.dev/cron-job": "n" * 52})
        self.assertEqual(metadata["ownerReferences"][0]["uid"], "schedule")
        self.assertEqual(metadata["annotations"]["iskra.dev/manual"], "true")
        scheduled = datetime.fromisoformat(metadata["annotations"]["iskra.dev/scheduled-time"])
        self.assertTrue(before <= scheduled <= datetime.now(UTC), scheduled)

    def test_a_backfill_has_its_own_time(self) -> None:
        self.put_cron_job()
        for bad in ("yesterday", "2026-03-01", "2026-03-01T02:00:00", "infinite-future"):
            self.ends(self.start("trigger", "nightly", f"--time={bad}"), 2, "--time takes")
        self.ends(self.start("trigger", "absent"), 2, "no IskraCronJob absent")
        self.ends(self.start("trigger", "nightly", "--no-wait", "--time=2026-03-01T02:00:00+01:00"))
        (run,) = self.server.created
        annotations = run["metadata"]["annotations"]
        self.assertEqual(annotations["iskra.dev/scheduled-time"], "2026-03-01T01:00:00Z")

    def test_the_concurrency_policy_counts_only_its_own_runs_that_have_not_ended(self) -> None:
        trigger = ("trigger", "nightly", "--no-wait")
        foreign = {"name": "foreign", "labels": {"iskra.dev/cron-job": "nightly"}}
        self.server.put(JOBS, {"metadata": foreign})
        for policy in ("Forbid", "Replace"):
            self.put_cron_job(concurrencyPolicy=policy)
            name = self.ends(self.start(*trigger)).strip()
            self.ends(self.start(*trigger), 2, f"{policy}, and its run {name} has not ended")
            self.ends(self.start(*trigger, "--force"))
            self.put_cron_job(concurrencyPolicy="Allow")
            self.ends(self.start(*trigger))
            for run in self.server.created:
                self.server.put(JOBS, run | {"status": COMPLETE})
        self.assertEqual(len(self.server.created), 6)


class Faults(WithServer):
    def fail_each_request_once(self, fault: Fault) -> None:
        seen = set()

        def fault_for(request: str) -> Fault:
            is_first = request not in seen
            seen.add(request)
            return fault if is_first else None

        self.server.fault_for = fault_for

    def test_every_request_of_every_command_is_retried_and_no_job_is_created_twice(self) -> None:
        for fault in (429, 503, LOST_REQUEST, LOST_ANSWER):
            self.serve(ApiServer())
            self.put_cron_job(concurrencyPolicy="Forbid")
            self.put_job("old", **COMPLETE)
            self.server.put(PODS, {"metadata": {"name": "driver"}})
            self.server.on_create = lambda job: job.update(status=COMPLETE)
            for args, printed, created in (
                ((*SUBMIT, "totals"), "the driver's line", 1),
                (("trigger", "nightly"), "the driver's line", 2),
                (("list",), "old", 2),
                (("status", "old"), "Complete", 2),
                (("logs", "old"), "the driver's line", 2),
                (("wait", "old"), "", 2),
                (("kill", "old"), "job old deleted", 2),
            ):
                with self.subTest(fault=fault, command=args[0]):
                    self.fail_each_request_once(fault)
                    self.assertIn(printed, self.ends(self.start(*args)))
                    self.assertEqual(len(self.server.created), created)

    def test_a_job_whose_answer_was_lost_is_the_commands_own(self) -> None:
        self.fail_each_request_once(LOST_ANSWER)
        submitting = self.start(*SUBMIT, "--no-wait", "--job-name=j", "totals")
        self.ends(submitting, saying="created the job j")

    def test_retry_after_is_honoured(self) -> None:
        times = []

        def fault_for(_: str) -> Fault:
            times.append(time.monotonic())
            return 429 if len(times) == 1 else None

        self.server.retry_after = 1
        self.server.fault_for = fault_for
        self.ends(self.start("list"))
        self.assertGreaterEqual(times[1] - times[0], 1)

    def test_forwarding_a_port_is_retried_until_both_routes_are_denied(self) -> None:
        faults: list[Fault] = [429, 503, LOST_REQUEST]
        times = []

        def fault_for(request: str) -> Fault:
            if "/portforward?" not in request:
                return 403 if "/proxy/" in request else None
            times.append(time.monotonic())
            self.server.retry_after = 1 if len(times) == 1 else 0
            return faults.pop(0) if faults else 403

        self.server.fault_for = fault_for
        self.server.on_create = lambda job: job.update(status=COMPLETE | {"phase": "Running"})
        submitting = self.start(*SUBMIT, str(BUILD / "tests/cli/scripted_job"))
        self.ends(submitting, 2, "by port-forward: an injected fault")
        self.assertEqual((len(times), self.server.objects), (4, {}))
        self.assertGreaterEqual(times[1] - times[0], 1)

    def test_a_refusal_is_not_retried_and_a_lasting_failure_ends_the_command(self) -> None:
        for status, count in ((403, 1), (500, 6)):
            requests: list[str] = []
            self.server.fault_for = lambda each, s=status, r=requests: r.append(each) or s
            self.ends(self.start("list"), 2, "an injected fault")
            self.assertEqual(len(requests), count)


@unittest.skipUnless(has_ipv6(), "this machine has no IPv6")
class Ipv6(WithServer):
    def serve_tls(self, certified: str) -> None:
        key, certificate = self.folder / "key", self.folder / "certificate"
        make = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ed25519",
            "-nodes",
            "-subj",
            "/CN=api",
            "-addext",
        ]
        files = ["-keyout", key, "-out", certificate]
        subprocess.run(
            [*make, f"subjectAltName=IP:{certified}", *files], check=True, capture_output=True
        )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        self.serve(ApiServer("::1", tls), **{"certificate-authority": str(certificate)})

    def test_a_servers_address_may_be_ipv6_and_its_certificate_must_name_that(self) -> None:
        self.serve_tls("::1")
        self.put_job("found")
        self.assertIn("found", self.ends(self.start("list")))
        self.assertEqual(self.server.hosts, {self.server.authority})
        self.serve_tls("::2")
        self.ends(self.start("list"), 2, "handshake")

    def test_a_driver_and_its_executors_shuffle_over_ipv6(self) -> None:
        program = str(BUILD / "examples/wordcount")
        secret = self.folder / "secret"
        secret.write_text("sesame")

        def run_pod(pod: Object) -> None:
            (container,) = pod["spec"]["containers"]
            variables = {each["name"]: each.get("value", "::1") for each in container["env"]}
            args = [re.sub(r"\$\((\w+)\)", lambda m: variables[m[1]], a) for a in container["args"]]
            self.spawn([program, *args], **variables)

        self.serve(ApiServer("::1"))
        self.server.on_create = run_pod
        job = json.loads((Path(__file__).parents[1] / "kube/v1/job.json").read_text())
        job |= {
            "namespace": "default",
            "secretFile": str(secret),
            "scratchFolder": str(self.folder),
        }
        client = {
            "job_file": json.dumps(job),
            "host": "::1",
            "secret": "sesame",
            "manifest": "",
            "access": {"url": self.server.url},
        }
        (self.folder / "client").write_text(json.dumps(client))
        (self.folder / "in").mkdir()
        for number in range(8):
            (self.folder / f"in/{number}").write_text("to be to\n")
        driver = self.spawn(
            [program, str(self.folder / "in"), str(self.folder / "out")],
            ISKRA_CONF='{"iskra.master": "k8s"}',
            ISKRA_CLIENT_FILE=str(self.folder / "client"),
        )
        self.ends(driver, saying="joined")
        saved = "".join(part.read_text() for part in self.folder.glob("out/part-*"))
        self.assertCountEqual(saved.splitlines(), ["be\t8", "to\t16"])


if __name__ == "__main__":
    unittest.main()

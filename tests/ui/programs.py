"""Starts ui_job and `iskra history` for a test, and asks their servers."""

import http.client
import json
import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
ISKRA = BUILD / "bin/iskra"
SAMPLE = ROOT / "tests/ui/samples/v1"
IN_CPP = [BUILD / "tests/ui/ui_job"]
IN_PYTHON = [BUILD / "bin/iskra-python", ROOT / "tests/ui/ui_job.py"]
PROCESSES = {"iskra.master": "local-cluster[2,2,512]"}
A_TASK_EACH = {"iskra.adaptive.enabled": "false"}  # Partitions do not share tasks.


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def request(url, path, method="GET", **headers):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=120)
    try:
        connection.request(method, path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()
    finally:
        connection.close()


class Site:
    def __init__(self, url, application=None):
        self.url = url
        self.id = application or self.applications()[0]["id"]

    def applications(self):
        return json.loads(request(self.url, "/api/v1/applications")[1])

    def get(self, path=""):
        status, body = request(self.url, f"/api/v1/applications/{self.id}{path}")
        assert status == 200, body
        return json.loads(body)

    def await_jobs(self, count):
        eventually(lambda: sum(job["state"] != "running" for job in self.get("/jobs")) == count)


class UiTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.logs = self.folder / "logs"

    def start(self, command, **options):
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, cwd=self.folder, **options
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def start_job(self, *steps, conf=None, program=IN_CPP, **variables):
        conf = {
            "iskra.master": "local[2]",
            "iskra.local.dir": str(self.folder),
            "iskra.ui.port": "0",
            "iskra.eventLog.dir": str(self.logs),
            "app.gate": str(self.folder / "gate"),
        } | (conf or {})
        environment = os.environ | variables | {"ISKRA_CONF": json.dumps(conf)}
        return self.start([*program, *steps], env=environment)

    def site_of(self, job):
        """Of a job that is at a `wait`."""
        return Site(*job.stdout.readline().split())

    def proceed(self, job):
        print(file=job.stdin, flush=True)

    def run_job(self, *steps, code=0, **options):
        job = self.start_job(*steps, **options)
        errors = job.communicate()[1]
        self.assertEqual(job.returncode, code, errors)
        return errors

    def history(self, place=None):
        server = self.start([ISKRA, "history", place or self.logs, "--port", "0"])
        return Site(re.search(r"http://\S+", server.stderr.readline())[0])

    def iskra(self, *arguments, code=0):
        command = self.start([ISKRA, *arguments])
        errors = command.communicate()[1]
        self.assertEqual(command.returncode, code, errors)
        return errors

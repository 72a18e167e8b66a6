"""What drivers and tasks print: where it goes, how it is marked, and how it is kept."""

import datetime
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
SAMPLE = Path(__file__).parents[1] / "ui/samples/output-v1"
PROCESS = "--master=local-cluster[1,1,256]"
KEPT = "--conf=iskra.eventLog.dir=logs"
START = "import iskra, os, sys\nsc = iskra.SparkContext()\n"


def get(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, ""


class Logs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, *arguments, **variables):
        variables |= {"PATH": "/usr/bin:/bin", "TMPDIR": str(self.folder)}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [BUILD / "bin/iskra", *arguments]
        process = subprocess.Popen(command, cwd=self.folder, env=variables, text=True, **pipes)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def iskra(self, *arguments, code=0, **variables):
        process = self.start(*arguments, **variables)
        self.out, self.err = process.communicate()
        self.assertEqual(process.returncode, code, self.err)
        return self.out

    def script(self, text):
        (self.folder / "job.py").write_text(START + text)
        return "job.py"

    def application(self):
        (folder,) = (self.folder / "logs").iterdir()
        return f"logs/{folder.name}"

    def test_what_a_task_prints_is_marked_and_stays_out_of_the_programs_output(self):
        job = self.script(
            "sc.range(1).foreach(lambda _: (print('to out'), print('to err', file=sys.stderr)))\n"
            "print('result')"
        )
        self.assertEqual(self.iskra("submit", PROCESS, job), "result\n")
        self.assertEqual(re.findall(r"\[executor 1\] (.*)", self.err), ["to out", "to err"])

    def test_a_cpp_task_that_is_killed_loses_no_line(self):
        job = BUILD / "tests/cli/scripted_job"
        self.iskra("submit", PROCESS, "--conf=iskra.task.maxFailures=1", job, "die", code=1)
        self.assertIn("[executor 1] last words", self.err)
        self.assertIn("Its log ends with:\nlast words", self.err)

    def test_a_python_driver_or_task_that_is_killed_loses_no_line(self):
        job = self.script(
            "def die(_=0):\n    print('last words')\n    os.kill(os.getpid(), 9)\n"
            "try:\n    sc.range(1).foreach(die)\nfinally:\n    die()"
        )
        self.assertEqual(self.iskra("submit", PROCESS, job, code=-signal.SIGKILL), "last words\n")
        self.assertIn("] last words", self.err)

    def test_a_flood_is_thinned_and_keeps_its_end(self):
        job = self.script("sc.range(20_000, numSlices=1).foreach(lambda n: print(f'{n:099}'))")
        self.iskra("submit", PROCESS, "--conf=iskra.log.executorRate=1k", job)
        lines = re.findall(r"\[executor 1\] (.*)", self.err)
        left_out = [int(line[1:].split()[0]) for line in lines if "left out" in line]
        self.assertGreater(sum(left_out), 10_000)
        self.assertEqual(len(lines) - len(left_out) + sum(left_out), 20_000)
        self.assertEqual(int(lines[-1]), 19_999)

    def test_lines_have_a_date_and_a_zone(self):
        self.iskra("submit", PROCESS, self.script("sc.range(1).foreach(print)"), TZ="Asia/Kolkata")
        times = [datetime.datetime.fromisoformat(x.split()[0]) for x in self.err.splitlines()]
        self.assertEqual({each.utcoffset() for each in times}, {datetime.timedelta(hours=5.5)})

    def test_a_setting_makes_every_line_json(self):
        job = self.script("sc.range(1).foreach(lambda _: os.write(1, b'a \"b\"\\xff\\n'))")
        self.iskra("submit", PROCESS, "--conf=iskra.log.format=JSON", job)
        lines = [json.loads(line) for line in self.err.splitlines()]
        printed = [(line["executor"], line["message"]) for line in lines if "executor" in line]
        self.assertEqual(printed, [(1, 'a "b"\ufffd')])
        self.assertTrue(all({"time", "level", "message"} <= set(line) for line in lines))
        job = BUILD / "tests/cli/scripted_job"
        self.iskra("submit", "--conf=iskra.log.format=json", job, "throw", code=1)
        self.assertEqual(json.loads(self.err.splitlines()[-1])["message"], "the driver gives up")

    def test_logs_are_kept_beside_the_event_log_without_secrets_or_results(self):
        job = self.script(
            "sc.range(3, numSlices=1).foreach(lambda n: print(n, os.environ['DB_PASSWORD']))\n"
            "print('a result')\nraise KeyError('why')"
        )
        self.iskra("submit", PROCESS, KEPT, job, code=1, DB_PASSWORD="hush-hush")
        folder = self.application()
        self.assertEqual(self.iskra("logs", folder, "--executor=1"), "0 ***\n1 ***\n2 ***\n")
        self.assertEqual(self.iskra("logs", "logs/", "--executor=1", "--tail=1"), "2 ***\n")
        log = self.iskra("logs", folder)
        self.assertRegex(log, r"(?s)executor 1 joined.*\[executor 1\] 2 \*\*\*.*KeyError: 'why'")
        self.assertNotIn("a result", log)
        self.iskra("logs", folder, "--executor=2", code=2)
        self.assertIn("holds no log of executor 2", self.err)

    def test_a_secret_is_hidden_in_every_form_and_hides_no_other_line(self):
        job = self.script(
            "def work(_):\n"
            "    for line in ('password=\"open', os.environ['API_TOKEN'], 'in between', '\"'):\n"
            "        print(line)\n"
            "sc.range(1).foreach(work)"
        )
        for form in ("text", "json"):
            secret = 'first"hush\\line\nsecond-hush-line'
            self.iskra("submit", PROCESS, KEPT, f"-ciskra.log.format={form}", job, API_TOKEN=secret)
            kept = (self.folder / self.application() / "output-00000.log").read_text()
            self.assertNotIn("hush", kept)
            self.assertEqual(kept.count("in between"), 2)
            shutil.rmtree(self.folder / "logs")

    def test_the_history_server_waits_for_its_folder_and_serves_logs_as_they_grow(self):
        server = self.start("history", "logs", "--port=0", "--allow-missing")
        api = re.search(r"http://\S+", server.stderr.readline())[0] + "/api/v1/applications"
        self.assertEqual(get(api), (200, "[]\n"))
        folder = shutil.copytree(SAMPLE, self.folder / "logs/app")
        self.assertEqual(get(f"{api}/app/logs/1"), (200, "reading order 17\n\n"))
        for text, sizes in (("2 <b>cut", {}), (" short\n", {"2": 13})):
            with (folder / "output-00000.log").open("a") as file:
                file.write(text)
            listed = json.loads(get(f"{api}/app/logs")[1])["logs"]
            found = [(log["name"], log["bytes"]) for log in listed]
            self.assertEqual(found[1:], [("1", 18), *sizes.items(), ("12", 11)])
        for path in ("app/logs/3", "other/logs", "app/logs/1/2", "..%2Flogs%2Fapp/logs/1"):
            self.assertEqual(get(f"{api}/{path}")[0], 404, path)

    def test_logs_of_a_later_version_are_refused(self):
        (self.folder / "output-00000.log").write_text("iskra output 12\ndriver text\n")
        self.iskra("logs", "./", code=2)
        self.assertIn("a later release", self.err)

    def test_the_port_for_metrics_serves_nothing_else(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = (f"--conf=iskra.metrics.port={port}", "--conf=iskra.ui.enabled=false")
        job = self.start("submit", *settings, self.script("print(sc.range(5).count()); input()"))
        self.assertEqual(job.stdout.readline(), "5\n")
        done = 'iskra_driver_jobs_total{state="complete"} 1'
        deadline = time.monotonic() + 120
        while done not in get(f"http://127.0.0.1:{port}/metrics")[1]:
            self.assertLess(time.monotonic(), deadline)
        for path in ("", "api/v1/applications"):
            self.assertEqual(get(f"http://127.0.0.1:{port}/{path}")[0], 404)


if __name__ == "__main__":
    unittest.main()

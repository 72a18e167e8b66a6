"""The API, the metrics, the event log and its commands, on real jobs."""

import json
import os
import signal
import socket
import unittest

from programs import A_TASK_EACH, PROCESSES, SAMPLE, UiTest, eventually, request


def kinds(site):
    return {finding["kind"] for finding in site.get("/findings")}


class Api(UiTest):
    def test_skew_names_its_partition_and_is_absent_from_an_even_job(self):
        self.run_job("even", "skewed")
        site = self.history()
        even, skewed = (
            [each for each in site.get(f"/jobs/{job}")["findings"] if each["kind"] == "skew"]
            for job in (0, 1)
        )
        self.assertEqual(even, [])
        self.assertEqual([(each["stage"], each["partition"]) for each in skewed], [(3, 5)])

    def test_an_rdd_is_computed_twice_unless_it_is_cached_or_sampled_by_a_sort(self):
        self.run_job("cached", "sort", "twice")
        site = self.history()
        (finding,) = [each for each in site.get("/findings") if each["kind"] == "computed_twice"]
        self.assertEqual(finding["stage"], site.get("/stages")[-1]["id"])
        self.assertRegex(finding["text"], r"map at \S*ui_job.cpp:\d+")

    def test_a_stage_that_spills_is_found(self):
        self.run_job("spill", conf={"iskra.executor.memory": "16m"})
        self.assertIn("spill", kinds(self.history()))

    def test_a_log_shows_what_the_driver_showed(self):
        job = self.start_job("join", "wait", conf=PROCESSES)
        live = self.site_of(job)
        live.await_jobs(2)
        paths = ["/jobs", "/jobs/1", "/stages/1", "/stages/1/tasks", "/timeline", "/findings"]
        seen = [live.get(path) for path in paths]
        job.communicate("\n")
        stored = self.history()
        self.assertEqual([stored.get(path) for path in paths], seen)
        self.assertEqual((stored.id, stored.get()["state"]), (live.id, "complete"))
        (rdd,) = stored.get("/cache")
        self.assertEqual((rdd["name"], rdd["most_cached_partitions"]), ("sales", 8))
        self.assertEqual(rdd["most_bytes"], 1_600_000 * 16)

    def test_metrics_count_the_tasks_of_each_executor(self):
        site = self.site_of(self.start_job("even", "wait", conf=PROCESSES))
        site.await_jobs(1)
        lines = request(site.url, "/metrics")[1].splitlines()
        values = {k: float(v) for k, v in (x.rsplit(" ", 1) for x in lines if x[0] != "#")}
        self.assertEqual(values['iskra_driver_jobs_total{state="complete"}'], 1)
        tasks = 'iskra_executor_tasks_total{executor="%d",state="complete"}'
        self.assertEqual(values[tasks % 1] + values[tasks % 2], 16)
        self.assertGreater(values['iskra_executor_peak_memory_bytes{executor="1"}'], 1 << 20)
        self.assertIn("# TYPE iskra_driver_tasks_total counter", lines)

    def test_a_lost_executor_is_listed_with_its_cause(self):
        job = self.start_job("wait", "hold", "wait", conf=PROCESSES)
        site = self.site_of(job)
        self.proceed(job)
        eventually(lambda: site.get()["totals"]["complete"] == 5)
        (busy,) = eventually(lambda: [e for e in site.get("/executors") if e["totals"]["running"]])
        os.kill(busy["process"], signal.SIGKILL)
        eventually(lambda: site.get("/failures"))
        (self.folder / "gate").touch()
        site.await_jobs(1)
        failures = {failure["kind"]: failure for failure in site.get("/failures")}
        self.assertIn("signal 9", failures["executor"]["message"])
        self.assertEqual(failures["task"]["partition"], 5)
        states = {each["id"]: each["state"] for each in site.get("/executors")}
        self.assertEqual(states[busy["id"]], "lost")

    def test_the_log_of_a_killed_driver_is_shown_and_one_that_grows_is_read_again(self):
        job = self.start_job("wait", "even", "hold")
        self.site_of(job)
        site = self.history()
        self.assertEqual(site.get("/jobs"), [])
        self.proceed(job)
        eventually(lambda: [each["done"] for each in site.get("/jobs")] == [16, 5])
        eventually(lambda: site.get()["totals"]["running"])
        eventually(lambda: site.get("/stages/2/tasks")["tasks"][0]["duration"] >= 1)
        job.kill()
        job.wait()
        self.assertEqual(site.applications()[0]["state"], "unfinished")
        self.assertEqual([each["state"] for each in site.get("/jobs")], ["complete", "unfinished"])
        self.assertEqual(site.get("/executors")[0]["state"], "unfinished")

    def test_a_log_keeps_up_with_tasks_that_do_nothing(self):
        self.assertNotIn("event log:", self.run_job(*["many"] * 6, conf=A_TASK_EACH))
        (log,) = self.logs.glob("*/events-*")
        self.assertEqual(log.read_bytes().count(b'"task_ended"'), 600_000)

    def test_secrets_reach_neither_the_log_nor_the_api(self):
        conf = {
            "app.db.password": "hunter2hunter2",
            "app.db": "postgres://ada:s3cr/et-word@db/sales",
            "app.link": "https://example.com/a?sig=signed-by-us&x=1",
            "app.message": "refused hunter2hunter2, s3cr/et-word, signed-by-us and from-a-secret",
            "app.plain": "visible",
            "iskra.ui.showAppSettings": "true",
        }
        self.run_job("fail", code=1, conf=conf, API_TOKEN="from-a-secret")
        (log,) = self.logs.glob("*/events-*")
        for secret in ("hunter2", "et-word", "signed-by", "from-a-secret"):
            self.assertNotIn(secret, log.read_text())
        site = self.history()
        self.assertIn("refused ***, ***, *** and ***", site.get()["error"])
        self.assertEqual(site.get("/settings")["app.plain"], "visible")

    def test_a_programs_own_settings_are_in_no_log_or_report_but_its_errors_are_readable(self):
        conf = {
            "app.login": "known-by-no-rule",
            "app.partitionKey": "customer_id",
            "app.message": "KeyError: 'customer_id' for from-an-argument",
        }
        self.run_job("fail", "--db-pass", "from-an-argument", code=1, conf=conf)
        self.iskra("report", self.logs, "-o", "report.html")
        for file in (*self.logs.glob("*/*"), self.folder / "report.html"):
            self.assertNotIn("known-by-no-rule", file.read_text())
            self.assertNotIn("from-an-argument", file.read_text())
        site = self.history()
        self.assertIn("KeyError: 'customer_id' for ***", site.get()["error"])
        self.assertEqual(site.get("/settings")["app.login"], "***")

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
    def test_on_loopback_it_answers_no_other_user_of_the_machine(self):
        site = self.site_of(self.start_job("wait"))
        self.assertEqual(request(site.url, "/api/v1/applications")[0], 200)
        os.seteuid(4321)
        try:
            status = request(site.url, "/api/v1/applications")[0]
        finally:
            os.seteuid(0)
        self.assertEqual(status, 403)

    def test_it_is_read_only_and_refuses_bad_requests(self):
        site = self.site_of(self.start_job("even", "wait"))
        site.await_jobs(1)
        self.assertRegex(site.url, r"^http://127\.0\.0\.1:")
        own = f"/api/v1/applications/{site.id}"
        self.assertEqual(request(site.url, own, "DELETE")[0], 405)
        self.assertEqual(request(site.url, own, Host="example.com")[0], 403)
        self.assertEqual(request(site.url, own, Host="LocalHost:1")[0], 200)
        for path in ("/x", f"{own}x", f"{own}/jobs/7", f"{own}/stages/%zz", f"{own}/jobs/0/x"):
            self.assertEqual(request(site.url, path)[0], 404, path)
        for query in ("order=x", "limit=10001", "offset=-1", "state=x", "reverse=1", "partition="):
            self.assertEqual(request(site.url, f"{own}/stages/0/tasks?{query}")[0], 400, query)
        page = site.get("/stages/0/tasks?order=partition&offset=6&limit=5")
        self.assertEqual([task["partition"] for task in page["tasks"]], [6, 7])

    def test_a_port_that_is_taken_moves_the_ui_and_a_bad_address_only_warns(self):
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        site = self.site_of(self.start_job("wait", conf={"iskra.ui.port": str(taken)}))
        self.assertGreater(int(site.url.rsplit(":", 1)[1]), taken)
        self.assertIn("no IP address", self.run_job("even", conf={"iskra.ui.host": "x y"}))
        off = self.start_job("wait", conf={"iskra.ui.enabled": "false"})
        self.assertRegex(off.stdout.readline(), "^none ")

    def test_a_log_that_cannot_be_written_stops_the_program_at_its_start(self):
        self.logs.touch()
        self.assertIn("iskra.eventLog.dir", self.run_job("even", code=1))
        self.run_job("even", conf={"iskra.eventLog.enabled": "false"})

    def test_a_damaged_log_is_listed_with_its_error_beside_the_others(self):
        self.run_job("even")
        (self.logs / "broken").mkdir()
        (self.logs / "broken/events-00000.jsonl").write_text("a,b\n")
        good, broken = self.history().applications()
        self.assertEqual(good["state"], "complete")
        self.assertEqual(broken["state"], "unreadable")
        self.assertIn("line 1", broken["error"])
        self.assertIn("holds 2 event logs", self.iskra("report", self.logs, code=2))
        self.assertIn("line 1", self.iskra("report", self.logs / "broken", code=2))
        self.assertIn("no file or folder", self.iskra("history", "absent", code=2))
        self.assertIn("cannot write", self.iskra("report", SAMPLE, "-o", "absent/x", code=2))

    def test_the_sample_of_version_1_opens_whole(self):
        site = self.history(SAMPLE)
        lines = (SAMPLE / "events-00000.jsonl").read_text().splitlines()
        ends = [line for line in map(json.loads, lines) if line["event"] == "task_ended"]
        totals = site.get()["totals"]
        self.assertEqual(totals["complete"] + totals["failed"] + totals["cancelled"], len(ends))
        self.assertEqual(
            totals["shuffle_read_bytes"], sum(end["shuffle_read_bytes"] for end in ends)
        )
        self.assertEqual([job["state"] for job in site.get("/jobs")][-2:], ["complete", "failed"])
        self.assertIn("skew", kinds(site))
        self.assertEqual(site.get("/cache")[0]["most_cached_partitions"], 8)


if __name__ == "__main__":
    unittest.main()

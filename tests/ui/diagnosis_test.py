"""What the UI says in Chromium of jobs that are skewed, lose output, adapt or are resumed."""

import os
import signal
import unittest

from chromium import BrowserTest
from programs import BUILD, IN_PYTHON, PROCESSES, eventually

needs_python = unittest.skipUnless((BUILD / "python/iskra").exists(), "Python is not built")


class Diagnosis(BrowserTest):
    def watch(self, step, **options):
        """Starts a job, and opens its UI."""
        job = self.start_job("wait", step, "wait", **options)
        site = self.site_of(job)
        self.proceed(job)
        self.browser.get(site.url)
        return job, site

    def test_a_hot_key_of_small_records_is_named_while_it_holds_its_stage_up(self):
        job, _ = self.watch("held_skew")
        self.shows("Partition 5 is skewed: it gets 3,650 rows", "[data-kind=skew]")
        self.shows("from partition_by at ui_job.cpp:", "[data-kind=skew]")
        self.shows("Its task has run for", "[data-kind=skew]")
        self.assertEqual(len(self.texts(".finding")), 1)
        self.assertEqual(self.column("Jobs", "State"), ["running"])
        self.photograph("skew-live")
        self.assertTrue(
            any("is skewed: partition 5 gets 3,650 rows" in line for line in job.stderr)
        )

    def test_a_hot_key_is_named_when_it_fails_its_stage(self):
        log = self.run_job("oversized", code=1, conf={"iskra.executor.memory": "16m"})
        self.assertRegex(log, "is skewed: .* from group_by_key .* reduce_by_key")
        self.browser.get(self.history().url)
        self.shows("Its task has failed", "[data-kind=skew]")
        self.shows("Use reduce_by_key", "[data-kind=skew]")
        self.photograph("skew-failed")

    def test_even_data_gets_no_warning(self):
        self.assertNotIn("skew", self.run_job("united"))
        self.browser.get(self.history().url)
        self.shows("18 / 18")
        self.assertEqual(self.texts("[data-kind=skew]"), [])

    def test_progress_falls_with_a_lost_executor_and_what_is_computed_again_is_shown(self):
        _, site = self.watch("held_maps", conf=PROCESSES)
        self.follow("Job 0")
        self.follow("Stage 0")
        self.shows("16 / 20", ".facts")
        eventually(lambda: site.get()["totals"]["running"] == 4)
        victim = max(site.get("/executors"), key=lambda each: each["totals"]["complete"])
        lost = victim["totals"]["complete"]
        query = f"/stages/0/tasks?executor={victim['id']}&state=complete&order=partition"
        partitions = [str(task["partition"]) for task in site.get(query)["tasks"]]
        os.kill(victim["process"], signal.SIGKILL)
        # A new executor may start on the lost partitions at any time, so the log is what shows how
        # far the progress has fallen.
        self.shows("output lost")
        self.photograph("lost-live")
        self.assertEqual(self.progress_at_the_loss(), f"{16 - lost} / 20")
        (self.folder / "gate").touch()
        self.browser.get(f"{site.url}/#/{site.id}/stages/0?state=repeat&order=partition")
        self.shows("complete", "h1 .badge")
        self.shows("20 / 20", ".facts")
        self.shows("Rows written2,000", ".facts")
        self.assertEqual(self.column("Tasks", "Partition"), partitions)
        self.follow("Failures")
        self.shows("signal 9", "td pre")
        losses = self.rows("Lost and computed again")
        self.assertEqual(
            {(row["What"], row["Back again"]) for row in losses},
            {(what, f"{lost} / {lost}") for what in ("output lost", "lost from the cache")},
        )
        self.photograph("lost-failures")
        self.follow("Cache")
        eventually(lambda: self.column("Cached RDDs", "Computed again") == [str(lost)])
        self.photograph("lost-cache")

    def progress_at_the_loss(self):
        """Opens the event log as it was just after the loss, and reads the stage's progress."""
        (log,) = self.logs.glob("*/events-*")
        eventually(lambda: "output_lost" in log.read_text())
        before, event, after = log.read_text().partition("output_lost")
        cut = self.folder / "cut.jsonl"
        cut.write_text(before + event + after.partition("\n")[0] + "\n")
        site = self.history(cut)
        self.browser.get(f"{site.url}/#/{site.id}/stages/0")
        self.shows("output lost")
        return self.texts(".facts .progress")[0]

    def test_what_adapted_is_shown_and_a_split_partition_is_no_finding(self):
        self.assertNotIn("is skewed", self.run_job("adapt"))
        self.browser.get(self.history().url)
        self.follow("Job 0")
        for words in ("small partitions are packed", "holds its left side", "is split over"):
            self.shows(words, "[data-key='What adapted']")
        self.assertEqual(self.texts("[data-kind=skew]"), [])
        join = self.rows("Stages")[0]
        self.assertEqual((join["Tasks"], join["Rows read"]), ("8 / 8", "1,604,096"))
        self.photograph("adapted")

    def test_what_was_resumed_is_shown(self):
        conf = {"iskra.resume.dir": str(self.folder / "resume")}
        self.run_job("even", "fail", code=1, conf=conf | {"iskra.eventLog.enabled": "false"})
        self.run_job("even", "fail", code=1, conf=conf)
        self.browser.get(self.history().url)
        self.shows("Earlier runs have finished", "[data-key=Resuming]")
        self.follow("Job 0")
        self.shows("Stage graph")
        self.assertEqual(self.column("Stages", "State"), ["resumed "] * 2)
        self.photograph("resumed")
        self.follow("Stage 0")
        self.shows("Tasks resumed8", ".facts")

    def check_totals(self, program):
        self.browser.get(self.history().url)
        self.shows("Accumulators")
        self.assertEqual(self.column("Jobs", "Group"), ["nightly"] * 2)
        (accumulator,) = self.rows("Accumulators")
        self.assertRegex(accumulator["Made at"], rf"^{program}:\d+$")
        self.assertEqual(accumulator["Total"], "500")
        self.photograph(f"totals-{program}")
        self.follow("Stages")
        self.shows("Rows read")
        rows = [(row["Rows read"], row["Rows written"]) for row in self.rows("Stages")]
        self.assertEqual(rows[::-1], [("1,000", "10"), ("10", "5"), ("5", "")])

    def test_groups_accumulators_and_rows_are_shown(self):
        self.run_job("totals")
        self.check_totals("ui_job.cpp")

    @needs_python
    def test_python_has_those_too_and_its_steps_by_name(self):
        self.run_job("totals", program=IN_PYTHON)
        self.check_totals("ui_job.py")
        self.follow("Jobs")
        self.follow("Job 0")
        self.shows("Totals by <shop>", ".facts")
        steps = ["parallelize", "map", "filter", "reduceByKey"]
        self.assertEqual(self.texts(".graph .stage:first-of-type .name"), steps)
        self.photograph("python-job")

    @needs_python
    def test_pythons_findings_name_its_own_operations(self):
        log = self.run_job("skewed", "twice", program=IN_PYTHON)
        self.assertRegex(log, "is skewed: .* from groupByKey .* reduceByKey")
        self.browser.get(self.history().url)
        self.shows("Use reduceByKey", "[data-kind=skew]")
        self.shows("It computed map at ui_job.py:", "[data-kind=computed_twice]")


if __name__ == "__main__":
    unittest.main()

"""How the UI's page behaves in Chromium: whether it is live, its tables, and its navigation."""

import json
import signal
import unittest

from chromium import BrowserTest
from programs import A_TASK_EACH, PROCESSES, SAMPLE, eventually, request
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

MARKUP = "</script><img src=x onerror=alert(1)><!-- \"'&amp;"


class Browser(BrowserTest):
    def field(self, name):
        return self.browser.find_element("name", name)

    def await_redraw(self):
        """Of a live application's list of jobs or of a running stage, whose time goes on."""
        before = self.texts(".facts")
        eventually(lambda: self.texts(".facts") != before)

    def test_a_live_job_is_followed_to_its_end(self):
        job = self.start_job("even", "wait", "hold", "wait", conf=PROCESSES)
        self.browser.get(self.site_of(job).url)
        self.shows("16 / 16")
        self.proceed(job)
        self.shows("5 / 6")
        self.photograph("live-jobs")
        self.follow("Job 1")
        self.follow("Stage 2")
        self.shows("partition 5", ".timeline .running")
        self.photograph("live-stage")
        (self.folder / "gate").touch()
        self.shows("complete", "h1 .badge")
        self.follow("Executors")
        self.shows("Peak memory")
        self.assertEqual(self.texts("td .badge"), ["active"] * 2)
        self.photograph("live-executors")
        job.communicate("\n")
        self.shows("no longer answers", ".gone")

    def test_a_redraw_keeps_the_focus_and_waits_for_a_click(self):
        site = self.site_of(self.start_job("even", "wait"))
        self.browser.get(site.url)
        self.shows("16 / 16")
        script = self.script
        script("document.querySelector('td a').focus()")
        self.await_redraw()
        self.assertEqual(script("return document.activeElement.textContent"), "Job 0")
        box = script("return document.querySelector('td a').getBoundingClientRect().toJSON()")
        press = webdriver.ActionChains(self.browser)
        press.w3c_actions.pointer_action.move_to_location(box["x"] + 5, box["y"] + 5)
        press.click_and_hold().pause(2.5).release().perform()
        self.shows("Stage graph")

    def test_a_finished_job_shows_its_graph_and_its_skew(self):
        self.run_job("even", "join", conf=PROCESSES | {"iskra.app.name": "totals"})
        self.browser.get(self.history().url)
        self.follow("Job 0")
        self.shows("Stage graph")
        self.assertEqual(self.texts("[data-kind=skew]"), [])
        self.follow("Jobs")
        self.follow("Job 2")
        self.shows("from cache", ".graph .cached")
        self.assertEqual(len(self.texts(".graph .stage")), 4)
        self.assertEqual(len(self.texts(".graph .stage.skipped")), 1)
        self.assertEqual(len(self.texts(".graph path.shuffle")), 3)
        self.shows("ui_job.cpp:", ".graph .rdd")
        self.photograph("finished-job")
        self.follow("Stages")
        self.follow("Stage 3")
        self.shows("Partition 5 is skewed", "[data-kind=skew]")
        self.shows("Distributions")
        self.assertEqual(len(self.texts(".timeline rect")), 8)
        self.photograph("finished-stage")
        self.follow("Shuffle read")
        eventually(lambda: self.texts("section:last-child tbody td")[0] == "5")
        self.follow("Cache")
        self.shows("sales", "td")

    def test_a_failed_job_shows_its_cause_as_text_on_the_server_and_in_a_report(self):
        conf = PROCESSES | dict.fromkeys(("iskra.app.name", "app.message", "app.rdd"), MARKUP)
        conf["iskra.ui.showAppSettings"] = "true"
        self.run_job("join", "fail", code=1, conf=conf)
        self.iskra("report", self.logs, "-o", "report.html")
        for address in (self.history().url, (self.folder / "report.html").as_uri()):
            self.browser.get(address)
            self.shows(MARKUP, ".error")
            self.shows(MARKUP, "header")
            self.photograph("failed-jobs")
            for links, selector in (
                (["Job 1"], ".graph title"),
                (["Jobs", "Job 2"], ".error"),
                (["Stages", "Stage 6"], "td pre"),
                (["Cache"], "td"),
                (["Settings"], "td"),
                (["Failures"], "td pre"),
            ):
                for link in links:
                    self.follow(link)
                self.shows(MARKUP, selector)
                self.assertEqual(self.texts("img"), [])
            self.photograph("failed-failures")
        script = "return performance.getEntriesByType('resource').length"
        self.assertEqual(self.browser.execute_script(script), 0)

    def test_a_stage_of_100000_tasks_makes_a_small_page(self):
        site = self.site_of(self.start_job("many", "wait", conf=A_TASK_EACH))
        site.await_jobs(1)
        self.browser.get(f"{site.url}/#/{site.id}/stages/0")
        self.shows("1 to 100 of 100,000")
        self.shows("100000 tasks", "[data-kind=too_many_tasks]")
        self.assertLess(len(self.texts("main *")), 6000)
        self.photograph("many-tasks")
        self.follow("Next")
        self.shows("101 to 200 of 100,000")
        self.follow("Partition")
        self.shows("1 to 100 of 100,000")
        self.field("page").send_keys(Keys.CONTROL, "a", Keys.NULL, "500", Keys.ENTER)
        eventually(lambda: self.column("Tasks", "Partition")[0] == "49900")
        self.follow("Last")
        self.shows("99,901 to 100,000 of 100,000")
        self.follow("Partition ▴")
        eventually(lambda: self.column("Tasks", "Partition")[:2] == ["99999", "99998"])
        self.assertEqual(self.field("page").get_property("value"), "1")
        self.script("document.querySelector('.filter').scrollIntoView()")
        self.photograph("many-tasks-table")
        self.field("partition").send_keys("77777", Keys.ENTER)
        eventually(lambda: self.column("Tasks", "Partition") == ["77777"])
        self.browser.get(f"{site.url}/#/{site.id}/stages/0?offset=9999999")
        self.shows("99,901 to 100,000 of 100,000")

    def test_a_filter_keeps_its_focus_and_its_text_on_a_live_page(self):
        job = self.start_job("wait", "hold")
        site = self.site_of(job)
        self.proceed(job)
        self.browser.get(f"{site.url}/#/{site.id}/stages/0")
        self.shows("5 / 6")
        self.field("executor").send_keys("7")
        self.await_redraw()
        self.assertEqual(self.browser.switch_to.active_element.get_property("value"), "7")
        self.field("executor").send_keys(Keys.ENTER)
        self.shows("No task passes the filter")
        self.assertEqual(self.browser.switch_to.active_element, self.field("executor"))
        self.follow("Show all")
        eventually(lambda: len(self.rows("Tasks")) == 6)
        Select(self.field("state")).select_by_value("running")
        eventually(lambda: self.column("Tasks", "Partition") == ["5"])

    def test_a_link_leads_to_the_top_and_going_back_returns_to_the_old_position(self):
        self.browser.set_window_size(1280, 400)
        self.addCleanup(self.browser.set_window_size, 1280, 1000)
        site = self.history(SAMPLE)
        self.browser.get(f"{site.url}/#/{site.id}/stages")
        self.shows("Ends in")
        self.shows("an application that has ended", ".liveness")
        self.script("scrollTo(0, 150)")
        eventually(lambda: self.script("return history.state.position") == 150)
        self.follow("Stage 3")
        self.shows("Distributions")
        self.assertEqual(
            self.script("return [scrollY, document.activeElement.tagName]"), [0, "MAIN"]
        )
        self.assertRegex(self.browser.title, "^Stage 3 ")
        self.browser.find_element("link text", "Partition").click()
        self.shows("Partition ▴", "th")
        self.assertGreater(self.script("return scrollY"), 150)
        self.assertEqual(self.browser.switch_to.active_element.text, "Partition ▴")
        self.script("history.go(-2)")
        self.shows("Ends in")
        self.assertEqual(self.script("return scrollY"), 150)
        self.browser.refresh()
        self.shows("Ends in")
        self.assertEqual(self.script("return scrollY"), 150)

    def test_the_page_says_whether_it_is_live_and_finds_the_next_application(self):
        first = self.start_job("even", "wait")
        site = self.site_of(first)
        self.browser.get(site.url)
        self.shows("16 / 16")
        self.shows("Live:", ".liveness")
        self.script("getSelection().selectAllChildren(document.querySelector('.facts'))")
        self.shows("Paused while text is selected", ".liveness")
        self.assertIn("Tasks complete", self.script("return getSelection().toString()"))
        self.script("getSelection().empty()")
        self.follow("Job 0")
        self.shows("Stage graph")
        self.shows("Live:", ".liveness")
        first.send_signal(signal.SIGSTOP)
        self.shows("waiting for the server", ".liveness")
        first.kill()
        first.wait()
        self.shows("no longer answers", ".liveness")
        self.assertEqual(self.texts("header .badge"), ["was running"])
        self.browser.back()
        self.shows("Tasks complete")
        self.photograph("ended")
        port = site.url.rsplit(":", 1)[1]
        second = self.site_of(self.start_job("wait", conf={"iskra.ui.port": port}))
        self.assertEqual(second.url, site.url)
        self.shows(f"{site.id} has ended. This is {second.id}", ".notice")
        self.shows("Live:", ".liveness")
        self.assertEqual(self.texts("header .badge"), ["running"])
        self.photograph("successor")

    def test_the_logs_page_links_to_each_log_that_the_server_lists(self):
        self.run_job("even", conf=PROCESSES)
        site = self.history()
        status, body = request(site.url, f"/api/v1/applications/{site.id}/logs")
        names = [log["name"] for log in json.loads(body)["logs"]] if status == 200 else []
        script = "return [...document.querySelectorAll('td a')].map((a) => a.pathname)"
        for tab, wanted in (("executors", set(names) - {"driver"}), ("logs", set(names))):
            self.browser.get(f"{site.url}/#/{site.id}/{tab}")
            self.shows(tab.title(), "h2")
            paths = {f"/api/v1/applications/{site.id}/logs/{name}" for name in wanted}
            self.assertEqual(set(self.script(script)), paths)
        self.shows("Driver" if names else "No logs are kept")
        self.photograph("logs")


if __name__ == "__main__":
    unittest.main()

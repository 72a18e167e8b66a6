"""The UI in headless Chromium. Screenshots go to $BUILD/tests/ui/screenshots."""

import unittest

from programs import A_TASK_EACH, BUILD, PROCESSES, UiTest, eventually
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

SCREENSHOTS = BUILD / "tests/ui/screenshots"
MARKUP = "</script><img src=x onerror=alert(1)><!-- \"'&amp;"


class Browser(UiTest):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        for flag in (
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1280,1000",
        ):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.ignore_local_proxy_environment_variables()
        cls.browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        cls.addClassCleanup(cls.browser.quit)
        SCREENSHOTS.mkdir(parents=True, exist_ok=True)

    def tearDown(self):
        self.browser.get("about:blank")
        messages = self.browser.get_log("browser")
        self.assertEqual([each for each in messages if each["source"] != "network"], [])

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def shows(self, words, selector="main"):
        eventually(lambda: any(words in text for text in self.texts(selector)))

    def follow(self, words):
        # In one step, since a live page is drawn anew each second.
        script = """
            const link = [...document.links].find((a) => a.textContent === arguments[0]);
            link?.click();
            return link !== undefined"""
        eventually(lambda: self.browser.execute_script(script, words))

    def photograph(self, name):
        self.assertTrue(self.browser.save_screenshot(str(SCREENSHOTS / f"{name}.png")))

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
        script = self.browser.execute_script
        script("window.old = document.querySelector('td a'); old.focus()")
        eventually(lambda: not script("return old.isConnected"))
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


if __name__ == "__main__":
    unittest.main()

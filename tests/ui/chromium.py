"""Drives headless Chromium for a test. Screenshots go to $BUILD/tests/ui/screenshots."""

from programs import BUILD, UiTest, eventually
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

SCREENSHOTS = BUILD / "tests/ui/screenshots"
# How far the page is wider than its window, and the height in pixels of its smallest text.
LEGIBILITY = """
    const heights = [...document.querySelectorAll("svg text, td, th, dt, p, a")]
      .filter((e) => e.textContent && e.getClientRects().length)
      .map((e) => parseFloat(getComputedStyle(e).fontSize) * (e.getScreenCTM?.().a ?? 1));
    return [document.documentElement.scrollWidth - innerWidth, Math.min(...heights)]"""


class BrowserTest(UiTest):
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
        # In one step, since a live page changes each second.
        script = """
            const link = [...document.links].find((a) => a.textContent === arguments[0]);
            link?.click();
            return link !== undefined"""
        eventually(lambda: self.browser.execute_script(script, words))

    def script(self, text, *arguments):
        return self.browser.execute_script(text, *arguments)

    def rows(self, section):
        """The table of the section with this title, as a dictionary for each row."""
        script = """
            const rows = document.querySelectorAll(`section[data-key="${arguments[0]}"] tbody tr`);
            return [...rows].map((row) =>
              Object.fromEntries([...row.cells].map((c) => [c.dataset.title, c.textContent])))"""
        rows = self.script(script, section)
        return [{title.strip(" ▾▴"): text for title, text in row.items()} for row in rows]

    def column(self, section, title):
        return [row[title] for row in self.rows(section)]

    def photograph(self, name):
        """Takes a screenshot on a desktop and on a phone, and checks that both can be read."""
        for suffix, width, height in (("", 1280, 1000), ("-390", 390, 1400)):
            metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
            self.assertTrue(self.browser.save_screenshot(str(SCREENSHOTS / f"{name}{suffix}.png")))
            overflow, smallest = self.script(LEGIBILITY)
            self.assertLessEqual(overflow, 0, name + suffix)
            self.assertGreaterEqual(smallest, 12, name + suffix)
        self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

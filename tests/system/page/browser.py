"""A headless Chromium, driven through chromedriver's WebDriver protocol."""

import base64
import contextlib
import http.client
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile
import unittest

from harness import PATIENCE_SECONDS, wait_for

TAB, ENTER, ESCAPE, END, HOME, LEFT = "\ue004", "\ue007", "\ue00c", "\ue010", "\ue011", "\ue012"
ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-dev-shm-usage", "--hide-scrollbars", "--lang=en-US",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

# The page says so once it has drawn its URL and awaits no reply.
SETTLED = "return document.getElementById('app')?.dataset.settled === (location.hash || '#/')"
FIND = """const [selector, text] = arguments;
return [...document.querySelectorAll(selector)].find((element) => element.checkVisibility()
  && element.innerText?.includes(text) !== false) ?? null"""


class Browser:
    def __init__(self):
        programs = {name: shutil.which(name) for name in ("chromium", "chromedriver")}
        for name, path in programs.items():
            if not path:
                raise unittest.SkipTest(f"{name} is not installed")
        self.scratch = tempfile.TemporaryDirectory(prefix="bankwatch-browser-")
        self.folder = pathlib.Path(self.scratch.name)
        self.downloads = self.folder / "downloads"
        self.session = ""
        log = self.folder / "driver.log"
        with log.open("wb") as output:
            self.driver = subprocess.Popen(
                [programs["chromedriver"], "--port=0"], stdout=output, stderr=output,
                start_new_session=True,
                env={**os.environ, "TZ": "UTC", "TMPDIR": self.scratch.name})
        try:
            self.port = int(wait_for(
                lambda: re.search(r"successfully on port (\d+)", log.read_text()), "the driver")[1])
            self._start(programs["chromium"])
        except BaseException:
            self.close()
            raise

    def _start(self, chromium):
        options = {"binary": chromium, "args": FLAGS + ["--no-sandbox"] * (os.geteuid() == 0),
                   "prefs": {"download.default_directory": str(self.downloads),
                             "profile.default_content_setting_values.automatic_downloads": 1}}
        reply = self.command("session", {"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}}}})
        self.session = f"session/{reply['sessionId']}/"
        self.resize(1360, 900)

    def close(self):
        try:
            if self.session:
                self.command("", method="DELETE")
        finally:
            os.killpg(self.driver.pid, signal.SIGKILL)
            self.driver.wait()
            shutil.rmtree(self.folder, ignore_errors=True)
            self.scratch.cleanup()

    def command(self, path, body=None, method="POST"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port,
                                                timeout=2 * PATIENCE_SECONDS)
        try:
            connection.request(method, f"/{self.session}{path}".rstrip("/"), json.dumps(body or {}))
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        if response.status != 200:
            raise AssertionError(f"{path}: {value['message']}")
        return value

    def devtools(self, command, **parameters):
        return self.command("goog/cdp/execute", {"cmd": command, "params": parameters})

    def run(self, script, *arguments):
        """The result of a function's body, which may be a promise."""
        return self.command("execute/sync", {"script": script, "args": arguments})

    def resize(self, width, height):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height,
                      deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.devtools("Emulation.setEmulatedMedia",
                      features=[{"name": "prefers-color-scheme", "value": scheme}])

    def leave(self):
        self.command("url", {"url": "about:blank"})

    def open(self, url):
        """Loads the page anew, as a link from elsewhere does."""
        self.leave()
        self.command("url", {"url": url})
        self.settle()

    @contextlib.contextmanager
    def other_tab(self):
        """Works in a new tab of the same browser, which is closed afterwards."""
        first = self.command("window", method="GET")
        self.command("window", self.command("window/new", {"type": "tab"}))
        try:
            self.resize(1360, 900)
            yield
        finally:
            self.command("window", method="DELETE")
            self.command("window", {"handle": first})

    def back(self):
        self.command("back")
        self.settle()

    def settle(self):
        wait_for(lambda: self.run(SETTLED), "the page to settle")

    def find(self, selector, text=""):
        """Waits for the first visible match that holds `text`."""
        return wait_for(lambda: self.run(FIND, selector, text), f"{selector} with {text!r}")

    def click(self, selector, text=""):
        self.command(f"element/{self.find(selector, text)[ELEMENT]}/click")
        self.settle()

    def choose(self, label, value):
        option = self.run("return [...arguments[0].querySelectorAll('option')]"
                          ".find((option) => option.value === arguments[1])",
                          self.find("label.field", label), value)
        self.command(f"element/{option[ELEMENT]}/click")
        self.settle()

    def press(self, keys):
        self._act("key", [{"type": kind, "value": key}
                          for key in keys for kind in ("keyDown", "keyUp")])
        self.settle()

    def type(self, selector, keys):
        element = self.find(selector)[ELEMENT]
        self.command(f"element/{element}/clear")
        self.command(f"element/{element}/value", {"text": keys})
        self.settle()

    def hover(self, selector, text=""):
        """Returns the explanation that appears."""
        element = self.find(selector, text)
        self.run("arguments[0].scrollIntoView({block: 'center'});"
                 "return new Promise(requestAnimationFrame)", element)
        self._act("pointer", [{"type": "pointerMove", "origin": element, "x": 0, "y": 0}])
        return self.text("#tip")

    def _act(self, kind, actions):
        self.command("actions", {"actions": [{"type": kind, "id": kind, "actions": actions}]})

    def text(self, selector):
        return self.run("return arguments[0].innerText", self.find(selector)).replace("\xa0", " ")

    def texts(self, selector):
        return [text.replace("\xa0", " ") for text in self.run(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map((each) => each.innerText ?? '')", selector)]

    def rows(self, card):
        """The rows of a card's first table, as dictionaries by heading."""
        headings, *rows = self.run(
            "return [...arguments[0].rows].map((row) => [...row.cells].map((cell) =>"
            " cell.innerText.replaceAll('\\xa0', ' ').trim()))", self.find(f"#{card} table"))
        return [dict(zip(headings, row)) for row in rows]

    def drawn(self, card):
        """The values of each series that Chart.js holds for a card."""
        return self.run("return Chart.getChart(arguments[0]).data.datasets.map(({data}) => data)",
                        self.find(f"#{card} canvas"))

    def marks(self, card):
        """The texts that are written over a card's chart."""
        return self.run("return arguments[0].plot.slots.flatMap(({mark}) => mark ?? [])",
                        self.find(f"#{card} bankwatch-plot"))

    def download(self, card, form="CSV"):
        shutil.rmtree(self.downloads, ignore_errors=True)
        self.click(f"#{card} button", form)
        return wait_for(lambda: [file.read_bytes() for file in self.downloads.glob("bankwatch-*")
                                 if file.suffix != ".crdownload" and file.stat().st_size > 0],
                        "the download")[0]

    @property
    def fragment(self):
        return self.run("return location.hash")

    def complaints(self):
        """What the console has shown since the last call."""
        return [entry["message"] for entry in self.command("se/log", {"type": "browser"})
                if entry["level"] in ("WARNING", "SEVERE")]

    def screenshot(self, path):
        pathlib.Path(path).write_bytes(
            base64.b64decode(self.devtools("Page.captureScreenshot")["data"]))

"""The base of the page's tests: one browser for a class, whose console must stay clean."""

import csv
import io
import time
import unittest

from harness import START
from page.browser import Browser
from runs import RunsTestCase

NOW_HOURS = int((time.time() - START.timestamp()) // 3600)


class PageTestCase(unittest.TestCase):
    """Needs a `daemon`. Chromium logs every refused request, so a test names those it causes."""

    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        super().setUp()
        self.expected_complaints = []
        self.browser.resize(1360, 900)
        self.browser.prefer("light")

    def tearDown(self):
        self.browser.run("if (document.getElementById('app')) {"
                         " localStorage.clear(); sessionStorage.clear(); }")
        self.browser.leave()
        self.assertEqual([text for text in self.browser.complaints()
                          if not any(part in text for part in self.expected_complaints)], [])

    def open(self, path=""):
        self.browser.open(f"{self.daemon.url}/#/{path}")

    def tile(self, label):
        return self.browser.run("return arguments[0].querySelector('.value').textContent",
                                self.browser.find(".tile", label)).replace("\xa0", " ")

    def names(self, card):
        return self.browser.texts(f"#{card} td.name > a")

    def csv(self, card):
        text = self.browser.download(card).decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def focused(self):
        return self.browser.run("return document.activeElement.innerText")

    def assert_fits(self):
        """Neither the page nor any table scrolls sideways."""
        self.assertEqual(self.browser.run(
            "return [document.documentElement, ...document.querySelectorAll('.scroller')]"
            ".filter((each) => each.scrollWidth > each.clientWidth + 1)"
            ".map((each) => each.closest('[id]')?.id ?? 'page')"), [], self.browser.fragment)

    def assert_whole(self):
        """No cell of a table is hidden, cut short or spills over its neighbour."""
        self.assertEqual(self.browser.run(
            "return [...document.querySelectorAll('td:not(:empty), td .owner, th:has(a)')]"
            ".filter((each) => !each.checkVisibility() || each.scrollWidth > each.clientWidth + 1)"
            ".map((each) => each.textContent)"), [], self.browser.fragment)


class RecentRunsTestCase(PageTestCase, RunsTestCase):
    """Each test has a daemon of its own, and sends it runs of the last hours."""

    def send(self, *degrees, first=0, age_hours=30, **fields):
        for number, degree in enumerate(degrees, first):
            self.send_run(number, degree, hours=NOW_HOURS - age_hours + number, **fields)

"""How the web page shows where the time went."""

from page.browser import ENTER
from page.case import NOW_HOURS, RecentRunsTestCase
from runs import recording


class DiffPageTest(RecentRunsTestCase):
    def setUp(self):
        super().setUp()
        for number, name in enumerate(["repeat-0", "base", "attention"]):
            self.send_all(recording(name, NOW_HOURS - 5 + number,
                                    {"libraries": {"torch": "<b>2" if number > 1 else "1"}}))

    def assert_shows_the_diff(self):
        self.browser.find("#diff .advice", "Time per unit of work: +15.9%")
        first = self.browser.rows("diff")[0]
        self.assertIn("fmha_cutlassB", first["Kernel"])
        self.assertIn("replaces cudnn", first["What changed"])
        self.assert_fits()

    def test_a_run_and_its_regression_carry_it(self):
        for path in (f"regressions/{self.only_regression()['id']}", "runs/attention"):
            self.open(path)
            self.assert_shows_the_diff()

    def test_any_two_sides_can_be_chosen_and_an_upgrade_leads_to_its_own(self):
        self.daemon.await_verdicts()
        self.open("diff")
        self.assertEqual(self.browser.rows("upgrades")[0]["Upgrade"], "torch 1 → <b>2")
        self.browser.click("#upgrades td a")
        self.assert_shows_the_diff()
        self.open("diff?base=base")
        self.browser.type("[name=head]", "repeat-0" + ENTER)
        self.browser.find("#diff .advice", "within its uncertainty")

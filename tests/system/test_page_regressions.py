"""How the web page ranks regressions, marks them in charts, and compares runs."""

from harness import TRANSPOSE, launch
from page.browser import ENTER
from page.case import RecentRunsTestCase
from runs import named


class RegressionsTest(RecentRunsTestCase):
    def test_the_most_time_at_stake_comes_first_whatever_its_share(self):
        for name, degree, launches in [("toy", 32, 2e4), ("big", 2, 3e10), ("middle", 4, 1e8)]:
            self.send(1, 1, 1, degree, degree, degree, workload=name,
                      kernels=[{**TRANSPOSE, "symbol": name, "represents": launches}])
        ranked = self.daemon.items("regressions", order_by="stake", limit=1)
        self.assertEqual([each["workload"] for each in ranked], ["big", "middle", "toy"])
        self.assertLess(ranked[0]["share_at_stake"], ranked[2]["share_at_stake"])
        for view in ("", "regressions"):
            self.open(view)
            self.assertEqual(self.names("regressions"), ["big", "middle", "toy"])
            self.assertEqual(self.browser.rows("regressions")[0]["At stake"].split()[:2],
                             [f"{ranked[0]['seconds_at_stake'] / 3600:.3g}", "h"])

    def test_a_chart_marks_only_the_regressions_of_its_own_figure(self):
        self.send(*[[launch(degree, duration_ns=ns)] * 9 for degree, ns in
                    [(1, 26_000)] * 6 + [(1, 52_000)] * 6 + [(8, 52_000)] * 4])
        found = {each["kind"]: each for each in self.daemon.items("regressions")}
        for by in ("run", "time"):
            self.open(f"kernels/{found['duration']['kernel_id']}?by={by}")
            self.assertEqual(list(map(self.browser.marks, ["duration", "degree", "accesses"])),
                             [["▲ Regression at c6"], *[["▲ Regression at c12"]] * 2])
        self.open()
        self.assertEqual(self.browser.marks("loss"), ["▲"])

    def test_a_job_is_a_base_and_its_link_works_across_workloads(self):
        self.send(1, job="4411_3", workload="before")
        self.send(8, first=1, workload="after")
        self.open("runs/r1")
        self.browser.type("[name=base]", "4411" + ENTER)
        self.browser.find("#comparison .advice", "against run r0 of before")
        self.browser.click("#comparison .advice a")
        self.assertEqual((self.browser.text("h1"), self.tile("Degree")), ("Run r0", "1.00"))

    def test_a_comparison_leads_with_the_new_kernel_that_failed_it(self):
        old = [f"old{index}" for index in range(12)]
        rows = [launch(1, index) for index in range(12)] * 3
        self.send(*[rows] * 4, kernels=named(*old))
        self.send(rows + [launch(32, 12)] * 30, first=4, kernels=named(*old, "newcomer"))
        self.assertIs(self.daemon.get("compare", head="r4")["regressed"], True)
        self.open("runs/r4")
        self.assertEqual(self.names("comparison")[0], "newcomer")
        self.assertIn("New", self.browser.rows("comparison")[0]["Verdict"])
        self.assertIn("newcomer", self.browser.text("#comparison .advice"))

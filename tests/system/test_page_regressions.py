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

    def test_a_comparison_without_a_verdict_says_why_and_what_to_do(self):
        self.send(1, branch="feature")
        reply = self.daemon.get("compare", head="r0")
        self.open("runs/r0")
        self.assertEqual(self.browser.text("#comparison .advice"),
                         f"No verdict: {reply['reason']}.\nFix: {reply['fix']}.")

    def test_a_branch_is_a_base_and_a_renamed_kernel_tells_its_old_name(self):
        self.send(8, 8, kernels=named("void k<16>(float*)"), branch="release")
        self.send(8, first=2, kernels=named("void k<32>(float*)"), branch="feature")
        self.open("runs/r2?base=release")
        self.assertIn("Passed: no regression, against 2 runs up to r1",
                      self.browser.text("#comparison .advice"))
        self.assertEqual(self.browser.hover("#comparison td .term"), "void k<16>(float*)")

    def test_a_driver_is_named_as_the_cause_or_as_one_of_two(self):
        for workload, fields in [("same", {"commit": "c0"}), ("both", {})]:
            self.send(1, 1, 1, 1, workload=workload, source={"driver": "1"}, **fields)
            self.send(8, 8, 8, first=4, workload=workload, source={"driver": workload}, **fields)
        self.daemon.await_verdicts()
        self.open("regressions")
        self.assertCountEqual([row["Cause"] for row in self.browser.rows("regressions")],
                              ["driver same", "commit c4 or driver both"])
        for workload, words, mark in [("same", "the runs point to that", "with driver same"),
                                      ("both", "the runs cannot tell which", "at c4")]:
            self.open(f"regressions?workload={workload}")
            self.browser.click("#regressions td a")
            self.assertIn(words, self.browser.text("#commits"))
            self.assertEqual(self.browser.marks("degree"), [f"▲ Regression {mark}"])

    def test_a_kernel_that_no_longer_runs_is_not_said_to_have_recovered(self):
        self.send(*[[launch(degree), launch(1, 1)] * 3 for degree in (1, 1, 1, 8, 8, 8)],
                  kernels=named("leaving", "staying"))
        self.send(*[1] * 20, first=6, kernels=named("staying"))
        (regression,) = self.daemon.items("regressions", kind="conflicts")
        self.assertTrue(regression["kernel_gone"])
        self.open(f"regressions/{regression['id']}")
        self.assertIn("no longer runs", self.browser.text("#commits"))
        self.assertNotIn("Recovered", self.browser.text("#commits"))

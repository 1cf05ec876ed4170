"""Whose advice and source lines a kernel has, beside runs of other commits and branches."""

from harness import TRANSPOSE, at, batch
from runs import RunsTestCase


class AdviceTestCase(RunsTestCase):
    def send_lines(self, run, hours, degree, line, **fields):
        """As `bankwatch run --lines` sends them: with neither times nor counters."""
        lines = [{"file": "k.cu", "line": line, "access": "load", "wavefronts": 100 * degree,
                  "excess_wavefronts": 100 * (degree - 1)}]
        self.daemon.send(batch([[0]], run=run, hours=hours, method="exact", columns=["kernel"],
                               kernels=[{**TRANSPOSE, "lines": lines}], **fields))

    def advice(self, **filters):
        kernel = self.daemon.get(f"kernels/{self.daemon.items('kernels')[0]['id']}", **filters)
        return kernel["lines_run"], kernel["lines_current"], (kernel["advice"] or "").split(":")[0]


class AdviceTest(AdviceTestCase):
    def setUp(self):
        super().setUp()
        self.send_runs(1, 1, 1, 8, branch="main")
        self.send_lines("bad", 5, 8, 77, commit="c4", branch="main")

    def test_a_fix_on_a_branch_changes_only_its_own_advice(self):
        for commit in ("f1", "c4"):  # the second has not been committed yet
            for number in range(25):
                self.send_run(6, 1, run=f"try-{commit}-{number}", commit=commit, branch="fix")
            self.send_lines(f"fixed-{commit}", 7 + (commit == "c4"), 1, 78, commit=commit,
                            branch="fix")
            for filters in ({}, {"run": "r4"}, {"commit": "c4"}, {"branch": "main"},
                            {"since": at(6)}):
                self.assertEqual(self.advice(**filters), ("bad", True, "Loads at k.cu"), filters)
            self.assertEqual(self.advice(run=f"try-{commit}-0"), (f"fixed-{commit}", True, ""))
        self.assertEqual(self.advice(branch="fix"), ("fixed-c4", True, ""))

    def test_a_run_keeps_the_lines_of_its_commit_when_the_baseline_moves_on(self):
        self.send_run(6, 1, branch="main")
        self.send_lines("later", 7, 1, 78, commit="c6", branch="main")
        self.assertEqual(self.advice(), ("later", True, ""))
        self.assertEqual(self.advice(run="r4"), ("bad", True, "Loads at k.cu"))
        self.assertEqual(self.advice(run="r3"), (None, False, ""))

    def test_a_run_takes_the_lines_of_a_clean_checkout_of_its_commit(self):
        self.send_lines("clean", 6, 1, 76, commit="c3", branch="detached")
        self.send_lines("edited", 7, 8, 77, commit="c3", branch="detached+dirty")
        self.assertEqual(self.advice(run="r3"), ("clean", True, ""))
        self.assertEqual(self.advice(), ("bad", True, "Loads at k.cu"))


class UnnamedCodeTest(AdviceTestCase):
    def test_a_kernel_that_only_a_branch_has_gets_that_branchs(self):
        self.send_run(1, 8, branch="new")
        self.send_lines("lines", 2, 8, 77, branch="new")
        self.assertEqual(self.advice(), ("lines", True, "Loads at k.cu"))

    def test_without_commits_a_run_is_shown_the_next_lines_but_not_advised_by_them(self):
        self.send_lines("before", 0, 1, 76)
        self.send_run(1, 8, commit=None)
        self.send_lines("next", 2, 8, 77)
        self.send_lines("last", 3, 1, 78)
        self.assertEqual(self.advice(run="r1"),
                         ("next", False, "Loads conflict 8-way (--lines finds them)"))

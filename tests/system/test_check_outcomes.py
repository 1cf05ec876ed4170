"""A check passes only for what it compared: its outcomes, its bases and its policy."""

import gzip
import json
import random
import re
import shutil
import subprocess
import unittest

from harness import COLUMNS, DATA, TRANSPOSE, bankwatch, batch, environment, launch
from runs import RunsTestCase, named
from test_check import LEAVE

CASES = DATA / "cases"
TEN = named(*"abcdefghij")


def rows_of(*degrees):
    return [launch(degree, index) if degree else [index, 0, 26_000] + [None] * 4
            for index, degree in enumerate(degrees)]


class OutcomeTestCase(RunsTestCase):
    def files(self, base, head, *flags):
        return bankwatch("check", "--base", self.saved("base.jsonl", base),
                         "--head", self.saved("head.jsonl", head), *flags, cwd=self.folder)

    def check(self, run, *flags):
        return self.command("check", "--run", run, *flags, cwd=self.folder)


class OutcomeTest(OutcomeTestCase):
    def test_a_slower_kernel_fails_whatever_became_of_its_shape(self):
        for head in ("more-work", "new-tile"):
            self.assert_ends(bankwatch("check", "--base", CASES / "gate-base.jsonl", "--head",
                                       CASES / f"gate-{head}.jsonl", "--max-slowdown", "5%"),
                             1, "+200%")
        for name, base, head in [
                ("a little more work", launch(), launch(requests=106_000, duration_ns=28_000)),
                ("no shared memory", launch(requests=0), launch(requests=0, duration_ns=78_000))]:
            with self.subTest(name):
                self.assert_ends(self.files(batch([base]), batch([head]), "--max-slowdown", "5%"),
                                 1, "slower than the limit")

    def test_one_shape_is_not_averaged_away(self):
        base, head = (CASES / f"gate-shapes-{side}.jsonl" for side in ("base", "head"))
        self.assert_ends(bankwatch("check", "--base", base, "--head", head), 1, "32.00")
        self.assert_ends(bankwatch("check", "--head", head, "--max-degree", 1.5), 1, "limit")
        self.assert_ends(bankwatch("check", "--head", base, "--max-degree", 1.5), 0, "PASSED")
        kernels = [{**TRANSPOSE, "grid": [grid, 1, 1]} for grid in range(1, 61)]
        base, head = (batch([launch(kernel=index, duration_ns=slow if index == 7 else 26_000)
                             for index in range(60)] * 3, kernels=kernels, method="exact")
                      for slow in (26_000, 78_000))
        self.assert_ends(self.files(base, head, "--max-slowdown", "5%"), 1, "+200%")

    def test_a_rerun_stays_red_until_the_next_commit_or_an_acceptance(self):
        for name, commits in [("commits", "aabbbc"), ("none", [None] * 6)]:
            statuses = []
            for number, commit in enumerate(commits):
                self.send_run(number, 1 if number < 2 else 8, workload=name, commit=commit)
                found = self.daemon.items("regressions", workload=name)
                if number == 5:
                    self.daemon.post(f"regressions/{found[0]['id']}/accept")
                statuses.append(self.check(f"r{number}", "--workload", name).returncode)
            self.assertEqual(statuses, [0, 0, 1, 1, 1, 0], name)

    def test_a_retry_that_is_run_otherwise_does_not_start_a_baseline(self):
        for name, usual, retry, status, words in [
                ("attempt", {"labels": {"attempt": "1"}}, {"labels": {"attempt": "2"}}, 1, "rose"),
                ("pool", {"labels": {"pool": "a"}}, {"labels": {"pool": "b"}}, 2, "earlier run"),
                ("model", {}, {"source": {"gpu_model": "NVIDIA A100"}}, 2, "earlier run")]:
            self.send_runs(1, 1, 1, workload=name, **usual)
            self.send_run(4, 8, workload=name, **usual)
            for number in (5, 6):
                self.send_run(number, 8, workload=name, commit="c4", **retry)
                self.assert_ends(self.check(f"r{number}", "--workload", name), status, words)
        self.send_runs(1, 1, 1, workload="sweep", labels={"tile": "16"})
        self.send_run(4, 8, workload="sweep", commit="c3", labels={"tile": "32"})
        self.assert_ends(self.check("r4", "--workload", "sweep"), 0, "this run starts it")

    def test_a_change_that_undoes_an_improvement_fails_however_recent_that_is(self):
        for better_runs in (1, 2, 3):
            name = f"after-{better_runs}"
            self.send_runs(*[2.5] * 12, *[2] * better_runs, workload=name)
            for degree, status in [(2.5, 1), (2, 0)]:
                self.send_run(20, degree, run=f"at-{degree}", workload=name, branch="try")
                self.assertEqual(self.check(f"at-{degree}", "--workload", name).returncode, status)
        self.send_runs(*[2.5] * 12, 2, 2.5, workload="outlier")
        self.send_run(20, 2.5, workload="outlier", branch="try")
        self.assert_ends(self.check("r20", "--workload", "outlier"), 0, "no regression")

    def test_a_replacement_with_far_more_conflicts_does_not_pass(self):
        def run(symbol, degree, block, duration_ns=26_000):
            kernel = {**TRANSPOSE, "symbol": symbol, "block": [block, 1, 1]}
            return batch(rows_of(*[1] * 4) + [launch(degree, 4, duration_ns=duration_ns)],
                         kernels=TEN[:4] + [kernel], method="exact")

        for old, new, status, words in [
                ("gemm<64>", run("gemm<128>", 1.5, 512), 1, "that it replaces"),
                ("gemm<64>", run("gemm<128>", 1, 512, 78_000), 0, "slower than the kernel"),
                ("triton_red_fused_sum_3", run("triton_red_fused_sum_4", 1.5, 512), 2,
                 "may replace")]:
            self.assert_ends(self.files(run(old, 1, 256), new), status, words)

    def test_two_parts_of_a_recorded_server_do_not_fail_each_other(self):
        dice = random.Random(2)
        for name in ("serving-base", "serving-longer-prompts"):
            text = gzip.decompress((DATA / "changes" / f"{name}.jsonl.gz").read_bytes())
            windows = re.split(rb"(?m)^(?=\{)", text)[1:]
            for _ in range(10):
                dice.shuffle(windows)
                half = len(windows) // 2
                self.assert_ends(self.files(b"".join(windows[:half]), b"".join(windows[half:]),
                                            "--max-slowdown", "5%"), 2, "NO VERDICT")

    def test_a_first_run_that_was_hardly_measured_says_so(self):
        self.send_run(1, rows_of(1, 0), kernels=TEN[:2])
        self.assert_ends(self.check("r1"), 2, "kernels with 50% of this run's GPU time were not")

    def test_without_commits_a_small_step_stays_red_too(self):
        statuses = []
        for number, degree in enumerate([2, 2, 2.2, 2.2, 2.2, 2.2]):
            self.send_run(number, degree, commit=None)
            statuses.append(self.check(f"r{number}").returncode)
        self.assertEqual(statuses, [0, 0, 1, 1, 1, 1])

    def test_a_slower_replacement_and_a_bad_new_shape_do_not_pass(self):
        def run(*extra, **shape):
            rows = [launch(1, 9 + index, duration_ns=ns) for index, (_, ns) in enumerate(extra)]
            return batch(rows_of(*[1] * 9) + rows, kernels=TEN[:9] + [
                {**TRANSPOSE, "symbol": symbol, **shape} for symbol, _ in extra])

        base = run(("gemm<128>", 26_000))
        for symbol, status, words in [("gemm<64>", 1, "that it replaces"), ("other", 2, "longer")]:
            self.assert_ends(self.files(base, run((symbol, 78_000), block=[64, 1, 1]),
                                        "--max-slowdown", "5%"), status, words)
        head = batch([launch(), launch(32, 1)],
                     kernels=[TRANSPOSE, {**TRANSPOSE, "grid": [7, 1, 1]}])
        self.assert_ends(self.files(batch(), head), 2, "a new shape")

    def test_a_failed_run_does_not_replace_the_file_that_is_its_base(self):
        base = self.saved("base.jsonl", batch())
        for degree, status in [(8, 1), (8, 1), (1.01, 0)]:
            left = self.saved("left", batch([launch(degree)], run="head"))
            result = bankwatch("run", "--check", "--base", base, "--save", base, "--server",
                               self.dead_url(), "--", "sh", "-c", LEAVE, left,
                               env={"TMPDIR": str(self.folder), "BANKWATCH_LIBRARY": __file__})
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertEqual(base.read_bytes() == left.read_bytes(), status == 0)

    def test_only_a_run_that_starts_the_baseline_passes_without_one(self):
        self.send_run(1, 1, branch="develop")
        self.send_run(2, 1, branch="detached")
        self.assert_ends(self.check("r1"), 2, "serve --baseline-branches")
        self.assert_ends(self.check("r2"), 2, "--branch main")
        self.assert_ends(self.check("r1", "--max-degree", "4"), 2, "no baseline")
        self.assert_ends(self.check("r1", "--allow-new"), 0, "a new one is allowed")
        self.send_run(3, 1, branch="main")
        self.assert_ends(self.check("r3"), 0, "this run starts it")
        self.send_run(4, 1, branch="try", method="exact")
        self.send_run(5, 1, branch="try", source={"gpu_model": "NVIDIA A100"})
        for run in ("r4", "r5"):
            self.assert_ends(self.check(run), 2, "on this GPU model and method")

    def test_too_little_compared_is_no_verdict(self):
        whole = batch(rows_of(*[1] * 10), kernels=TEN)
        one = batch(rows_of(1), kernels=TEN[:1])
        for base, head, words in [(whole, one, "1 of the base's 10"),
                                  (one, whole, "1 of this run's 10"),
                                  (whole, batch(rows_of(1, *[None] * 9), kernels=TEN), "1 of this"),
                                  (whole, batch(rows_of(*[1] * 8, 0, 0), kernels=TEN), "80%")]:
            result = self.files(base, head)
            self.assert_ends(result, 2, words)
            self.assertIn("To fix that, ", result.stdout)
            self.assertIsNone(json.loads(self.files(base, head, "--json").stdout)["regressed"])
        self.assert_ends(self.files(one, batch(rows_of(1, 1), kernels=TEN[:2])), 0, "PASSED")
        self.assert_ends(self.files(whole, batch(rows_of(8), kernels=TEN[:1])), 1, "FAILED")

    def test_uncounted_atomics_are_no_verdict(self):
        def both(**fields):
            return batch([launch() + [None] * 2, [0, 0, 26_000] + [None] * 4 + [9_000_000, 10**7]],
                         columns=COLUMNS + ["all_conflicts", "all_wavefronts"], **fields)

        self.assert_ends(self.files(both(), batch()), 2, "counted on one side only")
        self.assert_ends(self.files(batch(method="exact"), both(method="exact")), 2, "one side")
        self.assert_ends(self.files(both(), both()), 0, "PASSED")
        stopped = batch(method="exact", problems=[{"code": "exact_ended"}])
        self.assert_ends(self.files(stopped, stopped), 2, "--method sampled")


class BaseTest(OutcomeTestCase):
    def test_a_branch_or_a_commit(self):
        for number, (degree, branch) in enumerate(
                [(4, "main"), (4, "release/1.2"), (1, "main"), (4, "backport")]):
            self.send_run(number, degree, branch=branch, commit=str(number) * 40)
        self.assert_ends(self.check("r3"), 1, "run r2")
        self.assert_ends(self.check("r3", "--base", "release/1.2"), 0, "run r1")
        self.assert_ends(self.check("r3", "--base", "0000000"), 0, "run r0")
        self.assert_ends(self.check("r3", "--base", "release/9"), 2, "no earlier run")

    @unittest.skipUnless(shutil.which("git"), "git is not installed")
    def test_a_merge_base_or_the_nearest_ancestor_that_ran(self):
        def git(*arguments):
            return subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@invalid",
                                   *arguments], cwd=self.folder, check=True, capture_output=True,
                                  text=True, env=environment(GIT_CONFIG_GLOBAL="/dev/null")).stdout

        def commit(message):
            git("commit", "--allow-empty", "-m", message)
            return git("rev-parse", "HEAD").strip()

        git("init", "--initial-branch=main")
        self.send_run(1, 4, commit=commit("old"), branch="main")
        commit("never ran")
        git("branch", "topic")
        self.send_run(2, 1, commit=commit("better"), branch="main")
        git("checkout", "topic")
        self.send_run(3, 4, commit=commit("topic"), branch="topic")
        self.assert_ends(self.check("r3"), 1, "run r2")
        self.assert_ends(self.check("r3", "--base", "merge-base:main"), 0, "run r1")
        git("tag", "v1", "HEAD~2")
        for base in ("HEAD~2", "v1"):
            self.assert_ends(self.check("r3", "--base", base), 0, "run r1")
        self.assert_ends(self.check("r3", "--base", "merge-base:absent"), 2, "absent")


class PolicyTest(OutcomeTestCase):
    def statuses(self, policy, *flags):
        """On files and on the daemon, for a run in which `a` went from 2 to 3."""
        text = policy if isinstance(policy, bytes) else json.dumps(policy, indent=2).encode()
        self.saved(".bankwatch.json", text)
        return {self.files(*self.runs, *flags).returncode, self.check("r1", *flags).returncode}

    def setUp(self):
        super().setUp()
        self.runs = [batch(rows_of(degree, 1.5), kernels=named("a_kernel", "other"), hours=number,
                           run=f"r{number}") for number, degree in enumerate([2, 3])]
        for body in self.runs:
            self.daemon.send(body)

    def test_limits_and_exceptions(self):
        approved = {"name": "a_kern", "approved_degree": 3, "reason": "x" * 20_000}
        for policy, status in [
                ({}, 1), ({"degree_threshold": "60%"}, 0), ({"kernels": [approved]}, 0),
                ({"kernels": [{**approved, "approved_degree": 2.5}]}, 1),
                ({"kernels": [{"name": "a_kern", "ignore": True}]}, 0),
                ({"kernels": [{"name": "other", "ignore": True}]}, 1),
                ({"kernels": [approved], "max_degree": 2}, 0),
                ({"kernels": [approved], "max_degree": 1.2}, 1),
                ({"kernels": [approved, {"name": "oth", "max_degree": 2}], "max_degree": 1.2}, 0)]:
            self.assertEqual(self.statuses(policy), {status}, policy)
        strict = {"kernels": [approved], "max_degree": 1.2}
        self.assertEqual(self.statuses(strict, "--max-degree", 2), {0})

    def test_what_may_go_uncompared(self):
        self.saved(".bankwatch.json",
                   b'{"max_uncompared":"100%","allow_problems":["other_traffic"]}')
        head = batch([launch(requests=999)], kernels=named("new"),
                     problems=[{"code": "other_traffic"}])
        self.assert_ends(self.files(batch(), head), 0, "PASSED")

    def test_it_is_found_from_below_and_read_as_people_save_it(self):
        text = '{\r\n "degree_threshold": "60 %"\r\n}\r\n\r\n'
        for encoding in ("utf-8-sig", "utf-16"):
            self.assertEqual(self.statuses(text.encode(encoding)), {0}, encoding)
        below = self.folder / "below"
        below.mkdir()
        self.assertEqual(self.command("check", "--run", "r1", cwd=below).returncode, 1)
        (self.folder / ".git").mkdir()
        self.assertEqual(self.command("check", "--run", "r1", cwd=below).returncode, 0)

    def test_the_longest_policy_reaches_the_daemon(self):
        kernels = [{"name": "<" * 90 + str(number), "ignore": True} for number in range(68)]
        self.assertEqual(self.statuses({"degree_threshold": "60%", "kernels": kernels}), {0})

    def test_a_bad_one_is_refused_by_its_cause(self):
        for text, words in [
                ('{"max_slowdown": 5}', 'such as "5%"'), ('{"max_degre": 2}', "unknown field"),
                ('{\n"max_degree": 2,\n}', "line 3"), ("[]", "one JSON object"), ("", "not JSON"),
                ('{"max_degree": 2, "max_degree": 3}', "given twice"),
                ('{"kernels": [{"ignore": true}]}', "with a name"),
                ('{"kernels": [{"name": "a", "ignore": 1}]}', "for kernel a, ignore must"),
                (json.dumps({"kernels": [{"name": "x" * 9000}]}), "8192 bytes")]:
            self.saved(".bankwatch.json", text.encode())
            self.assert_ends(self.check("r1"), 2, words)
        self.assert_ends(self.check("r1", "--policy", "absent.json"), 2, "absent.json")
        reply = self.daemon.request("GET", "/api/v1/compare?head=r1&policy=[]")
        self.assertEqual(reply.status, 400)

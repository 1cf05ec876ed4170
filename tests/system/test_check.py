"""The verdict for CI: /compare, check, and run --check."""

import json
import os
import random
import re
import subprocess
import textwrap

from harness import BUILD, COLUMNS, ROOT, bankwatch, batch, environment, launch, recorded_batches
from runs import RunsTestCase, named

LEAVE = 'cp "$0" "$BANKWATCH_SPOOL/new" && mv "$BANKWATCH_SPOOL/new" "$BANKWATCH_SPOOL/a.jsonl"'
UNMEASURED = [[0, 0, 26_000] + [None] * 4]


class CheckTest(RunsTestCase):
    def files(self, base, head, *flags):
        return bankwatch("check", "--base", self.saved("base.jsonl", base),
                         "--head", self.saved("head.jsonl", head), *flags)

    def test_a_branch_against_the_baseline_or_a_named_run(self):
        self.send_runs(1, 1, 1)
        self.send_run(4, 16, branch="try")
        reply = self.daemon.get("compare", head="r4")
        self.assert_holds(reply, regressed=True, base="r3", base_runs=3, baseline=True)
        self.assert_holds(reply["items"][0], kernel="transpose(float*, float*)", before=1, after=16,
                          regressed=True, kernel_id=self.daemon.items("kernels")[0]["id"])
        self.assert_ends(self.command("check", "--run", "r4"), 1, "transpose")
        self.assertEqual(json.loads(self.command("check", "--run", "r4", "--json").stdout), reply)
        self.assert_ends(self.command("check", "--run", "r3", "--base", "r4"), 0, "improved")
        self.assert_ends(self.command("check", "--run", "r3"), 0, "2 runs of the baseline")
        self.daemon.post("rules", json.dumps({"workload": "transpose", "muted": True}))
        self.assert_ends(self.command("check", "--run", "r4"), 0, "regressed (muted)")

    def test_a_branch_is_not_blamed_for_what_the_baseline_did(self):
        for workload, degree in [("jump", 16), ("step", 1.2)]:
            self.send_runs(1, 1, 1, degree, workload=workload)
            self.send_run(5, degree, workload=workload, branch="try")
            self.assertIs(self.daemon.get("compare", head="r5", workload=workload)["regressed"],
                          False)
        self.send_runs(1, 1, 1, 1.395, workload="near a jump")
        self.send_run(6, 1.405, workload="near a jump", branch="try")
        self.assertIs(self.daemon.get("compare", head="r6")["regressed"], False)
        self.assert_ends(self.command("check", "--run", "r5"), 2, "several workloads")
        self.assert_ends(self.command("check", "--run", "r5", "--base", "a/b.jsonl"), 2, "--head")

    def test_without_a_baseline_or_a_measurement(self):
        self.assert_ends(self.command("check", "--run", "r1"), 2, "have not arrived")
        self.send_run(1, 16)
        self.assertIsNone(self.daemon.get("compare", head="r1")["regressed"])
        self.assert_ends(self.command("check", "--run", "r1"), 0, "no baseline")
        self.assert_ends(self.command("check", "--run", "r1", "--max-degree", "2"), 1, "limit")
        self.send_run(2, UNMEASURED)
        self.assert_ends(self.command("check", "--run", "r2"), 2, "nothing was measured")
        self.assert_ends(self.command("check", "--run", "r2", "--json"), 2, "nothing was measured")
        self.send_run(3, 32, method="exact")
        self.assert_ends(self.command("check", "--run", "r3"), 0, "no baseline")
        self.assert_ends(self.command("check", "--run", "r3", "--base", "r1"), 2, "in common")
        self.assert_ends(self.command("check", "--run", "r1", "--base", "r2"), 2, "in the base")
        for query in ("", "head=r1&max_degree=nan", "head=r1&max_slowdown=-1"):
            self.assertEqual(self.daemon.request("GET", "/api/v1/compare?" + query).status, 400)

    def test_files_give_what_the_daemon_gives(self):
        halves = []
        for name, bodies in [("a", recorded_batches()[:8]), ("b", recorded_batches()[8:])]:
            halves.append([body.replace(b'"gpt2-recorded"', f'"{name}"'.encode())
                           for body in bodies])
            for body in halves[-1]:
                self.daemon.send(body)
        expected = self.daemon.get("compare", head="b", base="a")
        for item in expected["items"]:
            item["kernel_id"] = None
        result = self.files(*map(b"".join, halves), "--json")
        self.assertEqual((result.returncode, json.loads(result.stdout)), (0, expected))
        windows = [b"\xef\xbb\xbf" + b"\n".join(half).replace(b"\n", b"\r\n") + b"\r\n"
                   for half in halves]
        self.assertEqual(self.files(*windows, "--json").stdout, result.stdout)

    def test_it_names_what_went_unmeasured(self):
        problems = [{"code": "other_traffic", "message": "a kernel's <b>atomics</b>"},
                    {"code": "exact_ended"}]
        self.assertNotIn("problems", self.files(batch(), batch()).stdout)
        self.assertNotIn("problems", self.files(batch(problems=problems), batch()).stdout)
        self.assert_ends(self.files(batch(), batch(problems=problems)), 2,
                         "this run had problems:\n- exact_ended: no details\n"
                         "- other_traffic: a kernel's <b>atomics</b>\n")
        self.assert_ends(self.files(batch(), batch(problems=problems), "--markdown"), 2,
                         "\n- `other_traffic`: `a kernel's <b>atomics</b>`\n")
        many = b"".join(batch(problems=[{"code": f"c{number}"}]) for number in range(70))
        self.assert_ends(self.files(batch(), many), 0, "and 59 more")

    def test_files_and_the_daemon_give_one_problem_of_each_code_in_any_order(self):
        chance = random.Random(4)
        for number in range(10):
            problems = [{"code": chance.choice("abcd"), "message": chance.choice([None, *"xyz"])}
                        for _ in range(chance.randrange(1, 12))]
            expected = [{"code": code, "message": min(
                            each["message"] or "" for each in problems if each["code"] == code
                        ) or None} for code in sorted({each["code"] for each in problems})]
            bodies = [batch(run=f"r{number}", problems=[each]) for each in problems]
            for body in reversed(bodies):
                self.daemon.send(body)
            self.assertEqual(self.daemon.get("compare", head=f"r{number}")["head_problems"],
                             expected)
            result = self.files(batch(), b"".join(bodies), "--json")
            self.assertEqual(json.loads(result.stdout)["head_problems"], expected)

    def test_a_rise_that_timing_may_cause_needs_more_launches_or_more_bases(self):
        def check(before, after, launches, method):
            return self.files(*(batch([launch(degree)] * launches, method=method)
                                for degree in (before, after)))

        self.assert_ends(check(1.25, 1.33, 50, "sampled"), 2, "timing may be the cause")
        self.assert_ends(check(1.25, 1.33, 2, "exact"), 2, "12 or more runs of the base")
        self.assert_ends(check(1.25, 1.33, 50, "exact"), 1, "its degree rose")
        self.assert_ends(check(1.25, 1.36, 50, "sampled"), 1, "its degree rose")
        self.assert_ends(check(1.02, 1.08, 1, "sampled"), 1, "its degree rose")
        for bases, outcome in [(11, "no_verdict"), (12, "failed")]:
            self.send_runs(*[1.25] * bases, 1.33, workload=outcome)
            self.assert_holds(self.daemon.get("compare", head=f"r{bases + 1}", workload=outcome),
                              outcome=outcome)

    def test_a_large_rise_fails_though_the_latest_base_lacks_that_sort_of_counter(self):
        columns = ["kernel", "duration_ns", "all_conflicts", "all_wavefronts"]
        for number, conflicts in [(1, 20_000), (2, None), (3, 1_500_000)]:
            self.send_run(number, 1)
            if conflicts:
                self.send_run(number, [[0, 26_000, conflicts, conflicts + 100_000]] * 3,
                              columns=columns)
        self.assert_ends(self.command("check", "--run", "r3"), 1, "its degree rose")

    def test_what_fails_and_what_does_not(self):
        base, slow = batch([launch(2)]), batch([launch(2, duration_ns=40_000)])
        self.assert_ends(self.files(base, batch([launch(2.1)])), 1, "its degree rose")
        self.assert_ends(self.files(base, batch([launch(2.02)])), 0, "1 unchanged")
        self.assert_ends(self.files(base, batch([launch(2, requests=10**7)])), 0, "1 unchanged")
        self.assert_ends(self.files(base, slow), 0, "slower")
        self.assert_ends(self.files(base, slow, "--max-slowdown", "20%"), 1, "+54%")
        self.assert_ends(self.files(batch([[0, 0, 3000, 3, 0, 43, 0]]),
                                    batch([[0, 0, 3000, 30, 0, 70, 0]])), 0, "no regression")
        result = self.files(base, batch([launch(16)], kernels=named("new")))
        for words in ("New kernels raise", "it is not in this run", "the base did not measure it"):
            self.assert_ends(result, 1, words)

    def test_a_kernel_without_shared_memory_does_not_make_two_methods_comparable(self):
        base, head = (batch([launch(degree), launch(kernel=1, requests=0)], method=method,
                            kernels=named("transpose", "copy"))
                      for degree, method in [(1, "sampled"), (16, "exact")])
        for words in ("in common", "2 not compared", "by another method"):
            self.assert_ends(self.files(base, head), 2, words)
        self.assert_ends(self.files(base, base), 0, "2 unchanged")

    def test_a_new_kernel_fails_against_a_base_that_went_on_to_sample(self):
        def part(method, name, degree, count):
            return batch([launch(kernel=1)] + [launch(degree)] * count, method=method,
                         kernels=named(name, "other"))

        clean = part("exact", "old", 1, 9) + part("sampled", "old", 1, 99)
        self.assert_ends(self.files(clean, part("exact", "new", 16, 9)), 1, "New kernels raise")
        for early, late in [(0, 99), (9, 0)]:
            base = part("exact", "old", 16, early) + part("sampled", "old", 16, late)
            self.assert_ends(self.files(base, part("exact", "renamed", 16, 9)), 0, "PASSED")

    def test_the_limit_holds_for_all_traffic_too(self):
        head = self.saved("head.jsonl", batch(
            [launch() + [None] * 2, UNMEASURED[0] + [900_000, 1_000_000]], method="exact",
            columns=COLUMNS + ["all_conflicts", "all_wavefronts"]))
        result = bankwatch("check", "--head", head, "--max-degree", 2, "--json")
        self.assertEqual(result.returncode, 1)
        self.assert_holds(json.loads(result.stdout)["items"][0], figure="all_degree", after=10)
        self.assert_ends(bankwatch("check", "--head", head, "--max-degree", 10), 0,
                         "there is no base")

    def test_bad_files_are_named(self):
        good = batch()
        self.assert_ends(self.files(good, b""), 2, "head.jsonl: it holds no batch")
        self.assert_ends(self.files(good + good[:-9], good), 2, "base.jsonl: in the batch that "
                                                                "starts on line 3")
        self.assert_ends(self.files(good, good.decode().encode("utf-16")), 0, "no regression")
        self.assert_ends(bankwatch("check", "--head", self.folder, "--max-degree", 2), 2,
                         "Is a directory")
        self.assert_ends(bankwatch("check", "--head", "x"), 2, "--base")

    def test_names_stay_text(self):
        name = "`f`<b>|\\|@team\n# x\x1b[2J"
        runs = [batch([launch(degree)], kernels=named(name), workload="*w* | <i>")
                for degree in (1, 16)]
        markdown = self.files(*runs, "--markdown").stdout
        self.assertIn("Workload `*w* | <i>`, run `run-1`", markdown)
        self.assertEqual(markdown.splitlines()[-1],
                         "| regressed | 1.00 | 16.00 | +0% | its degree rose | "
                         r"`` `f`<b>\|\ \|@team\x0a# x\x1b[2J `` |")
        self.assertNotIn("\x1b", self.files(*runs).stdout)


class RunCheckTest(RunsTestCase):
    def run_with(self, *arguments, env=None, **options):
        return bankwatch("run", *arguments, **options, env={
            "TMPDIR": str(self.folder), "BANKWATCH_LIBRARY": __file__,
            "BANKWATCH_SERVER": self.daemon.url, **(env or {})})

    def check(self, rows, *flags, script=LEAVE):
        left = self.saved("left", batch(rows, run="head", hours=9, branch="try"))
        return self.run_with("--check", *flags, "--", "sh", "-c", script, left)

    def test_against_the_daemon(self):
        self.assert_ends(self.check([launch(16)]), 2, "no baseline")
        self.assert_ends(self.check([launch(16)], "--allow-new"), 0, "no baseline")
        self.send_runs(1, 1)
        self.assert_ends(self.check([launch(16)]), 1, "FAILED")
        result = self.check([launch(16)], "--json", "--base", "r1")
        (check,) = json.loads(result.stderr.splitlines()[-1])["checks"]
        self.assert_holds(check, regressed=True, base="r1")
        self.assertEqual(self.check([launch(16)], script=LEAVE + "; exit 7").returncode, 7)
        self.assert_ends(self.check([], script="true"), 2, "nothing was measured")

    def test_against_a_file_with_no_daemon(self):
        base, dead = self.saved("base.jsonl", batch()), self.dead_url()
        self.assert_ends(self.check([launch(16)], "--base", base, "--server", dead), 1, "FAILED")
        self.assert_ends(self.check([launch()], "--base", base, "--server", dead), 0, "PASSED")
        self.assert_ends(self.check(UNMEASURED, "--base", base), 2, "nothing was measured")
        self.assert_ends(self.check([], "--base", "absent.jsonl", script="exit 7"), 2, "absent")
        self.assert_ends(self.run_with("--base", base, "true"), 2, "need --check")

    def test_it_waits_for_delivery(self):
        self.assert_ends(self.check([launch()], "--server", self.dead_url(), "--timeout", "1s"), 2,
                         "have not arrived")

        def busy_at_first(request):
            if len(proxy.requests) <= 2:
                return 503, {"error": "busy"}
            reply = self.daemon.request("POST" if request.body else "GET", request.path,
                                        request.body)
            return reply.status, reply.json

        proxy = self.server(busy_at_first)
        self.send_run(1, 1)
        self.assert_ends(self.check([launch(16)], "--server", proxy.url), 1, "FAILED")

    def test_the_example_pipelines_scripts(self):
        self.send_runs(1, 1)
        self.saved("benchmark", b'#!/bin/sh\nexec sh -c "$LEAVE" left\n').chmod(0o755)
        for name, degree, status in [("github-actions", 16, 1), ("gitlab-ci", 1, 0)]:
            pipeline = (ROOT / "examples" / "ci" / f"{name}.yml").read_text()
            script = re.search(r'(?s)\|\n( +(export|status).*?exit "\$status")', pipeline)[1]
            self.saved("left", batch([launch(degree)], run=name, hours=9, branch="try"))
            result = subprocess.run(
                ["bash", "-ec", textwrap.dedent(script)], cwd=self.folder, capture_output=True,
                text=True, env=environment(
                    PATH=f"{BUILD}:{os.environ['PATH']}", LEAVE=LEAVE, TOKEN="t" * 32,
                    RUNNER_TEMP=str(self.folder), GITHUB_STEP_SUMMARY="summary.md",
                    BANKWATCH_LIBRARY=__file__, BANKWATCH_SERVER=self.daemon.url,
                    BANKWATCH_RUN=name, BANKWATCH_WORKLOAD="transpose"))
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertRegex((self.folder / "verdict.md").read_text(),
                             "^### Bankwatch " + ("FAILED" if status else "PASSED"))

    def test_it_uses_one_method_throughout(self):
        result = self.run_with("--check", "sh", "-c",
                               'echo "$BANKWATCH_METHOD/$BANKWATCH_ONE_METHOD"')
        self.assertRegex(result.stdout, r"^(sampled/|exact/|auto/1$)")

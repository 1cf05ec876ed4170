"""Runs that could not be measured count in every verdict and coverage figure."""

import json
import random

from harness import DaemonTestCase, at, bankwatch, batch, launch

FORBIDDEN = [{"code": "counters_forbidden", "message": "only administrators may"}]
LEAVE = 'for file; do cp "$file" "$BANKWATCH_SPOOL"; done'


def clean(**fields):
    return batch([launch(1)] * 3, **fields)


def forbidden(**fields):
    return batch([], problems=FORBIDDEN, **fields)


class CoverageTest(DaemonTestCase):
    def top(self, *flags):
        return bankwatch("top", "--server", self.daemon.url, *flags).stdout

    def assert_covers(self, figures, share, hours, verdict):
        self.assertAlmostEqual(figures["measured_share"], share)
        self.assertEqual((figures["unmeasured_gpu_hours"], figures["verdict"]), (hours, verdict))

    def test_one_measured_run_beside_thirty_forbidden_ones(self):
        self.daemon.send(clean(user="ada"))
        for number in range(30):
            self.daemon.send(forbidden(run=f"blind-{number}", workload="blind", user="ada"))
        for figures in [self.daemon.get("kernels")["total"],
                        self.daemon.get("kernels", q="transpose")["total"],
                        self.daemon.get("workloads")["total"],
                        self.daemon.get("workloads", q="transpose")["total"],
                        *self.daemon.items("totals", group_by="user"),
                        *self.daemon.items("totals", group_by="host"),
                        *self.daemon.items("timeline")]:
            self.assert_covers(figures, 1 / 31, 30, "too_little_measured")
        self.assert_covers(self.daemon.get("runs/blind-0"), None, 1, "not_measured")
        self.assert_covers(self.daemon.get("runs/run-1"), 1, 0, "nothing_worth_fixing")
        self.assertEqual(self.top().splitlines()[:3], [
            "conflicts cost at most 0% of the GPU time that was measured: too little for a verdict",
            "measured 3 of 3 recorded launches, standing for about 3% of GPU time",
            "30 GPU-hours, whole or begun, could not be measured"])
        self.assertIn("nothing worth fixing", self.top("--workload", "transpose"))
        metrics = self.daemon.request("GET", "/metrics?since=0").text
        self.assertIn("\nbankwatch_measured_ratio 0.03225", metrics)
        self.assertIn('\nbankwatch_workload_measured_ratio{workload="blind"} 0\n', metrics)

    def test_an_hour_counts_once_in_any_order_and_not_if_it_has_launches(self):
        remark = [{"code": "bad_setting"}]
        for seed in range(5):
            run = f"r{seed}"
            bodies = [make(run=run, hours=hours + minutes / 60) for minutes in (1, 2)
                      for make, hours in [(clean, 0), (forbidden, 0), (forbidden, 1), (clean, 2)]]
            bodies += [batch([], run=run, hours=3, problems=remark), batch([], run=run, hours=4)]
            random.Random(seed).shuffle(bodies)
            for body in bodies:
                self.daemon.send(body)
            self.assert_covers(self.daemon.get(f"runs/{run}"), 2 / 3, 1, "too_little_measured")
        self.assert_covers(self.daemon.get("kernels", since=at(2))["total"], 1, 0,
                           "nothing_worth_fixing")

    def test_a_few_short_ones_leave_the_verdict_on_a_long_run(self):
        kernels = [{"symbol": "k", "grid": [132, 1, 1], "represents": 99 * 3600 - 1}]
        self.daemon.send(batch([[0, 0, 10**9, 0, 0, 100, 100]], kernels=kernels))
        self.daemon.send(forbidden(run="blind"))
        self.assert_covers(self.daemon.get("kernels")["total"], 0.99, 1, "nothing_worth_fixing")

    def test_a_run_with_forbidden_ranks_in_its_own_report_and_the_daemons(self):
        files = [self.folder / f"{rank}.jsonl" for rank in range(4)]
        for rank, file in enumerate(files):
            file.write_bytes((forbidden if rank else clean)(source={"rank": rank}))

        def report(*flags):
            return bankwatch("run", "--server", self.daemon.url, *flags, "--", "sh", "-c", LEAVE,
                             "sh", *files, env={"BANKWATCH_LIBRARY": __file__},
                             cwd=self.folder).stderr

        self.assertRegex(report(), "too little for a verdict\n.* about 25% of GPU time\n3 GPU-")
        self.assertEqual(json.loads(report("--json"))["total"]["measured_share"], 0.25)
        self.assert_covers(self.daemon.get("runs/run-1"), 0.25, 3, "too_little_measured")

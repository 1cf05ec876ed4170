"""The web page as an operator asks why a host is not measured."""

import json
import random
import subprocess
import sys
import time

from harness import ROOT, DaemonTestCase, batch, launch, wait_for
from page.case import NOW_HOURS, PageTestCase
from page.demo_fleet import BUSY, FORBIDDEN
from ranks import send_rank, send_run_and_await


class FleetTest(PageTestCase, DaemonTestCase):
    def test_a_large_fleet_shows_its_worst_hosts_first(self):
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        for gpu in range(2008):
            self.daemon.send(batch([launch(32 if gpu // 8 == 200 else 1)], time=now,
                                   source={"host": f"n{gpu // 8}", "gpu_uuid": f"GPU-{gpu}"}))
        for host in range(251):
            self.daemon.post("heartbeats", json.dumps({"host": f"n{host}"}))
        self.open()
        self.assertIn("2,008 GPUs on 251 hosts", self.browser.text("#fleet"))
        self.assertEqual(len(self.browser.texts(".host")), 24)
        self.assertEqual(len(self.browser.texts("[data-key=n200] .level-3")), 8)
        self.browser.click("a.host", "n200")
        self.assertIn("GPU-160", self.browser.hover(".hosts .cell"))

    def test_a_run_names_its_straggler(self):
        chance = random.Random(1)
        for run, factors in (("even", [1, 1, 1]), ("uneven", [1, 1, 1.3])):
            for rank, factor in enumerate(factors):
                send_rank(self.daemon, rank, chance, run=run, factor=factor, hours=NOW_HOURS - 1)
        self.open("runs/uneven")
        self.assertRegex(self.browser.text("#stragglers"), r"rank 2 on node0 \(\+(29|30|31)%\)")
        self.assertEqual([row["Rank"] for row in self.browser.rows("ranks")], ["2", "0", "1"])
        self.assertRegex(self.browser.text("#ranks .badge.bad"), r"^\+(29|30|31)%$")
        self.assert_fits()
        self.open("runs/even")
        self.assertEqual(len(self.browser.rows("ranks")), 3)
        self.assertEqual(self.browser.texts("#stragglers, #ranks .badge"), [])

    def test_the_straggler_of_several_runs_is_named_with_a_fix(self):
        for run in ("r1", "r2"):
            send_run_and_await(self.daemon, self.daemon, random.Random(run), [1, 1.3, 1], run=run,
                               hours=NOW_HOURS - 1)
        self.daemon.post("heartbeats", json.dumps({"host": "node0"}))
        self.open("fleet")
        self.assertRegex(self.browser.text(".reasons li"),
                         r"(?s)several runs: node0 \(1 of 3 GPUs\).*Fix: .*nvidia-smi")
        self.browser.click(".reasons a", "node0")
        (slow,) = [row for row in self.browser.rows("gpus") if row["Reason"]]
        self.assertIn("GPU-0001", slow["GPU"])
        self.assertIn("2 of its latest runs", slow["Reason"])

    def test_each_cause_and_fix_is_there_past_a_thousand_troubled_gpus(self):
        for gpu in range(1040):
            self.daemon.send(batch([], hours=NOW_HOURS,
                                   problems=[BUSY if gpu < 1032 else FORBIDDEN],
                                   source={"host": f"n{gpu // 8}", "gpu_uuid": f"GPU-{gpu:04}"}))
        for host in range(131):
            self.daemon.post("heartbeats", json.dumps({"host": f"n{host}"}))
        self.open("fleet")
        busy, forbidden = self.browser.texts(".reasons li")
        self.assertRegex(busy, r"(?s)DCGM.* and 123 more\s+Fix: .*dcgmi profile --pause")
        self.assertRegex(forbidden, r"(?s)n129 \(8 of 8 GPUs\).*Fix: .*CAP_PERFMON")
        self.browser.click(".reasons a", "123 more")
        self.assertEqual(len(self.browser.texts(".reasons a")), 129)
        self.browser.click("#hosts .pager a", "Show all 129")
        self.assertEqual({row["Status"] for row in self.browser.rows("hosts")}, {"Unmeasurable"})
        self.browser.click(".chip", "counters_busy")
        self.browser.choose("Status", "idle")
        self.assertEqual(self.names("hosts"), ["n130"])

    def test_the_rarer_reasons_open_too(self):
        for host in range(10):
            self.daemon.send(batch([], hours=NOW_HOURS, problems=[{"code": f"odd_{host}"}],
                                   source={"host": f"n{host}", "gpu_uuid": f"GPU-{host}"}))
            self.daemon.post("heartbeats", json.dumps({"host": f"n{host}"}))
        self.open()
        self.browser.click(".reasons a", "And 5 other reasons")
        self.assertEqual(len(self.browser.texts(".reasons .fix")), 10)

    def test_a_gpu_that_cannot_be_measured_stands_out_though_it_is_outside_the_range(self):
        self.daemon.send(batch([], hours=NOW_HOURS - 50, problems=[FORBIDDEN]))
        self.daemon.post("heartbeats", json.dumps({"host": "node1"}))
        self.open("?since=24h")
        self.assertIn("this GPU's counters: node1", self.browser.text(".reasons"))
        self.assertIn("Unmeasurable: only", self.browser.hover(".hosts .cell.unmeasurable"))
        self.browser.click(".reasons a", "node1")
        (gpu,) = self.browser.rows("gpus")
        self.assertEqual(gpu["Status"], "Unmeasurable")
        self.assertIn("Only administrators", gpu["Reason"])


class DemonstrationTest(DaemonTestCase):
    def test_the_made_up_fleet_keeps_running_after_its_command_has_returned(self):
        subprocess.run([sys.executable, ROOT / "tests/system/page/demo_fleet.py", "--period", "0.5",
                        "--server", self.daemon.url], check=True, capture_output=True)

        def heard():
            (host,) = self.daemon.items("hosts", host="gpu-01")
            return host["last_seen"], host["last_heartbeat"]
        first = heard()
        wait_for(lambda: all(now != then for now, then in zip(heard(), first)), "more of it")

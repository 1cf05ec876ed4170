"""A GPU that is the straggler in several runs."""

import random
import shutil
import subprocess
import time

from harness import START, bankwatch, wait_for
from ranks import send_run_and_await
from teams import TeamsTestCase

NOW_HOURS = (time.time() - START.timestamp()) / 3600
SERIES = 'bankwatch_slow_gpu_slowdown_ratio{host="node0",gpu_uuid="GPU-0002"}'


class SlowGpuTest(TeamsTestCase):
    def send(self, run, factor, age_hours, client=None):
        """GPU 2 of three takes `factor` times as long."""
        send_run_and_await(client or self.vision, self.daemon, random.Random(run), [1, 1, factor],
                           run=run, hours=NOW_HOURS - age_hours)
        self.site.post("heartbeats", {"host": "node0"})

    def named(self, client):
        """The API's GPUs, its host and the metrics must agree."""
        slow = {gpu["gpu_uuid"]: gpu["slow_runs"] for gpu in client.items("gpus")
                if gpu["slow_runs"] or gpu["reason"]}
        (host,) = client.items("hosts")
        self.assertEqual([(each["code"], each["gpus"]) for each in host["reasons"]],
                         [("straggler", 1)] * len(slow))
        self.assertEqual(host["status"] == "degraded", bool(slow))
        text = client.request("GET", "/metrics").text
        self.assertIn(f"\nbankwatch_slow_gpus {len(slow)}\n", text)
        self.assertEqual(SERIES in text, bool(slow))
        return slow

    def test_two_runs_name_it_and_one_at_full_speed_clears_it(self):
        self.send("r1", 1.3, 9)
        self.assertEqual(self.named(self.site), {})
        self.send("r2", 1.3, 8)
        self.assertEqual(self.named(self.site), {"GPU-0002": 2})
        (gpu,) = self.site.items("gpus", gpu_uuid="GPU-0002")
        self.assertIn("nvidia-smi", gpu["reason"]["fix"])
        text = self.site.request("GET", "/metrics").text
        self.assertAlmostEqual(float(text.split(SERIES)[1].split()[0]), 0.3, delta=0.03)
        if shutil.which("promtool"):
            subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
        result = bankwatch("gpus", "--server", self.daemon.url,
                           "--token-file", self.folder / "read")
        self.assertRegex(result.stdout, r"(?s)node0 +2 +2 [^\n]*GPU-0002\n\nstraggler, .*fix: ")

        self.send("r3", 1, 7)
        self.assertEqual(self.named(self.site), {})
        self.site.request("DELETE", "runs/r3")
        self.assertEqual(self.named(self.site), {"GPU-0002": 2})
        self.assertEqual(len(self.daemon.sql("SELECT 1 FROM slowdowns")), 6)

    def test_a_team_knows_only_of_its_own_runs(self):
        self.send("r1", 1.3, 9)
        self.send("r2", 1.3, 8, self.speech)
        self.send("r3", 1.3, 7, self.speech)
        self.assertEqual([self.named(client) for client in (self.vision, self.speech, self.site)],
                         [{}, {"GPU-0002": 2}, {"GPU-0002": 3}])

    def test_runs_of_long_ago_do_not_name_it(self):
        self.send("r1", 1.3, 24 * 40)
        self.send("r2", 1.3, 24 * 9)
        self.send("r3", 1.3, 24 * 8)
        self.assertEqual(self.named(self.site), {})
        self.send("r4", 1.3, 1)
        self.assertEqual(self.named(self.site), {"GPU-0002": 3})

    def test_it_outlasts_the_single_launches(self):
        self.send("r1", 1.3, 9)
        self.send("r2", 1.3, 8)
        self.daemon.stop()
        self.daemon.sql("DELETE FROM launches")
        self.daemon.sql("UPDATE compared_runs SET due_ns = 0, last_ns = 0")
        self.daemon.start()
        wait_for(lambda: not self.daemon.sql("SELECT 1 FROM compared_runs WHERE due_ns = 0"),
                 "another comparison")
        self.assertEqual(self.named(self.site), {"GPU-0002": 2})

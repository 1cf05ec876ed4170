"""Lists by GPU time, and bankwatch runs, workloads and gpus."""

import json
import random

from harness import DaemonTestCase, bankwatch, batch, launch, recorded_batches
from test_tables import kernels


class ListTestCase(DaemonTestCase):
    def command(self, *arguments):
        result = bankwatch(*arguments, "--server", self.daemon.url)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout


class GpuTimeTest(ListTestCase):
    def test_every_page_under_every_filter_is_in_order(self):
        chance = random.Random(1)
        for number in range(40):
            rows = [launch(chance.choice([1, 2, 8]), kernel,
                           duration_ns=chance.choice([None, chance.randrange(1, 10**6) * 1000]))
                    for kernel in range(3)]
            self.daemon.send(batch(rows, kernels=kernels(*chance.sample("abcdef", 3)),
                                   run=f"r{number}", workload=f"w{number % 13}", hours=number,
                                   user=f"u{number % 3}"))
        for route in ("kernels", "workloads", "totals"):
            for filters in ({}, {"user": "u1"}, {"q": "a"}, {"gpu_uuid": "GPU-1"},
                            {"since": "2025-03-01T20:00Z"}):
                with self.subTest(route=route, **filters):
                    by_loss = self.daemon.items(route, **filters)
                    by_time = self.daemon.items(route, sort="gpu_time", limit=4, **filters)
                    self.assertCountEqual(by_time, by_loss)
                    self.assertNotEqual(by_time, by_loss)
                    seconds = [item["gpu_seconds"] or -1 for item in by_time]
                    self.assertEqual(seconds, sorted(seconds, reverse=True))

    def test_an_order_that_a_list_lacks_and_the_cursor_of_another_are_refused(self):
        self.daemon.send(batch([launch(2), launch(4, 1)], kernels=kernels("a", "b")))
        cursor = self.daemon.get("kernels", limit=1)["next"]
        for path in (f"kernels?sort=gpu_time&cursor={cursor}", "workloads?sort=workload",
                     "totals?sort=workload", "kernels?sort=time"):
            self.assertEqual(self.daemon.request("GET", "/api/v1/" + path).status, 400, path)
        result = bankwatch("top", "--sort", "workload", "--server", self.daemon.url)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("--sort must be cost or gpu_time", result.stderr)

    def test_top_shows_kernels_without_conflicts_too(self):
        self.daemon.send(batch([launch(32, duration_ns=100_000), *[launch(1, 1, 1, 450_000)] * 2],
                               kernels=kernels("lossy", "long")))
        self.assertNotIn("long", self.command("top"))
        self.assertRegex(self.command("top", "--sort", "gpu_time"),
                         r"900 us +90\.0% +450 us +1\.00  long\n"
                         r".* 100 us +10\.0% +100 us +32\.00  lossy\n$")
        self.assertRegex(self.command("top", "--sort", "gpu_time", "--limit", 1),
                         r"90\.0% .*long\n\nthere are more")
        self.assertEqual(json.loads(self.command("top", "--sort", "gpu_time", "--json")),
                         self.daemon.get("kernels", sort="gpu_time"))


class CommandsTest(ListTestCase):
    def setUp(self):
        super().setUp()
        self.daemon.send(batch([launch(32)], run="r1", workload="lossy", user="u1"))
        self.daemon.send(batch([launch(1, duration_ns=10**9)], run="r2", workload="long", hours=1,
                               user="u2", source={"host": "node2", "gpu_uuid": "GPU-2"},
                               problems=[{"code": "window_lost", "message": "too fast"}]))

    def test_runs(self):
        self.assertRegex(self.command("runs"),
                         r"(?s)^2 runs\n.*01:00:00Z +1\.00 s +0% +100% +1  u2 +long +r2\n"
                         r".*00:00:00Z +26\.0 us +92% +100% +-  u1 +lossy +r1\n$")
        self.assertRegex(self.command("runs", "--limit", 1), r"r2\n\nthere are more")
        self.assertEqual(self.command("runs", "--user", "u9"), "0 runs\nwith --user u9\n")

    def test_workloads(self):
        self.assertRegex(self.command("workloads"), r"(?s)^conflicts cost .* lossy\n.* long\n$")
        self.assertRegex(self.command("workloads", "--sort", "gpu_time"), r" long\n.* lossy\n$")
        self.assertIn("nothing was measured", self.command("workloads", "--user", "u9"))

    def test_gpus_and_each_cause_once(self):
        output = self.command("gpus")
        self.assertRegex(output, r"node1 +0 .* r1 +GPU-1\nnode2 +0 .* r2 +GPU-2\n")
        self.assertEqual(output.count("fix: start bankwatch ship"), 1)
        self.assertRegex(self.command("gpus", "--status", "measuring"), "^0 GPUs\n")

    def test_json_is_the_apis_with_the_filters(self):
        for name in ("runs", "workloads", "gpus"):
            reply = json.loads(self.command(name, "--json", "--host", "node2", "--user", "u2"))
            self.assertEqual(reply, self.daemon.get(name, host="node2", user="u2"))
            self.assertEqual(len(reply["items"]), 1)

    def test_a_training_run_beside_them_fits(self):
        for body in recorded_batches():
            self.daemon.send(body)
        for arguments in (["runs"], ["workloads"], ["gpus"], ["top", "--sort", "gpu_time"]):
            table = self.command(*arguments).split("\nno_shipper, as on")[0]
            self.assertLessEqual(max(map(len, table.splitlines())), 100, table)

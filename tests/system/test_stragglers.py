"""A GPU's slowdown within a run, on windows of real training."""

import json
import random

from harness import TRANSPOSE, DaemonTestCase, at, bankwatch, batch, launch
from ranks import WINDOWS, await_folding, send_rank, source_of, window
from teams import TeamsTestCase


def slowdowns(client, run="run-1", **filters):
    await_folding(getattr(client, "daemon", client))
    return [gpu["slowdown"] for gpu in client.items("gpus", run=run, **filters)]


class SlowdownTest(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.chance = random.Random(1)

    def send(self, *factors, first=0, **options):
        for rank, factor in enumerate(factors, first):
            send_rank(self.daemon, rank, self.chance, factor=factor, **options)

    def send_kernel(self, rank, durations_ns, requests=100_000, **fields):
        self.daemon.send(batch([launch(requests=requests, duration_ns=ns) for ns in durations_ns],
                               **{"source": source_of(rank), **fields}))

    def assert_slowdowns(self, expected, run="run-1", **filters):
        found = slowdowns(self.daemon, run, **filters)
        self.assertEqual([each is None for each in found], [each is None for each in expected])
        for actual, wanted in zip(found, expected):
            self.assertAlmostEqual(actual, wanted, delta=0.025, msg=found)

    def command(self, *flags):
        result = bankwatch("gpus", *flags, "--server", self.daemon.url)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_one_of_eight_is_slower(self):
        self.send(1, 1, 1, 1, 1, 1.3, 1, 1)
        self.assert_slowdowns([0, 0, 0, 0, 0, 0.3, 0, 0])
        gpus = self.daemon.items("gpus", run="run-1")
        self.assertEqual([gpu["rank"] for gpu in gpus if gpu["straggler"]], [5])
        self.assertEqual(self.daemon.items("gpus", run="run-1", limit=3), gpus)
        self.assertEqual(self.daemon.items("gpus", run="run-1", gpu_uuid="GPU-0005"), [gpus[5]])
        self.assertEqual({(gpu["slowdown"], gpu["straggler"]) for gpu in self.daemon.items("gpus")},
                         {(None, None)})
        self.assertRegex(self.command("--run", "run-1"),
                         r"(?s)^1 straggler, .* among 8 GPUs compared\n.*UUID\nnode0 +5 +\+[23]")
        self.assertEqual(self.command("--run", "run-1").count("GPU-000"), 8)
        self.assertEqual(json.loads(self.command("--run", "run-1", "--json"))["items"], gpus)

    def test_none_is_slower_whichever_kernels_their_windows_caught(self):
        self.send(*[1] * 8)
        self.assert_slowdowns([0] * 8)
        self.assertRegex(self.command("--run", "run-1"), "^0 stragglers, ")
        for rank, recorded in enumerate(WINDOWS):
            self.daemon.send(window(recorded, rank, self.chance, run="one-each"))
        self.assert_slowdowns([0] * 16, "one-each")

    def test_few_gpus_and_very_slow_ones(self):
        for factors, expected in [((1, 1.3), (-0.23, 0.3)), ((1, 1, 1.3), (0, 0, 0.3)),
                                  ((1, 1, 1, 1.3, 3), (0, 0, 0, 0.3, 2)), ((1,), (None,))]:
            self.send(*factors, run=f"of-{len(factors)}")
            self.assert_slowdowns(expected, f"of-{len(factors)}")

    def test_a_low_clock_slows_only_some_kernels(self):
        def factor(symbol):
            return 1.4 if symbol.startswith(("nvjet", "cudnn")) else 1

        for rank in range(4):
            for recorded in WINDOWS[:8]:
                self.daemon.send(window(recorded, rank, self.chance, factor if rank == 3 else 1))
        rows = [(row[2], factor(header["kernels"][row[0]]["symbol"]))
                for header, *rows in WINDOWS[:8] for row in rows]
        truth = sum(ns * scale for ns, scale in rows) / sum(ns for ns, _ in rows) - 1
        self.assert_slowdowns([0, 0, 0, truth])

    def test_waiting_in_nccl_does_not_count(self):
        self.send(1, 1, 1, wait_ns=3_000_000)
        self.send(1.3, first=3, wait_ns=2_400_000)
        self.assert_slowdowns([0, 0, 0, 0.3])

    def test_stages_of_a_pipeline_are_compared_only_among_themselves(self):
        def of_stage(stage):
            return lambda symbol: symbol if "Fill" in symbol else f"stage{stage}_{symbol}"

        self.send(1, 1, 1)
        self.send(2, 2, 2.6, first=3, rename=of_stage(1))
        self.send(1.4, first=6, rename=of_stage(2))
        self.assert_slowdowns([0, 0, 0, 0, 0, 0.3, None])
        self.assertIn("\n1 with too few stored launches", self.command("--run", "run-1"))

    def test_more_work_for_one_kernel_in_the_same_shape_is_no_slow_gpu(self):
        self.send(1, 1, 1, lambda symbol: 10 if "coopA" in symbol else 1,
                  lambda symbol: 1.45 if "coopA_NNT" in symbol else 1)
        self.assert_slowdowns([0] * 5)

    def test_what_is_not_the_same_work_or_is_too_little_cannot_be_told(self):
        slow = [39_000] * 20
        for run, durations, fields in [
                ("same", slow, {}), ("few", slow[:3], {}), ("untimed", [None] * 20, {}),
                ("requests", slow, {"requests": 130_000}), ("method", slow, {"method": "exact"}),
                ("grid", slow, {"kernels": [{**TRANSPOSE, "grid": [264, 1, 1]}]}),
                ("model", slow, {"source": {**source_of(9), "gpu_model": "NVIDIA A100"}})]:
            for rank in range(2):
                self.send_kernel(rank, [30_000] * 20, run=run)
            self.send_kernel(2, durations, run=run, **fields)
            self.assert_slowdowns([0, 0, 0.3 if run == "same" else None], run)
        for rank in range(4):
            self.send_kernel(rank, [self.chance.randrange(10**4, 10**5) for _ in range(20)])
        self.assert_slowdowns([None] * 4)

    def test_it_is_of_the_latest_batches_in_the_range(self):
        for hour, slow_ns in enumerate([39_000, 30_000]):
            for number in range(8):
                for rank, ns in enumerate([30_000, 30_000, slow_ns]):
                    self.send_kernel(rank, [ns] * 2, time=at(hour + number / 60))
        self.assert_slowdowns([0, 0, 0])
        self.assert_slowdowns([0, 0, 0.3], until=at(1))

    def test_the_command_finds_the_straggler_on_the_last_page_of_a_large_run(self):
        for rank in range(1003):
            self.send_kernel(rank, [39_000 if rank == 1002 else 30_000] * 8)
        self.assert_slowdowns([0] * 1002 + [0.3], limit=1000)
        self.assertRegex(self.command("--run", "run-1", "--limit", 2),
                         r"(?s)^1 straggler, .* 1003 GPUs.*UUID\nnode125 +1002 +\+30\.0% [^\n]*\n"
                         r"node0 +0 +\+0\.0% [^\n]*\n\n.*there are more")

    def test_without_single_launches_it_cannot_be_told(self):
        self.daemon.stop()
        self.daemon.flags = ["--run-quota=1"]
        self.daemon.start()
        self.send(1, 1.3, windows=2)
        self.assert_slowdowns([None, None])
        self.assertRegex(self.command("--run", "run-1"), "^2 GPUs, none compared\n")


class TeamsTest(TeamsTestCase):
    def test_another_team_s_run_of_the_same_name_gives_no_peers(self):
        for client, ranks, ns in ((self.vision, [0], 39_000), (self.speech, [1, 2], 30_000)):
            for rank in ranks:
                client.send(batch([launch(duration_ns=ns)] * 20, source=source_of(rank)))
        self.assertEqual(slowdowns(self.vision), [None])
        self.assertEqual(slowdowns(self.site), [None, 0, 0])

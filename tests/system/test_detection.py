"""Each kind of regression and its evidence, and the rules that tune them."""

import json
import re

from harness import ROOT, at, launch
from runs import RunsTestCase, named


def lasting(duration_ns):
    return [launch(duration_ns=duration_ns)] * 3


class DetectionTest(RunsTestCase):
    def test_a_small_step_opens_on_its_third_run_and_blames_the_first(self):
        self.send_runs(2, 2, 2, 2, 2.06, 2.06)
        self.assertEqual(self.verdicts(), [])
        self.send_run(7, 2.06)
        regression = self.only_regression()
        self.assert_holds(regression, kind="conflicts", before=2, after=2.06, first_commit="c5",
                          last_good_commit="c4", gradual=False, within_run=False)
        self.assertGreater(regression["confidence"], 0.99)

    def test_a_method_or_shape_that_few_runs_have_makes_its_streak_too(self):
        for number in range(0, 8 * 15, 15):
            self.send_run(number, 2 if number < 45 else 2.2 if number < 90 else 2, method="exact")
            self.send_runs(*[2] * 14, first=number + 1)
            if number == 75:
                self.assert_holds(self.only_regression(), state="open", first_run="r45",
                                  last_good_run="r30", before=2, after=2.2)
        self.assert_holds(self.only_regression(), state="resolved", resolved_run="r90")
        for number in range(96):
            self.send_run(number, [launch(2 if number < 48 else 2.2, 0, 10_000 << number % 12)],
                          workload="sweep")
        self.assertEqual(self.verdicts(workload="sweep"), [("r48", "open")])

    def test_a_duration_needs_three_runs_and_has_its_stake(self):
        self.send_runs(*map(lasting, [20_000] * 4 + [40_000, 20_000, 25_000, 25_000]))
        self.assertEqual(self.verdicts(), [])
        self.send_run(9, lasting(25_000))
        regression = self.only_regression()
        self.assert_holds(regression, kind="duration", figure="duration_ns", before=20_000,
                          after=25_000, first_run="r7")
        self.assertAlmostEqual(regression["seconds_at_stake"], 3 * 5e-6, delta=1e-10)
        self.assertAlmostEqual(regression["share_at_stake"], 0.2, places=5)
        self.send_runs(*[lasting(20_000)] * 3, first=10)
        self.assert_holds(self.only_regression(), state="resolved", resolved_run="r10")

    def test_a_thousand_ranks_are_one_observation(self):
        self.send_runs(1, 1, 1, 1)
        for rank in range(1000):
            self.send_run(5, [launch(1.2, duration_ns=50_000)], hours=5 + rank / 1000,
                          source={"rank": rank, "gpu_uuid": f"GPU-{rank}"})
        self.assertEqual(self.verdicts(), [])

    def test_a_rebuilt_binary_is_the_same_kernel(self):
        for number, degree in enumerate([8, 8, 8, 16]):
            self.send_run(number, degree, kernels=named(
                f"_ZN43_GLOBAL__N__b6de9c8{number}_10_SoftMax_cu_9f978f6{number}4stepEv"))
        self.assert_holds(self.only_regression(), kind="conflicts", first_run="r3")

    def test_a_new_kernel_that_replaces_an_old_one_is_the_workloads_regression(self):
        self.send_runs(1, 1, 1, kernels=named("old"))
        self.send_runs(16, 16, 16, first=4, kernels=named("new"))
        regression = self.only_regression()
        self.assert_holds(regression, kind="workload", kernel=None, kernel_id=None, before=0,
                          first_commit="c4", last_good_commit="c3", figure="lost_share")
        self.assertAlmostEqual(regression["after"], self.daemon.get("runs/r4")["lost_share"], 4)
        self.send_run(7, 1, kernels=named("old"))
        self.send_run(8, 16, kernels=named("new"))
        self.send_run(9, 16, kernels=named("renamed"))
        self.assertEqual(self.verdicts(), [("r4", "resolved"), ("r8", "resolved")])

    def test_a_change_in_the_middle_of_a_long_run(self):
        for hour in range(72):
            self.send_run(1, 2 if hour < 50 else 2.2, hours=hour)
            if hour % 10 == 0:
                self.assertEqual(len(self.verdicts()), hour > 50)
        self.assert_holds(self.only_regression(), within_run=True, time=at(50), before=2,
                          after=2.2, first_run="r1", state="open")
        self.send_run(2, 2, hours=60)
        self.assertEqual(self.verdicts(), [("r1", "open")])
        self.send_run(3, 2, hours=80)
        self.assert_holds(self.only_regression(), state="resolved", resolved_run="r3")

    def test_what_is_accepted_during_a_run_stays_so_in_the_next(self):
        self.send_run(0, 1)
        for hour in range(1, 8):
            self.send_run(1, 1 if hour < 5 else 4, hours=hour)
        self.accept()
        self.send_runs(4, 16, first=9)
        self.assertEqual(self.verdicts(), [("r1", "accepted"), ("r10", "open"), ("r9", "accepted")])

    def test_the_recorded_removal_of_padding_is_one_regression(self):
        for path in sorted((ROOT / "examples" / "recorded").glob("*.jsonl")):
            for body in re.split(rb"(?m)^(?=\{)", path.read_bytes())[1:]:
                self.daemon.send(body)
        self.assert_holds(self.only_regression(), kind="conflicts", state="open")

    def test_one_slow_run_is_one_run_however_long(self):
        self.send_runs(1, 1, 1)
        for hour in range(4, 30):
            self.send_run(4, lasting(50_000), hours=hour)
        self.assertEqual(self.verdicts(), [])

    def test_a_new_driver_is_part_of_the_evidence(self):
        self.send_runs(1, 4, source={"driver": "570.1"})
        self.send_run(3, 16, source={"driver": "580.2"})
        self.assertEqual([(item["driver_before"], item["driver_after"])
                          for item in self.daemon.items("regressions")],
                         [("570.1", "580.2"), (None, None)])

    def test_the_baselines_branches_are_a_setting(self):
        self.send_runs(1, 16, branch="trunk")
        self.assertEqual(self.verdicts(), [])
        self.restart("--baseline-branches", "release, trunk")
        self.assertEqual(self.verdicts(), [("r2", "open")])
        self.restart()
        self.assertEqual(self.verdicts(), [("r2", "withdrawn")])

    def test_a_branch_may_be_written_as_a_reference(self):
        self.send_run(1, 1, branch="refs/heads/main")
        self.send_run(2, 16, branch="origin/main")
        self.assertEqual(self.verdicts(), [("r2", "open")])

    def test_a_kill_before_the_verdict_loses_nothing(self):
        self.send_runs(1, 16)
        self.daemon.kill()
        self.daemon.start()
        self.assertEqual(self.verdicts(), [("r2", "open")])

    def test_a_new_run_is_judged_without_the_old_evidence(self):
        self.send_runs(*[1] * 100, *[4] * 100)
        self.assertEqual(self.verdicts(), [("r101", "open")])
        self.daemon.stop()
        self.daemon.sql("UPDATE evidence SET conflicts = 9e9 WHERE run_id < 120")
        self.daemon.start()
        self.send_run(201, 1)
        self.assert_holds(self.only_regression(), state="resolved", before=1, after=4)


class RulesTest(RunsTestCase):
    def rules(self, *arguments):
        result = self.command("rules", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_a_kernels_rule_goes_before_its_workloads(self):
        for number, degree in enumerate([1, 1, 1, 2]):
            self.send_run(number, [launch(degree, 0), launch(degree, 1)], kernels=named("a", "b"))
        first = {item["kernel"]: item for item in self.daemon.items("regressions")}
        self.rules("--workload", "transpose", "--degree-threshold", "150%", "--mute")
        table = self.rules("--kernel", first["b"]["kernel_id"], "--degree-threshold", "50%")
        self.assertRegex(table, r"transpose +150% +yes .*\n.*transpose +50% .* b\n")
        self.assertEqual({item["kernel"]: (item["state"], item["muted"])
                          for item in self.daemon.items("regressions")},
                         {"a": ("withdrawn", True), "b": ("open", True)})
        self.rules("--workload", "transpose", "--reset")
        self.assertEqual({item["kernel"]: item for item in self.daemon.items("regressions")}, first)
        (rule,) = json.loads(self.rules("--json"))["items"]
        self.assert_holds(rule, kernel="b", degree_threshold=0.5, muted=None)

    def test_a_lower_threshold_finds_less(self):
        self.send_runs(*map(lasting, [50_000] * 4 + [52_000] * 3))
        self.assertEqual(self.verdicts(), [])
        self.daemon.post("rules", b'\xef\xbb\xbf{"workload":"transpose",\r\n'
                                  b'"duration_threshold":0.03}\r\n\r\n')
        self.assertEqual(self.verdicts(), [("r5", "open")])

    def test_bad_rules_are_refused_by_name(self):
        for body, status, words in [
            ("", 400, "one JSON object"), ('{"muted":true}', 400, "needs a workload"),
            ('{"workload":"w"}', 400, "sets nothing"), ('{"mute":true}', 400, "unknown field"),
            ('{"workload":"w","muted":1}', 400, "true, false or null"),
            ('{"workload":"w","degree_threshold":"5%"}', 400, "0.05 is 5%"),
            ('{"workload":"w","degree_threshold":0}', 400, "degree_threshold must"),
            ('{"kernel_id":"ffffffffffffffff","muted":true}', 400, "kernel_id must"),
            ('{"kernel_id":"0000000000000001","muted":true}', 404, "no kernel"),
        ]:
            reply = self.daemon.request("POST", "/api/v1/rules", body)
            self.assertEqual(reply.status, status, body)
            self.assertIn(words, reply.json["error"])
        self.assertEqual(self.daemon.items("rules"), [])
        result = self.command("rules", "--workload", "w", "--degree-threshold", "5")
        self.assertEqual(result.returncode, 2)
        self.assertIn("such as 5%", result.stderr)

    def test_the_accept_command(self):
        self.send_runs(1, 16)
        self.assertEqual(self.command("accept", self.only_regression()["id"]).returncode, 0)
        self.assertEqual(self.verdicts(), [("r2", "accepted")])
        self.assertEqual(self.command("accept", "../../batches").returncode, 2)

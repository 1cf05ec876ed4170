"""Where the time went, regressions of a workload's time, and what upgrades did."""

import json
import random

from harness import TRANSPOSE, at, bankwatch, batch, launch, wait_for
from runs import RunsTestCase, counted

STEP = {name: (times, 100_000) for name, times in zip("abcdefgh", (1, 2, 3, 4) * 2)}


def slowed(factor):
    return {name: (times, round(ns * factor)) for name, (times, ns) in STEP.items()}


class CountedTestCase(RunsTestCase):
    def bodies(self, number, steps=None, **fields):
        return counted(steps or STEP, **{"run": f"r{number}", "commit": f"c{number}",
                                         "hours": number, **fields})

    def send(self, *histories, first=0, **fields):
        for number, steps in enumerate(histories, first):
            self.send_all(self.bodies(number, steps, **fields))


class DiffTest(CountedTestCase):
    def test_random_changes_are_found_whole_and_split_into_their_parts(self):
        for seed in range(20):
            draw = random.Random(seed)
            base = {f"k{chr(97 + index)}": (draw.randint(1, 5), draw.randint(50, 99) * 1000)
                    for index in range(12)}
            head = {**base, "kb": (base["kb"][0] * 2, base["kb"][1]), "fresh": (7, 3000),
                    "ka": (base["ka"][0], base["ka"][1] + 5000)}
            gone, idle = head.pop("kc"), [draw.randint(0, 10**6) for _ in range(2)]
            files = [self.saved(f"{side}.jsonl", *counted(steps, idle[side], run=f"r{side}"))
                     for side, steps in enumerate([base, head])]
            diff = json.loads(bankwatch("diff", "--base", files[0], "--head", files[1],
                                        "--json").stdout)
            whole = idle[0] + sum(times * ns for times, ns in base.values())
            parts = {"slower": base["ka"][0] * 5000, "more_often": base["kb"][0] * base["kb"][1],
                     "new": 21_000, "gone": -gone[0] * gone[1], "idle": idle[1] - idle[0]}
            self.assertAlmostEqual(diff["change"], sum(parts.values()) / whole, msg=seed)
            for name, ns in parts.items():
                self.assertAlmostEqual(diff["parts"][name], ns / whole, msg=(seed, name))

    def test_a_side_is_a_run_a_commit_a_branch_or_a_period(self):
        self.send(STEP, STEP, commit="0123456789abcdef", branch="main")
        self.send(slowed(2), first=5, branch="fix")
        self.send(slowed(1.25), first=6, branch="fix")
        for base, head, runs in [("r1", "r6", ["r1"]), ("0123456", "c6", ["r1", "r0"]),
                                 ("main", "fix", ["r1", "r0"]),
                                 (f"{at(0)}..{at(1)}", f"{at(6)}..", ["r0"])]:
            diff = self.daemon.get("diff", workload="transpose", base=base, head=head)
            self.assert_holds(diff, base_runs=runs, head_runs=["r6"], largest_part="slower")
            self.assertAlmostEqual(diff["change"], 0.25)
        self.assert_ends(self.command("diff", "--base", "r1", "--head", "r6"), 0,
                         "Time per unit of work: +25.0%")

    def sides(self, base, head):
        diff = self.daemon.get("diff", workload="transpose", base=base, head=head)
        return diff["base_runs"], diff["head_runs"]

    def test_a_branch_is_its_latest_commit_that_ran_alike(self):
        self.send(STEP, STEP, branch="origin/main")
        self.send(STEP, first=2, branch="main", commit="c0")
        self.send(STEP, first=3, branch="main", source={"gpu_model": "A100"})
        self.send(STEP, first=4, branch="fix")
        self.assertEqual(self.verdicts(), [])
        self.assertEqual(self.sides("main", "fix"), (["r1"], ["r4"]))

    def test_a_side_takes_only_the_runs_with_the_settings_of_the_other(self):
        for number in range(6):
            self.send(STEP, first=number, commit=f"c{number // 2}", branch="main",
                      labels={"accum": str(number % 2)})
        for number in (6, 7, 8):
            self.send(STEP, first=number, commit="c9", branch="fix",
                      labels={"accum": str(number - 6)})
        self.assertEqual(self.sides("main", "r6"), (["r4"], ["r6"]))
        self.assertEqual(self.sides(f"..{at(4)}", "r7"), (["r3", "r1"], ["r7"]))
        self.assertEqual(self.sides("r0", "fix"), (["r0"], ["r6"]))
        self.assert_ends(self.command("diff", "--workload", "transpose", "--base", f"..{at(6)}",
                                      "--head", "fix"), 2, "no other run with the labels of fix")

    def test_a_side_has_no_run_of_the_other_or_of_a_changed_checkout(self):
        self.send(STEP, STEP, STEP, commit=None, branch="main")
        self.assertEqual(self.sides("main", "r2"), (["r1", "r0"], ["r2"]))
        self.send(STEP, first=3, commit="c3", job="4411")
        self.send(STEP, first=4, commit="c3", branch="main+dirty")
        self.assertEqual(self.sides("c3", "r2"), (["r3"], ["r2"]))
        self.assertEqual(self.sides("4411", "r2"), (["r3"], ["r2"]))

    def test_the_start_of_two_commits_is_refused(self):
        for number, commit in enumerate(["abcdef10", "abcdef1000", "abcdef1fff", "1234567"]):
            self.send(STEP, first=number, commit=commit)
        for command in (["diff", "--head", "r3"], ["check", "--run", "r3"]):
            self.assert_ends(self.command(*command, "--workload", "transpose", "--base", "abcdef1"),
                             2, "give more digits")
        self.assertEqual(self.sides("abcdef10", "r3"), (["r1", "r0"], ["r3"]))

    def test_a_period_takes_the_baseline_and_runs_that_were_counted_in_it(self):
        self.send(STEP, slowed(1.25), STEP)
        self.send_all(self.bodies(9, slowed(2), hours=1.5, branch="trial"))
        diff = self.daemon.get("diff", workload="transpose", base="r0",
                               head=f"{at(1)}..{at(2.005)}")
        self.assertEqual((diff["head_runs"], round(diff["change"], 6)), (["r1"], 0.25))

    def test_a_rank_that_only_one_side_counted_is_left_out(self):
        self.send(STEP, STEP)
        for number in range(2):
            self.send_all(self.bodies(number, {"stage": (9, 300_000)}, source={"rank": 1},
                                      stretches=3 * number))
        self.assertAlmostEqual(self.daemon.get("diff", base="r0", head="r1")["change"], 0)

    def test_another_gpu_model_is_no_lower_clock(self):
        self.send(STEP)
        self.send(slowed(1.4), first=1, source={"gpu_model": "A100", "clock_mhz": 1410})
        self.assert_holds(self.daemon.get("diff", base="r0", head="r1"), across_gpu_models=True,
                          summary="The largest part is kernels that are slower.")

    def test_kernels_at_a_lower_clock_are_slower_but_have_not_regressed(self):
        self.send(STEP)
        self.send(slowed(1.2), first=1, source={"clock_mhz": 1650})
        check = self.daemon.get("compare", base="r0", head="r1", max_slowdown=0.1)
        self.assertEqual((check["outcome"], {item["verdict"] for item in check["items"]}),
                         ("no_verdict", {"slower"}))

    def test_a_kernel_that_is_as_slow_as_it_often_was_passes(self):
        self.send(*({**STEP, "d": (4, ns)} for ns in [100_000, 118_000, 110_000] * 3 + [100_000]))
        self.send({**STEP, "d": (4, 118_000)}, first=10, branch="fix")
        outcomes = [self.daemon.get("compare", head="r10", max_slowdown=0.1, **base)["outcome"]
                    for base in ({}, {"base": "r9"})]
        self.assertEqual(outcomes, ["passed", "failed"])

    def test_what_is_missing_is_named(self):
        self.send(STEP)
        self.send_run(1, 1)
        for flags, words in [("--base r0", "give both"), ("--base r0 --head a.jsonl", "two files"),
                             ("--base r0 --head main", "name the workload"),
                             ("--base r0 --head x..y --workload transpose", "has no run, branch"),
                             ("--base r0 --head 1d..7d --workload transpose", "ends before it"),
                             ("--base r0 --head r1", "the head has no stretch"),
                             ("--base ./none --head ./none", "cannot read ./none")]:
            self.assert_ends(self.command("diff", *flags.split()), 2, words)
        self.assertIn("not held to the limit: the head has no stretch", self.command(
            "check", "--run", "r1", "--base", "r0", "--max-slowdown", "5%").stdout)

    def test_an_exact_run_counts_only_if_it_is_whole(self):
        for run, count, problems in [("a", 2, []), ("b", 2, []), ("long", 260, []),
                                     ("cut", 1, [{"code": "exact_ended"}])]:
            for _ in range(count):
                self.daemon.send(batch([launch(duration_ns=26_000 * len(run))], run=run,
                                       method="exact", problems=problems))
        self.assertEqual([self.daemon.get("diff", base="a", head=head)["code"]
                          for head in ("b", "long", "cut")], [None, *["partly_counted"] * 2])

    def test_a_run_keeps_few_stretches_whatever_their_order_and_they_go_with_it(self):
        bodies = [body for rank in range(10)
                  for body in counted(STEP, stretches=8, source={"rank": rank})]
        random.Random(1).shuffle(bodies)
        self.send_all(bodies)
        self.assertEqual([tuple(map(int, row)) for row in self.daemon.sql(
            "SELECT count(*), count(DISTINCT lane), count(DISTINCT time_ns) FROM stretches")],
            [(48, 8, 6)])
        self.assertEqual(self.daemon.request("DELETE", "/api/v1/runs/run-1").status, 200)
        self.assertEqual(self.daemon.sql("SELECT id FROM stretches"), [])

    def test_a_damaged_stretch_is_left_out(self):
        self.send(STEP, slowed(1.5))
        self.daemon.sql("UPDATE stretches SET batch = 'x' WHERE id = 1")
        diff = self.daemon.get("diff", base="r0", head="r1")
        self.assertEqual((round(diff["change"], 6), diff["counted"]["base"]["stretches"]), (0.5, 2))


class TimeRegressionTest(CountedTestCase):
    def test_every_kernel_a_little_slower_is_one_regression_in_any_order(self):
        for seed in range(3):
            bodies = [body for number in range(8) for body in
                      self.bodies(number, slowed(1.065 if number > 4 else 1), workload=f"w{seed}")]
            random.Random(seed).shuffle(bodies)
            self.send_all(bodies)
            (found,) = self.daemon.items("regressions", workload=f"w{seed}", state="open")
            self.assert_holds(found, kind="time", first_run="r5", last_good_run="r4", before=1)
            self.assertAlmostEqual(found["after"], 1.065)
        self.assert_ends(self.command("check", "--run", "r5", "--workload", "w0", "--base", "r4",
                                      "--max-slowdown", "5%"), 1, "longer for the same work")

    def test_its_kernels_alert_and_are_accepted_as_one(self):
        receiver = self.server()
        self.restart("--webhook", receiver.url)
        for number in range(10):
            for body in self.bodies(number, slowed(1.3 if number > 5 else 1)):
                self.daemon.send(body)
                self.daemon.await_verdicts()
        whole = self.only_regression()
        parts = self.daemon.items("regressions", kind="duration")
        self.assertEqual([(each["part_of"], each["firing"]) for each in parts],
                         [(whole["id"], False)] * len(STEP))
        self.assertIs(whole["firing"], True)
        wait_for(lambda: "The largest part is kernels that are slower" in str(receiver.requests),
                 "the alert")
        for action, state in [("accept", "accepted"), ("reopen", "open")]:
            self.daemon.post(f"regressions/{whole['id']}/{action}")
            self.assertEqual(self.verdicts(kind="duration"), [("r6", state)] * len(STEP))

    def test_its_kernels_stay_its_parts_when_its_first_run_is_deleted(self):
        self.send(*[STEP] * 5, *[slowed(1.2)] * 4)
        self.daemon.await_verdicts()
        self.assertEqual(self.daemon.request("DELETE", "/api/v1/runs/r5").status, 200)
        self.assert_holds(self.only_regression(), kind="time", first_run="r6")

    def test_kernels_alert_by_themselves_if_the_whole_turns_out_no_slower(self):
        self.send(*[STEP] * 6, idle_ns=600_000)
        self.send(*[slowed(1.3)] * 2, first=6, idle_ns=600_000)
        for body in self.bodies(8, slowed(1.3)):
            self.daemon.send(body)
            self.daemon.await_verdicts()
        self.assertEqual([(each["kind"], each["firing"]) for each in
                          self.daemon.items("regressions")], [("duration", True)] * len(STEP))

    def test_one_slower_kernel_speaks_for_itself(self):
        self.send(*[STEP] * 6, *[{**STEP, "d": (4, 200_000)}] * 4)
        self.assert_holds(self.only_regression(), kind="duration", kernel="d", part_of=None)

    def test_noise_and_one_slow_run_open_nothing(self):
        draw = random.Random(2)
        self.send(*(slowed(1.4 if number == 20 else draw.gauss(1, 0.02)) for number in range(40)))
        self.assertEqual(self.daemon.items("regressions"), [])

    def test_a_creep_opens_at_the_threshold_and_stays_one_regression(self):
        step_ns = sum(times * ns for times, ns in STEP.values())
        self.send(*[STEP] * 17)
        for percent in range(1, 31):
            self.send(STEP, first=16 + percent, idle_ns=step_ns * percent * 101 // 10_000)
            if percent in (6, 7):
                self.assertEqual(self.verdicts(), [("r19", "open")] * (percent - 6))
        found = self.only_regression()
        self.assert_holds(found, kind="time", first_run="r19", gradual=True)
        self.assertGreater(found["after"], 1.22)
        self.assertAlmostEqual(found["diff"]["change"], found["after"] - 1, delta=0.01)
        self.send(STEP, first=50)
        self.assertEqual(self.verdicts(), [("r19", "resolved")])

    def test_a_creep_from_the_first_run_on_opens_too(self):
        step_ns = sum(times * ns for times, ns in STEP.values())
        for percent in range(13):
            self.send(STEP, first=percent, idle_ns=step_ns * percent // 100)
        found = self.only_regression()
        self.assertAlmostEqual(found["diff"]["change"], found["after"] - 1, delta=0.01)

    def test_a_rule_sets_the_threshold(self):
        self.send(*[STEP] * 5)
        self.send(*[STEP] * 3, first=5, idle_ns=200_000)
        self.assertEqual(self.verdicts(), [("r5", "open")])
        self.assert_ends(self.command("rules", "--workload", "transpose",
                                      "--time-threshold", "15%"), 0, "15%")
        self.assertEqual(self.verdicts(), [("r5", "withdrawn")])

    def test_the_cause_is_what_changed(self):
        old = {"libraries": {"cublas": "12.8", "torch": "2.9"}, "driver": "570"}
        for name, change, commit, cause in [
                ("clock", {"clock_mhz": 1650}, "new", "clock 1650 MHz on node1"),
                ("host", {"host": "node2"}, "old", "host node2"),
                ("both", {"libraries": {"cublas": "13.0"}}, "new", "commit new"),
                ("library", {"libraries": {"cublas": "13.0"}}, "old", "library cublas 13.0"),
                ("driver", {"driver": "580"}, "old", "driver 580")]:
            self.send(*[STEP] * 4, workload=name, source=old, commit="old")
            self.send(*[slowed(1.2)] * 3, first=4, workload=name, source={**old, **change},
                      commit=commit)
            (found,) = self.daemon.items("regressions", workload=name)
            self.assertEqual(found["cause"], cause)
        self.assertEqual(self.daemon.get("runs/r0", workload="host")["libraries"], old["libraries"])
        self.assertEqual(sorted(
            (item["name"], item["after"], item["workload"], round(item["change"], 6),
             item["at_same_commit"]) for item in self.daemon.items("upgrades", limit=1)),
            [("cublas", "13.0", "both", 0.2, 0), ("cublas", "13.0", "library", 0.2, 1),
             ("driver", "580", "driver", 0.2, 1)])
        self.assert_ends(self.command("upgrades"), 0, "+20.0%")
        check = self.daemon.get("compare", workload="clock", base="r3", head="r4", max_slowdown=0.1)
        self.assert_holds(check, outcome="no_verdict",
                          reason="this run is slower, but so was the GPU's clock")

    def test_a_drivers_upgrade_is_of_the_gpu_model_that_had_it(self):
        for number, driver in enumerate(["570", "580"]):
            for rank, (model, its) in enumerate([("A", "535"), ("A", "535"), ("B", driver)]):
                self.send_all(self.bodies(number, source={
                    "rank": rank, "gpu_uuid": f"GPU-{rank}", "gpu_model": model, "driver": its}))
        self.verdicts()
        self.assertEqual([(item["gpu_model"], item["before"], item["after"])
                          for item in self.daemon.items("upgrades")], [("B", "570", "580")])

    def test_a_regression_of_duration_says_why(self):
        for number in range(9):
            kernel = {**TRANSPOSE, "grid": [4096, 1, 1]}
            self.send_run(number, [launch(1.3 if number > 4 else 1, requests=2_000_000,
                                          duration_ns=32_000 if number > 4 else 20_000)] * 9,
                          kernels=[kernel])
        (found,) = self.daemon.items("regressions", kind="duration")
        self.assert_holds(self.daemon.get(f"regressions/{found['id']}"), why="conflicts",
                          detail="its conflicts rose from degree 1.00 to 1.30")

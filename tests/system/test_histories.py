"""What a run is judged against: its configuration, the order of the code, and its own line."""

import datetime
import email.utils
import gzip
import json
import random
import re
import time

from harness import DATA, START, at, batch, launch
from runs import RunsTestCase, named

DAY = 24


def hours_from_now(hours):
    return (datetime.datetime.now(datetime.timezone.utc) - START).total_seconds() / 3600 + hours


def recorded_windows(name):
    text = gzip.decompress((DATA / "changes" / f"{name}.jsonl.gz").read_bytes())
    return re.split(rb"(?m)^(?=\{)", text)[1:]


class ConfigurationTest(RunsTestCase):
    def send_windows(self, windows, number, workload):
        for index, body in enumerate(windows):
            header, rows = body.split(b"\n", 1)
            fields = {**json.loads(header), "id": f"{workload}-{number}-{index}",
                      "time": at(number), "run": {"id": f"r{number}", "workload": workload,
                                                  "commit": f"c{number}"}}
            self.daemon.send(json.dumps(fields).encode() + b"\n" + rows)

    def test_recorded_changes_of_size_and_of_numbering_open_nothing(self):
        for base, other, outcome in [("gpt-base", "gpt-half-batch", "no_verdict"),
                                     ("serving-base", "serving-longer-prompts", "passed"),
                                     ("compiled-base", "compiled-small-op-in-front", "passed")]:
            for number, name in enumerate([base] * 3 + [other] * 4 + [base] * 3):
                self.send_windows(recorded_windows(name), number, base)
            self.assertEqual([item for item in self.daemon.items("regressions", workload=base)
                              if item["state"] != "withdrawn"], [])
            self.assert_holds(self.daemon.get("compare", head="r3", workload=base), outcome=outcome)

    def test_a_servers_first_short_runs_open_nothing(self):
        windows = recorded_windows("serving-base")
        for seed, count in [(2, 2), (904, 4), (1004, 4), (608, 8)]:
            chance = random.Random(seed)
            for number in range(6):
                self.send_windows(chance.sample(windows, count), number, f"server-{seed}")
        self.assertEqual(self.verdicts(), [])

    def test_a_few_sampled_launches_need_a_larger_step_until_their_noise_is_known(self):
        kernels = [{**named("sampled")[0], "represents": 10_000}]
        for launches, good_runs, after_ns, opens in [(4, 4, 55_000, False), (4, 4, 65_000, True),
                                                     (40, 4, 55_000, True), (4, 12, 55_000, True)]:
            workload = f"{launches}-{good_runs}-{after_ns}"
            for number, duration_ns in enumerate([50_000] * good_runs + [after_ns] * 3):
                self.send_run(number, [launch(duration_ns=duration_ns)] * launches,
                              kernels=kernels, workload=workload)
            self.assertEqual(self.verdicts(workload=workload),
                             [(f"r{good_runs}", "open")] * opens, workload)

    def send_sized(self, number, requests, degree, **fields):
        self.send_run(number, [launch(degree if index == 0 else 1, index, requests * (index + 1))
                               for index in range(4)], kernels=named(*"wxyz"), **fields)

    def test_each_problem_size_is_judged_against_its_own(self):
        for number in range(8):
            self.send_sized(number, 400_000 if number % 2 else 100_000, 8 if number % 2 else 2)
        self.assertEqual(self.verdicts(), [])
        self.send_sized(8, 100_000, 4)
        self.send_sized(9, 400_000, 8)
        self.assert_holds(self.only_regression(), state="open", before=2, last_good_run="r6")

    def test_a_sweep_opens_nothing_and_each_of_its_settings_is_judged_against_its_own(self):
        tiles = {"8": 1, "16": 2, "32": 8, "64": 32}
        for number in range(16):
            tile = list(tiles)[number % 4]
            self.send_run(number, tiles[tile] * (2 if number == 13 else 1),
                          commit=f"c{number // 4}",
                          labels={"tile": tile, "ticket": f"t{number}"} if number > 7 else
                          {"tile": tile})
            if number in (3, 11):
                self.assertEqual(self.verdicts(), [])
        self.assert_holds(self.only_regression(), state="open", before=2, after=4,
                          last_good_run="r9", cause="commit c3")
        self.assert_holds(self.daemon.get("compare", head="r14"), outcome="passed", base="r10")
        self.send_run(16, 1, branch="try", labels={"tile": "128"})
        self.assertIn("labels", self.daemon.get("compare", head="r16")["reason"])

    def test_a_label_that_is_new_in_every_run_or_release_parts_nothing(self):
        for name, label, commits in [("ticket", "ticket", range(6)), ("seed", "seed", [0] * 6),
                                     ("release", "release", [None] * 6)]:
            for number, commit in enumerate(commits):
                self.send_run(number, 1 if number < 5 else 8, workload=name,
                              labels={label: str(number)},
                              commit=None if commit is None else f"c{commit}")
            self.assertEqual(self.verdicts(workload=name), [("r5", "open")], name)

    def test_a_sweep_opens_nothing_whatever_its_label_is_called(self):
        for label in ("run_name", "build_type", "model_version"):
            for number in range(9):
                self.send_run(number, 2 ** (number // 3), workload=label, commit="c",
                              labels={label: str(number // 3)})
            self.assertNotIn("open", [state for _, state in self.verdicts(workload=label)], label)

    def test_a_lone_kernel_at_another_size_opens_only_for_a_new_commit_and_a_leap(self):
        for name, commits, degree, count in [("none", [None] * 2, 8, 0), ("slight", "ab", 3, 0),
                                             ("leap", "ab", 8, 1)]:
            self.send_run(1, 2, workload=name, commit=commits[0])
            self.send_run(2, [launch(degree, requests=50_000)], workload=name, commit=commits[1])
            self.assertEqual(len(self.verdicts(workload=name)), count, name)

    def test_settings_that_take_turns_from_commit_to_commit_are_learned(self):
        for number in range(6):
            self.send_run(number, 8 if number % 2 else 1, labels={"tile": str(number % 2)})
        self.assertNotIn("open", [state for _, state in self.verdicts()])


class OrderTest(RunsTestCase):
    def test_a_rerun_of_an_old_commit_neither_resolves_nor_opens(self):
        self.send_runs(1, 1, 8, 8)
        self.send_run(5, 1, commit="c2")
        self.assertEqual(self.verdicts(), [("r3", "open")])
        self.send_run(6, 1)
        self.send_run(7, 8, commit="c4")
        self.assertEqual(self.verdicts(), [("r3", "resolved")])
        self.send_run(8, 8, branch="try")
        self.assert_holds(self.daemon.get("compare", head="r8"), outcome="failed", base="r6")

    def test_bisecting_commits_that_never_ran_finds_the_one(self):
        for number, (commit, degree) in enumerate([(1, 1), (9, 8), (5, 8), (3, 1), (4, 8)], 20):
            self.send_run(number, degree, commit=f"c{commit}", commit_time=at(commit))
        self.assert_holds(self.only_regression(), state="open", first_commit="c4",
                          last_good_commit="c3", time=at(24))

    def test_a_commit_dated_in_the_future_outranks_nothing(self):
        for number, degree in enumerate([1, 1, 8], 20):
            self.send_run(number, degree,
                          commit_time=at(hours_from_now(DAY) if number == 21 else number))
        self.assertEqual(self.verdicts(), [("r22", "open")])

    def problems(self, run):
        return [problem["code"] for problem in self.daemon.get(f"runs/{run}")["problems"]]

    def test_a_run_dated_ahead_resolves_nothing_and_is_reported(self):
        self.send_runs(1, 1)
        self.send_run(3, 1, hours=hours_from_now(6 * DAY))
        self.send_runs(8, 8, first=4)
        self.assert_holds(self.only_regression(), state="open", first_run="r4", last_good_run="r3")
        self.assertEqual(self.problems("r3"), ["wrong_clock"])

    def test_a_batch_dated_back_moves_no_blame_and_is_reported(self):
        self.send_runs(1, 1, 8, 8)
        before = self.only_regression()
        self.send_run(3, 8, hours=-30 * DAY, source={"host": "node2"})
        self.assert_holds(self.only_regression(), id=before["id"], state="open", first_run="r3",
                          time=at(3))
        self.assertEqual(self.problems("r3"), ["wrong_clock"])

    def test_a_run_dated_before_its_commit_goes_with_the_commit(self):
        for number, degree in enumerate([1, 1, 8, 8], 20):
            self.send_run(number, degree, commit_time=at(number - 0.5),
                          hours=number - (30 * DAY if number == 22 else 0))
        self.assert_holds(self.only_regression(), state="open", cause="commit c22")
        self.assertEqual(self.problems("r22"), ["wrong_clock"])

    def test_a_senders_wrong_clock_is_allowed_for_and_a_late_spool_is_not_moved(self):
        def send(number, degree, hours, ahead_hours):
            body = batch([launch(degree)] * 3, run=f"r{number}", commit=f"c{number}",
                         hours=hours_from_now(hours + ahead_hours))
            date = email.utils.formatdate(time.time() + ahead_hours * 3600, usegmt=True)
            self.daemon.request("POST", "/api/v1/batches", body, {"Date": date})

        send(1, 1, -9, 0)
        send(3, 8, -3, -30 * DAY)
        send(4, 8, -1, 0)
        send(2, 1, -6, 0)
        self.assert_holds(self.only_regression(), state="open", first_run="r3", last_good_run="r2")
        self.assertEqual((self.problems("r2"), self.problems("r3")), ([], ["wrong_clock"]))

    def test_the_order_of_arrival_changes_nothing(self):
        private = ("id", "opened", "workload", "kernel_id", "firing")
        count = 0
        for seed in range(4):
            chance, pieces, levels = random.Random(seed), [], [1]
            for number in range(50):
                if chance.random() < 0.6:
                    levels.append(chance.choice([levels[-1]] * 4 + [1, 1.1, 4]))
                commit = len(levels) - 1 if chance.random() < 0.8 else chance.randrange(len(levels))
                tile = chance.choice([1, 1, 3])
                pieces += [{"number": number, "commit": f"c{commit}", "labels": {"tile": str(tile)},
                            "rows": levels[commit] * tile, "hours": 2 * number + hour,
                            "kernels": named(f"fusion_{commit % 3}"),
                            "source": {"driver": str(570 + 10 * (number % 7 == 0))},
                            "branch": "main+dirty" if number % 5 == 0 else "main"}
                           for hour in range(chance.choice([1, 1, 5]))]
            outcomes = []
            for workload in (f"in-order-{seed}", f"shuffled-{seed}"):
                for piece in pieces:
                    self.send_run(workload=workload, **piece)
                    if chance.random() < 0.05:
                        self.daemon.await_verdicts()
                found = [{name: item[name] for name in item if name not in private}
                         for item in self.daemon.items("regressions", workload=workload)
                         if item["state"] != "withdrawn"]
                outcomes.append(sorted(found, key=json.dumps))
                chance.shuffle(pieces)
            self.assertEqual(outcomes[0], outcomes[1], f"seed {seed}")
            count += len(outcomes[0])
        self.assertGreater(count, 8)


class LinesOfWorkTest(RunsTestCase):
    def serve(self, number, hours, duration_ns, **fields):
        for hour in hours:
            self.send_run(number, [launch(duration_ns=duration_ns)] * 3, hours=hour, **fields)

    def test_a_release_is_judged_against_the_last(self):
        self.serve(1, range(0, 10 * DAY, 6), 20_000)
        self.serve(2, range(10 * DAY, 11 * DAY, 6), 25_000)
        self.assert_holds(self.only_regression(), kind="duration", before=20_000, after=25_000,
                          first_run="r2", cause="commit c2", within_run=False, state="open")
        self.serve(3, range(20 * DAY, 21 * DAY, 6), 20_000)
        self.assert_holds(self.only_regression(), state="resolved", resolved_run="r3")

    def test_so_is_one_that_is_deployed_from_a_tag_but_not_its_short_tests(self):
        for number, branch in enumerate(["v1.0", "release/1.1", "faster-attention"]):
            self.serve(number, range(number * DAY, (number + 1) * DAY, 4), 20_000 + 5000 * number,
                       branch=branch)
        self.send_runs(1, 1, 8, first=80, branch="v1.2")
        self.assert_holds(self.only_regression(), before=20_000, after=25_000, first_run="r1")

    def test_so_is_a_canary_beside_it(self):
        self.serve(1, range(30), 20_000, labels={"track": "stable"})
        self.serve(2, range(30, 33), 25_000, labels={"track": "canary"})
        self.serve(1, range(30, 40), 20_000)
        self.serve(3, range(36, 40), 20_000, commit="c1", labels={"track": "stable"})
        self.assertEqual(self.verdicts(), [("r2", "open")])

    def test_days_of_one_run_outweigh_short_runs_before_it(self):
        self.send_runs(1, 1, 1)
        self.serve(4, range(4, 4 * DAY, 8), 33_000)
        self.assertEqual(self.verdicts(), [("r4", "open")])

    def test_a_private_checkout_is_judged_against_its_own_runs(self):
        for branch in ("main+dirty", "detached", "unknown"):
            for number, (degree, user, own) in enumerate([
                    (1, "ci", "main"), (4, "ann", branch), (16, "bob", branch), (1, "ci", "main"),
                    (8, "ann", branch), (1, "ci", "main"), (16, "bob", branch)]):
                self.send_run(number, degree, workload=branch, user=user, branch=own)
            (found,) = self.daemon.items("regressions", workload=branch)
            self.assert_holds(found, state="open", before=4, after=8, last_good_run="r1",
                              user="ann",
                              cause="run r4" if branch == "main+dirty" else "commit c4")


class CauseTest(RunsTestCase):
    def cause_of(self, name, *runs):
        for number, (commit, driver, degree) in enumerate(runs):
            self.send_run(number, degree, workload=name, commit=commit,
                          source={"driver": f"{name}-{driver}"})
        found = self.daemon.items("regressions", workload=name)[0]
        return found["cause"].replace(f"{name}-", "")

    def test_it_is_what_the_runs_single_out(self):
        for name, cause, runs in [
            ("driver alone", "driver new", [("a", "old", 1), ("a", "new", 8)]),
            ("both", "commit b or driver new", [("a", "old", 1), ("b", "new", 8)]),
            ("good on the new", "commit b", [("a", "new", 1), ("a", "old", 1), ("b", "new", 8)]),
            ("bad on the old", "commit b", [("a", "old", 1), ("b", "new", 8), ("c", "old", 8)]),
            ("good on the old", "driver new", [("a", "old", 1), ("b", "new", 8), ("b", "old", 1)]),
            ("old commit again", "driver new", [("a", "old", 1), ("b", "new", 8), ("a", "new", 8)]),
            ("comes and goes", "driver new",
             [("a", "old", 1), ("b", "new", 8), ("c", "old", 1), ("d", "new", 8)]),
        ]:
            self.assertEqual(self.cause_of(name, *runs), cause, name)

    def test_the_same_cycles_at_a_lower_clock_are_no_commits_fault(self):
        for name, cause, clocks in [("throttled", "clock 1500 MHz on hot", [1500] * 3),
                                    ("a little", "commit c3", [1850] * 3),
                                    ("by chance", "commit c3", [1500, 1980, 1980]),
                                    ("unknown", "commit c3", [None] * 3)]:
            for number, clock in enumerate([1980] * 3 + clocks):
                self.send_run(number, [launch(duration_ns=26_400 if number > 2 else 20_000)] * 3,
                              workload=name, source={"clock_mhz": clock, "host": "hot"})
            (found,) = self.daemon.items("regressions", workload=name)
            self.assert_holds(found, kind="duration", cause=cause)

    def test_the_least_worth_of_an_alert_is_of_its_cause(self):
        symbols = named(*(f"kernel{number}" for number in range(150)))
        for name, slowed in [("all", 150), ("one", 1)]:
            for number in range(6):
                self.send_run(number, [
                    launch(kernel=index, duration_ns=22_000 if number > 2 and index < slowed
                           else 20_000) for index in range(150)], kernels=symbols, workload=name)
            found = self.daemon.items("regressions", workload=name)
            self.assertEqual([item["firing"] for item in found], [slowed > 1] * slowed)

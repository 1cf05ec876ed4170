"""Which kernel of a run is which of those before it, and kernels with very many shapes."""

import json
import random

from harness import DATA, TRANSPOSE, launch
from runs import RunsTestCase, named

CASES = json.loads((DATA / "cases" / "kernel-names.json").read_text())


class IdentityTestCase(RunsTestCase):
    def send_kernels(self, number, kernels, **fields):
        """Each kernel has a `degree`, and may have `launches`, `requests` and a header's fields."""
        own = ("degree", "launches", "requests")
        rows = [launch(each["degree"], index, each.get("requests", 100_000), start_ns=index)
                for index, each in enumerate(kernels) for _ in range(each.get("launches", 3))]
        self.send_run(number, rows, **fields, kernels=[
            {**TRANSPOSE, **{name: each[name] for name in each if name not in own}}
            for each in kernels])

    def send_degrees(self, number, degrees, **fields):
        self.send_kernels(number, [{"symbol": symbol, "degree": degree}
                                   for symbol, degree in degrees.items()], **fields)

    def found(self, **filters):
        return sorted((item["kernel"], item["state"], item["before"], item["after"])
                      for item in self.daemon.items("regressions", **filters)
                      if item["state"] != "withdrawn")


class NamesTest(IdentityTestCase):
    def test_a_renamed_kernel_keeps_its_history(self):
        for name, (old, new) in {**CASES["one kernel"],
                                 "xla": ("loop_add_fusion_12", "loop_add_fusion_340"),
                                 "unheard of": ("gen_9f3a77c1_step", "gen_e02bb41d_step"),
                                 "lambda": ("_Z3runIZ4mainEUlvE_EvT_", "_Z3runIZ4mainEUlvE0_EvT_")
                                 }.items():
            with self.subTest(name):
                for number, (symbol, degree) in enumerate([(old, 2)] * 3 + [(new, 3)]):
                    self.send_degrees(number, {symbol: degree}, workload=name)
                self.assertEqual([found[1:] for found in self.found(workload=name)],
                                 [("open", 2, 3)])
                (item,) = self.daemon.get("compare", head="r3", workload=name)["items"]
                self.assert_holds(item, regressed=True, before=2, after=3, new=False)
                self.assertIsNotNone(item["base_kernel"])
                self.send_degrees(4, {old: 2}, workload=name)
                self.assertEqual(self.found(workload=name)[0][1], "resolved")

    def test_kernels_of_one_run_stay_apart(self):
        for name, (first, second) in CASES["two kernels in one run"].items():
            for number in range(4):
                self.send_degrees(number, {first: 8, second: 2 if number < 3 else 3}, workload=name)
            self.assertEqual(self.found(workload=name), [(second, "open", 2, 3)])

    def test_nothing_got_worse(self):
        for name, runs in CASES["nothing got worse"].items():
            for number in range(8):
                self.send_kernels(number, runs["before" if number < 4 else "after"], workload=name)
            self.assertEqual(self.found(workload=name), [])
            self.assertEqual(self.daemon.get("compare", head="r4", workload=name)["outcome"],
                             "passed")

    def test_the_lesser_of_two_kernels_with_one_symbol_is_judged_too(self):
        for number in range(7):
            self.send_kernels(number, [
                {"symbol": "main_kernel", "degree": 8, "shared_bytes": 8192, "launches": 90},
                {"symbol": "main_kernel", "degree": 1 if number < 4 else 1.1}])
        self.assertEqual(self.found(), [("main_kernel", "open", 1, 1.1)])
        self.assertIs(self.daemon.get("compare", head="r4")["regressed"], True)

    def test_no_insertion_or_removal_among_numbered_kernels_is_blamed(self):
        for seed in range(6):
            chance = random.Random(seed)
            degrees = [chance.choice([1, 1, 2, 4, 8]) for _ in range(chance.randrange(2, 12))]
            for number in range(25):
                place = chance.randrange(len(degrees))
                if chance.random() < 0.5:
                    degrees.insert(place, chance.choice([1, 2, 4, 8]))
                elif len(degrees) > 2:
                    del degrees[place]
                self.send_degrees(number, {f"fused_sum_{index}": degree
                                           for index, degree in enumerate(degrees)},
                                  workload=f"w{seed}")
            self.assertEqual(self.found(workload=f"w{seed}", kind="conflicts"), [], f"seed {seed}")

    def test_a_rise_is_found_through_a_shift_and_laid_on_the_right_kernel(self):
        for number in range(3):
            self.send_degrees(number, {"sum_0": 4, "sum_1": 1, "sum_2": 2})
        self.send_degrees(3, {"add_0": 1, "sum_1": 4, "sum_2": 3, "sum_3": 2})
        self.assertEqual(self.found(), [("sum_2", "open", 1, 3)])

    def test_many_that_rise_together_keep_their_names(self):
        for number in range(6):
            self.send_degrees(number, {f"k{index}": (1 + index / 50) * (1.1 if number > 2 else 1)
                                       for index in range(60 + (number > 2))})
        self.assertEqual([(name, round(new / old, 3)) for name, _, old, new in self.found()],
                         sorted((f"k{index}", 1.1) for index in range(60)))

    def test_a_match_in_doubt_blames_nothing_and_says_so(self):
        for number in range(3):
            self.send_degrees(number, {"fusion_1": 2, "fusion_2": 3, "a": 1, "b": 1, "c": 1})
        self.send_degrees(3, {"fusion_7": 2.5, "a": 1, "b": 1, "c": 1})
        self.assertEqual(self.found(), [])
        items = {item["kernel"]: item for item in self.daemon.get("compare", head="r3")["items"]}
        self.assertIn("under another name", items["fusion_7"]["reason"])

    def test_a_kernel_that_returns_beside_its_supposed_successor_had_none(self):
        for number, degrees in enumerate([{"k1": 1}, {"k2": 8}, {"k1": 1, "k2": 8}]):
            self.send_degrees(number, degrees)
        self.assertEqual(self.found(kind="conflicts"), [])

    def test_a_regression_whose_kernel_has_gone_stops_firing(self):
        for number, degree in enumerate([1, 8]):
            self.send_degrees(number, {"goes": degree, "stays": 1})
        for number in (2, 3):
            self.send_degrees(number, {"stays": 1})
        self.assert_holds(self.only_regression(), state="open", firing=True, kernel_gone=False)
        self.send_degrees(4, {"stays": 1})
        self.assert_holds(self.only_regression(), state="resolved", firing=False, kernel_gone=True,
                          resolved_run="r2")
        self.send_degrees(5, {"goes": 8, "stays": 1})
        self.assert_holds(self.only_regression(), state="open", firing=True, kernel_gone=False)

    def test_a_rare_kernel_has_not_gone_for_its_usual_absence(self):
        for number in range(16):
            rare = {"rare": 1 if number < 10 else 8} if number % 5 == 0 and number < 15 else {}
            self.send_degrees(number, {"stays": 1, **rare})
        self.assert_holds(self.only_regression(), state="open")

    def test_a_librarys_tile_that_a_run_lacked_keeps_its_history(self):
        small, large = "nvjet_sm90_tst_64x16_64x16_2x1_TNT", "nvjet_sm90_tst_256x16_64x6_2x1_TNT"
        for number, degrees in enumerate([{small: 1, large: 2}] * 4 + [{small: 1}]
                                         + [{small: 1, large: 2.2}] * 3):
            self.send_degrees(number, degrees)
        self.assertEqual(self.found(), [(large, "open", 2, 2.2)])

    def test_a_first_run_that_was_a_little_better_than_noisy_later_ones_is_no_level(self):
        noisy = [2.08, 2.086, 2.075, 2.083] * 4
        for workload, degrees, count in [("fluke", [2] + noisy, 0), ("two", [2, 2] + noisy, 1),
                                         ("far", [1.8] + noisy, 1), ("quiet", [2] + [2.08] * 3, 1)]:
            for number, degree in enumerate(degrees):
                self.send_degrees(number, {"kernel": degree}, workload=workload)
            self.assertEqual(len(self.found(workload=workload)), count, workload)

    def test_a_rule_follows_its_kernel_to_the_next_name(self):
        self.send_degrees(0, {"gen_1": 1})
        self.daemon.post("rules", json.dumps({"kernel_id": self.daemon.items("kernels")[0]["id"],
                                              "muted": True}))
        self.send_degrees(1, {"gen_2": 1})
        self.send_degrees(2, {"gen_3": 8})
        self.assert_holds(self.only_regression(), kernel="gen_3", muted=True, firing=False)


class ShapesTest(IdentityTestCase):
    def send_grids(self, number, grids, degree_of, **fields):
        self.send_run(number, [launch(degree_of(grid), index, 100 * grid, 50 * grid)
                               for index, grid in enumerate(grids)],
                      kernels=[{**TRANSPOSE, "grid": [grid, 1, 1]} for grid in grids], **fields)

    def test_a_jump_shows_however_many_grids_there_are_and_however_seldom_they_repeat(self):
        for count, among in [(200, 200), (200, 5000), (15_000, 40_000), (2, 10**5)]:
            chance, name = random.Random(count), f"{count} of {among}"
            for number in range(13 if count < 10 else 5):
                is_last = number == (12 if count < 10 else 4)
                self.send_grids(number, chance.sample(range(1000, 1000 + among), count),
                                lambda _: 12 if is_last else 1.5, workload=name)
            self.assertEqual([(round(found[2], 2), round(found[3], 2))
                              for found in self.found(workload=name)], [(1.5, 12)], name)
            self.assert_holds(self.daemon.get("compare", head=f"r{number}", workload=name),
                              outcome="failed")

    def test_a_small_step_shows_among_grids_of_many_degrees_and_their_mix_does_not(self):
        chance = random.Random(1)
        for number in range(24):
            odd_share = 0.9 if 8 <= number < 14 else 0.2
            grids = {2 * chance.randrange(500, 700) + (chance.random() < odd_share)
                     for _ in range(150)}
            factor = 1.1 if 18 <= number < 21 else 1
            self.send_grids(number, sorted(grids), lambda grid: (1 + grid % 2 * 3) * factor)
        self.assertEqual(self.verdicts(), [("r18", "resolved")])

    def test_one_shape_that_jumps_is_not_averaged_away(self):
        for number in range(4):
            self.send_run(number, [launch(1)] * 900 + [launch(1 if number < 3 else 4, 1)] * 3,
                          kernels=[TRANSPOSE, {**TRANSPOSE, "grid": [7, 1, 1]}])
        self.assertEqual([found[1:] for found in self.found()], [("open", 1, 4)])

    def test_nor_is_one_among_thousands(self):
        for number, degree in enumerate([1.5, 1.5, 32, 32, 1.5]):
            self.send_grids(number, range(1000, 4000), lambda grid: degree if grid == 1500 else 1.5)
        self.assertEqual([found[1:] for found in self.found()], [("resolved", 1.5, 32)])

    def test_a_kernel_with_another_name_altogether_is_unchanged_in_a_check(self):
        self.send_run(1, 4, kernels=named("old"))
        self.send_run(2, 4, kernels=named("wholly_new"))
        (item,) = self.daemon.get("compare", head="r2")["items"]
        self.assert_holds(item, verdict="unchanged", base_kernel="old")

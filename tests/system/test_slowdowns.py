"""Real slowdowns, recorded on an H200, against what the jobs and Nsight Compute measured."""

import itertools
import json
import statistics

from harness import DATA, bankwatch
from runs import RunsTestCase, recording

STEP_SECONDS = json.loads((DATA / "slowdowns" / "training.json").read_text())
LARGEST_PARTS = {"vocabulary": "new", "attention": "new", "recompute": "more_often",
                 "stall": "idle", "precise-head": "new", "unmasked": "slower"}
REPEATS = [f"repeat-{number}" for number in range(10)]


def without_stretch(body):
    header, rows = body.split(b"\n", 1)
    return json.dumps({**json.loads(header), "stretch": None}).encode() + b"\n" + rows


def slowed(body, symbol, factor, /, **changes):
    """The batch with that kernel slower, in its rows and its stretch, and with these fields."""
    header, *rows = map(json.loads, body.splitlines())
    kernel, *times = (header["columns"].index(name) if name in header["columns"] else None
                      for name in ("kernel", "duration_ns", "measured_ns"))
    for row, column in itertools.product(rows, times):
        if header["kernels"][row[kernel]]["symbol"] == symbol and column and row[column]:
            row[column] = round(row[column] * factor)
    for entry in header["kernels"] + (header.get("stretch") or {}).get("kernels", []):
        if entry["symbol"] != symbol:
            continue
        entry.update({name: change(entry[name]) for name, change in changes.items()})
        if "busy_ns" in entry:
            added = round(entry["busy_ns"] * (factor - 1))
            entry["busy_ns"] += added
            header["stretch"]["span_ns"] += added
    return "".join(json.dumps(line) + "\n" for line in [header, *rows]).encode()


class SlowdownsTest(RunsTestCase):
    def send_recorded(self, *names):
        for hours, name in enumerate(names):
            self.send_all(recording(name, hours, commit=f"at-{name}"))

    def file(self, name):
        return self.saved(f"{name}.jsonl", *recording(name))

    def diff(self, base, head):
        """The daemon's, which must be that of the files."""
        stored = self.daemon.get("diff", base=base, head=head, limit=20)
        local = json.loads(bankwatch("diff", "--base", self.file(base), "--head", self.file(head),
                                     "--json").stdout)
        for name in ("change", "uncertainty"):
            self.assertAlmostEqual(stored[name], local[name])
        self.assertEqual(*([(item["kernel"], item["why"]) for item in diff["items"][:5]]
                           for diff in (stored, local)))
        return stored

    def test_six_changes_read_as_the_job_timed_them(self):
        self.send_recorded("base", *LARGEST_PARTS)
        for name, part in LARGEST_PARTS.items():
            with self.subTest(name):
                diff = self.diff("base", name)
                change = STEP_SECONDS[name] / STEP_SECONDS["base"] - 1
                self.assertAlmostEqual(diff["change"], change, delta=0.03)
                self.assertEqual(diff["largest_part"], part)
                self.assertAlmostEqual(sum(diff["parts"].values()), diff["change"])
                check = self.daemon.get("compare", base="base", head=name, max_slowdown=0.1)
                self.assertIs(check["time"]["regressed"], change > 0.1)
                self.assertTrue(check["outcome"] == "failed" or change < 0.1)

    def test_a_kernel_is_paired_with_its_replacement(self):
        self.send_recorded("base", "attention")
        first = self.diff("base", "attention")["items"][0]
        self.assertIn("fmha_cutlassB", first["kernel"])
        self.assertIn("flash_bprop", first["base"]["kernel"])

    def test_ten_repeats_read_alike_and_open_nothing(self):
        self.send_recorded("base", *REPEATS)
        for name in REPEATS:
            self.assertAlmostEqual(self.diff("base", name)["change"], 0, delta=0.015)
            self.assertEqual(self.daemon.get("compare", head=name, max_slowdown=0.1)["outcome"],
                             "passed")
        self.assertEqual(self.daemon.items("regressions"), [])

    def failures(self, names, part, limit):
        """Of checks of each run against each other one, with that part of their batches."""
        for hours, name in enumerate(names):
            self.send_all(part(recording(name, hours)))
        return self.failed_pairs(names, limit)

    def failed_pairs(self, names, limit):
        checks = [self.daemon.get("compare", base=base, head=head, max_slowdown=limit)
                  for base, head in itertools.permutations(names, 2)]
        return [(check["base"], check["head"]) for check in checks if check["outcome"] == "failed"]

    def test_no_repeat_fails_against_any_other(self):
        self.assertEqual(self.failures(["base", *REPEATS], list, 0.05), [])

    def test_nor_do_their_first_windows_alone(self):
        self.assertEqual(self.failures(["base", *REPEATS],
                                       lambda bodies: map(without_stretch, bodies[:4]), 0.05), [])

    def test_nor_do_their_last_windows_alone(self):
        self.assertEqual(self.failures(["base", *REPEATS],
                                       lambda bodies: map(without_stretch, bodies[-4:]), 0.05), [])

    def test_nor_do_any_four_windows_of_runs_that_vary_more(self):
        names = []
        for number, first in itertools.product(range(3), range(0, 9, 2)):
            names.append(f"{number}-{first}")
            bodies = recording(f"restless-{number}", len(names), id=names[-1])
            self.send_all(map(without_stretch, bodies[first:first + 4]))
        self.assertEqual(self.failed_pairs(names, 0.05), [])

    def test_nor_does_a_short_run_against_a_baseline_of_several(self):
        for last in range(3):
            others = [number for number in range(3) if number != last]
            pieces = [*itertools.product(others, (0, 4, 8)), *((last, at) for at in range(9))]
            for hours, (number, first) in enumerate(pieces):
                bodies = recording(f"restless-{number}", hours, id=f"{last}-{hours}",
                                   workload=f"w{last}", branch="try" if number == last else "main")
                self.send_all(map(without_stretch, bodies[first:first + 4]))
                check = self.daemon.get("compare", head=f"{last}-{hours}", max_slowdown=0.05)
                self.assertTrue(check["outcome"] != "failed" or number != last, (last, first))

    def test_a_check_blames_the_kernels_that_changed_and_no_others(self):
        self.send_recorded(*REPEATS[:3], "base", "attention", "recompute", "unmasked")
        for head, base in itertools.product(["attention", "recompute", "unmasked"],
                                            ["base", *REPEATS[:3]]):
            items = self.daemon.get("compare", base=base, head=head, max_slowdown=0.1)["items"]
            self.assertEqual({"flash" in item["kernel"] for item in items if item["regressed"]},
                             {True} if head == "unmasked" else set(), (head, base))

    def test_a_large_kernel_that_is_slower_fails_whatever_the_windows_caught(self):
        stretch = [header["stretch"] for body in recording("base")
                   if (header := json.loads(body.splitlines()[0])).get("stretch")][-1]
        largest = sorted(stretch["kernels"], key=lambda entry: -entry["busy_ns"])[:10]
        cases = [(entry["symbol"], changes) for entry in largest
                 for changes in [{}, {"grid": lambda grid: [grid[0] + 1, *grid[1:]]}]]
        cases += [(entry["symbol"], {"symbol": lambda old: old.replace("ILi", "ILi1", 1)})
                  for entry in largest if "ILi" in entry["symbol"]]
        base = self.file("repeat-2")
        for symbol, changes in cases:
            head = self.saved("head.jsonl", *(slowed(body, symbol, 1.3, **changes)
                                              for body in recording("repeat-6")))
            check = json.loads(bankwatch("check", "--base", base, "--head", head, "--json",
                                         "--max-slowdown", "10%").stdout)
            self.assertEqual(sum(item["regressed"] is True for item in check["items"]), 1,
                             (symbol, changes))

    def test_each_large_change_opens_one_regression_and_its_undoing_ends_that(self):
        for name in set(LARGEST_PARTS) - {"unmasked"}:
            for hours, each in enumerate([*REPEATS[:4], name, name, name]):
                self.send_all(recording(each, hours, id=f"{name}{hours}", workload=name,
                                        commit=f"c{hours}"))
            (found,) = self.daemon.items("regressions", workload=name, kind="time")
            self.assert_holds(found, kind="time", cause="commit c4", state="open", firing=True)
            self.assertEqual(found["diff"]["largest_part"], LARGEST_PARTS[name])
            self.send_all(recording("base", 7, id=f"{name}7", workload=name))
            self.assertEqual(self.verdicts(workload=name, kind="time"), [(f"{name}4", "resolved")])

    def test_another_batch_size_has_no_common_unit(self):
        self.send_recorded("base", "half-batch")
        self.assert_holds(self.daemon.get("diff", base="base", head="half-batch"), change=None,
                          code="other_size", items=[])
        self.assert_ends(self.command("diff", "--base", "base", "--head", "half-batch"), 2,
                         "no common unit of work")

    def test_each_slower_kernel_gets_its_own_reason(self):
        for method in ("", "exact-"):
            self.send_recorded(method + "before", method + "after")
            items = self.diff(method + "before", method + "after")["items"]
            reasons = {item["short_name"]: item["why"] for item in items}
            self.assertEqual(reasons, {"spills": "spills", "scatters": "bytes", "stays": None,
                                       "conflicts": "conflicts", "crowds": "occupancy",
                                       "computes": "none"})
            kernel = self.daemon.get(f"kernels/{items[1]['kernel_id']}", run=method + "after")
            self.assert_holds(kernel, name="spills(float*, int)", local_bytes=144)
        self.assertEqual(self.daemon.get("diff", base="before", head="exact-after")["code"],
                         "other_method")

    def test_dram_reads_and_tensor_activity_are_those_of_nsight_compute(self):
        self.send_recorded("operations")
        truth = json.loads((DATA / "slowdowns" / "operations.json").read_text())
        for item in self.daemon.items("kernels"):
            kernel = self.daemon.get(f"kernels/{item['id']}")
            if kernel["symbols"][0] in truth:
                read_bytes, tensor_share = truth.pop(kernel["symbols"][0])
                reads = [row["dram_read_bytes"] for row in
                         self.daemon.items(f"kernels/{item['id']}/launches")
                         if row["dram_read_bytes"] is not None
                         and row["measured_ns"] == row["duration_ns"]]
                with self.subTest(kernel["short_name"]):
                    self.assertAlmostEqual(statistics.mean(reads) / read_bytes, 1, delta=0.05)
                    self.assertAlmostEqual(kernel["tensor_share"], tensor_share, delta=0.03)
                    self.assertTrue(kernel["bound"] == "tensor" or tensor_share < 0.5)
        self.assertEqual(truth, {})

    def test_the_likely_gain_is_near_that_of_the_real_fix(self):
        self.send_recorded("tiles", "reduction", "scan", "one_cell", "hidden")
        kernels = {item["short_name"]: item for item in self.daemon.items("kernels")}
        for before, after in [("transpose_plain", "transpose_padded"),
                              ("scan_plain", "scan_padded"),
                              ("reduce_interleaved", "reduce_sequential"),
                              ("count_atomic", "count_ballot"), ("scale_plain", "scale_padded")]:
            old, new = kernels[before], kernels[after]
            gain = 1 - new["duration_ns"] / new["launches"] / old["duration_ns"] * old["launches"]
            likely = old["likely_gain_seconds"] / old["lost_seconds"] * old["lost_share"]
            if before != "count_atomic":  # whose fix brings work of its own
                self.assertAlmostEqual(likely, gain, delta=0.06, msg=before)
        self.assertEqual(kernels["scale_plain"]["bound"], "dram")
        gains = [item["likely_gain_seconds"] for item in kernels.values()]
        self.assertEqual(gains, sorted(gains, key=lambda gain: -(-1 if gain is None else gain)))
        self.assertGreater(list(kernels).index("scale_plain"), list(kernels).index("scan_plain"))

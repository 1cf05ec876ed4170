"""The exact method and source lines, where they meet real programs."""

import json
import math
import re
import sys

from gpu_harness import (EXAMPLES, HERE, PROGRAMS, GpuTestCase, by_name, harness, needs, report,
                         run_bare)

HAZARDS = PROGRAMS / "hazards"


class RunTestCase(GpuTestCase):
    def run_report(self, *arguments, status=0):
        result = harness.bankwatch("run", "--json", "--server", self.daemon.url, *arguments)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        self.output, self.errors = result.stdout, result.stderr
        return json.loads(result.stderr.splitlines()[-1])

    def methods(self, found):
        run = found["runs"][0]["id"]
        return {method for method in ("exact", "sampled")
                if self.daemon.items("kernels", run=run, method=method)}


def codes(found):
    return {problem["code"] for problem in found["problems"]}


class Exact(RunTestCase):
    def test_three_launches_equal_arithmetic(self):
        found = self.run_report("--kernel", "stride<(1|2|32)>", "--launches", 3, "--",
                                EXAMPLES / "strides")
        self.assertEqual([shape["launches"] for shape in found["shapes"]], [1, 1, 1])
        requests, errors = 528 * 8 * 320, []
        for shape in found["shapes"]:
            degree = math.gcd(int(re.search(r"\d+", shape["name"])[0]), 32)
            errors += [abs(shape[f"{kind}_{count}"] - requests * each) / (requests * degree)
                       for kind in ("load", "store")
                       for count, each in [("wavefronts", degree), ("conflicts", degree - 1)]]
        report(f"worst error {max(errors):.4%} of a launch's wavefronts")
        self.assertLess(max(errors), 0.001)

    def test_async_copies_conflict_in_all_traffic(self):
        shapes = by_name(self.run_report("--", PROGRAMS / "other_accesses"))
        report(", ".join(f"{name} {shape['degree']} and {shape['all_degree']}"
                         for name, shape in shapes.items()))
        self.assertGreater(shapes["copy_async<32>"]["all_degree"],
                           4 * shapes["copy_async<1>"]["all_degree"])

    def test_atomics_and_async_copies_that_are_launched_once_are_counted(self):
        for program, kernel in [(EXAMPLES / "one_cell", "count_atomic"),
                                (PROGRAMS / "other_accesses", "copy_async<32>")]:
            found = self.run_report("--kernel", kernel, "--launches", 1, "--", program)
            shape, = found["shapes"]
            report(f"{kernel} {shape['all_degree']}")
            self.assertNotIn("other_traffic", codes(found))
            self.assertGreater(shape["all_degree"], 8)

    def test_a_tuner_reads_true_times_and_its_winner_is_measured(self):
        bare = run_bare(PROGRAMS / "tuner", 1).split()
        for warm_ups in (0, 1, 5):
            shapes = by_name(self.run_report("--", PROGRAMS / "tuner", warm_ups))
            report(f"{self.output.split()} us, and {bare} bare")
            for time, true_time in zip(self.output.split(), bare):
                self.assertAlmostEqual(float(time) / float(true_time), 1, delta=0.1)
            self.assertEqual(max(shapes, key=lambda name: shapes[name]["launches"]),
                             "candidate<50>")

    def test_auto_goes_on_sampling(self):
        found = self.run_report("--launches", 100, "--", EXAMPLES / "transpose_unpadded", 2.5)
        self.assertEqual((self.methods(found), codes(found)), ({"exact", "sampled"}, set()))

    def test_a_capture_succeeds_and_its_graph_is_sampled(self):
        found = self.run_report("--", HAZARDS, "replay", 2)
        self.assertIn("exact_ended", codes(found))
        self.assertIn("sampled", self.methods(found))

    def test_hazards_give_their_right_results(self):
        for scenario in ("cooperative", "capture", "threads", "reset", "fork"):
            with self.subTest(scenario):
                found = self.run_report("--launches", 300, "--", HAZARDS, scenario, 0.5)
                self.assertNotIn("launches_lost", codes(found))

    def test_dependent_kernels_are_pointed_to_sampling(self):
        self.run_report("--", HAZARDS, "long-dependent", 0, status=1)
        self.assertRegex(self.errors, "^bankwatch: a launch has waited.*--method sampled")


class Lines(RunTestCase):
    def test_the_line_that_reads_a_column_reaches_the_api(self):
        self.run_report("--lines", "--", EXAMPLES / "tiles")
        kernel, = self.daemon.items("kernels", q="transpose_plain")
        line = self.daemon.get(f"kernels/{kernel['id']}")["lines"][0]
        source = (harness.ROOT / "examples" / "tiles.cu").read_text().splitlines()
        self.assertIn("= tile[place(threadIdx.x, row)]", source[line["line"] - 1])
        self.assertEqual((line["access"], line["degree"], line["wavefronts"]),
                         ("load", 32, 3 * 2048 * 2048))

    def test_an_inlined_atomic_has_its_callers_line(self):
        shapes = by_name(self.run_report("--lines", "--", EXAMPLES / "one_cell"))
        line = shapes["count_atomic"]["lines"][0]
        source = (harness.ROOT / "examples" / "one_cell.cu").read_text().splitlines()
        self.assertTrue(line["file"].endswith("one_cell.cu"))
        self.assertIn("atomicAdd(", source[line["line"] - 1])

    def test_a_killed_program_keeps_its_lines(self):
        found = self.run_report("--lines", "--launches", 20000, "--",
                                "timeout", "--foreground", "-s", "KILL", 3,
                                EXAMPLES / "hidden", 30, status=137)
        self.assertEqual(by_name(found)["scale_plain"]["lines"][0]["degree"], 32)

    def test_without_lineinfo_there_are_offsets(self):
        found = self.run_report("--lines", "--", EXAMPLES / "transpose_unpadded", 0)
        line = found["shapes"][0]["lines"][0]
        self.assertEqual((codes(found), line["file"], line["degree"]), ({"no_lineinfo"}, None, 32))
        self.assertGreater(line["offset"], 0)

    def test_skipped_launches_are_left_out(self):
        shapes = self.run_report("--lines", "--skip", 4, "--", EXAMPLES / "tiles")["shapes"]
        loads = {shape["name"].split("(")[0]: line["wavefronts"] for shape in shapes
                 for line in shape["lines"] if line["access"] == "load"}
        clean = 2048 * 2048 // 32
        self.assertEqual(loads, {"transpose_plain": 32 * clean, "transpose_padded": 2 * clean,
                                 "transpose_swizzled": 2 * clean})

    def test_matrix_loads_and_async_copies(self):
        shapes = by_name(self.run_report("--lines", "--", PROGRAMS / "other_accesses"))
        self.assertEqual({name: {(line["access"], line["degree"]) for line in shape["lines"]}
                          for name, shape in shapes.items()},
                         {"load_matrix<128>": {("matrix", 8)}, "load_matrix<144>": {("matrix", 1)},
                          "copy_async<32>": {("copy", 32)}, "copy_async<1>": {("copy", 1)}})

    def test_every_kernel_of_a_graph(self):
        found = self.run_report("--lines", "--", PROGRAMS / "strided", "graph", 0)
        degrees = {int(re.search(r"<(\d+),", shape["name"])[1]):
                   {line["degree"] for line in shape["lines"]} for shape in found["shapes"]}
        self.assertEqual(degrees, {stride: {math.gcd(stride, 32)}
                                   for stride in (1, 2, 3, 4, 8, 16, 32, 33)})

    @needs("triton")
    def test_an_autotuned_triton_kernel(self):
        command = ["--kernel", "multiply", "--", sys.executable, HERE / "triton_matmul.py"]
        shapes = self.run_report("--lines", *command)["shapes"]
        lines = [line for shape in shapes for line in shape["lines"]]
        self.assertEqual(len(shapes), 2)
        self.assertIn("matrix", {line["access"] for line in lines})
        self.assertTrue(any(line["file"].endswith("triton_matmul.py") for line in lines))
        shapes = self.run_report(*command)["shapes"]
        self.assertEqual(sorted(shape["block"][0] for shape in shapes), [32, 64])

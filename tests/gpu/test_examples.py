"""Each example's kernels have the degrees worked out in their comments, by every method."""

import json
import math
import re

from gpu_harness import EXAMPLES, GpuTestCase, by_name, harness, report

NAMES = ["patterns", "widths", "strides", "tiles", "reduction", "scan", "one_cell", "hidden"]
PAIRS = [("transpose_plain", "transpose_padded"), ("transpose_plain", "transpose_swizzled"),
         ("reduce_interleaved", "reduce_sequential"), ("scan_plain", "scan_padded"),
         ("count_atomic", "count_ballot"), ("scale_plain", "scale_padded")]

# The counters also count waits for other traffic: global memory's, or that of many blocks starting.
OTHER_TRAFFIC = re.compile("transpose_|copy_|scale_|count_|broadcast_once")

# Of all traffic: a block of count_atomic has 275 wavefronts, 31 for each warp being conflicts.
ATOMIC_DEGREE = 275 / (275 - 8 * 31)


def allowance(kernel, degree):
    if kernel == "count_atomic":  # its one load also waits behind other blocks' atomics, by chance
        return 0.35
    return 0.02 * degree + (0.2 + 0.02 * degree if OTHER_TRAFFIC.match(kernel) else 0)


def expected_degrees(name):
    if name == "strides":
        return {f"stride<{stride}>": math.gcd(stride, 32) for stride in range(1, 34)}
    source = (harness.ROOT / "examples" / f"{name}.cu").read_text()
    found = re.findall(r"/\* Degree ([\d.]*\d).*?\*/\n__global__ void (\w+)", source, re.S)
    assert len(found) == source.count("__global__")
    return {kernel: float(degree) for degree, kernel in found}


def degree_of_lines(shape, *accesses):
    lines = [line for line in shape["lines"] if line["access"] in accesses]
    wavefronts = sum(line["wavefronts"] for line in lines)
    return wavefronts / (wavefronts - sum(line["excess_wavefronts"] for line in lines))


def report_gains(shapes):
    for slow, fast in PAIRS:
        before, after = (shapes[name]["duration_ns"] / shapes[name]["launches"]
                         for name in (slow, fast))
        bound, gain = shapes[slow]["lost_share"], 1 - after / before
        report(f"{slow} {before / 1e3:.1f} us, {fast} {after / 1e3:.1f} us: "
               f"bound {bound:.0%}, gain {gain:.0%}")


class Examples(GpuTestCase):
    def shapes(self, name, *flags, seconds=0):
        result = harness.bankwatch("run", "--json", "--server", self.daemon.url, *flags, "--",
                                   EXAMPLES / name, seconds, env={"BANKWATCH_PERIOD": "100ms"})
        self.assertEqual(result.returncode, 0, result.stderr)
        found = json.loads(result.stderr)
        self.assertEqual(found["problems"], [])
        self.output = result.stdout
        return by_name(found)

    def check_counters(self, *flags, seconds=0):
        everything = {}
        for name in NAMES:
            shapes = self.shapes(name, *flags, seconds=seconds)
            everything.update(shapes)
            report(", ".join(f"{kernel} {shape['degree']:.2f}" for kernel, shape in shapes.items()
                             if shape["degree"]))
            for kernel, degree in expected_degrees(name).items():
                with self.subTest(kernel):
                    self.assertAlmostEqual(shapes[kernel]["degree"], degree,
                                           delta=allowance(kernel, degree))
        report_gains(everything)
        self.assertAlmostEqual(everything["count_atomic"]["all_degree"] / ATOMIC_DEGREE, 1,
                               delta=0.03)
        return everything

    def test_exact(self):
        shapes = self.check_counters()
        self.assertEqual({shape["measured_launches"] for shape in shapes.values()}, {3})
        self.assertIn("probably hidden behind global memory", shapes["scale_plain"]["advice"])
        self.assertIn("pad each row", shapes["transpose_plain"]["advice"])
        self.assertNotIn("hidden", shapes["transpose_plain"]["advice"])
        self.assertIn("reduce within the warp", shapes["count_atomic"]["advice"])

    def test_sampled(self):
        self.check_counters("--method", "sampled", seconds=1.5)

    def test_with_no_other_blocks_atomics_to_wait_for_a_load_has_no_conflicts(self):
        source = (harness.ROOT / "examples" / "one_cell.cu").read_text()
        program = self.build("one_block", source.replace("BLOCKS = 16384", "BLOCKS = 1"))
        shape = self.shapes(program)["count_atomic"]
        report(f"degree {shape['degree']:.2f}, and of all traffic {shape['all_degree']:.2f}")
        self.assertEqual(shape["degree"], 1)
        self.assertAlmostEqual(shape["all_degree"] / ATOMIC_DEGREE, 1, delta=0.02)

    def test_lines(self):
        for name in NAMES:
            shapes = self.shapes(name, "--lines")
            for kernel, degree in expected_degrees(name).items():
                with self.subTest(kernel):
                    self.assertAlmostEqual(degree_of_lines(shapes[kernel], "load", "store"), degree,
                                           delta=0.01)
                    self.assertTrue(all(line["file"] for line in shapes[kernel]["lines"]))
            if name == "one_cell":
                self.assertEqual(degree_of_lines(shapes["count_atomic"], "atomic"), 32)
                self.assertEqual(re.findall(r"(\w+) counts 256 of", self.output),
                                 ["atomic", "flags", "tree", "ballot"])

"""run --explain, against the wavefronts that --lines counts in the same programs."""

import json
import time
import unittest

from gpu_harness import EXAMPLES, GpuTestCase, by_name, harness, report, run_bare
from test_examples import NAMES

FIXED_BY = {"transpose_plain": "transpose_padded", "scan_plain": "scan_padded",
            "scale_plain": "scale_padded"}


def per_launch(shape):
    return {(line["file"], line["line"], line["access"]): line["wavefronts"] / shape["launches"]
            for line in shape["lines"]}


def degree_of(shape):
    wavefronts = sum(line["wavefronts"] for line in shape["lines"])
    return wavefronts / (wavefronts - sum(line["excess_wavefronts"] for line in shape["lines"]))


@unittest.skipUnless((harness.BUILD / "libbankwatch-explain.so").exists(), "needs --explain built")
class Addresses(GpuTestCase):
    def shapes(self, program, flag):
        result = harness.bankwatch("run", "--json", "--server", self.daemon.url, flag, "--",
                                   program)
        self.assertEqual(result.returncode, 0, result.stderr)
        found = json.loads(result.stderr)
        self.assertEqual(found["problems"], [])
        return by_name(found)

    def test_the_model_gives_the_counted_wavefronts_and_the_degrees_of_the_fixed_kernels(self):
        for name in NAMES:
            counted = self.shapes(EXAMPLES / name, "--lines")
            for kernel, shape in self.shapes(EXAMPLES / name, "--explain").items():
                with self.subTest(kernel):
                    self.assertEqual(per_launch(shape).keys(), per_launch(counted[kernel]).keys())
                    for place, wavefronts in per_launch(counted[kernel]).items():
                        self.assertAlmostEqual(per_launch(shape)[place] / wavefronts, 1, delta=0.01)
                    self.assertEqual(len(shape["races"]), kernel == "count_racy")
                    if kernel in FIXED_BY:
                        self.assertAlmostEqual(shape["fixes"][0]["degree"],
                                               degree_of(counted[FIXED_BY[kernel]]), delta=0.05)

    def test_contended_atomics_get_no_layout(self):
        start = time.monotonic()
        run_bare(EXAMPLES / "one_cell")
        bare_end = time.monotonic()
        shape = self.shapes(EXAMPLES / "one_cell", "--explain")["count_atomic"]
        report(f"bare {bare_end - start:.1f} s, explained {time.monotonic() - bare_end:.1f} s")
        self.assertEqual((shape["fixes"], [each["kind"] for each in shape["obstacles"]]),
                         ([], ["contended"]))

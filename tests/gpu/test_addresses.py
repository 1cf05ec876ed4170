"""run --explain, against the wavefronts that --lines counts in the same programs."""

import collections
import concurrent.futures
import json
import random
import re
import sys
import time
import unittest

from gpu_harness import (EXAMPLES, HERE, PROGRAMS, GpuTestCase, by_name, harness, needs, report,
                         run_bare)
from test_examples import NAMES

FIXED_BY = {"transpose_plain": "transpose_padded", "scan_plain": "scan_padded",
            "scale_plain": "scale_padded"}
LAYOUTS = (HERE / "layouts.cu").read_text()


def together(function, *arguments):
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        return list(pool.map(function, *arguments))


def per_launch(shape, field="wavefronts"):
    return {(line["file"], line["line"], line["offset"], line["access"]):
            line[field] / shape["launches"] for line in shape["lines"]}


def degree_of(shape):
    wavefronts = sum(line["wavefronts"] for line in shape["lines"])
    return wavefronts / (wavefronts - sum(line["excess_wavefronts"] for line in shape["lines"]))


def lane_pattern(seeded):
    """Each bit of a lane's number adds a stride, so that lanes share elements and banks in every
    regular way. Some patterns are then spoilt in a few lanes, and some leave lanes out."""
    def regular():
        strides = seeded.choices([0, 0, 0, 1, 1, 2, 2, 3, 4, 4, 8, 8, 16, 32, 64, 128], k=5)
        return [sum(stride for bit, stride in enumerate(strides) if lane >> bit & 1)
                for lane in range(32)]

    cut = seeded.choice([32, 32, 32, 16, 8])
    indices = regular()[:cut] + regular()[cut:]
    for lane in seeded.sample(range(32), seeded.choice([0, 0, 0, 0, 1, 2, 32])):
        indices[lane] = seeded.randrange(64)
    lanes = seeded.choice([-1] * 8 + [
        0xFFFF, 0xFF, 0xFF00FF, 0xFF0000FF, 0x55555555, 0x33333333, 0x11111111, 0x0F0F0F0F,
        seeded.getrandbits(32) | 1, seeded.getrandbits(32) & seeded.getrandbits(32) | 1,
        1 << seeded.randrange(32) | 1 << seeded.randrange(32)])
    return [index if lanes >> lane & 1 else -1 for lane, index in enumerate(indices)]


def with_fix(kernel, fix):
    """The text of a kernel, after the change that the report words."""
    line = LAYOUTS.splitlines()[fix["line"] - 1]
    arrays = re.findall(r"__shared__.* (\w+) (\w+)\[", kernel)
    arrays = [each for each in arrays if len(arrays) == 1 or each[1] + "[" in line]
    ((element, name),) = [each for each in arrays if len(arrays) == 1
                          or (each[0] == "double") == (fix["element_bytes"] == 8)]
    index, size = re.match(r"array\[(.*?)\]", fix["code"])[1], fix["element_bytes"]

    def change(found):
        if found[1]:
            return f"{found[1]}{name}[{found[2]} + {fix['added_bytes']} / sizeof({element})]"
        parts = f"unsigned{{sizeof({element}) / {size}}}"
        return f"{name}[([](unsigned i) {{ return {index}; }})(({found[2]}) * {parts}) / {parts}]"

    return re.sub(rf"(__shared__.* )?\b{name}\[([^]]*)\]", change, kernel)


@unittest.skipUnless((harness.BUILD / "libbankwatch-explain.so").exists(), "needs --explain built")
class AddressesTestCase(GpuTestCase):
    def run_with(self, flags, *command):
        """Returns the report's shapes, and the program's output."""
        result = harness.bankwatch("run", "--json", "--server", self.daemon.url, *flags, "--",
                                   *command)
        self.assertEqual(result.returncode, 0, result.stderr)
        found = json.loads(result.stderr[result.stderr.index('{"'):])
        self.assertEqual([each for each in found["problems"]
                          if each["code"] not in ("no_lineinfo", "exact_ended")], [])
        return found, result.stdout

    def compare(self, *command, flags=()):
        """Returns the shapes by name as explained and as counted, which must agree."""
        explained, counted = (by_name(self.run_with([flag, *flags], *command)[0])
                              for flag in ("--explain", "--lines"))
        self.assertEqual(explained.keys(), counted.keys())
        errors = []
        for kernel, shape in counted.items():
            with self.subTest(kernel):
                modelled = per_launch(explained[kernel])
                self.assertEqual(modelled.keys(), per_launch(shape).keys())
                own = [abs(modelled[place] / wavefronts - 1)
                       for place, wavefronts in per_launch(shape).items()]
                errors += own
                self.assertLessEqual(max(own, default=0), 0.01, (modelled, per_launch(shape)))
                # A layout cannot mend a copy that is scattered in global memory.
                if own and all(line["access"] != "copy" for line in shape["lines"]):
                    self.assertAlmostEqual(degree_of(explained[kernel]) / degree_of(shape), 1,
                                           delta=0.01)
        report(f"{len(counted)} kernels, {len(errors)} places, off by at most {max(errors):.2%}")
        return explained, counted


class Model(AddressesTestCase):
    def differences(self, patterns):
        """For each kind of request, the patterns whose wavefronts the model has wrong."""
        path = self.folder / "patterns"
        path.write_text("".join(" ".join(map(str, each)) + "\n" for each in patterns))
        source = (HERE / "requests.cu").read_text().splitlines()
        explained, counted = (
            {(shape["block"][0] - 32, source[line["line"] - 1].strip()): line["wavefronts"]
             for shape in self.run_with([flag], PROGRAMS / "requests", path)[0]["shapes"]
             for line in shape["lines"]} for flag in ("--explain", "--lines"))
        self.assertEqual({number for number, _ in counted}, set(range(len(patterns))))
        wrong = collections.defaultdict(list)
        for (number, kind), wavefronts in counted.items():
            if explained.get((number, kind)) != wavefronts:
                wrong[kind].append((patterns[number], explained.get((number, kind)), wavefronts))
        report(f"{len(counted)} requests; wrong: { {kind: len(wrong[kind]) for kind in wrong} }")
        return wrong

    def test_every_kind_of_request_on_padded_and_swizzled_rows(self):
        rows = [divmod(lane, 8) for lane in range(32)]
        self.assertEqual(self.differences(
            [[(first + row) * (8 + pad) + column for row, column in rows]
             for pad in range(9) for first in (0, 4)]
            + [[row * 8 + (column ^ first + row) for row, column in rows] for first in (0, 4)]), {})

    def test_in_random_patterns_only_two_kinds_of_16_bytes_are_ever_off(self):
        seeded = random.Random(2)
        wrong = self.differences([lane_pattern(seeded) for _ in range(400)])
        self.assertEqual([kind for kind in wrong
                          if "ld.volatile.shared.v4" not in kind and ".cg." not in kind], [])

    def test_each_instruction_of_whole_kernels(self):
        self.compare(self.build("without_lines", LAYOUTS))

    def test_the_examples_and_their_fixed_kernels(self):
        for explained, counted in together(self.compare, [EXAMPLES / name for name in NAMES]):
            for kernel, shape in explained.items():
                with self.subTest(kernel):
                    self.assertEqual(len(shape["races"]), kernel == "count_racy")
                    if kernel in FIXED_BY:
                        self.assertAlmostEqual(shape["fixes"][0]["degree"],
                                               degree_of(counted[FIXED_BY[kernel]]), delta=0.05)
                    if kernel == "count_atomic":
                        self.assertEqual(shape["fixes"], [])
                        self.assertEqual([each["kind"] for each in shape["obstacles"]],
                                         ["contended"])


class Frameworks(AddressesTestCase):
    @needs("triton")
    def test_triton(self):
        explained, _ = self.compare(sys.executable, HERE / "triton_matmul.py",
                                    flags=["--kernel", "multiply", "--launches", "1"])
        self.assertEqual(explained["multiply"]["races"], [])

    @needs("numba")
    def test_numba(self):
        (shape,) = self.compare(sys.executable, HERE / "numba_transpose.py")[0].values()
        self.assertEqual([(fix["code"], fix["degree"]) for fix in shape["fixes"]][0],
                         ("array[i + i / 32], or array[rows][32 + 1]", 1))


class Fixes(AddressesTestCase):
    def test_rebuilt_kernels_have_the_same_results_and_the_predicted_degrees(self):
        found, checksums = self.run_with(["--explain"], PROGRAMS / "layouts")
        shapes, kinds = by_name(found), ("pad", "swizzle")
        self.assertEqual(checksums, run_bare(PROGRAMS / "layouts"))
        fixes = {kind: {name: [fix for fix in shape["fixes"] if fix["kind"] == kind]
                        for name, shape in shapes.items()} for kind in kinds}

        def rebuild(kind):
            def change(kernel):
                text = kernel[0]
                for fix in fixes[kind][kernel[1]]:
                    text = with_fix(text, fix)
                return text
            return self.build(kind, re.sub(r"^__global__ void (\w+).*?^}", change, LAYOUTS,
                                           flags=re.S | re.M), "-lineinfo")

        def microseconds(program):
            return {name: shape["duration_ns"] / shape["launches"] / 1e3
                    for name, shape in by_name(self.run_with([], program)[0]).items()}

        before = microseconds(PROGRAMS / "layouts")
        for kind, program in zip(kinds, together(rebuild, kinds)):
            found, output = self.run_with(["--lines"], program)
            after, changed = microseconds(program), {n: f for n, f in fixes[kind].items() if f}
            self.assertEqual(output, checksums)
            for name, applied in changed.items():
                # Each fix's degree is that with no other change.
                degree = degree_of(shapes[name])
                predicted = degree - sum(degree - fix["degree"] for fix in applied)
                measured = degree_of(by_name(found)[name])
                report(f"{name}, {' and '.join(fix['code'].split(',')[0] for fix in applied)}: "
                       f"{degree:.2f}, predicted {predicted:.2f}, measured {measured:.2f}; "
                       f"{before[name]:.1f} to {after[name]:.1f} us")
                with self.subTest(kind=kind, kernel=name):
                    self.assertAlmostEqual(measured / predicted, 1, delta=0.05)
            self.assertGreaterEqual(len(changed), 10)


class Cost(AddressesTestCase):
    def test_a_program_prints_the_same_and_its_added_time_is_reported(self):
        for program in (EXAMPLES / "tiles", PROGRAMS / "layouts"):
            start = time.monotonic()
            output = run_bare(program)
            middle = time.monotonic()
            self.assertEqual(self.run_with(["--explain"], program)[1], output)
            report(f"{program.name}: bare {middle - start:.1f} s, "
                   f"explained {time.monotonic() - middle:.1f} s")

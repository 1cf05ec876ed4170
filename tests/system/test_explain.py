"""run --explain, on a stand-in for the Sanitizer API that plays recorded and made-up addresses."""

import concurrent.futures
import gzip
import json
import random
import re
import shutil
import subprocess
import unittest

import harness
from injected import DOUBLE, UNKNOWN, JobTestCase

SANITIZER = DOUBLE / "libsanitizer-public.so"
RECORDED = "".join(gzip.decompress(path.read_bytes()).decode()
                   for path in sorted((harness.DATA / "addresses").iterdir()))
TRANSPOSE = "_Z15transpose_plainPfPKf"
LOAD, STORE, ATOMIC = 1, 2, 3


def request(instruction, kind, address_of, size=4, warp=0, value=0):
    """`address_of` gives None for a lane that takes no part."""
    addresses = ("-" if address_of(lane) is None else str(address_of(lane)) for lane in range(32))
    return f"W {warp}\nV {value}\nR {16 * instruction} {kind} {size} {' '.join(addresses)}\n"


def tile(first_instruction, start, row_bytes):
    """32 rows of words are written, and then read by columns."""
    return "".join(request(first_instruction + is_read, LOAD if is_read else STORE,
                           lambda lane: start + (lane * row_bytes + 4 * i if is_read
                                                 else i * row_bytes + 4 * lane), warp=i)
                   for is_read in (0, 1) for i in range(32))


@unittest.skipUnless(SANITIZER.exists(), "needs nvcc and the Sanitizer API (set SANITIZER_HOME)")
class ExplainTestCase(JobTestCase):
    def run_steps(self, steps, *flags, addresses=RECORDED, **variables):
        path = self.folder / f"addresses-{random.random()}"
        path.write_text(addresses)
        result = harness.bankwatch(
            "run", "--explain", "--sanitizer", SANITIZER, "--server", self.daemon.url, *flags, "--",
            DOUBLE / "double_script", *steps.split(),
            env={"BANKWATCH_CUPTI": str(DOUBLE / "libcupti.so"), "DOUBLE_ADDRESSES": str(path),
                 **variables})
        self.assertEqual(result.returncode, 7, result.stderr)
        return result.stderr

    def report(self, steps, *flags, **more):
        return json.loads(self.run_steps(steps, "--json", *flags, **more))

    def explain(self, *requests, **variables):
        (shape,) = self.report("kernel/256", addresses="K 0 kernel\n" + "".join(requests),
                               **variables)["shapes"]
        return shape


def degree_of(shape):
    wavefronts, excess = (sum(line[name] for line in shape["lines"])
                          for name in ("wavefronts", "excess_wavefronts"))
    return wavefronts / (wavefronts - excess)


class Layouts(ExplainTestCase):
    def test_the_examples_have_their_degrees_by_arithmetic_and_their_textbook_fixes(self):
        shapes = {shape["name"].removeprefix("void ").split("(")[0]: shape for shape in
                  self.report(" ".join(re.findall(r"^K \d+ (.*)", RECORDED, re.M)))["shapes"]}
        conflicting = {"transpose_plain": (16.5, 128, 4), "scan_plain": (698 / 173, 128, 4),
                       "reduce_interleaved": (150 / 45, 128, 4), "load_matrix<128>": (8, 128, 16),
                       "copy_async<32>": (32, 128, 4)}
        self.assertEqual(len(shapes), 16)
        for name, shape in shapes.items():
            with self.subTest(name):
                degree, *padding = conflicting.get(name, (1,))
                self.assertAlmostEqual(degree_of(shape), degree, delta=0.01)
                self.assertEqual((shape["races"], shape["obstacles"]), ([], []))
                self.assertEqual([fix["kind"] for fix in shape["fixes"]],
                                 ["pad", "swizzle"] if padding else [])
                for fix in shape["fixes"][:1]:
                    self.assertEqual([fix["row_bytes"], fix["pad_bytes"], fix["degree"]],
                                     padding + [1])
        self.assertEqual([(shapes[name]["fixes"][1]["cute"], shapes[name]["fixes"][1]["code"])
                          for name in ("transpose_plain", "load_matrix<128>")],
                         [("Swizzle<5,0,5>", "array[i ^ (i >> 5 & 31)]"),
                          ("Swizzle<3,3,3>", "array[i ^ (i >> 3 & 56)]")])

    def test_the_report_draws_the_worst_request_before_and_after(self):
        text = self.run_steps(TRANSPOSE)
        self.assertIn("array[i + i / 32], or array[rows][32 + 1]", text)
        self.assertRegex(text, r"WAVEFRONTS NOW: 32 +AFTER THE PADDING: 1\n")
        before, after = zip(*re.findall(r"^ +\d+ +([.Xo]{32}) +([.Xo]{32})$", text, re.M))
        self.assertEqual((len(before), len({row.index("X") for row in before}),
                          len({row.index("o") for row in after})), (32, 1, 32))

    def test_each_array_gets_its_own_layout(self):
        shape = self.explain(tile(1, 0, 384), tile(3, 12288, 132), tile(5, 16512, 192))
        pads = [fix for fix in shape["fixes"] if fix["kind"] == "pad"]
        self.assertEqual([(fix["array_start"], fix["row_bytes"], fix["pad_bytes"], fix["line"])
                          for fix in pads], [(0, 384, 4, 2), (16512, 192, 4, 6)])
        self.assertEqual([round(6 * fix["degree"]) for fix in pads], [21, 37])

    def test_a_wide_access_keeps_its_alignment(self):
        shape = self.explain(request(1, STORE, lambda lane: 16 * lane, size=16), tile(2, 0, 128))
        pad, swizzle = shape["fixes"]
        self.assertEqual((pad["pad_bytes"], swizzle["base"], pad["after"]["wavefronts"]),
                         (16, 4, 4))

    def test_where_no_layout_helps_it_says_why(self):
        seeded = random.Random(1)
        for kind, requests in {
                "contended": [request(1, ATOMIC, lambda lane: 4)],
                "data": [request(1, LOAD, lambda lane, at=seeded.choices(range(1024), k=32):
                                 4 * at[lane], warp=warp) for warp in range(0, 96, 4)],
                "none": [request(1, LOAD, lambda lane, at=seeded.choices(range(1024), k=32):
                                 4 * at[lane]) for _ in range(32)]}.items():
            shape = self.explain(*requests)
            self.assertEqual((shape["fixes"], [each["kind"] for each in shape["obstacles"]]),
                             ([], [kind]))

    def test_a_long_loop_is_thinned_out_and_still_adds_up(self):
        shape = self.explain(*(request(1, LOAD, lambda lane: lane * (128 if i % 2 else 4),
                                       warp=warp)
                               for warp in range(8) for i in range(2000)))
        (line,) = shape["lines"]
        self.assertEqual(line["wavefronts"] - line["excess_wavefronts"], 16000)
        self.assertAlmostEqual(line["degree"], 16.5, delta=1)

    def test_a_debug_builds_symbols_name_an_array_and_give_its_whole_size(self):
        source, cubin = self.folder / "kernel.cu", self.folder / "kernel.cubin"
        source.write_text('extern "C" __global__ void kernel(float *to) { __shared__ float a[2048];'
                          ' a[threadIdx.x] = *to; __syncthreads(); *to = a[7]; }')
        subprocess.run([shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc", "-cubin", "-arch=sm_90",
                        "-G", "-o", cubin, source], check=True)
        fix = self.explain(tile(1, 1024, 128), DOUBLE_CUBIN=str(cubin))["fixes"][0]
        self.assertEqual((fix["array_name"], fix["array_bytes"], fix["added_bytes"]),
                         ("a", 8192, 256))
        self.assertIn("The array a of 8192 bytes", fix["array"])

    def test_occupancy_goes_by_the_modules_registers_and_shared_memory(self):
        source, cubin = self.folder / "kernel.cu", self.folder / "kernel.cubin"
        source.write_text('extern "C" __global__ void kernel(float *to) { __shared__ float a[7040];'
                          ' a[threadIdx.x] = *to; __syncthreads(); *to = a[7]; }')
        subprocess.run([shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc", "-cubin", "-arch=sm_90",
                        "-o", cubin, source], check=True)
        shape = self.explain(tile(1, 1024, 128), DOUBLE_CUBIN=str(cubin))
        self.assertEqual(shape["shared_bytes"], 4 * 7040)
        self.assertEqual([(fix["blocks_before"], fix["blocks"]) for fix in shape["fixes"]],
                         [(8, 7), (8, 8)])
        self.assertIn("holds 7 blocks instead of 8", shape["fixes"][0]["text"])


class Races(ExplainTestCase):
    def races(self, *requests):
        return [(race["line"], race["certain"]) for race in self.explain(*requests)["races"]]

    def update(self, address_of, values, barriers=0):
        return ["B 0\n" + request(1, LOAD, address_of, warp=warp) + f"B {barriers}\n"
                + request(2, STORE, address_of, warp=warp, value=value)
                for warp, value in enumerate(values)]

    def test_a_cell_that_threads_read_and_then_store_is_a_lost_update(self):
        self.assertEqual(self.races(*self.update(lambda lane: 8, [1, 1, 2])), [(2, True)])
        self.assertEqual(self.races(*self.update(lambda lane: 8, [1, 1, 1])), [(2, False)])
        self.assertEqual(self.races(*self.update(lambda lane: None if lane else 8, [1, 2])),
                         [(2, True)])

    def test_flags_barriers_and_cells_of_their_own_are_none(self):
        for name, requests in {
                "flag": [request(2, STORE, lambda lane: 8, value=1)],
                "tested flag": self.update(lambda lane: 8, [1])
                + [request(1, LOAD, lambda lane: 8, warp=1)],
                "barrier": self.update(lambda lane: 8, [1, 2], barriers=1),
                "own cells": self.update(lambda lane: 4 * lane, [1]) * 2,
                "one thread": self.update(lambda lane: None if lane else 8, [1]) * 2}.items():
            self.assertEqual(self.races(*requests), [], name)


class Recording(ExplainTestCase):
    def names(self, steps, *flags):
        return sorted((shape["name"], shape["block"][0], shape["launches"])
                      for shape in self.report(steps, *flags)["shapes"])

    def test_each_chosen_shape_is_recorded_once(self):
        self.assertEqual(self.names("5*a a/64 failing b reset c"),
                         [("a", 64, 1), ("a", 1024, 1), ("b", 1024, 1), ("c", 1024, 1)])
        self.assertEqual(self.names("a1 b a2 a3 a4", "--kernel", "^a", "--skip", "1",
                                    "--launches", "2"), [("a2", 1024, 1), ("a3", 1024, 1)])

    def test_what_was_not_recorded_is_said(self):
        for steps, flags, code in [("graph", [], "graph_unexplained"),
                                   ("a", ["--skip", "1"], "none_chosen")]:
            self.assertEqual([each["code"] for each in self.report(steps, *flags)["problems"]],
                             [code])

    def test_a_recording_plays_back_to_the_same_explanation(self):
        path = self.folder / "recording"
        first = self.report(TRANSPOSE, BANKWATCH_RECORD=str(path))["shapes"][0]
        again = self.report(TRANSPOSE, addresses=path.read_text())["shapes"][0]
        self.assertEqual((again["lines"], again["fixes"]), (first["lines"], first["fixes"]))

    def test_any_call_may_fail(self):
        functions = re.findall(r"X\((sanitizer\w+)\)",
                               (harness.ROOT / "collectors/counters/addresses.c").read_text())
        functions.remove("sanitizerGetResultString")
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            reports = pool.map(lambda name: self.report(TRANSPOSE, DOUBLE_FAIL=f"{name} {UNKNOWN}"),
                               functions)
            for name, report in zip(functions, reports):
                self.assertEqual(report["shapes"], [], name)
                self.assertIn(name, report["problems"][0]["message"])

    def test_the_daemon_keeps_what_the_report_had(self):
        (shape,) = self.report(TRANSPOSE)["shapes"]
        (kernel,) = self.daemon.items("kernels")
        detail = self.daemon.get(f"kernels/{kernel['id']}")
        self.assertEqual([detail[name] for name in ("fixes", "obstacles", "races")],
                         [shape[name] for name in ("fixes", "obstacles", "races")])

    def test_a_closed_kernel_takes_one_row_and_needs_no_line_table(self):
        name = "nvjet_sm90_tst_64x16"
        text = self.run_steps(name, DOUBLE_NO_LINES="1",
                              addresses=f"K 0 {name}\n" + tile(1, 0, 128) + tile(3, 0, 128))
        self.assertRegex(text, r"\n *1984 +32\.00 +2 places +closed +nvjet")
        self.assertNotRegex(text, r"lineinfo|0x|Pad each")

    def test_a_missing_sanitizer_stops_it_before_the_program_starts(self):
        result = harness.bankwatch("run", "--explain", "--sanitizer", self.folder / "absent",
                                   "--server", self.daemon.url, "--", "echo", "started")
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("check --sanitizer", result.stderr)

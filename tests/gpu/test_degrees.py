"""Kernels of known degree, from the counters through shipper and daemon to the HTTP API."""

import json
import math
import re
import signal
import statistics
import time

from gpu_harness import EXAMPLES, PROGRAMS, GpuTestCase, await_delivery, harness, report

STRIDED = PROGRAMS / "strided"
WARPS = 132 * 8
DETECTION_SECONDS = 5
TURNS = 4
BACKING_OFF_SECONDS = 150  # for a job that finds the counters busy six times in a row


def stride_of(kernel):
    found = re.search(r"strided<(\d+),", kernel["name"])
    return found and int(found[1])


class Degrees(GpuTestCase):
    def assert_true_degrees(self, job, strides, field="degree"):
        """Those strides have their degree within 2%, and so has any other that got one."""
        kernels = [kernel for kernel in self.kernels(job) if stride_of(kernel)]
        errors = [(stride_of(kernel), abs(kernel[field] / math.gcd(stride_of(kernel), 32) - 1))
                  for kernel in kernels if kernel[field]]
        self.assertLessEqual(set(strides), {stride for stride, _ in errors}, job.log)
        worst = max(error for _, error in errors)
        times = [kernel["duration_ns"] / kernel["launches"] / 1e3 for kernel in kernels]
        report(f"worst error {worst:.3%}; {sum(kernel['measured_launches'] for kernel in kernels)} "
               f"of {sum(kernel['launches'] for kernel in kernels)} launches measured, "
               f"of {min(times):.1f} to {max(times):.1f} us")
        self.assertLess(worst, 0.02, errors)
        return kernels

    def has_degrees(self, job, strides, field="degree"):
        return set(strides) <= {stride_of(kernel) for kernel in self.kernels(job) if kernel[field]}

    def terminate(self, job):
        job.process.terminate()
        self.assertEqual(job.wait(), (-signal.SIGTERM, "", ""))
        await_delivery(self.spool)

    def check_every_stride(self, scenario):
        job = self.measure(STRIDED, scenario, 2)
        self.assertNotIn("launches_untraced", self.problems(job))
        for kernel in self.assert_true_degrees(job, [1, 2, 3, 4, 8, 16, 32, 33]):
            rounds = int(re.search(r", (\d+)>", kernel["name"])[1])
            wavefronts = WARPS * rounds * math.gcd(stride_of(kernel), 32)
            for launch in self.daemon.items(f"kernels/{kernel['id']}/launches"):
                if launch["load_wavefronts"] and launch["measured_ns"] == launch["duration_ns"]:
                    self.assertAlmostEqual(launch["load_wavefronts"] / wavefronts, 1, delta=0.08)

    def test_every_stride_on_a_stream(self):
        self.check_every_stride("stream")

    def test_every_stride_as_a_graph(self):
        self.check_every_stride("graph")

    def test_3_microsecond_kernels_on_a_stream(self):
        self.assert_true_degrees(self.measure(STRIDED, "short", 1.5), [1, 4, 32])

    def test_3_microsecond_kernels_as_a_graph(self):
        self.assert_true_degrees(self.measure(STRIDED, "short-graph", 1.5), [1, 4, 32])

    def check_long(self, scenario, seconds):
        job = self.measure(STRIDED, scenario, seconds)
        self.assert_true_degrees(job, [8])
        for kernel in self.kernels(job):
            launches = self.daemon.items(f"kernels/{kernel['id']}/launches")
            durations = [launch["duration_ns"] for launch in launches]
            self.assertLess(max(durations), 1.2 * min(durations))

    def test_300_millisecond_kernels_on_a_stream(self):
        self.check_long("long", 3)

    def test_300_millisecond_kernels_as_a_graph(self):
        self.check_long("long-graph", 8)  # each visit waits for the end of two replays

    def test_long_kernels_queued_all_at_once(self):
        self.assert_true_degrees(self.measure(STRIDED, "all-at-once", 0), [8])

    def test_long_and_short_kernels_in_one_loop(self):
        job = self.start(STRIDED, "long-and-short", 2 * harness.PATIENCE_SECONDS, period="100ms")
        harness.wait_for(lambda: self.has_degrees(job, [1, 4, 8, 32]), "a degree for each kernel")
        self.terminate(job)
        self.assert_true_degrees(job, [1, 4, 8, 32])

    def test_a_short_kernel_launched_seldom(self):
        self.assert_true_degrees(self.measure(STRIDED, "seldom", 1.5), [4])

    def test_concurrent_kernels_get_no_wrong_degree(self):
        kernels = self.assert_true_degrees(self.measure(STRIDED, "concurrent", 1.5), [4])
        self.assertTrue(any(kernel["measured_launches"] < kernel["launches"] for kernel in kernels))

    def test_a_kernel_beside_a_quiet_one_is_measured(self):
        kernel, = self.assert_true_degrees(self.measure(STRIDED, "beside-quiet", 1.5), [16])
        self.assertGreater(kernel["measured_share"], 0.8)

    def check_two_jobs(self, field, **settings):
        began = time.monotonic()
        jobs = {self.start(STRIDED, scenario, 2 * BACKING_OFF_SECONDS, **settings): strides
                for scenario, strides in [("clean-and-slow", [3]), ("bad-and-slow", [16])]}

        def have_had_turns():
            """Their long launches are preempted, and need get no degree."""
            return all(job.log.count("launches measured") >= TURNS
                       and self.has_degrees(job, strides, field) for job, strides in jobs.items())

        harness.wait_for(have_had_turns, "both jobs to have their turns", BACKING_OFF_SECONDS)
        report(f"{TURNS} turns each, and a degree, after {time.monotonic() - began:.1f} s")
        for job, strides in jobs.items():
            self.terminate(job)
            self.assert_true_degrees(job, strides, field)
            self.assertIn("gpu_shared", self.problems(job))

    def test_two_jobs_take_turns_and_keep_their_own_conflicts(self):
        self.check_two_jobs("degree")

    def test_two_jobs_with_the_oldest_counters(self):
        self.check_two_jobs("all_degree", counters="oldest")

    def test_the_oldest_counters(self):
        job = self.measure(STRIDED, "beside-quiet", 2, counters="oldest")
        self.assert_true_degrees(job, [16], "all_degree")
        self.assertEqual(self.problems(job), set())


class Totals(GpuTestCase):
    def test_lost_seconds_are_within_a_tenth_of_the_truth(self):
        spool = self.folder / "kept"
        spool.mkdir()
        job = self.measure(STRIDED, "mixture", 23, period="100ms", spool=spool)
        source = json.loads(next(spool.glob("*.jsonl")).read_text().splitlines()[0])["source"]
        harness.bankwatch("ship", "--once", "--spool", spool, "--server", self.daemon.url)
        short = sum(rounds * (degree - 1) for degree, rounds in
                    [(32, 40), (16, 80), (8, 160), (2, 640), (4, 320)])
        conflicts = job.output.count("round") * 2 * WARPS * (80000 * 31 + 40 * short)
        truth = conflicts / min(source["sms"], 132) / (source["clock_mhz"] * 1e6)
        lost = self.daemon.get(f"runs/{job.run}")["lost_seconds"]
        report(f"{lost:.2f} s for a true {truth:.2f} s, "
               f"from {job.log.count('launches measured')} windows")
        self.assertAlmostEqual(lost / truth, 1, delta=0.1)


class Regression(GpuTestCase):
    def test_30_runs_of_one_program_are_measured_throughout_and_open_nothing(self):
        for _ in range(30):
            job = self.measure(EXAMPLES / "transpose_unpadded", 1, workload="transpose",
                               period="100ms")
            self.assertEqual(self.problems(job), set(), job.log)
            self.assertGreaterEqual(job.log.count("launches measured"), 2, job.log)
        kernel, = self.daemon.items("kernels")
        runs = self.daemon.items(f"kernels/{kernel['id']}/history")
        for name, values in [("degree", [run["degree"] for run in runs]),
                             ("duration", [run["duration_ns"] / run["launches"] for run in runs])]:
            mean = statistics.mean(values)
            report(f"{name} {mean:.5g}, standard deviation {statistics.stdev(values) / mean:.3%}, "
                   f"range {min(values) / mean - 1:+.2%} to {max(values) / mean - 1:+.2%}")
        time.sleep(DETECTION_SECONDS)
        self.assertEqual((len(runs), self.daemon.items("regressions")), (30, []))

    def test_removing_the_padding_opens_one_regression_that_outlives_a_restart(self):
        for program, commit in [("padded", "aaa1111"), ("padded", "bbb2222"),
                                ("padded", "ccc3333"), ("unpadded", "ddd4444")]:
            self.assertEqual(self.daemon.items("regressions"), [])
            job = self.measure(EXAMPLES / f"transpose_{program}", 1.5, workload="transpose",
                               commit=commit)
        time.sleep(DETECTION_SECONDS)
        regression, = self.daemon.items("regressions")
        report(f"degree {regression['before']:.3f} to {regression['after']:.3f}")
        self.assertEqual(
            [regression[field] for field in
             ("kind", "state", "kernel", "first_run", "first_commit", "last_good_commit")],
            ["conflicts", "open", "transpose(float*, float const*)", job.run, "ddd4444", "ccc3333"])
        self.assertAlmostEqual(regression["after"] / 16.5, 1, delta=0.02)
        self.daemon.stop()
        self.daemon.start(self.daemon.port)
        self.assertEqual(self.daemon.items("regressions"), [regression])

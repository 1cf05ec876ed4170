"""The exact method and source lines, against stand-ins for NVIDIA's libraries."""

import concurrent.futures
import itertools
import json
import shutil
import subprocess
import unittest

import harness
from injected import BUSY, DOUBLE, UNKNOWN, Job, JobTestCase, vendor_functions

NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
PLAIN = {"load_conflicts": 3100, "load_wavefronts": 3200, "store_conflicts": 0,
         "store_wavefronts": 100}


def rows(job, method="exact"):
    """In the order of their launches, each with its kernel's symbol."""
    return [{**row, "symbol": batch["kernels"][row["kernel"]]["symbol"]}
            for batch in sorted(job.windows(), key=lambda batch: int(batch["id"].split("-")[1]))
            if batch["method"] == method for row in batch["rows"]]


def symbols(job):
    return [row["symbol"] for row in rows(job)]


def is_sampled(job):
    return rows(job, "sampled")


class ScriptTestCase(JobTestCase):
    def script(self, steps, method="auto", **variables):
        return self.job(*steps.split(), program="double_script", BANKWATCH_METHOD=method,
                        **variables)

    def run_script(self, steps, *flags, **variables):
        result = harness.bankwatch(
            "run", "--server", self.daemon.url, *flags, "--", DOUBLE / "double_script",
            *steps.split(), env={"BANKWATCH_CUPTI": str(DOUBLE / "libcupti.so"), **variables})
        self.assertEqual(result.returncode, 7, result.stderr)
        return result.stderr

    def check_every_call_failing(self, steps, check, **variables):
        def run(case):
            return self.script(steps, DOUBLE_FAIL=f"{case[0]} {UNKNOWN} {case[1]}",
                               **variables).end()

        functions = vendor_functions("EXACT_DRIVER", "EXACT_CUPTI") + [
            "cuptiSubscribe", "cuptiUnsubscribe", "cuptiProfilerInitialize",
            "cuptiProfilerHostInitialize", "cuptiProfilerHostEvaluateToGpuValues"]
        cases = list(itertools.product(functions, ["", "1"]))
        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            for case, job in zip(cases, pool.map(run, cases)):
                with self.subTest(case):
                    self.assertTrue(check(job) or job.problems(), job.log)
                    self.deliver(job)


class Exact(ScriptTestCase):
    def test_three_launches_are_all_measured(self):
        job = self.script("a b a").end()
        self.assertEqual((symbols(job), job.problems()), (["a", "b", "a"], {}))
        self.assertEqual({kernel["registers"] for batch in job.windows()
                          for kernel in batch["kernels"]}, {40})
        for row in rows(job):
            self.assertLessEqual(PLAIN.items(), row.items())

    def test_many_launches_and_failed_ones_keep_their_own_counts(self):
        job = self.script("300*a failing 300*b 2*failing 5000*a", "exact").end()
        self.assertEqual(symbols(job), ["a"] * 300 + ["b"] * 300 + ["a"] * 5000)
        self.assertEqual({row["load_conflicts"] for row in rows(job)}, {3100})

    def test_threads_keep_their_own_counts(self):
        job = self.script("threads").end()
        self.assertEqual(len(rows(job)), 400)
        for row in rows(job):
            conflicts = row.get("load_conflicts"), row.get("all_conflicts")
            of_loads = 0 if "atomic" in row["symbol"] else 3100
            self.assertIn(conflicts, [(None, 3100), (of_loads, None)])

    def test_atomics_get_all_traffic_and_their_whole_loss(self):
        job = self.script("3*atomic").end()
        self.assertEqual([row["all_conflicts"] for row in rows(job)], [None, 3100, 3100])
        self.deliver(job)
        kernel, = self.daemon.items("kernels")
        self.assertEqual((kernel["degree"], round(kernel["all_degree"], 2)), (1, 11.33))
        self.assertAlmostEqual(kernel["lost_seconds"], 3 * 3100e-9)
        self.assertIn("atomics", self.daemon.get(f"kernels/{kernel['id']}")["advice"])

    def test_atomics_launched_once_are_said_to_be_uncounted(self):
        self.assertIn("atomic_sum", self.script("a atomic_sum").end().problems()["other_traffic"])

    @unittest.skipUnless(NVCC, "needs nvcc")
    def test_atomics_that_are_seen_in_the_code_are_counted_from_the_first_launch(self):
        source, cubin = self.folder / "sum.cu", self.folder / "sum.cubin"
        source.write_text('extern "C" __global__ void atomic_sum(int *to) {'
                          "__shared__ int cells[9]; *to = atomicAdd(&cells[*to], *to); }")
        subprocess.run([NVCC, "-cubin", "-arch=sm_90", "-o", cubin, source], check=True)
        once = self.script("a atomic_sum", DOUBLE_CUBIN=cubin).end()
        self.assertEqual(([row["all_conflicts"] for row in rows(once)], once.problems()),
                         ([None, 3100], {}))
        thrice = self.script("3*atomic_sum", DOUBLE_CUBIN=cubin).end()
        self.assertEqual([row["load_conflicts"] for row in rows(thrice)], [None, 0, None])

    def timed(self, steps, method="auto", **variables):
        """The job, and the milliseconds that it read. Each measured launch took 0.01."""
        path = self.folder / "times"
        path.write_text("")
        job = self.script(steps, method, DOUBLE_TIMES=path, **variables).end()
        return job, [float(line) for line in path.read_text().split()]

    def test_timed_launches_run_freely_and_no_timer_reads_the_measuring(self):
        job, times = self.timed("a mark 10*a mark read mark 10*a mark read mark b mark read 5*a")
        self.assertEqual(times, [0.1, 50, 0.01])
        self.assertEqual(symbols(job), ["a"] * 3 + ["b"] + ["a"] * 5)
        self.deliver(job)
        kernel, = self.daemon.items("kernels", q="a")
        self.assertAlmostEqual(kernel["gpu_seconds"], 26 * 1e-5)

    def test_a_tuner_does_not_use_up_the_launches_before_its_winner_runs(self):
        job, times = self.timed("mark 900*a mark read mark 900*b mark read 20*b",
                                BANKWATCH_LAUNCHES=16)
        self.assertEqual((times, symbols(job)), ([9, 9], ["a"] * 3 + ["b"] * 13))

    def test_the_limit_waits_for_a_timer_to_be_read(self):
        job, times = self.timed("mark 10*a mark read a", BANKWATCH_LAUNCHES=2)
        self.assertEqual((times, symbols(job)), ([0.1], ["a"] * 2))

    def test_other_events_and_the_method_exact_spare_nothing(self):
        self.assertEqual(len(rows(self.timed("order 10*a")[0])), 10)
        job, times = self.timed("mark 10*a mark read", "exact")
        self.assertEqual((len(rows(job)), times), (10, [50]))

    def test_what_went_uncounted_is_not_called_clean(self):
        self.assertIn("the counted conflicts cost at most 0% of GPU time: no verdict",
                      self.run_script("atomic"))
        report = self.run_script("3*a b", "--launches", 3, BANKWATCH_ONE_METHOD="1")
        self.assertIn("of the GPU time that was measured", report)
        self.assertIn("measured 3 of 3 recorded launches\n", report)

    def test_kernel_and_skip_choose_launches(self):
        job = self.script("_Z4gemmPf 40*copy _Z4gemmPf copy 3*_Z4gemmPf",
                          BANKWATCH_KERNEL=r"^gemm\(float", BANKWATCH_SKIP=1,
                          BANKWATCH_LAUNCHES=3).end()
        self.assertEqual(symbols(job), ["_Z4gemmPf"] * 3)
        self.assertIn("3 were", job.problems()["exact_ended"])
        self.assertIn("none_chosen", self.script("a", BANKWATCH_KERNEL="z").end().problems())

    def test_auto_goes_on_sampling_without_complaint(self):
        job = self.script("loop", BANKWATCH_LAUNCHES=20).end(is_sampled)
        self.assertEqual((len(rows(job)), job.problems()), (20, {}))

    def test_it_steps_aside_for_graphs_and_peers_and_says_so(self):
        for steps, words in [("a begin b end loop", "graph"), ("a graph loop", "graph"),
                             ("a context@1 loop", "several GPUs"),
                             ("a ncclDevKernel_AllReduce loop", "several GPUs")]:
            with self.subTest(steps):
                job = self.script(steps).end(is_sampled)
                self.assertEqual(symbols(job), ["a"])
                self.assertIn(words, job.problems()["exact_ended"])

    def test_one_of_several_ranks_is_only_sampled(self):
        self.assertEqual(rows(self.script("a loop", WORLD_SIZE=2, RANK=0).end(is_sampled)), [])

    def test_with_one_method_nothing_is_sampled(self):
        job = self.script("a graph loop", BANKWATCH_ONE_METHOD=1).end(Job.problems)
        self.assertNotIn("tracing", job.log)
        self.assertIn("left out", job.problems()["exact_ended"])

    def test_exact_keeps_to_one_gpu_and_outlives_a_reset(self):
        job = self.script("a context@1 b@1 reset c", "exact", DOUBLE_GPUS=2).end()
        self.assertEqual(symbols(job), ["a", "c"])
        self.assertIn("one GPU", job.problems()["exact_ended"])

    def test_results_are_sent_while_the_job_pauses(self):
        self.assertEqual(symbols(self.script("a b pause c").end(rows)), ["a", "b", "c"])

    def test_ranges_that_do_not_match_give_no_counts(self):
        job = self.script("a b c", DOUBLE_MISSING_RANGES=1).end()
        self.assertEqual([row.get("load_conflicts") for row in rows(job)], [None] * 3)
        self.assertIn("launches_lost", job.problems())

    def test_busy_counters_leave_it_to_sampling(self):
        job = self.script("loop", DOUBLE_FAIL=f"cuptiRangeProfilerStart {BUSY}").end(is_sampled)
        self.assertEqual(list(job.problems()), ["counters_busy"])

    def test_every_call_failing_in_turn(self):
        def check(job):
            counts = [row.get("load_conflicts") for row in rows(job)]
            self.assertLessEqual(set(counts), {3100, None})
            return counts == [3100] * 4

        self.check_every_call_failing("2*a reset 2*b", check)

    def test_run_gives_a_row_per_shape_and_advice(self):
        report = self.run_script("tuned/64 2*tuned/128 nvjet_hsh")
        self.assertRegex(report, r"16\.50 +- +1 +128 +128 +2 +tuned\n")
        self.assertRegex(report, r"16\.50 +- +1 +64 +128 +1 +tuned\n")
        self.assertRegex(report, r"closed .* nvjet_hsh\n")
        self.assertEqual(report.count("Loads conflict 32-way"), 1)

    def test_run_says_when_no_sampled_kernel_matches(self):
        batch = self.folder / "one.jsonl"
        batch.write_bytes(harness.batch())
        result = harness.bankwatch("run", "--kernel", "zz", "--server", self.daemon.url, "--",
                                   "sh", "-c", 'cp "$0" "$BANKWATCH_SPOOL"', batch)
        self.assertIn("(none_chosen): no sampled launch matches --kernel", result.stderr)

    def test_run_speaks_up_while_a_launch_is_stuck(self):
        self.assertRegex(self.run_script("waits"), r"^bankwatch: a launch has waited.*sampled")

    def test_run_refuses_what_cannot_work(self):
        for flags, words in [(["--method", "guess"], "auto, exact or sampled"),
                             (["--kernel", "a("], "not a regular expression"),
                             (["--skip", "-1"], "whole number"),
                             (["--method", "sampled", "--skip", "1"], "single launches"),
                             (["--lines", "--check"], "nothing to compare")]:
            result = harness.bankwatch("run", *flags, "--", "true")
            self.assertEqual(result.returncode, 2)
            self.assertIn(words, result.stderr)


def lines(job):
    return {(kernel["symbol"], kernel.get("block", [None])[0], line["line"] or line["offset"],
             line["access"], line["wavefronts"], line["excess_wavefronts"])
            for batch in job.batches() for kernel in batch["kernels"]
            for line in kernel.get("lines", [])}


class Lines(ScriptTestCase):
    def test_lines_reach_the_report_and_the_api(self):
        report = self.run_script("2*a", "--lines", "--run", "r1")
        self.assertIn("addresses conflict in 1 of 2 places", report)
        self.assertRegex(report, r"6200 +32\.00 +load +kernel\.cu:2 +a\n")
        kernel = self.daemon.get(f"kernels/{self.daemon.items('kernels')[0]['id']}")
        self.assertEqual((kernel["lines_run"], kernel["degree"], kernel["duration_ns"]),
                         ("r1", None, None))
        self.assertEqual(kernel["lines"][0], {
            "file": "/src/kernel.cu", "line": 2, "offset": None, "access": "load",
            "wavefronts": 6400, "excess_wavefronts": 6200, "degree": 32})
        self.assertIn("Loads at kernel.cu:2 conflict 32-way: pad", kernel["advice"])

    def test_clean_lines_overrule_the_counters_of_their_own_commit_only(self):
        def advice():
            return self.daemon.get(f"kernels/{self.daemon.items('kernels')[0]['id']}")["advice"]

        self.run_script("a/32", "--lines", "--commit", "aaa")
        self.assertIsNone(advice())
        self.run_script("a/32", "--commit", "aaa")
        self.assertIn("addresses do not conflict", advice())
        self.run_script("a/32", "--commit", "bbb")
        self.assertIn("pad", advice())

    def test_an_autotuners_candidates_stay_apart(self):
        found = lines(self.script("tuned/64 2*tuned/128", BANKWATCH_LINES=1).end())
        self.assertEqual({line for line in found if line[3] == "load"},
                         {("tuned", 64, 2, "load", 200, 100), ("tuned", 128, 2, "load", 800, 600)})

    def test_graphs_are_seen_and_captures_left_alone(self):
        job = self.script("begin a/64 a/128 end 2*graph", BANKWATCH_LINES=1).end()
        self.assertIn(("in_graph", None, 2, "load", 6400, 6200), lines(job))

    def test_without_line_tables_it_gives_offsets_and_names_the_flag(self):
        report = self.run_script("a", "--lines", DOUBLE_NO_LINES="1")
        self.assertIn("+0x20", report)
        self.assertIn("-lineinfo", report)

    def test_a_kernel_that_was_not_seen_does_not_pass_for_clean(self):
        self.assertRegex(self.run_script("a unpatched", "--lines"), "lines_missing.*unpatched")

    def test_skipped_launches_are_left_out(self):
        found = lines(self.script("3*a", BANKWATCH_LINES=1, BANKWATCH_SKIP=2).end())
        self.assertIn(("a", 1024, 2, "load", 3200, 3100), found)
        found = lines(self.script("3*a", BANKWATCH_LINES=1, BANKWATCH_SKIP=3).end())
        self.assertEqual(found, set())
        found = lines(self.script("2*a begin b end graph", BANKWATCH_LINES=1,
                                  BANKWATCH_SKIP=2).end())
        self.assertEqual({line[0] for line in found}, {"in_graph"})

    def test_a_closed_kernels_lines_are_marked(self):
        self.assertRegex(self.run_script("a nvjet_hsh", "--lines"), r"closed +nvjet_hsh\n")

    def test_a_killed_program_keeps_its_lines(self):
        job = self.script("2*a pause", BANKWATCH_LINES=1)
        harness.wait_for(lambda: lines(job), "the lines")
        job.process.kill()
        job.process.communicate()
        self.assertEqual((len(lines(job)), job.problems()), (2, {}))

    def test_lines_that_come_in_several_batches_add_up(self):
        job = self.script("begin in_graph end graph pause graph", BANKWATCH_LINES=1).end(lines)
        self.assertEqual(len(job.windows()), 2)
        self.deliver(job)
        kernel = self.daemon.get(f"kernels/{self.daemon.items('kernels')[0]['id']}")
        self.assertEqual((len(kernel["shapes"]), kernel["lines"][0]["wavefronts"]), (1, 6400))

    def test_a_killed_program_is_the_cause_of_silence(self):
        result = harness.bankwatch("run", "--lines", "--server", self.daemon.url, "--",
                                   "sh", "-c", "kill $$")
        self.assertIn("killed first", result.stderr)

    def test_kernel_chooses_among_lines(self):
        report = json.loads(self.run_script("a b a", "--lines", "--kernel", "b", "--json"))
        self.assertEqual([(shape["name"], shape["lines"][0]["wavefronts"])
                          for shape in report["shapes"]], [("b", 3200)])

    def test_every_call_failing_in_turn(self):
        def check(job):
            return len(lines(job)) == 4

        self.check_every_call_failing("2*a reset 2*b", check, BANKWATCH_LINES=1)

"""The injected library's sampled method, against stand-ins for NVIDIA's libraries."""

import concurrent.futures
import itertools
import os
import random
import re
import resource
import time

import harness
from injected import (BUSY, DOUBLE, FORBIDDEN, SUBSCRIBED, UNKNOWN, Job, JobTestCase, degrees,
                      vendor_functions)

FUNCTIONS = vendor_functions("DRIVER", "DETACHING", "TRACING", "COUNTER")


class Library(JobTestCase):
    def test_windows_reach_the_api(self):
        job = self.job(BANKWATCH_RUN="r1", BANKWATCH_WORKLOAD="w", BANKWATCH_COMMIT="abc")
        self.deliver(job.end(lambda job: len(job.windows()) >= 2))
        kernel, = self.daemon.items("kernels", run="r1")
        self.assertAlmostEqual(kernel["degree"], 2, delta=0.01)
        run = self.daemon.get("runs/r1")
        self.assertEqual((run["workload"], run["commit"], run["problems"]), ("w", "abc", []))

    def test_a_job_with_its_own_libcupti_is_measured_through_that(self):
        job = self.job("own-cupti", BANKWATCH_CUPTI="/nonexistent").end(Job.windows)
        self.assertEqual(degrees(job.windows()), {2})

    def test_all_traffic_takes_turns_with_loads_and_stores(self):
        job = self.job().end(lambda job: len(job.windows()) >= 8)
        sorts = ["all_conflicts" in batch["columns"]
                 for batch in sorted(job.windows(), key=lambda batch: batch["time"])]
        self.assertIn(sum(sorts[:8]), (1, 2, 3))
        self.deliver(job)
        kernel, = self.daemon.items("kernels")
        self.assertAlmostEqual(kernel["all_degree"], 2, delta=0.01)

    def test_gpus_take_turns_and_are_known_by_uuid(self):
        def uuids(job):
            return {batch["source"]["gpu_uuid"] for batch in job.windows()}

        job = self.job(DOUBLE_GPUS=3).end(lambda job: len(uuids(job)) == 3)
        self.assertIn("GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1", uuids(job))
        for batch in job.windows():
            self.assertLessEqual(degrees([batch]), {int(batch["source"]["gpu_uuid"][-1]) + 2})

    def test_a_flood_of_launches_is_flushed_only_after_tracing(self):
        job = self.job(DOUBLE_ENDLESS_FLUSH=1, DOUBLE_FLOOD=1)
        self.assertEqual(degrees(job.end(lambda job: len(job.windows()) >= 3).windows()), {2})

    def test_a_flush_that_never_catches_up_is_cut(self):
        job = self.job(DOUBLE_ENDLESS_FLUSH=1).end(lambda job: job.log.count("dropped)") >= 2)
        self.assertLessEqual(degrees(job.windows()), {2})
        self.assertIn("dropped", job.problems()["window_lost"])

    def test_a_record_left_from_one_trace_stays_out_of_the_next(self):
        job = self.job(DOUBLE_STRAGGLER=1).end(lambda job: len(job.windows()) >= 3)
        self.deliver(job)
        kernel, = self.daemon.items("kernels")
        self.assertEqual(kernel["duration_ns"], 300_000 * kernel["launches"])

    def test_every_call_failing_in_turn(self):
        def run(case):
            function, times = case
            job = self.job(DOUBLE_FAIL=f"{function} {UNKNOWN} {times}", BANKWATCH_ATTACH="visit")
            return job.end(lambda job: len(job.windows()) >= 2 or job.problems())

        self.assertGreater(len(FUNCTIONS), 30)
        cases = list(itertools.product(FUNCTIONS, ["", "1"]))
        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            for case, job in zip(cases, pool.map(run, cases)):
                with self.subTest(case):
                    self.assertTrue(job.windows() or job.problems())
                    self.assertLessEqual(degrees(job.windows()), {2})
                    for batch in job.windows():
                        self.assertEqual(batch["time"][:4], str(time.gmtime().tm_year))
                    self.deliver(job)

    def test_each_obstacle_is_reported_with_its_fix(self):
        for variables, code, words in [
            ({"BANKWATCH_CUPTI": "/nonexistent/libcupti.so"}, "cupti_missing", "BANKWATCH_CUPTI"),
            ({"DOUBLE_CUPTI_VERSION": 18}, "cupti_too_old", "for CUDA 12"),
            ({"DOUBLE_FAIL": f"cuptiPmSamplingEnable {FORBIDDEN}"}, "counters_forbidden",
             "CAP_PERFMON"),
            ({"DOUBLE_FAIL": f"cuptiPmSamplingSetConfig {BUSY}"}, "counters_busy", "DCGM"),
            ({"DOUBLE_FAIL": f"cuptiSubscribe {SUBSCRIBED}"}, "tracer_busy", "torch.profiler"),
            ({"DOUBLE_CHIP": "GV100"}, "gpu_unsupported", "GV100"),
            ({"DOUBLE_MPS": 1}, "mps", "without MPS"),
            ({"DOUBLE_MODEL": "NVIDIA A100 MIG 1g.5gb"}, "mig", "whole GPU"),
            ({"DOUBLE_ZEROS": 1}, "window_lost", "without times"),
        ]:
            with self.subTest(code):
                job = self.job(BANKWATCH_RUN=code, **variables).end(Job.problems)
                self.assertEqual(job.windows(), [])
                self.deliver(job)
                run = self.daemon.get(f"runs/{code}")
                self.assertEqual([problem["code"] for problem in run["problems"]], [code])
                self.assertIn(words, run["problems"][0]["message"])
                self.assertIsNone(run["lost_share"])

    def test_a_libcupti_too_old_for_counters_still_gives_launches_and_durations(self):
        job = self.job(BANKWATCH_CUPTI=DOUBLE / "libcupti_old.so", BANKWATCH_RUN="old")
        self.deliver(job.end(lambda job: len(job.windows()) >= 3))
        kernel, = self.daemon.items("kernels")
        self.assertEqual((kernel["duration_ns"], kernel["measured_launches"], kernel["degree"]),
                         (300_000 * kernel["launches"], 0, None))
        problem, = self.daemon.get("runs/old")["problems"]
        self.assertEqual(problem["code"], "cupti_too_old")
        self.assertRegex(problem["message"], "12.9 or later.*BANKWATCH_CUPTI.*libcupti_old")

    def test_no_second_libcupti_is_loaded_beside_the_jobs_old_one(self):
        job = self.job("own-cupti", DOUBLE_CUPTI=DOUBLE / "libcupti_old.so").end(Job.windows)
        self.assertRegex(job.log, "using .*libcupti_old")
        self.assertEqual(set(job.problems()), {"cupti_too_old"})

    def test_a_chip_newer_than_libcupti_is_measured_by_its_availability_image(self):
        self.assertEqual(degrees(self.job(DOUBLE_CHIP="FUTURE").end(Job.windows).windows()), {2})

    def test_run_shows_the_obstacle(self):
        result = harness.bankwatch(
            "run", "--method", "sampled", "--server", self.daemon.url, "--", "sh", "-c",
            'until grep -qs forbidden "$BANKWATCH_LOG"; do sleep 0.05; done | "$0"',
            DOUBLE / "double_job",
            env={"BANKWATCH_CUPTI": str(DOUBLE / "libcupti.so"),
                 "BANKWATCH_LOG": str(self.folder / "log"),
                 "DOUBLE_FAIL": f"cuptiPmSamplingEnable {FORBIDDEN}"})
        self.assertEqual(result.returncode, 7)
        self.assertIn("nothing was measured", result.stderr)
        self.assertIn("CAP_PERFMON", result.stderr)

    def test_busy_counters_are_tried_again_and_reported_once(self):
        job = self.job(DOUBLE_FAIL=f"cuptiPmSamplingSetConfig {BUSY} 3").end(Job.windows)
        self.assertEqual(sum(len(batch.get("problems", [])) for batch in job.batches()), 1)

    def test_every_bad_setting_is_reported_and_measuring_goes_on(self):
        settings = {"BANKWATCH_PERIOD": "soon", "BANKWATCH_METHOD": "guess",
                    "BANKWATCH_COUNTERS": "most", "BANKWATCH_ATTACH": "never"}
        message = self.job(**settings).end(Job.windows).problems()["bad_setting"]
        self.assertEqual(set(re.findall(r"BANKWATCH_\w+", message)), set(settings))

    def test_a_log_that_nobody_reads_does_not_harm_the_job(self):
        fifo = self.folder / "fifo"
        os.mkfifo(fifo)
        self.job(BANKWATCH_LOG=fifo).end(Job.windows)

    def test_a_log_past_the_jobs_limit_on_files_does_not_harm_it(self):
        job = self.job()
        harness.wait_for(job.windows, "a window")
        resource.prlimit(job.process.pid, resource.RLIMIT_FSIZE, (1, 1))
        self.assertNotIn("the job exits", job.end().log)

    def test_disabled_it_does_nothing(self):
        job = self.job(BANKWATCH_DISABLE=1).end()
        self.assertEqual((job.batches(), job.log), ([], ""))
        self.assertTrue(self.job(BANKWATCH_DISABLE="false").end().batches())

    def test_a_job_without_launches_leaves_the_counters_and_the_spool_alone(self):
        job = self.job("idle").end(lambda job: job.log.count("traced for") >= 2)
        self.assertEqual(job.batches(), [])
        self.assertNotIn("opens", job.log)

    def test_a_spool_that_cannot_be_written(self):
        for variables in [{"BANKWATCH_SPOOL": self.folder / "missing"},
                          {"BANKWATCH_SPOOL": "/proc"}, {"DOUBLE_SPOOL": "full"}]:
            with self.subTest(variables):
                job = self.job(**variables).end(lambda job: re.search(r"\] .*spool ", job.log))
                self.assertEqual(list(job.spool.iterdir()), [])

    def test_spool_trouble_is_reported_once_it_is_over(self):
        late = self.folder / "late"
        job = self.job(BANKWATCH_SPOOL=late)
        harness.wait_for(lambda: "is not writable" in job.log, "a complaint")
        late.symlink_to(job.spool)
        self.assertIn("late", job.end(Job.problems).problems()["spool_failed"])

    def test_a_final_problem_outlasts_spool_trouble(self):
        late = self.folder / "late"
        job = self.job(BANKWATCH_SPOOL=late, DOUBLE_MPS=1)
        harness.wait_for(lambda: "is not writable" in job.log, "a complaint")
        late.symlink_to(job.spool)
        self.assertEqual(set(job.end(Job.problems).problems()), {"mps", "spool_failed"})

    def test_another_tools_buffer_is_left_alone(self):
        self.job(DOUBLE_FOREIGN_BUFFER=1).end(lambda job: len(job.windows()) >= 2)

    def test_a_stalled_spool_does_not_hang_the_exit(self):
        # The leak checker cannot cope with a thread that outlives the exit.
        job = self.job(DOUBLE_SPOOL="stalled", ASAN_OPTIONS="detect_leaks=0")
        self.assertEqual(job.process.stdout.readline(), "stalled\n")
        self.assertEqual(job.end().batches(), [])

    def test_children_forked_inside_windows_exit(self):
        # The leak checker would take each child's dead collector thread for a leak.
        job = self.job("fork", ASAN_OPTIONS="detect_leaks=0")
        self.assertEqual(degrees(job.end(lambda job: len(job.windows()) >= 3).windows()), {2})

    def test_exits_at_random_moments_are_clean_and_never_silent(self):
        moments = random.Random(3)

        def run(delay, arguments):
            job = self.job(*arguments, BANKWATCH_ATTACH="visit")
            time.sleep(delay)
            return job.end()

        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            for job in pool.map(run, [moments.uniform(0, 0.4) for _ in range(48)],
                                itertools.cycle([[], ["thread"]])):
                self.assertTrue(job.windows() or "ended_early" in job.problems(), job.log)
                self.deliver(job)

"""When the library stays attached, visits or leaves, against stand-ins for NVIDIA's libraries.

The stand-in libcupti aborts a job in which it attaches or detaches at a moment that would deadlock
or crash a real one. That the real one is then safe is for tests/gpu/test_visits.py to show.
"""

import concurrent.futures
import platform
import random
import time
import unittest

import harness
from injected import Job, JobTestCase, degrees


def has_visited(times):
    return lambda job: job.log.count(" attaches") >= times


def has_said(mode, words):
    return lambda job: any(mode == said and words in reason for said, reason in job.attachments())


@unittest.skipUnless(platform.machine() == "x86_64", "the driver's calls are followed on x86-64")
class Visits(JobTestCase):
    def default_job(self, *arguments, **variables):
        return self.job(*arguments, **{"BANKWATCH_PERIOD": "", **variables})

    def await_(self, job, condition):
        harness.wait_for(lambda: condition(job) or job.process.poll() is not None, "the library")

    def test_a_job_whose_gpu_waits_for_launches_is_visited_and_its_run_says_why(self):
        job = self.default_job(BANKWATCH_RUN="r").end(lambda job: len(job.windows()) >= 3)
        self.assertGreaterEqual(job.log.count(" attaches"), 2)
        self.assertEqual((degrees(job.windows()), job.problems()), ({2}, {}))
        self.deliver(job)
        attachment, = self.daemon.get("runs/r")["attachment"]
        self.assertEqual(attachment["mode"], "visiting")
        self.assertRegex(attachment["reason"], r"GPU waits.* up to \d\.\d\d% of its time")

    def test_where_the_cost_is_hidden_it_stays_until_the_job_speeds_up(self):
        job = self.default_job("seldom")
        self.await_(job, lambda job: job.log.count(" closes") >= 5)
        self.assertEqual([mode for mode, _ in job.attachments()], ["attached"])
        self.assertNotIn("detached", job.log)
        job.say("fast")
        job.end(has_said("visiting", "GPU waits"))

    def test_a_job_is_visited_from_its_first_graph_on(self):
        job = self.default_job("seldom")
        self.await_(job, has_said("attached", "hides"))
        job.say("graph")
        job.end(lambda job: has_visited(1)(job) and has_said("visiting", "graphs")(job))

    def test_it_attaches_and_detaches_only_at_a_standstill(self):
        def run(words):
            # TSan would have each child sleep for a second, so that the job hardly launched.
            job = self.job(*words, BANKWATCH_ATTACH="visit", BANKWATCH_COUNTERS="none",
                           TSAN_OPTIONS="halt_on_error=1 atexit_sleep_ms=0",
                           ASAN_OPTIONS="detect_leaks=0" if "fork" in words else "")
            return job.end(lambda job: has_visited(15)(job) and job.windows())

        cases = [["dependent"], ["capture"], ["graph"], ["seldom", "waiter"], ["fork"],
                 ["thread", "dependent", "capture"]]
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            for words, job in zip(cases, pool.map(run, cases)):
                self.assertTrue(job.windows(), words)

    def test_windows_shorter_than_a_step_wait_for_their_part_of_it(self):
        job = self.job("steps", BANKWATCH_ATTACH="visit")
        job.end(lambda job: "measured" in job.log.partition("for its part of a step")[2])
        self.assertEqual((degrees(job.windows()), job.problems()), ({2}, {}))

    def test_without_a_standstill_it_stays_and_says_what_that_costs(self):
        job = self.default_job("stuck").end(has_said("attached", "no moment came"))
        self.assertRegex(job.attachments()[-1][1], r"up to \d\.\d\d%")
        self.assertEqual((degrees(job.windows()), "detached" in job.log), ({2}, False))

    def test_without_a_standstill_it_does_not_come_back(self):
        job = self.default_job()
        self.await_(job, lambda job: "detached" in job.log)
        job.say("stuck")
        job.end(lambda job: "no_quiet_moment" in job.problems())
        self.assertIn("BANKWATCH_ATTACH=stay", job.problems()["no_quiet_moment"])

    def test_it_stays_where_detaching_is_not_known_to_be_safe(self):
        for arguments, variables, words in [
            ([], {"DOUBLE_UNKNOWN_DRIVER": 1}, "cannot be followed"),
            ([], {"DOUBLE_CUPTI_VERSION": 22}, "older than CUDA 12.6"),
            (["graph"], {"DOUBLE_GPUS": 2}, "several GPUs"),
            (["graph", "stuck"], {}, "between two windows"),
            ([], {"BANKWATCH_ATTACH": "stay"}, "settings"),
        ]:
            with self.subTest(words):
                job = self.default_job(*arguments, **variables).end(has_said("attached", words))
                self.assertNotIn("detached", job.log)

    def test_a_job_that_cannot_be_measured_is_left_for_good(self):
        job = self.default_job(DOUBLE_MPS=1).end(has_said("left", "nothing can be measured"))
        self.assertEqual((job.log.count("detached"), set(job.problems())), (1, {"mps"}))

    def test_a_job_whose_counters_are_forbidden_does_not_pay_for_cupti(self):
        job = self.default_job(DOUBLE_FAIL="cuptiPmSamplingEnable 35")
        job.end(lambda job: "counters_forbidden" in job.log.partition("detached")[2])
        self.assertEqual((job.log.count("detached"), job.log.count(" attaches")), (1, 0))

    def test_the_jobs_profiler_wins_whenever_it_starts(self):
        moments = random.Random(5)

        def run(delay, program, attach):
            job = self.job(program=program, BANKWATCH_ATTACH=attach)
            time.sleep(delay)
            job.say("profile")
            return job.end(lambda job: "tracer_busy" in job.problems())

        cases = [(moments.uniform(0, 0.6), program, attach) for _ in range(6)
                 for program in ("double_job", "double_linked_job") for attach in ("stay", "visit")]
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            logs = [job.log.split("a profiler of its own")[0]
                    for job in pool.map(run, *zip(*cases))]
        self.assertTrue(any(log.count("tracing begins") > log.count("traced for") for log in logs))

    def test_a_conditional_graph_is_never_traced_and_is_named_as_the_cause(self):
        moments = random.Random(6)

        def run(delay, attach):
            job = self.job(BANKWATCH_ATTACH=attach)
            time.sleep(delay)
            job.say("conditional")
            job.end(lambda job: "conditional_graph" in job.problems())
            return set(job.problems()), job.attachments()[-1][0]

        cases = [(moments.uniform(0, 0.6), attach) for attach in ["stay", "visit"] * 6]
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            self.assertEqual(list(pool.map(run, *zip(*cases))),
                             [({"conditional_graph"}, mode) for mode in ["attached", "left"] * 6])

    def test_an_idle_job_is_not_visited(self):
        job = self.job(BANKWATCH_ATTACH="visit", BANKWATCH_COUNTERS="none")
        self.await_(job, Job.windows)
        job.say("idle")
        time.sleep(3)
        visits = job.log.count(" attaches")
        time.sleep(1)
        self.assertEqual(job.log.count(" attaches"), visits)
        job.say("fast")
        job.end(has_visited(visits + 1))

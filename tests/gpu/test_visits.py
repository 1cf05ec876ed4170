"""CUPTI attaches and detaches, again and again, without harm to jobs that are easy to harm."""

import concurrent.futures
import os
import sys
import time

from gpu_harness import (HERE, PROGRAMS, GpuTestCase, gpu_megabytes, harness, longest_hold_ms,
                         needs, report)

HAZARDS = PROGRAMS / "hazards"
VISITS = int(os.environ.get("BANKWATCH_TEST_VISITS", 1000))
LONGEST_SECONDS = 600
MOST_VISITS = 70  # of a job at default settings


def visits(job):
    return job.log.count("] detached") - 1


class Visits(GpuTestCase):
    def start_visited(self, *command, **settings):
        """Without counters, which one process at a time could have."""
        return self.start("env", f"STOP_FILE={self.folder / 'stop'}", *command, LONGEST_SECONDS,
                          **{"attach": "visit", "counters": "none", "period": "100ms", **settings})

    def stop_when(self, jobs, condition):
        harness.wait_for(lambda: condition() or any(job.process.poll() is not None for job in jobs),
                         "the visits", LONGEST_SECONDS)
        (self.folder / "stop").touch()
        for job in jobs:
            self.finish(job)

    @needs("torch")
    def test_1000_visits_over_every_hazard(self):
        late = self.start_visited(HAZARDS, "late-dependent", period="2s")
        jobs = {name: self.start_visited(HAZARDS, name)
                for name in ("dependent", "own-context", "threads", "interrupted", "blocked",
                             "capture", "replay", "reset", "fork")}
        jobs["nccl"] = self.start_visited(
            "LOCAL_RANK=0", "RANK=0", "WORLD_SIZE=1", "MASTER_ADDR=127.0.0.1", "MASTER_PORT=0",
            "TORCH_CPP_LOG_LEVEL=ERROR", sys.executable, HERE / "frameworks.py", "nccl")
        self.assertEqual(late.process.stdout.readline(), "dependent\n")
        before = visits(late)
        try:
            self.stop_when([late, *jobs.values()], lambda: visits(late) >= before + 3
                           and sum(map(visits, jobs.values())) >= VISITS)
        finally:
            report(", ".join(f"{name} {visits(job)}" for name, job in jobs.items())
                   + f", late-dependent {visits(late) - before}")
        for name, job in jobs.items():
            self.assertGreaterEqual(visits(job), VISITS / 100, name + job.log[-2000:])

    def test_the_first_return_never_comes_between_two_dependent_kernels(self):
        def run(_):
            return self.measure(HAZARDS, "dependent", 1.5, attach="visit", counters="none",
                                period="100ms")

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            jobs = list(pool.map(run, range(20)))
        self.assertEqual([job.log for job in jobs if "visit 1 attaches" not in job.log], [])

    def test_a_lifetime_of_visits_stays_within_64_megabytes_of_the_gpu(self):
        bare = self.start_visited(HAZARDS, "replay", disable=1)
        time.sleep(2)
        without = gpu_megabytes()
        self.stop_when([bare], lambda: True)
        (self.folder / "stop").unlink()
        job = self.start_visited(HAZARDS, "replay", counters="best")
        used = []
        self.stop_when([job], lambda: used.append(gpu_megabytes()) or visits(job) >= MOST_VISITS)
        report(f"{max(used) - without:.0f} MB at most over {visits(job)} visits, which held the "
               f"job for {longest_hold_ms(job.log):.1f} ms at most")
        self.assertGreater(job.log.count("launches measured"), 0.9 * MOST_VISITS, job.log[-3000:])
        self.assertLessEqual(max(used) - without, 64)


class Choices(GpuTestCase):
    """At default settings."""

    def check(self, scenario, seconds, mode, reason):
        job = self.measure(HAZARDS, scenario, seconds)
        self.assertRegex(": ".join(self.attachment(job)), f"^{mode}: .*{reason}", job.log)
        return job

    def test_a_job_that_waits_for_its_launches_is_visited(self):
        job = self.check("return", 2.5, "visiting", "the GPU waits")
        self.assertIn("detached", job.log)
        self.assertTrue(self.kernels(job)[0]["degree"])

    def test_it_stays_in_a_job_that_runs_far_ahead(self):
        """While its queue is full, CUPTI's calls can take seconds, and so can a window."""
        stop_file = self.folder / "stop"
        job = self.start("env", f"STOP_FILE={stop_file}", HAZARDS, "far-ahead", LONGEST_SECONDS)
        harness.wait_for(lambda: "window 2 opens" in job.log, "the first window to end")
        stop_file.touch()
        self.assertRegex(": ".join(self.attachment(self.finish(job))), "^attached: .*hides")
        self.assertNotIn("detached", job.log)

    def test_a_job_is_visited_from_its_first_graph_on(self):
        job = self.check("late-replay", 5, "visiting", "graphs")
        self.assertRegex(job.log, r"(?s)attached.*detached")

    def test_a_thread_that_is_nearly_always_blocked_is_not_harmed(self):
        job = self.measure(HAZARDS, "always-blocked", 5)
        report(": ".join(self.attachment(job)))
        self.assertTrue(self.kernels(job))

    def test_kernels_in_a_conditional_node_are_named_as_the_cause(self):
        for scenario, attach, mode in [("conditional", "auto", "left"),
                                       ("conditional", "stay", "attached"),
                                       ("late-conditional", "auto", "left")]:
            job = self.measure(HAZARDS, scenario, 4, attach=attach)
            self.assertEqual((self.problems(job), self.attachment(job)[0]),
                             ({"conditional_graph"}, mode), job.log)

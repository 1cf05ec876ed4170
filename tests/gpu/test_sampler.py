"""Jobs that only trace, while `bankwatch sample` reads the counters."""

import os
import pathlib
import shutil
import subprocess
import time
import unittest

from gpu_harness import (LIBRARY, PROGRAMS, TRAIN, GpuTestCase, harness, needs, report,
                         running_sampler)

AS_NOBODY = ["setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups"]


@unittest.skipUnless(os.geteuid() == 0, "it takes root to be another user")
class Sampler(GpuTestCase):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o1777)
        self.spool.chmod(0o1733)

    def start_as_nobody(self, *command, **settings):
        """The build may be out of that user's reach, so its files are copied."""
        def copied(part):
            return shutil.copy(part, self.folder) if isinstance(part, pathlib.Path) else part

        return self.start(*AS_NOBODY, "env", f"HOME={self.folder}", "USER=nobody",
                          f"CUDA_INJECTION64_PATH={copied(LIBRARY)}", *map(copied, command),
                          **settings)

    def large_degrees(self, job):
        return {kernel["name"]: kernel["degree"] for kernel in self.kernels(job)
                if kernel["degree"] and kernel["duration_ns"] >= 10_000 * kernel["launches"]
                and kernel["load_wavefronts"] + kernel["store_wavefronts"]
                >= 10_000 * kernel["launches"]}

    @needs("torch")
    def test_pytorch_gets_the_degrees_of_sampling_in_the_job(self):
        # One matrix kernel serves several sizes with other degrees, so its mix takes many windows.
        alone = self.large_degrees(self.measure(*TRAIN, "--seconds", 30, period="100ms"))
        with running_sampler(self.spool):
            job = self.start_as_nobody(*TRAIN, "--seconds", 30, period="100ms")
            harness.wait_for(lambda: "by the sampler" in job.log, "a window")
            mapped = pathlib.Path(f"/proc/{job.process.pid}/maps").read_text()
            served = self.large_degrees(self.finish(job))
        self.assertNotIn("libnvperf", mapped, "CUPTI loads it for any call of its profiler")
        self.assertEqual(self.daemon.get(f"runs/{job.run}")["user"], "nobody")
        errors = {name: abs(served[name] / alone[name] - 1) for name in alone if name in served}
        worst = sorted(errors, key=errors.get)[-3:]
        report(f"{len(errors)} of {len(alone)} degrees; the worst: "
               + ", ".join(f"{errors[name]:.2%} {name[:50]}" for name in worst))
        self.assertGreater(len(errors), 0.8 * len(alone))
        self.assertLess(errors[worst[-1]], 0.02)

    def test_a_visited_job_gets_stretches_and_loses_no_window_to_them(self):
        with running_sampler(self.spool):
            job = self.measure(PROGRAMS / "strided", "stream", 10, attach="visit", period="100ms")
        kernels = [kernel for kernel in self.kernels(job) if "strided" in kernel["name"]]
        report(f"{job.log.count('stretch on GPU')} stretches, "
               f"{job.log.count('by the sampler')} windows")
        self.assertGreaterEqual(job.log.count("stretch on GPU"), 2, job.log)
        self.assertEqual(self.problems(job), set(), job.log)
        self.assertEqual(sorted(round(kernel["degree"], 1) for kernel in kernels),
                         [1, 1, 1, 2, 4, 8, 16, 32])

    def test_killing_the_sampler_costs_only_windows(self):
        with running_sampler(self.spool) as sampler:
            job = self.start_as_nobody(PROGRAMS / "hazards", "return", 5, period="100ms")
            harness.wait_for(lambda: job.log.count(" opens") > 1, "a second window")
            time.sleep(0.15)
            sampler.kill()
        with running_sampler(self.spool):
            before = job.log.count("by the sampler")
            self.assertEqual(self.finish(job).output, "done\n")
        self.assertGreater(job.log.count("by the sampler"), before)

    def test_nothing_is_stored_beside_another_users_process(self):
        with running_sampler(self.spool), subprocess.Popen(
                [PROGRAMS / "hazards", "return", "5"], stdout=subprocess.DEVNULL):
            time.sleep(1.5)
            job = self.finish(self.start_as_nobody(PROGRAMS / "hazards", "return", 1.5))
        self.assertEqual((self.kernels(job), self.problems(job)), ([], {"gpu_not_own"}))

    def test_the_counters_are_free_between_windows(self):
        with running_sampler(self.spool):
            self.assertTrue(self.kernels(self.measure(PROGRAMS / "hazards", "return", 1.5)))
            result = harness.bankwatch("run", "--", PROGRAMS / "thousand")
        self.assertIn("measured 1000 of 1000", result.stderr)

    @unittest.skipUnless(shutil.which("unshare"), "unshare is not installed")
    def test_a_job_with_process_ids_of_its_own(self):
        with running_sampler(self.spool):
            job = self.measure("unshare", "--pid", "--fork", "--mount-proc", PROGRAMS / "hazards",
                               "return", 2)
        self.assertIn("by the sampler", job.log)
        self.assertTrue(self.kernels(job))

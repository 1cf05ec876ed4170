"""Jobs with another libcupti than the machine's.

BANKWATCH_TEST_OLD_CUPTI names some that are too old to sample conflicts, such as those of PyTorch's
cu126 and cu128 wheels, with spaces between them.
"""

import os
import pathlib
import re
import shutil
import unittest

from gpu_harness import PROGRAMS, GpuTestCase, harness, running_sampler

OLD = os.environ.get("BANKWATCH_TEST_OLD_CUPTI", "").split()


class MovedCupti(GpuTestCase):
    def test_one_that_the_loader_cannot_find_needs_nothing_from_elsewhere(self):
        usual = self.measure(PROGRAMS / "hazards", "return", 0)
        found = pathlib.Path(re.search(r"using (\S+)", usual.log)[1]).resolve()
        for path in (found, found.with_name("libnvperf_host.so")):
            shutil.copy(path, self.folder)
        for method in ("sampled", "exact"):
            job = self.start(PROGRAMS / "strided", "stream", 60, cupti=self.folder / found.name,
                             method=method)
            harness.wait_for(lambda: any(kernel["degree"] for kernel in self.kernels(job)),
                             "a degree")
            mapped = pathlib.Path(f"/proc/{job.process.pid}/maps").read_text()
            job.process.kill()
            job.wait()
            self.assertEqual(set(re.findall(r"(\S+)/lib(?:cupti|nvperf)", mapped)),
                             {str(self.folder)})


@unittest.skipUnless(OLD, "BANKWATCH_TEST_OLD_CUPTI is not set")
class OldCupti(GpuTestCase):
    def run_each(self):
        for path in OLD:
            job = self.measure("env", f"LD_PRELOAD={path}", PROGRAMS / "strided", "beside-quiet",
                               2.5, attach="visit")
            self.assertIn(f"using {path}", job.log)
            self.assertIn("attaches", job.log)
            kernel, = [kernel for kernel in self.kernels(job) if "strided" in kernel["name"]]
            yield job, kernel

    def test_the_sampler_reads_the_counters(self):
        with running_sampler(self.spool):
            for job, kernel in self.run_each():
                self.assertEqual(self.problems(job), set(), job.log)
                self.assertAlmostEqual(kernel["degree"] / 16, 1, delta=0.02)

    def test_without_it_launches_are_timed_and_the_cause_is_named(self):
        for job, kernel in self.run_each():
            self.assertEqual((self.problems(job), kernel["degree"]), ({"cupti_too_old"}, None))
            self.assertGreater(kernel["duration_ns"], 0)

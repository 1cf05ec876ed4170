"""An unmodified PyTorch training run at default settings, beside Nsight Compute."""

import collections
import shutil
import time
import unittest

from gpu_harness import (CONFLICTS, NCU, NCU_TABLE, TRAIN, WAVEFRONTS, GpuTestCase, needs,
                         nsight_rows, nsight_sum, report, run_bare)


def nsight_totals(path):
    """Launches, nanoseconds, conflicts and wavefronts by symbol."""
    totals = collections.defaultdict(collections.Counter)
    for row in nsight_rows(path.read_text()):
        totals[row["Kernel Name"]].update(
            launches=1, ns=nsight_sum(row, "gpu__time_duration.sum"),
            conflicts=nsight_sum(row, *CONFLICTS), wavefronts=nsight_sum(row, *WAVEFRONTS))
    return totals


@needs("torch")
@unittest.skipUnless(shutil.which("ncu"), "Nsight Compute is not installed")
class Training(GpuTestCase):
    def measured_by_symbol(self, job):
        return {symbol: kernel for kernel in self.kernels(job) if kernel["measured_launches"]
                for symbol in self.daemon.get(f"kernels/{kernel['id']}")["symbols"]}

    def check_against_nsight(self, measured):
        path = self.folder / "nsight.csv"
        run_bare(*NCU, *NCU_TABLE, "--print-kernel-base", "mangled", "--log-file", path, *TRAIN,
                 "--seconds", "0", "--mark-step")
        totals = nsight_totals(path)
        covered = (sum(total["ns"] for symbol, total in totals.items() if symbol in measured)
                   / sum(total["ns"] for total in totals.values()))
        errors = {}
        for symbol, total in totals.items():
            if min(total["wavefronts"], total["ns"]) >= 10_000 * total["launches"]:
                degree = total["wavefronts"] / (total["wavefronts"] - total["conflicts"])
                errors[symbol] = abs((measured.get(symbol, {}).get("degree") or 0) / degree - 1)
        ranked = sorted(errors, key=errors.get)
        report(f"after 60 s, measured kernels hold {covered:.2%} of the GPU time")
        report(f"{len(errors)} degrees differ from Nsight Compute's by "
               f"{errors[ranked[len(ranked) // 2]]:.2%} in the median; the worst: "
               + ", ".join(f"{errors[symbol]:.2%} {symbol[:50]}" for symbol in ranked[-3:]))
        self.assertGreaterEqual(covered, 0.95)
        self.assertLess(errors[ranked[-1]], 0.03)

    def test_gpt2_is_covered_within_a_minute_and_agrees_with_nsight_compute(self):
        job = self.start(*TRAIN, "--seconds", 60)
        time.sleep(60)
        measured = self.measured_by_symbol(job)
        self.finish(job)
        run = self.daemon.get(f"runs/{job.run}")
        report(f"{job.log.count('launches measured')} windows; {run['measured_share']:.1%} of "
               f"their launches' time measured; conflicts cost at most {run['lost_share']:.2%}; "
               f"problems: {self.problems(job) or 'none'}")
        self.check_against_nsight(measured)
        self.assertEqual(self.problems(job), set())

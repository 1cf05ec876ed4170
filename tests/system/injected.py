"""Jobs under the library, on stand-ins for libcuda and libcupti (tests/double).

Tests with these show that it survives errors and reports them. They show nothing about a GPU.
"""

import itertools
import json
import re
import subprocess
import unittest

import harness

LIBRARY = harness.BUILD / "libbankwatch.so"
DOUBLE = harness.BUILD / "tests" / "double"
BUSY, FORBIDDEN, SUBSCRIBED, UNKNOWN = 26, 35, 39, 999


def vendor_functions(*lists):
    """The names in those lists of vendor.h."""
    text = (harness.ROOT / "collectors/vendor/vendor.h").read_text()
    return [name for title in lists for name in
            re.findall(r"X\((cu\w+)\)",
                       re.search(rf"define {title}_FUNCTIONS.*?\n\n", text, re.S)[0])]


class Job:
    """The stand-in job under the library. It runs until `end`."""

    _numbers = itertools.count()

    def __init__(self, folder, *arguments, program="double_job", spool=None, **variables):
        number = next(self._numbers)
        self.spool = spool or folder / f"spool-{number}"
        self.spool.mkdir(exist_ok=True)
        self.log_path = folder / f"job-{number}.log"
        self.log_path.touch()
        cupti = DOUBLE / "libcupti.so"
        variables = {"CUDA_INJECTION64_PATH": LIBRARY, "BANKWATCH_CUPTI": cupti,
                     "DOUBLE_CUPTI": cupti, "BANKWATCH_SPOOL": self.spool,
                     "BANKWATCH_LOG": self.log_path, "BANKWATCH_PERIOD": "100ms", **variables}
        self.process = subprocess.Popen(
            [DOUBLE / program, *arguments], text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            env=harness.environment(**{name: str(value) for name, value in variables.items()}))

    @property
    def log(self):
        return self.log_path.read_text()

    def batches(self):
        """Each as its header, with its rows as dictionaries under "rows"."""
        found = []
        for path in self.spool.glob("*.jsonl"):
            header, *rows = map(json.loads, path.read_text().splitlines())
            found.append({**header, "rows": [dict(zip(header["columns"], row)) for row in rows]})
        return found

    def windows(self):
        return [batch for batch in self.batches() if batch["rows"]]

    def problems(self):
        return {problem["code"]: problem["message"]
                for batch in self.batches() for problem in batch.get("problems", [])}

    def attachments(self):
        """Each mode and reason that the run was told, in order."""
        return [(batch["attachment"]["mode"], batch["attachment"]["reason"])
                for batch in sorted(self.batches(), key=lambda batch: batch["time"])
                if "attachment" in batch]

    def say(self, word):
        self.process.stdin.write(word + "\n")
        self.process.stdin.flush()

    def end(self, after=lambda job: True):
        """Once `after(job)` holds, lets the job finish, and checks that nothing disturbed it."""
        try:
            harness.wait_for(lambda: after(self) or self.process.poll() is not None, "the library")
            output, errors = self.process.communicate(timeout=harness.PATIENCE_SECONDS)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.log[-2000:]}") from None
        finally:
            self.process.kill()
        if (self.process.returncode, output, errors) != (7, "done\n", ""):
            raise AssertionError(f"status {self.process.returncode}, {output!r}, {errors}")
        return self


def degrees(batches):
    """Of all launches that were measured whole."""
    return {round(row["load_wavefronts"] / (row["load_wavefronts"] - row["load_conflicts"]), 1)
            for batch in batches for row in batch["rows"]
            if row.get("load_wavefronts") and row["measured_ns"] == row["duration_ns"]}


@unittest.skipUnless(LIBRARY.exists(), "the library is not built, for want of CUDA's headers")
class JobTestCase(harness.DaemonTestCase):
    def job(self, *arguments, **variables):
        job = Job(self.folder, *arguments, **variables)
        self.addCleanup(job.process.kill)
        return job

    def deliver(self, job):
        result = harness.bankwatch("ship", "--once", "--spool", job.spool, "--server",
                                   self.daemon.url)
        self.assertEqual((result.returncode, list(job.spool.iterdir())), (0, []), result.stderr)

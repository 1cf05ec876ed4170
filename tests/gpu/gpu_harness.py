"""What the GPU tests and the benchmark share: a shipper beside the daemon, and injected jobs."""

import contextlib
import csv
import datetime
import importlib.util
import itertools
import os
import pathlib
import re
import shutil
import subprocess
import sys
import unittest

HERE = pathlib.Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "system"))  # last, as tests there have the same names
import harness  # noqa: E402

LIBRARY = harness.BUILD / "libbankwatch.so"
PROGRAMS = harness.BUILD / "tests" / "gpu"
EXAMPLES = harness.BUILD / "examples"
TRAIN = [sys.executable, HERE / "train_gpt2.py"]
CONFLICTS, WAVEFRONTS = ([f"l1tex__data_{counter}_mem_shared_op_{op}.sum" for op in ("ld", "st")]
                         for counter in ("bank_conflicts_pipe_lsu", "pipe_lsu_wavefronts"))
NCU_METRICS = [*CONFLICTS, *WAVEFRONTS, "gpu__time_duration.sum"]
NCU_FROM_START = ["ncu", "--clock-control", "none", "--metrics", ",".join(NCU_METRICS)]
NCU = [*NCU_FROM_START, "--profile-from-start", "off"]
NCU_TABLE = ["--csv", "--page", "raw", "--print-units", "base"]


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"{module} is not installed")


def report(text):
    """Prints a measured figure between the tests' names."""
    print(f"\n    {text}", end=" ", file=sys.stderr, flush=True)


def run_bare(*command):
    """The output of a command that must succeed, run without the library."""
    return subprocess.run([str(part) for part in command], env=harness.environment(), check=True,
                          text=True, timeout=600, stdout=subprocess.PIPE).stdout


def nsight_rows(table):
    """The launches in what Nsight Compute prints under NCU_TABLE. Its first row holds the units."""
    return list(csv.DictReader(line for line in table.splitlines() if line[:1] == '"'))[1:]


def nsight_sum(row, *metrics):
    return sum(float(row[metric].replace(",", "")) for metric in metrics)


def injected(spool, log, **settings):
    """The environment of a job under the library. `period="1s"` sets BANKWATCH_PERIOD."""
    variables = {f"BANKWATCH_{name.upper()}": str(value) for name, value in settings.items()}
    return harness.environment(CUDA_INJECTION64_PATH=str(LIBRARY), BANKWATCH_SPOOL=str(spool),
                               BANKWATCH_LOG=str(log), **variables)


def log_times(log, pattern):
    """When the library logged each line that matches, in seconds since 1970."""
    return [datetime.datetime.fromisoformat(line.split()[0].replace("Z", "+00:00")).timestamp()
            for line in log.splitlines() if re.search(pattern, line)]


def longest_hold_ms(log):
    """For which the library kept the job's calls waiting, to attach or detach."""
    return max(map(float, re.findall(r"holding the job for ([\d.]+) ms", log)), default=0)


def gpu_megabytes():
    """In use on the first GPU, by all processes."""
    return 2**20 / 1e6 * int(run_bare(
        "nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-i",
        os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]))


def by_name(found):
    """The shapes in a report of `bankwatch run`, by their kernels' plain names."""
    return {re.sub(r"^void |\(.*", "", shape["name"]): shape for shape in found["shapes"]}


def status_kilobytes(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text())[1])


@contextlib.contextmanager
def running_sampler(spool):
    with subprocess.Popen([harness.BINARY, "sample", "--spool", spool], text=True,
                          stderr=subprocess.PIPE, env=harness.environment()) as process:
        try:
            first_line = process.stderr.readline()
            assert "sampling" in first_line, first_line
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def running_shipper(spool, daemon):
    with subprocess.Popen([harness.BINARY, "ship", "--spool", spool, "--server", daemon.url],
                          env=harness.environment(), stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def await_delivery(spool):
    harness.wait_for(lambda: not list(spool.glob("*.jsonl")), "the spool to empty")


class Job:
    """A process under the library, with a run and a log of its own."""

    def __init__(self, command, spool, log_path, run, **settings):
        self.run = run
        self.log_path = log_path
        self.process = subprocess.Popen(
            [str(part) for part in command], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            text=True, env=injected(spool, log_path, run=run, **{"workload": run, **settings}))

    @property
    def log(self):
        return self.log_path.read_text() if self.log_path.exists() else ""

    def wait(self, seconds=harness.PATIENCE_SECONDS):
        """Returns the exit status, the output and the error output."""
        try:
            self.output, self.errors = self.process.communicate(timeout=seconds)
        finally:
            self.process.kill()
        return self.process.returncode, self.output, self.errors


class GpuTestCase(harness.DaemonTestCase):
    """Gives each test a running daemon, a spool, and a shipper between the two."""

    _numbers = itertools.count(1)

    def setUp(self):
        super().setUp()
        self.spool = self.folder / "spool"
        self.spool.mkdir()
        services = contextlib.ExitStack()
        self.addCleanup(services.close)
        services.enter_context(running_shipper(self.spool, self.daemon))

    def start(self, *command, **settings):
        run = f"run-{next(self._numbers)}"
        job = Job(command, settings.pop("spool", self.spool), self.folder / f"{run}.log", run,
                  **settings)
        self.addCleanup(job.process.kill)
        return job

    def finish(self, job, seconds=harness.PATIENCE_SECONDS):
        """Waits for a job, which must succeed in silence, and for its batches to be stored."""
        status, output, errors = job.wait(seconds)
        self.assertEqual((status, errors), (0, ""), output[-500:] + job.log[-3000:])
        await_delivery(self.spool)
        return job

    def measure(self, *command, **settings):
        return self.finish(self.start(*command, **settings))

    def build(self, name, text, *flags):
        (self.folder / f"{name}.cu").write_text(text)
        run_bare(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc", "-O2", "-arch=native", *flags,
                 "-I", harness.ROOT / "examples", "-o", self.folder / name,
                 self.folder / f"{name}.cu")
        return self.folder / name

    def kernels(self, job):
        return self.daemon.items("kernels", run=job.run)

    def attachment(self, job):
        """The mode and reason that the run gave last."""
        told = self.daemon.get(f"runs/{job.run}")["attachment"]
        self.assertTrue(told, job.log)
        return told[0]["mode"], told[0]["reason"]

    def problems(self, job):
        return {problem["code"] for problem in self.daemon.get(f"runs/{job.run}")["problems"]}

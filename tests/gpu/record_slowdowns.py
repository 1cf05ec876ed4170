"""Records what tests/system/test_slowdowns.py checks. Usage: record_slowdowns.py FOLDER [PART...]

It takes about eight minutes, on an otherwise idle GPU. Each run becomes NAME.jsonl.gz, and what it
is held against goes into PART.json.
"""

import gzip
import json
import pathlib
import statistics
import subprocess
import sys
import tempfile

from gpu_harness import (EXAMPLES, HERE, NCU_TABLE, PROGRAMS, TRAIN, injected, nsight_rows,
                         nsight_sum, run_bare)

CHANGES = {"vocabulary": "--vocabulary 50257", "attention": "--attention EFFICIENT_ATTENTION",
           "recompute": "--recompute", "stall": "--stall 0.012", "precise-head": "--precise-head",
           "unmasked": "--unmasked", "half-batch": "--batch 8"}
WARMING_STEPS = 10
READS, TENSOR = ("dram__bytes_read.sum",
                 "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed")


class Recording:
    """A job under the library. It starts at once, unless it waits for its input to end."""

    def __init__(self, folder, workload, name, command, **settings):
        self.path = folder / f"{name}.jsonl.gz"
        self.spool = tempfile.TemporaryDirectory()
        self.process = subprocess.Popen(
            [str(part) for part in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env=injected(self.spool.name, folder / f"{name}.log", run=name, workload=workload,
                         user="tester", **settings))

    def finish(self):
        output = self.process.communicate(timeout=120)[0]
        assert self.process.returncode == 0, self.path
        with self.spool:
            batches = sorted(pathlib.Path(self.spool.name).glob("*.jsonl"))
            self.path.write_bytes(gzip.compress(b"".join(map(pathlib.Path.read_bytes, batches)),
                                                mtime=0))
        print("recorded", self.path.name, flush=True)
        return output


def training(folder):
    """The seconds of a step, by the job's own clock. The next job imports while one trains."""
    runs = [("base", ""), *CHANGES.items(), *((f"repeat-{number}", "") for number in range(10))]
    jobs = (Recording(folder, "gpt2", name, [*TRAIN, "--wait", "--seconds", 20, *flags.split()])
            for name, flags in runs)
    job = next(jobs)
    for name, _ in runs:
        following = next(jobs, None)
        ends = json.loads(job.finish())["step_ends"][WARMING_STEPS:]
        yield name, statistics.mean(end - start for start, end in zip(ends, ends[1:]))
        job = following


def operations(folder):
    """Each kernel's bytes read from DRAM and tensor share, by Nsight Compute."""
    command = [sys.executable, HERE / "torch_operations.py"]
    Recording(folder, "operations", "operations", [*command, 4]).finish()
    table = run_bare("ncu", "--clock-control", "none", "--cache-control", "none", *NCU_TABLE,
                     "--profile-from-start", "off", "--metrics", f"{READS},{TENSOR}",
                     "--print-kernel-base", "mangled", *command, 0)
    for row in nsight_rows(table):
        yield row["Kernel Name"], [nsight_sum(row, READS), nsight_sum(row, TENSOR) / 100]


def kernels(folder):
    for side in ("before", "after"):
        program = PROGRAMS / f"slowdowns_{side}"
        Recording(folder, "slowdowns", side, [program, 7]).finish()
        Recording(folder, "slowdowns", f"exact-{side}", [program], method="exact").finish()
    for name in ("tiles", "reduction", "scan", "one_cell", "hidden"):
        Recording(folder, "examples", name, [EXAMPLES / name, 1.3], period="100ms").finish()
    return ()


def main():
    folder = pathlib.Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for part in (kernels, operations, training):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            truth = {}
            for name, truth[name] in part(folder):
                (folder / f"{part.__name__}.json").write_text(json.dumps(truth, indent=1) + "\n")


if __name__ == "__main__":
    main()

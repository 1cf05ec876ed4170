"""What Bankwatch costs a job, beside a bare run, torch.profiler and Nsight Compute.

The contenders take turns in each round. A figure is the median of the rounds, with their range.
docs/overhead.md has the method. Takes about 15 minutes, on an otherwise idle GPU.
"""

import argparse
import contextlib
import json
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

from benchmark_common import finish, show, spread, start_injected
from benchmark_training import train_at_defaults
from benchmark_workloads import compare_workloads
from gpu_harness import (NCU_FROM_START, PROGRAMS, await_delivery, harness, run_bare,
                         running_sampler, running_shipper, status_kilobytes)


def peak_gpu_megabytes(run):
    with subprocess.Popen(["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits",
                           "-i", os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0],
                           "-lms", "20"], stdout=subprocess.PIPE) as watcher:
        try:
            run()
        finally:
            watcher.terminate()
        return max(map(int, watcher.stdout.read().split())) * 2**20 / 1e6


def with_launch_times(loop, windows=()):
    """A bare loop has no windows, so its one median stands for both."""
    inside, between = [], []
    for began, seconds in loop["rounds"]:
        is_inside = any(opened <= began <= closed for opened, closed in windows)
        (inside if is_inside else between).append(seconds)
    return {**loop, "inside": statistics.median(inside or between),
            "between": statistics.median(between)}


def loop_without_framework(folder, options):
    loop = [PROGRAMS / "launch_loop", 2]
    pairs = [(with_launch_times(json.loads(run_bare(*loop))),
              with_launch_times(*finish(start_injected(folder, *loop))))
             for _ in range(options.rounds)]
    print("empty kernels from C, in a job's first seconds")
    for label, field, scale, form in [("start-up", "start_up", 1, "{:+.3f} s"),
                                      ("a launch between windows", "between", 1e6, "{:+.2f} us"),
                                      ("a launch inside a window", "inside", 1e6, "{:+.2f} us"),
                                      ("host memory", "peak_kilobytes", 1e-3, "{:+.0f} MB")]:
        show(label, spread([(ours[field] - bare[field]) * scale for bare, ours in pairs], form))
    for label, runs in zip(("bare", "Bankwatch"), zip(*pairs)):
        show(f"longest launch, {label}",
             spread([run["longest"] * 1e3 for run in runs], "{:.2f} ms"))
    added = (peak_gpu_megabytes(lambda: finish(start_injected(folder, *loop)))
             - peak_gpu_megabytes(lambda: run_bare(*loop)))
    show("GPU memory at peak", f"{added:+.0f} MB")


def attach_cupti_alone(folder, options):
    job = start_injected(folder, PROGRAMS / "launch_loop", 1)
    finish(job)
    cupti = re.search(r"\] using (.*)", job.log)[1]
    ways = ["untouched", "subscribed", "traced"]
    rounds = [[json.loads(run_bare(PROGRAMS / "attach_cost", cupti, way)) for way in ways]
              for _ in range(options.rounds)]
    print("CUPTI without Bankwatch, once it is released again: a launch; a 200-kernel graph")
    for way, runs in zip(ways, zip(*rounds)):
        show(way, spread([run["launch"] * 1e6 for run in runs], "{:.2f} us") + "; "
             + spread([run["graph"] * 1e6 for run in runs], "{:.0f} us"))


def exact_beside_nsight(folder, options):
    def seconds_of(*command):
        began = time.monotonic()
        result = subprocess.run([*command, PROGRAMS / "thousand"], env=harness.environment(),
                                check=True, text=True, capture_output=True)
        if "run" in command and "measured 1000 of 1000" not in result.stderr:
            sys.exit(result.stderr)
        return time.monotonic() - began

    contenders = {"bare": [], "bankwatch run": [harness.BINARY, "run", "--"]}
    if shutil.which("ncu"):
        contenders["Nsight Compute"] = [*NCU_FROM_START, "--cache-control", "none"]
    rounds = [[seconds_of(*command) for command in contenders.values()]
              for _ in range(options.nsight_rounds or 1)]
    print("1,000 launches, each measured, from start to finish")
    for name, seconds in zip(contenders, zip(*rounds)):
        show(name, spread(seconds, "{:.2f} s"))


@contextlib.contextmanager
def monitored_spool():
    """A spool that a shipper empties into a daemon, both running beside the jobs."""
    with tempfile.TemporaryDirectory(prefix="bankwatch-benchmark-") as folder:
        spool = pathlib.Path(folder) / "spool"
        spool.mkdir()
        daemon = harness.Daemon(folder)
        try:
            with running_shipper(spool, daemon.start()):
                yield spool
                await_delivery(spool)
            print("the daemon")
            show("measured launches stored",
                 sum(kernel["measured_launches"] for kernel in daemon.items("kernels")))
        finally:
            daemon.stop()


PARTS = {"loop": loop_without_framework, "attach": attach_cupti_alone,
         "defaults": train_at_defaults, "workloads": compare_workloads,
         "exact": exact_beside_nsight}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run just this part")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--nsight-rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=3, help="of each workload in a round")
    parser.add_argument("--later-seconds", type=float, default=60,
                        help="of training after its first minute")
    parser.add_argument("--bare-seconds", type=float, default=20,
                        help="that a bare training job has to start and to train alone")
    parser.add_argument("--bare-jobs", type=int, default=1,
                        help="that take turns with the injected one; two show the noise")
    parser.add_argument("--turns", type=int, default=16, help="of each training job")
    parser.add_argument("--sampler", action="store_true",
                        help="let a node's sampler read the counters")
    options = parser.parse_args()
    print(run_bare("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"))
    with (monitored_spool() as folder,
          running_sampler(folder) if options.sampler else contextlib.nullcontext() as sampler):
        for part in options.only or PARTS:
            PARTS[part](folder, options)
        if sampler:
            print("the sampler")
            show("memory at peak", f"{status_kilobytes(sampler.pid, 'VmHWM') / 1e3:.0f} MB")


if __name__ == "__main__":
    main()

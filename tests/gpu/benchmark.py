"""What Bankwatch costs a job, beside a bare run, torch.profiler and Nsight Compute.

The contenders take turns in each round. A figure is the median of the rounds, with their range.
docs/overhead.md has the method. Takes about ten minutes, on an otherwise idle GPU.
"""

import argparse
import contextlib
import itertools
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

from gpu_harness import (HERE, NCU, NCU_FROM_START, PROGRAMS, TRAIN, Job, harness, log_times,
                         run_bare, running_sampler, status_kilobytes)

WORKLOADS = [sys.executable, HERE / "workloads.py"]
DEFAULT_PERIOD_SECONDS = 30
FIRST_MINUTE_WINDOWS = 14  # by the schedule
_numbers = itertools.count()


def spread(values, form):
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{form.format(middle)} ({form.format(low)} to {form.format(high)})"


def show(name, text):
    print(f"  {name:<42}{text}", flush=True)


def start_injected(folder, *command, **settings):
    return Job(command, folder, folder / f"{next(_numbers)}.log", "benchmark", **settings)


def finish(job):
    """The job's JSON, and when each of its windows opened and closed."""
    status, output, errors = job.wait(600)
    if status != 0 or "launches measured" not in job.log:
        sys.exit(f"the job failed or was not measured:\n{errors}{job.log}")
    return json.loads(output), list(zip(log_times(job.log, " opens"),
                                        log_times(job.log, " closes")))


def unit_seconds(steps):
    return (steps["times"][-1] - steps["times"][0]) / (len(steps["times"]) - 1) / steps["units"]


def split_by_windows(steps, windows):
    """A unit's time between windows, the time that windows added, and their number."""
    times = steps["times"]
    clear = statistics.mean(end - start for start, end in zip(times, times[1:]) if not any(
        start < closed and opened < end for opened, closed in windows))
    count = sum(max(min(closed, times[-1]) - max(opened, times[0]), 0) / (closed - opened)
                for opened, closed in windows)
    return clear / steps["units"], times[-1] - times[0] - clear * (len(times) - 1), count


def run_round(folder, seconds, number, with_nsight):
    contenders = {
        "bare": lambda: json.loads(run_bare(*WORKLOADS, "none", seconds)),
        "bankwatch": lambda: finish(start_injected(folder, *WORKLOADS, "none", seconds,
                                                   period="1s")),
        "torch.profiler": lambda: json.loads(run_bare(*WORKLOADS, "profiler", seconds / 4)),
    }
    if with_nsight:
        contenders["Nsight Compute"] = lambda: json.loads(
            run_bare(*NCU, "--log-file", folder / "nsight.log", *WORKLOADS, "nsight", 0))
    return {name: contenders[name]() for name in list(contenders)[::-1 if number % 2 else 1]}


def show_workload(name, rounds):
    def show_slowdown(label, times):
        ratios = [time / base for time, base in zip(times, bare)]
        if min(ratios) > 3:
            show(label, spread(ratios, "{:.0f}x"))
        elif name == "launch loop":
            show(label, spread([(time - base) * 1e6 for time, base in zip(times, bare)],
                               "{:+.2f} us"))
        else:
            show(label, spread([ratio - 1 for ratio in ratios], "{:+.2%}"))

    bare = [unit_seconds(results["bare"][name]) for results in rounds]
    injected = [results["bankwatch"] for results in rounds]
    clear, added, windows = zip(*(split_by_windows(steps[name], windows)
                                  for steps, windows in injected))
    each = [seconds / count for seconds, count in zip(added, windows)]
    print(name)
    show("bare", spread([seconds * 1e6 for seconds in bare], "{:.2f} us"))
    show_slowdown("Bankwatch, a window a second", [unit_seconds(job[name]) for job, _ in injected])
    show_slowdown("  between windows", clear)
    show(f"  a window, of {sum(windows):.0f}", spread([cost * 1e3 for cost in each], "{:.1f} ms"))
    for label, rate in [("first minute", FIRST_MINUTE_WINDOWS / 60),
                        ("later", 1 / DEFAULT_PERIOD_SECONDS)]:
        show_slowdown(f"  so by default, {label}",
                      [seconds * (1 + cost * rate) for seconds, cost in zip(clear, each)])
    for tool in ("torch.profiler", "Nsight Compute"):
        if tool in rounds[0]:
            show_slowdown(tool, [unit_seconds(results[tool][name])
                                 for results in rounds if tool in results])


def compare_workloads(folder, options):
    nsight_rounds = options.nsight_rounds if shutil.which("ncu") else 0
    rounds = [run_round(folder, options.seconds, number, number < nsight_rounds)
              for number in range(options.rounds)]
    for name in rounds[0]["bare"]:
        show_workload(name, rounds)


def collector_cpu_seconds(pid):
    """Of the library's thread, and of CUPTI's, which are its children and inherit its name."""
    ticks = 0
    for path in pathlib.Path(f"/proc/{pid}/task").glob("*/stat"):
        name, fields = re.match(r"\d+ \((.*)\) (.*)", path.read_text()).groups()
        if name == "bankwatch":
            ticks += sum(map(int, fields.split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")


def mean_step(training, start, end):
    ends = [moment for moment in training["step_ends"] if start <= moment < end]
    return (ends[-1] - ends[0]) / (len(ends) - 1)


def train_at_defaults(folder, options):
    later = options.later_seconds
    print(f"training at default settings; this takes about {later + 120:.0f} s", flush=True)
    bare = [json.loads(run_bare(*TRAIN, "--seconds", options.bare_seconds))]
    job = start_injected(folder, *TRAIN, "--seconds", 60 + later + 1)
    time.sleep(60)
    first_cpu = collector_cpu_seconds(job.process.pid)
    time.sleep(later)
    later_cpu = collector_cpu_seconds(job.process.pid) - first_cpu
    peak = status_kilobytes(job.process.pid, "VmHWM")
    training, windows = finish(job)
    bare.append(json.loads(run_bare(*TRAIN, "--seconds", options.bare_seconds)))

    steps = [mean_step(run, run["step_ends"][20], options.bare_seconds) for run in bare]
    show("windows", len(windows))
    show("bare, before and after", " and ".join(f"{step * 1e3:.2f} ms" for step in steps))
    for label, start, end, cpu in [("first minute", training["step_ends"][20], 60, first_cpu / 60),
                                   ("later", 60, 60 + later, later_cpu / later)]:
        step = mean_step(training, start, end)
        show(label, f"{step * 1e3:.2f} ms ({step / statistics.mean(steps) - 1:+.2%}), "
                    f"{cpu:.2%} of a core")
    ends = [training["started"] + end for end in training["step_ends"][20:]]
    _, added, count = split_by_windows({"times": ends, "units": 1}, windows)
    show(f"a window, of {count:.0f}, within that run", f"{added / count * 1e3:.1f} ms")
    show("host memory at peak", f"{(peak - bare[0]['peak_kilobytes']) / 1e3:+.0f} MB")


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
                        help="of training without the library, before and after")
    parser.add_argument("--sampler", action="store_true",
                        help="let a node's sampler read the counters")
    options = parser.parse_args()
    print(run_bare("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"))
    with (tempfile.TemporaryDirectory(prefix="bankwatch-benchmark-") as folder,
          running_sampler(folder) if options.sampler else contextlib.nullcontext() as sampler):
        for part in options.only or PARTS:
            PARTS[part](pathlib.Path(folder), options)
        if sampler:
            print("the sampler")
            show("memory at peak", f"{status_kilobytes(sampler.pid, 'VmHWM') / 1e3:.0f} MB")


if __name__ == "__main__":
    main()

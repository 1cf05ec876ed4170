"""What Bankwatch costs a job at default settings, beside bare jobs.

docs/overhead.md has the method. It takes about five minutes, on an otherwise idle GPU.
"""

import argparse
import contextlib
import pathlib
import re
import statistics
import sys
import tempfile

from gpu_harness import (harness, longest_hold_ms, run_bare, running_sampler, running_shipper,
                         status_kilobytes)
from turns import Contender

HERE = pathlib.Path(__file__).resolve().parent
SHORT_KERNELS = harness.BUILD / "tests" / "bench" / "gpu" / "short_kernels"

# Each with the length of a later turn, in seconds, and the number of bare jobs.
WORKLOADS = {"resnet": ([sys.executable, HERE / "training.py", "train_resnet"], 0.3, 2),
             "gpt2": ([sys.executable, HERE / "training.py", "train_gpt2"], 0.3, 2),
             "replay": ([SHORT_KERNELS, "replay"], 0.03, 4),
             "loop": ([SHORT_KERNELS, "loop"], 0.03, 4)}
FIRST_MINUTE_WINDOWS = 13  # by the schedule
PERIOD_SECONDS = 30
BUDGET_PARTS = 1000  # a later visit may cost one part in so many


def show(name, text):
    print(f"  {name:<28}{text}", flush=True)


def mean_step(steps):
    return statistics.mean(end - start for start, end in steps)


def outside(windows, steps):
    return [(start, end) for start, end in steps
            if not any(start < closed and opened < end for opened, closed in windows)]


def watch_youth(job, bare, seconds):
    """The job gets nine tenths of the time, so that its windows come about as they would alone."""
    steps, bare_steps = [], []
    job.resume()
    job.await_stop()
    while sum(end - start for start, end in steps) < seconds:
        steps += job.take_turn(1.35)
        bare_steps += bare.take_turn(0.15)[1:]  # a turn's first step is slow
    windows = [window for window in job.windows() if window[1] > steps[0][0]]
    usual = mean_step(outside(windows, steps))
    added = (mean_step(steps) - usual) * len(steps) / len(windows)
    charged = [int(ms) / 1e3 for ms in re.findall(r"cost the job about (\d+) ms", job.log)]
    later_gap = max([PERIOD_SECONDS] + [BUDGET_PARTS * cost for cost in charged[-1:]])
    counted = {max(window for window in windows if window[0] < sent) for sent in job.stretches()
               if sent > windows[0][0]}
    late = sum(end - start - usual for start, end in set(steps) - set(outside(counted, steps)))
    cpu = job.library_cpu_seconds() / len(job.windows())
    minute_windows = min(FIRST_MINUTE_WINDOWS, len(job.windows()) * 60 / seconds)

    def longest(some):
        return 1e3 * (max(end - start for start, end in some) - usual)

    print(job.name)
    show("a step", f"{mean_step(steps) * 1e3:.3f} ms, and the bare job's in turns "
         f"{mean_step(bare_steps) * 1e3:.3f} ms")
    show(f"first {seconds:g} s", f"{mean_step(steps) / usual - 1:+.2%}, "
         f"from {len(windows)} windows of {added * 1e3:.1f} ms")
    show("of which stretches",
         f"{len(counted)}, adding {late / max(len(counted), 1) * 1e3:.1f} ms each")
    show("later", f"{added / later_gap:+.3%}, from one in {later_gap:.0f} s")
    show("longest pause", f"{longest_hold_ms(job.log):.1f} ms held; the longest step was "
         f"{longest(steps):.1f} ms late, and the bare job's {longest(bare_steps):.1f} ms")
    show("CPU", f"at most {cpu * minute_windows / 60:.2%} of a core in the first minute, "
         f"{cpu / later_gap:.2%} later")
    show("host memory", f"{job.peak_megabytes() - bare.peak_megabytes():+.0f} MB")


def compare_between_windows(jobs, turn_seconds, seconds):
    """A busy host slows some steps and a cost in every call slows all, so the fastest tell most."""
    steps = {job: [] for job in jobs}
    for number in range(round(seconds / turn_seconds)):
        for job in jobs[number % len(jobs):] + jobs[:number % len(jobs)]:
            turn = job.take_turn(turn_seconds)[1:]
            steps[job] += [end - start for start, end in outside(job.windows(), turn)]
    print("a step between windows: the first percentile, and the median")
    for job in jobs:
        percentiles = statistics.quantiles(steps[job], n=100, method="inclusive")
        show(job.name, f"{percentiles[0] * 1e3:.4f} ms, {percentiles[49] * 1e3:.4f} ms")


def show_run(daemon, job):
    run = daemon.get(f"runs/{job.name}")
    degrees = [(kernel["degree"], kernel["name"][:60])
               for kernel in daemon.items("kernels", run=job.name) if kernel["degree"]]
    show("the daemon says", "{mode}: {reason}".format(**run["attachment"][0]))
    show("", f"{len(degrees)} degrees, the highest {max(degrees, default=None)}; problems: "
         f"{[problem['code'] for problem in run['problems']]}")


def measure(stack, folder, spools, daemon, options):
    def start(workload, way):
        job = Contender(WORKLOADS[workload][0], folder, f"{workload}-{way}", spools.get(way))
        stack.callback(job.end)
        return job

    bare = {name: [start(name, f"bare-{number}") for number in range(WORKLOADS[name][2])]
            for name in options.only}
    watched = {name: [start(name, way) for way in spools] for name in options.only}
    for job in sum([*bare.values(), *watched.values()], []):
        job.await_stop()
    for name in options.only:
        for act in (Contender.resume, Contender.await_stop):
            for job in bare[name]:
                act(job)
        for job in watched[name]:
            watch_youth(job, bare[name][0], options.first_seconds)
            show_run(daemon, job)
        jobs = bare[name] + watched[name]
        compare_between_windows(jobs, WORKLOADS[name][1], options.later_seconds)
        for job in jobs:
            job.end()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--ways", nargs="+", choices=["alone", "sampler"],
                        default=["alone", "sampler"], help="who reads the counters")
    parser.add_argument("--first-seconds", type=float, default=20)
    parser.add_argument("--later-seconds", type=float, default=2.5,
                        help="of each job's later turns")
    parser.add_argument("--keep", type=pathlib.Path, help="a new folder for logs and step times")
    options = parser.parse_args()
    print(run_bare("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"))
    with contextlib.ExitStack() as stack:
        folder = options.keep or pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        spools = {way: folder / way for way in options.ways}
        for spool in spools.values():
            spool.mkdir(parents=True)
        daemon = harness.Daemon(folder).start()
        stack.callback(daemon.stop)
        for spool in spools.values():
            stack.enter_context(running_shipper(spool, daemon))
        sampler = "sampler" in spools and stack.enter_context(running_sampler(spools["sampler"]))
        measure(stack, folder, spools, daemon, options)
        if sampler:
            show("the sampler's memory", f"{status_kilobytes(sampler.pid, 'VmHWM') / 1e3:.0f} MB")


if __name__ == "__main__":
    main()

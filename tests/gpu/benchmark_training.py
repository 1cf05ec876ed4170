"""The benchmark of train_gpt2.py at default settings.

A machine's speed drifts by more than the library costs. So the injected job, after training alone
for its first minutes, takes short turns on the GPU with bare jobs; SIGSTOP holds those that wait.
"""

import contextlib
import json
import math
import os
import pathlib
import re
import signal
import statistics
import subprocess
import time

from benchmark_common import finish, show, split_by_windows, spread, start_injected
from gpu_harness import TRAIN, harness, status_kilobytes

TURN_SECONDS = 1
SETTLING_SECONDS = 0.15  # at a turn's start, while the last job's queue empties
SPARE_SECONDS = 3  # for turns that a window prolongs
AFTERWARDS_SECONDS = 7  # in which the bare jobs outlive the injected one
WARMING_STEPS = 20


def collector_cpu_seconds(pid):
    """Of the library's thread, and of CUPTI's, which are its children and inherit its name."""
    ticks = 0
    for path in pathlib.Path(f"/proc/{pid}/task").glob("*/stat"):
        name, fields = re.match(r"\d+ \((.*)\) (.*)", path.read_text()).groups()
        if name == "bankwatch":
            ticks += sum(map(int, fields.split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")


def step_ends(training):
    return [training["started"] + end for end in training["step_ends"][WARMING_STEPS:]]


def mean_step(training, *spans):
    """Over the steps that lie wholly in one of those spans of time; NaN if none does."""
    ends = step_ends(training)
    steps = [end - start for start, end in zip(ends, ends[1:])
             if any(first <= start and end <= last for first, last in spans)]
    return statistics.mean(steps or [math.nan])


def take_turn(process, seconds, can_stop=lambda: True):
    process.send_signal(signal.SIGCONT)
    began = time.time()
    time.sleep(seconds)
    while not can_stop() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGSTOP)
    return began + SETTLING_SECONDS, time.time()


@contextlib.contextmanager
def bare_training(seconds):
    with subprocess.Popen([*TRAIN, "--seconds", str(seconds)], env=harness.environment(),
                          stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def watch_alone(job, later_seconds):
    """For the first minute and for later: its span of time, and the library's share of a core."""
    phases, used = {}, 0
    for label, seconds in [("first minute", 60), ("later", later_seconds)]:
        began = time.time()
        time.sleep(seconds)
        before, used = used, collector_cpu_seconds(job.process.pid)
        phases[label] = (began, time.time()), (used - before) / seconds
    return phases


def take_turns(job, peers, count):
    """The spans of the job's turns, and of each peer's. A window is never cut short."""
    def is_between_windows():
        return job.log.count(" opens") == job.log.count(" closes")

    return list(zip(*([take_turn(job.process, TURN_SECONDS, is_between_windows),
                       *(take_turn(peer, TURN_SECONDS) for peer in peers)] for _ in range(count))))


def show_turns(label, training, turns, bare, bare_turns):
    ratios = [mean_step(training, turn) / mean_step(bare, bare_turn) - 1
              for turn, bare_turn in zip(turns, bare_turns)]
    show(label, f"{mean_step(training, *turns) / mean_step(bare, *bare_turns) - 1:+.2%} in all; "
                f"a turn {spread(ratios, '{:+.2%}')}")


def show_alone(training, windows, phases):
    for label, ((began, ended), cpu) in phases.items():
        ends = [end for end in step_ends(training) if began <= end <= ended]
        _, added, count = split_by_windows({"times": ends, "units": 1}, windows)
        show(f"alone, {label}",
             f"{mean_step(training, (began, ended)) * 1e3:.2f} ms; {count:.0f} windows add "
             f"{added * 1e3:.0f} ms, or {added / (ends[-1] - ends[0]):+.2%}; {cpu:.2%} of a core")


def train_at_defaults(folder, options):
    seconds = (60 + options.later_seconds + SPARE_SECONDS
               + options.turns * (options.bare_jobs + 1) * TURN_SECONDS)
    ends_at = time.time() + options.bare_seconds + seconds + AFTERWARDS_SECONDS
    print(f"training at default settings; this takes {ends_at - time.time():.0f} s", flush=True)
    with contextlib.ExitStack() as stack:
        peers = [stack.enter_context(bare_training(ends_at - time.time()))
                 for _ in range(options.bare_jobs)]
        time.sleep(options.bare_seconds - 3)
        for peer in peers:
            peer.send_signal(signal.SIGSTOP)
        before = take_turn(peers[0], 3)

        job = start_injected(folder, *TRAIN, "--seconds", seconds)
        stack.callback(job.process.kill)
        phases = watch_alone(job, options.later_seconds)
        peak = status_kilobytes(job.process.pid, "VmHWM")
        turns, *bare_turns = take_turns(job, peers, options.turns)
        job.process.send_signal(signal.SIGCONT)
        training, windows = finish(job)

        after, bare = (time.time() + SETTLING_SECONDS, math.inf), []
        for peer in peers:
            peer.send_signal(signal.SIGCONT)
            bare.append(json.loads(peer.communicate(timeout=600)[0]))

    show("bare: before, in its turns, afterwards",
         ", ".join(f"{mean_step(bare[0], *spans) * 1e3:.2f} ms"
                   for spans in ([before], bare_turns[0], [after])))
    show_alone(training, windows, phases)
    count = sum(turns[0][0] <= closed <= turns[-1][1] for _, closed in windows)
    show_turns(f"in turns, with {count} windows", training, turns, bare[0], bare_turns[0])
    for other, other_turns in zip(bare[1:], bare_turns[1:]):
        show_turns("another bare job, likewise", other, other_turns, bare[0], bare_turns[0])
    show("host memory at peak", f"{(peak - bare[0]['peak_kilobytes']) / 1e3:+.0f} MB")

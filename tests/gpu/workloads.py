"""The benchmark's PyTorch workloads, one after another.
Usage: workloads.py TOOL SECONDS [LIBCUPTI_ALONE]

Prints, as JSON, when each workload's steps began and ended, and how many units of work a step is.
TOOL is `none`, `cupti` (LIBCUPTI_ALONE traces one step of each beforehand), `profiler` (they run
under torch.profiler) or `nsight` (they are marked for Nsight Compute).
"""

import contextlib
import ctypes
import functools
import json
import pathlib
import re
import sys
import time

import torch

import train_gpt2

LOOP_LAUNCHES = 200


def make_launch_loop():
    value = torch.zeros(1, device="cuda")

    def step():
        for _ in range(LOOP_LAUNCHES):
            value.add_(1)
        torch.cuda.synchronize()

    return step


def make_graph_replay(replays):
    """Inference through 60 layers: 180 short kernels. The host waits after `replays` of them."""
    weights = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16)
    inputs = torch.randn(1024, 2048, device="cuda", dtype=torch.bfloat16)

    def forward(x):
        for _ in range(60):
            x = torch.nn.functional.layer_norm(x @ weights, (2048,)).relu()

    forward(inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        forward(inputs)

    def step():
        for _ in range(replays):
            graph.replay()
        torch.cuda.synchronize()

    return step


TOOLS = {"none": contextlib.nullcontext, "cupti": contextlib.nullcontext,
         "nsight": torch.cuda.profiler.profile,
         "profiler": lambda: torch.profiler.profile(
             activities=[torch.profiler.ProfilerActivity.CUDA])}


@functools.cache
def cupti_alone():
    return ctypes.CDLL(sys.argv[3])


def loaded_libcupti():
    return re.search(rb"/.*/libcupti\.so.*", pathlib.Path("/proc/self/maps").read_bytes())[0]


def time_steps(step, tool, seconds):
    for _ in range(3):
        step()
    if tool == "cupti":
        cupti_alone().cupti_alone_start_tracing()
        step()
        cupti_alone().cupti_alone_stop_tracing()
    with TOOLS[tool]():
        times = [time.time()]
        while len(times) < 2 or times[-1] < times[0] + seconds:
            step()
            times.append(time.time())
    return times


def main(tool, seconds):
    if tool == "cupti":
        cupti_alone().cupti_alone_attach(loaded_libcupti())
    replays = 2 if tool == "nsight" else 50
    workloads = {"training": (train_gpt2.make_step, 1),
                 "launch loop": (make_launch_loop, LOOP_LAUNCHES),
                 "graph replay": (lambda: make_graph_replay(replays), replays),
                 "graph, waiting": (lambda: make_graph_replay(1), 1)}
    print(json.dumps({name: {"times": time_steps(make(), tool, seconds), "units": units}
                      for name, (make, units) in workloads.items()}))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))

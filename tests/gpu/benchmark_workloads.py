"""The benchmark of workloads.py: bare, injected, after CUPTI alone, and under two profilers."""

import json
import shutil
import sys
import time

from benchmark_common import finish, show, split_by_windows, spread, start_injected
from gpu_harness import HERE, NCU, PROGRAMS, run_bare

WORKLOADS = [sys.executable, HERE / "workloads.py"]
DEFAULT_PERIOD_SECONDS = 30
FIRST_MINUTE_WINDOWS = 14  # by the schedule


def unit_seconds(steps):
    return (steps["times"][-1] - steps["times"][0]) / (len(steps["times"]) - 1) / steps["units"]


def run_round(folder, seconds, number, with_nsight):
    contenders = {
        "bare": lambda: json.loads(run_bare(*WORKLOADS, "none", seconds)),
        "bankwatch": lambda: finish(start_injected(folder, *WORKLOADS, "none", seconds,
                                                   period="1s")),
        "CUPTI alone, released": lambda: json.loads(
            run_bare(*WORKLOADS, "cupti", seconds, PROGRAMS / "libcupti_alone.so")),
        "torch.profiler": lambda: json.loads(run_bare(*WORKLOADS, "profiler", seconds / 4)),
    }
    if with_nsight:
        contenders["Nsight Compute"] = lambda: json.loads(
            run_bare(*NCU, "--log-file", folder / "nsight.log", *WORKLOADS, "nsight", 0))
    print(f"round {number + 1}", flush=True)
    results = {}
    for name in list(contenders)[::-1 if number % 2 else 1]:
        began = time.monotonic()
        results[name] = contenders[name]()
        show(name, f"done in {time.monotonic() - began:.0f} s")
    return results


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
    for tool in ("CUPTI alone, released", "torch.profiler", "Nsight Compute"):
        if tool in rounds[0]:
            show_slowdown(tool, [unit_seconds(results[tool][name])
                                 for results in rounds if tool in results])


def compare_workloads(folder, options):
    nsight_rounds = options.nsight_rounds if shutil.which("ncu") else 0
    rounds = [run_round(folder, options.seconds, number, number < nsight_rounds)
              for number in range(options.rounds)]
    for name in rounds[0]["bare"]:
        show_workload(name, rounds)

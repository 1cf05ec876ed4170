"""What the benchmark's parts share: injected jobs, the cost of their windows, and printing."""

import itertools
import json
import statistics
import sys

from gpu_harness import Job, log_times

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


def split_by_windows(steps, windows):
    """A unit's time between windows, the time that windows added, and their number."""
    times = steps["times"]
    clear = statistics.mean(end - start for start, end in zip(times, times[1:]) if not any(
        start < closed and opened < end for opened, closed in windows))
    count = sum(max(min(closed, times[-1]) - max(opened, times[0]), 0) / (closed - opened)
                for opened, closed in windows)
    return clear / steps["units"], times[-1] - times[0] - clear * (len(times) - 1), count

"""How long the page takes to draw its views from a daemon that holds many kernels.

Usage, with a build that has no sanitizers:
    PYTHONPATH=tests/system python3 tests/bench/page_load.py [--kernels N] [--runs N] [--hosts N]
"""

# It borrows the system tests' helpers, which have no annotations.
# mypy: allow-untyped-calls

import argparse
import json
import random
import statistics
import tempfile

from harness import TRANSPOSE, Daemon, batch, launch, wait_for
from page.browser import Browser
from page.case import NOW_HOURS

KERNELS_A_WORKLOAD = 500

# Notes when a frame has been drawn with the view's first figures, and one with all of them.
STOPWATCH = """
window.drawnAt = {};
new MutationObserver(() => {
  const app = document.getElementById('app');
  const reached = {first: app?.querySelector('.tiles, tbody'), whole: app?.dataset.settled};
  for (const [name, isReached] of Object.entries(reached)) {
    if (!isReached || name in drawnAt) continue;
    drawnAt[name] = null;
    requestAnimationFrame(() => setTimeout(() => { drawnAt[name] = performance.now(); }));
  }
}).observe(document, {subtree: true, childList: true, attributes: true});
"""
SLOWEST = """
const [{name, duration}] = performance.getEntriesByType('resource')
  .filter((entry) => entry.name.includes('/api/')).sort((a, b) => b.duration - a.duration);
return `${Math.round(duration)} ${name.split('/api/v1/')[1]}`;
"""


def fill(daemon: Daemon, options: argparse.Namespace) -> None:
    """Every kernel is in every run of its workload, and the runs are spread over six days."""
    chance = random.Random(1)
    workloads = max(1, options.kernels // KERNELS_A_WORKLOAD)
    for number in range(workloads):
        kernels = [dict(TRANSPOSE, symbol=f"void layer_{index % 50}<{index}, float>(Params)")
                   for index in range(KERNELS_A_WORKLOAD)]
        degrees = [1 + chance.expovariate(2) for _ in kernels]
        for run in range(options.runs):
            is_worse = number % 10 == 0 and run >= options.runs // 2
            rows = [launch(degree * (4 if is_worse and index == 0 else 1), index)
                    for index, degree in enumerate(degrees)]
            age = 144 * (options.runs - run) // options.runs - number % 12
            daemon.send(batch(rows, run=f"run-{number}-{run}", workload=f"workload-{number}",
                              hours=NOW_HOURS - age, kernels=kernels))
    for gpu in range(8 * options.hosts):
        source = {"host": f"node{gpu // 8}", "gpu_uuid": f"GPU-{gpu}", "rank": gpu}
        daemon.send(batch(run="wide", workload="wide", hours=NOW_HOURS, source=source))
    daemon.await_verdicts()
    for host in range(options.hosts):
        daemon.post("heartbeats", json.dumps({"host": f"node{host}"}))


def measure(browser: Browser, url: str, loads: int) -> list[str]:
    times = []
    for _ in range(loads):
        browser.open(url)
        times.append(wait_for(lambda: browser.run("return drawnAt.whole && drawnAt"), "a frame"))
        if browser.texts(".failure") or browser.complaints():
            raise SystemExit(f"{url} failed: {browser.text('main')}")
    return [f"{statistics.median(values):.0f} ({max(values):.0f})"
            for values in ([time[name] for time in times] for name in ("first", "whole"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in [("kernels", 100_000), ("runs", 4), ("hosts", 125), ("loads", 9)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bankwatch-bench-") as folder:
        daemon = Daemon(folder).start()
        browser = None
        try:
            browser = Browser()
            browser.devtools("Page.addScriptToEvaluateOnNewDocument", source=STOPWATCH)
            fill(daemon, options)
            kernel = daemon.get("kernels", limit=1)["items"][0]["id"]
            print("Milliseconds from the navigation's start: median (slowest)")
            print(f"{'view':28}{'first figures':>16}{'whole view':>16}  slowest request")
            for view in ["", "?since=all", "kernels", "kernels?q=layer_7", f"kernels/{kernel}",
                         "runs/run-0-0", "fleet", "report", "search?q=layer_7", "search?q=a"]:
                first, whole = measure(browser, f"{daemon.url}/#/{view}", options.loads)
                print(f"#/{view:26}{first:>16}{whole:>16}  {browser.run(SLOWEST)}", flush=True)
        finally:
            if browser:
                browser.close()
            daemon.stop()


if __name__ == "__main__":
    main()

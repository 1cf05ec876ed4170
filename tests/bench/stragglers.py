"""How well a GPU's slowdown is told, and what asking for it costs.

Usage: BANKWATCH_TEST_BUILD=BUILD python3 tests/bench/stragglers.py
"""

import pathlib
import random
import sys
import tempfile
import time

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "system"))
from harness import Daemon  # noqa: E402
from ranks import await_folding, send_rank  # noqa: E402

RUNS = 25


def describe(slowdowns: list[float | None]) -> str:
    known = [each for each in slowdowns if each is not None]
    return (f"{min(known):+.1%} to {max(known):+.1%}, {len(slowdowns) - len(known)} of "
            f"{len(slowdowns)} null")


def accuracy(daemon: Daemon, chance: random.Random, gpus: int, windows: int) -> None:
    equal: list[float | None] = []
    slow: list[float | None] = []
    for number in range(2 * RUNS):
        run, is_slow = f"r{gpus}-{windows}-{number}", number % 2 == 1
        for rank in range(gpus):
            send_rank(daemon, rank, chance, windows, run=run,
                      factor=1.3 if is_slow and rank == 0 else 1)
    await_folding(daemon)
    for number in range(2 * RUNS):
        run, is_slow = f"r{gpus}-{windows}-{number}", number % 2 == 1
        found = [item["slowdown"] for item in daemon.items("gpus", run=run)]
        (slow if is_slow else equal).extend(found[:1] if is_slow else found)
    print(f"{gpus} GPUs, {windows} windows each: all equal {describe(equal)}; "
          f"one 30% slower {describe(slow)}", flush=True)


def cost(daemon: Daemon, chance: random.Random, gpus: int) -> None:
    name = f"large-{gpus}"
    for rank in range(gpus):
        send_rank(daemon, rank, chance, run=name, job=name)
    await_folding(daemon)
    for filter_name in ("run", "job"):  # the same list, with and without slowdowns
        seconds = []
        for _ in range(5):
            start = time.monotonic()
            daemon.get("gpus", limit=1000, **{filter_name: name})
            seconds.append(time.monotonic() - start)
        print(f"{gpus} GPUs by {filter_name}: {sorted(seconds)[2] * 1e3:.0f} ms", flush=True)


def main() -> None:
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(folder).start()
        try:
            for gpus, windows in ((8, 8), (8, 2), (2, 8), (2, 2)):
                accuracy(daemon, chance, gpus, windows)
            for gpus in (8, 1000):
                cost(daemon, chance, gpus)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()

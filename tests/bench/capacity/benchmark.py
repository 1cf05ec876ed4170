"""How many GPUs one daemon holds. Ages a database, plays a fleet to it, and prints Markdown."""

import argparse
import contextlib
import json
import os
import pathlib
import shutil
import sqlite3
import sys
import tempfile
import time

import probes
from servers import Fleet, Json, Server, seconds_until, serving

WINDOW_SECONDS = 30
USERS, TEAMS = 200, 12
RUNS_PER_MIB = 32  # a cap that the old runs nearly fill, so that launches expire during each play
TABLES = {
    "single launches": ["launches", "launch_pieces"],
    "rollups": ["rollups", "rollup_kernels", "gpu_hours"],
    "detection's evidence": ["evidence"],
}


def say(text: str) -> None:
    print(text, flush=True)


def note(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)


def await_rest(server: Server) -> float:
    return seconds_until(lambda: server.api("regressions?limit=1")["up_to_date"], 3600, 0.2)


def describe_play(result: Json) -> str:
    return (f"{result['batches'] / result['seconds']:,.0f} batches/s, "
            f"{result['launches'] / result['seconds']:,.0f} launches/s, replies in "
            f"{result['p50_ms']} ms (p99 {result['p99_ms']} ms), {result['refused']} refused")


def make_fleet(options: argparse.Namespace, server: Server, **settings: int) -> Fleet:
    return Fleet(options.build / "tests" / "load_generator", server, gpus=options.gpus,
                 window_percent=options.window_percent, **settings)


def measure_play(server: Server, fleet: Fleet, seconds: int, rate: int,
                 together: bool = False) -> float:
    """Returns launches a second."""
    cpu, written = server.cpu_seconds(), server.written_bytes()
    end = time.monotonic() + seconds
    news: list[tuple[float, float]] = []
    with fleet.playing(seconds=seconds, rate=rate, together=int(together)) as result:
        while not news or time.monotonic() < end - 15:
            news.append((probes.listing_seconds(server, seconds),
                         probes.verdict_seconds(server, seconds)))
    say(f"- {f'Offered {rate:,} a second' if rate else 'Flat out'}"
        f"{', the ranks of a run together' if together else ''}: {describe_play(result)}; "
        f"{(server.cpu_seconds() - cpu) / result['seconds']:.2f} cores, "
        f"{(server.written_bytes() - written) / result['seconds'] / 1e6:.0f} MB/s written. "
        f"In {len(news)} tries, a batch was listed within {max(n[0] for n in news):.1f} s and a "
        f"new run's regression within {max(n[1] for n in news):.1f} s")
    return float(result["launches"] / result["seconds"])


def measure_disk(path: pathlib.Path) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database:
        sizes = dict(database.execute("SELECT tbl_name, sum(pgsize) FROM dbstat"
                                      " JOIN sqlite_master USING (name) GROUP BY tbl_name"))
        launches, hours = database.execute(
            "SELECT (SELECT sum(launch_count) FROM launches),"
            " (SELECT count(*) FROM (SELECT DISTINCT run_id, hour FROM gpu_hours))").fetchone()
    sums = {name: sum(sizes.pop(table) for table in tables) for name, tables in TABLES.items()}
    sums["the rest"] = sum(sizes.values())
    say(f"- Disk, with {launches:,} launches and {hours:,} hours of runs: "
        f"{sums.pop('single launches') / launches:.2f} bytes a launch; for each hour of a run, "
        + ", ".join(f"{size / hours / 1000:.1f} kB of {name}" for name, size in sums.items())
        + f"; the file has {path.stat().st_size / 1e6:,.0f} MB")


def measure_daemon(options: argparse.Namespace, folder: pathlib.Path, runs: int,
                   is_full: bool) -> tuple[dict[str, tuple[float, float]], float]:
    """Returns each route's milliseconds and, if `is_full`, the most launches a second."""
    path = folder / f"{runs}.db"
    rate, most = options.gpus // WINDOW_SECONDS, 0.0
    say(f"\n## {runs:,} old runs and {options.gpus:,} GPUs\n")
    teams = folder / "teams.json"
    teams.write_text(json.dumps({
        f"team-{team}": {"users": [f"user-{user}" for user in range(team, USERS, TEAMS)]}
        for team in range(TEAMS)}))
    with serving(lambda address: [str(options.build / "bankwatch"), "serve", "--db", str(path),
                                  "--listen", address, "--teams-file", str(teams),
                                  "--launch-cap-mib", str(runs // RUNS_PER_MIB + 1)]) as server:
        note(f"storing {runs} runs over 30 days")
        old = make_fleet(options, server).play(old_runs=runs)
        await_rest(server)
        note("starting the fleet's runs")
        probes.send_window(server, "standing", "standing", 1)
        fleet = make_fleet(options, server)
        started = fleet.play(seconds=options.seconds, rate=rate)
        say(f"- {old['launches']:,} old launches. As all of the fleet's runs start at once: "
            f"{describe_play(started)}; all judged {await_rest(server):.0f} s later")
        note("timing the routes")
        with fleet.playing(rate=rate) as result:
            time.sleep(5)
            times = probes.route_milliseconds(server, options.rounds)
        say(f"- While the routes were timed: {describe_play(result)}")
        if is_full:
            note("offering ever more batches")
            measure_play(server, fleet, options.seconds, rate)
            measure_play(server, fleet, options.seconds, 2 * rate)
            most = measure_play(server, fleet, options.seconds, 0)
            measure_play(server, fleet, options.seconds, rate, together=True)
            measure_play(server, fleet, options.seconds, 0, together=True)
        say(f"- At most {server.peak_resident_bytes() / 1e6:.0f} MB resident; the log file has "
            f"{os.path.getsize(f'{path}-wal') / 1e6:.0f} MB; "
            f"all judged {await_rest(server):.0f} s after the last batch")
    measure_disk(path)
    return times, most


def measure_rival(options: argparse.Namespace, folder: pathlib.Path, ours: float) -> None:
    say("\n## victoria-metrics, empty at the start and with its defaults\n")
    for number, labels in [(1, "workload, kernel, run and GPU"), (2, "workload and kernel")]:
        note(f"loading victoria-metrics with series by {labels}")
        with serving(lambda address: ["victoria-metrics", f"-httpListenAddr={address}",
                                      f"-storageDataPath={folder}/series-{number}",
                                      "-loggerLevel=ERROR"]) as server:
            fleet = make_fleet(options, server, format=number)
            fleet.play(seconds=options.seconds)
            result = fleet.play(seconds=options.seconds)
            say(f"- Series by {labels}: {describe_play(result)}; at most "
                f"{server.peak_resident_bytes() / 1e6:,.0f} MB resident. Bankwatch takes "
                f"{ours * result['seconds'] / result['launches']:.1f} times as many launches")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, required=True)
    parser.add_argument("--folder", help="on the disk to be measured; by default, the build's")
    parser.add_argument("--runs", type=int, default=10_000, help="old ones")
    parser.add_argument("--gpus", type=int, default=30_000)
    parser.add_argument("--window-percent", type=int, default=170, choices=range(100, 191),
                        metavar="100..190", help="a window's launches, of those recorded")
    parser.add_argument("--seconds", type=int, default=60, help="of each rate")
    parser.add_argument("--rounds", type=int, default=300, help="over all routes")
    options = parser.parse_args()
    if not shutil.which("victoria-metrics"):
        sys.exit("victoria-metrics is not installed; Debian has a package of that name")

    with tempfile.TemporaryDirectory(dir=options.folder or options.build) as name:
        folder = pathlib.Path(name)
        small, _ = measure_daemon(options, folder, options.runs // 10, False)
        large, most = measure_daemon(options, folder, options.runs, True)
        measure_rival(options, folder, most)
    say("\n## Milliseconds during ingest\n\n| Route | Median | p99 | p99 with a tenth | Ratio |\n"
        "|---|--:|--:|--:|--:|")
    for route, (median, p99) in large.items():
        say(f"| `{route}` | {median:.1f} | {p99:.1f} | {small[route][1]:.1f} | "
            f"{p99 / small[route][1]:.1f} |")


if __name__ == "__main__":
    main()

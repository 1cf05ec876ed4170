"""How many GPUs one daemon holds.

Ages a database, plays a fleet to it on SQLite and on PostgreSQL, and prints Markdown.
"""

import argparse
import contextlib
import json
import os
import pathlib
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import probes
from servers import Fleet, Json, Server, cpu_seconds, seconds_until, serving

sys.path.append(str(pathlib.Path(__file__).resolve().parents[2] / "system"))
import postgresql  # noqa: E402
import runs  # noqa: E402

Times = dict[str, tuple[float, ...]]  # of a route: the median and p99 during ingest, p99 at rest
Meters = dict[str, Callable[[], float]]  # of CPU seconds, by process
POSTGRESQL_SETTINGS = {"shared_buffers": "2GB", "max_wal_size": "8GB"}
WINDOW_SECONDS = 30
USERS, TEAMS = 200, 12
RUNS_PER_MIB = 13  # a cap that the old runs nearly fill, so that launches expire during each play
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
    return Fleet(options.build / "tests" / "load_generator", server, **settings)


def write_windows(folder: pathlib.Path) -> None:
    """Sixteen full windows of training, for the generator. Every fourth brings a stretch."""
    batches = [body.split(b"\n", 1) for number in range(10)
               for body in runs.recording(f"repeat-{number}")]
    headers = [(json.loads(header), rows) for header, rows in batches]
    stretches = [header["stretch"] for header, _ in headers if "stretch" in header]
    full = [(header, rows) for header, rows in headers
            if header["launches"] > 300 and "load_conflicts" in header["columns"]]
    for number, (header, rows) in enumerate(full[:16]):
        header["stretch"] = None if number % 4 else stretches[number]
        (folder / f"gpt2-{number:02}.jsonl").write_bytes(json.dumps(header).encode() + b"\n" + rows)
    os.environ["WINDOWS"] = str(folder)


def measure_play(server: Server, fleet: Fleet, seconds: int, rate: int, meters: Meters) -> float:
    """Returns launches a second."""
    backlog, written = server.backlog(), server.written_bytes()
    meters = {"the daemon": server.cpu_seconds, **meters,
              "the generator": lambda: sum(os.times()[2:4])}
    before = {name: meter() for name, meter in meters.items()}
    end = time.monotonic() + seconds
    news: list[tuple[float, float]] = []
    with fleet.playing(seconds=seconds, rate=rate) as result:
        while not news or time.monotonic() < end - 20:
            news.append((probes.listing_seconds(server, seconds),
                         probes.verdict_seconds(server, seconds)))
    costs = ", ".join(f"{name} {(meter() - before[name]) * 1000 / result['batches']:.2f}"
                      for name, meter in meters.items())
    say(f"- {f'Offered {rate:,} a second' if rate else 'Flat out'}: {describe_play(result)}. "
        f"CPU ms a batch: {costs}. The daemon wrote "
        f"{(server.written_bytes() - written) / result['seconds'] / 1e6:.0f} MB/s to files. "
        f"Waiting to be folded: {backlog:,} before, {server.backlog():,} after. "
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


@contextlib.contextmanager
def daemon_on(options: argparse.Namespace, folder: pathlib.Path, database: str) -> Iterator[Server]:
    teams = folder / "teams.json"
    teams.write_text(json.dumps({
        f"team-{team}": {"users": [f"user-{user}" for user in range(team, USERS, TEAMS)]}
        for team in range(TEAMS)}))
    cap_mib = options.runs // RUNS_PER_MIB + 1
    with serving(lambda address: [str(options.build / "bankwatch"), "serve", "--db", database,
                                  "--listen", address, "--teams-file", str(teams),
                                  "--launch-cap-mib", str(cap_mib)]) as server:
        yield server


def age(options: argparse.Namespace, folder: pathlib.Path, path: pathlib.Path) -> None:
    note(f"storing {options.runs} runs over 30 days")
    with daemon_on(options, folder, str(path)) as server:
        old = make_fleet(options, server, gpus=options.gpus).play(old_runs=options.runs)
        say(f"{options.runs:,} old runs have {old['launches']:,} launches, stored in "
            f"{old['seconds']:.0f} s and judged {await_rest(server):.0f} s later.")
        # In a real month, each hour would have been settled as it ended.
        with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
            seconds_until(lambda: not database.execute(
                "SELECT 1 FROM rollups WHERE level = 0 AND hour < ? LIMIT 1",
                [time.time() // 3600 - 1]).fetchall(), 3600, 1)


def measure_fleet(options: argparse.Namespace, server: Server, gpus: int, meters: Meters,
                  ) -> tuple[Times, float]:
    """Returns each route's milliseconds, and the most launches a second."""
    rate = gpus // WINDOW_SECONDS
    note("starting the fleet's runs")
    probes.send_window(server, "standing", "standing", 1)
    fleet = make_fleet(options, server, gpus=gpus)
    say("- As all of the fleet's runs start at once: "
        + describe_play(fleet.play(seconds=options.seconds, rate=rate)))
    measure_play(server, fleet, options.seconds, rate, meters)
    note("timing the routes")
    with fleet.playing(rate=rate) as result:
        times = probes.route_milliseconds(server, options.rounds)
    say(f"- While the routes were timed: {describe_play(result)}")
    most = measure_play(server, fleet, options.seconds, 0, meters)
    say(f"- The daemon was at most {server.peak_resident_bytes() / 1e6:.0f} MB resident; all was "
        f"judged {await_rest(server):.0f} s after the last batch")
    at_rest = probes.route_milliseconds(server, options.rounds)
    return {route: (*times[route], at_rest[route][1]) for route in times}, most


@contextlib.contextmanager
def postgresql_with(options: argparse.Namespace, path: pathlib.Path,
                    ) -> Iterator["postgresql.Postgresql"]:
    note("moving the database to PostgreSQL")
    server = postgresql.Postgresql(POSTGRESQL_SETTINGS, parent=options.folder)
    try:
        server.start()
        start = time.monotonic()
        subprocess.run([options.build / "bankwatch", "migrate", "--db", server.uri(), path],
                       check=True)
        seconds = time.monotonic() - start
        server.sql("VACUUM")  # as autovacuum would have done over the month
        server.sql("CHECKPOINT")
        (size,), = server.sql("SELECT pg_database_size('postgres')")
        say(f"Their {path.stat().st_size / 1e6:,.0f} MB moved to PostgreSQL in {seconds:.0f} s, "
            f"and fill {int(size) / 1e6:,.0f} MB there.")
        yield server
    finally:
        server.remove()


def measure_postgresql(options: argparse.Namespace, folder: pathlib.Path,
                       database: "postgresql.Postgresql") -> Times:
    say(f"\n## PostgreSQL and {options.gpus // 2:,} GPUs\n")
    with daemon_on(options, folder, database.uri()) as server:
        server.api("runs?limit=1")
        (pid,), = database.sql("SELECT DISTINCT pid FROM pg_locks WHERE locktype = 'advisory'")
        meters = {"PostgreSQL's writing backend": lambda: cpu_seconds(int(pid)),
                  "its other processes": lambda: sum(cpu_seconds(each) for each in database.pids()
                                                     if each != int(pid))}
        return measure_fleet(options, server, options.gpus // 2, meters)[0]


def measure_rival(options: argparse.Namespace, folder: pathlib.Path, ours: float) -> None:
    say("\n## victoria-metrics, empty at the start and with its defaults\n")
    for number, labels in [(1, "workload, kernel, run and GPU"), (2, "workload and kernel")]:
        note(f"loading victoria-metrics with series by {labels}")
        with serving(lambda address: ["victoria-metrics", f"-httpListenAddr={address}",
                                      f"-storageDataPath={folder}/series-{number}",
                                      "-loggerLevel=ERROR"]) as server:
            fleet = make_fleet(options, server, gpus=options.gpus, format=number)
            fleet.play(seconds=options.seconds // 2)
            result = fleet.play(seconds=options.seconds // 2)
            say(f"- Series by {labels}: {describe_play(result)}; at most "
                f"{server.peak_resident_bytes() / 1e6:,.0f} MB resident. Bankwatch takes "
                f"{ours * result['seconds'] / result['launches']:.1f} times as many launches")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, required=True)
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to be measured")
    parser.add_argument("--runs", type=int, default=5000, help="old ones")
    parser.add_argument("--gpus", type=int, default=30_000)
    parser.add_argument("--seconds", type=int, default=60, help="of each rate")
    parser.add_argument("--rounds", type=int, default=100, help="over all routes")
    options = parser.parse_args()
    if not shutil.which("victoria-metrics") or not postgresql.INITDB:
        sys.exit("this needs Debian's packages victoria-metrics and postgresql")

    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = pathlib.Path(name)
        path = folder / "bankwatch.db"
        write_windows(folder)
        age(options, folder, path)
        measure_disk(path)
        with postgresql_with(options, path) as database:
            on_postgresql = measure_postgresql(options, folder, database)
        say(f"\n## SQLite and {options.gpus:,} GPUs\n")
        with daemon_on(options, folder, str(path)) as server:
            on_sqlite, most = measure_fleet(options, server, options.gpus, {})
        measure_rival(options, folder, most)
    say("\n## Milliseconds during ingest, and at rest\n\n"
        "| Route | SQLite, median | p99 | p99 at rest | PostgreSQL, median | p99 | p99 at rest |\n"
        "|---|--:|--:|--:|--:|--:|--:|")
    for route, times in on_sqlite.items():
        say(f"| `{route}` | " + " | ".join(f"{each:.0f}" for each in times + on_postgresql[route])
            + " |")


if __name__ == "__main__":
    main()

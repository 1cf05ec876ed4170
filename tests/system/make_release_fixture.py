"""Keeps a database and batches of this version in tests/data/releases, for test_releases.py.

Run it on the build that is released. A version that has been released is never made again.
"""

import contextlib
import gzip
import http.client
import json
import sys
import tempfile

from harness import (DATA, ROOT, TRANSPOSE, Daemon, bankwatch, batch, launch, recorded_batches,
                     run_sql, wait_for)

RELEASES = DATA / "releases"
FOR_EVER = ["--keep-launches", "36500d", "--keep-history", "36500d"]
LISTS = ["kernels", "runs", "workloads", "timeline", "gpus", "hosts", "regressions", "rules"]


def replies(daemon):
    """What the daemon says of all that it holds, by path."""
    daemon.await_verdicts()
    found = {path: daemon.items(path) for path in LISTS}
    for kernel in found["kernels"]:
        path = "kernels/" + kernel["id"]
        found[path] = daemon.get(path)
        found[path + "/history"] = daemon.items(path + "/history")
        found[path + "/launches"] = daemon.items(path + "/launches", limit=1000)
    return found


def split_batches(text):
    return [b'{"format"' + part for part in text.split(b'{"format"')[1:]]


def made_up_batches():
    """What the recorded ones lack: every column, null cells, problems, labels and source lines."""
    columns = ["kernel", "start_ns", "duration_ns", "load_conflicts", "store_conflicts",
               "load_wavefronts", "store_wavefronts", "measured_ns", "cycles", "dram_bytes",
               "all_conflicts", "all_wavefronts"]
    line = {"file": "tile.cu", "line": 12, "access": "load", "wavefronts": 3200,
            "excess_wavefronts": 3100}
    return [
        batch([launch(8) + [26_000, 50_000, 2**40, 1_400_000, 1_700_000],
               [0, 9, 2**62] + [None] * 9],
              "exact", "made-up", id="exact", method="exact", columns=columns,
              source={"dram_gb_per_s": 4800}, kernels=[{**TRANSPOSE, "lines": [line]}],
              job="7", user="u1", cluster="east", branch="topic", labels={"team": "vision"}),
        batch([], "blocked", "made-up", 30, {"gpu_uuid": "GPU-2"}, id="blocked-0",
              problems=[{"code": "mig", "message": "not on a MIG instance"}]),
    ]


def flood(daemon, body, count):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", daemon.port)) as connection:
        for _ in range(count):
            connection.request("POST", "/api/v1/batches", body)
            connection.getresponse().read()


def fill(daemon, bodies):
    """As a busy daemon does, it leaves a batch to be folded, and another's evidence held back."""
    for body in bodies[:-2]:
        daemon.send(body)
    daemon.stop()
    run_sql(daemon.database, "UPDATE runs SET created_ns = 0")  # a young run would not wait
    daemon.start().await_verdicts()
    total = daemon.get("kernels")["total"]
    flood(daemon, made_up_batches()[-1], 6000)
    daemon.send(bodies[-2])
    wait_for(lambda: daemon.get("kernels")["total"] != total, "a round of folding")
    flood(daemon, made_up_batches()[-1], 200)
    daemon.send(bodies[-1])
    daemon.stop()
    if not run_sql(daemon.database, "SELECT 1 FROM unfolded, held_evidence"):
        sys.exit("nothing was left waiting; try again on a quieter machine")
    run_sql(daemon.database, "VACUUM")


def main():
    imported = bankwatch("import", "--stdout", "--workload", "strided", "--gpu-model", "H200",
                         "--time", "2026-12-24", DATA / "ncu" / "raw.csv", check=True).stdout
    bodies = [*(path.read_bytes() for path in sorted(ROOT.glob("examples/recorded/*.jsonl"))),
              *split_batches(imported.encode()), *made_up_batches(), *recorded_batches()[2:5]]
    with tempfile.TemporaryDirectory() as scratch:
        daemon = Daemon(scratch)
        daemon.flags = FOR_EVER
        try:
            version = daemon.start().get("/api/v1")["version"]
            fill(daemon, bodies)
            files = {"bankwatch.db": daemon.database.read_bytes(),
                     "batches.jsonl": b"".join(bodies)}
            files["replies.json"] = json.dumps(replies(daemon.start())).encode()
        finally:
            daemon.stop()
    if (RELEASES / version).exists():
        sys.exit(f"{version} is released, and its files must stay; raise the version first")
    (RELEASES / version).mkdir(parents=True)
    for name, content in files.items():
        (RELEASES / version / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))
    print(f"made {RELEASES / version}")


if __name__ == "__main__":
    main()

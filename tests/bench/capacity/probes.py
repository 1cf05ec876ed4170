"""What a user would notice of a daemon under load: how long replies and news take."""

import contextlib
import datetime
import json
import time

from servers import Server, seconds_until

# {kernel} is the costliest of the workload that has a tenth of all runs.
ROUTES = [
    "kernels", "kernels?since=24h", "kernels?since=7d", "kernels?workload=workload-0",
    "kernels?user=user-7", "kernels?run=live-7", "kernels?host=node-7", "kernels?q=softmax",
    "kernels/{kernel}", "kernels/{kernel}/history", "kernels/{kernel}/history?order=desc",
    "kernels/{kernel}/history?step=1h&order=desc", "kernels/{kernel}/history?step=1d",
    "kernels/{kernel}/launches",
    "runs", "runs?workload=workload-0", "runs?since=7d&user=user-7", "runs?host=node-7",
    "workloads", "workloads?since=7d", "timeline?since=7d&step=3h", "timeline?step=1d",
    "gpus", "gpus?since=7d", "gpus?run=live-7", "gpus?status=silent",
    "hosts", "hosts?since=7d&limit=1000", "regressions", "/metrics",
    *(f"totals?group_by={group}{since}" for since in ("", "&since=7d")
      for group in ("team", "user", "cluster", "host", "gpu_model", "driver", "label:project")),
    "totals?group_by=team&since=7d&step=1d", "totals?group_by=user&team=team-7",
    *(f"{route}?{each}" for route in ("totals", "kernels", "runs")
      for each in ("team=team-7", "cluster=cluster-1", "driver=580.159", "commit={commit}",
                   "branch=main", "label=project:p7")),
    "totals?gpu_uuid={gpu}", "runs?gpu_uuid={gpu}", "hosts?team=team-7", "gpus?team=team-7",
    "regressions?team=team-7", "/metrics?team=team-7", "report", "launches",
]


def route_milliseconds(server: Server, rounds: int) -> dict[str, tuple[float, float]]:
    """The median and 99th percentile of each route, asked in turn by one client."""
    kernel = server.api("kernels?workload=workload-0&limit=1")["items"][0]["id"]
    commit = server.api("runs/live-7")["commit"]
    gpu = server.api("gpus?run=live-7")["items"][0]["gpu_uuid"]
    times: dict[str, list[float]] = {route: [] for route in ROUTES}
    with contextlib.closing(server.connect()) as connection:
        for route in ROUTES * rounds:
            start = time.perf_counter()
            path = route.format(kernel=kernel, commit=commit, gpu=gpu)
            connection.request("GET", path if path[0] == "/" else "/api/v1/" + path)
            response = connection.getresponse()
            response.read()
            times[route].append((time.perf_counter() - start) * 1000)
            if response.status != 200:
                raise RuntimeError(f"{route} gave {response.status}")
    return {route: (sorted(each)[rounds // 2], sorted(each)[-(-rounds * 99 // 100) - 1])
            for route, each in times.items()}


def send_window(server: Server, workload: str, run: str, degree: int) -> None:
    now = datetime.datetime.now(datetime.timezone.utc)
    header = {"format": 1, "id": f"probe-{time.time_ns()}", "launches": 20, "time": now.isoformat(),
              "method": "sampled", "run": {"id": run, "workload": workload},
              "source": {"gpu_model": "NVIDIA H200", "sms": 132, "clock_mhz": 1980},
              "kernels": [{"symbol": "probe", "grid": [132, 1, 1], "block": [256, 1, 1]}],
              "columns": ["kernel", "duration_ns", "load_conflicts", "load_wavefronts"]}
    rows = [[0, 26000, (degree - 1) * 100_000, degree * 100_000]] * 20
    server.api("batches", "\n".join(json.dumps(line) for line in [header, *rows]).encode())


def listing_seconds(server: Server, patience: float) -> float:
    """From a batch's acknowledgement to its being counted, for a run that is not new."""
    def launches() -> int:
        return int(server.api("kernels?workload=standing")["total"]["launches"])

    before = launches()
    send_window(server, "standing", "standing", 1)
    return seconds_until(lambda: launches() > before, patience, 0.05)


def verdict_seconds(server: Server, patience: float) -> float:
    """From the acknowledgement of a run with a planted step to its regression being listed."""
    workload = f"probe-{time.time_ns()}"
    send_window(server, workload, "good", 1)
    send_window(server, workload, "bad", 32)
    return seconds_until(lambda: server.api(f"regressions?workload={workload}")["items"],
                         patience, 0.05)

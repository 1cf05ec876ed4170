"""Sends a daemon a week of a made-up cluster, for trying the web page. Nothing in it is measured.

The batches are shaped as the collector's are: windows have no source lines, those come from runs
with --lines, and a problem comes in a batch of its own. demo_teams.json has the users' teams.

Usage: python3 tests/system/page/demo_fleet.py [--server URL] [--seed N] [--once]
"""

import argparse
import contextlib
import dataclasses
import datetime
import json
import os
import random
import time
import urllib.request
import uuid
from typing import Any, Callable, Iterator, Optional

HOUR = 3600
WEEK_HOURS = 168
PERIOD_SECONDS = 60
SMS, CLOCK_MHZ = 132, 1980
COLUMNS = ["kernel", "start_ns", "duration_ns", "load_conflicts", "store_conflicts",
           "load_wavefronts", "store_wavefronts"]
FORBIDDEN = {"code": "counters_forbidden",
             "message": "only administrators may read this GPU's counters; run bankwatch sample on "
                        "the node, give the reader CAP_PERFMON, or load the driver with "
                        "NVreg_RestrictProfilingToAdminUsers=0"}
BUSY = {"code": "counters_busy",
        "message": "another program holds this GPU's counters, such as DCGM, Nsight or another "
                   "job's window; measuring goes on once it lets go"}
SILENT_HOST, FORBIDDEN_HOST, BUSY_HOST, BACKLOG_HOST = "gpu-11", "gpu-07", "gpu-14", "gpu-16"


def gemm(tile: int, layout: str) -> str:
    """A name of about 2,000 characters, as CUTLASS has them."""
    atom = ("cute::TiledCopy<cute::Copy_Atom<cute::SM80_CP_ASYNC_CACHEGLOBAL<cutlass::uint128_t, "
            "cutlass::uint128_t>, cutlass::bfloat16_t>, cute::Layout<cute::tuple<cute::C<16>, "
            "cute::C<8> >, cute::tuple<cute::C<8>, cute::C<1> > > >")
    return ("void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<"
            f"{', '.join([atom] * 8)}, cute::tuple<cute::C<{tile}>, cute::C<128>, cute::C<64> >, "
            f"cutlass::layout::{layout}> >(cutlass::gemm::kernel::Params)")


@dataclasses.dataclass
class Kernel:
    name: str
    microseconds: float  # a launch without conflicts
    busy: float  # the share of its time that shared memory works without conflicts
    weight: float  # launches a second
    degree: float = 1.0  # of loads; stores are clean
    first_run: int = 0
    changed: range = range(0)  # the runs in which the next two hold
    changed_degree: Optional[float] = None
    slowdown: float = 1.0
    file: Optional[str] = None


@dataclasses.dataclass
class Workload:
    name: str
    user: str
    hosts: list[int]
    runs: int
    kernels: list[Kernel]
    gpu_model: str = "NVIDIA H200"


WORKLOADS = [
    Workload("llm-pretrain", "u1", [1, 2, 3, 4, 5, 6], 28, [
        Kernel("void attention::softmax_tile<128, __nv_bfloat16>(attention::Params)", 140, 0.16,
               900, 1.02, changed=range(20, 99), changed_degree=7.0, file="attention/softmax.cu"),
        Kernel("nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT", 410, 0.04, 800, 1.4),
        Kernel(gemm(128, "RowMajor"), 260, 0.1, 500, 1.25),
        Kernel(gemm(256, "RowMajor"), 380, 0.1, 200, 1.1),
        Kernel(gemm(256, "ColumnMajor"), 390, 0.1, 100, 1.9),
        Kernel("rms_norm_backward(float const*, float*, int)", 45, 0.1, 1200)]),
    Workload("vision-train", "u2", [7, 8, 9, 10], 21, [
        Kernel("void im2col_tiled<32, 8>(half const*, half*, ConvShape)", 85, 0.1, 2200, 1.9,
               changed=range(5, 11), changed_degree=4.0, file="conv/im2col.cu"),
        Kernel("cudnn_generated_fort_native_sdpa_sm90_flash_bprop", 520, 0.05, 900, 1.2),
        Kernel("triton_red_fused_batch_norm_3", 60, 0.08, 2500, 1.04, changed=range(17, 99),
               slowdown=1.4)]),
    Workload("md-simulation", "u3", [11, 12], 14, [
        Kernel("bin_particles(float4 const*, int*, int)", 210, 0.05, 1100, 9.0, file="src/bins.cu"),
        Kernel("pair_forces(float4 const*, float4*, int const*)", 900, 0.06, 600, 1.3)],
        "NVIDIA H100 80GB HBM3"),
    Workload("ranker-serving", "u4", [13, 14, 15], 14, [
        Kernel("embedding_bag_sum", 70, 0.05, 5000, 1.1),
        Kernel("void topk_bitonic<64>(float const*, int*)", 55, 0.12, 1400, 4.0, first_run=11)],
        "NVIDIA H100 80GB HBM3"),
]


Post = Callable[[str, bytes], object]  # takes a path under /api/v1/ and a body


def degree_of(kernel: Kernel, number: int) -> float:
    return (number in kernel.changed and kernel.changed_degree) or kernel.degree


def work_of(kernel: Kernel) -> int:
    """The wavefronts of a launch's loads without conflicts, and as many of its stores."""
    return round(kernel.microseconds * CLOCK_MHZ * SMS * kernel.busy / 2)


def entry_of(kernel: Kernel) -> dict[str, Any]:
    return {"symbol": kernel.name, "grid": [SMS * 8, 1, 1], "block": [256, 1, 1],
            "shared_bytes": 16384}


def lines_of(kernel: Kernel, number: int) -> list[dict[str, Any]]:
    """Lines count only conflicts of addresses, so a degree near 1 leaves them clean."""
    work, excess = work_of(kernel), round(degree_of(kernel, number)) - 1
    return [{"file": kernel.file, "line": line, "access": access,
             "wavefronts": round(work * (part + own)), "excess_wavefronts": round(work * own)}
            for line, access, part, own in [(87, "load", 0.4, excess), (112, "load", 0.6, 0),
                                            (64, "store", 1, 0)]]


class Fleet:
    """Every workload's last run is going on at `now`."""

    def __init__(self, seed: int, now: float) -> None:
        self.random = random.Random(seed)
        self.seed = seed
        self.now = now
        self.hour = now // HOUR  # in which the problems were last told
        self.count = 0

    def commit(self, workload: Workload, number: int) -> str:
        return f"{random.Random(f'{self.seed} {workload.name} {number}').getrandbits(160):040x}"

    def source(self, workload: Workload, rank: int) -> dict[str, Any]:
        host = workload.hosts[rank // 8]
        bits = random.Random(host * 8 + rank % 8).getrandbits(128)
        return {"host": f"gpu-{host:02}", "rank": rank, "gpu_uuid": f"GPU-{uuid.UUID(int=bits)}",
                "gpu_model": workload.gpu_model, "sms": SMS, "clock_mhz": CLOCK_MHZ,
                "driver": "580.95"}

    def describe(self, workload: Workload, number: int) -> dict[str, Any]:
        """A Slurm job. The simulation's runs are the tasks of one array."""
        job = (f"4411_{number}" if workload.name == "md-simulation"
               else str(4100 + 10 * number + workload.hosts[0] * 400))
        return {"id": f"east-{job}-{self.start(workload, number):.0f}-0", "job": job,
                "workload": workload.name, "cluster": "east", "user": workload.user,
                "branch": "main", "commit": self.commit(workload, number),
                "labels": {"queue": "service" if "serving" in workload.name else "batch"}}

    def start(self, workload: Workload, number: int) -> float:
        hours = WEEK_HOURS // workload.runs
        return (self.now // HOUR + 1 - (workload.runs - number) * hours) * HOUR

    def batch(self, run: dict[str, Any], source: dict[str, Any], at: float,
              rows: list[list[int]], **fields: Any) -> bytes:
        self.count += 1
        header = {
            "format": 1, "id": f"demo-{self.seed}-{self.now:.0f}-{self.count}",
            "launches": len(rows), "method": "sampled", "run": run, "source": source,
            "time": datetime.datetime.fromtimestamp(at, datetime.timezone.utc).isoformat(),
            "kernels": [], "columns": ["kernel"], **fields}
        return "".join(json.dumps(line) + "\n" for line in [header, *rows]).encode()

    def window(self, workload: Workload, run: dict[str, Any], number: int, rank: int, at: float,
               seconds: float) -> bytes:
        kernels = [kernel for kernel in workload.kernels if number >= kernel.first_run]
        rows: list[list[int]] = []
        start_ns = 0
        for index, kernel in list(enumerate(kernels)) * 6:
            work = work_of(kernel)
            conflicts = round(work * (degree_of(kernel, number) - 1) * self.random.gauss(1, 0.01))
            slowdown = kernel.slowdown if number in kernel.changed else 1
            microseconds = kernel.microseconds * slowdown + 0.8 * conflicts / SMS / CLOCK_MHZ
            duration_ns = round(microseconds * self.random.lognormvariate(0, 0.02) * 1e3)
            rows.append([index, start_ns, duration_ns, conflicts, 0, work + conflicts, work])
            start_ns += duration_ns + 2000
        entries = [{**entry_of(each), "represents": each.weight * seconds} for each in kernels]
        return self.batch(run, self.source(workload, rank), at, rows, kernels=entries,
                          columns=COLUMNS)

    def lines(self, workload: Workload, run: dict[str, Any], number: int, at: float) -> bytes:
        """What `bankwatch run --lines` sends of the kernels that have a source file."""
        entries = [{**entry_of(kernel), "lines": lines_of(kernel, number)}
                   for kernel in workload.kernels if kernel.file]
        return self.batch(run, self.source(workload, 8), at, [[i] for i in range(len(entries))],
                          method="exact", kernels=entries)

    def problem(self, workload: Workload, rank: int) -> Optional[dict[str, str]]:
        """What keeps a GPU from being measured in its workload's last run."""
        host = self.source(workload, rank)["host"]
        if host == BUSY_HOST and rank % 8 > 0:
            return BUSY
        return FORBIDDEN if host == FORBIDDEN_HOST else None

    def past(self, workload: Workload, number: int) -> Iterator[bytes]:
        run = self.describe(workload, number)
        is_last = number == workload.runs - 1
        turns, gpus = 2 * (WEEK_HOURS // workload.runs), 8 * len(workload.hosts)
        for turn in range(turns):  # two ranks an hour stand for all
            at = self.start(workload, number) + turn // 2 * HOUR
            seconds = min(HOUR, self.now - at) * self.random.uniform(0.85, 1) * gpus / 2
            rank = (number * turns + turn) % gpus
            if self.source(workload, rank)["host"] == SILENT_HOST and at > self.now - 5 * HOUR:
                rank += 8
            if not (is_last and self.problem(workload, rank)):
                yield self.window(workload, run, number, rank, at, seconds)
        for rank in range(gpus if is_last else 0):
            source = self.source(workload, rank)
            if problem := self.problem(workload, rank):
                for at in range(int(self.start(workload, number)), int(self.now) + 1, HOUR):
                    yield self.batch(run, source, at, [], problems=[problem])
            elif source["host"] == SILENT_HOST:
                yield self.window(workload, run, number, rank, self.now - 5 * HOUR, PERIOD_SECONDS)

    def by_hand(self) -> Iterator[bytes]:
        """Authors look for the lines of two kernels, and one tries a fix on a branch."""
        llm, _, simulation, _ = WORKLOADS
        for workload, number in (llm, llm.kernels[0].changed.start), (simulation, 12):
            run = {"id": f"lines-{workload.user}", "workload": workload.name, "branch": "main",
                   "commit": self.commit(workload, number), "user": workload.user}
            yield self.lines(workload, run, number, self.start(workload, number) + 2 * HOUR)
        fix = {"workload": llm.name, "branch": "pad-softmax-tile", "commit": self.commit(llm, -1),
               "user": llm.user}
        yield self.window(llm, {**fix, "id": "ci-881"}, 0, 0, self.now - 2 * HOUR, PERIOD_SECONDS)
        yield self.lines(llm, {**fix, "id": "ci-882"}, 0, self.now - HOUR)

    def send_past(self, post: Post) -> None:
        for workload in WORKLOADS:
            for number in range(workload.runs):
                for body in self.past(workload, number):
                    post("batches", body)
        for body in self.by_hand():
            post("batches", body)

    def send_present(self, post: Post) -> None:
        """A window from each GPU or, once an hour, its problem. Then the hosts' heartbeats."""
        now = time.time()
        is_new_hour, self.hour = now // HOUR > self.hour, now // HOUR
        for workload in WORKLOADS:
            number = workload.runs - 1
            run = self.describe(workload, number)
            for rank in range(8 * len(workload.hosts)):
                source, problem = self.source(workload, rank), self.problem(workload, rank)
                if problem and is_new_hour:
                    post("batches", self.batch(run, source, now, [], problems=[problem]))
                elif not problem and source["host"] != SILENT_HOST:
                    post("batches", self.window(workload, run, number, rank, now, PERIOD_SECONDS))
        for host in (f"gpu-{number:02}" for number in range(1, 17)):
            waiting, dropped = (5000, 412) if host == BACKLOG_HOST else (0, 0)
            if host != SILENT_HOST:
                post("heartbeats",
                     json.dumps({"host": host, "waiting": waiting, "dropped": dropped}).encode())


def send_fleet(post: Post, seed: int = 1) -> Fleet:
    fleet = Fleet(seed, time.time())
    fleet.send_past(post)
    fleet.send_present(post)
    return fleet


def keep_alive(fleet: Fleet, post: Post, url: str, period: float) -> None:
    """Goes on with the last runs until the daemon stops."""
    due = time.monotonic() + period
    with contextlib.suppress(OSError):
        while True:
            time.sleep(min(period, 1))
            urllib.request.urlopen(f"{url}/healthz").close()
            if time.monotonic() >= due:
                due = time.monotonic() + period
                fleet.send_present(post)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--server", default="http://127.0.0.1:8632")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--once", action="store_true", help="let the fleet fall silent afterwards")
    parser.add_argument("--period", type=float, default=PERIOD_SECONDS,
                        help="seconds between the batches that keep it alive")
    options = parser.parse_args()
    url = options.server.rstrip("/")

    def post(path: str, body: bytes) -> None:
        urllib.request.urlopen(f"{url}/api/v1/{path}", body).close()

    try:
        fleet = send_fleet(post, options.seed)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{options.server} did not take the fleet: {error}\n")
    if options.once:
        return
    if child := os.fork():
        print(f"The fleet is at {url}/. Process {child} keeps it running until the daemon stops.")
        return
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    keep_alive(fleet, post, url, options.period)


if __name__ == "__main__":
    main()

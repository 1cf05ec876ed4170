"""Runs of several GPUs, made from the recorded windows of one."""

import json

from harness import SOURCE, at, batch, recorded_batches, wait_for

WINDOWS = [[json.loads(line) for line in body.splitlines()] for body in recorded_batches()]
NCCL = {"symbol": "_Z40ncclDevKernel_AllReduce_Sum_bf16_RING_LL24ncclDevKernelArgsStorageILm4096EE",
        "grid": [16, 1, 1], "block": [512, 1, 1], "shared_bytes": 0}


def await_folding(daemon):
    wait_for(lambda: not daemon.sql("SELECT 1 FROM unfolded LIMIT 1"), "the rollups")


def source_of(rank):
    return {**SOURCE, "host": f"node{rank // 8}", "rank": rank, "gpu_uuid": f"GPU-{rank:04}"}


def window(recorded, rank, chance, factor=1, wait_ns=0, rename=str, **fields):
    """A recorded window on that rank, each duration changed by up to 3% and by `factor`, which may
    be a function of the symbol. With `wait_ns`, collectives of that length come between."""
    header, *recorded_rows = recorded
    kernels = [{**kernel, "symbol": rename(kernel["symbol"])} for kernel in header["kernels"]]
    rows = []
    for kernel, start_ns, duration_ns, *counts in recorded_rows:
        scale = factor(kernels[kernel]["symbol"]) if callable(factor) else factor
        rows.append([kernel, start_ns, round(duration_ns * scale * chance.uniform(0.97, 1.03)),
                     *counts])
        if wait_ns and chance.random() < 0.1:
            rows.append([len(kernels), start_ns, wait_ns, 0, 0, 0, 0])
    return batch(rows, kernels=kernels + [NCCL] * bool(wait_ns),
                 **{"workload": "gpt2", "source": source_of(rank), **fields})


def send_rank(client, rank, chance, windows=8, among=WINDOWS, hours=0, **options):
    """Each rank draws windows of its own, and so catches other kernels than the next."""
    for number, recorded in enumerate(chance.choices(among, k=windows)):
        client.send(window(recorded, rank, chance,
                           **{"time": at(hours + number / 120), **options}))


def send_run_and_await(client, daemon, chance, factors, **options):
    """Returns once the daemon has compared all of it in the background."""
    for rank, factor in enumerate(factors):
        send_rank(client, rank, chance, windows=4, factor=factor, **options)
    await_folding(daemon)
    daemon.sql("UPDATE compared_runs SET due_ns = 0")  # the wait grows with the time taken to send
    wait_for(lambda: not daemon.sql(
        "SELECT 1 FROM runs LEFT JOIN compared_runs AS was ON run_id = id"
        " WHERE coalesce(was.held_launches, 0) <> runs.held_launches"), "the comparison")

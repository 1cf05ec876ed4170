"""Small jobs in the frameworks that Bankwatch must not disturb. Usage: frameworks.py JOB SECONDS

Each prints the same with and without the library, if all is well. It ends sooner once the file that
STOP_FILE names exists.
"""

import os
import sys
import time


def goes_on(until):
    return time.monotonic() < until and not os.path.exists(os.environ.get("STOP_FILE", ""))


def repeat_for(seconds, work):
    """Calls `work` once to warm up and then for `seconds`. All calls must give one result."""
    first = work()
    until = time.monotonic() + seconds
    while goes_on(until):
        assert work() == first
    print(first)


def torch_work():
    import torch

    matrix = torch.ones(2048, 2048, device="cuda")
    return lambda: (matrix @ matrix).softmax(1).sum().item()


def count_profiled_kernels(work):
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        work()
    return sum(event.count for event in profiler.key_averages() if event.device_time_total > 0)


def await_log_line(work, text, count):
    """Works until the library has logged `text` that often. Returns at once without the library."""
    path = os.environ.get("BANKWATCH_LOG")
    until = time.monotonic() + 30
    while path and time.monotonic() < until:
        work()
        with open(path) as log:
            if log.read().count(text) >= count:
                return


def profiler_first(seconds):
    print(count_profiled_kernels(lambda: torch_work()()))
    repeat_for(seconds, torch_work())


def profiler_between(seconds):
    import torch.profiler  # noqa: F401 (so that no import delays the start below)
    import torch._inductor.config  # noqa: F401

    work = torch_work()
    await_log_line(work, "launches measured", 6)
    print(count_profiled_kernels(work))
    repeat_for(seconds, work)


def profiler_inside(seconds):
    import torch.profiler  # noqa: F401
    import torch._inductor.config  # noqa: F401

    work = torch_work()
    await_log_line(work, "launches measured", 1)
    with open(os.environ.get("BANKWATCH_LOG", os.devnull)) as log:
        await_log_line(work, "tracing begins", log.read().count("tracing begins") + 1)
    print(count_profiled_kernels(work))
    repeat_for(seconds, work)


def data_loader(seconds):
    import torch

    work = torch_work()
    rows = torch.utils.data.TensorDataset(torch.arange(64.0))
    loader = torch.utils.data.DataLoader(rows, 8, num_workers=4, multiprocessing_context="fork")
    repeat_for(seconds, lambda: sum(row.cuda().sum().item() + work() for row, in loader))


def compiled(seconds):
    import torch

    matrix = torch.ones(4096, 4096, device="cuda")
    function = torch.compile(lambda x: (x * 2 + 1).sum(1).max(), mode="reduce-overhead")
    repeat_for(seconds, lambda: function(matrix).item())


def triton(seconds):
    import torch
    import triton_transpose

    matrix = torch.arange(2048.0 * 2048, device="cuda").view(2048, 2048)
    repeat_for(seconds, lambda: torch.equal(triton_transpose.transpose(matrix), matrix.T))


def nccl(seconds):
    import torch

    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    torch.distributed.init_process_group("nccl")
    work = torch_work()
    values = torch.ones(1 << 20, device="cuda")
    until = time.monotonic() + seconds
    while values[0].item() > 0:  # all ranks stop in the same round
        values[0] = work() * goes_on(until)
        torch.distributed.all_reduce(values, torch.distributed.ReduceOp.MIN)
        torch.distributed.all_to_all_single(torch.empty_like(values), values)
    if torch.distributed.get_rank() == 0:
        print(values.sum().item())
    torch.distributed.destroy_process_group()


def jax(seconds):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # leaves room for a second process
    import jax

    matrix = jax.numpy.ones((2048, 2048))
    function = jax.jit(lambda x: jax.nn.softmax(x.T + x).sum())
    repeat_for(seconds, lambda: float(function(matrix)))


def cupy(seconds):
    import cupy

    matrix = cupy.ones((2048, 2048), "float32")
    repeat_for(seconds, lambda: float((matrix @ matrix).max()))


if __name__ == "__main__":
    globals()[sys.argv[1]](float(sys.argv[2]))

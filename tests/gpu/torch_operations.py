"""Large PyTorch operations in a loop, and then once for Nsight Compute. Usage: SECONDS"""

import sys
import time

import torch
from torch.nn import functional

torch.set_float32_matmul_precision("high")
with torch.device("cuda"):
    rows, more_rows = torch.randn(2, 16384, 4096)
    halves, weights = rows.bfloat16(), torch.randn(1024, 4096, dtype=torch.bfloat16)
    heads = torch.randn(3, 32, 16, 1024, 64, dtype=torch.bfloat16)


def step():
    functional.linear(halves, weights)
    torch.softmax(rows, 1)
    functional.linear(rows, more_rows[:512])
    functional.layer_norm(more_rows, (4096,))
    functional.scaled_dot_product_attention(*heads)
    torch.add(rows, more_rows)
    functional.gelu(halves)
    torch.sum(rows, 1)
    torch.cuda.synchronize()


step()
until = time.time() + float(sys.argv[1])
while time.time() < until:
    step()
with torch.cuda.profiler.profile():
    step()

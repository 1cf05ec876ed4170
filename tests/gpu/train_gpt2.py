"""Trains a model the size of GPT-2 small (124 million parameters) on random tokens.

An ordinary PyTorch script, which knows nothing of Bankwatch. At its end it prints, as JSON, when
each step ended. Its flags make the changes that people make to such a script.
"""

import argparse
import contextlib
import importlib
import json
import resource
import sys
import time

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

WIDTH, HEADS, LAYERS, CONTEXT = 768, 12, 12, 1024

PARSER = argparse.ArgumentParser(description=__doc__)
PARSER.add_argument("--seconds", type=float, default=60, help="train for this long")
PARSER.add_argument("--mark-step", action="store_true", help="then one step for Nsight Compute")
PARSER.add_argument("--wait", action="store_true", help="import, and start once the input ends")
PARSER.add_argument("--batch", type=int, default=16)
PARSER.add_argument("--vocabulary", type=int, default=50304)
PARSER.add_argument("--attention", choices=SDPBackend.__members__, help="which kernel to use")
PARSER.add_argument("--recompute", action="store_true", help="each layer, to save memory")
PARSER.add_argument("--stall", type=float, default=0, help="seconds for which each step loads data")
PARSER.add_argument("--unmasked", action="store_true", help="attend to later tokens too")
PARSER.add_argument("--precise-head", action="store_true", help="the last product in TF32")


class Block(nn.Module):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH)
        self.projection = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        heads = self.query_key_value(self.attention_norm(x)).view(len(x), CONTEXT, 3, HEADS, -1)
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        backend = self.options.attention
        with sdpa_kernel(getattr(SDPBackend, backend)) if backend else contextlib.nullcontext():
            attended = functional.scaled_dot_product_attention(
                query, key, value, is_causal=not self.options.unmasked)
        x = x + self.projection(attended.transpose(1, 2).reshape(x.shape))
        return x + self.feed_forward(x)


class Model(nn.Module):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.tokens = nn.Embedding(options.vocabulary, WIDTH)
        self.positions = nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.ModuleList(Block(options) for _ in range(LAYERS))
        self.norm = nn.LayerNorm(WIDTH)
        nn.init.normal_(self.tokens.weight, std=0.02)

    def forward(self, tokens):
        x = self.tokens(tokens) + self.positions.weight
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if self.options.recompute else block(x)
        with torch.autocast("cuda", torch.bfloat16, enabled=not self.options.precise_head):
            return functional.linear(self.norm(x), self.tokens.weight)


def make_step(options=None):
    options = options or PARSER.parse_args([])
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    with torch.device("cuda"):
        model = Model(options)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)

    def step():
        if options.stall:
            time.sleep(options.stall)
        tokens = torch.randint(options.vocabulary, (options.batch, CONTEXT + 1), device="cuda")
        with torch.autocast("cuda", dtype=torch.bfloat16):
            logits = model(tokens[:, :-1])
            loss = functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def main():
    arguments = PARSER.parse_args()
    if arguments.wait:
        importlib.import_module("torch._dynamo")  # as the optimiser would
        sys.stdin.read()
    started = time.time()
    step = make_step(arguments)
    report = {"started": started, "step_ends": []}
    while len(report["step_ends"]) < 3 or time.time() < started + arguments.seconds:
        report["loss"] = step()
        report["step_ends"].append(time.time() - started)
    if arguments.mark_step:
        with torch.cuda.profiler.profile():
            step()
    report["peak_kilobytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps(report))


if __name__ == "__main__":
    main()

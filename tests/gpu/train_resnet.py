"""Trains ResNet-50 on random images, eagerly, in batches of 128. Usage: train_resnet.py SECONDS

An ordinary PyTorch script, which knows nothing of Bankwatch.
"""

import sys
import time

import torch
import torchvision

BATCH = 128


def make_step():
    torch.manual_seed(0)
    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images = torch.randn(BATCH, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (BATCH,), device="cuda")

    def step():
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def main():
    step = make_step()
    until = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < until:
        step()


if __name__ == "__main__":
    main()

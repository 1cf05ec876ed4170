"""The benchmark's PyTorch workloads. Usage: training.py train_resnet|train_gpt2

turns.py says how it is driven.
"""

import importlib
import signal
import sys
import threading
import time

WARMING_STEPS = 3


def main():
    turn_is_over = threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: turn_is_over.set())
    workload = importlib.import_module(sys.argv[1])
    importlib.import_module("torch._dynamo")  # which an optimiser would import, later and alone
    signal.raise_signal(signal.SIGSTOP)
    step = workload.make_step()
    for _ in range(WARMING_STEPS):
        step()
    while True:
        signal.raise_signal(signal.SIGSTOP)
        turn_is_over.clear()
        times = [time.time()]
        while not turn_is_over.is_set():
            step()
            times.append(time.time())
        print(*times, flush=True)


if __name__ == "__main__":
    main()

"""How long the exact method takes over 1,000 launches, beside Nsight Compute."""

import subprocess
import time

from gpu_harness import NCU_FROM_START, PROGRAMS, harness

CONTENDERS = {"bare": [], "bankwatch run": [harness.BINARY, "run", "--"],
              "Nsight Compute": [*NCU_FROM_START, "--cache-control", "none"]}

for name, command in 2 * list(CONTENDERS.items()):
    began = time.monotonic()
    result = subprocess.run([*command, PROGRAMS / "thousand"], env=harness.environment(),
                            check=True, text=True, capture_output=True)
    if "run" in command and "measured 1000 of 1000" not in result.stderr:
        raise SystemExit(result.stderr)
    print(f"{name:<16}{time.monotonic() - began:.2f} s")

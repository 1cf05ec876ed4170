#!/bin/bash
# Builds without sanitizers and runs the capacity benchmark. It needs Debian's postgresql and
# victoria-metrics.
# Usage: tests/bench/capacity/run.sh [--help | ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/../../.."

build=build/bench
cmake -B $build -DBANKWATCH_TESTS=ON >/dev/null
cmake --build $build --parallel "$(nproc)" --target bankwatch load_generator >/dev/null
exec python3 -B tests/bench/capacity/benchmark.py --build $build "$@"

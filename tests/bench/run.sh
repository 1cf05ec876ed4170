#!/bin/bash
# Builds and runs the benchmark of detection. docs/regressions.md explains its output.
# Usage: tests/bench/run.sh [ARGUMENT...]   those of detection.py, which then runs alone; see --help
# Uses $PYTHON if it has ruptures 1.1 or later, and otherwise gets one from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/../.."

build=build/bench
python=${PYTHON:-python3}
has_ruptures() { "$python" -c 'from ruptures import KernelCPD' 2>/dev/null; }

has_ruptures || python=$PWD/$build/python/bin/python
if ! has_ruptures; then
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "This needs ruptures 1.1 or later: set PYTHON to a Python that has it," \
      "or install micromamba." >&2
    exit 2
  fi
  "$conda" create -q -y -p "$PWD/$build/python" --override-channels -c conda-forge \
    'ruptures>=1.1' >/dev/null
fi

deploy/install-packages.sh build test
cmake -B $build -DBANKWATCH_TESTS=ON >/dev/null
cmake --build $build --parallel "$(nproc)" --target bench_simulate bench_judging bench_histories \
  >/dev/null
status=0
"$python" -B tests/bench/detection.py --build $build "$@" || status=$?
if (($# == 0)); then
  $build/tests/bench_histories $build 1 100000 200 || status=$?
fi
exit $status

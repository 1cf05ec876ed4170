#!/bin/bash
# Runs the tests that need a GPU, or the benchmark. The GPU must be otherwise idle.
# Usage: tests/gpu/run.sh [TEST...]            such as test_degrees.Regression
#        tests/gpu/run.sh benchmark [FLAG...]
#        tests/gpu/run.sh benchmark-exact
# With BANKWATCH_TEST_BUILD set, that folder is used as it is, and nothing is built.
set -euo pipefail

if ! nvidia-smi -L >/dev/null 2>&1; then
  echo "these tests need an NVIDIA GPU, and nvidia-smi finds none" >&2
  exit 2
fi
[[ -z ${BANKWATCH_TEST_BUILD:-} ]] || BANKWATCH_TEST_BUILD=$(realpath "$BANKWATCH_TEST_BUILD")
cd "$(dirname "$0")/../.."
if [[ -z ${BANKWATCH_TEST_BUILD:-} ]]; then
  # Not the sanitized build: its library cannot be loaded into an ordinary program.
  export BANKWATCH_TEST_BUILD=$PWD/build/gpu
  deploy/install-packages.sh build test
  cmake -B build/gpu -DBANKWATCH_TESTS=ON >/dev/null
  cmake --build build/gpu --parallel "$(nproc)" --target gpu_tests >/dev/null
fi

case ${1:-} in
benchmark) PYTHONPATH=$PWD/tests/gpu exec python3 -B tests/bench/gpu/overhead.py "${@:2}" ;;
benchmark-exact) PYTHONPATH=$PWD/tests/gpu exec python3 -B tests/bench/gpu/exact.py ;;
esac
cd tests/gpu
exec python3 -B -m unittest -v "$@"

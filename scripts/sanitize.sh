#!/usr/bin/env bash
# Runs the core under AddressSanitizer and UndefinedBehaviorSanitizer, and then ThreadSanitizer.
# Usage: sanitize.sh [long]
# The long form is optimized, so that it can run many more rounds, on every instruction set.
set -euo pipefail
cd "$(dirname "$0")/.."

address=asan address_rounds=2 thread_rounds=2
[[ ${1:-} != long ]] || address=fuzz address_rounds=100 thread_rounds=20
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS="halt_on_error=1:suppressions='$PWD/tests/native/tsan.supp'"
# Older sanitizers cannot start under the address randomization of newer kernels.
run() { if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi; }

PYTHONPATH=tests python tests/native/make_inputs.py build/inputs

echo "AddressSanitizer and UndefinedBehaviorSanitizer"
scripts/native_build.sh $address
run build/$address/tests/native/driver build/inputs/data $address_rounds
for seeds in build/inputs/seeds/*; do
  if ! log=$(run "build/$address/tests/native/fuzz_${seeds##*/}" "$seeds"/* 2>&1); then
    tail -n 60 <<<"$log"
    exit 1
  fi
done

echo "ThreadSanitizer"
scripts/native_build.sh tsan driver
run build/tsan/tests/native/driver build/inputs/data $thread_rounds

#!/usr/bin/env bash
# Fuzzes each parser for FUZZ_SECONDS of CPU time. Usage: fuzz.sh [TARGET...]
# The corpus grows in build/fuzz/corpus from run to run. A failing input is kept in
# build/fuzz/findings; give it to build/fuzz/tests/native/fuzz_TARGET to see the failure again.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${FUZZ_SECONDS:-300}
targets=("$@")
[[ $# -gt 0 ]] || targets=(recordio lists images jpeg_seeking jpeg_cache lzf hdf5 ctf kaldi lmdb annotations shards)
scripts/native_build.sh fuzz "${targets[@]/#/fuzz_}"
PYTHONPATH=tests python tests/native/make_inputs.py build/fuzz

# Memory that is not filled on allocation shows when a library hands it out unwritten.
export ASAN_OPTIONS=quarantine_size_mb=16:malloc_context_size=8:max_malloc_fill_size=0
export UBSAN_OPTIONS=print_stacktrace=1
failed=0
for target in "${targets[@]}"; do
  mkdir -p "build/fuzz/corpus/$target" build/fuzz/findings
  log=build/fuzz/$target.log status=0 longest=4096
  [[ $target != hdf5 ]] || longest=32768
  [[ $target != lmdb ]] || longest=65536 # A database is several pages.
  setarch -R "build/fuzz/tests/native/fuzz_$target" -max_len=$longest -malloc_limit_mb=64 \
    -timeout=240 -print_final_stats=1 -artifact_prefix="build/fuzz/findings/$target-" \
    "build/fuzz/corpus/$target" "build/fuzz/seeds/$target" >"$log" 2>&1 &
  fuzzer=$!
  trap 'kill $fuzzer; exit 130' INT TERM
  # libFuzzer's own limit is on the clock, which says little on a busy machine.
  while used=$(ps -o cputimes= -p $fuzzer) && ((used < seconds)); do sleep 1; done
  kill $fuzzer 2>/dev/null || true
  wait $fuzzer || status=$?
  if grep -q 'libFuzzer: run interrupted' "$log"; then
    echo "$target: $(awk '/^stat::number_of_executed_units/ {print $2}' "$log") inputs, no finding"
  else
    tail -n 60 "$log"
    echo "$target: FAILED with status $status; see $log"
    failed=1
  fi
done
exit $failed

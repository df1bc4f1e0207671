#!/usr/bin/env bash
# Builds programs of tests/native with clang, in build/FLAVOR.
# Usage: native_build.sh FLAVOR [TARGET...]
#   fuzz    ASan, UBSan and libFuzzer's coverage; optimized, for every instruction set
#   asan    ASan and UBSan; quick to build, for this processor's instruction set alone
#   tsan    TSan; likewise
set -euo pipefail
cd "$(dirname "$0")/.."
flavor=$1
shift

address="-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
address+=" -DSAFEIO_EXACT_SCRATCH"
quick="-O0 -DHWY_COMPILE_ONLY_STATIC -march=native"
case $flavor in
  fuzz) flags="$address -fsanitize=fuzzer-no-link -O1 -fno-omit-frame-pointer" ;;
  asan) flags="$address $quick" ;;
  tsan) flags="-fsanitize=thread $quick" ;;
  *) echo "No such flavor: $flavor" >&2 && exit 2 ;;
esac

if [[ ! -f build/$flavor/build.ninja || $0 -nt build/$flavor/build.ninja ]]; then
  CC=clang CXX=clang++ cmake -S . -B "build/$flavor" -G Ninja -DSAFEIO_PYTHON=OFF \
    -DSAFEIO_NATIVE_TESTS=ON -DCMAKE_CXX_FLAGS="$flags -gline-tables-only" >/dev/null
fi
cmake --build "build/$flavor" --parallel "${JOBS:-$(nproc)}" --target "${@:-all}" -- --quiet -k0

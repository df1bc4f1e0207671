#!/usr/bin/env bash
# Runs every linter.
set -euo pipefail

ruff format --check .
ruff check .
mypy
PYTHONPATH=src lint-imports --no-cache
git ls-files '*.cpp' '*.h' | xargs clang-format --dry-run --Werror

# A tree of its own: clang cannot read the build's precompiled header, and the build leaves out the
# native tests.
cmake -S . -B build/tidy -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DSAFEIO_NATIVE_TESTS=ON \
  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DPython_EXECUTABLE="$(command -v python)" \
  -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" >/dev/null
# A folder is one unit, as in the build. One vector target is enough: all come from the same lines.
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/tidy/compile_commands.json |
  xargs -d '\n' -P "$(nproc)" -n 1 clang-tidy -p build/tidy --quiet \
    --extra-arg=-DHWY_COMPILE_ONLY_STATIC --extra-arg=-march=native \
    2> >(grep -v ' generated\.$\|Processing file' >&2)

#!/bin/bash
# Builds a self-contained manylinux wheel into dist/ for each Python given (default: python3).
#
#   packaging/wheel.sh [PYTHON...]
#
# The bundled libraries are built once, in $SAFEIO_WHEEL_DEPS (default: build/wheel-deps).
set -euo pipefail

here=$(dirname "$(realpath "$0")")
root=$(dirname "$here")
deps=$(realpath -m "${SAFEIO_WHEEL_DEPS:-$root/build/wheel-deps}")
source "$here/toolchain.sh"

# Resolved now, because the toolchain puts a Python of its own first on the path.
pythons=()
for name in "${@:-python3}"; do
  pythons+=("$("$name" -c 'import sys; print(sys.executable)')")
done

"$here/wheel_deps.sh" "$deps"
use_toolchain "$deps"
use_ccache "$root"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$root/dist"

# add_licenses DIST_INFO: copies in the bundled libraries' licences, and lists them in METADATA.
add_licenses() {
  cp -r "$deps/licenses" "$1/licenses/bundled"
  (cd "$1/licenses" && find bundled -type f -printf 'License-File: %p\n' | sort) >"$scratch/fields"
  sed -i "/^License-File: LICENSE$/r $scratch/fields" "$1/METADATA"
}

# drop_outside_rpaths MODULE: conda's compiler writes its own folder into the search path.
drop_outside_rpaths() {
  local inside
  inside=$(patchelf --print-rpath "$1" | tr : '\n' | sed -n '/^[$]ORIGIN/p' | paste -sd:)
  patchelf --remove-rpath "$1"
  [[ -z $inside ]] || patchelf --force-rpath --set-rpath "$inside" "$1"
}

for python in "${pythons[@]}"; do
  work=$(mktemp -d -p "$scratch")
  echo "wheel: building for $python"
  "$python" -m pip wheel --quiet --no-deps --wheel-dir "$work/built" "$root" \
    --config-settings=build-dir="$root/build/manylinux-{wheel_tag}" \
    --config-settings=cmake.define.CMAKE_PREFIX_PATH="$deps/prefix" \
    --config-settings=cmake.define.pybind11_DIR="$(python -m pybind11 --cmakedir)" \
    --config-settings=cmake.define.CMAKE_IGNORE_PREFIX_PATH="$FOREIGN_PREFIXES" \
    --config-settings=cmake.define.CMAKE_PROJECT_INCLUDE="$here/wheel.cmake"
  LD_LIBRARY_PATH=$deps/prefix/lib auditwheel repair --only-plat \
    --plat "manylinux_${GLIBC/./_}_$(uname -m)" --wheel-dir "$work/repaired" "$work"/built/*.whl
  python -m wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl >/dev/null
  drop_outside_rpaths "$work"/unpacked/*/safeio/_core.*.so
  add_licenses "$work"/unpacked/*/*.dist-info
  python -m wheel pack --dest-dir "$work" "$work"/unpacked/* >/dev/null
  python "$here/audit_wheel.py" "$work"/*.whl
  mv "$work"/*.whl "$root/dist"
done

#!/bin/bash
# Installs safeio in each way that users do, in a fresh environment outside the checkout, and
# runs it there.
#
#   packaging/check_installs.sh [wheel] [git] [sdist] [conda] [missing]    (default: all)
#
# docs/install.md describes the ways, and the variables that adjust them.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
root=$(dirname "$here")
source "$here/toolchain.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export TMPDIR=$scratch PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_COMPILE=0
unset PYTHONPATH
use_ccache "$scratch"

fail() {
  echo "check_installs: $*" >&2
  exit 1
}

# find_python VERSION: prints the interpreter's path, from PATH or from pyenv.
find_python() {
  local name
  for name in "python$1" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1".*/bin/python; do
    "$name" -c 'import sys; print(sys.executable)' 2>/dev/null && return
  done
  fail "Python $1 is neither on PATH nor in pyenv"
}

# fresh_env VERSION: makes and enters a virtual environment.
fresh_env() {
  local python
  python=$(find_python "$1")
  "$python" -m venv env
  PATH=$PWD/env/bin:$PATH
}

# Prints the Python environments to load the wheel in, beside other copies of its libraries.
neighbor_pythons() {
  if [[ -n ${SAFEIO_NEIGHBORS:-} ]]; then
    echo "$SAFEIO_NEIGHBORS"
    return
  fi
  local packages env
  for packages in "hdf5plugin torch" "mxnet==1.9.1 numpy<1.24"; do
    env=$(mktemp -d)
    python -m venv "$env"
    # shellcheck disable=SC2086  # a list of names
    "$env/bin/python" -m pip install --quiet opencv-python-headless h5py $packages >&2 || return
    echo "$env/bin/python"
  done
}

# Runs the line that each feature's error gives. In this order, no extra brings a later one along.
check_extras() {
  local extra
  for extra in yaml lmdb parquet remote torch ray; do
    [[ $extra == lmdb ]] || python "$here/check_extra.py" $extra --absent
    pip install --quiet "safeio-loader[$extra]"
    python "$here/check_extra.py" $extra
  done
}

check_wheel() {
  local wheel tag pythons python
  fresh_env 3
  tag=$(python -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
  wheel=$(find "$root/dist" -name "*-$tag-manylinux*.whl" | sort -V | tail -n 1) || true
  [[ -n $wheel ]] || fail "dist/ has no wheel for $tag; run packaging/wheel.sh first"
  pip install --quiet --only-binary :all: "$wheel"
  pip install --quiet --only-binary :all: --target tools pyelftools imagecodecs pillow tifffile
  PYTHONPATH=tools python "$here/audit_wheel.py" "$wheel"
  PYTHONPATH=tools python "$here/check_codecs.py"
  pip install --quiet --no-deps --target unpacked "$wheel"
  pythons=$(neighbor_pythons)
  for python in $pythons; do
    PYTHONPATH=$PWD/unpacked "$python" "$here/check_neighbors.py"
  done
  check_extras
}

check_git() {
  fresh_env 3.11
  pip install --quiet "git+file://$root@$(git -C "$root" rev-parse HEAD)"
  check_extras
}

check_sdist() {
  local version
  for version in 3.10 3.13; do
    rm -rf env
    fresh_env $version
    pip install --quiet build
    python -m build --sdist --outdir . "$root" >/dev/null
    pip install --quiet ./*.tar.gz
    safeio --version
  done
}

check_conda() {
  local env=${SAFEIO_CONDA_ENV:-$PWD/env}
  [[ -d $env ]] || micromamba create --quiet -y -p "$env" -c conda-forge python pip cxx-compiler \
    'libopencv>=5' 'hdf5>=2' 'libjpeg-turbo>=3' libpng libtiff libdeflate libhwy libiconv zlib \
    giflib libwebp libavif openjpeg simdjson blosc lz4-c zstd
  set +u # Activation scripts read unset variables.
  eval "$(micromamba shell activate --shell bash --prefix "$env")"
  set -u
  git clone --quiet "$root" source
  pip uninstall --quiet -y safeio-loader 2>/dev/null
  pip install --quiet ./source
  python - <<'PYTHON'
import re, sys, safeio

pattern = r"/\S*/lib(?:opencv_core|hdf5|jpeg|png|tiff|deflate|hwy)[\w.-]*\.so\S*"
loaded = set(re.findall(pattern, open("/proc/self/maps").read()))
print("loaded:", *sorted(path.rpartition("/")[2] for path in loaded))
if not loaded or not all(path.startswith(sys.prefix) for path in loaded):
    sys.exit(f"the build did not take all its libraries from {sys.prefix}: {loaded}")
PYTHON
}

# With every library hidden from it, the build has to name each one's apt and conda package.
check_missing() {
  local packages
  fresh_env 3
  if pip wheel --no-deps "$root" --config-settings=build-dir="$PWD/build" \
    --config-settings=cmake.args="-DCMAKE_FIND_ROOT_PATH=$PWD/empty$(
      printf ';-DCMAKE_FIND_ROOT_PATH_MODE_%s=ONLY' PACKAGE LIBRARY INCLUDE
    );-DHDF5_C_COMPILER_EXECUTABLE=false" >log 2>&1; then
    fail "the build succeeded without its libraries"
  fi
  for packages in libopencv-imgcodecs-dev:libopencv libjpeg-dev:libjpeg-turbo libpng-dev:libpng \
    libtiff-dev:libtiff libhdf5-dev:hdf5 libdeflate-dev:libdeflate libhwy-dev:libhwy \
    libgif-dev:giflib libwebp-dev:libwebp libavif-dev:libavif libopenjp2-7-dev:openjpeg; do
    grep -E "apt install ${packages%:*}.*conda-forge ${packages#*:}$" log ||
      fail "the build did not name $packages: $(tail -n 30 log)"
  done
}

(($#)) || set -- wheel git sdist conda missing
for way; do
  declare -F "check_$way" >/dev/null || fail "'$way' is not wheel, git, sdist, conda or missing"
done
for way; do
  echo "== $way"
  (
    cd "$(mktemp -d)"
    "check_$way"
    if [[ $way != missing ]]; then
      python -c 'import sys, safeio; print(sys.version.split()[0], safeio.__file__)'
      "$(dirname "$(command -v python)")/safeio" demo
    fi
  )
  echo "== $way: passed"
done

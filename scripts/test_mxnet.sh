#!/usr/bin/env bash
# Runs the parity suite against the real MXNet, which needs an old NumPy and so an environment of
# its own. Usage: test_mxnet.sh ENVIRONMENT PYTHON, where PYTHON has safeio built.
set -euo pipefail
venv=$1 python=$2

if ! "$python" -c 'import platform, sys
sys.exit(platform.machine() != "x86_64" or sys.version_info >= (3, 12))'; then
  echo "Skipped the MXNet parity suite: mxnet 1.9.1 with NumPy 1.23 needs x86-64 and Python 3.10 or 3.11"
  exit 0
fi
if [[ ! $venv/done -nt requirements/mxnet.txt ]]; then
  "$python" -m venv "$venv"
  "$venv/bin/pip" install --quiet --no-compile --requirement requirements/mxnet.txt
  touch "$venv/done"
fi

# The extension serves any NumPy, so this environment takes the one that is built already.
site=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
rm -rf "$site/safeio"
cp -r src/safeio "$site/"
cp "$("$python" -c 'import safeio; print(safeio._core.__file__)')" "$site/safeio/"
"$venv/bin/python" -c 'import mxnet' # If it is broken, the suite must fail and not skip.
# On a busy machine, MXNet's spinning OpenMP threads make each small operation take milliseconds.
OMP_NUM_THREADS=1 "$venv/bin/pytest" tests/compat/mxnet_parity

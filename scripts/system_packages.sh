#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that the build needs, or those given, if any is missing.
set -euo pipefail

packages=("$@")
if [[ $# -eq 0 ]]; then
  packages=(g++ python3-dev python3-venv libopencv-core-dev libopencv-imgproc-dev
    libopencv-imgcodecs-dev libjpeg-dev libpng-dev libtiff-dev libhdf5-dev libdeflate-dev libhwy-dev
    libgif-dev libwebp-dev libavif-dev libopenjp2-7-dev libgdcm-dev libsimdjson-dev zlib1g-dev
    libblosc-dev liblz4-dev libzstd-dev)
fi
if ! command -v apt-get >/dev/null; then
  echo "There is no apt here. Install the equivalents of these yourself: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
[[ ${#missing[@]} -gt 0 ]] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
[[ $EUID -eq 0 ]] || as_root=(sudo "${as_root[@]}")
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null

#!/usr/bin/env bash
# Installs MinIO from conda-forge into a folder, for the tests of s3:// URLs. Without it they skip.
set -euo pipefail

[[ ! -x $1/bin/minio ]] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "There is no micromamba here, so the tests of S3 run only if minio is on the PATH." >&2
elif ! micromamba create --quiet --yes --prefix "$(realpath -m "$1")" --override-channels \
  --channel conda-forge minio-server; then
  echo "MinIO could not be installed, so the tests of S3 run only if it is on the PATH." >&2
fi

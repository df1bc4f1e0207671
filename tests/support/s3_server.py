"""A real S3 server on 127.0.0.1: MinIO, as scripts/s3_server.sh installs it."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from unittest import mock

import pytest

KEY, SECRET, REGION = "dummy-key", "dummy-secret", "us-east-1"

# No client is to look for a metadata address, or at this machine's own credentials.
CLIENT_ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "127.0.0.1",
}


class Bucket:
    """
    Attributes:
        options: The `storage_options` that reach it.
        client: s3fs, for a test's own requests.
    """

    url = "s3://data"

    def __init__(self, endpoint):
        import s3fs

        self.options = {
            "key": KEY,
            "secret": SECRET,
            "endpoint_url": endpoint,
            "client_kwargs": {"region_name": REGION},
        }
        signing = {"signature_version": "s3v4"}
        self.client = s3fs.S3FileSystem(**self.options, config_kwargs=signing)
        self.client.mkdir("data")

    def upload(self, folder, prefix=""):
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        self.client.pipe({f"data/{prefix}{p.relative_to(folder)}": p.read_bytes() for p in files})


@contextlib.contextmanager
def s3_bucket(folder):
    """An empty `Bucket`, on a server that keeps its files in `folder`; or a skip."""
    program = shutil.which("minio", path=f"{sys.prefix}/s3/bin:{os.environ.get('PATH', '')}")
    if program is None:
        pytest.skip("MinIO is absent; scripts/s3_server.sh installs it")
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    environment = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_SITE_REGION": REGION,
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CI_CD": "on",  # It then takes any disk, and little memory.
    }
    command = [program, "server", "--quiet", "--address", address, f"{folder}/objects"]
    with (
        open(f"{folder}/log", "w+") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
        mock.patch.dict(os.environ, CLIENT_ENVIRONMENT),
    ):
        try:
            while not _is_ready(address):
                assert server.poll() is None, Path(log.name).read_text()
                time.sleep(0.05)
            yield Bucket(f"http://{address}")
        finally:
            server.kill()


def _is_ready(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError), opener.open(f"http://{address}/minio/health/cluster"):
        return True
    return False

"""Loads images by way of one extra. With --absent, expects an error that gives its pip line."""

import argparse
import contextlib
import functools
import http.server
import tempfile
import threading
from pathlib import Path

import numpy as np

import safeio

COUNT, SIDE = 4, 16
PIXELS = np.full((SIDE, SIDE, 3), 90, np.uint8)
RECORD = safeio.recordio.pack_img(safeio.recordio.IRHeader(0, 1, 0, 0), PIXELS, 3, ".png")
PNG = safeio.recordio.unpack(RECORD)[1]


def first_images(source, **options):
    return next(iter(safeio.Loader(source, COUNT, **options)))["data"]


def records(folder):
    with safeio.recordio.MXRecordIO(str(folder / "a.rec"), "w") as file:
        for _ in range(COUNT):
            file.write(RECORD)
    return safeio.RecordSource(folder / "a.rec")


def use_torch(folder):
    return first_images(records(folder), output="torch").numpy()


def use_remote(folder):
    records(folder)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return first_images(safeio.RecordSource(f"http://127.0.0.1:{server.server_port}/a.rec"))


def use_parquet(folder):
    path = folder / "a.parquet"
    path.write_bytes(b"PAR1" * 3)
    with contextlib.suppress(ImportError):  # safeio is to be the one that complains.
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table({"data": [PNG] * COUNT}), path)
    return first_images(safeio.TableSource(path))


def use_lmdb(folder):
    import lmdb

    assert len(PNG) < 128  # So its length takes one byte of a Datum.
    datum = bytes([0x22, len(PNG)]) + PNG + b"\x28\x01\x38\x01"  # Data, label and `encoded`.
    with lmdb.open(str(folder)) as database, database.begin(write=True) as transaction:
        for key in range(COUNT):
            transaction.put(b"%d" % key, datum)
    return first_images(safeio.LMDBSource(folder))


def use_yaml(folder):
    for name in ("images", "labels"):
        (folder / name).mkdir()
    for number in range(COUNT):
        (folder / f"images/{number}.png").write_bytes(PNG)
        (folder / f"labels/{number}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    (folder / "data.yaml").write_text("train: images\nnames: [cat]\n")
    return first_images(safeio.YoloSource(folder / "data.yaml"))


def use_ray(folder):
    """Runs the read tasks without a cluster, since Ray reports its usage once it starts."""
    from unittest import mock

    from safeio import ray

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError):
            stack.enter_context(mock.patch("ray.data.read_datasource", lambda made, **_: made))
        tasks = ray.read(records(folder), COUNT).get_read_tasks(1)
    blocks = [block for task in tasks for block in task()]
    return np.concatenate([block["data"].combine_chunks().to_numpy() for block in blocks])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extra")
    parser.add_argument("--absent", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            images = globals()[f"use_{given.extra}"](Path(folder))
        except safeio.ConfigError as error:
            if not given.absent or error.hint != f"pip install 'safeio-loader[{given.extra}]'":
                raise
            return print(f"{given.extra}, absent: {error.hint}")
    assert not given.absent, "it worked without the extra"
    np.testing.assert_array_equal(images, np.full((COUNT, 3, SIDE, SIDE), 90))
    print(f"{given.extra}: loaded {COUNT} images")


if __name__ == "__main__":
    main()

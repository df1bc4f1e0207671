"""MXNet reads the records of `safeio pack`, whose id2 is a checksum."""

import numpy as np
import pytest

from support.cli import run, write_files
from support.data import cv2_decode, encode, picture

mx = pytest.importorskip("mxnet", reason="the real MXNet is not installed")


def test_mxnet_reads_packed_records(tmp_path):
    files = {f"{n // 2}/{n}.png": encode(picture(16, 12, n), ".png") for n in range(4)}
    records, index = str(tmp_path / "a.rec"), str(tmp_path / "a.idx")
    assert run("pack", write_files(tmp_path / "photos", files), records).code == 0
    reader = mx.recordio.MXIndexedRecordIO(index, records, "r")
    for key, file in enumerate(files.values()):
        header, image = mx.recordio.unpack(reader.read_idx(key))
        assert (header.label, header.id, header.id2 >> 40, image) == (key // 2, key, 0xC5A101, file)
    batches = mx.io.ImageRecordIter(path_imgrec=records, data_shape=(3, 12, 16), batch_size=4)
    batch = batches.next()
    assert batch.label[0].asnumpy().tolist() == [0, 0, 1, 1]
    pixels = batch.data[0].asnumpy().transpose(0, 2, 3, 1)
    np.testing.assert_array_equal(pixels, list(map(cv2_decode, files.values())))

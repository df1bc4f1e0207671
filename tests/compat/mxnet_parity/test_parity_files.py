"""Order, labels and files: each side reads what the other writes."""

import inspect
import random
import re

import numpy as np
import pytest
from parity import both, epoch, images, mx

import safeio
from support.data import MAGIC, encode, picture, write_rec

FILES = [encode(picture(24, 20, seed)) for seed in range(10)]
SMALL = {"data_shape": (3, 16, 18)}
pytestmark = pytest.mark.filterwarnings("ignore:tostring:DeprecationWarning")


@pytest.fixture
def rec(tmp_path):
    return write_rec(tmp_path / "a.rec", FILES)


def assert_same_epochs(iterators, count):
    for _ in range(count):
        np.testing.assert_equal(*map(epoch, iterators))


@pytest.mark.parametrize("batch_size", [1, 3, 4, 5, 7, 10])
@pytest.mark.parametrize("indexed", [False, True])
def test_labels_pad_and_order_over_epochs(rec, batch_size, indexed):
    index = rec.with_suffix(".idx") if indexed else ""
    assert_same_epochs(both(path_imgrec=rec, path_imgidx=index, batch_size=batch_size, **SMALL), 6)


def test_even_parts_and_several_files(rec, tmp_path):
    index = rec.with_suffix(".idx")
    for part in range(2):
        keywords = {"num_parts": 2, "part_index": part, "batch_size": 3, **SMALL}
        assert_same_epochs(both(path_imgrec=rec, path_imgidx=index, **keywords), 4)
    other = write_rec(tmp_path / "b.rec", FILES[:3], labels=[0.5, 20, -3])
    assert_same_epochs(both(path_imgrec=f"{other};{rec}", batch_size=4, **SMALL), 3)


@pytest.mark.parametrize("width", [1, 2, 3])
def test_label_list_replaces_packed_labels(tmp_path, width):
    keys = [50, 7, 19, 3]
    rec = write_rec(tmp_path / "a.rec", FILES[:4], [[1] * (n + 1) for n in range(4)], keys)
    lst = tmp_path / "a.lst"
    lst.write_text("".join(f"{k}\t{k}.5\t-1\t{2 * k}\t{k}.jpg\n" for k in [99, *sorted(keys)]))
    keywords = {"path_imglist": lst, "label_width": width, "batch_size": 3, **SMALL}
    assert_same_epochs(both(path_imgrec=rec, **keywords), 2)


def test_descriptions_and_packed_label_rows(tmp_path):
    rec = write_rec(tmp_path / "a.rec", FILES, np.arange(30).reshape(10, 3) / 4)
    names = {"data_name": "x", "label_name": "y", "dtype": "uint8"}
    theirs, ours = both(path_imgrec=rec, label_width=3, batch_size=4, **names, **SMALL)
    for attribute in ("provide_data", "provide_label", "batch_size"):
        assert repr(getattr(ours, attribute)) == repr(getattr(theirs, attribute))
    assert_same_epochs([theirs, ours], 2)
    for iterator in (theirs, ours):
        assert iterator.iter_next()
    np.testing.assert_array_equal(ours.getdata().asnumpy(), theirs.getdata().asnumpy())
    np.testing.assert_array_equal(ours.getlabel().asnumpy(), theirs.getlabel().asnumpy())
    assert ours.getpad() == theirs.getpad()


def test_every_keyword_and_default_is_mxnets():
    theirs = re.findall(r"^(\w+) : (.*)$", mx.io.ImageRecordIter.__doc__, re.MULTILINE)
    ours = inspect.signature(safeio.ImageRecordIter).parameters
    assert len(dict(theirs)) == 61
    for name, description in theirs:
        default = ours[name].default
        stated = re.search(r"default='?([^']*)'?$", description)
        if stated and name != "path_imgrec":  # It has a default, but MXNet refuses that.
            number = isinstance(default, int | float)
            assert float(stated[1]) == default if number else stated[1] == str(default), name


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_mean_images_go_both_ways(rec, tmp_path, dtype):
    keywords = {"path_imgrec": rec, "batch_size": 5, "resize": 22, **SMALL}
    paths = [tmp_path / "theirs.bin", tmp_path / "ours.bin"]
    for library, path in zip((mx, safeio), paths, strict=True):
        library.io.ImageRecordIter(mean_img=path, verbose=False, **keywords)
    theirs, ours = (path.read_bytes() for path in paths)
    assert (ours[:72], ours[-24:], len(ours)) == (theirs[:72], theirs[-24:], len(theirs))
    means = [mx.nd.load(str(path))["mean_img"].asnumpy() for path in paths]
    np.testing.assert_allclose(*means, atol=1e-4)
    for path in paths:
        scaling = {"scale": 0.1, "std_g": 3} if dtype == "float32" else {}
        iterators = both(mean_img=path, mirror=True, mean_r=50, dtype=dtype, **scaling, **keywords)
        np.testing.assert_array_equal(*map(images, iterators))


def test_a_computed_mean_image_is_not_scaled_as_mxnets_is(rec, tmp_path):
    keywords = {"path_imgrec": rec, "batch_size": 5, "scale": 1 / 255, "verbose": False, **SMALL}
    theirs = images(mx.io.ImageRecordIter(mean_img=tmp_path / "theirs.bin", **keywords))
    ours = images(safeio.ImageRecordIter(mean_img=tmp_path / "ours.bin", **keywords))
    assert theirs.mean() > 0.4
    assert abs(ours.mean()) < 1e-6


@pytest.mark.parametrize("key_type", [int, str])
def test_record_files_are_byte_for_byte_the_same(tmp_path, key_type):
    draw = random.Random(0)
    pieces = [MAGIC, MAGIC, b"abcd", b"x", b"", MAGIC[:2]]
    payloads = [b"".join(draw.choices(pieces, k=draw.randint(1, 9))) + b"z" for _ in range(200)]
    headers = [(9, draw.choice([i, i / 7, [1.5], np.arange(3)]), i, 2**63) for i in range(200)]
    for library in (mx, safeio):
        stem = tmp_path / library.__name__
        writer = library.recordio.MXIndexedRecordIO(f"{stem}.idx", f"{stem}.rec", "w", key_type)
        for i, (header, payload) in enumerate(zip(headers, payloads, strict=True)):
            writer.write_idx(np.int64(1000 - i), library.recordio.pack(header, payload))
        writer.close()
    for suffix in (".rec", ".idx"):
        assert len({(tmp_path / f"{n}{suffix}").read_bytes() for n in ("mxnet", "safeio")}) == 1
    theirs, ours = (
        library.recordio.MXIndexedRecordIO(
            f"{tmp_path}/{other}.idx", f"{tmp_path}/{other}.rec", "r", key_type
        )
        for library, other in ((mx, "safeio"), (safeio, "mxnet"))
    )
    assert (ours.keys, ours.idx) == (theirs.keys, theirs.idx)
    for key, payload in list(zip(ours.keys, payloads, strict=True))[-2::-1]:
        header, rest = safeio.recordio.unpack(ours.read_idx(key))
        np.testing.assert_equal(tuple(header), tuple(mx.recordio.unpack(theirs.read_idx(key))[0]))
        assert (rest, ours.read()) == (payload, theirs.read())


@pytest.mark.parametrize(("extension", "quality"), [(".jpg", 80), (".png", 3)])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_packed_images(extension, quality, channels):
    arguments = (0, 1.0, 2, 3), picture(31, 22, channels=channels), quality, extension
    theirs = mx.recordio.pack_img(*arguments)
    ours = safeio.recordio.pack_img(*arguments)
    assert ours == theirs or extension == ".png"  # zlib's versions compress differently.
    for iscolor in (-1, 0, 1):
        expected = mx.recordio.unpack_img(ours, iscolor)
        np.testing.assert_equal(safeio.recordio.unpack_img(theirs, iscolor), expected)

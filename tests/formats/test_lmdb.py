"""`LMDBSource`, on databases that the real lmdb package wrote."""

import os
import pickle
import re
import struct

import lmdb
import numpy as np
import pytest

import safeio
from safeio import LMDBSource
from safeio import transforms as T
from support.caffe import Datum, array_datum, encoded_datum, raw_datum, write_lmdb
from support.data import encode, picture, run_python, write_rec

both_formats = pytest.mark.parametrize("version", [0, 1], ids=["0.9", "1.0"])
PAGE = os.sysconf("SC_PAGESIZE")


def numbered(count, side=2):
    return [raw_datum(np.full((side, side, 3), n % 256, np.uint8), n) for n in range(count)]


def survivors(path):
    """The labels that come, each with its own pixels, and the errors."""
    loader = safeio.Loader(LMDBSource(path), 64, on_error="skip")
    labels = []
    for batch in loader:
        real = len(batch["label"]) - batch.pad
        assert (batch["data"][:real] == (batch["label"][:real] % 256)[:, None, None, None]).all()
        labels += batch["label"][:real].tolist()
    return labels, loader.errors


def patch(path, offset, content):
    with open(path / "data.mdb", "r+b") as file:
        file.seek(offset)
        file.write(content)


@both_formats
def test_raw_and_encoded_images_of_any_size_come_as_rgb(tmp_path, version):
    images = [picture(3 + 9 * n, 50 - n, seed=n) for n in range(6)]
    values = [raw_datum(image, n - 1) for n, image in enumerate(images)]
    values[2] = encoded_datum(encode(images[2], ".png"), 1)
    values[3] = Datum(data=encode(images[3], ".png"), label=2).SerializeToString()  # No flag.
    source = LMDBSource(write_lmdb(tmp_path / "db", values, lib_version=version))
    assert (len(source), source.fields) == (6, ("data", "label"))
    for n, image in enumerate(images):
        np.testing.assert_array_equal(source[n]["data"], image)
        assert (source[n]["label"], source[n].key) == (n - 1, f"{n:08}_cat.jpg")
    assert source.labels().tolist() == [-1, 0, 1, 2, 3, 4]


def test_batches_are_those_of_the_same_images_in_records(tmp_path):
    images = [picture(60 + n, 50, seed=n) for n in range(8)]
    write_lmdb(tmp_path / "db", [raw_datum(image, n) for n, image in enumerate(images)])
    records = write_rec(tmp_path / "a.rec", [encode(image, ".png") for image in images])
    steps = [T.RandomResizedCrop(24), T.RandomHorizontalFlip()]
    ours, expected = (
        next(iter(safeio.Loader(source, 8, transforms=steps, shuffle=True, seed=1)))
        for source in (LMDBSource(tmp_path / "db"), safeio.RecordSource(records))
    )
    np.testing.assert_array_equal(ours["data"], expected["data"])
    assert (ours["label"].dtype, ours["label"].tolist()) == (np.int64, expected["label"].tolist())
    assert ours.key == [f"{n:08}_cat.jpg" for n in ours["label"]]


def test_the_swap_can_be_turned_off_and_never_touches_encoded_images(tmp_path):
    image = picture(8, 6)
    values = [array_datum(image.transpose(2, 0, 1)), encoded_datum(encode(image, ".png"))]
    source = LMDBSource(write_lmdb(tmp_path / "db", values), bgr=False)
    for sample in pickle.loads(pickle.dumps(source)):
        np.testing.assert_array_equal(sample["data"], image)


def test_grey_images(tmp_path):
    digits = np.random.default_rng(0).integers(0, 256, (3, 1, 28, 28), np.uint8)
    source = LMDBSource(write_lmdb(tmp_path / "db", map(array_datum, digits)))
    np.testing.assert_array_equal(next(iter(safeio.Loader(source, 3, channels=1)))["data"], digits)


@pytest.mark.parametrize(("dtype", "channels"), [("f4", 3), ("f4", 700), ("u1", 2), ("u1", 4)])
def test_arrays_come_as_stored_and_a_misfit_is_a_bad_record(tmp_path, dtype, channels):
    arrays = np.random.default_rng(0).uniform(0, 255, (3, channels, 5, 2)).astype(dtype)
    values = map(array_datum, [arrays[0, :, 1:], *arrays])
    loader = safeio.Loader(LMDBSource(write_lmdb(tmp_path / "db", values)), 3, on_error="skip")
    found = np.concatenate([batch["data"][: len(batch["data"]) - batch.pad] for batch in loader])
    np.testing.assert_array_equal(found, arrays, strict=True)
    assert re.search(rf"\({channels}, 4, 2\), but most hold .* 5, 2\)", loader.errors[0].cause)


def test_float_data_beside_data_is_told_of(tmp_path):
    datum = Datum(channels=1, height=1, width=1, data=b"a", float_data=[0.5])
    with pytest.warns(safeio.DataWarning, match="only data is read"):
        LMDBSource(write_lmdb(tmp_path / "db", [datum.SerializeToString()]))[0]


@both_formats
@pytest.mark.parametrize("seed", range(4))
def test_any_history_gives_what_the_library_reads(tmp_path, version, seed):
    random = np.random.default_rng(seed)
    keys = [random.bytes(random.integers(1, 400)) for _ in range(900)]
    options = {"lib_version": version, "writemap": seed == 1, "sync": False}
    with lmdb.open(str(tmp_path / "db"), map_size=2**25, **options) as database:
        for _ in range(3 + seed):
            with database.begin(write=True) as transaction:
                for number in random.integers(0, len(keys), 400).tolist():
                    width = int(random.choice([3, 700, 2100, 9000]) * random.uniform(0.5, 1))
                    row = random.integers(0, 256, (1, 1, width), np.uint8)
                    transaction.put(keys[number], array_datum(row, number))
                for number in random.integers(0, len(keys), 100):
                    transaction.delete(keys[number])
        (tmp_path / "copy").mkdir()
        database.copy(str(tmp_path / "copy"), compact=True)
        with database.begin() as transaction:
            expected = [(key, Datum.FromString(value)) for key, value in transaction.cursor()]
        sources = [
            LMDBSource(tmp_path / name) for name in ("db", "db", "copy")
        ]  # While it is open.
    for source in sources[1:]:
        found = [(os.fsencode(s.key), s["data"][0, :, 0].tobytes(), s["label"]) for s in source]
        assert found == [(key, datum.data, datum.label) for key, datum in expected]
        assert source.labels().tolist() == [datum.label for _, datum in expected]


def test_it_opens_by_any_name_and_leaves_the_folder_alone(tmp_path):
    write_lmdb(tmp_path / "db", numbered(3), lock=False)
    write_lmdb(tmp_path / "one_file", numbered(3), subdir=False)
    for name in ("db", "db/", "db/data.mdb", "one_file"):
        assert len(LMDBSource(f"{tmp_path}/{name}")) == 3
    assert len(LMDBSource((tmp_path / "db").as_uri())) == 3
    assert os.listdir(tmp_path / "db") == ["data.mdb"]


def test_views(tmp_path):
    values = [raw_datum(picture(2, 2, seed=n), n % 2) for n in range(20)]
    source = LMDBSource(write_lmdb(tmp_path / "db", values))
    rest, held = source.split(0.2, stratify=True)
    assert sorted(held.labels()) == [0, 0, 1, 1]
    joined = pickle.loads(pickle.dumps(safeio.ConcatSource([held, rest])))
    batch = next(iter(safeio.Loader(joined, 20, layout="NHWC")))
    order = [*held.positions, *rest.positions]
    assert batch.key == [f"{n:08}_cat.jpg" for n in order]
    np.testing.assert_array_equal(batch["data"], [picture(2, 2, seed=n) for n in order])


def test_reading_needs_neither_lmdb_nor_protobuf(tmp_path):
    script = """
        import sys
        sys.modules["lmdb"] = sys.modules["google.protobuf"] = None
        import safeio
        print(safeio.LMDBSource(sys.argv[1]).labels())
    """
    assert run_python(script, write_lmdb(tmp_path / "db", numbered(3))).stdout == "[0 1 2]\n"


def sized(channels, height, width, **held):
    return Datum(channels=channels, height=height, width=width, **held).SerializeToString()


@pytest.mark.parametrize(
    ("value", "kind", "cause"),
    [
        (b"", safeio.FormatError, "neither data nor float_data"),
        (numbered(1)[0][:-5], safeio.FormatError, "expected a Caffe Datum.*runs past the end"),
        (sized(3, 2, 2, data=bytes(11)), safeio.FormatError, "11 bytes .* shape is 3 x 2 x 2"),
        (sized(3, -2, -2, data=bytes(12)), safeio.FormatError, "3 x -2 x -2"),
        (sized(3, 2**31 - 1, 2**31 - 1, data=b"a"), safeio.FormatError, "but its shape is"),
        (sized(1, 1, 2, float_data=[1]), safeio.FormatError, "1 numbers in float_data"),
        (sized(1, 1, 1, float_data=[1]), safeio.SchemaError, "holds floats.*most hold an image"),
        (numbered(1)[0] + b"\x28\x01", safeio.SchemaError, "not one whole number"),
        (encoded_datum(b"junk"), safeio.DecodeError, "junk"),
    ],
    ids=range(9),
)
def test_a_bad_datum_is_named_and_costs_only_itself(tmp_path, value, kind, cause):
    path = write_lmdb(tmp_path / "db", [value, *numbered(4)[1:]])
    labels, [error] = survivors(path)
    assert labels == [1, 2, 3]
    assert isinstance(error, kind) and re.search(cause, error.cause)
    assert (error.path, error.record, error.key) == (f"{path}/data.mdb", 0, "00000000_cat.jpg")


def test_the_limit_on_a_record(tmp_path):
    path = write_lmdb(tmp_path / "db", [*numbered(2), *numbered(1, 40)])
    with pytest.raises(safeio.LimitError, match="record_bytes"):
        LMDBSource(path, limits=safeio.Limits(record_bytes=1000))[2]


@both_formats
@pytest.mark.parametrize("kept", [0, 30, 200, PAGE + 200, 2 * PAGE, 9 * PAGE + 1, -PAGE])
def test_a_cut_file_is_refused_on_opening(tmp_path, version, kept):
    file = write_lmdb(tmp_path / "db", numbered(20, 150), lib_version=version) / "data.mdb"
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(safeio.FormatError, match=r"(?s)(cut short|no bytes).*data\.mdb"):
        LMDBSource(file.parent)


def test_a_cut_that_takes_no_record_is_a_warning(tmp_path):
    file = write_lmdb(tmp_path / "db", numbered(4), commit_every=2) / "data.mdb"
    os.truncate(file, file.stat().st_size - PAGE)  # The list of free pages.
    with pytest.warns(safeio.DataWarning, match="cut short"):
        assert survivors(file.parent) == ([0, 1, 2, 3], [])


@both_formats
def test_a_lost_page_takes_one_position_and_says_how_many_records_it_had(tmp_path, version):
    path = write_lmdb(tmp_path / "db", numbered(3000), 3000, lib_version=version)
    content = (path / "data.mdb").read_bytes()
    start = content.index(numbered(1501)[-1]) // PAGE * PAGE
    # The low end of a page's free space tells how many records it has.
    [end] = struct.unpack_from("<H", content, start + (20 if version else 12))
    count = end // 2 - (0 if version else 8)
    patch(path, start, bytes(PAGE))
    labels, [error] = survivors(path)
    lost = range(error.record, error.record + count)
    assert labels == sorted({*range(3000)} - {*lost}) and 1501 in lost
    assert f"3,000 records that its header counts, {count} cannot be found" in error.cause
    assert error.offset == start


@pytest.mark.parametrize(
    ("where", "change", "kept", "cause"),
    [
        ("second place", lambda place: place + 20, [0, 2, 3], "key or place is unreadable"),
        ("end of places", lambda end: end - 2, [0, 1, 2], "tree ends early"),
        ("second size", lambda size: size | 0x8000_0000, [0, 2, 3], "key or place is unreadable"),
        ("second link", lambda page: 3, [2, 3], "two records lead to this one value"),
        ("second link", lambda page: page + 1, [0, 2, 3], "does not start its value"),
    ],
)
def test_damage_within_a_page(tmp_path, where, change, kept, cause):
    path = write_lmdb(tmp_path / "db", numbered(4, 150), lib_version=0)
    content = (path / "data.mdb").read_bytes()
    key = content.index(b"00000001_cat.jpg")
    offset, form = {
        "second place": (2 * PAGE + 18, "<H"),
        "end of places": (2 * PAGE + 12, "<H"),
        "second size": (key - 8, "<I"),
        "second link": (key + 16, "<Q"),
    }[where]
    patch(path, offset, struct.pack(form, change(*struct.unpack_from(form, content, offset))))
    labels, errors = survivors(path)
    assert labels == kept and all(cause in error.cause for error in errors) and errors


@pytest.mark.parametrize(
    ("offset", "content", "count"),
    [(0, bytes(200), 6), (PAGE, bytes(200), 4), (144, b"\x42", 6), (144, b"\x04", 6)],
)
def test_a_damaged_header_is_told_of(tmp_path, offset, content, count):
    path = write_lmdb(tmp_path / "db", numbered(6), commit_every=2, lib_version=0)
    patch(path, offset, content)
    with pytest.warns(safeio.DataWarning, match="one of the two headers"):
        assert survivors(path) == ([*range(count)], [])


def named_database(path):
    with lmdb.open(str(path), max_dbs=1) as database:
        database.open_db(b"train")


def level_db(path):
    path.mkdir()
    (path / "CURRENT").write_text("MANIFEST-000002\n")


@pytest.mark.parametrize(
    ("make", "kind", "cause"),
    [
        (lambda path: write_lmdb(path, []), safeio.FormatError, "no entries"),
        (lambda path: path.mkdir(), safeio.MissingFileError, r"db/data\.mdb"),
        (level_db, safeio.FormatError, "LevelDB"),
        (named_database, safeio.SchemaError, r"(?s)names a database.*train"),
        (
            lambda path: write_lmdb(path, [encode(picture(4, 4))] * 3),
            safeio.FormatError,
            "(?s)expected a Caffe Datum, but found a JPEG.*DatasetSource",
        ),
        (
            lambda path: write_lmdb(path, [pickle.dumps((b"image", 1))]),
            safeio.FormatError,
            "no record that was tried is a Datum",
        ),
    ],
)
def test_what_is_no_database_of_datums_is_named(tmp_path, make, kind, cause):
    make(tmp_path / "db")
    with pytest.raises(kind, match=cause):
        LMDBSource(tmp_path / "db")


def test_a_url_is_refused_without_its_secrets():
    with pytest.raises(safeio.ConfigError, match=r"LMDB .* from a URL") as caught:
        LMDBSource("memory://key:secret@bucket/db")
    assert "secret" not in str(caught.value)

"""`safeio.recordio`, against the independent writer in support.py."""

import multiprocessing
import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import safeio
from safeio.recordio import (
    IRHeader,
    MXIndexedRecordIO,
    MXRecordIO,
    pack,
    pack_img,
    unpack,
    unpack_img,
)
from support.data import MAGIC, encode, frame, image_record, picture, run_python, write_payloads

PAYLOADS = [bytes([i]) * (5 + 3 * i) for i in range(40)]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def reader(tmp_path):
    write_payloads(tmp_path / "a.rec", PAYLOADS)
    return MXIndexedRecordIO("a.idx", "a.rec", "r")


def test_any_payload_is_framed_and_rejoined(tmp_path):
    draw = random.Random(1)
    pieces = [MAGIC, b"abcd", b"x", MAGIC[:3]]
    payloads = [b"".join(draw.choices(pieces, k=draw.randint(0, 8))) for _ in range(300)]
    with MXRecordIO("a.rec", "w") as writer:
        for payload in payloads:
            writer.write(bytearray(payload))
        assert writer.tell() == sum(len(frame(payload)) for payload in payloads)
    assert (tmp_path / "a.rec").read_bytes() == b"".join(map(frame, payloads))
    reader = MXRecordIO("a.rec", "r")
    for _ in range(2):
        assert list(iter(reader.read, None)) == payloads
        assert reader.read() is None
        reader.reset()


def test_keys(reader):
    assert reader.keys == list(range(40))
    assert reader.read_idx(np.int64(7)) == PAYLOADS[7]
    assert reader.read() == PAYLOADS[8]
    reader.seek(3)
    assert (reader.tell(), reader.read()) == (reader.idx[3], PAYLOADS[3])
    with pytest.raises(KeyError, match=r"no key 40 among the 40 of a\.idx"):
        reader.read_idx(40)


def test_names_as_keys_and_bad_keys():
    with MXIndexedRecordIO("a.idx", "a.rec", "w", key_type=str) as writer:
        writer.write_idx("my cät", b"1")
        for key, complaint in [("my cät", "already in"), ("a\tb", "cannot hold"), ("", "cannot")]:
            with pytest.raises(safeio.ConfigError, match=complaint):
                writer.write_idx(key, b"2")
        writer.write_idx("dog", b"3")
    reader = MXIndexedRecordIO("a.idx", "a.rec", "r", key_type=str)
    assert [reader.read_idx(key) for key in reader.keys] == [b"1", b"3"]
    with pytest.raises(safeio.FormatError, match=r"(?s)'my cät'.*line 1.*key_type=str"):
        MXIndexedRecordIO("a.idx", "a.rec", "r")


def test_untidy_partial_repeated_and_foreign_indexes(reader, tmp_path):
    lines = ["key offset", "", f"3.000000 {reader.idx[3]}", f"1\t{reader.idx[1]}"]
    (tmp_path / "b.idx").write_bytes("\r\n".join(lines).encode("utf-16"))
    assert MXIndexedRecordIO("b.idx", "a.rec", "r").idx == {3: reader.idx[3], 1: reader.idx[1]}
    (tmp_path / "b.idx").write_text("0\t0\n1\t16\n0\t0\n")
    with pytest.raises(safeio.FormatError, match=r"(?s)duplicate key 0.*line 3"):
        MXIndexedRecordIO("b.idx", "a.rec", "r")
    write_payloads(tmp_path / "b.rec", [b"x" * 28] * 40)
    with pytest.raises(safeio.FormatError, match=r"(?s)not belong to .*a\.rec.*b\.idx.*rebuild"):
        MXIndexedRecordIO("b.idx", "a.rec", "r")


def test_reading_goes_on_past_damage(reader, tmp_path):
    with open(tmp_path / "a.rec", "r+b") as file:
        file.seek(reader.idx[20])
        file.write(b"junk")
    with pytest.raises(safeio.FormatError) as caught:
        reader.read_idx(20)
    assert (caught.value.key, caught.value.offset) == (20, reader.idx[20])
    reader.reset()
    assert [reader.read() for _ in range(20)] == PAYLOADS[:20]
    with pytest.raises(safeio.FormatError, match="damaged"):
        reader.read()
    assert list(iter(reader.read, None)) == PAYLOADS[21:]


def test_threads_share_a_reader(reader):
    def seek_and_read(key):
        reader.seek(key)
        os.sched_yield()
        return reader.read()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: reader.read(), range(40))) == PAYLOADS
        for read in (reader.read_idx, seek_and_read):
            assert list(pool.map(read, reader.keys * 10)) == PAYLOADS * 10


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_and_pickle(reader):
    reader.note = "kept"
    assert reader.read() == PAYLOADS[0]
    writer = MXRecordIO("b.rec", "w")

    def in_child():
        assert list(iter(reader.read, None)) == PAYLOADS
        with pytest.raises(safeio.ConfigError, match="forked"):
            writer.write(b"child")
        writer.close()

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert (child.exitcode, reader.read(), os.path.exists("b.rec")) == (0, PAYLOADS[1], False)
    with pytest.raises(safeio.ConfigError, match="pickled"):
        pickle.dumps(writer)
    writer.close()
    os.chdir("/")
    copy = pickle.loads(pickle.dumps(reader))
    assert (copy.note, copy.keys, copy.read_idx(9)) == ("kept", reader.keys, PAYLOADS[9])


def test_a_file_appears_when_whole_but_its_own_process_can_read_it_sooner(reader):
    writer = MXIndexedRecordIO("a.idx", "a.rec", "w")
    writer.write_idx(5, image_record(encode(picture(8, 8)), label=3))
    assert os.path.getsize("a.rec") == sum(len(frame(payload)) for payload in PAYLOADS)
    assert MXIndexedRecordIO("a.idx", "a.rec", "r").keys == [5]
    paths = {"path_imgrec": "a.rec", "path_imgidx": "a.idx"}
    batch = safeio.ImageRecordIter(**paths, data_shape=(3, 8, 8), batch_size=1).next()
    assert batch.label[0].asnumpy() == 3
    del writer
    assert sorted(os.listdir()) == ["a.idx", "a.rec"]
    assert MXIndexedRecordIO("a.idx", "a.rec", "r").keys == [5]
    assert reader.read_idx(1) == PAYLOADS[1]


def test_a_failed_block_keeps_the_old_files(reader):
    with pytest.raises(ZeroDivisionError), MXIndexedRecordIO("a.idx", "a.rec", "w") as writer:
        writer.write_idx(1 // len(writer.keys), b"")
    assert sorted(os.listdir()) == ["a.idx", "a.rec"]
    reader.reset()
    assert list(iter(reader.read, None)) == PAYLOADS


def test_an_interrupted_write_loses_only_its_own_record(tmp_path, monkeypatch):
    def interrupted(draft, data):
        draft.file.write(data[:-3])
        raise KeyboardInterrupt

    with MXIndexedRecordIO("a.idx", "a.rec", "w") as writer:
        writer.write_idx(0, b"before")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("safeio._formats.recordio.writer.Draft.write", interrupted)
            writer.write_idx(1, bytes(100))
        writer.write_idx(1, b"after")
    assert (tmp_path / "a.rec").read_bytes() == frame(b"before") + frame(b"after")
    assert (tmp_path / "a.idx").read_text() == "0\t0\n1\t16\n"


def test_a_second_writer_takes_over():
    first, second = MXRecordIO("a.rec", "w"), MXRecordIO("a.rec", "w")
    first.write(b"first")
    second.write(b"second")
    with pytest.raises(safeio.StorageError, match="another writer"):
        first.close()
    second.close()
    assert MXRecordIO("a.rec", "r").read() == b"second"


FULL_DISK = """
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for action in (lambda: writer.write_idx(1, bytes(200)), writer.close):
    try:
        action()
    except safeio.StorageError as error:
        print(error.cause, file=sys.stderr)
"""


@pytest.mark.parametrize(
    ("ending", "files", "said"),
    [
        ("", ["a.idx", "a.rec"], ""),
        ("raise KeyboardInterrupt", [".a.rec.partial"], "records written so far are in"),
        ("os.kill(os.getpid(), 9)", [".a.idx.partial", ".a.rec.partial"], ""),
        (FULL_DISK, [], "File too large\nan earlier write failed"),
    ],
    ids=["unclosed", "interrupted", "killed", "full"],
)
def test_how_a_writing_program_ends(ending, files, said):
    result = run_python(
        "import os, resource, sys, safeio\n"
        "writer = safeio.recordio.MXIndexedRecordIO('a.idx', 'a.rec', 'w')\n"
        f"writer.write_idx(0, b'whole')\n{ending}"
    )
    assert sorted(os.listdir()) == files
    assert said in result.stderr if said else result.stderr == ""


def test_misuse(reader):
    with pytest.raises(safeio.ConfigError, match="not open for writing"):
        reader.write(b"")
    reader.close()
    with pytest.raises(safeio.ConfigError, match="not open for reading"):
        reader.read()
    with pytest.raises(safeio.MissingFileError, match=r"did you mean .*a\.rec"):
        MXRecordIO("a.rac", "r")
    with pytest.raises(safeio.MissingFileError):
        MXIndexedRecordIO("absent/b.idx", "b.rec", "w")
    assert sorted(os.listdir()) == ["a.idx", "a.rec"]


@pytest.mark.parametrize("label", [3, 0.5, np.float32(2), [1], (1, 2.5), np.arange(4), 2**24])
def test_pack_and_unpack(label):
    record = pack(IRHeader(77, label, 9, 0), b"rest")
    assert record == image_record(b"rest", label, 9)
    header, rest = unpack(record)
    assert (header.flag, header.id, rest) == (np.size(label) * np.ndim(label), 9, b"rest")
    np.testing.assert_array_equal(header.label, label)


def test_bad_headers():
    for label in (2**24 + 1, [0, 2**24 + 1]):
        with pytest.warns(safeio.DataWarning, match=r"above 2\^24"):
            pack((0, label, 0, 0), b"")
    for header in [(0, 1, -1, 0), (0, "cat", 0, 0), (0, None, 0, 0), (0, [], 0, 0), (0, 1, 2)]:
        with pytest.raises(safeio.ConfigError, match="header must be"):
            pack(header, b"")
    for record in (b"short", image_record(b"", [1, 2, 3])[:-1]):
        with pytest.raises(safeio.FormatError, match="header"):
            unpack(record)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_images_are_bgr(channels):
    image = picture(21, 13, channels=channels).squeeze()
    record = pack_img((0, 1, 2, 0), image[::-1], img_fmt=".PNG")
    stored = cv2.imdecode(np.frombuffer(unpack(record)[1], np.uint8), -1)
    np.testing.assert_array_equal(stored, image[::-1])
    np.testing.assert_array_equal(unpack_img(record)[1], stored)
    with pytest.raises(safeio.DecodeError, match="key 2"):
        unpack_img(record[:-30])
    with pytest.raises(safeio.OpenCVError):
        pack_img((0, 1, 2, 0), image, img_fmt=".nothing")


def test_face_recognition_code_needs_no_mxnet(tmp_path):
    files = [encode(picture(12, 12, seed), ".png") for seed in range(3)]
    records = [image_record(file, [i + 5, 0], i + 1) for i, file in enumerate(files)]
    write_payloads(tmp_path / "t.rec", [*records, image_record(b"", [4, 5])], keys=[1, 2, 3, 0])
    result = run_python(
        """
        import sys, numpy as np, safeio as mx
        from support.data import picture
        imgrec = mx.recordio.MXIndexedRecordIO("t.idx", "t.rec", "r")
        header, _ = mx.recordio.unpack(imgrec.read_idx(0))
        for key in np.array(range(1, int(header.label[0]))):
            header, img = mx.recordio.unpack(imgrec.read_idx(key))
            assert (mx.image.imdecode(img).asnumpy() == picture(12, 12, key - 1)).all()
            print(int(header.label[0]), end=" ")
        print(mx.io.ImageRecordIter.__name__, {"mxnet", "torch"} & set(sys.modules))
        """
    )
    assert result.stdout == "5 6 7 ImageRecordIter set()\n", result.stderr

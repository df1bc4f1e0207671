"""`CSVIter`, `LibSVMIter` and `MNISTIter`, without MXNet."""

import gzip

import numpy as np
import pytest

import safeio
from safeio.io import CSVIter, LibSVMIter, MNISTIter
from support.mxnet_inputs import epochs, idx_bytes, labels_of

CLEAN = "1.5,-2,3e2\n4,5,.25\n"
ROWS = [[1.5, -2, 300], [4, 5, 0.25]]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, name="a.txt"):
    with open(name, "wb") as file:
        file.write(text.encode() if isinstance(text, str) else text)
    return name


def csv(text, **keywords):
    return CSVIter(data_csv=write(text), **{"data_shape": 3, "batch_size": 2} | keywords)


def libsvm(text, **keywords):
    return LibSVMIter(data_libsvm=write(text), **{"data_shape": 3, "batch_size": 2} | keywords)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", mark) for mark in (";", "\t", " ", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n,,\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        '# x,y,z\n"1.5","-2","3e2"\n4,5,.25',
    ],
)
def test_csv_as_it_is_saved(text):
    assert csv(text).next().data[0].tolist() == ROWS


def test_csv_headers():
    with pytest.warns(safeio.DataWarning, match="before line 3, which is skipped"):
        assert csv("Run 5\nx,y,z\n" + CLEAN).next().data[0].tolist() == ROWS
    with pytest.warns(safeio.DataWarning, match="pandas's header"):
        csv("0,1,2,3\n5,5,5,5\n", data_shape=4)


@pytest.mark.parametrize(
    ("line", "dtype", "cause"),
    [
        ("1,2", None, "2 values, but data_shape takes 3"),
        ("1,,3", None, "value 2 is missing"),
        ("1,2,cat", None, "value 3, 'cat', is not a number"),
        ("#DIV/0!,2,3", None, "value 1, '#DIV/0!', is not a number"),
        ('1,"2,5",3', None, "decimal point"),
        ('1,2,"3', None, "quote"),
        ("1,2,1e40", None, "does not fit float32"),
        ("1,2.5,3", "int64", "2.5, does not fit int64"),
        ("1,2,9223372036854775808", "int64", "does not fit int64"),
        ("1,2,nan", "int32", "does not fit int32"),
        ("1,2,256", "uint8", "does not fit uint8"),
    ],
)
def test_a_bad_csv_line_is_named(line, dtype, cause):
    with pytest.raises(safeio.DataError, match=cause) as caught:
        csv(f"1,2,3\n\n{line}\n4,5,6\n", dtype=dtype)
    assert caught.value.path.endswith("a.txt") and caught.value.lineno == 3


def test_csv_keeps_large_whole_numbers():
    numbers = [2**63 - 1, -(2**53) - 1, 7]
    batch = csv(",".join(map(str, numbers)), dtype="int64").next()
    assert (batch.data[0].tolist(), batch.pad) == ([numbers] * 2, 1)


def test_a_folder_with_labels_and_the_last_batch(tmp_path):
    (tmp_path / "parts").mkdir()
    write("3\n4\n", "parts/b.csv")
    write("0\n1\n2\n", "parts/a.csv")
    keywords = {"data_csv": "parts", "label_csv": "parts", "data_shape": "(1,)", "batch_size": "3"}
    first, second = labels_of(CSVIter(**keywords), 2)
    assert (first, second) == ([([0, 1, 2], 0), ([3, 4, 0], 1)], [([1, 2, 3], 0), ([4, 0, 1], 2)])
    assert labels_of(CSVIter(**keywords, round_batch=False), 2)[1][1] == ([3, 4, 3], 1)
    with pytest.raises(safeio.SchemaError, match=r"2 labels, but parts has 5"):
        CSVIter(**keywords | {"label_csv": "parts/b.csv"})


@pytest.mark.parametrize("read", [csv, libsvm])
@pytest.mark.parametrize("text", ["", "# nothing\n", gzip.compress(CLEAN.encode(), mtime=0)])
def test_a_file_without_rows(read, text):
    with pytest.raises(safeio.FormatError, match=r"a\.txt"):
        read(text)


def test_libsvm_as_it_is_saved():
    iterator = libsvm("\ufeff# made by hand\r\n+1 qid:4 2:0.5\t0:-1e1 # first\r\n\r\n-1\r\n")
    batch = iterator.next()
    assert batch.data[0].asnumpy().tolist() == [[-10, 0, 0.5], [0, 0, 0]]
    assert batch.data[0].indices.tolist() == [0, 2]
    assert iterator.getlabel().tolist() == [1, -1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 3:1", "count from 0"),
        ("1 -1:1", "'-1:1' is not index:value"),
        ("1 2", "'2' is not index:value"),
        ("1 1:2 1:3", "index 1 comes twice"),
        ("1 1:", "index 1 is missing"),
        ("1 1:0,5", "decimal point"),
        ("1 1:1e39", "does not fit float32"),
        ("#N/A 1:1", "the label, '#N/A', is not a number"),
        ("1 1:#VALUE!", "'#VALUE!', is not a number"),
        ("1,2 1:1", "label_libsvm"),
        ("0:1 1:1", "the label, '0:1', is not a number"),
    ],
)
def test_a_bad_libsvm_line_is_named(line, cause):
    with pytest.raises(safeio.DataError, match=cause) as caught:
        libsvm(f"1 0:1\n{line}\n")
    assert caught.value.lineno == 2


@pytest.mark.parametrize("round_batch", [False, True])
def test_libsvm_parts_have_equal_batches(round_batch):
    keywords = {"num_parts": 2, "round_batch": round_batch}
    runs = [labels_of(libsvm("0\n1\n2\n3\n4", part_index=i, **keywords))[0] for i in range(2)]
    assert [len(run) for run in runs] == [2, 2]
    assert [n for run in runs for labels, pad in run for n in labels[: 2 - pad]] == [*range(5)]


PIXELS = np.arange(7 * 6, dtype=np.uint8).reshape(7, 2, 3)
IMAGES, LABELS = idx_bytes(PIXELS), idx_bytes(np.arange(7, dtype=np.uint8))


def test_mnist_is_shuffled_once():
    files = {"image": write(gzip.compress(IMAGES), "i.gz"), "label": write(LABELS)}
    iterator = MNISTIter(**files, batch_size=3)
    first, second = labels_of(iterator, 2)
    assert first == second and len({*first[0][0], *first[1][0]}) == 6
    assert first != labels_of(MNISTIter(**files, batch_size=3, seed=1))[0]
    for [data], [labels], _ in epochs(iterator)[0]:
        np.testing.assert_array_equal(data[:, 0] * 256, PIXELS[labels.astype(int)])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("i", LABELS, "swapped"),
        ("i", IMAGES[:-1], "takes 42 bytes, but there are 41"),
        ("i", IMAGES[:4] + b"\xff" * 12, "but there are 0"),
        ("i", idx_bytes(PIXELS[:5]), "7 labels, but i has 5"),
        ("i.gz", gzip.compress(IMAGES, mtime=0)[:-12], "gzip file is damaged"),
    ],
)
def test_bad_mnist_files(name, content, cause):
    with pytest.raises(safeio.DataError, match=cause):
        MNISTIter(image=write(content, name), label=write(LABELS), batch_size=2)

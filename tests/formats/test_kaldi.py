import gzip
import os
import pickle
import re
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import safeio
from safeio import KaldiSource
from safeio._formats.probe import Probe
from safeio._formats.table_kind import TableKind, table_kind
from support.tables import KALDI, Writer, outcomes, outcomes_of

both_modes = pytest.mark.parametrize("binary", [True, False], ids=["binary", "text"])


def read_text_matrices(path):
    entries = re.findall(r"(\S+)\s+\[(.*?)\]", path.read_text(), re.DOTALL)
    return {key: np.loadtxt(body.splitlines(), np.float32) for key, body in entries}


def write_matrices(path, binary=True, count=4):
    random, writer = np.random.default_rng(0), Writer(binary)
    arrays = {f"utt{i}": random.normal(size=(i + 2, 3)).astype(np.float32) for i in range(count)}
    return arrays, writer.ark(path, {key: writer.array(a) for key, a in arrays.items()})


def assert_holds(samples, arrays):
    assert [sample.key for sample in samples] == list(arrays)
    for sample, array in zip(samples, arrays.values(), strict=True):
        assert_array_equal(sample[0], array, strict=True)


@pytest.mark.parametrize("name", ["feats.ark", "feats.scp", "feats.txt"])
def test_kaldis_own_matrices(name):
    assert_holds(KaldiSource(KALDI / name), read_text_matrices(KALDI / "feats.txt"))


@pytest.mark.parametrize("method", [2, 3, 5])
def test_kaldis_own_decoding_of_compressed_matrices(method):
    expected = read_text_matrices(KALDI / f"feats.method{method}.txt")
    source = KaldiSource(KALDI / f"feats.method{method}.ark")
    assert [sample.key for sample in source] == list(expected)
    for sample in source:  # Kaldi prints seven digits.
        assert_allclose(sample["data"], expected[sample.key], rtol=6e-7)


@pytest.mark.parametrize("name", ["egs", "cegs"])
def test_kaldis_own_examples_hold_windows_of_the_features(name):
    features = read_text_matrices(KALDI / "feats.txt")
    source = KaldiSource(KALDI / f"{name}.with_ivector.ark")
    assert source.fields == ("input", "ivector")
    assert KaldiSource(KALDI / f"{name}.without_ivector.ark").fields == ("input",)
    assert len(source) == {"egs": 11, "cegs": 3}[name]
    for sample in source:
        assert (sample["input"].shape, sample["ivector"].shape) == ((6, 4), (1, 3))
        if name == "egs":
            utterance, start = sample.key.split("-")
            rows = np.arange(int(start) - 1, int(start) + 5)
            assert_allclose(sample[0], features[utterance].take(rows, 0, mode="clip"), atol=1e-3)


def test_compression_matches_kaldi_native_io_to_the_bit(tmp_path):
    kaldi = pytest.importorskip("kaldi_native_io")
    random, path = np.random.default_rng(0), tmp_path / "a.ark"
    with kaldi.CompressedMatrixWriter(f"ark,scp:{path},{path}.scp") as table:
        for name, method in kaldi.CompressionMethod.__members__.items():
            for rows in (1, 4, 9, 63, 64, 500):
                matrix = random.normal(size=(rows, 7)) * 10 ** random.uniform(-3, 3)
                table[f"{name}-{rows}"] = matrix.astype(np.float32), method
    with kaldi.SequentialFloatMatrixReader(f"ark:{path}") as table:
        expected = {key: value.copy() for key, value in table}
    assert_holds(KaldiSource(path), expected)
    assert_holds(KaldiSource(f"{path}.scp"), expected)


@both_modes
@pytest.mark.parametrize(
    ("dtype", "tail"), [("f4", (5,)), ("f8", (1,)), ("f4", ()), ("f8", ()), ("i4", ())]
)
@pytest.mark.parametrize("seed", range(3))
def test_round_trip(tmp_path, monkeypatch, binary, dtype, tail, seed):
    random, writer = np.random.default_rng(seed), Writer(binary)
    arrays = {
        f"spk-é.{i}": (random.normal(size=(rows, *tail)) * 1000).astype(dtype)
        for i, rows in enumerate(random.permutation([0, 1, 2, 3, 9, 400]))
    }
    offsets = writer.ark(tmp_path / "a b.ark", {k: writer.array(a) for k, a in arrays.items()})
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/a").write_text("".join(f"{k} a b.ark:{n}\n" for k, n in offsets.items()))
    if dtype == "f8" and not binary:
        arrays = {key: array.astype("f4") for key, array in arrays.items()}
    for path in ("a b.ark", "lists/a", "scp,s,cs:lists/a"):
        monkeypatch.chdir(tmp_path)
        pickled = pickle.dumps(KaldiSource(path))
        monkeypatch.chdir("/")
        source = pickle.loads(pickled)
        assert_holds(source, arrays)
        for batch in safeio.Loader(source, 4, shuffle=True, threads=2):
            for key, row, length in zip(batch.key, batch[0], batch.lengths["data"], strict=True):
                assert_array_equal(row[:length], arrays[key])
                assert not row[length:].any()


def write_examples(path, binary, kind):
    random, writer = np.random.default_rng(0), Writer(binary)
    parts, encoded = {}, {}
    for i in range(3):
        made = {
            "input": (-200 * i, random.normal(size=(2 + i, 2)).astype("f4")),
            "ivector": (0, random.normal(size=(1, 3)).astype("f4")),
        }
        if kind == "plain":
            made["output"] = 0, np.eye(5, dtype="f4")[[i, 4]]
            encoded[f"eg{i}"] = writer.example(**made)
        else:
            encoded[f"eg{i}"] = writer.chain_example(kind == "end to end", **made)
        parts[f"eg{i}"] = {name: matrix for name, (_, matrix) in made.items()}
    writer.ark(path, encoded)
    return parts


@both_modes
@pytest.mark.parametrize("kind", ["plain", "chain", "end to end"])
def test_examples_round_trip(tmp_path, binary, kind):
    parts = write_examples(tmp_path / "egs", binary, kind)
    assert KaldiSource(tmp_path / "egs").fields == ("input", "ivector")
    source = KaldiSource(tmp_path / "egs", outputs=True)
    for sample, (key, expected) in zip(source, parts.items(), strict=True):
        assert (sample.key, sample.fields) == (key, tuple(expected))
        for name, matrix in expected.items():
            assert_array_equal(sample[name], matrix, strict=True)


def cut_cases(folder):
    for name in ("feats.ark", "feats.method2.ark", "feats.method3.ark", "cegs.without_ivector.ark"):
        yield (KALDI / name).read_bytes()
    for binary in (True, False):
        write_matrices(folder / "made", binary, 3)
        yield (folder / "made").read_bytes()
        writer = Writer(binary)
        writer.ark(folder / "made", {k: writer.array(np.int32([100, -25, 377])) for k in "ab"})
        yield (folder / "made").read_bytes()
        write_examples(folder / "made", binary, "plain")
        yield (folder / "made").read_bytes()


def test_a_cut_at_any_byte_gives_whole_samples_or_a_located_error(tmp_path):
    path = tmp_path / "cut.ark"
    for content in cut_cases(tmp_path):
        path.write_bytes(content)
        whole, clean_cuts = list(KaldiSource(path)), 0
        for size in reversed(range(len(content))):
            os.truncate(path, size)
            results = outcomes_of(lambda: KaldiSource(path))
            if isinstance(results[-1], safeio.FormatError):
                error = results.pop()
                assert error.path == str(path) and error.offset <= size
            else:
                clean_cuts += 1
            for sample, expected in zip(results, whole[: len(results)], strict=True):
                assert sample.key == expected.key
                assert all(map(np.array_equal, sample, expected))
        assert clean_cuts <= 2 * len(whole)  # Between entries, or before their last space.


def test_a_cut_scp_gives_whole_samples_or_a_located_error(tmp_path):
    arrays, offsets = write_matrices(tmp_path / "a.ark")
    text = "".join(f"{key} a.ark:{offset}\n" for key, offset in offsets.items())
    for size in range(len(text)):
        (tmp_path / "a.scp").write_text(text[:size])
        results = outcomes_of(lambda: KaldiSource(tmp_path / "a.scp"))
        if isinstance(results[-1], safeio.DataError):
            assert results.pop().path
        assert len(results) >= text[:size].count("\n")
        assert_holds(results, dict(list(arrays.items())[: len(results)]))


@pytest.mark.parametrize("damage", [b"XM ", b"FM \x04\xff\xff\xff\xff", b"FM \x04\xff\xff\xff\x7f"])
@pytest.mark.parametrize("victim", range(4))
def test_reading_goes_on_after_a_damaged_header(tmp_path, damage, victim):
    path = tmp_path / "a.ark"
    arrays, offsets = write_matrices(path)
    with open(path, "r+b") as file:
        file.seek(offsets[f"utt{victim}"] + 2)
        file.write(damage)
    results = outcomes(KaldiSource(path))
    error = results.pop(victim)
    assert (error.key, error.offset, error.record) == (f"utt{victim}", offsets[error.key], victim)
    del arrays[error.key]
    assert_holds(results, arrays)
    loader = safeio.Loader(KaldiSource(path), 4, on_error="skip")
    assert [batch.key for batch in loader] == [list(arrays)]


def test_a_key_that_runs_into_damage_is_not_guessed(tmp_path):
    writer, value = Writer(), Writer().array(np.ones((1, 1), "f4"))
    writer.ark(tmp_path / "a.ark", {"ann": value, "bob": b"X" + value, "cy": value, "di": value})
    first, _, unsure, last = outcomes(KaldiSource(tmp_path / "a.ark"))
    assert (first.key, unsure.key, last.key) == ("ann", None, "di")
    assert "scp" in unsure.hint


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("b [\n 1 2\n 3 ^x ]", "expected a number, but found 'x'"),
        ("b [\n 1 2\n 3 ^]", "expected 2 values in a row"),
        ("b [\n 1 2\n 3 4 ^5 ]", "expected 2 values in a row"),
        ("b [\n 1 2\n 3 4 \n^c [\n 5 6 ]", "found 'c'"),
        ("b [ 1 0.5 ] ^[ 2 0.5 ]", "posteriors"),
    ],
)
def test_text_errors_have_a_line_and_a_column(tmp_path, marked, words):
    text = f"a [\n 1 2 ]\n{marked}\n7 [\n 8 9 ]\n"
    (tmp_path / "a").write_text(text.replace("^", ""))
    first, error, *rest = outcomes(KaldiSource(tmp_path / "a"))
    before = text[: text.index("^")].split("\n")
    assert (error.lineno, error.colno, error.key) == (len(before), len(before[-1]) + 1, "b")
    assert words in str(error)
    assert [sample.key for sample in (first, *rest)] == ["a", *"c" * ("^c" in marked), "7"]


def test_text_as_people_write_it(tmp_path):
    text = "\ufeffa\t[1 2;3 4]\r\n\r\nb [ .5 +inf ]\r\nc\n[\n1e3 -0\n]\nd [ ]"
    (tmp_path / "a.ark").write_bytes(text.encode())
    got = {sample.key: sample[0].tolist() for sample in KaldiSource(tmp_path / "a.ark")}
    assert got == {"a": [[1, 2], [3, 4]], "b": [[0.5, np.inf]], "c": [[1000, 0]], "d": []}


def test_an_empty_compressed_matrix_has_stray_bytes(tmp_path):
    writer = Writer()
    writer.ark(tmp_path / "a", {"a": b"CM " + bytes(20), "b": writer.array(np.ones((2, 3), "f4"))})
    assert [(s.key, s[0].shape) for s in KaldiSource(tmp_path / "a")] == [
        ("a", (0, 3)),
        ("b", (2, 3)),
    ]


def test_the_odd_entry_is_the_one_reported(tmp_path):
    writer = Writer()
    shapes = {"odd": (2, 9), "a": (1, 3), "b": (2, 3), "vector": (3,)}
    entries = {key: writer.array(np.ones(shape)) for key, shape in shapes.items()}
    writer.ark(tmp_path / "a", {**entries, "floats": writer.array(np.float32([[1, 2, 3]] * 2))})
    odd, _, _, vector, floats = outcomes(KaldiSource(tmp_path / "a"))
    assert isinstance(odd, safeio.SchemaError) and isinstance(vector, safeio.SchemaError)
    assert "9 columns" in odd.cause and "3 columns" in odd.cause
    assert_array_equal(floats[0], np.float64([[1, 2, 3]] * 2), strict=True)


def test_examples_that_lack_an_input_of_the_others(tmp_path):
    both = [(KALDI / f"egs.{name}_ivector.ark").read_bytes() for name in ("with", "without")]
    (tmp_path / "a").write_bytes(b"".join(both))
    error = outcomes(KaldiSource(tmp_path / "a"))[11]
    assert error.cause == "this entry has 'input', but the others have 'input', 'ivector'"


@both_modes
def test_scp_ranges_and_single_objects(tmp_path, binary):
    arrays, offsets = write_matrices(tmp_path / "a.ark", binary)
    matrix, place = arrays["utt3"], f"a.ark:{offsets['utt3']}"
    (tmp_path / "m.mat").write_bytes(b"\0B" * binary + Writer(binary).array(matrix))
    lines = [f"a {place}[1:2,1:2]", f"b\t{place}[:,0:1]", "c m.mat[3:7,1:2]"]
    lines += [f"d {place}[3:8,1:2]", f"e {place}[0:1,2:3]", f"f {place}[2:1]", "g", "h no.mat"]
    (tmp_path / "a.scp").write_text("\r\n".join(lines), encoding="utf-16")
    results = outcomes(KaldiSource(tmp_path / "a.scp"))
    assert_holds(results[:3], {"a": matrix[1:3, 1:], "b": matrix[:, :2], "c": matrix[3:, 1:]})
    assert [error.key for error in results[3:]] == list("defgh")
    assert "of 5 rows and 3 columns" in results[3].cause
    assert [error.lineno for error in results[5:7]] == [6, 7]
    assert isinstance(results[7], safeio.MissingFileError)


def test_no_command_is_run(tmp_path):
    write_matrices(tmp_path / "a.ark")
    command = f"touch {tmp_path}/ran |"
    (tmp_path / "a.scp").write_text(f"utt0 a.ark:5\nutt1 {command}\n")
    _, error = outcomes(KaldiSource(tmp_path / "a.scp"))
    assert "never runs" in error.cause and "copy-feats" in error.hint and error.lineno == 2
    (tmp_path / "wav.scp").write_text(f"utt1 {command}\n")
    with pytest.raises(safeio.FormatError, match="never runs"):
        KaldiSource(tmp_path / "wav.scp")
    with pytest.raises(safeio.ConfigError, match="command"):
        KaldiSource(f"ark:{command}")
    assert not (tmp_path / "ran").exists()


def test_a_missing_ark_is_found_on_opening(tmp_path):
    write_matrices(tmp_path / "a.ark")
    (tmp_path / "a.scp").write_text("utt0 a.ark:5\nutt1 gone.ark:5\n")
    with pytest.raises(FileNotFoundError, match=r"line 2 of .*a\.scp") as caught:
        KaldiSource(tmp_path / "a.scp")
    assert caught.value.path.endswith("gone.ark")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no entries"),
        (gzip.compress(b"a [ 1 ]\n"), "gzip"),
        (b"|x 1 2\n", "CTFSource"),
        (b"a [\r 1 2 ]\rb [\r 3 4 ]\r", "CR alone"),
        (b"hello there\n", "text that starts"),
        ((KALDI / "final.raw").read_bytes()[:99], "single Kaldi object"),
        (b"a \0B" + struct.pack("<bibibibf", 4, 1, 4, 1, 4, 7, 4, 1), "posteriors"),
    ],
    ids=range(7),
)
def test_other_kinds_of_file_are_refused_on_opening(tmp_path, content, words):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(safeio.FormatError, match=words):
        KaldiSource(tmp_path / "a")


@both_modes
def test_limits(tmp_path, binary):
    write_matrices(tmp_path / "a.ark", binary, 9)
    results = outcomes(KaldiSource(tmp_path / "a.ark", limits=safeio.Limits(record_bytes=60)))
    assert [type(result) for result in results] == [safeio.Sample] * 4 + [safeio.LimitError] * 5
    writer = Writer()
    huge = b"SM " + writer.int(1) + b"SV " + writer.int(2**31 - 1) + writer.int(0)
    writer.ark(tmp_path / "b.ark", {"a": huge})
    with pytest.raises(safeio.LimitError):
        KaldiSource(tmp_path / "b.ark")[0]


def test_damage_never_escapes_as_another_exception(tmp_path):
    random, path, errors = np.random.default_rng(0), tmp_path / "a.ark", 0
    for content in cut_cases(tmp_path):
        for _ in range(60):
            damaged = bytearray(content)
            for at in random.integers(len(content), size=3):
                damaged[at] = random.choice(list(b"[]< \n\0\xff\x7f\x04-9"))
            path.write_bytes(damaged)
            limits = safeio.Limits(record_bytes=1 << 20)
            results = outcomes_of(lambda: KaldiSource(path, outputs=True, limits=limits))  # noqa: B023
            errors += sum(isinstance(r, safeio.DataError) and bool(r.path) for r in results)
    assert errors > 300


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("utt [ 1 2 ]\n", "ark"),
        ("utt 4 4 9 \n", "ark"),
        ("utt /data/a.ark:17[0:9]\n", "scp"),
        ("utt sox a.wav -t wav - |\n", "scp"),
        ("damaged\n1 |x 1\n2|x 2\n", "ctf"),
        ("0\t0\n1\t4000\n", None),
        ("0\t1.0\tcat/a.jpg\n", None),
        ("cat/a.jpg 3\n", None),
        ("a.h5\n", None),
        ("", None),
    ],
)
def test_kinds_are_told_by_content(tmp_path, content, kind):
    (tmp_path / "a").write_text(content)
    assert table_kind(Probe(str(tmp_path / "a"))) is (kind and TableKind(kind))

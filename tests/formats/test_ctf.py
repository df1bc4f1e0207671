import gzip
import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import safeio
from safeio import CTFSource, Stream
from safeio._formats.ctf.source import infer_streams
from safeio._formats.probe import Probe
from safeio._formats.table_kind import TableKind, table_kind
from support.data import shared
from support.tables import outcomes, outcomes_of

STREAMS = {"features": 3, "labels": Stream(5, sparse=True)}
GOOD = "|features 1 2 3 |labels 4:1\n"


@pytest.fixture
def ctf(tmp_path):
    def open_text(text, streams=STREAMS, **options):
        path = tmp_path / "data.ctf"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return CTFSource(path, streams, **options)

    return open_text


def dense(csr):
    matrix = np.zeros(csr.shape, csr.data.dtype)
    np.add.at(matrix, (np.repeat(range(csr.shape[0]), np.diff(csr.indptr)), csr.indices), csr.data)
    return matrix


def random_file(random, count):
    """The text of random sequences in a random style, and their ids and arrays."""
    gap, ending = random.choice([" ", "\t", "  "]), random.choice(["\n", "\r\n", " \n\n"])
    text, sequences = "", []
    for key in random.permutation(1000)[:count]:
        steps = random.integers(2, 5)
        scales = 10.0 ** random.integers(-30, 30, (steps, 3)) if key % 2 else 1
        features = (random.normal(size=(steps, 3)) * scales).astype(np.float32)
        labels = random.integers(-1, 2, (random.integers(1, steps + 1), 5)).astype(np.float32)
        for step in range(steps):
            items = ["|features " + gap.join(f"{value:.9g}" for value in features[step])]
            if step < len(labels):
                pairs = (f"{gap}{i}:{labels[step, i]}" for i in np.flatnonzero(labels[step]))
                items.append("|labels" + "".join(pairs))
            items += ["|# a |# note", "|other x"][: random.integers(3)]
            start = str(key) if step == 0 or random.integers(2) else ""
            text += start + gap + gap.join(random.permutation(items)) + ending
        sequences.append((key, features, labels))
    return text, sequences


@pytest.mark.parametrize("seed", range(12))
def test_round_trip(ctf, seed):
    text, sequences = random_file(np.random.default_rng(seed), 9)
    for csr in (False, True):
        source = pickle.loads(pickle.dumps(ctf(text, csr=csr)))
        assert source.fields == ("features", "labels")
        for sample, (key, features, labels) in zip(source, sequences, strict=True):
            assert sample.key == key
            assert_array_equal(sample["features"], features, strict=True)
            assert_array_equal(dense(sample[1]) if csr else sample[1], labels, strict=True)
        for batch in safeio.Loader(source, 4, shuffle=True, threads=2, last_batch="pad"):
            assert batch.fields == tuple(batch.lengths) == source.fields
            all_labels = dense(batch[1]).reshape(4, -1, 5) if csr else batch[1]
            for row, position in enumerate(batch.index):
                key, *arrays = sequences[position]
                assert batch.key[row] == key
                for name, got, want in zip(STREAMS, (batch[0], all_labels), arrays, strict=True):
                    assert batch.lengths[name][row] == len(want)
                    assert_array_equal(got[row, : len(want)], want)
                    assert not got[row, len(want) :].any()


def test_numbers_are_correctly_rounded(ctf):
    random = np.random.default_rng(0)
    words = ["7", "+7", "007", "5.", "-0", "1E5", "6.4e+020", "1e-999", "0e999", "4.9e-324"]
    words += ["9007199254740993", "0." + "0" * 400 + "1", "1" * 40, "1e-" + "9" * 30]
    for digits in range(1, 22):
        values = random.normal(size=100) * 10.0 ** random.integers(-25, 25, 100)
        words += [f"{value:.{digits}{form}}" for value in values for form in "gf"]
    (got,) = ctf(f"|x {' '.join(words)}\n", {"x": len(words)}, dtype=np.float64)[0]
    assert got.tobytes() == np.array([float(word) for word in words]).tobytes()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.rstrip("\n"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n1", "\n\ufeff1"),
        lambda text: "\n \n" + text.replace("\n", "\n\t\n") + "\n",
        lambda text: "|# a title\n" + text.replace("\n", "\n|# more\n"),
        lambda text: " " + text.replace(" |", "|"),
    ],
)
def test_ways_of_saving(ctf, tmp_path, save):
    source = ctf(save("0 |x 1 2\n0 |x 3 4\n1 |x 5 6.5\n"), {"x": 2})
    assert [sample[0].tolist() for sample in source] == [[[1, 2], [3, 4]], [[5, 6.5]]]
    assert table_kind(Probe(str(tmp_path / "data.ctf"))) is TableKind.CTF


def test_single_steps_have_no_axis_unless_asked(ctf):
    batch = next(iter(safeio.Loader(ctf(GOOD * 3), 2)))
    assert (batch[0].shape, batch[1].shape, batch.lengths) == ((2, 3), (2, 5), {})
    assert batch.key.tolist() == [0, 1]
    assert ctf(GOOD, sequences=True)[0]["features"].shape == (1, 3)
    lines = ctf(f"7{GOOD}7{GOOD}", sequences=False)
    assert [(sample.key, sample[0].shape) for sample in lines] == [(0, (3,)), (1, (3,))]
    batch = next(iter(safeio.Loader(ctf(GOOD * 3, csr=True), 2)))
    assert (batch[1].shape, batch[1].indptr.tolist(), batch.lengths) == ((2, 5), [0, 1, 2], {})


def test_aliases_wide_ids_and_repeated_indices(ctf):
    source = ctf(f"{2**64 - 1} |w 1:1 1:2\n", {"words": Stream(2, sparse=True, alias="w")})
    assert (source[0].key, source[0]["words"].tolist()) == (2**64 - 1, [0, 3])
    assert next(iter(safeio.Loader(source, 1))).key.tolist() == [2**64 - 1]


def test_ids_after_a_first_line_without_one_are_ignored_aloud(ctf):
    with pytest.warns(safeio.DataWarning, match="ids from line 2"):
        assert len(ctf(f"{GOOD}1{GOOD}1{GOOD}")) == 3


@pytest.mark.parametrize(
    ("marked", "stream", "words"),
    [
        *(
            (f"|features 1 ^{word} 3 |labels", "features", f"a number in 'features'.*'{word}'")
            for word in ".5 -.5 1.e3 1e 1,5 nan inf 0x10 1f 1-2 3:1 - 1..2".split()  # noqa: SIM905
        ),
        ("|features 1 2 ^1e39 |labels", "features", "too large for float32"),
        ("|features 1 2 3 ^4 5 |labels", "features", "expected 3 values.*found 5"),
        ("|features 1 2 3 ^# note |labels", "features", "comment starts with"),
        ("|features 1 2 3 |labels ^5:1", "labels", "index below 5"),
        ("|features 1 2 3 |labels ^99999999999999999999:1", "labels", "index below 5"),
        ("|features 1 2 3 |labels 1:1 ^-1:1", "labels", "index:value"),
        ("|features 1 2 3 |labels ^1", "labels", "index:value.*dense"),
        ("|features 1 2 3 |labels ^1: 2", "labels", "no spaces"),
        ("|features 1 2 3 |labels 1:^x", "labels", "a number"),
        ("|# é\t|features 1 2 3 |labels ^|labels", "labels", "a second"),
        ("|features 1 2 3 |labels |# a ^| b", None, "stream's name"),
        ("|labels ^|featuers 1 2 3", "features", "did you mean 'features'"),
        ("^|labels 1:1", "features", "has none"),
        ("^features 1 2 3", None, "found 'features'"),
        ("^-1 |features 1 2 3 |labels", None, "sequence id"),
        ("^\0\0\0\0", None, "sequence id"),
    ],
)
@pytest.mark.parametrize("numbered", [False, True])
def test_a_bad_line_is_located_and_can_be_skipped(ctf, marked, stream, words, numbered):
    first, last = (f"5 {GOOD}", f"9 {GOOD}") if numbered else (GOOD, GOOD)
    if numbered and marked.startswith("|"):
        marked = "7 " + marked
    elif numbered and marked.startswith("^|"):
        marked = "^7 " + marked[1:]
    source = ctf(first + "\n" + marked.replace("^", "") + "\n" + last)
    with pytest.raises(safeio.FormatError, match=f"(?s){words}") as caught:
        source[1]
    error = caught.value
    assert (error.lineno, error.colno) == (3, marked.index("^") + 1)
    assert (error.record, error.dataset) == (1, stream)
    assert error.excerpt.split("\n")[1] == " " * marked.index("^") + "^"
    loader = safeio.Loader(source, 3, on_error="skip")
    assert [batch.index.tolist() for batch in loader] == [[0, 2]]
    assert [str(skipped) for skipped in loader.errors] == [str(error)]


def test_the_caret_follows_a_long_line(ctf):
    (error,) = outcomes(ctf("|x " + "1 " * 500 + "oops " + "2 " * 499 + "\n", {"x": 1000}))
    line, caret = error.excerpt.split("\n")
    assert (error.colno, line[len(caret) - 1 :][:4]) == (1004, "oops")
    assert len(line) < 100


def test_a_fault_inside_a_sequence_spoils_only_that_sequence(ctf):
    for bad in ("1 |featurs 1 2 3 |labels\n", "garbage\n"):
        before, error, after = outcomes(ctf(f"0{GOOD}1{GOOD}{bad}1{GOOD}2{GOOD}"))
        assert (before.key, error.key, error.lineno, after.key) == (0, 1, 3, 2)


def test_similar_streams_that_are_not_asked_for_are_passed_over(ctf):
    source = ctf("0 |wordsA 1 |wordsB 2\n0 |wordsB 3\n", {"wordsA": 1})
    assert source[0][0].tolist() == [[1]]


def test_an_id_that_returns(ctf):
    *good, error = outcomes(ctf(f"4{GOOD}2{GOOD}4{GOOD}"))
    assert [sample.key for sample in good] == [4, 2]
    assert (error.lineno, error.cause) == (3, "the sequence id 4 was already used on line 1")


def test_short_rows_are_padded_with_one_warning_unless_the_file_ends_there(ctf):
    source = ctf("|x 1 2 3\n|x 4\n|x\n|x 5 6", {"x": 3})
    with pytest.warns(safeio.DataWarning, match="found 1, on line 2") as caught:
        *padded, error = outcomes(source)
    assert len(caught) == 1
    assert [sample[0].tolist() for sample in padded] == [[1, 2, 3], [4, 0, 0], [0, 0, 0]]
    assert (error.lineno, error.colno) == (4, 7)
    assert "cut off" in error.hint


def test_a_cut_at_any_byte_gives_whole_samples_or_a_located_error(ctf):
    # Last values of one digit: nothing can tell a cut inside that value from a missing line break.
    rows = [[-1.5, 2e-3, 7], [4.25, -100, 8], [1e10, 0.5, 9]]
    lines = (f"{10 + i} |labels {i}:1 |features {a} {b} {c}\n" for i, (a, b, c) in enumerate(rows))
    text = "".join(lines)
    for size in range(len(text) + 1):
        results = outcomes_of(lambda: ctf(text[:size]))  # noqa: B023
        assert len(results) == max(len(text[:size].splitlines()), 1)
        for i, result in enumerate(results):
            if isinstance(result, safeio.DataError):
                assert i == text[:size].count("\n")
                assert result.lineno == i + 1 or (i == 0 and result.dataset)
            else:
                assert_array_equal(result[0], np.float32(rows[i]))
                assert_array_equal(result[1], np.eye(5)[i])


def test_damage_never_escapes_as_another_exception(ctf, tmp_path):
    random = np.random.default_rng(0)
    text = random_file(random, 4)[0].encode()
    errors = 0
    for _ in range(300):
        damaged = bytearray(text)
        for at in random.integers(len(text), size=3):
            damaged[at] = random.choice(list(b"|#:\n\r\0\xff-e. 9"))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", safeio.DataWarning)
            results = outcomes_of(lambda: ctf(bytes(damaged)))  # noqa: B023
        errors += sum(isinstance(r, safeio.DataError) and bool(r.lineno) for r in results)
        assert infer_streams(tmp_path / "data.ctf")["features"] == Stream(3)
    assert errors > 300


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no bytes"),
        (b"1,2,3\n4,5,6\n", "text that starts '1,2,3'"),
        (GOOD.encode("utf-16"), "UTF-16"),
        (gzip.compress(GOOD.encode(), mtime=0), "gzip"),
    ],
)
def test_other_kinds_of_file_are_refused_on_opening(ctf, content, words):
    with pytest.raises(safeio.FormatError, match=words):
        ctf(content)


def test_a_misspelt_stream_is_refused_on_opening(ctf):
    with pytest.raises(safeio.SchemaError, match="has 'features', 'labels'") as caught:
        ctf(GOOD, {"feature": 3})
    assert caught.value.hint == "did you mean 'features'?"


@pytest.mark.parametrize(
    "streams",
    [{}, ["x"], {"x": 0}, {"x": 1.5}, {"a b": 1}, {3: 1}, {"x": 1, "y": Stream(1, alias="x")}],
)
def test_bad_streams(ctf, streams):
    with pytest.raises(safeio.ConfigError):
        ctf(GOOD, streams)


def test_limits(ctf):
    long_line = "|x 1" + " " * 200_000 + "\n"
    for limit in ("line_bytes", "record_bytes"):
        source = ctf("|x 1\n" + long_line + "|x 2\n", {"x": 1}, limits=safeio.Limits(**{limit: 99}))
        first, error, last = outcomes(source)
        assert (first[0], last[0], type(error), error.lineno) == (1, 2, safeio.LimitError, 2)
        assert limit in error.hint
    wide = {"x": Stream(2**40, sparse=True)}
    with pytest.raises(safeio.LimitError):
        ctf("|x 5:1\n", wide)
    assert ctf("|x 5:1\n", wide, csr=True)[0][0].shape == (1, 2**40)
    small = safeio.Limits(record_bytes=100)
    (error,) = outcomes(ctf("0|x\n0|x\n", {"x": Stream(20, sparse=True)}, limits=small))
    assert isinstance(error, safeio.LimitError)
    (error,) = outcomes(ctf("1 |x 5:1\n" * 9, {"x": Stream(10**8, sparse=True)}))
    assert "9 steps of 400,000,000 bytes" in error.cause


def test_a_rewritten_file_is_noticed(ctf, tmp_path):
    source = ctf(GOOD * 2)
    (tmp_path / "data.ctf").write_text(GOOD.replace("1", "7") * 3)
    with pytest.raises(safeio.StorageError):
        source[0]


def test_inference_goes_by_the_majority(ctf, tmp_path):
    ctf(GOOD * 3 + "|features 1 2 3 4 |labels 1\n|featurs 1 |labels\n")
    assert infer_streams(tmp_path / "data.ctf") == {**STREAMS, "features": Stream(3)}


@pytest.mark.parametrize(
    ("name", "streams", "lengths"),
    [
        ("tiny.ctf", {"S0": Stream(13, True), "S1": Stream(48, True)}, [(7, 7)]),
        ("space_separated.txt", {"F1": 15, "F2": 12, "F3": 1}, [(2, 2, 2)]),
        ("5x5_jagged.txt", {"F1": 5}, [(5,), (1,), (10,), (4,), (10,)]),
        (
            "ref_data_with_escape_sequences.txt",
            {"F0": Stream(100, True), "F1": 3},
            [(3, 2), (3, 1), (3, 1)],
        ),
        ("empty_samples.txt", {"F0": 10, "F1": Stream(10, True)}, [(2, 2), (2, 2), (2, 1)]),
        ("contains_blank_lines.txt", {"features": 1}, [(1,), (1,)]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*short rows are padded")
def test_cntks_own_files(name, streams, lengths):
    source = CTFSource(shared(f"ctf/{name}"), streams, sequences=True)
    assert [tuple(map(len, sample)) for sample in source] == lengths
    items = [item.split() for line in shared(f"ctf/{name}").open() for item in line.split("|")[1:]]
    for stream in streams:
        rows = np.concatenate([sample[stream] for sample in source])
        expected = np.zeros_like(rows)
        for row, item in zip(expected, (i for i in items if i[0] == stream), strict=True):
            for place, word in enumerate(item[1:]):
                index, _, value = word.rpartition(":")
                row[int(index or place)] = float(value)
        assert_array_equal(rows, expected)


@pytest.mark.parametrize(
    ("name", "place"),
    [("duplicate_inputs.txt", (1, 19)), ("missing_trailing_newline.txt", (2, 15))],
)
def test_cntks_own_bad_files(name, place):
    path = shared(f"ctf/{name}")
    (error,) = outcomes(CTFSource(path, infer_streams(path)))
    assert (error.lineno, error.colno) == place
    assert "found a second" in error.cause

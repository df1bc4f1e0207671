"""`safeio.check()` and its command, on images."""

import ctypes
import os
import pickle
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import safeio
from support.cli import jpeg, run, write_files
from support.data import encode, picture, write_rec


def found(report):
    return [(problem.record, type(problem).__name__) for problem in report.problems]


def test_a_sound_set_passes_whatever_its_name(own_process):
    write_rec("data.bin", [jpeg(n) for n in range(50)], index=False)
    calls = []
    report = safeio.check("data.bin", classes=50, progress=lambda *done: calls.append(done))
    assert (report.ok, report.format, report.samples, report.warnings) == (True, "RecordIO", 50, [])
    assert calls == sorted(calls) and calls[-1] == (50, 50)


def test_every_problem_is_listed_by_cause_with_a_remedy_that_works():
    files = [jpeg(n, 200, 160) for n in range(9)]
    files[1], files[6] = files[1][:5000], files[6][:9000]
    files[3] = files[3][:6000] + files[3][9000:]  # Only a full decode sees this one.
    files[4] = encode(picture(40, 40), ".png")[:-200]
    files[7] = b"<html>"
    write_rec("my set.rec", files, keys=range(100, 109))

    listed = run("check", "my set.rec", "--json")
    assert listed.code == 1 and listed.json["ok"] is False
    problems = listed.json["problems"]
    assert [(p["record"], p["key"]) for p in problems] == [(n, 100 + n) for n in (1, 3, 4, 6, 7)]
    assert all(p["path"] == os.path.abspath("my set.rec") and p["hint"] for p in problems)

    code, out, _ = run("check", "my set.rec")
    assert code == 1 and re.findall(r"record (\d+) \(key", out).count("1") == 1
    assert (
        len(re.findall(r"(?m)^DecodeError", out)) < len(re.findall(r"record \d+ \(key", out)) == 5
    )
    remedy = shlex.split(re.search(r"`safeio (repair .*?)`", out)[1])
    assert run(*remedy).code == 0
    assert safeio.check(remedy[-1]).ok


def test_labels_that_would_spoil_training():
    labels = [0, float("nan"), 1, 3, -1, 1.5, float("inf")]
    write_rec("set.rec", [jpeg(0)] * 7, labels)
    loose = safeio.check("set.rec")
    assert [p.record for p in loose.problems] == [1, 6] and "label_dtype" in loose.warnings[0]
    strict = safeio.check("set.rec", classes=3)
    assert [p.record for p in strict.problems] == [1, 3, 4, 5, 6]
    assert strict.problems[1].cause == "the label 3 is not one of the classes 0 to 2"
    assert strict.warnings == ["1 class has no good sample; the first is 2"]
    assert str(pickle.loads(pickle.dumps(strict))) == str(strict)


def test_an_error_in_the_reading_process_keeps_its_type(own_process):
    write_rec("set.rec", [jpeg(0)])
    with pytest.raises(safeio.ConfigError, match="no field 'y'"):
        safeio.check("set.rec", label="y")


def test_labels_that_count_from_one_are_called_that():
    write_rec("set.rec", [jpeg(0)] * 3, [1, 2, 3])
    assert "count from 1" in safeio.check("set.rec", classes=3).warnings[0]


def test_duplicate_ids_count_within_a_file():
    Path("shards").mkdir()
    for name, keys in {"a": [1, 2, 3], "b": [1, 2, 1], "c": [0, 0, 0]}.items():
        write_rec(f"shards/{name}.rec", [jpeg(0)] * 3, keys=keys, index=False)
    report = safeio.check("shards")
    assert [(p.record, p.cause) for p in report.problems] == [
        (5, "duplicate id 1: record 3 has it too")
    ]
    assert "c.rec has the id 0" in report.warnings[0]


@pytest.mark.parametrize("fault", ["lost line", "stray line", "bad line", "repeated key"])
def test_one_wrong_line_of_a_large_index_is_found_and_the_records_are_still_checked(fault):
    files = [jpeg(0, 8, 8)] * 3000
    files[2500] = b"junk"
    write_rec("set.rec", files)
    lines = Path("set.idx").read_text().splitlines()
    offset = int(lines[1005].split()[1])
    lines[1005:1006] = {
        "lost line": [],
        "stray line": [lines[1005], f"9999\t{offset + 40}"],
        "bad line": ["1005\tx"],
        "repeated key": [f"7\t{offset}"],
    }[fault]
    Path("set.idx").write_text("\n".join(lines))
    report = safeio.check("set.rec")
    assert found(report) == [(None, "FormatError"), (2500, "DecodeError")]
    assert report.problems[0].path.endswith("set.idx") and "safeio index" in report.problems[0].hint


def test_keys_that_differ_from_the_ids_are_warned_about():
    write_rec("set.rec", [jpeg(0)] * 2)
    Path("set.idx").write_text(re.sub(r"(?m)^1\t", "5\t", Path("set.idx").read_text()))
    report = safeio.check("set.rec")
    assert report.ok and "the key 5 to the record whose own id is 1" in report.warnings[0]


@pytest.mark.filterwarnings("ignore:.*set.rec is cut short")
@pytest.mark.parametrize("index", [True, False])
def test_check_names_the_records_that_a_loader_skips(index):
    write_rec("set.rec", [jpeg(n) for n in range(20)], index=index)
    data = bytearray(Path("set.rec").read_bytes())
    data[9000:14000] = bytes(5000)
    Path("set.rec").write_bytes(data[:-3000])
    loader = safeio.Loader(safeio.RecordSource("set.rec"), 4, on_error="skip")
    assert len(list(loader)) == len(loader) and len(loader.errors) >= 2
    assert [p.record for p in safeio.check("set.rec").problems] == [e.record for e in loader.errors]


def test_a_list_gives_its_bad_lines_and_its_bad_files():
    write_files("images", {"a.jpg": jpeg(0), "b.jpg": b""})
    Path("list").write_text("0\t0\ta.jpg\n1\tcat\ta.jpg\n2\t0\tb.jpg\n3\t0\tc.jpg\n4\t0\ta.jpg\n")
    report = safeio.check("list", root="images")
    assert found(report) == [(1, "FormatError"), (2, "DecodeError"), (3, "MissingFileError")]
    assert report.problems[0].lineno == 2 and "line 4 of" in report.problems[2].cause


@pytest.mark.parametrize(
    ("data", "said"),
    [(b"", "no bytes"), (b"PK\3\4" + bytes(40), "zip"), (jpeg(0), "JPEG"), (b"\1\2\3", "01 02 03")],
    ids=["empty", "zip", "image", "junk"],
)
def test_the_wrong_kind_of_file_is_a_problem_that_says_what_it_is(data, said):
    Path("file").write_bytes(data)
    listed = run("check", "file", "--json")
    assert listed.code == 1 and said in listed.json["problems"][0]["cause"]


def test_an_open_source_is_checked_with_its_own_options(own_process):
    write_rec("set.rec", [jpeg(0), jpeg(1, 100, 100)])
    source = safeio.RecordSource("set.rec", limits=safeio.Limits(pixels=5000))
    assert found(safeio.check(source)) == [(1, "LimitError")]


class CrashingSource(safeio.RecordSource):
    """Stands for a library with a bug: in the reading process, the id 13 is a bad memory access."""

    def __init__(self, *arguments, **options):
        if os.environ.get("CRASH_ON_OPENING"):
            os.abort()
        super().__init__(*arguments, **options)

    def _keys(self, index, ids):
        if np.any(ids % 100 == 13):
            ctypes.string_at(0)
        return ids


def test_a_native_crash_is_laid_to_its_record_and_the_rest_are_checked(own_process, monkeypatch):
    files = [jpeg(0, 8, 8)] * 150
    files[12] = files[14] = files[149] = b""
    source = CrashingSource(write_rec("set.rec", files))
    report = safeio.check(source, threads=3)
    crashed = [(p.record, "crashed (Segmentation fault)" in p.cause) for p in report.problems]
    assert crashed == [(12, False), (13, True), (14, False), (113, True), (149, False)]
    assert report.samples == 150

    monkeypatch.setenv("CRASH_ON_OPENING", "1")
    (problem,) = safeio.check(source).problems
    assert "crashed (Aborted) while opening" in problem.cause and problem.path.endswith("set.rec")

"""check, info and bench on CNTK text files and Kaldi tables."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest

import safeio
from support.cli import run
from support.data import shared

CTF = "|x 1 2 3 |labels 0:1\n|x 4 5 6 |labels 4:1\n|x 7 8 9 |labels 4:1\n"


def test_streams_are_inferred_and_a_bad_value_is_shown_with_a_caret():
    Path("data.txt").write_text(CTF + "|x 1 oops 3 |labels 1:1\n" + CTF)
    code, out, _ = run("check", "data.txt")
    assert code == 1 and "line 4, column 6" in out and "1 problem in 7 samples" in out
    assert re.search(r"( +)\|x 1 oops 3 \|labels 1:1\n\1 {5}\^", out)


def test_given_streams_overrule_the_inferred():
    Path("data").write_text(CTF)
    listed = run("check", "data", "--stream", "x:3", "--stream", "labels:4:sparse", "--json")
    assert [problem["lineno"] for problem in listed.json["problems"]] == [2, 3]
    assert run("check", "data", "--stream", "x").code == 2


@pytest.mark.parametrize("text", [CTF, "|labels 1 0 0 0 0\n" + "|labels 0 0 0 0 1\n" * 2])
def test_one_hot_labels_count_as_their_classes(text):
    Path("data").write_text(text)
    assert [problem.lineno for problem in safeio.check("data", classes=4).problems] == [2, 3]
    assert re.search(r"\n +0 +1 +33.3%.*\n +4 +2 +66.7%", run("info", "data").out)


def test_info_gives_streams_that_open_the_file():
    Path("data").write_text(CTF)
    streams = eval(re.search(r"streams +(.*)", run("info", "data").out)[1], vars(safeio).copy())
    assert streams == {"x": 3, "labels": safeio.Stream(5, sparse=True)}
    assert "samples/s" in run("bench", "data", "--seconds", 0.05).out


def test_an_ark_with_a_nan_and_a_repeated_key():
    def entry(key, value):
        rows = np.full((2, 3), value, "<f4")
        return f"{key} \0BFM ".encode() + struct.pack("<bibi", 4, 2, 4, 3) + rows.tobytes()

    Path("feats").write_bytes(entry("a", 1) + entry("b", np.nan) + entry("a", 2))
    for path in ("feats", "ark:feats"):
        report = safeio.check(path)
        assert [(problem.key, problem.cause) for problem in report.problems] == [
            ("b", "the field 'data' holds NaN"),
            ("a", "duplicate id 'a': record 0 has it too"),
        ]
    assert re.search(r"data +float32 +\(\w+, 3\) +1 to 2", run("info", "feats").out)


@pytest.mark.parametrize(("examples", "model"), [("egs", "config"), ("cegs", "raw")])
def test_a_missing_input_comes_first_in_few_lines(examples, model):
    folder = shared("kaldi")
    options = ["--model", folder / f"final.{model}"]
    assert run("check", folder / f"{examples}.with_ivector.ark", *options).code == 0
    code, out, _ = run("check", folder / f"{examples}.without_ivector.ark", *options)
    lines = out.splitlines()
    assert code == 1 and "needs the input 'ivector' of size 3" in lines[0]
    assert "lda <- ivector" in out and sum(-(-len(line) // 80) for line in lines) <= 15


def test_a_model_goes_only_with_kaldi():
    Path("data").write_text(CTF)
    code, _, err = run("check", "data", "--model", "data")
    assert code == 2 and "nnet3" in err

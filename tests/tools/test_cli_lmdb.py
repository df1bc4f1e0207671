"""The commands on Caffe's databases."""

import fsspec
import numpy as np
import pytest

import safeio
from support.caffe import array_datum, encoded_datum, raw_datum, write_lmdb
from support.cli import jpeg, run
from support.data import picture

RAW = [raw_datum(picture(40, 30, n), n % 2) for n in range(4)]


@pytest.mark.parametrize("path", ["db", "db/data.mdb"])
@pytest.mark.parametrize(
    ("values", "holds"), [(RAW, "raw pixels"), ([encoded_datum(jpeg(0))] * 4, "encoded images")]
)
def test_every_command(path, values, holds):
    write_lmdb("db", values)
    described = run("info", path).out
    assert "Caffe LMDB" in described and holds in described
    assert run("check", path, "--json").json["samples"] == 4
    assert "Drew 4 samples" in run("preview", path).out
    assert "from a set of 4" in run("bench", path, "--seconds", 0.01, "--batch-size", 2).out


@pytest.mark.parametrize("url", ["memory://lmdb/db", "memory://lmdb/db/data.mdb"])
def test_a_url_is_refused_by_name(url):
    fsspec.filesystem("memory").put(f"{write_lmdb('db', RAW)}/data.mdb", "lmdb/db/data.mdb")
    assert "LMDB database cannot be read from a URL" in run("info", url).err


def test_arrays_are_described_and_checked():
    write_lmdb("db", [array_datum(np.full((2, 3, 4), value, "f4")) for value in (1, np.nan)])
    assert "float32" in run("info", "db").out
    assert [problem.record for problem in safeio.check("db").problems] == [1]


def test_check_lists_each_bad_record(own_process):
    write_lmdb("db", [*RAW, RAW[0][:99], encoded_datum(jpeg(0)[:700]), raw_datum(picture(4, 4), 9)])
    report = safeio.check(safeio.LMDBSource("db"), classes=2)
    found = [(type(problem).__name__, problem.record) for problem in report.problems]
    assert found == [("FormatError", 4), ("DecodeError", 5), ("SchemaError", 6)]
    assert report.problems[0].key == "00000004_cat.jpg"

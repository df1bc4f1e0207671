"""The exception classes themselves."""

import errno
import pickle

import pytest

import safeio

WHERE = {"path": "a.rec", "record": 4, "key": 9, "offset": 1234567, "hint": "do this"}
EXAMPLES = [
    (safeio.ConfigError("bad", hint="do this"), ValueError),
    (safeio.StorageError("bad", path="a.rec", errno=errno.EIO), OSError),
    (safeio.MissingFileError("bad", suggestions=["b.rec"], **WHERE), FileNotFoundError),
    (safeio.FormatError("bad", lineno=3, colno=2, excerpt="|a x\n   ^", **WHERE), safeio.DataError),
    (safeio.DecodeError("bad", **WHERE), safeio.DataError),
    (safeio.SchemaError("bad", dataset="label", **WHERE), safeio.DataError),
    (safeio.LimitError("bad", **WHERE), safeio.DataError),
    (safeio.OpenCVError("bad", code=-215, func="resize", **WHERE), safeio.DataError),
    (safeio.HDF5Error("bad", stack=[("f.c", 1, "H5Fopen", "a", "b", "c")]), safeio.DataError),
]


@pytest.mark.parametrize(("error", "base"), EXAMPLES)
def test_errors_pickle_with_all_their_fields(error, base):
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(copy, base)
    assert isinstance(copy, safeio.SafeIOError)
    assert (type(copy), vars(copy), str(copy)) == (type(error), vars(error), str(error))
    assert getattr(copy, "errno", None) == getattr(error, "errno", None)


def test_the_message_gives_cause_then_place_then_remedy():
    assert str(safeio.DecodeError("the JPEG ends", **WHERE)).splitlines() == [
        "the JPEG ends",
        "  in a.rec, record 4 (key 9, byte 1,234,567)",
        "  hint: do this",
    ]


def test_users_text_cannot_steer_the_terminal():
    message = str(safeio.FormatError("found \x1b[2J", path="caf\udce9\n.rec"))
    assert message.splitlines() == ["found \\x1b[2J", "  in caf\\xe9\\n.rec"]

import pytest

import safeio
from support.tables import KALDI


def open_loader(name, expect):
    return safeio.Loader(safeio.KaldiSource(KALDI / name), 2, expect=expect)


@pytest.mark.parametrize(
    "expect", [{"input": (None, 4), "ivector": (1, 3)}, {"input": [6, None]}, {"ivector": None}, {}]
)
def test_what_fits_loads(expect):
    assert next(iter(open_loader("egs.with_ivector.ark", expect)))["ivector"].shape == (2, 1, 3)


def test_an_absent_field():
    with pytest.raises(safeio.SchemaError) as caught:
        open_loader("egs.without_ivector.ark", {"input": (None, 4), "ivector": (1, 100)})
    assert caught.value.cause == (
        "the model needs 'ivector' of shape (1, 100), but the data has only 'input' (6, 4)"
    )
    assert caught.value.path.endswith("egs.without_ivector.ark")


@pytest.mark.parametrize("name", ["feats.ark", "feats.scp"])
@pytest.mark.parametrize("shape", [(None, 40), (12, 4), 4])
def test_a_wrong_shape(name, shape):
    with pytest.raises(safeio.SchemaError, match=r"the data has 'data' of shape \(any, 4\)"):
        open_loader(name, {"data": shape})


@pytest.mark.parametrize("csr", [False, True])
def test_streams(tmp_path, csr):
    (tmp_path / "a.ctf").write_text("|words 3:1\n")
    source = safeio.CTFSource(tmp_path / "a.ctf", {"words": safeio.Stream(9, True)}, csr=csr)
    assert len(safeio.Loader(source, 1, expect={"words": 9})) == 1
    with pytest.raises(safeio.SchemaError, match="did you mean 'words'"):
        safeio.Loader(source, 1, expect={"word": 9})


@pytest.mark.parametrize("expect", [["input"], {"input": (-1, 4)}, {"input": "big"}])
def test_a_bad_argument(expect):
    with pytest.raises(safeio.ConfigError):
        open_loader("egs.with_ivector.ark", expect)

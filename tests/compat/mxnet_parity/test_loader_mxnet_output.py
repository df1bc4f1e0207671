import numpy as np
import pytest

import safeio
from support.batches import NORMALIZED, make_loader, small_source

mx = pytest.importorskip("mxnet")


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_batches_come_as_ndarrays(tmp_path, dtype):
    source, options = small_source(tmp_path / "a.rec"), {"transforms": NORMALIZED, "dtype": dtype}
    kept = list(make_loader(source, output="mxnet", **options))
    for batch, expected in zip(kept, make_loader(source, **options), strict=True):
        for field, array in zip(batch, expected, strict=True):
            assert isinstance(field, mx.nd.NDArray)
            assert field.dtype == array.dtype
            assert np.array_equal(field.asnumpy(), array)


@pytest.mark.parametrize(
    "options", [{"dtype": "bfloat16"}, {"layout": "channels_last"}, {"device": "cpu"}]
)
def test_what_mxnet_cannot_take_is_refused(tmp_path, options):
    with pytest.raises(safeio.ConfigError, match=r"(?i)mxnet"):
        make_loader(small_source(tmp_path / "a.rec"), output="mxnet", **options)

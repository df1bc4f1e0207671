"""Reduced decoding leaves everything in its place, whatever the orientation."""

import io

import numpy as np
import pytest
from PIL import Image

from safeio import transforms as T
from support.engine import load_one


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_spot_stays_where_a_full_decode_puts_it(tmp_path, orientation):
    y, x = np.mgrid[:403, :417]
    spot = (255 * np.exp(-((x - 190) ** 2 + (y - 215) ** 2) / 1500)).astype(np.uint8)
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(spot).save(file, "JPEG", quality=95, exif=exif)
    centres = []
    for reduced in False, True:
        image = load_one(tmp_path, file.getvalue(), [T.Resize((50, 50))], reduced_decode=reduced)
        centres.append((np.mgrid[:50, :50] * image[..., 0]).sum(axis=(1, 2)) / image[..., 0].sum())
    np.testing.assert_allclose(*centres, atol=0.05)

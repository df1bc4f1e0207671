"""Check that the installed safeio decodes each image format as other libraries do.

Needs imagecodecs, Pillow and tifffile, which write the files.
"""

import io
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

import safeio

BY_PILLOW: list[tuple[str, dict[str, Any]]] = [
    *((kind, {}) for kind in ("JPEG", "PNG", "BMP", "PPM", "WEBP", "GIF", "JPEG2000")),
    ("JPEG", {"progressive": True}),
    ("WEBP", {"save_all": True, "append_images": [Image.new("RGB", (64, 48))]}),
    ("AVIF", {"subsampling": "4:4:4"}),
]
TIFF_COMPRESSIONS = ("none", "packbits", "lzw", "zlib", "zstd", "lzma", "lerc", "webp", "jpeg")


def cases() -> Iterator[tuple[str, bytes, Any]]:
    """Each kind of file, with the pixels that its writer reads back."""
    pixels = np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8)
    for kind, options in BY_PILLOW:
        Image.fromarray(pixels).save(out := io.BytesIO(), kind, **options)
        yield " ".join([kind, *options]), out.getvalue(), Image.open(out).convert("RGB")
    for compression in TIFF_COMPRESSIONS:
        tifffile.imwrite(out := io.BytesIO(), pixels, photometric="rgb", compression=compression)
        yield f"TIFF {compression}", out.getvalue(), tifffile.imread(io.BytesIO(out.getvalue()))
    deep = bytes(imagecodecs.jpeg8_encode(pixels.astype(np.uint16) << 4, bitspersample=12))
    yield "12-bit JPEG", deep, imagecodecs.jpeg8_decode(deep) >> 4


def main() -> None:
    warnings.filterwarnings("ignore", ".*loses depth")
    count = 0
    for name, file, expected in cases():
        error = np.abs(safeio.image.imdecode(file).astype(int) - np.asarray(expected)).max()
        # Pillow's libavif converts colours with libyuv, which rounds differently.
        if error > (2 if name.startswith("AVIF") else 0):
            sys.exit(f"{name}: its pixels differ by up to {error}")
        count += 1
    print(f"decodes {count} kinds of image")


if __name__ == "__main__":
    main()

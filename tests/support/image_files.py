"""A small file of each image format and of each way in which it is stored."""

import struct
import zlib

import imagecodecs
import numpy as np
from PIL import Image

from support.codecs import save, tiff
from support.data import picture


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png_rows(image):
    """The rows of an 8-bit image, with no filter."""
    return b"".join(b"\0" + row.tobytes() for row in image)


def png(stream, size, depth=8, colour_type=2, chunks=b"", piece=1 << 20):
    """A PNG around a zlib stream, which it cuts into chunks of `piece` bytes."""
    header = png_chunk(b"IHDR", struct.pack(">II5B", *size, depth, colour_type, 0, 0, 0))
    pieces = (png_chunk(b"IDAT", stream[at : at + piece]) for at in range(0, len(stream), piece))
    return b"\x89PNG\r\n\x1a\n" + header + chunks + b"".join(pieces) + png_chunk(b"IEND", b"")


def small_files(width=24, height=16):
    image = picture(width, height)
    rgba = picture(width, height, channels=4)
    deep = image.astype(np.uint16) * 16
    frames = {"save_all": True, "append_images": [Image.fromarray(255 - image)]}
    return {
        "JPEG": save(image, "JPEG", optimize=True),
        "JPEG, progressive": save(image, "JPEG", progressive=True),
        "JPEG, 12 bits": imagecodecs.jpeg8_encode(deep, level=60, bitspersample=12),
        "PNG": save(image, "PNG"),
        "PNG, 16 bits": imagecodecs.png_encode(deep[..., 0].copy()),
        "TIFF": tiff(image, photometric="rgb", rowsperstrip=6),
        "TIFF, deflate": tiff(image, photometric="rgb", compression="zlib", rowsperstrip=6),
        "TIFF, LZW tiles": tiff(deep, compression="lzw", tile=(16, 16), planarconfig="separate"),
        "TIFF, floats": tiff(image[..., :2].astype("f4"), compression="zstd", predictor=True),
        "TIFF, palette": save(Image.fromarray(image).convert("P"), "TIFF", compression="packbits"),
        "TIFF, JPEG": save(image, "TIFF", compression="jpeg"),
        "BMP": save(image, "BMP"),
        "PNM": b"P5 %d %d 4095\n" % (width, height) + deep[..., 0].astype(">u2").tobytes(),
        "WebP": save(rgba, "WEBP"),
        "WebP, lossless": save(image, "WEBP", lossless=True),
        "WebP, animated": save(image, "WEBP", **frames),
        "GIF": save(image, "GIF", **frames),
        "AVIF": save(rgba, "AVIF", speed=10, max_threads=1),
        "AVIF, animated": save(image, "AVIF", speed=10, max_threads=1, **frames),
        "JPEG 2000": save(image, "JPEG2000", quality_layers=[2]),
        "JPEG 2000, bare": save(
            image, "JPEG2000", no_jp2=True, tile_size=(16, 16), num_resolutions=2
        ),
    }

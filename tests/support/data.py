"""Makes test data without safeio, so that its readers are tested against independent writers."""

import os
import struct
import subprocess
import sys
import textwrap
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest

MAGIC = struct.pack("<I", 0xCED7230A)
SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"


def shared(name):
    """A path in the folder of outside data; skips the test if it is absent."""
    if not (SHARED / name).exists():
        pytest.skip(f"the outside data {name} is absent")
    return SHARED / name


def picture(width, height, seed=0, channels=3, noise=12):
    """An RGB image with smooth colour, edges and grain."""
    random = np.random.default_rng(seed)
    coarse = random.integers(0, 256, (height // 12 + 2, width // 12 + 2, channels), np.uint8)
    image = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    image = image.reshape(height, width, channels).astype(int)
    image[height // 3 : height // 2, width // 4 : width // 2] ^= 0x80
    return (image + random.integers(-noise, noise + 1, image.shape)).clip(0, 255).astype(np.uint8)


def encode(image, extension=".jpg", *options):
    """The file that cv2 writes for a grey, RGB or RGBA image."""
    if image.ndim == 3 and image.shape[2] > 1:
        image = image[..., [2, 1, 0, 3][: image.shape[2]]]
    return cv2.imencode(extension, image, list(options))[1].tobytes()


def cv2_decode(data, channels=3):
    """What cv2 decodes, as (H, W, 1) grey or as RGB."""
    image = cv2.imdecode(np.frombuffer(data, np.uint8), int(channels == 3))
    return image[..., None] if channels == 1 else np.ascontiguousarray(image[..., ::-1])


def image_record(data, label=0, key=0):
    if np.ndim(label) == 0:
        return struct.pack("<IfQQ", 0, label, key, 0) + data
    return struct.pack(f"<IfQQ{len(label)}f", len(label), 0, key, 0, *label) + data


def with_checksum(record):
    """An image record as `safeio pack` writes it."""
    head, rest = record[:16], record[24:]
    labels = rest[: 4 * struct.unpack_from("<I", head)[0]]
    parity = np.bitwise_xor.reduce(np.frombuffer(head + labels, np.uint8))
    return head + struct.pack("<IBBH", zlib.crc32(head + rest), parity, 1, 0xC5A1) + rest


def frame(payload):
    cuts, at = [], payload.find(MAGIC)
    while at >= 0:
        cuts += [at] * (at % 4 == 0)
        at = payload.find(MAGIC, at + 1)
    parts = [payload[a + 4 : b] for a, b in zip([-4, *cuts], [*cuts, len(payload)], strict=True)]
    flags = [1, *[2] * (len(parts) - 2), 3] if cuts else [0]
    return b"".join(
        MAGIC + struct.pack("<I", flag << 29 | len(part)) + part + bytes(-len(part) % 4)
        for flag, part in zip(flags, parts, strict=True)
    )


def write_payloads(path, payloads, keys=None, index=True):
    """Write a .rec and its .idx, and return each record's offset."""
    framed = [frame(payload) for payload in payloads]
    offsets = np.cumsum([0, *map(len, framed)])[:-1].tolist()
    Path(path).write_bytes(b"".join(framed))
    if index:
        lines = zip(keys or range(len(offsets)), offsets, strict=True)
        Path(path).with_suffix(".idx").write_text("".join(f"{k}\t{at}\n" for k, at in lines))
    return offsets


def write_rec(path, files, labels=None, keys=None, index=True):
    """Pack encoded images. Labels and keys default to the positions. Returns `path`."""
    labels = range(len(files)) if labels is None else labels
    keys = list(range(len(files)) if keys is None else keys)
    payloads = [image_record(*record) for record in zip(files, labels, keys, strict=True)]
    write_payloads(path, payloads, keys, index)
    return path


def run_python(code, *arguments, timeout=120):
    """Run code in a fresh interpreter that can import this module."""
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
    )

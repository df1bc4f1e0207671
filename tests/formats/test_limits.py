"""Input past a default limit, and small files that claim nearly a limit, under a 2 GB memory cap.

Run this file as a program to see each case's time and memory.
"""

import io
import json
import os
import struct
import sys
import tempfile
import zlib
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
from PIL import Image

import safeio
from support.data import MAGIC, encode, picture, run_python, write_rec
from support.tables import KALDI, Writer

GIB = 2**30
LOAD_EACH_CASE = """
    import json, re, resource, sys, time, warnings
    from pathlib import Path
    from safeio import *
    from safeio import transforms as T
    from safeio._formats.kaldi.nnet3 import check_model

    def load(source, **options):
        return next(iter(Loader(source, 1, threads=1, **options)))

    def kilobytes(name):
        return int(re.search(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
    warnings.simplefilter("ignore", DataWarning)
    results = {}
    for name, (path, code) in json.loads(sys.argv[1]).items():
        Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
        before, start, outcome = kilobytes("VmHWM"), time.perf_counter(), None
        try:
            eval(code)
        except (SafeIOError, MemoryError) as error:
            outcome = [type(error).__name__, str(error)]
        results[name] = outcome, time.perf_counter() - start, (kilobytes("VmHWM") - before) >> 10
    print(json.dumps(results))
"""


def jpeg_claiming(side, *options):
    file = encode(picture(16, 16), ".jpg", cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x111111, *options)
    at = max(file.find(b"\xff\xc0"), file.find(b"\xff\xc2")) + 5
    return file[:at] + struct.pack(">HH", side, side) + file[at + 4 :]


def png_claiming(width, height):
    file = encode(picture(4, 4, channels=4).astype("u2"), ".png")
    header = b"IHDR" + struct.pack(">II", width, height) + file[24:29]
    return file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]


def tiff_claiming(width, height, compression=1, bits=8, tile=None):
    tags = {256: width, 257: height, 258: bits, 259: compression, 262: 2, 277: 3}
    tags |= {322: tile, 323: tile, 324: 8, 325: 20} if tile else {273: 8, 278: height, 279: 20}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, tags[tag]) for tag in sorted(tags))
    pixels = zlib.compress(bytes(48)).ljust(20, b"\0")
    return b"II*\0" + struct.pack("<I20sH", 28, pixels, len(tags)) + entries + bytes(4)


def webp_claiming(side):
    file = encode(picture(16, 16), ".webp", cv2.IMWRITE_WEBP_QUALITY, 80)
    if side < 2**14:
        return file[:26] + struct.pack("<HH", side, side) + file[30:]
    body = b"WEBPVP8X" + struct.pack("<II", 10, 0) + (side - 1).to_bytes(3, "little") * 2
    return b"RIFF" + struct.pack("<I", len(body + file[12:])) + body + file[12:]


def images_claiming(side):
    bmp = encode(picture(4, 4), ".bmp")
    yield "JPEG", jpeg_claiming(side)
    yield "progressive JPEG", jpeg_claiming(side, cv2.IMWRITE_JPEG_PROGRESSIVE, 1)
    yield "PNG", png_claiming(side, side)
    yield "PNG of one row", png_claiming(side**2, 1)
    yield "BMP", bmp[:18] + struct.pack("<ii", side, side) + bmp[26:]
    yield "PNM", b"P6 %d %d 255\n..." % (side, side)
    yield "WebP", webp_claiming(side)
    for name, compression in {"plain": 1, "LZW": 5, "deflated": 8, "PackBits": 32773}.items():
        yield f"{name} TIFF", tiff_claiming(side, side, compression)


class Cases:
    """Files, each with the code that loads it from `path`."""

    def __init__(self, folder):
        self.folder, self.all = folder, {}

    def add(self, name, code, content=b"", size=None):
        path = self.folder / f"{len(self.all)}" / "data"
        path.parent.mkdir()
        path.write_bytes(content)
        if size:
            os.truncate(path, size)  # The rest is a hole, and takes no room.
        self.all[name] = str(path), code
        return path

    def add_image(self, name, file, transforms="[T.RandomResizedCrop(8)]"):
        code = f"load(RecordSource(path), transforms={transforms})"
        write_rec(self.add(name, code), [file], index=False)

    def add_hdf5(self, name, dataset, *arguments, **options):
        with h5py.File(self.add(name, "load(HDF5Source(path))"), "w") as file:
            data = file.create_dataset(dataset, *arguments, **options)
            if data.compression:
                data.id.write_direct_chunk((0,) * data.ndim, zlib.compress(b"little"))

    def run(self):
        done = run_python(LOAD_EACH_CASE, json.dumps(self.all))
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return json.loads(done.stdout)


def add_past_limits(cases):
    """Each name starts with the limit that must refuse it."""
    for name, file in images_claiming(16385):
        cases.add_image(f"pixels: {name}", file)
    cases.add_image("pixels: transform", jpeg_claiming(16), "[T.CenterCrop(16385)]")

    file = encode(picture(32, 32, channels=1), ".jpg", cv2.IMWRITE_JPEG_PROGRESSIVE, 1)
    start = file.index(b"\xff\xda")
    scan = file[start : file.index(b"\xff\xc4", start)]
    cases.add_image("scans: JPEG", file[:start] + scan * 5000 + file[start:])

    part = 400 * 2**20
    path = cases.add("record_bytes: record", "load(RecordSource(path))", size=3 * (part + 8))
    with path.open("r+b") as file:
        for flag in (1, 2, 3):
            file.write(MAGIC + struct.pack("<I", flag << 29 | part))
            file.seek(part, io.SEEK_CUR)
    path = cases.add("record_bytes: image file", "load(FolderSource(path))", b"0\t0\ta.jpg\n")
    (path.parent / "a.jpg").write_bytes(jpeg_claiming(16))
    os.truncate(path.parent / "a.jpg", 3 * GIB)
    matrix = b"a \0BFM " + Writer().int(2**20) + Writer().int(2**9)
    cases.add("record_bytes: Kaldi", "load(KaldiSource(path))", matrix, len(matrix) + 2 * GIB)
    sparse = "load(CTFSource(path, {'x': Stream(10**8, sparse=True)}))"
    cases.add("record_bytes: CTF", sparse, b"1 |x 5:1\n" * 9)
    cases.add_hdf5("record_bytes: HDF5 row", "x", (2, 3 * GIB), "u1", chunks=(1, 2**20))

    for name, start, code in (
        ("list", b"0\t0\t", "FolderSource(path)"),
        ("index", b"0\t", f"RecordSource({cases.all['scans: JPEG'][0]!r}, index=path)"),
        ("scp", b"a ", "KaldiSource('scp:' + path)"),
        ("CTF", b"|x ", "load(CTFSource(path, {'x': 1}))"),
    ):
        cases.add(f"line_bytes: {name}", code, start + b"1" * 2**16, 100 * 2**20)

    cases.add_hdf5("chunk_bytes: HDF5", "x", (2**21, 2**10), "u1", chunks=(2**21, 2**10))
    for name, compression in ("deflated", 8), ("LZW", 5):
        cases.add_image(f"chunk_bytes: {name} TIFF", tiff_claiming(4, 4, compression, tile=2**15))

    cases.add_hdf5("nesting: HDF5 groups", "g/" * 1000 + "x", (1,), "u1")
    config = "input-node name=input dim=1\noutput-node name=output input="
    config += "IfDefined(" * 5000 + "input" + ")" * 5000
    code = f"check_model(KaldiSource({str(KALDI / 'egs.with_ivector.ark')!r}), path)"
    cases.add("nesting: network", code, config.encode())


def add_false_claims(cases):
    for name, file in images_claiming(16000):
        cases.add_image(f"small {name}", file)
        cases.add_image(f"small {name}, untransformed", file, "[]")
    cases.add_image("small TIFF tile", tiff_claiming(4, 4, 5, tile=18000))
    cases.add_image("small deflated TIFF tile", tiff_claiming(4, 4, 8, tile=18000))
    head = MAGIC + struct.pack("<I", 2**29 - 4)
    cases.add("small record", "load(RecordSource(path))", head + bytes(99))
    head = MAGIC + struct.pack("<II", 100, 2**27)
    cases.add("small record of labels", "load(RecordSource(path))", head + bytes(96))
    count = Writer().int
    for name, value in {
        "matrix": b"FM " + count(2**20) + count(2**8 - 1),
        "compressed matrix": b"CM " + struct.pack("<ffii", 0, 1, 2**20, 2**8 - 1),
        "integers": count(2**28 - 1),
        "sparse matrix": b"SM " + count(2**25) + b"SV " + count(4) + count(0),
        "example": b"<Nnet3Eg> <NumIo> " + count(1) + b"<NnetIo> x <I1V> " + count(2**26),
    }.items():
        cases.add(f"small Kaldi {name}", "load(KaldiSource(path))", b"a \0B" + value + bytes(9))
    for compression in ("gzip", "lzf"):
        shape = (2**10 - 1, 2**20)
        name = f"small {compression} chunk"
        cases.add_hdf5(name, "x", shape, "u1", chunks=shape, compression=compression)


def test_input_past_each_limit_is_refused(tmp_path):
    cases = Cases(tmp_path)
    add_past_limits(cases)
    results = cases.run()
    assert {name.split(":")[0] for name in results} == set(vars(safeio.Limits()))
    for name, ((kind, message), _, megabytes) in results.items():
        assert megabytes < (300 if name.startswith("line_bytes") else 50), name
        assert kind == "LimitError", (name, message)
        assert f"Limits({name.split(':')[0]}=" in message, name


def test_a_small_file_that_claims_nearly_a_limit_takes_no_memory(tmp_path):
    cases = Cases(tmp_path)
    add_false_claims(cases)
    for name, ((kind, message), _, megabytes) in cases.run().items():
        assert kind in ("DecodeError", "FormatError"), (name, message)
        assert megabytes < 50, name


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "L", {"optimize": True}),
        ("JPEG", "RGB", {"progressive": True}),
        ("PNG", "1", {"compress_level": 9}),
        ("PNG", "L", {"compress_level": 9}),
        ("BMP", "1", {}),
        ("PPM", "1", {}),
        ("WEBP", "RGB", {"lossless": True, "method": 0}),
        ("WEBP", "RGB", {"quality": 0, "method": 0}),
        *(
            ("TIFF", "1" if name == "group4" else "L", {"compression": name, "strip_size": GIB})
            for name in ("packbits", "tiff_lzw", "tiff_adobe_deflate", "group4")
        ),
    ],
)
def test_a_blank_image_is_no_false_claim(kind, mode, options):
    file = io.BytesIO()
    Image.new(mode, (2100, 2100)).save(file, kind, **options)
    decoded = np.asarray(safeio.image.imdecode(file.getvalue(), flag=0))
    assert decoded.shape == (2100, 2100, 1)
    assert decoded.max() <= (8 if "quality" in options else 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        everything = Cases(Path(scratch))
        add_past_limits(everything)
        add_false_claims(everything)
        for case, (outcome, seconds, peak) in everything.run().items():
            said = ": ".join(outcome or ["loads"]).splitlines()[0]
            sys.stdout.write(f"{case:38} {seconds:6.3f} s {peak:5} MiB  {said[:110]}\n")

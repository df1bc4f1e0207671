"""The inputs from which each fuzz target starts."""

import gzip
import io
import json
import tarfile
import tempfile
import zlib
from pathlib import Path

import cv2
import h5py
import numpy as np
from PIL import Image

from support import hdf5_layouts
from support.caffe import BlobProto, array_datum, encoded_datum, raw_datum, write_lmdb
from support.data import MAGIC, encode, frame, image_record, picture
from support.image_files import small_files
from support.shards import write_examples, write_members
from support.tables import KALDI, Writer

SEPARATOR = b"<next file>"
SAMPLINGS = (0x221111, 0x211111, 0x111111, 0x121111, 0x411111)


def saved(image, mode, kind, **options):
    file = io.BytesIO()
    Image.fromarray(image).convert(mode).save(file, kind, **options)
    return file.getvalue()


def jpeg_seeking():
    # Rows of more than 32 MCUs have entry points inside them.
    sizes = [(17, 9), (40, 35), (5, 50), (600, 18), (290, 10), (16, 16), (1, 1)]
    for seed in range(42):
        yield encode(
            picture(*sizes[seed % 7], seed, 1 if seed % 11 == 0 else 3, noise=seed % 4 * 4),
            ".jpg",
            *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, SAMPLINGS[seed % 3]),
            *(cv2.IMWRITE_JPEG_QUALITY, (20, 50, 75, 90, 40)[seed % 5]),
            *(cv2.IMWRITE_JPEG_RST_INTERVAL, (0, 0, 1, 5)[seed % 4]),
            *(cv2.IMWRITE_JPEG_OPTIMIZE, int(seed % 6 != 0)),
        )


def jpeg_cache():
    """A JPEG, alone and after changes to its packed forms: where, in two bytes, and which bits."""
    random = np.random.default_rng(1)
    for file in jpeg_seeking():
        yield file
        yield random.bytes(6) + SEPARATOR + file


def images():
    image = picture(35, 21)
    exif = Image.Exif()
    exif[0x0112] = 6
    for sampling in SAMPLINGS:
        for option in (cv2.IMWRITE_JPEG_PROGRESSIVE, cv2.IMWRITE_JPEG_OPTIMIZE):
            yield encode(image, ".jpg", cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling, option, 1)
    for mode in ("L", "RGB", "CMYK"):
        yield saved(image, mode, "JPEG", exif=exif, optimize=True)
    image = picture(13, 7, noise=0)
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
        yield saved(image, mode, "PNG", exif=exif)
        for compression in ("raw", "tiff_lzw", "packbits", "tiff_adobe_deflate"):
            yield saved(image, mode, "TIFF", compression=compression)
    for mode, compression in (("1", "group4"), ("RGB", "jpeg"), ("CMYK", "raw"), ("YCbCr", "raw")):
        yield saved(image, mode, "TIFF", compression=compression, exif=exif)
    for mode in ("1", "L", "P", "RGB", "RGBA"):
        yield saved(image, mode, "BMP")
    for mode in ("RGB", "RGBA"):
        yield from (saved(image, mode, "WEBP", lossless=x, exif=exif) for x in (False, True))
    for extension in (".png", ".tiff", ".ppm"):
        yield encode(image.astype(np.uint16) * 257, extension)
    for extension, pixels in ((".ppm", image), (".pgm", image[..., 0]), (".pbm", image[..., 0])):
        yield from (encode(pixels, extension, cv2.IMWRITE_PXM_BINARY, x) for x in (0, 1))
    yield from small_files(13, 7).values()
    for mode in ("L", "LA", "P", "RGB", "RGBA"):  # Tall enough for our own unfiltering.
        yield saved(picture(5, 35), mode, "PNG")
    yield encode(picture(5, 35).astype(np.uint16) * 257, ".png")


def saved_texts(text):
    yield text.encode()
    yield text.replace("\n", "\r\n").encode("utf-8-sig")
    yield text.replace("\n", "\r\n").encode("utf-16")
    yield ("id\tlabel\tpath\n# note\n" + text.replace("\t", "  ").replace("/", "\\")).encode()


def recordio():
    plain = [image_record(b"image" * i, i, i) for i in range(4)]
    split = [image_record(MAGIC + b"abcd" + MAGIC + b"x", [1, 2.5, 3], i) for i in range(3)]
    faces = [image_record(b"", [3, 4], 0), *plain[1:3], image_record(b"", [1, 3], 3)]
    boxes = [image_record(b"image", [2, 5, *[1, 0.1, 0.2, 0.6, 0.9] * i], i) for i in range(4)]
    for payloads in (plain, split, faces, boxes, plain[:2] + split[:1]):
        framed = [frame(payload) for payload in payloads]
        offsets = np.cumsum([0, *map(len, framed)])[:-1]
        yield b"".join(framed)
        for index in saved_texts("".join(f"{key}\t{at}\n" for key, at in enumerate(offsets))):
            yield index + SEPARATOR + b"".join(framed)


def lists():
    yield from saved_texts('4\t3.000000\ta/x.jpg\n2\t0\t"b/my café.jpg"\n9\t12\tme@2x.jpg\n')
    yield from saved_texts('Birds\nfile;fold;label\n"a""b.jpg";1;1.250,5\nc.jpg;;(2)\nSum;1;3\n')
    yield from saved_texts('# id label w path\n1 2 3 a b.jpg\n2 3 4 "c.jpg"\n')
    yield from saved_texts('"a.jpg 3",seen\n"b.jpg 4",\n')
    yield from saved_texts("1\t0.5\t-2e3\ta.jpg\n2\t1\t7\tb.png\n")
    yield from saved_texts("a/x.jpg\t3\nb/y.jpg\t0\n.../z.zip@/c.jpg\t12\n")
    yield from saved_texts("first\ta/x.jpg\t3\nsecond\tb/y.jpg\t0\n")


def lzf():
    values = picture(24, 12, noise=0).ravel() // 32
    yield zlib.compress(values.tobytes())
    for dtype in ("u1", "i2", "f8"):
        for options in ({}, {"shuffle": True}, {"fletcher32": True}):
            with h5py.File(io.BytesIO(), "w") as file:
                data = file.create_dataset(
                    "x", data=values.astype(dtype), chunks=(200,), compression="lzf", **options
                )
                yield data.id.read_direct_chunk((0,))[1]


def hdf5():
    with tempfile.TemporaryDirectory() as folder:
        for _, path, *_ in hdf5_layouts.write_all(Path(folder)):
            yield path.read_bytes()


def ctf():
    yield from saved_texts("|features 1 2.5 -3e-2 |labels 0:1\n|labels 4:1 2:.5\t|features 0 0 0\n")
    yield from saved_texts(
        "7 |features 1 2 3 |labels 1:1 |# a |# note\n7 |features 4 5 6 |other x\n\n"
        "9\t|features 1e30 +2 nan |labels\n|features 0.123456789012345678901 1e-50 inf\n"
    )


def kaldi():
    for path in sorted(KALDI.glob("*.ark")):
        yield path.read_bytes()[:4000]
    matrix = np.arange(6, dtype="f4").reshape(3, 2)
    for writer in (Writer(binary=True), Writer(binary=False)):
        parts = {"input": (-200, matrix), "ivector": (0, matrix[:1])}
        arrays = (matrix, matrix.astype("f8"), matrix[0], np.int32([100, -25]))
        for value in (
            *map(writer.array, arrays),
            writer.sparse(matrix),
            writer.example(**parts, output=(0, np.eye(3, dtype="f4"))),
            writer.chain_example(False, **parts),
            writer.chain_example(True, **parts),
        ):
            ark = b"".join(key + b"\0B" * writer.binary + value for key in (b"a ", b"b "))
            yield ark
            yield b"a a.ark:2\nb a.ark:2[0:1,1:1]\nc a.ark\nd cat a |\n" + SEPARATOR + ark


def annotations():
    yield from saved_texts("0 0.5 0.5 0.2 0.3\n1 0.1 0.1 0.9 0.2 0.5 1.1\n")
    yield from saved_texts("# pose\n2 0,5 0,5 0,2 0,3 0,4 0,4 2 0 0 0\n")
    for more in (
        {"bbox": [1, 2.5, 3, "4"], "keypoints": [1, 2, 2], "iscrowd": 1},
        {"segmentation": [[1, 1, 30.5, 2, -9, 40], [2, 2, 5, 2, 5, 5]]},
        {"segmentation": {"size": [3, 4], "counts": [2, 7, 3]}},
        {"segmentation": {"size": [3, 4], "counts": "273"}},
    ):
        document = {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 4, "height": 3}],
            "annotations": [{"id": 5, "image_id": 1, "category_id": 2, **more}],
            "categories": [{"id": 2, "name": "ant"}],
        }
        yield json.dumps(document).encode()


def shards():
    image, array = b"\xff\xd8\xffimage", io.BytesIO()
    np.save(array, np.asfortranarray(np.ones((2, 3), ">f4")))
    members = [("a.jpg", image), ("a.npy", array.getvalue()), ("b.cls", b"7"), ("b.jpg", image)]
    features = {"image": image, "label": 3, "floats": [0.5, 2.0], "txt": b"words"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shard")
        for kind in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT):
            write_members(path, [("d", "DIRTYPE"), ("k" * 101 + ".jpg", image)], kind)
            yield path.read_bytes()[:3584]
        write_members(path, members)
        tar = path.read_bytes()
        records = write_examples(path, [features, {"image": image}, features]).read_bytes()
    one = tar[:1024] + bytes(1024)
    yield from (tar[:3600], gzip.compress(tar, mtime=0), records, zlib.compress(records))
    yield np.uint64([0, 1024]).tobytes() + SEPARATOR + one
    yield b"v1.2 1\njpg 512 8 a.jpg\n" + SEPARATOR + one
    yield b"0 %d\n" % len(records) + SEPARATOR + records


def lmdb():
    images = [raw_datum(picture(side, side), side) for side in (2, 20, 20, 20, 20, 30)]
    floats = [array_datum(np.ones((2, 1, 3), "f4"))] * 2
    for version in (0, 1):
        for values in ([*images, encoded_datum(encode(picture(2, 2), ".png"))], floats):
            with tempfile.TemporaryDirectory() as folder:
                yield Path(write_lmdb(folder, values, lib_version=version), "data.mdb").read_bytes()
    yield BlobProto(num=1, channels=1, height=2, width=1, data=[1, 2]).SerializeToString()
    yield BlobProto(shape={"dim": [1, 2]}, double_data=[1, 2]).SerializeToString()


def write_seeds(folder):
    """Each seed ends in the eight bytes from which a fuzz target makes its own choices."""
    random = np.random.default_rng(0)
    for target in (
        recordio,
        lists,
        images,
        jpeg_seeking,
        jpeg_cache,
        lzf,
        hdf5,
        ctf,
        kaldi,
        lmdb,
        annotations,
        shards,
    ):
        seeds = folder / target.__name__
        seeds.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(target()):
            (seeds / f"{number}-plain").write_bytes(content + bytes(8))
            (seeds / f"{number}-varied").write_bytes(content + random.bytes(8))

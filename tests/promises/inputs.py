"""Writes a recording's inputs. They are stored with it, so no test depends on an encoder."""

import io
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from support import annotated
from support.caffe import encoded_datum, write_lmdb
from support.data import picture, write_rec
from support.hdf5 import numbers, write
from support.shards import write_tar, write_tfrecord
from support.tables import Writer


def write_inputs():
    """Into the working directory."""
    _images()
    _hdf5()
    _tables()
    _shards()
    _targets()


def _file(pixels, form="JPEG", mode=None, **options):
    image, file = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(file, form, **options)
    return file.getvalue()


def _turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return _file(picture(34, 26, orientation), exif=exif, optimize=True)


def _images():
    photos = [
        _file(picture(36 + 5 * (i % 4), 44 - 3 * (i % 5), i), subsampling=i % 3, optimize=True)
        for i in range(13)
    ]
    write_rec("photos.rec", photos, [i % 5 for i in range(13)], range(100, 113))
    write_rec("labels.rec", photos[:4], [[i, i / 4, -i] for i in range(4)], index=False)
    write_rec("bad.rec", [b"no image" if i in (2, 3, 7) else photos[i] for i in range(10)])
    large = [_file(picture(320, 256 - 8 * i, i, noise=0), quality=40) for i in range(3)]
    write_rec("large.rec", large)
    pixels, grey = picture(30, 27, 20), picture(30, 27, 21)[..., 0]
    kinds = [
        _file(pixels, progressive=True),
        _file(grey),
        _file(pixels, mode="CMYK"),
        _file(pixels, restart_marker_blocks=1),
        _file(picture(17, 19, 22, channels=4), "PNG"),
        _file(pixels, "PNG", "P"),
        _file(grey[:17, :18].astype(np.uint16) * 251, "PNG"),
        _file(pixels[:16, :18], "TIFF", compression="tiff_lzw"),
        _file(pixels[:16, :18], "BMP"),
        _file(pixels[:16, :18], "WEBP", lossless=True),
    ]
    write_rec("kinds.rec", kinds)
    write_rec("turned.rec", [_turned(orientation) for orientation in range(1, 9)])
    names = [f"{'cat' if i < 2 else 'dog'}/{i}.jpg" for i in range(5)]
    for name, file in zip(names, photos, strict=False):
        Path("folder", name).parent.mkdir(parents=True, exist_ok=True)
        Path("folder", name).write_bytes(file)
    Path("photos.lst").write_text("".join(f"{9 - i}\t{i}\t{n}\n" for i, n in enumerate(names)))
    Path("map.txt").write_text("".join(f"{n}\t{i % 2}\n" for i, n in enumerate(names)))
    with h5py.File("encoded.h5", "w") as file:
        files = file.create_dataset("data", (5,), h5py.vlen_dtype(np.uint8))
        for i in range(5):
            files[i] = np.frombuffer(photos[i], np.uint8)


def _hdf5():
    images = np.stack([picture(18, 14, seed) for seed in range(5)])
    chw = images.transpose(0, 3, 1, 2)
    write("arrays.h5", hwc=images, chw=chw, grey=images[..., 1], label=np.arange(5))
    for part, (start, stop) in enumerate([(0, 131), (131, 203)]):
        rows = np.arange(start, stop, dtype=np.int32)[:, None].repeat(256, axis=1)
        write(f"blocks{part}.h5", x=(rows, {"chunks": (8, 256), "compression": "gzip"}))
    write("rows.h5", data=numbers((11, 2, 3), "f8"), label=np.arange(11, dtype=np.int16))
    write("net.caffemodel.h5", **{f"data/fc/{i}": numbers((2, 3), seed=i) for i in range(2)})
    solver = {"iter": [7], "current_step": [1], "history/0": numbers((2, 3))}
    write("net.solverstate.h5", learned_net=np.bytes_("net.caffemodel.h5"), **solver)


def _tables():
    steps = [(i, step) for i in range(7) for step in range(1 + i % 3)]
    lines = [f"{i} |x {i} {step}.5 -1e-2 |y {(i + step) % 5}:{i + 1}\n" for i, step in steps]
    Path("text.ctf").write_text("".join(lines))
    kaldi = Writer()
    matrices = {f"utt{i}": kaldi.array(numbers((2 + i % 3, 4), seed=i)) for i in range(7)}
    offsets = kaldi.ark("feats.ark", matrices)
    Path("feats.scp").write_text("".join(f"{k} feats.ark:{at}\n" for k, at in offsets.items()))
    targets = np.eye(4, dtype=np.float32)
    examples = {
        f"eg{i}": kaldi.example(input=(-1, numbers((3, 2), seed=i)), output=(0, targets[i : i + 1]))
        for i in range(4)
    }
    kaldi.ark("egs.ark", examples)


def _shards():
    files = [_file(picture(24, 20, i), optimize=True) for i in range(7)]
    for name in "shard.tar", "shard.tar.gz":
        write_tar(name, range(7), files.__getitem__)
    write_tfrecord("shard.tfrecord", range(7), files.__getitem__)
    pq.write_table(pa.table({"image": files, "label": range(7)}), "a.parquet", row_group_size=2)
    write_lmdb(Path("lmdb"), map(encoded_datum, files, range(7)))
    Path("lmdb/lock.mdb").unlink(missing_ok=True)
    Path("photos.csv").write_text("path,label\ncat/0.jpg,cat\ndog/2.jpg,dog\ndog/3.jpg,dog\n")


def _targets():
    for write_set in annotated.coco, annotated.yolo, annotated.voc:
        write_set(Path(write_set.__name__))
    scans = numbers((3, 1, 6, 7, 8))
    write("volumes.h5", scan=scans, organs=(scans > scans.mean()).astype(np.uint8))

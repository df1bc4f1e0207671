"""Writes the inputs of the native programs, with the generators of the Python tests.

Usage: make_inputs.py FOLDER, with tests/ on the module path.
"""

import gzip
import itertools
import sys
from pathlib import Path

import h5py
import numpy as np
import seeds

from support.data import encode, picture, write_rec
from support.image_files import small_files
from support.jpegs import jpeg
from support.shards import write_examples, write_members
from support.tables import KALDI, Writer

COUNT = 24
OTHER_FORMATS = ["PNG", "TIFF, deflate", "BMP", "WebP, animated", "GIF", "AVIF", "JPEG 2000"]
OTHER_FORMATS += ["JPEG, 12 bits"]


def photos():
    """Images of many kinds, of which three are bad."""
    files = [*list(seeds.jpeg_seeking())[:8], *map(small_files().get, OTHER_FORMATS)]
    files += list(seeds.images())[::7][: COUNT - 4 - len(files)]
    whole = encode(picture(90, 70))
    return [*files, whole[: len(whole) * 2 // 3], b"", b"<html>", whole]


def write_images(folder):
    files = photos()
    records = write_rec(folder / "photos.rec", files).read_bytes()
    (folder / "holed.rec").write_bytes(records[:100] + records[107:])
    write_rec(folder / "eight.rec", files[:8])
    # Large enough for the disk cache, and the first for its entry points.
    grainy = [picture(260 - 25 * seed, 130, seed, noise=60) for seed in range(6)]
    kinds = [("444", 97), ("420", 90, 3), ("422", 90, 0, True)]
    write_rec(folder / "large.rec", [jpeg(grainy[i], *kinds[i % 3]) for i in range(6)])
    write_rec(folder / "one.rec", [b"bytes"])
    for number, file in enumerate(files):
        (folder / f"{number}.jpg").write_bytes(file)
    (folder / "photos.lst").write_text("".join(f"{i}\t{i}\t{i}.jpg\n" for i in range(COUNT + 1)))


def write_shards(folder):
    files = photos()
    members = [((f"{n}.jpg", file), (f"{n}.cls", b"%d" % n)) for n, file in enumerate(files)]
    write_members(folder / "photos.tar", itertools.chain(*members))
    (folder / "photos.tgz").write_bytes(gzip.compress((folder / "photos.tar").read_bytes()))
    write_examples(folder / "photos.tfrecord", ({"jpg": f, "cls": n} for n, f in enumerate(files)))


def write_arrays(path):
    pixels = np.stack([picture(14, 9, seed) for seed in range(COUNT)])
    with h5py.File(path, "w") as file:
        file["label"], file["plain"] = np.arange(COUNT), pixels
        file["mask"] = pixels[..., 0].astype("i4")
        file["boxes"] = np.tile(np.float32([[1, 2, 8, 7], [0, 0, 20, 3]]), (COUNT, 1, 1))
        file["points"] = pixels[:, :2, :5].astype("f4") / 20
        gzip = file.create_dataset("gzip", data=pixels, chunks=(4, 5, 14, 3), compression="gzip")
        gzip.id.write_direct_chunk((8, 0, 0, 0), b"no gzip")
        floats = pixels[..., 0].astype(">f4")
        options = {"compression": "lzf", "shuffle": True, "fletcher32": True}
        file.create_dataset("lzf", data=floats, chunks=(5, 4, 9), **options)
        file.create_dataset("scaled", data=floats[:, 0].astype("i4"), chunks=(3, 5), scaleoffset=0)
        encoded = file.create_dataset("encoded", (COUNT,), h5py.vlen_dtype("u1"))
        for row, content in enumerate(photos()):
            encoded[row] = np.frombuffer(content, "u1")


def write_tables(folder):
    """Each has one bad sample."""
    lines = [f"{i // 3} |x {i} 0.5 {'2x' if i == 7 else 2} |y {i % 5}:1\n" for i in range(90)]
    (folder / "table.ctf").write_text("".join(lines))
    writer, labels = Writer(), np.eye(3, dtype="f4")
    examples = {
        f"eg{i}": writer.example(input=(0, np.full((1 + i % 4, 2), i, "f4")), output=(0, labels))
        for i in range(COUNT)
    }
    writer.ark(folder / "egs.ark", {**examples, "cut": examples["eg1"][:-20]})
    ark = (KALDI / "feats.method2.ark").read_bytes()
    (folder / "feats.ark").write_bytes(ark)
    start = ark.index(b" ") + 1
    places = [f"{start}[0:{i % 3}]" for i in range(COUNT)] + [start + 9]
    (folder / "feats.scp").write_text(
        "".join(f"u{i} feats.ark:{place}\n" for i, place in enumerate(places))
    )


def main(folder):
    seeds.write_seeds(folder / "seeds")
    (folder / "data").mkdir(exist_ok=True)
    write_images(folder / "data")
    write_shards(folder / "data")
    write_arrays(folder / "data" / "arrays.h5")
    write_tables(folder / "data")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

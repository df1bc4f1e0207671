"""The files that the manual's code expects in its working directory."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from support.caffe import BlobProto, encoded_datum, write_lmdb
from support.data import encode, picture, write_rec
from support.examples import run_here
from support.shards import write_webdataset

SAMPLES, CLASSES, SHARDS = 64, 4, 4


def write_files(folder: Path):
    pictures = [picture(300 + i % 5, 260, seed=i) for i in range(SAMPLES)]
    files, labels = [*map(encode, pictures)], [i % CLASSES for i in range(SAMPLES)]
    masks = [(pixels[..., 0] > 128).astype(np.uint8) for pixels in pictures]
    for name in ("train.rec", "val.rec"):
        write_rec(folder / name, files, labels)
    for name in ("masks", "data", *(f"photos/class{label}" for label in range(CLASSES))):
        (folder / name).mkdir(parents=True)
    for i in range(SAMPLES):
        (folder / f"photos/class{labels[i]}/{i}.jpg").write_bytes(files[i])
        Image.fromarray(masks[i]).save(folder / f"masks/{i}.png")

    for shard in range(SHARDS):
        own = range(shard, SAMPLES, SHARDS)
        members = [{"__key__": str(i), "jpg": files[i], "cls": labels[i]} for i in own]
        write_webdataset(folder / f"data/train-{shard:04}.tar", members)
        rows = [{"image": {"bytes": files[i], "path": None}, "label": labels[i]} for i in own]
        pq.write_table(pa.Table.from_pylist(rows), folder / f"data/train-{shard}.parquet")
    write_rec(folder / "data/train.rec", files, labels)
    boxes = np.float32([[20, 30, 200, 210]])
    scenes = [
        {"__key__": str(i), "jpg": files[i], "seg.png": masks[i], "boxes.npy": boxes}
        for i in range(SAMPLES)
    ]
    write_webdataset(folder / "scenes.tar", scenes)

    write_lmdb(folder / "train_lmdb", map(encoded_datum, files, labels))
    mean = BlobProto(num=1, channels=3, height=4, width=4, data=[120] * 48)
    (folder / "mean.binaryproto").write_bytes(mean.SerializeToString())
    run_here("draw_shapes.py", folder / "shapes", "--count", 8)

"""Trains a small network with MXNet's `Module.fit`, fed by safeio's `ImageRecordIter`.

It needs `pip install mxnet==1.9.1 "numpy<1.24"`, and makes its own data: noisy stripes that run
across, run down or form a grid.
"""

import tempfile
from pathlib import Path

import mxnet as mx
import numpy as np

import safeio

CLASSES = 3


def write_records(path: Path, count: int, seed: int) -> Path:
    random = np.random.default_rng(seed)
    with safeio.recordio.MXIndexedRecordIO(path.with_suffix(".idx"), path, "w") as records:
        for key in range(count):
            label = key % CLASSES
            down, across = np.sin(np.mgrid[:40, :48] * random.uniform(0.5, 0.9) + key)
            pattern = (down, across, down * across)[label][..., None] * random.uniform(40, 90, 3)
            image = (128 + pattern + random.normal(0, 15, pattern.shape)).clip(0, 255)
            header = safeio.recordio.IRHeader(0, label, key, 0)
            records.write_idx(key, safeio.recordio.pack_img(header, image.astype(np.uint8)))
    return path


def network() -> mx.sym.Symbol:
    net = mx.sym.Convolution(mx.sym.var("data"), kernel=(5, 5), stride=(2, 2), num_filter=12)
    net = mx.sym.Pooling(mx.sym.relu(net), global_pool=True, pool_type="avg")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=CLASSES), name="softmax")


def main() -> None:
    mx.random.seed(0)
    common = {"data_shape": (3, 32, 32), "batch_size": 24, "scale": 1 / 64}
    common |= {"mean_r": 128, "mean_g": 128, "mean_b": 128}
    with tempfile.TemporaryDirectory() as folder:
        # The only change from an MXNet script: this was mx.io.ImageRecordIter.
        train = safeio.io.ImageRecordIter(
            path_imgrec=write_records(Path(folder, "train.rec"), 300, seed=0),
            shuffle=True,
            rand_crop=True,
            rand_mirror=True,
            brightness=0.1,
            **common,
        )
        val = safeio.io.ImageRecordIter(
            path_imgrec=write_records(Path(folder, "val.rec"), 96, seed=1), **common
        )
        model = mx.mod.Module(network())
        model.fit(
            train,
            num_epoch=6,
            initializer=mx.init.Xavier(),
            optimizer="adam",
            optimizer_params={"learning_rate": 0.02},
        )
        [(_, accuracy)] = model.score(val, "acc")
    print(f"validation accuracy: {accuracy:.3f}")


if __name__ == "__main__":
    main()

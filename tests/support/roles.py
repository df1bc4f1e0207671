"""Samples with several fields, in HDF5 files that h5py writes."""

import tempfile
from pathlib import Path

import h5py
import numpy as np

import safeio

ROLES = {name: name for name in ("image", "mask", "boxes", "keypoints", "volume", "volume_mask")}
ROLES["labels"] = "per_box"


def write_fields(path, **fields):
    """A list of bytes, or of arrays with one axis, becomes a dataset of varying length."""
    with h5py.File(path, "w") as file:
        for name, rows in fields.items():
            if isinstance(rows, list):
                rows = [np.frombuffer(r, np.uint8) if isinstance(r, bytes) else r for r in rows]
                dataset = file.create_dataset(name, (len(rows),), h5py.vlen_dtype(rows[0].dtype))
                for i, row in enumerate(rows):
                    dataset[i] = row
            else:
                file[name] = rows
    return safeio.HDF5Source(path, list(fields))


def through(transforms, count=1, options=None, **sample):
    """A batch of `count` draws for one sample, whose fields are named for their roles."""
    with tempfile.TemporaryDirectory() as folder:
        rows = {name: [v] if isinstance(v, bytes) else v[None] for name, v in sample.items()}
        source = write_fields(Path(folder) / "one.h5", **rows)
        options = {
            "roles": {name: ROLES[name] for name in sample if name in ROLES},
            "layout": "NHWC",
            "threads": 1,
            "seed": 0,
            **(options or {}),
        }
        with safeio.Loader(
            source, count, sampler=[0] * count, transforms=transforms, **options
        ) as loader:
            return next(iter(loader))

"""Where each release's recording lies, and how results are compared with it."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).resolve().parents[1] / "data" / "stored"
RECORDINGS = sorted(STORED.glob("*/recorded"))


def here(name):
    """An input's path. Pickles hold absolute paths, and this one is right on any machine, once the
    working directory is the recording's `inputs`."""
    return f"/proc/self/cwd/{name}"


def entries(file):
    """(recording, name, what was recorded) for each entry of that file in each recording."""
    return [
        pytest.param(folder, name, value, id=f"{folder.parent.name}: {name}")
        for folder in RECORDINGS
        for name, value in json.loads((folder / file).read_text()).items()
    ]


def digest(value):
    return hashlib.sha256(json.dumps(_plain(value)).encode()).hexdigest()[:16]


def digest_batches(batches):
    """Two digests, so that a failure says whether the order or the values changed."""
    batches = list(batches)
    assert batches, "a case must give something"
    return {
        "order": digest([[b.index, getattr(b, "key", None), b.pad] for b in batches]),
        "values": digest([_values(b) for b in batches]),
    }


def _values(batch):
    if hasattr(batch, "provide_data"):
        return [batch.data, batch.label]
    return [batch.fields, list(batch), batch.lengths]


def _plain(value):
    if type(value).__module__ == "torch":
        import torch

        bits = value.contiguous().view(-1).view(torch.uint8).numpy()
        return [str(value.dtype), value.shape, hashlib.sha256(bits.tobytes()).hexdigest()]
    if isinstance(value, np.ndarray | np.generic):
        return [value.dtype.name, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, Mapping):
        return [[key, _plain(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.hex() if isinstance(value, bytes) else value

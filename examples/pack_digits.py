"""Packs scikit-learn's 8x8 handwritten digits as train.rec and val.rec, for the other examples.

python examples/pack_digits.py digits
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from safeio import recordio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    digits = load_digits()
    images = np.rint(digits.images * (255 / 16)).astype(np.uint8)
    keys = np.random.default_rng(0).permutation(len(images)).tolist()
    held_out = len(keys) // 5
    for name, part in (("val", keys[:held_out]), ("train", keys[held_out:])):
        rec = folder / f"{name}.rec"
        with recordio.MXIndexedRecordIO(rec.with_suffix(".idx"), rec, "w") as writer:
            for key in part:
                header = recordio.IRHeader(0, int(digits.target[key]), key, 0)
                writer.write_idx(key, recordio.pack_img(header, images[key], 3, ".png"))
        print(f"{rec}: {len(part)} images")


if __name__ == "__main__":
    main()

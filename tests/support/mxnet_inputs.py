"""Inputs for MXNet's iterators, made without safeio."""

import struct

import numpy as np

from support.data import encode, picture, write_rec

COLOURS = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255]], np.uint8)


def write_images(folder, count, labels=None):
    """PNGs, with all.lst, all.rec and all.idx for them. Returns entries for `imglist`."""
    labels = [[i] for i in range(count)] if labels is None else labels
    files = [encode(picture(40 + 3 * i, 50 - i, seed=i), ".png") for i in range(count)]
    for i, file in enumerate(files):
        (folder / f"{i}.png").write_bytes(file)
    entries = [[*label, f"{i}.png"] for i, label in enumerate(labels)]
    lines = ("\t".join(map(str, [i, *entry])) + "\n" for i, entry in enumerate(entries))
    (folder / "all.lst").write_text("".join(lines))
    write_rec(folder / "all.rec", files, [row if len(row) > 1 else row[0] for row in labels])
    return entries


def box_labels(count):
    """Packed labels with an extra in the header and in each object, and some empty boxes."""
    random, labels = np.random.default_rng(0), []
    for i in range(count):
        starts = random.uniform(0, 0.5, (1 + i % 3, 2))
        boxes = np.hstack([starts, starts + random.uniform(0.2, 0.5, starts.shape)]).round(3)
        objects = [[kind, *box, 70 + i] for kind, box in enumerate(boxes.tolist())]
        empty = [9, 0.5, 0.5, 0.5, 0.7, 0] * (i % 2)
        labels.append([3, 6, 100 + i, *empty, *(n for row in objects for n in row)])
    return labels


def write_painted(path, count):
    """Black 96x64 images with a box of each of COLOURS, side by side. A class is its channel."""
    random, files, labels = np.random.default_rng(0), [], []
    for _ in range(count):
        image, label = np.zeros((64, 96, 3), np.uint8), [2, 5]
        for kind, colour in enumerate(COLOURS):
            x, y = 32 * kind + random.integers(0, 12), random.integers(0, 36)
            image[y : y + 24, x : x + 18] = colour
            label += [kind, x / 96, y / 64, (x + 18) / 96, (y + 24) / 64]
        files.append(encode(image, ".png"))
        labels.append(label)
    return write_rec(path, files, labels)


def idx_bytes(array):
    return (
        bytes([0, 0, 8, array.ndim])
        + struct.pack(f">{array.ndim}I", *array.shape)
        + array.tobytes()
    )


def epochs(iterator, count=1):
    """For each epoch, each batch as (data arrays, label arrays, pad)."""
    result = []
    for _ in range(count):
        result.append(
            [
                ([a.asnumpy() for a in b.data], [a.asnumpy() for a in b.label], b.pad)
                for b in iterator
            ]
        )
        iterator.reset()
    return result


def labels_of(iterator, count=1):
    """For each epoch, each batch as (labels, pad)."""
    return [[(label[0].tolist(), pad) for _, label, pad in run] for run in epochs(iterator, count)]

"""Flips single bits in a file of each image format: python -m image.bit_flips [FLIPS].

It prints the rows of the table in docs/reliability.md.
"""

import sys
from collections import Counter

import numpy as np

import safeio
from safeio import _core
from safeio._base.limits import native_limits
from support.image_files import small_files

LIMITS = native_limits(safeio.Limits(pixels=1 << 18, chunk_bytes=1 << 24))


def flipped(file, bit):
    changed = bytearray(file)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def outcome(file, expected):
    try:
        _core.decode(file, 0, False, False, LIMITS)
        pixels, notices = _core.decode_deep(file, False, LIMITS)
    except safeio.DataError:
        return "refused"
    if np.array_equal(pixels, expected):
        return "harmless"
    return "warned" if notices else "unnoticed"


def sweep(file, flips):
    """The outcome for each of the bits, of which half lie among the headers."""
    random = np.random.default_rng(0)
    expected = _core.decode_deep(file, False, LIMITS)[0]
    bits = [random.integers(0, 8 * min(len(file), end), flips // 2) for end in (300, len(file))]
    return [(bit, outcome(flipped(file, bit), expected)) for bit in np.concatenate(bits).tolist()]


def main(flips=500):
    for name, file in small_files().items():
        counts = Counter(result for _, result in sweep(file, flips))
        told = counts["refused"] + counts["warned"]
        numbers = (counts.total(), counts["harmless"], told, counts["unnoticed"])
        print(f"| {name} |", *(f"{number:,} |" for number in numbers), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

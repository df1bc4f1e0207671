"""Decodes a file of each format under ever higher address-space limits, until one is enough.

It prints, as JSON, all the ways in which that ended for each format.
"""

import ctypes
import json
import resource
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import safeio
from support.codecs import decode_deep
from support.image_files import small_files

M_MMAP_THRESHOLD = -3
UNLIMITED = resource.getrlimit(resource.RLIMIT_AS)
LIBC = ctypes.CDLL(None)
LIBC.malloc.restype = ctypes.c_void_p


@contextmanager
def little_memory(spare):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    try:
        resource.setrlimit(resource.RLIMIT_AS, (used, UNLIMITED[1]))
        while LIBC.malloc(1 << 15):  # What the heap has free would serve beyond the limit.
            pass
        resource.setrlimit(resource.RLIMIT_AS, (used + spare, UNLIMITED[1]))
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, UNLIMITED)


def outcome(file, spare, expected):
    limits = safeio.Limits(scans=100 + spare)  # Other limits get a decoder with no memory yet.
    decode_deep(b"P5 1 1 255 a", limits)
    try:
        with little_memory(spare):
            pixels = decode_deep(file, limits)
    except MemoryError:
        return "MemoryError"
    except safeio.DataError as error:
        return str(error)
    return "decoded" if np.array_equal(pixels, expected) else "wrong pixels"


def main():
    # Large blocks then go back to the system, and do not serve the next attempt.
    LIBC.mallopt(M_MMAP_THRESHOLD, 1 << 14)
    outcomes = {}
    for name, file in small_files(320, 240).items():
        expected, found = decode_deep(file), set()
        for spare in range(0, 64 << 20, 64 << 10):
            found.add(outcome(file, spare, expected))
            if "decoded" in found:
                break
        outcomes[name] = sorted(found)
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main()

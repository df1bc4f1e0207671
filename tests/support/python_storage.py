"""Serves a folder's files as test://name, from Python."""

import threading
import time
import weakref
from pathlib import Path

from safeio import _core
from safeio._formats.source import Source


class Store:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.delay, self.failure, self.alter = 0, None, bytes
        self.flowing = threading.Event()
        self.flowing.set()
        self.waiting, self.most_waiting, self.threads = [], 0, set()
        self.objects = weakref.WeakSet()

    def open(self, url, count, timeout):
        self.objects.add(made := Stored(self, self.folder / url.removeprefix("test://")))
        return made


class Stored:
    cache_key, version = b"", "first"

    def __init__(self, store, path):
        self.store, self.data = store, path.read_bytes()
        self.size = len(self.data)

    def read_into(self, offset, into, timeout):
        store = self.store
        store.threads.add(Path("/proc/thread-self/comm").read_text().strip())
        store.waiting.append(self)
        store.most_waiting = max(store.most_waiting, len(store.waiting))
        store.flowing.wait()
        time.sleep(store.delay)
        store.waiting.pop()
        if store.failure:
            raise store.failure
        into[:] = store.alter(self.data[offset : offset + len(into)])


def open_url(kind):
    """A source on one of the files of `bad_storage.write_all`."""
    url, limits = f"test://{kind}".encode(), _core.Limits()
    if kind == "rec":
        labels = _core.LabelOptions(None, None)
        return Source(_core.recordio.RecordSource([(url, url + b".idx")], labels, limits), None)
    axes = [0] if kind == "varying" else [0, 1]
    field = _core.hdf5.FieldSpec(b"x", b"x", [url], axes, "int32", unpack=True)
    return Source(_core.hdf5.HDF5Source([field], 2**24, limits), None)

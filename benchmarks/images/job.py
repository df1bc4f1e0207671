"""A prepared data set, and one row's work on it. Imported in every peer's environment."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.images.workloads import Row, Workload
from benchmarks.measure import proc_field


class UnsupportedError(Exception):
    """The library cannot do this workload."""


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Give a scratch name that becomes ``path`` on success, so no half-made data is reused."""
    scratch = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


@dataclass(frozen=True)
class DataSet:
    """The same encoded images twice over: as a .rec with its .idx, and as class folders."""

    root: Path

    @property
    def rec(self) -> Path:
        return self.root / "data.rec"

    @property
    def idx(self) -> Path:
        return self.root / "data.idx"

    @property
    def folder(self) -> Path:
        return self.root / "files"

    def files(self) -> list[Path]:
        """The image files, in the order of the records."""
        return sorted(self.folder.glob("*/*"))

    def load_into_page_cache(self, files: bool) -> None:
        """Read the packed files, and optionally the loose ones, so that no row starts cold."""
        for path in [*self.root.glob("data.*"), *(self.files() if files else ())]:
            with path.open("rb", buffering=0) as file:
                while file.read(1 << 18):
                    pass

    def __len__(self) -> int:
        return self.idx.read_text().count("\n")


@dataclass(frozen=True)
class Job:
    workload: Workload
    row: Row
    data: DataSet
    cpus: int

    @property
    def threads(self) -> int:
        return 1 if self.row.one_thread else self.cpus

    @property
    def cache_dir(self) -> Path:
        return self.data.root / self.row.name

    def cache_space(self) -> float:
        """What `cache_dir` takes on the disk, folders included, as a multiple of the records."""
        blocks = sum(path.stat().st_blocks for path in self.cache_dir.rglob("*"))
        return 512 * blocks / self.data.rec.stat().st_size

    def rec(self) -> Path:
        """The file to read. A cold row has its own copy, which no other row warms."""
        if not self.row.cold:
            return self.data.rec
        copy = self.data.root / f"{self.row.name}.rec"
        if not copy.exists():
            shutil.copyfile(self.data.idx, copy.with_suffix(".idx"))
            with creating(copy) as scratch:
                shutil.copyfile(self.data.rec, scratch)
        return copy

    def epochs(self) -> Iterator[None]:
        """Yield before each epoch, for ever; for a cold row, after evicting its file."""
        while not self.row.cold:
            yield
        while True:
            with self.rec().open("rb") as file:
                os.fsync(file.fileno())  # Dirty pages are not evicted.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            before = _bytes_from_storage()
            yield
            if _bytes_from_storage() - before < self.rec().stat().st_size / 4:
                raise UnsupportedError("this file system does not show reads from storage")


def _bytes_from_storage() -> int:
    return int(proc_field("/proc/self/io", "read_bytes") or 0)

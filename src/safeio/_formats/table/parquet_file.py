"""One Parquet file. Our storage moves exactly the bytes that are wanted; pyarrow decodes them."""

from __future__ import annotations

import contextlib
import io
import os
import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._storage.files import at_once
from safeio._storage.urls import is_url
from safeio.errors import FormatError, MissingFileError, SafeIOError, StorageError

SIGNATURE = b"PAR1"
_ENCRYPTED = b"PARE"
_TAIL = 4096  # What is read in the hope that it holds the footer.
_FEW_GROUPS = 64  # The footer of so many is quickly parsed again.
_GROUP_COST, _CELL_COST = 4096, 24  # In bytes, beside the values.
_BATCH_BYTES = 1 << 28  # Arrow's offsets have 32 bits.
_LARGEST_REQUEST = 16 << 20  # One connection to a store gives about 100 MB a second.


class Files(_core.memory.Files):
    def __reduce__(self) -> tuple[Any, ...]:
        return Files, ()


class Groups(NamedTuple):
    """The row groups that have rows.

    Attributes:
        sizes: The memory that the wanted columns take.
        values: For each wanted column of lists, how many numbers and empty cells it has.
    """

    numbers: NDArray[np.int64]
    rows: NDArray[np.int64]
    sizes: NDArray[np.int64]
    values: dict[str, NDArray[np.int64]]


class ParquetFile:
    """Safe across threads and fork, once it is surveyed.

    Attributes:
        checksum: Of the file's end, which tells it from another.
    """

    __slots__ = ("_files", "_footer", "_footer_size", "_number", "_size", "checksum", "path")

    def __init__(self, files: Files, path: str) -> None:
        self.path, self._files = path, files
        self._number, self._size = files.add(os.fsencode(path))
        tail = self._bytes(max(self._size - _TAIL, 0), self._size).to_pybytes()
        self._footer_size = int.from_bytes(tail[-8:-4], "little") + 8
        if not tail.endswith(SIGNATURE) or self._footer_size > self._size - len(SIGNATURE):
            raise self._no_footer(tail)
        if self._footer_size > len(tail):
            start = self._size - self._footer_size
            tail = self._bytes(start, self._size - len(tail)).to_pybytes() + tail
        self.checksum = zlib.crc32(tail)
        self._footer: Any = tail[-self._footer_size :]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Unopened, (self._files, self.path, self.checksum)

    def survey(self, names: Collection[Any] | None) -> tuple[Any, Groups]:
        """The schema, and the groups as far as these columns go. Call it once, before `read`."""
        with self._damage("the Parquet file's footer is damaged", "copy or write it again"):
            metadata = self._metadata()
            schema = metadata.schema.to_arrow_schema()
            if b"huggingface" in (own := metadata.metadata or {}):
                schema = schema.with_metadata({b"huggingface": own[b"huggingface"]})
            else:
                schema = schema.remove_metadata()
            groups = _groups(metadata, _leaves(schema, schema.names if names is None else names))
        # So that memory doesn't grow with the files, a footer is kept only if it would be dear to
        # read it again with each group.
        if 50 * self._footer_size * len(groups.rows) < groups.sizes.sum():
            self._footer = None
        elif len(groups.rows) > _FEW_GROUPS:
            self._footer = metadata
        return schema, groups

    def read(self, group: int, names: Sequence[str], size: int) -> Any:
        """An Arrow table of a group that takes `size` bytes. Damage is a FormatError."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        with self._damage(f"row group {group} of the Parquet file is damaged"):
            metadata = self._metadata()
            own, leaves = (
                metadata.row_group(group),
                _leaves(metadata.schema.to_arrow_schema(), names),
            )
            chunks = {leaf.number: own.column(leaf.number) for leaf in leaves}
            pieces = {start: self._bytes(start, end) for start, end in _ranges(chunks.values())}
            file = pq.ParquetFile(
                _Fetched(self, pieces),
                metadata=metadata,
                pre_buffer=False,
                page_checksum_verification=True,
                # Spelled out, repeated values could take any multiple of the group's size.
                read_dictionary=[n for n, chunk in chunks.items() if _may_repeat(chunk)],
            )
            step = max(own.num_rows * _BATCH_BYTES // max(size, _BATCH_BYTES), 1)
            batches = list(file.iter_batches(step, [group], list(names), use_threads=False))
            if (rows := sum(map(len, batches))) != own.num_rows:
                raise ValueError(f"it has {rows:,} rows, and not {own.num_rows:,}")
            return pa.Table.from_batches(batches)

    def _metadata(self) -> Any:
        import pyarrow as pa
        import pyarrow.parquet as pq

        footer = self._footer
        if footer is None:
            footer = self._bytes(self._size - self._footer_size, self._size)
        if isinstance(footer, pq.FileMetaData):
            return footer
        return pq.ParquetFile(pa.BufferReader(footer)).metadata

    def _bytes(self, start: int, end: int) -> Any:
        import pyarrow as pa

        if not 0 <= start <= end <= self._size:
            raise ValueError("a column lies outside the file")
        buffer = pa.allocate_buffer(end - start)  # Arrow's pool spares the faults of fresh pages.
        step = _LARGEST_REQUEST if is_url(self.path) else max(buffer.size, 1)

        def read(at: int) -> None:
            self._files.read_into(self._number, start + at, memoryview(buffer)[at : at + step])

        at_once(read, range(0, buffer.size, step))
        return buffer

    def _no_footer(self, tail: bytes) -> FormatError:
        if tail.endswith(_ENCRYPTED):
            return FormatError("the Parquet file is encrypted", path=self.path, hint="decrypt it")
        start = self._bytes(0, min(self._size, _TAIL)).to_pybytes()
        if not start.startswith(SIGNATURE):
            found = _core.describe(start)
            return FormatError(f"expected a Parquet file, but found {found}", path=self.path)
        return FormatError(
            "the Parquet file is damaged or cut short: it has no footer",
            path=self.path,
            hint="copy or write it again",
        )

    @contextlib.contextmanager
    def _damage(self, cause: str, hint: str | None = None) -> Iterator[None]:
        """Faults of storage are safeio's own errors, so all others are of the bytes."""
        import pyarrow as pa

        try:
            yield
        except (SafeIOError, MemoryError):
            raise
        except (pa.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
            why = " ".join(str(error).split())
            raise FormatError(f"{cause}: {why}", path=self.path, hint=hint) from None


class _Unopened:
    """A file in another process, where it is opened only if it is read."""

    def __init__(self, files: Files, path: str, checksum: int) -> None:
        self._files, self.path, self.checksum = files, path, checksum
        self._file: ParquetFile | None = None

    def read(self, group: int, names: Sequence[str], size: int) -> Any:
        self._file = self._file or self._open(names)
        return self._file.read(group, names, size)

    def _open(self, names: Sequence[str]) -> ParquetFile:
        with contextlib.suppress(FormatError, MissingFileError):  # No row is at fault for these.
            if (file := ParquetFile(self._files, self.path)).checksum == self.checksum:
                file.survey(names)
                return file
        raise StorageError(
            "the file is missing here, or is not the one that the source was opened on",
            path=self.path,
            hint="every machine must reach the same files by the same paths",
        )


class _Fetched(io.RawIOBase):
    """The file as pyarrow sees it. Only for very old writers does it ask for more than `pieces`."""

    def __init__(self, file: ParquetFile, pieces: dict[int, Any]) -> None:
        self._file, self._pieces, self._at = file, pieces, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._file._size)[whence]
        return self._at

    def read(self, size: int = -1) -> Any:
        start, end = self._at, min(self._at + size, self._file._size)
        self._at = end
        for first, piece in self._pieces.items():
            if first <= start <= end <= first + piece.size:
                return piece[start - first : end - first]
        return self._file._bytes(start, end)


class _Leaf(NamedTuple):
    """A column as Parquet stores it. `width` is that of a number in memory, or 0."""

    number: int
    name: str
    width: int
    in_list: bool


def _leaves(schema: Any, names: Collection[Any]) -> list[_Leaf]:
    import pyarrow as pa

    def inside(kind: Any, in_list: bool) -> Iterator[tuple[int, bool]]:
        kind = getattr(kind, "storage_type", kind)
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        if not kind.num_fields:
            is_number = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
            yield (-(-kind.bit_width // 8) if is_number and kind != pa.null() else 0), in_list
        for child in range(kind.num_fields):
            yield from inside(kind.field(child).type, in_list or not pa.types.is_struct(kind))

    wanted = set(names)
    every = [(field.name, *leaf) for field in schema for leaf in inside(field.type, False)]
    return [_Leaf(number, *leaf) for number, leaf in enumerate(every) if leaf[0] in wanted]


def _groups(metadata: Any, leaves: list[_Leaf]) -> Groups:
    found: list[tuple[int, int, int]] = []
    values: dict[str, list[int]] = {leaf.name: [] for leaf in leaves if leaf.in_list}
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        rows, size = group.num_rows, _GROUP_COST
        if rows == 0:
            continue
        for leaf in leaves:
            chunk = group.column(leaf.number)
            count, stored = chunk.num_values, chunk.total_uncompressed_size
            if not 0 < rows <= count or stored < 0 or (count > rows and not leaf.in_list):
                raise ValueError(f"row group {number} has {count:,} values for {rows:,} rows")
            size += _CELL_COST * rows + (leaf.width * count or stored)
            if leaf.in_list:
                values[leaf.name].append(count)
        found.append((number, rows, size))
    numbers, counts, sizes = np.array(found, np.int64).reshape(-1, 3).T
    return Groups(numbers, counts, sizes, {n: np.array(v, np.int64) for n, v in values.items()})


def _may_repeat(chunk: Any) -> bool:
    return bool(chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page)


def _ranges(chunks: Collection[Any]) -> list[list[int]]:
    """The start and end of each request. A small gap costs less than another request."""
    gap = sum(chunk.total_compressed_size for chunk in chunks) // (32 * len(chunks)) + 256
    ranges: list[list[int]] = []
    for start, size in sorted((_start(chunk), chunk.total_compressed_size) for chunk in chunks):
        if ranges and start <= ranges[-1][1] + gap:
            ranges[-1][1] = max(ranges[-1][1], start + size)
        else:
            ranges.append([start, start + size])
    return ranges


def _start(chunk: Any) -> int:
    data: int = chunk.data_page_offset
    return min(chunk.dictionary_page_offset or data, data)

"""The classes and functions of `mx.recordio`."""

from __future__ import annotations

import os
import struct
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from safeio import _core
from safeio._base.arguments import Path, one_of, path_text, whole_number
from safeio._base.limits import Limits
from safeio._compat.mxnet.decoding import decode
from safeio._formats.recordio.header import Checksum, make_header, read_header, with_checksum
from safeio._formats.recordio.reader import RecordReader
from safeio._formats.recordio.writer import RecordWriter, readable_path, writer_of
from safeio._outputs.mxnet_arrays import to_image, to_numpy
from safeio._storage.paths import existing_path
from safeio.errors import ConfigError, DataError

_JPEG_QUALITY, _PNG_COMPRESSION = 1, 16  # OpenCV's codes.
_Self = TypeVar("_Self", bound="MXRecordIO")
_Bytes = bytes | bytearray | memoryview


class MXRecordIO:
    """Reads or writes the records of a .rec file in order.

    A reader is safe across threads, fork and pickling. A written file appears under its name on
    `close()`, or when the writer is dropped or the program ends well.

    Args:
        uri: The file's path.
        flag: "r" to read, or "w" to write.
    """

    def __init__(self, uri: Path, flag: str) -> None:
        self.uri = path_text("uri", uri)
        self.flag = one_of("flag", flag, ("r", "w"))
        self._folder = "" if os.path.isabs(self.uri) else os.getcwd()
        self._handle: RecordReader | RecordWriter | None = None
        self.open()

    @property
    def writable(self) -> bool:
        return self.flag == "w"

    @property
    def is_open(self) -> bool:
        return self._handle is not None

    def open(self) -> None:
        """Open the file at its start. For writing, that starts an empty file."""
        self.close()
        path = self._located(self.uri)
        if self.writable:
            self._handle = RecordWriter(path, self._index_path())
            self._closer = weakref.finalize(self, self._handle.close_unasked)
        else:
            self._handle = RecordReader(readable_path("uri", path))

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if isinstance(handle, RecordWriter):
            self._closer.detach()
            handle.close()

    def reset(self) -> None:
        """Go back to the first record. For writing, that starts an empty file."""
        self.open()

    def write(self, buf: _Bytes) -> None:
        """Append a record."""
        self._writer().write(_as_bytes("buf", buf))

    def read(self) -> bytes | None:
        """The next record, or None at the end. After an error, it goes on past the damage."""
        return self._reader().read()

    def tell(self) -> int:
        """The byte offset of the next record."""
        return self._writer().size if self.writable else self._reader().offset

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and isinstance(self._handle, RecordWriter):
            self._handle.discard()
            self._handle = None
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        if self.writable and self.is_open:
            raise ConfigError("an open writer cannot be pickled, since its copy would start afresh")
        return {**vars(self), "_handle": self.is_open, "_closer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _handle=None)
        if state["_handle"]:
            self.open()

    def _located(self, path: str) -> str:
        """A relative path keeps its meaning when the working directory changes."""
        moved = self._folder and self._folder != os.getcwd()
        return os.path.join(self._folder, path) if moved else path

    def _index_path(self) -> str | None:
        return None

    def _reader(self) -> RecordReader:
        if not isinstance(self._handle, RecordReader):
            raise ConfigError(f"{self.uri} is not open for reading")
        return self._handle

    def _writer(self) -> RecordWriter:
        if not isinstance(self._handle, RecordWriter):
            raise ConfigError(f"{self.uri} is not open for writing")
        return self._handle


class MXIndexedRecordIO(MXRecordIO):
    """Reads or writes the records of a .rec file by key.

    Args:
        idx_path: The path of the index.
        uri: The path of the records.
        flag: "r" to read, or "w" to write.
        key_type: What turns a key's text into the key: int or str.

    Attributes:
        keys: The keys, in the index's order.
        idx: Each key's byte offset.
    """

    def __init__(
        self, idx_path: Path, uri: Path, flag: str, key_type: Callable[[Any], Any] = int
    ) -> None:
        self.idx_path = path_text("idx_path", idx_path)
        self.key_type = key_type
        self.idx: dict[Any, int] = {}
        self.keys: list[Any] = []
        super().__init__(uri, flag)
        if not os.path.isabs(self.idx_path):
            self._folder = os.getcwd()

    def open(self) -> None:
        super().open()
        if self.writable:
            self.idx = self._writer().offsets
        elif writer := writer_of(self._located(self.uri)):
            self.idx = {self.key_type(key): at for key, at in writer.offsets.copy().items()}
        else:
            path = existing_path("idx_path", self._index_path())
            self.idx = self._reader().read_index(path, self.key_type)
        self.keys = list(self.idx)

    def seek(self, idx: Any) -> None:
        """Make the record with this key the next to be read."""
        self._reader().seek(self._offset(idx))

    def read_idx(self, idx: Any) -> bytes:
        """The record with this key."""
        try:
            return self._reader().read_at(self._offset(idx))
        except DataError as error:
            error.key = idx if isinstance(idx, str) else self.key_type(idx)
            error.hint = error.hint or f"if the file is sound, {self.idx_path} is not its index"
            raise

    def write_idx(self, idx: Any, buf: _Bytes) -> None:
        """Append a record under a new key."""
        try:
            key = self.key_type(idx)
        except (TypeError, ValueError):
            raise ConfigError(
                f"the key {idx!r} does not suit key_type", hint="pass key_type=str for names"
            ) from None
        text = str(key)
        if not text or text != text.strip() or any(c in text for c in "\t\r\n\0"):
            raise ConfigError(f"an index cannot hold the key {text!r}")
        self._writer().write(_as_bytes("buf", buf), key)
        self.keys.append(key)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "idx": {}, "keys": []}  # Opening reads them again.

    def _index_path(self) -> str:
        return self._located(self.idx_path)

    def _offset(self, key: Any) -> int:
        try:
            return self.idx[key.item() if hasattr(key, "item") else key]
        except KeyError:
            raise KeyError(
                f"no key {key!r} among the {len(self.idx):,} of {self.idx_path}"
            ) from None


class IRHeader(NamedTuple):
    """The header of an image record. `label` is a number, or an array of `flag` numbers."""

    flag: int
    label: Any
    id: int
    id2: int


def pack(header: IRHeader | Sequence[Any], s: _Bytes) -> bytes:
    """An image record of `header` and the bytes `s`. The flag is set from the label's size."""
    try:
        _, label, first_id, second_id = header
        start = make_header(label, first_id, second_id)
    except (TypeError, ValueError, OverflowError, struct.error) as error:
        raise ConfigError(
            f"header must be (flag, label, id, id2), with numbers for labels and whole ids from 0, "
            f"not {header!r} ({error})"
        ) from None
    record = start + _as_bytes("s", s)
    return with_checksum(record) if isinstance(second_id, Checksum) else record


def unpack(s: _Bytes) -> tuple[IRHeader, bytes]:
    """The header and the remaining bytes of an image record."""
    record = _as_bytes("s", s)
    header, end = read_header(record)
    return IRHeader(*header), record[end:]


def pack_img(
    header: IRHeader | Sequence[Any], img: Any, quality: int = 95, img_fmt: str = ".jpg"
) -> bytes:
    """An image record of `header` and an image, which is grey, BGR or BGRA as in OpenCV.

    Args:
        quality: 0 to 100 for a JPEG. For a PNG it is the compression, and more than 9 counts as 9.
        img_fmt: The format, as a file's extension.
    """
    quality, extension = whole_number("quality", quality), str(img_fmt).lower()
    options = []
    if extension in (".jpg", ".jpeg"):
        options = [_JPEG_QUALITY, min(quality, 100)]
    elif extension == ".png":
        options = [_PNG_COMPRESSION, min(quality, 9)]
    image = to_numpy(img)
    if image.dtype.kind in "if":  # OpenCV would do the same, but it takes fewer types.
        image = np.rint(image).clip(0, 255).astype(np.uint8)
    return pack(header, _core.mxnet.encode(to_image("img", image), extension, options))


def unpack_img(
    s: _Bytes, iscolor: int = -1, *, limits: Limits | None = None
) -> tuple[IRHeader, NDArray[np.uint8]]:
    """The header and the decoded image of a record: BGR or BGRA, or grey with two axes.

    Args:
        iscolor: 1 for colour or 0 for grey, both upright; -1 for the image as it is stored.
        limits: Ceilings on what the image may claim.
    """
    channels = {-1: 0, 0: 1, 1: 3}[one_of("iscolor", iscolor, (-1, 0, 1))]
    header, file = unpack(s)
    try:
        image = decode(file, channels, exif=channels != 0, bgr=True, limits=limits)
    except DataError as error:
        error.key = header.id
        raise
    return header, image[..., 0] if image.shape[2] == 1 else image


def _as_bytes(name: str, value: Any) -> bytes:
    try:
        return value if isinstance(value, bytes) else memoryview(value).tobytes()
    except TypeError:
        hint = "read() gives None at the end of the file" if value is None else None
        raise ConfigError(f"{name} must be bytes, not {type(value).__name__}", hint=hint) from None

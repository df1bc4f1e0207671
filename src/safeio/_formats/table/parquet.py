"""Parquet files, of which the wanted columns are read into memory."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from safeio._formats.optional import import_extra
from safeio._formats.probe import Probe
from safeio._formats.table.arrow import from_arrow
from safeio._formats.table.columns import Column
from safeio._formats.table.frames import Frame
from safeio._storage.paths import storage_error
from safeio.errors import FormatError, SchemaError

SIGNATURE = b"PAR1"


class ParquetFrame(Frame):
    def __init__(self, paths: list[str]) -> None:
        self._parquet = import_extra("pyarrow.parquet", "parquet", "reading Parquet")
        self._schemas, counts = [], [0]
        for path in paths:
            with self._opened(path) as file:
                self._schemas.append(file.schema_arrow)
                counts.append(file.metadata.num_rows)
        names = [name for name in self._schemas[0].names if not name.startswith("__index_level_")]
        super().__init__(paths, names, "")
        self.origins = list(zip(itertools.accumulate(counts), paths, strict=False))

    def column(self, name: Hashable, *, first: bool = False) -> Column:
        import pyarrow as pa

        parts = []
        for path, schema in zip(self.table, self._schemas, strict=True):
            if name not in schema.names:
                self._disagree(name, path, "is not in this file")
            with self._opened(path) as file:
                parts.append(file.read([name]).select([name]).replace_schema_metadata())
        try:
            whole = pa.concat_tables(parts, promote_options="permissive")
        except pa.ArrowException:
            odd = next(i for i, part in enumerate(parts) if part.schema != parts[0].schema)
            self._disagree(name, self.table[odd], f"is {parts[odd].schema.types[0]} in this file")
        return from_arrow(str(name), whole.column(0), first=first)

    def class_names(self, name: Hashable) -> list[str] | None:
        names, *others = (_hugging_face_names(schema, name) for schema in self._schemas)
        for path, other in zip(self.table[1:], others, strict=True):
            if other != names:
                self._disagree(name, path, "has other class names in this file")
        return names

    def kept(self, names: Sequence[Hashable]) -> Any:
        return self.table

    def _disagree(self, name: Hashable, path: str, how: str) -> None:
        raise SchemaError(
            f"the files disagree: the column {name!r}, of {self._schemas[0].field(name).type} in "
            f"{self.table[0]}, {how}",
            path=path,
            dataset=str(name),
            hint="pass only the files of one table",
        )

    @contextlib.contextmanager
    def _opened(self, path: str) -> Iterator[Any]:
        import pyarrow as pa

        if not (found := Probe(path)).start.startswith(SIGNATURE):
            raise FormatError(f"expected a Parquet file, but found {found}", path=path)
        try:
            with self._parquet.ParquetFile(path, page_checksum_verification=True) as file:
                yield file
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if isinstance(error, OSError) and error.errno:
                raise storage_error("read it", path, error) from None
            raise FormatError(
                f"the Parquet file is damaged or cut short: {str(error).strip()}",
                path=path,
                hint="copy or write it again",
            ) from None


def _hugging_face_names(schema: Any, name: Hashable) -> list[str] | None:
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][name]
        return [str(each) for each in feature["names"]]
    except (TypeError, LookupError, ValueError):
        return None

"""CSV, TSV and Parquet files, and tables in memory, for the tools."""

from __future__ import annotations

import re
import warnings
from typing import Any

from safeio._base.arguments import as_list
from safeio._formats.entry import SKIPPING, Format, Target
from safeio._formats.folder.class_folders import has_image_name
from safeio._formats.folder.source import FolderSource
from safeio._formats.probe import Probe
from safeio._formats.table.parquet_file import SIGNATURE
from safeio._formats.table.source import TableSource
from safeio.errors import DataError, MissingFileError


class Table(Format):
    name = "table"
    source = TableSource
    phrase = "a CSV or Parquet table"
    extensions = (".csv", ".tsv", ".parquet")

    def has_signature(self, file: Probe) -> bool:
        return file.start.startswith(SIGNATURE + b"\x15")

    def has_extension(self, file: Probe) -> bool:
        return super().has_extension(file) and not _is_image_list(file)

    def open(self, **arguments: Any) -> TableSource:
        """On the command line, a field is COLUMN or FIELD=COLUMN."""
        fields = arguments.pop("fields", None)
        if fields is not None and not isinstance(fields, dict):
            pairs = [str(field).partition("=") for field in as_list(fields)]
            fields = {field: column or field for field, _, column in pairs}
        return TableSource(arguments.pop("path"), fields, **arguments)

    def line_of(self, source: TableSource, position: int) -> int | None:
        return None if source._linenos is None else int(source._linenos[position])

    def remedy(self, target: Target, error: DataError) -> str:
        if error.record is None:
            return super().remedy(target, error)
        return f"correct or drop the row, {SKIPPING}"


def _is_image_list(file: Probe) -> bool:
    """Lists of images have gone by these extensions too, and stay what they were."""
    if not file.lines or _has_csv_header(file.lines):
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            FolderSource(file.path)
    except MissingFileError:  # It may yet be given a root.
        return not all("," in line or ";" in line for line in file.lines[:5])
    except DataError:
        return False
    return True


def _has_csv_header(lines: list[str]) -> bool:
    """Whether the first line that commas or semicolons divide comes before any image's name."""
    for line in lines:
        if any(has_image_name(cell.strip('"')) for cell in re.split(r"[\s,;]", line)):
            return False
        if re.search("[,;]", line) and not line.startswith("#"):
            return not any("\t" in other for other in lines)
    return False


ENTRIES = [Table()]

"""Parquet shards in Hugging Face's layout, whose images and labels tell their positions."""

from pathlib import Path

import numpy as np

from support.memory import shade

FIELDS = {"data": "image", "label": "label"}


def write_shards(folder, groups, padding=0, **options):
    """`groups` has a list for each file, of its row groups' sizes. Each image is followed by
    `padding` random bytes, and the column "unwanted" has as many."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    image = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    types = {"image": image, "unwanted": pa.binary(), "label": pa.int64(), "name": pa.string()}
    schema, random, done = pa.schema(types), np.random.default_rng(0), 0
    Path(folder).mkdir(exist_ok=True)
    files = [Path(folder, f"{number:03}.parquet").absolute() for number in range(len(groups))]
    for file, sizes in zip(files, groups, strict=True):
        with pq.ParquetWriter(file, schema, **options) as writer:
            for size in sizes:
                rows = range(done, done := done + size)
                columns = [
                    [{"bytes": shade(row) + random.bytes(padding), "path": None} for row in rows],
                    [random.bytes(padding) for _ in rows],
                    list(rows),
                    [f"kind {row % 3}" for row in rows],
                ]
                writer.write_table(pa.table(columns, schema=schema))
    return files


def spoil(file, group, leaf):
    """Overwrites the header of a column's first page."""
    import pyarrow.parquet as pq

    chunks = pq.read_metadata(file).row_group(group).to_dict()["columns"]
    (chunk,) = (chunk for chunk in chunks if chunk["path_in_schema"] == leaf)
    with open(file, "r+b") as opened:
        opened.seek(chunk["dictionary_page_offset"] or chunk["data_page_offset"])
        opened.write(b"\xff" * 12)

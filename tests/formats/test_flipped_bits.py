"""One flipped bit at a time, in a small file of each format of records, lists and tables.

Run as a script, it flips every bit, and prints the table in docs/reliability.md.
"""

import collections
import gzip
import json
import logging
import os
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest

import safeio
from safeio._tools.repair import rebuild_index
from support import annotated
from support.caffe import encoded_datum, raw_datum, write_lmdb
from support.data import (
    encode,
    image_record,
    picture,
    run_python,
    with_checksum,
    write_payloads,
)
from support.shards import Tars, TFRecords
from support.tables import KALDI, Writer

FLIPS = 500
OUTCOMES = ["unchanged", "told", "changed"]
IMAGES = [encode(picture(3, 2, seed), ".bmp") for seed in range(4)]  # No checksum of their own.
MATRICES = {f"utt{n}": np.arange(6, dtype=np.float32).reshape(2, 3) + n / 4 for n in range(4)}


def records(checksums, labels=(3, 0, 1, 2), index=True, flipped="a.rec"):
    payloads = [image_record(IMAGES[n], labels[n], 10 + n) for n in range(4)]
    write_payloads("a.rec", list(map(with_checksum if checksums else bytes, payloads)), None, index)
    return flipped, lambda: safeio.RecordSource("a.rec")


def image_list(header, line):
    for number, image in enumerate(IMAGES):
        Path(f"{'pqrs'[number] * 3}.bmp").write_bytes(image)
    lines = [line.format(id=10 + n, path=f"{'pqrs'[n] * 3}.bmp", label=n % 3) for n in range(4)]
    Path("a.txt").write_text(header + "\n".join(lines) + "\n")
    return "a.txt", lambda: safeio.FolderSource("a.txt")


def ctf():
    lines = [f"{n // 2} |x {n}.5 -2 3e2 |y {n % 3}:1\n" for n in range(8)]
    Path("a.ctf").write_text("".join(lines))
    streams = {"x": safeio.Stream(3), "y": safeio.Stream(3, sparse=True)}
    return "a.ctf", lambda: safeio.CTFSource("a.ctf", streams)


def kaldi(binary, flipped="a.ark"):
    writer = Writer(binary)
    offsets = writer.ark("a.ark", {key: writer.array(value) for key, value in MATRICES.items()})
    Path("a.scp").write_text("".join(f"{key} a.ark:{at}\n" for key, at in offsets.items()))
    return flipped, lambda: safeio.KaldiSource(flipped)


def kaldi_copy(name):
    shutil.copy(KALDI / name, "a.ark")
    return "a.ark", lambda: safeio.KaldiSource("a.ark")


def coco():
    shapes = [
        [[2, 3, 12, 3, 7.5, 20]],
        {"size": [30, 40], "counts": [62, 10, 1128]},
        [[1, 1, 9, 2, 4, 8]],
    ]
    objects = [annotated.annotation(n, n, segmentation=shape) for n, shape in enumerate(shapes)]
    annotated.write_coco(Path(), objects, list(map(annotated.image_entry, range(3))))
    return "a.json", lambda: safeio.CocoSource("a.json", masks=True)


def yolo():
    lines = "1 0.1 0.1 0.9 0.25 0.5 0.75\n0 0.2 0.2 0.4 0.2 0.3 0.5\n"
    annotated.write_yolo(Path(), dict.fromkeys("abc", lines), extra={"classes.txt": b"x\ny\n"})
    return "labels/a.txt", lambda: safeio.YoloSource(".", masks=True, background=255)


def voc():
    annotated.write_voc(Path(), dict.fromkeys("abc", annotated.voc_xml(annotated.voc_object())))
    return "Annotations/a.xml", lambda: safeio.VocSource(".", classes=["background", "dog"])


def shard(name, compressed=False, sidecar=False):
    kind = {"tar": Tars, "tfrecord": TFRecords}[name]
    path = kind.write(Path(f"a.{name}"), range(4), IMAGES.__getitem__)
    whole = path.read_bytes()[: kind.starts(path)[-1] + 1024]  # Without a tar's further zeros.
    path.write_bytes(gzip.compress(whole, mtime=0) if compressed else whole)
    if sidecar:
        rebuild_index(path)

    def open_source():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "a compressed shard")
            return kind.source(path)

    return f"{path}.idx" if sidecar else str(path), open_source


def database(version):
    """A branch, two leaves, and a value with pages of its own."""
    images = [raw_datum(picture(3, 2, n), n + 1) for n in range(3)]
    values = [
        *images,
        *[encoded_datum(IMAGES[0].ljust(size, b"\0"), 4) for size in (1900, 1900, 3000)],
    ]
    write_lmdb("db", values, lib_version=version)
    return "db/data.mdb", lambda: safeio.LMDBSource("db")


def bits_in_use(file, content):
    """Most of a small LMDB or tar is zeros. Of those, only the ones near another byte count."""
    near = np.convolve(np.frombuffer(content, np.uint8) > 0, np.ones(17), "same") > 0
    return np.flatnonzero((near | (not file.endswith((".mdb", ".tar")))).repeat(8))


# Each writes its files, and returns the one to damage and a function that opens the source.
EXACT = {
    "`.rec` with checksums": lambda: records(True),
    "`.rec` with checksums, three labels, no index": lambda: records(
        True, [[n, 0.5, -n] for n in range(4)], index=False
    ),
    "`.idx`": lambda: records(False, flipped="a.idx"),
    "TFRecord": lambda: shard("tfrecord"),
    "TFRecord in gzip": lambda: shard("tfrecord", compressed=True),
    "A TFRecord's sidecar": lambda: shard("tfrecord", sidecar=True),
    "A tar's sidecar": lambda: shard("tar", sidecar=True),
}
FORMATS = {
    **EXACT,
    "`.rec` without checksums": lambda: records(False),
    "`.lst`": lambda: image_list("", "{id}\t{label}.000000\t{path}"),
    "Paths and labels": lambda: image_list("", "{path} {label}"),
    "A list with a header and commas": lambda: image_list(
        "id,file,width,label\n", '{id},"{path}",3,{label}'
    ),
    "Tar": lambda: shard("tar"),
    "CTF": ctf,
    "Kaldi ark, binary": lambda: kaldi(True),
    "Kaldi ark, compressed": lambda: kaldi_copy("feats.method2.ark"),
    "Kaldi ark, text": lambda: kaldi(False),
    "Kaldi scp": lambda: kaldi(True, "a.scp"),
    "LMDB 0.9": lambda: database(0),
    "LMDB 1.0": lambda: database(1),
    "COCO, with masks": coco,
    "YOLO, with masks": yolo,
    "Pascal VOC": voc,
}


def plain(value):
    if isinstance(value, safeio.CSR):
        return tuple(map(plain, (value.data, value.indices, value.indptr)))
    return value.dtype.name, value.shape, value.tobytes()


def epoch(open_source):
    """The samples that come, and whether there was an error or a warning."""
    samples = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            source = open_source()
            with safeio.Loader(source, 1, on_error="skip", threads=1) as loader:
                for batch in loader:
                    if not batch.pad:
                        samples.append((str(batch.key[0]), *map(plain, batch)))
        except safeio.DataError:
            return samples, True
    return samples, bool(caught or loader.errors)


def sweep(name, flips=None):
    """Counts the outcomes. It notes each bit in a file first, in case it gets no further."""
    file, open_source = FORMATS[name]()
    whole = Path(file).read_bytes()
    right, told = epoch(open_source)
    assert len(right) >= 3 and not told
    counts = collections.Counter()
    for bit in np.random.default_rng(0).permutation(bits_in_use(file, whole))[:flips].tolist():
        Path("../at").write_text(f"{name}, bit {bit}")
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        os.unlink(file)
        Path(file).write_bytes(damaged)
        samples, told = epoch(open_source)
        none_wrong = set(samples) <= set(right)
        counts[
            "told" if told and none_wrong else "unchanged" if samples == right else "changed"
        ] += 1
    return counts


def sweep_all(folder, flips=None):
    logging.disable()
    for number, name in enumerate(FORMATS):
        os.mkdir(f"{folder}/{number}")
        os.chdir(f"{folder}/{number}")
        yield name, sweep(name, flips)


@pytest.fixture(scope="module")
def totals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flips")
    script = f"""
        import json, sys
        from formats.test_flipped_bits import sweep_all
        print(json.dumps(dict(sweep_all(sys.argv[1], {FLIPS}))))
    """
    done = run_python(script, folder, timeout=280)
    assert done.returncode == 0, f"{(folder / 'at').read_text()}: {done.stderr}"
    assert not done.stderr
    return json.loads(done.stdout)


def test_no_flip_crashes_or_hangs_and_checksums_let_no_wrong_value_through(totals):
    assert list(totals) == list(FORMATS)
    for name, counts in totals.items():
        assert counts["told"] > 0 and sum(counts.values()) >= 150, name
        assert name not in EXACT or "changed" not in counts, name


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, counts in sweep_all(scratch):
            numbers = [counts.total(), *(counts[outcome] for outcome in OUTCOMES)]
            print(f"| {name} |", *(f"{number:,} |" for number in numbers), flush=True)

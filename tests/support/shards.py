"""Writes shards with the real webdataset, tarfile and tfrecord packages."""

import io
import struct
import tarfile

import numpy as np
import webdataset
from tfrecord.writer import TFRecordWriter

import safeio
from support.data import encode


def shade(number):
    """An image that tells its number. Its bytes have no checksum, and fill more than a block."""
    return encode(np.full((16, 16, 3), number % 256, np.uint8), ".ppm")


def write_webdataset(path, samples, **options):
    with webdataset.TarWriter(str(path), **options) as writer:
        for sample in samples:
            writer.write(sample)
    return path


def write_members(path, members, kind=tarfile.PAX_FORMAT):
    """Each member is a name with bytes, or with its type's name. Returns their TarInfos."""
    with tarfile.open(path, "w", format=kind) as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
            else:
                info.type, info.linkname = getattr(tarfile, content), "elsewhere.jpg"
                archive.addfile(info)
    return members_of(path)


def members_of(path):
    with tarfile.open(path) as archive:
        return archive.getmembers()


def write_examples(path, examples):
    """Each example maps names to bytes, integers, floats or lists of them."""
    writer = TFRecordWriter(str(path))
    for example in examples:
        writer.write({name: (value, _kind(value)) for name, value in example.items()})
    writer.close()
    return path


def _kind(value):
    first = value[0] if isinstance(value, list) and value else value
    return "byte" if isinstance(first, bytes) else "int" if isinstance(first, int) else "float"


def framed(payload):
    length = struct.pack("<Q", len(payload))
    return length + TFRecordWriter.masked_crc(length) + payload + TFRecordWriter.masked_crc(payload)


def write_tar(path, numbers, image=shade):
    samples = ({"__key__": f"s{n:04}", "jpg": image(n), "cls": n} for n in numbers)
    return write_webdataset(path, samples, mtime=0)


def write_tfrecord(path, numbers, image=shade):
    examples = ({"image/encoded": image(n), "image/class/label": n} for n in numbers)
    return write_examples(path, examples)


class Tars:
    """With `TFRecords`, for tests that hold for both."""

    source, write, ending = safeio.TarSource, staticmethod(write_tar), ".tar"

    @staticmethod
    def starts(path):
        """Where each sample starts, and where the last one ends."""
        members = members_of(path)
        end = members[-1].offset_data + -(-members[-1].size // 512) * 512
        return [member.offset for member in members[::2]] + [end]


class TFRecords:
    source, write, ending = safeio.TFRecordSource, staticmethod(write_tfrecord), ".tfrecord"

    @staticmethod
    def starts(path):
        data, starts = path.read_bytes(), [0]
        while starts[-1] < len(data):
            starts.append(starts[-1] + 16 + struct.unpack_from("<Q", data, starts[-1])[0])
        return starts


def write_set(kind, folder, counts, image=shade):
    """Shards whose samples are numbered throughout, in their labels and their images."""
    firsts = np.cumsum([0, *counts]).tolist()
    return [
        kind.write(folder / f"train-{i:04}{kind.ending}", range(first, first + count), image)
        for i, (first, count) in enumerate(zip(firsts, counts, strict=False))
    ]


def numbers(batches):
    """Each sample's label, which must be what its image tells."""
    found = []
    for batch in batches:
        own = len(batch.index) - batch.pad
        labels = batch["label"][:own]
        assert (batch["data"][:own] == labels[:, None, None, None] % 256).all()
        found += labels.tolist()
    return found


def survivors(source, **options):
    """The numbers of the samples that load, and the errors of those that don't."""
    with safeio.Loader(source, 4, on_error="skip", threads=1, **options) as loader:
        return numbers(loader), loader.errors

"""Writes Kaldi's formats without safeio, and reads every position of a source."""

import struct
from pathlib import Path

import numpy as np

import safeio

KALDI = Path(__file__).parents[1] / "data" / "kaldi"


def outcomes(source):
    """Each position's sample, or its error."""
    results = []
    for position in range(len(source)):
        try:
            results.append(source[position])
        except safeio.DataError as error:
            results.append(error)
    return results


def outcomes_of(open_source):
    """As `outcomes`, with an error on opening as the only one."""
    try:
        source = open_source()
    except safeio.DataError as error:
        return [error]
    return outcomes(source)


class Writer:
    """Kaldi's primitives, binary or text."""

    def __init__(self, binary=True):
        self.binary = binary

    def int(self, value):
        return struct.pack("<bi", 4, value) if self.binary else b"%d " % value

    def real(self, value):
        return struct.pack("<bf", 4, value) if self.binary else b"%r " % float(value)

    def array(self, array):
        if array.dtype.kind == "i":
            numbers = b"".join(map(self.int, array))
            return self.int(len(array)) + numbers if self.binary else numbers + b"\n"
        if self.binary:
            kind = "FD"[array.itemsize == 8] + "VM"[array.ndim - 1] + " "
            return kind.encode() + b"".join(map(self.int, array.shape)) + array.tobytes()
        if array.ndim == 1:
            return b" [ " + b"".join(map(self.real, array)) + b"]\n"
        rows = b"".join(b"\n  " + b"".join(map(self.real, row)) for row in array)
        return b" [" + (rows or b" ") + b"]\n"

    def sparse(self, matrix):
        out = (b"SM " if self.binary else b"rows=") + self.int(len(matrix))
        for row in matrix:
            pairs = [self.int(i) + self.real(row[i]) for i in np.flatnonzero(row)]
            if self.binary:
                out += b"SV " + self.int(len(row)) + self.int(len(pairs)) + b"".join(pairs)
            else:
                out += b"dim=%d [ %s] " % (len(row), b"".join(pairs))
        return out if self.binary else out + b"\n"

    def indexes(self, name, first, count):
        out, last = name.encode() + b" <I1V> " + self.int(count), 0
        for time in range(first, first + count):
            if self.binary and abs(time - last) < 125:
                out += struct.pack("b", time - last)
            else:
                out += b"\x7f" if self.binary else b"<I1> "
                out += self.int(0) + self.int(time) + self.int(0)
            last = time
        return out

    def io(self, name, first, matrix):
        body = self.sparse(matrix) if name == "output" else self.array(matrix)
        return b"<NnetIo> " + self.indexes(name, first, len(matrix)) + body + b"</NnetIo> "

    def example(self, **parts):
        """Each part is (first frame, matrix)."""
        body = b"".join(self.io(name, *part) for name, part in parts.items())
        return b"<Nnet3Eg> <NumIo> " + self.int(len(parts)) + body + b"</Nnet3Eg> "

    def graph(self):
        if not self.binary:
            return b"\n0\t1\t1\n1\n\n"
        names = b"".join(struct.pack("<i", len(s)) + s for s in (b"compact_acceptor", b"standard"))
        header = struct.pack("<iiQqqq3I", 2, 0, 0, 0, 2, 1, 0, 1, 2)
        arcs = struct.pack("<ifiifi", 1, 0, 1, -1, 0, -1)
        return struct.pack("<I", 0x7EB2FDD6) + names + header + arcs

    def chain_example(self, end_to_end=False, **parts):
        out = b"<Nnet3ChainEg> <NumInputs> " + self.int(len(parts))
        out += b"".join(self.io(name, *part) for name, part in parts.items())
        out += b"<NumOutputs> " + self.int(1) + b"<NnetChainSup> " + self.indexes("output", 0, 1)
        out += b"<Supervision> <Weight> " + self.real(1) + b"<NumSequences> " + self.int(1)
        out += b"<FramesPerSeq> " + self.int(1) + b"<LabelDim> " + self.int(5) + b"<End2End> "
        out += (b"T" if end_to_end else b"F") + (b"" if self.binary else b" ")
        out += b"<Fsts> " + self.graph() + b"</Fsts> " if end_to_end else self.graph()
        out += b"<AlignmentPdfs> " + (struct.pack("<bii", 4, 1, 3) if self.binary else b"[ 3 ]\n")
        out += b"</Supervision> <DW2> " + self.array(np.ones(1, np.float32))
        return out + b"</NnetChainSup> </Nnet3ChainEg> "

    def ark(self, path, objects):
        """Writes the encoded objects under their keys, and returns where each starts."""
        content, offsets = b"", {}
        for key, value in objects.items():
            content += key.encode() + b" "
            offsets[key] = len(content)
            content += b"\0B" * self.binary + value
        Path(path).write_bytes(content)
        return offsets

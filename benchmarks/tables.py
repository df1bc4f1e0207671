"""CTFSource against a plain Python and NumPy parser, and KaldiSource against kaldi_native_io.

Every figure is for opening a cached file, indexing it and reading all of it once, in order. safeio
makes padded batches, while the peers hand over one sample at a time. kaldi_native_io's are views
that its next read overwrites, so it is also timed making the same batches. Needs kaldi_native_io.
"""

from __future__ import annotations

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import safeio
from benchmarks.measure import (
    WORK,
    Spread,
    machine,
    peak_memory,
    print_table,
    rate,
    ratio,
    save_json,
    take_turns,
)

_BATCH = 32


@dataclass(frozen=True)
class Case:
    """`peer` yields the first field of each sample."""

    name: str
    path: Path
    open: Callable[[Path], safeio.Source]
    peer: Callable[[Path], Iterator[Any]]


def plain_ctf(path: Path, streams: dict[str, safeio.Stream]) -> Iterator[Any]:
    """The parser that one would write in an afternoon. It checks nothing."""
    rows: dict[str, list[Any]] = {name: [] for name in streams}

    def finish() -> Any:
        arrays = [np.stack(steps) if len(steps) > 1 else steps[0] for steps in rows.values()]
        for steps in rows.values():
            steps.clear()
        return arrays[0]

    current = None
    with open(path) as file:
        for line in file:
            key, *samples = line.split("|")
            if current is not None and (key != current or not key):
                yield finish()
            current = key
            for sample in samples:
                name, *words = sample.split()
                if streams[name].sparse:
                    row = np.zeros(streams[name].dim, np.float32)
                    for word in words:
                        index, value = word.split(":")
                        row[int(index)] = float(value)
                else:
                    row = np.array(words, np.float32)
                rows[name].append(row)
    yield finish()


def ctf_cases(folder: Path) -> Iterator[Case]:
    random = np.random.default_rng(0)
    label = safeio.Stream(10, sparse=True)

    def case(name: str, streams: dict[str, safeio.Stream], lines: Iterator[str]) -> Case:
        path = folder / f"{name}.ctf"
        path.write_text("".join(lines))
        opener = partial(safeio.CTFSource, streams=streams)
        return Case(f"CTF, {name}", path, opener, partial(plain_ctf, streams=streams))

    def words(values: Any, form: str) -> str:
        return " ".join(form % value for value in values.tolist())

    pixels = random.integers(0, 256, (2000, 784)) * (random.random((2000, 784)) < 0.2)
    lines = (f"|x {words(row, '%d')} |y {i % 10}:1\n" for i, row in enumerate(pixels))
    yield case("784 pixels", {"x": safeio.Stream(784), "y": label}, lines)
    frames = random.normal(size=(20000, 40))
    lines = (f"{i // 20} |x {words(row, '%.6g')} |y {i % 10}:1\n" for i, row in enumerate(frames))
    yield case("sequences of 40 floats", {"x": safeio.Stream(40), "y": label}, lines)
    tokens = random.integers(0, 100, 60000)
    lines = (f"{i // 20} |x {token}:1 |y {i % 10}:1\n" for i, token in enumerate(tokens))
    yield case("one-hot sequences", {"x": safeio.Stream(100, sparse=True), "y": label}, lines)


def kaldi_cases(folder: Path) -> Iterator[Case]:
    import kaldi_native_io as kaldi  # Here, to keep it out of the processes that are measured.

    random = np.random.default_rng(0)
    frames = random.normal(size=(800, 80)).astype(np.float32)
    features = [frames[:length] for length in random.integers(200, 800, 3000)]
    vectors = list(random.normal(size=(20000, 512)).astype(np.float32))
    speech = [(matrix, kaldi.CompressionMethod.kSpeechFeature) for matrix in features[:400]]

    def peer(reader: Any, path: Path) -> Iterator[Any]:
        with reader(f"ark:{path}") as table:
            for _, value in table:
                yield value

    matrices = kaldi.SequentialFloatMatrixReader
    for name, options, writer, reader, values in [
        ("matrices", "ark", kaldi.FloatMatrixWriter, matrices, features),
        ("compressed", "ark", kaldi.CompressedMatrixWriter, matrices, speech),
        ("text", "ark,t", kaldi.FloatMatrixWriter, matrices, features[:8]),
        ("vectors", "ark", kaldi.FloatVectorWriter, kaldi.SequentialFloatVectorReader, vectors),
    ]:
        path = folder / f"{name}.ark"
        with writer(f"{options}:{path}") as table:
            for number, value in enumerate(values):
                table[f"utt{number:06}"] = value
        yield Case(f"ark, {name}", path, safeio.KaldiSource, partial(peer, reader))


def load(opener: Callable[[Path], safeio.Source], path: Path, threads: int) -> int:
    with safeio.Loader(opener(path), batch_size=_BATCH, threads=threads) as loader:
        return sum(len(batch.index) for batch in loader)


def batch_with_peer(case: Case) -> int:
    samples, copies = 0, (np.array(value) for value in case.peer(case.path))
    while group := list(itertools.islice(copies, _BATCH)):
        shape = len(group), max(map(len, group)), *group[0].shape[1:]
        batch = np.zeros(shape, np.float32)
        for row, value in zip(batch, group, strict=True):
            row[: len(value)] = value
        samples += len(group)
    return samples


def compare(case: Case, seconds: float, rounds: int) -> dict[str, list[float]]:
    """Samples a second, once both readers are seen to agree."""
    for ours, theirs in zip(case.open(case.path), case.peer(case.path), strict=True):
        if not np.array_equal(ours[0], theirs):
            raise SystemExit(f"{case.name}: the readers disagree on {ours.key}")
    steps = {
        "peer": lambda: sum(1 for _ in case.peer(case.path)),
        "Peer in batches": partial(batch_with_peer, case),
        "1 thread": partial(load, case.open, case.path, 1),
        "2 threads": partial(load, case.open, case.path, 2),
        "source[i]": lambda: sum(1 for _ in case.open(case.path)),
    }
    contenders = {name: partial(rate, step, seconds) for name, step in steps.items()}
    return take_turns(contenders, rounds, warm_up=False)


def measure_size(opener: Callable[[Path], safeio.Source], path: Path) -> dict[str, float]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        samples = load(opener, path, 1)
        times.append(time.perf_counter() - start)
    return {"samples": samples, "seconds": min(times), "peak": peak_memory()}


def scale(case: Case) -> list[dict[str, float]]:
    """Time and a fresh process's peak memory, for the file and for ten copies of it in one."""
    large = case.path.with_stem("large")
    content = case.path.read_bytes()
    with open(large, "wb") as file:
        file.writelines([content] * 10)
    runs = []
    for path in (case.path, large):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            run = process.submit(measure_size, case.open, path).result()
        runs.append({**run, "bytes": path.stat().st_size})
    large.unlink()
    return runs


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.tables", description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.1, help="a turn (default: 0.1)")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=WORK, help="for the JSON")
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        ctf, kaldi = list(ctf_cases(Path(folder))), list(kaldi_cases(Path(folder)))
        rates = {c.name: compare(c, arguments.seconds, arguments.rounds) for c in ctf + kaldi}
        sizes = {case.name: scale(case) for case in (ctf[0], kaldi[1])}

    print(f"{machine()}\nBatches of {_BATCH}; medians and ranges of {arguments.rounds} rounds.\n")
    ours = ["Peer in batches", "1 thread", "2 threads", "source[i]"]
    print_table(
        ["File", "Peer, samples/s", *(f"{name}, ratio" for name in ours)],
        (
            [name, f"{Spread.of(runs['peer']).median:,.0f}"]
            + [f"{ratio(runs[column], runs['peer']):.2f}" for column in ours]
            for name, runs in rates.items()
        ),
    )
    print()
    print_table(
        ["File", "Samples", "MB", "Milliseconds", "Peak MB"],
        (
            [name, f"{run['samples']:,}"]
            + [f"{n:,.1f}" for n in (run["bytes"] / 1e6, run["seconds"] * 1e3, run["peak"] / 1e6)]
            for name, runs in sizes.items()
            for run in runs
        ),
    )
    save_json(arguments.out / "tables.json", {"rates": rates, "sizes": sizes})


if __name__ == "__main__":
    main()

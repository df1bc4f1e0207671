"""All that a release can pickle. Add cases freely; never change or remove one.

A case is a function that makes the object, and one that says what a copy of it holds and does.
Only those with "torch" in their name may import that package.
"""

import dataclasses
from functools import partial

import numpy as np

import safeio
from promises import sources
from promises.recorded import digest, digest_batches, here
from promises.sources import LOADERS, go_to, loader, records, two_epochs
from safeio import recordio


def attributes(*names):
    return lambda thing: [getattr(thing, name) for name in names]


def of_sample(sample):
    return [sample.fields, list(sample), sample.key]


def of_source(source):
    return [source.fields, getattr(source, "classes", None), [of_sample(s) for s in source]]


def of_loader(copy):
    state = copy.state_dict()
    before = [state["epoch"], state["batch"], copy.epoch, len(copy), copy.batch_size]
    batches = digest_batches(two_epochs(copy))
    return [before, batches, copy.epoch, len(copy.source), [error.record for error in copy.errors]]


def of_transform(transform):
    return digest_batches(loader(batch_size=1, transforms=[transform]))


def of_error(error):
    names = "cause hint path record key offset lineno colno dataset excerpt errno filename"
    names += " suggestions code err file func line msg what stack"
    return [type(error).__name__, str(error), [getattr(error, n, None) for n in names.split()]]


def of_report(report):
    facts = attributes("path", "format", "samples", "warnings", "ok")(report)
    return [facts, [of_error(error) for error in report.problems]]


def of_reader(reader):
    if not reader.is_open:
        reader.open()
    return [reader.uri, list(iter(reader.read, None)), getattr(reader, "idx", None)]


def of_data_batch(batch):
    descriptions = [(*d, np.dtype(d.dtype).name, d.layout) for d in batch.provide_data]
    return [digest_batches([batch]), batch.data[0].asnumpy(), descriptions]


def with_loaded_state(make, place):
    fresh = make()
    fresh.load_state_dict(go_to(place, make()).state_dict())
    return fresh


def at(place, make):
    return go_to(place, make())


def closed_reader():
    with recordio.MXRecordIO("photos.rec", "r") as reader:
        reader._folder = here("")  # Where it was opened, which is no part of a recording.
        return reader


def data_batch():
    options = {"data_shape": (3, 8, 8), "batch_size": 2, "output": "numpy"}
    return safeio.ImageRecordIter(path_imgrec=here("photos.rec"), **options).next()


def stats():
    used = loader()
    list(used)
    return dataclasses.replace(used.stats, wait_seconds=0.5, decode_seconds=0.25)


def torch_dataset():
    import safeio.torch

    return safeio.torch.Dataset(records(), target_transform=float, image="torch", channels=1)


def iterable_dataset(make):
    import safeio.torch

    return safeio.torch.IterableDataset(make())


def of_iterable_dataset(dataset):
    import torch

    through_workers = list(torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=2))
    return [len(dataset), digest_batches(through_workers), digest_batches(two_epochs(dataset))]


def first_batch(source, **options):
    return next(iter(sources.table_loader(sources.TABLE_SOURCES[source](), **options)))


WHERE = {"hint": "mend it", "path": "/data/a", "record": 3, "key": "k", "offset": 16}
WHERE |= {"lineno": 2, "colno": 5, "dataset": "x", "excerpt": "a line\n  ^"}
ERRORS = {
    "SafeIOError": {"hint": "mend it"},
    "ConfigError": {"hint": "mend it"},
    "StorageError": {"path": "/data/a", "errno": 5},
    **dict.fromkeys(
        ["DataError", "FormatError", "DecodeError", "SchemaError", "LimitError"], WHERE
    ),
    "MissingFileError": {"suggestions": ["/data/b"], **WHERE},
    "OpenCVError": {"code": -215, "err": "e", "file": "f", "func": "g", "line": 1, "msg": "m"},
    "HDF5Error": {"stack": [("H5F.c", 1, "H5Fopen", "File", "Open", "no file")], **WHERE},
}
LIMITS = "pixels", "record_bytes", "scans", "line_bytes", "chunk_bytes", "nesting"
CASES = {
    "Limits": (lambda: safeio.Limits(pixels=99, nesting=3), attributes(*LIMITS)),
    "Stream": (lambda: safeio.Stream(5, True, "y"), attributes("dim", "sparse", "alias")),
    "CSR": (lambda: first_batch("CTF as CSR")["y"], attributes("data", "indptr", "shape")),
    "Batch": (lambda: [first_batch("Kaldi ark"), first_batch("CTF as CSR")], digest_batches),
    "Batch of torch tensors": (lambda: [first_batch("CTF", output="torch")], digest_batches),
    "Sample": (lambda: records()[3], of_sample),
    "InterpolationMode": (
        lambda: list(safeio.transforms.InterpolationMode),
        lambda modes: [mode is safeio.transforms.InterpolationMode[mode.name] for mode in modes],
    ),
    "Stats": (stats, attributes("batches", "samples", "wait_seconds", "decode_seconds")),
    "DataWarning": (lambda: safeio.DataWarning("odd"), str),
    "CheckReport": (lambda: safeio.check(here("bad.rec"), threads=1), of_report),
    "DataBatch": (data_batch, of_data_batch),
    "IRHeader": (lambda: recordio.IRHeader(0, 1.5, 7, 0), partial(recordio.pack, s=b"x")),
    "Array": (lambda: safeio.image.imread(here("folder/cat/0.jpg")), lambda a: a.asnumpy()),
    "MXRecordIO": (lambda: recordio.MXRecordIO(here("photos.rec"), "r"), of_reader),
    "MXRecordIO, closed": (closed_reader, of_reader),
    "MXIndexedRecordIO": (
        lambda: recordio.MXIndexedRecordIO(here("photos.idx"), here("photos.rec"), "r", str),
        of_reader,
    ),
    "Snapshot": (
        lambda: safeio.caffe.load_snapshot(here("net.solverstate.h5")),
        attributes("iteration", "step", "history", "weights", "diffs", "weights_path"),
    ),
    "functions": (
        lambda: [safeio.check, safeio.caffe.load_snapshot, safeio.image.imread, recordio.unpack],
        lambda functions: [function.__name__ for function in functions],
    ),
    "classes": (
        lambda: [safeio.Source, safeio.ImageRecordIter, safeio.caffe.HDF5DataIter],
        lambda kinds: [kind.__name__ for kind in kinds],
    ),
    "torch Dataset": (torch_dataset, lambda dataset: [dataset[i] for i in range(len(dataset))]),
}
for name, options in ERRORS.items():
    CASES[name] = partial(getattr(safeio, name), "the cause", **options), of_error
for name, make in (
    sources.IMAGE_SOURCES | sources.TABLE_SOURCES | sources.ANNOTATED_SOURCES
).items():
    CASES[f"source, {name}"] = make, of_source
for name, transform in sources.TRANSFORMS.items():
    if name.startswith("OpenCV"):  # Their pixels may depend on its version.
        CASES[name] = (lambda t=transform: t), lambda copy, t=transform: copy == t
    else:
        CASES[name] = (lambda t=transform: t), of_transform
for name, make in LOADERS.items():
    for place in sources.PLACES:
        CASES[f"loader, {name}, {place}"] = partial(at, place, make), of_loader
    for place in "mid-epoch", "after the last batch":
        loaded = partial(with_loaded_state, make, place)
        CASES[f"loader, {name}, loaded {place}"] = loaded, of_loader
for name in "shuffled", "blocks, rank 2 of 3":
    loaded = partial(with_loaded_state, LOADERS[name], "mid-epoch")
    CASES[f"torch IterableDataset, {name}"] = partial(iterable_dataset, loaded), of_iterable_dataset


def observe(name, copy):
    return digest(CASES[name][1](copy))

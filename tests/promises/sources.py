"""The sources, transforms and loaders that the recordings use, through released names alone."""

import random

import numpy as np

import safeio
from promises.recorded import here
from safeio import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
AUGMENT = [T.RandomResizedCrop((10, 14)), T.RandomHorizontalFlip()]
NORMALIZED = [*AUGMENT, T.Normalize(MEAN, STD)]
BLOCKS = [here("blocks0.h5"), here("blocks1.h5")]
BLOCK_MEMORY = 64 * 1024
STREAMS = {"features": safeio.Stream(3, alias="x"), "y": safeio.Stream(5, sparse=True)}


def records(name="photos", **options):
    return safeio.RecordSource(here(f"{name}.rec"), **options)


def arrays(name):
    return safeio.HDF5Source(here("arrays.h5"), [name, "label"])


def blocks(**options):
    """More rows than fit the memory, so they are shuffled by blocks."""
    return safeio.HDF5Source(BLOCKS, chunk_memory=BLOCK_MEMORY, **options)


IMAGE_SOURCES = {
    "records": records,
    "scanned records": lambda: records(index=False, limits=safeio.Limits(scans=9)),
    "records with three labels": lambda: records("labels", label_dtype="float64"),
    "two record files": lambda: safeio.RecordSource([here("photos.rec"), here("turned.rec")]),
    "folder": lambda: safeio.FolderSource(here("folder")),
    "list": lambda: safeio.FolderSource(here("photos.lst"), here("folder")),
    "map file": lambda: safeio.FolderSource(here("map.txt"), here("folder")),
    "HDF5 encoded": lambda: safeio.HDF5Source(here("encoded.h5")),
    "HDF5 HWC": lambda: arrays("hwc"),
    "HDF5 CHW": lambda: arrays("chw"),
    "tar": lambda: safeio.TarSource(here("shard.tar")),
    "tar in gzip": lambda: safeio.TarSource(here("shard.tar.gz"), block_memory=0),
    "TFRecord": lambda: safeio.TFRecordSource(here("shard.tfrecord")),
    "Parquet": lambda: safeio.TableSource(here("a.parquet")),
    "Parquet by blocks": lambda: safeio.TableSource(here("a.parquet"), chunk_memory=0),
    "CSV": lambda: safeio.TableSource(here("photos.csv"), root=here("folder")),
    "columns": lambda: safeio.TableSource({"image": ["0.jpg", "1.jpg"]}, root=here("folder/cat")),
    "dataset": lambda: safeio.DatasetSource([(s["data"], s.key) for s in records("turned")]),
    "LMDB": lambda: safeio.LMDBSource(here("lmdb")),
    "subset": lambda: records().subset([7, 2, 2, 9]),
    "split": lambda: records().split(0.4, stratify=True, seed=3)[1],
    "concatenation": lambda: safeio.ConcatSource([records().split(0.5)[0], records("turned")]),
}
ANNOTATED_SOURCES = {
    "COCO": lambda: safeio.CocoSource(here("coco/a.json"), masks=True),
    "YOLO": lambda: safeio.YoloSource(here("yolo"), masks=True),
    "VOC": lambda: safeio.VocSource(here("voc"), masks=True),
}
TABLE_SOURCES = {
    "HDF5 rows": lambda: safeio.HDF5Source(here("rows.h5")),
    "HDF5 renamed": lambda: safeio.HDF5Source(
        here("rows.h5"), {"x": "data", "y": (here("rows.h5"), "label")}, "matlab", -1
    ),
    "HDF5 chunks": lambda: safeio.HDF5Source(BLOCKS),
    "HDF5 blocks": blocks,
    "CTF": lambda: safeio.CTFSource(here("text.ctf"), STREAMS),
    "CTF as CSR": lambda: safeio.CTFSource(here("text.ctf"), STREAMS, csr=True, dtype="float64"),
    "CTF by lines": lambda: safeio.CTFSource(here("text.ctf"), {"x": 3}, sequences=False),
    "Kaldi ark": lambda: safeio.KaldiSource(here("feats.ark"), root=here("")),
    "Kaldi scp": lambda: safeio.KaldiSource(f"scp:{here('feats.scp')}", root=here("")),
    "Kaldi examples": lambda: safeio.KaldiSource(here("egs.ark"), root=here(""), outputs=True),
}

# A name that starts with "OpenCV" goes through OpenCV's own arithmetic.
TRANSFORMS = {
    "Resize, shorter side": T.Resize(21, max_size=26),
    "Resize, larger": T.Resize((50, 61)),
    "CenterCrop": T.CenterCrop((20, 23)),
    "CenterCrop, larger": T.CenterCrop(47),
    "RandomCrop": T.RandomCrop((13, 15)),
    "RandomCrop, if needed": T.RandomCrop(45, pad_if_needed=True, fill=9),
    "RandomResizedCrop": T.RandomResizedCrop(16, (0.3, 0.9), (0.5, 2)),
    "RandomHorizontalFlip": T.RandomHorizontalFlip(),
    "RandomVerticalFlip": T.RandomVerticalFlip(0.7),
    "Pad, a colour": T.Pad((1, 2, 3, 4), fill=(10, 20, 30)),
    "ColorJitter": T.ColorJitter(0.4, 0.4, 0.4, 0.1),
    "ColorJitter, hue": T.ColorJitter(hue=(-0.5, 0.2)),
    "RandomGrayscale": T.RandomGrayscale(0.5),
    "GaussianBlur": T.GaussianBlur((3, 5)),
    "RandomErasing": T.RandomErasing(0.8, value=7),
    "RandomErasing, noise": T.Compose(
        [T.ToTensor(), T.Normalize(MEAN, STD), T.RandomErasing(1, value="random")]
    ),
    "ToImage": T.ToImage(),
    "ToTensor": T.ToTensor(),
    "ToDtype": T.ToDtype("float32"),
    "ToDtype, scaled": T.ToDtype("float16", scale=True),
    "Normalize": T.Normalize(MEAN, STD),
    "Compose": T.Compose([T.Resize(24), T.Pad(2), T.RandomCrop(20), T.RandomVerticalFlip()]),
    "OpenCV RandomRotation, expand": T.RandomRotation(40, expand=True, fill=(1, 2, 3)),
    "OpenCV RandomPerspective": T.RandomPerspective(p=0.8),
    "AugMix": T.AugMix(),
    "AutoAugment": T.AutoAugment(),
    "RandAugment": T.RandAugment(),
    "TrivialAugmentWide": T.TrivialAugmentWide(interpolation="bilinear"),
    "RandomAdjustSharpness": T.RandomAdjustSharpness(2),
    "RandomAutocontrast": T.RandomAutocontrast(),
    "RandomEqualize": T.RandomEqualize(),
    "RandomInvert": T.RandomInvert(),
    "RandomPosterize": T.RandomPosterize(3),
    "RandomSolarize": T.RandomSolarize(100),
    "RandomPhotometricDistort, colour": T.RandomPhotometricDistort(),
    "Grayscale": T.Grayscale(),
    "RandomApply": T.RandomApply([T.Pad(2)]),
    "RandomChoice": T.RandomChoice([T.Pad(2), T.CenterCrop(9)], [1, 2]),
    "RandomOrder": T.RandomOrder([T.Pad(2), T.RandomCrop(9)]),
    "RandomResize": T.RandomResize(12, 40),
    "RandomShortestSize": T.RandomShortestSize([12, 30], 33),
    "ScaleJitter": T.ScaleJitter((30, 30), (0.5, 2)),
    "RandomZoomOut": T.RandomZoomOut(7),
    "RandomTranspose": T.RandomTranspose(),
    "PadTo": T.PadTo(48, 5),
    "FiveCrop": T.FiveCrop(9),
    "TenCrop": T.TenCrop(9),
    "Views": T.Views([AUGMENT, [T.RandomResizedCrop(6), T.RandomSolarize(128)]]),
}
for mode in "constant", "edge", "reflect", "symmetric":
    TRANSFORMS[f"Pad, {mode}"] = T.Pad((3, 5), padding_mode=mode)
    TRANSFORMS[f"RandomCrop, {mode}"] = T.RandomCrop(26, padding=6, padding_mode=mode)
for mode in "nearest", "nearest-exact", "bilinear", "bicubic", "lanczos":
    for antialias in [False] if mode == "lanczos" else [False, True]:
        who, how = "" if antialias else "OpenCV ", T.InterpolationMode(mode)
        TRANSFORMS[f"{who}Resize, {mode}"] = T.Resize((17, 52), how, antialias=antialias)
        TRANSFORMS[f"{who}RandomResizedCrop, {mode}"] = T.RandomResizedCrop(
            19, interpolation=how, antialias=antialias
        )
for mode in "nearest", "bilinear", "bicubic":
    TRANSFORMS[f"OpenCV RandomRotation, {mode}"] = T.RandomRotation(30, mode, center=(9, 12))
    TRANSFORMS[f"OpenCV RandomAffine, {mode}"] = T.RandomAffine(
        20, (0.1, 0.2), (0.8, 1.3), (-5, 5, -9, 9), mode, fill=99
    )


class GlobalSampler:
    """Draws from the global generators, which the loader seeds."""

    def __len__(self):
        return 10

    def __iter__(self):
        return iter([*np.random.permutation(13)[:5], *(int(random.random() * 13) for _ in "12345")])


def loader(source=None, batch_size=4, **options):
    defaults = {"transforms": AUGMENT, "seed": 7, "threads": 2}
    return safeio.Loader(source or records(), batch_size, **{**defaults, **options})


def table_loader(source, batch_size=3, **options):
    return loader(source, batch_size, transforms=None, shuffle=True, **options)


def torch_sampler(kind):
    import torch
    from torch.utils import data

    generator = torch.Generator().manual_seed(3)
    return {
        "global": lambda: data.RandomSampler(range(13)),
        "generator": lambda: data.WeightedRandomSampler(range(13), 11, generator=generator),
        "distributed": lambda: data.DistributedSampler(range(13), 2, 1, seed=5),
    }[kind]()


# Loaders whose states and pickles are recorded. A name with "torch" in it needs that package.
LOADERS = {
    "in order": loader,
    "shuffled": lambda: loader(shuffle=True, seed=2**63 + 5, last_batch="pad"),
    "every option": lambda: loader(
        transforms=T.Compose([*AUGMENT, T.Normalize([0.5], [0.2])]),
        channels=1,
        exif=False,
        dtype="float16",
        layout="channels_last",
        shuffle=True,
        last_batch="drop",
        max_errors=0.5,
        prefetch=2,
        cache=2**20,
        seek_memory=0,
    ),
    "rank 1 of 3": lambda: loader(batch_size=2, shuffle=True, shard=(1, 3)),
    "skipping": lambda: loader(records("bad"), 3, on_error="skip"),
    "list sampler": lambda: loader(sampler=[5, 5, 0, 12, 3, 9, 1, 1, 8]),
    "torch generator sampler": lambda: loader(sampler=torch_sampler("generator")),
    "torch DistributedSampler": lambda: loader(batch_size=2, sampler=torch_sampler("distributed")),
    "torch output": lambda: loader(shuffle=True, device="cpu", dtype="bfloat16"),
    "blocks": lambda: table_loader(blocks(), 16),
    "blocks, rank 2 of 3": lambda: table_loader(blocks(), 16, shard=(2, 3)),
    "split blocks, rank 2 of 3": lambda: table_loader(blocks(split_chunks=True), 16, shard=(2, 3)),
    "MixUp": lambda: loader(transforms=[*NORMALIZED, T.MixUp(num_classes=5)]),
    "CutMix": lambda: loader(transforms=[*NORMALIZED, T.CutMix(num_classes=5)]),
    "boxes and masks": lambda: loader(
        ANNOTATED_SOURCES["COCO"](),
        transforms=[T.RandomZoomOut(), T.RandomIoUCrop(), T.SanitizeBoundingBoxes()],
        pad_to=8,
        shuffle=True,
    ),
    "volumes": lambda: loader(
        safeio.HDF5Source(here("volumes.h5"), ["scan", "organs"]),
        1,
        transforms=[
            T.RandomForegroundCrop(4),
            T.RandomFlip(1),
            T.RandomGain(p=1),
            T.RandomNoise(p=1),
        ],
        roles={"scan": "volume", "organs": "volume_mask"},
    ),
}


def go_to(place, loader):
    """Returns the loader."""
    if place != "fresh":
        loader.set_epoch(1)
        batches = iter(loader)
        for _ in range(1 if place == "mid-epoch" else len(loader)):
            next(batches)
        if place == "between epochs":
            assert not list(batches)
    return loader


PLACES = ("fresh", "mid-epoch", "after the last batch", "between epochs")


def two_epochs(loader):
    return [*loader, *loader]

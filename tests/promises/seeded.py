"""Programs whose batches a seed fixes. Add cases freely; never change or remove one.

A name that starts with "OpenCV" goes through OpenCV's own arithmetic: its filters, which
`antialias=False` and ImageRecordIter ask for, its warps and its HLS colours. Those bytes may depend
on its version. The others do not, but those with "torch" rely on that package's generators.
"""

import itertools
from functools import partial

import safeio
from promises import sources
from promises.recorded import here
from promises.sources import MEAN, NORMALIZED, STD, loader, records, table_loader, two_epochs
from safeio import transforms as T

CASES = {}


def case(name, make, /, *arguments, **options):
    assert name not in CASES
    CASES[name] = partial(make, *arguments, **options)


def epochs(source=records, *arguments, make=loader, **options):
    return two_epochs(make(source(), *arguments, **options))


for name, transform in sources.TRANSFORMS.items():
    case(name, epochs, records, 1, transforms=[transform])  # Each image keeps its own size.
    for channels in () if "colour" in name or "Normalize" in repr(transform) else (1, 4):
        needs_colour = any(part in name for part in ("Color", "Gray", "Aug"))
        if "expand" not in name and not (channels == 4 and needs_colour):
            kinds = partial(records, "kinds")
            options = {"transforms": [transform], "channels": channels}
            case(f"{name}, {channels} channels", epochs, kinds, 1, **options)

for layout in "NCHW", "NHWC", "channels_last":
    for dtype in "uint8", "float32", "float16":
        case(f"{layout} {dtype}", epochs, layout=layout, dtype=dtype)
    case(f"{layout} normalized", epochs, layout=layout, transforms=NORMALIZED)
    options = {"layout": layout, "transforms": NORMALIZED, "dtype": "bfloat16", "output": "torch"}
    case(f"{layout} bfloat16 in torch", epochs, **options)
for channels in 1, 3, 4:
    options = {"transforms": None, "channels": channels}
    case(f"kinds of file, {channels} channels", epochs, partial(records, "kinds"), 1, **options)
for exif in True, False:
    case(f"exif={exif}", epochs, partial(records, "turned"), exif=exif)
    case(f"exif={exif}, whole", epochs, partial(records, "turned"), 1, exif=exif, transforms=None)

LARGE = {
    "train": [T.RandomResizedCrop(48), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)],
    "val": [T.Resize(56), T.CenterCrop(48)],
    "crop": [T.RandomCrop(40)],
    "jitter": [T.RandomResizedCrop(32), T.ColorJitter(0.3, 0.3), T.GaussianBlur(5)],
}
for name, steps in LARGE.items():
    for option in {}, {"seek_memory": 0}, {"cache": 2**22}, {"reduced_decode": True}:
        large = partial(records, "large")
        case(f"large JPEGs, {name} {option}", epochs, large, 2, transforms=steps, **option)

for name, source in (sources.IMAGE_SOURCES | sources.ANNOTATED_SOURCES).items():
    case(name, epochs, source, shuffle=True)
for name, source in sources.TABLE_SOURCES.items():
    case(name, epochs, source, make=table_loader)
for name, channels in ("hwc", 3), ("chw", 3), ("grey", 1), ("grey", 3), ("hwc", 1):
    source = partial(sources.arrays, name)
    steps = [T.RandomCrop(12, padding=2), T.RandomHorizontalFlip(), T.ToTensor()]
    case(f"{name} arrays, {channels} channels", epochs, source, transforms=steps, channels=channels)
for name in "hwc", "chw", "grey":
    source = partial(sources.arrays, name)
    case(f"{name} arrays as stored", epochs, source, transforms=None)
    case(f"{name} arrays as floats", epochs, source, transforms=None, dtype="float32")
    case(f"{name} arrays as NHWC", epochs, source, layout="NHWC")


def all_ranks(world_size, **options):
    return [b for r in range(world_size) for b in epochs(shard=(r, world_size), **options)]


for last_batch, shuffle in itertools.product(("partial", "drop", "pad"), (False, True)):
    options = {"last_batch": last_batch, "shuffle": shuffle}
    case(f"{options}", epochs, **options)
    case(f"three ranks, {options}", all_ranks, 3, batch_size=2, **options)
    case(f"skipping, {options}", epochs, partial(records, "bad"), on_error="skip", **options)
case("more ranks than records", all_ranks, 15, shuffle=True)
case("the largest seed", epochs, shuffle=True, seed=2**64 - 1)
case("a shard's default seed", epochs, shuffle=True, seed=None, shard=(1, 2))
case("blocks, one rank", epochs, sources.blocks, make=table_loader, shard=(0, 1))
case("blocks in order, three ranks", all_ranks, 3, source=sources.blocks, transforms=None)
case(
    "chunks, three ranks",
    all_ranks,
    3,
    source=sources.TABLE_SOURCES["HDF5 chunks"],
    make=table_loader,
)
case("a list as sampler", epochs, sampler=[3, 3, 12, 0, 7], last_batch="pad")
case("a sampler on the global generators", epochs, sampler=sources.GlobalSampler())


def chosen_epochs(make):
    made, batches = make(), []
    for epoch in 2**33 + 1, 0, 0, 1:
        made.set_epoch(epoch)
        batches += made
    return batches


def torch_seeded():
    import torch

    torch.manual_seed(11)
    return epochs(shuffle=True, seed=None)


case("set_epoch", chosen_epochs, sources.LOADERS["shuffled"])
case("torch's seed", torch_seeded)
case("torch DistributedSampler", chosen_epochs, sources.LOADERS["torch DistributedSampler"])
for kind in "global", "generator":
    case(f"torch {kind} sampler", lambda kind: epochs(sampler=sources.torch_sampler(kind)), kind)


def through_workers(make, workers, **options):
    import torch

    import safeio.torch

    dataset = safeio.torch.IterableDataset(make())
    outer = torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=workers, **options)
    batches = two_epochs(outer)
    dataset.set_epoch(5)
    return [*batches, *outer]


for name in "shuffled", "rank 1 of 3", "torch generator sampler", "torch DistributedSampler":
    for workers in 0, 2:
        case(f"torch, {workers} workers, {name}", through_workers, sources.LOADERS[name], workers)
for name in "shuffled", "rank 1 of 3":
    make = sources.LOADERS[name]
    case(f"torch, persistent workers, {name}", through_workers, make, 2, persistent_workers=True)


def record_iter(cut_short=(), **keywords):
    defaults = {"path_imgrec": here("photos.rec"), "data_shape": (3, 20, 24), "batch_size": 4}
    batches = []
    with safeio.ImageRecordIter(output="numpy", **{**defaults, **keywords}) as iterator:
        for epoch in range(4):
            batches += itertools.islice(iterator, 1 if epoch in cut_short else None)
            iterator.reset()
    return batches


RECORD_ITER = {
    "centre": {},
    "shuffled": {"shuffle": True, "seed": 5, "rand_crop": True, "rand_mirror": True},
    "seed_aug": {"shuffle": True, "seed": 5, "seed_aug": 6, "rand_crop": True},
    "no roll-over": {"shuffle": True, "round_batch": False, "rand_mirror": True},
    "an epoch cut short": {"shuffle": True, "rand_crop": True, "cut_short": (1,)},
    "a batch of several passes": {"shuffle": True, "batch_size": 30, "rand_crop": True},
    "border": {"pad": 4, "fill_value": 30, "rand_crop": True, "mirror": True},
    "colour": {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "pca_noise": 0.1},
    "values": {"mean_r": 120, "mean_g": 110, "mean_b": 100, "std_g": 58, "scale": 0.5},
    "light": {"max_random_contrast": 0.3, "max_random_illumination": 20, "mean_r": 9},
    "float16 NHWC": {"dtype": "float16", "layout": "NHWC", "std_r": 3},
    "uint8": {"dtype": "uint8", "rand_crop": True},
    "int8": {"dtype": "int8", "mean_r": 120.5, "mean_g": 100, "mean_b": 140},
    "grey": {"data_shape": (1, 20, 24), "rand_crop": True},
    "three labels": {"path_imgrec": here("labels.rec"), "label_width": 3, "batch_size": 3},
    "skipping": {"path_imgrec": here("bad.rec"), "on_error": "skip", "shuffle": True},
    "a mean image": {"mean_img": here("mean.bin"), "rand_mirror": True},
}
for part, shuffle in itertools.product(range(3), (False, True)):
    keywords = {"num_parts": 3, "part_index": part, "shuffle": shuffle}
    RECORD_ITER[f"{keywords}"] = {"batch_size": 3, "rand_crop": True, **keywords}
OPENCV_RECORD_ITER = {
    "random_resized_crop": {
        "random_resized_crop": True,
        "min_random_area": 0.1,
        "min_aspect_ratio": 0.75,
        "max_aspect_ratio": 1.33,
    },
    "crop sizes": {"min_crop_size": 16, "max_crop_size": 30, "rand_crop": True},
    "scales": {"min_random_scale": 0.8, "max_random_scale": 1.4, "max_aspect_ratio": 0.2},
    "warps": {"max_rotate_angle": 20, "max_shear_ratio": 0.1, "fill_value": 7},
    "rotate": {"rotate": 33},
    "rotate_list": {"rotate_list": "0,90,180"},
    "HLS": {"random_h": 30, "random_s": 40, "random_l": 40},
    **{f"inter_method={m}": {"resize": 28, "inter_method": m} for m in (0, 1, 2, 3, 4, 9, 10)},
}
for who, table in ("", RECORD_ITER), ("OpenCV ", OPENCV_RECORD_ITER):
    for name, keywords in table.items():
        case(f"{who}ImageRecordIter, {name}", record_iter, **keywords)


def caffe_stream(*arguments, **options):
    """Long enough to cross the places where the engine takes a new order."""
    with safeio.caffe.HDF5DataIter(*arguments, threads=2, **options) as stream:
        return list(itertools.islice(stream, 220))


for shuffle in False, True:
    tops = ["data", "label"]
    case(f"HDF5DataIter, {shuffle=}", caffe_stream, here("rows.h5"), tops, 4, shuffle, seed=3)
    case(f"HDF5DataIter, long, {shuffle=}", caffe_stream, sources.BLOCKS, "x", 3, shuffle)
options = {"chunk_memory": sources.BLOCK_MEMORY}
case("HDF5DataIter, blocks", caffe_stream, sources.BLOCKS, "x", 5, True, **options)

"""COCO and VOC through a detection recipe, against torchvision's own datasets and v2 steps."""

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from safeio.torch import detection_batch
from support.annotated import annotation, image_entry, png, voc_object, voc_xml, write_coco
from support.cli import write_files
from support.data import picture

torch = pytest.importorskip("torch")
datasets = pytest.importorskip("torchvision.datasets")
v2 = pytest.importorskip("torchvision.transforms.v2")

SIZES = [(90, 60), (50, 80), (64, 64), (120, 48)]


def recipe(steps):
    """The crop leaves some objects out."""
    return [
        steps.Resize(100),
        steps.RandomHorizontalFlip(1),
        steps.CenterCrop((70, 30)),
        steps.Pad(3),
        steps.SanitizeBoundingBoxes(),
    ]


def both(source, dataset, keys):
    theirs = datasets.wrap_dataset_for_transforms_v2(dataset, target_keys=keys)
    steps = v2.Compose([v2.ToImage(), *recipe(v2)])
    ((images, targets),) = safeio.Loader(
        source, len(source), transforms=recipe(T), map_batch=detection_batch
    )
    for number, (image, target) in enumerate(zip(images, targets, strict=True)):
        their_image, their_target = theirs[number]
        their_target["boxes"] = their_target["boxes"].to(torch.float32)  # VOC's are integers.
        their_image, their_target = steps(their_image, their_target)
        assert (255 * image - their_image).abs().max() < 1.001
        yield target, their_target


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_coco(tmp_path):
    pytest.importorskip("pycocotools")
    random, objects = np.random.default_rng(0), []
    for image, size in enumerate(SIZES):
        for cell in np.ndindex(3, 3):  # One each, since a mask has one object for a pixel.
            polygon = ((random.uniform(0.1, 0.9, (7, 2)) + cell) * size / 3).round(2)
            box = [*polygon.min(axis=0), *np.ptp(polygon, axis=0)]
            category, shape = int(random.choice([1, 3, 18])), [polygon.ravel().tolist()]
            objects.append(annotation(len(objects), image, category, box, segmentation=shape))
    path = write_coco(tmp_path, objects, [image_entry(n, *size) for n, size in enumerate(SIZES)])
    write_files(tmp_path, {f"images/{n}.png": png(picture(*s, n)) for n, s in enumerate(SIZES)})

    source = safeio.CocoSource(path, masks="instances")
    dataset = datasets.CocoDetection(tmp_path / "images", path)
    for ours, theirs in both(source, dataset, ("boxes", "labels", "masks", "image_id")):
        assert 0 < len(ours["boxes"]) < 9 and ours["image_id"] == theirs["image_id"]
        for name in ("boxes", "labels", "masks"):
            np.testing.assert_allclose(ours[name], theirs[name], atol=1e-3)


def test_voc(tmp_path):
    root = tmp_path / "VOCdevkit" / "VOC2012"
    files = {"ImageSets/Main/train.txt": b"2\n0\n3\n1\n"}
    for n, (width, height) in enumerate(SIZES):
        middle = voc_object("tvmonitor", (width // 2 - 5, height // 2 - n, width // 2 + 4, height))
        corner = voc_object("aeroplane", (2, 2, 4, 4))
        files[f"Annotations/{n}.xml"] = voc_xml(corner, middle, size=(width, height))
        files[f"JPEGImages/{n}.jpg"] = png(picture(width, height, n))
    write_files(root, files)

    dataset = datasets.VOCDetection(tmp_path, "2012", "train")
    for n, (ours, theirs) in zip(
        (2, 0, 3, 1), both(safeio.VocSource(root, "train"), dataset, None), strict=True
    ):
        assert ours["labels"].tolist() == theirs["labels"].tolist() == [20]
        # torchvision takes xmin and ymin for edges, though they count pixels from 1.
        pixel = 100 / min(SIZES[n])
        np.testing.assert_allclose(
            ours["boxes"] - theirs["boxes"], [[0, -pixel, pixel, 0]], atol=0.02
        )

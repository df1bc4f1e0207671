import re

import numpy as np
import pytest

import safeio
from safeio import transforms as T
from safeio._base.notices import Notices
from safeio.torch import detection_batch
from support.annotated import annotation, image_entry, write_coco
from support.examples import run_here

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")


@pytest.fixture
def path(tmp_path):
    annotations = [
        annotation(1, 7, 3, [1, 1, 0.5, 0.5], segmentation=[[1, 1, 2, 1, 2, 2]]),
        annotation(2, 7, segmentation=[[2, 3, 12, 3, 12, 23, 2, 23]]),
    ]
    return write_coco(tmp_path, annotations, [image_entry(7), image_entry(9, 20, 50)])


@pytest.mark.parametrize("output", ["numpy", "torch"])
def test_both_paddings_are_cut_off(path, output):
    source = safeio.CocoSource(path, masks="instances", crowd=True)
    options = {"pad_to": 32, "output": output, "map_batch": detection_batch}
    ((images, targets),) = safeio.Loader(
        source, 2, transforms=[T.SanitizeBoundingBoxes()], **options
    )
    assert [(i.shape, i.dtype) for i in images] == [
        ((3, 30, 40), torch.float32),
        ((3, 50, 20), torch.float32),
    ]
    mask = torch.zeros(1, 30, 40, dtype=torch.uint8)
    mask[0, 3:23, 2:12] = 1
    expected = {
        "boxes": torch.tensor([[2.0, 3, 12, 23]]),
        "labels": torch.tensor([18]),
        "iscrowd": torch.tensor([0]),
        "image_id": torch.tensor(7),
        "masks": mask,
    }
    torch.testing.assert_close(targets[0], expected)
    assert (targets[1]["boxes"].shape, targets[1]["masks"].shape) == ((0, 4), (0, 50, 20))


def test_a_label_of_0_warns_once(path, monkeypatch):
    monkeypatch.setattr("safeio._compat.torch.detection._notices", Notices())
    loader = safeio.Loader(
        safeio.CocoSource(path, classes=["dog", "car"]), 1, map_batch=detection_batch
    )
    with pytest.warns(safeio.DataWarning, match="background") as caught:
        assert len([*loader, *loader]) == 4
    assert len(caught) == 1


def test_other_batches_are_refused(path):
    batch = next(iter(safeio.Loader(safeio.CocoSource(path), 1, layout="NHWC")))
    with pytest.raises(safeio.ConfigError, match="channels first"):
        detection_batch(batch)
    with pytest.raises(safeio.ConfigError, match="'boxes' and 'labels'"):
        detection_batch(next(iter(safeio.Loader(safeio.FolderSource(path.parent), 1))))


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    run_here("draw_shapes.py", folder)
    return [folder / "annotations.json", folder / "images", "--device", "cpu"]


def test_faster_rcnn_learns(shapes, capsys):
    run_here("train_detection.py", *shapes, "--steps", 40)
    losses = np.array(re.findall(r"objectness ([\d.]+)", capsys.readouterr().out), float)
    assert len(losses) == 40 and losses[-10:].mean() < 0.5 * losses[0]


def test_the_segmentation_model_learns(shapes, capsys):
    run_here("train_segmentation.py", *shapes, "--steps", 60)
    assert float(re.search(r"mean IoU (\S+)", capsys.readouterr().out)[1]) > 0.7

"""Whether a model sees the same through safeio as through torchvision.

Runs the usual validation recipe through both, and compares the pixels and a pretrained
classifier's answers. It needs torchvision and timm, and downloads the model's weights.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
from PIL import Image
from torchvision.transforms import v2

import safeio
from benchmarks.measure import ROOT, WORK, machine, print_table, save_json
from safeio import transforms as T

_BATCH = 25
_OURS = "safeio"


def _ours(source: safeio.FolderSource, antialias: bool) -> Any:
    steps = [T.Resize(256, antialias=antialias), T.CenterCrop(224)]
    # torchvision's loaders ignore EXIF orientation.
    with safeio.Loader(
        source, batch_size=_BATCH, transforms=steps, exif=False, output="torch"
    ) as loader:
        return torch.cat([images for images, _ in loader])


def _theirs(source: safeio.FolderSource, as_tensor: bool) -> Any:
    steps = [v2.Resize(256), v2.CenterCrop(224)]
    recipe = v2.Compose([v2.ToImage(), *steps] if as_tensor else [*steps, v2.ToImage()])
    images = []
    for position in range(len(source)):
        with Image.open(source.path(position)) as image:
            images.append(recipe(image.convert("RGB")))
    return torch.stack(images)


def _classify(model: Any, pixels: Any) -> Any:
    normalize = v2.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    with torch.inference_mode():
        return torch.cat([model(normalize(part / 255)).argmax(1) for part in pixels.split(_BATCH)])


def _measure(source: safeio.FolderSource, model: Any) -> dict[str, dict[str, float]]:
    """Each way of loading, set against torchvision on Pillow's images, as ImageFolder gives."""
    pixels = {
        "torchvision, Pillow images": _theirs(source, as_tensor=False),
        "torchvision, tensors": _theirs(source, as_tensor=True),
        _OURS: _ours(source, antialias=True),
        f"{_OURS}, antialias=False": _ours(source, antialias=False),
    }
    answers = {name: _classify(model, images) for name, images in pixels.items()}
    labels = torch.from_numpy(source.labels())
    reference, tensors, *_ = pixels

    def distances(name: str, other: str) -> Any:
        pairs = zip(pixels[name], pixels[other], strict=True)
        return torch.stack([(a.float() - b).abs().mean() for a, b in pairs])

    return {
        name: {
            "mean difference": distances(name, reference).mean().item(),
            "worst image's": distances(name, reference).max().item(),
            "from tensors": distances(name, tensors).mean().item(),
            "same class, %": 100 * (answers[name] == answers[reference]).double().mean().item(),
            "top-1, %": 100 * (answers[name] == labels).double().mean().item(),
        }
        for name in pixels
    }


def main() -> None:
    data = ROOT.parent / "shared" / "data"
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument(
        "data", nargs="?", type=Path, help="class folders or a list, with the model's class numbers"
    )
    parser.add_argument("--root", type=Path, help="where a list's paths start")
    parser.add_argument("--model", default="hf_hub:timm/resnet18.a1_in1k", help="for timm")
    parser.add_argument("--out", type=Path, default=WORK, help="for the JSON")
    arguments = parser.parse_args()
    default = (data / "imagenet.lst", data / "imagenet")
    try:
        source = safeio.FolderSource(
            *((arguments.data, arguments.root) if arguments.data else default)
        )
    except safeio.SafeIOError as error:
        parser.error(str(error))
    results = _measure(source, timm.create_model(arguments.model, pretrained=True).eval())

    setup = {"images": len(source), "model": arguments.model, "peer": torchvision.__version__}
    print(machine())
    print("{images} images, {model}, torchvision {peer}".format(**setup))
    print("Differences are in grey levels, from the first row.\n")
    print_table(
        ["Resize(256), CenterCrop(224)", *results[_OURS]],
        [[name, *(f"{value:.4g}" for value in row.values())] for name, row in results.items()],
    )
    save_json(arguments.out / "accuracy.json", {**setup, "results": results})


if __name__ == "__main__":
    main()

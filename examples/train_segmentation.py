"""Trains a small segmentation model on the polygons and run lengths of a COCO file.

python examples/draw_shapes.py shapes
python examples/train_segmentation.py shapes/annotations.json shapes/images
"""

import argparse
import itertools
from pathlib import Path

import torch
from torch import nn

import safeio
from safeio import transforms as T

IGNORED = 255


def make_model(classes: int) -> nn.Module:
    layers = []
    for inputs, outputs, stride in ((3, 16, 2), (16, 16, 1)):
        layers += [nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    grow = nn.Upsample(scale_factor=2, mode="bilinear")
    return nn.Sequential(*layers, nn.Conv2d(16, classes, 1), grow)


@torch.no_grad()
def mean_iou(model: nn.Module, loader: safeio.Loader, classes: int) -> float:
    confusion = 0
    for batch in loader:
        guesses, masks = model(batch["data"]).argmax(1), batch["mask"].long()
        pairs = (masks * classes + guesses)[masks != IGNORED]
        confusion += pairs.bincount(minlength=classes**2).reshape(classes, classes)
    right = confusion.diag()
    return (right / (confusion.sum(0) + confusion.sum(1) - right)).nanmean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("annotations", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--size", type=int, default=64, help="the side of an input: an even number")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()
    torch.manual_seed(0)

    source = safeio.CocoSource(args.annotations, args.images, masks=True)
    normalize = T.Normalize(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
    options = {"batch_size": args.batch_size, "on_error": "skip", "device": args.device}
    augment = [
        T.RandomResize(args.size // 2, 2 * args.size),
        T.RandomHorizontalFlip(),
        T.PadTo(args.size, fill={"image": 0, "mask": IGNORED}),
        T.RandomCrop(args.size),
    ]
    train = safeio.Loader(source, transforms=[*augment, normalize], shuffle=True, **options)
    model = make_model(len(source.classes)).to(args.device)
    optimizer = torch.optim.AdamW(model.parameters(), 2e-2)

    batches = itertools.chain.from_iterable(itertools.repeat(train))
    for step, batch in zip(range(args.steps), batches, strict=False):
        scores = model(batch["data"])
        loss = nn.functional.cross_entropy(scores, batch["mask"].long(), ignore_index=IGNORED)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.4f}", flush=True)

    centred = [T.Resize(args.size), T.CenterCrop(args.size), normalize]
    plain = safeio.Loader(source, transforms=centred, **options)
    score = mean_iou(model.eval(), plain, len(source.classes))
    print(f"mean IoU {score:.3f} on the training images")


if __name__ == "__main__":
    main()

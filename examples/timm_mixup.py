"""Trains a timm model on folders of images, with timm's own transforms and with MixUp.

    python examples/timm_mixup.py photos/train photos/val --model resnet18 --size 224 --steps 1000

The transforms are the objects that a DataLoader's dataset would be given. They run natively.
"""

import argparse
import itertools
from pathlib import Path

import timm
import torch
from timm.data import create_transform

import safeio
from safeio import transforms as T


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path, help="with a folder of images for each class")
    parser.add_argument("val", type=Path)
    parser.add_argument("--model", default="resnet10t", help="a name from timm.list_models()")
    parser.add_argument("--size", type=int, default=64, help="the side of an input, in pixels")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    torch.manual_seed(0)
    train_images = safeio.FolderSource(args.train)
    val_images = safeio.FolderSource(args.val, classes=train_images.classes)
    classes = len(train_images.classes)

    augment = create_transform(
        args.size,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    mix = T.RandomChoice(
        [T.MixUp(alpha=0.8, num_classes=classes), T.CutMix(alpha=1.0, num_classes=classes)]
    )
    options = {"batch_size": args.batch_size, "device": args.device}
    train = safeio.Loader(train_images, transforms=[augment, mix], shuffle=True, **options)
    val = safeio.Loader(val_images, transforms=create_transform(args.size), **options)

    model = timm.create_model(args.model, num_classes=classes).to(args.device)
    optimizer = torch.optim.AdamW(model.parameters(), args.learning_rate)
    batches = itertools.chain.from_iterable(itertools.repeat(train))  # Each pass is a new epoch.
    for step, (images, shares) in enumerate(itertools.islice(batches, args.steps), 1):
        loss = torch.nn.functional.cross_entropy(model(images), shares, label_smoothing=0.1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)

    model.eval()
    with torch.no_grad():
        correct = sum(int((model(images).argmax(1) == labels).sum()) for images, labels in val)
    print(f"accuracy {correct / len(val_images):.3f} on {len(val_images)} images")


if __name__ == "__main__":
    main()
